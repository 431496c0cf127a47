//! What a circuit is made of, for those who price it.

use crate::datapath::{bits, latency, width};
use crate::units::{self, Style};
use loopmill_ir::{BinOp, Cmp, Op, Type, UnOp, Value, Values};
use std::collections::BTreeMap;

/// An instance of a module, or what the circuit writes as an expression: a `register`, `choice`, `bitwise`, `sum`,
/// `less`, `equal` or `shift` of `W` bits, or a `memory`. `CONSTANT` says that one operand is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    pub name: &'static str,
    pub parameters: Vec<(&'static str, i64)>,
}

/// Which bits of values are in use. Synthesis drops those that nothing reads, and those that are constant.
#[derive(Default)]
pub(crate) struct Usage {
    read: BTreeMap<Value, u64>,
    /// Above so many bits, an operator's result only has zeros, or copies of its sign.
    significant: BTreeMap<Value, u32>,
}

pub(crate) fn low_bits(count: u32) -> u64 {
    u64::MAX.checked_shr(64 - count.min(64)).unwrap_or(0)
}

fn length(mask: u64) -> u32 {
    64 - mask.leading_zeros()
}

impl Usage {
    pub fn read(&mut self, value: Value, mask: u64) {
        *self.read.entry(value).or_default() |= mask;
    }

    fn significant(&self, values: &Values, value: Value) -> u32 {
        let whole = width(values.ty(value));
        match values.constant_of(value) {
            Some(scalar) => length(bits(scalar)),
            None => self.significant.get(&value).copied().unwrap_or(whole),
        }
    }

    /// Notes an operator, after those of its operands.
    pub fn add(&mut self, values: &Values, value: Value) {
        let (whole, of) = (width(values.ty(value)), |operand| self.significant(values, operand));
        let significant = match *values.op(value) {
            _ if !values.ty(value).is_int() => whole,
            Op::Cast(a) | Op::Exact(a) if !values.ty(a).is_float() => of(a),
            Op::Binary(BinOp::And, a, b) => of(a).min(of(b)),
            Op::Binary(BinOp::Or | BinOp::Xor | BinOp::Min | BinOp::Max, a, b) | Op::Select(_, a, b) => {
                of(a).max(of(b))
            }
            Op::Binary(BinOp::Shr, a, by) => of(a).saturating_sub(values.int_of(by).unwrap_or(0) as u32 % whole),
            Op::Binary(BinOp::Shl, a, by) => of(a) + values.int_of(by).map_or(whole, |by| by as u32 % whole),
            _ => whole,
        };
        self.significant.insert(value, significant.min(whole));
    }

    /// The bits of `value` that need a register to be kept.
    pub fn live(&self, values: &Values, value: Value) -> u32 {
        let (read, significant) = (self.read.get(&value).copied().unwrap_or(0), self.significant(values, value));
        (read & low_bits(significant)).count_ones().max((read != 0).into())
    }

    /// The parts of all operators. `source` sees through aliases.
    pub fn operators(&mut self, values: &Values, style: Style, source: impl Fn(Value) -> Value) -> Vec<Part> {
        let mut parts = Vec::new();
        for value in self.significant.keys().rev().copied().collect::<Vec<_>>() {
            let Some(&read) = self.read.get(&value).filter(|&&read| read != 0) else { continue };
            let operands = values.op(value).operands();
            let is_constant = operands.iter().any(|&own| values.constant_of(own).is_some());
            let constant = ("CONSTANT", is_constant.into());
            let unit = units::unit(values, value, style);
            for (place, &operand) in operands.iter().enumerate() {
                let needed = if unit.is_some() { u64::MAX } else { needed(values, value, place, read) };
                self.read(source(operand), needed & low_bits(width(values.ty(operand))));
            }
            if let Some(unit) = unit {
                parts.push(Part { name: unit.module, parameters: [&unit.parameters[..], &[constant]].concat() });
                continue;
            }
            let (live, whole) = (self.live(values, value), width(values.ty(value)));
            let widest = operands.iter().map(|&own| self.significant(values, own)).max().unwrap_or(0);
            let logic = match *values.op(value) {
                Op::Binary(BinOp::Add | BinOp::Sub, ..) => vec![("sum", length(read))],
                Op::Unary(UnOp::Neg, _) if values.ty(value).is_int() => vec![("sum", length(read))],
                Op::Binary(BinOp::Min | BinOp::Max, ..) => vec![("less", widest), ("choice", live)],
                Op::Binary(BinOp::Shl | BinOp::Shr, _, by) if values.constant_of(by).is_none() => {
                    vec![("shift", whole)]
                }
                Op::Binary(BinOp::And | BinOp::Or | BinOp::Xor, ..) => vec![("bitwise", live)],
                Op::Compare(Cmp::Eq | Cmp::Ne, ..) => vec![("equal", widest)],
                Op::Compare(..) => vec![("less", widest)],
                Op::Select(..) => vec![("choice", live)],
                _ => Vec::new(),
            };
            let registers = (latency(values, value, style) == Some(1)).then_some(("register", live));
            let part = |(name, width): (_, u32)| Part { name, parameters: vec![("W", width.into()), constant] };
            parts.extend(logic.into_iter().chain(registers).map(part));
        }
        parts
    }
}

/// The bits of the operand at `place` from which a plain operator makes the bits `read` of `value`.
fn needed(values: &Values, value: Value, place: usize, read: u64) -> u64 {
    let whole = width(values.ty(value));
    let constant = |own| values.constant_of(own).map(bits);
    let sign_of = |own, from: u32| u64::from(read & !low_bits(from) != 0) << (width(values.ty(own)).min(64) - 1);
    match *values.op(value) {
        Op::Binary(BinOp::Add | BinOp::Sub, ..) | Op::Unary(UnOp::Neg, _) => low_bits(length(read)),
        Op::Binary(BinOp::And, a, b) => read & constant(a).or(constant(b)).unwrap_or(u64::MAX),
        Op::Binary(BinOp::Shl | BinOp::Shr, ..) if place == 1 => (whole - 1).into(),
        Op::Binary(op @ (BinOp::Shl | BinOp::Shr), a, by) => match constant(by).map(|by| by as u32 % whole) {
            Some(by) if op == BinOp::Shl => read >> by,
            Some(by) => read << by | sign_of(a, whole - by),
            None => u64::MAX,
        },
        Op::Select(..) if place == 0 => 1,
        Op::Binary(BinOp::Or | BinOp::Xor, ..) | Op::Unary(..) | Op::Select(..) => read,
        Op::Cast(a) | Op::Exact(a) if values.ty(value) != Type::Bool => read | sign_of(a, width(values.ty(a))),
        _ => u64::MAX,
    }
}
