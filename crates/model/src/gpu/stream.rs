//! The search for a stream's depth, tile and chunk.

use super::Planner;
use super::cost::{Cost, REGISTERS, RESIDENT_BLOCKS, RESIDENT_THREADS, most_threads};
use super::pass::Load;
use loopmill_analysis::{Axis, Chain, Operations, Stage, Tap};
use loopmill_ir::{Diagnostic, Stmt, Value, walk};
use loopmill_plan::gpu::WARP;
use loopmill_plan::gpu::stream::{Flow, Halo, Itinerary, Legs, Part, Shape, Stream, Tiles, X, Z};
use std::collections::{BTreeMap, BTreeSet};

pub(super) const DEPTHS: [u32; 13] = [1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 24, 32];
const DEEPEST: u32 = 64;
/// Without shuffles a pass is full of barriers, and the time to compile it grows faster than their number.
const DEEPEST_WITH_BARRIERS: u32 = 4;
const MOST_REGISTERS: f64 = 255.0;
/// More code than this takes the compiler over a few seconds.
const MOST_INSTRUCTIONS: f64 = 8e3;
/// Passes with more stages than this among them are too long to be worth planning.
const MOST_INSTANCES: usize = 256;
/// Each has its own part of a multiprocessor's registers.
const SCHEDULERS: u32 = 4;
/// Registers that spill cost more than warps beyond so many gain, so the estimate gets a margin.
const ENOUGH_WARPS: u32 = 8;
const REGISTER_MARGIN: f64 = 1.12;
/// A large block may lack this much.
const SPILLING: f64 = 1.09;
/// What the driver keeps for each block.
const DRIVER_SHARED_BYTES: u64 = 1024;
/// Of an access that no window serves.
const ACCESS_SLOTS: f64 = 2.0;

pub(super) struct Search<'a> {
    pub planner: &'a Planner<'a>,
    chain: usize,
    pub flow: Flow,
    /// For each stage, the slots of a cell.
    pub slots: Vec<f64>,
    /// And how often it waits for a gather, which a thread's cells do one after another.
    pub stalls: Vec<f64>,
    /// And the bytes that it moves beside its windows.
    pub bytes: Vec<f64>,
}

