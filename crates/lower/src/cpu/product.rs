//! A matrix product over one box. Its factors are packed, block by block, in the order in which they are used. A tile
//! of sums then stays in registers through a block's steps.

use super::ranges::{Range, only_if};
use super::{Lowering, Schedule, Trips, VectorLoop};
use crate::dense::{Region, clipped, holds_throughout, over, points, tightened};
use loopmill_affine::Poly;
use loopmill_analysis::dense::{COLUMN, Factors, Limit, Product, ROW, STEP, Statement};
use loopmill_ir::{Access, ArrayId, BinOp, Block, Cmp, If, Rewriter, Span, Stmt, Value, Values, walk};
use loopmill_plan::cpu::Blocking;
use std::collections::BTreeSet;

/// Elements between packed rows, which would otherwise share cache sets.
const PADDING: i64 = 16;

/// One product of a blocked nest, and the room in which each thread packs its factors.
pub(super) struct Packed<'a> {
    plan: &'a Blocking,
    statement: &'a Statement,
    product: &'a Product,
    /// An array for each factor of the rows, and for each of the columns.
    pub arrays: [Vec<ArrayId>; 2],
    threads: Value,
    span: Span,
}

/// The thread, and the first row, column and step that it has packed.
#[derive(Clone, Copy)]
struct Origin {
    thread: Value,
    first: [Value; 3],
}

impl Packed<'_> {
    /// The elements of one thread in each array of a side.
    fn room(plan: &Blocking, side: usize) -> i64 {
        plan.block[side] * (plan.block[STEP] + PADDING)
    }

    /// Where a row's factor lies, `along` rows and `step` steps from the origin; or that of a tile's first column.
    fn place(&self, side: usize, thread: Value, along: Poly, step: Poly) -> Poly {
        let (room, steps) = (Self::room(self.plan, side), self.plan.block[STEP]);
        let (pitch, stride) = if side == ROW { (steps + PADDING, 1) } else { (steps + 1, self.plan.tile(COLUMN)) };
        Poly::atom(thread) * room.into() + along * pitch.into() + step * stride.into()
    }
}

