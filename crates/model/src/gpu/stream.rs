//! The search for a stream's depth, tile and chunk, and what its passes ask of the card.

use super::Planner;
use super::cost::{Cost, MEMORY_LATENCY_CYCLES, MOST_THREADS, REGISTERS, RESIDENT_BLOCKS, RESIDENT_THREADS};
use crate::Limit;
use loopmill_analysis::{Chain, Operations, Stage};
use loopmill_ir::{Diagnostic, Stmt, walk};
use loopmill_plan::gpu::WARP;
use loopmill_plan::gpu::stream::{Flow, Itinerary, Outside, Pass, Shape, Stream, Tiles, X, Y, Z};
use std::collections::BTreeSet;

const DEPTHS: [u32; 13] = [1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 24, 32];
const DEEPEST: u32 = 64;
const MOST_REGISTERS: f64 = 255.0;
/// What a thread needs beside its planes.
const SPARE_REGISTERS: f64 = 28.0;
/// More code than this takes the compiler over a few seconds.
const MOST_INSTRUCTIONS: f64 = 20e3;
/// The share of a multiprocessor's issue slots that a pass fills.
const SLOTS_FILLED: f64 = 0.8;
/// The share of a halo that a neighbouring tile has not left in the cache.
const HALO_MISSED: f64 = 0.4;
/// The share of the card's memory that partial results may take.
const PARTIALS_SHARE: f64 = 1.0 / 64.0;

/// What each thread of a pass does for one plane.
struct Load {
    registers: f64,
    slots: f64,
    edge_slots: f64,
    /// Of a multiprocessor's one path to shuffles, shared memory and its cache, for a warp.
    path_cycles: f64,
}

struct Search<'a> {
    planner: &'a Planner<'a>,
    chain: usize,
    flow: Flow,
    /// For each stage, the slots of a cell.
    slots: Vec<f64>,
}

impl Planner<'_> {
    /// The fastest stream for a chain, with its cost.
    pub(super) fn best_stream(&self, chain: usize) -> Result<(Stream, Cost), Diagnostic> {
        let (search, own) = (self.search(chain)?, &self.analysis.chains[chain]);
        let all_sweeps = search.flow.steps.saturating_mul(own.sweeps() as i64);
        let depths: Vec<u32> = match self.settings.depth {
            _ if own.time.is_none() => vec![own.sweeps() as u32],
            Some(depth) => vec![depth.min(all_sweeps.try_into().unwrap_or(u32::MAX))],
            None => DEPTHS.into_iter().filter(|&depth| i64::from(depth) <= all_sweeps).collect(),
        };
        let found = depths.into_iter().filter(|&depth| depth <= DEEPEST).flat_map(|depth| search.at_depth(depth));
        let rank = |(stream, cost): &(Stream, Cost)| (search.distance_from_settings(&stream.shape), cost.seconds());
        found.min_by(|a, b| rank(a).0.cmp(&rank(b).0).then(rank(a).1.total_cmp(&rank(b).1))).ok_or_else(|| {
            let message = "a GPU cannot stream this: no tile of this kind fits in registers and shared memory";
            Diagnostic::new(own.span, message, "leave `depth`, `lanes` and `units` to the compiler")
        })
    }

    pub(super) fn price_stream(&self, stream: &Stream) -> Cost {
        let price = |search: Search| {
            let itinerary = Itinerary::of(&search.flow, stream.depth, stream.ahead);
            search.price(stream, &itinerary, &search.loads(&itinerary, &stream.shape))
        };
        self.search(stream.chain).ok().and_then(price).unwrap_or_default()
    }

    fn search(&self, chain: usize) -> Result<Search<'_>, Diagnostic> {
        let own = &self.analysis.chains[chain];
        let flow = Flow::of(self.analysis, own, self.settings.exact)?;
        let slots = own.stages.iter().zip(&flow.parts).map(|(stage, part)| self.cell_slots(stage, &part.windowed));
        Ok(Search { planner: self, chain, slots: slots.collect(), flow })
    }

    fn cell_slots(&self, stage: &Stage, windowed: &[bool]) -> f64 {
        let mut roots: Vec<_> = stage.reductions.iter().map(|(carried, _)| carried.next).collect();
        let mut varying: BTreeSet<_> = stage.reductions.iter().map(|(carried, _)| carried.current).collect();
        let mut in_loops = 0.0_f64;
        walk(&stage.body, &mut |stmt| {
            varying.extend(stmt.defines());
            match stmt {
                Stmt::Load { .. } => {}
                Stmt::Store { value, .. } => roots.push(*value),
                _ => roots.extend(stmt.operands()),
            }
            let facts = stmt.as_loop().and_then(|looped| self.analysis.loops.get(&looped.index));
            in_loops = facts.map_or(in_loops, |facts| in_loops.max(4.0 * facts.work.steps()));
        });
        let from_memory = windowed.iter().filter(|&&windowed| !windowed).count() as f64;
        self.card.slots(&Operations::behind(&self.analysis.kernel.values, roots, &varying))
            + 2.0 * from_memory
            + in_loops
    }
}

