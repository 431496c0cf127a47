//! A chain in numbers, if it can be streamed: where each field lies, and what each stage reads and writes where.

use super::region::{Cuboid, Region};
use super::{X, Y, Z, widest_pack};
use crate::gpu::{LARGEST_PRIVATE_BYTES, Latitude, could_spin_after_a_fault};
use loopmill_affine::Poly;
use loopmill_analysis::{Analysis, Axis, Chain, Field, Reach, Stage, Tap};
use loopmill_ir::{Cmp, Diagnostic, Kernel, Known, Op, Scalar, Span, Stmt, Storage, Type, UnOp, Value, Values, walk};
use std::collections::BTreeSet;

/// Coordinates and offsets within a plane are 32-bit numbers, with room for halos.
pub const LARGEST_PLANE: i64 = (1 << 31) - (1 << 22);
pub const LARGEST_TILE: i64 = 1 << 11;
const FARTHEST_REACH: i64 = 8;
/// A clamped access chooses among at most so many neighbours.
const MOST_CANDIDATES: i64 = 27;

#[derive(Clone, Debug)]
pub struct Flow {
    /// The chain's axis for z, y and x.
    pub axes: [Option<usize>; 3],
    pub steps: i64,
    /// Every cell that is computed or read.
    pub grid: Cuboid,
    pub periods: [Option<i64>; 3],
    /// Along these axes, another call may have another grid,
    pub stretches: [bool; 3],
    /// and here other steps.
    pub has_open_steps: bool,
    /// For each field of the chain that fills the grid. The others are accessed in memory, as written.
    pub layouts: Vec<Option<Layout>>,
    /// For each stage.
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub element: Type,
    pub cells: Cuboid,
    /// In elements from the array's start.
    pub base: i64,
    pub strides: [i64; 3],
    /// Packs of so many elements along x are aligned.
    pub pack: i64,
    /// The array's length, if it ends within its last plane.
    pub ragged: Option<i64>,
    /// Nothing reads it after the chain.
    pub is_temporary: bool,
}

