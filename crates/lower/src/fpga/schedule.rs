//! Gives everything its cycle. A pipeline gets the least interval at which all its constraints can be met.

use super::Lowering;
use super::constraints::{Claim, Constraint, Constraints, Timetable};
use super::design::{Action, Bound, Cache, Effect, Gather, Pipeline, Region, Step, Trip, Turn};
use super::rivals::Rivals;
use super::sharing::{Kind, joined};
use loopmill_analysis::ReduceOp;
use loopmill_ir::{ArrayId, Carried, Op, Span, Storage, Value};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The events of one region: its start, each value's operator, and each effect.
struct Events {
    constraints: Constraints<Bound>,
    /// For each value, its event and the cycles from there until it is ready.
    values: BTreeMap<Value, (usize, u32)>,
    effects: Vec<usize>,
    /// The cycles that a register adds, which keeps an element or a shared unit's result.
    keeping: u32,
    /// Large units are shared.
    shares: bool,
    joined: BTreeSet<Value>,
    /// The events that need each thing for a cycle.
    needs: Vec<(Need, Vec<usize>)>,
    /// Where each stands in `needs`.
    positions: HashMap<Need, usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Need {
    Writer(ArrayId, u32),
    Ring(ArrayId, u32),
    Unit(Kind),
}

const START: usize = 0;

impl Events {
    fn new(keeping: u32, shares: bool, joined: BTreeSet<Value>) -> Self {
        let (values, effects, needs, positions) = Default::default();
        Self { constraints: Constraints::new(), values, effects, keeping, shares, joined, needs, positions }
    }

    fn after(&mut self, value: Value, event: usize, trips: u32, why: Bound) {
        if let Some(&(from, cycles)) = self.values.get(&value) {
            self.constraints.add(Constraint { from, to: event, cycles, trips, why });
        }
    }

    fn need(&mut self, event: usize, need: Need) {
        let position = *self.positions.entry(need).or_insert(self.needs.len());
        match self.needs.get_mut(position) {
            Some(own) => own.1.push(event),
            None => self.needs.push((need, vec![event])),
        }
    }

    /// With as few units as the interval allows; with one of each kind outside pipelines.
    fn timetable(&self, interval: Option<u32>) -> Option<Timetable> {
        let claims = self.needs.iter().enumerate().flat_map(|(kind, (_, events))| {
            let capacity = interval.map_or(1, |interval| (events.len() as u32).div_ceil(interval));
            events.iter().map(move |&event| (event, Claim { kind, capacity }))
        });
        self.constraints.earliest(interval, &claims.collect())
    }

    fn enter(&self, Timetable { cycles, granted }: &Timetable, region: &mut Region) {
        region.effects.iter_mut().zip(&self.effects).for_each(|(effect, &event)| effect.cycle = cycles[event]);
        let on_units = self.needs.iter().filter(|own| matches!(own.0, Need::Unit(_)));
        let on_units: BTreeSet<usize> = on_units.flat_map(|own| own.1.clone()).collect();
        let turn = |(&value, &(event, _))| {
            on_units.contains(&event).then(|| Turn { value, cycle: cycles[event], unit: granted[&event] })
        };
        region.turns = self.values.iter().filter_map(turn).collect();
    }
}

impl Lowering<'_> {
    /// `settled` values need no more time. The last step waits for those that are `needed`.
    pub(super) fn schedule(&self, steps: &mut [Step], mut settled: BTreeSet<Value>, needed: Vec<Value>) {
        for at in 0..steps.len() {
            let (before, after) = steps.split_at_mut(at + 1);
            match &mut before[at] {
                Step::Straight(region) => {
                    let needed = after.first().map_or(needed.clone(), |next| self.before(next, region, &settled));
                    self.straight(region, &needed, &mut settled);
                }
                Step::Pipeline(pipeline) => {
                    self.pipeline(pipeline, &settled);
                    settled.extend(pipeline.gathers.iter().map(|gather| gather.total));
                    settled.extend(pipeline.trip.variables.iter().map(|variable| variable.result));
                }
                Step::Cascade(cascade) => {
                    self.schedule(&mut cascade.beside, settled.clone(), Vec::new());
                    settled.extend(cascade.gathers().map(|gather| gather.total));
                }
                Step::Loop { trip, test, body } => {
                    let mut inside = settled.clone();
                    inside.extend(trip.variables.iter().map(|variable| variable.current));
                    self.straight(test, &[trip.goes_on], &mut inside);
                    self.schedule(body, inside, trip.variables.iter().map(|variable| variable.next).collect());
                    settled.extend(trip.variables.iter().map(|variable| variable.result));
                }
                Step::Branch { arms: [then, otherwise], merges, .. } => {
                    self.schedule(then, settled.clone(), merges.iter().map(|merge| merge.then).collect());
                    self.schedule(otherwise, settled.clone(), merges.iter().map(|merge| merge.otherwise).collect());
                    settled.extend(merges.iter().map(|merge| merge.result));
                }
            }
        }
    }

