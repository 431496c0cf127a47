//! C's `long double`, which Rust lacks: x87 extended precision on x86, IEEE binary128 elsewhere.

const X87: bool = cfg!(any(target_arch = "x86", target_arch = "x86_64"));
/// Both formats have a sign and 15 bits of exponent above the significand; only x87 stores its leading one.
const STORED_BITS: u32 = if X87 { 64 } else { 112 };
const LEADING_ONE: u128 = 1 << (LongDouble::DIGITS - 1);
const BIAS: i32 = 16383;
const TOP_EXPONENT: i32 = 0x7fff;

#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct LongDouble(u128);

impl LongDouble {
    /// The precision, in bits.
    pub const DIGITS: u32 = if X87 { 64 } else { 113 };

    pub fn from_bits(bits: u128) -> Self {
        Self(bits)
    }

    /// Without the padding, which C leaves undefined.
    pub fn to_bits(self) -> u128 {
        self.0 & (u128::MAX >> (112 - STORED_BITS))
    }

    pub fn from_f64(value: f64) -> Self {
        let negative = value.is_sign_negative();
        if !value.is_finite() {
            let quiet = if value.is_nan() { LEADING_ONE >> 1 } else { 0 };
            return Self::pack(negative, TOP_EXPONENT, LEADING_ONE | quiet);
        }
        let (exponent, fraction) = ((value.to_bits() >> 52 & 0x7ff) as i32, value.to_bits() & ((1 << 52) - 1));
        let significand = if exponent == 0 { fraction } else { fraction | 1 << 52 };
        Self::scaled(negative, significand, exponent.max(1) - 1075)
    }

    /// Exact for every 64-bit integer, signed or not.
    pub(crate) fn from_int(value: i128) -> Self {
        Self::scaled(value < 0, value.unsigned_abs() as u64, 0)
    }

    /// ±`significand` × 2^`power`.
    fn scaled(negative: bool, significand: u64, power: i32) -> Self {
        let Some(top) = significand.checked_ilog2() else { return Self::pack(negative, 0, 0) };
        Self::pack(negative, power + top as i32 + BIAS, u128::from(significand) << (Self::DIGITS - 1 - top))
    }

    fn pack(negative: bool, exponent: i32, significand: u128) -> Self {
        let head = u128::from(negative) << 15 | exponent as u128;
        Self(head << STORED_BITS | significand & ((1 << STORED_BITS) - 1))
    }

    /// The nearest double, and what is left over.
    pub fn split(self) -> (f64, f64) {
        let head = self.to_bits() >> STORED_BITS;
        let (sign, exponent) = (if head >> 15 == 0 { 1.0 } else { -1.0 }, head as i32 & TOP_EXPONENT);
        let fraction = self.0 & (LEADING_ONE - 1);
        match exponent {
            0 => return (sign * 0.0, 0.0),
            TOP_EXPONENT => return (if fraction == 0 { sign * f64::INFINITY } else { f64::NAN }, 0.0),
            _ => {}
        }
        let significand = (LEADING_ONE | fraction) as i128;
        let nearest = significand as f64;
        // In two steps, since the power of two alone may lie outside a double's range.
        let power = (exponent - BIAS).clamp(-2000, 2000);
        let scale = |part: f64| sign * part / LEADING_ONE as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2);
        let high = scale(nearest);
        (high, if high.is_finite() { scale((significand - nearest as i128) as f64) } else { 0.0 })
    }

    pub fn to_f64(self) -> f64 {
        self.split().0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_double_survives() {
        for value in [0.0, -0.0, 1.0, -0.1, f64::MAX, f64::MIN_POSITIVE, 5e-324, f64::NEG_INFINITY] {
            assert_eq!(LongDouble::from_f64(value).to_f64().to_bits(), value.to_bits(), "{value}");
        }
        assert!(LongDouble::from_f64(f64::NAN).to_f64().is_nan());
    }

    #[test]
    fn split_keeps_the_bits_beyond_a_double() {
        assert_eq!(LongDouble::from_int((1 << 60) + 3).split(), (2f64.powi(60), 3.0));
    }
}
