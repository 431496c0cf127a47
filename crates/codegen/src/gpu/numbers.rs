//! The text of sizes: plain numbers where they are constant, else the names that a function is given.

use crate::printer::Printer;
use loopmill_ir::{ArrayId, Value};
use loopmill_lower::gpu::{Design, Measures};
use std::collections::HashMap;
use std::fmt::{self, Display};
use std::ops::{Add, Sub};

/// A name, if any, and a constant to add.
#[derive(Clone)]
pub(super) struct Number(Option<String>, i64);

pub(super) struct Numbers<'a> {
    pub measures: &'a Measures,
    all: HashMap<Value, Number>,
}

pub(super) fn length(printer: &mut Printer, design: &Design, array: ArrayId) -> Number {
    let length = design.length(&mut printer.values, array);
    Number::of(printer, length)
}

impl Number {
    pub fn of(printer: &mut Printer, value: Value) -> Self {
        let value = printer.simplified(value);
        printer.values.int_of(value).map_or_else(|| Self::named(printer.value(value)), |own| Self(None, own))
    }

    pub fn named(name: String) -> Self {
        Self(Some(name), 0)
    }

    pub fn constant(&self) -> Option<i64> {
        self.0.is_none().then_some(self.1)
    }

    /// As a `long long`.
    pub fn wide(&self) -> String {
        self.constant().map_or_else(|| format!("(long long){self}"), |own| format!("{own}LL"))
    }

    /// Where the last of the packs begins that so many elements make.
    pub fn last_pack(&self, pack: i64) -> Self {
        match self.constant() {
            Some(length) => Self(None, (length - 1) / pack * pack),
            None => Self::named(format!("(({self} - 1) / {pack} * {pack})")),
        }
    }

    pub fn times(&self, other: &Self) -> Self {
        match (self.constant(), other.constant()) {
            (Some(a), Some(b)) => Self(None, a * b),
            _ => Self::named(format!("({self} * {other})")),
        }
    }
}

impl From<i64> for Number {
    fn from(constant: i64) -> Self {
        Self(None, constant)
    }
}

impl Add<i64> for Number {
    type Output = Self;

    fn add(self, more: i64) -> Self {
        Self(self.0, self.1 + more)
    }
}

impl Sub<i64> for Number {
    type Output = Self;

    fn sub(self, less: i64) -> Self {
        Self(self.0, self.1 - less)
    }
}

impl Display for Number {
    fn fmt(&self, text: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self(None, constant) => write!(text, "{constant}"),
            Self(Some(name), 0) => write!(text, "{name}"),
            Self(Some(name), less @ ..0) => write!(text, "({name} - {})", -less),
            Self(Some(name), more) => write!(text, "({name} + {more})"),
        }
    }
}

impl<'a> Numbers<'a> {
    pub fn new(printer: &mut Printer, measures: &'a Measures) -> Self {
        Self { measures, all: measures.all().into_iter().map(|value| (value, Number::of(printer, value))).collect() }
    }

    pub fn of(&self, measure: Value) -> Number {
        self.all[&measure].clone()
    }

    /// A coordinate of the plan.
    pub fn at(&self, axis: usize, planned: i64) -> Number {
        let (landmark, beyond) = self.measures.place(axis, planned);
        self.of(landmark) + beyond
    }

    pub fn stride(&self, field: usize, axis: usize) -> Number {
        self.of(self.measures.placement(field).strides[axis])
    }

    /// How many elements a field has from its base on, if its array ends within its last plane.
    pub fn ragged(&self, field: usize) -> Option<Number> {
        self.measures.placement(field).ragged.map(|length| self.of(length))
    }
}
