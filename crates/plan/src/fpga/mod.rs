//! A plan for an FPGA: one circuit for each part of the kernel, all on the chip at once, running in turn.

mod legal;
mod words;

pub use legal::{Illegal, is_streamed, lanes_allowed, obstacle_to_streaming, unit_loop};

use crate::Place;
use loopmill_ir::{ArrayId, Value};
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// In program order. Every loop is in one of them.
    pub circuits: Vec<Circuit>,
    /// Where the arrays live that are not `on_chip`.
    pub place: Place,
    pub on_chip: BTreeSet<ArrayId>,
    /// Reductions keep their written order. Otherwise they are interleaved, so that they never stall.
    pub ordered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Circuit {
    pub part: Part,
    /// Cells, or trips, that enter together.
    pub lanes: u32,
    /// Whole copies, each with its share of the outermost axis or of a parallel loop around it.
    pub units: u32,
    /// The cycles from one entry to the next: II.
    pub interval: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// A chain's grid passes through sliding windows and a cascade of copies of its stages.
    Stream {
        /// A position in `Analysis::chains`.
        chain: usize,
        /// The time steps of one pass.
        steps: u32,
        /// The width of a strip along each axis but the first, without its halo.
        strip: Option<u32>,
    },
    /// The statements of the loop with this index, without the loops among them.
    Loop(Value),
}
