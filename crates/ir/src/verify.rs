//! The verifier. It checks that:
//!
//! - every operation's operands have the types that [`Op`] asks for;
//! - every leaf is defined once, and is in scope wherever a value that is computed from it is used;
//! - shapes come from scalar parameters, and tables from constants that fill their shape;
//! - a local array is declared before it is accessed;
//! - an access has one subscript, or one for each axis of its array's view;
//! - no table is stored to.

use crate::{
    Access, Array, ArrayId, BinOp, End, Fault, If, Kernel, Known, Loop, Math, Op, Span, Stmt, Storage, Type, UnOp,
    Value, Values,
};
use std::collections::HashSet;

impl Kernel {
    /// Everything that is wrong with this kernel, a message each.
    pub fn verify(&self) -> Result<(), Vec<String>> {
        let mut verifier = Verifier {
            kernel: self,
            defined: HashSet::new(),
            usable: HashSet::new(),
            usable_in_order: Vec::new(),
            declared: Vec::new(),
            span: self.span,
            errors: Vec::new(),
        };
        self.scalars.iter().for_each(|scalar| verifier.define(scalar.value));
        self.supplied.iter().for_each(|&leaf| verifier.define(leaf));
        // Several arrays may share one open extent.
        let open = self.arrays.iter().filter(|array| array.open).filter_map(|array| array.shape.first().copied());
        open.collect::<HashSet<_>>().into_iter().for_each(|extent| verifier.define(extent));
        self.arrays.iter().for_each(|array| verifier.array(array));
        verifier.block(&self.body);
        if verifier.errors.is_empty() { Ok(()) } else { Err(verifier.errors) }
    }
}

struct Verifier<'a> {
    kernel: &'a Kernel,
    defined: HashSet<Value>,
    /// The leaves in scope, and the values that are already known to use no others.
    usable: HashSet<Value>,
    usable_in_order: Vec<Value>,
    declared: Vec<ArrayId>,
    span: Span,
    errors: Vec<String>,
}

