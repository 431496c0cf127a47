//! Trigonometric functions and their inverses.

use super::constants::{QUARTER_PI, TWO_OVER_PI, quarter_pi_bits};
use super::number::{Number, two_to};
use super::polynomial::{alternating, factorial, series};
use loopmill_ir::{Math, Scalar, Type};
use std::f64::consts::{FRAC_2_PI, FRAC_PI_4};

/// An f64 angle up to here has under 2^26 quarter turns.
const GREATEST_F64_ANGLE: f64 = 1e8;

/// Payne and Hanek's reduction, in integers, which holds for every f32.
fn reduce_f32(x: Number) -> (Number, Number) {
    let exponent = x.call(Math::Logb).cast(Type::I32);
    let significand = x.scaled(-exponent + 23).cast(Type::U32).cast(Type::U64);

    // The 96 bits of 2 / pi that matter: earlier ones add whole turns. A word of zeros stands before the point.
    let start = (exponent + 7).cast(Type::U32);
    let word = |index: usize| index.checked_sub(1).map_or(0, |index| i128::from(TWO_OVER_PI[index]));
    let pair = |index: usize| x.constant(Scalar::int(Type::U64, (word(index) << 32) | word(index + 1)));
    let product = |limb: usize| {
        let chosen = (1..5).fold(pair(limb), |other, at| other.unless((start >> 5).eq(at as u64), pair(limb + at)));
        significand * ((chosen << (start & 31).cast(Type::U64)) >> 32)
    };
    let turns = (product(0) << 32) + product(1) + (product(2) >> 32);

    let quadrant = ((turns + (1 << 61)) >> 62).cast(Type::U32);
    let (rest, quarter_pi) = (turns << 2, u64::from(QUARTER_PI[0]));
    let radians =
        (rest.cast(Type::I64) >> 32) * quarter_pi + (((rest & 0xffff_ffff) * quarter_pi) >> 32).cast(Type::I64);
    let r = (radians.cast(Type::F32) * two_to(-63)).unless(!x.lt(f64::INFINITY), f64::NAN);
    let small = x.lt(FRAC_PI_4);
    (quadrant.unless(small, 0), r.unless(small, x))
}

/// Cody and Waite's reduction: pi / 2 in pieces whose products with the count are exact.
fn reduce_f64(x: Number) -> (Number, Number) {
    let count = (x * FRAC_2_PI).call(Math::Rint);
    let pieces = [(0, 27), (27, 27), (54, 27), (81, 27), (108, 53)];
    let r = pieces.into_iter().fold(x, |r, (skip, bits)| r - count * (2.0 * quarter_pi_bits(skip, bits)));
    (count.cast(Type::U32), r.unless(x.gt(GREATEST_F64_ANGLE), f64::NAN))
}

/// The quarter turns nearest to |x|, and the sine and cosine of what is left.
fn quadrant_sine_cosine(x: Number) -> (Number, Number, Number) {
    let (quadrant, r) = if x.ty() == Type::F32 { reduce_f32(x.abs()) } else { reduce_f64(x.abs()) };
    let z = r * r;
    let tail = |first| series(z, 0.0..=0.62, x.digits() + 1, |n| -alternating(n) / factorial(2 * n + first));
    (quadrant, r + r * z * tail(3), z * tail(2) + 1.0)
}

fn has_bit(number: Number, bit: u64) -> Number {
    !(number & bit).eq(0)
}

fn is_negative(x: Number) -> Number {
    x.like(1.0).copysign(x).lt(0.0)
}

pub fn sin(x: Number) -> Number {
    let (quadrant, sine, cosine) = quadrant_sine_cosine(x);
    has_bit(quadrant, 1).select(cosine, sine).negated_if(has_bit(quadrant, 2) ^ is_negative(x))
}

pub fn cos(x: Number) -> Number {
    let (quadrant, sine, cosine) = quadrant_sine_cosine(x);
    has_bit(quadrant, 1).select(-sine, cosine).negated_if(has_bit(quadrant, 2))
}

pub fn tan(x: Number) -> Number {
    let (quadrant, sine, cosine) = quadrant_sine_cosine(x);
    let odd = has_bit(quadrant, 1);
    (odd.select(-cosine, sine) / odd.select(sine, cosine)).negated_if(is_negative(x))
}

/// `atan2`, for a point that is not the origin, and whose coordinates' sum overflows only if one is infinite.
fn angle<'a>(y: Number<'a>, x: Number<'a>) -> Number<'a> {
    let (steep, behind) = (y.abs().gt(x.abs()), is_negative(x));
    let (lesser, greater) = (steep.select(x.abs(), y.abs()), steep.select(y.abs(), x.abs()));
    // The tangent of the angle to the nearest axis or diagonal.
    let diagonal = (lesser * 2.0).gt(greater);
    let t = diagonal.select(lesser - greater, lesser) / diagonal.select(lesser + greater, greater);
    let z = t * t;
    let turn = t + t * z * series(z, 0.0..=0.25, x.digits(), |n| -alternating(n) / (2 * n + 3) as f64);

    let nearest = |eighth: f64| {
        let side = |level: f64, slanted: f64| {
            diagonal.select(x.like(slanted * eighth), steep.select(x.like(2.0 * eighth), level * eighth))
        };
        behind.select(side(4.0, 3.0), side(0.0, 1.0))
    };
    let short = x.digits() - 2;
    let rest = nearest(quarter_pi_bits(short, 53)) + turn.negated_if(steep ^ behind);
    (nearest(quarter_pi_bits(0, short)) + rest).copysign(y)
}

pub fn atan(x: Number) -> Number {
    angle(x, x.like(1.0))
}

pub fn atan2<'a>(y: Number<'a>, x: Number<'a>) -> Number<'a> {
    // Away from both ends of the range, where a sum would overflow and a difference be flushed.
    let both_below = |power| x.abs().lt(two_to(power)) & y.abs().lt(two_to(power));
    let scale = x.like(0.25).unless(both_below(100), 1.0).unless(both_below(-60), two_to(60));
    let both_infinite = x.is_infinite() & y.is_infinite();
    let unit = |coordinate: Number<'a>| x.like(1.0).copysign(coordinate);
    let (y_scaled, x_scaled) = (y * scale, x * scale);
    let origin = x_scaled.eq(0.0) & y_scaled.eq(0.0);
    angle(y_scaled.unless(both_infinite, unit(y)), x_scaled.unless(both_infinite | origin, unit(x)))
}

/// The root of 1 - x^2.
fn other_leg(x: Number) -> Number {
    ((-x + 1.0) * (x + 1.0)).sqrt()
}

pub fn asin(x: Number) -> Number {
    angle(x, other_leg(x))
}

pub fn acos(x: Number) -> Number {
    angle(other_leg(x), x)
}
