//! A plan for a GPU: which loops are spread over threads, and which chains are streamed.
//!
//! A statement that holds a stream, or a loop spread over more than one block, is run by the host. Each run of other
//! statements goes to a single block.

mod nest;
mod report;
pub mod stream;

pub use nest::{Contest, Gathering, Nest};
pub use stream::Stream;

use loopmill_analysis::Analysis;
use loopmill_ir::{Stmt, Value, walk};
use std::collections::BTreeMap;

pub const WARP: u32 = 32;
/// A thread keeps local arrays up to this size to itself; larger ones lie in the workspace.
pub const LARGEST_PRIVATE_BYTES: i64 = 4 << 10;

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub exact: bool,
    /// By the index of each nest's outermost loop.
    pub spread: BTreeMap<Value, Spread>,
    /// Chains that do not overlap.
    pub streams: Vec<Stream>,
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
}

impl Plan {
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
                || self.spread_of(stmt).is_some_and(|spread| spread.over != Over::Team);
        });
        found
    }

    pub fn extend(&mut self, other: Self) {
        self.spread.extend(other.spread);
        self.streams.extend(other.streams);
    }
}
