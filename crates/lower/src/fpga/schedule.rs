//! Gives everything its cycle. A pipeline gets the least interval at which all its constraints can be met.

use super::Lowering;
use super::constraints::{Constraint, Constraints};
use super::design::{Action, Bound, Effect, Gather, Pipeline, Region, Step, Trip};
use loopmill_analysis::ReduceOp;
use loopmill_ir::{Carried, Op, Span, Value};
use std::collections::{BTreeMap, BTreeSet};

/// The events of one region: its start, each value's operator, and each effect.
struct Events {
    constraints: Constraints<Bound>,
    /// For each value, its event and the cycles from there until it is ready.
    values: BTreeMap<Value, (usize, u32)>,
    effects: Vec<usize>,
}

const START: usize = 0;

impl Events {
    fn after(&mut self, value: Value, event: usize, trips: u32, why: Bound) {
        if let Some(&(from, cycles)) = self.values.get(&value) {
            self.constraints.add(Constraint { from, to: event, cycles, trips, why });
        }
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
                Step::Cascade(cascade) => settled.extend(cascade.gathers().map(|gather| gather.total)),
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
        let mut events = self.events(&region.effects, &[], settled, 1);
        needed.iter().for_each(|&value| self.add_value(&mut events, value, settled));
        let cycles = self.on_free_ports(&events, &region.effects, None).expect("nothing here waits for a later event");
        region.effects.iter_mut().zip(&events.effects).for_each(|(effect, &event)| effect.cycle = cycles[event]);
        let ready = events.values.values().map(|&(event, latency)| cycles[event] + latency);
        region.length = ready.chain(region.effects.iter().map(|effect| effect.cycle + 1)).max().unwrap_or(0);
        settled.extend(events.values.keys());
    }

    fn pipeline(&self, pipeline: &mut Pipeline, settled: &BTreeSet<Value>) {
        let Pipeline { trip, region, .. } = pipeline;
        let currents: Vec<Value> = trip.variables.iter().map(|variable| variable.current).collect();
        let mut events = self.events(&region.effects, &[&currents[..], &[trip.goes_on]].concat(), settled, 0);
        events.after(trip.goes_on, START, 1, Bound::Test);
        events.effects.clone().into_iter().for_each(|effect| events.after(trip.goes_on, effect, 0, Bound::Nothing));
        for variable in &trip.variables {
            self.add_value(&mut events, variable.next, settled);
            let why = Bound::Variable(variable.current, self.assignment(variable).unwrap_or(trip.span));
            events.after(variable.next, events.values[&variable.current].0, 1, why);
        }
        self.order_trips(&mut events, trip, &region.effects);
        let mut stores: BTreeMap<_, (u32, _)> = BTreeMap::new();
        for (effect, (array, ..)) in region.effects.iter().filter_map(|own| Some((own, own.access().filter(|a| a.2)?)))
        {
            stores.entry(array).or_insert((0, Bound::Port(array, effect.span))).0 += 1;
        }
        let bounds = stores.into_values().chain(events.constraints.least_intervals());
        let (mut interval, why) = bounds.fold((1, Bound::Nothing), |most, own| if own.0 > most.0 { own } else { most });
        let mut cycles = loop {
            match self.on_free_ports(&events, &region.effects, Some(interval)) {
                Some(cycles) => break cycles,
                None => interval += 1,
            }
        };
        let is_result = |event: usize| events.values.values().any(|own| own.0 == event);
        events.constraints.postpone(&mut cycles, interval, is_result);
        region.effects.iter_mut().zip(&events.effects).for_each(|(effect, &event)| effect.cycle = cycles[event]);
        let handed_on = currents.iter().map(|current| cycles[events.values[current].0] + interval);
        let ends = region.effects.iter().map(|effect| effect.cycle + effect.latency());
        region.length = handed_on.chain(ends).max().unwrap_or(0) + 1;
        let both =
            |(&value, &(event, latency)): (&Value, &(usize, u32))| (value, (cycles[event], cycles[event] + latency));
        (pipeline.interval, pipeline.bound_by, pipeline.cycles) =
            (interval, why, events.values.iter().map(both).collect());
    }

