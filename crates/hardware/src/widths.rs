//! How many bits each signal has, and which of them are read.

use crate::datapath::{bits, width};
use loopmill_affine::{Interval, Ranges};
use loopmill_ir::{BinOp, Known, Math, Op, Type, UnOp, Value, Values};
use std::collections::BTreeMap;

/// An integer's signal has only the bits that its operator can set. Those above are zeros, or copies of its sign.
pub(crate) struct Widths<'a> {
    values: &'a Values,
    ranges: Ranges,
    narrow: BTreeMap<Value, u32>,
    /// Synthesis drops the bits that nothing reads.
    read: BTreeMap<Value, u64>,
}

pub(crate) fn low_bits(count: u32) -> u64 {
    u64::MAX.checked_shr(64 - count.min(64)).unwrap_or(0)
}

pub(crate) fn length(mask: u64) -> u32 {
    64 - mask.leading_zeros()
}

fn signed_width(Interval { lo, hi }: Interval) -> u32 {
    129 - hi.max(!lo).leading_zeros()
}

impl<'a> Widths<'a> {
    pub fn new(values: &'a Values) -> Self {
        let (narrow, read) = Default::default();
        Self { values, ranges: Ranges::new(values, &[], &Known::default()), narrow, read }
    }

    pub fn of(&self, value: Value) -> u32 {
        self.narrow.get(&value).copied().unwrap_or_else(|| width(self.values.ty(value)))
    }

    pub fn may_be_negative(&mut self, value: Value) -> bool {
        self.values.ty(value).is_signed_int() && self.ranges.of(self.values, value).lo < 0
    }

    /// Gives the result of a plain operator as few bits as it needs.
    pub fn narrow(&mut self, value: Value) {
        if !self.values.ty(value).is_int() {
            return;
        }
        let interval = self.ranges.of(self.values, value);
        let least = match *self.values.op(value) {
            Op::Binary(BinOp::Shr, a, by) if self.values.constant_of(by).is_none() => self.of(a),
            _ => 1,
        };
        self.narrow.insert(value, (signed_width(interval) - u32::from(interval.lo >= 0)).max(least));
    }

    /// The bits in which two integers can be compared.
    pub fn common(&mut self, operands: [Value; 2]) -> u32 {
        let [a, b] = operands.map(|own| signed_width(self.ranges.of(self.values, own)));
        a.max(b).min(width(self.values.ty(operands[0])))
    }

    /// The bits that it has below its leading zeros.
    pub fn significant(&mut self, value: Value) -> u32 {
        let interval = self.ranges.of(self.values, value);
        if interval.lo < 0 { width(self.values.ty(value)) } else { signed_width(interval) - 1 }
    }

    pub fn note_read(&mut self, value: Value, mask: u64) {
        let width = self.of(value);
        let sign = u64::from(mask & !low_bits(width) != 0 && self.may_be_negative(value)) << (width.min(64) - 1);
        *self.read.entry(value).or_default() |= mask & low_bits(width) | sign;
    }

    pub fn read(&self, value: Value) -> u64 {
        self.read.get(&value).copied().unwrap_or(0)
    }

    /// The bits of the operand at `place` from which an operator makes those of `value` that are read.
    pub fn needed(&self, value: Value, place: usize) -> u64 {
        let (values, read) = (self.values, self.read(value));
        let (ty, whole) = (values.ty(value), width(values.ty(value)));
        let constant = |own| values.constant_of(own).map(bits);
        match *values.op(value) {
            Op::Select(..) if place == 0 => 1,
            Op::Call(Math::Copysign, _) if place == 1 => read & !low_bits(whole - 1),
            Op::Call(Math::Copysign | Math::Fabs, _) => read & low_bits(whole - 1),
            Op::Unary(UnOp::Neg, _) if ty.is_float() => read,
            Op::Binary(BinOp::Or | BinOp::Xor, ..) | Op::Unary(UnOp::Not, _) | Op::Select(..) => read,
            _ if ty.is_float() => u64::MAX,
            Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Mul, ..) | Op::Unary(..) => low_bits(length(read)),
            Op::Binary(BinOp::And, _, b) => read & constant(b).unwrap_or(u64::MAX),
            Op::Binary(BinOp::Shl | BinOp::Shr, ..) if place == 1 => (whole - 1).into(),
            Op::Binary(op @ (BinOp::Shl | BinOp::Shr), _, by) => match constant(by).map(|by| by as u32 % whole) {
                Some(by) if op == BinOp::Shl => read >> by,
                Some(by) => read << by | u64::from(length(read) + by > 64) << 63,
                None => u64::MAX,
            },
            Op::Cast(a) | Op::Exact(a) if ty != Type::Bool && !values.ty(a).is_float() => read,
            _ => u64::MAX,
        }
    }
}
