//! Cells that each go through the same long run of data, as every body does through all others.

use super::{Nest, frontier};
use loopmill_analysis::Analysis;
use loopmill_ir::{Kernel, Loop, Stmt, Value, walk};
use std::collections::BTreeSet;

/// The trips whose data a block holds in shared memory at a time.
pub const TRIPS_A_TILE: i64 = 512;
const MOST_TERMS: usize = 8;

/// The body of a cell, around its inner loop. The cells of a block differ only in the nest's last index.
pub struct Pairs {
    pub before: Vec<Stmt>,
    pub inner: Loop,
    pub after: Vec<Stmt>,
    /// The loads of `inner` that are the same for all those cells,
    pub common: Vec<Stmt>,
    /// and what its other statements need of them.
    pub terms: Vec<Value>,
}

impl Pairs {
    pub fn of(analysis: &Analysis, nest: &Nest) -> Option<Self> {
        let (values, mut before) = (&analysis.kernel.values, nest.body());
        let written = Kernel::written_by(&before);
        let work = |stmt: &Stmt| stmt.as_loop().map(|own| analysis.loops[&own.index].work.steps() as u64);
        let at = (0..before.len()).max_by_key(|&at| work(&before[at]))?;
        let after = before.split_off(at + 1);
        let Some(Stmt::Loop(mut inner)) = before.pop() else { return None };
        let mut own = BTreeSet::from([nest.innermost().index]);
        let mut is_plain = nest.loops[0].carried.is_empty() && inner.is_innermost();
        walk(&before, &mut |stmt| {
            own.extend(stmt.defines());
            is_plain &= !matches!(stmt, Stmt::Store { .. } | Stmt::Declare(_));
        });
        // Whatever a block of pairs declares, its threads share.
        for block in [&inner.body, &after] {
            walk(block, &mut |stmt| is_plain &= !matches!(stmt, Stmt::Declare(_)));
        }
        let has_one_range = values.leaves([inner.start, inner.bound()?]).is_disjoint(&own);
        if !is_plain || !has_one_range || !Kernel::touched_by(&inner.body).is_disjoint(&written) {
            return None;
        }
        own.extend(inner.carried.iter().map(|carried| carried.current));
        let mut common = Vec::new();
        for stmt in std::mem::take(&mut inner.body) {
            if stmt.blocks().is_empty() && values.leaves(stmt.operands()).is_disjoint(&own) {
                common.push(stmt);
            } else {
                walk(std::slice::from_ref(&stmt), &mut |stmt| own.extend(stmt.defines()));
                inner.body.push(stmt);
            }
        }
        let roots = inner.body.iter().flat_map(Stmt::all_operands).chain(inner.carried.iter().map(|own| own.next));
        let terms = frontier(values, roots, &own, &common.iter().flat_map(Stmt::results).collect());
        let mut is_shared = false;
        walk(&inner.body, &mut |stmt| {
            is_shared |= stmt.access().is_some() && values.leaves(stmt.operands()).is_disjoint(&own);
        });
        ((is_shared || !terms.is_empty()) && terms.len() <= MOST_TERMS).then_some(Self {
            before,
            inner,
            after,
            common,
            terms,
        })
    }
}
