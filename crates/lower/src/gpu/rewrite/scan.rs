//! A running sum or extreme, in three passes: each part's total, the running value where each part begins, and then
//! every part from there.

use super::super::number::Number;
use super::reductions::only_loads;
use super::{Editor, around};
use crate::build::plus_times;
use loopmill_affine::Sizes;
use loopmill_analysis::{ReduceOp, Role, ScanKind, Scanned, scanned};
use loopmill_ir::{BinOp, Block, Carried, End, Loop, Stmt};

const FEWEST_TRIPS: i64 = 2048;
/// Beyond so many cells around it, each has a thread to itself.
const MOST_CELLS_AROUND: f64 = 16.0;

pub(super) fn in_parts(editor: &mut Editor, written: &Loop, around_it: f64) -> Option<Block> {
    let (analysis, trips) = (editor.analysis, editor.trips(written)?);
    // The rows of a table are better served by a wavefront.
    let parent = analysis.loops[&written.index].parent.map(|parent| &analysis.loops[&parent]);
    let is_a_row =
        parent.is_some_and(|own| matches!(own.role, Role::Carried(_)) && own.trips >= Some(MOST_CELLS_AROUND));
    if analysis.role(written).is_independent() || is_a_row && !editor.is_forced {
        return None;
    }
    (editor.is_forced || trips >= FEWEST_TRIPS && around_it <= MOST_CELLS_AROUND).then_some(())?;
    let Scanned { before: mut block, looped, scans, .. } =
        scanned(&mut editor.kernel, &mut Sizes::new(editor.certain.clone()), written, &[], editor.exact)?;
    let ([scan], &[running]) = (&scans[..], &looped.carried[..]) else { return None };
    let is_zero = |value| editor.kernel.values.int_of(value) == Some(0);
    let op = ReduceOp::Binary(match &scan.kind {
        ScanKind::Sum(_) => BinOp::Add,
        ScanKind::Extreme(own)
            if own.restart.is_none() && is_zero(own.step) && own.terms.iter().all(|own| is_zero(own.1)) =>
        {
            own.op
        }
        _ => return None,
    });
    let feeding = Some(looped.body[..scan.after].to_vec()).filter(|own| only_loads(own))?;

    // A part is about as long as the one thread's way through all parts.
    let length = trips.isqrt() / 2 + 1;
    let parts = Number::of(editor.count(written)).pieces(length);
    let (parts, ty) = (editor.range("part", parts, looped.span), editor.kernel.values.ty(running.result));
    let [totals, starts] = [(); 2].map(|()| editor.table(ty, &[&parts], &mut block));
    let values = &mut editor.kernel.values;
    let start = plus_times(values, looped.start, parts.index, length);
    let end = values.binary_int(BinOp::Add, start, length);
    let end = End::Before(values.binary(BinOp::Min, end, looped.bound()?));
    let part =
        |initial, body| Stmt::Loop(Loop { start, end, carried: vec![Carried { initial, ..running }], body, ..looped });
    let ([loaded, current], nothing) =
        ([(); 2].map(|()| values.leaf_like(running.result)), values.constant(op.identity(ty)));
    let carried = vec![Carried { current, next: op.combine(values, current, loaded), ..running }];
    let first = vec![part(nothing, feeding), Stmt::Store { access: totals.clone(), value: running.result }];
    let second =
        vec![Stmt::Load { result: loaded, access: totals }, Stmt::Store { access: starts.clone(), value: current }];
    let third = vec![Stmt::Load { result: loaded, access: starts }, part(loaded, looped.body.clone())];
    let [first, third] = [first, third].map(|body| editor.copy(&around(&[&parts], body)));
    block.extend([first, Loop { carried, body: second, ..parts }, third].map(Stmt::Loop));
    Some(block)
}
