//! A chain streamed through registers, several sweeps in each pass through memory.
//!
//! The grid's axes are called z, y and x, and one that it lacks has a single cell: y goes first, then z. The grid is
//! cut into tiles along y and x and into chunks along z. A tile's threads walk through their chunk plane by plane,
//! with each sweep a little behind the one before it. Tiles overlap by a halo, so that none waits for another.

mod flow;
mod itinerary;
mod legs;
mod pass;
mod region;
mod tiles;

pub use flow::{Flow, LARGEST_PLANE, LARGEST_TILE, Layout, Part, Read, Runs, Write};
pub use itinerary::{Itinerary, Visit};
pub use legs::{Leg, Legs};
pub use pass::{Halo, Instance, Output, Outside, Pass, Ring, Shared, Version};
pub use region::Cuboid;
pub use tiles::{Cuts, MOST_TILES, Tiles};

use super::WARP;

pub const Z: usize = 0;
pub const Y: usize = 1;
pub const X: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream {
    /// A position in `Analysis::chains`.
    pub chain: usize,
    pub depth: u32,
    pub shape: Shape,
    /// The planes that one tile's threads finish.
    pub chunk: u32,
    /// How many planes before their use inputs are loaded.
    pub ahead: u32,
    /// They wait in shared memory instead of registers.
    pub lands: bool,
    /// The planes in one trip of the generated loop.
    pub unroll: u32,
    /// Planes far from every edge get code of their own, without tests.
    pub interior: bool,
    /// The blocks that are to fit on a multiprocessor together. It limits a thread's registers.
    pub resident: u32,
    /// The loop around it leaves fields in their spare copies from one trip to the next.
    pub alternates: bool,
}

/// How a tile lies on threads. In three dimensions a block has a tile; else each warp has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// A thread's cells along x,
    pub lanes: u32,
    /// and along y.
    pub rows: u32,
    /// The threads side by side along x. It divides a warp.
    pub across: u32,
    pub warps: u32,
}

impl Stream {
    /// Whether a row of threads deals its accesses to a field out side by side, through shared memory.
    pub fn deals(&self, layout: &Layout) -> bool {
        self.lands && layout.strides[X] == 1 && self.shape.pack(layout.pack) < self.shape.lanes.into()
    }
}

impl Shape {
    pub fn threads(&self) -> u32 {
        self.warps * WARP
    }

    /// How many of a thread's cells one access takes, where memory allows `most`, a power of two.
    pub fn pack(&self, most: i64) -> i64 {
        most.min(1 << self.lanes.trailing_zeros())
    }
}

/// The most elements of this size that one access can take.
pub fn widest_pack(bytes: usize) -> i64 {
    (16 / bytes as i64).clamp(1, 4)
}
