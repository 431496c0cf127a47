//! Replaces a variable that only remembers what the trip before computed from its index: `left = i`, `up = row`.

use crate::edit::Replacements;
use loopmill_affine::{Poly, Sizes};
use loopmill_ir::{Carried, Cmp, Kernel, Rewriter, Stmt, Value, Values, walk_mut};

pub fn recover(kernel: &mut Kernel, sizes: &mut Sizes) -> bool {
    let (values, mut replacements) = (&mut kernel.values, Replacements::default());
    walk_mut(&mut kernel.body, &mut |stmt| {
        let Stmt::Loop(looped) = stmt else { return };
        let Some(bound) = looped.bound().filter(|_| !looped.carried.is_empty()) else { return };
        let (index, start, mut others) = (looped.index, looped.start, looped.inner_leaves());
        others.remove(&index);
        looped.carried.retain(|carried| {
            if values.depends_on(carried.next, &others) {
                return true;
            }
            let is_seamless = {
                let first = left_before(values, carried, index, start);
                let is_int = values.ty(first).is_int();
                first == carried.initial || is_int && Poly::of(values, first) == Poly::of(values, carried.initial)
            };
            let mut at = |values: &mut Values, trip: Value| {
                let (left, is_later) =
                    (left_before(values, carried, index, trip), values.compare(Cmp::Lt, start, trip));
                let is_sure =
                    is_seamless && trip == index || !sizes.is_free() && sizes.rely_on(values, is_later) == Some(1);
                if is_sure { left } else { values.select(is_later, left, carried.initial) }
            };
            replacements.replace(carried.current, at(values, index));
            replacements.replace(carried.result, at(values, bound));
            false
        });
    });
    replacements.apply(values, &mut kernel.body)
}

/// What the trip before `trip` leaves in the variable.
fn left_before(values: &mut Values, carried: &Carried, index: Value, trip: Value) -> Value {
    let before = (Poly::of(values, trip) - 1.into()).value(values);
    Rewriter::with([(index, before)]).value(values, carried.next)
}