impl Verifier<'_> {
    fn check(&mut self, holds: bool, message: impl FnOnce(&Values) -> String) {
        if !holds {
            self.errors.push(format!("line {}: {}", self.span.line, message(&self.kernel.values)));
        }
    }

    fn make_usable(&mut self, value: Value) -> bool {
        let is_new = self.usable.insert(value);
        if is_new {
            self.usable_in_order.push(value);
        }
        is_new
    }

    fn define(&mut self, leaf: Value) {
        let is_leaf = *self.kernel.values.op(leaf) == Op::Leaf;
        self.check(is_leaf, |values| format!("`{}` is defined, but is no leaf", values.text(leaf)));
        let is_new = self.defined.insert(leaf);
        self.check(is_new, |values| format!("`{}` is defined twice", values.text(leaf)));
        self.make_usable(leaf);
    }

    fn scoped(&mut self, inside: impl FnOnce(&mut Self)) {
        let (usable, declared, span) = (self.usable_in_order.len(), self.declared.len(), self.span);
        inside(self);
        for value in self.usable_in_order.drain(usable..) {
            self.usable.remove(&value);
        }
        self.declared.truncate(declared);
        self.span = span;
    }

    fn has_type(&mut self, value: Value, ty: Type, role: &str) {
        let actual = self.kernel.values.ty(value);
        self.check(actual == ty, |values| format!("{role} `{}` is {actual}, not {ty}", values.text(value)));
    }

    fn uses(&mut self, root: Value, ty: Type, role: &str) {
        self.has_type(root, ty, role);
        let mut pending = vec![root];
        while let Some(value) = pending.pop() {
            if self.make_usable(value) {
                let op = self.kernel.values.op(value);
                self.check(*op != Op::Leaf, |values| format!("{role} uses `{}` out of scope", values.text(value)));
                let well_typed = is_well_typed(&self.kernel.values, value);
                self.check(well_typed, |values| format!("`{}` has operands of the wrong type", values.text(value)));
                pending.extend(op.operands());
            }
        }
    }

    fn array(&mut self, array: &Array) {
        self.span = array.span;
        let name = &array.name;
        array.shape.iter().chain(&array.view).for_each(|&extent| self.uses(extent, Type::I64, "the extent"));
        self.check(!array.open || !array.shape.is_empty(), |_| format!("`{name}` is open, but has no first extent"));
        if let Storage::Table(entries) = &array.storage {
            let values = &self.kernel.values;
            entries.iter().for_each(|&entry| self.uses(entry, array.element, "the table entry"));
            let is_constant = values.leaves(entries.iter().copied()).is_empty();
            self.check(is_constant, |_| format!("the table `{name}` is not constant"));
            let extents = array.shape.iter().map(|&extent| values.evaluate_int(extent, &Known::default()));
            let is_full = extents.product::<Option<i64>>() == Some(entries.len() as i64);
            self.check(is_full, |_| format!("the entries of the table `{name}` do not match its shape"));
        }
    }

    fn find_array(&mut self, id: ArrayId) -> bool {
        let exists = (id.0 as usize) < self.kernel.arrays.len();
        self.check(exists, |_| format!("there is no array #{}", id.0));
        exists
    }

    /// Returns the element's type.
    fn access(&mut self, access: &Access, is_store: bool) -> Option<Type> {
        access.subscripts.iter().for_each(|&subscript| self.uses(subscript, Type::I64, "the subscript"));
        let array = self.find_array(access.array).then(|| &self.kernel[access.array])?;
        let (name, count) = (&array.name, access.subscripts.len());
        self.check(count == 1 || count == array.view.len() + 1, |_| format!("`{name}` has {count} subscripts"));
        match (access.chosen_by, &array.storage) {
            (Some(number), _) => self.uses(number, Type::I32, "the array number"),
            (None, Storage::Local) => {
                self.check(self.declared.contains(&access.array), |_| format!("`{name}` is not declared here"));
            }
            (None, Storage::Table(_)) => self.check(!is_store, |_| format!("the table `{name}` is stored to")),
            (None, Storage::Argument) => {}
        }
        Some(array.element)
    }

    fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        self.span = stmt.span().unwrap_or(self.span);
        match stmt {
            Stmt::Load { result, access } => {
                if let Some(element) = self.access(access, false) {
                    self.has_type(*result, element, "the loaded value");
                }
            }
            Stmt::Store { access, value } => {
                if let Some(element) = self.access(access, true) {
                    self.uses(*value, element, "the stored value");
                }
            }
            Stmt::Declare(id) => {
                if self.find_array(*id) {
                    let array = &self.kernel[*id];
                    self.check(array.storage == Storage::Local, |_| format!("`{}` is no local array", array.name));
                    self.declared.push(*id);
                }
            }
            Stmt::Require(require) => {
                self.uses(require.holds, Type::Bool, "the requirement");
                self.uses(require.detail, Type::I64, "the detail");
                if let Fault::OutOfBounds { array, .. } = require.fault {
                    self.find_array(array);
                }
            }
            Stmt::If(branch) => self.branch(branch),
            Stmt::Loop(looped) => self.looped(looped),
        }
        stmt.results().into_iter().for_each(|result| self.define(result));
    }

    fn branch(&mut self, branch: &If) {
        self.uses(branch.cond, Type::Bool, "the condition");
        for (block, is_then) in [(&branch.then, true), (&branch.otherwise, false)] {
            self.scoped(|this| {
                this.block(block);
                for merge in &branch.merges {
                    let value = if is_then { merge.then } else { merge.otherwise };
                    this.uses(value, this.kernel.values.ty(merge.result), "the merged value");
                }
            });
        }
    }

    fn looped(&mut self, looped: &Loop) {
        let values = &self.kernel.values;
        self.uses(looped.start, Type::I64, "the start");
        self.has_type(looped.index, Type::I64, "the index");
        if let End::Before(bound) = looped.end {
            self.uses(bound, Type::I64, "the bound");
        }
        for carried in &looped.carried {
            self.uses(carried.initial, values.ty(carried.current), "the initial value");
            self.has_type(carried.result, values.ty(carried.current), "the result");
        }
        self.scoped(|this| {
            this.define(looped.index);
            looped.carried.iter().for_each(|carried| this.define(carried.current));
            if let End::While(cond) = looped.end {
                this.uses(cond, Type::Bool, "the condition");
            }
            this.block(&looped.body);
            looped.carried.iter().for_each(|c| this.uses(c.next, values.ty(c.current), "the next value"));
        });
    }
}

fn is_well_typed(values: &Values, value: Value) -> bool {
    let ty = values.ty(value);
    let same = |operand: Value| values.ty(operand) == ty;
    let wide_int = ty.is_int() && ty.bytes() >= 4;
    match *values.op(value) {
        Op::Leaf | Op::Cast(_) => true,
        Op::Const(scalar) => scalar.ty() == ty,
        Op::LongLiteral(_) => ty == Type::LongDouble,
        Op::Unary(UnOp::Neg, a) => same(a) && ty != Type::Bool,
        Op::Unary(UnOp::Not, a) => same(a) && !ty.is_float(),
        Op::Binary(op, a, b) => {
            let takes_type = match op {
                BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Div => wide_int || ty.is_float(),
                BinOp::And | BinOp::Or | BinOp::Xor => wide_int || ty == Type::Bool,
                BinOp::Rem | BinOp::Shl | BinOp::Shr | BinOp::Min | BinOp::Max => wide_int,
            };
            takes_type && same(a) && same(b)
        }
        Op::Compare(_, a, b) => ty == Type::Bool && values.ty(a) == values.ty(b),
        Op::Select(cond, a, b) => values.ty(cond) == Type::Bool && same(a) && same(b),
        Op::Exact(a) => !ty.is_float() && !values.ty(a).is_float(),
        Op::Within(a, extent) => ty == Type::I64 && same(a) && same(extent),
        Op::Call(math, ref args) => {
            let fits = |(position, &arg): (usize, &Value)| match (math, position) {
                (Math::Ldexp, 1) => values.ty(arg) == Type::I32,
                _ => same(arg),
            };
            ty.is_float() && args.len() == math.arity() && args.iter().enumerate().all(fits)
        }
    }
}
