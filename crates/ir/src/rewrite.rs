//! Copying code with some values replaced: the step behind unrolling, specialising and inlining a branch.

use crate::{Access, ArrayId, Block, Carried, End, If, Loop, Merge, Op, Require, Stmt, Value, Values, walk_mut};
use std::collections::HashMap;

/// A substitution. Copies get fresh leaves, and branches that the substitution decides are dropped.
///
/// Bind values before any that are computed from them is rewritten: results are remembered.
#[derive(Clone, Debug, Default)]
pub struct Rewriter {
    map: HashMap<Value, Value>,
}

impl Rewriter {
    pub fn with(bindings: impl IntoIterator<Item = (Value, Value)>) -> Self {
        Self { map: bindings.into_iter().collect() }
    }

    /// Replaces `from`, a leaf or any other value, by `to`.
    pub fn bind(&mut self, from: Value, to: Value) {
        self.map.insert(from, to);
    }

    pub fn value(&mut self, values: &mut Values, value: Value) -> Value {
        if let Some(&known) = self.map.get(&value) {
            return known;
        }
        let op = values.op(value).clone();
        if op == Op::Leaf {
            return value;
        }
        let mapped = op.map(|operand| self.value(values, operand));
        let result = if mapped == op { value } else { values.make(mapped, values.ty(value)) };
        values.assignment(value).into_iter().for_each(|span| values.note_assignment(result, span));
        self.map.insert(value, result);
        result
    }

    /// Rewrites the operands of `block` in place, keeping its leaves.
    pub fn apply(&mut self, values: &mut Values, block: &mut [Stmt]) {
        walk_mut(block, &mut |stmt| stmt.operands_mut().into_iter().for_each(|a| *a = self.value(values, *a)));
    }

    pub fn block(&mut self, values: &mut Values, block: &[Stmt]) -> Block {
        let mut copy = Vec::with_capacity(block.len());
        for stmt in block {
            self.stmt(values, stmt, &mut copy);
        }
        copy
    }

    /// Appends the copy of `stmt` to `out`.
    pub fn stmt(&mut self, values: &mut Values, stmt: &Stmt, out: &mut Block) {
        match stmt {
            Stmt::Load { result, access } => {
                let access = self.access(values, access);
                out.push(Stmt::Load { result: self.fresh(values, *result), access });
            }
            Stmt::Store { access, value } => {
                out.push(Stmt::Store { access: self.access(values, access), value: self.value(values, *value) });
            }
            Stmt::Declare(array) => out.push(Stmt::Declare(*array)),
            Stmt::Require(require) => {
                let holds = self.value(values, require.holds);
                if values.int_of(holds) != Some(1) {
                    out.push(Stmt::Require(Require { holds, detail: self.value(values, require.detail), ..*require }));
                }
            }
            Stmt::If(branch) => self.branch(values, branch, out),
            Stmt::Loop(looped) => out.push(Stmt::Loop(self.looped(values, looped))),
        }
    }

    pub fn looped(&mut self, values: &mut Values, looped: &Loop) -> Loop {
        let start = self.value(values, looped.start);
        let index = self.fresh(values, looped.index);
        let entries: Vec<(Value, Value)> =
            looped.carried.iter().map(|c| (self.value(values, c.initial), self.fresh(values, c.current))).collect();
        let end = match looped.end {
            End::Before(bound) => End::Before(self.value(values, bound)),
            End::While(cond) => End::While(self.value(values, cond)),
        };
        let body = self.block(values, &looped.body);
        let carried = (looped.carried.iter().zip(entries))
            .map(|(c, (initial, current))| Carried {
                initial,
                current,
                next: self.value(values, c.next),
                result: self.fresh(values, c.result),
            })
            .collect();
        Loop { index, start, end, carried, body, span: looped.span }
    }

    fn branch(&mut self, values: &mut Values, branch: &If, out: &mut Block) {
        let cond = self.value(values, branch.cond);
        if let Some(taken) = values.int_of(cond).map(|decided| decided != 0) {
            out.extend(self.block(values, if taken { &branch.then } else { &branch.otherwise }));
            for merge in &branch.merges {
                let value = self.value(values, if taken { merge.then } else { merge.otherwise });
                self.bind(merge.result, value);
            }
            return;
        }
        let (then, otherwise) = (self.block(values, &branch.then), self.block(values, &branch.otherwise));
        let merges = (branch.merges.iter())
            .map(|merge| Merge {
                then: self.value(values, merge.then),
                otherwise: self.value(values, merge.otherwise),
                result: self.fresh(values, merge.result),
            })
            .collect();
        out.push(Stmt::If(If { cond, then, otherwise, merges, span: branch.span }));
    }

    fn access(&mut self, values: &mut Values, access: &Access) -> Access {
        let subscripts = access.subscripts.iter().map(|&subscript| self.value(values, subscript)).collect();
        let chosen_by = access.chosen_by.map(|number| self.value(values, number));
        match chosen_by.and_then(|number| u32::try_from(values.int_of(number)?).ok()) {
            Some(number) => Access::new(ArrayId(number), subscripts, access.span),
            None => Access { subscripts, chosen_by, ..*access },
        }
    }

    fn fresh(&mut self, values: &mut Values, leaf: Value) -> Value {
        let fresh = values.leaf_like(leaf);
        self.bind(leaf, fresh);
        fresh
    }
}
