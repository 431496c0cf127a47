//! The part of a kernel that decides which elements it touches of the arrays whose size the C does not tell.

use loopmill_ir::{Access, ArrayId, Block, End, Kernel, Stmt, Type, Value, walk};
use std::collections::BTreeSet;

pub(super) struct Steering<'a> {
    kernel: &'a Kernel,
    /// Of the arrays that a pointer chooses between. Those of one type are treated alike.
    chosen: Vec<Type>,
    values: BTreeSet<Value>,
    arrays: BTreeSet<ArrayId>,
}

pub(super) fn is_measured(kernel: &Kernel, id: ArrayId) -> bool {
    kernel[id].open || kernel[id].shape.iter().any(|extent| kernel.row_lengths.contains(extent))
}

impl<'a> Steering<'a> {
    /// With the statements that remain.
    pub fn of(kernel: &'a Kernel) -> (Self, Block) {
        let mut chosen = Vec::new();
        walk(&kernel.body, &mut |stmt| {
            let ty = stmt.access().filter(|own| own.chosen_by.is_some()).map(|own| kernel[own.array].element);
            chosen.extend(ty.filter(|ty| !chosen.contains(ty)));
        });
        let mut steering = Self { kernel, chosen, values: BTreeSet::new(), arrays: BTreeSet::new() };
        loop {
            let before = steering.values.len() + steering.arrays.len();
            let body = steering.slice(&kernel.body);
            if steering.values.len() + steering.arrays.len() == before {
                return (steering, body);
            }
        }
    }

    pub fn needs(&self, value: Value) -> bool {
        self.values.contains(&value)
    }

    pub fn steers(&self, array: ArrayId) -> bool {
        self.arrays.contains(&array)
    }

    /// The arrays that an access may mean, or that must be treated as its own is.
    pub fn alike(&self, array: ArrayId) -> Vec<ArrayId> {
        let ty = self.kernel[array].element;
        let all = self.kernel.array_ids().filter(|&other| self.kernel[other].element == ty);
        if self.chosen.contains(&ty) { all.collect() } else { vec![array] }
    }

    fn need(&mut self, roots: impl IntoIterator<Item = Value>) {
        let new = self.kernel.values.cone_until(roots, |value| self.values.contains(&value));
        self.values.extend(new);
    }

    fn slice(&mut self, block: &[Stmt]) -> Block {
        let mut kept: Block = block.iter().rev().filter_map(|stmt| self.statement(stmt)).collect();
        kept.reverse();
        kept
    }

    fn keeps(&mut self, access: &Access, is_needed: bool) -> bool {
        let may_be_measured = match access.chosen_by {
            Some(_) => self.alike(access.array).into_iter().any(|id| is_measured(self.kernel, id)),
            None => is_measured(self.kernel, access.array),
        };
        if is_needed || may_be_measured {
            self.need(access.subscripts.iter().copied().chain(access.chosen_by));
        }
        is_needed || may_be_measured
    }

    fn statement(&mut self, stmt: &Stmt) -> Option<Stmt> {
        match stmt {
            Stmt::Load { result, access } => {
                if self.needs(*result) && !self.steers(access.array) {
                    self.arrays.extend(self.alike(access.array));
                }
                self.keeps(access, self.needs(*result)).then(|| stmt.clone())
            }
            Stmt::Store { access, value } => {
                self.need(self.steers(access.array).then_some(*value));
                self.keeps(access, self.steers(access.array)).then(|| stmt.clone())
            }
            Stmt::Declare(_) | Stmt::Require(_) => None,
            Stmt::If(branch) => {
                let merges: Vec<_> = branch.merges.iter().copied().filter(|own| self.needs(own.result)).collect();
                self.need(merges.iter().flat_map(|own| [own.then, own.otherwise]));
                let (then, otherwise) = (self.slice(&branch.then), self.slice(&branch.otherwise));
                (merges.len() + then.len() + otherwise.len() > 0).then(|| {
                    self.need([branch.cond]);
                    Stmt::If(loopmill_ir::If { then, otherwise, merges, ..*branch })
                })
            }
            Stmt::Loop(looped) => {
                let is_needed = |own: &loopmill_ir::Carried| self.needs(own.result) || self.needs(own.current);
                let carried: Vec<_> = looped.carried.iter().copied().filter(is_needed).collect();
                self.need(carried.iter().flat_map(|own| [own.initial, own.next]));
                let body = self.slice(&looped.body);
                (carried.len() + body.len() > 0).then(|| {
                    let (End::Before(end) | End::While(end)) = looped.end;
                    self.need([looped.start, end]);
                    Stmt::Loop(loopmill_ir::Loop { carried, body, ..*looped })
                })
            }
        }
    }
}
