//! What a circuit is made of, for those who price it.

use crate::datapath::latency;
use crate::units::{self, Style};
use crate::widths::{Widths, length};
use loopmill_ir::{BinOp, Cmp, Op, UnOp, Value, Values};

/// An instance of a module, or what the circuit writes as an expression: a `register`, `choice`, `bitwise`, `sum`,
/// `less`, `equal` or `shift` of `W` bits, or a `memory`. `CONSTANT` is 1 if an operand is constant, and 2 if that is
/// a float without a fraction, or a factor that is a power of two. `lm_int_multiply` also has the bits in use of its
/// ports `A`, `B` and `Y`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    pub name: &'static str,
    pub parameters: Vec<(&'static str, i64)>,
}

/// The parts of the operator for `value`, once all that reads it is noted.
pub(crate) fn of_operator(values: &Values, value: Value, style: Style, widths: &mut Widths) -> Vec<Part> {
    let (operands, read) = (values.op(value).operands(), widths.read(value));
    let fixed = operands.iter().find_map(|&own| values.constant_of(own));
    let is_product = matches!(values.op(value), Op::Binary(BinOp::Mul, ..));
    let is_power = fixed.is_some_and(|own| match own.as_int() {
        Some(factor) => is_product && factor.count_ones() == 1,
        None => own.as_f64().to_bits() << 12 == 0,
    });
    let constant = ("CONSTANT", i64::from(fixed.is_some()) + i64::from(is_power));
    if let Some(mut unit) = units::unit(values, value, style) {
        // A float that is compared with itself is only tested for NaN.
        let is_test = matches!(*values.op(value), Op::Compare(_, a, b) if a == b);
        unit.parameters.push(if is_test { ("CONSTANT", 2) } else { constant });
        if unit.module == "lm_int_multiply" {
            let [a, b] = [0, 1].map(|place| widths.significant(operands[place]).into());
            unit.parameters.extend([("A", a), ("B", b), ("Y", length(read).into())]);
        }
        return vec![Part { name: unit.module, parameters: unit.parameters }];
    }
    let live = read.count_ones();
    let logic = match *values.op(value) {
        Op::Binary(BinOp::Add | BinOp::Sub, ..) => vec![("sum", length(read))],
        Op::Unary(UnOp::Neg, _) if values.ty(value).is_int() => vec![("sum", length(read))],
        Op::Binary(BinOp::Min | BinOp::Max, a, b) => vec![("less", widths.common([a, b])), ("choice", live)],
        Op::Binary(BinOp::Shl | BinOp::Shr, _, by) if values.constant_of(by).is_none() => {
            vec![("shift", widths.of(value))]
        }
        Op::Binary(BinOp::And | BinOp::Or | BinOp::Xor, ..) => vec![("bitwise", live)],
        Op::Compare(Cmp::Eq | Cmp::Ne, a, b) => vec![("equal", widths.common([a, b]))],
        Op::Compare(_, a, b) => vec![("less", widths.common([a, b]))],
        Op::Select(..) => vec![("choice", live)],
        _ => Vec::new(),
    };
    let is_registered = latency(values, value, style) == Some(1) && logic.iter().all(|own| own.0 != "choice");
    let registers = is_registered.then_some(("register", live));
    let part = |(name, width): (_, u32)| Part { name, parameters: vec![("W", width.into()), constant] };
    logic.into_iter().chain(registers).map(part).collect()
}
