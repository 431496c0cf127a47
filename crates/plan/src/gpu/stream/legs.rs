//! The passes for a number of steps that only the run knows.
//!
//! With 12 steps a cycle, 47 steps are three legs of 12, one of 8, one of 2 and one of 1.

use super::flow::{Flow, Runs};
use super::itinerary::{Kinds, Sweeps, Visit};
use super::pass::Pass;
use loopmill_analysis::Chain;
use loopmill_ir::Value;
use std::collections::BTreeSet;

#[derive(Clone, Debug)]
pub struct Legs {
    pub passes: Vec<Pass>,
    /// The longest first. Each is taken as often as it fits in the steps that are left.
    pub legs: Vec<Leg>,
    /// Those that may fail in the last step. Once one does, so must all after it.
    pub guards: Vec<Value>,
    /// For each guard, the last step if that is the first to fail.
    pub endings: Vec<Vec<Visit>>,
    /// For each field that moves, the pass that only moves it.
    pub returns: Vec<(usize, Visit)>,
}

#[derive(Clone, Debug)]
pub struct Leg {
    pub steps: i64,
    pub visits: Vec<Visit>,
    /// These keep more, and are made instead if no whole step follows.
    pub at_the_end: Vec<Visit>,
}

impl Legs {
    pub fn of(flow: &Flow, chain: &Chain, depth: u32, ahead: u32) -> Self {
        let (depth, ahead) = (i64::from(depth), i64::from(ahead));
        let mut guards = Vec::new();
        for (stage, _) in chain.stages.iter().zip(&flow.parts).filter(|(_, part)| part.may_skip_last) {
            guards.extend((!guards.contains(&stage.guard)).then_some(stage.guard));
        }
        let running = |holding: &[Value], steps: i64| {
            let mut flow = Flow { steps, ..flow.clone() };
            for (stage, part) in chain.stages.iter().zip(&mut flow.parts).filter(|(_, part)| part.may_skip_last) {
                part.runs = if holding.contains(&stage.guard) { Runs::Always } else { Runs::Never };
            }
            flow
        };
        let (whole, mut kinds) = (running(&guards, 1), Kinds::default());
        let (a_step, a_cycle) = (Sweeps::of(&whole).a_step(), Sweeps::of(&whole).steps_a_cycle(depth));
        let planned = flow.steps - i64::from(flow.parts.iter().any(|part| part.runs == Runs::AllButLast));
        let powers = (0..=a_cycle.ilog2()).map(|bit| 1 << bit);
        let lengths: BTreeSet<i64> = powers.chain([a_cycle, planned % a_cycle]).filter(|&steps| steps > 0).collect();
        let leg = |steps: i64| {
            // Code for fields that only the end keeps takes registers, which the longest leg cannot spare.
            let [visits, at_the_end] = [steps + 1, steps].map(|all| {
                kinds.visits(&Sweeps::of(&running(&guards, all)), 0..steps * a_step, depth, steps == a_cycle)
            });
            Leg { steps, visits, at_the_end }
        };
        let legs = lengths.into_iter().rev().map(leg).collect();
        let ending = |failing: usize| {
            let flow = running(&guards[..failing], 1);
            let sweeps = Sweeps::of(&flow);
            kinds.visits(&sweeps, 0..sweeps.count, depth, false)
        };
        let endings = (0..guards.len()).map(ending).collect();
        let mut passes = kinds.passes(&whole, ahead);
        let outputs = passes.iter().flat_map(|pass| &pass.outputs);
        let moving: BTreeSet<usize> = outputs.filter(|output| output.moves).map(|output| output.field).collect();
        let back = |field: usize| {
            passes.push(Pass::moving(&whole, &[field], ahead));
            (field, Visit { pass: passes.len() - 1, step: 0, kept: BTreeSet::new() })
        };
        let returns = moving.into_iter().map(back).collect();
        Self { passes, legs, guards, endings, returns }
    }
}
