//! Operations whose operands are constant or narrow, in forms that take less area and give the same bits.

use super::number::Number;
use loopmill_affine::{Interval, Ranges};
use loopmill_ir::{BinOp, Cmp, Math, Op, Scalar, Type, UnOp, Value, Values};
use std::cell::RefCell;

/// A value that equals `value` for all operands, any NaN standing for any other. `None` if none is cheaper.
pub fn cheaper(values: &mut Values, ranges: &mut Ranges, value: Value) -> Option<Value> {
    let (op, a, b) = match *values.op(value) {
        Op::Binary(op, a, b) => (op, a, b),
        Op::Compare(cmp, a, b) if values.ty(a).is_int() => {
            return decided(cmp, ranges.of(values, a), ranges.of(values, b)).map(|holds| values.bool(holds));
        }
        _ => return None,
    };
    let is_void = [a, b].map(|operand| is_void(values, operand));
    let intervals = values.ty(value).is_int().then(|| [a, b].map(|operand| ranges.of(values, operand)));
    let shared = RefCell::new(std::mem::take(values));
    let (x, y) = (Number::new(&shared, a), Number::new(&shared, b));
    let result = match intervals {
        Some(intervals) => integer(op, x, y, intervals),
        None if x.ty().is_float() => float(op, x, y, is_void),
        None => None,
    };
    let result = result.map(Number::value);
    *values = shared.into_inner();
    result
}

fn decided(cmp: Cmp, a: Interval, b: Interval) -> Option<bool> {
    match cmp {
        Cmp::Lt if a.hi < b.lo || a.lo >= b.hi => Some(a.hi < b.lo),
        Cmp::Le if a.hi <= b.lo || a.lo > b.hi => Some(a.hi <= b.lo),
        Cmp::Eq | Cmp::Ne if a.hi < b.lo || a.lo > b.hi => Some(cmp == Cmp::Ne),
        _ => None,
    }
}

/// Whether it is a float that can only be a zero or a NaN.
fn is_void(values: &Values, value: Value) -> bool {
    let is_constant = |own| values.constant_of(own).is_some_and(|own| own.as_f64() == 0.0 || own.as_f64().is_nan());
    match *values.op(value) {
        Op::Unary(UnOp::Neg, a) => is_void(values, a),
        Op::Call(Math::Copysign, ref of) => is_void(values, of[0]),
        Op::Select(_, a, b) => is_constant(a) && is_void(values, b),
        _ => is_constant(value),
    }
}

fn float<'a>(op: BinOp, x: Number<'a>, y: Number<'a>, is_void: [bool; 2]) -> Option<Number<'a>> {
    match (op, is_void) {
        (BinOp::Add, [_, true]) => Some(plus_void(x, y)),
        (BinOp::Add, [true, _]) => Some(plus_void(y, x)),
        (BinOp::Sub, [_, true]) => Some(plus_void(x, -y)),
        (BinOp::Sub, [true, _]) => Some(plus_void(-y, x)),
        (BinOp::Mul, _) => times(x, y.known()).or_else(|| times(y, x.known())),
        (BinOp::Div, _) => {
            // Units that flush would read a subnormal reciprocal as zero.
            let is_normal = |own: f64| x.by_type((own as f32).is_normal(), own.is_normal());
            let reciprocal = 1.0 / y.known().filter(|&own| own.to_bits() << 12 == 0 && is_normal(own))?;
            is_normal(reciprocal).then(|| times(x, Some(reciprocal)).unwrap_or_else(|| x * reciprocal))
        }
        _ => None,
    }
}

