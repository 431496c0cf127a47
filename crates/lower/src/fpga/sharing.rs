//! Which operations may take turns on one unit, and which are joined to shorten a recurrence.

use loopmill_ir::{BinOp, Carried, Math, Op, Type, Value, Values};
use std::collections::BTreeMap;

/// Operations of one kind can use the same unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Binary(BinOp, Type),
    /// Of so many bytes. Signed and unsigned ones may come to the same unit, so they must take turns.
    Integer(BinOp, usize),
    Call(Math, Type),
}

/// A unit for doubles takes about as much as so many for floats.
const DOUBLE: u32 = 4;
/// So many carry chains of 32 bits may lie behind each other in one cycle, with one more level of plain logic.
const MOST_CARRY_CHAINS: u32 = 2;

impl Kind {
    /// `None` if its unit is no larger than the choice among operands would be.
    pub fn of(values: &Values, value: Value) -> Option<Self> {
        let ty = values.ty(value);
        let is_power = |own| values.constant_of(own).is_some_and(|own| own.as_f64().abs().to_bits() << 12 == 0);
        match *values.op(value) {
            Op::Binary(BinOp::Mul, a, b) if is_power(a) || is_power(b) => None,
            Op::Binary(op, ..) if ty.is_float() => Some(Self::Binary(op, ty)),
            Op::Binary(op @ (BinOp::Mul | BinOp::Div | BinOp::Rem), ..) => Some(Self::Integer(op, ty.bytes())),
            Op::Call(math @ (Math::Sqrt | Math::Fma), _) => Some(Self::Call(math, ty)),
            _ => None,
        }
    }

    /// How many units it may have, if a kind for floats may have `most`.
    pub fn allowance(self, most: u32) -> u32 {
        let bytes = match self {
            Self::Binary(_, ty) | Self::Call(_, ty) => ty.bytes(),
            Self::Integer(_, bytes) => bytes,
        };
        if bytes > 4 { most.div_ceil(DOUBLE) } else { most }
    }
}

/// The operations from `variable` to its next value that need no register, so that all of them take one cycle.
pub(super) fn joined(values: &Values, variable: &Carried, latency: super::Latency) -> Vec<Value> {
    // The registers and the carry chains on the longest way to each value.
    let mut ways = BTreeMap::from([(variable.current, (0, 0))]);
    for value in values.cone([variable.next]) {
        let operands = values.op(value).operands();
        let longest = |a: (u32, u32), b: (u32, u32)| (a.0.max(b.0), a.1.max(b.1));
        let Some((registers, chains)) = operands.iter().filter_map(|own| ways.get(own).copied()).reduce(longest) else {
            continue;
        };
        let cycles = latency(values, value).unwrap_or(0);
        let is_narrow = |own: &Value| !values.ty(*own).is_float() && values.ty(*own).bytes() <= 4;
        if cycles > 1 || !operands.iter().chain([&value]).all(is_narrow) {
            return Vec::new();
        }
        let is_logic = matches!(values.op(value), Op::Select(..) | Op::Binary(BinOp::And | BinOp::Or | BinOp::Xor, ..));
        ways.insert(value, (registers + cycles, chains + if is_logic { 0 } else { cycles }));
    }
    match ways.get(&variable.next) {
        Some(&(registers, chains)) if chains <= MOST_CARRY_CHAINS && registers <= MOST_CARRY_CHAINS + 1 => {
            ways.into_iter().filter(|own| (1..registers).contains(&own.1.0)).map(|own| own.0).collect()
        }
        _ => Vec::new(),
    }
}