    /// What `region` waits for on behalf of `step`: a branch's condition, or all that a loop does not change.
    fn before(&self, step: &Step, region: &Region, settled: &BTreeSet<Value>) -> Vec<Value> {
        if let Step::Branch { cond, .. } = step {
            return vec![*cond];
        }
        let (values, mut operands) = (&self.kernel.values, Vec::new());
        step.walk(&mut |step| operands.extend(step.operands()));
        let mut steady: BTreeSet<Value> = region.effects.iter().filter_map(Effect::result).collect();
        for value in values.cone(operands) {
            let op = values.op(value);
            if settled.contains(&value) || *op != Op::Leaf && op.operands().iter().all(|own| steady.contains(own)) {
                steady.insert(value);
            }
        }
        steady.into_iter().collect()
    }

    fn straight(&self, region: &mut Region, needed: &[Value], settled: &mut BTreeSet<Value>) {
        let mut events = Events::new(1, true, BTreeSet::new());
        self.share_caches(&mut region.effects);
        self.add_effects(&mut events, &region.effects, settled);
        needed.iter().for_each(|&value| self.add_value(&mut events, value, settled));
        let timetable = events.timetable(None).expect("nothing here waits for a later event");
        events.enter(&timetable, region);
        let ready = events.values.values().map(|&(event, latency)| timetable.cycles[event] + latency);
        region.length = ready.chain(region.effects.iter().map(|effect| effect.cycle + 1)).max().unwrap_or(0);
        settled.extend(events.values.keys());
    }

    fn trip_events(&self, trip: &Trip, effects: &[Effect], settled: &BTreeSet<Value>) -> Events {
        let (values, variables) = (&self.kernel.values, &trip.variables);
        let joined =
            variables.iter().filter(|_| self.plan.techniques.forward).flat_map(|own| joined(values, own, self.latency));
        let mut events = Events::new(0, self.plan.most_units.is_some(), joined.collect());
        let currents: Vec<Value> = variables.iter().map(|variable| variable.current).collect();
        currents.iter().chain([&trip.goes_on]).for_each(|&value| self.add_value(&mut events, value, settled));
        self.add_effects(&mut events, effects, settled);
        events.after(trip.goes_on, START, 1, Bound::Test);
        events.effects.clone().into_iter().for_each(|effect| events.after(trip.goes_on, effect, 0, Bound::Nothing));
        for variable in variables {
            self.add_value(&mut events, variable.next, settled);
            let Some(&(from, cycles)) = events.values.get(&variable.next) else { continue };
            // Variables that take each other's values would otherwise make one long path without a register.
            let cycles = if currents.contains(&variable.next) { 1 } else { cycles };
            let why = Bound::Variable(variable.current, self.assignment(variable).unwrap_or(trip.span));
            events.constraints.add(Constraint { from, to: events.values[&variable.current].0, cycles, trips: 1, why });
        }
        self.order_trips(&mut events, trip, effects);
        events
    }