impl Planner<'_> {
    /// The fastest stream for a chain, with its cost.
    pub(super) fn best_stream(&self, chain: usize) -> Result<(Stream, Cost), Diagnostic> {
        let (search, own) = (self.search(chain)?, &self.analysis.chains[chain]);
        let all_sweeps = search.flow.steps.saturating_mul(own.sweeps() as i64);
        let depths: Vec<u32> = match self.settings.depth {
            _ if own.time.is_none() => vec![own.sweeps() as u32],
            Some(depth) => vec![depth.min(all_sweeps.try_into().unwrap_or(u32::MAX))],
            None => DEPTHS
                .into_iter()
                .filter(|&depth| i64::from(depth) <= all_sweeps && instances(own, depth) <= MOST_INSTANCES)
                .filter(|&depth| search.has_shuffles() || depth <= DEEPEST_WITH_BARRIERS)
                .collect(),
        };
        let found = depths.into_iter().filter(|&depth| depth <= DEEPEST).flat_map(|depth| search.at_depth(depth));
        let rank = |(stream, cost): &(Stream, Cost)| (search.distance_from_settings(&stream.shape), cost.seconds());
        let mut found: Vec<_> = found.collect();
        found.sort_by(|a, b| rank(a).0.cmp(&rank(b).0).then(rank(a).1.total_cmp(&rank(b).1)));
        found.into_iter().find(|(stream, _)| search.fits_any_steps(stream)).ok_or_else(|| {
            let message = "a GPU cannot stream this: no tile of this kind fits in registers and shared memory";
            Diagnostic::new(own.span, message, "leave `depth`, `lanes` and `units` to the compiler")
        })
    }

    pub(super) fn price_stream(&self, stream: &Stream) -> Cost {
        let price = |search: Search| {
            let itinerary = Itinerary::of(&search.flow, stream.depth, stream.ahead);
            search.price(stream, &itinerary, &search.loads(&itinerary, stream))
        };
        self.search(stream.chain).ok().and_then(price).unwrap_or_default()
    }

    fn search(&self, chain: usize) -> Result<Search<'_>, Diagnostic> {
        let own = &self.analysis.chains[chain];
        let flow = Flow::of(self.analysis, own, self.settings.exact, self.latitude)?;
        let slots = own.stages.iter().zip(&flow.parts).map(|(stage, part)| self.cell_slots(stage, &part.windowed));
        let stalls = own.stages.iter().zip(&flow.parts).map(|(stage, part)| {
            let loaded = stage.taps.iter().filter_map(|tap| tap.loaded).collect();
            let is_gather =
                |tap: &&Tap| !self.analysis.kernel.values.leaves(tap.subscripts.iter().copied()).is_disjoint(&loaded);
            let gathers = stage.taps.iter().filter(is_gather).filter_map(|tap| tap.loaded).collect();
            if flow.is_wide(part) { self.stalls(&stage.body, &gathers) } else { 0.0 }
        });
        let bytes = own.stages.iter().zip(&flow.parts).map(|(stage, part)| self.bytes_in_memory(own, stage, part));
        Ok(Search {
            planner: self,
            chain,
            slots: slots.collect(),
            stalls: stalls.collect(),
            bytes: bytes.collect(),
            flow,
        })
    }

    /// A cell may touch an element of each such field, or as many as its longest loop has accesses.
    fn bytes_in_memory(&self, chain: &Chain, stage: &Stage, part: &Part) -> f64 {
        let mut a_cell = 1.0_f64;
        walk(&stage.body, &mut |stmt| {
            let facts = stmt.as_loop().and_then(|looped| self.analysis.loops.get(&looped.index));
            a_cell = facts.map_or(a_cell, |facts| a_cell.max(facts.work.accesses));
        });
        let fields: BTreeSet<_> = self.taps_in_memory(stage, &part.windowed).map(|tap| tap.field).collect();
        let touched = |array| a_cell * part.domain.cells() * self.analysis.kernel[array].element.bytes() as f64;
        let arrays = fields.into_iter().map(|field| chain.fields[field].array);
        arrays.map(|array| touched(array).min(self.analysis.array_bytes(array))).sum()
    }

    /// Those that no window serves, but for loads that are the same for all cells.
    fn taps_in_memory<'s>(&self, stage: &'s Stage, windowed: &'s [bool]) -> impl Iterator<Item = &'s Tap> {
        let index = |axis: &Axis| if let Axis::Loop { index, .. } = *axis { Some(index) } else { None };
        let mut varying: BTreeSet<Value> = stage.axes.iter().filter_map(index).collect();
        walk(&stage.body, &mut |stmt| varying.extend(stmt.defines()));
        let taps = stage.taps.iter().zip(windowed).filter(|own| !own.1).map(|own| own.0);
        taps.filter(move |tap| tap.subscripts.iter().any(|&at| self.analysis.kernel.values.depends_on(at, &varying)))
    }

    /// Each block with some of these `loads` waits once, and again after each check.
    fn stalls(&self, block: &[Stmt], loads: &BTreeSet<Value>) -> f64 {
        let runs = block.split(|stmt| matches!(stmt, Stmt::Require(_)));
        let own = runs.filter(|run| run.iter().flat_map(Stmt::results).any(|result| loads.contains(&result))).count();
        let trips = |stmt: &Stmt| stmt.as_loop().map_or(1.0, |looped| self.trips(looped));
        let inner = block.iter().flat_map(|stmt| stmt.blocks().into_iter().map(move |inner| (stmt, inner)));
        own as f64 + inner.map(|(stmt, inner)| trips(stmt) * self.stalls(inner, loads)).sum::<f64>()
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
        let from_memory = self.taps_in_memory(stage, windowed).count() as f64;
        self.card.slots(&Operations::behind(&self.analysis.kernel.values, roots, &varying))
            + ACCESS_SLOTS * from_memory
            + in_loops
    }
}

