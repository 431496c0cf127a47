//! A chain's steps as a sequence of passes: a cycle that repeats, and then a tail.

use super::flow::{Flow, Runs};
use super::pass::{Halo, Pass};
use super::region::Region;
use crate::gpu::Nest;
use loopmill_analysis::{Analysis, Chain};
use loopmill_ir::{Kernel, Stmt, walk};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// A field that so many steps leave partly unwritten is taken to be needed.
const STEPS_LOOKED_AHEAD: i64 = 2;

#[derive(Clone, Debug)]
pub struct Itinerary {
    /// Each needs code of its own.
    pub passes: Vec<Pass>,
    pub cycle: Vec<Visit>,
    pub cycles: i64,
    pub steps_a_cycle: i64,
    pub tail: Vec<Visit>,
}

#[derive(Clone, Debug)]
pub struct Visit {
    pub pass: usize,
    /// Its first step; in a cycle, counted from the cycle's first.
    pub step: i64,
    /// The fields that are read again. An output that stays in place is stored only if it is one of them.
    pub kept: BTreeSet<usize>,
}

/// All sweeps of all steps in a row. The stages that are no sweep go with the sweep before them.
pub(super) struct Sweeps<'a> {
    flow: &'a Flow,
    of_a_step: Vec<Vec<usize>>,
    pub count: i64,
}

/// The passes so far.
#[derive(Default)]
pub(super) struct Kinds(Vec<Kind>);

/// Each `(stage, step)` that a pass runs, and the fields that any of its visits keeps.
type Kind = (Vec<(usize, i64)>, BTreeSet<usize>);

impl Kinds {
    /// For a `range` of the `sweeps`. Visits that keep different fields share a pass, unless those stay `apart`.
    pub fn visits(&mut self, sweeps: &Sweeps, range: Range<i64>, depth: i64, apart: bool) -> Vec<Visit> {
        let visit = |first: i64| {
            let (step, end) = (first / sweeps.a_step(), (first + depth).min(range.end));
            let stages: Vec<_> = sweeps.stages(first..end).map(|(stage, own)| (stage, own - step)).collect();
            let written = stages.iter().flat_map(|&(stage, _)| &sweeps.flow.parts[stage].writes);
            let mut kept: BTreeSet<usize> = written.map(|own| own.field).collect();
            kept.retain(|&field| sweeps.need(field, end));
            let pass =
                self.0.iter().rposition(|own| own.0 == stages && (!apart || own.1 == kept)).unwrap_or(self.0.len());
            self.0.extend((pass == self.0.len()).then(|| (stages, BTreeSet::new())));
            self.0[pass].1.extend(&kept);
            Visit { pass, step, kept }
        };
        range.clone().step_by(depth as usize).map(visit).collect()
    }

    pub fn passes(&self, flow: &Flow, ahead: i64) -> Vec<Pass> {
        self.0.iter().map(|(stages, kept)| Pass::of(flow, stages, kept, ahead)).collect()
    }
}

impl Itinerary {
    pub fn of(flow: &Flow, depth: u32, ahead: u32) -> Self {
        let (sweeps, depth, ahead) = (Sweeps::of(flow), i64::from(depth), i64::from(ahead));
        let (a_step, mut kinds) = (sweeps.a_step(), Kinds::default());
        let a_cycle = sweeps.steps_a_cycle(depth) * a_step;
        let cycles = ((flow.steps - STEPS_LOOKED_AHEAD - 1) * a_step - 1).max(0) / a_cycle;
        let [cycle, tail] = [0..a_cycle * cycles.min(1), cycles * a_cycle..sweeps.count]
            .map(|range| kinds.visits(&sweeps, range, depth, false));
        let passes = kinds.passes(flow, ahead);
        let mut itinerary = Self { passes, cycle, cycles, steps_a_cycle: a_cycle / a_step, tail };
        let stranded: Vec<usize> = itinerary.moves().into_iter().filter(|own| own.1 == 1).map(|own| own.0).collect();
        if !stranded.is_empty() {
            itinerary.tail.push(Visit { pass: itinerary.passes.len(), step: 0, kept: BTreeSet::new() });
            itinerary.passes.push(Pass::moving(flow, &stranded, ahead));
        }
        itinerary
    }

