//! The value of a scalar argument, as the user typed it.

use crate::call::element_of;
use crate::{Error, Result};
use loopmill_data::Number;
use loopmill_ir::{Scalar, Span, Type};

/// Takes C's spellings (`0x10`, `0.25f`, `100UL`), and for an integer also `1e6`.
pub(super) fn parse(name: &str, text: &str, ty: Type, span: Span) -> Result<Scalar> {
    let element = element_of(ty);
    let refuse = |problem: &str, help: String| {
        Error::refused(span, format!("`{name}` has the type {element}, but `{text}` {problem}"), help)
    };
    let Some(number) = number(text.trim(), ty) else {
        let example = if ty.is_float() { "0.25" } else { "1" };
        return Err(refuse("is not a number", format!("give a plain number, as in {name}={example}")));
    };
    let out_of_range = number.to_f64().is_infinite() && !text.to_lowercase().contains("inf");
    match element.admit(number) {
        Some(Number::Int(value)) => Ok(Scalar::int(ty, value)),
        Some(number) if !out_of_range => Ok(Scalar::float(ty, number.to_f64())),
        _ if ty.is_float() => {
            Err(refuse("does not fit in that", "give a smaller number, or use a wider type".to_owned()))
        }
        _ => {
            let (least, greatest) = ty.limits();
            Err(refuse("does not fit in that", format!("give a whole number from {least} to {greatest}")))
        }
    }
}

fn number(text: &str, ty: Type) -> Option<Number> {
    let int = match text {
        "true" => Some(1),
        "false" => Some(0),
        _ => integer(text.trim_end_matches(['u', 'U', 'l', 'L'])),
    };
    let float = |text: &str| match ty {
        // Rounding twice could give another float than the C compiler's.
        Type::F32 => text.parse().ok().map(Number::Single),
        _ => text.parse().ok().map(Number::Double),
    };
    let float = || float(text).or_else(|| float(text.strip_suffix(['f', 'F', 'l', 'L'])?));
    if ty.is_float() { float().or(int.map(Number::Int)) } else { int.map(Number::Int).or_else(float) }
}

fn integer(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        Some(hex) => Some(sign * i128::from(u64::from_str_radix(hex, 16).ok()?)),
        None => text.parse().ok(),
    }
}
