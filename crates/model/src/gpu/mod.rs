//! The choice of a plan for a GPU, and its cost. Each statement gets the cheapest of its plans.

mod candidates;
mod cost;
mod dense;
mod pass;
mod resident;
mod spread;
mod stream;
mod wave;

pub use candidates::candidates;

use crate::Estimate;
use cost::{CALL_SECONDS, Card, Cost, FETCH_SECONDS, LAUNCH_SECONDS, RESIDENT_THREADS, most_threads};
use loopmill_analysis::Analysis;
use loopmill_device::Gpu;
use loopmill_ir::{Diagnostic, Kernel, Stmt, Type, Value, walk};
use loopmill_lower::gpu::{lower, rewrite};
use loopmill_plan::gpu::{Latitude, Plan, Resident, Rewritten, Spread, WARP};
use loopmill_plan::{Level, Settings};
use std::slice;
use std::sync::Arc;

const MOST_LANES: u32 = 64;
/// What a loop whose trips depend on data counts for, as plans are weighed.
const LIKELY_TRIPS: f64 = 32.0;

#[derive(Clone, Copy)]
struct Planner<'a> {
    analysis: &'a Analysis,
    /// Before it was `rewritten`.
    original: &'a Analysis,
    rewritten: Option<&'a Rewritten>,
    card: Card<'a>,
    settings: &'a Settings,
    latitude: Option<&'a Latitude>,
    /// The grid that takes the host's place here.
    resident: Option<Resident>,
    wavefronts: &'a wave::Wavefronts,
    /// Of a loop whose trips depend on data.
    open_trips: f64,
}

pub fn choose(analysis: &Analysis, gpu: &Gpu, settings: &Settings) -> Result<Plan, Diagnostic> {
    choose_with(analysis, gpu, settings, None)
}

/// An analysis with free sizes needs a `latitude`.
pub fn choose_with(
    analysis: &Analysis,
    gpu: &Gpu,
    settings: &Settings,
    latitude: Option<&Latitude>,
) -> Result<Plan, Diagnostic> {
    let kernel = &analysis.kernel;
    if settings.lanes > Some(MOST_LANES) || settings.units > Some(most_threads(gpu) / WARP) {
        let message = format!("a GPU takes at most {MOST_LANES} lanes, and {} units (warps)", most_threads(gpu) / WARP);
        return Err(Diagnostic::new(kernel.span, message, "leave `lanes` and `units` to the compiler"));
    }
    if gpu.portable.is_some() && settings.resident == Some(true) {
        let message = "--set resident=on: OpenCL's blocks cannot wait for each other";
        return Err(Diagnostic::new(kernel.span, message, "leave that choice to the compiler"));
    }
    let mut plan = best_plan(analysis, gpu, settings, latitude)?;
    // Parts and dense nests cost launches and trips through memory, which the rewriting cannot weigh.
    let mut settings = settings.clone();
    for is_dense in [true, false] {
        let other = match plan.rewritten.as_deref() {
            Some(own) if is_dense && settings.block.is_none() && !own.dense.is_empty() => {
                Settings { block: Some(1), ..settings.clone() }
            }
            Some(own) if !is_dense && settings.split.is_none() && own.techniques.contains(&"split") => {
                Settings { split: Some(false), ..settings.clone() }
            }
            _ => continue,
        };
        let without = best_plan(analysis, gpu, &other, latitude)?;
        let seconds = |plan| estimate_with(analysis, plan, gpu, LIKELY_TRIPS).seconds;
        if seconds(&without) <= seconds(&plan) {
            (plan, settings) = (without, other);
        }
    }
    if let Some(span) = has_long_double(kernel).then(|| lower(analysis, &plan).long_double()).flatten() {
        return Err(Diagnostic::new(span, "a GPU has no `long double`", "use `double`, or run with --target cpu"));
    }
    Ok(plan)
}