    /// Whether it is one pass and one that moves fields back, in a counted loop where nothing else touches those.
    pub fn may_alternate(&self, analysis: &Analysis, chain: &Chain) -> bool {
        let ([_, back], 0) = (&self.tail[..], self.cycles) else { return false };
        let (back, mut alternates) = (&self.passes[back.pass], false);
        walk(&analysis.kernel.body, &mut |stmt| {
            let begins = |own: &Stmt| own.as_loop().is_some_and(|own| own.index == chain.first);
            let Some((looped, at)) = stmt.as_loop().and_then(|own| Some((own, own.body.iter().position(begins)?)))
            else {
                return;
            };
            let others = Kernel::touched_by(&[&looped.body[..at], &looped.body[at + chain.statements..]].concat());
            alternates = Nest { loops: vec![looped] }.cells(analysis) > Some(1)
                && Kernel::touched_by(&chain.epilogue)
                    .union(&others)
                    .all(|&array| back.outputs.iter().all(|output| chain.fields[output.field].array != array))
                && looped.body.iter().all(|own| !matches!(own, Stmt::Declare(_)));
        });
        alternates && back.instances.is_empty() && chain.time.is_none()
    }

    /// Each visit, with how often it is made.
    pub fn visits(&self) -> impl Iterator<Item = (&Visit, i64)> {
        self.cycle.iter().map(|visit| (visit, self.cycles)).chain(self.tail.iter().map(|visit| (visit, 1)))
    }

    /// How often each field moves, if it does.
    pub fn moves(&self) -> BTreeMap<usize, i64> {
        let mut moves = BTreeMap::new();
        for (visit, times) in self.visits() {
            let moved = self.passes[visit.pass].outputs.iter().filter(|output| output.moves);
            moved.for_each(|output| *moves.entry(output.field).or_default() += times);
        }
        moves
    }

    pub fn halo(&self) -> Halo {
        Halo::around(&self.passes)
    }
}

impl<'a> Sweeps<'a> {
    pub fn of(flow: &'a Flow) -> Self {
        let (mut of_a_step, mut has_sweep) = (vec![Vec::new()], false);
        for (stage, part) in flow.parts.iter().enumerate().filter(|(_, part)| part.is_active()) {
            of_a_step.extend((part.is_sweep && has_sweep).then(Vec::new));
            of_a_step.last_mut().into_iter().for_each(|sweep| sweep.push(stage));
            has_sweep |= part.is_sweep;
        }
        let mut sweeps = Self { flow, count: flow.steps * of_a_step.len() as i64, of_a_step };
        while sweeps.count > 0 && sweeps.stages(sweeps.count - 1..sweeps.count).next().is_none() {
            sweeps.count -= 1;
        }
        sweeps
    }

    pub fn a_step(&self) -> i64 {
        self.of_a_step.len() as i64
    }

    /// The fewest that fill whole passes.
    pub fn steps_a_cycle(&self, depth: i64) -> i64 {
        (1..depth).find(|steps| steps * self.a_step() % depth == 0).unwrap_or(depth)
    }

    /// Each `(stage, step)` of those sweeps.
    fn stages(&self, range: Range<i64>) -> impl Iterator<Item = (usize, i64)> {
        let stages = range.flat_map(move |at| {
            self.of_a_step[(at % self.a_step()) as usize].iter().map(move |&stage| (stage, at / self.a_step()))
        });
        stages.filter(|&(stage, step)| self.flow.parts[stage].runs != Runs::AllButLast || step + 1 < self.flow.steps)
    }

    /// Whether anything from sweep `first` on may read what earlier sweeps wrote to `field`.
    fn need(&self, field: usize, first: i64) -> bool {
        let (flow, mut written) = (self.flow, Region::default());
        let writers = flow.parts.iter().filter(|part| part.is_active() && part.writes_to(field));
        writers.for_each(|part| written.add(part.domain.clone()));
        let end = (first + STEPS_LOOKED_AHEAD * self.a_step()).min(self.count);
        for part in self.stages(first..end).map(|(stage, _)| &flow.parts[stage]) {
            let mut reads = part.reads.iter().filter(|read| read.field == field);
            if reads.any(|read| written.meets(&flow.touched(&part.domain, read))) {
                return true;
            }
            if part.writes_to(field) && part.runs != Runs::Sometimes {
                written = written.without(&part.domain);
            }
        }
        !(written.is_empty() || end == self.count && flow.layout(field).is_temporary)
    }
}
