//! Independent loops, one inside the other, that can be counted as a single range of cells.

use loopmill_analysis::{Analysis, ReduceOp};
use loopmill_ir::{Block, Carried, Kernel, Loop, Stmt, walk};
use std::collections::BTreeSet;

#[derive(Clone, Debug)]
pub struct Nest<'a> {
    /// Outermost first.
    pub loops: Vec<&'a Loop>,
}

/// How the cells' shares of the carried variables come together.
#[derive(Clone, Debug)]
pub enum Gathering {
    /// In any order. There is an operation for each variable, so none if the nest carries nothing.
    Tree(Vec<ReduceOp>),
    /// Cells leave their terms in memory, and one thread folds them.
    InOrder,
}

impl<'a> Nest<'a> {
    /// At most `most` loops from `outer`, which is independent, inwards.
    pub fn of(analysis: &Analysis, outer: &'a Loop, most: usize) -> Self {
        let (varying, written) = (outer.inner_leaves(), Kernel::written_by(&outer.body));
        let repeatable = |stmt: &Stmt| match stmt {
            Stmt::Load { access, .. } => !written.contains(&access.array),
            other => matches!(other, Stmt::Require(_)),
        };
        let mut loops = vec![outer];
        while let Some((Stmt::Loop(inner), before)) = loops[loops.len() - 1].body.split_last() {
            let ends = analysis.kernel.values.leaves(inner.bound().into_iter().chain([inner.start]));
            let joins = loops.len() < most
                && analysis.role(inner).is_independent()
                && ends.is_disjoint(&varying)
                && before.iter().all(repeatable)
                && hands_down(analysis, loops[loops.len() - 1], inner);
            if !joins {
                break;
            }
            loops.push(inner);
        }
        Self { loops }
    }

    pub fn innermost(&self) -> &'a Loop {
        self.loops[self.loops.len() - 1]
    }

    /// The work of one cell. It repeats what stands between the loops.
    pub fn body(&self) -> Block {
        let between = self.loops[..self.loops.len() - 1].iter().flat_map(|outer| &outer.body[..outer.body.len() - 1]);
        between.chain(&self.innermost().body).cloned().collect()
    }

    /// `initial` and `result` belong to the whole nest, `current` and `next` to one cell.
    pub fn carried(&self) -> Vec<Carried> {
        let through = |outer: &Carried| {
            self.loops[1..].iter().fold(*outer, |so_far, looped| {
                let inner = looped.carried.iter().find(|inner| inner.result == so_far.next).unwrap_or(&so_far);
                Carried { current: inner.current, next: inner.next, ..so_far }
            })
        };
        self.loops[0].carried.iter().map(through).collect()
    }

    /// The number of cells, if the sizes alone give it.
    pub fn cells(&self, analysis: &Analysis) -> Option<i64> {
        let at = |value| analysis.kernel.values.evaluate_int(value, &analysis.sizes.known);
        let trips = |looped: &Loop| Some(at(looped.bound()?)?.checked_sub(at(looped.start)?)?.max(0));
        self.loops.iter().try_fold(1_i64, |cells, looped| cells.checked_mul(trips(looped)?))
    }

    /// `None` if the cells cannot run apart from the gathering.
    pub fn gathering(&self, analysis: &Analysis, exact: bool) -> Option<Gathering> {
        let reductions = analysis.role(self.loops[0]).reductions().iter();
        if let Some(ops) = reductions.map(|reduction| reduction.reordered(exact)).collect() {
            return Some(Gathering::Tree(ops));
        }
        let currents: BTreeSet<_> = self.carried().iter().map(|carried| carried.current).collect();
        let used = analysis.kernel.values.leaves(self.innermost().body.iter().flat_map(Stmt::all_operands));
        (used.is_disjoint(&currents) && self.cells(analysis).is_some()).then_some(Gathering::InOrder)
    }
}

/// Whether `inner` only takes over the variables of `outer`, and gives them back.
fn hands_down(analysis: &Analysis, outer: &Loop, inner: &Loop) -> bool {
    let passes = |own: &Carried| inner.carried.iter().any(|c| c.initial == own.current && c.result == own.next);
    let mut used: Vec<_> = inner.carried.iter().map(|carried| carried.next).collect();
    walk(&inner.body, &mut |stmt| used.extend(stmt.operands()));
    let used = analysis.kernel.values.leaves(used);
    outer.carried.len() == inner.carried.len()
        && outer.carried.iter().all(|own| passes(own) && !used.contains(&own.current))
}
