//! Which loops run their trips in the lanes of vectors, and which of their values then differ between lanes.

use loopmill_affine::Poly;
use loopmill_analysis::{Role, Scanned};
use loopmill_ir::{Access, BinOp, Cmp, Kernel, Known, Loop, Math, Op, Stmt, Type, Value, Values, walk};
use std::collections::{BTreeSet, HashSet};

/// Gathering a reduction's lanes pays from this many vectors on.
const LEAST_GATHERED: i64 = 4;
/// The values of a body that may be repeated, and the vectors of a row that is not worth aligning.
const LARGEST_UNROLLED: usize = 24;
const SHORT_ROW: i64 = 8;

/// The rule by which a plan vectorises.
#[derive(Clone, Copy, Debug)]
pub struct Vectors {
    pub exact: bool,
    /// The machine's widest vector.
    pub bytes: u32,
    /// A power of two that replaces as many as fit; 1 for no vectors.
    pub lanes: Option<u32>,
    /// Neighbouring elements are kept in registers, and not loaded again.
    pub window: bool,
    /// Small loops take several vectors a trip.
    pub unrolls: bool,
    /// Whether [`Pairs`](super::Pairs), scans and [`Sift`](super::Sift)s are used where they apply.
    pub pairs: bool,
    pub scans: bool,
    pub sifts: bool,
    /// Reciprocal roots and functions may be other than the C library's, though as precise.
    pub refines: bool,
}

impl Vectors {
    /// The lanes of `looped`, if it is to be vectorised. A loop around others is, where they cannot do as well.
    pub fn lanes(
        &self,
        kernel: &Kernel,
        known: &Known,
        looped: &Loop,
        role_of: &mut dyn FnMut(&Loop) -> Role,
    ) -> Option<u32> {
        let values = &kernel.values;
        let varying = Varying::of(values, looped);
        let (mut scattered, mut inner) = (0, Vec::new());
        let mut possible = looped.bound().is_some();
        walk(&looped.body, &mut |stmt| match stmt {
            Stmt::Declare(_) => possible = false,
            Stmt::Loop(nested) => {
                possible &= nested.bound().is_some_and(|bound| !varying.has(bound) && !varying.has(nested.start));
                inner.push(nested);
            }
            _ => scattered += usize::from(stmt.access().is_some_and(|access| varying.stride(values, access).is_none())),
        });
        for nested in &inner {
            walk(&nested.body, &mut |stmt| {
                possible &= stmt.access().is_none_or(|access| varying.stride(values, access).is_some())
            });
        }
        if !possible {
            return None;
        }
        let role = role_of(looped);
        if !(role.may_reorder(self.exact) || role.is_independent() && folds_plainly(values, looped)) {
            return None;
        }
        let mut does_well = |nested: &&Loop| {
            let own = Varying::of(values, nested);
            let mut is_dense = nested.is_innermost();
            walk(&nested.body, &mut |stmt| {
                is_dense &= stmt.access().is_none_or(|access| own.stride(values, access).is_some())
            });
            let is_long = own.width(values, nested).is_none_or(|width| !self.is_short(values, known, nested, width));
            is_dense && is_long && role_of(nested).may_reorder(self.exact)
        };
        if inner.iter().any(&mut does_well) {
            return None;
        }
        let width = varying.width(values, looped)?;
        if self.is_short(values, known, looped, width) {
            return None;
        }
        let data = varying.data(values, looped);
        let lanes = self.lanes.unwrap_or(self.bytes / self.packed_bytes(kernel, looped).unwrap_or(width) as u32);
        let by_lane = scattered + data.iter().filter(|&&value| self.is_by_lane(values, value)).count();
        let ordered = if role.may_reorder(self.exact) { 0 } else { looped.carried.len() };
        let all = data.len() + usize::from(!looped.body.is_empty());
        (lanes > 1 && 3 * (by_lane + ordered) < all).then_some(lanes)
    }

    /// Whether vector units lack the operation, so that it runs lane by lane.
    pub(super) fn is_by_lane(&self, values: &Values, value: Value) -> bool {
        match *values.op(value) {
            Op::Binary(BinOp::Div | BinOp::Rem, _, divisor) => {
                values.ty(value).is_int() && values.int_of(divisor).is_none()
            }
            Op::Call(math, _) if self.refines && has_vector_function(math, values.ty(value)) => false,
            Op::Call(math, _) => !matches!(math, Math::Sqrt | Math::Fabs | Math::Fmin | Math::Fmax),
            _ => false,
        }
    }

