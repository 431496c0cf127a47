//! The launches of a stream's passes, and which copy of each field they find it in.

use super::Lowering;
use super::number::Number;
use super::stream::Streaming;
use crate::build::{defining, when};
use crate::dense::over;
use loopmill_analysis::Chain;
use loopmill_ir::{BinOp, Block, Cmp, Rewriter, Type, Value, walk};
use loopmill_plan::gpu::stream::{Itinerary, Legs, Pass, Visit};

/// Some visits, made so many `times` in a row.
pub(super) struct Lap {
    visits: Vec<Visit>,
    times: Value,
    /// Of each time.
    steps: i64,
}

/// The steps that are done, and how often each field has moved.
#[derive(Clone)]
pub(super) struct Progress {
    steps: Number,
    pub moves: Vec<Number>,
}

impl Lap {
    fn new(visits: &[Visit], times: Value, steps: i64) -> Self {
        Self { visits: visits.to_vec(), times, steps }
    }
}

impl Progress {
    pub fn none(fields: usize) -> Self {
        Self { steps: 0.into(), moves: vec![0.into(); fields] }
    }

    /// After `visits` of so many `steps` were made so many `times`.
    fn after(&self, passes: &[Pass], (visits, steps): (&[Visit], i64), times: Number) -> Self {
        let moves = self.moves.iter().enumerate().map(|(field, before)| {
            let outputs = visits.iter().flat_map(|visit| &passes[visit.pass].outputs);
            before.clone() + times.clone() * outputs.filter(|own| own.moves && own.field == field).count() as i64
        });
        Self { moves: moves.collect(), steps: self.steps.clone() + times * steps }
    }

    pub fn after_all(self, passes: &[Pass], laps: &[Lap]) -> Self {
        laps.iter().fold(self, |before, lap| before.after(passes, (&lap.visits, lap.steps), lap.times.into()))
    }
}

