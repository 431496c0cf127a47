//! The rows, columns and cells that a stage with pivots keeps as they pass by.

use super::Task;
use super::design::Hold;
use super::lags::Builder;
use super::position::Position;
use loopmill_analysis::Tap;
use loopmill_ir::{BinOp, Cmp, Diagnostic, Type, Value, Values};
use loopmill_plan::fpga::inner_extents;

/// One block RAM's depth.
const FEWEST_WORDS: i64 = 512;

/// Whether any of the `(holds, value)` holds, and that one's value.
fn picked(values: &mut Values, lanes: &[(Value, Value)]) -> (Value, Value) {
    if let [only] = lanes {
        return *only;
    }
    let (low, high) = lanes.split_at(lanes.len() / 2);
    let (low, high) = (picked(values, low), picked(values, high));
    (values.binary(BinOp::Or, low.0, high.0), values.select(low.0, low.1, high.1))
}

impl Builder<'_, '_> {
    /// For the held `tap`, whose field has these `cells` in the stage's word.
    pub(super) fn hold(
        &mut self,
        task: &Task,
        tap: &Tap,
        position: &Position,
        cells: Vec<Value>,
    ) -> Result<Hold, Diagnostic> {
        let (values, mut rewriter) = (self.values(), task.rewriter.clone());
        let range = |axis: usize| {
            let at = tap.reach[axis].is_none().then(|| rewriter.value(values, tap.subscripts[axis]))?;
            Some((at, values.binary_int(BinOp::Add, at, 1)))
        };
        let ranges = [0, 1].map(range);
        let lanes: Vec<_> = position.within(values, &ranges).into_iter().zip(cells.iter().copied()).collect();
        let (takes, from, row) = if ranges[1].is_some() {
            let (takes, cell) = picked(values, &lanes);
            (takes, vec![cell], None)
        } else {
            let zero = values.int(Type::I32, 0);
            let begins = values.compare(Cmp::Eq, position.leaves[0], zero);
            let columns = inner_extents(self.lowering.analysis, self.chain)[0];
            let words = (self.planned(columns).unwrap_or(0) + self.lanes - 1) / self.lanes;
            let room = (words.clamp(FEWEST_WORDS, 1 << 28) as u32).next_power_of_two();
            self.need_within(columns, (0, i64::from(room) * self.lanes), tap.span)?;
            (lanes[0].0, cells, Some((begins, room)))
        };
        let to = from.iter().map(|_| self.values().leaf_like(lanes[0].1)).collect();
        let from = from.into_iter().map(|own| self.lowering.built(own, tap.span)).collect::<Result<_, _>>()?;
        Ok(Hold { takes: self.lowering.built(takes, tap.span)?, from, to, row, cycle: 0 })
    }
}
