//! A stream as launches: its passes in order, and then what its steps do with their reductions.

use super::cell::{StageCells, Within};
use super::spread::{FINISHING_THREADS, MOST_FINISHING_BLOCKS};
use super::{Lowering, Schedule};
use crate::build::defining;
use loopmill_analysis::{Chain, ReduceOp};
use loopmill_ir::{Access, ArrayId, BinOp, Block, Cmp, End, If, Kernel, Loop, Span, Stmt, Type, Value, walk};
use loopmill_plan::gpu::stream::{Cuboid, Flow, Itinerary, Runs, Stream, Tiles, Visit};
use loopmill_plan::gpu::{Over, Spread};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug)]
pub struct Streaming {
    pub stream: Stream,
    pub flow: Flow,
    pub itinerary: Itinerary,
    pub tiles: Tiles,
    /// For each stage.
    pub cells: Vec<StageCells>,
    /// For each field.
    pub homes: Vec<Home>,
    pub interior: Option<Cuboid>,
    /// The time loop's index, and its first value.
    pub time: Option<(Value, i64)>,
    /// A leaf for the number of steps before a pass.
    pub steps_done: Value,
}

/// Where a field lies. The leaves are set for each pass.
#[derive(Clone, Debug)]
pub struct Home {
    /// Its array, and then the spares that it moves through.
    pub copies: Vec<ArrayId>,
    /// The copies that a pass finds it in and leaves it in.
    pub from: Value,
    pub to: Value,
    /// Whether an output that stays in place is stored.
    pub kept: Value,
}

impl Streaming {
    /// The stages of a pass.
    pub fn stages(&self, pass: usize) -> BTreeSet<usize> {
        self.itinerary.passes[pass].instances.iter().map(|instance| instance.stage).collect()
    }

    /// The fields that a pass has in registers.
    pub fn fields(&self, pass: usize) -> BTreeSet<usize> {
        self.itinerary.passes[pass].versions.iter().map(|version| version.field).collect()
    }

    /// The arrays that a pass may store to.
    pub fn written(&self, pass: usize) -> BTreeSet<ArrayId> {
        let mut written: BTreeSet<_> =
            self.bodies(pass).into_iter().flat_map(|body| Kernel::written_by(body)).collect();
        written.extend(self.itinerary.passes[pass].outputs.iter().flat_map(|own| &self.homes[own.field].copies));
        written.extend(self.stages(pass).iter().flat_map(|&stage| &self.cells[stage].totals).map(|own| own.partials));
        written
    }

    pub(super) fn bodies(&self, pass: usize) -> Vec<&Block> {
        let mut bodies = Vec::new();
        for cells in self.stages(pass).into_iter().map(|stage| &self.cells[stage]) {
            bodies.push(&cells.anywhere.body);
            if let Within::Everywhere(cell) = &cells.within {
                bodies.push(&cell.body);
            }
        }
        bodies
    }

    /// The values that a pass uses outside its cells.
    pub(super) fn roots(&self, pass: usize) -> Vec<Value> {
        let homes = self.fields(pass).into_iter().map(|field| &self.homes[field]);
        let guarded = self.stages(pass).into_iter().filter(|&stage| self.flow.parts[stage].runs == Runs::Sometimes);
        let guards = guarded.map(|stage| self.cells[stage].guard);
        homes.flat_map(|home| [home.from, home.to, home.kept]).chain(guards).chain([self.steps_done]).collect()
    }

    /// The leaves that cells are given.
    pub(super) fn cell_leaves(&self) -> BTreeSet<Value> {
        let mut leaves: BTreeSet<Value> = self.time.iter().map(|time| time.0).collect();
        for cells in &self.cells {
            leaves.extend(cells.coordinates.iter().flatten());
            leaves.extend(cells.anywhere.window.iter().map(|own| own.0));
            if let Within::Everywhere(cell) = &cells.within {
                leaves.extend(cell.window.iter().map(|own| own.0));
            }
        }
        leaves
    }

    /// The arrays that a pass has in memory.
    pub(super) fn arrays(&self, pass: usize) -> BTreeSet<ArrayId> {
        let mut arrays: BTreeSet<ArrayId> = self.bodies(pass).into_iter().flat_map(|b| Kernel::touched_by(b)).collect();
        arrays.extend(self.fields(pass).into_iter().flat_map(|field| &self.homes[field].copies));
        for cells in self.stages(pass).into_iter().map(|stage| &self.cells[stage]) {
            arrays.retain(|array| !cells.own.contains(array) && cells.totals.iter().all(|own| own.running != *array));
            arrays.extend(cells.totals.iter().map(|total| total.partials));
        }
        arrays
    }
}

