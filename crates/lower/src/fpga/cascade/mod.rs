//! A chain as a loop of passes, each through a cascade of several steps' stages.

mod cells;
mod design;
mod lags;
mod legal;

pub use design::{Cascade, Flow, Gather, Instance, Line, Transfer};

use super::{Home, Lowering};
use crate::build::defining;
use lags::Builder;
use loopmill_analysis::{Axis, Chain, ReduceOp, Stage};
use loopmill_ir::{BinOp, Block, Carried, Cmp, Diagnostic, End, If, Loop, Merge, Rewriter, Span, Stmt, Type, Value};
use std::collections::BTreeMap;

/// A chain that is to be streamed.
#[derive(Clone, Copy, Debug)]
pub struct Streamed {
    /// A position in `Analysis::chains`.
    pub chain: usize,
    pub lanes: u32,
    /// The time steps of a pass.
    pub steps: u32,
    pub exact: bool,
}

/// One time step of a pass.
struct Moment {
    /// From the chain's leaves to this step's.
    rewriter: Rewriter,
    /// The time loop's index, and its value.
    now: Option<(Value, Value)>,
    /// The last pass may have too few steps for the whole cascade.
    takes_place: Value,
    /// For each result of a reduction: its operation, and the leaf for the stage's total.
    totals: BTreeMap<Value, (ReduceOp, Value)>,
}

