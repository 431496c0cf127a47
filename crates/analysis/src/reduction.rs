//! Carried variables that only gather results: nothing in the loop looks at them on the way.

use loopmill_ir::{BinOp, Carried, Cmp, End, Loop, Math, Merge, Op, Scalar, Stmt, Type, Value, Values, walk};
use std::collections::{BTreeSet, HashMap};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReduceOp {
    /// `Add`, `Mul`, `And`, `Or`, `Xor`, `Min` or `Max`.
    Binary(BinOp),
    /// `fmin` or `fmax`.
    Call(Math),
    /// `x < s ? x : s` on floats, which skips a NaN.
    Least,
    /// `x > s ? x : s` on floats.
    Greatest,
}

#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    /// `None` for any other fold, such as an arg-min, which must see the trips in order.
    pub op: Option<ReduceOp>,
    pub ty: Type,
}

impl Reduction {
    /// The operation, if the trips may be gathered in any order.
    pub fn reordered(&self, exact: bool) -> Option<ReduceOp> {
        self.op.filter(|op| !exact || !self.ty.is_float() || matches!(op, ReduceOp::Call(_)))
    }
}

impl ReduceOp {
    /// What a partial result starts from: combining it with any value gives that value.
    pub fn identity(self, ty: Type) -> Scalar {
        match self {
            Self::Binary(BinOp::Add) => Scalar::float(ty, -0.0),
            Self::Binary(BinOp::Mul) => Scalar::int(ty, 1),
            Self::Binary(BinOp::And) => Scalar::int(ty, -1),
            Self::Binary(BinOp::Min) => Scalar::int(ty, ty.limits().1),
            Self::Binary(BinOp::Max) => Scalar::int(ty, ty.limits().0),
            Self::Binary(_) => Scalar::int(ty, 0),
            Self::Call(_) => Scalar::float(ty, f64::NAN),
            Self::Least => Scalar::float(ty, f64::INFINITY),
            Self::Greatest => Scalar::float(ty, f64::NEG_INFINITY),
        }
    }

    /// `total` with `partial` gathered into it.
    pub fn combine(self, values: &mut Values, total: Value, partial: Value) -> Value {
        let better = match self {
            Self::Binary(op) => return values.binary(op, total, partial),
            Self::Call(math) => return values.call(math, vec![total, partial]),
            Self::Least => values.compare(Cmp::Lt, partial, total),
            Self::Greatest => values.compare(Cmp::Lt, total, partial),
        };
        values.select(better, partial, total)
    }
}

/// One entry for each carried variable, or the first variable that the loop looks at.
pub(crate) fn recognise(values: &Values, looped: &Loop) -> Result<Vec<Reduction>, Value> {
    let mut reductions = Vec::new();
    let mut entangled = false;
    for carried in &looped.carried {
        let flow = Flow::of(values, looped, carried.current);
        if flow.is_observed(looped) {
            return Err(carried.current);
        }
        entangled |= looped.carried.iter().any(|other| other != carried && flow.reaches(other.next));
        let mut ops = Vec::new();
        let uniform = flow.gathers(carried.next, &mut ops, &mut BTreeSet::new()) && ops.iter().all(|op| *op == ops[0]);
        reductions.push(Reduction { op: ops.first().copied().filter(|_| uniform), ty: values.ty(carried.current) });
    }
    if entangled {
        reductions.iter_mut().for_each(|reduction| reduction.op = None);
    }
    Ok(reductions)
}

/// Where one carried variable's value goes within a trip.
struct Flow<'a> {
    values: &'a Values,
    current: Value,
    /// The leaves computed from it.
    leaves: BTreeSet<Value>,
    /// For the results of branches and the variables of inner loops: the values they may take.
    sources: HashMap<Value, [Value; 2]>,
}

impl<'a> Flow<'a> {
    fn of(values: &'a Values, looped: &Loop, current: Value) -> Self {
        let mut sources = HashMap::new();
        walk(&looped.body, &mut |stmt| match stmt {
            Stmt::If(branch) => {
                sources
                    .extend(branch.merges.iter().map(|&Merge { then, otherwise, result }| (result, [then, otherwise])));
            }
            Stmt::Loop(inner) => {
                for &Carried { initial, current, next, result } in &inner.carried {
                    sources.extend([(current, [initial, next]), (result, [initial, next])]);
                }
            }
            _ => {}
        });
        let mut flow = Self { values, current, leaves: BTreeSet::from([current]), sources };
        loop {
            let reached = flow
                .sources
                .iter()
                .filter(|(leaf, from)| !flow.leaves.contains(leaf) && from.iter().any(|&source| flow.reaches(source)));
            let reached: Vec<Value> = reached.map(|(&leaf, _)| leaf).collect();
            if reached.is_empty() {
                return flow;
            }
            flow.leaves.extend(reached);
        }
    }

