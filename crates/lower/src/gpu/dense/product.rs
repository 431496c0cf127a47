//! A product in tiles. A block of 16 x 16 threads keeps a tile's sums in registers, and brings the factors of a few
//! steps to shared memory while it works on those before. Every sum keeps the order of its steps.

use super::super::{Barrier, Lowering};
use super::{all, index, keeps, length, unit};
use crate::build::{plus_times, rounded_up, when};
use crate::dense::{Region, clipped, tightened};
use loopmill_analysis::dense::{COLUMN, Dense, Limit, Product, ROW, STEP, Statement};
use loopmill_ir::{Access, ArrayId, BinOp, Block, Carried, Cmp, End, If, Loop, Merge, Rewriter, Stmt, Value, Values};
use loopmill_plan::gpu::{Blocking, Over, Spread};

const ACROSS: i64 = Blocking::THREADS_ACROSS as i64;
const THREADS: i64 = ACROSS * ACROSS;
const MOST_BLOCKS: u32 = 8192;
/// A thread's factors lie side by side in so many, and the factors of successive steps begin in other banks.
const PACK: i64 = 4;

struct Tile<'a> {
    dense: &'a Dense,
    product: &'a Product,
    /// Those that may fail here.
    limits: Vec<Limit>,
    region: Region,
    /// A thread's cells along each axis. They lie `ACROSS` apart.
    side: i64,
    /// The steps of a chunk.
    depth: i64,
    /// The thread's place along rows and columns.
    thread: [Value; 2],
    /// For each factor of each side: two chunks.
    shelves: [Vec<ArrayId>; 2],
}

