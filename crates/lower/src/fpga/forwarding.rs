//! What one trip stores and the next loads is handed on in a register.
//!
//! `a[i] = a[i - 1] + x[i]` becomes `last = a[i] = last + x[i]`, with the first `last` loaded before the loop.

use super::places::Place;
use loopmill_ir::{Carried, Cmp, If, Kernel, Loop, Merge, Rewriter, Stmt, Value, walk};

/// The statements that stand for the innermost `looped`, if it has such a load.
pub(super) fn forwarded(kernel: &mut Kernel, looped: &Loop) -> Option<[Stmt; 2]> {
    let bound = looped.bound()?;
    let (at, next, assigned) = (0..looped.body.len()).find_map(|at| source(kernel, looped, at))?;
    let (mut rest, values) = (looped.clone(), &mut kernel.values);
    let Stmt::Load { result: loaded, mut access } = rest.body.remove(at) else { return None };
    let name = &kernel.arrays[access.array.0 as usize].name;
    let [first, initial, current, result] = [(); 4].map(|()| values.leaf(values.ty(loaded), name));
    let mut at_start = Rewriter::with([(looped.index, looped.start)]);
    access.subscripts.iter_mut().for_each(|subscript| *subscript = at_start.value(values, *subscript));

    rest.carried.push(Carried { initial, current, next, result });
    let mut rest = [Stmt::Loop(rest)];
    let mut renamed = Rewriter::with([(loaded, current)]);
    renamed.apply(values, &mut rest);
    let next = renamed.value(values, next);
    values.note_assignment(next, assigned);
    let (cond, otherwise) = (values.compare(Cmp::Lt, looped.start, bound), values.int(values.ty(loaded), 0));
    let (then, merges) =
        (vec![Stmt::Load { result: first, access }], vec![Merge { then: first, otherwise, result: initial }]);
    let [rest] = rest;
    Some([Stmt::If(If { cond, then, otherwise: Vec::new(), merges, span: looped.span }), rest])
}

/// If statement `at` loads what the trip before has stored: `at`, the value stored, and where.
fn source(kernel: &Kernel, looped: &Loop, at: usize) -> Option<(usize, Value, loopmill_ir::Span)> {
    let Stmt::Load { access: load, .. } = &looped.body[at] else { return None };
    let (place, mut from_data) = (Place::of(kernel, load, Some(looped)), looped.inner_leaves());
    from_data.remove(&looped.index);
    let (mut meeting, mut is_hindered) = (Vec::new(), false);
    walk(&looped.body, &mut |stmt| match stmt {
        Stmt::Store { access, .. } if access.array == load.array => {
            let other = Place::of(kernel, access, Some(looped));
            meeting.extend((other.next_met_by(&place) == Some(1) || other.may_be(&place)).then_some((stmt, other)));
        }
        // The check may be what keeps the first load within its array.
        Stmt::Require(require) => is_hindered |= !kernel.values.depends_on(require.holds, &from_data),
        _ => is_hindered |= *stmt == Stmt::Declare(load.array),
    });
    let [(stmt @ Stmt::Store { access, value }, store)] = &meeting[..] else { return None };
    let always_stores = looped.body.iter().any(|own| std::ptr::eq(own, *stmt));
    (always_stores && !is_hindered && store.is_next_trips(&place)).then_some((at, *value, access.span))
}
