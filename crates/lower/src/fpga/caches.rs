//! What each load of an array on the board keeps of it, and whether it fetches ahead.

use super::Lowering;
use super::design::{Action, Cache, Effect, Home, LOAD_CYCLES, Trip};
use super::places::Place;
use loopmill_ir::{ArrayId, Loop, Value};
use std::collections::BTreeSet;

/// What a load that runs along an array fetches at once, if it waits for it.
const BURST_BYTES: u32 = 1 << 10;
/// The cache of a load that waits and jumps about.
const SCATTERED_BYTES: u32 = 32 << 10;
/// One block RAM's depth.
const RING_WORDS: u32 = 512;
/// A loop must be so long for its loads to fetch ahead: those that run along their array, and the others.
const FEWEST_TRIPS: [f64; 2] = [128.0, 3.0];

impl Lowering<'_> {
    fn bytes(&self, array: ArrayId) -> u64 {
        let length = self.kernel.length(array, &self.analysis.sizes.known).map_or(u32::MAX.into(), |own| own as u64);
        length.saturating_mul(self.kernel[array].element.bytes() as u64)
    }

    /// All of a small array that is read more than once; else long lines or short ones.
    pub(super) fn cache(&self, array: ArrayId, place: &Place, around: Option<&Loop>) -> Cache {
        let facts = around.and_then(|looped| self.analysis.loops.get(&looped.index));
        let loads = facts.map_or(1.0, |facts| facts.entries * facts.trips.unwrap_or(1.0));
        let (bytes, bus) = (self.bytes(array), self.bus_bytes);
        let is_reused = loads * self.kernel[array].element.bytes() as f64 > 1.5 * bytes as f64;
        let is_whole = bytes <= self.plan.cache_bytes.into() && (is_reused || !place.runs_along);
        let room = if is_whole {
            bytes as u32
        } else if place.runs_along {
            2 * BURST_BYTES
        } else {
            SCATTERED_BYTES
        };
        let words =
            (bytes.min(room.min(self.plan.cache_bytes.max(2 * BURST_BYTES)).into()) as u32).next_power_of_two() / bus;
        let beats = if place.runs_along || is_whole { (BURST_BYTES / bus).min(words / 2).max(2) } else { 2 };
        Cache { lines: (words / beats).max(2), beats, cycles: LOAD_CYCLES }
    }

    /// Lets the loads of a counted pipeline fetch ahead, but for those that could delay a recurrence.
    pub(super) fn fetch_ahead(&self, trip: &Trip, effects: &mut [Effect]) {
        let (values, cycles) = (&self.kernel.values, self.plan.fetch_cycles);
        let is_independent = self.is_independent(trip.variables[0].current);
        let mut late: BTreeSet<Value> = trip.variables[1..].iter().map(|variable| variable.current).collect();
        for at in 0..effects.len() {
            let effect = &effects[at];
            let is_late = effect.operands().into_iter().any(|operand| values.depends_on(operand, &late));
            let (array, result, cache) = match effect.action {
                Action::Load { array, result, cache, .. } => (array, result, cache),
                Action::Check { .. } if is_late => return,
                _ => continue,
            };
            let feeds = |(position, other): (usize, &Effect)| {
                other.access().is_some_and(|(own, _, stores)| own == array && stores)
                    && (position < at && other.place.may_be(&effect.place)
                        || !is_independent(array) && other.place.next_met_by(&effect.place).is_some())
            };
            if is_late || effects.iter().enumerate().any(feeds) {
                late.insert(result);
                continue;
            }
            let runs_along = effect.place.runs_along;
            let is_long = trip.count.map_or(!runs_along, |trips| trips >= FEWEST_TRIPS[usize::from(!runs_along)]);
            let is_kept = self.homes[&array] != Home::Board
                || self.bytes(array) <= (cache.lines * cache.beats * self.bus_bytes).into();
            if is_long
                && !is_kept
                && effect.place.stride() != Some(0)
                && let Action::Load { cache, .. } = &mut effects[at].action
            {
                let beats = if runs_along { 4 } else { 1 };
                *cache = Cache { lines: (RING_WORDS / beats).max((cycles + 16).next_power_of_two()), beats, cycles };
            }
        }
    }
}