    /// The lanes of a loop that is tied together by scans, if they pay.
    pub fn scan_lanes(&self, kernel: &Kernel, known: &Known, scanned: &Scanned) -> Option<u32> {
        self.lanes(kernel, known, &scanned.looped, &mut |_| scanned.role.clone())
    }

    /// How many vectors `looped` takes a trip, from its first element on; `None` for one aligned vector.
    ///
    /// A small reduction would wait for its last result, and a short row would be mostly ends.
    pub fn unrolled(&self, values: &Values, looped: &Loop, lanes: u32, trips: Option<i64>) -> Option<u32> {
        let (size, vectors) =
            (Varying::of(values, looped).data(values, looped).len(), trips.map(|own| own / i64::from(lanes)));
        match vectors {
            _ if !self.unrolls || !looped.is_innermost() || size > LARGEST_UNROLLED => None,
            Some(..SHORT_ROW) => Some(1),
            _ if looped.carried.is_empty() => None,
            _ if 2 * size > LARGEST_UNROLLED || looped.carried.len() > 2 => Some(2),
            _ => Some(4),
        }
    }

    /// Whether `looped` is known to end before vectors of `width`-byte elements would pay.
    fn is_short(&self, values: &Values, known: &Known, looped: &Loop, width: usize) -> bool {
        let [start, bound] = [Some(looped.start), looped.bound()].map(|end| values.evaluate_int(end?, known));
        let least = i64::from(self.bytes) / width as i64 * if looped.carried.is_empty() { 1 } else { LEAST_GATHERED };
        self.lanes.is_none() && start.zip(bound).is_some_and(|(start, bound)| bound.saturating_sub(start) < least)
    }

    /// The bytes of the narrowest element, if `looped` only maps rows of bytes or shorts by integer arithmetic. C
    /// widens those to `int`, so the C compiler, which knows how few bits matter, is asked to write the vectors.
    pub fn packed_bytes(&self, kernel: &Kernel, looped: &Loop) -> Option<usize> {
        let (values, varying) = (&kernel.values, Varying::of(&kernel.values, looped));
        let mut narrowest = None;
        for stmt in &looped.body {
            let access = stmt.access()?;
            if varying.stride(values, access)? == 1 {
                let bytes = Some(kernel[access.array].element.bytes()).filter(|&bytes| bytes < 4)?;
                narrowest = Some(narrowest.map_or(bytes, |least: usize| least.min(bytes)));
            }
        }
        // GCC may give up on a loop that mixes truth values with integers of several widths.
        let is_plain = |&value: &Value| {
            let ty = values.ty(value);
            !(varying.has(value) && (ty.is_float() || ty == Type::Bool || self.is_by_lane(values, value)))
        };
        let maps = looped.carried.is_empty() && varying.data(values, looped).iter().all(is_plain);
        narrowest.filter(|_| maps && self.lanes.is_none())
    }
}

/// Whether each variable's next value is computed at the end of a trip, so that lanes can be folded one by one.
fn folds_plainly(values: &Values, looped: &Loop) -> bool {
    let currents = looped.carried.iter().map(|carried| carried.current).collect();
    values.leaves(looped.body.iter().flat_map(Stmt::all_operands)).is_disjoint(&currents)
}

/// Whether the C library has a vector form of the function that is precise enough.
pub fn has_vector_function(math: Math, ty: Type) -> bool {
    ty == Type::F32 && math.arity() == 1 && !math.is_exact() && !matches!(math, Math::Tgamma | Math::Lgamma)
}

/// The values of one loop that differ between its trips.
pub struct Varying {
    index: Value,
    values: HashSet<Value>,
}

impl Varying {
    pub fn of(values: &Values, looped: &Loop) -> Self {
        Self::with(values, looped, [])
    }

    /// Also tells of some `more` values than the loop uses.
    pub fn with(values: &Values, looped: &Loop, more: impl IntoIterator<Item = Value>) -> Self {
        let used = looped.body.iter().flat_map(Stmt::all_operands).chain(looped.carried.iter().map(|c| c.next));
        let cone = values.cone(used.chain(more));
        let own = looped.carried.iter().map(|carried| carried.current).chain([looped.index]);
        let mut varying = Self { index: looped.index, values: own.collect() };
        // Each trip has its own copy of an array that the loop declares.
        let mut declared = BTreeSet::new();
        walk(&looped.body, &mut |stmt| match stmt {
            Stmt::Declare(array) => _ = declared.insert(*array),
            Stmt::Load { result, access } if declared.contains(&access.array) => _ = varying.values.insert(*result),
            _ => {}
        });
        loop {
            let before = varying.values.len();
            for &value in &cone {
                if values.op(value).operands().iter().any(|&operand| varying.has(operand)) {
                    varying.values.insert(value);
                }
            }
            walk(&looped.body, &mut |stmt| varying.spread(stmt));
            if varying.values.len() == before {
                return varying;
            }
        }
    }

