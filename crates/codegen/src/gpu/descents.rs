//! Loops that NVIDIA's compiler must not unroll.
//!
//! Where a constant number of trips leaves the unrolled body by its middle, NVVM (seen in CUDA 13.0 and 13.5) may take
//! its own 64-bit count of the trips left for a narrower number that falls as fast, though they are a step apart.

use loopmill_ir::{BinOp, Loop, Op, Stmt, UnOp, Values};
use std::collections::HashMap;

/// Whether an integer of at most 32 bits may fall by a fixed amount in each trip.
pub(super) fn has_narrow_descent(values: &Values, looped: &Loop) -> bool {
    // Whether each may rise, and whether it may fall.
    let mut trends = HashMap::from([(looped.index, (true, false))]);
    let nexts = looped.carried.iter().map(|carried| carried.next);
    for value in values.cone(looped.body.iter().flat_map(Stmt::all_operands).chain(nexts)) {
        let of = |operand| trends.get(&operand).copied().unwrap_or_default();
        let either = |a: (bool, bool), b: (bool, bool)| (a.0 || b.0, a.1 || b.1);
        let turned = |(rises, falls)| (falls, rises);
        let trend = match *values.op(value) {
            _ if !values.ty(value).is_int() => continue,
            Op::Cast(a) | Op::Exact(a) | Op::Binary(BinOp::Shl, a, _) => of(a),
            Op::Unary(UnOp::Neg | UnOp::Not, a) => turned(of(a)),
            Op::Binary(BinOp::Add, a, b) => either(of(a), of(b)),
            Op::Binary(BinOp::Sub, a, b) => either(of(a), turned(of(b))),
            Op::Binary(BinOp::Mul, a, b)
                if [a, b].iter().any(|&own| values.int_of(own).is_some_and(i64::is_negative)) =>
            {
                turned(either(of(a), of(b)))
            }
            Op::Binary(BinOp::Mul, a, b) => either(of(a), of(b)),
            _ => continue,
        };
        if trend.1 && values.ty(value).bytes() <= 4 {
            return true;
        }
        trends.insert(value, trend);
    }
    false
}
