//! A kernel split over ranks: each owns a run of the grid's rows, and all go through the same control.
//!
//! A *row* is an element of the subscript along which an array is split: a cell, a line or a plane. Nests over rows
//! become [`Segment`]s, of which each rank runs its share. All else runs on every rank.

mod cascade;
mod layout;
mod regions;
mod rows;

pub use cascade::Cascade;
pub use regions::fixed_rows;

use loopmill_analysis::{Analysis, Chain, Stage};
use loopmill_ir::{ArrayId, Diagnostic, Value};
use std::collections::{BTreeMap, BTreeSet};

/// For each array that is split, the subscript that counts its rows. Every rank has the whole of any other.
pub type Layout = BTreeMap<ArrayId, usize>;

#[derive(Clone, Debug)]
pub struct Split {
    pub layout: Layout,
    /// By the index of the loop at which each begins.
    pub regions: BTreeMap<Value, Region>,
}

/// Consecutive loops of one block, and what runs in their place.
#[derive(Clone, Debug)]
pub struct Region {
    pub statements: usize,
    pub segments: Vec<Segment>,
}

/// Nests that one exchange serves.
#[derive(Clone, Debug)]
pub struct Segment {
    pub nests: Vec<Nest>,
    /// Every split array that they touch, and how many rows away they read it.
    pub halos: BTreeMap<ArrayId, i64>,
    pub written: BTreeSet<ArrayId>,
    /// Rows that their owners send to all.
    pub far: BTreeSet<(ArrayId, Far)>,
    /// It gathers results in order, so one rank runs after the other.
    pub is_ordered: bool,
    /// Where the nests are a time step, of which several follow one exchange.
    pub cascade: Option<Cascade>,
}

/// A row at a fixed place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Far {
    At(Value),
    /// At the ends of a ring: the row with this number, and that so many before the period.
    First(i64),
    Before(Value, i64),
}

/// A stage of one of the analysis's chains, whose rows lie along `axis`.
#[derive(Clone, Copy, Debug)]
pub struct Nest {
    pub chain: usize,
    pub stage: usize,
    pub axis: usize,
}

/// Why a kernel cannot be split.
#[derive(Clone, Debug)]
pub enum Obstacle {
    /// The role of the loop with this index.
    Loop(Value),
    Other(Diagnostic),
    /// It can be, but not with a choice that the user forced.
    Choice(Diagnostic),
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub exact: bool,
    pub cascades: bool,
}

impl Split {
    pub fn of(analysis: &Analysis, options: Options) -> Result<Self, Obstacle> {
        layout::choose(analysis, options)
    }

    pub fn segments(&self) -> impl Iterator<Item = &Segment> {
        self.regions.values().flat_map(|region| &region.segments)
    }

    /// The fewest rows that a rank may own, so that its neighbours alone hold all that it needs.
    pub fn least_rows(&self) -> i64 {
        self.segments().map(Segment::least_rows).max().unwrap_or(0).max(1)
    }

    /// Of the longest split array, if the sizes tell.
    pub fn rows(&self, analysis: &Analysis) -> Option<i64> {
        let rows = |(&array, &at): (&ArrayId, &usize)| {
            analysis.kernel.view_extents(array, &analysis.sizes.known)?.get(at).copied()
        };
        self.layout.iter().map(rows).try_fold(0, |most, rows| Some(rows?.max(most)))
    }

    /// How many of so many `ranks` get rows, and the fewest that one of them gets.
    pub fn share(&self, rows: i64, ranks: u32) -> (i64, i64) {
        let busy = (rows / self.least_rows()).clamp(1, ranks.into());
        (busy, rows / busy)
    }
}

impl Segment {
    /// The farthest that any array is read.
    pub fn halo(&self) -> i64 {
        self.halos.values().copied().max().unwrap_or(0)
    }

    pub fn least_rows(&self) -> i64 {
        self.cascade.as_ref().map_or(2 * self.halo(), |own| own.least_share() * own.reach.max(self.halo()))
    }
}

impl Nest {
    pub fn of(self, analysis: &Analysis) -> (&Chain, &Stage) {
        let chain = &analysis.chains[self.chain];
        (chain, &chain.stages[self.stage])
    }
}
