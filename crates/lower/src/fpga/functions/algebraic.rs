//! Roots and remainders.

use super::number::{Number, two_to};
use super::polynomial::series;
use loopmill_ir::Math;

pub fn hypot<'a>(x: Number<'a>, y: Number<'a>) -> Number<'a> {
    // Scaled so that the greater square neither overflows nor underflows.
    let stretch = x.by_type(1, 8);
    let both_below = |power: i32| x.abs().lt(two_to(power * stretch)) & y.abs().lt(two_to(power * stretch));
    let scale = |sign: i32| {
        let factor = |power: i32| two_to(sign * power * stretch);
        x.like(factor(-70)).unless(both_below(50), 1.0).unless(both_below(-40), factor(100))
    };
    let (a, b) = (x * scale(1), y * scale(1));
    ((a * a + b * b).sqrt() * scale(-1)).unless(x.is_infinite() | y.is_infinite(), f64::INFINITY)
}

pub fn cbrt(x: Number) -> Number {
    let (m, e) = x.abs().decompose();
    let third = ((e + 0.5) * (1.0 / 3.0)).call(Math::Floor);
    let spare = e - third * 3.0;
    let by_spare = |[none, one, two]: [f64; 3]| x.like(none).unless(spare.eq(1.0), one).unless(spare.eq(2.0), two);

    // The binomial series about 1.5 gives half the digits, and a step of Newton's the rest.
    let binomial = |n: usize| (0..n).map(|k| (1.0 / 3.0 - k as f64) / (1.5 * (k + 1) as f64)).product();
    let roots = [1.144_714_242_553_331_9, 1.442_249_570_307_408_3, 1.817_120_592_832_139_7]; // of 1.5, 3 and 6
    let guess = series(m - 1.5, -0.5..=0.5, x.digits() / 2 + 3, binomial) * by_spare(roots);
    let root = guess - (guess - m * by_spare([1.0, 2.0, 4.0]) / (guess * guess)) * (1.0 / 3.0);
    root.scaled(third).copysign(x).unless(x.eq(0.0) | x.is_infinite(), x)
}

/// The exact remainder of `x / y`, or NaN if the quotient has more digits than a float.
///
/// `adjust` is given the truncated quotient, what it leaves, and the divisor, all positive and scaled alike.
fn reduce<'a>(
    x: Number<'a>,
    y: Number<'a>,
    adjust: impl FnOnce(Number<'a>, Number<'a>, Number<'a>) -> Number<'a>,
) -> Number<'a> {
    let (divisor, exponent) = y.abs().decompose();
    let dividend = x.abs().scaled(-exponent);
    let quotient = (dividend / divisor).call(Math::Trunc);

    // Dekker's exact product.
    let ((q_high, q_low), (d_high, d_low)) = (quotient.halves(), divisor.halves());
    let product = quotient * divisor;
    let error = q_high * d_high - product + q_high * d_low + q_low * d_high + q_low * d_low;
    let rest = dividend - product - error;

    // The division may have rounded up to a whole number.
    let over = rest.lt(0.0);
    let rest = adjust(quotient.unless(over, quotient - 1.0), rest.unless(over, rest + divisor), divisor);
    let result = rest.scaled(exponent).negated_if(x.lt(0.0)).unless(!quotient.lt(two_to(x.digits())), f64::NAN);
    result.unless(dividend.lt(0.5) | y.is_infinite(), x).unless(x.is_infinite() | !y.abs().gt(0.0), f64::NAN)
}

pub fn fmod<'a>(x: Number<'a>, y: Number<'a>) -> Number<'a> {
    reduce(x, y, |_, rest, _| rest)
}

pub fn remainder<'a>(x: Number<'a>, y: Number<'a>) -> Number<'a> {
    reduce(x, y, |quotient, rest, divisor| {
        let (half, odd) = (divisor * 0.5, (quotient * 0.5).call(Math::Trunc).lt(quotient * 0.5));
        rest.unless(rest.gt(half) | (rest.eq(half) & odd), rest - divisor)
    })
}
