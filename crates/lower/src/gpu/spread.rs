//! A nest as one loop over its cells, and the way from the cells' shares to its results.

use super::number::Number;
use super::{Lowering, Scattered, Schedule};
use crate::build::defining;
use loopmill_analysis::ReduceOp;
use loopmill_ir::{Access, BinOp, Block, Carried, Cmp, End, If, Loop, Merge, Stmt, Type, Value};
use loopmill_plan::gpu::{Contest, Gathering, Nest, Over, Spread};

/// The blocks that go through what an earlier launch has left.
pub(super) const MOST_FINISHING_BLOCKS: u32 = 1024;
pub(super) const FINISHING_THREADS: u32 = 256;

impl Lowering<'_> {
    /// Launches the nest at `outer`. Gives the statements that then define its results, for a single block.
    pub(super) fn grid(&mut self, outer: &Loop, spread: Spread, host: &mut Block) -> Block {
        let nest = Nest::of(self.analysis, outer, spread.loops);
        if spread.over == Over::Tiles {
            let groups = self.pairs(&nest, spread);
            return self.launch_cells(groups, Spread { lanes: 1, ..spread }, Vec::new(), host);
        }
        let gathering = nest.gathering(self.analysis, self.plan.exact).expect("the plan spreads only such nests");
        let mut cells = self.flattened(&nest, spread);
        let length = self.trips(&cells);
        match gathering {
            Gathering::Tree(ops) => self.launch_cells(cells, spread, ops, host),
            Gathering::InOrder => {
                let (fold, _) = self.folded_apart(&mut cells, length, None);
                self.launch_cells(cells, spread, Vec::new(), host);
                vec![Stmt::Loop(fold)]
            }
            Gathering::Contest(contest) => {
                let (fold, score) = self.folded_apart(&mut cells, length, Some(contest.score));
                self.launch_cells(cells, spread, Vec::new(), host);
                self.winner_folded(fold, Contest { score: score.unwrap_or(contest.score), ..contest }, host)
            }
        }
    }

    /// Launches `cells`, whose variables `gather`. Gives the statements that then define their results.
    pub(super) fn launch_cells(
        &mut self,
        mut cells: Loop,
        spread: Spread,
        gather: Vec<ReduceOp>,
        host: &mut Block,
    ) -> Block {
        let (count, span) = (self.trips(&cells), cells.span);
        let each = if spread.over == Over::Grid { i64::from(spread.threads * spread.lanes) } else { 1 };
        let steps =
            [(BinOp::Add, each - 1), (BinOp::Div, each), (BinOp::Min, spread.most_blocks.into()), (BinOp::Max, 1)];
        let blocks = steps.iter().fold(count, |value, &(op, by)| self.design.kernel.values.binary_int(op, value, by));
        let room = self.blocks_with_room(&cells.body, spread).filter(|_| self.resident.is_none());
        let blocks = room.map_or(blocks, |room| self.design.kernel.values.binary(BinOp::Min, blocks, room));
        let (blocks, most_blocks) =
            self.resident.map_or((blocks, spread.most_blocks), |own| (self.design.block_count, own.blocks));
        let (mut body, mut finish) = (Vec::new(), Vec::new());
        for (carried, &op) in cells.carried.iter_mut().zip(&gather) {
            let (whole, ty) = (*carried, self.design.kernel.values.ty(carried.result));
            let partials = self.workspace("partials", ty, most_blocks.into(), span);
            carried.initial = self.design.kernel.values.constant(op.identity(ty));
            carried.result = self.design.kernel.values.leaf_like(whole.result);
            let at = |subscript| Access::new(partials, vec![subscript], span);
            body.push(Stmt::Store { access: at(self.design.block_number), value: carried.result });
            finish.push(self.total(op, (whole.initial, whole.result), blocks, |_, block| at(block)));
        }
        self.design.schedules.insert(cells.index, Schedule { spread, gather });
        body.insert(0, Stmt::Loop(cells));
        let function = self.function(body, (blocks, most_blocks), spread.threads, span);
        room.into_iter().for_each(|room| self.design.functions[function].copied_blocks = room);
        host.push(self.launch(function));
        finish
    }

    /// `block` for the device, with each nest that a team shares as one loop.
    pub(super) fn with_teams(&mut self, mut block: Block) -> Block {
        for stmt in &mut block {
            if let (Some(spread), Stmt::Loop(outer)) = (self.plan.spread_of(stmt), &*stmt) {
                let nest = Nest::of(self.analysis, outer, spread.loops);
                let Some(Gathering::Tree(gather)) = nest.gathering(self.analysis, self.plan.exact) else {
                    unreachable!("a team gathers only what may be reordered")
                };
                let cells = self.flattened(&nest, spread);
                self.design.schedules.insert(cells.index, Schedule { spread, gather });
                *stmt = Stmt::Loop(cells);
            } else if let (Some(wave), Stmt::Loop(outer)) = (self.plan.wave_of(stmt), &*stmt) {
                *stmt = self.wave(outer, wave);
            } else {
                stmt.blocks_mut().into_iter().for_each(|inner| *inner = self.with_teams(std::mem::take(inner)));
            }
        }
        block
    }

    /// A team's loop that defines `result`: `initial` with the `count` elements that `at` names gathered into it.
    pub(super) fn total(
        &mut self,
        op: ReduceOp,
        (initial, result): (Value, Value),
        count: Value,
        at: impl FnOnce(&mut Self, Value) -> Access,
    ) -> Stmt {
        let index = self.design.kernel.values.leaf(Type::I64, "part");
        let access = at(self, index);
        let (values, span) = (&mut self.design.kernel.values, access.span);
        let (current, partial) = (values.leaf_like(result), values.leaf_like(result));
        let carried = vec![Carried { initial, current, next: op.combine(values, current, partial), result }];
        let spread = Spread { lanes: 4, ..Spread::of(Over::Team, FINISHING_THREADS) };
        self.design.schedules.insert(index, Schedule { spread, gather: vec![op] });
        let body = vec![Stmt::Load { result: partial, access }];
        Stmt::Loop(Loop { index, start: values.index(0), end: End::Before(count), carried, body, span })
    }

    pub(super) fn trips(&mut self, looped: &Loop) -> Value {
        let bound = looped.bound().expect("an independent loop is counted");
        let trips = self.design.kernel.values.binary(BinOp::Sub, bound, looped.start);
        let trips = self.design.kernel.values.binary_int(BinOp::Max, trips, 0);
        self.fix(trips)
    }

    /// Widens the `range` of a loop to multiples of `grain`, a power of two, and keeps `cells` to those that it had.
    fn widen(&mut self, range: &mut Loop, grain: i64, cells: &mut Loop) {
        let ends = [Some(range.start), range.bound()].map(|end| self.size(end?));
        let [Some(start), Some(bound)] = ends else { return };
        if [start, bound].iter().all(|&end| self.planned(end).is_none_or(|end| end % grain == 0)) {
            return;
        }
        let values = &mut self.design.kernel.values;
        let raised = values.binary_int(BinOp::Add, bound, grain - 1);
        let [wide_start, wide_bound] = [start, raised].map(|end| values.binary_int(BinOp::And, end, -grain));
        (range.start, range.end) = (wide_start, End::Before(wide_bound));
        let (has_begun, goes_on) =
            (values.compare(Cmp::Le, start, range.index), values.compare(Cmp::Lt, range.index, bound));
        let merge = |carried: &mut Carried| {
            let result = values.leaf_like(carried.current);
            Merge { then: std::mem::replace(&mut carried.next, result), otherwise: carried.current, result }
        };
        let (merges, then) = (cells.carried.iter_mut().map(merge).collect(), std::mem::take(&mut cells.body));
        let cond = values.binary(BinOp::And, has_begun, goes_on);
        cells.body.push(Stmt::If(If { cond, then, otherwise: Vec::new(), merges, span: cells.span }));
    }

    fn flattened(&mut self, nest: &Nest, spread: Spread) -> Loop {
        let scatters = self.plan.rewritten.as_ref().map(|own| own.scatters_of(nest)).unwrap_or_default();
        let body = self.with_teams(nest.body());
        let body = if spread.over == Over::Grid { self.loads_first(body, scatters.keys().copied()) } else { body };
        let mut cells = Loop { body, carried: nest.carried(), ..*nest.loops[0] };
        let mut order: Vec<Loop> =
            nest.loops.iter().map(|own| Loop { body: Vec::new(), carried: Vec::new(), ..**own }).collect();
        self.widen(&mut order[spread.fastest], spread.grain.into(), &mut cells);
        order[spread.fastest..].rotate_left(1);
        let cells = self.counted_as_one(&order, cells);
        let direct = |(array, scatter)| (array, Scattered { scatter, copies: 0, room: 0, offset: 0 });
        self.design.scatters.insert(cells.index, scatters.into_iter().map(direct).collect());
        let owners = self.owners(nest, spread);
        self.owners.insert(cells.index, owners);
        cells
    }

    /// `cells` as one loop over the ranges in this `order`, whose indices it defines.
    pub(super) fn counted_as_one(&mut self, order: &[Loop], cells: Loop) -> Loop {
        if let [only] = order {
            return Loop { start: only.start, end: only.end, ..cells };
        }
        let extents: Vec<Value> = order.iter().map(|looped| self.trips(looped)).collect();
        let count = extents[1..].iter().fold(Number::of(extents[0]), |count, &extent| count * extent);
        let count = count.value(&mut self.design.kernel.values);
        // A GPU divides 64-bit numbers in software.
        let (narrow, values) = (self.keeps_to_32_bits(count), &mut self.design.kernel.values);
        let (index, ty) = (values.leaf(Type::I64, "cell"), if narrow { Type::U32 } else { Type::I64 });
        let (mut rest, mut coordinates) = (values.cast(index, ty), Vec::new());
        for (at, (looped, &extent)) in order.iter().zip(&extents).enumerate().rev() {
            let extent = values.binary_int(BinOp::Max, extent, 1);
            let extent = values.cast(extent, ty);
            let offset = if at == 0 { rest } else { values.binary(BinOp::Rem, rest, extent) };
            let offset = values.cast(offset, Type::I64);
            coordinates.push((looped.index, values.binary(BinOp::Add, looped.start, offset)));
            rest = values.binary(BinOp::Div, rest, extent);
        }
        let body = defining(values, coordinates, cells.span).into_iter().chain(cells.body).collect();
        Loop { index, start: values.index(0), end: End::Before(count), body, ..cells }
    }
}
