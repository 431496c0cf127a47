//! What each operation computes, and the identities applied as values are made.

use crate::{BinOp, Cmp, Math, Op, Scalar, Type, UnOp, Value, Values};

impl Op {
    /// The result of type `ty`, given the operands'. `None` for a leaf, a missing operand, and whatever only the
    /// target can compute to the bit: `long double` arithmetic and most of `<math.h>`.
    pub fn apply(&self, ty: Type, operand: impl Fn(Value) -> Option<Scalar>) -> Option<Scalar> {
        match *self {
            Self::Const(scalar) => Some(scalar),
            _ if ty == Type::LongDouble => None,
            Self::Leaf | Self::LongLiteral(_) => None,
            Self::Unary(op, a) => Some(unary(op, operand(a)?)),
            Self::Binary(op, a, b) => binary(op, operand(a)?, operand(b)?),
            Self::Compare(cmp, a, b) => Some(Scalar::bool(compare(cmp, operand(a)?, operand(b)?))),
            Self::Select(cond, a, b) => operand(if operand(cond)?.is_true() { a } else { b }),
            Self::Cast(a) | Self::Exact(a) | Self::Within(a, _) => Some(operand(a)?.cast(ty)),
            Self::Call(math, ref args) => {
                let x = operand(args[0])?.as_f64();
                let result = match math {
                    Math::Sqrt => x.sqrt(),
                    Math::Fabs => x.abs(),
                    Math::Floor => x.floor(),
                    Math::Ceil => x.ceil(),
                    Math::Trunc => x.trunc(),
                    Math::Round => x.round(),
                    Math::Rint => x.round_ties_even(),
                    Math::Copysign if !operand(args[1])?.as_f64().is_nan() => x.copysign(operand(args[1])?.as_f64()),
                    Math::Logb => logb(x),
                    Math::Ldexp => ldexp(x, operand(args[1])?.as_int()?),
                    _ => return None,
                };
                Some(Scalar::float(ty, result))
            }
        }
    }
}

fn logb(x: f64) -> f64 {
    match x.abs() {
        0.0 => f64::NEG_INFINITY,
        size if !size.is_finite() => size,
        size if size.is_subnormal() => f64::from(size.to_bits().ilog2()) - 1074.0,
        size => (size.to_bits() >> 52) as f64 - 1023.0,
    }
}

fn ldexp(x: f64, power: i128) -> f64 {
    if x == 0.0 || !x.is_finite() {
        return x;
    }
    let two_to = |power: i128| f64::from_bits(((power + 1023) as u64) << 52);
    let scaled = |x: f64, power: i128| x * two_to(power / 2) * two_to(power - power / 2);
    // From [1, 2) only the last factor can round.
    let exponent = logb(x) as i128;
    scaled(scaled(x, -exponent), (exponent + power).clamp(-1100, 1100))
}

fn unary(op: UnOp, a: Scalar) -> Scalar {
    match (op, a.as_int()) {
        (UnOp::Not, _) if a.ty() == Type::Bool => Scalar::bool(!a.is_true()),
        (UnOp::Not, Some(x)) => Scalar::int(a.ty(), !x),
        (_, Some(x)) => Scalar::int(a.ty(), -x),
        (_, None) => Scalar::float(a.ty(), -a.as_f64()),
    }
}

fn binary(op: BinOp, a: Scalar, b: Scalar) -> Option<Scalar> {
    let (Some(x), Some(y)) = (a.as_int(), b.as_int()) else {
        // A double has over twice a float's digits, so rounding twice gives the float result.
        let (x, y) = (a.as_f64(), b.as_f64());
        let result = match op {
            BinOp::Add => x + y,
            BinOp::Sub => x - y,
            BinOp::Mul => x * y,
            BinOp::Div => x / y,
            _ => return None,
        };
        return Some(Scalar::float(a.ty(), result));
    };
    let count = y & (8 * a.ty().bytes() as i128 - 1);
    let result = match op {
        BinOp::Add => x + y,
        BinOp::Sub => x - y,
        BinOp::Mul => x.wrapping_mul(y),
        BinOp::Div => x.checked_div(y).unwrap_or(0),
        BinOp::Rem => x.checked_rem(y).unwrap_or(0),
        BinOp::And => x & y,
        BinOp::Or => x | y,
        BinOp::Xor => x ^ y,
        BinOp::Shl => x << count,
        BinOp::Shr => x >> count,
        BinOp::Min => x.min(y),
        BinOp::Max => x.max(y),
    };
    Some(Scalar::int(a.ty(), result))
}

fn compare(cmp: Cmp, a: Scalar, b: Scalar) -> bool {
    let order = match (a.as_int(), b.as_int()) {
        (Some(x), Some(y)) => Some(x.cmp(&y)),
        _ => a.as_f64().partial_cmp(&b.as_f64()),
    };
    order.map_or(cmp == Cmp::Ne, |order| match cmp {
        Cmp::Lt => order.is_lt(),
        Cmp::Le => order.is_le(),
        Cmp::Eq => order.is_eq(),
        Cmp::Ne => order.is_ne(),
    })
}

