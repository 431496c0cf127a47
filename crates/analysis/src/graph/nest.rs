//! Cuts loop nests into perfect ones: boxes of loops around the body of one cell.
//!
//! `for i { a[i][0] = 0; w = c[i]; for j { b[i][j] = w; } }` becomes `for i { a[i][0] = 0; }` and
//! `for i, j { w = c[i]; b[i][j] = w; }`, since the trips of `i` are independent.

use crate::dependence::sites;
use crate::{LoopFacts, Reduction, Role, reduction};
use loopmill_affine::Poly;
use loopmill_ir::{Block, Carried, If, Kernel, Loop, Span, Stmt, Value, Values};
use std::collections::{BTreeMap, BTreeSet};

const HIGHEST_RANK: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Range {
    pub index: Value,
    pub start: Value,
    pub bound: Value,
}

pub(super) struct Nest {
    pub origin: Option<Value>,
    pub span: Span,
    /// Outermost first.
    pub loops: Vec<Range>,
    pub body: Block,
    pub reductions: Vec<(Carried, Reduction)>,
    pub parallel: bool,
}

pub(super) struct Slicer<'a> {
    pub values: &'a Values,
    pub loops: &'a BTreeMap<Value, LoopFacts>,
    /// The leaves that the chain defines.
    pub inner: &'a BTreeSet<Value>,
}

impl Slicer<'_> {
    /// How many loops over the grid are nested in `block`.
    pub fn rank(&self, block: &[Stmt]) -> usize {
        let depth = |stmt: &Stmt| match stmt {
            Stmt::Loop(looped) => self.range(looped).map_or(0, |_| 1 + self.rank(&looped.body)),
            _ => stmt.blocks().into_iter().map(|inner| self.rank(inner)).max().unwrap_or(0),
        };
        block.iter().map(depth).max().unwrap_or(0).min(HIGHEST_RANK)
    }

    /// The range of `looped`, if that is fixed throughout the chain and some subscript steps with it.
    pub fn range(&self, looped: &Loop) -> Option<Range> {
        let range = Range { index: looped.index, start: looped.start, bound: looped.bound()? };
        let steps = |&subscript: &Value| unit_step(self.values, subscript, looped.index, self.inner).is_some();
        let fixed = self.values.leaves([range.start, range.bound]).is_disjoint(self.inner);
        (fixed && sites(&looped.body, &[]).iter().any(|site| site.access.subscripts.iter().any(steps))).then_some(range)
    }

    /// The perfect nests, of at most `rank` loops, that do what `looped` does.
    pub fn nests(&self, looped: &Loop, rank: usize, may_cut: bool) -> Option<Vec<Nest>> {
        let range = self.range(looped)?;
        let role = &self.loops[&looped.index].role;
        let may_cut = may_cut && matches!(role, Role::Parallel);
        let parts = if may_cut && rank > 1 { cut(self.values, &looped.body) } else { vec![&looped.body[..]] };
        let mut nests = Vec::new();
        for part in parts {
            match (rank > 1).then(|| self.sink(part, &looped.carried, rank - 1, may_cut)).flatten() {
                Some(inner) => nests.extend(inner),
                None => {
                    let reductions = reduction::recognise(self.values, looped).ok()?;
                    let reductions = looped.carried.iter().copied().zip(reductions).collect();
                    let (span, body) = (looped.span, part.to_vec());
                    nests.push(Nest { origin: None, span, loops: Vec::new(), body, reductions, parallel: true });
                }
            }
        }
        for nest in &mut nests {
            nest.loops.insert(0, range);
            nest.parallel &= role.is_independent();
            (nest.origin, nest.span) = (Some(looped.index), looped.span);
        }
        Some(nests)
    }

    /// The nests of the loop that ends `part`, with the loads and branches before it moved into their cells.
    fn sink(&self, part: &[Stmt], outer: &[Carried], rank: usize, may_cut: bool) -> Option<Vec<Nest>> {
        let (last, loads) = part.split_last()?;
        let written = Kernel::written_by(part);
        let is_steady = |stmt: &Stmt| matches!(stmt, Stmt::Load { access, .. } if !written.contains(&access.array));
        if !loads.iter().all(is_steady) {
            return None;
        }
        let mut nests = match last {
            Stmt::Loop(inner) => self.threaded(inner, outer, rank, may_cut)?,
            Stmt::If(branch) if outer.is_empty() && branch.otherwise.is_empty() => {
                let mut nests = self.sink(&branch.then, outer, rank, may_cut)?;
                for nest in &mut nests {
                    let (then, otherwise, merges) = (std::mem::take(&mut nest.body), Vec::new(), Vec::new());
                    nest.body = vec![Stmt::If(If { then, otherwise, merges, cond: branch.cond, span: branch.span })];
                }
                nests
            }
            _ => return None,
        };
        nests.iter_mut().for_each(|nest| drop(nest.body.splice(0..0, loads.iter().cloned())));
        Some(nests)
    }

    /// The nests of `inner`, if the variables of the loop around it pass straight through it.
    fn threaded(&self, inner: &Loop, outer: &[Carried], rank: usize, may_cut: bool) -> Option<Vec<Nest>> {
        let mut nests = self.nests(inner, rank, may_cut).filter(|_| inner.carried.len() == outer.len())?;
        let currents: BTreeSet<Value> = outer.iter().map(|carried| carried.current).collect();
        for nest in &mut nests {
            let nexts = nest.reductions.iter().map(|(carried, _)| carried.next);
            let used = self.values.leaves(nest.body.iter().flat_map(Stmt::all_operands).chain(nexts));
            for (carried, _) in &mut nest.reductions {
                let around = outer.iter().find(|c| (c.current, c.next) == (carried.initial, carried.result))?;
                (carried.initial, carried.result) = (around.initial, around.result);
            }
            if !used.is_disjoint(&currents) {
                return None;
            }
        }
        Some(nests)
    }
}

/// `(sign, rest)` if `subscript` is `sign * index + rest`, with `rest` free of the `inner` leaves.
pub(super) fn unit_step(
    values: &Values,
    subscript: Value,
    index: Value,
    inner: &BTreeSet<Value>,
) -> Option<(i64, Poly)> {
    let (stride, rest) = Poly::of(values, subscript).linear_in(values, index)?;
    let sign = stride.as_constant().filter(|stride| stride.abs() == 1)?;
    values.leaves(rest.atoms()).is_disjoint(inner).then_some((sign, rest))
}

/// `block` in as many parts as it can be, such that no value or local array passes from one to another.
pub(super) fn cut<'a>(values: &Values, block: &'a [Stmt]) -> Vec<&'a [Stmt]> {
    let uses: Vec<BTreeSet<Value>> = block.iter().map(|stmt| values.leaves(stmt.all_operands())).collect();
    let (mut parts, mut start, mut end) = (Vec::new(), 0, 0);
    for (at, stmt) in block.iter().enumerate() {
        let results = stmt.results();
        let last_use = match stmt {
            Stmt::Declare(_) => Some(block.len() - 1),
            _ => uses.iter().rposition(|used| results.iter().any(|result| used.contains(result))),
        };
        end = end.max(at).max(last_use.unwrap_or(at));
        if end == at {
            parts.push(&block[start..=at]);
            start = at + 1;
        }
    }
    parts
}