fn best_plan(
    analysis: &Analysis,
    gpu: &Gpu,
    settings: &Settings,
    latitude: Option<&Latitude>,
) -> Result<Plan, Diagnostic> {
    let (rewritten, wavefronts) =
        (rewrite(analysis, settings, gpu.multiprocessors * RESIDENT_THREADS), Default::default());
    let planner = Planner { latitude, ..Planner::new(analysis, rewritten.as_ref(), gpu, settings, &wavefronts) };
    let (body, chains) = (&planner.analysis.kernel.body, &planner.analysis.chains);
    let plan = match settings.level() {
        Level::None => planner.plan_of([]),
        _ => planner.perhaps_resident(planner.block(body), body, None),
    };
    if settings.depth > Some(1) && plan.streams.iter().all(|own| chains[own.chain].time.is_none()) {
        return Err(planner.why_not_deep());
    }
    Ok(Plan { rewritten: rewritten.map(Arc::new), latitude: latitude.copied(), ..plan })
}

/// Like the analysis, it counts a loop whose trips depend on data as one trip, and is then a lower bound.
pub fn estimate(analysis: &Analysis, plan: &Plan, gpu: &Gpu) -> Estimate {
    estimate_with(analysis, plan, gpu, 1.0)
}

fn estimate_with(analysis: &Analysis, plan: &Plan, gpu: &Gpu, open_trips: f64) -> Estimate {
    let (settings, wavefronts) =
        (Settings { exact: plan.exact, refine: Some(plan.refines), ..Settings::default() }, Default::default());
    let latitude = plan.latitude.as_ref();
    let planner = Planner {
        open_trips,
        latitude,
        ..Planner::new(analysis, plan.rewritten.as_deref(), gpu, &settings, &wavefronts)
    };
    let body = &planner.analysis.kernel.body;
    let (resident, has_checks) = (plan.resident.get(&None), body.iter().any(Stmt::has_check));
    let mut cost = resident.map_or_else(|| planner.price(plan, body), |&own| planner.price_resident(plan, body, own));
    cost.add(&Cost::idle(CALL_SECONDS + if has_checks { FETCH_SECONDS } else { 0.0 }), 1.0);
    cost.estimate(&planner.card)
}

fn has_long_double(kernel: &Kernel) -> bool {
    let used = kernel.values.cone(kernel.body.iter().flat_map(Stmt::all_operands));
    used.into_iter().any(|value| kernel.values.ty(value) == Type::LongDouble)
}

impl<'a> Planner<'a> {
    fn new(
        original: &'a Analysis,
        rewritten: Option<&'a Rewritten>,
        gpu: &'a Gpu,
        settings: &'a Settings,
        wavefronts: &'a wave::Wavefronts,
    ) -> Self {
        let analysis = rewritten.map_or(original, |rewritten| &rewritten.analysis);
        Self {
            original,
            analysis,
            rewritten,
            card: Card::new(gpu, analysis),
            settings,
            latitude: None,
            resident: None,
            wavefronts,
            open_trips: LIKELY_TRIPS,
        }
    }

    fn plan_of<const N: usize>(&self, spread: [(Value, Spread); N]) -> Plan {
        let (exact, Gpu { multiprocessors, shared_bytes, .. }) = (self.settings.exact, self.card.gpu);
        Plan {
            exact,
            refines: self.refines(),
            spread: spread.into(),
            multiprocessors: *multiprocessors,
            shared_bytes: *shared_bytes,
            ..Plan::default()
        }
    }

    fn refines(&self) -> bool {
        !self.settings.exact && self.settings.allows(self.settings.refine, Level::Basic)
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
                if apart[at..at + own.statements].iter().any(|own| !own.0.blocked.is_empty()) {
                    return false;
                }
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
            && self.resident.is_none()
            && settings.window != Some(false)
            && (is_one_nest || settings.fuse != Some(false))
    }