impl Lowering<'_> {
    /// Statements for the chain. An empty loop among them stands for the pass that is kept in `self.cascades`.
    pub(super) fn passes(&mut self, streamed: &Streamed) -> Result<Block, Diagnostic> {
        let chain = &self.analysis.chains[streamed.chain];
        let (extents, values) = (legal::inner_extents(self.analysis, chain, streamed.exact)?, &mut self.kernel.values);
        let (pass, zero, span) = (values.leaf(Type::I64, "pass"), values.index(0), chain.span);
        let (start, bound) = chain.time.as_ref().map_or((zero, values.index(1)), |time| (time.start, time.bound));
        let first = values.binary_int(BinOp::Mul, pass, streamed.steps.into());
        let first = if chain.time.is_some() { values.binary(BinOp::Add, start, first) } else { zero };
        let moment = |step: u32| {
            let now = values.binary_int(BinOp::Add, first, step.into());
            let takes_place = if step == 0 { values.bool(true) } else { values.compare(Cmp::Lt, now, bound) };
            Moment {
                rewriter: Rewriter::default(),
                now: chain.time.as_ref().map(|time| (time.index, now)),
                takes_place,
                totals: BTreeMap::new(),
            }
        };
        let mut moments: Vec<Moment> = (0..streamed.steps).map(moment).collect();
        let after = values.binary_int(BinOp::Add, first, streamed.steps.into());
        let (goes_on, is_last) = (values.compare(Cmp::Lt, first, bound), values.compare(Cmp::Le, bound, after));

        let (mut builder, mut body) = (Builder::new(self, chain, streamed, extents), Vec::new());
        for moment in &mut moments {
            for stage in &chain.stages {
                // Stages may share leaves, so each starts afresh.
                moment.rewriter = Rewriter::with(moment.now);
                let runs = builder.lowering.runs(stage, moment);
                body.extend(builder.lowering.uniform_loads(chain, stage, moment, runs));
                builder.add(stage, moment, runs)?;
            }
        }
        let (cascade, checks) = builder.finish(is_last);
        self.homes.extend(cascade.transfers.iter().map(|transfer| (transfer.array, Home::Board)));
        let index = self.kernel.values.leaf(Type::I64, "cascade");
        self.cascades.insert(index, cascade);
        body.push(Stmt::Loop(Loop {
            index,
            start: zero,
            end: End::Before(zero),
            carried: Vec::new(),
            body: Vec::new(),
            span,
        }));
        let Some(time) = &chain.time else {
            body.extend(self.filled_in(chain.epilogue.clone(), &moments[0]));
            return Ok([checks, body].concat());
        };
        let mut carried: Vec<Carried> = time.carried.iter().map(|own| Carried { next: own.current, ..*own }).collect();
        for moment in moments {
            body.push(self.epilogue(chain, moment, &mut carried));
        }
        let steps = chain.steps(&self.kernel.values, &self.analysis.sizes.known);
        self.trips.insert(pass, steps.map(|steps| (steps as f64 / f64::from(streamed.steps)).ceil()));
        let passes = Loop { index: pass, start: zero, end: End::While(goes_on), carried, body, span };
        Ok(checks.into_iter().chain([Stmt::Loop(passes)]).collect())
    }

    fn runs(&mut self, stage: &Stage, moment: &mut Moment) -> Value {
        let guard = moment.rewriter.value(&mut self.kernel.values, stage.guard);
        self.kernel.values.binary(BinOp::And, moment.takes_place, guard)
    }

    /// What all cells of a stage load alike is loaded before the pass, if there are any cells.
    /// The branch becomes a condition, so its leaves outlive it.
    fn uniform_loads(&mut self, chain: &Chain, stage: &Stage, moment: &mut Moment, runs: Value) -> Option<Stmt> {
        let is_uniform = |stmt: &&Stmt| {
            stage.taps.iter().any(|tap| !legal::is_streamed(chain, tap) && stmt.results() == Vec::from_iter(tap.loaded))
        };
        let loads: Block = stage.setup.iter().chain(stage.body.iter().filter(is_uniform)).cloned().collect();
        let values = &mut self.kernel.values;
        let (then, mut cond) = (moment.rewriter.block(values, &loads), runs);
        for axis in &stage.axes {
            if let Axis::Loop { start, bound, .. } = *axis {
                let has_cells = values.compare(Cmp::Lt, start, bound);
                cond = values.binary(BinOp::And, cond, has_cells);
            }
        }
        (!then.is_empty()).then_some(Stmt::If(If {
            cond,
            then,
            otherwise: Vec::new(),
            merges: Vec::new(),
            span: stage.span,
        }))
    }

    /// The epilogue of one step, which takes the time loop's variables further.
    fn epilogue(&mut self, chain: &Chain, moment: Moment, carried: &mut [Carried]) -> Stmt {
        let (block, own) =
            (self.filled_in(chain.epilogue.clone(), &moment), chain.time.iter().flat_map(|time| &time.carried));
        let (values, mut copy) = (&mut self.kernel.values, Rewriter::with(moment.now));
        carried.iter().for_each(|variable| copy.bind(variable.current, variable.next));
        let then = copy.block(values, &block);
        let merge = |(variable, own): (&mut Carried, &Carried)| {
            let result = values.leaf_like(variable.current);
            Merge {
                then: copy.value(values, own.next),
                otherwise: std::mem::replace(&mut variable.next, result),
                result,
            }
        };
        let merges = carried.iter_mut().zip(own).map(merge).collect();
        Stmt::If(If { cond: moment.takes_place, then, otherwise: Vec::new(), merges, span: chain.span })
    }

    /// `block` with the results of the stages in place of the empty loops that stand for them.
    fn filled_in(&mut self, block: Block, moment: &Moment) -> Block {
        let mut filled = Vec::new();
        for mut stmt in block {
            let Stmt::Loop(Loop { carried, span, .. }) = &stmt else {
                stmt.blocks_mut().into_iter().for_each(|inner| *inner = self.filled_in(std::mem::take(inner), moment));
                filled.push(stmt);
                continue;
            };
            filled.extend(self.results(carried, moment, *span));
        }
        filled
    }

    fn results(&mut self, carried: &[Carried], moment: &Moment, span: Span) -> Option<Stmt> {
        let values = &mut self.kernel.values;
        let whole = |own: &Carried| {
            let (op, total) = moment.totals[&own.result];
            (own.result, op.combine(values, own.initial, total))
        };
        let results: Vec<_> = carried.iter().map(whole).collect();
        defining(values, results, span)
    }
}
