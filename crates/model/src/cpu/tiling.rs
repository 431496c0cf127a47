//! Sizes the tiles of one chain: as many sweeps a pass as keep its window in a core's share of the caches, and enough
//! strips or passes for every thread.

use super::rows;
use loopmill_affine::Poly;
use loopmill_analysis::{Analysis, Chain, Field};
use loopmill_device::Cpu;
use loopmill_ir::Diagnostic;
use loopmill_plan::Settings;
use loopmill_plan::cpu::{CopyBack, Cut, Even, Skew, Tiling, Touches};
use std::collections::BTreeMap;

/// With fewer sweeps a pass, there is no time in which to fetch ahead.
const FETCHING_DEPTH: u32 = 4;
/// A narrower patch, in vectors, is not worth its edges.
const NARROWEST_PATCH: f64 = 12.0;
/// The share of the first-level cache that one visit to a patch fills.
const PATCH_SHARE: f64 = 0.4;
/// With free sizes a visit takes longer to begin, so patches are this much wider.
const FREE_WIDENING: f64 = 1.8;
/// In three dimensions, patches gain only in passes this deep.
const PATCHING_DEPTH: u32 = 16;
/// The share of the second-level cache that what one thread works on may fill.
const NEAR_SHARE: f64 = 0.85;
/// The most of the last-level cache that a thread counts on: a virtual machine shares it with cores that it cannot see.
const MOST_FAR_BYTES: f64 = 5.5e6;
const DEEPEST: u32 = 32;
const DEEPEST_FORCED: u32 = 4096;
/// Elements of an array in one visit of a stage: enough to outweigh the call.
const VISIT_ELEMENTS: f64 = 4096.0;
/// The side of a tile whose stage reads an array across its rows.
const CROSSING_TILE: u32 = 64;
/// Slabs with this much work each are cut so many to a thread at most, so that a core that is ahead can help another.
const SLAB_WORK: f64 = 2e7;
const MOST_SLABS: f64 = 16.0;
/// They are multiples of the most trips that go through inner loops together.
const SLAB_GRAIN: f64 = 64.0;
/// The steps assumed where only the run knows them.
const UNKNOWN_STEPS: i64 = 64;