#[derive(Clone, Debug)]
pub struct Part {
    pub domain: Cuboid,
    pub runs: Runs,
    /// In another call it may run `Always` or in `AllButLast`.
    pub may_skip_last: bool,
    pub is_sweep: bool,
    /// For each tap, whether registers serve it.
    pub windowed: Vec<bool>,
    pub reads: Vec<Read>,
    pub writes: Vec<Write>,
    /// It leaves more than its writes: a reduction, a check or a store to memory.
    pub has_effects: bool,
    /// It must not run on a halo's meaningless values.
    pub is_fragile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runs {
    Never,
    Always,
    AllButLast,
    /// The guard is asked as the kernel runs.
    Sometimes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Read {
    pub field: usize,
    pub reach: [Reach; 3],
}

#[derive(Clone, Copy, Debug)]
pub struct Write {
    pub field: usize,
    /// The cell looks at its old value, or may keep it.
    pub starts_from_earlier: bool,
}

type Refusal = (Span, &'static str);

impl Flow {
    /// Or else what stands in the way.
    pub fn of(
        analysis: &Analysis,
        chain: &Chain,
        exact: bool,
        latitude: Option<&Latitude>,
    ) -> Result<Self, Diagnostic> {
        let axes = match chain.rank {
            1 => [None, None, Some(0)],
            2 => [Some(0), None, Some(1)],
            _ => [Some(0), Some(1), Some(2)],
        };
        let known = analysis.sizes.only(|leaf| analysis.kernel.values.ty(leaf).is_int());
        let flow = Surveyor { analysis, values: &analysis.kernel.values, chain, axes, known, exact, latitude }.flow();
        flow.map_err(|(span, why)| {
            let message = format!("a GPU cannot stream this: {why}");
            Diagnostic::new(span, message, "leave `depth`, `tile` and `strip` to the compiler")
        })
    }

    /// The layout of a field that some part reads or writes.
    pub fn layout(&self, field: usize) -> &Layout {
        self.layouts[field].as_ref().expect("only fields with a layout have windows")
    }

    /// Whether tiles have rows of threads, which meet in shared memory.
    pub fn has_rows(&self) -> bool {
        self.axes[Y].is_some()
    }

    /// The widest pack of any field.
    pub fn pack(&self) -> i64 {
        self.layouts.iter().flatten().map(|layout| layout.pack).max().unwrap_or(1)
    }

    /// The cells that `read` touches from `domain`.
    pub fn touched(&self, domain: &Cuboid, read: &Read) -> Cuboid {
        let along = |axis: usize| match (read.reach[axis], self.periods[axis]) {
            (Reach { wraps: true, .. }, Some(period)) => 0..period,
            (Reach { lo, hi, .. }, _) => domain.0[axis].start + lo..domain.0[axis].end + hi,
        };
        Cuboid([Z, Y, X].map(along)).meet(&self.layout(read.field).cells)
    }

    pub fn is_wide(&self, part: &Part) -> bool {
        2.0 * part.domain.cells() >= self.grid.cells()
    }
}

impl Part {
    pub fn is_active(&self) -> bool {
        self.runs != Runs::Never && !self.domain.is_empty()
    }

    pub fn writes_to(&self, field: usize) -> bool {
        self.writes.iter().any(|write| write.field == field)
    }
}

/// `cuboid`, widened to whole packs along x.
pub(super) fn in_packs(mut cuboid: Cuboid, pack: i64) -> Cuboid {
    let down = |at: i64| at.div_euclid(pack) * pack;
    if !cuboid.is_empty() {
        cuboid.0[X] = down(cuboid.0[X].start)..down(cuboid.0[X].end + pack - 1);
    }
    cuboid
}

struct Surveyor<'a> {
    analysis: &'a Analysis,
    values: &'a Values,
    chain: &'a Chain,
    axes: [Option<usize>; 3],
    known: Known,
    exact: bool,
    latitude: Option<&'a Latitude>,
}

impl Surveyor<'_> {
    fn flow(&self) -> Result<Flow, Refusal> {
        let chain = self.chain;
        let steps = chain.steps(self.values, &self.known).filter(|steps| (1..1 << 40).contains(steps));
        let steps = steps.ok_or((chain.span, "its number of steps is zero, or not known beforehand"))?;
        let hands_on = chain.time.is_some() || chain.stages.len() > 1;
        if hands_on && could_spin_after_a_fault(chain.stages.iter().flat_map(|stage| &stage.body)) {
            return Err((chain.span, "after a subscript that fails its check, one of its loops might never end"));
        }
        let periods = self.axes.map(|axis| self.values.evaluate_int(chain.periods[axis?]?, &self.known));
        let layouts: Vec<_> = chain.fields.iter().map(|field| self.layout(field, periods)).collect();
        let parts: Vec<Part> =
            (0..chain.stages.len()).map(|at| self.part(at, steps, &layouts)).collect::<Result<_, _>>()?;
        let stretches = self.axes.map(|axis| axis.is_some_and(|axis| self.stretches(axis)));
        let has_open_steps = parts.iter().any(|part| part.may_skip_last)
            || chain.time.as_ref().is_some_and(|time| self.is_open([time.start, time.bound]));
        let (axes, mut grid) = (self.axes, Cuboid([0..0, 0..0, 0..0]));
        let mut flow = Flow { axes, steps, grid: grid.clone(), periods, stretches, has_open_steps, layouts, parts };
        for part in flow.parts.iter().filter(|part| part.is_active()) {
            grid = part
                .reads
                .iter()
                .fold(grid.hull(&part.domain), |grid, read| grid.hull(&flow.touched(&part.domain, read)));
        }
        if grid.is_empty() || grid.0.iter().any(|range| range.start.abs().max(range.end) > LARGEST_PLANE) {
            return Err((chain.span, "its grid is empty, or too long"));
        }
        for field in 0..chain.fields.len() {
            if flow.layouts[field].is_some() && self.is_scratch(&flow, field) {
                flow.layouts[field].iter_mut().for_each(|layout| layout.is_temporary = true);
            }
        }
        let pack = flow.pack();
        flow.grid = in_packs(grid, pack);
        let wraps_unevenly = |axis: usize| {
            self.axes[axis].is_some_and(|own| chain.periods[own].is_some())
                && periods[axis].is_none_or(|period| flow.grid.0[axis] != (0..period))
        };
        if [Z, Y, X].into_iter().any(wraps_unevenly) {
            return Err((chain.span, "it reads beyond the extent that it wraps around"));
        }
        Ok(flow)
    }

    /// Whether another call may change a scalar behind `roots`.
    fn is_open(&self, roots: impl IntoIterator<Item = Value>) -> bool {
        let sizes = &self.analysis.sizes;
        sizes.is_free() && self.values.leaves(roots).into_iter().any(|leaf| sizes.known.get(leaf).is_some())
    }

    fn stretches(&self, axis: usize) -> bool {
        self.chain.stages.iter().any(|stage| match stage.axes[axis] {
            Axis::Loop { start, bound, .. } => self.is_open([start, bound]),
            other => self.is_open(other.coordinate()),
        })
    }

    /// Whether `field` is of a local array that only the chain touches, and each step writes whatever it reads of it.
    fn is_scratch(&self, flow: &Flow, field: usize) -> bool {
        let (kernel, array) = (&self.analysis.kernel, self.chain.fields[field].array);
        let accesses = |block: &[Stmt]| {
            let mut count = 0;
            walk(block, &mut |stmt| count += usize::from(stmt.access().is_some_and(|own| own.array == array)));
            count
        };
        let mut written = Region::default();
        let feeds_itself = flow.parts.iter().filter(|part| part.is_active()).all(|part| {
            let mut reads = part.reads.iter().filter(|read| read.field == field);
            let is_fed = reads.all(|read| written.covers(&flow.touched(&part.domain, read)));
            (part.writes_to(field) && part.runs == Runs::Always && !part.may_skip_last)
                .then(|| written.add(part.domain.clone()));
            is_fed
        });
        kernel[array].storage == Storage::Local
            && feeds_itself
            && self.stands_alone(field)
            && !Kernel::touched_by(&self.chain.epilogue).contains(&array)
            && accesses(&kernel.body) == accesses(self.chain.statements_in(&kernel.body))
    }

    fn layout(&self, field: &Field, periods: [Option<i64>; 3]) -> Option<Layout> {
        let kernel = &self.analysis.kernel;
        let is_table = matches!(kernel[field.array].storage, Storage::Table(_));
        let length = kernel.length(field.array, &self.known).filter(|&length| length > 0 && !is_table)?;
        let extents =
            if field.axes.len() == 1 { vec![length] } else { kernel.view_extents(field.array, &self.known)? };
        let stride = |at: usize| extents[at + 1..].iter().product::<i64>();
        let (mut base, mut strides, mut cells) = (0, [0; 3], Cuboid([0..1, 0..1, 0..1]));
        for (at, (&axis, &component)) in field.axes.iter().zip(&field.component).enumerate() {
            match self.axes.iter().position(|&own| own.is_some() && own == axis) {
                Some(own) if strides[own] == 0 => (strides[own], cells.0[own]) = (stride(at), 0..extents[at]),
                _ => base += stride(at) * component.filter(|component| (0..extents[at]).contains(component))?,
            }
        }
        let fills = |axis: usize| {
            (strides[axis] > 0) == self.axes[axis].is_some()
                && periods[axis].is_none_or(|period| period == cells.extent(axis))
        };
        let plane =
            [Y, X].map(|axis| strides[axis].saturating_mul(cells.extent(axis) + LARGEST_TILE)).into_iter().max()?;
        let element = kernel[field.array].element;
        let row = match self.latitude {
            Some(latitude) => cells.extent(X) | i64::from(!latitude.is_aligned),
            // The last pack of a plain vector may end in the slack behind it, unless its length is open.
            None if extents.len() == 1 && periods[X].is_none() => 0,
            None => cells.extent(X),
        };
        let aligned = 1 << (row | widest_pack(element.bytes())).trailing_zeros();
        let pack = if strides[X] == 1 && field.axes.last() == Some(&self.axes[X]) { aligned } else { 1 };
        let ragged = (length < extents[0] * stride(0)).then_some(length);
        let is_temporary = self.chain.locals.contains(&field.array);
        ([Z, Y, X].into_iter().all(fills) && plane <= LARGEST_PLANE).then_some(Layout {
            element,
            cells,
            base,
            strides,
            pack,
            ragged,
            is_temporary,
        })
    }

    fn part(&self, at: usize, steps: i64, layouts: &[Option<Layout>]) -> Result<Part, Refusal> {
        let stage = &self.chain.stages[at];
        let (runs, may_skip_last) = self.runs_in_any_call(stage.guard, steps);
        let mut part = Part {
            domain: self.domain(stage)?,
            runs,
            may_skip_last,
            is_sweep: stage.is_sweep(),
            windowed: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
            has_effects: !stage.reductions.is_empty(),
            is_fragile: false,
        };
        let inner = self.survey_body(stage, &mut part)?;
        let (mut stored, mut stores_to_memory) = (BTreeSet::new(), None);
        for tap in &stage.taps {
            let (field, is_written) = (tap.field, self.chain.is_written(tap.field));
            let is_thin = stage.axes.iter().any(|axis| matches!(axis, Axis::Fixed(_)));
            let fits = layouts[field].is_some() && if is_written { self.stands_alone(field) } else { !is_thin };
            let reach = self.window(tap, &inner).filter(|_| fits);
            part.windowed.push(reach.is_some());
            match reach {
                Some(_) if tap.is_store() && tap.is_centred() => {
                    stored.extend((!tap.conditional).then_some(field));
                    if !part.writes_to(field) {
                        let starts_from_earlier = !surely_stores(&stage.body, self.chain, tap);
                        part.writes.push(Write { field, starts_from_earlier });
                    }
                }
                Some(reach) if !tap.is_store() => {
                    let read = Read { field, reach };
                    if !(part.reads.contains(&read) || tap.is_centred() && stored.contains(&field)) {
                        part.reads.push(read);
                    }
                }
                None if !is_written => {
                    let follows_data = !self.values.leaves(tap.subscripts.iter().copied()).is_disjoint(&inner);
                    part.is_fragile |= tap.conditional || follows_data || part.runs == Runs::Sometimes;
                }
                None if self.only_records(tap) => stores_to_memory = Some(tap.span),
                _ => return Err((tap.span, "the array changes, and this access is no near neighbour of the cell")),
            }
        }
        if let Some(span) = stores_to_memory {
            if !part.writes.is_empty() {
                return Err((span, "the nest stores both on the grid and beside it"));
            }
            (part.has_effects, part.is_fragile) = (true, true);
        }
        for write in &mut part.writes {
            let covers_cell = |read: &Read| read.reach.iter().all(|reach| (reach.lo..=reach.hi).contains(&0));
            write.starts_from_earlier |= part.reads.iter().any(|read| read.field == write.field && covers_cell(read));
            let own = Read { field: write.field, reach: [Reach::HERE; 3] };
            part.reads.extend((write.starts_from_earlier && !part.reads.contains(&own)).then_some(own));
        }
        part.is_fragile |= part.runs == Runs::Sometimes && !stage.setup.is_empty();
        Ok(part)
    }

    fn domain(&self, stage: &Stage) -> Result<Cuboid, Refusal> {
        if !stage.parallel {
            return Err((stage.span, "its cells wait for each other"));
        }
        if stage.reductions.iter().any(|(_, reduction)| reduction.reordered(self.exact).is_none()) {
            return Err((stage.span, "it gathers a result whose order must be kept"));
        }
        let range =
            |axis: Option<usize>| axis.map_or(Some((0, 1)), |own| stage.axes[own].range(self.values, &self.known));
        let [Some(z), Some(y), Some(x)] = self.axes.map(range) else {
            return Err((stage.span, "its cells do not form a box of known size"));
        };
        let domain = Cuboid([z, y, x].map(|(start, end)| start..end));
        let is_far = [z, y, x].iter().any(|&(start, end)| start.min(end) < -LARGEST_PLANE || end > LARGEST_PLANE);
        if is_far || domain.is_empty() && !stage.reductions.is_empty() {
            return Err((stage.span, "it has no cells, or too many"));
        }
        Ok(domain)
    }

    /// Notes the checks and loops of a cell, and gives the leaves that it defines.
    fn survey_body(&self, stage: &Stage, part: &mut Part) -> Result<BTreeSet<Value>, Refusal> {
        let (kernel, mut inner, mut private) = (&self.analysis.kernel, BTreeSet::new(), 0_i64);
        walk(&stage.body, &mut |stmt| {
            inner.extend(stmt.defines());
            match stmt {
                Stmt::Require(_) => (part.has_effects, part.is_fragile) = (true, true),
                Stmt::Loop(_) => part.is_fragile = true,
                Stmt::Declare(array) => {
                    let length = kernel.length(*array, self.analysis.sizes.for_proofs());
                    let length = length.unwrap_or(i64::MAX);
                    private = private.saturating_add(length.saturating_mul(kernel[*array].element.bytes() as i64));
                    part.is_fragile = true;
                }
                _ => {}
            }
        });
        (private <= LARGEST_PRIVATE_BYTES).then_some(inner).ok_or((stage.span, "its local arrays are too large"))
    }

    /// The reach of a tap, if registers can serve it.
    fn window(&self, tap: &Tap, inner: &BTreeSet<Value>) -> Option<[Reach; 3]> {
        let [z, y, x] = self.axes.map(|axis| axis.map_or(Some(Reach::HERE), |own| tap.reach[own]));
        let reach = [z?, y?, x?];
        let candidates: i64 = reach.iter().map(|reach| reach.hi - reach.lo + 1).product();
        let is_near = reach.iter().all(|reach| reach.hi.max(-reach.lo) <= FARTHEST_REACH);
        let is_plain = self.values.leaves(tap.subscripts.iter().copied()).is_disjoint(inner);
        (is_near && candidates <= if is_plain { MOST_CANDIDATES } else { 9 }).then_some(reach)
    }

    fn stands_alone(&self, field: usize) -> bool {
        self.chain.fields.iter().filter(|other| other.overlaps(&self.chain.fields[field])).count() == 1
    }

    /// Whether `tap` fills an array that the chain never reads, each element from one cell, whichever stage
    /// or step stores it. One thread then makes all of an element's stores, in their order.
    fn only_records(&self, tap: &Tap) -> bool {
        let fields = &self.chain.fields;
        let taps = self.chain.stages.iter().flat_map(|stage| &stage.taps);
        let mut sharing = taps.filter(|own| fields[own.field].overlaps(&fields[tap.field]));
        sharing.all(|own| own.field == tap.field && own.is_store() && own.is_centred())
    }

    /// Also gives [`Part::may_skip_last`].
    fn runs_in_any_call(&self, guard: Value, steps: i64) -> (Runs, bool) {
        let time = self.chain.time.as_ref().filter(|time| self.values.leaves([guard]).contains(&time.index));
        let deciding = match time {
            Some(time) => self.chain.stages.iter().map(|stage| stage.guard).chain([time.start, time.bound]).collect(),
            None => vec![guard],
        };
        match self.runs(guard, steps) {
            runs if !self.is_open(deciding) => (runs, false),
            runs @ (Runs::Always | Runs::AllButLast) if time.is_some() => (runs, true),
            _ => (Runs::Sometimes, false),
        }
    }

    fn runs(&self, guard: Value, steps: i64) -> Runs {
        let constant = |holds: i64| if holds == 0 { Runs::Never } else { Runs::Always };
        if let Some(holds) = self.values.evaluate_int(guard, &self.known) {
            return constant(holds);
        }
        let Some(time) = &self.chain.time else { return Runs::Sometimes };
        let holds = |step: i64| {
            let (mut known, start) = (self.known.clone(), self.values.evaluate_int(time.start, &self.known)?);
            known.set(time.index, Scalar::int(Type::I64, (start + step).into()));
            self.values.evaluate_int(guard, &known)
        };
        match [0, (steps - 2).max(0), steps - 1].map(holds) {
            _ if !is_monotone(self.values, guard, time.index) => Runs::Sometimes,
            [Some(first), _, Some(last)] if first == last => constant(last),
            [Some(1), Some(1), Some(0)] => Runs::AllButLast,
            _ => Runs::Sometimes,
        }
    }
}

/// Whether `guard` changes at most once as `index` grows.
fn is_monotone(values: &Values, guard: Value, index: Value) -> bool {
    match *values.op(guard) {
        Op::Unary(UnOp::Not, inner) => is_monotone(values, inner, index),
        Op::Compare(Cmp::Lt | Cmp::Le, a, b) if values.ty(a).is_int() => {
            (Poly::of(values, a) - Poly::of(values, b)).linear_in(values, index).is_some()
        }
        _ => false,
    }
}

/// Whether every way through `block` stores to the element of `tap`.
fn surely_stores(block: &[Stmt], chain: &Chain, tap: &Tap) -> bool {
    block.iter().any(|stmt| match stmt {
        Stmt::Store { access, .. } => {
            access.array == chain.fields[tap.field].array && access.subscripts == tap.subscripts
        }
        Stmt::If(branch) => surely_stores(&branch.then, chain, tap) && surely_stores(&branch.otherwise, chain, tap),
        _ => false,
    })
}
