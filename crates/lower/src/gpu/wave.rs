//! A wavefront as a loop over diagonals, one over the tiles of each, and the nest of a tile.

use super::number::Number;
use super::{Lowering, Schedule};
use crate::build::{defining, when};
use loopmill_ir::{Block, Cmp, End, Loop, Stmt, Type, Value, Values};
use loopmill_plan::gpu::wave::{FARTHEST_END, Front, SWEEP_LAG, WaveCell};
use loopmill_plan::gpu::{Over, Spread, Wave};
use std::ops::Range;

/// The two loops of a tile, which a block runs together. It has the start of shared memory.
#[derive(Clone, Debug)]
pub struct Waving {
    pub wave: Wave,
    /// Of the whole nest. They fit in 32 bits.
    pub rows: Range<Value>,
    pub columns: Range<Value>,
    /// The column of the tile's first row in its first step.
    pub corner: Value,
}

impl Waving {
    /// The cell of `tile`, which is the loop over its rows, and the indices of both loops.
    pub fn cell(&self, values: &Values, tile: &Loop) -> (WaveCell, [Value; 2]) {
        let columns = tile.body[0].as_loop().expect("a tile is two loops");
        let indices = [tile.index, columns.index];
        (WaveCell::of(values, &columns.body, indices, &self.wave.wavefront), indices)
    }
}

impl Lowering<'_> {
    /// The loop over diagonals: for the host if blocks share them, else for one block.
    pub(super) fn wave(&mut self, outer: &Loop, wave: &Wave) -> Stmt {
        let front = Front::of(self.analysis, outer, wave.overlaps).expect("the plan skews only such nests");
        let (span, zero) = (outer.span, self.design.kernel.values.index(0));
        let sweeps = front.time.map_or(zero..self.design.kernel.values.index(1), |time| self.range_of(time));
        let [rows, columns] = [0, 1].map(|at| self.range_of(front.nest.loops[at]));
        let values = &mut self.design.kernel.values;
        let [diagonal, place] = ["diagonal", "tile"].map(|name| values.leaf(Type::I64, name));
        let (of, steps, height, skew) = (Number::of, i64::from(wave.steps), i64::from(wave.rows), wave.wavefront.skew);
        let [all_sweeps, all_rows, all_columns] = [&sweeps, &rows, &columns].map(|range| of(range.end) - range.start);

        // As in a `Front`.
        let all_bands = all_rows.clone().pieces(height);
        let diagonals = all_bands.clone() + ((all_rows.clone() - 1) * skew + all_columns.clone() - 1) / steps;
        let band_steps = (all_rows.min(height) - 1) * skew + all_columns;
        let widest = all_bands.clone().min((band_steps.clone() + (steps - 2)) / wave.band_lag() + 1);
        let count = (diagonals.clone() + (all_sweeps.clone() - 1) * SWEEP_LAG).value(values);

        let first_sweep = (of(diagonal) - (diagonals - 1)).max(0).pieces(SWEEP_LAG);
        let begun = (of(diagonal) + 1).pieces(SWEEP_LAG).min(all_sweeps);
        let places = ((begun - first_sweep.clone()) * widest.clone()).value(values);
        let sweep = first_sweep + of(place) / widest.clone();

        let reached = (of(diagonal) - sweep.clone() * SWEEP_LAG) * steps;
        let band = (reached.clone() - (band_steps - 1)).max(0).pieces(wave.band_lag()) + of(place) % widest;
        let bands = (reached.clone() + steps).max(0).pieces(wave.band_lag()).min(all_bands);
        let corner = reached - band.clone() * wave.band_lag() + columns.start;
        let [top, corner, band, bands, sweep] =
            [band.clone() * height + rows.start, corner, band, bands, sweep + sweeps.start]
                .map(|own| own.value(values));
        let time = front.time.map(|time| (time.index, sweep));
        let (cond, mut then) = (values.compare(Cmp::Lt, band, bands), Vec::from_iter(defining(values, time, span)));
        then.push(self.tile(&front, Waving { wave: wave.clone(), rows, columns, corner }, top));

        let body = vec![when(cond, then, span)];
        let tiles = Loop { index: place, start: zero, end: End::Before(places), carried: Vec::new(), body, span };
        let mut body = Block::new();
        if wave.over == Over::Team {
            body.push(Stmt::Loop(tiles));
        } else {
            let most =
                self.plan.latitude.as_ref().map_or(front.widest(wave) * front.sweeps_at_once(wave), |_| i64::MAX);
            let most_blocks = most.min(1 << 30) as u32;
            self.launch_cells(
                tiles,
                Spread { most_blocks, ..Spread::of(Over::Blocks, wave.threads) },
                Vec::new(),
                &mut body,
            );
        }
        Stmt::Loop(Loop { index: diagonal, start: zero, end: End::Before(count), carried: Vec::new(), body, span })
    }

    fn range_of(&mut self, looped: &Loop) -> Range<Value> {
        let [start, end] =
            [looped.start, looped.bound().expect("a wavefront's loops are counted")].map(|own| self.fix(own));
        [start, end].into_iter().for_each(|own| self.require_between(own, -FARTHEST_END, FARTHEST_END));
        self.require(Cmp::Lt, start, end);
        start..end
    }

    fn tile(&mut self, front: &Front, waving: Waving, top: Value) -> Stmt {
        let ([row, column], span, values) = (front.indices(), front.nest.loops[0].span, &mut self.design.kernel.values);
        let Waving { wave, rows, columns, corner } = &waving;
        let left = Number::of(*corner) - (Number::of(row) - top) * wave.wavefront.skew;
        let (start, right) = (left.clone().max(columns.start).value(values), left + i64::from(wave.steps));
        let end = End::Before(right.min(columns.end).value(values));
        let cells = Stmt::Loop(Loop { index: column, start, end, carried: Vec::new(), body: front.nest.body(), span });
        let end = End::Before((Number::of(top) + i64::from(wave.rows)).min(rows.end).value(values));
        self.design
            .schedules
            .insert(row, Schedule { spread: Spread::of(Over::Team, wave.threads), gather: Vec::new() });
        self.design.waves.insert(row, waving);
        Stmt::Loop(Loop { index: row, start: top, end, carried: Vec::new(), body: vec![cells], span })
    }
}
