//! Which loops outside the streams get a row of units, and how long a one.

use super::search::Search;
use super::{Built, predict};
use loopmill_ir::{Diagnostic, Stmt, Value, walk};
use loopmill_plan::Level;
use loopmill_plan::fpga::{Plan, Row, Techniques};
use std::collections::{BTreeMap, BTreeSet};

/// Tried in this order, for as long as each is better than the last.
const UNITS: [u32; 8] = [2, 4, 8, 16, 24, 32, 48, 64];
/// A loop is tried if it takes this share of the cycles.
const HEAVY: f64 = 0.1;
/// A short row may lose to its overheads, so the loops are compared with this many units.
const TRIED_UNITS: u32 = 8;

impl Search<'_> {
    /// The loop `index` and those around it.
    fn ancestry(&self, index: Value) -> impl Iterator<Item = Value> {
        std::iter::successors(Some(index), |own| self.analysis.loops[own].parent)
    }

    /// The loops with loops inside that keep clear of the `plan`'s streams and rows, the outermost first.
    fn free_loops(&self, plan: &Plan) -> Vec<Value> {
        let (analysis, mut taken) = (self.analysis, BTreeSet::from_iter(plan.rows.iter().map(|row| row.index)));
        for stream in &plan.streams {
            let statements = analysis.any_chain(stream.chain).statements_in(&analysis.kernel.body);
            taken.extend(statements.iter().filter_map(Stmt::as_loop).map(|looped| looped.index));
        }
        let around: BTreeSet<Value> = taken.iter().flat_map(|&index| self.ancestry(index)).collect();
        let (mut free, Techniques { pipeline, forward, select, .. }) = (Vec::new(), plan.techniques);
        if !(pipeline && forward && select) {
            return free;
        }
        walk(&analysis.kernel.body, &mut |stmt| {
            let Some(looped) = stmt.as_loop().filter(|own| !own.is_innermost() && !around.contains(&own.index)) else {
                return;
            };
            let is_allowed = match analysis.role(looped).is_independent() {
                true => self.settings.allows(self.settings.pairs, Level::Basic),
                false => self.settings.allows(self.settings.skew, Level::Advanced),
            };
            let is_free = is_allowed && self.ancestry(looped.index).all(|own| !taken.contains(&own));
            free.extend(is_free.then_some(looped.index));
        });
        free
    }

    fn with_row(&self, base: &Built, row: Row) -> Result<Built, Diagnostic> {
        let plan = Plan { rows: [&base.plan.rows[..], &[row]].concat(), ..base.plan.clone() };
        self.built_from(&self.analysis.kernel.body, plan, base.main)
    }

    /// The best row of so many `units` in the heaviest nest that takes at least `least` cycles, or why it has none.
    /// Nests that were `tried` are passed over.
    pub(super) fn best_row(
        &self,
        base: &Built,
        units: u32,
        (cycles, least): (&BTreeMap<Value, f64>, f64),
        tried: &mut BTreeSet<Value>,
    ) -> Option<Result<Built, Diagnostic>> {
        let mut free = self.free_loops(&base.plan);
        free.retain(|index| !tried.contains(index) && cycles.get(index).is_some_and(|&own| own >= least));
        let leaves =
            free.iter().filter(|&&index| free.iter().all(|own| self.analysis.loops[own].parent != Some(index)));
        let heaviest = *leaves.max_by(|a, b| cycles[a].total_cmp(&cycles[b]))?;
        let nest: Vec<Value> = self.ancestry(heaviest).filter(|index| free.contains(index)).collect();
        tried.insert(heaviest);
        let score = |own: &Result<Built, _>| own.as_ref().map_or(f64::INFINITY, |built| self.score_of(built));
        let built = nest.iter().map(|&index| self.with_row(base, Row { index, units }));
        let best = built.map(|own| (score(&own), own)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|own| own.1);
        tried.extend(nest);
        best
    }

    /// `best` with those rows that make it faster.
    pub(super) fn with_rows(&self, mut best: Built) -> Built {
        let (prediction, mut tried) = (predict(self.analysis, &best.design, self.bus), BTreeSet::new());
        let heavy = (&prediction.loops, (HEAVY * prediction.cycles).max(self.shortest_cycles()));
        while let Some(first) = self.best_row(&best, TRIED_UNITS, heavy, &mut tried) {
            let Ok(mut longest) = first else { continue };
            let (index, at) =
                (longest.plan.rows[best.plan.rows.len()].index, UNITS.partition_point(|&own| own < TRIED_UNITS));
            let pays = self.score_of(&longest) < self.score_of(&best);
            let others = if pays { UNITS[at + 1..].to_vec() } else { UNITS[..at].iter().rev().copied().collect() };
            for units in others {
                match self.with_row(&best, Row { index, units }) {
                    Ok(other) if self.score_of(&other) < self.score_of(&longest) => longest = other,
                    _ => break,
                }
            }
            best = if self.score_of(&longest) < self.score_of(&best) { longest } else { best };
        }
        best
    }
}
