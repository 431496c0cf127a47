//! A plan for a GPU: which loops are spread over threads, and which chains are streamed.
//!
//! A statement that holds a stream, or a loop spread over more than one block, is run by the host. Each run of other
//! statements goes to a single block. A resident grid can take the host's place: its blocks stay on the card, and
//! meet at barriers instead of launches.

mod latitude;
mod nest;
pub mod pairs;
mod report;
mod scatter;
pub mod stream;
pub mod wave;

pub use latitude::Latitude;
pub use nest::{Contest, Gathering, Nest, frontier};
pub use scatter::Scatter;
pub use stream::Stream;
pub use wave::Wave;

use crate::Note;
use loopmill_analysis::dense::Dense;
use loopmill_analysis::{Analysis, OpKind};
use loopmill_ir::{ArrayId, Stmt, Type, Value, walk};
use std::collections::BTreeMap;
use std::sync::Arc;

pub const WARP: u32 = 32;
/// A thread keeps local arrays up to this size to itself; larger ones lie in the workspace.
pub const LARGEST_PRIVATE_BYTES: i64 = 4 << 10;
/// The copies in which a block gathers a scatter take at most so much shared memory.
pub const LARGEST_COPIES_BYTES: u64 = 32 << 10;

/// What each of so many `blocks` may take of a multiprocessor's shared memory. The driver and reductions need the rest.
pub fn block_shared_bytes(shared_bytes: u64, blocks: u32) -> u64 {
    (shared_bytes / u64::from(blocks)).saturating_sub(8 << 10)
}

/// Whether cells that hand each other results could go on for ever with those of one that has failed a check.
pub fn could_spin_after_a_fault<'a>(mut cells: impl Iterator<Item = &'a Stmt> + Clone) -> bool {
    cells.clone().any(Stmt::has_check) && cells.any(Stmt::has_uncounted_loop)
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub exact: bool,
    /// Floats are divided and rooted by way of reciprocals.
    pub refines: bool,
    /// By the index of each nest's outermost loop.
    pub spread: BTreeMap<Value, Spread>,
    /// Chains that do not overlap.
    pub streams: Vec<Stream>,
    /// By the index of each one's outermost loop.
    pub waves: BTreeMap<Value, Wave>,
    pub blocked: BTreeMap<Value, Blocking>,
    /// By the index of the loop that it runs, or `None` for the whole kernel.
    pub resident: BTreeMap<Option<Value>, Resident>,
    /// The kernel that all of this is about, if that is not the one that was analysed.
    pub rewritten: Option<Arc<Rewritten>>,
    /// Where the sizes of the analysis are free.
    pub latitude: Option<Latitude>,
    /// Of the card.
    pub multiprocessors: u32,
    pub shared_bytes: u64,
}

/// A kernel with the same results, in a form that has more for threads to do.
#[derive(Clone, Debug)]
pub struct Rewritten {
    /// Loops that only their scatters tie together are called independent here.
    pub analysis: Analysis,
    /// By the index of each such loop.
    pub scatters: BTreeMap<Value, BTreeMap<ArrayId, Scatter>>,
    /// By the index of the loop that each has to itself.
    pub dense: BTreeMap<Value, Dense>,
    pub notes: Vec<Note>,
    /// The `--set` keys of what was done.
    pub techniques: Vec<&'static str>,
    /// What must hold of the scalars of a call.
    pub guards: Vec<Value>,
}

/// A dense nest in tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blocking {
    /// A thread's sums along rows, and along columns. All three are powers of two.
    pub side: u32,
    /// The pivots of a panel, and the panels that are applied to the rest of the matrix together.
    pub panel: u32,
    pub panels: u32,
}

impl Blocking {
    /// A block is a square of threads.
    pub const THREADS_ACROSS: u32 = 16;
}

