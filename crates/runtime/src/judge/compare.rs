//! Comparing two arrays of one type and size, element by element.

use loopmill_data::{Array, Element, LongDouble, Plain};

/// Stretches of this many bytes are first compared as memory, which is much faster.
const STRETCH: usize = 4096;
/// Where the plain C's own error exceeds this share of the largest value, the default rule lets too much pass.
const TELLING_ERROR: f64 = 1.0 / 64.0;

trait Float: Plain {
    /// The gap between 1 and the next value.
    const EPSILON: f64;
    /// The least gap between any two values.
    const TINY: f64;

    /// The nearest double, and what is left over.
    fn split(self) -> (f64, f64);
    fn bits(self) -> u128;

    fn value(self) -> f64 {
        self.split().0
    }

    fn distance(self, other: Self) -> f64 {
        let ((high, low), (other_high, other_low)) = (self.split(), other.split());
        ((high - other_high) + (low - other_low)).abs()
    }

    /// The same bits, or any two NaNs.
    fn same(self, other: Self) -> bool {
        self.bits() == other.bits() || (self.value().is_nan() && other.value().is_nan())
    }
}

impl Float for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;
    const TINY: f64 = f32::from_bits(1) as f64;

    fn split(self) -> (f64, f64) {
        (self.into(), 0.0)
    }

    fn bits(self) -> u128 {
        self.to_bits().into()
    }
}

impl Float for f64 {
    const EPSILON: f64 = f64::EPSILON;
    const TINY: f64 = f64::from_bits(1);

    fn split(self) -> (f64, f64) {
        (self, 0.0)
    }

    fn bits(self) -> u128 {
        self.to_bits().into()
    }
}

impl Float for LongDouble {
    const EPSILON: f64 = 1.0 / (1u128 << (LongDouble::DIGITS - 1)) as f64;
    const TINY: f64 = 0.0;

    fn split(self) -> (f64, f64) {
        LongDouble::split(self)
    }

    fn bits(self) -> u128 {
        self.to_bits()
    }
}

/// The first element that differs. Any NaN equals any other, and with `any_zero` so does any zero.
pub(super) fn first_difference(ours: &Array, plain: &Array, any_zero: bool) -> Option<usize> {
    fn among<T: Float>(ours: &Array, plain: &Array, any_zero: bool) -> Option<usize> {
        let (a, b) = (ours.as_slice::<T>(), plain.as_slice::<T>());
        suspects(ours, plain).find(|&i| !(a[i].same(b[i]) || (any_zero && a[i].value() == 0.0 && b[i].value() == 0.0)))
    }
    match ours.element() {
        Element::F32 => among::<f32>(ours, plain, any_zero),
        Element::F64 => among::<f64>(ours, plain, any_zero),
        Element::LongDouble => among::<LongDouble>(ours, plain, any_zero),
        _ => suspects(ours, plain).find(|&index| ours.get(index) != plain.get(index)),
    }
}

/// The elements of the stretches whose bytes differ.
fn suspects(ours: &Array, plain: &Array) -> impl Iterator<Item = usize> {
    let (each, length) = (STRETCH / ours.element().bytes(), ours.len());
    let stretches = ours.bytes().chunks(STRETCH).zip(plain.bytes().chunks(STRETCH)).enumerate();
    stretches.filter(|(_, (a, b))| a != b).flat_map(move |(number, _)| number * each..length.min((number + 1) * each))
}

/// What the default rule makes of one array.
pub(super) struct Weighing {
    /// 4 times the plain C's largest error, plus 4 ulps of the largest value.
    pub allowed: f64,
    /// The first float that is further than that from the wide run; or that is not finite, and unlike both other runs.
    pub excess: Option<usize>,
    /// So much is allowed that keeping the rule says little.
    pub is_loose: bool,
}

pub(super) fn weigh(ours: &Array, plain: &Array, wide: &Array) -> Weighing {
    match ours.element() {
        Element::F32 => weigh_among::<f32>(ours, plain, wide),
        Element::F64 => weigh_among::<f64>(ours, plain, wide),
        _ => weigh_among::<LongDouble>(ours, plain, wide),
    }
}