/// A tiling, `None` if plain loops do as well, or what forbids one.
pub(super) fn choose(
    analysis: &Analysis,
    at: usize,
    cpu: &Cpu,
    settings: &Settings,
    threads: u32,
) -> Result<Option<Tiling>, Diagnostic> {
    let chain = &analysis.chains[at];
    let (values, known) = (&analysis.kernel.values, &analysis.sizes.known);
    let joins = chain.time.is_some() || chain.stages.len() > 1;
    let sweeps = chain.steps(values, known).unwrap_or(UNKNOWN_STEPS).saturating_mul(chain.sweeps() as i64);
    let cut_up = chain.time.is_none() && settings.depth.is_some_and(|depth| joins && depth < chain.sweeps() as u32);
    if cut_up
        || chain.statements > 1 && settings.fuse.is_none() && settings.depth.is_none() && !nests_share_an_array(chain)
        || joins && settings.fuse == Some(false)
        || chain.time.is_some() && settings.depth.map_or(sweeps < 2, |depth| depth == 1)
    {
        return Ok(None);
    }
    if settings.depth.is_some_and(|depth| depth > DEEPEST_FORCED) {
        return Err(Diagnostic::new(chain.span, "a pass can hold at most 4096 sweeps", "set a smaller `depth`"));
    }
    let extent = |axis| chain.range(axis, values, known).map(|(lo, hi)| (hi as f64 - lo as f64).max(1.0));
    let bytes = |field: &Field| analysis.kernel[field.array].element.bytes() as u32;
    let on_grid = || chain.fields.iter().filter(|field| field.axes.iter().flatten().count() == chain.rank);
    let cell_elements = on_grid().map(|field| elements_in_a_cell(analysis, field)).fold(1.0, f64::max);
    let lanes = cpu.vector_bytes / chain.fields.iter().map(bytes).fold(4, u32::max).min(8);
    let rows = if settings.window == Some(false) { 1 } else { rows::together(chain, cpu, settings.exact) };
    let copy = CopyBack::of(analysis, chain);
    let sizer = Sizer {
        analysis,
        chain,
        settings,
        extents: (0..chain.rank).map(extent).collect(),
        cell_bytes: on_grid()
            .map(|field| f64::from(bytes(field)) * elements_in_a_cell(analysis, field))
            .sum::<f64>()
            .max(4.0),
        // The passes over a table follow each other along a row, so it needs several steps for each thread.
        visit_cells: match extent(0).filter(|_| threads > 1 && chain.rank == 1 && fills_a_table(analysis, chain)) {
            Some(row) => (row / f64::from(4 * threads)).clamp(VISIT_ELEMENTS / 16.0, VISIT_ELEMENTS),
            None => VISIT_ELEMENTS / cell_elements,
        },
        nearest: cpu.l1_bytes as f64,
        near: NEAR_SHARE * cpu.l2_bytes as f64,
        far: cpu.l2_bytes as f64 + (cpu.l3_bytes as f64 / f64::from(cpu.cores.max(1))).min(MOST_FAR_BYTES),
        lanes: if cell_elements < f64::from(2 * lanes) { lanes } else { 1 },
        sweeps,
        round: Touches::of(chain, copy.as_ref()),
        base: Tiling {
            chain: at,
            depth: chain.sweeps() as u32,
            stream: None,
            strips: None,
            patches: None,
            fetches_ahead: false,
            threads,
            worth: None,
            shares_steps: false,
            rows,
            late_stores: rows::stores_evict_loads(analysis, chain, rows),
            fetches_rows: settings.window != Some(false) && chain.rank == 1 && fills_a_table(analysis, chain),
            without_copy: copy.is_some(),
        },
    };
    if joins && chain.time.is_some() {
        sizer.repeated().map(Some)
    } else {
        Ok(sizer.once()?.filter(|_| joins || chain.rank > 1 || settings.strip.is_some() || settings.tile.is_some()))
    }
}

/// Whether each time step stores to a row of its own, so that threads hand each other no more than a row.
pub(super) fn fills_a_table(analysis: &Analysis, chain: &Chain) -> bool {
    let mut stores = chain.stages.iter().flat_map(|stage| &stage.taps).filter(|tap| tap.is_store());
    let values = &analysis.kernel.values;
    chain.time.as_ref().is_some_and(|time| {
        stores.all(|tap| tap.subscripts.iter().any(|&at| Poly::of(values, at).atoms().any(|atom| atom == time.index)))
    })
}

/// More than one where the grid has fewer axes than the array, so that a cell is a whole row, say.
fn elements_in_a_cell(analysis: &Analysis, field: &Field) -> f64 {
    let extents = analysis.kernel.view_extents(field.array, &analysis.sizes.known).unwrap_or_default();
    let subscripts = field.axes.iter().zip(&field.component).zip(extents).rev();
    let inside = subscripts.take_while(|((axis, _), _)| axis.is_none());
    inside.filter(|((_, component), _)| component.is_none()).map(|(_, extent)| extent.max(1) as f64).product()
}

/// Without that, fusing them saves no traffic.
fn nests_share_an_array(chain: &Chain) -> bool {
    let mut first_user = BTreeMap::new();
    chain.stages.iter().any(|stage| {
        let mut arrays = stage.taps.iter().map(|tap| chain.fields[tap.field].array);
        arrays.any(|array| *first_user.entry(array).or_insert(stage.origin) != stage.origin)
    })
}

