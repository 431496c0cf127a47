//! The loops of a [`Dense`] nest, box by box, for any machine.
//!
//! A factorisation takes its pivots a narrow panel at a time. After each, the last 1, 2, 4, ... panels are applied to
//! as many coming rows and columns, as a recursion by halves would; and after each whole block, to all that are left.
//! So all but the panels' own work is in products.

use crate::build::rounded_up;
use loopmill_affine::{Frame, Poly, Sizes};
use loopmill_analysis::dense::{self, COLUMN, Dense, Limit, Part, ROW, STEP, Statement};
use loopmill_ir::{BinOp, Block, Cmp, End, Kernel, Loop, Rewriter, Span, Stmt, Type, Value, Values};
use std::collections::BTreeMap;

/// The first row, column and step of a box, each with the one past its last. It may be empty.
pub type Region = [(Value, Value); 3];

/// Gives each dense nest of `kernel` that is `wanted` a loop of its own, and returns them by that loop's index. The
/// kernel means what it did, but must be analysed anew if any is returned.
pub fn separate(
    kernel: &mut Kernel,
    sizes: &mut Sizes,
    wanted: &dyn Fn(&Kernel, &Dense) -> bool,
) -> BTreeMap<Value, Dense> {
    let mut separator = Separator { kernel, sizes, wanted, found: BTreeMap::new() };
    let body = separator.block(separator.kernel.body.clone(), &[]);
    let found = separator.found;
    kernel.body = body;
    found
}

struct Separator<'a> {
    kernel: &'a mut Kernel,
    sizes: &'a mut Sizes,
    wanted: &'a dyn Fn(&Kernel, &Dense) -> bool,
    found: BTreeMap<Value, Dense>,
}

impl Separator<'_> {
    fn block(&mut self, block: Block, scope: &[Frame]) -> Block {
        let mut out = Vec::new();
        for mut stmt in block {
            let (arrays, free) = (self.kernel.arrays.len(), self.sizes.free.clone());
            let parts = stmt.as_loop().and_then(|looped| dense::split(self.kernel, self.sizes, looped, scope));
            let is_wanted = |part: &Part| matches!(part, Part::Dense(_, dense) if (self.wanted)(self.kernel, dense));
            let Some(parts) = parts.filter(|parts| parts.iter().any(is_wanted)) else {
                self.kernel.arrays.truncate(arrays);
                self.sizes.free = free;
                for (frames, inner) in Frame::of_blocks(&stmt).into_iter().zip(stmt.blocks_mut()) {
                    *inner = self.block(std::mem::take(inner), &[scope, &frames].concat());
                }
                out.push(stmt);
                continue;
            };
            out.extend(parts.into_iter().map(|part| match part {
                Part::Plain(stmt) => stmt,
                Part::Dense(looped, dense) => {
                    self.found.extend((self.wanted)(self.kernel, &dense).then_some((looped.index, dense)));
                    Stmt::Loop(looped)
                }
            }));
        }
        out
    }
}

/// All of `dense`.
pub fn whole(values: &mut Values, dense: &Dense) -> Region {
    [ROW, COLUMN, STEP].map(|axis| {
        let zero = values.index(0);
        let join = |(lo, hi), (first, end)| {
            let [first, end] = [first, end].map(|own| Poly::of(values, own));
            (Poly::extreme(values, BinOp::Min, lo, first), Poly::extreme(values, BinOp::Max, hi, end))
        };
        dense.statements.iter().map(|statement| statement.bounds[axis]).reduce(join).unwrap_or((zero, zero))
    })
}

/// One trip of the loop over the panels of a nest with a pivoted axis. Its parts run in this order.
pub struct Round {
    /// The loop's index runs from 0 to `count`.
    pub index: Value,
    pub count: Value,
    /// Where the panel's rows and columns cross, if both are pivoted. It runs [`stepwise`].
    pub corner: Option<Region>,
    /// These run [`stepwise`] and do not depend on each other. Each has an axis along which it may be cut freely.
    pub panels: Vec<(usize, Region)>,
    /// Here the stepped statements run in any order, and each cell by itself. The second is empty after a whole block.
    pub beyond: Vec<Region>,
}

impl Round {
    /// For panels of `panel` steps, with a power of two of them in a block.
    pub fn of(values: &mut Values, dense: &Dense, panel: i64, in_block: i64) -> Self {
        let all = whole(values, dense);
        let (first, end) = all[STEP];
        let index = values.leaf(Type::I64, "panel");
        let lo = (Poly::atom(index) * panel.into() + Poly::of(values, first)).value(values);
        let (hi, done) = (values.binary_int(BinOp::Add, lo, panel), values.binary_int(BinOp::Add, index, 1));
        let negated = (-Poly::of(values, done)).value(values);
        let lowest_bit = values.binary(BinOp::And, done, negated);
        let (applied, block) = (values.binary_int(BinOp::Min, lowest_bit, in_block), values.index(in_block));
        let width = values.binary_int(BinOp::Mul, applied, panel);
        let (from, near) = (values.binary(BinOp::Sub, hi, width), values.binary(BinOp::Add, hi, width));
        let (is_block, far) =
            (values.compare(Cmp::Eq, applied, block), values.binary(BinOp::Max, all[ROW].1, all[COLUMN].1));
        let near = values.select(is_block, far, near);
        let with = |steps, changes: &[(usize, (Value, Value))]| {
            let mut region = [all[ROW], all[COLUMN], steps];
            changes.iter().for_each(|&(axis, range)| region[axis] = range);
            region
        };
        let (own, past) = ((lo, hi), |axis: usize, start| (axis, (start, all[axis].1)));
        let (corner, panels, beyond) = match dense.pivoted {
            [true, true] => (
                Some([own; 3]),
                vec![
                    (ROW, with(own, &[past(ROW, hi), (COLUMN, own)])),
                    (COLUMN, with(own, &[(ROW, own), past(COLUMN, hi)])),
                ],
                vec![
                    with((from, hi), &[past(ROW, hi), (COLUMN, (hi, near))]),
                    with((from, hi), &[(ROW, (hi, near)), past(COLUMN, near)]),
                ],
            ),
            [rows, _] => {
                let (axis, free) = if rows { (ROW, COLUMN) } else { (COLUMN, ROW) };
                (None, vec![(free, with(own, &[(axis, own)]))], vec![with((from, hi), &[(axis, (hi, near))])])
            }
        };
        // Rows or columns may go on after the last step. They are complete once a block is, or the pivots reach them.
        let reached = [ROW, COLUMN].into_iter().filter(|&axis| dense.pivoted[axis]).map(|axis| all[axis].1);
        let reached = reached.reduce(|a, b| values.binary(BinOp::Min, a, b)).unwrap_or(end);
        let [steps, reached] = [end, reached].map(|own| values.binary(BinOp::Sub, own, first));
        let (blocks, needed) = (rounded_up(values, steps, panel * in_block), rounded_up(values, reached, panel));
        let in_blocks = values.binary_int(BinOp::Mul, blocks, in_block);
        let count = values.binary(BinOp::Min, needed, in_blocks);
        Self { index, count, corner, panels, beyond }
    }
}