impl Lowering<'_> {
    pub(super) fn product(
        &mut self,
        dense: &Dense,
        (statement, product): (&Statement, &Product),
        regions: &[Region],
        side: i64,
        host: &mut Block,
    ) {
        let (span, size, depth) = (dense.span, ACROSS * side, if side > PACK { 8 } else { 16 });
        let shelves = product.factors.each_ref().map(|factors| {
            let types: Vec<_> = factors.values.iter().map(|&value| self.design.kernel.values.ty(value)).collect();
            types
                .into_iter()
                .map(|ty| self.workspace("factors", ty, 2 * depth * (size + PACK), span))
                .collect::<Vec<_>>()
        });
        let values = &mut self.design.kernel.values;
        let number = index(values, "tile");
        let (count, region) = numbered(values, statement, regions, number, size);
        let mut thread = [BinOp::Div, BinOp::Rem].map(|op| values.binary_int(op, self.design.thread_number, ACROSS));
        if follows(values, &product.cell, dense.axes[ROW]) {
            thread.reverse();
        }
        let is_given =
            |limit: &Limit| [ROW, COLUMN].iter().any(|&axis| dense.pivoted[axis] && limit.keeps_past_step(axis));
        let limits: Vec<Limit> = statement.limits.iter().copied().filter(|limit| !is_given(limit)).collect();
        let narrowed = [ROW, COLUMN, STEP].map(|axis| clipped(values, &limits, axis, &region, false));
        let has_points = narrowed.map(|(lo, hi)| values.compare(Cmp::Lt, lo, hi));
        let (has_points, region) = (all(values, has_points), [region[ROW], region[COLUMN], narrowed[STEP]]);
        let mut body: Block = shelves.iter().flatten().copied().map(Stmt::Declare).collect();
        body.push(when(
            has_points,
            self.sums(&Tile { dense, product, limits, region, side, depth, thread, shelves }),
            span,
        ));
        let spread = Spread { most_blocks: MOST_BLOCKS, ..Spread::of(Over::Tiles, THREADS as u32) };
        self.launch_each((number, count), body, spread, dense, host);
        let sum_bytes = side * side * self.design.kernel.values.ty(product.sum).bytes() as i64;
        self.design.functions.last_mut().into_iter().for_each(|own| own.together = (sum_bytes <= 256).then_some(2));
    }

    fn sums(&mut self, tile: &Tile) -> Block {
        let (span, values) = (tile.dense.span, &mut self.design.kernel.values);
        let (first_chunk, thread) = (values.index(0), self.design.thread_number);
        let (mut body, shelving) = tile.fetch(values, thread, first_chunk);
        let (mut sums, mut cells, ty) = (Vec::new(), Vec::new(), values.ty(tile.product.sum));
        for cell in 0..tile.side * tile.side {
            let ((access, cond), [loaded, result]) =
                (tile.element(values, cell), [(); 2].map(|()| values.leaf(ty, "sum")));
            let merges = vec![Merge { then: loaded, otherwise: values.int(ty, 0), result }];
            let then = vec![Stmt::Load { result: loaded, access: access.clone() }];
            body.push(Stmt::If(If { cond, then, otherwise: Vec::new(), merges, span }));
            sums.push(result);
            cells.push((access, cond));
        }
        let (steps, (sure_from, sure_to)) =
            (tile.region[STEP], clipped(values, &tile.limits, STEP, &tile.region, true));
        let (is_sure, sure) = (values.compare(Cmp::Le, sure_from, steps.0), length(values, (steps.0, sure_to)));
        let (sure, all) = (values.binary_int(BinOp::Div, sure, tile.depth), pieces(values, steps, tile.depth));
        let plain = values.select(is_sure, sure, first_chunk);
        body.extend(shelving);
        body.push(self.barrier(Barrier::Block, span));
        body.push(self.chunks(tile, (first_chunk, plain), true, &mut sums));
        body.push(self.chunks(tile, (plain, all), false, &mut sums));
        body.extend(
            cells
                .into_iter()
                .zip(sums)
                .map(|((access, cond), value)| when(cond, vec![Stmt::Store { access, value }], span)),
        );
        body
    }

    /// The loop over a range of chunks, which gives new `sums`. A chunk that `is_plain` is whole, and needs no tests.
    fn chunks(&mut self, tile: &Tile, (start, end): (Value, Value), is_plain: bool, sums: &mut Vec<Value>) -> Stmt {
        let (span, barrier) = (tile.dense.span, self.barrier(Barrier::Block, tile.dense.span));
        let values = &mut self.design.kernel.values;
        let [chunk, turn] = ["chunk", "turn"].map(|name| index(values, name));
        let coming = values.binary_int(BinOp::Add, chunk, 1);
        let (mut body, shelving) = tile.fetch(values, self.design.thread_number, coming);
        let first = plus_times(values, tile.region[STEP].0, chunk, tile.depth);
        let (step, left) =
            (values.binary(BinOp::Add, first, turn), values.binary(BinOp::Sub, tile.region[STEP].1, first));
        let turns = if is_plain { values.index(tile.depth) } else { values.binary_int(BinOp::Min, left, tile.depth) };
        let mut steps = Loop {
            index: turn,
            start: values.index(0),
            end: End::Before(turns),
            carried: Vec::new(),
            body: Vec::new(),
            span,
        };
        let factors = [ROW, COLUMN].map(|axis| {
            let load = |own: i64| {
                let (own, mut bound) = (values.index(own), Vec::new());
                let place = tile.place(values, tile.thread[axis], own);
                for (&value, &shelf) in tile.product.factors[axis].values.iter().zip(&tile.shelves[axis]) {
                    let result = values.leaf_like(value);
                    steps.body.push(Stmt::Load { result, access: tile.shelved(values, shelf, chunk, turn, place) });
                    bound.push((value, result));
                }
                bound
            };
            (0..tile.side).map(load).collect::<Vec<_>>()
        });
        let mut carried = Vec::new();
        for (cell, sum) in (0..).zip(sums) {
            let [before, current, after, result] = [(); 4].map(|()| values.leaf_like(*sum));
            let ([row, column], own) = (tile.cell(values, cell), [cell / tile.side, cell % tile.side]);
            let bound = [ROW, COLUMN].into_iter().flat_map(|axis| factors[axis][own[axis] as usize].iter().copied());
            let axes = tile.dense.axes.into_iter().zip([row, column, step]);
            let mut rewriter = Rewriter::with(axes.chain(bound).chain([(tile.product.sum, current)]));
            let open = tile.limits.iter().filter(|limit| !is_plain && limit.signs[STEP] != 0);
            let (runs, next) = (keeps(values, open, [row, column, step]), rewriter.value(values, tile.product.next));
            steps.carried.push(Carried {
                initial: before,
                current,
                next: values.select(runs, next, current),
                result: after,
            });
            carried.push(Carried { initial: std::mem::replace(sum, result), current: before, next: after, result });
        }
        self.design.unrolled.extend([(chunk, 1), (turn, if is_plain { tile.depth as u32 } else { 1 })]);
        body.extend([Stmt::Loop(steps)].into_iter().chain(shelving).chain([barrier]));
        Stmt::Loop(Loop { index: chunk, start, end: End::Before(end), carried, body, span })
    }
}

