//! Where local arrays lie: with a thread, in shared memory, or in the one allocation that a kernel gets.

use super::Lowering;
use loopmill_ir::{ArrayId, Stmt, Storage, walk, walk_mut};
use loopmill_plan::gpu::{LARGEST_COPIES_BYTES, LARGEST_PRIVATE_BYTES, Over, Scatter, WARP, block_shared_bytes};
use std::collections::BTreeMap;

/// The first holds the fault record.
const ALIGNMENT: u64 = 256;
/// A pack may end so far past its array.
const SLACK: u64 = 16;
/// Shared memory is left for as many blocks as keep a multiprocessor busy.
const BUSY_THREADS: u32 = 1024;

/// Who has a copy of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Copies {
    EachBlock,
    EachThread,
}

/// How a loop's stores reach an array that its trips share.
#[derive(Clone, Copy, Debug)]
pub struct Scattered {
    pub scatter: Scatter,
    /// A block first gathers in so many copies, which lie interleaved at `offset` in its shared memory.
    pub copies: u32,
    pub offset: u64,
}

impl Lowering<'_> {
    pub(super) fn place_declared(&mut self, function: usize) {
        let (mut body, mut copies) = (std::mem::take(&mut self.design.functions[function].body), BTreeMap::new());
        let owner = if self.design.functions[function].threads == 1 { Copies::EachThread } else { Copies::EachBlock };
        self.place(&mut body, owner, &mut copies);
        (self.design.functions[function].body, self.design.functions[function].copies) = (body, copies);
        self.share_out(function);
    }

    /// Shared memory goes to the tiles of wavefronts, then to scatters and to a block's arrays as far as it reaches.
    fn share_out(&mut self, at: usize) {
        let (function, mut end, mut scattering) = (&self.design.functions[at], 0, Vec::new());
        walk(&function.body, &mut |stmt| {
            let Stmt::Loop(looped) = stmt else { return };
            if let Some(waving) = self.design.waves.get(&looped.index) {
                end = waving
                    .cell(&self.design.kernel.values, looped)
                    .0
                    .shared_bytes(&self.design.kernel, &waving.wave)
                    .max(end);
            }
            let ends = [Some(looped.start), looped.bound()].map(|own| self.design.kernel.values.int_of(own?));
            let cells = ends[0].zip(ends[1]).map_or(0, |(start, bound)| bound.saturating_sub(start).max(0) as u64);
            let arrays = self.design.scatters.get(&looped.index).into_iter().flatten();
            scattering
                .extend(arrays.filter(|own| own.1.scatter != Scatter::Marks).map(|own| (looped.index, *own.0, cells)));
        });
        let blocks =
            self.design.kernel.values.int_of(function.blocks).map_or(function.most_blocks, |blocks| blocks as u32);
        let together = blocks.div_ceil(self.plan.multiprocessors).min(BUSY_THREADS / function.threads.max(4 * WARP));
        let room = block_shared_bytes(self.plan.shared_bytes, together.max(1));
        let mut take = |bytes: u64| {
            let offset = Some(end).filter(|&offset| offset.saturating_add(bytes) <= room)?;
            end += bytes.next_multiple_of(SLACK);
            Some(offset)
        };
        for (index, array, cells) in scattering {
            let (bytes, element) = (self.bytes(array).max(1), self.design.kernel[array].element.bytes() as u64);
            let most = (LARGEST_COPIES_BYTES / bytes).min(cells / u64::from(blocks) * element / bytes).min(WARP.into());
            let copies = most.checked_ilog2().map(|bits| 1 << bits);
            let placed = copies.and_then(|copies| Some((copies, take(bytes * u64::from(copies))?)));
            if let (Some(placed), Some(own)) =
                (placed, self.design.scatters.get_mut(&index).and_then(|own| own.get_mut(&array)))
            {
                (own.copies, own.offset) = placed;
            }
        }
        let of_blocks = self.design.functions[at].copies.iter().filter(|own| *own.1 == Copies::EachBlock);
        let shared: BTreeMap<_, _> =
            of_blocks.filter_map(|(&array, _)| Some((array, take(self.bytes(array))?))).collect();
        let function = &mut self.design.functions[at];
        function.copies.retain(|array, _| !shared.contains_key(array));
        (function.shared, function.shared_bytes) = (shared, end);
    }

    /// Each declaration gets an array of its own, since copies of one statement may be planned differently.
    fn place(&mut self, block: &mut [Stmt], owner: Copies, copies: &mut BTreeMap<ArrayId, Copies>) {
        for at in 0..block.len() {
            if let Stmt::Declare(old) = block[at] {
                let new = self.twin(old);
                block[at] = Stmt::Declare(new);
                walk_mut(&mut block[at..], &mut |stmt| {
                    stmt.access_mut().into_iter().filter(|own| own.array == old).for_each(|own| own.array = new);
                    if let Some(scatters) =
                        stmt.as_loop().and_then(|looped| self.design.scatters.get_mut(&looped.index))
                    {
                        let renamed = scatters.remove(&old);
                        scatters.extend(renamed.map(|scattered| (new, scattered)));
                    }
                });
                if owner == Copies::EachBlock || self.bytes(new) > LARGEST_PRIVATE_BYTES as u64 {
                    copies.insert(new, owner);
                }
            }
            let schedule = block[at].as_loop().and_then(|looped| self.design.schedules.get(&looped.index));
            let owner = schedule
                .filter(|own| matches!(own.spread.over, Over::Grid | Over::Team))
                .map_or(owner, |_| Copies::EachThread);
            block[at].blocks_mut().into_iter().for_each(|inner| self.place(inner, owner, copies));
        }
    }

    /// The offset of each array in the workspace, and its size.
    pub(super) fn lay_out(&self) -> (BTreeMap<ArrayId, u64>, u64) {
        let (mut offsets, mut end) = (BTreeMap::new(), ALIGNMENT);
        for function in &self.design.functions {
            for &array in function.arrays.iter().filter(|&&array| self.design.kernel[array].storage == Storage::Local) {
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
        let length = self.design.kernel.length(array, &self.design.fixed).expect("every array's size is compiled in");
        length.unsigned_abs().saturating_mul(self.design.kernel[array].element.bytes() as u64)
    }
}
