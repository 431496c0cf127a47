//! A serial loop that acts on few of its trips, as one that keeps the k best does.
//!
//! `for i { if (x[i] < worst[0]) { ... } }` changes nothing until its test holds. So a window of coming trips is
//! tested at once, the first that passes is run, and the next window begins behind it.

use super::Editor;
use crate::build::when;
use loopmill_ir::{BinOp, Block, Carried, Cmp, End, Kernel, Loop, Rewriter, Stmt, Type};

const WINDOW: i64 = 4096;
/// Beyond so many cells around it, each has a thread to itself.
const MOST_CELLS_AROUND: f64 = 1024.0;

pub(super) fn sift(editor: &mut Editor, looped: &Loop, around: f64) -> Option<Block> {
    let (Stmt::If(test), loads) = looped.body.split_last()? else { return None };
    let (trips, span, written) = (editor.trips(looped)?, looped.span, Kernel::written_by(&test.then));
    let (deciding, varying) = (editor.kernel.values.leaves([test.cond]), looped.inner_leaves());
    let is_threshold = |load: &Stmt| {
        load.access().is_some_and(|access| written.contains(&access.array))
            && load.results().iter().any(|result| deciding.contains(result))
            && editor.kernel.values.leaves(load.operands()).is_disjoint(&varying)
    };
    let suits = (editor.is_forced || trips >= WINDOW / 4 && around <= MOST_CELLS_AROUND)
        && looped.carried.is_empty()
        && test.otherwise.is_empty()
        && !editor.analysis.role(looped).is_independent()
        && loads.iter().all(|stmt| matches!(stmt, Stmt::Load { .. }))
        && loads.iter().any(is_threshold);
    let (bound, window) = (looped.bound().filter(|_| suits)?, WINDOW.min(trips / 2 + 1));
    let mut scan = editor.range("ahead", window, span);
    let values = &mut editor.kernel.values;
    let (from, [first, nearest]) = (values.leaf(Type::I64, "from"), [(); 2].map(|()| values.leaf(Type::I32, "first")));
    let (beyond, last) = (values.binary_int(BinOp::Add, from, window), values.binary_int(BinOp::Sub, bound, 1));
    let (end, trip) = (values.binary(BinOp::Min, beyond, bound), values.binary(BinOp::Add, from, scan.index));
    let trip = values.binary(BinOp::Min, trip, last);
    let mut tested = Rewriter::with([(looped.index, trip)]);
    scan.body = tested.block(values, loads);
    let passes = tested.value(values, test.cond);
    let (none, ahead) = (values.int(Type::I32, window), values.exact(scan.index, Type::I32));
    let entry = values.select(passes, ahead, none);
    scan.carried.push(Carried {
        initial: none,
        current: first,
        next: values.binary(BinOp::Min, first, entry),
        result: nearest,
    });

    let skipped = values.exact(nearest, Type::I64);
    let found = values.binary(BinOp::Add, from, skipped);
    let then = Rewriter::with([(looped.index, found)]).block(values, &looped.body);
    let run = when(values.compare(Cmp::Lt, found, end), then, span);
    let behind = values.binary_int(BinOp::Add, found, 1);
    let (next, result) = (values.binary(BinOp::Min, behind, end), values.leaf_like(from));
    Some(vec![Stmt::Loop(Loop {
        index: values.leaf(Type::I64, "window"),
        start: values.index(0),
        end: End::While(values.compare(Cmp::Lt, from, bound)),
        carried: vec![Carried { initial: looped.start, current: from, next, result }],
        body: vec![Stmt::Loop(scan), run],
        span,
    })])
}