impl Tile<'_> {
    /// The row and the column of one of the thread's cells.
    fn cell(&self, values: &mut Values, cell: i64) -> [Value; 2] {
        [(ROW, cell / self.side), (COLUMN, cell % self.side)].map(|(axis, own)| {
            let first = values.binary(BinOp::Add, self.region[axis].0, self.thread[axis]);
            values.binary_int(BinOp::Add, first, ACROSS * own)
        })
    }

    /// Its element, and whether it has any step.
    fn element(&self, values: &mut Values, cell: i64) -> (Access, Value) {
        let [row, column] = self.cell(values, cell);
        let line = [unit(values, row), unit(values, column), self.region[STEP]];
        let (first, end) = clipped(values, &self.limits, STEP, &line, false);
        let conds = [
            values.compare(Cmp::Lt, row, self.region[ROW].1),
            values.compare(Cmp::Lt, column, self.region[COLUMN].1),
            values.compare(Cmp::Lt, first, end),
            keeps(values, self.limits.iter().filter(|limit| limit.signs[STEP] == 0), [row, column, first]),
        ];
        let mut rewriter = Rewriter::with(self.dense.axes.into_iter().zip([row, column]));
        let subscripts = self.product.cell.subscripts.iter().map(|&at| rewriter.value(values, at)).collect();
        (Access { subscripts, ..self.product.cell }, all(values, conds))
    }

    /// Where in a step's shelf the factor for the cell `own` of the `thread` lies.
    fn place(&self, values: &mut Values, thread: Value, own: Value) -> Value {
        let pack = self.side.min(PACK);
        let [group, within] = [BinOp::Div, BinOp::Rem].map(|op| values.binary_int(op, own, pack));
        let place = plus_times(values, within, thread, pack);
        plus_times(values, place, group, ACROSS * pack)
    }

    /// The row or column, counted from the tile's first, whose factor lies at `place`.
    fn offset_at(&self, values: &mut Values, place: Value) -> Value {
        let pack = self.side.min(PACK);
        let [packs, within] = [BinOp::Div, BinOp::Rem].map(|op| values.binary_int(op, place, pack));
        let [group, thread] = [BinOp::Div, BinOp::Rem].map(|op| values.binary_int(op, packs, ACROSS));
        let own = plus_times(values, within, group, pack);
        plus_times(values, thread, own, ACROSS)
    }

    fn shelved(&self, values: &mut Values, shelf: ArrayId, chunk: Value, turn: Value, place: Value) -> Access {
        let half = values.binary_int(BinOp::And, chunk, 1);
        let line = plus_times(values, turn, half, self.depth);
        Access::new(shelf, vec![plus_times(values, place, line, ACROSS * self.side + PACK)], self.dense.span)
    }

    /// A thread's loads for `chunk`, and its stores of their factors. Past the tile's ends it repeats the last.
    fn fetch(&self, values: &mut Values, thread: Value, chunk: Value) -> (Block, Block) {
        let (mut loads, mut stores, size) = (Vec::new(), Vec::new(), ACROSS * self.side);
        let first = plus_times(values, self.region[STEP].0, chunk, self.depth);
        for (axis, factors) in self.product.factors.iter().enumerate() {
            let along_steps =
                factors.loads.iter().filter_map(Stmt::access).any(|own| follows(values, own, self.dense.axes[STEP]));
            let run = if along_steps { self.depth } else { size };
            let [slow, fast] = [BinOp::Div, BinOp::Rem].map(|op| values.binary_int(op, thread, run));
            for round in 0..size * self.depth / THREADS {
                let slow = values.binary_int(BinOp::Add, slow, round * THREADS / run);
                let (turn, offset, place) = if along_steps {
                    (fast, self.offset_at(values, slow), slow)
                } else {
                    let [own, thread] = [BinOp::Div, BinOp::Rem].map(|op| values.binary_int(op, fast, ACROSS));
                    (slow, fast, self.place(values, thread, own))
                };
                let clamped =
                    [(axis, self.region[axis].0, offset), (STEP, first, turn)].map(|(axis, start, offset)| {
                        let (at, last) = (
                            values.binary(BinOp::Add, start, offset),
                            values.binary_int(BinOp::Sub, self.region[axis].1, 1),
                        );
                        (self.dense.axes[axis], values.binary(BinOp::Min, at, last))
                    });
                let mut rewriter = Rewriter::with(clamped);
                loads.extend(rewriter.block(values, &factors.loads));
                for (&value, &shelf) in factors.values.iter().zip(&self.shelves[axis]) {
                    let access = self.shelved(values, shelf, chunk, turn, place);
                    stores.push(Stmt::Store { access, value: rewriter.value(values, value) });
                }
            }
        }
        (loads, stores)
    }
}

