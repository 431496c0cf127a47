//! Every operation that has a unit, and what the CPU makes of it.

use crate::operands::{Stimulus, scalar, word};
use loopmill_hardware::units::{Style, Unit, unit};
use loopmill_ir::{BinOp, Cmp, Math, Op, Scalar, Type, Value, Values};

unsafe extern "C" {
    safe fn ldexp(x: f64, power: i32) -> f64;
    safe fn logb(x: f64) -> f64;
    safe fn nextafter(x: f64, to: f64) -> f64;
    safe fn nextafterf(x: f32, to: f32) -> f32;
}

pub struct Case {
    pub unit: Unit,
    pub ty: Type,
    /// Each operand's value, type and word of the stimulus.
    pub operands: Vec<(Value, Type, usize)>,
    /// The type that narrow operands are widened to.
    pub widened: Option<Type>,
    pub behavioural: bool,
    op: Op,
    flush: bool,
}

pub fn all() -> Vec<Case> {
    let mut cases = Vec::new();
    let mut add = |types: &[Type], make: &dyn Fn(&mut Values, &[Value]) -> Value| {
        let mut values = Values::default();
        let leaves: Vec<Value> = types.iter().map(|&ty| values.leaf(ty, "")).collect();
        let value = make(&mut values, &leaves);
        let (ty, op) = (values.ty(value), values.op(value).clone());
        let inputs = op.operands();
        let operands: Vec<_> = (0..types.len()).map(|at| (inputs[at], types[at], word(types[at], at))).collect();
        let widened = (inputs != leaves).then_some(ty);
        let styled = |flush_subnormals, others| {
            unit(&values, value, Style { flush_subnormals, shifts_in_multipliers: others, wide_multipliers: others })
                .unwrap()
        };
        // The units that can flush are also the ones with a behavioural form.
        let forms = [(false, false), (true, false), (false, true), (true, true)];
        for &(flush, behavioural) in &forms[..if styled(true, false) == styled(false, false) { 1 } else { 4 }] {
            let mut units = vec![styled(flush, false), styled(flush, true)];
            units.dedup();
            let case =
                |unit| Case { unit, ty, operands: operands.clone(), widened, behavioural, op: op.clone(), flush };
            cases.extend(units.into_iter().map(case));
        }
    };
    let wide = [Type::I32, Type::U32, Type::I64, Type::U64];
    for ty in wide {
        for op in [BinOp::Mul, BinOp::Div, BinOp::Rem] {
            add(&[ty, ty], &|values, x| values.binary(op, x[0], x[1]));
        }
    }
    for (a, b, ty) in
        [(Type::U16, Type::U8, Type::I32), (Type::I8, Type::I16, Type::I32), (Type::I32, Type::I32, Type::I64)]
    {
        for op in [BinOp::Div, BinOp::Rem] {
            add(&[a, b], &|values, x| {
                let [a, b] = [x[0], x[1]].map(|narrow| values.cast(narrow, ty));
                values.binary(op, a, b)
            });
        }
    }
    for (ty, other) in [(Type::F32, Type::F64), (Type::F64, Type::F32)] {
        for op in [BinOp::Add, BinOp::Sub, BinOp::Mul, BinOp::Div] {
            add(&[ty, ty], &|values, x| values.binary(op, x[0], x[1]));
        }
        for cmp in [Cmp::Lt, Cmp::Le, Cmp::Eq, Cmp::Ne] {
            add(&[ty, ty], &|values, x| values.compare(cmp, x[0], x[1]));
        }
        use Math::{Ceil, Floor, Fma, Fmax, Fmin, Ldexp, Logb, Nextafter, Rint, Round, Sqrt, Trunc};
        for math in [Sqrt, Floor, Ceil, Trunc, Round, Rint, Logb, Fmin, Fmax, Ldexp, Nextafter, Fma] {
            let types = [ty, if math == Ldexp { Type::I32 } else { ty }, ty];
            add(&types[..math.arity()], &|values, x| values.call(math, x.to_vec()));
        }
        for int in [Type::I8, Type::U8, Type::I16, Type::U16].into_iter().chain(wide) {
            add(&[ty], &|values, x| values.cast(x[0], int));
            add(&[int], &|values, x| values.cast(x[0], ty));
        }
        add(&[Type::Bool], &|values, x| values.cast(x[0], ty));
        add(&[other], &|values, x| values.cast(x[0], ty));
    }
    cases
}

