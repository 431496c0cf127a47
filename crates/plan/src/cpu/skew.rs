//! How far each stage must trail the others along one axis, so that tiles may be worked in place.
//!
//! A stage at cell `p` runs at time `p + lag`. Where two stages touch one element and either writes it, the later
//! stage needs the larger lag. On a periodic axis each stage also begins further round the ring, by its `turn`, so
//! that it never needs a cell from behind its own beginning.

use super::{CopyBack, Cut};
use loopmill_analysis::{Analysis, Chain, Reach, Tap};
use loopmill_ir::Diagnostic;

/// What a stage touches.
#[derive(Clone, Debug)]
pub struct Touches {
    /// A position in [`Chain::stages`].
    pub stage: usize,
    pub taps: Vec<Tap>,
}

impl Touches {
    /// Of one round: a step, or two where the arrays of a `copy` take turns.
    pub fn of(chain: &Chain, copy: Option<&CopyBack>) -> Vec<Self> {
        let step = || chain.stages.iter().enumerate().map(|(stage, own)| Self { stage, taps: own.taps.clone() });
        let turned = copy.into_iter().flat_map(|copy| {
            step().map(|mut stage| {
                stage.taps.iter_mut().for_each(|tap| tap.field = copy.turned(tap.field));
                stage
            })
        });
        step().chain(turned).collect()
    }
}

#[derive(Clone, Debug)]
pub struct Skew {
    /// For each stage of a step, and what each step adds to them.
    pub lags: Vec<i64>,
    pub step_lag: i64,
    pub turns: Vec<i64>,
    pub step_turn: i64,
    /// Some cell depends on a cell at another place along the axis.
    pub coupled: bool,
}

impl Skew {
    /// For a step made of `stages`, or the access that allows none.
    pub fn of(analysis: &Analysis, chain: &Chain, stages: &[Touches], cut: Cut) -> Result<Self, Diagnostic> {
        let count = stages.len();
        let (mut ahead, mut behind) = (vec![vec![None; count]; count], vec![vec![None; count]; count]);
        let mut coupled = false;
        for (first, earlier) in stages.iter().enumerate() {
            let own = &chain.stages[earlier.stage];
            if own.axes[cut.axis].coordinate().is_none() {
                let message = "this nest does not step through the grid like the others";
                return Err(Diagnostic::new(
                    own.span,
                    message,
                    "give its loops fixed bounds and unit steps, or leave `depth`, `tile` and `strip` to the compiler",
                ));
            }
            for (second, later) in stages.iter().enumerate() {
                let in_order = first == second && !own.parallel;
                if !(in_order || first < second || chain.time.is_some()) {
                    continue;
                }
                for (a, b) in conflicts(chain, &earlier.taps, &later.taps) {
                    let (from, to) = (reach(analysis, chain, a, cut.axis)?, reach(analysis, chain, b, cut.axis)?);
                    if in_order {
                        keeps_order(analysis, chain, a, b, cut.axis)?;
                    }
                    ahead[first][second] = ahead[first][second].max(Some(to.hi - from.lo));
                    behind[first][second] = behind[first][second].max(Some(from.hi - to.lo));
                    coupled |= to.hi != from.lo || from.hi != to.lo;
                }
            }
        }
        let (repeats, grain) = (chain.time.is_some(), cut.grain.into());
        let (shifts, step_shift) = least_shifts(&ahead, repeats, grain);
        let (turns, step_turn) = match chain.periods[cut.axis] {
            Some(_) => least_shifts(&behind, repeats, grain),
            None => (vec![0; count], 0),
        };
        let lags = shifts.iter().zip(&turns).map(|(shift, turn)| shift + turn).collect();
        Ok(Self { lags, step_lag: step_shift + step_turn, turns, step_turn, coupled })
    }

    /// The greatest lag in a pass that touches so many steps.
    pub fn span(&self, steps: i64) -> i64 {
        (steps - 1) * self.step_lag + self.lags.iter().max().unwrap_or(&0)
    }
}

