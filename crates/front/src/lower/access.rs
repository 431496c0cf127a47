//! Moves from a place to its parts, and reads and writes it.

use super::Lowerer;
use super::ctype::{Address, CType, Element, Member, Place, Typed};
use super::objects::Home;
use crate::source::{At, Refusable};
use loopmill_ir::{Access, ArrayId, BinOp, Cmp, Op, Stmt, Type, Value};

/// The most numbers and pointers in a struct that is used as a value.
const MAX_VALUE_PARTS: i64 = 4096;

pub const PUNNING_HELP: &str = "access each array by its own type, and convert the values";

/// Where a number or a pointer is.
enum Location {
    Memory(Access),
    Cell(Home),
    /// In one of several tables of rows.
    ChosenRow,
    /// Behind a null pointer. The code is taken to be unreachable.
    Nowhere,
}

impl Lowerer<'_> {
    /// `place` moved on by `steps` of its own size, as pointer arithmetic does.
    pub(super) fn advance(&mut self, mut place: Place, steps: Value, at: At) -> Refusable<Place> {
        if place.ty == CType::Void {
            return self.refuse(at, "arithmetic on `void *` is not supported", "cast it to the array's own type first");
        }
        if self.kernel.values.int_of(steps) != Some(0) {
            self.note_walk(&place, at);
            let stride = self.stride(&place.ty, at)?;
            let distance = self.values().binary(BinOp::Mul, steps, stride);
            place.address.offset = self.values().binary(BinOp::Add, place.address.offset, distance);
        }
        Ok(place)
    }

    /// Notes that `place` is taken to be an element of an array.
    pub(super) fn note_walk(&mut self, place: &Place, at: At) {
        let (number, element) = (place.address.number, place.ty.element());
        let span = self.span(at);
        match self.kernel.values.int_of(number).and_then(|number| self.objects.cell(number)) {
            Some(cell) if !cell.identity.walkable.contains(&element) => {
                self.lessons.in_memory.entry(cell.identity.object).or_insert(span);
            }
            _ => {
                self.objects.walks.entry((number, element)).or_insert(at);
            }
        }
    }

    /// Element `index` of `array`, whose elements have the type `inner`.
    pub(super) fn row(&mut self, array: &Place, inner: &CType, mut index: Value, at: At) -> Refusable<Place> {
        if let CType::Array(_, Some(extent)) = array.ty
            && self.is_inner_dimension(array, extent, at)?
        {
            index = self.values().make(Op::Within(index, extent), Type::I64);
        }
        let stride = self.stride(inner, at)?;
        let distance = self.values().binary(BinOp::Mul, index, stride);
        let offset = self.values().binary(BinOp::Add, array.address.offset, distance);
        Ok(Place { ty: inner.clone(), address: Address { offset, ..array.address } })
    }

    fn is_inner_dimension(&mut self, array: &Place, extent: Value, at: At) -> Refusable<bool> {
        let rank = array.ty.extents().unwrap_or_default().len() + self.leaves(&array.ty, at)?[0].extents().count();
        let values = &self.kernel.values;
        let Some(number) = values.int_of(array.address.number) else { return Ok(true) };
        Ok(usize::try_from(number).ok().and_then(|id| self.kernel.arrays.get(id)).is_some_and(|whole| {
            whole.shape.len() != rank || whole.shape[0] != extent || values.int_of(array.address.offset) != Some(0)
        }))
    }

    pub(super) fn member(&mut self, parent: &Place, member: &Member, at: At) -> Refusable<Place> {
        let count = self.stride(&member.ty, at)?;
        let number = self.values().binary_int(BinOp::Add, parent.address.number, member.first_leaf as i64);
        let offset = self.values().binary(BinOp::Mul, parent.address.offset, count);
        self.by_array_number(Place { ty: member.ty.clone(), address: Address { number, offset } }, at)
    }

    /// The elements of an array of constant size, or the members of a struct.
    pub(super) fn parts_of(&mut self, place: &Place, at: At) -> Refusable<Vec<Place>> {
        match &place.ty {
            CType::Struct(id) => self.record(*id, at)?.members.iter().map(|m| self.member(place, m, at)).collect(),
            CType::Array(inner, extent) => {
                let count = extent.and_then(|extent| self.kernel.values.int_of(extent)).unwrap_or_default();
                self.spend(count.max(0) as usize, at)?;
                let indices: Vec<Value> = (0..count).map(|index| self.values().index(index)).collect();
                indices.into_iter().map(|index| self.row(place, inner, index, at)).collect()
            }
            CType::Vector(vector) => Ok((0..vector.lanes).map(|lane| self.lane(place, lane)).collect()),
            _ => Ok(Vec::new()),
        }
    }

    /// One number of a vector, or of those that follow `place`.
    pub(super) fn lane(&mut self, place: &Place, lane: usize) -> Place {
        let offset = self.values().binary_int(BinOp::Add, place.address.offset, lane as i64);
        Place { ty: place.ty.without_dimensions().clone(), address: Address { offset, ..place.address } }
    }

    /// The numbers and pointers in `place`, in the order of a value's parts.
    fn scalars_of(&mut self, place: &Place, at: At) -> Refusable<Vec<Place>> {
        match place.ty {
            CType::Void => self.invalid(at, "a `void *` points at no value"),
            CType::Arithmetic(_) | CType::Pointer(_) => Ok(vec![place.clone()]),
            CType::Array(..) | CType::Struct(_) | CType::Vector(_) => self.nested(at, |this| {
                this.check_value_size(&place.ty, at)?;
                let parts = this.parts_of(place, at)?;
                Ok(parts.iter().map(|part| this.scalars_of(part, at)).collect::<Refusable<Vec<_>>>()?.concat())
            }),
        }
    }

    fn check_value_size(&mut self, ty: &CType, at: At) -> Refusable<()> {
        if self.scalar_count(ty, at)?.is_none_or(|count| count > MAX_VALUE_PARTS) {
            let message = format!("a struct of more than {MAX_VALUE_PARTS} numbers cannot be passed by value");
            return self.refuse(at, message, "pass a pointer to it");
        }
        Ok(())
    }

    /// The value of `ty` whose numbers are 0 and whose pointers are null.
    pub(super) fn zero(&mut self, ty: &CType, at: At) -> Refusable<Typed> {
        let nowhere = Place { ty: ty.clone(), address: self.null() };
        let mut parts = Vec::new();
        for scalar in if *ty == CType::Void { Vec::new() } else { self.scalars_of(&nowhere, at)? } {
            match scalar.ty {
                CType::Arithmetic(ty) => parts.push(self.values().int(ty, 0)),
                _ => parts.extend([nowhere.address.number, nowhere.address.offset]),
            }
        }
        Ok(Typed { ty: ty.clone(), parts })
    }

    /// The value of an expression that names `place`: for an array, a pointer to its first element.
    pub(super) fn read(&mut self, place: Place, at: At) -> Refusable<Typed> {
        if let CType::Array(inner, _) = &place.ty {
            return Ok(Typed::pointer(Place { ty: (**inner).clone(), ..place }));
        }
        let mut parts = Vec::new();
        for scalar in self.scalars_of(&place, at)? {
            parts.extend(self.read_scalar(&scalar, at)?);
        }
        Ok(Typed { ty: place.ty, parts })
    }

    /// `parts` must be those of a value of the place's type.
    pub(super) fn write(&mut self, place: &Place, mut parts: &[Value], at: At) -> Refusable<()> {
        if place.ty.as_vector().is_some_and(|vector| vector.lanes == 3) {
            self.launches.padded_stores.insert(self.span(at));
        }
        for scalar in self.scalars_of(place, at)? {
            let width = if scalar.ty.element() == Element::Pointer { 2 } else { 1 };
            let Some((own, rest)) = parts.split_at_checked(width) else {
                return self.invalid(at, "this value does not fit its place");
            };
            self.write_scalar(&scalar, own, at)?;
            parts = rest;
        }
        Ok(())
    }

    fn locate(&mut self, place: &Place, at: At) -> Refusable<Location> {
        let Address { number, offset } = place.address;
        let (constant, element) = (self.kernel.values.int_of(number), place.ty.element());
        let access = |array| Access::new(array, vec![offset], self.span(at));
        let Some(cell) = constant.and_then(|number| self.objects.cell(number)) else {
            return match (constant.map(u32::try_from), element) {
                (Some(Ok(id)), Element::Arithmetic(_)) => Ok(Location::Memory(access(ArrayId(id)))),
                (Some(Ok(_)), _) => self.refuse(at, "numbers are accessed as a pointer here", PUNNING_HELP),
                (Some(Err(_)), Element::Pointer) => Ok(Location::Nowhere),
                (None, Element::Pointer) => Ok(Location::ChosenRow),
                // `resolve_targets` gives it an array of the right type, or refuses it.
                _ => Ok(Location::Memory(Access { chosen_by: Some(number), ..access(ArrayId(0)) })),
            };
        };
        match cell.home {
            _ if cell.identity.element != element => {
                self.refuse(at, "a variable is accessed as another type here", PUNNING_HELP)
            }
            Home::Array(id) => Ok(Location::Memory(access(id))),
            Home::Ended => {
                let help =
                    "declare it in an outer block; a helper that allocates a struct of pointers can return it by value";
                self.refuse(at, "this points at a variable whose block has ended", help)
            }
            home => Ok(Location::Cell(home)),
        }
    }

    /// For each of `count` scalars in a cell: whether `offset` means it.
    fn selectors(&mut self, offset: Value, count: usize) -> Vec<Value> {
        let values = self.values();
        let selector = |position| {
            let position = values.index(position);
            if count == 1 { values.bool(true) } else { values.compare(Cmp::Eq, offset, position) }
        };
        (0..count as i64).map(selector).collect()
    }

    fn read_scalar(&mut self, place: &Place, at: At) -> Refusable<Vec<Value>> {
        Ok(match (self.locate(place, at)?, &place.ty) {
            (Location::Memory(access), &CType::Arithmetic(ty)) => {
                let result = self.values().leaf(ty, "");
                self.block.push(Stmt::Load { result, access });
                vec![result]
            }
            (Location::Cell(Home::Fixed(value)), _) => vec![value],
            (Location::Cell(Home::Rows(table)), _) => self.read_row(table, place.address.offset, at)?,
            (Location::ChosenRow, _) => self.read_chosen_row(place, at)?,
            (Location::Cell(Home::Variables { first, count }), ty) => {
                let selectors = self.selectors(place.address.offset, count);
                let width = if matches!(ty, CType::Pointer(_)) { 2 } else { 1 };
                let choose = |half: usize| {
                    let option = |position: usize| self.variables.values[first + width * position + half];
                    (0..count - 1).rev().fold(option(count - 1), |rest, position| {
                        self.kernel.values.select(selectors[position], option(position), rest)
                    })
                };
                (0..width).map(choose).collect()
            }
            _ => self.zero(&place.ty, at)?.parts,
        })
    }

    fn write_scalar(&mut self, place: &Place, parts: &[Value], at: At) -> Refusable<()> {
        match self.locate(place, at)? {
            Location::Memory(access) => self.block.push(Stmt::Store { access, value: parts[0] }),
            Location::Cell(Home::Variables { first, count }) => {
                let span = self.span(at);
                self.kernel.values.note_assignment(parts[0], span);
                self.interface.moves_pointers |= self.interface.shared_pointers.contains(&first);
                for (position, selector) in self.selectors(place.address.offset, count).into_iter().enumerate() {
                    for (variable, &part) in
                        self.variables.values[first + parts.len() * position..].iter_mut().zip(parts)
                    {
                        *variable = self.kernel.values.select(selector, part, *variable);
                    }
                }
            }
            Location::Cell(Home::Rows(table)) => self.write_row(table, place.address.offset, parts, at)?,
            Location::ChosenRow => return self.refuse_chosen(at),
            Location::Cell(_) => {
                let span = self.span(at);
                let cell = self.kernel.values.int_of(place.address.number).and_then(|number| self.objects.cell(number));
                self.lessons.written.extend(cell.map(|cell| ((cell.identity.object, cell.identity.leaf), span)));
            }
            Location::Nowhere => {}
        }
        Ok(())
    }
}
