//! A segment as a kernel of its own, over the rows that it is told.

use super::Part;
use super::driver::{Lowering, Total};
use crate::build::when;
use loopmill_analysis::{Axis, Chain, Stage};
use loopmill_ir::{
    Access, ArrayId, BinOp, Block, Carried, Cmp, End, Kernel, Known, Loop, Rewriter, Scalar, ScalarParam, Stmt,
    Storage, Type, Value, Values, walk, walk_mut,
};
use loopmill_plan::mpi::{Layout, Nest, Segment};
use std::collections::BTreeSet;

/// A part, before all of the driver's arrays and values exist.
pub(super) struct Draft {
    segment: Segment,
    body: Block,
    /// The first row and the end; then the same for the rows that count.
    rows: [Value; 4],
    /// Further leaves of its own, with the driver's values for them.
    given: Vec<(Value, Value)>,
    sample: Known,
    totals: Vec<Total>,
}

impl Lowering<'_> {
    /// For a cascade, `time` has the driver's first step, its number of steps, and a typical such number.
    pub fn draft(&mut self, segment: &Segment, totals: &[Total], time: Option<(Value, Value, i64)>) -> Draft {
        let values = &mut self.kernel.values;
        let rows = ["first_row", "end_row", "first_counted", "end_counted"].map(|name| values.leaf(Type::I64, name));
        let [first, steps, step] = ["first_step", "steps", "step"].map(|name| values.leaf(Type::I64, name));
        let (zero, chain) = (values.index(0), segment.nests[0].of(self.analysis).0);
        let mut rewriter = Rewriter::default();
        chain.time.iter().for_each(|own| rewriter.bind(own.index, values.binary(BinOp::Add, first, step)));
        let slot = if time.is_some() { step } else { zero };
        let mut builder = Builder { values, layout: &self.split.layout, segment, totals, rows, slot };
        let stage = |nest: &Nest| builder.stage(nest.of(self.analysis), nest.axis, rewriter.clone());
        let mut body: Block = segment.nests.iter().flat_map(stage).collect();

        let (mut sample, mut given) = (self.analysis.sample.clone(), Vec::new());
        let mut typically = |leaf, value: i64| sample.set(leaf, Scalar::int(Type::I64, value.into()));
        let middle = (self.split.rows(self.analysis).unwrap_or(0) - self.thinnest.1).max(0) / 2;
        rows.iter().zip([0, self.thinnest.1].repeat(2)).for_each(|(&leaf, row)| typically(leaf, middle + row));
        if let Some((first_step, count, typical)) = time {
            let (end, carried, span) = (End::Before(steps), Vec::new(), chain.span);
            body = vec![Stmt::Loop(Loop { index: step, start: zero, end, carried, body, span })];
            given = vec![(first, first_step), (steps, count)];
            typically(first, 0);
            typically(steps, typical);
        }
        Draft { segment: segment.clone(), body, rows, given, sample, totals: totals.to_vec() }
    }
}

struct Builder<'a> {
    values: &'a mut Values,
    layout: &'a Layout,
    segment: &'a Segment,
    totals: &'a [Total],
    rows: [Value; 4],
    /// Of the totals.
    slot: Value,
}