pub(super) fn conflicts<'a>(
    chain: &'a Chain,
    earlier: &'a [Tap],
    later: &'a [Tap],
) -> impl Iterator<Item = (&'a Tap, &'a Tap)> {
    let pairs = earlier.iter().flat_map(|a| later.iter().map(move |b| (a, b)));
    pairs.filter(|(a, b)| (a.is_store() || b.is_store()) && chain.fields[a.field].overlaps(&chain.fields[b.field]))
}

fn reach(analysis: &Analysis, chain: &Chain, tap: &Tap, axis: usize) -> Result<Reach, Diagnostic> {
    tap.reach[axis].ok_or_else(|| {
        let name = &analysis.kernel[chain.fields[tap.field].array].name;
        let message =
            format!("this access to `{name}` does not keep near its cell, so sweeps cannot follow each other closely");
        Diagnostic::new(tap.span, message, "leave `depth`, `tile` and `strip` to the compiler")
    })
}

/// In a stage whose cells depend on each other, no cut may put a cell before one that it needs.
fn keeps_order(analysis: &Analysis, chain: &Chain, a: &Tap, b: &Tap, axis: usize) -> Result<(), Diagnostic> {
    let mut may_go_forward = false;
    for outer in 0..axis {
        may_go_forward |= reach(analysis, chain, a, outer)?.hi > reach(analysis, chain, b, outer)?.lo;
    }
    let goes_back = reach(analysis, chain, a, axis)?.lo < reach(analysis, chain, b, axis)?.hi;
    if chain.periods[..=axis].iter().any(Option::is_some) || may_go_forward && goes_back {
        let name = &analysis.kernel[chain.fields[a.field].array].name;
        let message = format!("`{name}` is updated in place, and this access needs a cell from a later tile");
        return Err(Diagnostic::new(
            if a.is_store() { b.span } else { a.span },
            message,
            "leave `strip` and `tile` to the compiler",
        ));
    }
    Ok(())
}

/// The least shifts, in multiples of `grain`, with `shift[b] >= shift[a] + needs[a][b]` for `a` before `b`; and the
/// least step with which that also holds from any `a` to any `b` of the next step, if the stages `repeat`.
fn least_shifts(needs: &[Vec<Option<i64>>], repeats: bool, grain: i64) -> (Vec<i64>, i64) {
    let mut edges = Vec::new();
    for (a, row) in needs.iter().enumerate() {
        for (b, need) in row.iter().enumerate().filter(|&(b, _)| repeats || a < b) {
            edges.extend(need.map(|need| (a, b, (need + grain - 1).div_euclid(grain))));
        }
    }
    let solve = |step: i64| {
        let mut shifts = vec![0; needs.len()];
        for _ in 0..=needs.len() {
            let before = shifts.clone();
            for &(a, b, need) in &edges {
                shifts[b] = shifts[b].max(shifts[a] + need - if a < b { 0 } else { step });
            }
            if shifts == before {
                return Some(shifts);
            }
        }
        None
    };
    // Every cycle crosses a step, so a step as long as all needs together is always enough.
    let (mut too_short, mut enough) = (-1_i64, edges.iter().map(|&(_, _, need)| need.max(0)).sum::<i64>());
    while enough - too_short > 1 {
        let middle = too_short.midpoint(enough);
        *(if solve(middle).is_some() { &mut enough } else { &mut too_short }) = middle;
    }
    let shifts = solve(enough).expect("the step was found to be enough");
    (shifts.into_iter().map(|shift| shift * grain).collect(), enough * grain)
}

#[cfg(test)]
mod tests {
    use super::least_shifts;

    #[test]
    fn two_sweeps_of_radius_one_trail_by_one_each() {
        let needs = [vec![Some(0), Some(1)], vec![Some(1), Some(0)]];
        assert_eq!(least_shifts(&needs, true, 1), (vec![0, 1], 2));
        assert_eq!(least_shifts(&needs, true, 16), (vec![0, 16], 32));
        assert_eq!(least_shifts(&needs, false, 1), (vec![0, 1], 0));
    }

    #[test]
    fn staggered_fields_share_one_cell_of_lag() {
        let needs = [vec![Some(0), Some(1)], vec![Some(0), Some(0)]];
        assert_eq!(least_shifts(&needs, true, 1), (vec![0, 1], 1));
    }
}
