//! The functions of `<math.h>` that have no unit of their own, written in operations that do; and cheaper forms
//! of those operations.

mod algebraic;
mod cheaper;
mod constants;
mod exponential;
mod gaussian;
mod logarithm;
mod number;
mod polynomial;
mod power;
mod trigonometric;

pub use cheaper::cheaper;

use loopmill_ir::{Math, Op, Type, Value, Values};
use number::Number;
use std::cell::RefCell;

/// A value that computes the `Op::Call` `call` from simpler operations, or `None` if there is none.
///
/// The only calls that it adds are `sqrt`, `fabs`, `copysign`, `floor`, `trunc`, `rint`, `logb` and `ldexp`. Its
/// floating-point operations must be carried out as written: reordering or fusing them loses the accuracy.
pub fn expand(values: &mut Values, call: Value) -> Option<Value> {
    let (Op::Call(math, args), Type::F32 | Type::F64) = (values.op(call).clone(), values.ty(call)) else { return None };
    let shared = RefCell::new(std::mem::take(values));
    let args: Vec<Number> = args.iter().map(|&arg| Number::new(&shared, arg)).collect();
    let result = function(math, &args).map(Number::value);
    *values = shared.into_inner();
    result
}

fn function<'a>(math: Math, args: &[Number<'a>]) -> Option<Number<'a>> {
    Some(match (math, args) {
        (Math::Exp, &[x]) => exponential::exp(x),
        (Math::Exp2, &[x]) => exponential::exp2(x),
        (Math::Expm1, &[x]) => exponential::expm1(x),
        (Math::Sinh, &[x]) => exponential::sinh(x),
        (Math::Cosh, &[x]) => exponential::cosh(x),
        (Math::Tanh, &[x]) => exponential::tanh(x),
        (Math::Log, &[x]) => logarithm::log(x),
        (Math::Log2, &[x]) => logarithm::log2(x),
        (Math::Log10, &[x]) => logarithm::log10(x),
        (Math::Log1p, &[x]) => logarithm::log1p(x),
        (Math::Asinh, &[x]) => logarithm::asinh(x),
        (Math::Acosh, &[x]) => logarithm::acosh(x),
        (Math::Atanh, &[x]) => logarithm::atanh(x),
        (Math::Pow, &[x, y]) => power::pow(x, y),
        (Math::Sin, &[x]) => trigonometric::sin(x),
        (Math::Cos, &[x]) => trigonometric::cos(x),
        (Math::Tan, &[x]) => trigonometric::tan(x),
        (Math::Asin, &[x]) => trigonometric::asin(x),
        (Math::Acos, &[x]) => trigonometric::acos(x),
        (Math::Atan, &[x]) => trigonometric::atan(x),
        (Math::Atan2, &[y, x]) => trigonometric::atan2(y, x),
        (Math::Erf, &[x]) => gaussian::erf(x),
        (Math::Erfc, &[x]) => gaussian::erfc(x),
        (Math::Fdim, &[x, y]) => x.le(y).select(x.like(0.0), x - y),
        (Math::Hypot, &[x, y]) => algebraic::hypot(x, y),
        (Math::Cbrt, &[x]) => algebraic::cbrt(x),
        (Math::Fmod, &[x, y]) => algebraic::fmod(x, y),
        (Math::Remainder, &[x, y]) => algebraic::remainder(x, y),
        _ => return None,
    })
}
