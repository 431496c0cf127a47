//! What a stage computes for one word of cells, as values of its window and its position.

use super::Moment;
use super::lags::{Builder, Row};
use super::legal::is_streamed;
use loopmill_affine::Poly;
use loopmill_analysis::{Axis, Reach, Stage, Tap};
use loopmill_ir::{BinOp, Cmp, Diagnostic, Rewriter, Stmt, Type, UnOp, Value, Values};
use std::collections::{BTreeMap, BTreeSet};

pub(super) struct Cells {
    /// `I32` leaves for the first lane's x, y and z.
    pub position: [Value; 3],
    /// A leaf for each field, row, and cell from the start of the word that holds the row's first.
    pub window: BTreeMap<(usize, Row, i64), Value>,
    /// For each field that the stage writes, each lane's value afterwards.
    pub written: BTreeMap<usize, Vec<Value>>,
    /// For each lane, whether it lies in the stage's domain.
    pub inside: Vec<Value>,
    /// For each reduction, what all lanes add.
    pub terms: Vec<Value>,
}

/// One lane as its statements are followed.
struct Lane<'a, 'b, 'c> {
    builder: &'c mut Builder<'a, 'b>,
    stage: &'c Stage,
    window: &'c mut BTreeMap<(usize, Row, i64), Value>,
    lane: i64,
    rewriter: Rewriter,
    /// What it has stored so far.
    own: BTreeMap<usize, Value>,
}

impl Cells {
    /// The `fresh` fields have no version yet, and need none.
    pub fn of(
        builder: &mut Builder,
        stage: &Stage,
        moment: &Moment,
        runs: Value,
        fresh: &BTreeSet<usize>,
    ) -> Result<Self, Diagnostic> {
        let position = ["x", "y", "z"].map(|name| builder.lowering.kernel.values.leaf(Type::I32, name));
        let (mut window, mut written, mut inside) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new(), Vec::new());
        let mut terms = vec![Vec::new(); stage.reductions.len()];
        let ops =
            || stage.reductions.iter().filter_map(|(carried, own)| Some((carried, own.op?, own.op?.identity(own.ty))));
        for lane in 0..builder.lanes {
            let (rewriter, own) = (moment.rewriter.clone(), BTreeMap::new());
            let mut this = Lane { builder, stage, window: &mut window, lane, rewriter, own };
            let is_inside = this.enter(position);
            for (carried, _, identity) in ops() {
                let identity = this.values().constant(identity);
                this.rewriter.bind(carried.current, identity);
            }
            let always = this.values().bool(true);
            this.follow(&stage.body, always);
            let counts = this.values().binary(BinOp::And, runs, is_inside);
            for (field, new) in this.own.clone() {
                let old = if fresh.contains(&field) { new } else { this.neighbour(field, (0, 0), 0) };
                written.entry(field).or_default().push(this.values().select(counts, new, old));
            }
            for ((carried, _, identity), terms) in ops().zip(&mut terms) {
                let (term, identity) = (this.rewritten(carried.next), this.values().constant(identity));
                terms.push(this.values().select(counts, term, identity));
            }
            inside.push(is_inside);
        }
        let values = &mut builder.lowering.kernel.values;
        let mut terms: Vec<Value> =
            ops().zip(terms).map(|((_, op, _), terms)| tree(&terms, &mut |a, b| op.combine(values, a, b))).collect();
        for value in written.values_mut().flatten().chain(&mut inside).chain(&mut terms) {
            *value = builder.lowering.built(*value, stage.span)?;
        }
        Ok(Self { position, window, written, inside, terms })
    }
}

fn tree(terms: &[Value], combine: &mut impl FnMut(Value, Value) -> Value) -> Value {
    if let [only] = terms {
        return *only;
    }
    let (low, high) = terms.split_at(terms.len() / 2);
    let (low, high) = (tree(low, combine), tree(high, combine));
    combine(low, high)
}

