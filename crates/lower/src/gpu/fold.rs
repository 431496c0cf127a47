//! Reductions whose order must be kept: the cells leave their terms in memory, for a later fold.

use super::Lowering;
use super::spread::{FINISHING_THREADS, MOST_FINISHING_BLOCKS};
use loopmill_analysis::ReduceOp;
use loopmill_ir::{Access, BinOp, Block, Carried, Cmp, End, Loop, Rewriter, Stmt, Type, Value};
use loopmill_plan::gpu::{Contest, Over, Spread, frontier};
use std::collections::BTreeSet;

impl Lowering<'_> {
    /// Makes `cells` store its terms. Gives the loop that folds them in order, and what `watched` is there.
    pub(super) fn folded_apart(
        &mut self,
        cells: &mut Loop,
        length: Value,
        watched: Option<Value>,
    ) -> (Loop, Option<Value>) {
        let (varying, span) = (cells.inner_leaves(), cells.span);
        let mut carried = std::mem::take(&mut cells.carried);
        let currents: BTreeSet<Value> = carried.iter().map(|carried| carried.current).collect();
        let values = &mut self.design.kernel.values;
        let terms = frontier(values, carried.iter().map(|carried| carried.next), &currents, &varying);
        let (index, place) = (values.leaf(Type::I64, "term"), values.binary(BinOp::Sub, cells.index, cells.start));
        let (mut body, mut loaded) = (Vec::new(), Rewriter::default());
        for term in terms {
            let ty = self.design.kernel.values.ty(term);
            let (array, result) =
                (self.workspace_of("terms", ty, length, span), self.design.kernel.values.leaf(ty, "term"));
            cells.body.push(Stmt::Store { access: Access::new(array, vec![place], span), value: term });
            body.push(Stmt::Load { result, access: Access::new(array, vec![index], span) });
            loaded.bind(term, result);
        }
        let values = &mut self.design.kernel.values;
        carried.iter_mut().for_each(|carried| carried.next = loaded.value(values, carried.next));
        let (start, end) = (values.index(0), End::Before(length));
        (Loop { index, start, end, carried, body, span }, watched.map(|watched| loaded.value(values, watched)))
    }

    /// Finds the best score among the terms of `fold`, and then who has it. Gives `fold` over that cell alone, or
    /// over none if every score is a NaN.
    pub(super) fn winner_folded(&mut self, fold: Loop, contest: Contest, host: &mut Block) -> Block {
        let (best, finish) = self.over_terms(&fold, contest.best, contest.score, host);
        self.launch_alone(finish, host);
        let (values, length) = (&mut self.design.kernel.values, fold.bound().unwrap_or(fold.start));
        let (op, nobody) = if contest.takes_last { (BinOp::Max, values.index(-1)) } else { (BinOp::Min, length) };
        let has_it = values.compare(Cmp::Eq, contest.score, best);
        let entry = values.select(has_it, fold.index, nobody);
        let (winner, mut finish) = self.over_terms(&fold, ReduceOp::Binary(op), entry, host);
        let values = &mut self.design.kernel.values;
        let winner = values.binary(BinOp::Min, winner, length);
        let (start, after) = (values.binary_int(BinOp::Max, winner, 0), values.binary_int(BinOp::Add, winner, 1));
        finish.push(Stmt::Loop(Loop { start, end: End::Before(values.binary(BinOp::Min, after, length)), ..fold }));
        finish
    }

    /// Launches a tree of `op` over `term` of each trip of `fold`. Gives its result, and the statements that define it.
    fn over_terms(&mut self, fold: &Loop, op: ReduceOp, term: Value, host: &mut Block) -> (Value, Block) {
        let values = &mut self.design.kernel.values;
        let (ty, current) = (values.ty(term), values.leaf_like(term));
        let (initial, next) = (values.constant(op.identity(ty)), op.combine(values, current, term));
        let carried = vec![Carried { initial, current, next, result: values.leaf_like(term) }];
        let cells = Rewriter::default().looped(values, &Loop { carried, body: fold.body.clone(), ..*fold });
        let (threads, most_blocks, result) = (FINISHING_THREADS, MOST_FINISHING_BLOCKS, cells.carried[0].result);
        let spread = Spread { lanes: 4, most_blocks, ..Spread::of(Over::Grid, threads) };
        (result, self.launch_cells(cells, spread, vec![op], host))
    }
}
