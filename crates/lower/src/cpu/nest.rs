//! Vectorises a nest. A row becomes its edges, cell by cell, and its interior in vectors. Where it is safe, several
//! rows share one loop and slide a window of registers along them; elsewhere a careful loop takes one row.

use super::{Lowering, Refines, Schedule, Trips, VectorLoop};
use crate::Interior;
use loopmill_affine::{Frame, Poly};
use loopmill_analysis::{Role, Scanned, midpoint, scanned};
use loopmill_ir::{
    Access, ArrayId, BinOp, Block, Carried, Cmp, End, If, Kernel, Loop, Merge, Rewriter, Span, Stmt, Value, walk,
};
use loopmill_plan::cpu::{Pairs, Varying};
use std::collections::{BTreeMap, BTreeSet};

/// A vector loop, split where its edge tests are decided.
struct Row {
    whole: Loop,
    /// The same leaves, over the interior and without those tests.
    interior: Loop,
    lanes: u32,
    role: Role,
    way: Way,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Vectors(Trips),
    /// The C compiler writes its vectors.
    Packed,
    Pairs,
    Scan,
}

/// Arrays that may be read for three vectors past both ends of a row.
#[derive(Default)]
struct Room {
    sure: BTreeSet<ArrayId>,
    /// Those, and the ones that may be where all `tests` hold.
    tested: BTreeSet<ArrayId>,
    tests: Vec<Value>,
}

