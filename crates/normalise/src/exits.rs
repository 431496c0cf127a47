//! A `break` skips the rest of a trip, so each variable that changes after it seems to change only sometimes. But a
//! next trip begins only if there was no `break`. Seen so, `i` is still a counter, and swapped pointers take turns.

use crate::edit::used_leaves;
use loopmill_affine::Sizes;
use loopmill_ir::{BinOp, Carried, End, Kernel, Op, Rewriter, Stmt, UnOp, Value, Values, walk_mut};

/// Splits such a variable in two: one for the next trip, and one for the loop's result.
pub fn separate(kernel: &mut Kernel, _: &mut Sizes) -> bool {
    let used = used_leaves(kernel);
    let (values, mut changed) = (&mut kernel.values, false);
    walk_mut(&mut kernel.body, &mut |stmt| {
        let Stmt::Loop(looped) = stmt else { return };
        let End::While(cond) = looped.end else { return };
        let (mut flags, mut outcomes) = (Vec::new(), Vec::new());
        implied(values, cond, true, &mut flags);
        for carried in &looped.carried {
            let own = flags.iter().filter(|&&(flag, _)| flag == carried.current);
            own.for_each(|&(_, holds)| implied(values, carried.next, holds, &mut outcomes));
        }
        let mut going_on = Rewriter::default();
        for (test, holds) in outcomes {
            going_on.bind(values.unary(UnOp::Not, test), values.bool(!holds));
            going_on.bind(test, values.bool(holds));
        }
        // In the last trip these variables go wrong, but the flags alone then end the loop. No flag is an integer.
        let mut for_results = Vec::new();
        for carried in looped.carried.iter_mut().filter(|carried| used.contains(&carried.current)) {
            let next = going_on.value(values, carried.next);
            if next != carried.next && values.ty(next).is_int() {
                for_results.push(Carried { current: values.leaf_like(carried.current), ..*carried });
                (carried.next, carried.result) = (next, values.leaf_like(carried.result));
                changed = true;
            }
        }
        looped.carried.extend(for_results);
    });
    changed
}

/// Adds the tests whose outcome follows from `cond` being `holds`.
fn implied(values: &Values, cond: Value, holds: bool, outcomes: &mut Vec<(Value, bool)>) {
    if outcomes.contains(&(cond, holds)) || values.constant_of(cond).is_some() {
        return;
    }
    outcomes.push((cond, holds));
    match *values.op(cond) {
        Op::Unary(UnOp::Not, inner) => implied(values, inner, !holds, outcomes),
        Op::Binary(op @ (BinOp::And | BinOp::Or), a, b) if (op == BinOp::And) == holds => {
            [a, b].into_iter().for_each(|part| implied(values, part, holds, outcomes));
        }
        _ => {}
    }
}
