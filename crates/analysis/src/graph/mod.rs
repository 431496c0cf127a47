//! Stage graphs: loop nests over one grid, and which write each of their reads sees.
//!
//! A [`Chain`] is a run of nests, perhaps repeated by a time loop. Each nest becomes a [`Stage`] with a box for its
//! domain and a body for one cell. Each access becomes a [`Tap`]: a [`Field`], and how far from the cell it reaches.

mod assemble;
mod nest;
pub(crate) mod pivots;
mod place;
mod reach;

use crate::{LoopFacts, Reduction};
use assemble::Builder;
use loopmill_affine::{Frame, Poly, Sizes};
use loopmill_ir::{ArrayId, Block, Carried, Kernel, Known, Scalar, Span, Stmt, Type, Value, Values};
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct Chain {
    /// The index of the loop at which the chain begins: its time loop, or its first nest.
    pub first: Value,
    /// How many statements of that loop's block it stands for.
    pub statements: usize,
    pub span: Span,
    pub time: Option<Time>,
    /// The grid's axes, 1 to 3, slowest in memory first.
    pub rank: usize,
    /// For each axis that some tap wraps around: its extent. Every stage keeps within `0..` that.
    pub periods: Vec<Option<Value>>,
    pub fields: Vec<Field>,
    /// One time step, in program order.
    pub stages: Vec<Stage>,
    /// Arrays that the time loop declares for its stages. One declaration before the chain serves as well.
    pub locals: Vec<ArrayId>,
    /// What else a step does. It feeds no stage, so it may run late, but in the order of steps. Where it needs a
    /// stage's reductions, that stage's loop stands in it with an empty body, to be replaced by their results.
    pub epilogue: Block,
    /// The stages' domains may move with the step, and their columns with the row. Where a load has no reach, its
    /// element is as it was before the stage, and comes no later in memory than the cell.
    pub is_pivoted: bool,
}

#[derive(Clone, Debug)]
pub struct Time {
    pub index: Value,
    pub start: Value,
    pub bound: Value,
    /// Only the epilogue and the initial values of reductions use these.
    pub carried: Vec<Carried>,
}

/// The part of an array that lies on the grid: all of `u[n][n]`, or the plane `f[2]` of `f[9][n][n]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub array: ArrayId,
    /// For each subscript, the grid axis that it follows.
    pub axes: Vec<Option<usize>>,
    /// For each subscript that follows no axis, its value if that is constant.
    pub component: Vec<Option<i64>>,
}

#[derive(Clone, Debug)]
pub struct Stage {
    /// The index of the outermost loop that it came from; `None` for statements outside any nest.
    pub origin: Option<Value>,
    pub span: Span,
    /// It runs in the steps where this holds; it depends on nothing but the step and values from before the chain.
    pub guard: Value,
    /// Loads that a step needs once, from arrays that the chain does not write. With pivots, also those that it needs
    /// once for each row, or for each column.
    pub setup: Block,
    /// The domain, one entry for each axis of the grid.
    pub axes: Vec<Axis>,
    /// The work of one cell. Its leaves may also occur in other stages, so copy it with a `Rewriter` before use.
    pub body: Block,
    /// `initial` and `result` belong to the whole stage, `current` and `next` to one cell.
    pub reductions: Vec<(Carried, Reduction)>,
    /// Cells are independent. Otherwise they must run in the order of the axes.
    pub parallel: bool,
    /// Every access of the body, in program order, but for those to arrays that it declares.
    pub taps: Vec<Tap>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// The cell's coordinate is `index`. The bounds depend only on values from before the chain.
    Loop { index: Value, start: Value, bound: Value },
    /// A face, an edge or a point: all cells have this coordinate.
    Fixed(Value),
    /// The body has its own way along this axis.
    Free,
}

#[derive(Clone, Debug)]
pub struct Tap {
    /// A position in [`Chain::fields`].
    pub field: usize,
    /// The leaf that a load defines; `None` for a store.
    pub loaded: Option<Value>,
    pub subscripts: Vec<Value>,
    /// For each axis of the grid, if it is bounded. `None` also where the field does not follow the axis.
    pub reach: Vec<Option<Reach>>,
    /// It stands inside a branch or loop of the body.
    pub conditional: bool,
    pub span: Span,
}

/// The element's coordinate less the cell's lies in `lo..=hi`. A clamped or mirrored edge gives a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    pub lo: i64,
    pub hi: i64,
    /// The element's coordinate is taken modulo the axis's period.
    pub wraps: bool,
}

