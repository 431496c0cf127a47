//! Makes index arithmetic affine where the sizes show that it can be: unsigned and narrowing operations that do not
//! wrap, divisions that leave nothing, and `i & (n - 1)` for a power of two.

use crate::edit::{Reliance, defined_leaves, loop_indices, map_operands};
use loopmill_affine::{Frame, Linear, Poly, Ranges, Sizes, System, walk_scoped_mut};
use loopmill_ir::{BinOp, Kernel, Op, Stmt, Type, Value, Values};
use std::collections::{BTreeSet, HashMap};

/// A smaller mask picks a colour or a buffer, and is no edge of a grid.
const SMALLEST_PERIOD: i64 = 8;

pub fn widen(kernel: &mut Kernel, sizes: &mut Sizes) -> bool {
    let mut pass = Widen::new(&mut kernel.values, &kernel.body, sizes);
    let changed = map_operands(&mut kernel.body, |value| pass.value(value).0);
    // A view's extents must be spelt like those in its subscripts.
    kernel
        .arrays
        .iter_mut()
        .flat_map(|array| array.shape.iter_mut().skip(1))
        .for_each(|extent| *extent = pass.value(*extent).0);
    let relied_on = pass.relied_on;
    relied_on.record(&kernel.values, &kernel.body, sizes);
    changed
}

/// For subscripts that only a branch or a select keeps from wrapping, as in `if (i > 0) ... a[(i - 1) * m + j]`.
pub fn widen_guarded(kernel: &mut Kernel, sizes: &mut Sizes) {
    let mut pass = Widen::new(&mut kernel.values, &kernel.body, sizes);
    walk_scoped_mut(&mut kernel.body, &[], &mut |stmt, scope| {
        let Some(access) = stmt.access_mut() else { return };
        if pass.scope.as_deref() != Some(scope) {
            pass.scope = Some(scope.to_vec());
            pass.done.clear();
        }
        access.subscripts.iter_mut().for_each(|subscript| *subscript = pass.value(*subscript).0);
    });
    let relied_on = pass.relied_on;
    relied_on.record(&kernel.values, &kernel.body, sizes);
}

struct Widen<'a> {
    values: &'a mut Values,
    sizes: &'a Sizes,
    ranges: Ranges,
    /// Where the values are used, if they are rewritten for one place only.
    scope: Option<Vec<Frame>>,
    indices: BTreeSet<Value>,
    data: BTreeSet<Value>,
    done: HashMap<Value, (Value, bool)>,
    lifted: HashMap<(Value, usize), Value>,
    relied_on: Reliance,
}

impl<'a> Widen<'a> {
    fn new(values: &'a mut Values, body: &[Stmt], sizes: &'a Sizes) -> Self {
        let (indices, ranges) = (loop_indices(body), Ranges::new(values, body, &sizes.known));
        let data = &defined_leaves(body) - &indices;
        let (done, lifted, relied_on) = Default::default();
        Self { values, sizes, ranges, scope: None, indices, data, done, lifted, relied_on }
    }

    /// The new form of `value`, and whether it comes from data. Data keep their width, which suits vectors.
    fn value(&mut self, value: Value) -> (Value, bool) {
        if let Some(&done) = self.done.get(&value) {
            return done;
        }
        let mut from_data = self.data.contains(&value);
        let op = self.values.op(value).clone();
        let mapped = op.map(|operand| {
            let (operand, is_data) = self.value(operand);
            from_data |= is_data;
            operand
        });
        let mut result = if mapped == op { value } else { self.values.make(mapped, self.values.ty(value)) };
        if !from_data && self.values.ty(result).is_int() {
            result = self.affine(result).unwrap_or(result);
        } else if !from_data {
            result = self.decided(result).unwrap_or(result);
        }
        self.done.insert(value, (result, from_data));
        (result, from_data)
    }

    /// The outcome of a comparison whose sides are a constant apart.
    fn decided(&mut self, value: Value) -> Option<Value> {
        let Op::Compare(cmp, a, b) = *self.values.op(value) else { return None };
        let sides = self.values.ty(a).is_int().then(|| Poly::of(self.values, a) - Poly::of(self.values, b))?;
        let (gap, zero) = (self.values.index(sides.as_constant()?), self.values.index(0));
        Some(self.values.compare(cmp, gap, zero))
    }