/// What is left of `limit` beside the term of `axis`, at its greatest or least in `region`.
fn rest_of(values: &Values, limit: &Limit, axis: Option<usize>, region: &Region, greatest: bool) -> Poly {
    let others = (0..3).filter(|&other| Some(other) != axis);
    others.fold(limit.rest(values), |sum: Poly, other| {
        let (sign, (lo, hi)) = (limit.signs[other], region[other]);
        let end = if (sign > 0) == greatest { Poly::of(values, hi) - 1.into() } else { Poly::of(values, lo) };
        sum + end * sign.into()
    })
}

/// The range of `region` along `axis` in which each of the `limits` holds somewhere, or else `everywhere`.
pub fn clipped<'a>(
    values: &mut Values,
    limits: impl IntoIterator<Item = &'a Limit>,
    axis: usize,
    region: &Region,
    everywhere: bool,
) -> (Value, Value) {
    let (mut lo, mut hi) = region[axis];
    for limit in limits.into_iter().filter(|limit| limit.signs[axis] != 0) {
        let rest = rest_of(values, limit, Some(axis), region, !everywhere);
        let (end, op, edge) =
            if limit.signs[axis] > 0 { (&mut lo, BinOp::Max, -rest) } else { (&mut hi, BinOp::Min, rest + 1.into()) };
        let edge = edge.value(values);
        *end = values.binary(op, *end, edge);
    }
    (lo, hi)
}

/// Whether all `limits` hold throughout `region`.
pub fn holds_throughout<'a>(
    values: &mut Values,
    limits: impl IntoIterator<Item = &'a Limit>,
    region: &Region,
) -> Value {
    let (always, zero) = (values.bool(true), values.index(0));
    limits.into_iter().fold(always, |all, limit| {
        let least = rest_of(values, limit, None, region, false).value(values);
        let holds = values.compare(Cmp::Le, zero, least);
        values.binary(BinOp::And, all, holds)
    })
}

/// A box inside `region` and the statement's hull that has all its points in `region`.
pub fn tightened(values: &mut Values, statement: &Statement, mut region: Region) -> Region {
    for ((lo, hi), (first, end)) in region.iter_mut().zip(statement.bounds) {
        (*lo, *hi) = (values.binary(BinOp::Max, *lo, first), values.binary(BinOp::Min, *hi, end));
    }
    [ROW, COLUMN, STEP].map(|axis| clipped(values, &statement.limits, axis, &region, false))
}

/// A loop that carries nothing.
pub fn over(index: Value, (start, bound): (Value, Value), body: Block, span: Span) -> Stmt {
    Stmt::Loop(Loop { index, start, end: End::Before(bound), carried: Vec::new(), body, span })
}

/// The statement at its points in `region`, with loops in the `order` of the axes, outermost first. Those over rows
/// and columns have independent trips.
pub fn points(values: &mut Values, dense: &Dense, statement: &Statement, region: Region, order: [usize; 3]) -> Stmt {
    let indices = dense.axes.map(|axis| values.leaf_like(axis));
    let mut region = tightened(values, statement, region);
    let mut ranges = Vec::new();
    for axis in order {
        ranges.push((indices[axis], clipped(values, &statement.limits, axis, &region, false)));
        region[axis] = (indices[axis], values.binary_int(BinOp::Add, indices[axis], 1));
    }
    let body = Rewriter::with(dense.axes.into_iter().zip(indices)).block(values, &statement.body);
    let nest = ranges.into_iter().rev().fold(body, |body, (index, range)| vec![over(index, range, body, dense.span)]);
    nest.into_iter().next().expect("there are three loops")
}

/// All statements in `region`, a step at a time. `inner` is the axis of their innermost loops.
pub fn stepwise(values: &mut Values, dense: &Dense, region: Region, inner: usize) -> Stmt {
    let step = values.leaf_like(dense.axes[STEP]);
    let one = [region[ROW], region[COLUMN], (step, values.binary_int(BinOp::Add, step, 1))];
    let nests = dense.statements.iter().map(|own| points(values, dense, own, one, [STEP, ROW + COLUMN - inner, inner]));
    over(step, region[STEP], nests.collect(), dense.span)
}
