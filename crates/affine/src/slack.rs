//! Shows that a polynomial is never negative, by putting for one changing value after another its worst end. What is
//! left are conditions on the scalars. Unlike a [`System`](crate::System) it knows products, but no branches.

use crate::range::ENDLESS;
use crate::{Conditions, Frame, Poly, Ranges, Sizes};
use loopmill_ir::{BinOp, Op, Value, Values};

const MOST_STEPS: u32 = 600;

pub(crate) struct Prover<'a> {
    values: &'a Values,
    sizes: &'a Sizes,
    scope: &'a [Frame],
    /// At any sizes.
    ranges: Ranges,
    steps: u32,
}

/// `factor * atom + rest`, which is least where the atom is least, or else greatest.
struct Goal {
    factor: Poly,
    rest: Poly,
    needs_least: bool,
}

impl<'a> Prover<'a> {
    pub fn new(values: &'a Values, sizes: &'a Sizes, scope: &'a [Frame]) -> Self {
        Self { values, sizes, scope, ranges: Ranges::at_any_size(values, scope), steps: 0 }
    }

    pub fn prove(&mut self, slack: &Poly) -> Option<Conditions> {
        self.steps += 1;
        if self.ranges.of_poly(self.values, slack).lo >= 0 {
            return Some(Conditions::default());
        }
        let changing = slack.atoms().filter(|&atom| self.values.evaluate(atom, &self.sizes.known).is_none());
        let Some(atom) = changing.max_by_key(|&atom| (self.depth(atom), atom)) else {
            return self.sizes.provided(self.values, slack);
        };
        if self.steps > MOST_STEPS {
            return None;
        }
        let (factor, rest) = slack.divide(&Poly::atom(atom));
        let (needs_least, sign) = match self.prove(&factor) {
            Some(sign) => (true, sign),
            None => (false, self.prove(&-factor.clone())?),
        };
        let goal = Goal { factor, rest, needs_least };
        let own = self.by_operands(&goal, atom).or_else(|| {
            let interval = self.ranges.of(self.values, atom);
            self.at(&goal, Poly::constant(if needs_least { interval.lo } else { interval.hi }))
        });
        Some(sign.and(own?))
    }

    /// The innermost loop that it changes with. Its ends may use those around it, so it goes first.
    fn depth(&self, atom: Value) -> Option<usize> {
        let leaves = self.values.leaves([atom]);
        self.scope.iter().rposition(|frame| frame.index().is_some_and(|index| leaves.contains(&index)))
    }

    fn at(&mut self, goal: &Goal, end: Poly) -> Option<Conditions> {
        self.prove(&(goal.factor.clone() * end + goal.rest.clone()))
    }

    /// For an atom that lies between `ends` if none of the `premises` is negative.
    fn between(&mut self, goal: &Goal, premises: &[Poly], [least, greatest]: [Poly; 2]) -> Option<Conditions> {
        let own = self.at(goal, if goal.needs_least { least } else { greatest })?;
        premises.iter().try_fold(own, |all, premise| Some(all.and(self.prove(premise)?)))
    }

    fn by_operands(&mut self, goal: &Goal, atom: Value) -> Option<Conditions> {
        let values = self.values;
        let (of, one, zero) = (|value| Poly::of(values, value), || Poly::from(1), Poly::default);
        match *values.op(atom) {
            Op::Leaf => match *self.scope.iter().rfind(|frame| frame.index() == Some(atom))? {
                Frame::Loop { start, bound, .. } => {
                    self.between(goal, &[], [of(start), bound.map_or(Poly::constant(ENDLESS), of) - one()])
                }
                Frame::Cond { .. } => None,
            },
            Op::Within(a, _) => self.at(goal, of(a)),
            Op::Binary(op @ (BinOp::Min | BinOp::Max), a, b) if (op == BinOp::Max) == goal.needs_least => {
                let [a, b] = [a, b].map(|side| self.at(goal, of(side)));
                [a, b].into_iter().flatten().min_by_key(|conditions| !conditions.is_empty())
            }
            Op::Binary(BinOp::Min | BinOp::Max, a, b) | Op::Select(_, a, b) => {
                Some(self.at(goal, of(a))?.and(self.at(goal, of(b))?))
            }
            Op::Binary(op @ (BinOp::Div | BinOp::Shr), a, b) => {
                let divisor = match (op, values.int_of(b)) {
                    (BinOp::Shr, Some(count @ 0..31)) => 1 << count,
                    (BinOp::Div, Some(divisor @ 1..0x8000_0000)) => divisor,
                    (BinOp::Div, _) => return self.between(goal, &[of(a), of(b) - one()], [zero(), of(a)]),
                    _ => return None,
                };
                let scaled = Goal { factor: goal.factor.clone(), rest: goal.rest.clone() * divisor.into(), ..*goal };
                let from_zero = goal.needs_least.then(|| self.between(goal, &[of(a)], [zero(), zero()])).flatten();
                from_zero.or_else(|| self.between(&scaled, &[of(a)], [of(a) - (divisor - 1).into(), of(a)]))
            }
            Op::Binary(BinOp::Rem, a, b) => {
                let premise = if goal.needs_least { of(a) } else { of(b) - one() };
                self.between(goal, &[premise], [zero(), of(b) - one()])
            }
            Op::Binary(BinOp::And, a, b) => {
                [b, a].into_iter().find_map(|mask| self.between(goal, &[of(mask)], [zero(), of(mask)]))
            }
            Op::Cast(a) if values.ty(a).is_int() => self.unwrapped(goal, atom, of(a)),
            Op::Binary(BinOp::Add, a, b) => self.unwrapped(goal, atom, of(a) + of(b)),
            Op::Binary(BinOp::Sub, a, b) => self.unwrapped(goal, atom, of(a) - of(b)),
            Op::Binary(BinOp::Mul, a, b) => self.unwrapped(goal, atom, of(a) * of(b)),
            _ => None,
        }
    }

    /// For an atom that is `whole` unless that wraps.
    fn unwrapped(&mut self, goal: &Goal, atom: Value, whole: Poly) -> Option<Conditions> {
        let (least, most) = self.values.ty(atom).limits();
        let premises = [whole.clone() - Poly::constant(least), Poly::constant(most) - whole.clone()];
        self.between(goal, &premises, [whole.clone(), whole])
    }
}
