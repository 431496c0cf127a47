//! Finds the counters of a loop, and from them its number of trips.
//!
//! `while (i < n) { *p = i; p += 2; i++; }` becomes `for i in i0..n { a[p0 + 2 * (i - i0)] = i; }`. A counter that may
//! wrap (an unsigned or narrow one) ends the loop only where the sizes show that it does not.

use crate::edit::{Reliance, Replacements, ranges, trips, used_leaves};
use loopmill_affine::{Poly, Ranges, Sizes, System};
use loopmill_ir::{
    BinOp, Carried, Cmp, End, Kernel, Known, Loop, Op, Rewriter, Stmt, Type, UnOp, Value, Values, walk_mut,
};
use std::collections::BTreeSet;

/// Leaves alone the loops that it cannot count, since other passes may yet clear the way.
pub fn recover(kernel: &mut Kernel, sizes: &mut Sizes) -> bool {
    recover_in(kernel, sizes, false)
}

/// Also replaces the counters of loops that stay open.
pub fn recover_all(kernel: &mut Kernel, sizes: &mut Sizes) -> bool {
    recover_in(kernel, sizes, true)
}

fn recover_in(kernel: &mut Kernel, sizes: &mut Sizes, open_too: bool) -> bool {
    let (used, ranges) = (used_leaves(kernel), ranges(kernel, sizes));
    let (replacements, relied_on) = (Replacements::default(), Reliance::default());
    let mut pass =
        Counters { values: &mut kernel.values, sizes, ranges, used, replacements, relied_on, changed: false };
    walk_mut(&mut kernel.body, &mut |stmt| {
        if let Stmt::Loop(looped) = stmt {
            pass.looped(looped, open_too);
        }
    });
    let Counters { replacements, relied_on, changed, .. } = pass;
    relied_on.record(&kernel.values, &kernel.body, sizes);
    replacements.apply(&mut kernel.values, &mut kernel.body) | changed
}

struct Counters<'a> {
    values: &'a mut Values,
    sizes: &'a mut Sizes,
    ranges: Ranges,
    used: BTreeSet<Value>,
    replacements: Replacements,
    relied_on: Reliance,
    changed: bool,
}

struct Counter {
    carried: Carried,
    step: Poly,
    /// It never wraps.
    exact: bool,
}

