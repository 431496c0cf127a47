//! The graph of pure values.

use crate::{Known, Math, Scalar, Span, Type, fold};
use std::collections::{BTreeSet, BinaryHeap, HashMap};

/// A node of [`Values`]. Operands always have smaller numbers than their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);

impl Value {
    pub fn number(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnOp {
    Neg,
    /// Bitwise on integers, logical on `Bool`.
    Not,
}

/// Both operands have the result's type, which is `Bool` (for `And`, `Or`, `Xor`) or at least 32 bits wide.
///
/// No operation traps, so any may run ahead: integers wrap, a shift count is taken modulo the width, and `x / 0`
/// and `x % 0` are 0 (a [`Require`](crate::Require) stands where the C divides). As in C, the analysis takes it
/// that a signed result which is used did not overflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    /// Integers only; floats use [`Math::Fmin`] or a select.
    Min,
    Max,
}

/// `>` and `>=` are written with their operands exchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cmp {
    Lt,
    Le,
    Eq,
    Ne,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Defined by a parameter or a statement. Never interned.
    Leaf,
    Const(Scalar),
    /// A `long double` literal that no double equals, as a checked C token.
    LongLiteral(Box<str>),
    Unary(UnOp, Value),
    Binary(BinOp, Value, Value),
    Compare(Cmp, Value, Value),
    Select(Value, Value, Value),
    /// C's conversion to the node's type.
    Cast(Value),
    /// An integer conversion that is known to keep the value.
    Exact(Value),
    /// The first operand, an inner subscript which C requires to lie in `0..` the second. Gone in normal form.
    Within(Value, Value),
    Call(Math, Vec<Value>),
}

impl Op {
    pub fn operands(&self) -> Vec<Value> {
        match self {
            Self::Leaf | Self::Const(_) | Self::LongLiteral(_) => Vec::new(),
            Self::Unary(_, a) | Self::Cast(a) | Self::Exact(a) => vec![*a],
            Self::Binary(_, a, b) | Self::Compare(_, a, b) | Self::Within(a, b) => vec![*a, *b],
            Self::Select(cond, a, b) => vec![*cond, *a, *b],
            Self::Call(_, args) => args.clone(),
        }
    }

    pub fn map(&self, mut f: impl FnMut(Value) -> Value) -> Self {
        match *self {
            Self::Leaf | Self::Const(_) | Self::LongLiteral(_) => self.clone(),
            Self::Unary(op, a) => Self::Unary(op, f(a)),
            Self::Binary(op, a, b) => Self::Binary(op, f(a), f(b)),
            Self::Compare(cmp, a, b) => Self::Compare(cmp, f(a), f(b)),
            Self::Select(cond, a, b) => Self::Select(f(cond), f(a), f(b)),
            Self::Cast(a) => Self::Cast(f(a)),
            Self::Exact(a) => Self::Exact(f(a)),
            Self::Within(a, b) => Self::Within(f(a), f(b)),
            Self::Call(math, ref args) => Self::Call(math, args.iter().copied().map(f).collect()),
        }
    }
}

/// The table of values. Its constructors fold constants and identities, and never change a float's bits.
#[derive(Clone, Debug, Default)]
pub struct Values {
    nodes: Vec<(Op, Type)>,
    interned: HashMap<(Op, Type), Value>,
    names: HashMap<Value, String>,
    assignments: HashMap<Value, Span>,
}

impl Values {
    pub fn op(&self, value: Value) -> &Op {
        &self.nodes[value.number()].0
    }

    pub fn ty(&self, value: Value) -> Type {
        self.nodes[value.number()].1
    }

    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// The C variable that a leaf stands for.
    pub fn name(&self, value: Value) -> Option<&str> {
        self.names.get(&value).map(String::as_str)
    }

    pub fn rename(&mut self, leaf: Value, name: String) {
        self.names.insert(leaf, name);
    }

    /// Where the C first gives a computed value to a variable.
    pub fn assignment(&self, value: Value) -> Option<Span> {
        self.assignments.get(&value).copied()
    }

    pub fn note_assignment(&mut self, value: Value, span: Span) {
        if !matches!(self.op(value), Op::Leaf | Op::Const(_)) {
            self.assignments.entry(value).or_insert(span);
        }
    }

    pub fn constant_of(&self, value: Value) -> Option<Scalar> {
        match self.op(value) {
            Op::Const(scalar) => Some(*scalar),
            _ => None,
        }
    }

    pub fn int_of(&self, value: Value) -> Option<i64> {
        self.constant_of(value)?.as_int()?.try_into().ok()
    }

    /// A new leaf. An empty `name` is none.
    pub fn leaf(&mut self, ty: Type, name: &str) -> Value {
        let value = self.push(Op::Leaf, ty);
        if !name.is_empty() {
            self.names.insert(value, name.to_owned());
        }
        value
    }