/// How many tiles the `regions` have, and the one with this `number`.
fn numbered(
    values: &mut Values,
    statement: &Statement,
    regions: &[Region],
    number: Value,
    size: i64,
) -> (Value, Region) {
    let (mut count, mut chosen) = (values.index(0), Vec::new());
    for &region in regions {
        let region = tightened(values, statement, region);
        let [down, across] = [ROW, COLUMN].map(|axis| pieces(values, region[axis], size));
        let own: Vec<Value> = region.into_iter().flat_map(<[Value; 2]>::from).chain([across, count]).collect();
        let has_begun = values.compare(Cmp::Le, count, number);
        chosen = if chosen.is_empty() {
            own
        } else {
            own.into_iter().zip(chosen).map(|(a, b)| values.select(has_begun, a, b)).collect()
        };
        let tiles = values.binary(BinOp::Mul, down, across);
        count = values.binary(BinOp::Add, count, tiles);
    }
    let (mut region, own) =
        ([0, 2, 4].map(|at| (chosen[at], chosen[at + 1])), values.binary(BinOp::Sub, number, chosen[7]));
    for (axis, op) in [(ROW, BinOp::Div), (COLUMN, BinOp::Rem)] {
        let skipped = values.binary(op, own, chosen[6]);
        let lo = plus_times(values, region[axis].0, skipped, size);
        let hi = values.binary_int(BinOp::Add, lo, size);
        region[axis] = (lo, values.binary(BinOp::Min, hi, region[axis].1));
    }
    (count, region)
}

/// Whether neighbours along `axis` are neighbours in memory.
fn follows(values: &Values, access: &Access, axis: Value) -> bool {
    values.leaves(access.subscripts.last().copied()).contains(&axis)
}

fn pieces(values: &mut Values, range: (Value, Value), size: i64) -> Value {
    let length = length(values, range);
    rounded_up(values, length, size)
}
