//! Where local arrays lie: with a thread, or in the one allocation that a kernel gets.

use super::Lowering;
use loopmill_ir::{ArrayId, Stmt, Storage, walk_mut};
use loopmill_plan::gpu::{LARGEST_PRIVATE_BYTES, Over};
use std::collections::BTreeMap;

/// The first holds the fault record.
const ALIGNMENT: u64 = 256;
/// A pack may end so far past its array.
const SLACK: u64 = 16;

/// Who has a copy of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Copies {
    EachBlock,
    EachThread,
}

impl Lowering<'_> {
    pub(super) fn place_declared(&mut self, function: usize) {
        let (mut body, mut copies) = (std::mem::take(&mut self.functions[function].body), BTreeMap::new());
        let owner = if self.functions[function].threads == 1 { Copies::EachThread } else { Copies::EachBlock };
        self.place(&mut body, owner, &mut copies);
        (self.functions[function].body, self.functions[function].copies) = (body, copies);
    }

    /// Each declaration gets an array of its own, since copies of one statement may be planned differently.
    fn place(&mut self, block: &mut [Stmt], owner: Copies, copies: &mut BTreeMap<ArrayId, Copies>) {
        for at in 0..block.len() {
            if let Stmt::Declare(old) = block[at] {
                let new = self.twin(old);
                block[at] = Stmt::Declare(new);
                walk_mut(&mut block[at..], &mut |stmt| {
                    stmt.access_mut().into_iter().filter(|own| own.array == old).for_each(|own| own.array = new);
                });
                if owner == Copies::EachBlock || self.bytes(new) > LARGEST_PRIVATE_BYTES as u64 {
                    copies.insert(new, owner);
                }
            }
            let schedule = block[at].as_loop().and_then(|looped| self.schedules.get(&looped.index));
            let owner = schedule.filter(|own| own.spread.over != Over::Blocks).map_or(owner, |_| Copies::EachThread);
            block[at].blocks_mut().into_iter().for_each(|inner| self.place(inner, owner, copies));
        }
    }

    /// The offset of each array in the workspace, and its size.
    pub(super) fn lay_out(&self) -> (BTreeMap<ArrayId, u64>, u64) {
        let (mut offsets, mut end) = (BTreeMap::new(), ALIGNMENT);
        for function in &self.functions {
            for &array in function.arrays.iter().filter(|&&array| self.kernel[array].storage == Storage::Local) {
                let copies = match function.copies.get(&array) {
                    None => 1,
                    Some(Copies::EachBlock) => function.most_blocks.into(),
                    Some(Copies::EachThread) => u64::from(function.most_blocks) * u64::from(function.threads),
                };
                offsets.entry(array).or_insert_with(|| {
                    let (offset, bytes) = (end, self.bytes(array).saturating_mul(copies).min(1 << 50));
                    end += (bytes + SLACK).next_multiple_of(ALIGNMENT);
                    offset
                });
            }
        }
        (offsets, end)
    }

    fn bytes(&self, array: ArrayId) -> u64 {
        let length = self.kernel.length(array, &self.fixed).expect("every array's size is compiled in");
        length.unsigned_abs().saturating_mul(self.kernel[array].element.bytes() as u64)
    }
}