    /// A new leaf with the type and name of `like`.
    pub fn leaf_like(&mut self, like: Value) -> Value {
        let name = self.name(like).unwrap_or_default().to_owned();
        self.leaf(self.ty(like), &name)
    }

    /// The value of `op`, which must not be a leaf.
    pub fn make(&mut self, op: Op, ty: Type) -> Value {
        if let Some(simpler) = fold::simplify(self, &op, ty) {
            return simpler;
        }
        let key = (op, ty);
        if let Some(&value) = self.interned.get(&key) {
            return value;
        }
        let value = self.push(key.0.clone(), ty);
        self.interned.insert(key, value);
        value
    }

    fn push(&mut self, op: Op, ty: Type) -> Value {
        self.nodes.push((op, ty));
        Value(self.nodes.len() as u32 - 1)
    }

    pub fn constant(&mut self, scalar: Scalar) -> Value {
        self.make(Op::Const(scalar), scalar.ty())
    }

    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.constant(Scalar::int(ty, value.into()))
    }

    /// A constant of the type of subscripts and loop indices, `I64`.
    pub fn index(&mut self, value: i64) -> Value {
        self.int(Type::I64, value)
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Scalar::bool(value))
    }

    pub fn unary(&mut self, op: UnOp, a: Value) -> Value {
        self.make(Op::Unary(op, a), self.ty(a))
    }

    pub fn binary(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        self.make(Op::Binary(op, a, b), self.ty(a))
    }

    /// `a op b` for a constant `b`.
    pub fn binary_int(&mut self, op: BinOp, a: Value, b: i64) -> Value {
        let b = self.int(self.ty(a), b);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, cmp: Cmp, a: Value, b: Value) -> Value {
        self.make(Op::Compare(cmp, a, b), Type::Bool)
    }

    pub fn select(&mut self, cond: Value, a: Value, b: Value) -> Value {
        self.make(Op::Select(cond, a, b), self.ty(a))
    }

    pub fn cast(&mut self, a: Value, ty: Type) -> Value {
        self.make(Op::Cast(a), ty)
    }

    pub fn exact(&mut self, a: Value, ty: Type) -> Value {
        self.make(Op::Exact(a), ty)
    }

    pub fn call(&mut self, math: Math, args: Vec<Value>) -> Value {
        let ty = self.ty(args[0]);
        self.make(Op::Call(math, args), ty)
    }

    /// `roots` and all that they are computed from, operands first.
    pub fn cone(&self, roots: impl IntoIterator<Item = Value>) -> Vec<Value> {
        self.cone_until(roots, |_| false)
    }

    /// The same without the values that are `done`, and what only they are computed from.
    pub fn cone_until(&self, roots: impl IntoIterator<Item = Value>, done: impl Fn(Value) -> bool) -> Vec<Value> {
        let (mut cone, mut pending) = (Vec::new(), BinaryHeap::from_iter(roots));
        // All its users come before a value, so its copies leave the heap together.
        while let Some(value) = pending.pop() {
            if cone.last() != Some(&value) && !done(value) {
                cone.push(value);
                pending.extend(self.op(value).operands());
            }
        }
        cone.reverse();
        cone
    }

    pub fn leaves(&self, roots: impl IntoIterator<Item = Value>) -> BTreeSet<Value> {
        self.cone(roots).into_iter().filter(|&value| *self.op(value) == Op::Leaf).collect()
    }

    /// Whether `value` is computed from any of `leaves`.
    pub fn depends_on(&self, value: Value, leaves: &BTreeSet<Value>) -> bool {
        let Some(&first) = leaves.first() else { return false };
        self.cone_until([value], |own| own < first).iter().any(|own| *self.op(*own) == Op::Leaf && leaves.contains(own))
    }

    /// The same for one value after another of a long block. `leaves` may gain only those that no earlier one used.
    pub fn still_depends_on(&self, value: Value, leaves: &BTreeSet<Value>, answers: &mut HashMap<Value, bool>) -> bool {
        for own in self.cone_until([value], |own| answers.contains_key(&own)) {
            let is_one = *self.op(own) == Op::Leaf && leaves.contains(&own);
            answers.insert(own, is_one || self.op(own).operands().iter().any(|operand| answers[operand]));
        }
        answers[&value]
    }

    /// The value of `root`, if `known` has all of its leaves.
    pub fn evaluate(&self, root: Value, known: &Known) -> Option<Scalar> {
        let mut results: HashMap<Value, Scalar> = HashMap::new();
        for value in self.cone([root]) {
            let result = match self.op(value) {
                Op::Leaf => known.get(value)?,
                op => op.apply(self.ty(value), |operand| results.get(&operand).copied())?,
            };
            results.insert(value, result);
        }
        results.get(&root).copied()
    }

    pub fn evaluate_int(&self, root: Value, known: &Known) -> Option<i64> {
        self.evaluate(root, known)?.as_int()?.try_into().ok()
    }
}
