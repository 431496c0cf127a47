//! Chooses a plan for a CPU, and estimates its time and energy.

mod blocking;
mod candidates;
mod estimate;
mod rearrange;
mod rows;
mod tiling;

pub use candidates::candidates;
pub use estimate::estimate;

use loopmill_analysis::{Analysis, LoopFacts, analyse};
use loopmill_device::Cpu;
use loopmill_ir::{Diagnostic, Loop, Stmt, walk};
use loopmill_lower::dense::separate;
use loopmill_plan::cpu::{Blocking, Plan, Sharing, Tiling, Vectors};
use loopmill_plan::{Level, Settings};
use rearrange::Rearranger;
use std::collections::BTreeMap;

/// Waking a thread and meeting it again costs about as much as this many scalar instructions in vectors.
const WORK_FOR_A_THREAD: f64 = 40_000.0;
/// Passes on different threads hand the grid from core to core, so each sweep must be worth this many wakings.
const HANDING_OVER: f64 = 2.0;
/// The trips assumed for a loop that data end.
const UNKNOWN_TRIPS: f64 = 8.0;
/// Parts for each thread where trips differ in length.
const UNEVEN_PARTS: u32 = 8;
/// How many times faster than its plain vectors a blocked nest is, and so the more work it needs for a thread.
const BLOCKED_GAIN: f64 = 16.0;
/// With free sizes, a nest that has this share of a thread's work is ready for threads, should it get more.
const READY_FROM: f64 = 0.01;
const MOST_BLOCK: u32 = 4096;
const MOST_LANES: u32 = 32;
const MOST_THREADS: u32 = 1024;

pub fn choose(analysis: &Analysis, cpu: &Cpu, settings: &Settings) -> Result<Plan, Diagnostic> {
    let refuse = |message: &str, help: &str| Err(Diagnostic::new(analysis.kernel.span, message, help));
    if settings.lanes.is_some_and(|lanes| !lanes.is_power_of_two() || lanes > MOST_LANES) {
        return refuse(
            "a CPU's vectors have 1, 2, 4, 8, 16 or 32 lanes",
            "set `lanes` to one of those, or leave it out",
        );
    }
    if settings.units.is_some_and(|units| units > MOST_THREADS) {
        return refuse("a run can have at most 1024 threads", "ask for fewer, or leave the number out");
    }
    if settings.tile.as_ref().is_some_and(|tile| tile.len() > 2) {
        return refuse("a CPU cuts only the two slowest axes of a grid", "give `tile` one or two extents, as in 8x256");
    }
    if settings.block.is_some_and(|steps| steps > MOST_BLOCK) {
        return refuse("a block can have at most 4096 steps", "set a smaller `block`, or leave it out");
    }
    if settings.place.is_some() {
        return refuse("`place` says where an FPGA keeps its grid, and means nothing on a CPU", "leave it out");
    }
    let vector_bytes = settings.vector.map_or(cpu.vector_bytes, |bits| bits / 8);
    if vector_bytes > cpu.vector_bytes {
        let message = format!("this CPU's vectors have only {} bits", 8 * cpu.vector_bytes);
        return refuse(&message, "set a smaller `vector`, or leave it out");
    }
    let cpu = &Cpu { vector_bytes, ..cpu.clone() };
    let as_written = settings.level() == Level::None;
    let advanced = settings.level() == Level::Advanced;
    let vectors = Vectors {
        exact: settings.exact,
        bytes: cpu.vector_bytes,
        lanes: settings.lanes.or(as_written.then_some(1)),
        window: settings.window.unwrap_or(advanced),
        unrolls: advanced,
        pairs: settings.allows(settings.pairs, Level::Advanced),
        scans: settings.allows(settings.scan, Level::Advanced),
        sifts: settings.allows(settings.sift, Level::Advanced),
        refines: settings.allows(settings.refine, Level::Advanced) && !settings.exact,
    };
    let threads =
        settings.units.unwrap_or(if as_written { 1 } else { cpu.cores.max(1 + u32::from(analysis.sizes.is_free())) });
    let (mut kernel, mut sizes) = (analysis.kernel.clone(), analysis.sizes.clone());
    let dense = match settings.block.map_or(advanced, |steps| steps > 1) {
        true => separate(&mut kernel, &mut sizes, &|_, nest| settings.block.is_some() || blocking::pays(nest)),
        false => BTreeMap::new(),
    };
    let body = kernel.body.clone();
    let mut rearranger =
        Rearranger { analysis, settings, threads, kernel, sizes, notes: Vec::new(), allowed_threads: None };
    rearranger.kernel.body = rearranger.block(&body, &[], false);
    let Rearranger { kernel, sizes, notes, allowed_threads, .. } = rearranger;
    let rearranged = (!(dense.is_empty() && notes.is_empty())).then(|| Box::new(analyse(kernel, sizes)));
    debug_assert!(
        rearranged.iter().all(|own| own.kernel.verify().is_ok()),
        "{:?}",
        rearranged.map(|own| own.kernel.verify())
    );
    let analysis = rearranged.as_deref().unwrap_or(analysis);
    let plan = Plan {
        rearranged: None,
        notes,
        vectors,
        shared: BTreeMap::new(),
        chains: Vec::new(),
        blocked: BTreeMap::new(),
        allowed_threads: allowed_threads.filter(|_| rearranged.is_some()),
    };
    let mut chooser = Chooser { analysis, cpu, settings, threads, plan, obstacle: None };
    for (index, nest) in dense {
        let share = work(&analysis.loops[&index]) / BLOCKED_GAIN;
        let blocking = blocking::choose(analysis, nest, cpu, &vectors, settings.block, chooser.threads_for(share));
        chooser.plan.blocked.insert(index, Blocking { worth: chooser.worth(share), ..blocking });
    }
    chooser.block(&analysis.kernel.body);
    let Chooser { plan, obstacle, .. } = chooser;
    let too_shallow =
        settings.depth.is_some_and(|depth| depth > 1 && plan.chains.iter().all(|tiling| tiling.depth != depth));
    let untiled = (settings.strip.is_some() || settings.tile.is_some()) && plan.chains.is_empty();
    if too_shallow || untiled {
        let message = match too_shallow {
            true => "this kernel does not repeat that many sweeps over one grid, so they cannot be chained",
            false => "this kernel has no nest over a grid that can be cut in tiles",
        };
        return obstacle.map_or_else(|| refuse(message, "leave `depth`, `tile` and `strip` to the compiler"), Err);
    }
    Ok(Plan { rearranged, ..plan })
}

