//! How many threads a nest gets. Where the sizes are free, that grows with its work, up to what the caller allows.

use super::Lowering;
use loopmill_affine::Frame;
use loopmill_ir::{BinOp, Cmp, Known, Rewriter, Scalar, Stmt, Type, Value, Values};

impl Lowering<'_> {
    /// For the statements of `block`, which the plan gave so many `threads`, and whose work is `worth` so many.
    pub(super) fn team(&mut self, threads: u32, worth: Option<f64>, block: &[Stmt]) -> Value {
        let (values, known) = (&mut self.kernel.values, &self.analysis.sizes.known);
        let Some((worth, allowed)) = worth.zip(self.allowed_threads).filter(|_| threads > 1) else {
            return values.index(threads.into());
        };
        let mut counter = Counter { values, known, middles: Rewriter::default() };
        for frame in &self.scope {
            if let Frame::Loop { index, start, bound: Some(bound) } = *frame {
                counter.trips(index, start, bound);
            }
        }
        let work = counter.work(block);
        let sample = values.evaluate(work, known).map_or(1.0, Scalar::as_f64).max(1.0);
        let scale = double(values, worth / sample);
        let wanted = values.binary(BinOp::Mul, work, scale);
        at_most(values, wanted, allowed)
    }
}

/// The whole part of the `F64` `wanted`, but at least 1, and at most `allowed`.
pub(super) fn at_most(values: &mut Values, wanted: Value, allowed: Value) -> Value {
    let most = values.cast(allowed, Type::F64);
    let is_fewer = values.compare(Cmp::Lt, wanted, most);
    let count = values.select(is_fewer, wanted, most);
    let count = values.cast(count, Type::I64);
    values.binary_int(BinOp::Max, count, 1)
}

pub(super) fn double(values: &mut Values, number: f64) -> Value {
    values.constant(Scalar::float(Type::F64, number))
}

struct Counter<'a> {
    values: &'a mut Values,
    known: &'a Known,
    /// Puts each index at its middle trip.
    middles: Rewriter,
}

impl Counter<'_> {
    /// As an `F64`, if the scalars tell.
    fn trips(&mut self, index: Value, start: Value, bound: Value) -> Option<Value> {
        let [start, bound] = [start, bound].map(|end| self.middles.value(self.values, end));
        let trips = self.values.binary(BinOp::Sub, bound, start);
        self.values.evaluate(trips, self.known)?;
        let half = self.values.binary_int(BinOp::Div, trips, 2);
        self.middles.bind(index, self.values.binary(BinOp::Add, start, half));
        let trips = self.values.binary_int(BinOp::Max, trips, 0);
        Some(self.values.cast(trips, Type::F64))
    }

    /// The statements that run, as an `F64`.
    fn work(&mut self, block: &[Stmt]) -> Value {
        let mut all = double(self.values, block.len() as f64);
        for stmt in block {
            let trips = stmt.as_loop().and_then(|looped| self.trips(looped.index, looped.start, looped.bound()?));
            for inner in stmt.blocks() {
                let each = self.work(inner);
                let own = trips.map_or(each, |trips| self.values.binary(BinOp::Mul, trips, each));
                all = self.values.binary(BinOp::Add, all, own);
            }
        }
        all
    }
}
