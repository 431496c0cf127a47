//! What each load of an array on the board keeps of it.

use super::Lowering;
use super::design::{Action, Cache, Effect, Home, LOAD_CYCLES};
use super::places::Place;
use loopmill_ir::{ArrayId, Loop};

/// What a load that runs along an array fetches at once, if it waits for it.
const BURST_BYTES: u32 = 1 << 10;
/// No burst may be longer.
const PAGE_BYTES: u32 = 4 << 10;
/// The cache of a load that waits and jumps about.
const SCATTERED_BYTES: u32 = 32 << 10;
const FEWEST_SHARING: usize = 4;

impl Lowering<'_> {
    pub(super) fn bytes(&self, array: ArrayId) -> u64 {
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
        let burst = if is_whole { (room / 8).next_power_of_two().clamp(BURST_BYTES, PAGE_BYTES) } else { BURST_BYTES };
        let is_long = (place.runs_along || is_whole) && self.plan.techniques.burst;
        let beats = if is_long { (burst / bus).min(words / 2).max(2) } else { 2 };
        Cache { lines: (words / beats).max(2), beats, cycles: LOAD_CYCLES, is_whole, ring: None, is_shared: false }
    }

    /// Outside pipelines, the many loads of a small array, such as a window's weights, get one cache for all of it.
    pub(super) fn share_caches(&self, effects: &mut [Effect]) {
        let loaded: Vec<ArrayId> =
            effects.iter().filter_map(Effect::access).filter(|own| !own.2).map(|own| own.0).collect();
        for effect in effects {
            if let Action::Load { array, cache, .. } = &mut effect.action
                && loaded.iter().filter(|&own| own == array).count() >= FEWEST_SHARING
                && self.homes[array] == Home::Board
                && let whole @ Cache { is_whole: true, .. } = self.cache(*array, &Place::default(), None)
                && self.bytes(*array) <= SCATTERED_BYTES.into()
            {
                *cache = Cache { is_shared: true, ..whole };
            }
        }
    }
}