impl Lowering<'_> {
    pub(super) fn nest(&mut self, mut looped: Loop) -> Block {
        let depth = self.scope.len();
        self.enter(&looped);
        let mut state: Vec<Value> = looped.carried.iter().map(|carried| carried.initial).collect();
        let results: Vec<Value> = looped.carried.iter().map(|carried| carried.result).collect();
        let span = looped.span;
        let rebuilt = self.sifted(&looped, &mut state).or_else(|| match self.row(&looped) {
            Some(row) => Some(self.single(&row, &mut state)),
            None => self.rows_together(&looped, &mut state).or_else(|| self.staggered(&looped, &mut state)),
        });
        let block = match rebuilt {
            Some(block) => block.into_iter().chain(self.defining(results.into_iter().zip(state), span)).collect(),
            None => {
                looped.body = self.block(std::mem::take(&mut looped.body));
                vec![Stmt::Loop(looped)]
            }
        };
        self.scope.truncate(depth);
        block
    }

    pub(super) fn sample_loop(&mut self, index: Value, start: Value, bound: Value) {
        if let Some(trips) = midpoint(&self.kernel.values, &mut self.sample, index, start, bound) {
            self.trips.insert(index, trips);
        }
    }

    fn enter(&mut self, looped: &Loop) {
        self.role(looped);
        self.scope.extend(Frame::of_loop(looped));
        self.ranges.enter(&self.kernel.values, looped.index, looped.start, looped.bound());
        looped.bound().into_iter().for_each(|bound| self.sample_loop(looped.index, looped.start, bound));
    }

    pub(super) fn role(&mut self, looped: &Loop) -> Role {
        let analyse = || loopmill_analysis::role(&self.kernel, &mut self.sizes, looped, &self.scope);
        self.roles.entry(looped.index).or_insert_with(analyse).clone()
    }

    fn interior(&mut self, looped: &Loop) -> Interior {
        let roots =
            looped.body.iter().flat_map(Stmt::all_operands).chain(looped.carried.iter().map(|carried| carried.next));
        let margin = self.trips.get(&looped.index).map_or(1, |trips| (trips / 4).max(1));
        let (values, varying, mut windows) = (&mut self.kernel.values, looped.inner_leaves(), Vec::new());
        walk(&looped.body, &mut |stmt| {
            let Some((inner, bound)) = stmt.as_loop().and_then(|inner| Some((inner, inner.bound()?))) else { return };
            let is_fixed = self.plan.vectors.pairs && values.leaves([inner.start, bound]).is_disjoint(&varying);
            if is_fixed && midpoint(values, &mut self.sample, inner.index, inner.start, bound).is_some() {
                windows.push((inner.index, inner.start, bound));
            }
        });
        Interior::around(values, roots, (looped.index, &windows), &varying, &self.sample, margin)
    }

    /// `looped`, which has been entered, as a row; if the plan vectorises it.
    fn row(&mut self, looped: &Loop) -> Option<Row> {
        if self.plan.blocks_any(&looped.body) {
            return None;
        }
        let edges = self.interior(looped);
        let mut interior = self.substituted(looped, &edges.bindings);
        let role = self.role(looped);
        let (lanes, way) = self.way(&interior, &role)?;
        if !edges.bindings.is_empty() {
            let bound = looped.bound()?;
            let end = self.binary(BinOp::Max, bound, looped.start);
            let start = edges.starts.iter().fold(looped.start, |start, &edge| self.binary(BinOp::Max, start, edge));
            interior.start = self.binary(BinOp::Min, start, end);
            let bound = edges.bounds.iter().fold(bound, |bound, &edge| self.binary(BinOp::Min, bound, edge));
            interior.end = End::Before(self.binary(BinOp::Max, bound, interior.start));
        }
        Some(Row { whole: looped.clone(), interior, lanes, role, way })
    }

    fn way(&mut self, looped: &Loop, role: &Role) -> Option<(u32, Way)> {
        let (rule, known, trips) =
            (&self.plan.vectors, &self.analysis.sizes.known, self.trips.get(&looped.index).copied());
        if let Some(pairs) = Pairs::of(rule, &self.kernel, known, looped, role, trips) {
            return Some((pairs.lanes, Way::Pairs));
        }
        if rule.scans && !role.is_independent() {
            let scanned = self.scanned(looped)?;
            return Some((rule.scan_lanes(&self.kernel, known, &scanned)?, Way::Scan));
        }
        let Self { kernel, sizes, scope, roles, .. } = self;
        let lanes = rule.lanes(kernel, known, looped, &mut |asked| {
            roles.get(&asked.index).cloned().unwrap_or_else(|| loopmill_analysis::role(kernel, sizes, asked, scope))
        })?;
        if rule.packed_bytes(kernel, looped).is_some() {
            return Some((lanes, Way::Packed));
        }
        let unrolled = rule.unrolled(&kernel.values, looped, lanes, trips).filter(|_| role.may_reorder(rule.exact));
        Some((lanes, Way::Vectors(unrolled.filter(|_| !self.late_stores).map_or(Trips::Aligned, Trips::Unrolled))))
    }

    fn scanned(&mut self, looped: &Loop) -> Option<Scanned> {
        let around: Vec<Frame> =
            self.scope.iter().copied().filter(|frame| frame.index() != Some(looped.index)).collect();
        scanned(&mut self.kernel, &mut self.sizes, looped, &around, self.plan.vectors.exact)
    }

    /// `looped` in scans. Its variables end in `state`.
    fn in_scans(&mut self, looped: Loop, lanes: u32, state: &mut [Value]) -> Block {
        let (first, rest) = split_invariants(&self.kernel, &looped);
        let (Some(Scanned { before, looped: own, role, scans }), Some(bound)) = (self.scanned(&rest), looped.bound())
        else {
            return vec![Stmt::Loop(looped)];
        };
        let steady = steady_loads(&own.body).into_iter().map(|(result, _)| result).collect();
        let coming = self.coming(&own);
        let vector = VectorLoop { scans, steady, coming, ..self.plain_vectors(lanes, &role, Trips::Unrolled(1)) };
        self.schedules.insert(own.index, Schedule::Vector(vector));
        let (runs, results) = (self.kernel.values.compare(Cmp::Lt, looped.start, bound), state.to_vec());
        state.iter_mut().zip(&looped.carried).for_each(|(value, carried)| *value = carried.initial);
        let run = |_: &mut Self, state: &mut [Value]| {
            state.copy_from_slice(&results);
            first.into_iter().chain(before).chain([Stmt::Loop(own)]).collect()
        };
        self.either((runs, looped.span), state, run, |_, _| Vec::new())
    }

    /// For a loop of that `role`, whose loads all keep their place and their masks.
    pub(super) fn plain_vectors(&self, lanes: u32, role: &Role, trips: Trips) -> VectorLoop {
        let rule = &self.plan.vectors;
        let gather = role.reductions().iter().map(|reduction| reduction.reordered(rule.exact)).collect();
        // In a sum, the sum's own rounding outweighs that of a refined root.
        let refines = Refines { roots: rule.refines && !role.reductions().is_empty(), functions: rule.refines };
        VectorLoop { lanes, trips, gather, refines, ..VectorLoop::default() }
    }

    /// `looped` with the same index and variables, and some values of its body replaced.
    fn substituted(&mut self, looped: &Loop, bindings: &[(Value, Value)]) -> Loop {
        // A replacement may hold leaves of the body, so it goes in before the copy gets fresh ones.
        let (values, mut replacer) = (&mut self.kernel.values, Rewriter::with(bindings.iter().copied()));
        let (mut body, mut rewriter) = (looped.body.clone(), Rewriter::default());
        replacer.apply(values, &mut body);
        let body = rewriter.block(values, &body);
        let carry = |carried: &Carried| {
            let next = replacer.value(values, carried.next);
            Carried { next: rewriter.value(values, next), ..*carried }
        };
        let carried = looped.carried.iter().map(carry).collect();
        let copy = Loop { body, carried, ..*looped };
        walk(&looped.body, &mut |stmt| {
            if let Some(role) = stmt.as_loop().and_then(|inner| self.roles.get(&inner.index)).cloned() {
                self.roles.extend(stmt.as_loop().map(|inner| (rewriter.value(values, inner.index), role)));
            }
        });
        copy
    }

    /// One loop over `range` whose body is that of `looped` once for each of the `copies`, each with its bindings.
    /// Also gives the loads that come before any store to their array within their own copy.
    pub(super) fn copied(
        &mut self,
        looped: &Loop,
        range: (Value, Value),
        copies: &[Vec<(Value, Value)>],
        state: &mut [Value],
    ) -> (Loop, BTreeSet<Value>) {
        let name = self.kernel.values.name(looped.index).unwrap_or_default().to_owned();
        let mut steady = BTreeSet::new();
        let copy = self.counted((&name, range.0, range.1), state, looped.span, |this, index, state| {
            let mut body = Vec::new();
            for bindings in copies {
                let mut rewriter = Rewriter::with(bindings.iter().copied().chain([(looped.index, index)]));
                looped.carried.iter().zip(&*state).for_each(|(carried, &value)| rewriter.bind(carried.current, value));
                let own = rewriter.block(&mut this.kernel.values, &looped.body);
                steady.extend(steady_loads(&own).into_iter().map(|(result, _)| result));
                body.extend(own);
                for (value, carried) in state.iter_mut().zip(&looped.carried) {
                    *value = rewriter.value(&mut this.kernel.values, carried.next);
                }
            }
            body
        });
        (copy, steady)
    }

    /// The edges and the interior of `row`, for each of the `copies`. `roomy` arrays are read without masks.
    fn pieces(
        &mut self,
        row: &Row,
        copies: &[Vec<(Value, Value)>],
        roomy: &BTreeSet<ArrayId>,
        state: &mut [Value],
    ) -> Block {
        let ends = |looped: &Loop| (looped.start, looped.bound().expect("only counted loops are vectorised"));
        let ((start, bound), (first, last)) = (ends(&row.whole), ends(&row.interior));
        let mut block = Vec::new();
        for (looped, range) in
            [(&row.whole, (start, first)), (&row.interior, (first, last)), (&row.whole, (last, bound))]
        {
            let is_edge = std::ptr::eq(looped, &row.whole);
            if is_edge && range.0 == range.1 {
                continue;
            }
            let mut outer = Rewriter::with(copies[0].iter().copied());
            let range = (outer.value(&mut self.kernel.values, range.0), outer.value(&mut self.kernel.values, range.1));
            let trips = self.trips.get(&looped.index).copied().filter(|_| !is_edge);
            let (copy, steady) = self.copied(looped, range, copies, state);
            if row.way == Way::Scan && !is_edge {
                block.extend(self.in_scans(copy, row.lanes, state));
                continue;
            }
            let known = &self.analysis.sizes.known;
            let pairs = (row.way == Way::Pairs)
                .then(|| Pairs::of(&self.plan.vectors, &self.kernel, known, &copy, &row.role, trips));
            if let Some(pairs) = pairs.flatten() {
                let pairs = Pairs { vectors: if is_edge { 0 } else { pairs.vectors }, ..pairs };
                block.extend(self.in_pairs(&copy, &pairs, &row.role, state));
                continue;
            }
            let schedule = match row.way {
                Way::Vectors(trips) if !is_edge => {
                    let plain = self.plain_vectors(row.lanes, &row.role, trips);
                    self.vector(&copy, plain, steady, roomy)
                }
                Way::Packed if !is_edge => Schedule::Packed(row.lanes),
                _ => Schedule::Short,
            };
            self.schedules.insert(copy.index, schedule);
            block.push(Stmt::Loop(copy));
        }
        block
    }

    fn vector(
        &mut self,
        looped: &Loop,
        plain: VectorLoop,
        steady: BTreeSet<Value>,
        roomy: &BTreeSet<ArrayId>,
    ) -> Schedule {
        let (mut unmasked, slides) = (BTreeSet::new(), self.slides(looped));
        walk(&looped.body, &mut |stmt| match stmt {
            Stmt::Load { result, access } if steady.contains(result) && roomy.contains(&access.array) => {
                unmasked.extend(slides(access).then_some(*result));
            }
            _ => {}
        });
        drop(slides);
        // Narrower vectors have no shuffle across two registers, and their loads less often span two cache lines.
        let slides = self.plan.vectors.window && self.plan.vectors.bytes == 64 && looped.is_innermost();
        let late = if self.late_stores { self.storable_late(looped, &steady) } else { BTreeSet::new() };
        Schedule::Vector(VectorLoop { unmasked, slides, steady, late, coming: self.coming(looped), ..plain })
    }

    /// Where the stores of `looped` go in the next round, if the chain fetches that.
    fn coming(&mut self, looped: &Loop) -> Vec<Access> {
        let Some(round) = self.fetching_round else { return Vec::new() };
        let stores = looped.body.iter().filter(|stmt| matches!(stmt, Stmt::Store { .. })).filter_map(Stmt::access);
        let mut rows: Vec<Access> = stores.cloned().collect();
        rows.retain(self.slides(looped));
        let mut onward = Rewriter::with([(round, self.plus(round, 1))]);
        for subscript in rows.iter_mut().flat_map(|access| &mut access.subscripts) {
            *subscript = onward.value(&mut self.kernel.values, *subscript);
        }
        rows
    }

    /// The arrays that `looped` both loads and stores, in every trip along rows, and where no load sees a store.
    fn storable_late(&self, looped: &Loop, steady: &BTreeSet<Value>) -> BTreeSet<ArrayId> {
        let (varying, mut loaded) = (Varying::of(&self.kernel.values, looped), BTreeSet::new());
        let (mut late, slides) = (Kernel::written_by(&looped.body), self.slides(looped));
        walk(&looped.body, &mut |stmt| match stmt {
            Stmt::Load { result, access } if steady.contains(result) => _ = loaded.insert(access.array),
            Stmt::Store { access, .. } if slides(access) && varying.stride(&self.kernel.values, access) == Some(1) => {}
            Stmt::Load { access, .. } | Stmt::Store { access, .. } => _ = late.remove(&access.array),
            _ => stmt
                .blocks()
                .into_iter()
                .flat_map(|inner| Kernel::written_by(inner))
                .for_each(|array| _ = late.remove(&array)),
        });
        &late & &loaded
    }

    /// Tells whether an access moves along a row with `looped`, and with nothing else inside it.
    fn slides(&self, looped: &Loop) -> impl Fn(&Access) -> bool {
        let (values, inner) = (&self.kernel.values, looped.inner_leaves());
        move |access| {
            let along = Poly::offset(&self.kernel, access).linear_in(values, looped.index);
            along.is_some_and(|(step, rest)| step == 1.into() && values.leaves(rest.atoms()).is_disjoint(&inner))
        }
    }

    /// The arrays whose ends `row` is sure to keep clear of, so that it needs no masks to read them.
    fn roomy(&mut self, row: &Row) -> Room {
        if row.way != Way::Vectors(Trips::Aligned) {
            return Room::default();
        }
        let looped = &row.interior;
        let mut rows: BTreeMap<(ArrayId, Poly), BTreeSet<i128>> = BTreeMap::new();
        let slides = self.slides(looped);
        for (_, access) in steady_loads(&looped.body).into_iter().filter(move |(_, access)| slides(access)) {
            let offset = Poly::offset(&self.kernel, access);
            let constant = offset.constant_term();
            rows.entry((access.array, offset - Poly::constant(constant))).or_default().insert(constant);
        }
        let lanes = i128::from(row.lanes);
        let has_neighbours =
            |offsets: &BTreeSet<i128>| offsets.iter().zip(offsets.iter().skip(1)).any(|(a, b)| b - a < lanes);
        // Masks cost little with AVX-512, so there a test only pays for an array that is read through a window.
        let has_masks = self.plan.vectors.bytes == 64;
        let pays =
            |offsets| looped.is_innermost() && (!has_masks || self.plan.vectors.window && has_neighbours(offsets));
        let worth: BTreeSet<ArrayId> = rows.iter().filter(|(_, offsets)| pays(offsets)).map(|(row, _)| row.0).collect();
        let all: BTreeSet<ArrayId> = rows.keys().map(|row| row.0).collect();
        let mut room = Room { sure: all, tested: BTreeSet::new(), tests: Vec::new() };
        for ((array, offset), constants) in rows {
            let (length, values) = (self.readable(array), &mut self.kernel.values);
            let margins =
                [constants.first().map(|first| first - 3 * lanes), constants.last().map(|last| last + 3 * lanes)];
            for (margin, at_start) in margins.into_iter().flatten().zip([true, false]) {
                let place = (offset.clone() + Poly::constant(margin)).value(values);
                if values.int_of(length).is_some_and(|length| self.ranges.of(values, place).indexes(length)) {
                    continue;
                }
                room.sure.remove(&array);
                if worth.contains(&array) {
                    let end = if at_start { Some(looped.start) } else { looped.bound() };
                    let place = Rewriter::with(end.map(|end| (looped.index, end))).value(values, place);
                    let (low, high) = if at_start { (values.index(0), place) } else { (place, length) };
                    room.tests.push(values.compare(Cmp::Le, low, high));
                    room.tested.insert(array);
                }
            }
        }
        room.tested.extend(&room.sure);
        room
    }

    /// Whether the `tests` hold in each of the `copies`.
    fn all_hold(&mut self, tests: &[Value], copies: &[Vec<(Value, Value)>]) -> Value {
        let values = &mut self.kernel.values;
        let mut all = values.bool(true);
        for (&test, bindings) in tests.iter().flat_map(|test| copies.iter().map(move |bindings| (test, bindings))) {
            let test = Rewriter::with(bindings.iter().copied()).value(values, test);
            all = values.binary(BinOp::And, all, test);
        }
        all
    }

    fn single(&mut self, row: &Row, state: &mut [Value]) -> Block {
        let (copies, room) = ([Vec::new()], self.roomy(row));
        let clear = self.all_hold(&room.tests, &copies);
        self.either(
            (clear, row.whole.span),
            state,
            |this, state| this.pieces(row, &copies, &room.tested, state),
            |this, state| this.pieces(row, &copies, &room.sure, state),
        )
    }

    pub(super) fn either(
        &mut self,
        (cond, span): (Value, Span),
        state: &mut [Value],
        then: impl FnOnce(&mut Self, &mut [Value]) -> Block,
        otherwise: impl FnOnce(&mut Self, &mut [Value]) -> Block,
    ) -> Block {
        if let Some(holds) = self.kernel.values.int_of(cond) {
            return if holds != 0 { then(self, state) } else { otherwise(self, state) };
        }
        let mut other = state.to_vec();
        let (then, otherwise) = (then(self, state), otherwise(self, &mut other));
        let merge = |(value, otherwise): (&mut Value, Value)| {
            let result = self.kernel.values.leaf_like(*value);
            Merge { then: std::mem::replace(value, result), otherwise, result }
        };
        let merges = state.iter_mut().zip(other).map(merge).collect();
        vec![Stmt::If(If { cond, then, otherwise, merges, span })]
    }

    /// `outer`, which has been entered, with several of its trips in each vector loop; if it only holds such a loop.
    fn rows_together(&mut self, outer: &Loop, state: &mut [Value]) -> Option<Block> {
        let ([Stmt::Loop(inner)], count, bound) = (&outer.body[..], i64::from(self.rows), outer.bound()?) else {
            return None;
        };
        let passes_through = outer.carried.len() == inner.carried.len()
            && outer.carried.iter().zip(&inner.carried).all(|(o, i)| (o.current, o.next) == (i.initial, i.result));
        if count == 1
            || !passes_through
            || !inner.is_innermost()
            || !self.role(outer).may_reorder(self.plan.vectors.exact)
        {
            return None;
        }
        self.enter(inner);
        let row = self.row(inner);
        self.scope.pop();
        let row = row.filter(|row| matches!(row.way, Way::Vectors(_)))?;
        // Rows that share no loads gain nothing here, and their sum would be one long chain.
        let mut places = BTreeSet::new();
        walk(&inner.body, &mut |stmt| places.extend(stmt.access().map(|access| (access.array, &access.subscripts))));
        if row.way != Way::Vectors(Trips::Aligned) && places.len() == Kernel::touched_by(&inner.body).len() {
            return None;
        }
        let limits = [row.interior.start, row.interior.bound()?, inner.start, inner.bound()?];
        if !self.kernel.values.leaves(limits).is_disjoint(&outer.inner_leaves()) {
            return None;
        }
        let around = Loop {
            body: vec![Stmt::Loop(row.interior.clone()), Stmt::Loop(row.whole.clone())],
            carried: Vec::new(),
            ..*outer
        };
        let edges = self.interior(&around);
        let (whole, interior) =
            (self.substituted(&row.whole, &edges.bindings), self.substituted(&row.interior, &edges.bindings));
        let middle =
            Row { whole, interior, lanes: row.lanes, role: row.role.clone(), way: Way::Vectors(Trips::Aligned) };
        // The row to do next travels with the other variables, as each trip takes either one row or several.
        let mut all: Vec<Value> = state.iter().copied().chain([outer.start]).collect();
        let zero = self.kernel.values.index(0);
        let mut looped = self.counted(("", zero, zero), &mut all, outer.span, |this, _, all| {
            let (at, last) = (all[all.len() - 1], all.len() - 1);
            let copies: Vec<_> = (0..count).map(|row| vec![(outer.index, this.plus(at, row))]).collect();
            let (room, careful) = (this.roomy(&middle), this.roomy(&row).sure);
            let clear = this.all_hold(&room.tests, &copies);
            let (end, covered) = (this.plus(at, count), edges.covers(&mut this.kernel.values, at, count));
            let fits = this.kernel.values.compare(Cmp::Le, end, bound);
            let together = [covered, clear].into_iter().fold(fits, |all, test| this.binary(BinOp::And, all, test));
            let advance = |row, roomy, copies: &[Vec<(Value, Value)>], this: &mut Self, all: &mut [Value]| {
                all[last] = this.plus(at, copies.len() as i64);
                this.pieces(row, copies, roomy, &mut all[..last])
            };
            this.either(
                (together, outer.span),
                all,
                |this, all| advance(&middle, &room.tested, &copies, this, all),
                |this, all| advance(&row, &careful, &copies[..1], this, all),
            )
        });
        looped.end = End::While(self.kernel.values.compare(Cmp::Lt, looped.carried.last()?.current, bound));
        state.copy_from_slice(&all[..state.len()]);
        Some(vec![Stmt::Loop(looped)])
    }
}

