//! Sizes the tiles of one chain: as many sweeps a pass as keep its window in one core's cache, and enough strips or
//! passes for every thread.

use loopmill_analysis::{Analysis, Chain, Field};
use loopmill_device::Cpu;
use loopmill_ir::Diagnostic;
use loopmill_plan::Settings;
use loopmill_plan::cpu::{CopyBack, Cut, Skew, Tiling, Touches};

/// The share of the second-level cache that a window may fill.
const CACHE_SHARE: f64 = 0.6;
const DEEPEST: u32 = 32;
const DEEPEST_FORCED: u32 = 4096;
/// Cells in one visit of a stage: enough to outweigh the call.
const VISIT_CELLS: f64 = 4096.0;
/// The side of a tile whose stage reads an array across its rows.
const CROSSING_TILE: u32 = 64;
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
    let on_grid = chain.fields.iter().filter(|field| field.axes.iter().flatten().count() == chain.rank);
    let lanes = cpu.vector_bytes / chain.fields.iter().map(bytes).fold(4, u32::max).min(8);
    let sizer = Sizer {
        analysis,
        chain,
        settings,
        extents: (0..chain.rank).map(extent).collect(),
        cell_bytes: f64::from(on_grid.map(bytes).sum::<u32>().max(4)),
        budget: CACHE_SHARE * cpu.l2_bytes as f64,
        lanes,
        sweeps,
        base: Tiling {
            chain: at,
            depth: chain.sweeps() as u32,
            stream: None,
            strips: None,
            threads,
            rows: if settings.window == Some(false) { 1 } else { rows(chain, cpu) },
            without_copy: CopyBack::of(analysis, chain).is_some(),
        },
    };
    if joins && chain.time.is_some() {
        sizer.repeated().map(Some)
    } else {
        Ok(sizer.once()?.filter(|_| joins || chain.rank > 1 || settings.strip.is_some() || settings.tile.is_some()))
    }
}

/// How many rows to compute together: more where they share more loads, as far as registers last.
fn rows(chain: &Chain, cpu: &Cpu) -> u32 {
    let Some(axis) = chain.rank.checked_sub(2) else { return 1 };
    let registers = if cpu.vector_bytes == 64 { 32 } else { 16 };
    let mut rows = 1;
    for stage in chain.stages.iter().filter(|stage| stage.is_sweep() && stage.parallel) {
        let reads = || stage.taps.iter().filter(|tap| !tap.is_store());
        let shared = reads().filter(|tap| tap.reach[axis].is_some_and(|reach| reach.lo != 0 || reach.hi != 0)).count();
        let mut windows: Vec<_> = (reads()
            .filter(|tap| tap.reach[axis + 1].is_some_and(|reach| reach.lo != 0 || reach.hi != 0)))
        .map(|tap| (tap.field, tap.reach[..=axis].iter().map(|reach| reach.map(|r| (r.lo, r.hi))).collect::<Vec<_>>()))
        .collect();
        windows.sort();
        windows.dedup();
        let fits =
            |rows: &u32| 3 * (windows.len() as u32 + rows - 1) + 8 <= registers && reads().count() as u32 * rows <= 64;
        rows = rows.max([4, 2].into_iter().find(fits).filter(|_| shared > 0).unwrap_or(1));
    }
    rows
}

struct Sizer<'a> {
    analysis: &'a Analysis,
    chain: &'a Chain,
    settings: &'a Settings,
    /// Of each axis, if every stage has a known place along it.
    extents: Vec<Option<f64>>,
    cell_bytes: f64,
    /// The bytes that a thread's window may take.
    budget: f64,
    lanes: u32,
    sweeps: i64,
    base: Tiling,
}

