//! The terms of a long sum, where they divide by a square root. A card has one instruction for its reciprocal, which
//! is good to 2 ulps and treats zeros, infinities and NaNs as the division does.

use super::Lowering;
use loopmill_ir::{BinOp, Block, Math, Op, Scalar, Stmt, Type, Value, Values, walk, walk_mut};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Longer products and sums are not taken apart.
const DEEPEST: usize = 6;

/// `1 / sqrt(operand)`, by that instruction.
#[derive(Clone, Copy, Debug)]
pub struct Root {
    pub operand: Value,
    /// Then it needs no scaling.
    pub is_never_subnormal: bool,
}

struct Quickener<'a> {
    values: &'a mut Values,
    roots: &'a mut BTreeMap<Value, Root>,
    varying: BTreeSet<Value>,
    delicate: BTreeSet<Value>,
    done: HashMap<Value, Value>,
}

impl Lowering<'_> {
    /// For the loop that is all of `block`.
    pub(super) fn quicken_roots(&mut self, block: &mut Block) {
        self.compile_in.apply(&mut self.design.kernel.values, block);
        let varying = block.iter().filter_map(Stmt::as_loop).flat_map(|looped| looped.inner_leaves()).collect();
        let (values, roots) = (&mut self.design.kernel.values, &mut self.design.roots);
        let mut pass = Quickener { delicate: delicate(values, block), values, roots, varying, done: HashMap::new() };
        walk_mut(block, &mut |stmt| stmt.operands_mut().into_iter().for_each(|own| *own = pass.value(*own)));
        // The kernel may have written the same reciprocal itself.
        delicate(values, block).iter().for_each(|value| _ = roots.remove(value));
    }
}

/// What leads to a comparison, an integer or a function. An ulp there can make a step, or a NaN as in `acosf`.
fn delicate(values: &Values, block: &[Stmt]) -> BTreeSet<Value> {
    let (mut roots, mut merges) = (values.cone(block.iter().flat_map(Stmt::all_operands)), Vec::new());
    roots.retain(|&value| !values.ty(value).is_float() || matches!(values.op(value), Op::Call(..)));
    walk(block, &mut |stmt| {
        if let Stmt::If(branch) = stmt {
            merges.extend(branch.merges.iter().map(|merge| (merge.result, [merge.then, merge.otherwise])));
        }
    });
    let mut found = BTreeSet::new();
    while !roots.is_empty() {
        found.extend(values.cone(roots));
        roots = merges.extract_if(.., |merge| found.contains(&merge.0)).flat_map(|merge| merge.1).collect();
    }
    found
}

impl Quickener<'_> {
    /// Only the floats that lead to the sum change: whatever decides a comparison or a subscript is left as it is.
    fn value(&mut self, value: Value) -> Value {
        if let Some(&done) = self.done.get(&value) {
            return done;
        }
        let (op, ty) = (self.values.op(value).clone(), self.values.ty(value));
        if op == Op::Leaf || !ty.is_float() || !self.values.depends_on(value, &self.varying) {
            return value;
        }
        let op = op.map(|operand| self.value(operand));
        let quicker = match op {
            _ if ty != Type::F32 => None,
            Op::Binary(BinOp::Div, ..) if self.delicate.contains(&value) => None,
            Op::Binary(BinOp::Div, dividend, divisor) => self.quotient(dividend, divisor),
            Op::Binary(BinOp::Mul, a, b) => self.squared_root(a, b),
            Op::Binary(BinOp::Add, squares, softening) => self.softened(squares, softening),
            _ => None,
        };
        let result = quicker.unwrap_or_else(|| self.values.make(op, ty));
        self.done.insert(value, result);
        result
    }

    fn quotient(&mut self, dividend: Value, divisor: Value) -> Option<Value> {
        let factors = self.parts(divisor, BinOp::Mul, 0);
        let operand = factors.iter().find_map(|&factor| self.under_root(factor))?;
        let (one, root) =
            (self.values.constant(Scalar::float(Type::F32, 1.0)), self.values.call(Math::Sqrt, vec![operand]));
        let reciprocal = self.values.binary(BinOp::Div, one, root);
        let is_never_subnormal = self.floor(operand, 0).is_some_and(|floor| floor >= f32::MIN_POSITIVE.into());
        self.roots.insert(reciprocal, Root { operand, is_never_subnormal });
        let power = factors.iter().map(|&own| usize::from(own == root) + 2 * usize::from(own == operand)).sum();
        let above = (dividend != one).then_some(dividend).into_iter().chain(std::iter::repeat_n(reciprocal, power));
        let above = above.reduce(|a, b| self.values.binary(BinOp::Mul, a, b))?;
        let below = factors.into_iter().filter(|own| ![one, root, operand].contains(own));
        let below = below.reduce(|a, b| self.values.binary(BinOp::Mul, a, b));
        Some(below.map_or(above, |below| self.values.binary(BinOp::Div, above, below)))
    }

    /// `k * sqrt(x) * sqrt(x)` needs no root, where `x` is not negative.
    fn squared_root(&mut self, product: Value, root: Value) -> Option<Value> {
        let operand = self.under_root(root).filter(|&operand| self.floor(operand, 0).is_some())?;
        match *self.values.op(product) {
            _ if product == root => Some(operand),
            Op::Binary(BinOp::Mul, factor, other) if other == root => {
                Some(self.values.binary(BinOp::Mul, factor, operand))
            }
            _ => None,
        }
    }

    /// With the constant first, every square is added by a fused multiply-add.
    fn softened(&mut self, squares: Value, softening: Value) -> Option<Value> {
        self.values.constant_of(softening).and(self.floor(softening, 0)).and(self.floor(squares, 0))?;
        let squares = self.parts(squares, BinOp::Add, 0);
        Some(squares.into_iter().fold(softening, |sum, square| self.values.binary(BinOp::Add, sum, square)))
    }

    fn under_root(&self, value: Value) -> Option<Value> {
        let Op::Call(Math::Sqrt, operands) = self.values.op(value) else { return None };
        self.values.depends_on(value, &self.varying).then(|| operands[0])
    }

    /// What `op` puts together to `value`. A number that does not vary stays whole.
    fn parts(&self, value: Value, op: BinOp, depth: usize) -> Vec<Value> {
        match *self.values.op(value) {
            Op::Binary(own, a, b) if own == op && depth < DEEPEST && self.values.depends_on(value, &self.varying) => {
                [a, b].into_iter().flat_map(|part| self.parts(part, op, depth + 1)).collect()
            }
            _ => vec![value],
        }
    }

    /// A number that `value` is at least, if it cannot be negative. It may be a NaN.
    fn floor(&self, value: Value, depth: usize) -> Option<f64> {
        let floor = |operand| (depth < DEEPEST).then(|| self.floor(operand, depth + 1))?;
        match *self.values.op(value) {
            Op::Const(scalar) => Some(scalar.as_f64()).filter(|&own| own >= 0.0),
            Op::Binary(BinOp::Mul, a, b) if a == b => Some(0.0),
            Op::Binary(BinOp::Mul, a, b) => floor(a).and(floor(b)).and(Some(0.0)),
            Op::Binary(BinOp::Add, a, b) => Some(floor(a)?.max(floor(b)?)),
            _ => None,
        }
    }
}
