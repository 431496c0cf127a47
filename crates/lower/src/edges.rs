//! Separates a loop's interior from its edges.
//!
//! In `b[j] = a[j > 0 ? j - 1 : 0] + a[(j + 1) % n]` the tests come out alike for `1 <= j < n - 1`, and there the body
//! is `b[j] = a[j - 1] + a[j + 1]`. The sizes only pick the outcome to aim for: the range is right at any size.

use loopmill_affine::Poly;
use loopmill_ir::{BinOp, Cmp, Known, Op, Rewriter, Value, Values};
use std::collections::BTreeSet;

/// A range of one loop's index, and what some values are within it.
#[derive(Clone, Debug, Default)]
pub struct Interior {
    /// The index is at least each of these `I64`s,
    pub starts: Vec<Value>,
    /// and less than each of these.
    pub bounds: Vec<Value>,
    /// For [`Rewriter::apply`]: the right sides hold no left side, but may hold the index of an inner loop.
    pub bindings: Vec<(Value, Value)>,
}

impl Interior {
    /// Decides the tests behind `roots` that compare `index` with values free of the `varying` leaves. `sample` has
    /// the sizes and a middle value of each index; a test is left alone if its edge lies within `margin` of that.
    pub fn of(
        values: &mut Values,
        roots: impl IntoIterator<Item = Value>,
        index: Value,
        varying: &BTreeSet<Value>,
        sample: &Known,
        margin: i64,
    ) -> Self {
        Self::around(values, roots, (index, &[]), varying, sample, margin)
    }

    /// Also decides tests for every trip of some inner loops, each given as its index, start and bound.
    pub fn around(
        values: &mut Values,
        roots: impl IntoIterator<Item = Value>,
        (index, windows): (Value, &[(Value, Value, Value)]),
        varying: &BTreeSet<Value>,
        sample: &Known,
        margin: i64,
    ) -> Self {
        let mut finder = Finder { values, index, windows, varying, sample, margin, interior: Self::default() };
        let mut decided = Rewriter::default();
        for value in finder.values.cone(roots) {
            let so_far = decided.value(finder.values, value);
            if let Some(simpler) = finder.decide(so_far) {
                decided.bind(value, simpler);
                finder.interior.bindings.push((value, simpler));
            }
        }
        finder.interior
    }

    /// Whether `index`, and the `span - 1` values after it, lie in the range.
    pub fn covers(&self, values: &mut Values, index: Value, span: i64) -> Value {
        let last = values.binary_int(BinOp::Add, index, span - 1);
        let mut tests: Vec<Value> = self.starts.iter().map(|&start| values.compare(Cmp::Le, start, index)).collect();
        tests.extend(self.bounds.iter().map(|&bound| values.compare(Cmp::Lt, last, bound)));
        let always = values.bool(true);
        tests.into_iter().fold(always, |all, test| values.binary(BinOp::And, all, test))
    }
}

struct Finder<'a> {
    values: &'a mut Values,
    index: Value,
    windows: &'a [(Value, Value, Value)],
    varying: &'a BTreeSet<Value>,
    sample: &'a Known,
    margin: i64,
    interior: Interior,
}

impl Finder<'_> {
    fn decide(&mut self, value: Value) -> Option<Value> {
        let poly = |finder: &Self, value| Poly::of(finder.values, value);
        match *self.values.op(value) {
            Op::Compare(cmp, a, b) if self.values.ty(a).is_int() => {
                let gap = poly(self, b) - poly(self, a);
                let sign = self.keep_sign(&gap, matches!(cmp, Cmp::Lt).into(), matches!(cmp, Cmp::Eq | Cmp::Ne))?;
                Some(self.values.bool(if matches!(cmp, Cmp::Eq | Cmp::Ne) { cmp == Cmp::Ne } else { sign }))
            }
            Op::Binary(op @ (BinOp::Min | BinOp::Max), a, b) => {
                // Where the two are equal either will do, which leaves one cell more to the interior.
                let gap = poly(self, b) - poly(self, a);
                let a_is_less = self.at_middle(&gap)? >= 0;
                let edge = self.edge(&if a_is_less { gap } else { -gap })?;
                self.keep(edge);
                Some(if a_is_less == (op == BinOp::Min) { a } else { b })
            }
            Op::Binary(BinOp::Rem, a, b) if !self.values.depends_on(b, self.varying) => {
                let (dividend, period) =
                    (self.values.evaluate_int(a, self.sample)?, self.values.evaluate_int(b, self.sample)?);
                if dividend < 0 || period <= 2 * self.margin {
                    return None;
                }
                let remainder = poly(self, a) - poly(self, b) * (dividend / period).into();
                let limits = [remainder.clone(), poly(self, b) - remainder.clone() - 1.into()];
                let edges = [self.edge(&limits[0])?, self.edge(&limits[1])?];
                edges.into_iter().for_each(|edge| self.keep(edge));
                let remainder = remainder.value(self.values);
                Some(self.values.exact(remainder, self.values.ty(value)))
            }
            _ => None,
        }
    }

    /// Whether `gap >= least` in the middle; the interior is narrowed so that it stays so, and if `strict` not zero.
    fn keep_sign(&mut self, gap: &Poly, least: i64, strict: bool) -> Option<bool> {
        let gap = gap.clone() - least.into();
        let holds = self.at_middle(&gap)? >= 0;
        let edge = self.edge(&if holds { gap - i64::from(strict).into() } else { -gap - 1.into() })?;
        self.keep(edge);
        Some(holds)
    }

    /// `slack >= 0` as a start (`true`) or a bound for the index, if it is one and lies far enough from the middle.
    fn edge(&mut self, slack: &Poly) -> Option<(bool, Value)> {
        let mut slack = slack.clone();
        for &(inner, start, bound) in self.windows {
            let (stride, rest) = slack.linear_in(self.values, inner)?;
            let rises = stride.as_constant()? > 0;
            slack = rest
                + stride * if rises { Poly::of(self.values, start) } else { Poly::of(self.values, bound) - 1.into() };
        }
        let slack = &slack;
        let (stride, rest) = slack.linear_in(self.values, self.index)?;
        let rises = stride.as_constant().filter(|stride| stride.abs() == 1)? > 0;
        let far = self.at_middle(slack)? >= self.margin;
        let steady = self.values.leaves(rest.atoms()).is_disjoint(self.varying);
        (far && steady).then(|| (rises, if rises { -rest } else { rest + 1.into() }.value(self.values)))
    }

    fn at_middle(&mut self, poly: &Poly) -> Option<i64> {
        // An unsigned atom that no `I64` holds, such as `SIZE_MAX` for no limit, would turn negative.
        poly.atoms().try_for_each(|atom| self.values.evaluate_int(atom, self.sample).map(drop))?;
        let value = poly.value(self.values);
        self.values.evaluate_int(value, self.sample)
    }

    fn keep(&mut self, (is_start, edge): (bool, Value)) {
        let edges = if is_start { &mut self.interior.starts } else { &mut self.interior.bounds };
        if !edges.contains(&edge) {
            edges.push(edge);
        }
    }
}