/// A simpler value that equals `op`, if there is one.
pub(crate) fn simplify(values: &mut Values, op: &Op, ty: Type) -> Option<Value> {
    match *op {
        Op::Const(_) => return None,
        Op::Within(..) => return None, // even a constant subscript must keep to its own axis
        _ => {}
    }
    if let Some(scalar) = op.apply(ty, |operand| values.constant_of(operand)) {
        return Some(values.constant(scalar));
    }
    match *op {
        Op::Unary(UnOp::Not, a) => simplify_not(values, a),
        Op::Binary(op, a, b) if !ty.is_float() => simplify_binary(values, op, a, b),
        Op::Compare(cmp, a, b) if !values.ty(a).is_float() => simplify_compare(values, cmp, a, b),
        Op::Select(cond, a, b) => simplify_select(values, cond, a, b),
        Op::Cast(a) | Op::Exact(a) if values.ty(a) == ty => Some(a),
        Op::Cast(a) => simplify_cast(values, a, ty),
        Op::Exact(a) => match *values.op(a) {
            Op::Exact(inner) => Some(values.exact(inner, ty)),
            _ => None,
        },
        // The C compiler does the same at every level of optimisation, and the result is exact.
        Op::Call(Math::Pow, ref args) if values.constant_of(args[1]).is_some_and(|y| y.as_f64() == 2.0) => {
            Some(values.binary(BinOp::Mul, args[0], args[0]))
        }
        _ => None,
    }
}

fn simplify_not(values: &mut Values, a: Value) -> Option<Value> {
    match *values.op(a) {
        Op::Unary(UnOp::Not, inner) => Some(inner),
        Op::Compare(Cmp::Eq, x, y) => Some(values.compare(Cmp::Ne, x, y)),
        Op::Compare(Cmp::Ne, x, y) => Some(values.compare(Cmp::Eq, x, y)),
        Op::Compare(Cmp::Lt, x, y) if !values.ty(x).is_float() => Some(values.compare(Cmp::Le, y, x)),
        Op::Compare(Cmp::Le, x, y) if !values.ty(x).is_float() => Some(values.compare(Cmp::Lt, y, x)),
        _ => None,
    }
}

fn simplify_binary(values: &mut Values, op: BinOp, a: Value, b: Value) -> Option<Value> {
    use BinOp::{Add, And, Div, Max, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor};
    let ty = values.ty(a);
    if matches!(op, Add | Mul | And | Or | Xor | Min | Max) && values.constant_of(a).is_some() {
        return Some(values.binary(op, b, a));
    }
    match (op, values.int_of(b)) {
        (Add | Sub | Or | Xor | Shl | Shr, Some(0)) | (Mul | Div, Some(1)) => Some(a),
        (Mul | And, Some(0)) => Some(b),
        (Rem, Some(1)) => Some(values.int(ty, 0)),
        (And, Some(1)) if ty == Type::Bool => Some(a),
        (Or, Some(1)) if ty == Type::Bool => Some(b),
        (And | Or | Min | Max, _) if a == b => Some(a),
        (Sub | Xor, _) if a == b => Some(values.int(ty, 0)),
        _ => None,
    }
}

fn simplify_compare(values: &mut Values, cmp: Cmp, a: Value, b: Value) -> Option<Value> {
    if a == b {
        return Some(values.bool(matches!(cmp, Cmp::Le | Cmp::Eq)));
    }
    let constant = values.int_of(b)?;
    match (cmp, values.op(a).clone()) {
        (Cmp::Eq | Cmp::Ne, Op::Exact(flag)) if values.ty(flag) == Type::Bool && constant == 0 => {
            Some(if cmp == Cmp::Ne { flag } else { values.unary(UnOp::Not, flag) })
        }
        (_, Op::Select(cond, x, y)) if values.constant_of(x).is_some() && values.constant_of(y).is_some() => {
            let (x, y) = (values.compare(cmp, x, b), values.compare(cmp, y, b));
            Some(values.select(cond, x, y))
        }
        _ => None,
    }
}

fn simplify_select(values: &mut Values, cond: Value, a: Value, b: Value) -> Option<Value> {
    if let Some(decided) = values.constant_of(cond) {
        return Some(if decided.is_true() { a } else { b });
    }
    if a == b {
        return Some(a);
    }
    if values.ty(a) == Type::Bool && (values.int_of(a).is_some() || values.int_of(b).is_some()) {
        let not = values.unary(UnOp::Not, cond);
        return Some(match (values.int_of(a), values.int_of(b)) {
            (Some(0), _) => values.binary(BinOp::And, not, b),
            (Some(_), _) => values.binary(BinOp::Or, cond, b),
            (_, Some(0)) => values.binary(BinOp::And, cond, a),
            _ => values.binary(BinOp::Or, not, a),
        });
    }
    let wide_int = values.ty(a).is_int() && values.ty(a).bytes() >= 4;
    match *values.op(cond) {
        Op::Unary(UnOp::Not, inner) => Some(values.select(inner, b, a)),
        Op::Compare(Cmp::Lt | Cmp::Le, x, y) if wide_int && (x, y) == (a, b) => Some(values.binary(BinOp::Min, a, b)),
        Op::Compare(Cmp::Lt | Cmp::Le, x, y) if wide_int && (x, y) == (b, a) => Some(values.binary(BinOp::Max, a, b)),
        _ => None,
    }
}

fn simplify_cast(values: &mut Values, a: Value, ty: Type) -> Option<Value> {
    let from = values.ty(a);
    if ty == Type::Bool {
        let zero = values.int(from, 0);
        return Some(values.compare(Cmp::Ne, a, zero));
    }
    if ty.holds(from) {
        return Some(values.exact(a, ty));
    }
    match *values.op(a) {
        Op::Exact(inner) if ty.holds(values.ty(inner)) => Some(values.exact(inner, ty)),
        Op::Cast(inner) if (values.ty(inner), from, ty) == (Type::F32, Type::F64, Type::F32) => Some(inner),
        _ => None,
    }
}
