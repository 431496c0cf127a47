//! Any kernel as a scheduled circuit: chains as cascades, other innermost loops as pipelines, and the rest as steps.

mod bounds;
mod caches;
mod cascade;
mod constraints;
mod design;
mod forwarding;
pub mod functions;
mod lanes;
mod operators;
mod places;
pub mod respell;
mod rings;
mod rivals;
mod rows;
mod schedule;
mod sharing;
mod steps;
pub mod threads;
mod windows;
mod writers;

pub use cascade::{
    Cascade, Feed, Flow, Hold, Instance, Line, Link, Network, Part, Passes, Plane, Runs, Tile, Transfer,
};
pub use design::{
    Action, Bound, Cache, Design, Effect, Gather, Home, LOAD_CYCLES, Pipeline, Region, Step, Trip, Turn,
    WRITERS_A_MASTER,
};

use loopmill_analysis::{Analysis, Reduction};
use loopmill_ir::{
    ArrayId, Diagnostic, Fault, Kernel, Known, Require, Rewriter, ScalarParam, Stmt, Value, Values, walk,
};
use loopmill_plan::fpga::{Plan, is_held, is_streamed};
use std::collections::{BTreeMap, BTreeSet};

/// The cycles of the operator for a value; `None` for a leaf, or if there is no such operator.
pub type Latency<'a> = &'a dyn Fn(&Values, Value) -> Option<u32>;

/// `body` is the kernel's, or some of its statements. The `fixed` scalars are built in.
/// `bus_bytes` is a power of two from 16 to 128.
pub fn lower(
    analysis: &Analysis,
    body: &[Stmt],
    fixed: &Known,
    plan: &Plan,
    bus_bytes: u32,
    latency: Latency,
) -> Result<Design, Diagnostic> {
    let mut kernel = Kernel { body: Vec::new(), ..analysis.kernel.clone() };
    let mut given = kernel.values.leaves(body.iter().flat_map(Stmt::all_operands));
    walk(body, &mut |stmt| stmt.defines().iter().for_each(|leaf| _ = given.remove(leaf)));
    given.retain(|&leaf| analysis.sizes.known.get(leaf).is_none());
    let span = kernel.span;
    kernel.scalars.extend(given.iter().map(|&value| ScalarParam { name: "given".to_owned(), value, span }));
    given.extend(analysis.sizes.known.iter().map(|(leaf, _)| leaf));
    let as_built = Rewriter::with(fixed.iter().map(|(leaf, value)| (leaf, kernel.values.constant(value))));
    let (seen, spares, checks, cascades, runs) = Default::default();
    let mut homes = BTreeMap::new();
    for chain in plan.streams.iter().map(|stream| analysis.any_chain(stream.chain)) {
        let taps = chain
            .stages
            .iter()
            .flat_map(|stage| &stage.taps)
            .filter(|tap| is_streamed(chain, tap) || is_held(chain, tap));
        homes.extend(taps.map(|tap| (chain.fields[tap.field].array, Home::Board)));
    }
    let trips = analysis.loops.iter().map(|(&index, facts)| (index, facts.trips)).collect();
    let (mut independent, mut reductions) = (BTreeMap::new(), BTreeMap::new());
    walk(body, &mut |stmt| {
        let Some(looped) = stmt.as_loop().filter(|own| analysis.role(own).is_independent()) else { return };
        let declared: &mut BTreeSet<_> = independent.entry(looped.index).or_default();
        walk(&looped.body, &mut |stmt| {
            declared.extend(if let Stmt::Declare(array) = stmt { Some(*array) } else { None })
        });
        let variables = looped.carried.iter().map(|carried| carried.current);
        reductions.extend(variables.zip(analysis.role(looped).reductions().iter().copied()));
    });
    let mut lowering = Lowering {
        analysis,
        kernel,
        fixed,
        plan,
        exact: plan.exact,
        bus_bytes,
        latency,
        as_fixed: as_built.clone(),
        as_built,
        seen,
        homes,
        spares,
        checks,
        cascades,
        trips,
        runs,
        independent,
        reductions,
    };
    let mut steps = lowering.steps(body, None)?;
    lowering.schedule(&mut steps, given, Vec::new());
    let Lowering { kernel, homes, mut checks, .. } = lowering;
    let mut relied_on = BTreeMap::new();
    for &ScalarParam { value, span, .. } in
        kernel.scalars.iter().filter(|own| analysis.sizes.pinned().contains(&own.value))
    {
        relied_on.insert(value, checks.len());
        checks.push(Require { holds: value, fault: Fault::Unsuited, detail: value, span });
    }
    Ok(Design {
        kernel,
        respelled: None,
        fixed: fixed.clone(),
        steps,
        homes,
        checks,
        relied_on,
        bus_bytes,
        burst_words: plan.techniques.burst_words(),
    })
}

struct Lowering<'a> {
    analysis: &'a Analysis,
    kernel: Kernel,
    fixed: &'a Known,
    plan: &'a Plan,
    exact: bool,
    bus_bytes: u32,
    latency: Latency<'a>,
    /// Only puts in the fixed scalars.
    as_fixed: Rewriter,
    /// From the kernel's values to the circuit's. It remembers its results, so only `built` may ask it for any.
    as_built: Rewriter,
    seen: BTreeSet<Value>,
    homes: BTreeMap<ArrayId, Home>,
    spares: BTreeMap<ArrayId, ArrayId>,
    checks: Vec<Require>,
    /// By the index of the empty loop that stands for each.
    cascades: BTreeMap<Value, Cascade>,
    trips: BTreeMap<Value, Option<f64>>,
    /// For a loop that copies a box of an array: the trips that each row of it takes.
    runs: BTreeMap<Value, i64>,
    /// The loops whose trips touch different elements, of all arrays but those that they declare.
    independent: BTreeMap<Value, BTreeSet<ArrayId>>,
    /// By the leaf that holds the variable as a trip begins.
    reductions: BTreeMap<Value, Reduction>,
}

impl Lowering<'_> {
    /// Whether the trips of a loop are known to touch different elements of `array`.
    fn is_independent(&self, trip: &Trip, array: ArrayId) -> bool {
        self.independent.get(&trip.variables[0].current).is_some_and(|declared| !declared.contains(&array))
    }
}
