//! The functions of `<math.h>` that have no unit of their own, written in operations that do.

use loopmill_ir::{BinOp, Cmp, Math, Op, Value, Values};

/// A value that computes the `Op::Call` `call` from simpler operations, or `None` if there is none.
pub fn expand(values: &mut Values, call: Value) -> Option<Value> {
    let Op::Call(Math::Fdim, args) = values.op(call).clone() else { return None };
    let zero = values.int(values.ty(call), 0);
    let at_most = values.compare(Cmp::Le, args[0], args[1]);
    let difference = values.binary(BinOp::Sub, args[0], args[1]);
    Some(values.select(at_most, zero, difference))
}