impl Sizer<'_> {
    fn cut(&self, axis: usize, size: f64) -> Cut {
        let rank = self.chain.rank;
        let grain = if axis + 1 == rank { self.lanes } else { 1 };
        let multiple = f64::from(if axis + 2 == rank { self.base.rows } else { grain });
        Cut { axis, size: ((size / multiple).ceil().max(1.0) * multiple).min(1e9) as u32, grain }
    }

    /// `cut` with the size that the user forced, if any.
    fn forced(cut: Cut, size: Option<u32>) -> Cut {
        size.map_or(cut, |size| Cut { size, grain: if size % cut.grain == 0 { cut.grain } else { 1 }, ..cut })
    }

    fn forced_step(&self) -> Option<u32> {
        self.settings.tile.as_ref()?.first().copied()
    }

    fn forced_strip(&self) -> Option<u32> {
        self.settings.strip.or(self.settings.tile.as_ref().and_then(|tile| tile.get(1).copied()))
    }

    fn skew(&self, axis: usize) -> Result<Skew, Diagnostic> {
        let skew = Skew::of(self.analysis, self.chain, &Touches::of(self.chain), self.cut(axis, 1.0))?;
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
        Self::forced(self.cut(0, (VISIT_CELLS / layer).floor()), self.forced_step())
    }

    /// The layers of the grid that a pass of `depth` sweeps keeps in use.
    fn layers(&self, skew: &Skew, depth: u32, step: u32) -> f64 {
        let reach =
            (0..self.chain.fields.len()).filter_map(|field| self.chain.window(field, 0)).map(|(lo, hi)| hi - lo).max();
        (skew.span(self.steps(depth)) + reach.unwrap_or(0) + i64::from(step)) as f64
    }

    fn steps(&self, depth: u32) -> i64 {
        depth.div_ceil(self.chain.sweeps() as u32).into()
    }

    /// Strips along axis 1, no wider than `widest`, of equal width and as many as the threads can share evenly.
    fn strips(&self, widest: f64, lag: f64) -> Cut {
        let (extent, threads) = (self.extents[1].unwrap_or(1.0) + lag, f64::from(self.base.threads));
        let count = (extent / widest / threads).ceil() * threads;
        Self::forced(self.cut(1, extent / count), self.forced_strip())
    }

    /// For nests that run once.
    fn once(&self) -> Result<Option<Tiling>, Diagnostic> {
        let (chain, threads) = (self.chain, f64::from(self.base.threads));
        let along = self.skew(0)?;
        let crosses = |field: &Field| {
            field.axes.contains(&Some(chain.rank - 1)) && field.axes.last() != Some(&Some(chain.rank - 1))
        };
        let window = self.layers(&along, self.base.depth, 1) * self.cells_within(0) * self.cell_bytes;
        let mut options = Vec::new();
        if chain.rank == 2 && chain.fields.iter().any(crosses) {
            let [stream, strips] = [(0, self.forced_step()), (1, self.forced_strip())]
                .map(|(axis, forced)| Self::forced(self.cut(axis, CROSSING_TILE.into()), forced));
            options.push((Some(stream), Some(strips)));
        }
        let few = self.extents[0].is_some_and(|extent| extent < 4.0 * threads);
        let forced = self.forced_strip().is_some();
        if chain.rank > 1 && (window > self.budget || along.coupled && threads > 1.0 || few || forced) {
            let widest = self.budget / (window / self.extents[1].unwrap_or(1.0));
            let lag = self.skew(1).map_or(0, |across| across.span(1));
            let strips = self.strips(widest.max(8.0), lag as f64);
            options.push((Some(self.stream(Some(strips.size.into()))), Some(strips)));
        }
        if !(along.coupled || forced && chain.rank > 1) {
            let (extent, slab_bytes) = (self.extents[0].unwrap_or(1.0), self.cells_within(0) * self.cell_bytes);
            let most = if chain.stages.len() > 1 { self.budget / 2.0 / slab_bytes } else { extent };
            let slabs = self.cut(0, extent / ((extent / most.max(1.0) / threads).ceil() * threads));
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
        let deepest = DEEPEST.min(self.sweeps.clamp(2, DEEPEST.into()) as u32);
        let mut options = Vec::new();
        for depth in self.settings.depth.map_or(2..=deepest, |depth| depth..=depth) {
            if self.forced_strip().is_none() || across.is_none() {
                options.push(Tiling { depth, ..whole });
            }
            if let Some(across) = &across {
                let step = self.stream(Some(VISIT_CELLS)).size;
                let widest = self.budget / (self.layers(&along, depth, step) * self.cells_within(1) * self.cell_bytes);
                let strips = self.strips(widest.max(1.0), across.span(self.steps(depth)) as f64);
                options.push(Tiling {
                    depth,
                    stream: Some(self.stream(Some(strips.size.into()))),
                    strips: Some(strips),
                    ..whole
                });
            }
        }
        let cost = |tiling: &Tiling| self.cost(tiling, &along, across.as_ref());
        Ok(options.into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or(whole))
    }

    /// The time of a cell's sweep, in units of the time that it takes in cache on one thread.
    fn cost(&self, tiling: &Tiling, along: &Skew, across: Option<&Skew>) -> f64 {
        /// A sweep from memory, and the start of a row, against a sweep of one vector in cache.
        const MEMORY: f64 = 3.0;
        const ROW: f64 = 6.0;
        let passes = (self.sweeps as f64 / f64::from(tiling.depth)).ceil().max(1.0);
        let (step, extent) = (tiling.stream.map_or(1, |cut| cut.size), self.extents[0].unwrap_or(1.0));
        let (mut layer, mut strips, mut reread, mut rows) = (self.cells_within(0), 1.0, 1.0, 0.0);
        if let Some((cut, across)) = tiling.strips.zip(across) {
            let (width, lag) = (f64::from(cut.size), across.span(self.steps(tiling.depth)) as f64);
            layer = width * self.cells_within(1);
            strips = ((self.extents[1].unwrap_or(1.0) + lag) / width).ceil();
            reread = 1.0 + lag / width;
            rows = if self.chain.rank == 2 { ROW * f64::from(self.lanes) / width } else { 0.0 };
        }
        let window = self.layers(along, tiling.depth, step).min(extent) * layer * self.cell_bytes;
        let spilled = (1.0 - self.budget * 1.1 / window).max(0.0);
        let in_cache = extent * self.cells_within(0) * self.cell_bytes < self.budget * f64::from(tiling.threads);
        let traffic = if in_cache { 0.3 } else { 1.0 } * reread * passes / self.sweeps.max(1) as f64;
        // A pass can start once the one before it is a lag ahead, and strips a step after each other.
        let lag = (along.span(self.steps(tiling.depth)) + 2 * i64::from(step)) as f64;
        let (threads, tasks) = (f64::from(tiling.threads), passes * strips);
        let abreast = threads.min(strips * ((extent + lag) / lag).floor());
        let filling = 1.0 + (abreast / strips - 1.0).max(0.0) * lag / (extent + lag) / (tasks / abreast).ceil();
        (1.0 + rows + MEMORY * (traffic + spilled)) * filling * (tasks / abreast).ceil() / tasks
    }
}