    /// The cycles of what flows from `inputs`, all there in cycle 0, to `results`; and the cycle in which those all are.
    pub(super) fn flowing(&self, inputs: &BTreeSet<Value>, results: &[Value]) -> (BTreeMap<Value, (u32, u32)>, u32) {
        let (values, mut cycles) = (&self.kernel.values, BTreeMap::<Value, (u32, u32)>::new());
        for value in values.cone(results.iter().copied()) {
            let taken = values.op(value).operands().iter().filter_map(|own| cycles.get(own)).map(|own| own.1).max();
            let taken = taken.or(inputs.contains(&value).then_some(0));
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
        let (cycles, latency) = self.flowing(&BTreeSet::from([a, b]), &[sum]);
        Gather { op, operands: [a, b], sum, cycles, latency, total }
    }

    /// The events of `effects`, after those of the values that come `first`. A register that keeps an element takes
    /// `keeping` more cycles.
    fn events(&self, effects: &[Effect], first: &[Value], settled: &BTreeSet<Value>, keeping: u32) -> Events {
        let mut events = Events { constraints: Constraints::new(), values: BTreeMap::new(), effects: Vec::new() };
        first.iter().for_each(|&value| self.add_value(&mut events, value, settled));
        for (at, effect) in effects.iter().enumerate() {
            effect.operands().into_iter().for_each(|value| self.add_value(&mut events, value, settled));
            let to = events.constraints.event();
            effect.operands().into_iter().for_each(|value| events.after(value, to, 0, Bound::Nothing));
            events.values.extend(effect.result().map(|result| (result, (to, effect.latency() + keeping))));
            for (earlier, &from) in effects[..at].iter().zip(&events.effects) {
                let cycles = match earlier.action {
                    Action::Check { .. } => Some(effect.access().is_some().into()),
                    _ => gap(earlier, effect).filter(|_| earlier.place.may_be(&effect.place)),
                };
                events.constraints.extend(cycles.map(|cycles| Constraint {
                    from,
                    to,
                    cycles,
                    trips: 0,
                    why: Bound::Nothing,
                }));
            }
            events.effects.push(to);
        }
        events
    }

    fn add_value(&self, events: &mut Events, root: Value, settled: &BTreeSet<Value>) {
        let values = &self.kernel.values;
        if events.values.contains_key(&root) || settled.contains(&root) {
            return;
        }
        for value in values.cone([root]) {
            if !(events.values.contains_key(&value) || settled.contains(&value) || values.constant_of(value).is_some())
            {
                let event = events.constraints.event();
                values.op(value).operands().into_iter().for_each(|own| events.after(own, event, 0, Bound::Nothing));
                events.values.insert(value, (event, (self.latency)(values, value).unwrap_or(0)));
            }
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

    /// Keeps each access behind those of earlier trips that it may meet.
    fn order_trips(&self, events: &mut Events, trip: &Trip, effects: &[Effect]) {
        let is_independent = self.is_independent(trip.variables[0].current);
        for (earlier, &from) in effects.iter().zip(&events.effects) {
            for (later, &to) in effects.iter().zip(&events.effects) {
                let (Some(cycles), Some((array, ..))) = (gap(earlier, later), later.access()) else { continue };
                if let Some(trips) = earlier.place.next_met_by(&later.place).filter(|_| !is_independent(array)) {
                    let (trips, why) = (trips.min(1 << 12) as u32, Bound::Memory(array, later.span));
                    events.constraints.add(Constraint { from, to, cycles, trips, why });
                }
            }
        }
    }

    /// The earliest cycles at which no array gets two stores at once.
    fn on_free_ports(&self, events: &Events, effects: &[Effect], interval: Option<u32>) -> Option<Vec<u32>> {
        let mut least = vec![0; events.constraints.events()];
        for _ in 0..=effects.len() * effects.len() {
            let (cycles, mut taken) = (events.constraints.earliest(least, interval.unwrap_or(0))?, BTreeSet::new());
            let stores = effects
                .iter()
                .zip(&events.effects)
                .filter_map(|(own, &event)| Some((own.access().filter(|a| a.2)?.0, event)));
            let slot = |cycle: u32| interval.map_or(cycle, |interval| cycle % interval);
            least = cycles.clone();
            for (array, event) in stores {
                while !taken.insert((array, slot(least[event]))) {
                    least[event] += 1;
                }
            }
            if least == cycles {
                return Some(cycles);
            }
        }
        None
    }
}

/// The cycles by which `later` must follow `earlier`, if the two meet. A load that misses its cache is served late.
fn gap(earlier: &Effect, later: &Effect) -> Option<u32> {
    let ((array, _, stores), (other, _, other_stores)) = (earlier.access()?, later.access()?);
    (array == other && (stores || other_stores)).then_some(earlier.latency().max(1))
}
