//! Any loop as a pipeline: a trip starts every II cycles, as recurrences, dependences and ports allow.

use super::Cost;
use super::datapath::{Datapath, logic};
use super::memory::{Storage, Traffic};
use crate::Limit;
use loopmill_affine::Poly;
use loopmill_analysis::{Dependence, LoopFacts, Role};
use loopmill_device::Resources;
use loopmill_ir::{Access, ArrayId, End, Loop, Stmt, Value, Values, walk};
use loopmill_plan::fpga::{Circuit, unit_loop};
use std::collections::{BTreeMap, BTreeSet};

/// A loop's counter and handshake, and the address counter of each access.
const CONTROL_LUTS: f64 = 150.0;
const ADDRESS_LUTS: f64 = 60.0;
/// A block of RAM has two ports.
const RAM_PORTS: f64 = 2.0;

pub(super) struct Pipeline<'a> {
    storage: &'a Storage<'a>,
    facts: &'a LoopFacts,
    pub interval: u32,
    stall: Option<Limit>,
    /// How many units would have work.
    pub shares: f64,
    /// Of one lane.
    area: Resources,
    latency: f64,
    /// How often it runs empty.
    drains: f64,
    /// Accesses that share a burst or a bank count once.
    accesses: BTreeSet<Route>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Route {
    array: ArrayId,
    is_store: bool,
    pattern: Pattern,
    /// The subscripts that tell it from others.
    row: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Pattern {
    /// One element for all trips.
    Fixed,
    Consecutive,
    Strided,
    FromData,
}

impl<'a> Pipeline<'a> {
    pub fn of(storage: &'a Storage<'a>, index: Value, ordered: bool) -> Option<Self> {
        let analysis = storage.analysis;
        let (values, facts) = (&analysis.kernel.values, &analysis.loops[&index]);
        let mut found = None;
        walk(&analysis.kernel.body, &mut |stmt| {
            found = found.or(stmt.as_loop().filter(|looped| looped.index == index))
        });
        let looped = found?;

        let inputs = looped.carried.iter().map(|carried| carried.current).chain([index]);
        let test = if let End::While(test) = looped.end { Some(test) } else { None };
        let results = looped.carried.iter().map(|carried| carried.next).chain(test);
        let path = Datapath::new(storage.device, values, &looped.body, inputs, results);
        let accesses: BTreeSet<Route> =
            path.statements.iter().filter_map(|stmt| Route::of(values, looped, stmt)).collect();
        let computed = accesses.iter().filter(|route| route.pattern == Pattern::FromData).flat_map(|route| &route.row);
        let path = path.with_subscripts(computed.copied());

        let load = |access: &Access| storage.latency(access.array);
        let latency = path.latency(&load) + 1.0;
        let waiting = match &facts.role {
            role if role.may_reorder(ordered) => 1.0,
            // The next trip starts when this one, with its inner loops, has ended.
            _ if !looped.is_innermost() => latency,
            role => {
                let currents: Vec<Value> = looped.carried.iter().map(|carried| carried.current).collect();
                let testing = test.and_then(|test| path.delay(&currents, &[test], &load)).unwrap_or(0.0);
                let through_memory = match role {
                    Role::Carried(dependence) => dependence_cycles(storage, &path, dependence),
                    _ => 0.0,
                };
                (path.recurrence(&looped.carried, &load) + testing).max(through_memory)
            }
        };
        let ports = port_cycles(storage, &accesses);
        let stall = if ports > waiting.max(1.0) {
            Some(Limit::IrregularAccess)
        } else {
            (waiting > 1.0).then_some(Limit::Recurrence)
        };

        // Trips of independent loops around it follow each other without a gap.
        let around = std::iter::successors(facts.parent, |outer| analysis.loops[outer].parent);
        let flattened = around.map(|outer| &analysis.loops[&outer]).take_while(|outer| outer.role.is_independent());
        Some(Self {
            storage,
            facts,
            interval: waiting.max(ports).max(1.0).ceil() as u32,
            stall,
            shares: unit_loop(analysis, index, ordered).and_then(|outer| analysis.loops[&outer].trips).unwrap_or(1.0),
            area: path.area() + logic(ADDRESS_LUTS * accesses.len() as f64),
            latency,
            drains: flattened.last().unwrap_or(facts).entries,
            accesses,
        })
    }

    /// A loop whose trips depend on data counts as one trip.
    pub fn trips(&self) -> f64 {
        self.facts.trips.unwrap_or(1.0)
    }

    pub fn cost(&self, circuit: &Circuit) -> Cost {
        let (lanes, units, entries) = (f64::from(circuit.lanes), f64::from(circuit.units), self.facts.entries);
        let shares = self.shares.max(1.0);
        let turns = entries * (shares / units).ceil() / shares;
        let mut area = (self.area * lanes + logic(CONTROL_LUTS)) * units;
        let (mut traffic, mut streams, mut width) = (Traffic::default(), 0.0, 0.0);
        for route in &self.accesses {
            let bytes = self.storage.element_bytes(route.array);
            if self.storage.on_chip.contains(&route.array) {
                area += match route.pattern {
                    Pattern::Fixed => self.storage.extra_banks(route.array, units * bytes),
                    Pattern::Consecutive | Pattern::Strided => {
                        self.storage.extra_banks(route.array, lanes * units * bytes)
                    }
                    // Banks cannot be chosen ahead, so each lane has a copy.
                    Pattern::FromData => {
                        self.storage.ram(self.storage.array_bytes(route.array), 1.0) * (lanes * units - 1.0)
                    }
                };
                continue;
            }
            match route.pattern {
                Pattern::Fixed => traffic.scattered += entries,
                Pattern::Consecutive => traffic.bytes += entries * self.trips() * bytes,
                Pattern::Strided | Pattern::FromData => traffic.scattered += entries * self.trips(),
            }
            // A port takes one address a cycle.
            streams += if route.pattern > Pattern::Consecutive { lanes * units } else { units };
            width += lanes * units * bytes;
        }
        Cost {
            cycles: turns * (self.trips() / lanes).ceil() * f64::from(self.interval),
            fill_cycles: self.drains * self.latency * if self.facts.role.reductions().is_empty() { 1.0 } else { 2.0 },
            traffic,
            area,
            ports: self.storage.ports(streams, width / f64::from(self.interval)),
            stall: self.stall,
        }
    }
}

impl Route {
    fn of(values: &Values, looped: &Loop, stmt: &Stmt) -> Option<Self> {
        let Access { array, subscripts, .. } = stmt.access()?;
        let moving: BTreeSet<Value> =
            values.leaves(subscripts.iter().copied()).intersection(&looped.inner_leaves()).copied().collect();
        let (last, outer) = subscripts.split_last().map_or((None, &[][..]), |(last, outer)| (Some(*last), outer));
        let stride = last.and_then(|last| Poly::of(values, last).linear_in(values, looped.index));
        // What is not linear in the index is a clamped or wrapped one, which keeps to its neighbours.
        let is_near = stride.is_none_or(|(stride, _)| stride.as_constant().is_some_and(|stride| stride.abs() <= 1));
        let pattern = if moving.is_empty() {
            Pattern::Fixed
        } else if moving.iter().any(|&leaf| leaf != looped.index) {
            Pattern::FromData
        } else if is_near && !outer.iter().any(|&subscript| values.depends_on(subscript, &moving)) {
            Pattern::Consecutive
        } else {
            Pattern::Strided
        };
        let row = if pattern == Pattern::Consecutive { outer } else { subscripts }.to_vec();
        Some(Self { array: *array, is_store: matches!(stmt, Stmt::Store { .. }), pattern, row })
    }
}

/// The cycles between trips for a value that one stores and a later one loads.
fn dependence_cycles(storage: &Storage, path: &Datapath, dependence: &Dependence) -> f64 {
    let (mut loaded, mut stored) = (Vec::new(), Vec::new());
    for stmt in &path.statements {
        match stmt {
            Stmt::Load { result, access } if access.array == dependence.array => loaded.push(*result),
            Stmt::Store { value, access } if access.array == dependence.array => stored.push(*value),
            _ => {}
        }
    }
    let Some(computing) = path.delay(&loaded, &stored, &|access| storage.latency(access.array)) else { return 0.0 };
    match dependence.distances.iter().find(|&&distance| distance > 0) {
        // At a known distance the value is handed on in registers.
        Some(&distance) => computing / distance as f64,
        None if dependence.distances.is_empty() => computing + storage.latency(dependence.array) + 1.0,
        None => 0.0,
    }
}

/// The cycles for one trip's accesses to the busiest array on the chip that cannot be split into banks.
fn port_cycles(storage: &Storage, accesses: &BTreeSet<Route>) -> f64 {
    let mut counts: BTreeMap<ArrayId, f64> = BTreeMap::new();
    for route in
        accesses.iter().filter(|route| route.pattern == Pattern::FromData && storage.on_chip.contains(&route.array))
    {
        *counts.entry(route.array).or_default() += 1.0;
    }
    counts.into_values().fold(0.0, f64::max) / RAM_PORTS
}
