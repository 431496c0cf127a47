//! Near-minimax polynomials, made from Taylor series by Chebyshev economisation.

use super::number::{Number, two_to};
use std::ops::RangeInclusive;

/// Enough of a series that the rest is far below a double's precision on every range used.
const TERMS: usize = 48;

pub fn factorial(n: usize) -> f64 {
    (1..=n).map(|factor| factor as f64).product()
}

/// (-1) to the `n`.
pub fn alternating(n: usize) -> f64 {
    if n.is_multiple_of(2) { 1.0 } else { -1.0 }
}

/// The series with the coefficients `term(0)`, `term(1)`, ... at `x`, to within 2^-`places` on `range`.
pub fn series<'a>(x: Number<'a>, range: RangeInclusive<f64>, places: i32, term: impl Fn(usize) -> f64) -> Number<'a> {
    let coefficients = economise((0..TERMS).map(term).collect(), range, two_to(-places));
    // Estrin's scheme: a pipeline pays for depth in registers.
    let mut terms: Vec<Number> = coefficients.into_iter().map(|coefficient| x.like(coefficient)).collect();
    let mut power = x;
    while terms.len() > 1 {
        terms = terms.chunks(2).map(|pair| pair.get(1).map_or(pair[0], |&next| pair[0] + power * next)).collect();
        power = power * power;
    }
    terms[0]
}

/// Cancels the highest term with a multiple of a Chebyshev polynomial, for as long as `tolerance` allows.
fn economise(mut coefficients: Vec<f64>, range: RangeInclusive<f64>, mut tolerance: f64) -> Vec<f64> {
    let chebyshev = chebyshev(range, coefficients.len());
    for degree in (1..coefficients.len()).rev() {
        let multiple = coefficients[degree] / chebyshev[degree][degree];
        tolerance -= multiple.abs();
        if tolerance < 0.0 {
            break;
        }
        coefficients.pop();
        coefficients.iter_mut().zip(&chebyshev[degree]).for_each(|(kept, part)| *kept -= multiple * part);
    }
    coefficients
}

/// The coefficients of the first `count` Chebyshev polynomials, moved from [-1, 1] to `range`.
fn chebyshev(range: RangeInclusive<f64>, count: usize) -> Vec<Vec<f64>> {
    let width = range.end() - range.start();
    let (offset, slope) = (-(range.start() + range.end()) / width, 2.0 / width);
    let mut all = vec![vec![1.0], vec![offset, slope]];
    for degree in 2..count {
        let mut next = vec![0.0; degree + 1];
        for (power, coefficient) in all[degree - 1].iter().enumerate() {
            next[power] += 2.0 * offset * coefficient;
            next[power + 1] += 2.0 * slope * coefficient;
        }
        next.iter_mut().zip(&all[degree - 2]).for_each(|(sum, earlier)| *sum -= earlier);
        all.push(next);
    }
    all
}