/// What a stage leaves in a field: its own results inside its domain, and the version before it elsewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    pub stage: usize,
    /// 0 for the same time step, 1 for the one before.
    pub steps_back: u32,
}

impl Reach {
    pub const HERE: Self = Self::exactly(0);

    pub const fn exactly(offset: i64) -> Self {
        Self { lo: offset, hi: offset, wraps: false }
    }
}

impl Tap {
    pub fn is_store(&self) -> bool {
        self.loaded.is_none()
    }

    /// Whether it touches the cell's own element.
    pub fn is_centred(&self) -> bool {
        self.reach.iter().all(|&reach| reach == Some(Reach::HERE))
    }
}

impl Field {
    /// Whether the two may share elements.
    pub fn overlaps(&self, other: &Self) -> bool {
        let apart = |(a, b): (&Option<i64>, &Option<i64>)| a.is_some() && b.is_some() && a != b;
        self.array == other.array
            && (self.axes != other.axes || !self.component.iter().zip(&other.component).any(apart))
    }
}

impl Axis {
    pub fn coordinate(&self) -> Option<Value> {
        match *self {
            Self::Loop { index: coordinate, .. } | Self::Fixed(coordinate) => Some(coordinate),
            Self::Free => None,
        }
    }

    /// The least or `greatest` of `poly` over the cells of a stage with these `axes`, if it is linear along them.
    pub fn extreme(values: &Values, axes: &[Self], poly: Poly, greatest: bool) -> Option<Poly> {
        axes.iter().rev().try_fold(poly, |poly, axis| {
            let Self::Loop { index, start, bound } = *axis else { return Some(poly) };
            let (stride, rest) = poly.linear_in(values, index)?;
            let is_last = (stride.as_constant()? > 0) == greatest;
            Some(rest + stride * if is_last { Poly::of(values, bound) - 1.into() } else { Poly::of(values, start) })
        })
    }

    /// The first coordinate and the one past the last, if `known` gives them.
    pub fn range(&self, values: &Values, known: &Known) -> Option<(i64, i64)> {
        match *self {
            Self::Loop { start, bound, .. } => {
                Some((values.evaluate_int(start, known)?, values.evaluate_int(bound, known)?))
            }
            Self::Fixed(at) => values.evaluate_int(at, known).map(|at| (at, at.saturating_add(1))),
            Self::Free => None,
        }
    }
}

impl Stage {
    /// The stage's loops, outermost first.
    pub fn frames(&self) -> Vec<Frame> {
        let frame = |axis: &Axis| match *axis {
            Axis::Loop { index, start, bound } => Some(Frame::Loop { index, start, bound: Some(bound) }),
            _ => None,
        };
        self.axes.iter().filter_map(frame).collect()
    }

    /// The fields `(from, to)`, if the stage only copies each cell from one to the other.
    pub fn copies(&self) -> Option<(usize, usize)> {
        match (&self.body[..], &self.taps[..]) {
            ([Stmt::Load { result, .. }, Stmt::Store { value, .. }], [from, to])
                if result == value && from.is_centred() && to.is_centred() && self.reductions.is_empty() =>
            {
                Some((from.field, to.field))
            }
            _ => None,
        }
    }

    /// Whether it computes over the grid. Copies and stages on a face add nothing to a plan's depth.
    pub fn is_sweep(&self) -> bool {
        self.copies().is_none() && !self.axes.iter().any(|axis| matches!(axis, Axis::Fixed(_)))
    }

    /// How many cells the domain has, if `known` gives that.
    pub fn cells(&self, values: &Values, known: &Known) -> Option<f64> {
        let length = |axis: &Axis| match axis {
            Axis::Loop { .. } => axis.range(values, known).map(|(start, bound)| (bound as f64 - start as f64).max(0.0)),
            _ => Some(1.0),
        };
        self.axes.iter().map(length).product()
    }
}

