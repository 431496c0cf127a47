//! Which loads of a pipeline fetch ahead, and the ring of lines that each gets.

use super::Lowering;
use super::design::{Action, Cache, Effect, Home, Trip};
use super::places::Place;
use super::rivals::Rivals;
use loopmill_ir::{ArrayId, Value};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// One block RAM's depth.
const RING_WORDS: u32 = 512;
const RING_BEATS: u32 = 4;
/// A loop must be so long for its loads to fetch ahead: those that run along their array, and the others.
const FEWEST_TRIPS: [f64; 2] = [128.0, 3.0];

impl Lowering<'_> {
    /// Lets the loads of a counted pipeline fetch ahead, but for those that could delay a recurrence.
    pub(super) fn fetch_ahead(&self, trip: &Trip, effects: &mut [Effect], rivals: &Rivals) {
        let (values, mut rings) = (&self.kernel.values, Vec::<Vec<usize>>::new());
        let mut late: BTreeSet<Value> = trip.variables[1..].iter().map(|variable| variable.current).collect();
        let (mut answers, mut newest) = (HashMap::new(), BTreeMap::new());
        for at in 0..effects.len() {
            let effect = &effects[at];
            let is_late = effect.operands().into_iter().any(|own| values.still_depends_on(own, &late, &mut answers));
            let (array, result, cache) = match effect.action {
                Action::Load { array, result, cache, .. } => (array, result, cache),
                Action::Check { .. } if is_late => break,
                _ => continue,
            };
            if is_late || self.is_fed(trip, effects, at, rivals) {
                late.insert(result);
                continue;
            }
            let runs_along = effect.place.runs_along;
            let is_long = trip.count.map_or(!runs_along, |trips| trips >= FEWEST_TRIPS[usize::from(!runs_along)]);
            let is_kept = self.homes[&array] != Home::Board
                || self.bytes(array) <= (cache.lines * cache.beats * self.bus_bytes).into();
            if is_long && !is_kept && effect.place.stride() != Some(0) {
                let ring = newest.entry((array, runs_along, effect.place.plane())).or_insert(rings.len());
                match rings.get_mut(*ring).filter(|own| own.len() < self.plan.loads_a_cache as usize) {
                    Some(own) => own.push(at),
                    None => {
                        *ring = rings.len();
                        rings.push(vec![at]);
                    }
                }
            }
        }
        for (number, at) in (0..).zip(rings).flat_map(|(number, own)| own.into_iter().map(move |at| (number, at))) {
            if let Effect { action: Action::Load { array, cache, .. }, place, .. } = &mut effects[at] {
                *cache = self.ring(*array, place, number);
            }
        }
    }

    /// One for a load that jumps about may hold all of the plane in which it does.
    fn ring(&self, array: ArrayId, place: &Place, number: u32) -> Cache {
        let (own, cycles) = (&self.kernel[array], self.plan.fetch_cycles);
        let extent =
            |&extent: &Value| self.kernel.values.evaluate_int(extent, &self.analysis.sizes.known).unwrap_or(i64::MAX);
        let plane = match place.plane().len().checked_sub(1) {
            Some(axis) => {
                own.view[axis..].iter().map(extent).fold(own.element.bytes() as i64, i64::saturating_mul) as u64
            }
            None => self.bytes(array),
        };
        let is_whole = !place.runs_along && plane <= self.plan.ring_bytes.into();
        let beats = if (place.runs_along || is_whole) && self.plan.techniques.burst { RING_BEATS } else { 1 };
        let kept = if is_whole { plane as u32 / (beats * self.bus_bytes) } else { 0 };
        let lines = match RING_WORDS / beats {
            fewest if is_whole => (kept + cycles + 16).next_multiple_of(fewest),
            fewest => fewest.max((cycles + 16).next_power_of_two()),
        };
        Cache { lines, beats, cycles, is_whole, ring: Some(number), is_shared: false }
    }

    /// Whether the load `effects[at]` may read what its pipeline has stored.
    pub(super) fn is_fed(&self, trip: &Trip, effects: &[Effect], at: usize, rivals: &Rivals) -> bool {
        let load = &effects[at];
        let Some((array, ..)) = load.access() else { return false };
        rivals.of(at).iter().any(|&store| {
            let stored = &effects[store].place;
            store < at && stored.may_be(&load.place)
                || !self.is_independent(trip, array) && stored.next_met_by(&load.place).is_some()
        })
    }
}
