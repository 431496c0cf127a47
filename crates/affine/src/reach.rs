//! How far a kernel goes into an array, as a function of its scalars.
//!
//! A host that copied one element too many could crash its caller, so a bound is not enough. Intervals give a length
//! that no access passes, and the corners of each nest one that an access surely needs. The two must agree.

use crate::{Frame, Poly, walk_scoped};
use loopmill_ir::{Access, ArrayId, BinOp, Cmp, Kernel, Op, Rewriter, Type, UnOp, Value, Values};
use std::collections::{BTreeMap, BTreeSet};

/// In a deeper nest, the corners of only the innermost loops are tried.
const MOST_CORNERS: usize = 32;
/// Of the choices within one subscript that are looked into.
const MOST_CHOICES: u32 = 256;

/// The least and the greatest value, as `I64`s of the scalars alone.
type Interval = [Value; 2];

/// The elements of an array that the C may touch, as `I64`s of the scalars.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    /// So many from its start surely exist.
    pub sure: Value,
    /// No access goes further before its start, or from it, unless the array has a `room`.
    pub before: Value,
    pub most: Value,
    /// For an open array with subscripts that have no bound, a leaf: how many elements they may use.
    pub room: Option<Value>,
    /// For an open array, the value of its first extent: what `sure` takes.
    pub rows: Option<Value>,
}

impl Reach {
    /// For the caller's `array`. Where a subscript has no bound, the declared extents stand in.
    pub fn of(kernel: &mut Kernel, array: ArrayId) -> Self {
        let (declared, own, mut values) = (kernel.length_value(array), kernel[array].clone(), kernel.values.clone());
        let before = furthest(kernel, &mut values, array, |offset| -offset).most;
        let Furthest { mut least, mut most, is_bounded } = furthest(kernel, &mut values, array, |at| at + 1.into());
        let mut is_single = true;
        walk_scoped(&kernel.body, &[], &mut |stmt, _| {
            let access = stmt.access().filter(|access| access.array == array);
            is_single &= access.is_none_or(|access| Poly::offset(kernel, access).is_zero());
        });
        // A pointer to one variable, however rarely it is used.
        if is_single {
            least = most;
        }
        if !own.open && !is_bounded {
            most = values.binary(BinOp::Max, most, declared);
        }
        // A constant extent binds no caller.
        let is_constant = own.shape.first().is_some_and(|&own| values.int_of(own).is_some());
        let is_told = !(own.open || is_bounded && is_constant);
        let rows = own.open.then(|| {
            let row = own.shape[1..].iter().fold(values.index(1), |row, &extent| {
                let extent = values.binary_int(BinOp::Max, extent, 1);
                values.binary(BinOp::Mul, row, extent)
            });
            let raised = (Poly::of(&values, least) + Poly::of(&values, row) - 1.into()).value(&mut values);
            values.binary(BinOp::Div, raised, row)
        });
        let room = (own.open && !is_bounded).then(|| values.leaf(Type::I64, &format!("room for {}", own.name)));
        kernel.values = values;
        Self { sure: if is_told { declared } else { least }, before, most, room, rows }
    }
}

/// Whether the scalars alone bound the offset of `access`, which stands in `scope`.
pub fn is_bounded(kernel: &mut Kernel, access: &Access, scope: &[Frame]) -> bool {
    let (offset, scalars) = (Poly::offset(kernel, access), kernel.scalars.iter().map(|own| own.value).collect());
    let end = offset.wrapping_value(&mut kernel.values);
    Ends { values: &mut kernel.values, scalars, choices: 0 }.bound(scope, end).is_some()
}

/// In elements, or -1 where the two do not agree.
pub fn length(kernel: &Kernel, values: &mut Values, array: ArrayId) -> Value {
    let Furthest { least, most, is_bounded } = furthest(kernel, values, array, |offset| offset + 1.into());
    let unknown = values.index(-1);
    if !is_bounded {
        return unknown;
    }
    let agree = values.compare(Cmp::Le, most, least);
    values.select(agree, least, unknown)
}