    fn pipeline(&self, pipeline: &mut Pipeline, settled: &BTreeSet<Value>) {
        let Pipeline { trip, region, .. } = pipeline;
        pipeline.independent = self.independent_arrays(trip, &region.effects);
        let events = self.trip_events(trip, &region.effects, settled);
        let span_of = |event| Some(region.effects[events.effects.binary_search(&event).ok()?].span);
        let turns = events.needs.iter().filter_map(|(need, own)| match *need {
            Need::Writer(array, _) => Some((own.len() as u32, Bound::Port(array, span_of(own[0])?))),
            Need::Ring(array, _) => Some((own.len() as u32, Bound::Cache(array, span_of(own[0])?))),
            Need::Unit(kind) => {
                Some(((own.len() as u32).div_ceil(kind.allowance(self.plan.most_units?)), Bound::Units))
            }
        });
        let bounds = events.constraints.least_intervals().into_iter().chain(turns);
        let (least, why) = bounds.fold((1, Bound::Nothing), |most, own| if own.0 > most.0 { own } else { most });
        let (interval, mut timetable) = (least..)
            .find_map(|interval| Some((interval, events.timetable(Some(interval))?)))
            .expect("trips that do not overlap keep every constraint");
        let results: BTreeSet<usize> = events.values.values().map(|own| own.0).collect();
        let rivals: BTreeSet<usize> =
            events.needs.iter().filter(|own| own.1.len() > 1).flat_map(|own| own.1.clone()).collect();
        let may_move = |event: usize| results.contains(&event) && !rivals.contains(&event);
        events.constraints.postpone(&mut timetable.cycles, interval, may_move);
        events.enter(&timetable, region);
        let cycles = &timetable.cycles;
        let handed_on = trip.variables.iter().map(|own| cycles[events.values[&own.current].0] + interval);
        let ends = region.effects.iter().map(|effect| effect.cycle + effect.latency());
        region.length = handed_on.chain(ends).max().unwrap_or(0) + 1;
        let both =
            |(&value, &(event, latency)): (&Value, &(usize, u32))| (value, (cycles[event], cycles[event] + latency));
        (pipeline.interval, pipeline.bound_by, pipeline.cycles) =
            (interval, why, events.values.iter().map(both).collect());
    }

    /// The cycles of what flows from `inputs`, each there in its cycle, to `results`; and the cycle in which those all are.
    pub(super) fn flowing(
        &self,
        inputs: &BTreeMap<Value, u32>,
        results: &[Value],
    ) -> (BTreeMap<Value, (u32, u32)>, u32) {
        let (values, mut cycles) = (&self.kernel.values, BTreeMap::<Value, (u32, u32)>::new());
        for value in values.cone(results.iter().copied()) {
            let taken = values.op(value).operands().iter().filter_map(|own| cycles.get(own)).map(|own| own.1).max();
            let taken = taken.or(inputs.get(&value).copied());
            cycles.extend(taken.map(|taken| (value, (taken, taken + (self.latency)(values, value).unwrap_or(0)))));
        }
        let length = results.iter().filter_map(|result| cycles.get(result)).map(|own| own.1).fold(1, u32::max);
        (cycles, length)
    }

    /// A gather for terms of the type of `like`.
    pub(super) fn gather(&mut self, op: ReduceOp, like: Value) -> Gather {
        let values = &mut self.kernel.values;
        let [a, b, total] = [(); 3].map(|()| values.leaf_like(like));
        let sum = op.combine(values, b, a);
        let (cycles, latency) = self.flowing(&BTreeMap::from([(a, 0), (b, 0)]), &[sum]);
        Gather { op, operands: [a, b], sum, cycles, latency, total }
    }

    fn add_effects(&self, events: &mut Events, effects: &[Effect], settled: &BTreeSet<Value>) {
        let (rivals, mut last_check) = (Rivals::among(effects), None);
        for (at, effect) in effects.iter().enumerate() {
            effect.operands().into_iter().for_each(|value| self.add_value(events, value, settled));
            let to = events.constraints.event();
            effect.operands().into_iter().for_each(|value| events.after(value, to, 0, Bound::Nothing));
            events.values.extend(effect.result().map(|result| (result, (to, effect.latency() + events.keeping))));
            let after = |from, cycles| Constraint { from, to, cycles, trips: 0, why: Bound::Nothing };
            // Each check follows the one before it, so the last stands for all.
            events.constraints.extend(last_check.map(|from| after(from, effect.access().is_some().into())));
            for before in self.may_meet(&rivals, effects, at).take_while(|&before| before < at) {
                let earlier = &effects[before];
                let cycles = gap(earlier, effect).filter(|_| earlier.place.may_be(&effect.place));
                let cycles = cycles.or(self.overlap(earlier, effect));
                events.constraints.extend(cycles.map(|cycles| after(events.effects[before], cycles)));
            }
            match effect.action {
                Action::Store { array, writer, .. } => events.need(to, Need::Writer(array, writer)),
                Action::Load { array, cache: Cache { ring: Some(ring), .. }, .. } => {
                    events.need(to, Need::Ring(array, ring))
                }
                Action::Load { array, cache: Cache { is_shared: true, .. }, .. } => {
                    events.need(to, Need::Ring(array, 0))
                }
                Action::Check { .. } => last_check = Some(to),
                _ => {}
            }
            events.effects.push(to);
        }
    }

