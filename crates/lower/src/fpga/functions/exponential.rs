//! Exponentials and hyperbolic functions, from e^x = 2^k e^r with |r| at most ln 2 / 2.

use super::constants::Fixed;
use super::number::Number;
use super::polynomial::{factorial, series};
use loopmill_ir::{Math, Type};
use std::f64::consts::{LN_2, LOG2_E};

/// Beyond this, e^x has long overflowed or underflowed.
pub fn limit(x: Number) -> f64 {
    x.by_type(110.0, 760.0)
}

/// `constant` in two parts, the first so short that its product with any exponent of `x`'s type is exact.
pub fn short_and_rest(x: Number, constant: Fixed) -> (f64, f64) {
    constant.split(x.by_type(16, 42))
}

/// e^r - 1 - r.
fn curve(r: Number) -> Number {
    r * r * series(r, -0.35..=0.35, r.digits(), |n| 1.0 / factorial(n + 2))
}

/// k and e^r - 1.
fn reduce(x: Number) -> (Number, Number) {
    let x = x.clamp(limit(x));
    let (short, rest) = short_and_rest(x, Fixed::log(2, 1));
    let k = (x * LOG2_E).call(Math::Rint);
    let r = (x - k * short) - k * rest;
    (k.cast(Type::I32), r + curve(r))
}

pub fn exp(x: Number) -> Number {
    let (k, growth) = reduce(x);
    (growth + 1.0).scaled(k)
}

/// e^(high + low), so nearly rounded once that a result which is a float comes out exactly.
pub fn exp_of_sum<'a>(high: Number<'a>, low: Number<'a>) -> Number<'a> {
    let x = high + low;
    let (short, rest) = short_and_rest(x, Fixed::log(2, 1));
    let k = (x * LOG2_E).call(Math::Rint);
    let (high, low) = (high - k * short, low - k * rest);
    let (sum, error) = x.like(1.0).add_lesser(high);
    let result = (sum + ((error + low) + curve(high + low))).scaled(k);
    result.unless(x.gt(limit(x)), f64::INFINITY).unless(x.lt(-limit(x)), 0.0)
}

pub fn exp2(x: Number) -> Number {
    let x = x.clamp(2.0 * limit(x));
    let k = x.call(Math::Rint);
    let r = (x - k) * LN_2;
    (r + curve(r) + 1.0).scaled(k)
}

/// e^x - 1, for x above -80.
fn exp_less_one(x: Number) -> Number {
    let (k, growth) = reduce(x);
    let one = x.like(1.0);
    (growth + (one - one.scaled(-k))).scaled(k)
}

pub fn expm1(x: Number) -> Number {
    exp_less_one(x).unless(x.lt(-40.0), -1.0).copysign(x)
}

/// e^x / 2, which is finite a little further than e^x.
fn half_exp(x: Number) -> Number {
    let (k, growth) = reduce(x);
    (growth + 1.0).scaled(k - 1)
}

pub fn sinh(x: Number) -> Number {
    let size = x.abs();
    let t = exp_less_one(size);
    ((t + t / (t + 1.0)) * 0.5).unless(size.gt(20.0), half_exp(size)).copysign(x)
}

pub fn cosh(x: Number) -> Number {
    let half = half_exp(x.abs());
    half + x.like(0.25) / half
}

pub fn tanh(x: Number) -> Number {
    let t = exp_less_one(x.abs() * 2.0);
    (t / (t + 2.0)).unless(x.abs().gt(20.0), 1.0).copysign(x)
}