/// Whether some corner surely lies before the array, or past its declared end.
pub fn is_left(kernel: &Kernel, values: &mut Values, array: ArrayId) -> Value {
    let (before, zero) = (furthest(kernel, values, array, |offset| -offset).least, values.index(0));
    let is_before = values.compare(Cmp::Lt, zero, before);
    if kernel[array].open {
        return is_before;
    }
    let needed = furthest(kernel, values, array, |offset| offset + 1.into()).least;
    let declared = kernel[array].shape.iter().fold(values.index(1), |all, &extent| {
        let extent = values.binary(BinOp::Max, extent, zero);
        values.binary(BinOp::Mul, all, extent)
    });
    let is_past = values.compare(Cmp::Lt, declared, needed);
    values.binary(BinOp::Or, is_before, is_past)
}

/// What a measure of an offset surely comes to, and what no access with a bound passes. Neither is below 0.
struct Furthest {
    least: Value,
    most: Value,
    /// All have one.
    is_bounded: bool,
}

fn furthest(kernel: &Kernel, values: &mut Values, array: ArrayId, measure: fn(Poly) -> Poly) -> Furthest {
    let mut furthest: Vec<(Vec<Frame>, Poly)> = Vec::new();
    walk_scoped(&kernel.body, &[], &mut |stmt, scope| {
        let Some(access) = stmt.access().filter(|access| access.array == array) else { return };
        let end = measure(Poly::offset(kernel, access));
        match furthest.iter_mut().find(|(frames, other)| frames == scope && end.gap_to(other).is_some()) {
            Some((_, other)) if end.gap_to(other) > Some(0) => *other = end,
            Some(_) => {}
            None => furthest.push((scope.to_vec(), end)),
        }
    });
    let (zero, scalars) = (values.index(0), kernel.scalars.iter().map(|own| own.value).collect());
    let (mut reach, mut most, mut least, mut is_bounded) = (Ends { values, scalars, choices: 0 }, zero, zero, true);
    for (frames, end) in furthest {
        let end = end.wrapping_value(reach.values);
        let (bound, narrowed) = reach.bound(&frames, end).unzip();
        most = bound.map_or(most, |bound| reach.values.binary(BinOp::Max, most, bound));
        is_bounded &= bound.is_some();
        // Without a bound, a corner's subscript may need a check that has not been made.
        for needed in narrowed.map_or(Vec::new(), |narrowed| reach.corners(&frames, end, &narrowed)) {
            least = reach.values.binary(BinOp::Max, least, needed);
        }
    }
    Furthest { least, most, is_bounded }
}

struct Ends<'a> {
    values: &'a mut Values,
    scalars: BTreeSet<Value>,
    choices: u32,
}