/// The loads and checks at the start of `looped` that are the same in every trip, and the loop without them.
fn split_invariants(kernel: &Kernel, looped: &Loop) -> (Block, Loop) {
    let (written, mut moving, mut at_start) = (Kernel::written_by(&looped.body), looped.inner_leaves(), true);
    let (first, body) = looped.body.iter().cloned().partition(|stmt| {
        let is_free = match stmt {
            Stmt::Load { access, .. } => !written.contains(&access.array),
            _ => matches!(stmt, Stmt::Require(_)),
        };
        let leaves = at_start && is_free && kernel.values.leaves(stmt.operands()).is_disjoint(&moving);
        at_start &= leaves || matches!(stmt, Stmt::Load { .. });
        stmt.results().iter().filter(|_| leaves).for_each(|leaf| _ = moving.remove(leaf));
        leaves
    });
    (first, Loop { body, ..looped.clone() })
}

/// The loads of one trip that come before any store to their array. Trips being independent, no store affects them.
fn steady_loads(body: &[Stmt]) -> Vec<(Value, &Access)> {
    let (mut loads, mut stored) = (Vec::new(), BTreeSet::new());
    walk(body, &mut |stmt| match stmt {
        Stmt::Load { result, access } if !stored.contains(&access.array) => loads.push((*result, access)),
        Stmt::Store { access, .. } => _ = stored.insert(access.array),
        Stmt::Loop(inner) => stored.extend(Kernel::written_by(&inner.body)),
        _ => {}
    });
    loads
}
