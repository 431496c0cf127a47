//! The kernel's statements, with calls in place of its regions.

use super::part::Draft;
use super::{Call, Depth};
use crate::build::{defining, local_array, with_results};
use loopmill_analysis::{Analysis, Chain, ReduceOp, Reduction};
use loopmill_ir::{Access, ArrayId, BinOp, Block, Carried, End, Kernel, Loop, Span, Stmt, Type, Value};
use loopmill_plan::mpi::{Far, Segment, Split, fixed_rows};
use std::collections::BTreeMap;

pub(super) struct Lowering<'a> {
    pub analysis: &'a Analysis,
    pub split: &'a Split,
    pub depth: &'a dyn Fn(&Segment) -> Depth,
    pub kernel: Kernel,
    /// The leaf, and a typical value.
    pub thinnest: (Value, i64),
    pub calls: BTreeMap<Value, Call>,
    pub drafts: Vec<Draft>,
}

/// A reduction of a segment, and the array that gathers it.
#[derive(Clone, Copy)]
pub(super) struct Total {
    pub carried: Carried,
    pub array: ArrayId,
    pub op: Option<ReduceOp>,
}

impl Lowering<'_> {
    pub fn block(&mut self, block: Block) -> Block {
        let (mut out, mut rest) = (Vec::new(), block.into_iter());
        while let Some(mut stmt) = rest.next() {
            let span = stmt.span().unwrap_or_default();
            if let Some(region) = stmt.as_loop().and_then(|looped| self.split.regions.get(&looped.index)) {
                rest.by_ref().take(region.statements - 1).for_each(drop);
                for segment in &region.segments {
                    out.extend(if segment.cascade.is_some() {
                        self.cascade(segment)
                    } else {
                        self.once(segment, span)
                    });
                }
                continue;
            }
            match fixed_rows(&self.kernel.values, &self.split.layout, &stmt) {
                Some(rows) => {
                    out.extend(rows.into_iter().map(|(array, row)| self.call(Call::Fetch { array, row }, span)))
                }
                None => stmt.blocks_mut().into_iter().for_each(|inner| *inner = self.block(std::mem::take(inner))),
            }
            out.push(stmt);
        }
        out
    }

    fn call(&mut self, call: Call, span: Span) -> Stmt {
        let (index, zero) = (self.kernel.values.leaf(Type::I64, ""), self.kernel.values.index(0));
        self.calls.insert(index, call);
        Stmt::Loop(Loop { index, start: zero, end: End::Before(zero), carried: Vec::new(), body: Vec::new(), span })
    }

    fn totals(&mut self, segment: &Segment, steps: i64) -> Vec<Total> {
        let stages = segment.nests.iter().map(|nest| nest.of(self.analysis).1);
        let reductions = stages.flat_map(|stage| stage.reductions.iter().map(|own| (own, stage.span)));
        let total = |(&(carried, reduction), span): (&(Carried, Reduction), Span)| {
            let array = local_array(&mut self.kernel, "totals", reduction.ty, steps, span);
            Total { carried, array, op: reduction.op.filter(|_| !segment.is_ordered) }
        };
        reductions.map(total).collect()
    }

    fn cleared(&mut self, totals: &[Total], slot: Value, span: Span) -> Block {
        let clear = |total: &Total| {
            let identity = total.op.map(|op| op.identity(self.kernel[total.array].element));
            let value = identity.map_or(total.carried.initial, |identity| self.kernel.values.constant(identity));
            Stmt::Store { access: Access::new(total.array, vec![slot], span), value }
        };
        totals.iter().map(clear).collect()
    }

    /// Defines the result of a reduction that begins as `carried` says, from its total.
    fn result(&mut self, total: Total, carried: Carried, slot: Value, span: Span) -> Block {
        let values = &mut self.kernel.values;
        let gathered = values.leaf_like(carried.result);
        let value = total.op.map_or(gathered, |op| op.combine(values, carried.initial, gathered));
        let load = Stmt::Load { result: gathered, access: Access::new(total.array, vec![slot], span) };
        [load].into_iter().chain(defining(values, [(carried.result, value)], span)).collect()
    }

    fn run(&mut self, draft: Draft, steps: Value, span: Span) -> Stmt {
        self.drafts.push(draft);
        self.call(Call::Run { part: self.drafts.len() - 1, steps }, span)
    }

    fn once(&mut self, segment: &Segment, span: Span) -> Block {
        let (totals, mut block) = (self.totals(segment, 1), Vec::new());
        let (zero, one) = (self.kernel.values.index(0), self.kernel.values.index(1));
        for &(array, far) in &segment.far {
            let row = match far {
                Far::At(row) => row,
                Far::First(row) => self.kernel.values.index(row),
                Far::Before(period, rows) => self.kernel.values.binary_int(BinOp::Sub, period, rows),
            };
            block.push(self.call(Call::Fetch { array, row }, span));
        }
        block.extend(self.cleared(&totals, zero, span));
        let draft = self.draft(segment, &totals, None);
        block.push(self.run(draft, one, span));
        block.extend(totals.iter().flat_map(|&total| self.result(total, total.carried, zero, span)));
        block
    }

    /// A loop over passes. After each, the chain's epilogue catches up.
    fn cascade(&mut self, segment: &Segment) -> Block {
        let chain: &Chain = segment.nests[0].of(self.analysis).0;
        let (Some(time), Some(cascade), span) = (&chain.time, &segment.cascade, chain.span) else { return Vec::new() };
        let depth = (self.depth)(segment);
        let totals = self.totals(segment, depth.most);
        let values = &mut self.kernel.values;
        let (zero, mut most) = (values.index(0), values.index(depth.most));
        if cascade.reach > 0 {
            let fitting = values.binary_int(BinOp::Div, self.thinnest.0, depth.share * cascade.reach);
            let fitting = values.binary_int(BinOp::Max, fitting, 1);
            most = values.binary(BinOp::Min, most, fitting);
        }
        let all = values.binary(BinOp::Sub, time.bound, time.start);
        let all = values.binary(BinOp::Max, all, zero);
        let mut pieces = |size: Value| {
            let less = values.binary_int(BinOp::Sub, size, 1);
            let raised = values.binary(BinOp::Add, all, less);
            values.binary(BinOp::Div, raised, size)
        };
        let passes = pieces(most);
        let each = pieces(passes);
        let (pass, slot) = (values.leaf(Type::I64, "pass"), values.leaf(Type::I64, "slot"));
        let done = values.binary(BinOp::Mul, pass, each);
        let first = values.binary(BinOp::Add, time.start, done);
        let left = values.binary(BinOp::Sub, all, done);
        let steps = values.binary(BinOp::Min, each, left);
        let (end, own_slot) = (values.binary(BinOp::Add, first, steps), values.binary(BinOp::Sub, time.index, first));
        let (mut outer, mut inner) = (time.carried.clone(), time.carried.clone());
        for (outer, inner) in outer.iter_mut().zip(&mut inner) {
            (outer.current, outer.next) = (values.leaf_like(outer.current), values.leaf_like(outer.result));
            (inner.initial, inner.result) = (outer.current, outer.next);
        }

        let typical = values.evaluate_int(all, &self.analysis.sample).unwrap_or(depth.most);
        let typical = depth.steps_a_pass(typical, cascade.reach, self.thinnest.1);
        let draft = self.draft(segment, &totals, Some((first, steps, typical)));
        let epilogue = with_results(chain.epilogue.clone(), &mut |carried, span| {
            let of = |own: &Carried| Some((*totals.iter().find(|total| total.carried.result == own.result)?, *own));
            carried.iter().filter_map(of).flat_map(|(total, own)| self.result(total, own, own_slot, span)).collect()
        });
        let counted = |index, start, end, carried, body| {
            Stmt::Loop(Loop { index, start, end: End::Before(end), carried, body, span })
        };
        let body = vec![
            counted(slot, zero, steps, Vec::new(), self.cleared(&totals, slot, span)),
            self.run(draft, steps, span),
            counted(time.index, first, end, inner, epilogue),
        ];
        vec![counted(pass, zero, passes, outer, body)]
    }
}
