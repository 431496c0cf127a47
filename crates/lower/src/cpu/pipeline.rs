//! A tiled chain: each stage becomes a nest over a window of the grid, which the run-time driver moves.
//!
//! Stages leave their reductions in arrays, one element for each strip and step. Steps are taken in batches, so that
//! those stay small, and after each batch the chain's epilogue catches up.

use super::ahead::Ahead;
use super::ranges::only_if;
use super::{Lowering, Schedule};
use crate::build::{rounded_up, with_results};
use loopmill_affine::Poly;
use loopmill_analysis::{Axis, Chain, Reduction, Role, Stage};
use loopmill_ir::{Access, ArrayId, BinOp, Block, Carried, Cmp, End, Kernel, Loop, Rewriter, Stmt, Value, walk_mut};
use loopmill_plan::cpu::{CopyBack, Cut, Even, Skew, Tiling, Touches, stagger};
use std::collections::BTreeMap;

const BATCH_ROUNDS: i64 = 2048;
/// More threads than were planned for make a strip no narrower than this many vectors, or than twice its skew.
const NARROWEST_VECTORS: i64 = 32;

#[derive(Clone, Debug)]
pub struct Pipeline {
    pub threads: Value,
    pub depth: u32,
    /// The sweeps of one trip of the loop, and a leaf-free or run-time count of all that are to be made.
    pub sweeps: u32,
    pub all_sweeps: Value,
    /// The streamed axis, then the one in strips.
    pub axes: [PipelineAxis; 2],
    pub patch: Option<u32>,
    pub ahead: Vec<Ahead>,
    pub stages: Vec<PipelineStage>,
    /// The leaves in which a stage finds its window: `[lo, hi)` along each axis, and the number of its strip.
    pub window: [[Value; 2]; 2],
    pub strip: Value,
}

impl Pipeline {
    /// What it needs beside the operands of its loop. They are constants unless the sizes are free.
    pub fn sizes(&self) -> impl Iterator<Item = Value> {
        let axes = self.axes.into_iter().flat_map(|axis| [axis.first, axis.extent, axis.size, axis.tiles]);
        axes.chain([self.threads]).chain(self.ahead.iter().flat_map(|own| own.offsets))
    }
}

/// An axis that is not cut has one tile of one cell, which its stages ignore.
#[derive(Clone, Copy, Debug)]
pub struct PipelineAxis {
    pub first: Value,
    pub extent: Value,
    pub size: Value,
    pub tiles: Value,
    pub step_lag: i64,
    pub step_turn: i64,
    pub wraps: bool,
    pub coupled: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct PipelineStage {
    /// The sweep of its step with which it runs.
    pub sweep: u32,
    pub lag: [i64; 2],
    pub turn: [i64; 2],
}

/// Where the stages of one chain find their time, window and partial results.
struct Frame<'a> {
    chain: &'a Chain,
    tiling: &'a Tiling,
    copy: Option<CopyBack>,
    /// Time steps in one trip of the pipeline's loop.
    phases: i64,
    pipeline: Pipeline,
    /// By the leaf of each reduction's result.
    partials: BTreeMap<Value, (ArrayId, Reduction)>,
    batch: i64,
}

