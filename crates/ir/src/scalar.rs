//! Scalar types and constants.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Type {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    LongDouble,
}

impl Type {
    pub fn bytes(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
            Self::LongDouble => 16,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64 | Self::LongDouble)
    }

    /// Integers proper: `Bool` is not one.
    pub fn is_int(self) -> bool {
        !self.is_float() && self != Self::Bool
    }

    pub fn is_signed_int(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The least and greatest value of an integer type or `Bool`.
    pub fn limits(self) -> (i128, i128) {
        let bits = 8 * self.bytes().min(8);
        match self {
            Self::Bool => (0, 1),
            _ if self.is_signed_int() => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            _ => (0, (1 << bits) - 1),
        }
    }

    /// Whether every value of the integer type `other` is a value of this integer type.
    pub fn holds(self, other: Self) -> bool {
        let ((lo, hi), (other_lo, other_hi)) = (self.limits(), other.limits());
        self.is_int() && !other.is_float() && lo <= other_lo && other_hi <= hi
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::I8 => "i8",
            Self::U8 => "u8",
            Self::I16 => "i16",
            Self::U16 => "u16",
            Self::I32 => "i32",
            Self::U32 => "u32",
            Self::I64 => "i64",
            Self::U64 => "u64",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::LongDouble => "fld",
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A typed constant. Equality is by bits, so `-0.0` differs from `0.0` and a NaN equals itself.
///
/// A `LongDouble` here has only a double's precision; others are [`Op::LongLiteral`](crate::Op::LongLiteral).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scalar {
    ty: Type,
    bits: u64,
}

impl Scalar {
    /// `value` converted to `ty` as C does it: wrapped, rounded, or compared with zero.
    pub fn int(ty: Type, value: i128) -> Self {
        let spare = 64 - 8 * ty.bytes().min(8);
        let bits = match ty {
            Type::Bool => u64::from(value != 0),
            Type::F32 => f64::from(value as f32).to_bits(),
            Type::F64 | Type::LongDouble => (value as f64).to_bits(),
            _ if ty.is_signed_int() => ((value as i64) << spare >> spare) as u64,
            _ => (value as u64) << spare >> spare,
        };
        Self { ty, bits }
    }

    /// `value` converted to `ty` as C does it.
    pub fn float(ty: Type, value: f64) -> Self {
        match ty {
            Type::Bool => Self::bool(value != 0.0),
            Type::F32 => Self { ty, bits: f64::from(value as f32).to_bits() },
            Type::F64 | Type::LongDouble => Self { ty, bits: value.to_bits() },
            _ => Self::int(ty, value as i128),
        }
    }

    pub fn bool(value: bool) -> Self {
        Self { ty: Type::Bool, bits: value.into() }
    }

    pub fn ty(self) -> Type {
        self.ty
    }

    /// The value of an integer or `Bool`.
    pub fn as_int(self) -> Option<i128> {
        match self.ty {
            ty if ty.is_float() => None,
            ty if ty.is_signed_int() => Some((self.bits as i64).into()),
            _ => Some(self.bits.into()),
        }
    }

    pub fn as_f64(self) -> f64 {
        self.as_int().map_or(f64::from_bits(self.bits), |value| value as f64)
    }

    pub fn is_true(self) -> bool {
        self.as_f64() != 0.0
    }

    pub fn cast(self, ty: Type) -> Self {
        self.as_int().map_or_else(|| Self::float(ty, self.as_f64()), |value| Self::int(ty, value))
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_int() {
            Some(value) => write!(f, "{value}"),
            None if self.ty == Type::F32 => write!(f, "{:?}", self.as_f64() as f32),
            None => write!(f, "{:?}", self.as_f64()),
        }
    }
}
