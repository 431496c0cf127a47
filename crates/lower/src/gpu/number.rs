//! Arithmetic on `I64` values, written with operators.

use loopmill_ir::{BinOp, Value, Values};
use std::ops::{Add, Div, Mul, Rem, Sub};
use std::rc::Rc;

#[derive(Clone)]
pub(super) enum Number {
    Constant(i64),
    Value(Value),
    Binary(BinOp, Rc<[Number; 2]>),
}

impl Number {
    pub fn of(value: Value) -> Self {
        Self::Value(value)
    }

    pub fn min(self, other: impl Into<Self>) -> Self {
        self.with(BinOp::Min, other)
    }

    pub fn max(self, other: impl Into<Self>) -> Self {
        self.with(BinOp::Max, other)
    }

    /// The pieces of this `size` that it makes. It must not be negative.
    pub fn pieces(self, size: impl Into<Self>) -> Self {
        let size = size.into();
        (self + (size.clone() - 1)) / size
    }

    pub fn value(&self, values: &mut Values) -> Value {
        match self {
            Self::Constant(number) => values.index(*number),
            Self::Value(value) => *value,
            Self::Binary(op, operands) => {
                let [a, b] = operands.each_ref().map(|own| own.value(values));
                values.binary(*op, a, b)
            }
        }
    }

    fn with(self, op: BinOp, other: impl Into<Self>) -> Self {
        Self::Binary(op, Rc::new([self, other.into()]))
    }
}

impl From<i64> for Number {
    fn from(number: i64) -> Self {
        Self::Constant(number)
    }
}

impl From<Value> for Number {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<T: Into<Number>> $name<T> for Number {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.with(BinOp::$name, other)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div, Rem rem);