impl Lowering<'_> {
    pub(super) fn laps_of_itinerary(&mut self, itinerary: &Itinerary) -> Vec<Lap> {
        let [cycles, once] = [itinerary.cycles, 1].map(|times| self.design.kernel.values.index(times));
        let skipped = itinerary.cycles * itinerary.steps_a_cycle;
        let tail: Vec<_> = itinerary.tail.iter().map(|own| Visit { step: own.step - skipped, ..own.clone() }).collect();
        vec![Lap::new(&itinerary.cycle, cycles, itinerary.steps_a_cycle), Lap::new(&tail, once, 0)]
    }

    pub(super) fn laps_of_legs(&mut self, chain: &Chain, legs: &Legs, steps: Value) -> Vec<Lap> {
        let endings = self.endings(chain, &legs.guards, steps);
        let (values, mut laps) = (&mut self.design.kernel.values, Vec::new());
        let mut left = endings.iter().fold(steps, |whole, &ending| values.binary(BinOp::Sub, whole, ending));
        for leg in &legs.legs {
            let times = Number::of(left) / leg.steps;
            left = values.binary_int(BinOp::Rem, left, leg.steps);
            let ends_here = (Number::from(1) - left).max(0).min(times.clone());
            laps.push(Lap::new(&leg.visits, (times - ends_here.clone()).value(values), leg.steps));
            laps.push(Lap::new(&leg.at_the_end, ends_here.value(values), leg.steps));
        }
        laps.extend(legs.endings.iter().zip(endings).map(|(visits, times)| Lap::new(visits, times, 1)));
        // Three copies bring a field home after any number of moves but one.
        let (moves, one) = (Progress::none(chain.fields.len()).after_all(&legs.passes, &laps).moves, values.index(1));
        for (field, back) in &legs.returns {
            let moves = moves[*field].value(values);
            let is_stranded = values.compare(Cmp::Eq, moves, one);
            laps.push(Lap::new(std::slice::from_ref(back), values.cast(is_stranded, Type::I64), 0));
        }
        laps
    }

    /// For each of the `guards`, 1 if it is the first that fails in the last step, and else 0.
    fn endings(&mut self, chain: &Chain, guards: &[Value], steps: Value) -> Vec<Value> {
        let Some(time) = &chain.time else { return Vec::new() };
        let values = &mut self.design.kernel.values;
        let ([zero, one], mut endings) = ([0, 1].map(|own| values.index(own)), Vec::new());
        let (has_none, is_short) = (values.compare(Cmp::Eq, steps, zero), values.compare(Cmp::Le, steps, one));
        let (mut so_far, always) = (values.compare(Cmp::Ne, steps, zero), values.bool(true));
        for &guard in guards {
            let values = &mut self.design.kernel.values;
            let [first, before_last, last] = [0.into(), Number::of(steps) - 2, Number::of(steps) - 1].map(|step| {
                let index = (step + time.start).value(values);
                Rewriter::with([(time.index, index)]).value(values, guard)
            });
            // It changes at most once.
            let until_last = values.binary(BinOp::And, first, before_last);
            let may_hold = values.binary(BinOp::Or, so_far, has_none);
            let needs = [values.binary(BinOp::Or, is_short, until_last), values.select(last, may_hold, always)];
            let ending = values.select(last, zero, one);
            let ending = values.select(so_far, ending, zero);
            so_far = values.binary(BinOp::And, so_far, last);
            needs.into_iter().for_each(|holds| self.assume(holds));
            endings.push(self.fix(ending));
        }
        endings
    }

    /// The stream's passes are the functions from `first` on.
    pub(super) fn run_laps(&mut self, streaming: &Streaming, laps: &[Lap], first: usize, host: &mut Block) {
        let (mut progress, span) = (Progress::none(streaming.homes.len()), self.design.functions[first].span);
        for lap in laps {
            let (index, start) = (self.design.kernel.values.leaf(Type::I64, "lap"), self.design.kernel.values.index(0));
            let after = |times: Value| progress.after(&streaming.passes, (&lap.visits, lap.steps), times.into());
            let body = self.visits(streaming, lap, &after(index), first);
            host.push(over(index, (start, lap.times), body, span));
            progress = after(lap.times);
        }
    }

    /// Launches the one pass that computes. The one that moves back runs after the loop `around`, if it is needed.
    pub(super) fn alternate(
        &mut self,
        streaming: &Streaming,
        tail: &Lap,
        around: Value,
        first: usize,
        host: &mut Block,
    ) {
        let mut range = None;
        walk(&self.analysis.kernel.body, &mut |stmt| {
            let looped = stmt.as_loop().filter(|own| own.index == around);
            range = looped.and_then(|own| Some((own.start, own.bound()?))).or(range);
        });
        let (start, bound) = range.expect("the plan alternates only in a counted loop");
        let (there, back) = tail.visits.split_at(1);
        let (none, span) = (Progress::none(streaming.homes.len()), self.design.functions[first].span);
        let [done, once] =
            [Number::of(around) - start, 1.into()].map(|times| none.after(&streaming.passes, (there, 0), times));
        host.extend(self.visits(streaming, &Lap::new(there, tail.times, 0), &done, first));
        let back = self.visits(streaming, &Lap::new(back, tail.times, 0), &once, first);
        let values = &mut self.design.kernel.values;
        let (left_over, one) = (((Number::of(bound) - start) % 2).value(values), values.index(1));
        self.returns.push(when(values.compare(Cmp::Eq, left_over, one), back, span));
    }

    /// The launches of one time through `lap`.
    fn visits(&mut self, streaming: &Streaming, lap: &Lap, before: &Progress, first: usize) -> Block {
        let (mut block, span) = (Vec::new(), self.design.functions[first].span);
        for (at, visit) in lap.visits.iter().enumerate() {
            let values = &mut self.design.kernel.values;
            let mut leaves = vec![(streaming.steps_done, (before.steps.clone() + visit.step).value(values))];
            let ends = [at, at + 1].map(|done| before.after(&streaming.passes, (&lap.visits[..done], 0), 1.into()));
            for (field, home) in streaming.fields(visit.pass).into_iter().map(|own| (own, &streaming.homes[own])) {
                let [from, to] = ends.each_ref().map(|own| self.copy_after(own.moves[field].clone(), home.has_three));
                let kept = self.design.kernel.values.bool(visit.kept.contains(&field));
                leaves.extend([(home.from, from), (home.to, to), (home.kept, kept)]);
            }
            let (set, launch) =
                (defining(&mut self.design.kernel.values, leaves, span), self.launch(first + visit.pass));
            // A scope of its own, since every visit defines the same leaves.
            let (cond, then) = (self.design.kernel.values.bool(true), set.into_iter().chain([launch]).collect());
            block.push(when(cond, then, span));
        }
        block
    }

    /// The copy that holds a field after so many `moves`. With three copies, an odd number of moves ends at home.
    fn copy_after(&mut self, moves: Number, has_three: Value) -> Value {
        let values = &mut self.design.kernel.values;
        let [made, two, of_two, early, later] =
            [moves.clone(), 2.into(), moves.clone() % 2, moves.clone() * 2, (moves + 1) % 2]
                .map(|own| own.value(values));
        let is_early = values.compare(Cmp::Lt, made, two);
        let of_three = values.select(is_early, early, later);
        values.select(has_three, of_three, of_two)
    }
}
