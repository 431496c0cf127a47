//! Puts a cascade together: how far each stage lags, and the line buffers that bring it its rows.

use super::cells::Cells;
use super::design::{Cascade, Flow, Gather, Instance, Line, Transfer};
use super::legal::{is_scratch, is_streamed, refusal};
use super::{Lowering, Moment, Streamed};
use loopmill_affine::Poly;
use loopmill_analysis::{Axis, Chain, ReduceOp, Stage};
use loopmill_ir::{BinOp, Block, Cmp, Diagnostic, Fault, Require, Span, Stmt, Type, UnOp, Value};
use std::collections::{BTreeMap, BTreeSet};

/// What `lm_line` takes at least.
const SHORTEST_LINE: i64 = 3;
const LONGEST_LINE: i64 = 1 << 22;
/// Coordinates and counts are 32-bit numbers, with room for lags.
const MOST_CELLS: i64 = 1 << 30;

/// A row of a window: how many planes and rows it lies from the cell's own.
pub(super) type Row = (i64, i64);

#[derive(Clone)]
struct Version {
    cells: Vec<Value>,
    lag: Poly,
}

pub(super) struct Builder<'a, 'b> {
    pub lowering: &'a mut Lowering<'b>,
    pub chain: &'a Chain,
    pub lanes: i64,
    steps: u32,
    /// The cells of a row, and the rows of a plane. An axis that the grid lacks is the slowest, and has no end.
    pub extents: [Value; 2],
    newest: BTreeMap<usize, Version>,
    sources: BTreeMap<usize, Version>,
    /// What the last stage to write each field makes, and the lanes of that to store.
    sinks: BTreeMap<usize, (Version, Vec<Value>)>,
    stages: Vec<Instance>,
    lag: Poly,
    /// What must hold of the sizes, each with the value to report.
    needs: Vec<(Value, Value)>,
}

impl<'a, 'b> Builder<'a, 'b> {
    pub fn new(lowering: &'a mut Lowering<'b>, chain: &'a Chain, streamed: &Streamed, inner: Vec<Value>) -> Self {
        let endless = lowering.kernel.values.index(MOST_CELLS);
        let extents = [1, 2].map(|back| {
            inner
                .len()
                .checked_sub(back)
                .map_or(endless, |at| lowering.as_built.value(&mut lowering.kernel.values, inner[at]))
        });
        let (newest, sources, sinks, stages, lag, needs) = Default::default();
        Self {
            lowering,
            chain,
            lanes: streamed.lanes.into(),
            steps: streamed.steps,
            extents,
            newest,
            sources,
            sinks,
            stages,
            lag,
            needs,
        }
    }

    fn poly(&self, value: Value) -> Poly {
        Poly::of(&self.lowering.kernel.values, value)
    }

    fn value(&mut self, poly: &Poly) -> Value {
        let value = poly.value(&mut self.lowering.kernel.values);
        self.lowering.as_built.value(&mut self.lowering.kernel.values, value)
    }

    pub fn leaves(&mut self, ty: Type, name: &str) -> Vec<Value> {
        (0..self.lanes).map(|_| self.lowering.kernel.values.leaf(ty, name)).collect()
    }

    fn leaves_for(&mut self, field: usize) -> Vec<Value> {
        let array = &self.lowering.analysis.kernel[self.chain.fields[field].array];
        self.leaves(array.element, &array.name)
    }

    /// `cells`, which are not negative, in whole words.
    fn in_words(&mut self, cells: &Poly) -> Poly {
        let (cells, lanes) = (self.value(cells), self.lanes);
        let values = &mut self.lowering.kernel.values;
        let words = match lanes {
            1 => cells,
            _ if lanes.count_ones() == 1 => values.binary_int(BinOp::Shr, cells, lanes.ilog2().into()),
            _ => {
                let narrow = values.cast(cells, Type::U32);
                let words = values.binary_int(BinOp::Div, narrow, lanes);
                values.cast(words, Type::I64)
            }
        };
        self.poly(words)
    }

    /// How far `row` lies along the stream: whole words, and the cells that are left over.
    pub fn distance(&mut self, row: Row) -> (Poly, Value) {
        let cells = (self.poly(self.extents[1]) * row.0.into() + row.1.into()) * self.poly(self.extents[0]);
        let words = match row >= (0, 0) {
            true => self.in_words(&cells),
            false => -self.in_words(&(Poly::from(self.lanes - 1) - cells.clone())),
        };
        let rest = cells - words.clone() * self.lanes.into();
        (words, self.value(&rest))
    }

