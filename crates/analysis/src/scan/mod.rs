//! Recurrences along a loop whose steps compose, so that several trips can be taken at once.
//!
//! In `h[j] = max(h[j - 1] - gap, x[j])` the element just stored becomes a variable `s`, and
//! `s = max(s - gap, x[j])` is a running maximum of `x[j] + j * gap`.

mod expose;

use crate::{Role, role};
use loopmill_affine::{Frame, Sizes};
use loopmill_ir::{BinOp, Carried, Kernel, Loop, Op, Stmt, Type, UnOp, Value, Values};
use std::collections::BTreeSet;

/// A loop whose trips are independent but for its scans and reductions.
#[derive(Clone, Debug)]
pub struct Scanned {
    /// Loads of the variables' first values. They may only run if the loop does.
    pub before: Vec<Stmt>,
    /// Its last variables are those of the scans, in their order. Those that it had as written keep their results.
    pub looped: Loop,
    /// Of the other variables.
    pub role: Role,
    pub scans: Vec<Scan>,
}

#[derive(Clone, Debug)]
pub struct Scan {
    /// So many statements of the body, and the scans before it, give all that it needs; and they do not need it.
    pub after: usize,
    pub kind: ScanKind,
}

#[derive(Clone, Debug)]
pub enum ScanKind {
    /// The next value does not depend on the current one.
    Delay,
    /// The next value is the current one plus this.
    Sum(Value),
    Extreme(Extreme),
}

/// Of `I32`s, the next value is `op` of `current + step` and of each `term + offset`, all without wrapping.
#[derive(Clone, Debug)]
pub struct Extreme {
    pub op: BinOp,
    /// It and the offsets are the same in every trip.
    pub step: Value,
    pub terms: Vec<(Value, Value)>,
    /// Where the first of these holds, the next value is the second instead.
    pub restart: Option<(Value, Value)>,
}

impl Scan {
    /// The values that it is computed from, which the loop's statements may not name.
    pub fn inputs(&self) -> Vec<Value> {
        match &self.kind {
            ScanKind::Delay => Vec::new(),
            ScanKind::Sum(term) => vec![*term],
            ScanKind::Extreme(Extreme { terms, restart, .. }) => {
                terms.iter().chain(restart).flat_map(|&(first, second)| [first, second]).collect()
            }
        }
    }
}

/// `looped`, which stands inside `scope`, if scans are all that ties its trips together.
pub fn scanned(kernel: &mut Kernel, sizes: &mut Sizes, looped: &Loop, scope: &[Frame], exact: bool) -> Option<Scanned> {
    if !looped.is_innermost() {
        return None;
    }
    let mut looped = looped.clone();
    let before = expose::expose(&mut kernel.values, &mut looped);
    let mut waiting = Vec::new();
    let role = loop {
        match role(kernel, sizes, &looped, scope) {
            Role::Recurrence(variable) => {
                waiting.push(looped.carried.remove(looped.carried.iter().position(|own| own.current == variable)?));
            }
            role if role.may_reorder(exact) && !waiting.is_empty() => break role,
            _ => return None,
        }
    };
    let (values, mut scans) = (&mut kernel.values, Vec::new());
    let mut moving = looped.inner_leaves();
    moving.extend(waiting.iter().map(|own| own.current));
    let mut missing: BTreeSet<Value> = moving.iter().copied().filter(|&leaf| leaf != looped.index).collect();
    for after in 0..=looped.body.len() {
        let is_ready = |values: &Values, missing: &BTreeSet<Value>, own: &Carried| {
            values.leaves([own.next]).iter().all(|leaf| *leaf == own.current || !missing.contains(leaf))
        };
        while let Some(at) = waiting.iter().position(|own| is_ready(values, &missing, own)) {
            let own = waiting.remove(at);
            scans.push(Scan { after, kind: kind(values, &own, &moving, exact)? });
            missing.remove(&own.current);
            looped.carried.push(own);
        }
        if let Some(stmt) = looped.body.get(after) {
            let used = values.leaves(stmt.all_operands());
            if waiting.iter().any(|own| used.contains(&own.current)) {
                return None;
            }
            stmt.results().iter().for_each(|leaf| _ = missing.remove(leaf));
        }
    }
    waiting.is_empty().then_some(Scanned { before, looped, role, scans })
}