fn weigh_among<T: Float>(our_array: &Array, plain_array: &Array, wide: &Array) -> Weighing {
    let (ours, plain, wide) = (our_array.as_slice::<T>(), plain_array.as_slice::<T>(), wide.as_slice::<T>());
    // Where only the wide run overflows, the plain C is the best that is known.
    let truth = |index: usize| if wide[index].value().is_finite() { wide[index] } else { plain[index] };
    let (mut largest, mut own_error) = (0.0, 0.0);
    let raise = |bound: &mut f64, value: f64| {
        if value > *bound && value.is_finite() {
            *bound = value;
        }
    };
    for (index, plain) in plain.iter().enumerate() {
        raise(&mut largest, truth(index).value().abs());
        raise(&mut own_error, plain.distance(truth(index)));
    }
    let allowed = (4.0 * own_error + 4.0 * ulp::<T>(largest)).min(f64::MAX);
    let passes = |index: usize| {
        ours[index].distance(truth(index)) <= allowed || ours[index].same(plain[index]) || ours[index].same(wide[index])
    };
    let excess = suspects(our_array, plain_array).find(|&index| !passes(index));
    Weighing { allowed, excess, is_loose: own_error > TELLING_ERROR * largest }
}

fn ulp<T: Float>(magnitude: f64) -> f64 {
    let power_of_two = f64::from_bits(magnitude.to_bits() & f64::INFINITY.to_bits());
    (power_of_two * T::EPSILON).max(T::TINY)
}

/// An element with all its digits; a `long double` as the sum of two doubles.
pub(super) fn text(array: &Array, index: usize) -> String {
    let rest =
        if array.element() == Element::LongDouble { array.as_slice::<LongDouble>()[index].split().1 } else { 0.0 };
    if rest == 0.0 { array.get(index).to_string() } else { format!("{}{rest:+e}", array.get(index)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(values: &[f32]) -> Array {
        let mut array = Array::new(Element::F32, &[values.len()], 0).unwrap();
        array.as_mut_slice().copy_from_slice(values);
        array
    }

    fn excess(ours: &[f32], plain: &[f32], wide: &[f32]) -> Option<usize> {
        weigh(&floats(ours), &floats(plain), &floats(wide)).excess
    }

    #[test]
    fn nans_are_alike_and_zeros_are_not() {
        let (ours, plain) = (floats(&[f32::NAN, 0.0]), floats(&[-f32::NAN, -0.0]));
        assert_eq!(first_difference(&ours, &plain, false), Some(1));
        assert_eq!(first_difference(&ours, &plain, true), None);
    }

    #[test]
    fn a_difference_in_the_last_stretch_is_found() {
        let mut values = vec![1.0; 2500];
        let plain = floats(&values);
        values[2499] = 2.0;
        assert_eq!(first_difference(&floats(&values), &plain, false), Some(2499));
    }

    #[test]
    fn the_bound_is_four_errors_and_four_ulps_of_the_largest_value() {
        let ulp = 1024.0 * f32::EPSILON;
        assert_eq!(excess(&[1024.0, 4.0 * ulp], &[1024.0, 0.0], &[1024.0, 0.0]), None);
        assert_eq!(excess(&[1024.0, 5.0 * ulp], &[1024.0, 0.0], &[1024.0, 0.0]), Some(1));
        assert_eq!(excess(&[1024.0, 4.0 + 4.0 * ulp], &[1025.0, 0.0], &[1024.0, 0.0]), None);
        assert_eq!(excess(&[1024.0, 4.0 + 5.0 * ulp], &[1025.0, 0.0], &[1024.0, 0.0]), Some(1));
    }

    #[test]
    fn what_is_not_finite_must_agree_with_one_of_the_two() {
        let (inf, nan) = (f32::INFINITY, f32::NAN);
        assert_eq!(excess(&[inf, nan, 1.0, 1.0], &[inf, 1.0, inf, 1.0], &[1.0, nan, 1.0, inf]), None);
        assert_eq!(excess(&[nan], &[1.0], &[1.0]), Some(0));
        assert_eq!(excess(&[-inf], &[inf], &[inf]), Some(0));
        assert_eq!(excess(&[1.0], &[nan], &[nan]), Some(0));
        assert_eq!(
            excess(&[inf, 2.0], &[inf, 1.0], &[1.0, 1.0]),
            Some(1),
            "an infinite error must not widen the bound"
        );
    }
}