struct Sizer<'a> {
    analysis: &'a Analysis,
    chain: &'a Chain,
    settings: &'a Settings,
    /// Of each axis, if every stage has a known place along it.
    extents: Vec<Option<f64>>,
    cell_bytes: f64,
    visit_cells: f64,
    /// The bytes that a thread can keep in its first cache, in its second, and in that and its share of the next.
    nearest: f64,
    near: f64,
    far: f64,
    lanes: u32,
    sweeps: i64,
    round: Vec<Touches>,
    base: Tiling,
}

impl Sizer<'_> {
    fn cut(&self, axis: usize, size: f64) -> Cut {
        let rank = self.chain.rank;
        let grain = if axis + 1 == rank { self.lanes } else { 1 };
        let multiple = f64::from(if axis + 2 == rank { self.base.rows } else { grain });
        Cut { axis, size: ((size / multiple).ceil().max(1.0) * multiple).min(1e9) as u32, grain, even: None }
    }

    /// `cut`, which free sizes may change to any multiple of `grain` up to about `widest`.
    fn even(&self, cut: Cut, widest: f64, grain: f64) -> Cut {
        let (widest, multiple) = (widest.clamp(1.0, 1e9) as u32, self.cut(cut.axis, grain).size);
        Cut { even: self.analysis.sizes.is_free().then_some(Even { widest, multiple }), ..cut }
    }

    /// `cut` with the size that the user forced, if any.
    fn forced(cut: Cut, size: Option<u32>) -> Cut {
        size.map_or(cut, |size| Cut {
            size,
            grain: if size % cut.grain == 0 { cut.grain } else { 1 },
            even: None,
            ..cut
        })
    }

    fn forced_step(&self) -> Option<u32> {
        self.settings.tile.as_ref()?.first().copied()
    }

    fn forced_strip(&self) -> Option<u32> {
        self.settings.strip.or(self.settings.tile.as_ref().and_then(|tile| tile.get(1).copied()))
    }

    fn skew(&self, axis: usize) -> Result<Skew, Diagnostic> {
        let skew = Skew::of(self.analysis, self.chain, &self.round, self.cut(axis, 1.0))?;
        let message = "the extent of this grid is known only as the kernel runs";
        self.extents[axis]
            .map(|_| skew)
            .ok_or_else(|| Diagnostic::new(self.chain.span, message, "leave tiles to the compiler"))
    }

    fn legal(&self, tiling: Tiling) -> Result<Tiling, Diagnostic> {
        tiling.check(self.analysis, self.settings.exact).map(|()| tiling)
    }

    /// The cells behind one coordinate of `axis`. An axis of unknown extent is taken to be like the first.
    fn cells_within(&self, axis: usize) -> f64 {
        self.extents[axis + 1..].iter().map(|extent| extent.or(self.extents[0]).unwrap_or(1.0)).product()
    }

    fn stream(&self, strip: Option<f64>) -> Cut {
        let layer = strip.map_or(self.cells_within(0), |strip| strip * self.cells_within(1));
        Self::forced(self.cut(0, (self.visit_cells / layer).floor()), self.forced_step())
    }

    /// How far the widest window spans along `axis`.
    fn reach(&self, axis: usize) -> f64 {
        let windows = (0..self.chain.fields.len()).filter_map(|field| self.chain.window(field, axis));
        windows.map(|(lo, hi)| hi - lo).max().unwrap_or(0) as f64
    }

    /// The layers of the grid that a pass of `depth` sweeps keeps in use.
    fn layers(&self, skew: &Skew, depth: u32, step: u32) -> f64 {
        skew.span(self.rounds(depth)) as f64 + self.reach(0) + f64::from(step)
    }

    fn rounds(&self, depth: u32) -> i64 {
        depth.div_ceil((self.chain.sweeps() * self.round.len() / self.chain.stages.len()) as u32).into()
    }

    /// Strips along axis 1, no wider than `widest`, of equal width and as many as the threads can share evenly.
    fn strips(&self, widest: f64, lag: f64) -> Cut {
        let (extent, threads) = (self.extents[1].unwrap_or(1.0) + lag, f64::from(self.base.threads));
        let count = (extent / widest / threads).ceil() * threads;
        Self::forced(self.even(self.cut(1, extent / count), widest, 1.0), self.forced_strip())
    }

    /// For nests that run once.
    fn once(&self) -> Result<Option<Tiling>, Diagnostic> {
        let (chain, threads) = (self.chain, f64::from(self.base.threads));
        let along = self.skew(0)?;
        let crosses = |field: &Field| {
            // Constant subscripts after it, such as a pixel's colours, leave it running along the row.
            let last = field.axes.iter().zip(&field.component).rfind(|(_, component)| component.is_none());
            field.axes.contains(&Some(chain.rank - 1)) && last.is_some_and(|(&axis, _)| axis != Some(chain.rank - 1))
        };
        let window = self.layers(&along, self.base.depth, 1) * self.cells_within(0) * self.cell_bytes;
        // Fused, these would be cut across their rows, and the grid would pass from one core's cache to another's.
        let is_cached = self.extents[0].unwrap_or(1.0) * self.cells_within(0) * self.cell_bytes <= self.far * threads;
        let is_free = self.settings.fuse.is_none()
            && self.settings.depth.is_none()
            && self.forced_strip().or(self.forced_step()).is_none();
        if is_free && is_cached && along.coupled && threads > 1.0 && chain.statements > 1 {
            return Ok(None);
        }
        let mut options = Vec::new();
        if chain.rank == 2 && chain.fields.iter().any(crosses) {
            let [stream, strips] = [(0, self.forced_step()), (1, self.forced_strip())]
                .map(|(axis, forced)| Self::forced(self.cut(axis, CROSSING_TILE.into()), forced));
            options.push((Some(stream), Some(strips)));
        }
        let few = self.extents[0].is_some_and(|extent| extent < 4.0 * threads);
        let forced = self.forced_strip().is_some();
        if chain.rank > 1 && (window > self.near || along.coupled && threads > 1.0 || few || forced) {
            let widest = self.near / (window / self.extents[1].unwrap_or(1.0));
            let lag = self.skew(1).map_or(0, |across| across.span(1));
            let strips = self.strips(widest.max(8.0), lag as f64);
            options.push((Some(self.stream(Some(strips.size.into()))), Some(strips)));
        }
        if !(along.coupled || forced && chain.rank > 1) {
            let (extent, slab_bytes) = (self.extents[0].unwrap_or(1.0), self.cells_within(0) * self.cell_bytes);
            let most = if chain.stages.len() > 1 { self.near / 4.0 / slab_bytes } else { self.even_slab(extent) };
            let size = extent / ((extent / most.max(1.0) / threads).ceil() * threads);
            let grain = if chain.stages.len() == 1 && most < extent { SLAB_GRAIN } else { 1.0 };
            let widest = if chain.stages.len() == 1 && most >= extent { f64::INFINITY } else { most };
            let slabs = self.even(self.cut(0, (size / grain).ceil() * grain), widest, grain);
            options.push((None, Some(Self::forced(slabs, self.forced_strip().or(self.forced_step())))));
        }
        if !forced && (threads == 1.0 || chain.stages.len() == 1) {
            options.push((Some(self.stream(None)), None));
        }
        let mut obstacle = None;
        for (stream, strips) in options {
            let threads = if strips.is_some() { self.base.threads } else { 1 };
            let known = stream.iter().chain(&strips).try_for_each(|cut| self.skew(cut.axis).map(drop));
            match known.and_then(|()| self.legal(Tiling { stream, strips, threads, ..self.base })) {
                Ok(tiling) => return Ok(Some(tiling)),
                Err(why) => obstacle = Some(why),
            }
        }
        obstacle.map_or(Ok(None), Err)
    }

    /// The largest slab of a single nest that still evens out threads of unequal speed.
    fn even_slab(&self, extent: f64) -> f64 {
        let threads = f64::from(self.base.threads);
        let work = self.analysis.loops[&self.chain.first].work.steps();
        let each = (work / SLAB_WORK).min(extent / (4.0 * SLAB_GRAIN)) / threads;
        if threads > 1.0 && each >= 2.0 { extent / (each.min(MOST_SLABS).floor() * threads) } else { extent }
    }

    /// For a time loop: the cheapest of the depths, each with whole layers or with strips.
    fn repeated(&self) -> Result<Tiling, Diagnostic> {
        let along = self.skew(0)?;
        let whole = self.legal(Tiling { stream: Some(self.stream(None)), ..self.base })?;
        let across = match self.chain.rank {
            1 => None,
            _ => match self
                .skew(1)
                .and_then(|skew| self.legal(Tiling { strips: Some(self.cut(1, 1.0)), ..whole }).map(|_| skew))
            {
                Err(why) if self.forced_strip().is_some() => return Err(why),
                across => across.ok(),
            },
        };
        let deepest = self.sweeps.clamp(2, DEEPEST.into()) as u32;
        let mut options = Vec::new();
        for depth in self.settings.depth.map_or(2..=deepest, |depth| depth..=depth) {
            let mut widths = vec![None];
            if let Some(across) = &across {
                let column = self.layers(&along, depth, 4) * self.cells_within(1) * self.cell_bytes;
                let lag = across.span(self.rounds(depth)) as f64;
                let budgets = [self.near, (self.near * self.far).sqrt(), 0.75 * self.far, self.far];
                widths.retain(|_| self.forced_strip().is_none());
                widths.extend(budgets.map(|budget| Some(self.strips((budget / column).max(1.0), lag))));
            }
            for strips in widths {
                let least = self.stream(strips.map(|strips| strips.size.into()));
                let steps = [1, 2, 4].map(|times| {
                    Self::forced(Cut { size: least.size.saturating_mul(times), ..least }, self.forced_step())
                });
                options.extend(steps.map(|stream| Tiling { depth, stream: Some(stream), strips, ..whole }));
            }
        }
        let costs = options.into_iter().map(|tiling| (self.cost(&tiling, &along, across.as_ref()), tiling));
        let best = costs.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(whole, |(_, tiling)| tiling);
        Ok(if across.is_some() { self.patched(best) } else { best })
    }

    /// `tiling` with patches, if what they use again then stays in the first cache.
    fn patched(&self, tiling: Tiling) -> Tiling {
        let (rows, whole) = (f64::from(self.base.rows), self.extents[1].unwrap_or(1.0));
        let width = tiling.strips.map_or(whole, |cut| f64::from(cut.size));
        let grid = self.extents[0].unwrap_or(1.0) * self.cells_within(0) * self.cell_bytes;
        let is_from_memory = grid > self.far * f64::from(tiling.threads) && tiling.depth >= FETCHING_DEPTH;
        // A step and a width. In two dimensions a sweep serves the next one; in three, a plane serves the next one.
        let fitting = if self.chain.rank == 2 {
            let cells = PATCH_SHARE * self.nearest / ((2.0 * rows + self.reach(0)) * self.cell_bytes);
            let widening = if self.analysis.sizes.is_free() { FREE_WIDENING } else { 1.0 };
            (cells >= NARROWEST_PATCH * f64::from(self.lanes)).then_some((2.0 * rows, widening * cells))
        } else {
            let bytes = (self.reach(0) + 1.0) * (rows + self.reach(1)) * self.cells_within(1) * self.cell_bytes;
            (bytes <= self.nearest && is_from_memory && tiling.depth >= PATCHING_DEPTH)
                .then_some((f64::from(tiling.depth.div_ceil(2)), rows))
        };
        let ours = fitting.filter(|&(_, cells)| rows > 1.0 && width >= 2.0 * cells && self.settings.patch.is_none());
        let size = self.settings.patch.or(ours.map(|(_, cells)| self.cut(1, cells).size)).filter(|&size| size > 1);
        let patches = size.map(|size| Cut { size, even: None, ..tiling.strips.unwrap_or(self.cut(1, 1.0)) });
        let stream = ours.map(|(step, _)| Self::forced(self.cut(0, step), self.forced_step())).or(tiling.stream);
        let fetches_ahead = self.settings.prefetch.unwrap_or(is_from_memory && patches.is_some());
        self.legal(Tiling { stream, patches, fetches_ahead, ..tiling }).unwrap_or(tiling)
    }

    /// The time of a sweep, in units of the time that it takes one thread in its own cache.
    ///
    /// The constants were fitted to sweeps of `depth`, `strip` and `tile` over 5-, 7- and 13-point stencils on Zen 4,
    /// and those of the edges raised after sweeps on Zen 3.
    fn cost(&self, tiling: &Tiling, along: &Skew, across: Option<&Skew>) -> f64 {
        /// What a sweep takes longer when its data come from memory, or from the shared cache.
        const FROM_MEMORY: f64 = 2.5;
        const FROM_FAR: f64 = 0.25;
        /// A strip's edge costs as much as this many of its vectors, or this many rows for each row of the halo.
        const EDGE_VECTORS: f64 = 60.0;
        const EDGE_ROWS: f64 = 3.0;
        let passes = (self.sweeps as f64 / f64::from(tiling.depth)).ceil().max(1.0);
        let (step, extent) = (tiling.stream.map_or(1, |cut| cut.size), self.extents[0].unwrap_or(1.0));
        let (mut layer, mut strips, mut reread, mut edges) = (self.cells_within(0), 1.0, 1.0, 0.0);
        if let Some((cut, across)) = tiling.strips.zip(across) {
            let (width, lag) = (f64::from(cut.size), across.span(self.rounds(tiling.depth)) as f64);
            let whole = self.extents[1].unwrap_or(1.0);
            layer = width.min(whole) * self.cells_within(1);
            strips = ((whole + lag) / width).ceil();
            reread = 1.0 + lag / width;
            let edge =
                if self.chain.rank == 2 { EDGE_VECTORS * f64::from(self.lanes) } else { EDGE_ROWS * self.reach(1) };
            edges = edge / width.min(whole);
        }
        let bytes = |layers: f64| layers.min(extent) * layer * self.cell_bytes;
        let beyond = |budget: f64, bytes: f64| (2.0 * (1.0 - budget / bytes)).clamp(0.0, 1.0);
        let (window, visit) = (bytes(self.layers(along, tiling.depth, step)), bytes(self.reach(0) + f64::from(step)));
        // Each visit fetches the layers that it shares with the step before; one too large for the cache fetches all.
        let refetched =
            beyond(self.near, window) * self.reach(0) / (self.reach(0) + f64::from(step)) + beyond(self.near, visit);
        let grid = extent * self.cells_within(0) * self.cell_bytes;
        let from_home = FROM_FAR + (FROM_MEMORY - FROM_FAR) * beyond(self.far * f64::from(tiling.threads), grid);
        let traffic = reread * passes / self.sweeps.max(1) as f64 + beyond(self.far, window);
        // A pass can start once the one before it is a lag ahead, and strips a step after each other.
        let lag = (along.span(self.rounds(tiling.depth)) + 2 * i64::from(step)) as f64;
        let (threads, tasks) = (f64::from(tiling.threads), passes * strips);
        let abreast = threads.min(strips * ((extent + lag) / lag).floor());
        let rounds = (tasks / abreast).ceil();
        let filling =
            ((abreast / strips - 1.0).max(0.0) * lag + (abreast.min(strips) - 1.0) * f64::from(step)) / (extent + lag);
        (1.0 + edges + FROM_FAR * refetched + from_home * traffic) * (rounds + filling) / tasks
    }
}
