//! How far arrays reach: the extents of bare pointers, and a check before each access that may leave its array.

use crate::edit::{defined_leaves, loop_indices, ranges};
use loopmill_affine::{Frame, Interval, Linear, Poly, Ranges, Sizes, System, walk_scoped, walk_scoped_mut};
use loopmill_ir::{
    Access, ArrayId, BinOp, Block, Cmp, Diagnostic, Fault, Kernel, Known, Op, Require, Scalar, Stmt, Storage, Type,
    Value, Values, walk,
};
use std::collections::{BTreeMap, BTreeSet};

/// No machine holds an array longer than this, so an access that may reach so far shows nothing.
const LONGEST: i128 = 1 << 46;
/// An index that data may take so far is only bounded by its type.
const FAR: i64 = 1 << 30;
/// Grids with the same rows, whose accesses end this few rows apart, are taken to have one size.
const BORDER: i64 = 8;

/// Makes the first extent of every open array known: enough whole rows for its accesses.
pub fn infer_extents(kernel: &Kernel, sizes: &mut Sizes) -> Result<(), Diagnostic> {
    let is_unknown = |array: ArrayId| kernel[array].open && sizes.known.get(kernel[array].shape[0]).is_none();
    let mut lengths: BTreeMap<ArrayId, i64> =
        kernel.array_ids().filter(|&array| is_unknown(array)).map(|array| (array, 0)).collect();
    let mut unbounded = None;
    let mut ranges = ranges(kernel, sizes);
    let data = &defined_leaves(&kernel.body) - &loop_indices(&kernel.body);
    walk_scoped(&kernel.body, &[], &mut |stmt, scope| {
        let Some((access, length)) = stmt.access().and_then(|access| Some((access, lengths.get_mut(&access.array)?)))
        else {
            return;
        };
        let offset = Poly::offset(kernel, access);
        let is_endless = runs_to_data(&kernel.values, &sizes.known, &data, &offset, scope);
        match reach(kernel, &sizes.known, &mut ranges, offset, scope, *length).filter(|&own| !is_endless || own < FAR) {
            Some(reach) => *length = reach,
            None if kernel[access.array].storage == Storage::Local => {
                *length = crate::launches::usual_local_length(kernel, &sizes.known, scope).max(*length);
            }
            None => _ = unbounded.get_or_insert(access),
        }
    });
    if let Some(access) = unbounded {
        let name = &kernel[access.array].name;
        let message = format!("the size of `{name}` does not follow from the C: this subscript has no known limit");
        let help = format!("give it with `--shape {name}=N` or `--arg {name}=@FILE`, or declare it as `{name}[n]`");
        return Err(Diagnostic::new(access.span, message, help));
    }
    let product = |extents: &[Value]| {
        extents
            .iter()
            .map(|&extent| kernel.values.evaluate_int(extent, &sizes.known).unwrap_or(1).max(1))
            .fold(1, i64::saturating_mul)
    };
    let rows = |array: ArrayId| (lengths[&array] as u64).div_ceil(product(&kernel[array].view) as u64) as i64;
    let mut extents = Vec::new();
    for &array in lengths.keys() {
        let view = &kernel[array].view;
        let alike =
            lengths.keys().filter(|&&other| !view.is_empty() && kernel[other].view == *view).map(|&other| rows(other));
        let rows = alike.filter(|other| (0..=BORDER).contains(&(other - rows(array)))).max().unwrap_or(rows(array));
        let first = (rows.saturating_mul(product(view)) as u64).div_ceil(product(&kernel[array].shape[1..]) as u64);
        extents.push((kernel[array].shape[0], Scalar::int(Type::I64, first.into())));
    }
    extents.into_iter().for_each(|(leaf, extent)| sizes.known.set(leaf, extent));
    Ok(())
}

