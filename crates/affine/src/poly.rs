//! Integer values as polynomials: one form for `i * n + j + 1`, `1 + j + n * i` and their kin.

use loopmill_ir::{Access, BinOp, Kernel, Op, Type, UnOp, Value, Values};
use std::collections::{BTreeMap, HashMap};
use std::ops::{Add, Mul, Neg, Sub};

const MOST_TERMS: usize = 64;
const HIGHEST_DEGREE: usize = 6;
/// Keeps the product of two coefficients far inside `i128`.
const LARGEST_COEFFICIENT: i128 = 1 << 44;

/// A sum of products of atoms, with integer coefficients. An atom is any integer value that is no signed sum or
/// product: a leaf, a minimum, a remainder, unsigned arithmetic.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poly(BTreeMap<Vec<Value>, i128>);

impl Poly {
    pub fn constant(value: i128) -> Self {
        Self::term(Vec::new(), value)
    }

    pub fn atom(value: Value) -> Self {
        Self::term(vec![value], 1)
    }

    pub fn term(mut atoms: Vec<Value>, coefficient: i128) -> Self {
        atoms.sort_unstable();
        Self((coefficient != 0).then_some((atoms, coefficient)).into_iter().collect())
    }

    /// The exact value of the integer `value`.
    pub fn of(values: &Values, value: Value) -> Self {
        Self::expand(values, value, &mut HashMap::new())
    }

    /// How many elements from its array's start `access` lies.
    pub fn offset(kernel: &Kernel, access: &Access) -> Self {
        let of = |value: &Value| Self::of(&kernel.values, *value);
        let extents = [Self::default()].into_iter().chain(kernel[access.array].view.iter().map(of));
        access.subscripts.iter().zip(extents).fold(Self::default(), |offset, (at, extent)| offset * extent + of(at))
    }

    fn expand(values: &Values, value: Value, done: &mut HashMap<Value, Self>) -> Self {
        if let Some(poly) = done.get(&value) {
            return poly.clone();
        }
        let signed = values.ty(value).is_signed_int();
        let mut of = |operand| Self::expand(values, operand, done);
        let poly = match *values.op(value) {
            Op::Const(scalar) => scalar.as_int().map(Self::constant),
            Op::Exact(a) => Some(of(a)),
            Op::Unary(UnOp::Neg, a) if signed => Some(-of(a)),
            Op::Binary(BinOp::Add, a, b) if signed => Some(of(a) + of(b)),
            Op::Binary(BinOp::Sub, a, b) if signed => Some(of(a) - of(b)),
            Op::Binary(BinOp::Mul, a, b) if signed => Some(of(a) * of(b)),
            Op::Binary(BinOp::Shl, a, b) if signed => {
                values.int_of(b).filter(|count| (0..31).contains(count)).map(|count| of(a) * Self::constant(1 << count))
            }
            _ => None,
        };
        let poly = poly.filter(Self::is_small).unwrap_or_else(|| Self::atom(value));
        done.insert(value, poly.clone());
        poly
    }

    fn is_small(&self) -> bool {
        self.0.len() <= MOST_TERMS
            && self
                .terms()
                .all(|(atoms, coefficient)| atoms.len() <= HIGHEST_DEGREE && coefficient.abs() <= LARGEST_COEFFICIENT)
    }

    pub fn terms(&self) -> impl Iterator<Item = (&[Value], i128)> {
        self.0.iter().map(|(atoms, &coefficient)| (atoms.as_slice(), coefficient))
    }