impl Search<'_> {
    pub fn chain(&self) -> &Chain {
        &self.planner.analysis.chains[self.chain]
    }

    fn has_shuffles(&self) -> bool {
        self.planner.card.gpu.portable.is_none_or(|own| own.has_shuffles)
    }

    /// The best stream of each shape.
    fn at_depth(&self, depth: u32) -> Vec<(Stream, Cost)> {
        // Shared memory may have no room for the inputs.
        let fetches: &[(u32, bool)] = match self.chain().rank {
            1 => &[(0, false)],
            _ if !self.has_shuffles() => &[(0, false)],
            _ if self.planner.card.gpu.portable.is_some() => &[(2, false)],
            2 => &[(2, true), (2, false)],
            _ => &[(1, true), (2, true), (2, false)],
        };
        let mut found = Vec::new();
        for &(ahead, lands) in fetches {
            let (itinerary, mut by_cells) = (Itinerary::of(&self.flow, depth, ahead), BTreeMap::new());
            let alternates = itinerary.may_alternate(self.planner.analysis, self.chain());
            for shape in self.shapes() {
                let stream = Stream { depth, shape, ahead, lands, alternates, ..self.plain() };
                // What a thread does depends on its own cells, not on how many threads there are.
                let loads =
                    by_cells.entry((shape.lanes, shape.rows)).or_insert_with(|| self.loads(&itinerary, &stream));
                let stream = Stream { interior: self.gains_from_an_interior(&shape, loads), ..stream };
                let Some(stream) = self.fitted(stream, &itinerary, loads) else { continue };
                let priced = self.chunks(&stream, &itinerary).into_iter().filter_map(|chunk| {
                    let stream = Stream { chunk, ..stream };
                    Some((stream, self.price(&stream, &itinerary, loads)?))
                });
                found.extend(priced.min_by(|a, b| a.1.seconds().total_cmp(&b.1.seconds())));
            }
        }
        found
    }

    fn plain(&self) -> Stream {
        let shape = Shape { lanes: 1, rows: 1, across: WARP, warps: 1 };
        Stream {
            chain: self.chain,
            depth: 1,
            shape,
            chunk: 1,
            ahead: 0,
            lands: false,
            unroll: 1,
            interior: false,
            resident: 1,
            alternates: false,
        }
    }

    fn shapes(&self) -> Vec<Shape> {
        let settings = self.planner.settings;
        let or = |forced: Option<u32>, usual: &[u32]| forced.map_or(usual.to_vec(), |forced| vec![forced]);
        let (lanes, rows, across, warps): (&[u32], &[u32], &[u32], &[u32]) = match self.chain().rank {
            1 => (&[4, 8, 16], &[1], &[WARP], &[4]),
            2 => (&[1, 2, 4, 8], &[1], &[WARP], &[2]),
            _ => (&[1, 2, 4], &[1, 2, 3, 4], &[8, 16, WARP], &[4, 8, 12, 16]),
        };
        // Warps that each have a tile of their own go their own ways, which a barrier would not allow.
        let is_one_warp = self.planner.card.gpu.portable.is_some() && !self.flow.has_rows();
        let (warps, mut shapes) = (if is_one_warp { &[1] } else { warps }, Vec::new());
        for lanes in or(settings.lanes, lanes) {
            for warps in or(settings.units, warps).into_iter().filter(|&warps| warps == 1 || !is_one_warp) {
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

    /// It doubles the code, and on a small grid or among a few large tiles those at the edges set the pace.
    fn gains_from_an_interior(&self, shape: &Shape, loads: &[Load]) -> bool {
        let tests = loads.iter().map(|load| load.edge_slots / load.slots).fold(0.0, f64::max);
        let is_wide = self.flow.grid.extent(X) > (3 * shape.across * shape.lanes).into();
        let is_cached = self.planner.card.missed == 0.0;
        is_wide && !is_cached && self.has_shuffles() && tests > if self.flow.has_rows() { 0.5 } else { 0.1 }
    }

    /// `stream` with its loop and its share of a multiprocessor, if it fits on one.
    fn fitted(&self, stream: Stream, itinerary: &Itinerary, loads: &[Load]) -> Option<Stream> {
        let (threads, gpu) = (stream.shape.threads(), self.planner.card.gpu);
        let registers = loads.iter().map(|load| load.registers).fold(0.0, f64::max);
        if registers > MOST_REGISTERS || threads > most_threads(gpu) {
            return None;
        }
        let shared = itinerary.passes.iter().map(|pass| pass.shared_bytes(&self.flow, &stream)).max()?;
        let by_shared = gpu.shared_bytes / (shared as u64 + DRIVER_SHARED_BYTES);
        let fitting = |registers: f64| {
            REGISTERS / SCHEDULERS / (WARP * (registers as u32).next_multiple_of(8).max(8)) * SCHEDULERS
        };
        let with_room = fitting(registers * REGISTER_MARGIN);
        let by_registers =
            if with_room >= ENOUGH_WARPS.max(stream.shape.warps) { with_room } else { fitting(registers / SPILLING) }
                / stream.shape.warps;
        let resident = by_registers.min(by_shared as u32).min(RESIDENT_THREADS / threads).min(RESIDENT_BLOCKS);
        let computed = itinerary.passes.iter().flat_map(|pass| &pass.versions).filter(|own| own.outside.is_some());
        let turns = computed.filter_map(|own| own.oldest).max().unwrap_or(0).clamp(2, 3) as u32 + 1;
        let unroll = if self.chain().rank == 1 || !self.has_shuffles() { 1 } else { turns.max(stream.ahead) };
        let a_plane = loads.iter().map(|load| load.edge_slots + load.slots * if stream.interior { 2.0 } else { 1.0 });
        let is_forced = self.planner.settings.depth.is_some();
        let is_short =
            a_plane.sum::<f64>() * f64::from(unroll) <= MOST_INSTRUCTIONS * if is_forced { 16.0 } else { 1.0 };
        (resident > 0 && is_short).then_some(Stream { unroll, resident, ..stream })
    }

    /// Other numbers of steps need other passes.
    fn fits_any_steps(&self, stream: &Stream) -> bool {
        if !self.flow.has_open_steps {
            return true;
        }
        let passes = Legs::of(&self.flow, self.chain(), stream.depth, stream.ahead).passes;
        let room = self.planner.card.gpu.shared_bytes.saturating_sub(DRIVER_SHARED_BYTES);
        passes.iter().all(|pass| pass.shared_bytes(&self.flow, stream) as u64 <= room)
            && Tiles::of(&self.flow, Halo::around(&passes), &stream.shape, stream.chunk).is_some()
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
        let counts = [0.25, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0]
            .map(|rounds| ((rounds * at_once) as u32).clamp(1, length));
        counts.map(|count| length.div_ceil(count)).into_iter().collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// The stages that get code at `depth`: those of the fewest steps that fill whole passes.
fn instances(chain: &Chain, depth: u32) -> usize {
    let (depth, sweeps) = (depth as usize, chain.sweeps());
    (1..depth).find(|steps| (steps * sweeps).is_multiple_of(depth)).unwrap_or(depth) * chain.stages.len()
}

/// The registers that each thread of `stream` may have.
pub(super) fn register_limit(stream: &Stream) -> u32 {
    let a_scheduler = (stream.resident * stream.shape.warps).div_ceil(SCHEDULERS);
    (REGISTERS / SCHEDULERS / WARP / a_scheduler / 8 * 8).min(MOST_REGISTERS as u32)
}
