//! The time and energy of a plan, nest by nest. `docs/model/cpu.md` has the formulas.
//!
//! The instructions come from the plan's design, whose loops are those that will run. Threads and the traffic through
//! the caches come from the plan and the loops as they are written.

mod blocks;
mod bodies;
mod compiler;
mod cycles;
mod fitted;
mod footprint;
mod instructions;
mod nests;
mod recurrences;
mod tiles;

use crate::{Estimate, Limit, Machinery, Spread};
use cycles::Cycles;
use fitted::FITTED;
use footprint::Footprint;
use instructions::{Core, overlapped};
use loopmill_analysis::Analysis;
use loopmill_device::{Cpu, Rates};
use loopmill_ir::Span;
use loopmill_lower::cpu::lower;
use loopmill_plan::cpu::Plan;
use nests::{Nest, Surveyor};
use std::collections::BTreeMap;

/// Of the suite, by `bench/accuracy.py`.
const SECONDS_SPREAD: Spread = Spread { low: 0.74, high: 1.64 };
/// Entering a kernel, with its code not yet in the caches.
const CALL_SECONDS: f64 = 0.5e-6;

/// Of one nest.
#[derive(Clone, Copy, Debug)]
struct Time {
    seconds: f64,
    /// Those in which threads are woken or wait for each other, and those in which they start instructions.
    overhead: f64,
    issuing: f64,
    threads: f64,
    limit: Limit,
}

pub fn estimate(analysis: &Analysis, plan: &Plan, cpu: &Cpu) -> Estimate {
    let (analysis, core) = (plan.subject(analysis), Core::of(cpu, plan.vectors.bytes, plan.vectors.exact));
    let mut nests = Surveyor::new(analysis, plan, cpu, core).nests();
    let spent = cycles_by_nest(analysis, plan, core, &nests);
    nests.push(Nest::serial(Span::default(), 1.0, Footprint::default()));
    let mut times: Vec<Time> = nests.iter().map(|nest| time(nest, share_of(&spent, nest, &nests), cpu)).collect();
    times.push(Time {
        seconds: CALL_SECONDS,
        overhead: CALL_SECONDS,
        issuing: 0.0,
        threads: 1.0,
        limit: Limit::Latency,
    });
    let sum = |part: &dyn Fn(&Time) -> f64| times.iter().map(part).sum::<f64>();
    let (seconds, overhead) = (sum(&|time| time.seconds), sum(&|time| time.overhead));
    let parallel = sum(&|time| time.seconds * time.threads) / seconds;
    let weight = |limit: Limit| sum(&|time| if time.limit == limit { time.seconds } else { 0.0 });
    let limit = times.iter().map(|time| time.limit).max_by(|&a, &b| weight(a).total_cmp(&weight(b)));
    let watts = cpu.power.map(|own| own.idle_watts + (own.watts - own.idle_watts) * parallel / f64::from(cpu.cores));
    Estimate {
        seconds,
        joules: watts.map(|watts| watts * seconds),
        limit: limit.unwrap_or(Limit::Latency),
        seconds_spread: SECONDS_SPREAD,
        joules_spread: Spread::UNKNOWN,
        bytes: nests.iter().map(|nest| nest.traffic[2]).sum(),
        machinery: Machinery { parallel, mhz: cpu.mhz, overhead: seconds / (seconds - overhead).max(1e-6 / cpu.mhz) },
        stalled: (1.0 - sum(&|time| time.issuing) / seconds).clamp(0.0, 1.0),
        burst_bytes: None,
        occupancy: None,
    }
}

/// Of all but the blocked nests, which have too many kinds of trips to be sampled.
fn cycles_by_nest(analysis: &Analysis, plan: &Plan, core: Core, nests: &[Nest]) -> BTreeMap<Option<Span>, Cycles> {
    let Plan { vectors, shared, chains, blocked, .. } = plan;
    let (shared, chains, mut blocked) = (shared.clone(), chains.clone(), blocked.clone());
    blocked.values_mut().for_each(|own| (own.nest.statements, own.nest.pivoted) = Default::default());
    let design = lower(
        analysis,
        &Plan { rearranged: None, notes: Vec::new(), vectors: *vectors, shared, chains, blocked, ..*plan },
    );
    let spans: Vec<Span> = nests.iter().filter(|nest| nest.cycles.is_none()).map(|nest| nest.span).collect();
    cycles::count(&bodies::read(&design, core), (&design.kernel.values, &analysis.sizes.known), core, &spans)
}

/// A function that is inlined twice has two nests at one place.
fn share_of(spent: &BTreeMap<Option<Span>, Cycles>, nest: &Nest, nests: &[Nest]) -> Cycles {
    if let Some(all) = nest.cycles {
        return Cycles { all, bytes: f64::INFINITY, ..Cycles::default() };
    }
    let own = spent.get(&Some(nest.span).filter(|&span| span != Span::default())).copied().unwrap_or_default();
    let twins = nests.iter().filter(|other| other.span == nest.span && other.cycles.is_none());
    let share = nest.steps.max(1.0) / twins.map(|twin| twin.steps.max(1.0)).sum::<f64>();
    Cycles {
        all: own.all * share,
        waiting: own.waiting * share,
        irregular: own.irregular * share,
        bytes: own.bytes * share,
    }
}

fn time(nest: &Nest, cycles: Cycles, cpu: &Cpu) -> Time {
    // A core waits less for a line that it writes back than for one it fetches. Its rates are for one in three.
    let weight = |returned: f64| 1.0 - returned * (1.0 - FITTED.written);
    let cores = nest.threads * weight(1.0 / 3.0) / weight(nest.returned);
    let rates = Rates { f32_gflops: cpu.rates(nest.threads).f32_gflops, ..cpu.rates(cores) };
    // Threads that share a core also share its units.
    let hertz = 1e6 * cpu.mhz * rates.f32_gflops / cpu.core.f32_gflops;
    let first = nest.traffic[0].min(2.0 * cycles.bytes);
    let second = nest.traffic[1].min(first);
    let third = nest.traffic[2].min(second);
    let caches = ((first - second) / rates.l2_gbs + (second - third) / rates.l3_gbs) / 1e9;
    let (computing, memory) = (cycles.all / hertz, third / rates.memory_gbs / 1e9);
    let near = overlapped(&[computing, caches], FITTED.memory_overlap);
    let streaming = overlapped(&[computing * nest.streaming, caches * nest.streaming + memory], FITTED.memory_overlap);
    let working = near * (1.0 - nest.streaming) + streaming;
    let seconds = working / nest.busy + nest.wakes * cpu.wake_us * 1e-6;
    let limit = match () {
        () if seconds > 2.0 * working => Limit::Latency,
        () if cycles.irregular > 0.5 * cycles.all => Limit::IrregularAccess,
        () if caches + memory > computing => Limit::Bandwidth,
        () if cycles.waiting > 0.25 * cycles.all => Limit::Recurrence,
        () => Limit::Compute,
    };
    let issuing = (cycles.all - cycles.waiting) / hertz;
    Time { seconds, overhead: seconds - working, issuing, threads: nest.threads, limit }
}