    fn need_within(&mut self, value: Value, (least, most): (i64, i64), span: Span) -> Result<(), Diagnostic> {
        let values = &mut self.lowering.kernel.values;
        let [low, high] = [least, most].map(|end| values.index(end));
        let (above, below) = (values.compare(Cmp::Le, low, value), values.compare(Cmp::Le, value, high));
        let need = (values.binary(BinOp::And, above, below), value);
        self.needs.extend((!self.needs.contains(&need)).then_some(need));
        match values.evaluate_int(need.0, &self.lowering.analysis.sizes.known) {
            Some(1) => Ok(()),
            _ => Err(refusal(span, "its rows are too short for so many lanes, or too long for a line buffer")),
        }
    }

    fn line(&mut self, field: usize, from: &Version, lag: Poly, span: Span) -> Result<(Line, Version), Diagnostic> {
        let delay = lag.clone() - from.lag.clone();
        let (cycles, to) = (self.value(&delay), self.leaves_for(field));
        let room = match delay.as_constant() {
            Some(0..) => None,
            _ => {
                let planned = self.lowering.kernel.values.evaluate_int(cycles, &self.lowering.analysis.sizes.known);
                let room = (planned.unwrap_or(0).clamp(512, LONGEST_LINE) as u32).next_power_of_two();
                self.need_within(cycles, (SHORTEST_LINE, room.into()), span)?;
                Some(room)
            }
        };
        Ok((Line { from: from.cells.clone(), to: to.clone(), cycles, room }, Version { cells: to, lag }))
    }

    /// Adds `stage` behind all others.
    pub fn add(&mut self, stage: &Stage, moment: &mut Moment, runs: Value) -> Result<(), Diagnostic> {
        let unread =
            |field: &usize| !self.newest.contains_key(field) && is_scratch(self.lowering.analysis, self.chain, *field);
        let fresh: BTreeSet<usize> = stage.taps.iter().map(|tap| tap.field).filter(unread).collect();
        let made = Cells::of(self, stage, moment, runs, &fresh)?;
        let ahead = made.window.keys().map(|place| place.2.div_euclid(self.lanes)).fold(0, i64::max);
        let rows: BTreeSet<(usize, Row)> = made.window.keys().map(|place| (place.0, place.1)).collect();
        let lead = rows.iter().map(|own| own.1).fold((0, 0), Row::max);
        let lag = self.lag.clone() + self.distance(lead).0 + ahead.into();
        let (mut lines, mut window, mut last) = (Vec::new(), Vec::new(), BTreeMap::new());
        for &(field, row) in rows.iter().rev() {
            let own = lag.clone() - self.distance(row).0 - ahead.into();
            if !self.newest.contains_key(&field) {
                let source = Version { cells: self.leaves_for(field), lag: own.clone() };
                self.sources.insert(field, source.clone());
                self.newest.insert(field, source);
            }
            let from: Version = last.remove(&field).unwrap_or_else(|| self.newest[&field].clone());
            let (line, version) = self.line(field, &from, own, stage.span)?;
            for (&(.., column), &leaf) in made.window.range((field, row, i64::MIN)..(field, row, i64::MAX)) {
                let (word, lane) = (column.div_euclid(self.lanes), column.rem_euclid(self.lanes));
                window.push((leaf, version.cells[lane as usize], (ahead - word) as u32));
            }
            lines.push(line);
            last.insert(field, version);
        }
        // A later stage cannot need a cell sooner than this one does, so it may take it from here.
        self.newest.extend(last.into_iter().filter(|own| rows.iter().all(|row| row.0 != own.0 || row.1 == (0, 0))));

        let (mut results, mut flowing) = (Vec::new(), BTreeSet::from(made.position));
        flowing.extend(made.window.values());
        let mut leaving = |this: &mut Self, values: &[Value]| -> Vec<Value> {
            let leaves: Vec<Value> = values.iter().map(|&value| this.lowering.kernel.values.leaf_like(value)).collect();
            results.extend(leaves.iter().copied().zip(values.iter().copied()));
            leaves
        };
        let written: Vec<_> = made.written.iter().map(|(&field, cells)| (field, leaving(self, cells))).collect();
        let scratch: Vec<usize> =
            made.written.keys().copied().filter(|&own| is_scratch(self.lowering.analysis, self.chain, own)).collect();
        let (mask, terms) =
            (leaving(self, if scratch.is_empty() { &[] } else { &made.inside }), leaving(self, &made.terms));
        let (cycles, length) = self.lowering.flowing(&flowing, &results.iter().map(|own| own.1).collect::<Vec<_>>());
        self.lag = lag.clone() + i64::from(length).into();
        let all = vec![self.lowering.kernel.values.bool(true); self.lanes as usize];
        for (field, cells) in written {
            let version = Version { cells, lag: self.lag.clone() };
            self.sinks
                .insert(field, (version.clone(), if scratch.contains(&field) { mask.clone() } else { all.clone() }));
            self.newest.insert(field, version);
        }
        let mut gathers = Vec::new();
        for ((carried, reduction), term) in stage.reductions.iter().zip(terms) {
            let gather = self.gather(reduction.op.expect("only what may be reordered is streamed"), term);
            moment.totals.insert(carried.result, (gather.op, gather.total));
            gathers.push(gather);
        }
        let (span, lag, position) = (stage.span, self.value(&lag), made.position);
        self.stages.push(Instance { span, lag, position, lines, window, cycles, length, results, gathers });
        if self.chain.rank > 1 {
            self.need_within(self.extents[0], (self.lanes, MOST_CELLS), span)?;
        }
        let cells = self.cells();
        self.need_within(cells, (0, MOST_CELLS), span)
    }

