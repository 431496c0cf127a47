//! Cutting a range of trips into pieces and shares.

use super::Lowering;
use loopmill_affine::Poly;
use loopmill_ir::{BinOp, Block, Cmp, If, Span, Stmt, Value};

/// The first trip, and the one past the last.
pub(super) type Range = (Value, Value);

impl Lowering<'_> {
    pub(super) fn is_filled(&mut self, (lo, hi): Range) -> Value {
        self.kernel.values.compare(Cmp::Lt, lo, hi)
    }

    /// Loops over `range` in pieces of `size`, of which the last may be short.
    pub(super) fn in_pieces(
        &mut self,
        range: Range,
        size: i64,
        span: Span,
        body: impl FnOnce(&mut Self, Range) -> Block,
    ) -> Stmt {
        self.carrying_pieces(range, size, &mut [], span, |this, piece, _| body(this, piece))
    }

    /// The same, with `state` as for [`counted`](Self::counted).
    pub(super) fn carrying_pieces(
        &mut self,
        (lo, hi): Range,
        size: i64,
        state: &mut [Value],
        span: Span,
        body: impl FnOnce(&mut Self, Range, &mut [Value]) -> Block,
    ) -> Stmt {
        let values = &mut self.kernel.values;
        let rounded = (Poly::of(values, hi) - Poly::of(values, lo) + (size - 1).into()).value(values);
        let (zero, count) = (values.index(0), values.binary_int(BinOp::Div, rounded, size));
        Stmt::Loop(self.counted(("piece", zero, count), state, span, |this, piece, state| {
            let first = this.scaled_sum(lo, piece, size);
            let end = this.plus(first, size);
            let end = this.binary(BinOp::Min, end, hi);
            body(this, (first, end), state)
        }))
    }

    /// One of so many equal `parts` of a range, each a multiple of `grain`.
    pub(super) fn share_of(&mut self, (lo, hi): Range, (part, parts): (Value, Value), grain: i64) -> Range {
        let values = &mut self.kernel.values;
        let unit = values.binary_int(BinOp::Mul, parts, grain);
        let rounded = (Poly::of(values, hi) - Poly::of(values, lo) + Poly::of(values, unit) - 1.into()).value(values);
        let grains = values.binary(BinOp::Div, rounded, unit);
        let grains = values.binary_int(BinOp::Max, grains, 0);
        let length = values.binary_int(BinOp::Mul, grains, grain);
        let offset = values.binary(BinOp::Mul, part, length);
        let first = values.binary(BinOp::Add, lo, offset);
        let end = values.binary(BinOp::Add, first, length);
        (first, values.binary(BinOp::Min, end, hi))
    }

    pub(super) fn since(&self, at: Value, first: Value) -> Poly {
        Poly::of(&self.kernel.values, at) - Poly::of(&self.kernel.values, first)
    }
}

pub(super) fn only_if(cond: Value, then: Block, span: Span) -> Stmt {
    Stmt::If(If { cond, then, otherwise: Vec::new(), merges: Vec::new(), span })
}
