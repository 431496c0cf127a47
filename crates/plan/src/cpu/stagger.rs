//! When rows whose cells each wait for the one before may share a loop, so that their waits overlap.

use super::skew::conflicts;
use loopmill_analysis::{Axis, Chain, Reach, Stage, Tap};

/// How many cells each row of `stage` must trail the row above it; `None` if that gains nothing, or no lag will do.
pub fn stagger(chain: &Chain, stage: &Stage, exact: bool) -> Option<i64> {
    let [.., Axis::Loop { .. }, Axis::Loop { .. }] = stage.axes[..] else { return None };
    if stage.parallel || stage.reductions.iter().any(|(_, reduction)| reduction.reordered(exact).is_none()) {
        return None;
    }
    let last_two = |tap: &Tap| {
        let [.., row, cell] = tap.reach[..] else { return None };
        row.zip(cell).filter(|(row, cell)| !row.wraps && !cell.wraps)
    };
    let meet = |a: Option<Reach>, b: Option<Reach>| {
        a.zip(b).is_none_or(|(a, b)| a.wraps || b.wraps || a.lo <= b.hi && b.lo <= a.hi)
    };
    let (mut lag, mut waits) = (0, false);
    for (a, b) in conflicts(chain, &stage.taps, &stage.taps) {
        if (0..chain.rank - 2).all(|axis| meet(a.reach[axis], b.reach[axis])) {
            let ((row_a, cell_a), (row_b, cell_b)) = (last_two(a)?, last_two(b)?);
            if row_a.hi > row_b.lo {
                lag = lag.max(cell_b.hi - cell_a.lo);
            }
            waits |= a.is_store() && !b.is_store() && meet(Some(row_a), Some(row_b)) && cell_b.lo < cell_a.hi;
        }
    }
    waits.then_some(lag)
}