impl Case {
    pub fn check(&self, stimulus: &Stimulus, result: u64) {
        let operand = |&(_, ty, word): &(Value, Type, usize)| scalar(ty, stimulus[word]);
        let [a, b, c] = [0, 1, 2].map(|at| operand(&self.operands[at.min(self.operands.len() - 1)]));
        let [x, y, z] = [a, b, c].map(Scalar::as_f64);
        let expected = match (&self.op, self.ty) {
            (Op::Call(Math::Fma, _), Type::F32) => {
                Scalar::float(self.ty, (x as f32).mul_add(y as f32, z as f32).into())
            }
            (Op::Call(Math::Fma, _), _) => Scalar::float(self.ty, x.mul_add(y, z)),
            _ if self.flush => self.flushed(a, b),
            _ => self.exact(a, b),
        };
        let got = scalar(self.ty, result);
        assert!(
            got == expected || (got.as_f64().is_nan() && expected.as_f64().is_nan()),
            "{:?} (behavioural: {}) of {a}, {b} and {c} gives {got}, not {expected}",
            self.unit,
            self.behavioural
        );
    }

    fn exact(&self, a: Scalar, b: Scalar) -> Scalar {
        let (x, y) = (a.as_f64(), b.as_f64());
        let float = |result| Scalar::float(self.ty, result);
        let operand = |leaf| if leaf == self.operands[0].0 { a } else { b };
        let widened = |own: Scalar| self.widened.map_or(own, |ty| own.cast(ty));
        let by_ir = || self.op.apply(self.ty, |leaf| Some(widened(operand(leaf)))).unwrap();
        let by_both = |by_libm: Scalar| {
            assert!(x.is_nan() || by_ir() == by_libm, "the IR's {:?} of {a} and {b} is not {by_libm}", self.op);
            by_libm
        };
        match self.op {
            Op::Call(Math::Fmin | Math::Fmax, _) if x.is_nan() || y.is_nan() => float(if x.is_nan() { y } else { x }),
            Op::Call(Math::Fmin, _) => float(std::cmp::min_by(x, y, f64::total_cmp)),
            Op::Call(Math::Fmax, _) => float(std::cmp::max_by(x, y, f64::total_cmp)),
            Op::Call(Math::Nextafter, _) if self.ty == Type::F32 => float(nextafterf(x as f32, y as f32).into()),
            Op::Call(Math::Nextafter, _) => float(nextafter(x, y)),
            Op::Call(Math::Ldexp, _) => by_both(float(ldexp(x, y as i32))),
            Op::Call(Math::Logb, _) => by_both(float(logb(x))),
            _ => by_ir(),
        }
    }

    /// A result is flushed if, rounded to full precision, it is below the normal range.
    fn flushed(&self, a: Scalar, b: Scalar) -> Scalar {
        let least = if self.ty == Type::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let times = |x: Scalar, factor: f64| Scalar::float(self.ty, x.as_f64() * factor);
        let flush = |x: Scalar| if x.as_f64().abs() < least { times(x, 0.0) } else { x };
        let (a, b) = (flush(a), flush(b));
        let result = self.exact(a, b);
        let rounded_up = matches!(self.op, Op::Binary(BinOp::Mul | BinOp::Div, ..))
            && result.as_f64().abs() == least
            && self.exact(times(a, 2.0), b).as_f64().abs() < 2.0 * least;
        if rounded_up { times(result, 0.0) } else { flush(result) }
    }
}