impl Search<'_> {
    fn chain(&self) -> &Chain {
        &self.planner.analysis.chains[self.chain]
    }

    /// The best stream of each shape.
    fn at_depth(&self, depth: u32) -> Vec<(Stream, Cost)> {
        let aheads: &[u32] = match self.chain().rank {
            1 => &[0],
            2 => &[1, 3],
            _ => &[1, 2],
        };
        let mut found = Vec::new();
        for &ahead in aheads {
            let itinerary = Itinerary::of(&self.flow, depth, ahead);
            for shape in self.shapes() {
                let loads = self.loads(&itinerary, &shape);
                let Some(stream) = self.fitted(Stream { depth, shape, ahead, ..self.plain() }, &itinerary, &loads)
                else {
                    continue;
                };
                let priced = self.chunks(&stream, &itinerary).into_iter().filter_map(|chunk| {
                    let stream = Stream { chunk, ..stream };
                    Some((stream, self.price(&stream, &itinerary, &loads)?))
                });
                found.extend(priced.min_by(|a, b| a.1.seconds().total_cmp(&b.1.seconds())));
            }
        }
        found
    }

    fn plain(&self) -> Stream {
        let shape = Shape { lanes: 1, rows: 1, across: WARP, warps: 1 };
        Stream { chain: self.chain, depth: 1, shape, chunk: 1, ahead: 0, unroll: 1, interior: false, resident: 1 }
    }

    fn shapes(&self) -> Vec<Shape> {
        let settings = self.planner.settings;
        let or = |forced: Option<u32>, usual: &[u32]| forced.map_or(usual.to_vec(), |forced| vec![forced]);
        let (lanes, rows, across, warps): (&[u32], &[u32], &[u32], &[u32]) = match self.chain().rank {
            1 => (&[4, 8, 16], &[1], &[WARP], &[4]),
            2 => (&[1, 2, 4, 8], &[1], &[WARP], &[2]),
            _ => (&[1, 2, 4], &[1, 2, 4], &[8, 16, WARP], &[4, 8, 12, 16]),
        };
        let mut shapes = Vec::new();
        for lanes in or(settings.lanes, lanes) {
            for warps in or(settings.units, warps) {
                shapes.extend(
                    rows.iter()
                        .flat_map(|&rows| across.iter().map(move |&across| Shape { lanes, rows, across, warps })),
                );
            }
        }
        shapes
    }

    /// A tile's extents are met as nearly as a shape allows.
    fn distance_from_settings(&self, shape: &Shape) -> (u32, u32) {
        let settings = self.planner.settings;
        let height = settings.tile.as_ref().and_then(|tile| tile.get(1)).filter(|_| self.flow.has_rows());
        (
            settings.strip.map_or(0, |strip| strip.abs_diff(shape.across * shape.lanes)),
            height.map_or(0, |height| height.abs_diff(shape.threads() / shape.across * shape.rows)),
        )
    }

    /// `stream` with its loop and its share of a multiprocessor, if it fits on one.
    fn fitted(&self, stream: Stream, itinerary: &Itinerary, loads: &[Load]) -> Option<Stream> {
        let (threads, gpu) = (stream.shape.threads(), self.planner.card.gpu);
        let registers = loads.iter().map(|load| load.registers).fold(0.0, f64::max);
        let shared = itinerary.passes.iter().map(|pass| pass.shared_bytes(&self.flow, &stream.shape)).max()?;
        // The driver keeps a kilobyte for each block.
        let by_shared = gpu.shared_bytes / (shared as u64 + 1024);
        let by_registers =
            REGISTERS / (threads.next_multiple_of(2 * WARP) * (registers as u32).next_multiple_of(8).max(8));
        let resident = by_registers.min(by_shared as u32).min(RESIDENT_THREADS / threads).min(RESIDENT_BLOCKS);
        let computed = itinerary.passes.iter().flat_map(|pass| &pass.versions).filter(|own| own.outside.is_some());
        let turns = computed.filter_map(|own| own.oldest).max().unwrap_or(0).clamp(2, 4) as u32 + 1;
        let unroll = if self.chain().rank == 1 { 1 } else { turns.max(stream.ahead) };
        let tests = loads.iter().map(|load| load.edge_slots / load.slots).fold(0.0, f64::max);
        let interior = !self.flow.has_rows() || tests > 0.5;
        let a_plane = loads.iter().map(|load| load.edge_slots + load.slots * if interior { 2.0 } else { 1.0 });
        let is_forced = self.planner.settings.depth.is_some();
        let is_short =
            a_plane.sum::<f64>() * f64::from(unroll) <= MOST_INSTRUCTIONS * if is_forced { 8.0 } else { 1.0 };
        (resident > 0 && threads <= MOST_THREADS && registers <= MOST_REGISTERS && is_short).then_some(Stream {
            unroll,
            interior,
            resident,
            ..stream
        })
    }

    /// Those that fill the card a whole number of times, and a few shorter ones.
    fn chunks(&self, stream: &Stream, itinerary: &Itinerary) -> Vec<u32> {
        let length = self.flow.grid.extent(Z) as u32;
        if let Some(tile) = &self.planner.settings.tile {
            return vec![tile[0].min(length)];
        }
        let Some(tiles) = Tiles::of(&self.flow, itinerary.halo(), &stream.shape, length) else { return Vec::new() };
        let a_block = if self.flow.has_rows() { 1 } else { stream.shape.warps };
        let at_once = self.planner.card.multiprocessors() * f64::from(stream.resident * a_block) / tiles.count() as f64;
        let counts =
            [0.25, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0].map(|rounds| ((rounds * at_once) as u32).clamp(1, length));
        counts.map(|count| length.div_ceil(count)).into_iter().collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn loads(&self, itinerary: &Itinerary, shape: &Shape) -> Vec<Load> {
        itinerary.passes.iter().map(|pass| self.load(pass, shape)).collect()
    }

    fn load(&self, pass: &Pass, shape: &Shape) -> Load {
        let (lanes, rows) = (i64::from(shape.lanes), i64::from(shape.rows));
        let (cells, flow) = ((lanes * rows) as f64, &self.flow);
        let words = |field: usize| (flow.layout(field).element.bytes() as f64 / 4.0).max(1.0);
        let mut load = Load { registers: 0.0, slots: 10.0, edge_slots: 0.0, path_cycles: 0.0 };
        let mut in_hand: f64 = 0.0;
        for instance in &pass.instances {
            let part = &flow.parts[instance.stage];
            let (mut borrowed, mut shuffled) = (BTreeSet::new(), BTreeSet::new());
            for (read, z) in
                part.reads.iter().flat_map(|read| (read.reach[Z].lo..=read.reach[Z].hi).map(move |z| (read, z)))
            {
                for row in read.reach[Y].lo..rows + read.reach[Y].hi {
                    borrowed.extend((!(0..rows).contains(&row)).then_some((read.field, z, row)));
                    let beside = (read.reach[X].lo..lanes + read.reach[X].hi).filter(|at| !(0..lanes).contains(at));
                    shuffled.extend(beside.map(|column| (read.field, z, row, column)));
                }
            }
            let borrowed: f64 = borrowed.iter().map(|own| words(own.0) * lanes as f64).sum();
            let shuffled: f64 = shuffled.iter().map(|own| words(own.0)).sum();
            let made: f64 = part.writes.iter().map(|write| words(write.field) * cells).sum();
            let choices = part.reads.iter().map(|read| {
                words(read.field) * (read.reach.iter().map(|own| own.hi - own.lo + 1).product::<i64>() - 1) as f64
            });
            let keeps = instance.makes.values().any(|&made| pass.versions[made].outside != Some(Outside::Unused));
            let totals = self.chain().stages[instance.stage].reductions.len() as f64;
            load.registers += 2.0 * totals;
            load.slots += cells * (self.slots[instance.stage] + totals) + shuffled + borrowed / 3.0;
            load.edge_slots += cells * choices.sum::<f64>() + if keeps { made + cells / 2.0 + 2.0 } else { 0.0 };
            load.path_cycles += borrowed + shuffled;
            in_hand = in_hand.max(made + (borrowed + shuffled) / 2.0 + part.reads.len() as f64 / 2.0);
        }
        let loaded =
            pass.versions.iter().filter(|own| own.outside.is_none() && own.oldest.is_some()).map(|own| own.field);
        for field in loaded.chain(pass.outputs.iter().map(|output| output.field)) {
            let accesses = cells / shape.pack(flow.layout(field).pack) as f64;
            load.slots += 3.0 * accesses + 3.0;
            load.path_cycles += accesses * words(field) * lanes as f64 * flow.layout(field).strides[X].min(8) as f64;
            in_hand += accesses / 2.0;
        }
        for version in &pass.versions {
            load.registers += words(version.field) * cells * version.oldest.unwrap_or(0) as f64;
            let published = version.ring.map_or(0, |ring| ring.published(shape).len()) as f64;
            load.slots += published * words(version.field) * lanes as f64 / 3.0;
            load.path_cycles += published * words(version.field) * lanes as f64;
        }
        Load { registers: load.registers + in_hand + SPARE_REGISTERS, ..load }
    }

    fn price(&self, stream: &Stream, itinerary: &Itinerary, loads: &[Load]) -> Option<Cost> {
        let (flow, card, shape) = (&self.flow, &self.planner.card, &stream.shape);
        let tiles = Tiles::of(flow, itinerary.halo(), shape, stream.chunk)?;
        let totals: usize = self.chain().stages.iter().map(|stage| stage.reductions.len()).sum();
        let partials = totals as f64 * flow.steps as f64 * tiles.warps(flow, shape) as f64 * 8.0;
        if partials > PARTIALS_SHARE * card.gpu.memory_bytes as f64 {
            return None;
        }
        let blocks = tiles.blocks(flow, shape) as f64;
        let (in_turn, warps) = ((blocks / card.multiprocessors()).ceil(), f64::from(shape.warps));
        let rounds = (in_turn / f64::from(stream.resident)).ceil();
        let covered = |axis: usize| (tiles.0[axis].count * tiles.0[axis].size) as f64 / flow.grid.extent(axis) as f64;
        let inner =
            |axis: usize| if flow.axes[axis].is_some() { 1.0 - 2.0 / tiles.0[axis].count.max(2) as f64 } else { 1.0 };
        let at_edges =
            if stream.interior { 1.0 - inner(Y) * inner(X) * if rounds > 1.0 { 1.0 } else { 0.5 } } else { 1.0 };
        let mut cost = Cost::default();
        for (visit, times) in itinerary.visits() {
            let (pass, load) = (&itinerary.passes[visit.pass], &loads[visit.pass]);
            let (first, last) = pass.walk();
            let planes =
                ((i64::from(stream.chunk) + last - first) as u64).next_multiple_of(stream.unroll.into()) as f64;
            let (slots, a_cycle) = (load.slots + at_edges * load.edge_slots, planes * card.cycle_seconds);
            let compute = in_turn * warps * a_cycle * (slots / card.issue_width / SLOTS_FILLED).max(load.path_cycles);
            let alone = (1.5 * slots).max(MEMORY_LATENCY_CYCLES / f64::from(stream.ahead.max(1)));
            let waits = rounds * (a_cycle * alone + MEMORY_LATENCY_CYCLES * card.cycle_seconds);
            let bytes_of = |field: usize| flow.grid.cells() * flow.layout(field).element.bytes() as f64;
            let inputs = pass.versions.iter().filter(|own| own.outside.is_none() && own.oldest.is_some());
            let read = inputs.map(|own| {
                let again = (own.halo.0[Z].0 + own.halo.0[Z].1) as f64 / f64::from(stream.chunk);
                bytes_of(own.field) * (1.0 + again) * (1.0 + HALO_MISSED * (covered(Y) * covered(X) - 1.0))
            });
            let stored = pass.outputs.iter().filter(|output| output.moves || visit.kept.contains(&output.field));
            let memory = read.chain(stored.map(|output| bytes_of(output.field))).sum::<f64>() / card.bytes_a_second;
            let bounds = [(Limit::Bandwidth, memory), (Limit::Compute, compute), (Limit::Latency, waits)];
            let busy = compute * blocks / (in_turn * card.multiprocessors());
            cost.add(&Cost::launch(&bounds, memory, busy), times as f64);
        }
        let finish = flow.steps as f64 * 100.0 * card.cycle_seconds + partials / card.bytes_a_second;
        cost.add(&Cost::launch(&[(Limit::Latency, finish / 2.0)], 0.0, 0.0), if totals > 0 { 2.0 } else { 0.0 });
        Some(cost)
    }
}