impl Lowering<'_> {
    pub(super) fn packed<'p>(
        &mut self,
        plan: &'p Blocking,
        statement: &'p Statement,
        threads: Value,
    ) -> Option<Packed<'p>> {
        let (product, span) = (statement.product.as_ref()?, plan.nest.span);
        let arrays = [ROW, COLUMN].map(|side| {
            let length = Poly::of(&self.kernel.values, threads) * Packed::room(plan, side).into();
            let array =
                |&factor: &Value| self.sized_workspace("packed", self.kernel.values.ty(factor), length.clone(), span);
            product.factors[side].values.iter().map(array).collect()
        });
        Some(Packed { plan, statement, product, arrays, threads, span })
    }

    /// The share of `region` that is `thread`'s. Blocks of rows are dealt out in turn, which also evens out a triangle.
    pub(super) fn product(&mut self, packed: &Packed, region: Region, thread: Value) -> Block {
        let (plan, span, threads) = (packed.plan, packed.span, packed.threads);
        let values = &mut self.kernel.values;
        let mut region = tightened(values, packed.statement, region);
        let [height, width, _] = region.map(|(lo, hi)| values.binary(BinOp::Sub, hi, lo));
        let (twice, few) = (values.binary_int(BinOp::Mul, height, 2), smaller_factor(values, threads));
        let many = values.binary(BinOp::Div, threads, few);
        let is_wide = values.compare(Cmp::Lt, twice, width);
        let (down, across) = (values.select(is_wide, few, many), values.select(is_wide, many, few));
        let (turn, part) = (values.binary(BinOp::Rem, thread, down), values.binary(BinOp::Div, thread, down));
        region[COLUMN] = self.share_of(region[COLUMN], (part, across), plan.tile(COLUMN));
        let nest = self.in_pieces(region[COLUMN], plan.block[COLUMN], span, |this, columns| {
            vec![this.in_pieces(region[STEP], plan.block[STEP], span, |this, steps| {
                let region = [region[ROW], columns, steps];
                let origin = Origin { thread, first: region.map(|(lo, _)| lo) };
                let mut body = this.pack_columns(packed, region, origin);
                body.push(this.in_pieces(region[ROW], plan.block[ROW], span, |this, rows| {
                    let values = &mut this.kernel.values;
                    let number = values.binary(BinOp::Sub, rows.0, region[ROW].0);
                    let number = values.binary_int(BinOp::Div, number, plan.block[ROW]);
                    let owner = values.binary(BinOp::Rem, number, down);
                    let is_mine = values.compare(Cmp::Eq, owner, turn);
                    // Only now: a row must stay with its thread through all blocks of steps.
                    let rows = clipped(values, &packed.statement.limits, ROW, &[rows, columns, steps], false);
                    let has_rows = this.is_filled(rows);
                    let is_due = this.binary(BinOp::And, is_mine, has_rows);
                    let origin = Origin { thread, first: [rows.0, columns.0, steps.0] };
                    vec![only_if(is_due, this.row_block(packed, [rows, columns, steps], origin), span)]
                }));
                body
            })]
        });
        let has_rows = self.is_filled(region[ROW]);
        vec![only_if(has_rows, vec![nest], span)]
    }

    fn row_block(&mut self, packed: &Packed, region: Region, origin: Origin) -> Block {
        let (plan, span) = (packed.plan, packed.span);
        let mut body = self.pack_rows(packed, region, origin);
        body.push(self.in_pieces(region[ROW], plan.tile(ROW), span, |this, rows| {
            vec![this.in_pieces(region[COLUMN], plan.tile(COLUMN), span, |this, columns| {
                this.tile(packed, [rows, columns, region[STEP]], origin)
            })]
        }));
        body
    }

    /// Stores the factors of `side` at the point `(along, step)` in `place`; zeros for a point outside the region.
    fn pack(&mut self, packed: &Packed, side: usize, point: Option<[Value; 2]>, place: &Poly) -> Block {
        let (axes, Factors { loads, values: factors }) = (packed.plan.nest.axes, &packed.product.factors[side]);
        let values = &mut self.kernel.values;
        let mut rewriter = Rewriter::with([axes[side], axes[STEP]].into_iter().zip(point.into_iter().flatten()));
        let mut body = point.map(|_| rewriter.block(values, loads)).unwrap_or_default();
        for (&factor, &array) in factors.iter().zip(&packed.arrays[side]) {
            let value = if point.is_some() { rewriter.value(values, factor) } else { values.int(values.ty(factor), 0) };
            body.push(Stmt::Store { access: Access::new(array, vec![place.value(values)], packed.span), value });
        }
        body
    }

    /// Whether the factors of `side` lie along the steps in memory.
    fn runs_with_steps(&self, packed: &Packed, side: usize) -> bool {
        let lasts = packed.product.factors[side].loads.iter().filter_map(|load| load.access()?.subscripts.last());
        let (leaves, axes) = (self.kernel.values.leaves(lasts.copied()), packed.plan.nest.axes);
        leaves.contains(&axes[STEP]) || !leaves.contains(&axes[side])
    }

    /// Two loops around `body`, which is given the index along `range` and the step.
    fn across_steps(
        &mut self,
        (range, steps): (Range, Range),
        steps_inside: bool,
        span: Span,
        body: impl FnOnce(&mut Self, [Value; 2]) -> Block,
    ) -> Stmt {
        let point = ["at", "step"].map(|name| self.index_leaf(name));
        let (mut outer, mut inner) = ((point[0], range), (point[1], steps));
        if !steps_inside {
            (outer, inner) = (inner, outer);
        }
        over(outer.0, outer.1, vec![over(inner.0, inner.1, body(self, point), span)], span)
    }

    /// The end of the last tile of `range`.
    fn padded(&mut self, (lo, hi): Range, tile: i64) -> Value {
        let rounded = (self.since(hi, lo) + (tile - 1).into()).value(&mut self.kernel.values);
        let tiles = self.kernel.values.binary_int(BinOp::Div, rounded, tile);
        self.scaled_sum(lo, tiles, tile)
    }

    fn pack_rows(&mut self, packed: &Packed, [rows, _, steps]: Region, origin: Origin) -> Block {
        let (end, inside) = (self.padded(rows, packed.plan.tile(ROW)), self.runs_with_steps(packed, ROW));
        let nests = [(rows, true), ((rows.1, end), false)].map(|(range, is_real)| {
            self.across_steps((range, steps), inside || !is_real, packed.span, |this, point @ [row, step]| {
                let place = packed.place(ROW, origin.thread, this.since(row, rows.0), this.since(step, steps.0));
                this.pack(packed, ROW, is_real.then_some(point), &place)
            })
        });
        nests.into()
    }

    fn pack_columns(&mut self, packed: &Packed, [_, columns, steps]: Region, origin: Origin) -> Block {
        let (width, span, inside) = (packed.plan.tile(COLUMN), packed.span, self.runs_with_steps(packed, COLUMN));
        let zero = self.kernel.values.index(0);
        let tile = |this: &mut Self, first: Value, lanes: Range, steps_here: Range, is_real: bool| {
            this.across_steps((lanes, steps_here), false, span, |this, [lane, step]| {
                let place =
                    packed.place(COLUMN, origin.thread, this.since(first, columns.0), this.since(step, steps.0));
                let column = this.binary(BinOp::Add, first, lane);
                this.pack(packed, COLUMN, is_real.then_some([column, step]), &(place + Poly::atom(lane)))
            })
        };
        let (length, full) = (self.binary(BinOp::Sub, columns.1, columns.0), self.kernel.values.index(width));
        let left = self.kernel.values.binary_int(BinOp::Rem, length, width);
        let last = self.binary(BinOp::Sub, columns.1, left);
        // A few rows of memory at a time, each from end to end.
        let batch = if inside { packed.plan.block[STEP] } else { 4 };
        let whole = self.in_pieces(steps, batch, span, |this, some| {
            vec![this.in_pieces((columns.0, last), width, span, |this, (first, _)| {
                vec![tile(this, first, (zero, full), some, true)]
            })]
        });
        let partial = vec![tile(self, last, (zero, left), steps, true), tile(self, last, (left, full), steps, false)];
        let has_partial = self.is_filled((zero, left));
        vec![whole, only_if(has_partial, partial, span)]
    }

    /// One tile through a block's steps. Steps that only some of its cells make are taken in plain loops.
    fn tile(&mut self, packed: &Packed, mut region: Region, origin: Origin) -> Block {
        let (plan, span) = (packed.plan, packed.span);
        let (mut timed, fixed): (Vec<&Limit>, Vec<&Limit>) =
            packed.statement.limits.iter().partition(|limit| limit.signs[STEP] != 0);
        // Beyond the pivots, a limit that only keeps a cell past its step holds already.
        timed.retain(|limit| {
            ![ROW, COLUMN].into_iter().any(|axis| plan.nest.pivoted[axis] && limit.keeps_past_step(axis))
        });
        let values = &mut self.kernel.values;
        let some = clipped(values, timed.iter().copied(), STEP, &region, false);
        let (lo, hi) = clipped(values, timed.iter().copied(), STEP, &region, true);
        let lo = values.binary(BinOp::Min, lo, some.1);
        region[STEP] = (lo, values.binary(BinOp::Max, hi, lo));
        let [before, after] = [(some.0, lo), (region[STEP].1, some.1)].map(|steps| {
            let own = [region[ROW], region[COLUMN], steps];
            let nest =
                (!timed.is_empty()).then(|| points(values, &plan.nest, packed.statement, own, [ROW, STEP, COLUMN]));
            let is_needed = values.compare(Cmp::Lt, steps.0, steps.1);
            nest.map(|nest| only_if(is_needed, vec![nest], span))
        });
        let mut is_whole = holds_throughout(values, fixed.iter().copied(), &region);
        for axis in [ROW, COLUMN] {
            let end = values.binary_int(BinOp::Add, region[axis].0, plan.tile(axis));
            let fits = values.compare(Cmp::Eq, end, region[axis].1);
            is_whole = values.binary(BinOp::And, is_whole, fits);
        }
        let has_cells = clipped(values, fixed.iter().copied(), COLUMN, &region, false);
        let [has_cells, has_steps] = [has_cells, region[STEP]].map(|range| self.is_filled(range));
        let then = vec![self.in_registers(packed, region, origin, None)];
        let otherwise = vec![only_if(has_cells, self.through_buffer(packed, &fixed, region, origin), span)];
        let middle = Stmt::If(If { cond: is_whole, then, otherwise, merges: Vec::new(), span });
        before.into_iter().chain([only_if(has_steps, vec![middle], span)]).chain(after).collect()
    }

    /// A tile that has only some of its cells is computed whole in a copy.
    fn through_buffer(&mut self, packed: &Packed, limits: &[&Limit], region: Region, origin: Origin) -> Block {
        let (plan, span, ty) = (packed.plan, packed.span, self.kernel.values.ty(packed.product.sum));
        let cells = plan.tile(ROW) * plan.tile(COLUMN);
        let (buffer, at) = (self.workspace("tile", ty, cells, span), self.index_leaf("at"));
        let values = &mut self.kernel.values;
        let clear = Stmt::Store { access: Access::new(buffer, vec![at], span), value: values.int(ty, 0) };
        let clear = over(at, (values.index(0), values.index(cells)), vec![clear], span);
        let [fetch, restore] = [false, true].map(|back| {
            let cell @ [row, column] = ["row", "column"].map(|name| self.index_leaf(name));
            let one_row = [(row, self.plus(row, 1)), region[COLUMN], region[STEP]];
            let mut ends = [None, Some(buffer)].map(|buffer| self.sum_at(packed, region, cell, buffer));
            ends.rotate_left(back.into());
            let ([from, to], value) = (ends, self.kernel.values.leaf(ty, ""));
            let body = vec![Stmt::Load { result: value, access: from }, Stmt::Store { access: to, value }];
            let columns = clipped(&mut self.kernel.values, limits.iter().copied(), COLUMN, &one_row, false);
            over(row, region[ROW], vec![over(column, columns, body, span)], span)
        });
        vec![Stmt::Declare(buffer), clear, fetch, self.in_registers(packed, region, origin, Some(buffer)), restore]
    }

    /// The element that holds a cell's sum, in its own array or in the tile's `buffer`.
    fn sum_at(&mut self, packed: &Packed, region: Region, cell: [Value; 2], buffer: Option<ArrayId>) -> Access {
        let Some(buffer) = buffer else {
            let (mut access, axes) = (packed.product.cell.clone(), packed.plan.nest.axes);
            let mut rewriter = Rewriter::with(axes.into_iter().zip(cell));
            access.subscripts.iter_mut().for_each(|at| *at = rewriter.value(&mut self.kernel.values, *at));
            return access;
        };
        let [row, column] = [ROW, COLUMN].map(|axis| self.since(cell[axis], region[axis].0));
        let at = (row * packed.plan.tile(COLUMN).into() + column).value(&mut self.kernel.values);
        Access::new(buffer, vec![at], packed.span)
    }

    /// A loop over the lanes of one vector, whose body holds all of a tile's rows and vectors.
    fn in_registers(&mut self, packed: &Packed, region: Region, origin: Origin, buffer: Option<ArrayId>) -> Stmt {
        let (plan, product, span, lanes) = (packed.plan, packed.product, packed.span, i64::from(packed.plan.lanes));
        let lane = self.index_leaf("lane");
        let cells = (0..plan.tile(ROW)).flat_map(|row| (0..plan.vectors).map(move |vector| [row, vector * lanes]));
        let cells: Vec<[i64; 2]> = cells.collect();
        let first_column = self.binary(BinOp::Add, region[COLUMN].0, lane);
        let mut homes = Vec::new();
        for &[row, column] in &cells {
            let cell = [self.plus(region[ROW].0, row), self.plus(first_column, column)];
            homes.push(self.sum_at(packed, region, cell, buffer));
        }
        let mut sums: Vec<Value> = cells.iter().map(|_| self.kernel.values.leaf_like(product.sum)).collect();
        let mut body: Block =
            sums.iter().zip(&homes).map(|(&result, home)| Stmt::Load { result, access: home.clone() }).collect();
        let steps = self.counted(("step", region[STEP].0, region[STEP].1), &mut sums, span, |this, step, sums| {
            let (mut loads, mut loaded) = (Vec::new(), std::collections::BTreeMap::new());
            for (sum, cell) in sums.iter_mut().zip(&cells) {
                let mut rewriter = Rewriter::with([(product.sum, *sum)]);
                for side in [COLUMN, ROW] {
                    let (tile, step) =
                        (this.since(region[side].0, origin.first[side]), this.since(step, origin.first[STEP]));
                    let place = match side {
                        ROW => packed.place(side, origin.thread, tile + cell[side].into(), step),
                        _ => packed.place(side, origin.thread, tile, step) + Poly::atom(lane) + cell[side].into(),
                    };
                    let values = &mut this.kernel.values;
                    for (&factor, &array) in product.factors[side].values.iter().zip(&packed.arrays[side]) {
                        let leaf = *loaded.entry((array, cell[side])).or_insert_with(|| {
                            let result = values.leaf(values.ty(factor), "factor");
                            loads.push(Stmt::Load {
                                result,
                                access: Access::new(array, vec![place.value(values)], span),
                            });
                            result
                        });
                        rewriter.bind(factor, leaf);
                    }
                }
                *sum = rewriter.value(&mut this.kernel.values, product.next);
            }
            loads
        });
        body.push(Stmt::Loop(steps));
        body.extend(sums.into_iter().zip(homes).map(|(value, access)| Stmt::Store { access, value }));
        let mut unmasked = BTreeSet::new();
        walk(&body, &mut |stmt| unmasked.extend(stmt.access().iter().flat_map(|_| stmt.results())));
        // The last element of each row of the next tile, whose line may not be this tile's.
        let next = self.plus(region[COLUMN].0, 2 * plan.tile(COLUMN) - 1);
        let fetched = |row| {
            let cell = [self.plus(region[ROW].0, row), next];
            self.sum_at(packed, region, cell, None)
        };
        let ahead = (0..plan.tile(ROW)).map(fetched).collect();
        if lanes > 1 {
            let vector = VectorLoop {
                lanes: plan.lanes,
                gather: Some(Vec::new()),
                unmasked,
                ahead,
                trips: Trips::Whole,
                ..VectorLoop::default()
            };
            self.schedules.insert(lane, Schedule::Vector(vector));
        }
        over(lane, (self.kernel.values.index(0), self.kernel.values.index(lanes)), body, span)
    }
}

/// Of the two nearest whose product is `threads`.
fn smaller_factor(values: &mut Values, threads: Value) -> Value {
    let most = values.int_of(threads).map_or(16, i64::isqrt);
    (2..=most).fold(values.index(1), |factor, tried| {
        let (left, zero, square) =
            (values.binary_int(BinOp::Rem, threads, tried), values.index(0), values.index(tried * tried));
        let (divides, is_smaller) = (values.compare(Cmp::Eq, left, zero), values.compare(Cmp::Le, square, threads));
        let (suits, tried) = (values.binary(BinOp::And, divides, is_smaller), values.index(tried));
        values.select(suits, tried, factor)
    })
}
