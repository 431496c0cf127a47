//! Independent loops, one inside the other, that can be counted as a single range of cells.

use loopmill_analysis::{Analysis, ReduceOp};
use loopmill_ir::{BinOp, Block, Carried, Cmp, Kernel, Loop, Op, Stmt, Type, Value, Values, walk};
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
    /// As `InOrder`, but all variables come from one cell, as in an arg-min. Trees find it, and it alone is folded.
    Contest(Contest),
}

#[derive(Clone, Copy, Debug)]
pub struct Contest {
    /// What each cell enters with,
    pub score: Value,
    /// and the operation that gives the best score.
    pub best: ReduceOp,
    /// Among equals the last cell wins, and not the first.
    pub takes_last: bool,
}

impl<'a> Nest<'a> {
    /// At most `most` loops from `outer`, which is independent, inwards.
    pub fn of(analysis: &Analysis, outer: &'a Loop, most: usize) -> Self {
        Self::while_inner(analysis, outer, most, |inner| analysis.role(inner).is_independent())
    }

    /// `outer` and the loop that ends its body, whatever their roles.
    pub fn pair(analysis: &Analysis, outer: &'a Loop) -> Option<Self> {
        Some(Self::while_inner(analysis, outer, 2, |_| true)).filter(|nest| nest.loops.len() == 2)
    }

    fn while_inner(analysis: &Analysis, outer: &'a Loop, most: usize, suits: impl Fn(&Loop) -> bool) -> Self {
        let (varying, written) = (outer.inner_leaves(), Kernel::written_by(&outer.body));
        let repeatable = |stmt: &Stmt| match stmt {
            Stmt::Load { access, .. } => !written.contains(&access.array),
            other => matches!(other, Stmt::Require(_)),
        };
        let mut loops = vec![outer];
        while let Some((Stmt::Loop(inner), before)) = loops[loops.len() - 1].body.split_last() {
            let ends = analysis.kernel.values.leaves(inner.bound().into_iter().chain([inner.start]));
            let joins = loops.len() < most
                && suits(inner)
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
        let in_order = self.contest(&analysis.kernel.values, &currents).map_or(Gathering::InOrder, Gathering::Contest);
        (self.only_folds(&analysis.kernel.values) && self.cells(analysis).is_some()).then_some(in_order)
    }

    /// Whether no statement of a cell looks at the carried variables.
    pub fn only_folds(&self, values: &Values) -> bool {
        let used = values.leaves(self.innermost().body.iter().flat_map(Stmt::all_operands));
        self.carried().iter().all(|carried| !used.contains(&carried.current))
    }

    fn contest(&self, values: &Values, currents: &BTreeSet<Value>) -> Option<Contest> {
        let carried = self.carried();
        let Op::Select(beats, ..) =
            *carried.iter().map(|own| values.op(own.next)).find(|op| matches!(op, Op::Select(..)))?
        else {
            return None;
        };
        let Op::Compare(cmp @ (Cmp::Lt | Cmp::Le), low, high) = *values.op(beats) else { return None };
        let (score, record, is_least) = if currents.contains(&high) { (low, high, true) } else { (high, low, false) };
        let (of_integers, of_floats) =
            if is_least { (BinOp::Min, ReduceOp::Least) } else { (BinOp::Max, ReduceOp::Greatest) };
        let follows = |own: &Carried| match *values.op(own.next) {
            Op::Select(cond, new, old) => {
                (cond, old) == (beats, own.current)
                    && !values.depends_on(new, currents)
                    && (old != record || new == score)
            }
            Op::Binary(op, a, b) => {
                op == of_integers && own.current == record && [(a, b), (b, a)].contains(&(score, record))
            }
            _ => false,
        };
        let best = if values.ty(score).is_float() { of_floats } else { ReduceOp::Binary(of_integers) };
        let is_plain =
            currents.contains(&record) && !values.depends_on(score, currents) && values.ty(score) != Type::Bool;
        (is_plain && carried.iter().all(follows)).then_some(Contest { score, best, takes_last: cmp == Cmp::Le })
    }
}

/// The largest parts of `roots` that are computed from some `early` leaf and from no `late` one.
pub fn frontier(
    values: &Values,
    roots: impl IntoIterator<Item = Value>,
    late: &BTreeSet<Value>,
    early: &BTreeSet<Value>,
) -> Vec<Value> {
    let (mut parts, mut seen, mut pending) = (Vec::new(), BTreeSet::new(), Vec::from_iter(roots));
    while let Some(value) = pending.pop() {
        match () {
            () if !seen.insert(value) => {}
            () if values.depends_on(value, late) => pending.extend(values.op(value).operands()),
            () if values.depends_on(value, early) => parts.push(value),
            () => {}
        }
    }
    parts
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