    fn spread(&mut self, stmt: &Stmt) {
        let mut follows = |sources: &[Value], leaves: &[Value]| {
            if sources.iter().any(|&source| self.has(source)) {
                self.values.extend(leaves);
            }
        };
        match stmt {
            Stmt::Load { result, access } => follows(&access.subscripts, &[*result]),
            Stmt::If(branch) => {
                branch.merges.iter().for_each(|m| follows(&[branch.cond, m.then, m.otherwise], &[m.result]))
            }
            Stmt::Loop(inner) => {
                inner.carried.iter().for_each(|c| follows(&[c.initial, c.next], &[c.current, c.result]))
            }
            _ => {}
        }
    }

    pub fn has(&self, value: Value) -> bool {
        self.values.contains(&value)
    }

    /// What each lane adds to the integer `value`, if that is one constant.
    pub fn step(&self, values: &Values, value: Value) -> Option<i64> {
        let (moving, _) = Some(value)
            .filter(|&value| values.ty(value).is_int())
            .map(|value| Poly::of(values, value))?
            .partition(|atoms, _| atoms.iter().any(|&atom| self.has(atom)));
        let (step, rest) = moving.linear_in(values, self.index)?;
        step.as_constant().filter(|_| rest.is_zero())
    }

    /// For a comparison of two `I64`s that step with the index: how, its sides, and what the first gains in each lane.
    pub fn stepping_test(&self, values: &Values, value: Value) -> Option<(Cmp, [Value; 2], i64)> {
        let Op::Compare(cmp, a, b) = *values.op(value) else { return None };
        let gain = (values.ty(a) == Type::I64).then(|| self.step(values, a)?.checked_sub(self.step(values, b)?))??;
        (gain.unsigned_abs() < 1 << 20).then_some((cmp, [a, b], gain))
    }

    /// 0 if all lanes touch one element, 1 if they touch a row of them.
    pub fn stride(&self, values: &Values, access: &Access) -> Option<i64> {
        let (&last, outer) = access.subscripts.split_last()?;
        let is_still = |&subscript: &Value| self.step(values, subscript) == Some(0);
        self.step(values, last).filter(|step| (0..=1).contains(step) && outer.iter().all(is_still))
    }

    /// The values that are held in vectors. An integer that steps with the index needs none of its operands.
    pub(super) fn data(&self, values: &Values, looped: &Loop) -> BTreeSet<Value> {
        let mut pending: Vec<Value> = looped.carried.iter().map(|carried| carried.next).collect();
        walk(&looped.body, &mut |stmt| match stmt {
            Stmt::Load { access, .. } | Stmt::Store { access, .. } => {
                if self.stride(values, access).is_none() {
                    let atoms = access.subscripts.iter().flat_map(|&s| Poly::of(values, s).atoms().collect::<Vec<_>>());
                    pending.extend(atoms.filter(|&atom| atom != self.index));
                }
                pending.extend(if let Stmt::Store { value, .. } = stmt { vec![*value] } else { stmt.results() });
            }
            Stmt::Require(require) => pending.push(require.holds),
            _ => pending.extend(stmt.operands()),
        });
        let mut data = BTreeSet::new();
        while let Some(value) = pending.pop() {
            if data.insert(value)
                && self.has(value)
                && self.step(values, value).is_none()
                && self.stepping_test(values, value).is_none()
            {
                pending.extend(values.op(value).operands());
            }
        }
        data
    }

    /// The bytes of the widest element that a vector holds, at least 4; `None` if one has no vector type.
    pub fn width(&self, values: &Values, looped: &Loop) -> Option<usize> {
        let mut types: Vec<Type> = Vec::new();
        for value in self.data(values, looped) {
            let ty = values.ty(value);
            if ty == Type::LongDouble {
                return None;
            }
            types.extend(self.has(value).then_some(ty));
        }
        walk(&looped.body, &mut |stmt| {
            if let Stmt::Store { value, .. } = stmt {
                types.push(values.ty(*value));
            }
        });
        Some(types.iter().map(|ty| ty.bytes()).fold(4, usize::max))
    }
}