struct Chooser<'a> {
    analysis: &'a Analysis,
    cpu: &'a Cpu,
    settings: &'a Settings,
    threads: u32,
    plan: Plan,
    /// Why the first chain that could not be tiled could not.
    obstacle: Option<Diagnostic>,
}

impl Chooser<'_> {
    fn block(&mut self, mut block: &[Stmt]) {
        while let Some(stmt) = block.first() {
            let taken = stmt.as_loop().and_then(|looped| {
                let blocked = self.plan.blocked.contains_key(&looped.index).then_some(1);
                blocked.or_else(|| self.tile(looped, block)).or_else(|| self.share(looped))
            });
            if taken.is_none() {
                stmt.blocks().into_iter().for_each(|inner| self.block(inner));
            }
            block = &block[taken.unwrap_or(1)..];
        }
    }

    /// Tiles the longest chain that begins at `looped` and gains by it. Says how many statements that covers.
    fn tile(&mut self, looped: &Loop, block: &[Stmt]) -> Option<usize> {
        let forced = self.settings.depth.is_some() || self.settings.strip.is_some() || self.settings.tile.is_some();
        if self.settings.level() < Level::Advanced && !forced {
            return None;
        }
        for (at, chain) in self.analysis.chains.iter().enumerate().filter(|(_, chain)| chain.first == looped.index) {
            if self.plan.blocks_any(&block[..chain.statements]) {
                continue;
            }
            let loops = block[..chain.statements].iter().filter_map(Stmt::as_loop);
            let all: f64 = loops.map(|looped| work(&self.analysis.loops[&looped.index])).sum();
            let steps = chain.time.as_ref().and_then(|time| self.analysis.loops[&time.index].trips);
            let steps = steps.filter(|_| !tiling::fills_a_table(self.analysis, chain));
            let share = steps.map_or(all, |steps| all / (steps.max(1.0) * chain.sweeps() as f64 * HANDING_OVER));
            let threads = self.threads_for(share);
            match tiling::choose(self.analysis, at, self.cpu, self.settings, threads) {
                Ok(Some(tiling)) => {
                    self.plan.chains.push(Tiling { worth: self.worth(share), shares_steps: steps.is_none(), ..tiling });
                    return Some(chain.statements);
                }
                Ok(None) => {}
                Err(obstacle) => _ = self.obstacle.get_or_insert(obstacle),
            }
        }
        None
    }

    fn share(&mut self, looped: &Loop) -> Option<usize> {
        let facts = &self.analysis.loops[&looped.index];
        if !facts.role.may_reorder(self.settings.exact) {
            return None;
        }
        let threads = self.threads_for(work(facts));
        let (mut uneven, mut inner_is_better) = (facts.work.uncertain, false);
        let too_few = facts.trips.is_some_and(|trips| trips < f64::from(threads));
        walk(&looped.body, &mut |stmt| {
            let Some(inner) = stmt.as_loop() else { return };
            let bounds = inner.bound().into_iter().chain([inner.start]);
            uneven |= self.analysis.kernel.values.leaves(bounds).contains(&looped.index);
            let own = &self.analysis.loops[&inner.index];
            inner_is_better |= too_few && own.role.may_reorder(self.settings.exact) && self.threads_for(work(own)) > 1;
        });
        if inner_is_better {
            return None;
        }
        if threads > 1 {
            let (worth, parts) = (self.worth(work(facts)), threads * if uneven { UNEVEN_PARTS } else { 1 });
            self.plan.shared.insert(looped.index, Sharing { threads, worth, parts });
        }
        Some(1)
    }

    fn threads_for(&self, work: f64) -> u32 {
        let least = if self.worth(work).is_some_and(|worth| worth >= READY_FROM) { 2 } else { 1 };
        self.settings.units.unwrap_or(((work / WORK_FOR_A_THREAD) as u32).max(least).min(self.threads))
    }

    fn worth(&self, work: f64) -> Option<f64> {
        (self.analysis.sizes.is_free() && self.settings.units.is_none()).then_some(work / WORK_FOR_A_THREAD)
    }
}

fn work(facts: &LoopFacts) -> f64 {
    let hidden = if facts.trips.is_none() { UNKNOWN_TRIPS * UNKNOWN_TRIPS } else { UNKNOWN_TRIPS };
    facts.work.steps() * if facts.work.uncertain { hidden } else { 1.0 }
}