    fn affine(&mut self, value: Value) -> Option<Value> {
        let ty = self.values.ty(value);
        let wide = match *self.values.op(value) {
            Op::Cast(a) if self.values.ty(a).is_int() => self.lift(value, ty.bytes()),
            Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Mul, ..) if !ty.is_signed_int() => self.lift(value, ty.bytes()),
            Op::Select(..) if self.scope.is_some() && !ty.is_signed_int() => self.lift(value, ty.bytes()),
            Op::Binary(BinOp::Div, a, b) => {
                let divisor = self.values.int_of(b).filter(|&divisor| divisor > 1)?;
                let (quotient, remainder) = Poly::of(self.values, a).divide(&divisor.into());
                remainder.is_zero().then(|| quotient.value(self.values))?
            }
            Op::Binary(BinOp::And, a, mask) => self.wrapped(a, mask)?,
            _ => return None,
        };
        let interval = self.ranges.of(self.values, wide);
        let is_small = interval.lo > -(1 << 62) && interval.hi < 1 << 62;
        let fits = is_small && (interval.fits(ty) && self.keeps(wide, moderate(ty)) || self.fits_in_scope(wide, ty));
        self.relied_on.roots.extend(fits.then_some(wide));
        fits.then(|| self.values.exact(wide, ty))
    }

    /// For a `value` that lies from `least` to `most` at the known sizes.
    fn keeps(&mut self, value: Value, (least, most): (i128, i128)) -> bool {
        let own = Poly::of(self.values, value);
        let slacks = [own.clone() - Poly::constant(least), Poly::constant(most) - own];
        self.relied_on.takes(self.sizes.keeping(self.values, self.ranges.loops(), slacks))
    }

    fn fits_in_scope(&mut self, wide: Value, ty: Type) -> bool {
        let Some(scope) = &self.scope else { return false };
        let mut system = System::within(self.values, self.sizes.for_proofs(), scope);
        let (term, (least, most)) = (system.term(wide), ty.limits());
        let (own, most) = (Poly::of(self.values, wide), most.min(1 << 61));
        let wraps = term.outside(&Linear::constant(least), &Linear::constant(most + 1));
        let proof = self.sizes.denying(&system, &wraps).or_else(|| {
            // Products of free sizes have no bound in the system.
            let below =
                self.sizes.is_free().then(|| self.sizes.denying(&system, &term.less_than(&Linear::constant(least))));
            Some(below??.and(self.sizes.keeping(self.values, scope, [Poly::constant(most) - own])?))
        });
        let fits = self.relied_on.takes(proof);
        self.relied_on.roots.extend(scope.iter().flat_map(Frame::operands).filter(|_| fits));
        fits
    }

    /// An `I64` that equals `value` in its low `bytes`.
    fn lift(&mut self, value: Value, bytes: usize) -> Value {
        if let Some(&lifted) = self.lifted.get(&(value, bytes)) {
            return lifted;
        }
        let ty = self.values.ty(value);
        let lifted = match *self.values.op(value) {
            _ if ty.bytes() < bytes => self.convert(value),
            Op::Const(scalar) if ty == Type::U32 => self.values.constant(scalar.cast(Type::I32).cast(Type::I64)),
            Op::Cast(a) | Op::Exact(a) if self.values.ty(a).is_int() => self.lift(a, bytes),
            Op::Binary(op @ (BinOp::Add | BinOp::Sub | BinOp::Mul), a, b) => {
                let (a, b) = (self.lift(a, bytes), self.lift(b, bytes));
                self.values.binary(op, a, b)
            }
            Op::Select(cond, a, b) => {
                let (a, b) = (self.lift(a, bytes), self.lift(b, bytes));
                self.values.select(cond, a, b)
            }
            _ => self.convert(value),
        };
        self.lifted.insert((value, bytes), lifted);
        lifted
    }

    fn convert(&mut self, value: Value) -> Value {
        let is_wide = self.values.ty(value) == Type::U64;
        if self.ranges.of(self.values, value).fits(Type::I64) && (!is_wide || self.keeps(value, Type::I64.limits())) {
            self.values.exact(value, Type::I64)
        } else {
            self.values.cast(value, Type::I64)
        }
    }

    /// `a & mask` as a remainder, if `a` is an index that strays at most one period from `0..=mask`.
    fn wrapped(&mut self, a: Value, mask: Value) -> Option<Value> {
        let period = self.values.evaluate_int(mask, &self.sizes.known)?.checked_add(1)?;
        let a = self.lift(a, self.values.ty(a).bytes());
        let interval = self.ranges.of(self.values, a);
        let near = interval.lo >= -i128::from(period) && interval.hi < 2 * i128::from(period);
        if period < SMALLEST_PERIOD || period.count_ones() != 1 || !near || !self.values.depends_on(a, &self.indices) {
            return None;
        }
        let period = Poly::of(self.values, mask) + 1.into();
        let (shifted, length) = (Poly::of(self.values, a) + period.clone(), period.value(self.values));
        if self.sizes.is_free() {
            let mask = self.values.binary_int(BinOp::Sub, length, 1);
            let shared_bits = self.values.binary(BinOp::And, length, mask);
            let is_power = self.sizes.provided(self.values, &-Poly::of(self.values, shared_bits))?;
            let is_near = self.sizes.keeping(self.values, self.ranges.loops(), [shifted.clone(), period - 1.into()])?;
            self.relied_on.takes(Some(is_power.and(is_near)));
        }
        let dividend = shifted.value(self.values);
        Some(self.values.binary(BinOp::Rem, dividend, length))
    }
}

/// The limits of `ty`, as far as sums of a few such values cannot overflow.
fn moderate(ty: Type) -> (i128, i128) {
    let (least, most) = ty.limits();
    (least.max(-(1 << 62)), most.min(1 << 62))
}
