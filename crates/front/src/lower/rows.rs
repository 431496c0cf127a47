//! Arrays of pointers to rows, such as `float **a`.
//!
//! Such a table has no memory. Its rows lie at equal distances in one array, so entry `i` is `base + i * stride`. The
//! first stores to it show those two, and every other store must agree.

use super::ctype::{Address, CType, Place, Typed};
use super::memory::low_bits;
use super::objects::{Home, NULL, NewLeaf, Object};
use super::{Lowerer, Site};
use crate::harness::{Buffer, Rows as RowBuffer};
use crate::source::{At, Refusable};
use crate::syntax::Expr;
use loopmill_affine::Poly;
use loopmill_ir::{BinOp, Cmp, Op, ScalarParam, Stmt, Type, Value, walk};
use std::collections::{BTreeSet, HashMap};

const HELP: &str =
    "keep the rows in order in one array, and exchange their elements or their numbers, not their pointers";
/// How far an offset is followed through conversions.
const DEEPEST: u32 = 8;
/// The most levels of pointers in an input. A list or a tree has no end of them.
const MOST_LEVELS: usize = 5;

pub struct Rows {
    /// The number of its cell.
    pub cell: i64,
    name: String,
    pointee: CType,
    shape: Vec<Value>,
    /// The loops around its declaration.
    level: usize,
    /// The array that its entries point into.
    number: Option<Value>,
    /// An index, and the offset there.
    known: Option<(Value, Value)>,
    stride: Option<Value>,
    /// The rows are objects of their own, which no subscript may leave.
    are_apart: bool,
    /// Some entry may be null, which the formula does not show.
    may_be_null: bool,
    /// The allocation of its rows: the entry's index there, and the loops around it since the table began.
    allocation: Option<(At, Value, usize)>,
}

/// A read through a pointer to one of several tables: the pointer's number, and the cells that it was taken to mean.
pub type ChosenRows = (Value, BTreeSet<i64>, At);

