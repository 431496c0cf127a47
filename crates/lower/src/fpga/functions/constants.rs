//! Constants to more digits than a double has.

use super::number::two_to;

/// The first bits of pi / 4.
pub const QUARTER_PI: [u32; 6] = [0xc90f_daa2, 0x2168_c234, 0xc4c6_628b, 0x80dc_1cd1, 0x2902_4e08, 0x8a67_cc74];

/// The first bits of 2 / pi.
pub const TWO_OVER_PI: [u32; 7] =
    [0xa2f9_836e, 0x4e44_1529, 0xfc27_57d1, 0xf534_ddc0, 0xdb62_9599, 0x3c43_9041, 0xfe51_63ab];

/// The part of pi / 4 that lies in `count` bits, after the first `skip`.
pub fn quarter_pi_bits(skip: i32, count: i32) -> f64 {
    let is_set = |bit: &i32| (QUARTER_PI[*bit as usize / 32] << (bit % 32)) >> 31 == 1;
    (skip..skip + count).filter(is_set).map(|bit| two_to(-1 - bit)).sum()
}

/// A number below 8, in fixed point.
#[derive(Clone, Copy)]
pub struct Fixed(i128);

impl Fixed {
    const POINT: i32 = 116;

    /// The natural logarithm of `p / q`, as 2 atanh((p - q) / (p + q)). `p - q` is small.
    pub fn log(p: i128, q: i128) -> Self {
        let (above, below) = (p - q, p + q);
        let first = (2 << Self::POINT) / below * above;
        let powers = std::iter::successors(Some(first), |power| Some(power / (below * below) * above * above));
        Self(powers.take_while(|&power| power != 0).zip(0..).map(|(power, n)| power / (2 * n + 1)).sum())
    }

    /// The reciprocal of a number above 1, by long division.
    pub fn reciprocal(self) -> Self {
        let step = |(quotient, rest): (i128, i128), _| (2 * quotient + 2 * rest / self.0, 2 * rest % self.0);
        Self((0..Self::POINT).fold((0, 1 << Self::POINT), step).0)
    }

    /// The nearest multiple of 2^-`places`, and the rest.
    pub fn split(self, places: i32) -> (f64, f64) {
        let unit = 1 << (Self::POINT - places);
        let high = (self.0 + unit / 2) & -unit;
        (high as f64 * two_to(-Self::POINT), (self.0 - high) as f64 * two_to(-Self::POINT))
    }
}
