//! A dense nest as launches. A product is one. A factorisation or a solve has three for each panel of pivots: the
//! corner, the rows and columns beside it, and the products beyond.

mod panel;
mod product;

use super::Lowering;
use crate::build::when;
use crate::dense::{Region, Round, holds_throughout, over, points, tightened, whole};
use loopmill_analysis::dense::{COLUMN, Dense, Limit, ROW, STEP, Statement};
use loopmill_ir::{BinOp, Block, Cmp, Loop, Stmt, Type, Value, Values};
use loopmill_plan::gpu::{Blocking, Over, Spread};

const CELL_THREADS: u32 = 256;

impl Lowering<'_> {
    pub(super) fn dense(&mut self, outer: &Loop, blocking: Blocking, host: &mut Block) {
        let plan = self.plan;
        let dense = &plan.rewritten.as_ref().expect("only a rewritten kernel has dense nests").dense[&outer.index];
        let values = &mut self.design.kernel.values;
        if dense.pivoted == [false; 2] {
            let region = whole(values, dense);
            return self.beyond(dense, &[region], blocking, host);
        }
        let round = Round::of(values, dense, blocking.panel.into(), blocking.panels.into());
        let (range, mut body) = ((values.index(0), round.count), Vec::new());
        round.corner.into_iter().for_each(|region| self.corner(dense, region, blocking.panel.into(), &mut body));
        self.panels(dense, &round.panels, blocking.panel.into(), &mut body);
        self.beyond(dense, &round.beyond, blocking, &mut body);
        host.push(over(round.index, range, body, dense.span));
    }

    fn beyond(&mut self, dense: &Dense, regions: &[Region], blocking: Blocking, host: &mut Block) {
        for statement in dense.statements.iter().filter(|statement| statement.stepped) {
            match &statement.product {
                Some(product) => self.product(dense, (statement, product), regions, blocking.side.into(), host),
                None => regions.iter().for_each(|&region| self.cell_by_cell(dense, statement, region, host)),
            }
        }
    }

    fn cell_by_cell(&mut self, dense: &Dense, statement: &Statement, mut region: Region, host: &mut Block) {
        let (values, mut order) = (&mut self.design.kernel.values, Vec::new());
        region = tightened(values, statement, region);
        for axis in [ROW, COLUMN] {
            let index = values.leaf_like(dense.axes[axis]);
            order.extend(over(index, region[axis], Vec::new(), dense.span).as_loop().cloned());
            region[axis] = unit(values, index);
        }
        let body = vec![points(values, dense, statement, region, [ROW, COLUMN, STEP])];
        let cells = self.counted_as_one(&order, Loop { body, ..order[0].clone() });
        self.launch_cells(
            cells,
            Spread { most_blocks: 1 << 30, ..Spread::of(Over::Grid, CELL_THREADS) },
            Vec::new(),
            host,
        );
    }

    /// Launches `body` for each `index` below `count`.
    fn launch_each(
        &mut self,
        (index, count): (Value, Value),
        body: Block,
        spread: Spread,
        dense: &Dense,
        host: &mut Block,
    ) {
        let start = self.design.kernel.values.index(0);
        let Stmt::Loop(cells) = over(index, (start, count), body, dense.span) else { return };
        self.launch_cells(cells, spread, Vec::new(), host);
    }
}

fn unit(values: &mut Values, at: Value) -> (Value, Value) {
    (at, values.binary_int(BinOp::Add, at, 1))
}

fn length(values: &mut Values, (lo, hi): (Value, Value)) -> Value {
    let length = values.binary(BinOp::Sub, hi, lo);
    values.binary_int(BinOp::Max, length, 0)
}

/// Whether `lo..hi` lies in `first..end`.
fn lies_in(values: &mut Values, (lo, hi): (Value, Value), (first, end): (Value, Value)) -> Value {
    let ends = [values.compare(Cmp::Le, first, lo), values.compare(Cmp::Le, hi, end)];
    all(values, ends)
}

fn all(values: &mut Values, conds: impl IntoIterator<Item = Value>) -> Value {
    let always = values.bool(true);
    conds.into_iter().fold(always, |all, cond| values.binary(BinOp::And, all, cond))
}

fn keeps<'a>(values: &mut Values, limits: impl IntoIterator<Item = &'a Limit>, point: [Value; 3]) -> Value {
    let region = point.map(|at| unit(values, at));
    holds_throughout(values, limits, &region)
}

/// `body`, if the statement runs at `point`.
fn guarded(values: &mut Values, dense: &Dense, statement: &Statement, point: [Value; 3], body: Block) -> Stmt {
    let mut conds = vec![keeps(values, &statement.limits, point)];
    for (at, range) in point.into_iter().zip(statement.bounds) {
        let at = unit(values, at);
        conds.push(lies_in(values, at, range));
    }
    when(all(values, conds), body, dense.span)
}

fn index(values: &mut Values, name: &str) -> Value {
    values.leaf(Type::I64, name)
}
