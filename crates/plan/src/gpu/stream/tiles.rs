//! Where the tiles of a stream lie.

use super::flow::Flow;
use super::pass::Halo;
use super::{Shape, X, Y, Z};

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
}

impl Tiles {
    /// `None` if the halo leaves a tile no cells of its own.
    pub fn of(flow: &Flow, halo: Halo, shape: &Shape, chunk: u32) -> Option<Self> {
        let cuts = |axis: usize, size: u32, (before, after): (i64, i64), grain: i64| {
            let [before, after] = [before, after].map(|cells| (cells + grain - 1) / grain * grain);
            let (size, length, start) = (i64::from(size), flow.grid.extent(axis), flow.grid.0[axis].start);
            let step = size - before - after;
            let (origin, inner) = match flow.periods[axis] {
                Some(_) => (start - before, length),
                None if length <= size => return Some(Cuts { origin: start, step: size, size, before: 0, count: 1 }),
                None => (start, length - before - after),
            };
            (step > 0).then(|| Cuts { origin, step, size, before, count: (inner + step - 1) / step })
        };
        let height = if flow.has_rows() { shape.threads() / shape.across * shape.rows } else { 1 };
        let tiles = Self([
            cuts(Z, chunk, (0, 0), 1)?,
            cuts(Y, height, halo.0[Y], 1)?,
            cuts(X, shape.across * shape.lanes, halo.0[X], shape.pack(flow.pack()))?,
        ]);
        (tiles.0.iter().map(|cuts| cuts.count as f64).product::<f64>() < f64::from(1 << 25)).then_some(tiles)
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