impl Lowering<'_> {
    pub(super) fn chain(&mut self, tiling: &Tiling) -> Block {
        let chain = &self.analysis.chains[tiling.chain];
        let mut frame = self.frame(chain, tiling);
        let mut block: Block = chain
            .locals
            .iter()
            .chain(frame.partials.values().map(|(array, _)| array))
            .map(|&array| Stmt::Declare(array))
            .collect();
        let (lend, restore) = frame.copy.as_ref().map(|copy| self.lend_rim(chain, copy)).unwrap_or_default();
        block.extend(lend);
        let (zero, one) = (self.kernel.values.index(0), self.kernel.values.index(1));
        let Some(time) = &chain.time else {
            block.extend(self.batch(&mut frame, zero, one));
            block.extend(self.epilogue(&frame, zero));
            return block;
        };
        let (start, bound) = (self.fix(time.start), self.fix(time.bound));
        self.sample_loop(time.index, start, bound);
        let values = &mut self.kernel.values;
        let rounded = (Poly::of(values, bound) - Poly::of(values, start) + (frame.batch - 1).into()).value(values);
        let batches = values.binary_int(BinOp::Div, rounded, frame.batch);
        let mut state: Vec<Value> = time.carried.iter().map(|carried| self.fix(carried.initial)).collect();
        let mut looped = self.counted(("batch", zero, batches), &mut state, chain.span, |this, batch, state| {
            let first = (Poly::of(&this.kernel.values, start) + Poly::atom(batch) * frame.batch.into())
                .value(&mut this.kernel.values);
            let end = this.plus(first, frame.batch);
            let end = this.binary(BinOp::Min, end, bound);
            let mut body = this.batch(&mut frame, first, end);
            let slot = this.binary(BinOp::Sub, time.index, first);
            let mut carried = time.carried.clone();
            for (carried, value) in carried.iter_mut().zip(state) {
                let result = this.kernel.values.leaf_like(carried.result);
                *carried = Carried {
                    initial: std::mem::replace(value, result),
                    next: this.fix(carried.next),
                    result,
                    ..*carried
                };
            }
            let catch_up = this.epilogue(&frame, slot);
            body.push(Stmt::Loop(Loop {
                index: time.index,
                start: first,
                end: End::Before(end),
                carried,
                body: catch_up,
                span: chain.span,
            }));
            body
        });
        looped.carried.iter_mut().zip(&time.carried).for_each(|(carried, own)| carried.result = own.result);
        block.extend([Stmt::Loop(looped)].into_iter().chain(restore));
        block
    }

    fn fix(&mut self, value: Value) -> Value {
        self.compile_in.value(&mut self.kernel.values, value)
    }

    fn frame<'c>(&mut self, chain: &'c Chain, tiling: &'c Tiling) -> Frame<'c> {
        let copy = CopyBack::of(self.analysis, chain).filter(|_| tiling.without_copy);
        let touches = Touches::of(chain, copy.as_ref());
        let phases = (touches.len() / chain.stages.len()) as i64;
        let sweeps = chain.sweeps() as u32 * phases as u32;
        let mut stages = Vec::new();
        for (at, own) in touches.iter().enumerate() {
            let before = chain.stages[..=own.stage].iter().filter(|stage| stage.is_sweep()).count().max(1) - 1;
            let sweep = (at / chain.stages.len() * chain.sweeps() + before) as u32;
            stages.push(PipelineStage { sweep, lag: [0; 2], turn: [0; 2] });
        }
        let ([first, one], (step_lag, step_turn, wraps, coupled)) =
            ([0, 1].map(|own| self.kernel.values.index(own)), Default::default());
        let mut axes =
            [PipelineAxis { first, extent: one, size: one, tiles: one, step_lag, step_turn, wraps, coupled }; 2];
        let work = match chain.statements_in(&self.analysis.kernel.body) {
            [Stmt::Loop(time)] if chain.time.is_some() && !tiling.shares_steps => &time.body,
            all => all,
        };
        let threads = self.team(tiling.threads, tiling.worth, work);
        // A pass that is no whole number of steps may begin in the middle of one.
        let steps = i64::from(tiling.depth.div_ceil(sweeps) + u32::from(!tiling.depth.is_multiple_of(sweeps)));
        for (at, cut) in cuts(tiling) {
            let skew = Skew::of(self.analysis, chain, &touches, cut).expect("the plan was checked");
            let (first, extent) = self.extent(chain, cut);
            let all = self.plus(extent, skew.span(steps));
            let size = match at == 1 && tiling.strips.is_none() {
                true => all,
                false => self.size(cut, extent, skew.span(tiling.depth.div_ceil(sweeps).into()), threads),
            };
            let (tiles, wraps) = (self.divided_up(all, size), chain.periods[cut.axis].is_some());
            let Skew { step_lag, step_turn, coupled, .. } = skew;
            axes[at] = PipelineAxis { first, extent, size, tiles, step_lag, step_turn, wraps, coupled };
            for (stage, (&lag, &turn)) in stages.iter_mut().zip(skew.lags.iter().zip(&skew.turns)) {
                (stage.lag[at], stage.turn[at]) = (lag, turn);
            }
        }
        let window = [["lo", "hi"]; 2].map(|ends| ends.map(|name| self.index_leaf(name)));
        let (strip, all_sweeps) = (self.index_leaf("strip"), self.kernel.values.index(0));
        let reductions: Vec<&(Carried, Reduction)> = chain.stages.iter().flat_map(|stage| &stage.reductions).collect();
        let batch = match (&chain.time, reductions.is_empty()) {
            (None, _) => 1,
            (Some(_), true) => 1 << 30,
            (Some(_), false) => BATCH_ROUNDS * phases,
        };
        let mut partials = BTreeMap::new();
        for (carried, reduction) in reductions {
            let length = Poly::of(&self.kernel.values, axes[1].tiles) * batch.into();
            partials.insert(
                carried.result,
                (self.sized_workspace("partial", reduction.ty, length, chain.span), *reduction),
            );
        }
        let (depth, patch) = (tiling.depth, tiling.patches.map(|cut| cut.size));
        let ahead = if tiling.fetches_ahead { self.ahead(chain, tiling.across().is_some()) } else { Vec::new() };
        let pipeline = Pipeline { threads, depth, sweeps, all_sweeps, axes, patch, ahead, stages, window, strip };
        Frame { chain, tiling, copy, phases, pipeline, partials, batch }
    }

    /// Where the tiles along the axis of `cut` begin, and how many cells they cover.
    fn extent(&mut self, chain: &Chain, cut: Cut) -> (Value, Value) {
        let range = |stage: &Stage| match stage.axes[cut.axis] {
            Axis::Loop { start, bound, .. } => (self.sized(start), self.sized(bound)),
            Axis::Fixed(at) => (self.sized(at), self.sized(at) + 1.into()),
            Axis::Free => unreachable!("only known extents are cut"),
        };
        let ranges: Vec<(Poly, Poly)> = match chain.periods[cut.axis] {
            Some(period) => vec![(Poly::default(), self.sized(period))],
            None => chain.stages.iter().map(range).collect(),
        };
        let values = &mut self.kernel.values;
        let (mut lo, mut hi) = (ranges[0].0.value(values), ranges[0].1.value(values));
        for (start, bound) in ranges {
            (lo, hi) = (Poly::extreme(values, BinOp::Min, lo, start), Poly::extreme(values, BinOp::Max, hi, bound));
        }
        // A grain is a power of two.
        let first = values.binary_int(BinOp::And, lo, -i64::from(cut.grain));
        let extent = values.binary(BinOp::Sub, hi, first);
        (first, values.binary_int(BinOp::Max, extent, 1))
    }

    /// Of a tile of `cut`, whose stages trail each other by `lag`.
    fn size(&mut self, cut: Cut, extent: Value, lag: i64, threads: Value) -> Value {
        let Some(Even { widest, multiple }) = cut.even else { return self.kernel.values.index(cut.size.into()) };
        let (all, widest) = (self.plus(extent, lag), self.kernel.values.binary_int(BinOp::Mul, threads, widest.into()));
        let each = self.divided_up(all, widest);
        let count = self.binary(BinOp::Mul, each, threads);
        let (size, values) = (self.divided_up(all, count), &mut self.kernel.values);
        let narrowest = (2 * lag).max(if cut.grain > 1 { NARROWEST_VECTORS * i64::from(cut.grain) } else { 1 });
        let size = values.binary_int(BinOp::Max, size, narrowest.min(cut.size.into()));
        let multiples = rounded_up(values, size, multiple.into());
        values.binary_int(BinOp::Mul, multiples, multiple.into())
    }

    fn divided_up(&mut self, count: Value, size: Value) -> Value {
        let values = &mut self.kernel.values;
        let raised = (Poly::of(values, count) + Poly::of(values, size) - 1.into()).value(values);
        values.binary(BinOp::Div, raised, size)
    }

    /// Runs the stages of the steps `first..end`, after setting up their partial results.
    fn batch(&mut self, frame: &mut Frame, first: Value, end: Value) -> Block {
        let (chain, zero) = (frame.chain, self.kernel.values.index(0));
        let steps = self.binary(BinOp::Sub, end, first);
        let mut block = Vec::new();
        for (carried, _) in chain.stages.iter().flat_map(|stage| &stage.reductions) {
            block.push(self.cleared(frame, carried, first, steps));
        }
        let rounded = self.plus(steps, frame.phases - 1);
        let rounds = self.kernel.values.binary_int(BinOp::Div, rounded, frame.phases);
        frame.pipeline.all_sweeps = self.kernel.values.binary_int(BinOp::Mul, steps, chain.sweeps() as i64);
        (self.rows, self.late_stores) = (frame.tiling.rows, frame.tiling.late_stores);
        let looped = self.counted(("round", zero, rounds), &mut [], chain.span, |this, round, _| {
            this.fetching_round = frame.tiling.fetches_rows.then_some(round);
            let mut stages = Vec::new();
            for phase in 0..frame.phases {
                let slot = (Poly::atom(round) * frame.phases.into() + phase.into()).value(&mut this.kernel.values);
                let step = this.binary(BinOp::Add, first, slot);
                stages.extend((0..chain.stages.len()).map(|stage| this.stage(frame, stage, phase == 1, step, slot)));
            }
            stages
        });
        (self.rows, self.late_stores, self.fetching_round) = (1, false, None);
        // The sizes may have decided a branch, and taken a field's last access with it.
        let (mut pipeline, touched) = (frame.pipeline.clone(), Kernel::touched_by(&looped.body));
        pipeline.ahead.retain(|own| touched.contains(&own.array));
        self.schedules.insert(looped.index, Schedule::Pipeline(pipeline));
        block.push(Stmt::Loop(looped));
        block
    }

    /// Starts every partial result of `carried`: from nothing, or from its real beginning if it is gathered in order.
    fn cleared(&mut self, frame: &Frame, carried: &Carried, first: Value, steps: Value) -> Stmt {
        let ((partials, reduction), span) = (frame.partials[&carried.result], frame.chain.span);
        let (zero, strips) = (self.kernel.values.index(0), frame.pipeline.axes[1].tiles);
        let is_ordered = self.is_ordered(frame, carried.result);
        Stmt::Loop(self.counted(("strip", zero, strips), &mut [], span, |this, strip, _| {
            let looped = this.counted(("slot", zero, steps), &mut [], span, |this, slot, _| {
                let (step, initial) = (this.binary(BinOp::Add, first, slot), this.fix(carried.initial));
                let values = &mut this.kernel.values;
                let value = match reduction.op.filter(|_| !is_ordered) {
                    Some(op) => values.constant(op.identity(reduction.ty)),
                    None => {
                        Rewriter::with(frame.chain.time.iter().map(|time| (time.index, step))).value(values, initial)
                    }
                };
                vec![Stmt::Store { access: this.partial(frame, partials, strip, slot), value }]
            });
            this.schedules.insert(looped.index, Schedule::Short);
            vec![Stmt::Loop(looped)]
        }))
    }

    fn is_ordered(&self, frame: &Frame, result: Value) -> bool {
        frame.partials[&result].1.reordered(self.plan.vectors.exact).is_none()
    }

    fn partial(&mut self, frame: &Frame, partials: ArrayId, strip: Value, slot: Value) -> Access {
        let values = &mut self.kernel.values;
        let at = (Poly::of(values, strip) * frame.batch.into() + Poly::of(values, slot)).value(values);
        Access::new(partials, vec![at], frame.chain.span)
    }

    /// The epilogue of one step, with each stage's results taken from the partial ones at `slot`.
    fn epilogue(&mut self, frame: &Frame, slot: Value) -> Block {
        let mut block = frame.chain.epilogue.clone();
        self.compile_in.apply(&mut self.kernel.values, &mut block);
        with_results(block, &mut |carried, span| {
            let result = |&Carried { initial, result, .. }: &Carried| {
                let (partials, reduction) = frame.partials[&result];
                let strips = (slot, frame.batch, frame.pipeline.axes[1].tiles);
                match reduction.op.filter(|_| !self.is_ordered(frame, result)) {
                    Some(op) => self.gathered((partials, op), strips, initial, result, span),
                    None => Stmt::Load { result, access: Access::new(partials, vec![slot], span) },
                }
            };
            carried.iter().map(result).collect()
        })
    }

    /// One stage of `step` over the window, under its guard. If `turned`, the home and scratch arrays change places.
    fn stage(&mut self, frame: &Frame, at: usize, turned: bool, step: Value, slot: Value) -> Stmt {
        let (chain, stage) = (frame.chain, &frame.chain.stages[at]);
        let mut rewriter =
            Rewriter::with(self.sizes.known.iter().map(|(leaf, value)| (leaf, self.kernel.values.constant(value))));
        chain.time.iter().for_each(|time| rewriter.bind(time.index, step));
        let mut cond = rewriter.value(&mut self.kernel.values, stage.guard);
        if let Some((copy, time)) = frame.copy.as_ref().zip(chain.time.as_ref()).filter(|(copy, _)| copy.stage == at) {
            let (start, bound, next) = (self.fix(time.start), self.fix(time.bound), self.plus(step, 1));
            let values = &mut self.kernel.values;
            let (is_first, is_last) = (values.compare(Cmp::Eq, step, start), values.compare(Cmp::Eq, next, bound));
            cond = if copy.wider { values.binary(BinOp::Or, is_first, is_last) } else { is_last };
        }
        let mut body = rewriter.block(&mut self.kernel.values, &stage.setup);
        let mut limits = Vec::new();
        for (axis, own) in stage.axes.iter().enumerate() {
            let window = cuts(frame.tiling).find(|(_, cut)| cut.axis == axis).map(|(at, _)| frame.pipeline.window[at]);
            let values = &mut self.kernel.values;
            match (*own, window) {
                (Axis::Loop { index, start, bound }, _) => {
                    limits.push((index, rewriter.value(values, start), rewriter.value(values, bound), window));
                }
                (Axis::Fixed(place), Some([lo, hi])) => {
                    let place = rewriter.value(values, place);
                    let inside = [values.compare(Cmp::Le, lo, place), values.compare(Cmp::Lt, place, hi)];
                    cond = inside.into_iter().fold(cond, |all, test| values.binary(BinOp::And, all, test));
                }
                _ => {}
            }
        }
        let (mut state, mut places) = (Vec::new(), Vec::new());
        for (carried, _) in &stage.reductions {
            let access = self.partial(frame, frame.partials[&carried.result].0, frame.pipeline.strip, slot);
            state.push(self.kernel.values.leaf_like(carried.current));
            body.push(Stmt::Load { result: state[state.len() - 1], access: access.clone() });
            places.push(access);
        }
        let mut nest = self.windowed(stage, &limits, &mut rewriter, &mut state);
        if let Some(lag) = stagger(chain, stage, self.plan.vectors.exact).filter(|_| self.rows > 1) {
            let rows = rewriter.value(&mut self.kernel.values, limits[limits.len() - 2].0);
            self.staggers.insert(rows, lag);
        }
        if let Some(copy) = frame.copy.as_ref().filter(|_| turned) {
            let (home, scratch) = (chain.fields[copy.home].array, chain.fields[copy.scratch].array);
            walk_mut(&mut nest, &mut |stmt| {
                stmt.access_mut().into_iter().for_each(|a| a.array = exchanged(a.array, home, scratch))
            });
        }
        body.extend(self.block(nest));
        body.extend(places.into_iter().zip(state).map(|(access, value)| Stmt::Store { access, value }));
        only_if(cond, self.declared_first(body), stage.span)
    }

    /// The loops of `stage` over `limits`, each within its window if it has one.
    fn windowed(&mut self, stage: &Stage, limits: &[Limits], rewriter: &mut Rewriter, state: &mut [Value]) -> Block {
        let Some((&(own, start, bound, window), inner)) = limits.split_first() else {
            stage
                .reductions
                .iter()
                .zip(&*state)
                .for_each(|((carried, _), &value)| rewriter.bind(carried.current, value));
            let body = rewriter.block(&mut self.kernel.values, &stage.body);
            for (value, (carried, _)) in state.iter_mut().zip(&stage.reductions) {
                *value = rewriter.value(&mut self.kernel.values, carried.next);
            }
            return body;
        };
        let (first, end) = window.map_or((start, bound), |[lo, hi]| {
            (self.binary(BinOp::Max, lo, start), self.binary(BinOp::Min, hi, bound))
        });
        let name = self.kernel.values.name(own).unwrap_or_default().to_owned();
        vec![Stmt::Loop(self.counted((&name, first, end), state, stage.span, |this, index, state| {
            rewriter.bind(own, index);
            this.sample_loop(index, start, bound);
            if stage.parallel {
                this.roles
                    .insert(index, Role::Reduction(stage.reductions.iter().map(|(_, reduction)| *reduction).collect()));
            }
            this.windowed(stage, inner, rewriter, state)
        }))]
    }
}

/// A stage's index, its start and bound, and the window's leaves along its axis.
type Limits = (Value, Value, Value, Option<[Value; 2]>);

fn cuts(tiling: &Tiling) -> impl Iterator<Item = (usize, Cut)> {
    [tiling.stream, tiling.across()].into_iter().enumerate().filter_map(|(at, cut)| Some((at, cut?)))
}

fn exchanged<T: PartialEq>(item: T, a: T, b: T) -> T {
    match () {
        () if item == a => b,
        () if item == b => a,
        () => item,
    }
}