/// Whether `offset` follows a loop that ends where the `data` say, as over a row of a sparse matrix.
fn runs_to_data(values: &Values, known: &Known, data: &BTreeSet<Value>, offset: &Poly, scope: &[Frame]) -> bool {
    let leaves = values.leaves(offset.atoms());
    scope.iter().any(|frame| match *frame {
        Frame::Loop { index, .. } if leaves.contains(&index) && !values.leaves(frame.operands()).is_disjoint(data) => {
            let mut system = System::within(values, known, scope);
            let is_far = system.term(index).at_least(&Linear::constant(FAR));
            system.allows(&is_far)
        }
        _ => false,
    })
}

/// The least length, from `length` up, that holds the subscript `poly`.
pub fn reach(
    kernel: &Kernel,
    known: &Known,
    ranges: &mut Ranges,
    poly: Poly,
    scope: &[Frame],
    length: i64,
) -> Option<i64> {
    let mut system = System::within(&kernel.values, known, scope);
    // Intervals know what the constraints do not, such as products of indices; but not the whole range of a type.
    for atom in poly.atoms() {
        let (interval, term) = (ranges.of(&kernel.values, atom), system.term(atom));
        if interval.hi < i32::MAX.into() {
            system.assume(Linear::constant(interval.hi).at_least(&term));
        }
    }
    let offset = system.poly(&poly);
    let may_reach = |at: i128| system.allows(&offset.at_least(&Linear::constant(at)));
    if !may_reach(length.into()) {
        return Some(length);
    }
    let (mut reached, mut beyond) = (i128::from(length), LONGEST);
    if may_reach(beyond) {
        let interval = poly.terms().map(|(atoms, coefficient)| {
            let intervals: Vec<_> = atoms.iter().map(|&atom| ranges.of(&kernel.values, atom)).collect();
            let is_plain = intervals.iter().all(|interval| interval.lo >= 0 && interval.hi < i32::MAX.into());
            let end = |interval: &Interval| if coefficient > 0 { interval.hi } else { interval.lo };
            is_plain.then(|| intervals.iter().map(end).fold(coefficient, i128::saturating_mul))
        });
        let last = interval.into_iter().try_fold(0, |sum: i128, term| Some(sum.saturating_add(term?)))?;
        return (last < LONGEST).then(|| length.max(last as i64 + 1));
    }
    while beyond - reached > 1 {
        let middle = reached.midpoint(beyond);
        *(if may_reach(middle) { &mut reached } else { &mut beyond }) = middle;
    }
    Some(beyond as i64)
}

/// Checks each subscript that is not proved to be in bounds at these sizes, and drops the checks that cannot fail.
pub fn insert_checks(kernel: &mut Kernel, sizes: &mut Sizes, check_data: bool) {
    let unchecked =
        if check_data { BTreeSet::new() } else { &defined_leaves(&kernel.body) - &loop_indices(&kernel.body) };
    let ranges = ranges(kernel, sizes);
    let mut body = std::mem::take(&mut kernel.body);
    Checker { kernel, known: &sizes.known, ranges, unchecked }.block(&mut body, &[]);
    kernel.body = body;
}

/// It also knows between which entries a table's lie.
pub fn drop_sure_checks(kernel: &mut Kernel, sizes: &Sizes) {
    let mut entries = BTreeMap::new();
    walk(&kernel.body, &mut |stmt| {
        entries.extend(stmt.results().pop().zip(stmt.access().and_then(|access| kernel.range_of_table(access.array))));
    });
    let Kernel { values, body, .. } = kernel;
    walk_scoped_mut(body, &[], &mut |stmt, scope| {
        let (Stmt::Require(require), mut scope) = (stmt, scope.to_vec()) else { return };
        for leaf in values.leaves([require.holds]) {
            let Some(&(least, most)) = entries.get(&leaf) else { continue };
            let [least, most] = [least, most].map(|end| values.int(values.ty(leaf), end));
            let facts = [values.compare(Cmp::Le, least, leaf), values.compare(Cmp::Le, leaf, most)];
            scope.extend(facts.map(|cond| Frame::Cond { cond, holds: true }));
        }
        if is_sure(values, sizes.for_proofs(), require.holds, &scope) {
            require.holds = values.bool(true);
        }
    });
}