    fn add_value(&self, events: &mut Events, root: Value, settled: &BTreeSet<Value>) {
        let values = &self.kernel.values;
        if events.values.contains_key(&root) || settled.contains(&root) {
            return;
        }
        for value in values.cone_until([root], |own| events.values.contains_key(&own)) {
            if settled.contains(&value) || values.constant_of(value).is_some() {
                continue;
            }
            let event = events.constraints.event();
            values.op(value).operands().into_iter().for_each(|own| events.after(own, event, 0, Bound::Nothing));
            let mut cycles = (self.latency)(values, value).filter(|_| !events.joined.contains(&value)).unwrap_or(0);
            if let Some(kind) = Kind::of(values, value).filter(|_| events.shares) {
                events.need(event, Need::Unit(kind));
                cycles += 1 + events.keeping;
            }
            events.values.insert(value, (event, cycles));
        }
    }

    /// The last assignment on the way from a variable to its next value.
    fn assignment(&self, variable: &Carried) -> Option<Span> {
        let (values, mut reached) = (&self.kernel.values, BTreeSet::from([variable.current]));
        let mut is_reached = |&value: &Value| {
            values.op(value).operands().iter().any(|own| reached.contains(own)) && reached.insert(value)
        };
        values
            .cone([variable.next])
            .into_iter()
            .filter(&mut is_reached)
            .filter_map(|value| values.assignment(value))
            .last()
    }

    /// The positions of the effects that may have to keep their order with `effects[at]`.
    fn may_meet<'a>(&self, rivals: &'a Rivals, effects: &[Effect], at: usize) -> impl Iterator<Item = usize> + use<'a> {
        let (some, all) = if self.plan.techniques.restrict { (rivals.of(at), 0) } else { (&[][..], effects.len()) };
        some.iter().copied().chain(0..all)
    }

    /// As [`gap`], for two of the caller's arrays that are not taken to be apart.
    fn overlap(&self, earlier: &Effect, later: &Effect) -> Option<u32> {
        let ((array, _, stores), (other, _, other_stores)) = (earlier.access()?, later.access()?);
        let are_given = [array, other].iter().all(|&own| self.kernel[own].storage == Storage::Argument);
        let may_meet = !self.plan.techniques.restrict && array != other && are_given && (stores || other_stores);
        may_meet.then_some(earlier.latency().max(1))
    }

    /// The stored arrays whose accesses [`order_trips`](Self::order_trips) leaves free.
    fn independent_arrays(&self, trip: &Trip, effects: &[Effect]) -> BTreeSet<ArrayId> {
        let (rivals, mut free) = (Rivals::among(effects), BTreeMap::new());
        for (at, store) in effects.iter().enumerate().filter(|_| self.plan.techniques.restrict) {
            let Some((array, _, true)) = store.access() else { continue };
            let meets = |&other: &usize| {
                let other = &effects[other].place;
                store.place.next_met_by(other).or(other.next_met_by(&store.place)).is_some()
            };
            let is_free = free.entry(array).or_insert(true);
            *is_free = *is_free && (self.is_independent(trip, array) || !rivals.of(at).iter().any(meets));
        }
        free.into_iter().filter(|own| own.1).map(|own| own.0).collect()
    }

    /// Keeps each access behind those of earlier trips that it may meet.
    fn order_trips(&self, events: &mut Events, trip: &Trip, effects: &[Effect]) {
        let rivals = Rivals::among(effects);
        for (at, (later, &to)) in effects.iter().zip(&events.effects).enumerate() {
            let Some((array, ..)) = later.access() else { continue };
            for other in self.may_meet(&rivals, effects, at) {
                let (earlier, from) = (&effects[other], events.effects[other]);
                let why = Bound::Memory(array, later.span);
                events.constraints.extend(self.overlap(earlier, later).map(|cycles| Constraint {
                    from,
                    to,
                    cycles,
                    trips: 1,
                    why,
                }));
                let Some(cycles) = gap(earlier, later) else { continue };
                if let Some(trips) =
                    earlier.place.next_met_by(&later.place).filter(|_| !self.is_independent(trip, array))
                {
                    let trips = trips.min(1 << 12) as u32;
                    events.constraints.add(Constraint { from, to, cycles, trips, why });
                }
            }
        }
    }
}

/// The cycles by which `later` must follow `earlier`, if the two meet. A load that misses its cache is served late.
fn gap(earlier: &Effect, later: &Effect) -> Option<u32> {
    let ((array, _, stores), (other, _, other_stores)) = (earlier.access()?, later.access()?);
    (array == other && (stores || other_stores)).then_some(earlier.latency().max(1))
}
