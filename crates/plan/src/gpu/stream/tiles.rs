//! Where the tiles of a stream lie.

use super::flow::{Flow, Layout};
use super::pass::Halo;
use super::{Shape, X, Y, Z};

/// Memory must first read a sector that a store fills only in part, so tiles meet between sectors.
const SECTOR_BYTES: i64 = 32;
pub const MOST_TILES: i64 = 1 << 25;

#[derive(Clone, Copy, Debug)]
pub struct Tiles(pub [Cuts; 3]);

/// Along one axis: tile `t` covers `size` cells from `origin + t * step`, and finishes all but its halo. Where the
/// grid ends without wrapping around, it finishes that too. Along z, the halo is walked instead.
#[derive(Clone, Copy, Debug)]
pub struct Cuts {
    pub origin: i64,
    pub step: i64,
    pub size: i64,
    pub before: i64,
    pub count: i64,
    /// Where there are several: how far the origin lies before the grid, and how much of its end needs no step.
    pub margins: (i64, i64),
}

impl Tiles {
    /// `None` if the halo leaves a tile no cells of its own.
    pub fn of(flow: &Flow, halo: Halo, shape: &Shape, chunk: u32) -> Option<Self> {
        let cuts = |axis: usize, size: u32, (before, after): (i64, i64), (grain, sector): (i64, i64)| {
            let [before, after] = [before, after].map(|cells| (cells + grain - 1) / grain * grain);
            let (size, range) = (i64::from(size), &flow.grid.0[axis]);
            let room = size - before - after;
            let sector = if room >= 4 * sector { sector } else { 1 };
            let (origin, end) = match flow.periods[axis] {
                Some(_) => (range.start - before, range.end),
                None => (range.start - (range.start + before).rem_euclid(sector), range.end - after - room % sector),
            };
            let (step, margins) = (room / sector * sector, (range.start - origin, range.end - end));
            let count = (step > 0).then(|| (end - origin - before + step - 1) / step);
            let several = count.map(|count| Cuts { origin, step, size, before, count, margins });
            let one = Cuts { origin: range.start, step: size, size, before: 0, count: 1, margins };
            match several {
                _ if flow.periods[axis].is_some() || range.end - range.start > size => several,
                _ if flow.stretches[axis] => several.map(|several| Cuts { step: several.step, before, ..one }),
                _ => Some(one),
            }
        };
        let written = flow.parts.iter().flat_map(|part| &part.writes).map(|write| flow.layout(write.field));
        let sector = |layout: &Layout| {
            let cells = SECTOR_BYTES / layout.element.bytes() as i64;
            if layout.strides[X] == 1 && layout.cells.extent(X) % cells == 0 { cells } else { 1 }
        };
        let grain = shape.pack(flow.pack());
        let sector = written.map(sector).fold(grain, i64::max);
        let height = if flow.has_rows() { shape.threads() / shape.across * shape.rows } else { 1 };
        let tiles = Self([
            cuts(Z, chunk, (0, 0), (1, 1))?,
            cuts(Y, height, halo.0[Y], (1, 1))?,
            cuts(X, shape.across * shape.lanes, halo.0[X], (grain, sector))?,
        ]);
        (tiles.0.iter().map(|cuts| cuts.count as f64).product::<f64>() < MOST_TILES as f64).then_some(tiles)
    }

    pub fn count(&self) -> i64 {
        self.0.iter().map(|cuts| cuts.count).product()
    }

    pub fn blocks(&self, flow: &Flow, shape: &Shape) -> i64 {
        if flow.has_rows() {
            self.count()
        } else {
            (self.count() + i64::from(shape.warps) - 1) / i64::from(shape.warps)
        }
    }

    /// Each leaves a partial result of every reduction.
    pub fn warps(&self, flow: &Flow, shape: &Shape) -> i64 {
        self.count() * if flow.has_rows() { shape.warps.into() } else { 1 }
    }
}
