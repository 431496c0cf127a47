//! A box around the points that keep some limits.

use super::{COLUMN, Hull, Limit, ROW, STEP};
use loopmill_affine::Poly;
use loopmill_ir::{BinOp, Value, Values};

/// Coordinates stay within this, so that no sum of them overflows.
pub(super) const FAR: i64 = 1 << 40;

/// A number at the known sizes, and at any.
#[derive(Clone)]
struct End(i64, Poly);

impl End {
    fn of(number: i64) -> Self {
        Self(number, number.into())
    }

    fn plus(&self, other: &Self, times: i64) -> Self {
        Self(self.0 + times * other.0, self.1.clone() + other.1.clone() * times.into())
    }
}

/// The box at the known sizes and at any; or, if there plainly are no points, what is negative as long as that is so.
pub(super) fn around(values: &mut Values, limits: &[Limit]) -> Result<(Hull, [(Value, Value); 3]), Poly> {
    let (one, constant) = (End::of(1), |limit: &Limit| End(limit.constant, limit.rest(values)));
    let mut hull = [(); 3].map(|()| (End::of(-FAR), End::of(FAR)));
    for limit in (0..4).flat_map(|_| limits) {
        let most = |axis: usize| match limit.signs[axis] {
            1 => hull[axis].1.plus(&one, -1),
            sign => End::of(0).plus(&hull[axis].0, sign),
        };
        let mosts = [ROW, COLUMN, STEP].map(most);
        let slack = mosts.iter().fold(constant(limit), |sum, most| sum.plus(most, 1));
        let opposites = limits.iter().filter(|other| other.signs == limit.signs.map(|sign| -sign));
        let gaps = opposites.map(|other| constant(limit).plus(&constant(other), 1));
        if let Some(gap) = gaps.chain([slack.clone()]).find(|gap| gap.0 < 0) {
            return Err(gap.1);
        }
        for ((lo, hi), (sign, most)) in hull.iter_mut().zip(limit.signs.into_iter().zip(mosts)) {
            let (first, end) = (most.plus(&slack, -1), slack.plus(&most, -1).plus(&one, 1));
            match sign {
                1 if first.0 > lo.0 => *lo = first,
                -1 if end.0 < hi.0 => *hi = end,
                _ => {}
            }
        }
    }
    // At other sizes, another of the limits along one axis may bind.
    let bounds = [ROW, COLUMN, STEP].map(|axis| {
        let (mut lo, mut hi) = (hull[axis].0.1.value(values), hull[axis].1.1.value(values));
        for limit in limits.iter().filter(|limit| limit.axes() == 1 && limit.signs[axis] != 0) {
            let (end, op, edge) = match limit.signs[axis] {
                1 => (&mut lo, BinOp::Max, -limit.rest(values)),
                _ => (&mut hi, BinOp::Min, limit.rest(values) + 1.into()),
            };
            *end = Poly::extreme(values, op, *end, edge);
        }
        (lo, hi)
    });
    Ok((hull.map(|(lo, hi)| (lo.0, hi.0)), bounds))
}