/// At most one block for each multiprocessor, so that all can wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resident {
    pub blocks: u32,
    pub threads: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spread {
    pub over: Over,
    /// How many loops the [`Nest`] has,
    pub loops: usize,
    /// and which of them neighbouring threads follow.
    pub fastest: usize,
    /// That loop's range is widened to multiples of this, so that a warp's stores fill whole sectors of memory.
    pub grain: u32,
    /// Of a block.
    pub threads: u32,
    /// The cells that a thread has in hand together; 1 over `Blocks`.
    pub lanes: u32,
    pub most_blocks: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Over {
    /// The threads of all blocks.
    Grid,
    /// A block takes each cell, and its threads share the `Team` loops inside.
    Blocks,
    /// The threads of the block that meets the loop.
    Team,
    /// A block takes a tile of cells, whose data its threads bring to shared memory together, as for [`pairs`].
    Tiles,
}

impl Spread {
    /// For one loop, with a cell at a time and one block.
    pub fn of(over: Over, threads: u32) -> Self {
        Self { over, loops: 1, fastest: 0, grain: 1, threads, lanes: 1, most_blocks: 1 }
    }
}

impl Plan {
    /// The analysis that the plan is about, given the kernel's own.
    pub fn subject<'a>(&'a self, analysis: &'a Analysis) -> &'a Analysis {
        self.rewritten.as_ref().map_or(analysis, |rewritten| &rewritten.analysis)
    }

    /// Whether two plans for one kernel make the same choices.
    pub fn is_same(&self, other: &Self) -> bool {
        let techniques = |plan: &Self| plan.rewritten.as_ref().map_or(Vec::new(), |own| own.techniques.clone());
        (&self.spread, &self.streams, &self.waves) == (&other.spread, &other.streams, &other.waves)
            && (&self.blocked, &self.resident) == (&other.blocked, &other.resident)
            && (techniques(self), self.refines) == (techniques(other), other.refines)
    }

    /// Whether `refines` changes anything.
    pub fn has_reciprocals(&self, analysis: &Analysis) -> bool {
        let is_used = |kind| analysis.work.operations.0.contains_key(&(kind, Type::F32));
        self.refines && [OpKind::Divide, OpKind::Sqrt].into_iter().any(is_used)
    }

    pub fn wave_of(&self, stmt: &Stmt) -> Option<&Wave> {
        self.waves.get(&stmt.as_loop()?.index)
    }

    pub fn blocking_of(&self, stmt: &Stmt) -> Option<Blocking> {
        self.blocked.get(&stmt.as_loop()?.index).copied()
    }

    pub fn resident_at(&self, stmt: &Stmt) -> Option<Resident> {
        self.resident.get(&Some(stmt.as_loop()?.index)).copied()
    }

    /// Whether the threads of one block or more share `stmt` itself.
    pub fn deals(&self, stmt: &Stmt) -> bool {
        self.spread_of(stmt).is_some() || self.wave_of(stmt).is_some()
    }

    /// The stream that begins at `stmt`.
    pub fn stream_at(&self, analysis: &Analysis, stmt: &Stmt) -> Option<&Stream> {
        let index = stmt.as_loop()?.index;
        self.streams.iter().find(|stream| analysis.chains[stream.chain].first == index)
    }

    pub fn spread_of(&self, stmt: &Stmt) -> Option<Spread> {
        self.spread.get(&stmt.as_loop()?.index).copied()
    }

    /// Whether `stmt` holds a launch of several blocks.
    pub fn launches(&self, analysis: &Analysis, stmt: &Stmt) -> bool {
        let mut found = false;
        walk(std::slice::from_ref(stmt), &mut |stmt| {
            found |= self.stream_at(analysis, stmt).is_some()
                || self.spread_of(stmt).is_some_and(|spread| spread.over != Over::Team)
                || self.blocking_of(stmt).is_some()
                || self.wave_of(stmt).is_some_and(|wave| wave.over != Over::Team);
        });
        found
    }

    pub fn extend(&mut self, other: Self) {
        self.spread.extend(other.spread);
        self.streams.extend(other.streams);
        self.waves.extend(other.waves);
        self.blocked.extend(other.blocked);
        self.resident.extend(other.resident);
    }
}

impl Rewritten {
    /// Those of all loops of `nest`.
    pub fn scatters_of(&self, nest: &Nest) -> BTreeMap<ArrayId, Scatter> {
        nest.loops
            .iter()
            .filter_map(|looped| self.scatters.get(&looped.index))
            .flatten()
            .map(|(&a, &b)| (a, b))
            .collect()
    }
}