fn is_sure(values: &Values, known: &Known, holds: Value, scope: &[Frame]) -> bool {
    let constant = values.evaluate(holds, known).is_some_and(Scalar::is_true);
    constant || System::within(values, known, scope).proves(holds, true)
}

/// Puts checks before accesses, and drops those of the C that always hold.
pub trait Checking {
    fn checks(&mut self, access: &Access, scope: &[Frame]) -> Vec<Require>;

    fn is_sure(&mut self, holds: Value, scope: &[Frame]) -> bool;

    fn block(&mut self, block: &mut Block, scope: &[Frame]) {
        for mut stmt in std::mem::take(block) {
            if let Some(access) = stmt.access() {
                block.extend(self.checks(access, scope).into_iter().map(Stmt::Require));
            }
            for (frames, inner) in Frame::of_blocks(&stmt).into_iter().zip(stmt.blocks_mut()) {
                self.block(inner, &[scope, &frames].concat());
            }
            if !matches!(&stmt, Stmt::Require(require) if self.is_sure(require.holds, scope)) {
                block.push(stmt);
            }
        }
    }
}

struct Checker<'a> {
    kernel: &'a mut Kernel,
    known: &'a Known,
    ranges: Ranges,
    /// Subscripts computed from these leaves are trusted.
    unchecked: BTreeSet<Value>,
}

impl Checking for Checker<'_> {
    fn is_sure(&mut self, holds: Value, scope: &[Frame]) -> bool {
        is_sure(&self.kernel.values, self.known, holds, scope)
    }

    fn checks(&mut self, access: &Access, scope: &[Frame]) -> Vec<Require> {
        let (array, span) = (access.array, access.span);
        let length = self.kernel.length(array, self.known).unwrap_or(0);
        let extents = self.kernel.view_extents(array, self.known).unwrap_or_default();
        let mut limits = Vec::new();
        if access.subscripts.len() == extents.len() && extents.len() > 1 {
            limits.extend(
                access.subscripts.iter().zip(&extents).enumerate().map(|(axis, (&s, &extent))| (s, extent, Some(axis))),
            );
        }
        // The last row of a flat array may be short.
        if limits.is_empty() || extents.iter().copied().fold(1, i64::saturating_mul) != length {
            limits.push((Poly::offset(self.kernel, access).value(&mut self.kernel.values), length, None));
        }
        let values = &mut self.kernel.values;
        let mut checks = Vec::new();
        for (subscript, extent, axis) in limits {
            let proved = self.ranges.of(values, subscript).indexes(extent)
                || System::within(values, self.known, scope).proves_index(&Poly::of(values, subscript), &extent.into());
            if !proved && !values.depends_on(subscript, &self.unchecked) {
                let holds = is_inside(values, subscript, extent);
                checks.push(Require { holds, fault: Fault::OutOfBounds { array, axis }, detail: subscript, span });
            }
        }
        checks
    }
}

/// `0 <= subscript < extent`, compared in the subscript's own width so that vectors need not be widened.
fn is_inside(values: &mut Values, subscript: Value, extent: i64) -> Value {
    let narrow = match *values.op(subscript) {
        Op::Exact(own) if values.ty(own) == Type::I32 && i32::try_from(extent).is_ok() => own,
        _ => subscript,
    };
    let (zero, extent) = (values.int(values.ty(narrow), 0), values.int(values.ty(narrow), extent));
    let (from_start, before_end) = (values.compare(Cmp::Le, zero, narrow), values.compare(Cmp::Lt, narrow, extent));
    values.binary(BinOp::And, from_start, before_end)
}
