//! Logarithms and inverse hyperbolic functions, from x = 2^e m and log(m / c) = 2 atanh((m - c) / (m + c)).

use super::constants::Fixed;
use super::exponential::short_and_rest;
use super::number::{Number, two_to};
use super::polynomial::series;
use loopmill_ir::Math;
use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

/// From here on, 1 is nothing beside x, and x * x is still finite.
const HUGE: i32 = 60;

/// m, between the roots of 1/2 and 2, and e.
fn reduce(x: Number) -> (Number, Number) {
    let (m, e) = x.decompose();
    let high = m.gt(SQRT_2);
    (m.unless(high, m * 0.5), e.unless(high, e + 1.0))
}

/// 2 atanh(s) / s - 2, to within 2^-`places`, for |s| up to `reach`.
fn atanh_tail(s: Number, reach: f64, places: i32) -> Number {
    let z = s * s;
    let hidden_by_z = (1.0 / (reach * reach)) as u32;
    z * series(z, 0.0..=reach * reach, places - hidden_by_z.ilog2() as i32, |n| 2.0 / (2 * n + 3) as f64)
}

/// f = m - 1, and f - log m.
fn line_and_sag(m: Number) -> (Number, Number) {
    let f = m - 1.0;
    let s = f / (m + 1.0);
    (f, s * (f - atanh_tail(s, 0.172, m.digits() + 2)))
}

/// `result`, where `x` is positive and finite.
fn with_special_values<'a>(x: Number<'a>, result: Number<'a>) -> Number<'a> {
    result.unless(x.eq(f64::INFINITY), x).unless(x.eq(0.0), f64::NEG_INFINITY).unless(x.lt(0.0), f64::NAN)
}

pub fn log(x: Number) -> Number {
    let (m, e) = reduce(x);
    let (f, sag) = line_and_sag(m);
    let (short, rest) = short_and_rest(x, Fixed::log(2, 1));
    with_special_values(x, e * short + (f - (sag - e * rest)))
}

pub fn log2(x: Number) -> Number {
    let (m, e) = reduce(x);
    let (f, sag) = line_and_sag(m);
    with_special_values(x, e + (f - sag) * LOG2_E)
}

/// The logarithm of a positive, finite `x` to about ten more bits than it has: a part of half the digits, and the rest.
pub fn precise_log(x: Number) -> (Number, Number) {
    let (m, e) = reduce(x);
    let eighths = (m * 8.0).call(Math::Rint);
    let centre = eighths * 0.125;
    let (mut short, mut rest) = (x.like(0.0), x.like(0.0));
    for n in [6, 7, 9, 10, 11] {
        let (here, parts) = (eighths.eq(f64::from(n)), short_and_rest(x, Fixed::log(n.into(), 8)));
        (short, rest) = (short.unless(here, parts.0), rest.unless(here, parts.1));
    }
    let octave = short_and_rest(x, Fixed::log(2, 1));
    let (short, rest) = (e * octave.0 + short, e * octave.1 + rest);

    // t = 2 s = u / (centre + u / 2), corrected by what the division leaves.
    let u = m - centre;
    let inverse = x.like(2.0) / (m + centre);
    let ((t_high, _), (u_high, u_low)) = ((u * inverse).halves(), u.halves());
    let s_high = t_high * 0.5;
    let t_low = (u - t_high * centre - s_high * u_high - s_high * u_low) * inverse;
    let s = (t_high + t_low) * 0.5;

    let (sum, error) = short.add_lesser(t_high);
    let low = (error + rest + t_low) + s * atanh_tail(s, 0.044, x.digits() + x.by_type(9, 12));
    let (high, _) = (sum + low).halves();
    (high, (sum - high) + low)
}

/// From the precise logarithm, so that powers of ten give whole numbers.
pub fn log10(x: Number) -> Number {
    let (high, low) = precise_log(x);
    let (short, rest) = Fixed::log(10, 1).reciprocal().split(x.digits() / 2);
    with_special_values(x, high * short + (high * rest + low * (short + rest)))
}

pub fn log1p(x: Number) -> Number {
    let sum = x + 1.0;
    let lost = (x - (sum - 1.0)) / sum;
    (log(sum) + lost.unless(sum.eq(0.0) | sum.is_infinite(), 0.0)).copysign(x)
}

/// log(1 + `excess`), which tends to log(2 x).
fn log_towards_double<'a>(x: Number<'a>, excess: Number<'a>) -> Number<'a> {
    let huge = x.gt(two_to(HUGE));
    log1p(excess.unless(huge, x)) + huge.select(x.like(LN_2), 0.0)
}

pub fn asinh(x: Number) -> Number {
    let (size, square) = (x.abs(), x * x);
    log_towards_double(size, size + square / ((square + 1.0).sqrt() + 1.0)).copysign(x)
}

pub fn acosh(x: Number) -> Number {
    let t = x - 1.0;
    log_towards_double(x, t + (t * (x + 1.0)).sqrt()).unless(x.lt(1.0), f64::NAN)
}

pub fn atanh(x: Number) -> Number {
    let size = x.abs();
    (log1p(size / (-size + 1.0) * 2.0) * 0.5).copysign(x)
}
