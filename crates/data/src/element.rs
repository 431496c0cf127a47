//! The types of elements, and single values on their way in or out.

use crate::LongDouble;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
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

/// The value of one element, or of one entry of a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Single(f32),
    Double(f64),
}

/// A Rust type as which an array's memory can be seen.
///
/// # Safety
/// Every pattern of bits must be a value, and the type must have no padding.
pub unsafe trait Plain: Copy {}

macro_rules! plain {
    ($($ty:ty),*) => { $(
        // SAFETY: a number, which any bits are.
        unsafe impl Plain for $ty {}
    )* };
}
plain!(i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, LongDouble);

impl Element {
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

    pub(crate) fn is_signed_int(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// `number` as a value of this type, unless more than a float's rounding would be lost.
    pub fn admit(self, number: Number) -> Option<Number> {
        let value = number.to_f64();
        match (self, number) {
            (Self::LongDouble, Number::Int(int)) => u64::try_from(int.unsigned_abs()).is_ok().then_some(number),
            (Self::F32, Number::Int(int)) => (int as f32 as i128 == int).then_some(Number::Single(int as f32)),
            (Self::F64, Number::Int(int)) => (value as i128 == int).then_some(Number::Double(value)),
            (Self::F32, _) => ((value as f32).is_finite() == value.is_finite()).then_some(Number::Single(value as f32)),
            (Self::F64 | Self::LongDouble, _) => Some(Number::Double(value)),
            (_, Number::Int(int)) => self.limits().contains(&int).then_some(number),
            _ => self.admit(Number::Int((value.fract() == 0.0).then_some(value as i128)?)),
        }
    }

    fn limits(self) -> std::ops::Range<i128> {
        let bits = 8 * self.bytes().min(8);
        match self {
            Self::Bool => 0..2,
            _ if self.is_signed_int() => -(1 << (bits - 1))..1 << (bits - 1),
            _ => 0..1 << bits,
        }
    }

    /// The value in `bytes`, which are one element's. A `long double` is rounded to a double.
    #[inline]
    pub(crate) fn decode(self, bytes: &[u8]) -> Number {
        fn sized<const N: usize>(bytes: &[u8]) -> [u8; N] {
            bytes.first_chunk().copied().unwrap_or([0; N])
        }
        match self {
            Self::Bool | Self::U8 => Number::Int(u8::from_ne_bytes(sized(bytes)).into()),
            Self::I8 => Number::Int(i8::from_ne_bytes(sized(bytes)).into()),
            Self::I16 => Number::Int(i16::from_ne_bytes(sized(bytes)).into()),
            Self::U16 => Number::Int(u16::from_ne_bytes(sized(bytes)).into()),
            Self::I32 => Number::Int(i32::from_ne_bytes(sized(bytes)).into()),
            Self::U32 => Number::Int(u32::from_ne_bytes(sized(bytes)).into()),
            Self::I64 => Number::Int(i64::from_ne_bytes(sized(bytes)).into()),
            Self::U64 => Number::Int(u64::from_ne_bytes(sized(bytes)).into()),
            Self::F32 => Number::Single(f32::from_ne_bytes(sized(bytes))),
            Self::F64 => Number::Double(f64::from_ne_bytes(sized(bytes))),
            Self::LongDouble => Number::Double(LongDouble::from_bits(u128::from_ne_bytes(sized(bytes))).to_f64()),
        }
    }

    /// Stores `number`, converted as C does it, in `bytes`, which are one element's.
    #[inline]
    pub(crate) fn encode(self, number: Number, bytes: &mut [u8]) {
        let int = || match number {
            Number::Int(int) => int,
            _ => number.to_f64() as i128,
        };
        match self {
            Self::Bool => bytes.fill(u8::from(number.to_f64() != 0.0)),
            Self::I8 | Self::U8 => bytes.fill(int() as u8),
            Self::I16 | Self::U16 => bytes.copy_from_slice(&(int() as u16).to_ne_bytes()),
            Self::I32 | Self::U32 => bytes.copy_from_slice(&(int() as u32).to_ne_bytes()),
            Self::I64 | Self::U64 => bytes.copy_from_slice(&(int() as u64).to_ne_bytes()),
            Self::F32 => bytes.copy_from_slice(&(number.to_f64() as f32).to_ne_bytes()),
            Self::F64 => bytes.copy_from_slice(&number.to_f64().to_ne_bytes()),
            Self::LongDouble => {
                let long = match number {
                    Number::Int(int) => LongDouble::from_int(int),
                    _ => LongDouble::from_f64(number.to_f64()),
                };
                bytes.copy_from_slice(&long.to_bits().to_ne_bytes());
            }
        }
    }
}

/// The type's name in C.
impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bool => "bool",
            Self::I8 => "signed char",
            Self::U8 => "unsigned char",
            Self::I16 => "short",
            Self::U16 => "unsigned short",
            Self::I32 => "int",
            Self::U32 => "unsigned int",
            Self::I64 => "long",
            Self::U64 => "unsigned long",
            Self::F32 => "float",
            Self::F64 => "double",
            Self::LongDouble => "long double",
        })
    }
}

impl Number {
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Single(value) => value.into(),
            Self::Double(value) => value,
        }
    }
}

/// The fewest digits that read back as the same value.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Single(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}"),
        }
    }
}
