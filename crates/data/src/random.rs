//! Random contents that depend only on a seed, the array's name and the element's index.

use crate::{Array, Element, LongDouble};

impl Array {
    /// Floats in [0,1), integers in [0,100), and `bool`s evenly.
    pub fn fill_random(&mut self, seed: u64, name: &str) {
        self.fill_random_from(0, seed, name);
    }

    /// The same for the stretch of an array that begins at its element `first`, a multiple of 8.
    pub fn fill_random_from(&mut self, first: usize, seed: u64, name: &str) {
        let key = (name.bytes().fold(mix(seed), |key, byte| mix(key ^ u64::from(byte))), first);
        let single = |bits: &mut u64| take(bits, 1 << 24) as f32 / (1 << 24) as f32;
        let double = |bits: &mut u64| take(bits, 1 << 53) as f64 / (1u64 << 53) as f64;
        match self.element() {
            Element::Bool => fill::<_, 8>(self.as_mut_slice(), key, |bits| take(bits, 2) as u8),
            Element::I8 | Element::U8 => fill::<_, 8>(self.as_mut_slice(), key, |bits| take(bits, 100) as u8),
            Element::I16 | Element::U16 => fill::<_, 8>(self.as_mut_slice(), key, |bits| take(bits, 100) as u16),
            Element::I32 | Element::U32 => fill::<_, 8>(self.as_mut_slice(), key, |bits| take(bits, 100) as u32),
            Element::I64 | Element::U64 => fill::<_, 8>(self.as_mut_slice(), key, |bits| take(bits, 100)),
            Element::F32 => fill::<_, 2>(self.as_mut_slice(), key, single),
            Element::F64 => fill::<_, 1>(self.as_mut_slice(), key, double),
            Element::LongDouble => fill::<_, 1>(self.as_mut_slice(), key, |bits| LongDouble::from_f64(double(bits))),
        }
    }
}

/// A number in [0,1) that depends only on `seed` and `keys`.
pub fn uniform(seed: u64, keys: impl IntoIterator<Item = usize>) -> f64 {
    let mut bits = keys.into_iter().fold(mix(seed), |bits, key| mix(bits ^ key as u64));
    take(&mut bits, 1 << 53) as f64 / (1u64 << 53) as f64
}

/// Each hash serves `SHARE` neighbours, of which `make` takes one at a time.
fn fill<T, const SHARE: usize>(elements: &mut [T], (key, first): (u64, usize), make: impl Fn(&mut u64) -> T) {
    let fill_group = |number: usize, group: &mut [T]| {
        let mut bits = mix(key.wrapping_add(((first / SHARE + number) as u64).wrapping_mul(GOLDEN_RATIO)));
        group.fill_with(|| make(&mut bits));
    };
    let (groups, rest) = elements.as_chunks_mut::<SHARE>();
    fill_group(groups.len(), rest);
    for (number, group) in groups.iter_mut().enumerate() {
        fill_group(number, group);
    }
}

/// Takes the first digit, in `base`, off the fraction `bits` / 2^64.
fn take(bits: &mut u64, base: u64) -> i64 {
    let product = u128::from(*bits) * u128::from(base);
    *bits = product as u64;
    (product >> 64) as i64
}

const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// One step of SplitMix64.
fn mix(state: u64) -> u64 {
    let z = state.wrapping_add(GOLDEN_RATIO);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}
