//! Which stores of a pipeline gather their bursts apart.

use super::Lowering;
use super::design::{Action, Effect, Home, Trip};
use super::places::Meeting;
use super::rivals::Rivals;
use loopmill_ir::ArrayId;
use std::collections::BTreeMap;

impl Lowering<'_> {
    /// Gives the stores of a counted pipeline that never meet a writer each, unless it loads what it has stored.
    pub(super) fn split_writers(&self, trip: &Trip, effects: &mut [Effect], rivals: &Rivals) {
        let mut groups = BTreeMap::<ArrayId, Vec<Vec<usize>>>::new();
        for stores in rivals.stores() {
            let Some((array, ..)) = stores.first().and_then(|&at| effects[at].access()) else { continue };
            let mut own = Vec::<Vec<usize>>::new();
            for &at in stores {
                let meets = |other: &usize| effects[*other].place.met_by(&effects[at].place) != Meeting::Never;
                let met = own.extract_if(.., |group| group.iter().any(meets)).flatten().chain([at]).collect();
                own.push(met);
            }
            groups.entry(array).or_default().extend(own);
        }
        for (array, mut groups) in groups {
            groups.sort_by_key(|group| group.last().copied());
            let is_load = |&at: &usize| effects[at].access().is_some_and(|own| own.0 == array && !own.2);
            let stores = groups.iter().map(Vec::len).sum::<usize>() as f64;
            let pays = trip.count.is_some_and(|trips| trips * (stores - 1.0) > 2.0 * f64::from(self.plan.fetch_cycles));
            let is_fed = (0..effects.len()).filter(is_load).any(|at| self.is_fed(trip, effects, at, rivals));
            if is_fed || !pays || self.homes[&array] != Home::Board {
                continue;
            }
            for (number, at) in (0..).zip(groups).flat_map(|(number, own)| own.into_iter().map(move |at| (number, at)))
            {
                if let Action::Store { writer, .. } = &mut effects[at].action {
                    *writer = number;
                }
            }
        }
    }
}