    /// The best plan that has no stream begin at `stmt`, and its seconds.
    fn statement(&self, stmt: &Stmt) -> (Plan, f64) {
        let (alone, mut inside) = (slice::from_ref(stmt), self.plan_of([]));
        let mut plans = stmt.as_loop().map_or(Vec::new(), |looped| self.blockings_of(looped));
        if !plans.is_empty() {
            return self.cheapest(plans, alone);
        }
        stmt.blocks().into_iter().for_each(|inner| inside.extend(self.block(inner)));
        if self.settings.block.is_some() && !inside.blocked.is_empty() {
            return self.cheapest([inside], alone);
        }
        plans.extend(stmt.as_loop().into_iter().flat_map(|looped| self.launches_of(looped)));
        let waves = stmt.as_loop().map_or(Vec::new(), |looped| self.waves_of(looped, None));
        // Forced choices are about launches, so they rule out a single block.
        let is_forced = self.settings.lanes.or(self.settings.units).is_some()
            || self.settings.depth > Some(1)
            || [self.settings.resident, self.settings.pairs, self.settings.skew].contains(&Some(true));
        let must_skew = self.settings.skew == Some(true) && !waves.is_empty();
        plans.extend(waves);
        if !self.emulates_barriers() && (!is_forced || plans.is_empty() && !inside.launches(self.analysis, stmt)) {
            let threads =
                self.resident.map_or(vec![8 * WARP, most_threads(self.card.gpu)], |resident| vec![resident.threads]);
            plans.extend(threads.into_iter().map(|threads| self.teams(alone, threads)));
        }
        let is_tied = stmt.as_loop().is_some_and(|looped| !self.analysis.role(looped).is_independent());
        if !is_forced || plans.is_empty() || is_tied && !must_skew && inside.launches(self.analysis, stmt) {
            plans.push(inside);
        }
        let control = stmt.as_loop().map(|looped| looped.index);
        let plans = plans.into_iter().map(|plan| match control {
            Some(index) if !plan.spread.contains_key(&index) => self.perhaps_resident(plan, alone, control),
            _ => plan,
        });
        self.cheapest(plans, alone)
    }

    fn cheapest(&self, plans: impl IntoIterator<Item = Plan>, block: &[Stmt]) -> (Plan, f64) {
        let priced = plans.into_iter().map(|plan| (self.price(&plan, block).seconds(), plan));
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
                _ if let (None, Some(resident)) = (self.resident, plan.resident_at(stmt)) => {
                    cost.add(&self.price_resident(plan, &block[..1], resident), 1.0);
                }
                (.., Stmt::Loop(outer)) if let Some(wave) = plan.wave_of(stmt) => {
                    cost.add(&self.price_wave(outer, wave), 1.0)
                }
                (.., Stmt::Loop(outer)) if let Some(own) = plan.blocking_of(stmt) => {
                    cost.add(&self.price_dense(outer, own), 1.0)
                }
                (Some(stream), ..) => {
                    cost.add(&self.price_stream(stream), 1.0);
                    taken = self.analysis.chains[stream.chain].statements;
                }
                (_, Some(spread), Stmt::Loop(outer)) => cost.add(&self.price_launch(plan, outer, spread), 1.0),
                (.., Stmt::Loop(looped)) => {
                    let fetches = looped.bound().is_none() || !looped.carried.is_empty();
                    cost.add(&self.price(plan, &looped.body), self.trips(looped));
                    cost.add(&self.fetch(), if fetches { self.trips(looped) } else { 0.0 });
                }
                _ => {
                    stmt.blocks().into_iter().for_each(|inner| cost.add(&self.price(plan, inner), 1.0));
                    let leaves = self.analysis.kernel.values.leaves(stmt.operands());
                    cost.add(
                        &self.fetch(),
                        if leaves.into_iter().all(|leaf| self.is_steady(leaf)) { 0.0 } else { 1.0 },
                    );
                }
            }
            block = &block[taken.max(1)..];
        }
        cost
    }

    /// For the control to learn a number.
    fn fetch(&self) -> Cost {
        Cost::idle(if self.resident.is_some() { 0.0 } else { FETCH_SECONDS })
    }

    /// For all blocks to begin some work, and for a single one to go on from there.
    fn starts(&self) -> (f64, f64) {
        if self.resident.is_some() { (cost::MEETING_SECONDS, 0.0) } else { (LAUNCH_SECONDS, LAUNCH_SECONDS) }
    }

    /// Whether `leaf` is known without a look at data.
    fn is_steady(&self, leaf: Value) -> bool {
        self.analysis.loops.contains_key(&leaf) || self.analysis.sizes.known.get(leaf).is_some()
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