fn kind(values: &mut Values, own: &Carried, moving: &BTreeSet<Value>, exact: bool) -> Option<ScanKind> {
    let (ty, mut chain) = (values.ty(own.current), Chain { values, current: own.current, moving });
    if !matches!(ty.bytes(), 4 | 8) {
        return None;
    }
    if !chain.has(own.next) {
        return Some(ScanKind::Delay);
    }
    let sum = chain.sum(own.next).filter(|_| !(exact && ty.is_float()));
    sum.map(ScanKind::Sum).or_else(|| Some(ScanKind::Extreme(chain.restarting(own.next).filter(|_| ty == Type::I32)?)))
}

/// The operations from a variable's current value to its next.
struct Chain<'a> {
    values: &'a mut Values,
    current: Value,
    moving: &'a BTreeSet<Value>,
}

impl Chain<'_> {
    fn has(&self, value: Value) -> bool {
        self.values.leaves([value]).contains(&self.current)
    }

    /// The last operation, its operand on the chain and its other one.
    fn link(&self, value: Value) -> Option<(BinOp, Value, Value)> {
        let Op::Binary(op, a, b) = *self.values.op(value) else { return None };
        match (self.has(a), self.has(b)) {
            (true, false) => Some((op, a, b)),
            (false, true) if op != BinOp::Sub => Some((op, b, a)),
            _ => None,
        }
    }

    fn sum(&mut self, value: Value) -> Option<Value> {
        let (op @ (BinOp::Add | BinOp::Sub), before, term) = self.link(value)? else { return None };
        Some(match (before == self.current, op) {
            (true, BinOp::Add) => term,
            (true, _) => self.values.unary(UnOp::Neg, term),
            (false, _) => self.sum(before).map(|sum| self.values.binary(op, sum, term))?,
        })
    }

    fn restarting(&mut self, value: Value) -> Option<Extreme> {
        let (cond, fresh, rest) = match *self.values.op(value) {
            Op::Select(cond, a, b) if !self.has(cond) && !self.has(a) => (cond, a, b),
            Op::Select(cond, a, b) if !self.has(cond) && !self.has(b) => (self.values.unary(UnOp::Not, cond), b, a),
            _ => return self.extreme(value).filter(|extreme| !extreme.terms.is_empty()),
        };
        let extreme = self.restarting(rest)?;
        let restart = extreme.restart.map_or((cond, fresh), |(later, other)| {
            (self.values.binary(BinOp::Or, cond, later), self.values.select(cond, fresh, other))
        });
        Some(Extreme { restart: Some(restart), ..extreme })
    }

    fn extreme(&mut self, value: Value) -> Option<Extreme> {
        let zero = self.values.int(Type::I32, 0);
        if value == self.current {
            return Some(Extreme { op: BinOp::Max, step: zero, terms: Vec::new(), restart: None });
        }
        let (op, before, other) = self.link(value)?;
        let mut extreme = self.extreme(before)?;
        match op {
            BinOp::Add | BinOp::Sub if !self.values.depends_on(other, self.moving) => {
                let offsets = extreme.terms.iter_mut().map(|(_, offset)| offset).chain([&mut extreme.step]);
                offsets.for_each(|offset| *offset = self.values.binary(op, *offset, other));
            }
            BinOp::Min | BinOp::Max if extreme.terms.is_empty() || extreme.op == op => {
                extreme.op = op;
                match extreme.terms.last_mut() {
                    Some((term, offset)) if *offset == zero => *term = self.values.binary(op, *term, other),
                    _ => extreme.terms.push((other, zero)),
                }
            }
            _ => return None,
        }
        Some(extreme)
    }
}
