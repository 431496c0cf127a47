//! The time of a split on several nodes, from that on one and the figures of their link.

use super::Outline;
use loopmill_analysis::Analysis;
use loopmill_ir::{ArrayId, Kernel, Stmt};
use loopmill_plan::mpi::{Nest, Segment, fixed_rows};
use serde::Serialize;

#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub latency_seconds: f64,
    /// Out of one node, and as much into it.
    pub bytes_a_second: f64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Scaled {
    pub nodes: u32,
    pub seconds: f64,
    /// The part of that in which a node waits for the link.
    pub waiting_seconds: f64,
    /// The part that goes into rows that are computed twice, and into work that every node does.
    pub repeated_seconds: f64,
    /// The deepest.
    pub halo_rows: i64,
    /// What a node holds of the arrays.
    pub node_bytes: f64,
}

/// Of all its runs.
pub(super) fn work(analysis: &Analysis, segment: &Segment) -> f64 {
    let share = |nest: &Nest| {
        let (chain, stage) = nest.of(analysis);
        let facts = &analysis.loops[&stage.origin?];
        let siblings = chain.stages.iter().filter(|other| other.origin == stage.origin).count();
        Some(facts.entries * facts.work.steps() / siblings as f64)
    };
    segment.nests.iter().filter_map(share).sum()
}

pub(super) fn gathers(analysis: &Analysis, segment: &Segment) -> bool {
    segment.nests.iter().any(|nest| !nest.of(analysis).1.reductions.is_empty())
}

/// One node takes `seconds`. Where the data decide how long loops run, that is `laps` times what the analysis counts.
pub fn scaling(outline: &Outline, seconds: f64, laps: f64, link: Link, nodes: u32) -> Scaled {
    let Outline { analysis, split, .. } = outline;
    let rows = split.rows(analysis).unwrap_or(0).max(1);
    let (busy, thinnest) = split.share(rows, nodes);
    let (own, sides, hops) =
        (rows.unsigned_abs().div_ceil(busy as u64) as f64, (busy - 1).min(2) as f64, f64::from(nodes).log2().ceil());
    let row_bytes = |array: ArrayId| {
        let extents = analysis.kernel.view_extents(array, &analysis.sizes.known);
        analysis.array_bytes(array) / extents.map_or(1, |extents| extents[split.layout[&array]].max(1)) as f64
    };
    let to_all = |array| hops * (link.latency_seconds + row_bytes(array) / link.bytes_a_second);
    let (written, a_step) = (Kernel::written_by(&analysis.kernel.body), seconds / analysis.work.steps().max(1.0));
    let mut scaled =
        Scaled { nodes, seconds: 0.0, waiting_seconds: 0.0, repeated_seconds: seconds, halo_rows: 0, node_bytes: 0.0 };
    for segment in split.segments() {
        let (chain, steps) = (segment.nests[0].of(analysis).0, outline.steps(segment, thinnest));
        let passes = chain.steps(&analysis.kernel.values, &analysis.sample).unwrap_or(1) as f64 / steps as f64;
        let runs = laps * analysis.loops[&chain.first].entries * passes.ceil();
        let alone = a_step * work(analysis, segment);
        let (halo, bytes): (i64, f64) = match &segment.cascade {
            Some(cascade) => (
                steps * cascade.reach,
                cascade.live.iter().map(|&array| row_bytes(array)).sum::<f64>() * (steps * cascade.reach) as f64,
            ),
            None => {
                let changing = segment.halos.iter().filter(|(array, _)| written.contains(array));
                (segment.halo(), changing.map(|(&array, &halo)| halo as f64 * row_bytes(array)).sum())
            }
        };
        let exchanges =
            if bytes * sides > 0.0 { runs * (link.latency_seconds + sides * bytes / link.bytes_a_second) } else { 0.0 };
        let shared = if segment.is_ordered { alone } else { alone * own / rows as f64 };
        let twice = if segment.cascade.is_some() { alone * 3.0 * sides * halo as f64 / rows as f64 } else { 0.0 };
        let gathering = match (segment.is_ordered, gathers(analysis, segment)) {
            (true, _) => (busy - 1) as f64 + hops,
            (_, gathers) => f64::from(gathers) * hops,
        };
        let fetching: f64 = segment.far.iter().map(|far| to_all(far.0)).sum();
        let hidden = if segment.is_ordered { 0.0 } else { shared };
        scaled.waiting_seconds += (exchanges - hidden).max(0.0) + runs * (gathering * link.latency_seconds + fetching);
        scaled.repeated_seconds += twice - alone;
        scaled.seconds += shared;
        scaled.halo_rows = scaled.halo_rows.max(if busy > 1 { halo } else { 0 });
    }
    scaled.waiting_seconds += laps * fetches(outline, &analysis.kernel.body, &to_all);
    scaled.repeated_seconds = scaled.repeated_seconds.max(0.0);
    scaled.seconds += scaled.waiting_seconds + scaled.repeated_seconds;
    let held = |array| match split.layout.contains_key(&array) {
        true => analysis.array_bytes(array).min(row_bytes(array) * (own + 3.0 * sides * scaled.halo_rows as f64)),
        false => analysis.array_bytes(array),
    };
    Scaled { node_bytes: Kernel::touched_by(&analysis.kernel.body).into_iter().map(held).sum(), ..scaled }
}

/// The time in which `block`, run once, fetches rows for what every node does.
fn fetches(outline: &Outline, mut block: &[Stmt], to_all: &dyn Fn(ArrayId) -> f64) -> f64 {
    let mut seconds = 0.0;
    while let Some(stmt) = block.first() {
        let region = stmt.as_loop().and_then(|looped| outline.split.regions.get(&looped.index));
        let trips = stmt.as_loop().and_then(|looped| outline.analysis.loops[&looped.index].trips).unwrap_or(1.0);
        seconds += match fixed_rows(&outline.analysis.kernel.values, &outline.split.layout, stmt) {
            _ if region.is_some() => 0.0,
            Some(rows) => rows.into_iter().map(|(array, _)| to_all(array)).sum(),
            None => trips * stmt.blocks().into_iter().map(|inner| fetches(outline, inner, to_all)).sum::<f64>(),
        };
        block = &block[region.map_or(1, |region| region.statements)..];
    }
    seconds
}
