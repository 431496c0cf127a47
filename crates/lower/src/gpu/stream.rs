//! A stream as launches: its passes in order, and then what its steps do with their reductions.

use super::cell::{StageCells, Within};
use super::measures::Measures;
use super::number::Number;
use super::spread::{FINISHING_THREADS, MOST_FINISHING_BLOCKS};
use super::visits::{Lap, Progress};
use super::{Lowering, Schedule};
use crate::build::{defining, with_results};
use loopmill_analysis::{Chain, ReduceOp};
use loopmill_ir::{Access, ArrayId, BinOp, Block, Carried, End, Kernel, Loop, Span, Stmt, Type, Value, walk};
use loopmill_plan::gpu::stream::{Flow, Halo, Itinerary, Legs, Pass, Runs, Stream, Tiles, X, Y, Z};
use loopmill_plan::gpu::{Over, Spread};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug)]
pub struct Streaming {
    pub stream: Stream,
    pub flow: Flow,
    /// Each needs code of its own.
    pub passes: Vec<Pass>,
    pub tiles: Tiles,
    /// What the numbers of `flow` and `tiles` are in a call.
    pub measures: Measures,
    /// For each stage.
    pub cells: Vec<StageCells>,
    /// For each field.
    pub homes: Vec<Home>,
    /// The time loop's index.
    pub time: Option<Value>,
    pub steps: Value,
    /// A leaf for the number of steps before a pass.
    pub steps_done: Value,
}

/// Where a field lies. The leaves are set for each pass.
#[derive(Clone, Debug)]
pub struct Home {
    /// Its array, and then the spares that it moves through.
    pub copies: Vec<ArrayId>,
    /// Whether it goes through both spares.
    pub has_three: Value,
    /// The copies that a pass finds it in and leaves it in.
    pub from: Value,
    pub to: Value,
    /// Whether an output that stays in place is stored.
    pub kept: Value,
}

impl Streaming {
    /// The stages of a pass.
    pub fn stages(&self, pass: usize) -> BTreeSet<usize> {
        self.passes[pass].instances.iter().map(|instance| instance.stage).collect()
    }

    /// The fields that a pass has in registers.
    pub fn fields(&self, pass: usize) -> BTreeSet<usize> {
        self.passes[pass].versions.iter().map(|version| version.field).collect()
    }

    /// The arrays that a pass may store to.
    pub fn written(&self, pass: usize) -> BTreeSet<ArrayId> {
        let mut written: BTreeSet<_> =
            self.bodies(pass).into_iter().flat_map(|body| Kernel::written_by(body)).collect();
        written.extend(self.passes[pass].outputs.iter().flat_map(|own| &self.homes[own.field].copies));
        written.extend(self.stages(pass).iter().flat_map(|&stage| &self.cells[stage].totals).map(|own| own.partials));
        written
    }

    pub fn bodies(&self, pass: usize) -> Vec<&Block> {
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
        let mut leaves: BTreeSet<Value> = self.time.into_iter().collect();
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
        let (streaming, laps) = self.streaming(chain, stream);
        let (values, a_block) =
            (&mut self.design.kernel.values, if streaming.flow.has_rows() { 1 } else { stream.shape.warps });
        let blocks =
            Number::of(values.cast(streaming.measures.tiles, Type::I64)).pieces(i64::from(a_block)).value(values);
        let (first_function, planned) =
            (self.design.functions.len(), streaming.tiles.blocks(&streaming.flow, &stream.shape));
        for pass in 0..streaming.passes.len() {
            let function = self.function(Vec::new(), (blocks, planned as u32), stream.shape.threads(), chain.span);
            self.design.functions[function].pass = Some((self.design.streams.len(), pass));
            self.design.functions[function].together = Some(stream.resident);
        }
        match (self.analysis.loops[&chain.first].parent.filter(|_| stream.alternates), laps.last()) {
            (Some(around), Some(tail)) => self.alternate(&streaming, tail, around, first_function, host),
            _ => self.run_laps(&streaming, &laps, first_function, host),
        }
        let epilogue = self.epilogue(chain, &streaming, host);
        self.design.streams.push(streaming);
        epilogue
    }