    pub fn atoms(&self) -> impl Iterator<Item = Value> {
        self.0.keys().flatten().copied()
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn constant_term(&self) -> i128 {
        self.0.get(&Vec::new()).copied().unwrap_or(0)
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.0.keys().all(Vec::is_empty).then(|| self.constant_term().try_into().ok())?
    }

    /// `self - other`, if that is a constant.
    pub fn gap_to(&self, other: &Self) -> Option<i64> {
        let moves = |term: &(&[Value], i128)| !term.0.is_empty();
        let is_parallel = self.terms().filter(moves).eq(other.terms().filter(moves));
        is_parallel.then(|| (self.constant_term() - other.constant_term()).try_into().ok())?
    }

    /// The terms that `keep` accepts, and the others.
    pub fn partition(&self, keep: impl Fn(&[Value], i128) -> bool) -> (Self, Self) {
        let (kept, rest) = self.0.clone().into_iter().partition(|(atoms, coefficient)| keep(atoms, *coefficient));
        (Self(kept), Self(rest))
    }

    /// `(stride, rest)` with `self = stride * leaf + rest`, where neither is computed from `leaf`.
    pub fn linear_in(&self, values: &Values, leaf: Value) -> Option<(Self, Self)> {
        let (mut stride, mut rest) = (Self::default(), Self::default());
        for (atoms, coefficient) in self.terms() {
            let others: Vec<Value> = atoms.iter().copied().filter(|&atom| atom != leaf).collect();
            if atoms.len() > others.len() + 1 || values.leaves(others.iter().copied()).contains(&leaf) {
                return None;
            }
            let part = if atoms.len() > others.len() { &mut stride } else { &mut rest };
            part.0.insert(others, coefficient);
        }
        Some((stride, rest))
    }

    /// `(quotient, remainder)` with `self = quotient * divisor + remainder`, where no term of the remainder is a
    /// multiple of the divisor's leading term.
    pub fn divide(&self, divisor: &Self) -> (Self, Self) {
        let (mut quotient, mut remainder) = (Self::default(), self.clone());
        let Some((lead, scale)) = divisor.terms().max_by_key(|(atoms, _)| atoms.len()) else {
            return (quotient, remainder);
        };
        for _ in 0..MOST_TERMS {
            let multiple = remainder.terms().filter(|(_, coefficient)| coefficient % scale == 0);
            let factors =
                multiple.filter_map(|(atoms, coefficient)| Some((without(atoms, lead)?, coefficient / scale)));
            let Some((atoms, coefficient)) = factors.max_by_key(|(atoms, _)| atoms.len()) else { break };
            let factor = Self::term(atoms, coefficient);
            remainder = remainder - factor.clone() * divisor.clone();
            quotient = quotient + factor;
        }
        (quotient, remainder)
    }

    /// The polynomial as an `I64`. Equal polynomials give the same value, whose last step adds the constant.
    pub fn value(&self, values: &mut Values) -> Value {
        self.sum(values, Values::exact)
    }

    /// As [`value`](Self::value) but modulo 2^64, so that an atom may be a `U64` of any size.
    pub fn wrapping_value(&self, values: &mut Values) -> Value {
        self.sum(values, Values::cast)
    }

    fn sum(&self, values: &mut Values, convert: fn(&mut Values, Value, Type) -> Value) -> Value {
        let mut terms: Vec<(&[Value], i128)> = self.terms().collect();
        terms.sort_by_key(|&(atoms, coefficient)| (atoms.is_empty(), coefficient < 0));
        let mut sum = values.index(0);
        for (atoms, coefficient) in terms {
            let mut product = values.index(coefficient.abs() as i64);
            for &atom in atoms {
                let factor = convert(values, atom, Type::I64);
                product = values.binary(BinOp::Mul, product, factor);
            }
            sum = values.binary(if coefficient < 0 { BinOp::Sub } else { BinOp::Add }, sum, product);
        }
        sum
    }

    /// The `I64` `value` in the form that [`value`](Self::value) gives.
    pub fn canonical(values: &mut Values, value: Value) -> Value {
        Self::of(values, value).value(values)
    }

    /// The `Min` or `Max` of the `I64` `own` and `other`; just one of them if they lie a constant apart.
    pub fn extreme(values: &mut Values, op: BinOp, own: Value, other: Self) -> Value {
        let (gap, other) = (Self::of(values, own).gap_to(&other), other.value(values));
        match gap {
            Some(gap) if (gap < 0) == (op == BinOp::Min) => own,
            Some(_) => other,
            None => values.binary(op, own, other),
        }
    }

    fn add_term(&mut self, atoms: Vec<Value>, coefficient: i128) {
        let sum = self.0.remove(&atoms).unwrap_or(0).saturating_add(coefficient);
        if sum != 0 {
            self.0.insert(atoms, sum);
        }
    }
}

/// The sorted `atoms` less one of each of `divisor`, if it has them all.
fn without(atoms: &[Value], divisor: &[Value]) -> Option<Vec<Value>> {
    let mut left = atoms.to_vec();
    for atom in divisor {
        left.remove(left.iter().position(|other| other == atom)?);
    }
    Some(left)
}

impl From<i64> for Poly {
    fn from(value: i64) -> Self {
        Self::constant(value.into())
    }
}

impl Add for Poly {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        other.0.into_iter().for_each(|(atoms, coefficient)| self.add_term(atoms, coefficient));
        self
    }
}

impl Neg for Poly {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0.into_iter().map(|(atoms, coefficient)| (atoms, -coefficient)).collect())
    }
}

impl Sub for Poly {
    type Output = Self;

    fn sub(mut self, other: Self) -> Self {
        other.0.into_iter().for_each(|(atoms, coefficient)| self.add_term(atoms, -coefficient));
        self
    }
}

impl Mul for Poly {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let mut product = Self::default();
        for (left, a) in self.terms() {
            for (right, b) in other.terms() {
                let mut atoms = [left, right].concat();
                atoms.sort_unstable();
                product.add_term(atoms, a.saturating_mul(b));
            }
        }
        product
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_share_one_value() {
        let mut values = Values::default();
        let [i, j, n] = ["i", "j", "n"].map(|name| values.leaf(Type::I32, name));
        let above = values.binary_int(BinOp::Sub, i, 1);
        let row = values.binary(BinOp::Mul, above, n);
        let first = values.binary(BinOp::Add, row, j);
        let row = values.binary(BinOp::Mul, n, i);
        let cell = values.binary(BinOp::Add, j, row);
        let second = values.binary(BinOp::Sub, cell, n);
        assert_eq!(Poly::canonical(&mut values, first), Poly::canonical(&mut values, second));
    }

    #[test]
    fn unsigned_arithmetic_stays_whole() {
        let mut values = Values::default();
        let i = values.leaf(Type::U32, "i");
        let before = values.binary_int(BinOp::Sub, i, 1);
        assert_eq!(Poly::of(&values, before), Poly::atom(before));
    }

    #[test]
    fn divides_by_a_padded_row() {
        let mut values = Values::default();
        let [i, j, n] = ["i", "j", "n"].map(|name| Poly::atom(values.leaf(Type::I64, name)));
        let row = n + 2.into();
        let (above, right) = (i - 1.into(), j + 1.into());
        assert_eq!((above.clone() * row.clone() + right.clone()).divide(&row), (above, right));
    }
}
