//! Removes what cannot affect the caller's arrays.

use crate::edit::accesses;
use loopmill_ir::{ArrayId, Block, End, Kernel, Op, Stmt, Storage, Value, Values, walk};
use std::collections::{BTreeSet, HashSet};

pub fn remove(kernel: &mut Kernel) -> bool {
    let mut read: BTreeSet<ArrayId> =
        kernel.array_ids().filter(|&array| kernel[array].storage != Storage::Local).collect();
    for (access, is_store) in accesses(&kernel.body) {
        match access.chosen_by {
            Some(_) => read.extend(kernel.array_ids()),
            None if !is_store => _ = read.insert(access.array),
            None => {}
        }
    }
    let mut life = Life { values: &kernel.values, read, live: HashSet::new(), removed: false };
    loop {
        let before = life.live.len();
        life.mark(&kernel.body);
        if life.live.len() == before {
            break;
        }
    }
    life.sweep(&mut kernel.body);
    life.removed
}

struct Life<'a> {
    values: &'a Values,
    read: BTreeSet<ArrayId>,
    live: HashSet<Value>,
    removed: bool,
}

impl Life<'_> {
    fn need(&mut self, mut pending: Vec<Value>) {
        while let Some(value) = pending.pop() {
            if self.live.insert(value) && *self.values.op(value) != Op::Leaf {
                pending.extend(self.values.op(value).operands());
            }
        }
    }

    fn is_needed(&self, stmt: &Stmt) -> bool {
        let mut needed = stmt.results().iter().any(|result| self.live.contains(result));
        walk(std::slice::from_ref(stmt), &mut |stmt| match stmt {
            Stmt::Store { access, .. } => needed |= self.read.contains(&access.array),
            Stmt::Require(_) => needed = true,
            _ => {}
        });
        needed
    }

    fn mark(&mut self, block: &[Stmt]) {
        for stmt in block.iter().rev() {
            if !self.is_needed(stmt) {
                continue;
            }
            let operands = match stmt {
                Stmt::If(branch) => {
                    let merges = branch.merges.iter().filter(|merge| self.live.contains(&merge.result));
                    merges.flat_map(|merge| [merge.then, merge.otherwise]).chain([branch.cond]).collect()
                }
                Stmt::Loop(looped) => {
                    let (End::Before(end) | End::While(end)) = looped.end;
                    let live = looped
                        .carried
                        .iter()
                        .filter(|c| self.live.contains(&c.result) || self.live.contains(&c.current));
                    live.flat_map(|carried| [carried.initial, carried.next]).chain([looped.start, end]).collect()
                }
                _ => stmt.operands(),
            };
            self.need(operands);
            stmt.blocks().into_iter().for_each(|inner| self.mark(inner));
        }
    }

    fn sweep(&mut self, block: &mut Block) {
        block.retain_mut(|stmt| {
            let before = stmt.results().len();
            let keep = match stmt {
                Stmt::Declare(array) => self.read.contains(array),
                _ => self.is_needed(stmt),
            };
            match stmt {
                Stmt::If(branch) => branch.merges.retain(|merge| self.live.contains(&merge.result)),
                Stmt::Loop(looped) => {
                    looped.carried.retain(|c| self.live.contains(&c.result) || self.live.contains(&c.current))
                }
                _ => {}
            }
            stmt.blocks_mut().into_iter().for_each(|inner| self.sweep(inner));
            self.removed |= !keep || stmt.results().len() < before;
            keep
        });
    }
}