    fn streaming(&mut self, chain: &Chain, stream: &Stream) -> (Streaming, Vec<Lap>) {
        let flow = Flow::of(self.analysis, chain, self.plan.exact, self.plan.latitude.as_ref());
        let (flow, steps) = (flow.expect("the plan streams only such chains"), self.steps_of(chain));
        let (laps, passes) = if flow.has_open_steps {
            let legs = Legs::of(&flow, chain, stream.depth, stream.ahead);
            (self.laps_of_legs(chain, &legs, steps), legs.passes)
        } else {
            let itinerary = Itinerary::of(&flow, stream.depth, stream.ahead);
            (self.laps_of_itinerary(&itinerary), itinerary.passes)
        };
        let tiles = Tiles::of(&flow, Halo::around(&passes), &stream.shape, stream.chunk).expect("the plan's tiles fit");
        let mut measures = self.measures(chain, &flow, stream, &tiles);
        let values = &mut self.design.kernel.values;
        let partials = values.binary(BinOp::Mul, steps, measures.warps);
        let grid = [Z, Y, X].map(|axis| measures.range(values, axis, &flow.grid.0[axis]));
        let mut interior = grid.clone();
        let cells = (0..chain.stages.len())
            .map(|at| self.cells((chain, &flow, at), partials, stream.interior.then_some((&measures, &mut interior))))
            .collect();
        let has_cells = interior.iter().all(|range| self.planned(range.start) < self.planned(range.end));
        measures.interior = (stream.interior && has_cells).then(|| {
            [Z, Y, X].map(|axis| {
                let [start, end] = [interior[axis].start, interior[axis].end].map(|end| {
                    let end = Number::of(end).max(grid[axis].start).min(grid[axis].end);
                    let end = end.value(&mut self.design.kernel.values);
                    self.narrowed(end)
                });
                start..end
            })
        });
        let (homes, time) = (self.homes(chain, &passes, &laps), chain.time.as_ref().map(|time| time.index));
        let steps_done = self.design.kernel.values.leaf(Type::I64, "steps_done");
        (Streaming { stream: *stream, flow, passes, tiles, measures, cells, homes, time, steps, steps_done }, laps)
    }

    fn steps_of(&mut self, chain: &Chain) -> Value {
        let steps = chain.time.as_ref().map_or(1.into(), |time| (Number::of(time.bound) - time.start).max(0));
        let steps = steps.value(&mut self.design.kernel.values);
        self.require_between(steps, 0, u32::MAX.into());
        self.fix(steps)
    }

    fn homes(&mut self, chain: &Chain, passes: &[Pass], laps: &[Lap]) -> Vec<Home> {
        let values = &mut self.design.kernel.values;
        let moves = Progress::none(chain.fields.len()).after_all(passes, laps).moves;
        // Whether each field needs its first and its second spare, as 0 or 1.
        let needs: Vec<_> =
            moves.into_iter().map(|own| [own.clone().min(1), own % 2].map(|own| own.value(values))).collect();
        let (mut spares, mut homes) = (BTreeMap::new(), Vec::new());
        for (field, own) in chain.fields.iter().zip(&needs) {
            let mut copies = vec![field.array];
            for spare in 0..2 {
                if self.design.kernel.values.int_of(own[spare]) == Some(0) {
                    break;
                }
                let sharing = chain.fields.iter().zip(&needs).filter(|(other, _)| other.array == field.array);
                let is_needed = sharing.fold(Number::from(0), |any, (_, needs)| any.max(needs[spare]));
                copies.push(*spares.entry((field.array, spare)).or_insert_with(|| self.spare(field.array, &is_needed)));
            }
            let values = &mut self.design.kernel.values;
            let ([from, to], kept) =
                (["from", "to"].map(|name| values.leaf(Type::I64, name)), values.leaf(Type::Bool, "kept"));
            homes.push(Home { copies, has_three: values.cast(own[1], Type::Bool), from, to, kept });
        }
        homes
    }

    /// A twin of `array`, which is empty unless it `is_needed`.
    fn spare(&mut self, array: ArrayId, is_needed: &Number) -> ArrayId {
        let (spare, is_needed) = (self.twin(array), is_needed.value(&mut self.design.kernel.values));
        self.design.kernel.arrays[spare.0 as usize].shape.push(is_needed);
        spare
    }

