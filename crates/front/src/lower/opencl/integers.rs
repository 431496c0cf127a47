//! The built-in functions of integers.

use super::conversions::saturated;
use super::vectors::{Spread, integer_of};
use crate::lower::Lowerer;
use crate::lower::arithmetic::promoted;
use crate::lower::ctype::Typed;
use crate::source::{At, Refusable};
use crate::syntax::Expr;
use loopmill_ir::BinOp::{self, Add, And, Max, Min, Mul, Or, Shl, Shr, Sub, Xor};
use loopmill_ir::{Cmp, Scalar, Type, Value, Values};

fn arity(name: &str) -> Option<usize> {
    Some(match name {
        "abs" | "clz" | "popcount" => 1,
        "min" | "max" | "abs_diff" | "add_sat" | "sub_sat" | "hadd" | "rhadd" | "mul24" | "mul_hi" | "rotate"
        | "upsample" => 2,
        "clamp" | "mad24" | "mad_hi" | "mad_sat" | "bitselect" => 3,
        _ => return None,
    })
}

impl Lowerer<'_> {
    pub(super) fn integer_call(&mut self, name: &str, arguments: &[Expr], at: At) -> Refusable<Option<Typed>> {
        let Some(count) = arity(name) else { return Ok(None) };
        let mut given = self.argument_values(arguments, count, at)?;
        if name == "upsample" {
            let (high, mut low) = (self.lanes_of(&given[0], at)?[0], self.lanes_of(&given[1], at)?);
            low.iter_mut().for_each(|own| *own = self.kernel.values.cast(*own, self.kernel.values.ty(high)));
            given[1] = self.vector_of(low);
        }
        let Spread { ty, lanes } = self.spread(&given, Type::I8, at)?;
        if ty.is_float() && matches!(name, "min" | "max" | "clamp") {
            return self.float_function(name, &given, at).map(Some);
        }
        if ty.is_float() || (ty.bytes() == 8 && matches!(name, "mad_sat" | "upsample")) {
            return self.refuse(at, format!("`{name}` is not supported for this type"), "write out what it computes");
        }
        let parts = lanes.iter().map(|lane| Integers { values: self.values(), ty }.apply(name, lane)).collect();
        Ok(Some(self.vector_of(parts)))
    }

    /// `popcount`, `clz` or `ctz` of an unsigned `x`.
    pub(in crate::lower) fn count_bits(&mut self, name: &str, x: Value) -> Value {
        let mut integers = Integers { ty: self.kernel.values.ty(x), values: self.values() };
        if name != "ctz" {
            return integers.apply(name, &[x]);
        }
        let (less, others) = (integers.with(Sub, x, 1), integers.with(BinOp::Xor, x, integers.ty.limits().1));
        let below_lowest = integers.op(And, less, others);
        integers.ones(below_lowest)
    }
}

struct Integers<'a> {
    values: &'a mut Values,
    ty: Type,
}