impl Chain {
    /// The statements that it stands for, if they are all in `block` or inside it.
    pub fn statements_in<'a>(&self, block: &'a [Stmt]) -> &'a [Stmt] {
        match block.iter().position(|stmt| stmt.as_loop().is_some_and(|own| own.index == self.first)) {
            Some(first) => block.get(first..first + self.statements).unwrap_or_default(),
            None => {
                let inner = block.iter().flat_map(Stmt::blocks).map(|inner| self.statements_in(inner));
                inner.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
            }
        }
    }

    /// Whether it has pivots, and takes factors from arrays that it does not write.
    pub fn has_factors(&self) -> bool {
        self.is_pivoted && self.stages.iter().any(|stage| !stage.setup.is_empty())
    }

    /// The sweeps of one time step; at least 1.
    pub fn sweeps(&self) -> usize {
        self.stages.iter().filter(|stage| stage.is_sweep()).count().max(1)
    }

    /// The number of time steps, if `known` gives it.
    pub fn steps(&self, values: &Values, known: &Known) -> Option<i64> {
        let Some(time) = &self.time else { return Some(1) };
        Some(values.evaluate_int(time.bound, known)?.saturating_sub(values.evaluate_int(time.start, known)?).max(0))
    }

    /// The first coordinate of any stage along `axis`, and the one past the last, if `known` gives them.
    pub fn range(&self, axis: usize, values: &Values, known: &Known) -> Option<(i64, i64)> {
        let of = |stage: &Stage| match stage.axes[0] {
            Axis::Loop { index, .. } if self.is_pivoted && axis == 1 => {
                let ((first, end), mut known) = (stage.axes[0].range(values, known)?, known.clone());
                let [a, b] = [first, end - 1].map(|row| {
                    known.set(index, Scalar::int(Type::I64, row.into()));
                    stage.axes[1].range(values, &known)
                });
                a.zip(b).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)))
            }
            _ => stage.axes[axis].range(values, known),
        };
        let ranges: Vec<(i64, i64)> = self.stages.iter().map(of).collect::<Option<_>>()?;
        ranges.into_iter().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// Whether `stage` may store to an element of `field`.
    pub fn writes(&self, stage: usize, field: usize) -> bool {
        let stores = self.stages[stage].taps.iter().filter(|tap| tap.is_store());
        stores.into_iter().any(|tap| self.fields[tap.field].overlaps(&self.fields[field]))
    }

    pub fn is_written(&self, field: usize) -> bool {
        (0..self.stages.len()).any(|stage| self.writes(stage, field))
    }

    /// The versions of `field` that `stage` may see, newest first: an element comes from the first whose domain has
    /// it, and else from before the chain. With `stage` one past the last, the first is the field's final version.
    pub fn versions_seen(&self, stage: usize, field: usize) -> Vec<Version> {
        let earlier = (0..stage).rev().map(|stage| Version { stage, steps_back: 0 });
        let repeated = (stage..self.stages.len()).rev().filter(|_| self.time.is_some());
        let versions = earlier.chain(repeated.map(|stage| Version { stage, steps_back: 1 }));
        versions.filter(|version| self.writes(version.stage, field)).collect()
    }

    /// The box around all reads of `field` along `axis`, as offsets from the cell; `None` if one is unbounded.
    pub fn window(&self, field: usize, axis: usize) -> Option<(i64, i64)> {
        let mut reads =
            self.stages.iter().flat_map(|stage| &stage.taps).filter(|tap| tap.field == field && !tap.is_store());
        reads.try_fold((0, 0), |(lo, hi), tap| tap.reach[axis].map(|reach| (reach.lo.min(lo), reach.hi.max(hi))))
    }
}

/// All chains of the kernel, each before those inside it. None is looked for inside an independent loop.
pub(crate) fn find(kernel: &mut Kernel, sizes: &mut Sizes, loops: &BTreeMap<Value, LoopFacts>) -> Vec<Chain> {
    let shapes =
        kernel.values.leaves(kernel.arrays.iter().flat_map(|array| array.shape.iter().chain(&array.view)).copied());
    let settings = sizes.only(|leaf| !shapes.contains(&leaf) && !sizes.is_free());
    let mut builder = Builder { values: &mut kernel.values, sizes, settings, loops };
    let mut chains = Vec::new();
    search(&mut builder, &kernel.body, &mut chains);
    chains
}

fn search(builder: &mut Builder, block: &[Stmt], chains: &mut Vec<Chain>) {
    let mut run_end = 0;
    for (at, stmt) in block.iter().enumerate() {
        if let Stmt::Loop(looped) = stmt {
            if builder.loops[&looped.index].role.is_independent() {
                if at >= run_end {
                    run_end = at + builder.run_length(&block[at..]);
                    chains.extend((run_end > at + 1).then(|| builder.run(&block[at..run_end])).flatten());
                }
                chains.extend(builder.run(&block[at..=at]));
                continue;
            }
            chains.extend(builder.repeated(looped));
        }
        stmt.blocks().into_iter().for_each(|inner| search(builder, inner, chains));
    }
}
