//! Arrays and subscripts where the sizes are free. What the C touches tells how long an array is, and a subscript is
//! kept inside by a condition on the scalars, or else by a check.

use crate::bounds::Checking;
use crate::edit::{defined_leaves, loop_indices};
use loopmill_affine::{Conditions, Frame, Poly, Reach, Sizes, System, reach};
use loopmill_ir::{Access, BinOp, Cmp, Fault, Kernel, Op, Require, Scalar, Storage, Type, Value, Values};
use std::collections::BTreeSet;

/// An open array then has the rows that surely exist. It must come before any pass that adds or drops accesses.
pub fn measure_arrays(kernel: &mut Kernel, sizes: &mut Sizes) {
    let Some(free) = &mut sizes.free else { return };
    for array in kernel.argument_arrays() {
        let reach = Reach::of(kernel, array);
        if let Some(rows) = reach.rows {
            let (leaf, name) = (kernel[array].shape[0], format!("length of {}", kernel[array].name));
            let rows = kernel.values.evaluate(rows, &sizes.known).unwrap_or(Scalar::int(Type::I64, 0));
            kernel.values.rename(leaf, name);
            sizes.known.set(leaf, rows);
        }
        kernel.supplied.extend(reach.room);
        free.reaches.insert(array, reach);
    }
}

pub fn insert_checks(kernel: &mut Kernel, sizes: &mut Sizes, checks_data: bool) {
    // A subscript may have gained a bound since, and then gets no check.
    for (&array, reach) in sizes.free.iter_mut().flat_map(|free| &mut free.reaches).filter(|own| own.1.room.is_some()) {
        let now = Reach::of(kernel, array);
        reach.before = kernel.values.binary(BinOp::Max, reach.before, now.before);
        reach.most = kernel.values.binary(BinOp::Max, reach.most, now.most);
    }
    let data = &defined_leaves(&kernel.body) - &loop_indices(&kernel.body);
    let mut body = std::mem::take(&mut kernel.body);
    Checker { kernel, sizes, data, checks_data }.block(&mut body, &[]);
    kernel.body = body;
}

struct Checker<'a> {
    kernel: &'a mut Kernel,
    sizes: &'a mut Sizes,
    data: BTreeSet<Value>,
    checks_data: bool,
}

impl Checking for Checker<'_> {
    fn is_sure(&mut self, holds: Value, scope: &[Frame]) -> bool {
        let values = &self.kernel.values;
        let mut system = System::within(values, self.sizes.for_proofs(), scope);
        let failure = system.failure(holds);
        if !system.allows(&failure) {
            return true;
        }
        if values.evaluate(holds, &self.sizes.known).is_some_and(Scalar::is_true) {
            return self.sizes.rely_on_test(values, holds).is_some();
        }
        let proof = self.sizes.denying(&system, &failure);
        self.takes(proof, holds)
    }

    fn checks(&mut self, access: &Access, scope: &[Frame]) -> Vec<Require> {
        let (array, span, mut checks) = (access.array, access.span, Vec::new());
        for (subscript, extent, axis) in self.limits(access, scope) {
            let values = &self.kernel.values;
            if !self.checks_data && values.depends_on(subscript, &self.data) {
                continue;
            }
            let proof = self.sizes.indexing(values, scope, &Poly::of(values, subscript), &extent);
            if !self.takes(proof, subscript) {
                let holds = is_inside(&mut self.kernel.values, subscript, &extent);
                checks.push(Require { holds, fault: Fault::OutOfBounds { array, axis }, detail: subscript, span });
            }
        }
        checks
    }
}

impl Checker<'_> {
    /// A condition that covers all data would turn away sizes that suit the real ones.
    fn takes(&mut self, proof: Option<Conditions>, about: Value) -> bool {
        let values = &self.kernel.values;
        let proof = proof.filter(|conditions| conditions.is_empty() || !values.depends_on(about, &self.data));
        proof.map(|conditions| self.sizes.rely(values, [], conditions)).is_some()
    }

    /// Each subscript with its extent and its axis.
    fn limits(&mut self, access: &Access, scope: &[Frame]) -> Vec<(Value, Poly, Option<usize>)> {
        let (kernel, array) = (&mut *self.kernel, access.array);
        let inner = access.subscripts.iter().enumerate().skip(1).zip(&kernel[array].view);
        let mut limits: Vec<_> =
            inner.map(|((axis, &at), &extent)| (at, Poly::of(&kernel.values, extent), Some(axis))).collect();
        let offset = Poly::offset(kernel, access).value(&mut kernel.values);
        if kernel[array].open && kernel[array].storage == Storage::Argument {
            let room = self.sizes.free.as_ref().and_then(|free| free.reaches[&array].room);
            let room = room.filter(|_| !reach::is_bounded(kernel, access, scope));
            limits.extend(room.map(|room| (offset, Poly::atom(room), None)));
            return limits;
        }
        match self.sizes.extents(kernel, array).filter(|_| !limits.is_empty()) {
            Some(extents) => limits.insert(0, (access.subscripts[0], extents[0].clone(), Some(0))),
            None => limits.extend(self.sizes.length(kernel, array).map(|length| (offset, length, None))),
        }
        limits
    }
}

/// `0 <= subscript < extent`, compared in the subscript's own width so that vectors need not be widened.
fn is_inside(values: &mut Values, subscript: Value, extent: &Poly) -> Value {
    let extent = extent.value(values);
    let last = values.binary_int(BinOp::Sub, extent, 1);
    let (narrow, last) = match *values.op(subscript) {
        Op::Exact(own) if values.ty(own) == Type::I32 => {
            let last = values.binary_int(BinOp::Min, last, i32::MAX.into());
            let last = values.binary_int(BinOp::Max, last, -1);
            (own, values.cast(last, Type::I32))
        }
        _ => (subscript, last),
    };
    let zero = values.int(values.ty(narrow), 0);
    let (from_start, before_end) = (values.compare(Cmp::Le, zero, narrow), values.compare(Cmp::Le, narrow, last));
    values.binary(BinOp::And, from_start, before_end)
}
