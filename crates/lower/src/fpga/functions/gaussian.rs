//! The error function and its complement.

use super::exponential::exp_of_sum;
use super::number::Number;
use super::polynomial::{alternating, factorial, series};
use std::f64::consts::{FRAC_2_SQRT_PI, PI};

/// For arguments up to 1.
fn near_zero(x: Number) -> Number {
    let term = |n: usize| FRAC_2_SQRT_PI * alternating(n) / (factorial(n) * (2 * n + 1) as f64) - f64::from(n == 0);
    x + x * series(x * x, 0.0..=1.0, x.digits() + 2, term)
}

/// erfc from 0.5 on, by Weideman's (1994) series in (L - x) / (L + x). Its terms are those of a Fourier series.
fn tail(x: Number) -> Number {
    const L: f64 = 4.0;
    const POINTS: usize = 128;
    let term = |n: usize| {
        let at = |point: usize| {
            let t = L * (PI * point as f64 / (2 * POINTS) as f64).tan();
            let turn = PI * ((n + 1) * point % (2 * POINTS)) as f64 / POINTS as f64;
            (L * L + t * t) * (-t * t).exp() * turn.cos()
        };
        (2.0 * (1..POINTS).rev().map(at).sum::<f64>() + L * L) / POINTS as f64
    };
    let x = x.clamp(x.by_type(11.0, 28.0));
    let (sum, (high, low)) = (x + L, x.halves());
    let scaled = (series((-x + L) / sum, -0.78..=0.78, x.digits(), term) / sum + FRAC_2_SQRT_PI / 2.0) / sum;
    exp_of_sum(-(high * high), -(low * (x + high))) * scaled
}

pub fn erf(x: Number) -> Number {
    (-tail(x.abs()) + 1.0).copysign(x).unless(x.abs().lt(1.0), near_zero(x))
}

pub fn erfc(x: Number) -> Number {
    let tail = tail(x.abs());
    tail.unless(x.lt(0.0), -tail + 2.0).unless(x.abs().lt(0.5), -near_zero(x) + 1.0)
}
