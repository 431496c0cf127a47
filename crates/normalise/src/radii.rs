//! Relies on the value of a scalar that makes a window small, so that the window's loops become constant.

use crate::edit::accesses;
use loopmill_affine::{Frame, Poly, Sizes, walk_scoped};
use loopmill_ir::{Kernel, Loop, Rewriter, Value, Values};
use std::collections::BTreeSet;

const WIDEST: i64 = 7;

/// Whether `looped` only loads, at offsets from the index of a loop in `scope`.
fn is_window(values: &Values, looped: &Loop, scope: &[Frame]) -> bool {
    let (accesses, cells) = (accesses(&looped.body), scope.iter().filter_map(Frame::index));
    let follows =
        |subscript: &Poly, index| subscript.linear_in(values, index).is_some_and(|own| own.0.as_constant() == Some(1));
    let mut subscripts = accesses.iter().flat_map(|own| &own.0.subscripts).map(|&own| Poly::of(values, own));
    looped.is_innermost()
        && accesses.iter().all(|&(_, stores)| !stores)
        && subscripts.any(|own| follows(&own, looped.index) && cells.clone().any(|cell| follows(&own, cell)))
}

pub fn fix(kernel: &mut Kernel, sizes: &mut Sizes) -> bool {
    let (values, mut radii) = (&kernel.values, BTreeSet::new());
    let extents = values.leaves(kernel.arrays.iter().flat_map(|own| own.shape.iter().chain(&own.view)).copied());
    walk_scoped(&kernel.body, &[], &mut |stmt, scope| {
        let Some((looped, bound)) = stmt.as_loop().and_then(|own| Some((own, own.bound()?))) else { return };
        let [start, end] = [looped.start, bound].map(|own| values.evaluate_int(own, &sizes.known));
        let leaves = values.leaves([looped.start, bound]);
        let is_small = start.zip(end).is_some_and(|(start, end)| (2..=WIDEST).contains(&end.saturating_sub(start)));
        if is_small && leaves.is_disjoint(&extents) && is_window(values, looped, scope) {
            radii.extend(leaves);
        }
    });
    sizes.pin(values, radii.iter().copied());
    let known = radii.iter().filter_map(|&leaf| Some((leaf, kernel.values.constant(sizes.known.get(leaf)?))));
    Rewriter::with(known.collect::<Vec<(Value, Value)>>()).apply(&mut kernel.values, &mut kernel.body);
    !radii.is_empty()
}