    fn gather(&mut self, op: ReduceOp, term: Value) -> Gather {
        let values = &mut self.lowering.kernel.values;
        let [a, b, total] = [(); 3].map(|()| values.leaf_like(term));
        let sum = op.combine(values, b, a);
        let (cycles, latency) = self.lowering.flowing(&BTreeSet::from([a, b]), &[sum]);
        let circles = self.value(&(self.lag.clone() + i64::from(latency).into()));
        Gather { op, term, operands: [a, b], sum, cycles, latency, circles, total }
    }

    /// From the grid's start to the end of the last plane that any stage touches.
    fn cells(&mut self) -> Value {
        let (chain, values) = (self.chain, &mut self.lowering.kernel.values);
        let mut planes = values.index(0);
        for stage in &chain.stages {
            let reaches = stage.taps.iter().filter(|tap| is_streamed(chain, tap)).filter_map(|tap| tap.reach[0]);
            let (end, more) = match stage.axes[0] {
                Axis::Loop { bound, .. } => (bound, 0),
                other => (other.coordinate().unwrap_or(planes), 1),
            };
            let end = values.binary_int(BinOp::Add, end, more + reaches.map(|reach| reach.hi).fold(0, i64::max));
            planes = values.binary(BinOp::Max, planes, end);
        }
        let cells = self.extents[..chain.rank - 1]
            .iter()
            .fold(planes, |cells, &extent| values.binary(BinOp::Mul, cells, extent));
        self.lowering.as_built.value(values, cells)
    }

    fn transfer(&mut self, field: usize, cells: Value, is_last: Value) -> Transfer {
        let (own, analysis) = (&self.chain.fields[field], self.lowering.analysis);
        let (array, components) = (&analysis.kernel[own.array], own.axes.len() - self.chain.rank);
        let product =
            |this: &Self, extents: &[Value]| extents.iter().fold(Poly::from(1), |all, &own| all * this.poly(own));
        let places = own.component[..components].iter().enumerate();
        let first = places.fold(Poly::default(), |first, (at, own)| {
            first + product(self, &array.view[at..]) * own.unwrap_or(0).into()
        });
        let length =
            if components == 0 { product(self, &array.shape) } else { product(self, &array.view[components - 1..]) };
        let left = product(self, &array.shape) - first.clone();
        let [first, length, left] = [first, length, left].map(|poly| self.value(&poly));
        let values = &mut self.lowering.kernel.values;
        let count = [length, left].into_iter().fold(cells, |count, most| values.binary(BinOp::Min, count, most));
        let count = values.binary_int(BinOp::Max, count, 0);
        let is_last = self.lowering.as_built.value(values, is_last);
        let (skipped, none) = (values.unary(UnOp::Not, is_last), values.index(0));
        let stored = if self.sources.contains_key(&field) { count } else { values.select(skipped, none, count) };
        let (source, sink) = (self.sources.get(&field).cloned(), self.sinks.get(&field).cloned());
        let mut flow = |count, version: Version| Flow { count, lag: self.value(&version.lag), cells: version.cells };
        let sink = sink.map(|(version, mask)| (flow(stored, version), mask));
        Transfer { array: own.array, first, source: source.map(|source| flow(count, source)), sink }
    }

    /// The pass, and the checks that the sizes suit it. Scratch fields are stored only by the pass that `is_last`.
    pub fn finish(mut self, is_last: Value) -> (Cascade, Block) {
        let (cells, fields, span) = (self.cells(), self.newest.keys().copied().collect::<Vec<_>>(), self.chain.span);
        let transfers = fields.into_iter().map(|field| self.transfer(field, cells, is_last)).collect();
        let latency =
            self.stages.iter().flat_map(|own| &own.gathers).map(|own| i64::from(own.latency)).fold(0, i64::max);
        let folds = self.in_words(&(self.poly(cells) + (self.lanes - 1).into())) + self.lag.clone() + latency.into();
        let [folds, ends] = [folds.clone(), folds + (latency * (latency + 1) + 1).into()].map(|poly| self.value(&poly));
        let check = |&(holds, detail)| Stmt::Require(Require { holds, fault: Fault::Unsuited, detail, span });
        let (lanes, depth) = (self.lanes as u32, self.steps * self.chain.sweeps() as u32);
        let cascade =
            Cascade { span, lanes, depth, extents: self.extents, transfers, stages: self.stages, folds, ends };
        (cascade, self.needs.iter().map(check).collect())
    }
}
