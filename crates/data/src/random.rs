//! Random contents that depend only on a seed, the array's name and the element's index.

use crate::{Array, Element, LongDouble};

impl Array {
    /// Floats in [0,1), integers in [0,100), and `bool`s evenly.
    pub fn fill_random(&mut self, seed: u64, name: &str) {
        let key = name.bytes().fold(mix(seed), |key, byte| mix(key ^ u64::from(byte)));
        let double = |bits: u64| (bits >> 11) as i64 as f64 / (1u64 << 53) as f64;
        match self.element() {
            Element::Bool => fill::<_, 8>(self.as_mut_slice(), key, |bits| bits as u8 & 1),
            Element::I8 | Element::U8 => fill::<_, 4>(self.as_mut_slice(), key, |bits| below_100(bits) as u8),
            Element::I16 | Element::U16 => fill::<_, 4>(self.as_mut_slice(), key, |bits| below_100(bits) as u16),
            Element::I32 | Element::U32 => fill::<_, 4>(self.as_mut_slice(), key, below_100),
            Element::I64 | Element::U64 => fill::<_, 4>(self.as_mut_slice(), key, |bits| u64::from(below_100(bits))),
            Element::F32 => fill::<_, 2>(self.as_mut_slice(), key, |bits| (bits as u32 >> 8) as f32 / (1 << 24) as f32),
            Element::F64 => fill::<_, 1>(self.as_mut_slice(), key, double),
            Element::LongDouble => fill::<_, 1>(self.as_mut_slice(), key, |bits| LongDouble::from_f64(double(bits))),
        }
    }
}

/// Each hash serves `SHARE` neighbours; `make` finds its part in the low bits.
fn fill<T, const SHARE: usize>(elements: &mut [T], key: u64, make: impl Fn(u64) -> T) {
    let fill_group = |number: usize, group: &mut [T]| {
        let bits = mix(key.wrapping_add((number as u64).wrapping_mul(GOLDEN_RATIO)));
        for (place, element) in group.iter_mut().enumerate() {
            *element = make(bits >> (place * (64 / SHARE)));
        }
    };
    let (groups, rest) = elements.as_chunks_mut::<SHARE>();
    fill_group(groups.len(), rest);
    for (number, group) in groups.iter_mut().enumerate() {
        fill_group(number, group);
    }
}

fn below_100(bits: u64) -> u32 {
    (u32::from(bits as u16) * 100) >> 16
}

const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// One step of SplitMix64.
fn mix(state: u64) -> u64 {
    let z = state.wrapping_add(GOLDEN_RATIO);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}
