//! Where local arrays lie: with a thread, in shared memory, or in the one allocation that a kernel gets.

use super::number::Number;
use super::{Design, Function, Lowering};
use loopmill_ir::{ArrayId, Stmt, Storage, Value, walk, walk_mut};
use loopmill_plan::gpu::{
    LARGEST_COPIES_BYTES, LARGEST_PRIVATE_BYTES, Over, Scatter, Spread, WARP, block_shared_bytes,
};
use std::collections::BTreeMap;

/// The first holds the fault record.
const ALIGNMENT: i64 = 256;
/// A pack may end so far past its array.
const SLACK: u64 = 16;
/// Shared memory is left for as many blocks as keep a multiprocessor busy.
const BUSY_THREADS: u32 = 1024;
/// What the copies of local arrays whose sizes are open may take together, unless one block needs more.
const OPEN_COPIES_BYTES: i64 = 1 << 30;
/// No card has so much, and sums of such sizes do not overflow.
const LARGEST_BYTES: i64 = 1 << 50;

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
    /// The elements of each. A longer array is gathered into directly.
    pub room: i64,
    pub offset: u64,
}

impl Design {
    pub fn shared_bytes(&self, function: &Function) -> u64 {
        function.pass.map_or(function.shared_bytes, |(stream, pass)| {
            let streaming = &self.streams[stream];
            streaming.passes[pass].shared_bytes(&streaming.flow, &streaming.stream) as u64
        })
    }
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
            let ends = [Some(looped.start), looped.bound()].map(|own| self.planned(own?));
            let cells = ends[0].zip(ends[1]).map_or(0, |(start, bound)| bound.saturating_sub(start).max(0) as u64);
            let arrays = self.design.scatters.get(&looped.index).into_iter().flatten();
            scattering
                .extend(arrays.filter(|own| own.1.scatter != Scatter::Marks).map(|own| (looped.index, *own.0, cells)));
        });
        let blocks = self.planned(function.blocks).map_or(function.most_blocks, |blocks| blocks as u32);
        let together = blocks.div_ceil(self.plan.multiprocessors).min(BUSY_THREADS / function.threads.max(4 * WARP));
        let room = block_shared_bytes(self.plan.shared_bytes, together.max(1));
        let mut take = |bytes: u64| {
            let offset = Some(end).filter(|&offset| offset.saturating_add(bytes) <= room)?;
            end += bytes.next_multiple_of(SLACK);
            Some(offset)
        };
        for (index, array, cells) in scattering {
            let element = self.design.kernel[array].element.bytes() as u64;
            let planned = self.design.kernel.length(array, &self.analysis.sizes.known);
            let planned = planned.unwrap_or(LARGEST_BYTES).min(LARGEST_BYTES);
            let bytes = (planned as u64 * element).max(1);
            let most = (LARGEST_COPIES_BYTES / bytes).min(cells / u64::from(blocks) * element / bytes).min(WARP.into());
            let copies = most.checked_ilog2().map(|bits| 1 << bits);
            let placed = copies.and_then(|copies| {
                let room = self.bytes(array).map_or(LARGEST_COPIES_BYTES / u64::from(copies), |_| bytes);
                Some((copies, (room / element) as i64, take(room * u64::from(copies))?))
            });
            if let (Some(placed), Some(own)) =
                (placed, self.design.scatters.get_mut(&index).and_then(|own| own.get_mut(&array)))
            {
                (own.copies, own.room, own.offset) = placed;
            }
        }
        let of_blocks = self.design.functions[at].copies.iter().filter(|own| *own.1 == Copies::EachBlock);
        let shared: BTreeMap<_, _> =
            of_blocks.filter_map(|(&array, _)| Some((array, take(self.bytes(array)?)?))).collect();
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
                if owner == Copies::EachBlock
                    || self.bytes(new).is_none_or(|bytes| bytes > LARGEST_PRIVATE_BYTES as u64)
                {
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

    /// How many blocks can have their copies of what `cell` declares, if that hangs on the sizes of a call.
    pub(super) fn blocks_with_room(&mut self, cell: &[Stmt], spread: Spread) -> Option<Value> {
        let busy = (2 * self.plan.multiprocessors * BUSY_THREADS / spread.threads).min(spread.most_blocks);
        let mut open = Vec::new();
        walk(cell, &mut |stmt| match *stmt {
            Stmt::Declare(array) if self.bytes(array).is_none() => open.push((array, cell.contains(stmt))),
            _ => {}
        });
        let bytes = open.into_iter().map(|(array, is_outermost)| {
            let owners = if spread.over == Over::Blocks && is_outermost { 1 } else { spread.threads.into() };
            Number::of(self.length(array)) * (owners * self.design.kernel[array].element.bytes() as i64)
        });
        let room = Number::from(OPEN_COPIES_BYTES) / bytes.reduce(|all, own| all + own)?.max(1);
        Some(room.min(i64::from(busy)).max(1).value(&mut self.design.kernel.values))
    }

    /// The offset of each array in the workspace, and its size.
    pub(super) fn lay_out(&mut self) -> (BTreeMap<ArrayId, Value>, Value) {
        let mut copies = Vec::new();
        for function in &self.design.functions {
            let blocks = Number::of(function.copied_blocks);
            for &array in function.arrays.iter().filter(|&&array| self.design.kernel[array].storage == Storage::Local) {
                copies.push(match function.copies.get(&array) {
                    None => (array, 1.into()),
                    Some(Copies::EachBlock) => (array, blocks.clone()),
                    Some(Copies::EachThread) => (array, blocks.clone() * i64::from(function.threads)),
                });
            }
        }
        let (mut offsets, mut end) = (BTreeMap::new(), self.design.kernel.values.index(ALIGNMENT));
        for (array, copies) in copies {
            offsets.entry(array).or_insert_with(|| {
                let each = copies * self.design.kernel[array].element.bytes() as i64;
                let bytes = Number::of(self.length(array)).min(Number::from(LARGEST_BYTES) / each.clone()) * each;
                let next = (bytes + SLACK as i64).pieces(ALIGNMENT) * ALIGNMENT + end;
                std::mem::replace(&mut end, next.value(&mut self.design.kernel.values))
            });
        }
        (offsets, end)
    }

    /// If they are the same in every call.
    fn bytes(&self, array: ArrayId) -> Option<u64> {
        let length = self.design.kernel.length(array, &self.design.fixed)?;
        Some(length.unsigned_abs().saturating_mul(self.design.kernel[array].element.bytes() as u64))
    }
}
