//! Several vectors of a loop's trips through its inner loops together. The body is repeated for each vector, but
//! loops and branches that all lanes take alike stay single, and so do the loads that they share.

use super::ranges::Range;
use super::{Lowering, Refines, Schedule, Trips, VectorLoop};
use crate::dense::over;
use loopmill_affine::Poly;
use loopmill_analysis::Role;
use loopmill_ir::{
    Access, ArrayId, BinOp, Block, Carried, Cmp, End, If, Loop, Merge, Op, Require, Rewriter, Span, Stmt, Value,
    Values, walk_mut,
};
use loopmill_plan::cpu::{Pairs, Staged, Varying};
use std::collections::BTreeMap;

impl Lowering<'_> {
    /// `looped` in full groups of `pairs.vectors`, if that is not 0, and the rest a vector at a time.
    pub(super) fn in_pairs(&mut self, looped: &Loop, pairs: &Pairs, role: &Role, state: &mut [Value]) -> Block {
        let (lanes, span, bound) = (i64::from(pairs.lanes), looped.span, looped.bound().expect("pairs are counted"));
        state.iter_mut().zip(&looped.carried).for_each(|(value, carried)| *value = carried.initial);
        let (mut block, mut done, size) = (Vec::new(), looped.start, lanes * i64::from(pairs.vectors));
        if size > 0 {
            let trips = self.binary(BinOp::Sub, bound, done);
            let trips = self.kernel.values.binary_int(BinOp::Max, trips, 0);
            let groups = self.kernel.values.binary_int(BinOp::Div, trips, size);
            done = self.scaled_sum(done, groups, size);
            block.push(self.carrying_pieces((looped.start, done), size, state, span, |this, (first, _), state| {
                this.group(looped, pairs, role, (first, None), state)
            }));
        }
        let single = Pairs { vectors: 1, ..pairs.clone() };
        block.push(self.carrying_pieces((done, bound), lanes, state, span, |this, (first, end), state| {
            let few = this.binary(BinOp::Sub, end, first);
            this.group(looped, &single, role, (first, Some(few)), state)
        }));
        block
    }

    /// The trips from `first` on: a whole group, or a `few` that fill one vector at most.
    fn group(
        &mut self,
        looped: &Loop,
        pairs: &Pairs,
        role: &Role,
        (first, few): (Value, Option<Value>),
        state: &mut [Value],
    ) -> Block {
        let (lanes, vectors, span) = (i64::from(pairs.lanes), i64::from(pairs.vectors), looped.span);
        let (slot, lane) = (self.index_leaf("slot"), self.index_leaf("lane"));
        let (mut block, mut body) = self.side_by_side(looped, pairs, (first, few), slot);
        let index = self.binary(BinOp::Add, first, slot);
        let mut shift = Rewriter::with([(looped.index, index)]);
        shift.apply(&mut self.kernel.values, &mut body);
        let values = &mut self.kernel.values;
        let carried =
            looped.carried.iter().map(|own| Carried { next: shift.value(values, own.next), ..*own }).collect();
        let slots = Loop { index: slot, body, carried, ..*looped };
        let copies =
            (0..vectors).map(|at| Rewriter::with([(slot, values.binary_int(BinOp::Add, lane, at * lanes))])).collect();
        let ends = few.is_none().then(|| [0, lanes * vectors - 1].map(|end| (slot, values.index(end))));
        let mut jam = Jam { varying: Varying::of(values, &slots), values, copies, ends };
        let ops: Vec<_> = role.reductions().iter().filter_map(|reduction| reduction.op).collect();
        let mut carried = jam.enter(&slots.carried);
        let body = jam.block(&slots.body);
        jam.leave(&slots.carried, &mut carried);
        // Each vector gathers from nothing, and their results then join the state in turn.
        for (own, all) in carried.chunks_mut(vectors as usize).zip(state.iter_mut().zip(&ops)) {
            for own in own {
                own.initial = values.constant(all.1.identity(values.ty(own.current)));
                *all.0 = all.1.combine(values, *all.0, own.result);
            }
        }
        let (start, end) = (values.index(0), few.unwrap_or(values.index(lanes)));
        let plain = self.plain_vectors(pairs.lanes, role, if few.is_some() { Trips::Few } else { Trips::Whole });
        let gather = Some(ops.iter().flat_map(|&op| (0..vectors).map(move |_| op)).collect());
        let refines = Refines { roots: self.plan.vectors.refines, ..plain.refines };
        self.schedules.insert(lane, Schedule::Vector(VectorLoop { gather, refines, ..plain }));
        block.push(Stmt::Loop(Loop { index: lane, start, end: End::Before(end), carried, body, span }));
        block
    }

    /// What comes before a group, and its body: the trips' own arrays and rows become arrays whose last axis is `slot`.
    fn side_by_side(
        &mut self,
        looped: &Loop,
        pairs: &Pairs,
        (first, few): (Value, Option<Value>),
        slot: Value,
    ) -> (Block, Block) {
        let (width, span, mut before) = (i64::from(pairs.lanes * pairs.vectors), looped.span, Vec::new());
        let mut widened = BTreeMap::new();
        for &array in &pairs.private {
            let (own, length) = (self.kernel[array].clone(), self.analysis.sizes.length(&self.kernel, array));
            let length = length.unwrap_or_default() * width.into();
            widened.insert(array, self.sized_workspace(&own.name, own.element, length, span));
        }
        before.extend(widened.values().map(|&array| Stmt::Declare(array)));
        let mut turned = BTreeMap::new();
        for staged in &pairs.staged {
            let (element, (column, length)) = (self.kernel[staged.access.array].element, self.columns(staged));
            let buffer = self.sized_workspace("turned", element, length * width.into(), span);
            for &range in &staged.loops {
                let (runs, values) = (self.is_filled(range), &self.kernel.values);
                let is_read = self.analysis.sizes.provided(values, &(Poly::of(values, runs) - 1.into()));
                self.rely(is_read.expect("the plan saw that these loops run"));
            }
            before.push(Stmt::Declare(buffer));
            before.extend(self.turned(looped.index, pairs, staged, buffer, (first, few)));
            turned.insert(staged.result, (buffer, column));
        }
        let (kernel, mut body) = (&mut self.kernel, without_declarations(&looped.body));
        walk_mut(&mut body, &mut |stmt| {
            let own = stmt.results().first().and_then(|result| turned.get(result));
            let Some(access) = stmt.access_mut() else { return };
            let (array, at) = match (own, widened.get(&access.array)) {
                (Some((buffer, first)), _) => {
                    (*buffer, Poly::of(&kernel.values, access.subscripts[access.subscripts.len() - 1]) - first.clone())
                }
                (None, Some(&wide)) => (wide, Poly::offset(kernel, access)),
                (None, None) => return,
            };
            let at = (at * width.into() + Poly::atom(slot)).value(&mut kernel.values);
            *access = Access::new(array, vec![at], access.span);
        });
        (before, body)
    }

    /// The first that is read, and how many.
    fn columns(&self, staged: &Staged) -> (Poly, Poly) {
        let (start, bound) = (self.sized(staged.along.0), self.sized(staged.along.1));
        (start.clone() + staged.offset.into(), bound - start)
    }

    /// Copies the `staged` row of each trip of a group into a column of `buffer`.
    fn turned(
        &mut self,
        index: Value,
        pairs: &Pairs,
        staged: &Staged,
        buffer: ArrayId,
        (first, few): (Value, Option<Value>),
    ) -> Block {
        let (width, span) = (i64::from(pairs.lanes * pairs.vectors), staged.access.span);
        let (start, length) = self.columns(staged);
        let [start, length] = [start, length].map(|own| own.value(&mut self.kernel.values));
        let ends = |this: &mut Self, [row, column]: [Value; 2]| {
            let (values, mut from) = (&mut this.kernel.values, staged.access.clone());
            let mut rewriter = Rewriter::with([(index, values.binary(BinOp::Add, first, row))]);
            from.subscripts.pop();
            from.subscripts.iter_mut().for_each(|at| *at = rewriter.value(values, *at));
            from.subscripts.push(values.binary(BinOp::Add, column, start));
            let at = (Poly::of(values, column) * width.into() + Poly::of(values, row)).value(values);
            [from, Access::new(buffer, vec![at], span)]
        };
        let values = &mut self.kernel.values;
        let [zero, all, side] = [0, width, pairs.lanes.into()].map(|end| values.index(end));
        let has_squares = if few.is_none() { values.compare(Cmp::Le, side, length) } else { values.bool(false) };
        let copy = |this: &mut Self, square| {
            vec![this.transposed([(zero, few.unwrap_or(all)), (zero, length)], square, span, ends)]
        };
        self.either((has_squares, span), &mut [], |this, _| copy(this, Some(pairs.lanes)), |this, _| copy(this, None))
    }

    /// Copies rows into columns. `ends` gives the elements from and to which a row's column goes. With `square`, both
    /// ranges are at least so long, and are taken in squares of that side, the last of which may overlap.
    pub(super) fn transposed(
        &mut self,
        [rows, columns]: [Range; 2],
        square: Option<u32>,
        span: Span,
        ends: impl FnOnce(&mut Self, [Value; 2]) -> [Access; 2],
    ) -> Stmt {
        let indices = ["row", "column"].map(|name| self.index_leaf(name));
        let copy = |this: &mut Self, place, [rows, columns]: [Range; 2]| {
            let [from, to] = ends(this, place);
            let value = this.kernel.values.leaf(this.kernel[from.array].element, "");
            let body = vec![Stmt::Load { result: value, access: from }, Stmt::Store { access: to, value }];
            over(indices[0], rows, vec![over(indices[1], columns, body, span)], span)
        };
        let Some(side) = square.map(i64::from) else { return copy(self, indices, [rows, columns]) };
        self.schedules.extend(square.map(|side| (indices[0], Schedule::Transposed(side))));
        self.in_pieces(rows, side, span, |this, (_, bottom)| {
            vec![this.in_pieces(columns, side, span, |this, (_, right)| {
                let values = &mut this.kernel.values;
                let place = [(bottom, indices[0]), (right, indices[1])]
                    .map(|(end, index)| (Poly::of(values, end) - side.into() + Poly::atom(index)).value(values));
                let range = (values.index(0), values.index(side));
                vec![copy(this, place, [range; 2])]
            })]
        })
    }
}

