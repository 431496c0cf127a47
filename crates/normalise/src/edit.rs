//! Editing steps that several passes share.

use loopmill_affine::{Conditions, Poly, Ranges, Sizes};
use loopmill_ir::{Access, BinOp, Block, Kernel, Loop, Merge, Op, Stmt, Value, Values, walk, walk_mut};
use std::collections::{BTreeSet, HashMap};

/// Replaces leaves in place. A replacement may use other replaced leaves, if they are defined before it.
#[derive(Default)]
pub struct Replacements {
    leaves: HashMap<Value, Value>,
    done: HashMap<Value, Value>,
}

impl Replacements {
    pub fn replace(&mut self, leaf: Value, by: Value) {
        self.leaves.insert(leaf, by);
    }

    pub fn any_of(&self, leaves: &BTreeSet<Value>) -> bool {
        leaves.iter().any(|leaf| self.leaves.contains_key(leaf))
    }

    /// Remembers its results: call it only on values whose leaves are all settled.
    pub fn value(&mut self, values: &mut Values, value: Value) -> Value {
        if let Some(&done) = self.done.get(&value) {
            return done;
        }
        let result = match (self.leaves.get(&value), values.op(value).clone()) {
            (Some(&by), _) => self.value(values, by),
            (None, Op::Leaf) => value,
            (None, op) => {
                let mapped = op.map(|operand| self.value(values, operand));
                if mapped == op { value } else { values.make(mapped, values.ty(value)) }
            }
        };
        self.done.insert(value, result);
        result
    }

    /// Says whether there was anything to replace.
    pub fn apply(mut self, values: &mut Values, block: &mut [Stmt]) -> bool {
        if !self.leaves.is_empty() {
            map_operands(block, |value| self.value(values, value));
        }
        !self.leaves.is_empty()
    }
}

/// Says whether any operand changed.
pub fn map_operands(block: &mut [Stmt], mut map: impl FnMut(Value) -> Value) -> bool {
    let mut changed = false;
    walk_mut(block, &mut |stmt| {
        for operand in stmt.operands_mut() {
            let new = map(*operand);
            changed |= std::mem::replace(operand, new) != new;
        }
    });
    changed
}

/// Lets `expand` replace each statement by any number of others, inner blocks first. It is given the number of loops
/// around the statement, and the block built so far, to which it must add.
pub fn rebuild(block: &mut Block, depth: usize, expand: &mut impl FnMut(Stmt, usize, &mut Block)) {
    for mut stmt in std::mem::take(block) {
        let inner_depth = depth + usize::from(stmt.as_loop().is_some());
        stmt.blocks_mut().into_iter().for_each(|inner| rebuild(inner, inner_depth, expand));
        expand(stmt, depth, block);
    }
}

/// The merges of `block` by their results, each with the result of its branch's first merge, which names the branch.
pub fn merges(block: &[Stmt]) -> HashMap<Value, (Value, Merge)> {
    let mut merges = HashMap::new();
    walk(block, &mut |stmt| {
        if let Stmt::If(branch) = stmt {
            merges.extend(branch.merges.iter().map(|&merge| (merge.result, (branch.merges[0].result, merge))));
        }
    });
    merges
}

/// Adds each merge to the branch that [`merges`] names so.
pub fn add_merges(block: &mut [Stmt], added: &[(Value, Merge)]) {
    walk_mut(block, &mut |stmt| {
        if let Stmt::If(branch) = stmt {
            let name = branch.merges.first().map(|merge| merge.result);
            branch.merges.extend(added.iter().filter(|(own, _)| Some(*own) == name).map(|(_, merge)| merge));
        }
    });
}

pub fn count_statements(block: &[Stmt]) -> usize {
    let mut count = 0;
    walk(block, &mut |_| count += 1);
    count
}

/// The accesses of `block`, each with whether it is a store.
pub fn accesses(block: &[Stmt]) -> Vec<(&Access, bool)> {
    let mut found = Vec::new();
    walk(block, &mut |stmt| found.extend(stmt.access().map(|access| (access, matches!(stmt, Stmt::Store { .. })))));
    found
}

/// The leaves that any statement uses.
pub fn used_leaves(kernel: &Kernel) -> BTreeSet<Value> {
    kernel.values.leaves(kernel.body.iter().flat_map(Stmt::all_operands))
}

pub fn loop_indices(block: &[Stmt]) -> BTreeSet<Value> {
    let mut indices = BTreeSet::new();
    walk(block, &mut |stmt| indices.extend(stmt.as_loop().map(|looped| looped.index)));
    indices
}

/// The leaves that statements define: all but the scalar parameters and open extents.
pub fn defined_leaves(block: &[Stmt]) -> BTreeSet<Value> {
    let mut leaves = BTreeSet::new();
    walk(block, &mut |stmt| leaves.extend(stmt.defines()));
    leaves
}

pub fn ranges(kernel: &Kernel, sizes: &Sizes) -> Ranges {
    Ranges::new(&kernel.values, &kernel.body, &sizes.known)
}

/// What the proofs of one pass have used: values at the known sizes, or else conditions on free ones.
#[derive(Default)]
pub struct Reliance {
    pub roots: Vec<Value>,
    conditions: Conditions,
}

impl Reliance {
    /// Whether there is a proof.
    pub fn takes(&mut self, proof: Option<Conditions>) -> bool {
        proof.map(|own| self.conditions = std::mem::take(&mut self.conditions).and(own)).is_some()
    }

    pub fn record(self, values: &Values, body: &[Stmt], sizes: &mut Sizes) {
        sizes.rely(values, through_loops(values, body, self.roots), self.conditions);
    }
}

/// The leaves behind `roots`, and behind the bounds of the loops that they depend on.
pub fn through_loops(values: &Values, body: &[Stmt], roots: Vec<Value>) -> BTreeSet<Value> {
    let mut loops = Vec::new();
    walk(body, &mut |stmt| loops.extend(stmt.as_loop()));
    let mut leaves = values.leaves(roots);
    for looped in loops.into_iter().rev() {
        if leaves.contains(&looped.index) {
            leaves.extend(values.leaves(looped.bound().into_iter().chain([looped.start])));
        }
    }
    leaves
}

/// How many trips a counted loop makes, never negative.
pub fn trips(values: &mut Values, sizes: &mut Sizes, looped: &Loop) -> Option<Value> {
    let length = (Poly::of(values, looped.bound()?) - Poly::of(values, looped.start)).value(values);
    // A plain polynomial lets a counter that runs on through an inner loop become `i * m + j`.
    if sizes.rely_on_least(values, length, 0) {
        return Some(length);
    }
    Some(values.binary_int(BinOp::Max, length, 0))
}
