//! All pairs. A block brings a tile of the inner loop's data to shared memory, and each thread then takes several
//! cells through it at once. Every cell keeps the order of its trips.

use super::{Barrier, Lowering};
use crate::build::{plus_times, rounded_up, when};
use loopmill_analysis::ReduceOp;
use loopmill_ir::{Access, BinOp, Block, Carried, Cmp, End, Loop, Rewriter, Span, Stmt, Type, Value, Values};
use loopmill_plan::gpu::pairs::{Pairs, TRIPS_A_TILE};
use loopmill_plan::gpu::{Nest, Spread};
use std::collections::BTreeMap;

/// The pairs in one trip of the generated loop.
const UNROLLED_PAIRS: u32 = 32;

impl Lowering<'_> {
    /// A loop with a trip for each block.
    pub(super) fn pairs(&mut self, nest: &Nest, spread: Spread) -> Loop {
        let pairs = Pairs::of(self.analysis, nest).expect("the plan has only such pairs");
        let (last, threads, span) = (nest.innermost(), i64::from(spread.threads), nest.loops[0].span);
        let (trips, a_block, mut body) = (self.trips(last), threads * i64::from(spread.lanes), Vec::new());
        let values = &mut self.design.kernel.values;
        let (group, bound) = (values.leaf(Type::I64, "group"), last.bound().expect("an independent loop is counted"));
        let first = plus_times(values, last.start, group, a_block);
        let (first, highest) =
            (values.binary(BinOp::Add, first, self.design.thread_number), values.binary_int(BinOp::Sub, bound, 1));
        let cells: Vec<Value> =
            (0..spread.lanes).map(|lane| values.binary_int(BinOp::Add, first, threads * i64::from(lane))).collect();
        // Threads past the end repeat the last cell, since all must help with the tiles.
        let clamped =
            cells.iter().map(|&cell| Rewriter::with([(last.index, values.binary(BinOp::Min, cell, highest))]));
        let mut lanes: Vec<Rewriter> = clamped.collect();
        lanes.iter_mut().for_each(|lane| body.extend(lane.block(values, &pairs.before)));
        self.through_tiles(&pairs, &mut lanes, threads, &mut body);
        body.push(self.barrier(Barrier::Block, span));
        let values = &mut self.design.kernel.values;
        for (mut lane, cell) in lanes.into_iter().zip(cells) {
            let (cond, then) = (values.compare(Cmp::Lt, cell, bound), lane.block(values, &pairs.after));
            body.push(when(cond, then, span));
        }
        let groups = counted(values, group, trips, a_block, span);
        let outer = nest.loops[..nest.loops.len() - 1].iter().map(|own| Loop {
            body: Vec::new(),
            carried: Vec::new(),
            ..**own
        });
        let order: Vec<Loop> = outer.chain([groups]).collect();
        self.counted_as_one(&order, Loop { body, carried: Vec::new(), ..order[0] })
    }

    /// Appends the inner loop for all `lanes`, which then know its results.
    fn through_tiles(&mut self, pairs: &Pairs, lanes: &mut [Rewriter], threads: i64, body: &mut Block) {
        let (inner, span, trips) = (&pairs.inner, pairs.inner.span, self.trips(&pairs.inner));
        let [tile, slot] = ["tile", "slot"].map(|name| self.design.kernel.values.leaf(Type::I64, name));
        let (places, values) = (self.shelves(pairs, slot, body), &mut self.design.kernel.values);
        let mut tiles = counted(values, tile, trips, TRIPS_A_TILE, span);
        let (first, zero) = (plus_times(values, inner.start, tile, TRIPS_A_TILE), values.index(0));
        let (trip, done) = (values.binary(BinOp::Add, first, slot), values.binary_int(BinOp::Mul, tile, TRIPS_A_TILE));
        let left = values.binary(BinOp::Sub, trips, done);
        let count = values.binary_int(BinOp::Min, left, TRIPS_A_TILE);

        let stores =
            places.iter().zip(&pairs.terms).map(|(access, &value)| Stmt::Store { access: access.clone(), value });
        let fill: Block = pairs.common.iter().cloned().chain(stores).collect();
        let (mut fills, last) = (Vec::new(), values.binary_int(BinOp::Sub, count, 1));
        for skipped in (0..TRIPS_A_TILE).step_by(threads as usize) {
            // Threads past the end repeat the last trip, so that no test keeps their loads apart.
            let own = values.binary_int(BinOp::Add, self.design.thread_number, skipped);
            let own = values.binary(BinOp::Min, own, last);
            fills.extend(
                Rewriter::with([(slot, own), (inner.index, values.binary(BinOp::Add, first, own))])
                    .block(values, &fill),
            );
        }

        let mut slots =
            Loop { index: slot, start: zero, end: End::Before(count), carried: Vec::new(), body: Vec::new(), span };
        lanes.iter_mut().for_each(|lane| lane.bind(inner.index, trip));
        for (access, &term) in places.into_iter().zip(&pairs.terms) {
            let result = values.leaf_like(term);
            slots.body.push(Stmt::Load { result, access });
            lanes.iter_mut().for_each(|lane| lane.bind(term, result));
        }
        for lane in lanes.iter_mut() {
            let leaves = inner.carried.iter().map(|own| [(); 4].map(|()| values.leaf_like(own.current)));
            let leaves: Vec<[Value; 4]> = leaves.collect();
            inner.carried.iter().zip(&leaves).for_each(|(own, leaves)| lane.bind(own.current, leaves[0]));
            slots.body.extend(lane.block(values, &inner.body));
            for (own, [current, after_tile, before_tile, result]) in inner.carried.iter().zip(leaves) {
                let (initial, next) = (lane.value(values, own.initial), lane.value(values, own.next));
                slots.carried.push(Carried { initial: before_tile, current, next, result: after_tile });
                tiles.carried.push(Carried { initial, current: before_tile, next: after_tile, result });
                lane.bind(own.result, result);
            }
        }
        self.design.unrolled.insert(slot, (UNROLLED_PAIRS / lanes.len() as u32).max(1));
        let mut slots = vec![Stmt::Loop(slots)];
        let mut reductions = self.analysis.role(inner).reductions().iter();
        if self.plan.refines
            && reductions.len() > 0
            && reductions.all(|own| own.op == Some(ReduceOp::Binary(BinOp::Add)))
        {
            self.quicken_roots(&mut slots);
        }
        let [emptied, filled] = [(); 2].map(|()| vec![self.barrier(Barrier::Block, span)]);
        tiles.body = [emptied, fills, filled, slots].concat();
        body.push(Stmt::Loop(tiles));
    }

    /// Where each term of the trip `slot` waits. Those of one type lie together, so that one load takes several.
    fn shelves(&mut self, pairs: &Pairs, slot: Value, body: &mut Block) -> Vec<Access> {
        let types: Vec<Type> = pairs.terms.iter().map(|&term| self.design.kernel.values.ty(term)).collect();
        let (mut arrays, span) = (BTreeMap::new(), pairs.inner.span);
        let shelve = |(at, &ty): (usize, &Type)| {
            let alike = |types: &[Type]| types.iter().filter(|&&own| own == ty).count();
            let width = alike(&types).next_power_of_two() as i64;
            let array = *arrays.entry(ty).or_insert_with(|| self.workspace("common", ty, TRIPS_A_TILE * width, span));
            let own = self.design.kernel.values.index(alike(&types[..at]) as i64);
            Access::new(array, vec![plus_times(&mut self.design.kernel.values, own, slot, width)], span)
        };
        let places = types.iter().enumerate().map(shelve).collect();
        body.extend(arrays.into_values().map(Stmt::Declare));
        places
    }
}

/// An empty loop over the pieces of this `size` that so many `trips` make.
fn counted(values: &mut Values, index: Value, trips: Value, size: i64, span: Span) -> Loop {
    let end = End::Before(rounded_up(values, trips, size));
    Loop { index, start: values.index(0), end, carried: Vec::new(), body: Vec::new(), span }
}