    /// What the steps do beside their stages, all of them after the last pass.
    fn epilogue(&mut self, chain: &Chain, streaming: &Streaming, host: &mut Block) -> Block {
        let (span, steps, warps) = (chain.span, streaming.steps, streaming.measures.warps);
        let step = self.design.kernel.values.leaf(Type::I64, "step");
        let (mut totals, mut body) = (BTreeMap::new(), Vec::new());
        for (stage, cells) in chain.stages.iter().zip(&streaming.cells) {
            for ((carried, reduction), total) in stage.reductions.iter().zip(&cells.totals) {
                let values = &mut self.design.kernel.values;
                let ends = (values.constant(total.op.identity(reduction.ty)), values.leaf_like(carried.result));
                body.push(self.total(total.op, ends, warps, |this, warp| {
                    let first = this.design.kernel.values.binary(BinOp::Mul, step, warps);
                    Access::new(total.partials, vec![this.design.kernel.values.binary(BinOp::Add, first, warp)], span)
                }));
                let array = self.workspace_of("totals", reduction.ty, steps, span);
                body.push(Stmt::Store { access: Access::new(array, vec![step], span), value: ends.1 });
                totals.insert(carried.result, (array, total.op));
            }
        }
        let mut gathered = Vec::new();
        if self.design.kernel.values.int_of(steps) == Some(1) && !body.is_empty() {
            let first = self.design.kernel.values.index(0);
            gathered.extend(defining(&mut self.design.kernel.values, [(step, first)], span).into_iter().chain(body));
        } else if !body.is_empty() {
            host.push(self.each_step(step, steps, body, span));
        }
        let mut has_effects = chain.time.as_ref().is_none_or(|time| !time.carried.is_empty());
        walk(&chain.epilogue, &mut |stmt| has_effects |= matches!(stmt, Stmt::Store { .. } | Stmt::Require(_)));
        let values = &mut self.design.kernel.values;
        let done = chain.time.as_ref().map(|time| values.binary(BinOp::Sub, time.index, time.start));
        let done = done.unwrap_or_else(|| values.index(0));
        let body =
            with_results(chain.epilogue.clone(), &mut |carried, span| self.results(carried, &totals, done, span));
        gathered.extend(match &chain.time {
            _ if !has_effects => return Vec::new(),
            Some(time) => {
                let (end, carried) = (End::Before(time.bound), time.carried.clone());
                vec![Stmt::Loop(Loop { index: time.index, start: time.start, end, carried, body, span })]
            }
            None => body,
        });
        gathered
    }

    /// A launch in which a block runs `body` for each value of `index`.
    fn each_step(&mut self, index: Value, steps: Value, body: Block, span: Span) -> Stmt {
        let (threads, most_blocks) = (FINISHING_THREADS, MOST_FINISHING_BLOCKS);
        let spread = Spread { most_blocks, ..Spread::of(Over::Blocks, threads) };
        self.design.schedules.insert(index, Schedule { spread, gather: Vec::new() });
        let blocks = Number::of(steps).min(i64::from(most_blocks)).max(1);
        let [start, blocks] = [0.into(), blocks].map(|own| own.value(&mut self.design.kernel.values));
        let looped = Loop { index, start, end: End::Before(steps), carried: Vec::new(), body, span };
        let function = self.function(vec![Stmt::Loop(looped)], (blocks, most_blocks), threads, span);
        self.launch(function)
    }

    /// The results of one stage in the step after `done`.
    fn results(
        &mut self,
        carried: &[Carried],
        totals: &BTreeMap<Value, (ArrayId, ReduceOp)>,
        done: Value,
        span: Span,
    ) -> Block {
        let mut block = Vec::new();
        for carried in carried {
            let (values, (array, op)) = (&mut self.design.kernel.values, totals[&carried.result]);
            let result = values.leaf_like(carried.result);
            block.push(Stmt::Load { result, access: Access::new(array, vec![done], span) });
            let whole = op.combine(values, carried.initial, result);
            block.extend(defining(values, [(carried.result, whole)], span));
        }
        block
    }
}
