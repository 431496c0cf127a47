//! The tiles of a wavefront, and what they ask of the card.

use super::Planner;
use super::cost::{Cost, Grid, MEMORY_LATENCY_CYCLES, RESIDENT_THREADS, most_threads};
use super::spread::{Demand, OPERATION_CYCLES};
use crate::Limit;
use loopmill_analysis::{Operations, Role, Wavefront};
use loopmill_ir::{Access, Loop, Stmt, Value, walk};
use loopmill_plan::Level;
use loopmill_plan::gpu::wave::{Front, SMALLEST_TILE, STRIDE, WaveCell};
use loopmill_plan::gpu::{Over, Plan, WARP, Wave, block_shared_bytes, could_spin_after_a_fault};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

/// What has been proved so far, by the outermost loop and whether that repeats the nest.
pub(super) type Wavefronts = RefCell<BTreeMap<(Value, bool), Option<Wavefront>>>;

/// A step's shuffle and bookkeeping, and an access to memory within it.
const STEP_CYCLES: f64 = 97.0;
const STEP_SLOTS: f64 = 14.0;
const LATE_ACCESS_CYCLES: f64 = 150.0;
/// To find a cell's place, as a tile is filled and stored.
const CELL_SLOTS: f64 = 30.0;
const ROUND_CYCLES: f64 = 350.0;
const LARGEST_TILE: u32 = 1024;

