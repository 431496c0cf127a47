//! Least distances between events, some of them across the trips of a loop, and cycles that keep them.

use std::collections::BTreeMap;

/// Event `to`, of the trip so many `trips` later, comes at least `cycles` after event `from`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Constraint<Why> {
    pub from: usize,
    pub to: usize,
    pub cycles: u32,
    pub trips: u32,
    pub why: Why,
}

/// What an event takes for one cycle: one of `capacity` things of that `kind`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Claim {
    pub kind: usize,
    pub capacity: u32,
}

/// Each event's cycle, and the number of the thing that each claim gets.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Timetable {
    pub cycles: Vec<u32>,
    pub granted: BTreeMap<usize, u32>,
}

/// How often events may give way to each other before an interval is given up.
const YIELDS: usize = 8;

/// Event 0 is a trip's start, in cycle 0. Within a trip, constraints lead from earlier events to later ones.
pub(super) struct Constraints<Why> {
    /// By the event that they lead to.
    into: Vec<Vec<Constraint<Why>>>,
}

impl<Why: Copy> Constraints<Why> {
    pub fn new() -> Self {
        Self { into: vec![Vec::new()] }
    }

    pub fn event(&mut self) -> usize {
        self.into.push(Vec::new());
        self.into.len() - 1
    }

    pub fn events(&self) -> usize {
        self.into.len()
    }

    pub fn add(&mut self, constraint: Constraint<Why>) {
        self.into[constraint.to].push(constraint);
    }

    pub fn extend(&mut self, constraint: Option<Constraint<Why>>) {
        constraint.into_iter().for_each(|constraint| self.add(constraint));
    }

    fn all(&self) -> impl Iterator<Item = &Constraint<Why>> {
        self.into.iter().flatten()
    }

    /// For each constraint across trips that closes a circle by itself, the interval that the circle needs.
    pub fn least_intervals(&self) -> Vec<(u32, Why)> {
        let mut intervals = Vec::new();
        for (first, closing) in self.into.iter().enumerate().filter(|(_, own)| own.iter().any(|own| own.trips > 0)) {
            let mut longest = vec![(first == 0).then_some(0); self.events()];
            longest[first] = Some(0);
            for own in self.all().filter(|own| own.trips == 0) {
                longest[own.to] = longest[own.to].max(longest[own.from].map(|cycles: u32| cycles + own.cycles));
            }
            let needs = |own: &Constraint<Why>| Some(((longest[own.from]? + own.cycles).div_ceil(own.trips), own.why));
            intervals.extend(closing.iter().filter(|own| own.trips > 0).filter_map(needs));
        }
        intervals
    }

    /// The earliest cycles that keep all constraints and the events' `claims`, if any are found at this interval.
    /// It must leave room for all claims.
    pub fn earliest(&self, interval: Option<u32>, claims: &BTreeMap<usize, Claim>) -> Option<Timetable> {
        let entries = self.into.iter().filter(|own| own.iter().any(|own| own.trips > 0)).count();
        let (mut cycles, slot) = (vec![0; self.events()], |cycle: u32| interval.map_or(cycle, |own| cycle % own));
        for _ in 0..entries + 2 + claims.len().min(YIELDS) {
            let (before, mut taken, mut granted) = (cycles.clone(), BTreeMap::new(), BTreeMap::new());
            for (event, into) in self.into.iter().enumerate() {
                let earlier = |own: &Constraint<Why>| own.trips.saturating_mul(interval.unwrap_or(0));
                let least = into.iter().map(|own| (cycles[own.from] + own.cycles).saturating_sub(earlier(own)));
                cycles[event] = least.fold(cycles[event], u32::max);
                let Some(&Claim { kind, capacity }) = claims.get(&event) else { continue };
                while taken.get(&(kind, slot(cycles[event]))) == Some(&capacity) {
                    cycles[event] += 1;
                }
                let number = taken.entry((kind, slot(cycles[event]))).or_insert(0);
                granted.insert(event, std::mem::replace(number, *number + 1));
            }
            if cycles == before {
                return (cycles[0] == 0).then_some(Timetable { cycles, granted });
            }
        }
        None
    }

    /// Moves each event that `may_move` as late as those after it allow, which shortens the delay lines.
    pub fn postpone(&self, cycles: &mut [u32], interval: u32, may_move: impl Fn(usize) -> bool) {
        let mut out_of = vec![Vec::new(); self.events()];
        self.all().for_each(|own| out_of[own.from].push(own));
        for (event, leading) in out_of.iter().enumerate().rev().filter(|&(event, _)| may_move(event)) {
            let latest = leading.iter().map(|own| cycles[own.to] + own.trips.min(1) * interval).zip(leading);
            let latest = latest.map(|(cycle, own)| cycle.saturating_sub(own.cycles)).min();
            cycles[event] = latest.filter(|_| leading.iter().any(|own| own.trips == 0)).unwrap_or(0).max(cycles[event]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A load, an addition of 5 cycles and a store, with the load behind the store of two trips before.
    fn recurrence() -> Constraints<&'static str> {
        let mut constraints = Constraints::new();
        let [load, add, store] = [(); 3].map(|()| constraints.event());
        for (from, to, cycles, trips, why) in
            [(load, add, 2, 0, ""), (add, store, 5, 0, ""), (store, load, 1, 2, "memory")]
        {
            constraints.add(Constraint { from, to, cycles, trips, why });
        }
        constraints
    }

    #[test]
    fn a_circle_over_two_trips_needs_half_its_length() {
        let constraints = recurrence();
        assert_eq!(constraints.least_intervals(), [(4, "memory")]);
        let cycles = |interval| constraints.earliest(Some(interval), &BTreeMap::new()).map(|own| own.cycles);
        assert_eq!([cycles(4), cycles(3)], [Some(vec![0, 0, 2, 7]), None]);
    }

    #[test]
    fn events_that_claim_one_unit_get_different_cycles_of_the_interval() {
        let mut constraints = recurrence();
        let other = constraints.event();
        constraints.add(Constraint { from: 0, to: other, cycles: 6, trips: 0, why: "" });
        let claims = |capacity| [2, other].map(|event| (event, Claim { kind: 0, capacity })).into();
        assert_eq!(constraints.earliest(Some(4), &claims(1)).unwrap().cycles, [0, 0, 2, 7, 7]);
        let granted = [(2, 0), (other, 1)].into();
        assert_eq!(constraints.earliest(Some(4), &claims(2)), Some(Timetable { cycles: vec![0, 0, 2, 7, 6], granted }));
    }
}