fn times(x: Number<'_>, factor: Option<f64>) -> Option<Number<'_>> {
    let factor = factor?;
    let signed = || if factor.is_sign_negative() { -x } else { x };
    match factor.abs() {
        1.0 => Some(signed()),
        0.0 => Some(x.like(0.0).unless(!x.abs().lt(f64::INFINITY), f64::NAN).copysign(signed())),
        _ => None,
    }
}

/// Only a NaN changes `x`, and +0 if it is -0.
fn plus_void<'a>(x: Number<'a>, void: Number<'a>) -> Number<'a> {
    match void.known() {
        Some(zero @ 0.0) if zero.is_sign_negative() => x,
        Some(0.0) => x.unless(x.eq(0.0), 0.0),
        Some(_) => void,
        None => x.unless(x.eq(0.0) & x.like(1.0).copysign(void).eq(1.0), 0.0).unless(is_nan(void), f64::NAN),
    }
}

/// By the conditions that made `void`, so that only its sign needs a register.
fn is_nan(void: Number<'_>) -> Number<'_> {
    match void.op() {
        Op::Unary(_, of) => is_nan(void.other(of)),
        Op::Call(_, of) => is_nan(void.other(of[0])),
        Op::Select(holds, a, b) => void.other(holds).select(is_nan(void.other(a)), is_nan(void.other(b))),
        _ => !void.eq(void),
    }
}

fn integer<'a>(op: BinOp, x: Number<'a>, y: Number<'a>, [a, b]: [Interval; 2]) -> Option<Number<'a>> {
    let constant = (b.lo == b.hi).then_some(b.lo);
    match op {
        BinOp::Min | BinOp::Max if a.hi <= b.lo => Some(if op == BinOp::Min { x } else { y }),
        BinOp::Min | BinOp::Max if b.hi <= a.lo => Some(if op == BinOp::Min { y } else { x }),
        BinOp::Mul => shifted_sum(x, constant?),
        BinOp::Div | BinOp::Rem if constant? == 0 => Some(y),
        BinOp::Div => Some(quotient(x, a, constant?)),
        BinOp::Rem => Some(match constant?.abs() {
            by if a.lo >= 0 && by.count_ones() == 1 => x & (by - 1) as u64,
            by => {
                let whole = quotient(x, a, by);
                x - shifted_sum(whole, by).unwrap_or_else(|| whole * by as u64)
            }
        }),
        _ => None,
    }
}

/// The product, if one adder makes it.
fn shifted_sum(x: Number<'_>, factor: i128) -> Option<Number<'_>> {
    let size = factor.abs();
    let (lowest, width) = (size & -size, 8 * x.ty().bytes() as u32);
    let term = |power: i128| (power.count_ones() == 1 && power.ilog2() < width).then(|| x << u64::from(power.ilog2()));
    let product = term(size)
        .or_else(|| Some(term(size - lowest)? + term(lowest)?))
        .or_else(|| Some(term(size + lowest)? - term(lowest)?))?;
    Some(if factor < 0 { -product } else { product })
}

/// Rounded towards zero. `by` is not 0.
fn quotient(x: Number<'_>, of: Interval, by: i128) -> Number<'_> {
    let (ty, size) = (x.ty(), by.unsigned_abs());
    let (unsigned, sign) = (if ty.bytes() == 4 { Type::U32 } else { Type::U64 }, || x >> (8 * ty.bytes() as u64 - 1));
    let result = if of.lo >= 0 {
        natural_quotient(x.cast(unsigned), of.hi as u128, size).cast(ty)
    } else if size.is_power_of_two() {
        (x + (sign() & (size - 1) as u64)) >> u64::from(size.ilog2())
    } else {
        let sign = sign().cast(unsigned);
        let magnitude = (x.cast(unsigned) ^ sign) - sign;
        ((natural_quotient(magnitude, of.hi.max(-of.lo) as u128, size) ^ sign) - sign).cast(ty)
    };
    if by < 0 { -result } else { result }
}

/// Of an unsigned `x` up to `most`, by a reciprocal as Granlund and Montgomery (1994) round it.
fn natural_quotient(x: Number<'_>, most: u128, by: u128) -> Number<'_> {
    let (ty, width) = (x.ty(), 8 * x.ty().bytes() as u32);
    if by > most {
        return x.constant(Scalar::int(ty, 0));
    }
    if by.is_power_of_two() {
        return x >> u64::from(by.ilog2());
    }
    let reciprocals = (0..64).map(|shift| (shift, (1u128 << shift).div_ceil(by)));
    let mut short = reciprocals.take_while(|&(_, factor)| (factor * most) >> 64 == 0);
    if let Some((shift, factor)) = short.find(|&(shift, factor)| (factor * by - (1 << shift)) * most < 1 << shift) {
        return ((x.cast(Type::U64) * factor as u64) >> shift as u64).cast(ty);
    }
    let places = by.ilog2();
    let high = high_product(x, (((((2 << places) - by) << width) / by) + 1) as u64);
    (((x - high) >> 1) + high) >> u64::from(places)
}

/// The upper half of the unsigned product.
fn high_product(x: Number<'_>, factor: u64) -> Number<'_> {
    const HALF: u64 = u32::MAX as u64;
    if x.ty() == Type::U32 {
        return ((x.cast(Type::U64) * factor) >> 32).cast(Type::U32);
    }
    let (low, high) = (x & HALF, (x >> 32) & HALF);
    let first = high * (factor & HALF) + ((low * (factor & HALF)) >> 32);
    let second = low * (factor >> 32) + (first & HALF);
    high * (factor >> 32) + (first >> 32) + (second >> 32)
}