impl Lowerer<'_> {
    pub(super) fn new_rows(&mut self, new: &NewLeaf) -> Home {
        let pointee = if let CType::Pointer(pointee) = &new.leaf.ty { (**pointee).clone() } else { CType::Void };
        let (name, shape, level) = (new.name.clone(), new.shape.clone(), self.objects.to_declare.len());
        let (number, known, stride, are_apart, may_be_null, allocation) = Default::default();
        let rows =
            Rows { cell: NULL, name, pointee, shape, level, number, known, stride, are_apart, may_be_null, allocation };
        self.objects.rows.push(rows);
        Home::Rows(self.objects.rows.len() - 1)
    }

    fn point_at(&mut self, table: usize, number: Value, length: Value, at: At) -> Refusable<()> {
        let each = self.stride(&self.objects.rows[table].pointee.clone(), at)?;
        let (zero, stride) = (self.values().index(0), self.values().binary(BinOp::Mul, length, each));
        let rows = &mut self.objects.rows[table];
        (rows.number, rows.known, rows.stride, rows.are_apart) = (Some(number), Some((zero, zero)), Some(stride), true);
        Ok(())
    }

    /// The caller's pointers, in an array whose first extent is `first` if that is declared. Their rows are one array
    /// with one more axis, whose extent is a new scalar.
    pub(super) fn input_rows(&mut self, new: &NewLeaf, first: Option<Value>) -> Refusable<(Home, RowBuffer)> {
        let (Site { context, at }, home) = (new.identity.object, self.new_rows(new));
        let table = self.objects.rows.len() - 1;
        let pointee = self.objects.rows[table].pointee.clone();
        if self.objects.input_levels > MOST_LEVELS {
            let message = format!("`{}` is a list or a tree, or has too many levels of pointers", new.name);
            return self.refuse(at, message, "keep its nodes in an array, and link them by their subscripts");
        }
        let levels =
            std::iter::successors(Some(&pointee), |ty| if let CType::Pointer(inner) = ty { Some(inner) } else { None });
        let axis = ["columns", "rows", "planes", "volumes"].get(levels.count() - 1).unwrap_or(&"blocks");
        let name = format!("{}.{axis}", new.name);
        let length = self.values().leaf(Type::I64, &name);
        let position = self.kernel.scalars.len();
        self.kernel.scalars.push(ScalarParam { name, value: length, span: self.span(at) });
        self.kernel.row_lengths.push(length);
        let Some((each, factors)) = self.elements_of(&pointee) else {
            let message = format!("`{}` points to rows of arrays whose length is computed", new.name);
            return self.refuse(at, message, "make that length a constant, or a parameter of its own");
        };
        let row = new.shape[1..].iter().chain([&length]).rev().fold(pointee, |ty, &extent| CType::array_of(ty, extent));
        let site = Site { context: context.wrapping_sub(super::types::MAX_LEAVES + new.identity.leaf), at };
        let (place, buffer): (Place, Buffer) =
            self.buffer_argument(Object { site, name: &new.name, ty: &CType::Array(row.into(), first) })?;
        self.point_at(table, place.address.number, length, at)?;
        self.objects.rows[table].level = 1;
        Ok((home, RowBuffer { path: new.leaf.path.clone(), length: position, each, factors, buffer }))
    }

    /// The product of the constant extents of `ty`, and the positions of the scalars that are the others.
    fn elements_of(&self, ty: &CType) -> Option<(i64, Vec<usize>)> {
        let (values, mut constant, mut positions) = (&self.kernel.values, 1_i64, Vec::new());
        for extent in ty.extents().unwrap_or_default() {
            let leaf = match *values.op(extent) {
                Op::Cast(leaf) | Op::Exact(leaf) => leaf,
                _ => extent,
            };
            match values.int_of(extent) {
                Some(length) => constant = constant.saturating_mul(length),
                None => positions.push(self.kernel.scalars.iter().position(|own| own.value == leaf)?),
            }
        }
        Some((constant, positions))
    }

    fn table_at(&self, place: &Place) -> Option<usize> {
        let cell = self.objects.cell(self.kernel.values.int_of(place.address.number)?)?;
        if let (Home::Rows(table), CType::Pointer(_)) = (cell.home, &place.ty) { Some(table) } else { None }
    }

    /// The extent that a subscript of the pointer in `place` must keep to, if there is one.
    pub(super) fn row_length(&self, place: &Place) -> Option<Value> {
        let rows = &self.objects.rows[self.table_at(place)?];
        let is_plain = place.ty == CType::pointer_to(rows.pointee.clone()) && !rows.pointee.is_array();
        rows.stride.filter(|_| rows.are_apart && is_plain)
    }

    /// The number and the offset of entry `index`.
    pub(super) fn read_row(&mut self, table: usize, index: Value, at: At) -> Refusable<Vec<Value>> {
        let Rows { number, known, stride, ref name, .. } = self.objects.rows[table];
        let values = &mut self.kernel.values;
        match (number, known, stride) {
            (Some(number), Some((first, offset)), _) if first == index => Ok(vec![number, offset]),
            (Some(number), Some((first, offset)), Some(stride)) => {
                let steps = values.binary(BinOp::Sub, index, first);
                let distance = values.binary(BinOp::Mul, steps, stride);
                Ok(vec![number, values.binary(BinOp::Add, offset, distance)])
            }
            // `sizeof *a[i]` reads nothing.
            _ if self.is_unreachable || self.objects.is_only_typing => {
                let Address { number, offset } = self.null();
                Ok(vec![number, offset])
            }
            _ => self.refuse(at, format!("this pointer of `{name}` has not been set"), "point it at its row first"),
        }
    }

    /// The same, where the table is chosen at run time, as after a swap of two grids.
    pub(super) fn read_chosen_row(&mut self, place: &Place, at: At) -> Refusable<Vec<Value>> {
        let may_be = |rows: &Rows| {
            rows.level == 1 && rows.stride.is_some() && place.ty == CType::pointer_to(rows.pointee.clone())
        };
        let tables: Vec<usize> =
            (0..self.objects.rows.len()).filter(|&table| may_be(&self.objects.rows[table])).collect();
        let mut parts = None;
        for &table in &tables {
            let own = self.read_row(table, place.address.offset, at)?;
            let (values, others) = (&mut self.kernel.values, parts.unwrap_or_else(|| own.clone()));
            let cell = values.int(Type::I32, self.objects.rows[table].cell);
            let is_meant = values.compare(Cmp::Eq, place.address.number, cell);
            parts = Some(own.into_iter().zip(others).map(|(own, other)| values.select(is_meant, own, other)).collect());
        }
        let cells = tables.into_iter().map(|table| self.objects.rows[table].cell).collect();
        self.objects.chosen_rows.push((place.address.number, cells, at));
        parts.map_or_else(|| self.refuse_chosen(at), Ok)
    }

    pub(super) fn refuse_chosen<T>(&self, at: At) -> Refusable<T> {
        let message = "the pointer used here lies in one of several variables, chosen at run time";
        self.refuse(at, message, "exchange the pointers to the arrays, not pointers to what holds them")
    }

    fn is_steady(&self, poly: &Poly) -> bool {
        self.check_shape(&poly.atoms().collect::<Vec<_>>(), "", 0).is_ok()
    }

    pub(super) fn write_row(&mut self, table: usize, index: Value, parts: &[Value], at: At) -> Refusable<()> {
        let (number, values) = (parts[0], &self.kernel.values);
        if values.int_of(number) == Some(NULL) || self.is_unreachable {
            self.objects.rows[table].may_be_null |= !self.is_unreachable;
            self.objects.newest_row = None;
            return Ok(());
        }
        let poly = |value| low_bits(values, value, 8, DEEPEST);
        let (entry, rows, index, offset) = (index, &self.objects.rows[table], poly(index), poly(parts[1]));
        let (known, stride) = (rows.known.map(|(first, offset)| (poly(first), poly(offset))), rows.stride.map(poly));
        let (known, stride) = match known {
            None if self.is_steady(&index) => ((index.clone(), offset.clone()), None),
            None => {
                let (stride, base) = offset.divide(&index);
                ((Poly::default(), base), Some(stride))
            }
            Some(known) if stride.is_some() || known.0 == index => (known, stride),
            Some(known) => {
                let stride = (offset.clone() - known.1.clone()).divide(&(index.clone() - known.0.clone())).0;
                (known, Some(stride))
            }
        };
        let expected = known.1.clone() + (index - known.0.clone()) * stride.clone().unwrap_or_default();
        let is_same_array = values.int_of(number).is_some() && rows.number.is_none_or(|own| own == number);
        if !(is_same_array && expected == offset && stride.iter().chain([&known.1]).all(|own| self.is_steady(own))) {
            let message = format!("the pointers in `{}` do not stay at equal distances in one array", rows.name);
            return self.refuse(at, message, HELP);
        }
        let (rows, values) = (&mut self.objects.rows[table], &mut self.kernel.values);
        (rows.number, rows.known) = (Some(number), Some((known.0.value(values), known.1.value(values))));
        rows.stride = rows.stride.or(stride.map(|own| own.value(values)));
        self.objects.newest_row = Some(self.read_row(table, entry, at)?);
        Ok(())
    }

    /// The pointers of `array`, if that is a table, start as null.
    pub(super) fn clear_rows(&mut self, array: &Place) {
        let cell = self.kernel.values.int_of(array.address.number).and_then(|number| self.objects.cell(number));
        if let Some(Home::Rows(table)) = cell.map(|cell| cell.home) {
            self.objects.rows[table].may_be_null = true;
        }
    }

    /// Refuses to compare a pointer with null if it may be an entry that was cleared.
    pub(super) fn check_null_test(&self, pointer: &Typed, at: At) -> Refusable<()> {
        let is_other_array =
            |number: Value| self.kernel.values.int_of(pointer.parts[0]).is_some() && number != pointer.parts[0];
        let doubtful =
            self.objects.rows.iter().find(|rows| rows.may_be_null && !rows.number.is_none_or(is_other_array));
        match doubtful.filter(|_| !self.is_unreachable && self.objects.newest_row.as_ref() != Some(&pointer.parts)) {
            Some(Rows { name, .. }) => {
                let message = format!("which pointers of `{name}` are null cannot be followed");
                self.refuse(at, message, "keep a count or an array of flags, and test that")
            }
            None => Ok(()),
        }
    }

    /// `place = malloc(...)` in the loop that fills a table. The rows of all trips are one array.
    pub(super) fn allocate_row(&mut self, place: &Place, source: &Expr, at: At) -> Refusable<Option<Typed>> {
        let (index, level) = (place.address.offset, self.objects.to_declare.len());
        let Some(table) = self.table_at(place).filter(|&table| self.objects.rows[table].level < level) else {
            let cell = self.kernel.values.int_of(place.address.number).and_then(|number| self.objects.cell(number));
            let is_in_loop = self.allocates(source) && self.kernel.values.int_of(index).is_none();
            self.lessons.tables.extend(cell.filter(|_| is_in_loop).map(|cell| cell.identity.object));
            return Ok(None);
        };
        let Some((row, length, is_cleared)) = self.allocated(source, &place.ty)? else { return Ok(None) };
        let Rows { name, shape, level: outer, pointee, .. } = &self.objects.rows[table];
        if row != *pointee {
            return self.refuse(at, "this is no whole number of what its pointer points at", "allocate whole rows");
        }
        let ty = shape.iter().chain([&length]).rev().fold(row.clone(), |ty, &extent| CType::array_of(ty, extent));
        let (name, outer) = (name.clone(), *outer);
        // The array lasts as long as the table, not only for this trip.
        let inner = self.objects.to_declare.split_off(outer);
        let all = self.automatic(Object { site: self.site(source.at), name: &name, ty: &ty });
        self.objects.to_declare.extend(inner);
        let all = all?;
        is_cleared.then(|| self.clear_rows(&all));
        let (number, before) = (all.address.number, self.objects.rows[table].number);
        let is_other = |before: Value| before != number && self.kernel.values.int_of(before) >= Some(0);
        if before.is_some_and(is_other) {
            return self.refuse(
                at,
                format!("the rows of `{name}` are allocated in two places"),
                "allocate all in one loop",
            );
        }
        self.point_at(table, number, length, at)?;
        self.objects.rows[table].allocation = Some((at, index, level - outer));
        let pointer = Typed { ty: place.ty.clone(), parts: self.read_row(table, index, at)? };
        if let Some(first) = pointer.as_pointee().filter(|_| is_cleared && !matches!(row, CType::Pointer(_))) {
            self.fill(&Place { ty: CType::array_of(row, length), ..first }, 0, at)?;
        }
        self.objects.newest_row = Some(pointer.parts.clone());
        Ok(Some(pointer))
    }

    /// Each allocation must be for another entry: its index is made of one counter for each loop around it.
    pub(super) fn check_allocated_rows(&self, body: &[Stmt]) -> Refusable<()> {
        let (values, mut counters, mut defined) = (&self.kernel.values, BTreeSet::new(), BTreeSet::new());
        walk(body, &mut |stmt| {
            defined.extend(stmt.defines());
            for carried in stmt.as_loop().iter().flat_map(|looped| &looped.carried) {
                let bytes = values.ty(carried.current).bytes();
                let step = low_bits(values, carried.next, bytes, DEEPEST).gap_to(&Poly::atom(carried.current));
                counters.extend(step.filter(|&step| step != 0).map(|_| carried.current));
            }
        });
        let is_plain = |&value: &Value| match values.op(value) {
            Op::Leaf => counters.contains(&value) || !defined.contains(&value),
            Op::Binary(op, ..) => matches!(op, BinOp::Add | BinOp::Sub | BinOp::Mul),
            op => matches!(op, Op::Const(_) | Op::Cast(_) | Op::Exact(_) | Op::Within(..)),
        };
        let is_repeated = |&(_, index, loops): &(At, Value, usize)| {
            values.leaves([index]).intersection(&counters).count() < loops || !values.cone([index]).iter().all(is_plain)
        };
        // The tables of a loop's earlier tries, with counters that were still constant, do not count.
        let site = |rows: &Rows| self.objects.cell(rows.cell).map(|cell| cell.identity.object);
        let last_of_each: HashMap<_, _> = self.objects.rows.iter().map(|rows| (site(rows), rows)).collect();
        let repeated =
            last_of_each.into_values().filter_map(|rows| Some((rows.allocation.filter(is_repeated)?.0, &rows.name)));
        repeated.min().map_or(Ok(()), |(at, name)| {
            let message = format!("a pointer of `{name}` may be given new memory several times");
            self.refuse(at, message, "allocate each row once, in a loop of its own")
        })
    }
}
