//! The choice of a plan for a GPU, and its cost. Each statement gets the cheapest of its plans.

mod cost;
mod pass;
mod spread;
mod stream;

use crate::{Estimate, Limit};
use cost::{Card, Cost, FETCH_SECONDS, MOST_THREADS};
use loopmill_analysis::Analysis;
use loopmill_device::Gpu;
use loopmill_ir::{Diagnostic, Kernel, Stmt, Type, Value, walk};
use loopmill_plan::gpu::{Plan, Spread, WARP};
use loopmill_plan::{Level, Settings};
use std::slice;

const MOST_LANES: u32 = 64;

struct Planner<'a> {
    analysis: &'a Analysis,
    card: Card<'a>,
    settings: &'a Settings,
}

pub fn choose(analysis: &Analysis, gpu: &Gpu, settings: &Settings) -> Result<Plan, Diagnostic> {
    let (planner, kernel) = (Planner { analysis, card: Card::new(gpu, analysis), settings }, &analysis.kernel);
    if settings.lanes > Some(MOST_LANES) || settings.units > Some(MOST_THREADS / WARP) {
        let message = format!("a GPU takes at most {MOST_LANES} lanes, and {} units (warps)", MOST_THREADS / WARP);
        return Err(Diagnostic::new(kernel.span, message, "leave `lanes` and `units` to the compiler"));
    }
    let plan = if settings.level() == Level::None { planner.plan_of([]) } else { planner.block(&kernel.body) };
    if settings.depth > Some(1) && plan.streams.iter().all(|own| analysis.chains[own.chain].time.is_none()) {
        return Err(planner.why_not_deep());
    }
    if let Some(span) =
        has_long_double(kernel).then(|| loopmill_lower::gpu::lower(analysis, &plan).long_double()).flatten()
    {
        return Err(Diagnostic::new(span, "a GPU has no `long double`", "use `double`, or run with --target cpu"));
    }
    Ok(plan)
}

pub fn estimate(analysis: &Analysis, plan: &Plan, gpu: &Gpu) -> Estimate {
    let settings = &Settings { exact: plan.exact, ..Settings::default() };
    Planner { analysis, card: Card::new(gpu, analysis), settings }.price(plan, &analysis.kernel.body).estimate(gpu)
}

fn has_long_double(kernel: &Kernel) -> bool {
    let used = kernel.values.cone(kernel.body.iter().flat_map(Stmt::all_operands));
    used.into_iter().any(|value| kernel.values.ty(value) == Type::LongDouble)
}

impl Planner<'_> {
    fn plan_of<const N: usize>(&self, spread: [(Value, Spread); N]) -> Plan {
        Plan { exact: self.settings.exact, spread: spread.into(), streams: Vec::new() }
    }

    fn block(&self, block: &[Stmt]) -> Plan {
        let apart: Vec<(Plan, f64)> = block.iter().map(|stmt| self.statement(stmt)).collect();
        let (mut plan, mut at) = (self.plan_of([]), 0);
        while at < block.len() {
            let chains = self.analysis.chains.iter().enumerate();
            let mut streams = chains
                .filter(|&(chain, own)| {
                    block[at].as_loop().is_some_and(|first| first.index == own.first) && self.may_stream(chain)
                })
                .filter_map(|(chain, own)| Some((self.best_stream(chain).ok()?, own)));
            let found = streams.find(|((_, cost), own)| {
                let is_forced = self.settings.tile.is_some()
                    || self.settings.strip.is_some()
                    || self.settings.window == Some(true)
                    || self.settings.depth > Some(1) && own.time.is_some();
                is_forced || cost.seconds() < apart[at..at + own.statements].iter().map(|own| own.1).sum()
            });
            match &found {
                Some(((stream, _), _)) => plan.streams.push(*stream),
                None => plan.extend(apart[at].0.clone()),
            }
            at += found.map_or(1, |(_, chain)| chain.statements);
        }
        plan
    }

    fn may_stream(&self, chain: usize) -> bool {
        let (chain, settings) = (&self.analysis.chains[chain], self.settings);
        let is_one_nest = chain.time.is_none() && chain.stages.len() == 1;
        settings.level() == Level::Advanced
            && settings.window != Some(false)
            && (is_one_nest || settings.fuse != Some(false))
    }

    /// The best plan that has no stream begin at `stmt`, and its seconds.
    fn statement(&self, stmt: &Stmt) -> (Plan, f64) {
        let (alone, mut inside) = (slice::from_ref(stmt), self.plan_of([]));
        stmt.blocks().into_iter().for_each(|inner| inside.extend(self.block(inner)));
        let mut plans = stmt.as_loop().map_or(Vec::new(), |looped| self.launches_of(looped));
        // Forced choices are about launches, so they rule out a single block.
        let is_forced = self.settings.lanes.or(self.settings.units).is_some() || self.settings.depth > Some(1);
        if !is_forced || plans.is_empty() && !inside.launches(self.analysis, stmt) {
            plans.extend([8 * WARP, MOST_THREADS].map(|threads| self.teams(alone, threads)));
        }
        plans.extend((!is_forced || plans.is_empty()).then_some(inside));
        let priced = plans.into_iter().map(|plan| (self.price(&plan, alone).seconds(), plan));
        priced.min_by(|a, b| a.0.total_cmp(&b.0)).map_or((self.plan_of([]), 0.0), |(seconds, plan)| (plan, seconds))
    }

    /// Of a block that the host runs.
    fn price(&self, plan: &Plan, mut block: &[Stmt]) -> Cost {
        let mut cost = Cost::default();
        while let Some(stmt) = block.first() {
            let mut taken = block.iter().take_while(|stmt| !plan.launches(self.analysis, stmt)).count();
            match (plan.stream_at(self.analysis, stmt), plan.spread_of(stmt), stmt) {
                _ if taken > 0 => {
                    let mut works = false;
                    walk(&block[..taken], &mut |stmt| works |= stmt.access().is_some() || stmt.as_loop().is_some());
                    cost.add(&self.price_alone(plan, &block[..taken]), f64::from(u8::from(works)));
                }
                (Some(stream), ..) => {
                    cost.add(&self.price_stream(stream), 1.0);
                    taken = self.analysis.chains[stream.chain].statements;
                }
                (_, Some(spread), Stmt::Loop(outer)) => cost.add(&self.price_launch(plan, outer, spread), 1.0),
                (.., Stmt::Loop(looped)) => {
                    let fetches = looped.bound().is_none() || !looped.carried.is_empty();
                    cost.add(&self.price(plan, &looped.body), self.trips(looped));
                    cost.add(&Cost::of(Limit::Latency, if fetches { FETCH_SECONDS } else { 0.0 }), self.trips(looped));
                }
                _ => stmt.blocks().into_iter().for_each(|inner| cost.add(&self.price(plan, inner), 1.0)),
            }
            block = &block[taken.max(1)..];
        }
        cost
    }

    fn why_not_deep(&self) -> Diagnostic {
        let timed = self.analysis.chains.iter().position(|chain| chain.time.is_some());
        timed.filter(|&chain| self.may_stream(chain)).and_then(|chain| self.best_stream(chain).err()).unwrap_or_else(
            || {
                let message = "several sweeps a pass need a time loop that may be streamed, and this kernel has none";
                Diagnostic::new(self.analysis.kernel.span, message, "leave `depth` to the compiler")
            },
        )
    }
}