impl Builder<'_> {
    fn is_among(&mut self, row: Value, first: Value, end: Value) -> Value {
        let (from, before) = (self.values.compare(Cmp::Le, first, row), self.values.compare(Cmp::Lt, row, end));
        self.values.binary(BinOp::And, from, before)
    }

    fn stage(&mut self, (chain, stage): (&Chain, &Stage), axis: usize, mut rewriter: Rewriter) -> Block {
        let mut cond = rewriter.value(self.values, stage.guard);
        let mut block = rewriter.block(self.values, &stage.setup);
        let (mut loops, mut row, mut body) = (Vec::new(), self.rows[0], stage.body.clone());
        let period = self.segment.cascade.as_ref().and_then(|cascade| cascade.period);
        for (at, &own) in stage.axes.iter().enumerate() {
            match own {
                Axis::Loop { index, mut start, mut bound } => {
                    let fresh = self.values.leaf_like(index);
                    rewriter.bind(index, fresh);
                    if at == axis {
                        row = fresh;
                        start = self.values.binary(BinOp::Max, start, self.rows[0]);
                        bound = self.values.binary(BinOp::Min, bound, self.rows[1]);
                    }
                    if let Some(period) = period.filter(|_| at == axis) {
                        (start, bound) = (self.rows[0], self.rows[1]);
                        let lapped = self.values.binary(BinOp::Add, row, period);
                        rewriter.bind(index, self.values.binary(BinOp::Rem, lapped, period));
                        self.unwrap(&mut body, (chain, stage), axis, row);
                    }
                    loops.push((fresh, start, bound));
                }
                Axis::Fixed(place) if at == axis => {
                    row = place;
                    let is_own = self.is_among(place, self.rows[0], self.rows[1]);
                    cond = self.values.binary(BinOp::And, cond, is_own);
                }
                _ => {}
            }
        }
        block.extend(self.nest(stage, (&loops, row), &body, rewriter));
        if self.values.int_of(cond) == Some(1) { block } else { vec![when(cond, block, stage.span)] }
    }

    /// On a ring, the written rows go on past either end, where the copy of an end has room for them.
    fn unwrap(&mut self, body: &mut Block, (chain, stage): (&Chain, &Stage), axis: usize, row: Value) {
        let is_written = |array: ArrayId| self.segment.written.contains(&array);
        let mut taps = stage.taps.iter().filter(|tap| is_written(chain.fields[tap.field].array));
        walk_mut(body, &mut |stmt| {
            if let Some(access) = stmt.access_mut().filter(|access| is_written(access.array))
                && let Some(reach) = taps.next().and_then(|tap| tap.reach[axis])
            {
                access.subscripts[self.layout[&access.array]] = self.values.binary_int(BinOp::Add, row, reach.lo);
            }
        });
    }

    /// `body` in `loops`, with its reductions gathered into their totals.
    fn nest(
        &mut self,
        stage: &Stage,
        (loops, row): (&[(Value, Value, Value)], Value),
        body: &Block,
        mut rewriter: Rewriter,
    ) -> Block {
        let of = |carried: &Carried| self.totals.iter().find(|total| total.carried.result == carried.result).copied();
        let totals: Vec<Total> = stage.reductions.iter().filter_map(|(carried, _)| of(carried)).collect();
        let place = |total: &Total| Access::new(total.array, vec![self.slot], stage.span);
        let leaves =
            |values: &mut Values| Vec::from_iter(totals.iter().map(|own| values.leaf_like(own.carried.current)));
        let before = leaves(self.values);
        // A cascade's steps begin from nothing, so that they need not wait for each other's totals.
        let is_cascade = self.segment.cascade.is_some();
        let begin = |(total, &before): (&Total, &Value)| match total.op.filter(|_| is_cascade) {
            Some(op) => self.values.constant(op.identity(self.values.ty(before))),
            None => before,
        };
        let mut states: Vec<Vec<Value>> = vec![totals.iter().zip(&before).map(begin).collect()];
        states.extend(loops.iter().map(|_| leaves(self.values)));
        let currents = &states[loops.len()];
        totals.iter().zip(currents).for_each(|(total, &current)| rewriter.bind(total.carried.current, current));
        let mut block = rewriter.block(self.values, body);
        let mut nexts: Vec<Value> =
            totals.iter().map(|total| rewriter.value(self.values, total.carried.next)).collect();
        let places: Vec<Access> = totals.iter().map(place).collect();
        if is_cascade {
            let counts = self.is_among(row, self.rows[2], self.rows[3]);
            nexts
                .iter_mut()
                .zip(currents)
                .for_each(|(next, &current)| *next = self.values.select(counts, *next, current));
        }
        for (depth, &(index, start, bound)) in loops.iter().enumerate().rev() {
            let results = leaves(self.values);
            let carry = |at: usize| Carried {
                initial: states[depth][at],
                current: states[depth + 1][at],
                next: nexts[at],
                result: results[at],
            };
            let (carried, end) = ((0..totals.len()).map(carry).collect(), End::Before(bound));
            block = vec![Stmt::Loop(Loop { index, start, end, carried, body: block, span: stage.span })];
            nexts = results;
        }
        for (((total, access), before), next) in totals.iter().zip(places).zip(before).zip(nexts) {
            let op = total.op.filter(|_| is_cascade);
            let load = Stmt::Load { result: before, access: access.clone() };
            block.insert(if op.is_some() { block.len() } else { 0 }, load);
            block.push(Stmt::Store { access, value: op.map_or(next, |op| op.combine(self.values, before, next)) });
        }
        block
    }
}

