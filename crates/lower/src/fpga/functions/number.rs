//! Values with operators, so that a formula reads as one.

use loopmill_ir::{BinOp, Cmp, Math, Op, Scalar, Type, UnOp, Value, Values};
use std::cell::RefCell;
use std::ops;

#[derive(Clone, Copy)]
pub struct Number<'a> {
    values: &'a RefCell<Values>,
    value: Value,
}

/// A [`Number`], or a constant that takes the type of the number beside it.
pub trait Operand<'a> {
    fn beside(self, other: Number<'a>) -> Number<'a>;
}

impl<'a> Operand<'a> for Number<'a> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Number<'a>) -> Number<'a> {
        other.constant(Scalar::float(other.ty(), self))
    }
}

impl<'a> Operand<'a> for u64 {
    fn beside(self, other: Number<'a>) -> Number<'a> {
        other.constant(Scalar::int(other.ty(), self.into()))
    }
}

pub fn two_to(power: i32) -> f64 {
    f64::from_bits(((power + 1023) as u64) << 52)
}

impl<'a> Number<'a> {
    pub fn new(values: &'a RefCell<Values>, value: Value) -> Self {
        Self { values, value }
    }

    pub fn value(self) -> Value {
        self.value
    }

    pub fn op(self) -> Op {
        self.values.borrow().op(self.value).clone()
    }

    /// Another value of the same graph.
    pub fn other(self, value: Value) -> Self {
        Self { value, ..self }
    }

    pub fn ty(self) -> Type {
        self.values.borrow().ty(self.value)
    }

    pub fn known(self) -> Option<f64> {
        self.values.borrow().constant_of(self.value).map(Scalar::as_f64)
    }

    /// Whichever suits this float's type.
    pub fn by_type<T>(self, single: T, double: T) -> T {
        if self.ty() == Type::F32 { single } else { double }
    }

    /// The bits of this float's significand.
    pub fn digits(self) -> i32 {
        self.by_type(24, 53)
    }

    fn make(self, make: impl FnOnce(&mut Values) -> Value) -> Self {
        Self { value: make(&mut self.values.borrow_mut()), ..self }
    }

    pub fn constant(self, scalar: Scalar) -> Self {
        self.make(|values| values.constant(scalar))
    }

    /// `operand` as a number of this one's type.
    pub fn like(self, operand: impl Operand<'a>) -> Self {
        operand.beside(self)
    }

    pub fn cast(self, ty: Type) -> Self {
        self.make(|values| values.cast(self.value, ty))
    }

    fn compare(self, cmp: Cmp, other: Self) -> Self {
        self.make(|values| values.compare(cmp, self.value, other.value))
    }

    pub fn lt(self, other: impl Operand<'a>) -> Self {
        self.compare(Cmp::Lt, self.like(other))
    }

    pub fn le(self, other: impl Operand<'a>) -> Self {
        self.compare(Cmp::Le, self.like(other))
    }

    pub fn gt(self, other: impl Operand<'a>) -> Self {
        self.like(other).lt(self)
    }

    pub fn eq(self, other: impl Operand<'a>) -> Self {
        self.compare(Cmp::Eq, self.like(other))
    }

    pub fn is_infinite(self) -> Self {
        self.abs().eq(f64::INFINITY)
    }

    pub fn select(self, yes: Self, no: impl Operand<'a>) -> Self {
        let no = yes.like(no);
        self.make(|values| values.select(self.value, yes.value, no.value))
    }

    /// This number, but `instead` where `condition` holds.
    pub fn unless(self, condition: Self, instead: impl Operand<'a>) -> Self {
        condition.select(self.like(instead), self)
    }

    pub fn negated_if(self, condition: Self) -> Self {
        self.unless(condition, -self)
    }

    /// Brought within `limit` of zero. A NaN stays.
    pub fn clamp(self, limit: f64) -> Self {
        self.unless(self.abs().gt(limit), self.like(limit).copysign(self))
    }

    pub fn call(self, math: Math) -> Self {
        self.make(|values| values.call(math, vec![self.value]))
    }

    pub fn abs(self) -> Self {
        self.call(Math::Fabs)
    }

    pub fn sqrt(self) -> Self {
        self.call(Math::Sqrt)
    }

    pub fn copysign(self, sign: Self) -> Self {
        self.make(|values| values.call(Math::Copysign, vec![self.value, sign.value]))
    }

    /// This times 2 to the whole number `power`, which may be a float.
    pub fn scaled(self, power: Self) -> Self {
        let power = power.cast(Type::I32);
        self.make(|values| values.call(Math::Ldexp, vec![self.value, power.value]))
    }

    /// The significand, in [1, 2), and the exponent.
    pub fn decompose(self) -> (Self, Self) {
        let exponent = self.call(Math::Logb);
        (self.scaled(-exponent), exponent)
    }

    /// Veltkamp's split into two numbers of half the digits, whose products are exact.
    pub fn halves(self) -> (Self, Self) {
        let spread = self * (two_to((self.digits() + 1) / 2) + 1.0);
        let high = spread - (spread - self);
        (high, self - high)
    }

    /// The sum and its rounding error, if this number is zero or the greater in magnitude.
    pub fn add_lesser(self, lesser: Self) -> (Self, Self) {
        let sum = self + lesser;
        (sum, lesser - (sum - self))
    }
}

macro_rules! binary_operators {
    ($($operator:ident $method:ident $op:ident,)*) => {$(
        impl<'a, Other: Operand<'a>> ops::$operator<Other> for Number<'a> {
            type Output = Self;

            fn $method(self, other: Other) -> Self {
                let other = self.like(other);
                self.make(|values| values.binary(BinOp::$op, self.value, other.value))
            }
        }
    )*};
}

binary_operators! {
    Add add Add,
    Sub sub Sub,
    Mul mul Mul,
    Div div Div,
    BitAnd bitand And,
    BitOr bitor Or,
    BitXor bitxor Xor,
    Shl shl Shl,
    Shr shr Shr,
}

impl ops::Neg for Number<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.make(|values| values.unary(UnOp::Neg, self.value))
    }
}

impl ops::Not for Number<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.make(|values| values.unary(UnOp::Not, self.value))
    }
}