impl Planner<'_> {
    /// The best wave at `outer`, if there is one: for all blocks, or for a `team` of so many threads.
    pub(super) fn waves_of(&self, outer: &Loop, team: Option<u32>) -> Vec<Plan> {
        let is_allowed = self.settings.allows(self.settings.skew, Level::Advanced) && outer.carried.is_empty();
        let is_tied = is_allowed && matches!(self.analysis.role(outer), Role::Carried(_));
        let forms = [false, true].into_iter().filter(|&overlaps| is_tied && !(overlaps && team.is_some()));
        let best = forms.filter_map(|overlaps| self.best_wave(outer, overlaps, team));
        best.map(|wave| Plan { waves: [(outer.index, wave)].into(), ..self.plan_of([]) }).collect()
    }

    fn wavefront(&self, outer: &Loop, front: &Front) -> Option<Wavefront> {
        let (values, known) = (&self.analysis.kernel.values, self.analysis.sizes.for_proofs());
        let (rows, columns) = (front.nest.loops[0], front.nest.loops[1]);
        let prove = || {
            let wavefront = Wavefront::of(values, known, rows, columns)?;
            let follows = |time| wavefront.may_follow(values, known, [time, rows, columns], SMALLEST_TILE.into());
            front.time.is_none_or(follows).then_some(wavefront)
        };
        self.wavefronts.borrow_mut().entry((outer.index, front.time.is_some())).or_insert_with(prove).clone()
    }

    fn best_wave(&self, outer: &Loop, overlaps: bool, team: Option<u32>) -> Option<Wave> {
        let front = Front::of(self.analysis, outer, overlaps).filter(|own| own.nest.loops[0].carried.is_empty())?;
        let is_tied = |looped: &Loop| !self.analysis.role(looped).is_independent();
        // Cells that hold loops to share have more to gain there.
        let mut holds_work = false;
        walk(&front.nest.innermost().body, &mut |stmt| {
            holds_work |= stmt.as_loop().is_some_and(|own| !is_tied(own) && own.carried.is_empty());
        });
        let is_safe = !could_spin_after_a_fault(front.nest.innermost().body.iter());
        let wavefront =
            (is_tied(front.nest.loops[0]) && is_safe && !holds_work).then(|| self.wavefront(outer, &front))??;
        let cell = WaveCell::of(&self.analysis.kernel.values, &front.nest.body(), front.indices(), &wavefront);
        let forced =
            |axis: usize| self.settings.tile.as_ref().map(|tile| tile[axis.min(tile.len() - 1)].min(LARGEST_TILE));
        let heights = forced(0).into_iter().map(|rows| rows.next_multiple_of(WARP));
        let widths = forced(1).into_iter().map(|steps| steps.next_multiple_of(STRIDE).max(SMALLEST_TILE));
        let over = if team.is_some() { Over::Team } else { Over::Blocks };
        let best = |heights: Vec<u32>, widths: Vec<u32>| {
            let mut waves = Vec::new();
            for threads in
                team.or(self.threads()).map_or(vec![8 * WARP, most_threads(self.card.gpu)], |threads| vec![threads])
            {
                for (&rows, &steps) in heights.iter().flat_map(|rows| widths.iter().map(move |steps| (rows, steps))) {
                    waves.push(Wave {
                        wavefront: wavefront.clone(),
                        overlaps,
                        over,
                        threads,
                        rows: rows.min(threads),
                        steps,
                    });
                }
            }
            // The blocks of a batch share their multiprocessor.
            let together = team.map_or(1, |threads| (most_threads(self.card.gpu) / threads).min(4));
            let room = block_shared_bytes(self.card.gpu.shared_bytes, together);
            waves.retain(|wave| cell.shared_bytes(&self.analysis.kernel, wave) <= room);
            let time = |wave: &Wave| match team {
                Some(_) => self.tiles_demand(&front, &cell, wave).cycles,
                None => self.price_tiles(&front, &cell, wave).seconds(),
            };
            waves.into_iter().map(|wave| (time(&wave), wave)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|own| own.1)
        };
        best(heights.collect(), widths.collect()).or_else(|| best(vec![32, 64, 128, 256], vec![16, 32, 64, 128]))
    }

    fn taken_apart<'l>(&self, outer: &'l Loop, wave: &Wave) -> Option<(Front<'l>, WaveCell)> {
        let front = Front::of(self.analysis, outer, wave.overlaps)?;
        let cell = WaveCell::of(&self.analysis.kernel.values, &front.nest.body(), front.indices(), &wave.wavefront);
        Some((front, cell))
    }

    pub(super) fn price_wave(&self, outer: &Loop, wave: &Wave) -> Cost {
        self.taken_apart(outer, wave).map(|(front, cell)| self.price_tiles(&front, &cell, wave)).unwrap_or_default()
    }

    pub(super) fn team_wave(&self, outer: &Loop, wave: &Wave) -> Demand {
        self.taken_apart(outer, wave).map(|(front, cell)| self.tiles_demand(&front, &cell, wave)).unwrap_or_default()
    }

    fn price_tiles(&self, front: &Front, cell: &WaveCell, wave: &Wave) -> Cost {
        let (all, diagonals) = (self.tiles_demand(front, cell, wave), front.all_diagonals(wave) as f64);
        let (tiles, card) = (tiles(front, wave), &self.card);
        let fitting = card.gpu.shared_bytes / (cell.shared_bytes(&self.analysis.kernel, wave) + 1024);
        let together = if self.resident.is_some() { 1 } else { fitting.min((RESIDENT_THREADS / wave.threads).into()) };
        let in_turn = (tiles / diagonals / card.multiprocessors()).ceil();
        let waits = (in_turn / together.max(1) as f64).ceil() * all.cycles / tiles * card.cycle_seconds;
        let compute = in_turn * all.slots / tiles / card.issue_width * card.cycle_seconds;
        let bytes = self.analysis.loops[&front.nest.loops[0].index].work.bytes / 2.0;
        let memory = bytes * (front.sweeps.end - front.sweeps.start) as f64 / diagonals / card.bytes_a_second;
        let bounds = [(Limit::Recurrence, waits), (Limit::Compute, compute), (Limit::Bandwidth, memory)];
        let busy = all.slots / card.issue_width * card.cycle_seconds / card.multiprocessors() / diagonals;
        let blocks = (tiles / diagonals).min(together as f64 * card.multiprocessors());
        let (mut cost, grid) = (Cost::default(), Grid { blocks, threads: wave.threads });
        cost.add(&Cost::after(self.starts().0, &bounds, memory, busy).on(card, grid), diagonals);
        cost
    }

    /// Of all tiles, one after another.
    fn tiles_demand(&self, front: &Front, cell: &WaveCell, wave: &Wave) -> Demand {
        let (mut late, mut roots, mut in_step) =
            (cell.forwarded.keys().copied().collect::<BTreeSet<_>>(), Vec::new(), 0.0);
        walk(&cell.late, &mut |stmt| {
            late.extend(stmt.defines());
            match stmt {
                Stmt::Store { value, .. } => roots.push(*value),
                Stmt::Loop(looped) => in_step += self.trips(looped) * self.trip(&Plan::default(), looped, None).cycles,
                _ => {}
            }
            let is_field = |own: &Access| cell.fields.iter().any(|field| field.element.array == own.array);
            in_step += if stmt.access().is_some_and(|own| !is_field(own)) { LATE_ACCESS_CYCLES } else { 0.0 };
        });
        let chain = self.card.slots(&Operations::behind(&self.analysis.kernel.values, roots, &late));
        let (whole, cells) =
            (self.trip(&Plan::default(), front.nest.innermost(), None), f64::from(wave.rows * wave.steps));
        let steps = f64::from(wave.steps + STRIDE * (wave.rows / WARP - 1));
        let slots = cells / f64::from(WARP) * (whole.slots + CELL_SLOTS + STEP_SLOTS);
        let moving = (cells / f64::from(wave.threads) * ROUND_CYCLES).max(slots / self.card.issue_width);
        let cycles = steps * (STEP_CYCLES + OPERATION_CYCLES * chain + in_step) + moving + 3.0 * MEMORY_LATENCY_CYCLES;
        let mut all = Demand::default();
        (all.cycles, all.slots) = (tiles(front, wave) * cycles, tiles(front, wave) * slots);
        all
    }
}

fn tiles(front: &Front, wave: &Wave) -> f64 {
    let in_a_band = (front.band_steps(wave) - 1) / i64::from(wave.steps) + 1;
    (front.sweeps.end - front.sweeps.start) as f64 * front.bands(wave) as f64 * in_a_band as f64
}