impl Integers<'_> {
    fn op(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        self.values.binary(op, a, b)
    }

    fn with(&mut self, op: BinOp, a: Value, b: i128) -> Value {
        let b = self.values.constant(Scalar::int(self.values.ty(a), b));
        self.op(op, a, b)
    }

    /// The bits of `x`, in a type in which arithmetic wraps.
    fn bits(&mut self, x: Value) -> Value {
        let bits = self.values.cast(x, integer_of(self.ty.bytes(), false));
        self.values.cast(bits, integer_of(self.ty.bytes().max(4), false))
    }

    fn apply(&mut self, name: &str, lane: &[Value]) -> Value {
        let (ty, width) = (self.ty, 8 * self.ty.bytes() as i128);
        let [a, b, c] = [0, 1, 2].map(|at| self.values.cast(lane[at % lane.len()], promoted(ty)));
        let ([x, y, z], (least, most)) = ([a, b, c].map(|own| self.bits(own)), ty.limits());
        let result = match name {
            "min" => self.op(Min, a, b),
            "max" => self.op(Max, a, b),
            "clamp" => self.clamped(a, b, c),
            "abs" | "abs_diff" => {
                let b = if name == "abs" { self.values.int(promoted(ty), 0) } else { b };
                let [high, low] = [Max, Min].map(|op| self.op(op, a, b));
                let (high, low) = (self.bits(high), self.bits(low));
                let distance = self.op(Sub, high, low);
                return self.values.cast(distance, integer_of(ty.bytes(), false));
            }
            "add_sat" | "sub_sat" => {
                let (gain, loss) = (self.with(Max, b, 0), self.with(Min, b, 0));
                let [least, most] = [least, most].map(|limit| self.values.constant(Scalar::int(promoted(ty), limit)));
                let (op, back, [lower, upper]) =
                    if name == "add_sat" { (Add, Sub, [loss, gain]) } else { (Sub, Add, [gain, loss]) };
                let (low, high) = (self.op(back, least, lower), self.op(back, most, upper));
                let safe = self.clamped(a, low, high);
                self.op(op, safe, b)
            }
            "hadd" | "rhadd" => {
                let (odd, halves) =
                    (self.op(if name == "hadd" { And } else { Or }, a, b), [a, b].map(|own| self.with(Shr, own, 1)));
                let (carry, sum) = (self.with(And, odd, 1), self.op(Add, halves[0], halves[1]));
                self.op(Add, sum, carry)
            }
            "mul24" => self.op(Mul, a, b),
            "mad24" => {
                let product = self.op(Mul, a, b);
                self.op(Add, product, c)
            }
            "mul_hi" => self.high_product(a, b),
            "mad_hi" => {
                let high = self.high_product(a, b);
                let high = self.bits(high);
                self.op(Add, high, z)
            }
            "mad_sat" => {
                let [a, b, c] = [a, b, c].map(|own| self.values.cast(own, integer_of(8, ty.is_signed_int())));
                let product = self.op(Mul, a, b);
                let sum = self.op(Add, product, c);
                saturated(self.values, sum, ty)
            }
            "rotate" => {
                let (left, whole) = (self.with(And, y, width - 1), self.values.int(self.values.ty(y), width as i64));
                let right = self.op(Sub, whole, left);
                let right = self.with(And, right, width - 1);
                let (up, down) = (self.op(Shl, x, left), self.op(Shr, x, right));
                self.op(Or, up, down)
            }
            "upsample" => {
                let [high, low] = [x, y].map(|own| self.values.cast(own, Type::U64));
                let high = self.with(Shl, high, width);
                let both = self.op(Or, high, low);
                return self.values.cast(both, integer_of(2 * ty.bytes(), ty.is_signed_int()));
            }
            "bitselect" => {
                let differing = self.op(Xor, x, y);
                let taken = self.op(And, differing, z);
                self.op(Xor, x, taken)
            }
            "clz" => {
                let smeared = (0..width.ilog2()).fold(x, |so_far, step| {
                    let lower = self.with(Shr, so_far, 1 << step);
                    self.op(Or, so_far, lower)
                });
                let (ones, whole) = (self.ones(smeared), self.values.int(self.values.ty(x), width as i64));
                self.op(Sub, whole, ones)
            }
            _ => self.ones(x),
        };
        self.values.cast(result, ty)
    }

    fn clamped(&mut self, x: Value, low: Value, high: Value) -> Value {
        let raised = self.op(Max, x, low);
        self.op(Min, raised, high)
    }

    /// Adds neighbouring fields of 1, 2, 4 bits and so on.
    fn ones(&mut self, bits: Value) -> Value {
        (0..(8 * self.ty.bytes()).ilog2()).map(|step| 1 << step).fold(bits, |fields, width| {
            let mask = i128::from(u64::MAX) / ((1 << width) + 1);
            let high = self.with(Shr, fields, width);
            let (low, high) = (self.with(And, fields, mask), self.with(And, high, mask));
            self.op(Add, low, high)
        })
    }

    fn high_product(&mut self, a: Value, b: Value) -> Value {
        if self.ty.bytes() < 8 {
            let [a, b] = [a, b].map(|own| self.values.cast(own, integer_of(8, self.ty.is_signed_int())));
            let product = self.op(Mul, a, b);
            return self.with(Shr, product, 8 * self.ty.bytes() as i128);
        }
        let (x, y) = (self.bits(a), self.bits(b));
        let ([x0, x1], [y0, y1]) = (self.halves(x), self.halves(y));
        let lowest = self.op(Mul, x0, y0);
        let (mut high, mut carry) = (self.op(Mul, x1, y1), self.halves(lowest)[1]);
        for (p, q) in [(x1, y0), (x0, y1)] {
            let product = self.op(Mul, p, q);
            let sum = self.op(Add, product, carry);
            let [low, above] = self.halves(sum);
            (high, carry) = (self.op(Add, high, above), low);
        }
        // A negative factor counted 2^64 too much.
        [(a, y), (b, x)].into_iter().fold(high, |high, (factor, other)| {
            let zero = self.values.int(self.ty, 0);
            let (is_negative, less) = (self.values.compare(Cmp::Lt, factor, zero), self.op(Sub, high, other));
            self.values.select(is_negative, less, high)
        })
    }

    fn halves(&mut self, x: Value) -> [Value; 2] {
        [self.with(And, x, u32::MAX.into()), self.with(Shr, x, 32)]
    }
}
