//! Scalars from the shapes of files: `a[n+1][2*m]` and a file of 65x32 give n = 64 and m = 16.

use super::shape::{Given, count};
use loopmill_ir::{ArrayId, BinOp, Kernel, Known, Op, Scalar, Value, Values};

/// The product of `extents` must be `size`.
struct Equation<'a> {
    extents: &'a [Value],
    size: usize,
}

/// Adds to `known` each scalar, and each open array's first extent, that the given shapes leave no choice for.
pub(super) fn infer(kernel: &Kernel, given: &[Given], known: &mut Known) {
    let equations: Vec<_> = given.iter().flat_map(|given| equations(kernel, given)).collect();
    while let Some((leaf, value)) = equations.iter().find_map(|equation| equation.solve(&kernel.values, known)) {
        known.set(leaf, value);
    }
}

fn equations<'a>(kernel: &'a Kernel, given: &Given) -> Vec<Equation<'a>> {
    let Some(id) = super::array_named(kernel, &given.array) else { return Vec::new() };
    let (declared, shape) = (&kernel[id].shape[..], &given.layout.shape[..]);
    let axis_by_axis =
        |extents: &'a [Value]| extents.chunks(1).zip(shape).map(|(extents, &size)| Equation { extents, size });
    let whole = Equation { extents: declared, size: count(shape) };
    let is_list = shape.iter().filter(|&&extent| extent != 1).count() <= 1;
    match declared {
        _ if declared.len() == shape.len() => axis_by_axis(declared).collect(),
        // A table is not taken for `a[n]` unasked: its columns may be an index and a value.
        [extent] if !is_list && !kernel[id].open && !is_product(&kernel.values, *extent) => Vec::new(),
        // Text has only rows, which are the last axis.
        [outer @ .., _] if given.layout.is_text && shape.len() == 2 && declared.len() > 2 => {
            vec![Equation { extents: &declared[outer.len()..], size: shape[1] }, whole]
        }
        _ => vec![whole],
    }
}

fn is_product(values: &Values, extent: Value) -> bool {
    values.cone([extent]).into_iter().any(|value| matches!(values.op(value), Op::Binary(BinOp::Mul | BinOp::Shl, ..)))
}

impl Equation<'_> {
    /// The value of the only unknown, found by bisection: extents grow with their sizes.
    fn solve(&self, values: &Values, known: &Known) -> Option<(Value, Scalar)> {
        let mut unknowns = values.leaves(self.extents.iter().copied());
        unknowns.retain(|&leaf| known.get(leaf).is_none());
        let leaf = unknowns.pop_first().filter(|&leaf| unknowns.is_empty() && values.ty(leaf).is_int())?;
        let (ty, size) = (values.ty(leaf), self.size as i128);
        let mut trial = known.clone();
        let mut size_at = |candidate: i128| {
            trial.set(leaf, Scalar::int(ty, candidate));
            let extent = |&extent: &Value| exact_extent(values, extent, &trial).map(|extent| extent.max(0));
            self.extents.iter().map(extent).try_fold(1, |size: i128, extent| size.checked_mul(extent?))
        };
        let (mut low, mut high) = (0, ty.limits().1);
        while low < high {
            let middle = (low + high) / 2;
            if size_at(middle).is_some_and(|found| found < size) { low = middle + 1 } else { high = middle }
        }
        let unique = size_at(low) == Some(size) && size_at(low + 1) != Some(size);
        unique.then(|| (leaf, Scalar::int(ty, low)))
    }
}

/// An extent's value, unless a leaf is unknown or the C's arithmetic overflows on the way.
pub(super) fn exact_extent(values: &Values, extent: Value, known: &Known) -> Option<i128> {
    let int = |value| values.evaluate(value, known)?.as_int();
    for value in values.cone([extent]).into_iter().filter(|&value| values.ty(value).is_int()) {
        let unwrapped = match *values.op(value) {
            // An unsigned `n - 1` may be written as a sum that wraps.
            Op::Binary(BinOp::Add, a, b) if values.ty(value).is_signed_int() => int(a)? + int(b)?,
            Op::Binary(BinOp::Mul, a, b) => int(a)?.checked_mul(int(b)?)?,
            Op::Binary(BinOp::Shl, a, b) => int(a)?.checked_mul(2i128.checked_pow(int(b)?.try_into().ok()?)?)?,
            Op::Cast(a) | Op::Exact(a) if values.ty(a).is_int() => int(a)?,
            _ => continue,
        };
        if int(value)? != unwrapped {
            return None;
        }
    }
    int(extent)
}

/// The scalars that an array's size depends on, for a message: "`n` or `m`".
pub(super) fn names(kernel: &Kernel, array: ArrayId) -> String {
    let names: Vec<_> = parameters(kernel, array).map(|param| format!("`{}`", param.name)).collect();
    names.join(" or ")
}

/// Their values, for a message: " with n=4, m=8".
pub(super) fn settings(kernel: &Kernel, array: ArrayId, known: &Known) -> String {
    let setting = |param: &loopmill_ir::ScalarParam| Some(format!("{}={}", param.name, known.get(param.value)?));
    let settings: Vec<_> = parameters(kernel, array).filter_map(setting).collect();
    if settings.is_empty() { String::new() } else { format!(" with {}", settings.join(", ")) }
}

fn parameters(kernel: &Kernel, array: ArrayId) -> impl Iterator<Item = &loopmill_ir::ScalarParam> {
    let leaves = kernel.values.leaves(kernel[array].shape.iter().chain(&kernel[array].view).copied());
    kernel.scalars.iter().filter(move |param| leaves.contains(&param.value))
}