fn declared_in(block: &[Stmt]) -> BTreeSet<ArrayId> {
    let mut declared = BTreeSet::new();
    walk(block, &mut |stmt| declared.extend(if let Stmt::Declare(array) = stmt { Some(*array) } else { None }));
    declared
}

/// The arguments, and the local arrays that are not one cell's own.
pub(super) fn shared_arrays(driver: &Kernel, drafts: &[Draft]) -> Vec<ArrayId> {
    let mut shared = Kernel::touched_by(&driver.body);
    drafts.iter().for_each(|draft| shared.extend(&Kernel::touched_by(&draft.body) - &declared_in(&draft.body)));
    shared.extend(driver.argument_arrays());
    shared.extend(drafts.iter().flat_map(|draft| draft.segment.halos.keys()));
    shared.into_iter().filter(|&array| !matches!(driver[array].storage, Storage::Table(_))).collect()
}

impl Draft {
    pub fn finished(self, driver: &Kernel, shared: &[ArrayId], fixed: &Known) -> Part {
        let Self { segment, body, rows, mut given, sample, totals } = self;
        let mut kernel = Kernel { body: Vec::new(), arrays: driver.arrays.clone(), ..driver.clone() };
        let Kernel { values, arrays, .. } = &mut kernel;
        let mut compile_in = Rewriter::with(fixed.iter().map(|(leaf, value)| (leaf, values.constant(value))));
        let body = compile_in.block(values, &body);
        let mut used = Vec::new();
        for (array, id) in arrays.iter_mut().zip(driver.array_ids()) {
            array.shape.iter_mut().chain(&mut array.view).for_each(|own| *own = compile_in.value(values, *own));
            used.extend(array.shape.iter().chain(&array.view));
            array.open = false;
            if shared.contains(&id) {
                array.storage = Storage::Argument;
            }
        }
        let mut free = values.leaves(body.iter().flat_map(Stmt::all_operands).chain(used));
        walk(&body, &mut |stmt| stmt.defines().iter().for_each(|leaf| _ = free.remove(leaf)));
        free.retain(|leaf| !rows.contains(leaf) && given.iter().all(|own| own.0 != *leaf));
        given.extend(free.into_iter().map(|leaf| (leaf, leaf)));
        let param =
            |value| ScalarParam { name: values.name(value).unwrap_or_default().to_owned(), value, span: driver.span };
        kernel.scalars = rows.into_iter().chain(given.iter().map(|own| own.0)).map(param).collect();
        kernel.body = body;
        kernel.row_lengths.clear();
        debug_assert_eq!(kernel.verify(), Ok(()), "{kernel}");
        let mut own = Known::default();
        kernel
            .scalars
            .iter()
            .for_each(|param| sample.get(param.value).into_iter().for_each(|value| own.set(param.value, value)));
        let totals = totals.iter().map(|total| (total.array, total.op)).collect();
        Part { segment, kernel, arguments: given.iter().map(|own| own.1).collect(), sample: own, totals }
    }
}