    fn reaches(&self, value: Value) -> bool {
        self.values.depends_on(value, &self.leaves)
    }

    /// Whether memory or control depends on the variable.
    fn is_observed(&self, looped: &Loop) -> bool {
        let mut observers = Vec::new();
        walk(&looped.body, &mut |stmt| match stmt {
            Stmt::If(branch) => observers.push(branch.cond),
            Stmt::Loop(inner) => {
                let (End::Before(end) | End::While(end)) = inner.end;
                observers.extend([inner.start, end]);
            }
            _ => observers.extend(stmt.operands()),
        });
        !self.values.leaves(observers).is_disjoint(&self.leaves)
    }

    /// Whether `value` is the variable with other values gathered into it, by the operations added to `ops`.
    fn gathers(&self, value: Value, ops: &mut Vec<ReduceOp>, seen: &mut BTreeSet<Value>) -> bool {
        if value == self.current || !seen.insert(value) {
            return true;
        }
        let values = self.values;
        let one_of = |a: Value, b: Value| match (self.reaches(a), self.reaches(b)) {
            (true, false) => Some(a),
            (false, true) => Some(b),
            _ => None,
        };
        let mut both = |[a, b]: [Value; 2]| self.gathers(a, ops, seen) && self.gathers(b, ops, seen);
        let (op, before) = match *values.op(value) {
            Op::Leaf => return self.sources.get(&value).is_some_and(|&sources| both(sources)),
            // A flag that is set outright.
            Op::Const(flag) if flag.ty() == Type::Bool => {
                ops.push(ReduceOp::Binary(if flag.is_true() { BinOp::Or } else { BinOp::And }));
                return true;
            }
            Op::Select(cond, a, b) if !self.reaches(cond) => return both([a, b]),
            Op::Cast(a) if self.keeps_precision(a) && self.keeps_precision(value) => return self.gathers(a, ops, seen),
            Op::Select(cond, a, b) if !self.reaches(a) => match self.extreme(cond, a, b) {
                Some(op) => (op, Some(b)),
                None => return false,
            },
            Op::Binary(BinOp::Sub, a, b) if !self.reaches(b) => (ReduceOp::Binary(BinOp::Add), Some(a)),
            Op::Binary(
                op @ (BinOp::Add | BinOp::Mul | BinOp::And | BinOp::Or | BinOp::Xor | BinOp::Min | BinOp::Max),
                a,
                b,
            ) => (ReduceOp::Binary(op), one_of(a, b)),
            Op::Call(math @ (Math::Fmin | Math::Fmax), ref args) => (ReduceOp::Call(math), one_of(args[0], args[1])),
            _ => return false,
        };
        ops.push(op);
        before.is_some_and(|before| self.gathers(before, ops, seen))
    }

    /// Whether `value` is a float at least as wide as the variable, which is one.
    fn keeps_precision(&self, value: Value) -> bool {
        let (own, other) = (self.values.ty(self.current), self.values.ty(value));
        own.is_float() && other.is_float() && other.bytes() >= own.bytes()
    }

    /// The operation of `cond ? candidate : kept`, if `cond` compares the two.
    fn extreme(&self, cond: Value, candidate: Value, kept: Value) -> Option<ReduceOp> {
        let values = self.values;
        let Op::Compare(Cmp::Lt | Cmp::Le, low, high) = *values.op(cond) else { return None };
        // Rounding keeps order, so the comparison may be made in a wider type.
        let is = |compared: Value, own: Value| {
            compared == own
                || self.keeps_precision(compared)
                    && (*values.op(compared) == Op::Cast(own) || *values.op(own) == Op::Cast(compared))
        };
        match () {
            () if !values.ty(kept).is_float() => None,
            () if is(low, candidate) && is(high, kept) => Some(ReduceOp::Least),
            () if is(low, kept) && is(high, candidate) => Some(ReduceOp::Greatest),
            () => None,
        }
    }
}