impl Lane<'_, '_, '_> {
    fn values(&mut self) -> &mut Values {
        &mut self.builder.lowering.kernel.values
    }

    fn rewritten(&mut self, value: Value) -> Value {
        self.rewriter.value(&mut self.builder.lowering.kernel.values, value)
    }

    /// Binds the stage's indices, and gives whether the lane lies in its domain.
    fn enter(&mut self, position: [Value; 3]) -> Value {
        let (rank, extents, lane) = (self.builder.chain.rank, self.builder.extents, self.lane);
        let values = &mut self.builder.lowering.kernel.values;
        let (mut carry, mut inside) = (values.int(Type::I32, lane), values.bool(true));
        for (at, axis) in self.stage.axes.iter().rev().enumerate() {
            let mut coordinate = values.binary(BinOp::Add, position[at], carry);
            if at + 1 < rank && lane > 0 {
                let extent = values.cast(extents[at], Type::I32);
                let (wraps, wrapped) =
                    (values.compare(Cmp::Le, extent, coordinate), values.binary(BinOp::Sub, coordinate, extent));
                (coordinate, carry) = (values.select(wraps, wrapped, coordinate), values.cast(wraps, Type::I32));
            }
            let (start, bound) = match *axis {
                Axis::Loop { index, start, bound } => {
                    self.rewriter.bind(index, values.cast(coordinate, Type::I64));
                    (start, bound)
                }
                other => other.coordinate().map_or((inside, inside), |at| (at, values.binary_int(BinOp::Add, at, 1))),
            };
            let [start, bound] = [start, bound].map(|end| {
                let end = values.binary_int(BinOp::Max, end, 0);
                let end = values.binary_int(BinOp::Min, end, i32::MAX.into());
                values.cast(end, Type::I32)
            });
            for holds in [values.compare(Cmp::Le, start, coordinate), values.compare(Cmp::Lt, coordinate, bound)] {
                inside = values.binary(BinOp::And, inside, holds);
            }
        }
        inside
    }

    fn follow(&mut self, block: &[Stmt], when: Value) {
        let (chain, stage) = (self.builder.chain, self.stage);
        for stmt in block {
            let tap = stage.taps.iter().filter(|tap| is_streamed(chain, tap)).find(|tap| match stmt {
                Stmt::Load { result, .. } => tap.loaded == Some(*result),
                Stmt::Store { access, .. } => {
                    chain.fields[tap.field].array == access.array && tap.subscripts == access.subscripts
                }
                _ => false,
            });
            match (stmt, tap) {
                (Stmt::Load { result, .. }, Some(tap)) => {
                    let loaded = self.load(tap, &mut Vec::new());
                    self.rewriter.bind(*result, loaded);
                }
                (Stmt::Store { value, .. }, Some(tap)) => {
                    let new = self.rewritten(*value);
                    let old = if self.values().int_of(when) == Some(1) { new } else { self.seen(tap.field, (0, 0), 0) };
                    let stored = self.values().select(when, new, old);
                    self.own.insert(tap.field, stored);
                }
                (Stmt::If(branch), _) => {
                    let cond = self.rewritten(branch.cond);
                    for (holds, arm) in
                        [(cond, &branch.then), (self.values().unary(UnOp::Not, cond), &branch.otherwise)]
                    {
                        let when = self.values().binary(BinOp::And, when, holds);
                        self.follow(arm, when);
                    }
                    for merge in &branch.merges {
                        let (then, otherwise) = (self.rewritten(merge.then), self.rewritten(merge.otherwise));
                        let chosen = self.values().select(cond, then, otherwise);
                        self.rewriter.bind(merge.result, chosen);
                    }
                }
                _ => {}
            }
        }
    }

    /// The element of `tap`, given its `offsets` along the first axes. A clamped one is chosen among its neighbours.
    fn load(&mut self, tap: &Tap, offsets: &mut Vec<i64>) -> Value {
        let (axis, rank) = (offsets.len(), self.builder.chain.rank);
        if axis == rank {
            let back = |steps: usize| rank.checked_sub(steps).map_or(0, |axis| offsets[axis]);
            return self.seen(tap.field, (back(3), back(2)), back(1));
        }
        let (reach, subscript) =
            (tap.reach[axis].unwrap_or(Reach::HERE), tap.subscripts[tap.subscripts.len() - rank + axis]);
        let coordinate = self.stage.axes[axis].coordinate().unwrap_or(subscript);
        let offset = (Poly::of(self.values(), subscript) - Poly::of(self.values(), coordinate)).value(self.values());
        let (offset, mut chosen) = (self.rewritten(offset), None);
        for by in reach.lo..=reach.hi {
            offsets.push(by);
            let (candidate, values) = (self.load(tap, offsets), self.values());
            offsets.pop();
            let by = values.index(by);
            let is_it = values.compare(Cmp::Eq, offset, by);
            chosen = Some(chosen.map_or(candidate, |other| values.select(is_it, candidate, other)));
        }
        chosen.unwrap_or(offset)
    }

    fn seen(&mut self, field: usize, row: Row, column: i64) -> Value {
        let stored = self.own.get(&field).copied().filter(|_| (row, column) == ((0, 0), 0));
        stored.unwrap_or_else(|| self.neighbour(field, row, column))
    }

    fn neighbour(&mut self, field: usize, row: Row, column: i64) -> Value {
        let rest = self.builder.distance(row).1;
        match self.values().int_of(rest) {
            Some(rest) => self.shifted((field, row, self.lane + column + rest), (None, 0)),
            None => self.shifted((field, row, self.lane + column), (Some(rest), (self.builder.lanes - 1).ilog2() + 1)),
        }
    }

    /// The cell that lies the low `bits` of `rest` after `place`. Where rows end within words, this turns the lanes.
    fn shifted(&mut self, place: (usize, Row, i64), (rest, bits): (Option<Value>, u32)) -> Value {
        let (Some(by), 1..) = (rest, bits) else {
            let array = &self.builder.lowering.analysis.kernel[self.builder.chain.fields[place.0].array];
            let values = &mut self.builder.lowering.kernel.values;
            return *self.window.entry(place).or_insert_with(|| values.leaf(array.element, &array.name));
        };
        let step = 1 << (bits - 1);
        let [near, far] = [0, step].map(|more| self.shifted((place.0, place.1, place.2 + more), (rest, bits - 1)));
        let values = self.values();
        let (bit, zero) = (values.binary_int(BinOp::And, by, step), values.index(0));
        let is_set = values.compare(Cmp::Ne, bit, zero);
        values.select(is_set, far, near)
    }
}
