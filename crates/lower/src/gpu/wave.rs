//! A wavefront as a loop over diagonals, one over the tiles of each, and the nest of a tile.

use super::{Lowering, Schedule};
use crate::build::{defining, rounded_up, when};
use loopmill_affine::Poly;
use loopmill_ir::{BinOp, Block, Cmp, End, Loop, Stmt, Type, Value, Values};
use loopmill_plan::gpu::wave::{Front, SWEEP_LAG, WaveCell};
use loopmill_plan::gpu::{Over, Spread, Wave};
use std::ops::Range;

/// The two loops of a tile, which a block runs together. It has the start of shared memory.
#[derive(Clone, Debug)]
pub struct Waving {
    pub wave: Wave,
    /// Of the whole nest.
    pub rows: Range<i64>,
    pub columns: Range<i64>,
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
        let (span, widest, values) = (outer.span, front.widest(wave), &mut self.design.kernel.values);
        let [diagonal, place] = ["diagonal", "tile"].map(|name| values.leaf(Type::I64, name));
        let (of, steps) = (Poly::atom, i64::from(wave.steps));

        let first_sweep = pieces(values, of(diagonal) - (front.diagonals(wave) - 1).into(), SWEEP_LAG);
        let begun = pieces(values, of(diagonal) + 1.into(), SWEEP_LAG);
        let begun = values.binary_int(BinOp::Min, begun, front.sweeps.end - front.sweeps.start);
        let places = ((Poly::of(values, begun) - Poly::of(values, first_sweep)) * widest.into()).value(values);
        let (later, beside) =
            (values.binary_int(BinOp::Div, place, widest), values.binary_int(BinOp::Rem, place, widest));
        let sweep = Poly::of(values, first_sweep) + Poly::of(values, later);

        let reached = (of(diagonal) - sweep.clone() * SWEEP_LAG.into()) * steps.into();
        let first_band = pieces(values, reached.clone() - (front.band_steps(wave) - 1).into(), wave.band_lag());
        let bands = pieces(values, reached.clone() + steps.into(), wave.band_lag());
        let bands = values.binary_int(BinOp::Min, bands, front.bands(wave));
        let band = values.binary(BinOp::Add, first_band, beside);
        let top = (Poly::of(values, band) * i64::from(wave.rows).into() + front.rows.start.into()).value(values);
        let corner =
            (reached - Poly::of(values, band) * wave.band_lag().into() + front.columns.start.into()).value(values);
        let time = front.time.map(|time| (time.index, (sweep + front.sweeps.start.into()).value(values)));
        let (cond, mut then) = (values.compare(Cmp::Lt, band, bands), Vec::from_iter(defining(values, time, span)));
        then.push(self.tile(&front, wave, top, corner));

        let body = vec![when(cond, then, span)];
        let [start, count] = [0, front.all_diagonals(wave)].map(|end| self.design.kernel.values.index(end));
        let tiles = Loop { index: place, start, end: End::Before(places), carried: Vec::new(), body, span };
        let mut body = Block::new();
        if wave.over == Over::Team {
            body.push(Stmt::Loop(tiles));
        } else {
            let most_blocks = (widest * front.sweeps_at_once(wave)).min(1 << 30) as u32;
            self.launch_cells(
                tiles,
                Spread { most_blocks, ..Spread::of(Over::Blocks, wave.threads) },
                Vec::new(),
                &mut body,
            );
        }
        Stmt::Loop(Loop { index: diagonal, start, end: End::Before(count), carried: Vec::new(), body, span })
    }

    fn tile(&mut self, front: &Front, wave: &Wave, top: Value, corner: Value) -> Stmt {
        let ([row, column], span, values) = (front.indices(), front.nest.loops[0].span, &mut self.design.kernel.values);
        let bottom = values.binary_int(BinOp::Add, top, wave.rows.into());
        let down = values.binary(BinOp::Sub, row, top);
        let behind = values.binary_int(BinOp::Mul, down, wave.wavefront.skew);
        let left = values.binary(BinOp::Sub, corner, behind);
        let right = values.binary_int(BinOp::Add, left, wave.steps.into());
        let start = values.binary_int(BinOp::Max, left, front.columns.start);
        let end = End::Before(values.binary_int(BinOp::Min, right, front.columns.end));
        let cells = Stmt::Loop(Loop { index: column, start, end, carried: Vec::new(), body: front.nest.body(), span });
        let end = End::Before(values.binary_int(BinOp::Min, bottom, front.rows.end));
        let (rows, columns) = (front.rows.clone(), front.columns.clone());
        self.design.waves.insert(row, Waving { wave: wave.clone(), rows, columns, corner });
        self.design
            .schedules
            .insert(row, Schedule { spread: Spread::of(Over::Team, wave.threads), gather: Vec::new() });
        Stmt::Loop(Loop { index: row, start: top, end, carried: Vec::new(), body: vec![cells], span })
    }
}

/// `dividend / divisor`, rounded up, and at least 0.
fn pieces(values: &mut Values, dividend: Poly, divisor: i64) -> Value {
    let dividend = dividend.value(values);
    let dividend = values.binary_int(BinOp::Max, dividend, 0);
    rounded_up(values, dividend, divisor)
}