impl Ends<'_> {
    fn is_given(&self, value: Value) -> bool {
        self.values.leaves([value]).is_subset(&self.scalars)
    }

    /// `end` at the first and last trips that reach it, or 0 where it is not reached after all.
    fn corners(&mut self, frames: &[Frame], end: Value, narrowed: &BTreeMap<Value, Interval>) -> Vec<Value> {
        let (mut corners, zero) = (vec![end], self.values.index(0));
        for frame in frames.iter().rev() {
            let cases = match *frame {
                Frame::Cond { cond, holds: true } => vec![(None, cond)],
                Frame::Cond { cond, holds: false } => vec![(None, self.values.unary(UnOp::Not, cond))],
                Frame::Loop { index, start, bound: None } => vec![(Some((index, start)), self.values.bool(true))],
                Frame::Loop { index, start, bound: Some(bound) } => {
                    let own = [start, self.values.binary_int(BinOp::Sub, bound, 1)];
                    let trips = narrowed.get(&index).unwrap_or(&own);
                    let case = |&trip: &Value| {
                        let ends =
                            [self.values.compare(Cmp::Le, start, trip), self.values.compare(Cmp::Lt, trip, bound)];
                        (Some((index, trip)), self.values.binary(BinOp::And, ends[0], ends[1]))
                    };
                    trips[usize::from(corners.len() >= MOST_CORNERS)..].iter().map(case).collect()
                }
            };
            let mut outer = BTreeSet::new();
            for (trip, runs) in cases {
                let mut at_trip = Rewriter::with(trip);
                for &corner in &corners {
                    let there = at_trip.value(self.values, corner);
                    outer.insert(self.values.select(runs, there, zero));
                }
            }
            corners = outer.into_iter().collect();
        }
        corners.retain(|&corner| self.is_given(corner));
        corners
    }

    /// What `end` never passes, and the indices that the conditions around it narrow.
    fn bound(&mut self, frames: &[Frame], end: Value) -> Option<(Value, BTreeMap<Value, Interval>)> {
        let mut narrowed = BTreeMap::new();
        let (mut indices, mut may_run) = (BTreeMap::new(), self.values.bool(true));
        self.choices = 0;
        for (at, frame) in frames.iter().enumerate() {
            match *frame {
                Frame::Loop { index, start, bound } => {
                    let last = match (bound, frames.get(at + 1)) {
                        (Some(bound), _) => self
                            .interval(bound, &indices)
                            .map(|[_, bound]| self.values.binary_int(BinOp::Sub, bound, 1)),
                        (_, Some(&Frame::Cond { cond, holds: true })) if self.values.int_of(start) == Some(0) => {
                            self.last_trip(index, cond, &indices)
                        }
                        _ => None,
                    };
                    if let (Some([first, _]), Some(last)) = (self.interval(start, &indices), last) {
                        indices.insert(index, [first, last]);
                    }
                }
                Frame::Cond { cond, holds } if self.is_given(cond) => {
                    let cond = if holds { cond } else { self.values.unary(UnOp::Not, cond) };
                    may_run = self.values.binary(BinOp::And, may_run, cond);
                }
                Frame::Cond { cond, holds } => {
                    let before = indices.clone();
                    self.assume(cond, holds, &mut indices);
                    narrowed.extend(indices.iter().filter(|&(index, own)| before[index] != *own));
                }
            }
        }
        let has_trips = self.has_trips(&indices);
        let may_run = self.values.binary(BinOp::And, may_run, has_trips);
        let ([_, most], zero) = (self.interval(end, &indices)?, self.values.index(0));
        Some((self.values.select(may_run, most, zero), narrowed))
    }

    /// Of a loop from 0 that may end early, if one of the tests in its `cond` counts.
    fn last_trip(&mut self, index: Value, cond: Value, indices: &BTreeMap<Value, Interval>) -> Option<Value> {
        match *self.values.op(cond) {
            Op::Binary(BinOp::And, a, b) => [a, b].into_iter().find_map(|part| self.last_trip(index, part, indices)),
            Op::Compare(cmp @ (Cmp::Lt | Cmp::Le), a, b) if matches!(self.values.ty(a), Type::I32 | Type::I64) => {
                let left = Poly::of(self.values, b) - Poly::of(self.values, a) - i64::from(cmp == Cmp::Lt).into();
                let last = (left + Poly::atom(index)).wrapping_value(self.values);
                self.interval(last, indices).map(|[_, last]| last)
            }
            _ => None,
        }
    }

    fn has_trips(&mut self, indices: &BTreeMap<Value, Interval>) -> Value {
        indices.values().fold(self.values.bool(true), |all, &[first, last]| {
            let own = self.values.compare(Cmp::Le, first, last);
            self.values.binary(BinOp::And, all, own)
        })
    }

    /// Narrows an index that `cond` compares with the scalars.
    fn assume(&mut self, cond: Value, holds: bool, indices: &mut BTreeMap<Value, Interval>) {
        let (cmp, a, b) = match *self.values.op(cond) {
            Op::Unary(UnOp::Not, a) => return self.assume(a, !holds, indices),
            Op::Binary(op, a, b) if op == if holds { BinOp::And } else { BinOp::Or } => {
                return [a, b].into_iter().for_each(|part| self.assume(part, holds, indices));
            }
            Op::Compare(cmp, a, b) if self.values.ty(a).is_int() => (cmp, a, b),
            _ => return,
        };
        let difference = Poly::of(self.values, a) - Poly::of(self.values, b);
        let is_exact = difference.atoms().all(|atom| self.values.ty(atom) != Type::U64);
        // This is at most 0; or, if they are unequal, it is not 0.
        let (poly, are_unequal) = match (cmp, holds) {
            (Cmp::Lt, true) => (difference + 1.into(), false),
            (Cmp::Le, true) | (Cmp::Eq, true) | (Cmp::Ne, false) => (difference, false),
            (Cmp::Lt, false) => (-difference, false),
            (Cmp::Le, false) => (-difference + 1.into(), false),
            (Cmp::Ne, true) | (Cmp::Eq, false) => (difference, true),
        };
        for (&index, [first, last]) in indices.iter_mut().filter(|_| is_exact) {
            let Some((stride, rest)) = poly.linear_in(self.values, index) else { continue };
            let Some(stride) = stride.as_constant() else { continue };
            let edge = (rest * (-stride.signum()).into()).wrapping_value(self.values);
            match (self.is_given(edge), are_unequal, stride) {
                (false, ..) | (_, _, 0 | i64::MIN) | (_, true, ..=-2 | 2..) => {}
                (_, true, _) => {
                    for (end, step) in [(first, 1), (last, -1)] {
                        let (is_out, next) =
                            (self.values.compare(Cmp::Eq, *end, edge), self.values.binary_int(BinOp::Add, *end, step));
                        *end = self.values.select(is_out, next, *end);
                    }
                }
                (_, _, 1..) => {
                    let edge = self.rounded_down(edge, stride);
                    *last = self.values.binary(BinOp::Min, *last, edge);
                }
                _ => {
                    let raised = self.values.binary_int(BinOp::Add, edge, -stride - 1);
                    let edge = self.rounded_down(raised, -stride);
                    *first = self.values.binary(BinOp::Max, *first, edge);
                }
            }
        }
    }

    /// The quotient by a positive `divisor`.
    fn rounded_down(&mut self, dividend: Value, divisor: i64) -> Value {
        if divisor == 1 {
            return dividend;
        }
        let (zero, lowered) = (self.values.index(0), self.values.binary_int(BinOp::Sub, dividend, divisor - 1));
        let is_negative = self.values.compare(Cmp::Lt, dividend, zero);
        let dividend = self.values.select(is_negative, lowered, dividend);
        self.values.binary_int(BinOp::Div, dividend, divisor)
    }

    fn interval(&mut self, value: Value, indices: &BTreeMap<Value, Interval>) -> Option<Interval> {
        let mut sum = [self.values.index(0); 2];
        for (atoms, coefficient) in Poly::of(self.values, value).terms() {
            let mut product = [self.values.index(coefficient.try_into().ok()?); 2];
            for &atom in atoms {
                let factor = self.interval_of_atom(atom, indices)?;
                let ends = [(0, 0), (0, 1), (1, 0), (1, 1)]
                    .map(|(a, b)| self.values.binary(BinOp::Mul, product[a], factor[b]));
                product = self.hull(&ends);
            }
            sum = [0, 1].map(|end| self.values.binary(BinOp::Add, sum[end], product[end]));
        }
        Some(sum)
    }

    fn hull(&mut self, ends: &[Value]) -> Interval {
        let others = BTreeSet::from_iter(ends.iter().copied().filter(|&end| end != ends[0]));
        [BinOp::Min, BinOp::Max]
            .map(|op| others.iter().fold(ends[0], |so_far, &end| self.values.binary(op, so_far, end)))
    }

    fn interval_of_atom(&mut self, atom: Value, indices: &BTreeMap<Value, Interval>) -> Option<Interval> {
        self.choices += 1;
        match *self.values.op(atom) {
            _ if self.is_given(atom) => Some([self.values.cast(atom, Type::I64); 2]),
            _ if self.choices > MOST_CHOICES => None,
            Op::Leaf => indices.get(&atom).copied(),
            Op::Cast(a)
                if self.values.ty(atom) == Type::I64
                    && self.values.ty(a).is_int()
                    && self.values.ty(a) != Type::U64 =>
            {
                self.interval(a, indices)
            }
            Op::Binary(op @ (BinOp::Min | BinOp::Max), a, b) => {
                let (a, b) = (self.interval(a, indices)?, self.interval(b, indices)?);
                Some([0, 1].map(|end| self.values.binary(op, a[end], b[end])))
            }
            Op::Binary(BinOp::Div, a, b) if self.values.int_of(b) > Some(0) => {
                let divisor = self.values.cast(b, Type::I64);
                Some(self.interval(a, indices)?.map(|end| self.values.binary(BinOp::Div, end, divisor)))
            }
            Op::Binary(BinOp::Shr, a, b) if self.values.ty(a).is_signed_int() => {
                let bits =
                    self.values.int_of(b).filter(|bits| (0..8 * self.values.ty(a).bytes() as i64).contains(bits))?;
                Some(self.interval(a, indices)?.map(|end| self.values.binary_int(BinOp::Shr, end, bits)))
            }
            // A mask that clears low bits rounds down, and one that keeps them wraps around.
            Op::Binary(BinOp::And, a, b) if self.values.ty(a).is_signed_int() => {
                let (mask, [first, last]) = (self.values.int_of(b)?, self.interval(a, indices)?);
                if mask < 0 && (!mask & mask.wrapping_neg()) == 0 {
                    return Some([first, last].map(|end| self.values.binary_int(BinOp::And, end, mask)));
                }
                let (zero, most) = (self.values.index(0), self.values.index(mask));
                let (may_be_negative, least) =
                    (self.values.compare(Cmp::Lt, first, zero), self.values.binary(BinOp::Min, last, most));
                (mask >= 0).then(|| [zero, self.values.select(may_be_negative, most, least)])
            }
            // It has the dividend's sign, and is nearer to 0 than that and than the divisor.
            Op::Binary(BinOp::Rem, a, b) if self.is_given(b) && self.values.ty(b) != Type::U64 => {
                let ([first, last], divisor) = (self.interval(a, indices)?, self.values.cast(b, Type::I64));
                let (zero, negated) = (self.values.index(0), self.values.unary(UnOp::Neg, divisor));
                let size = self.values.binary(BinOp::Max, divisor, negated);
                let most = self.values.binary_int(BinOp::Sub, size, 1);
                let last = self.values.binary(BinOp::Min, last, most);
                Some([self.values.binary(BinOp::Min, first, zero), self.values.binary(BinOp::Max, last, zero)])
            }
            Op::Select(cond, a, b) => {
                let mut arm = |value, holds| {
                    let mut narrowed = indices.clone();
                    self.assume(cond, holds, &mut narrowed);
                    Some((self.interval(value, &narrowed)?, self.has_trips(&narrowed)))
                };
                let ((a, is_a_taken), (b, is_b_taken)) = (arm(a, true)?, arm(b, false)?);
                Some([(0, BinOp::Min), (1, BinOp::Max)].map(|(end, further)| {
                    let either = self.values.binary(further, a[end], b[end]);
                    let if_a_is_taken = self.values.select(is_b_taken, either, a[end]);
                    self.values.select(is_a_taken, if_a_is_taken, b[end])
                }))
            }
            _ => None,
        }
    }
}
