//! Puts several rows of a recurrence into one loop, each a few cells behind the row above it.

use super::Lowering;
use loopmill_affine::Poly;
use loopmill_ir::{BinOp, Block, Loop, Rewriter, Stmt, Value};

/// Two loops, the one all that the other holds.
#[derive(Clone, Copy)]
struct Grid<'a> {
    rows: &'a Loop,
    cells: &'a Loop,
}

impl Lowering<'_> {
    /// `outer` with its rows in groups, if the plan staggers them.
    pub(super) fn staggered(&mut self, outer: &Loop, state: &mut [Value]) -> Option<Block> {
        let (&lag, [Stmt::Loop(inner)]) = (self.staggers.get(&outer.index)?, &outer.body[..]) else { return None };
        let (grid, count, span) = (Grid { rows: outer, cells: inner }, i64::from(self.rows), outer.span);
        let (bottom, start, bound) = (outer.bound()?, inner.start, inner.bound()?);
        let (zero, height) = (self.kernel.values.index(0), self.binary(BinOp::Sub, bottom, outer.start));
        let height = self.binary(BinOp::Max, height, zero);
        let groups = self.kernel.values.binary_int(BinOp::Div, height, count);
        let grouped = self.counted(("group", zero, groups), state, span, |this, group, state| {
            let top = this.scaled_sum(outer.start, group, count);
            let (end, last_row) = (this.plus(top, count), this.plus(top, count - 1));
            // The place of `row` while the last row is at `cell`.
            let ahead = |this: &mut Self, cell, row| {
                let rows_below = this.binary(BinOp::Sub, last_row, row);
                this.scaled_sum(cell, rows_below, lag)
            };
            let together_end = this.plus(bound, (1 - count) * lag);
            let together_end = this.binary(BinOp::Max, together_end, start);
            let head = (lag > 0).then(|| {
                this.row_by_row(grid, (top, end), state, |this, row| {
                    let end = ahead(this, start, row);
                    (start, this.binary(BinOp::Min, end, bound))
                })
            });
            let together = this.counted(("", start, together_end), state, inner.span, |this, cell, state| {
                let mut body = Vec::new();
                for row in 0..count {
                    let place = (this.plus(top, row), this.plus(cell, (count - 1 - row) * lag));
                    body.extend(this.cell(grid, place, state));
                }
                body
            });
            let tail = (lag > 0)
                .then(|| this.row_by_row(grid, (top, end), state, |this, row| (ahead(this, together_end, row), bound)));
            head.into_iter().chain([Stmt::Loop(together)]).chain(tail).collect()
        });
        let first_left = self.scaled_sum(outer.start, groups, count);
        Some(vec![Stmt::Loop(grouped), self.row_by_row(grid, (first_left, bottom), state, |_, _| (start, bound))])
    }

    pub(super) fn scaled_sum(&mut self, base: Value, count: Value, step: i64) -> Value {
        let values = &mut self.kernel.values;
        (Poly::of(values, base) + Poly::of(values, count) * step.into()).value(values)
    }

    /// The rows `top..end` in the written order, each over its `range` of cells.
    fn row_by_row(
        &mut self,
        grid: Grid,
        (top, end): (Value, Value),
        state: &mut [Value],
        range: impl FnOnce(&mut Self, Value) -> (Value, Value),
    ) -> Stmt {
        Stmt::Loop(self.counted(("row", top, end), state, grid.rows.span, |this, row, state| {
            let (start, bound) = range(this, row);
            vec![Stmt::Loop(this.counted(("", start, bound), state, grid.cells.span, |this, cell, state| {
                this.cell(grid, (row, cell), state)
            }))]
        }))
    }

    fn cell(&mut self, Grid { rows, cells }: Grid, (row, cell): (Value, Value), state: &mut [Value]) -> Block {
        let mut rewriter = Rewriter::with([(rows.index, row), (cells.index, cell)]);
        cells.carried.iter().zip(&*state).for_each(|(carried, &value)| rewriter.bind(carried.current, value));
        let body = rewriter.block(&mut self.kernel.values, &cells.body);
        for (value, carried) in state.iter_mut().zip(&cells.carried) {
            *value = rewriter.value(&mut self.kernel.values, carried.next);
        }
        body
    }
}
