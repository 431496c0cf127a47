//! `pow`.

use super::exponential::exp_of_sum;
use super::logarithm::precise_log;
use super::number::{Number, two_to};
use loopmill_ir::Math;

pub fn pow<'a>(x: Number<'a>, y: Number<'a>) -> Number<'a> {
    match y.known() {
        Some(-1.0) => x.like(1.0) / x,
        Some(0.5) => x.sqrt().abs().unless(x.is_infinite(), f64::INFINITY),
        Some(1.0) => x,
        Some(3.0) => x * x * x,
        Some(4.0) => (x * x) * (x * x),
        _ => general(x, y),
    }
}

fn general<'a>(x: Number<'a>, y: Number<'a>) -> Number<'a> {
    // So large a power is even, and takes any base but 1 out of range.
    let y = y.clamp(two_to(80));
    let ((log_high, log_low), (y_high, y_low)) = (precise_log(x.abs()), y.halves());
    let size = exp_of_sum(y_high * log_high, y_low * log_high + y * log_low);

    let extreme = x.eq(0.0) | x.is_infinite();
    let limit = (x.eq(0.0) ^ y.gt(0.0)).select(x.like(f64::INFINITY), 0.0);
    let size = size.unless(extreme & y.eq(y), limit);

    let is_whole = |number: Number<'a>| number.call(Math::Trunc).eq(number);
    let odd = is_whole(y) & !is_whole(y * 0.5);
    let undefined = x.lt(0.0) & !extreme & !is_whole(y);
    size.unless(odd, size.copysign(x)).unless(undefined, f64::NAN).unless(x.eq(1.0) | y.eq(0.0), 1.0)
}