impl Counters<'_> {
    fn looped(&mut self, looped: &mut Loop, open_too: bool) {
        let inner = looped.inner_leaves();
        let mut counters: Vec<Counter> =
            looped.carried.iter().filter_map(|&carried| self.counter(carried, &inner)).collect();
        if let End::While(cond) = looped.end {
            let cond = self.unflagged(looped, cond, &counters, &inner).unwrap_or(cond);
            self.count(looped, cond, &mut counters, &inner);
        }
        if looped.bound().is_none() && !open_too {
            return;
        }
        for counter in counters {
            let Carried { current, result, next, .. } = counter.carried;
            let done = Poly::atom(looped.index) - Poly::of(self.values, looped.start);
            if looped.bound().is_none() && self.used.contains(&result) {
                // The variable stays for its result, and is no counter any more.
                let after = self.after(&counter, done.clone() + 1.into());
                looped
                    .carried
                    .iter_mut()
                    .filter(|carried| carried.next == next)
                    .for_each(|carried| carried.next = after);
            } else {
                if self.used.contains(&result)
                    && let Some(trips) = trips(self.values, self.sizes, looped)
                {
                    let last = self.after(&counter, Poly::of(self.values, trips));
                    self.replacements.replace(result, last);
                }
                looped.carried.retain(|carried| carried.current != current);
            }
            let now = self.after(&counter, done);
            self.replacements.replace(current, now);
        }
    }

    fn counter(&self, carried: Carried, inner: &BTreeSet<Value>) -> Option<Counter> {
        let ty = Some(self.values.ty(carried.current)).filter(|ty| ty.is_int())?;
        let mut exact = ty.is_signed_int() && ty.bytes() >= 4;
        let step = self.distance(carried.next, carried.current, inner, &mut exact)?;
        Some(Counter { carried, step, exact })
    }

    /// `value - from` modulo the width of `from`, if that does not change in the loop. Clears `exact` if it may wrap.
    fn distance(&self, value: Value, from: Value, inner: &BTreeSet<Value>, exact: &mut bool) -> Option<Poly> {
        let (values, ty) = (&*self.values, self.values.ty(value));
        if value == from {
            return Some(Poly::default());
        }
        if !ty.is_int() || ty.bytes() < values.ty(from).bytes() {
            return None;
        }
        *exact &= ty.is_signed_int() && !matches!(values.op(value), Op::Cast(_));
        let steady = |operand| !values.depends_on(operand, inner);
        let amount = |operand| match values.constant_of(operand) {
            Some(constant) if ty == Type::U32 => Poly::from(constant.cast(Type::I32).as_f64() as i64),
            Some(constant) => Poly::constant(constant.cast(Type::I64).as_int().unwrap_or_default()),
            None => Poly::of(values, operand),
        };
        match *values.op(value) {
            Op::Cast(a) | Op::Exact(a) => self.distance(a, from, inner, exact),
            Op::Binary(BinOp::Add, a, b) if steady(b) => Some(self.distance(a, from, inner, exact)? + amount(b)),
            Op::Binary(BinOp::Add, a, b) if steady(a) => Some(self.distance(b, from, inner, exact)? + amount(a)),
            Op::Binary(BinOp::Sub, a, b) if steady(b) => Some(self.distance(a, from, inner, exact)? - amount(b)),
            _ => None,
        }
    }

    /// The counter's value after so many trips.
    fn after(&mut self, counter: &Counter, trips: Poly) -> Value {
        let (initial, ty) = (counter.carried.initial, self.values.ty(counter.carried.current));
        let value = (Poly::of(self.values, initial) + counter.step.clone() * trips).wrapping_value(self.values);
        if counter.exact { self.values.exact(value, ty) } else { self.values.cast(value, ty) }
    }

    /// A test that reads memory is made before the loop and at the end of each trip, into a flag. Once its loads are
    /// known to repeat, both are one test of a counter, which this gives.
    fn unflagged(
        &mut self,
        looped: &Loop,
        cond: Value,
        counters: &[Counter],
        inner: &BTreeSet<Value>,
    ) -> Option<Value> {
        let flag = looped.carried.iter().find(|carried| carried.current == cond)?;
        counters.iter().map(|counter| counter.carried).find_map(|counter| {
            let test = Rewriter::with([(counter.next, counter.current)]).value(self.values, flag.next);
            let mut at = |value| Rewriter::with([(counter.current, value)]).value(self.values, test);
            let same = (at(counter.initial), at(counter.next)) == (flag.initial, flag.next);
            (same && self.values.leaves([test]).intersection(inner).eq([&counter.current])).then_some(test)
        })
    }

    /// Makes `looped` a counted loop, if `cond` only compares counters with values that do not change.
    fn count(&mut self, looped: &mut Loop, cond: Value, counters: &mut [Counter], inner: &BTreeSet<Value>) {
        let mut proved = Vec::new();
        let flag = looped.carried.iter().find(|carried| carried.current == cond);
        let test = flag.map_or(cond, |flag| flag.next);
        let Some(mut trips) = self.trips(test, true, counters, inner, &mut proved) else { return };
        match flag {
            Some(flag) => trips = self.with_first_trip(flag.initial, trips),
            None => counters.iter_mut().for_each(|counter| counter.exact |= proved.contains(&counter.carried.current)),
        }
        let tested = self.values.leaves([test]);
        let main = counters.iter().find(|counter| tested.contains(&counter.carried.current));
        let name = main.and_then(|main| self.values.name(main.carried.current)).unwrap_or_default().to_owned();
        // The index of `for (i = 1; i < n; i++)` is `i` itself.
        let own = main.filter(|main| main.exact && main.step == 1.into()).map(|main| main.carried.initial);
        let (index, start) = (self.values.leaf(Type::I64, &name), Poly::of(self.values, own.unwrap_or(looped.start)));
        let as_before = Poly::atom(index) - start.clone() + Poly::of(self.values, looped.start);
        self.replacements.replace(looped.index, as_before.value(self.values));
        looped.index = index;
        looped.end = End::Before((start.clone() + trips).value(self.values));
        looped.start = start.value(self.values);
        self.changed = true;
    }

    /// The trips of a loop that begins if `enters`, and then passes the test at its end `repeats` times.
    fn with_first_trip(&mut self, enters: Value, repeats: Poly) -> Poly {
        let (zero, count) = (self.values.index(0), repeats.value(self.values));
        let in_range = self.values.compare(Cmp::Le, zero, count);
        let (skips, is_short) = (self.values.unary(UnOp::Not, enters), self.values.unary(UnOp::Not, in_range));
        let (both, neither) =
            (self.values.binary(BinOp::And, enters, in_range), self.values.binary(BinOp::And, skips, is_short));
        let agree = self.values.binary(BinOp::Or, both, neither);
        if System::new(self.values, &Known::default()).proves(agree, true) {
            return repeats + 1.into();
        }
        if self.sizes.rely_on_test(self.values, agree) == Some(true) {
            return repeats + 1.into();
        }
        let repeats = self.values.binary(BinOp::Max, count, zero);
        let all = self.values.binary_int(BinOp::Add, repeats, 1);
        let trips = self.values.select(enters, all, zero);
        Poly::of(self.values, trips)
    }

    /// How many trips `cond` allows; 0 or less for none. Wrapping counters that it keeps in range join `proved`.
    /// It is `alone` if no other test can end the loop.
    fn trips(
        &mut self,
        cond: Value,
        alone: bool,
        counters: &[Counter],
        inner: &BTreeSet<Value>,
        proved: &mut Vec<Value>,
    ) -> Option<Poly> {
        let (cmp, a, b) = match *self.values.op(cond) {
            Op::Binary(BinOp::And, a, b) => {
                let a = self.trips(a, false, counters, inner, proved)?.value(self.values);
                let b = self.trips(b, false, counters, inner, proved)?.value(self.values);
                return Some(Poly::atom(self.values.binary(BinOp::Min, a, b)));
            }
            Op::Compare(cmp @ (Cmp::Lt | Cmp::Le | Cmp::Ne), a, b) if self.values.ty(a).is_int() => (cmp, a, b),
            _ => return None,
        };
        let (first_a, step_a) = self.progress(a, (b, cmp, true), counters, inner, proved)?;
        let (first_b, step_b) = self.progress(b, (a, cmp, false), counters, inner, proved)?;
        let (gap, closing) = (first_b - first_a + i64::from(cmp == Cmp::Le).into(), step_a - step_b);
        // A signed counter that stepped away from its end would overflow, which C leaves undefined.
        let must_meet = alone && self.values.ty(a).is_signed_int() && proved.is_empty();
        match (cmp, closing.as_constant()) {
            (Cmp::Ne, Some(sign @ (1 | -1))) => {
                let trips = gap * sign.into();
                let value = trips.value(self.values);
                (must_meet || self.is_at_least(value, 0)).then_some(trips)
            }
            (Cmp::Ne, _) => None,
            (_, Some(1)) => Some(gap),
            _ => {
                let (step, rounded) =
                    (closing.value(self.values), (gap.clone() + closing - 1.into()).value(self.values));
                if self.is_at_least(step, 1) {
                    return Some(Poly::atom(self.values.binary(BinOp::Div, rounded, step)));
                }
                // With any other step the loop never begins, or never ends.
                (must_meet && self.ranges.of(self.values, step).hi > 0).then(|| {
                    let step = self.values.binary_int(BinOp::Max, step, 1);
                    let rounded = (gap + Poly::atom(step) - 1.into()).value(self.values);
                    Poly::atom(self.values.binary(BinOp::Div, rounded, step))
                })
            }
        }
    }

    /// The first value of `side` and what each trip adds to it, for as long as it is compared with `limit`.
    fn progress(
        &mut self,
        side: Value,
        (limit, cmp, is_left): (Value, Cmp, bool),
        counters: &[Counter],
        inner: &BTreeSet<Value>,
        proved: &mut Vec<Value>,
    ) -> Option<(Poly, Poly)> {
        let first =
            Rewriter::with(counters.iter().map(|c| (c.carried.current, c.carried.initial))).value(self.values, side);
        if self.values.depends_on(first, inner)
            || self.values.ty(side) == Type::U64 && !self.is_at_most(first, (1 << 62) - 1)
        {
            return None;
        }
        let (mut rest, mut step) = (Poly::of(self.values, side), Poly::default());
        for counter in counters.iter().filter(|counter| counter.exact) {
            let Some((stride, others)) = rest.linear_in(self.values, counter.carried.current) else { continue };
            (rest, step) = (others, step + stride * counter.step.clone());
        }
        if !self.values.leaves(step.atoms()).is_disjoint(inner) {
            return None;
        }
        if !self.values.leaves(rest.atoms()).is_disjoint(inner) {
            let counter =
                counters.iter().find(|c| self.distance(side, c.carried.current, inner, &mut true).is_some())?;
            let wraps_as = self.unwidened(side);
            let same_width = self.values.ty(wraps_as).bytes() == self.values.ty(counter.carried.current).bytes();
            let stride = counter.step.as_constant().filter(|&stride| cmp == Cmp::Ne || (stride > 0) == is_left)?;
            if self.values.depends_on(limit, inner) || !same_width {
                return None;
            }
            let overshoot = i128::from(stride.abs()) - i128::from(cmp != Cmp::Le);
            let (least, most) = self.values.ty(wraps_as).limits();
            self.relied_on.roots.push(limit);
            // An `int` that is compared with a `size_t` must also never be negative.
            let is_converted = !self.values.ty(side).holds(self.values.ty(wraps_as));
            let least = if is_converted { 0 } else { least };
            if is_converted && !self.is_at_most(first, most)
                || !if stride > 0 {
                    self.is_at_most(limit, most - overshoot)
                } else {
                    self.is_at_least(limit, least + overshoot)
                }
            {
                return None;
            }
            // Naming the side itself keeps `proved` non-empty for an offset counter, such as `i + 1`.
            proved.push(wraps_as);
            step = counter.step.clone();
        }
        Some((Poly::of(self.values, first), step))
    }

    fn unwidened(&self, value: Value) -> Value {
        match *self.values.op(value) {
            Op::Exact(inner) => inner,
            Op::Cast(inner)
                if self.values.ty(inner).is_int() && self.values.ty(inner).bytes() < self.values.ty(value).bytes() =>
            {
                inner
            }
            _ => value,
        }
    }

    fn is_at_least(&mut self, value: Value, least: i128) -> bool {
        self.relied_on.roots.push(value);
        self.ranges.of(self.values, value).lo >= least
            && self.keeps(Poly::of(self.values, value) - Poly::constant(least))
    }

    fn is_at_most(&mut self, value: Value, most: i128) -> bool {
        self.relied_on.roots.push(value);
        self.ranges.of(self.values, value).hi <= most && self.keeps(Poly::constant(most) - Poly::of(self.values, value))
    }

    fn keeps(&mut self, slack: Poly) -> bool {
        self.relied_on.takes(self.sizes.keeping(self.values, self.ranges.loops(), [slack]))
    }
}