fn without_declarations(block: &[Stmt]) -> Block {
    let mut block: Block = block.iter().filter(|stmt| !matches!(stmt, Stmt::Declare(_))).cloned().collect();
    block.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| *inner = without_declarations(inner));
    block
}

struct Jam<'a> {
    values: &'a mut Values,
    varying: Varying,
    copies: Vec<Rewriter>,
    /// The bindings for the group's first and last trip, if it is full.
    ends: Option<[(Value, Value); 2]>,
}

impl Jam<'_> {
    /// The copies that have a `leaf` of their own.
    fn owners(&self, leaf: Value) -> std::ops::Range<usize> {
        0..if self.varying.has(leaf) { self.copies.len() } else { 1 }
    }

    /// A new leaf in place of `leaf`, for the copy `at`, or for all if they share it.
    fn fresh(&mut self, leaf: Value, at: usize) -> Value {
        let (fresh, is_shared) = (self.values.leaf_like(leaf), !self.varying.has(leaf));
        let copies = self.copies.iter_mut().enumerate().filter(|(other, _)| is_shared || *other == at);
        copies.for_each(|(_, copy)| copy.bind(leaf, fresh));
        fresh
    }

    fn value(&mut self, value: Value, at: usize) -> Value {
        self.copies[at].value(self.values, value)
    }

    /// The variables of a loop, one for each owner, as yet without their next values and results.
    fn enter(&mut self, carried: &[Carried]) -> Vec<Carried> {
        let mut all = Vec::new();
        for own in carried {
            for at in self.owners(own.current) {
                all.push(Carried {
                    initial: self.value(own.initial, at),
                    current: self.fresh(own.current, at),
                    ..*own
                });
            }
        }
        all
    }

    fn leave(&mut self, carried: &[Carried], all: &mut [Carried]) {
        let owned: Vec<_> = carried.iter().flat_map(|own| self.owners(own.current).map(move |at| (own, at))).collect();
        for (new, (own, at)) in all.iter_mut().zip(owned) {
            (new.next, new.result) = (self.value(own.next, at), self.fresh(own.result, at));
        }
    }

    fn block(&mut self, block: &[Stmt]) -> Block {
        let mut out = Vec::new();
        for stmt in block {
            match stmt {
                Stmt::Loop(inner) => out.push(self.looped(inner)),
                Stmt::If(branch) if !self.varying.has(branch.cond) => out.push(self.branch(branch)),
                Stmt::Load { result, access } if !self.varying.has(*result) => {
                    let subscripts = access.subscripts.iter().map(|&subscript| self.value(subscript, 0)).collect();
                    out.push(Stmt::Load { access: Access { subscripts, ..*access }, result: self.fresh(*result, 0) });
                }
                Stmt::Require(require)
                    if self.ends.is_some() && self.is_convex(require.holds) && self.steps(require.detail) =>
                {
                    for end in self.ends.into_iter().flatten() {
                        let [holds, detail] = [require.holds, require.detail].map(|value| {
                            let value = Rewriter::with([end]).value(self.values, value);
                            self.value(value, 0)
                        });
                        out.push(Stmt::Require(Require { holds, detail, ..*require }));
                    }
                }
                _ => self.copies.iter_mut().for_each(|copy| copy.stmt(self.values, stmt, &mut out)),
            }
        }
        out
    }

    fn steps(&self, value: Value) -> bool {
        self.varying.step(self.values, value).is_some()
    }

    /// Whether `test` holds for all trips of a group if it does for the first and the last.
    fn is_convex(&self, test: Value) -> bool {
        match *self.values.op(test) {
            _ if !self.varying.has(test) => true,
            Op::Binary(BinOp::And, a, b) => self.is_convex(a) && self.is_convex(b),
            Op::Compare(Cmp::Lt | Cmp::Le, a, b) => self.steps(a) && self.steps(b),
            _ => false,
        }
    }

    fn looped(&mut self, inner: &Loop) -> Stmt {
        let bound = inner.bound().expect("the inner loops of pairs are counted");
        let (start, end) = (self.value(inner.start, 0), End::Before(self.value(bound, 0)));
        let (index, mut carried) = (self.fresh(inner.index, 0), self.enter(&inner.carried));
        let body = self.block(&inner.body);
        self.leave(&inner.carried, &mut carried);
        Stmt::Loop(Loop { index, start, end, carried, body, span: inner.span })
    }

    fn branch(&mut self, branch: &If) -> Stmt {
        let (cond, then, otherwise) =
            (self.value(branch.cond, 0), self.block(&branch.then), self.block(&branch.otherwise));
        let mut merges = Vec::new();
        for merge in &branch.merges {
            for at in self.owners(merge.result) {
                let (then, otherwise) = (self.value(merge.then, at), self.value(merge.otherwise, at));
                merges.push(Merge { then, otherwise, result: self.fresh(merge.result, at) });
            }
        }
        Stmt::If(If { cond, then, otherwise, merges, span: branch.span })
    }
}
