//! A part of the host's program as one function. Its blocks all follow the control and compute the scalars, and meet
//! at a barrier wherever one may touch what another has since the last.

use super::{Barrier, Lowering};
use crate::build::when;
use loopmill_ir::{Access, ArrayId, Block, Cmp, Kernel, Span, Stmt, Value, walk};
use loopmill_plan::gpu::{Nest, Over, Resident, Spread};
use std::collections::{BTreeMap, BTreeSet};
use std::slice::from_ref;

/// Two statements with the same owner leave each element to the same thread, or to one block that orders its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    FirstBlock,
    /// The range of each loop with the axis that follows it, the number of axes (a single subscript counts elements
    /// and not rows), and how the cells are dealt out.
    Cells(Vec<(Value, Value, usize)>, usize, (usize, u32, u32)),
}

/// Arrays, each with whether it is written.
type Uses = BTreeSet<(ArrayId, bool, Option<Owner>)>;

impl Lowering<'_> {
    pub(super) fn resident(&mut self, block: &[Stmt], resident: Resident, span: Span, host: &mut Block) {
        let first = self.design.functions.len();
        self.resident = Some(resident);
        let program = self.host(block);
        let body = self.inlined(&program, &mut Uses::new());
        self.resident = None;
        self.design.functions.truncate(first);
        self.design.launches.retain(|_, function| *function < first);
        self.on_device.extend(body.iter().flat_map(Stmt::results));
        let function = self.function(body, (self.design.block_count, resident.blocks), resident.threads, span);
        (self.design.functions[function].is_resident, self.design.functions[function].together) = (true, Some(1));
        host.push(self.launch(function));
    }

    /// The arrays whose elements tell which cell of `nest` touches them.
    pub(super) fn owners(&mut self, nest: &Nest, spread: Spread) -> BTreeMap<ArrayId, Owner> {
        let ranges: Vec<_> = nest.loops.iter().map(|own| self.size(own.start).zip(self.size(own.bound()?))).collect();
        let owner = |access: &Access| {
            let loops = nest.loops.iter().zip(&ranges).map(|(own, &range)| {
                Some((range?.0, range?.1, access.subscripts.iter().position(|&at| at == own.index)?))
            });
            let dealing = (spread.fastest, spread.grain, spread.lanes);
            let owner = Owner::Cells(loops.collect::<Option<_>>()?, access.subscripts.len(), dealing);
            (spread.over == Over::Grid).then_some(owner)
        };
        let mut owners = BTreeMap::new();
        walk(&nest.loops[0].body, &mut |stmt| {
            if let Some(access) = stmt.access() {
                let own = owner(access);
                owners.entry(access.array).or_insert_with(|| own.clone()).take_if(|other| own.as_ref() != Some(other));
            }
        });
        owners.into_iter().filter_map(|(array, owner)| Some((array, owner?))).collect()
    }

    /// `pending` has what was touched since the last barrier.
    fn inlined(&mut self, program: &[Stmt], pending: &mut Uses) -> Block {
        let mut body = Vec::new();
        for stmt in program {
            if let Some(&function) = stmt.as_loop().and_then(|looped| self.design.launches.get(&looped.index)) {
                self.inline_launch(function, pending, &mut body);
                continue;
            }
            let (mut control, repeats) = (stmt.clone(), stmt.as_loop().is_some());
            let (mut entry, mut exits) = (pending.clone(), Uses::new());
            for (inner, own) in stmt.blocks().into_iter().zip(control.blocks_mut()) {
                loop {
                    let mut exit = entry.clone();
                    *own = self.inlined(inner, &mut exit);
                    if !repeats || exit.is_subset(&entry) {
                        exits.extend(if repeats { entry.clone() } else { exit });
                        break;
                    }
                    entry.extend(exit);
                }
            }
            if !stmt.blocks().is_empty() {
                *pending = exits;
            }
            body.push(control);
        }
        body
    }

    fn inline_launch(&mut self, function: usize, pending: &mut Uses, body: &mut Block) {
        let (own, span) = (self.design.functions[function].body.clone(), self.design.functions[function].span);
        if self.design.functions[function].blocks == self.design.block_count {
            let owners =
                own.first().and_then(|stmt| self.owners.get(&stmt.as_loop()?.index)).cloned().unwrap_or_default();
            return self.append(own, |array| owners.get(&array).cloned(), pending, body);
        }
        for stmt in own {
            if Kernel::written_by(from_ref(&stmt)).is_empty() {
                self.append(vec![stmt], |_| None, pending, body);
                continue;
            }
            let (values, results) = (&mut self.design.kernel.values, stmt.results());
            let zero = values.index(0);
            let (cond, mut then, mut loads) =
                (values.compare(Cmp::Eq, self.design.block_number, zero), vec![stmt], Vec::new());
            for result in results {
                // A loop's body is gone through until it touches no new array, so a result must keep its slot.
                let known = self.slots.get(&result).copied();
                let slot =
                    known.unwrap_or_else(|| self.workspace("slot", self.design.kernel.values.ty(result), 1, span));
                self.slots.insert(result, slot);
                let (access, value) =
                    (Access::new(slot, vec![zero], span), self.design.kernel.values.leaf_like(result));
                rename_result(&mut then[0], result, value);
                then.push(Stmt::Store { access: access.clone(), value });
                loads.push(Stmt::Load { result, access });
            }
            let guarded = when(cond, then, span);
            self.append(vec![guarded], |_| Some(Owner::FirstBlock), pending, body);
            self.append(loads, |_| None, pending, body);
        }
    }

    fn append(&mut self, part: Block, owner: impl Fn(ArrayId) -> Option<Owner>, pending: &mut Uses, body: &mut Block) {
        let (mut uses, mut declared) = (Uses::new(), BTreeSet::new());
        walk(&part, &mut |stmt| match stmt {
            Stmt::Declare(array) => _ = declared.insert(*array),
            _ => uses.extend(stmt.access().map(|own| (own.array, stmt.results().is_empty(), owner(own.array)))),
        });
        uses.retain(|own| !declared.contains(&own.0));
        let clashes = |(array, writes, owner): &(ArrayId, bool, Option<Owner>)| {
            pending
                .iter()
                .any(|other| other.0 == *array && (other.1 || *writes) && (owner.is_none() || other.2 != *owner))
        };
        if uses.iter().any(clashes) {
            body.push(self.barrier(Barrier::Card, self.design.kernel.span));
            pending.clear();
        }
        pending.extend(uses);
        body.extend(part);
    }
}

fn rename_result(stmt: &mut Stmt, old: Value, new: Value) {
    let results: Vec<_> = match stmt {
        Stmt::If(branch) => branch.merges.iter_mut().map(|merge| &mut merge.result).collect(),
        Stmt::Loop(looped) => looped.carried.iter_mut().map(|carried| &mut carried.result).collect(),
        _ => Vec::new(),
    };
    results.into_iter().filter(|result| **result == old).for_each(|result| *result = new);
}
