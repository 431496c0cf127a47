//! Shares a loop's trips among threads. Each part gathers its own results, and they are combined in order, so a run
//! does not depend on which thread took which part.

use super::{Lowering, Schedule};
use loopmill_affine::Poly;
use loopmill_analysis::ReduceOp;
use loopmill_ir::{Access, ArrayId, BinOp, Block, End, Loop, Span, Stmt, Value};
use loopmill_plan::cpu::Sharing;

/// Parts of a loop along a row begin on whole vectors, and so on cache lines of their own.
const ROW_GRAIN: i64 = 64;

impl Lowering<'_> {
    pub(super) fn shared(&mut self, mut looped: Loop, sharing: Sharing) -> Block {
        let (start, span, zero) = (looped.start, looped.span, self.kernel.values.index(0));
        let threads = self.team(sharing.threads, sharing.worth, &[Stmt::Loop(looped.clone())]);
        let count = self.kernel.values.binary_int(BinOp::Mul, threads, (sharing.parts / sharing.threads).into());
        let bound = looped.bound().expect("only counted loops are shared");
        self.sample_loop(looped.index, start, bound);
        let ops: Vec<ReduceOp> =
            self.roles[&looped.index].reductions().iter().filter_map(|reduction| reduction.op).collect();
        let whole = looped.carried.clone();
        let is_long =
            self.trips.get(&looped.index).is_some_and(|&trips| trips >= 4 * ROW_GRAIN * i64::from(sharing.parts));
        let grain = if is_long { ROW_GRAIN } else { 1 };
        let values = &mut self.kernel.values;
        let (unit, parts) = (values.binary_int(BinOp::Mul, count, grain), Poly::of(values, count));
        let rounded =
            (Poly::of(values, bound) - Poly::of(values, start) + Poly::of(values, unit) - 1.into()).value(values);
        let grains = values.binary(BinOp::Div, rounded, unit);
        let grains = values.binary_int(BinOp::Max, grains, 0);
        let length = values.binary_int(BinOp::Mul, grains, grain);
        let partials: Vec<_> = whole
            .iter()
            .map(|c| self.sized_workspace("partial", self.kernel.values.ty(c.current), parts.clone(), span))
            .collect();
        let tasks = self.counted(("part", zero, count), &mut [], span, |this, part, _| {
            let offset = this.binary(BinOp::Mul, part, length);
            let first = this.binary(BinOp::Add, start, offset);
            let end = this.binary(BinOp::Add, first, length);
            // The maximum changes nothing, but shows the intervals that the part lies within the loop.
            (looped.start, looped.end) =
                (this.binary(BinOp::Max, first, start), End::Before(this.binary(BinOp::Min, end, bound)));
            let mut stores = Vec::new();
            for ((carried, op), &partial) in looped.carried.iter_mut().zip(&ops).zip(&partials) {
                let values = &mut this.kernel.values;
                carried.initial = values.constant(op.identity(values.ty(carried.current)));
                carried.result = values.leaf_like(carried.result);
                stores.push(Stmt::Store { access: Access::new(partial, vec![part], span), value: carried.result });
            }
            this.in_thread = true;
            let body = this.nest(looped).into_iter().chain(stores).collect();
            this.in_thread = false;
            this.declared_first(body)
        });
        self.schedules.insert(tasks.index, Schedule::Threads(threads));
        let mut block: Block =
            partials.iter().map(|&partial| Stmt::Declare(partial)).chain([Stmt::Loop(tasks)]).collect();
        let sources: Vec<_> = partials.into_iter().zip(ops).collect();
        for (carried, source) in whole.iter().zip(sources) {
            block.push(self.gathered(source, (zero, 1, count), carried.initial, carried.result, span));
        }
        block
    }

    /// Defines `result` as `initial` combined with `count` partial results, from `first` on and `stride` apart.
    pub(super) fn gathered(
        &mut self,
        (partials, op): (ArrayId, ReduceOp),
        (first, stride, count): (Value, i64, Value),
        initial: Value,
        result: Value,
        span: Span,
    ) -> Stmt {
        let zero = self.kernel.values.index(0);
        let mut looped = self.counted(("part", zero, count), &mut [initial], span, |this, part, total| {
            let values = &mut this.kernel.values;
            let at = (Poly::of(values, first) + Poly::atom(part) * stride.into()).value(values);
            let partial = values.leaf_like(result);
            total[0] = op.combine(values, total[0], partial);
            vec![Stmt::Load { result: partial, access: Access::new(partials, vec![at], span) }]
        });
        looped.carried[0].result = result;
        self.schedules.insert(looped.index, Schedule::Short);
        Stmt::Loop(looped)
    }
}
