//! A plan for a CPU: which loops get threads, how wide vectors are, and how each chain of stages is tiled in place.

mod copy;
mod pairs;
mod report;
mod sift;
mod skew;
mod stagger;
mod vector;

pub use copy::{CopyBack, Region};
pub use pairs::{Pairs, Staged};
pub use sift::Sift;
pub use skew::{Skew, Touches};
pub use stagger::stagger;
pub use vector::{Varying, Vectors, has_vector_function};

use crate::Note;
use loopmill_analysis::dense::{Dense, ROW};
use loopmill_analysis::{Analysis, Chain};
use loopmill_ir::{Diagnostic, Stmt, Value, walk};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug)]
pub struct Plan {
    /// The kernel with its loops rearranged, if they are. All else then speaks of this one.
    pub rearranged: Option<Box<Analysis>>,
    /// What that did.
    pub notes: Vec<Note>,
    pub vectors: Vectors,
    /// The loops, outside the chains, whose trips are shared among threads.
    pub shared: BTreeMap<Value, Sharing>,
    /// Chains that do not overlap.
    pub chains: Vec<Tiling>,
    /// By the index of the loop that each replaces.
    pub blocked: BTreeMap<Value, Blocking>,
    /// The leaf for the threads that the caller allows, if the rearranged kernel has one.
    pub allowed_threads: Option<Value>,
}

/// A dense nest in blocks for the caches, and tiles for the registers.
#[derive(Clone, Debug)]
pub struct Blocking {
    pub nest: Dense,
    pub threads: u32,
    /// As for [`Sharing`].
    pub worth: Option<f64>,
    pub lanes: u32,
    /// A tile has so many rows of so many vectors.
    pub rows: i64,
    pub vectors: i64,
    /// The rows, columns and steps that are packed at once. The first two are whole tiles.
    pub block: [i64; 3],
    /// The pivots that are taken together. A block has a power of two of such panels.
    pub panel: i64,
}

impl Blocking {
    /// A tile's rows or columns.
    pub fn tile(&self, axis: usize) -> i64 {
        if axis == ROW { self.rows } else { self.vectors * i64::from(self.lanes) }
    }
}

impl Plan {
    /// The analysis that the plan speaks of, given that of the kernel as written.
    pub fn subject<'a>(&'a self, written: &'a Analysis) -> &'a Analysis {
        self.rearranged.as_deref().unwrap_or(written)
    }

    /// Whether there is a blocked nest in `block`.
    pub fn blocks_any(&self, block: &[Stmt]) -> bool {
        let mut found = false;
        walk(block, &mut |stmt| found |= stmt.as_loop().is_some_and(|looped| self.blocked.contains_key(&looped.index)));
        found
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Sharing {
    pub threads: u32,
    /// If the number follows free sizes and the caller: how many the work at the known sizes would keep busy.
    pub worth: Option<f64>,
    /// More parts than threads even out trips of unequal length.
    pub parts: u32,
}

/// A chain as passes through memory. A pass is cut into strips, one thread each; a strip is streamed in steps, and in
/// each step every sweep of the pass advances, each a little behind the one before it.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    /// A position in [`Analysis::chains`].
    pub chain: usize,
    pub depth: u32,
    pub stream: Option<Cut>,
    pub strips: Option<Cut>,
    /// Each step goes through its strip in these, all sweeps in one before the next. They have the strips' grain.
    pub patches: Option<Cut>,
    /// The sweeps of a step or a patch fetch the cells that the next one needs from memory.
    pub fetches_ahead: bool,
    pub threads: u32,
    /// As for [`Sharing`]. It grows with the work of one step, unless threads share out the steps too.
    pub worth: Option<f64>,
    pub shares_steps: bool,
    /// Rows computed together: they share their loads in registers, or overlap their recurrences by a [`stagger`].
    pub rows: u32,
    /// Stores trail the loads by a few cache lines, where that changes no result.
    pub late_stores: bool,
    /// Each time step stores to rows of its own, and its vector loops fetch those of the next step.
    pub fetches_rows: bool,
    /// The chain's [`CopyBack`] is left out, and its two arrays take turns instead.
    pub without_copy: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Cut {
    pub axis: usize,
    pub size: u32,
    /// Skews are multiples of this, which keeps vectors aligned.
    pub grain: u32,
    /// How `size` follows from free sizes.
    pub even: Option<Even>,
}

/// Strips of equal width, as few as the threads can share evenly.
#[derive(Clone, Copy, Debug)]
pub struct Even {
    pub widest: u32,
    /// A width is a multiple of this.
    pub multiple: u32,
}

impl Tiling {
    /// What cuts the grid across the stream.
    pub fn across(&self) -> Option<Cut> {
        self.strips.or(self.patches)
    }

    /// Whether every result of `chain` stays the same; else the access or reduction that forbids it.
    pub fn check(&self, analysis: &Analysis, exact: bool) -> Result<(), Diagnostic> {
        let chain: &Chain = &analysis.chains[self.chain];
        let refuse = |span, message: &str| {
            Err(Diagnostic::new(span, message, "leave `depth`, `tile` and `strip` to the compiler"))
        };
        let copy = CopyBack::of(analysis, chain).filter(|_| self.without_copy);
        for cut in self.stream.iter().chain(&self.across()) {
            Skew::of(analysis, chain, &Touches::of(chain, copy.as_ref()), *cut)?;
        }
        let wraps = |cut: &Cut| chain.periods[cut.axis].is_some();
        let reorders = self.across().is_some() || self.stream.as_ref().is_some_and(wraps);
        let mut late: BTreeSet<Value> = chain.time.iter().flat_map(|time| &time.carried).map(|c| c.current).collect();
        walk(&chain.epilogue, &mut |stmt| late.extend(stmt.defines()));
        for stage in &chain.stages {
            let mut ordered = stage.reductions.iter().filter(|(_, reduction)| reduction.reordered(exact).is_none());
            if reorders && ordered.clone().next().is_some() {
                return refuse(
                    stage.span,
                    "this nest gathers a result whose order must be kept, so it cannot be cut in strips",
                );
            }
            if ordered.any(|(carried, _)| analysis.kernel.values.depends_on(carried.initial, &late)) {
                return refuse(
                    stage.span,
                    "this nest gathers, in order, into a result that runs on from earlier statements",
                );
            }
        }
        if self.without_copy && copy.is_none() {
            return refuse(chain.span, "this loop has no copy that can be left out");
        }
        Ok(())
    }
}
