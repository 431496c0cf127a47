//! Intervals of integer values at the sizes of a run: the quick test that comes before the exact one.

use crate::{Frame, Poly};
use loopmill_ir::{BinOp, Known, Op, Stmt, Type, UnOp, Value, Values, walk};
use std::collections::HashMap;

/// More trips than any loop runs in a lifetime.
pub(crate) const ENDLESS: i128 = 1 << 56;

/// From `lo` to `hi`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub lo: i128,
    pub hi: i128,
}

impl Interval {
    fn of_type(ty: Type) -> Self {
        let (lo, hi) = ty.limits();
        Self { lo, hi }
    }

    fn around(points: impl IntoIterator<Item = i128>) -> Self {
        let empty = Self { lo: i128::MAX, hi: i128::MIN };
        points.into_iter().fold(empty, |hull, point| Self { lo: hull.lo.min(point), hi: hull.hi.max(point) })
    }

    pub fn fits(self, ty: Type) -> bool {
        let (lo, hi) = ty.limits();
        lo <= self.lo && self.hi <= hi
    }

    /// Whether it lies in `0..extent`.
    pub fn indexes(self, extent: i64) -> bool {
        self.lo >= 0 && self.hi < extent.into()
    }

    /// The results of `op` on unbounded integers, where they can be told.
    pub fn apply(op: BinOp, a: Self, b: Self) -> Option<Self> {
        let corners =
            |f: fn(i128, i128) -> i128| Self::around([f(a.lo, b.lo), f(a.lo, b.hi), f(a.hi, b.lo), f(a.hi, b.hi)]);
        let short_shift = b.lo >= 0 && b.hi < 32;
        Some(match op {
            BinOp::Add => corners(i128::saturating_add),
            BinOp::Sub => corners(i128::saturating_sub),
            BinOp::Mul => corners(i128::saturating_mul),
            BinOp::Min => corners(i128::min),
            BinOp::Max => corners(i128::max),
            BinOp::Div if b.lo > 0 || b.hi < 0 => corners(|x, y| x / y),
            BinOp::Rem => {
                let largest = (b.lo.abs().max(b.hi.abs()) - 1).max(0);
                Self { lo: a.lo.clamp(-largest, 0), hi: a.hi.clamp(0, largest) }
            }
            BinOp::Shl if short_shift => corners(|x, y| x << y),
            BinOp::Shr if short_shift => corners(|x, y| x >> y),
            BinOp::And => Self { lo: 0, hi: [a, b].iter().filter(|side| side.lo >= 0).map(|side| side.hi).min()? },
            BinOp::Or | BinOp::Xor if a.lo >= 0 && b.lo >= 0 => {
                Self { lo: 0, hi: (a.hi.max(b.hi) as u128 + 1).next_power_of_two() as i128 - 1 }
            }
            _ => return None,
        })
    }
}

/// Intervals that hold wherever a value is in scope. They take no account of branches.
pub struct Ranges {
    intervals: HashMap<Value, Interval>,
    loops: Vec<Frame>,
}

impl Ranges {
    pub fn new(values: &Values, body: &[Stmt], known: &Known) -> Self {
        let points = known.iter().filter_map(|(leaf, value)| Some((leaf, Interval::around([value.as_int()?]))));
        let mut ranges = Self { intervals: points.collect(), loops: Vec::new() };
        walk(body, &mut |stmt| {
            if let Stmt::Loop(looped) = stmt {
                ranges.enter(values, looped.index, looped.start, looped.bound());
            }
        });
        ranges
    }

    pub(crate) fn at_any_size(values: &Values, scope: &[Frame]) -> Self {
        let mut ranges = Self::new(values, &[], &Known::default());
        for frame in scope {
            if let Frame::Loop { index, start, bound } = *frame {
                ranges.enter(values, index, start, bound);
            }
        }
        ranges
    }

    /// All that were entered, each before those inside it.
    pub fn loops(&self) -> &[Frame] {
        &self.loops
    }

    pub(crate) fn of_poly(&mut self, values: &Values, poly: &Poly) -> Interval {
        let apply = |op, a, b| Interval::apply(op, a, b).expect("sums and products have intervals");
        poly.terms().fold(Interval::around([0]), |sum, (atoms, coefficient)| {
            let factors = atoms.iter().map(|&atom| self.of(values, atom));
            apply(BinOp::Add, sum, factors.fold(Interval::around([coefficient]), |a, b| apply(BinOp::Mul, a, b)))
        })
    }

    /// Learns the interval of a loop's index.
    pub fn enter(&mut self, values: &Values, index: Value, start: Value, bound: Option<Value>) {
        let lo = self.of(values, start).lo;
        let hi = bound.map_or(ENDLESS, |bound| self.of(values, bound).hi - 1);
        self.intervals.insert(index, Interval { lo, hi: hi.max(lo) });
        self.loops.push(Frame::Loop { index, start, bound });
    }

    pub fn of(&mut self, values: &Values, value: Value) -> Interval {
        if let Some(&interval) = self.intervals.get(&value) {
            return interval;
        }
        let ty = values.ty(value);
        let interval = self.unbounded(values, value).filter(|interval| interval.fits(ty));
        let interval = interval.unwrap_or(Interval::of_type(ty));
        self.intervals.insert(value, interval);
        interval
    }

    /// What the last operation of `value` gives before it wraps to its type.
    pub fn unbounded(&mut self, values: &Values, value: Value) -> Option<Interval> {
        if values.ty(value).is_float() {
            return None;
        }
        match *values.op(value) {
            Op::Const(scalar) => Some(Interval::around([scalar.as_int()?])),
            Op::Exact(a) | Op::Cast(a) | Op::Within(a, _) if !values.ty(a).is_float() => Some(self.of(values, a)),
            Op::Unary(UnOp::Neg, a) => Interval::apply(BinOp::Sub, Interval::around([0]), self.of(values, a)),
            Op::Binary(op, a, b) => Interval::apply(op, self.of(values, a), self.of(values, b)),
            Op::Select(_, a, b) => {
                let (a, b) = (self.of(values, a), self.of(values, b));
                Some(Interval::around([a.lo, a.hi, b.lo, b.hi]))
            }
            _ => None,
        }
    }
}