impl Lowering<'_> {
    /// Launches the passes. Gives the statements that then define the chain's results, for a single block.
    pub(super) fn stream(&mut self, stream: &Stream, host: &mut Block) -> Block {
        let chain = &self.analysis.chains[stream.chain];
        let streaming = self.streaming(chain, stream);
        let blocks = streaming.tiles.blocks(&streaming.flow, &stream.shape);
        let (first_function, count) = (self.functions.len(), self.kernel.values.index(blocks));
        for pass in 0..streaming.itinerary.passes.len() {
            let function = self.function(Vec::new(), (count, blocks as u32), stream.shape.threads(), chain.span);
            self.functions[function].pass = Some((self.streams.len(), pass));
        }
        let Itinerary { cycle, cycles, tail, .. } = &streaming.itinerary;
        let (index, start) = (self.kernel.values.leaf(Type::I64, "cycle"), self.kernel.values.index(0));
        let body = self.visits(&streaming, cycle, (index, 0), first_function);
        let (end, span) = (self.kernel.values.index(*cycles), chain.span);
        host.push(Stmt::Loop(Loop { index, start, end: End::Before(end), carried: Vec::new(), body, span }));
        host.extend(self.visits(&streaming, tail, (end, *cycles), first_function));
        let epilogue = self.epilogue(chain, &streaming, host);
        self.streams.push(streaming);
        epilogue
    }

    fn streaming(&mut self, chain: &Chain, stream: &Stream) -> Streaming {
        let flow = Flow::of(self.analysis, chain, self.plan.exact).expect("the plan streams only such chains");
        let itinerary = Itinerary::of(&flow, stream.depth, stream.ahead);
        let tiles = Tiles::of(&flow, itinerary.halo(), &stream.shape, stream.chunk).expect("the plan's tiles fit");
        let (partials, mut interior) = (flow.steps * tiles.warps(&flow, &stream.shape), flow.grid.clone());
        let cells = (0..chain.stages.len())
            .map(|at| self.cells((chain, &flow, at), partials, stream.interior.then_some(&mut interior)))
            .collect();
        let (moves, mut spares, mut homes) = (itinerary.moves(), BTreeMap::new(), Vec::new());
        for (at, field) in chain.fields.iter().enumerate() {
            let mut copies = vec![field.array];
            for spare in 0..moves.get(&at).map_or(0, |moves| 1 + moves % 2) {
                copies.push(*spares.entry((field.array, spare)).or_insert_with(|| self.twin(field.array)));
            }
            let [from, to] = ["from", "to"].map(|name| self.kernel.values.leaf(Type::I64, name));
            homes.push(Home { copies, from, to, kept: self.kernel.values.leaf(Type::Bool, "kept") });
        }
        let start = |start| self.kernel.values.evaluate_int(start, &self.fixed).unwrap_or_default();
        let time = chain.time.as_ref().map(|time| (time.index, start(time.start)));
        let interior = Some(interior).filter(|interior| stream.interior && !interior.is_empty());
        let steps_done = self.kernel.values.leaf(Type::I64, "steps_done");
        Streaming { stream: *stream, flow, itinerary, tiles, cells, homes, interior, time, steps_done }
    }

    /// The launches of `visits`, after so many `cycles`. Their steps are counted from those of the `skipped` cycles.
    fn visits(
        &mut self,
        streaming: &Streaming,
        visits: &[Visit],
        (cycles, skipped): (Value, i64),
        first: usize,
    ) -> Block {
        let itinerary = &streaming.itinerary;
        let moves = |visits: &[Visit], field: usize| {
            let outputs = visits.iter().flat_map(|visit| &itinerary.passes[visit.pass].outputs);
            outputs.filter(|output| output.moves && output.field == field).count() as i64
        };
        let mut block = Vec::new();
        for (at, visit) in visits.iter().enumerate() {
            let step = visit.step - skipped * itinerary.steps_a_cycle;
            let mut leaves = vec![(streaming.steps_done, self.affine(cycles, itinerary.steps_a_cycle, step))];
            for (field, home) in streaming.fields(visit.pass).into_iter().map(|own| (own, &streaming.homes[own])) {
                let [from, to] = [at, at + 1].map(|done| {
                    let made = self.affine(cycles, moves(&itinerary.cycle, field), moves(&visits[..done], field));
                    self.copy_after(made, home.copies.len())
                });
                let kept = self.kernel.values.bool(visit.kept.contains(&field));
                leaves.extend([(home.from, from), (home.to, to), (home.kept, kept)]);
            }
            let span = self.functions[first].span;
            let (set, launch) = (defining(&mut self.kernel.values, leaves, span), self.launch(first + visit.pass));
            // A scope of its own, since every visit defines the same leaves.
            let (cond, then) = (self.kernel.values.bool(true), set.into_iter().chain([launch]).collect());
            block.push(Stmt::If(If { cond, then, otherwise: Vec::new(), merges: Vec::new(), span }));
        }
        block
    }

    fn affine(&mut self, value: Value, times: i64, plus: i64) -> Value {
        let product = self.kernel.values.binary_int(BinOp::Mul, value, times);
        self.kernel.values.binary_int(BinOp::Add, product, plus)
    }

    /// The copy that holds a field after so many `moves`. With three copies, an odd number of moves ends at home.
    fn copy_after(&mut self, moves: Value, copies: usize) -> Value {
        let values = &mut self.kernel.values;
        if copies < 3 {
            return values.binary_int(BinOp::Rem, moves, 2);
        }
        let (two, later) = (values.index(2), values.binary_int(BinOp::Add, moves, 1));
        let (is_early, early) = (values.compare(Cmp::Lt, moves, two), values.binary_int(BinOp::Mul, moves, 2));
        let later = values.binary_int(BinOp::Rem, later, 2);
        values.select(is_early, early, later)
    }

    /// What the steps do beside their stages, all of them after the last pass.
    fn epilogue(&mut self, chain: &Chain, streaming: &Streaming, host: &mut Block) -> Block {
        let (span, steps) = (chain.span, streaming.flow.steps);
        let warps = streaming.tiles.warps(&streaming.flow, &streaming.stream.shape);
        let (step, count) = (self.kernel.values.leaf(Type::I64, "step"), self.kernel.values.index(warps));
        let (mut totals, mut body) = (BTreeMap::new(), Vec::new());
        for (stage, cells) in chain.stages.iter().zip(&streaming.cells) {
            for ((carried, reduction), total) in stage.reductions.iter().zip(&cells.totals) {
                let values = &mut self.kernel.values;
                let ends = (values.constant(total.op.identity(reduction.ty)), values.leaf_like(carried.result));
                body.push(self.total(total.op, ends, count, |this, warp| {
                    let first = this.kernel.values.binary_int(BinOp::Mul, step, warps);
                    Access::new(total.partials, vec![this.kernel.values.binary(BinOp::Add, first, warp)], span)
                }));
                let array = self.workspace("totals", reduction.ty, steps, span);
                body.push(Stmt::Store { access: Access::new(array, vec![step], span), value: ends.1 });
                totals.insert(carried.result, (array, total.op));
            }
        }
        if !body.is_empty() {
            host.push(self.each_step(step, steps, body, span));
        }
        let mut has_effects = chain.time.as_ref().is_none_or(|time| !time.carried.is_empty());
        walk(&chain.epilogue, &mut |stmt| has_effects |= matches!(stmt, Stmt::Store { .. } | Stmt::Require(_)));
        let values = &mut self.kernel.values;
        let done = chain.time.as_ref().map(|time| values.binary(BinOp::Sub, time.index, time.start));
        let (done, mut body) = (done.unwrap_or_else(|| values.index(0)), chain.epilogue.clone());
        self.fill_in(&mut body, &totals, done);
        match &chain.time {
            _ if !has_effects => Vec::new(),
            Some(time) => {
                let (end, carried) = (End::Before(time.bound), time.carried.clone());
                vec![Stmt::Loop(Loop { index: time.index, start: time.start, end, carried, body, span })]
            }
            None => body,
        }
    }

    /// A launch in which a block runs `body` for each value of `index`.
    fn each_step(&mut self, index: Value, steps: i64, body: Block, span: Span) -> Stmt {
        let (threads, most_blocks) = (FINISHING_THREADS, MOST_FINISHING_BLOCKS);
        let spread = Spread { over: Over::Blocks, loops: 1, fastest: 0, grain: 1, threads, lanes: 1, most_blocks };
        self.schedules.insert(index, Schedule { spread, gather: Vec::new() });
        let [start, end, blocks] = [0, steps, steps.min(most_blocks.into())].map(|at| self.kernel.values.index(at));
        let looped = Loop { index, start, end: End::Before(end), carried: Vec::new(), body, span };
        let function = self.function(vec![Stmt::Loop(looped)], (blocks, most_blocks), threads, span);
        self.launch(function)
    }

    /// Replaces the empty loops that stand for stages by their results in the step after `done`.
    fn fill_in(&mut self, block: &mut Block, totals: &BTreeMap<Value, (ArrayId, ReduceOp)>, done: Value) {
        for mut stmt in std::mem::take(block) {
            let Stmt::Loop(Loop { carried, span, .. }) = stmt else {
                stmt.blocks_mut().into_iter().for_each(|inner| self.fill_in(inner, totals, done));
                block.push(stmt);
                continue;
            };
            for carried in carried {
                let (values, (array, op)) = (&mut self.kernel.values, totals[&carried.result]);
                let result = values.leaf_like(carried.result);
                block.push(Stmt::Load { result, access: Access::new(array, vec![done], span) });
                let whole = op.combine(values, carried.initial, result);
                block.extend(defining(values, [(carried.result, whole)], span));
            }
        }
    }
}
