//! Seeded operands, most of them at or near a corner.

use loopmill_ir::{Scalar, Type};

/// One cycle's inputs: the enable, then three each of f32 and f64, and a pair each of 32-bit and 64-bit integers.
pub type Stimulus = [u64; 11];

/// Where in a [`Stimulus`] the operand at `position` comes from.
pub fn word(ty: Type, position: usize) -> usize {
    position
        + match ty {
            Type::F32 => 1,
            Type::F64 => 4,
            Type::I64 | Type::U64 => 9,
            _ => 7,
        }
}

pub fn scalar(ty: Type, bits: u64) -> Scalar {
    match ty {
        Type::Bool => Scalar::bool(bits & 1 == 1),
        Type::F32 => Scalar::float(ty, f32::from_bits(bits as u32).into()),
        Type::F64 => Scalar::float(ty, f64::from_bits(bits)),
        _ => Scalar::int(ty, bits.into()),
    }
}

pub struct Random(pub u64);

impl Random {
    pub fn stimulus(&mut self) -> Stimulus {
        let enable = u64::from(self.below(8) != 0);
        let ([a, b], [c, d]) = (self.floats(Type::F32), self.floats(Type::F64));
        let addends = [self.addend(Type::F32, a, b), self.addend(Type::F64, c, d)];
        [enable, a, b, addends[0], c, d, addends[1], self.int(32), self.int(32), self.int(64), self.int(64)]
    }

    /// SplitMix64.
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let x = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ (x >> 31)
    }

    fn below(&mut self, limit: u64) -> u64 {
        self.next() % limit
    }

    fn around(&mut self, centre: i64, reach: i64) -> i64 {
        centre.wrapping_add(self.below(2 * reach as u64 + 1) as i64 - reach)
    }

    /// Random bits, or few bits or long runs of them, which make ties and long carries.
    fn pattern(&mut self, width: u64) -> u64 {
        let (i, j) = (self.below(width), self.below(width));
        let bits = match self.below(8) {
            0 => 0,
            1 => (1 << i) | (1 << j),
            2 => (u64::MAX << i) ^ (u64::MAX << j),
            3 => self.next() << i,
            4 => self.next() >> (64 - width + i),
            5 => 1 << i,
            _ => self.next(),
        };
        (if self.below(4) == 0 { !bits } else { bits }) & (u64::MAX >> (64 - width))
    }

    fn int(&mut self, width: u64) -> u64 {
        match self.below(8) {
            0 => self.around(0, 2) as u64,
            1 => self.around(1 << (width - 1), 1) as u64,
            2 => self.around(0, 300) as u64,
            3 => self.around(0, 2200) as u64,
            _ => self.pattern(width),
        }
    }

    /// For the product of `a` and `b`: one that cancels it, overlaps it at either end, or has nothing to do with it.
    fn addend(&mut self, ty: Type, a: u64, b: u64) -> u64 {
        let (product, fraction) =
            (scalar(ty, a).as_f64() * scalar(ty, b).as_f64(), if ty == Type::F32 { 23 } else { 52 });
        let negated = if ty == Type::F32 { (-product as f32).to_bits().into() } else { (-product).to_bits() };
        match self.below(4) {
            0 => self.around(negated as i64, 2) as u64,
            1 => self.floats(ty)[0],
            _ => {
                let exponent = self.around((negated >> fraction) as i64, 3 * fraction as i64) as u64;
                ((exponent << fraction) | self.pattern(fraction)) ^ (self.below(2) << (8 * ty.bytes() - 1))
            }
        }
    }

    fn floats(&mut self, ty: Type) -> [u64; 2] {
        let (fraction, bias) = if ty == Type::F32 { (23, 127) } else { (52, 1023) };
        let (top, sign) = (2 * bias + 1, 8 * ty.bytes() - 1);
        let float = |random: &mut Self, exponent: i64| {
            (random.below(2) << sign) | ((exponent.clamp(0, top) as u64) << fraction) | random.pattern(fraction as u64)
        };
        let exponent = |random: &mut Self| match random.below(10) {
            0 => random.around(0, 2),
            1 => random.around(top - 1, 2),
            2 => random.around(fraction / 2, fraction),
            3 => random.around(bias, 3),
            4 | 5 => random.around(bias + 30, 40),
            // The ends of f32's range, for conversions.
            6 => random.around(bias - 138, 16),
            7 => random.around(bias + 127, 2),
            _ => random.around(bias, bias),
        };
        let first = exponent(self);
        let a = float(self, first);
        let least = scalar(ty, 1 << fraction).as_f64();
        let near = |random: &mut Self, x: f64| {
            let bits = if ty == Type::F32 { (x as f32).to_bits().into() } else { x.to_bits() };
            random.around(bits as i64, 2) as u64 ^ (random.below(2) << sign)
        };
        // Sums that cancel or round, and products and quotients at either end of the range.
        let second = match self.below(16) {
            0 => return [a, near(self, scalar(ty, a).as_f64())],
            1 => return [a, near(self, least / scalar(ty, a).as_f64())],
            2 => return [a, near(self, scalar(ty, a).as_f64() / least)],
            3 | 4 => self.around(first, 2),
            5..=7 => self.around(first, fraction + 4),
            8 => self.around(bias - first - fraction / 2, fraction),
            9 => self.around(bias + first + fraction / 2, fraction),
            10 => self.around(bias + top - first, 2),
            11 => self.around(bias + first - top, 2),
            _ => exponent(self),
        };
        [a, float(self, second)]
    }
}
