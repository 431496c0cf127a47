//! Sizes as values. They are constants unless the plan has latitude, and what is then taken for granted is a guard.

use super::number::Number;
use super::{Design, Lowering};
use loopmill_ir::{ArrayId, BinOp, Cmp, Kernel, Known, ScalarParam, Stmt, Storage, Type, Value, Values, walk};
use loopmill_plan::gpu::LARGEST_PRIVATE_BYTES;
use std::collections::BTreeSet;

/// A small local array has room for so many times its planned length.
const HEADROOM: i64 = 4;

impl Design {
    /// How many elements `array` has.
    pub fn length(&self, values: &mut Values, array: ArrayId) -> Value {
        length(&self.kernel, &self.fixed, values, array)
    }

    pub fn view_extents(&self, values: &mut Values, array: ArrayId) -> Vec<Value> {
        view_extents(&self.kernel, &self.fixed, values, array)
    }
}

pub(super) fn length(kernel: &Kernel, fixed: &Known, values: &mut Values, array: ArrayId) -> Value {
    match fixed_numbers(values, &kernel[array].shape, fixed) {
        Some(extents) => values.index(extents.iter().fold(1, |all, &own| own.max(0).saturating_mul(all))),
        None => product(values, &kernel[array].shape, 0),
    }
}

/// As [`Kernel::view_extents`].
pub(super) fn view_extents(kernel: &Kernel, fixed: &Known, values: &mut Values, array: ArrayId) -> Vec<Value> {
    let (shape, view) = (&kernel[array].shape, &kernel[array].view);
    if shape.get(1..) == Some(view) && fixed_numbers(values, shape, fixed).is_none() {
        return [product(values, &shape[..1], 0)].into_iter().chain(view.iter().copied()).collect();
    }
    let (length, row) = (length(kernel, fixed, values, array), product(values, view, 1));
    [Number::of(length).pieces(row).value(values)].into_iter().chain(view.iter().copied()).collect()
}

/// The elements behind one value of the first declared subscript; at least 1.
pub fn row_length(kernel: &Kernel, values: &mut Values, array: ArrayId) -> Value {
    product(values, kernel[array].shape.get(1..).unwrap_or_default(), 1)
}

fn fixed_numbers(values: &Values, extents: &[Value], fixed: &Known) -> Option<Vec<i64>> {
    extents.iter().map(|&extent| values.evaluate_int(extent, fixed)).collect()
}

/// No factor counts as less than `least`.
fn product(values: &mut Values, factors: &[Value], least: i64) -> Value {
    factors.iter().fold(values.index(1), |all, &factor| {
        let factor = values.binary_int(BinOp::Max, factor, least);
        values.binary(BinOp::Mul, all, factor)
    })
}

impl Lowering<'_> {
    /// Makes scalars of what only a call knows, and gives small local arrays a constant room.
    pub(super) fn open_sizes(&mut self) {
        let Some(latitude) = &self.plan.latitude else { return };
        let kernel = &mut self.design.kernel;
        let mut added = Vec::new();
        for array in open_arrays(kernel) {
            let room = self.analysis.sizes.free.as_ref().and_then(|free| free.reaches.get(&array)?.room);
            added.extend([kernel[array].shape[0], room.unwrap_or_else(|| kernel.values.leaf(Type::I64, "length"))]);
        }
        for value in added.into_iter().chain([self.multiprocessors]) {
            let name = kernel.values.name(value).unwrap_or_default().to_owned();
            kernel.scalars.push(ScalarParam { name, value, span: kernel.span });
        }
        if let Some(most) = latitude.most_bytes {
            let bytes = self.design.kernel.argument_arrays().into_iter().fold(Number::from(0), |all, array| {
                all + Number::of(self.length(array)) * self.design.kernel[array].element.bytes() as i64
            });
            let bytes = bytes.value(&mut self.design.kernel.values);
            self.require_between(bytes, 0, most);
        }
        if !latitude.is_general {
            self.declared_in_cells().into_iter().for_each(|array| self.give_room(array));
        }
    }

    fn declared_in_cells(&self) -> BTreeSet<ArrayId> {
        let mut arrays = BTreeSet::new();
        walk(&self.analysis.kernel.body, &mut |stmt| {
            if let (Some(_), Stmt::Loop(cells)) = (self.plan.spread_of(stmt), stmt) {
                walk(&cells.body, &mut |stmt| {
                    arrays.extend(if let Stmt::Declare(own) = stmt { Some(*own) } else { None })
                });
            }
        });
        arrays
    }

    /// It can then stay with its thread.
    fn give_room(&mut self, array: ArrayId) {
        let (length, most) =
            (self.length(array), LARGEST_PRIVATE_BYTES / self.design.kernel[array].element.bytes() as i64);
        let Some(planned) = self.planned(length).filter(|&planned| planned <= most && !self.is_constant(length)) else {
            return;
        };
        let room = self.design.kernel.values.index((HEADROOM * planned).clamp(1, most));
        self.require(Cmp::Le, length, room);
        self.design.kernel.arrays[array.0 as usize].shape = vec![room];
    }

    pub(super) fn length(&mut self, array: ArrayId) -> Value {
        let mut values = std::mem::take(&mut self.design.kernel.values);
        let length = self.design.length(&mut values, array);
        self.design.kernel.values = values;
        length
    }

    pub(super) fn view_extents(&mut self, array: ArrayId) -> Vec<Value> {
        let mut values = std::mem::take(&mut self.design.kernel.values);
        let extents = self.design.view_extents(&mut values, array);
        self.design.kernel.values = values;
        extents.into_iter().map(|extent| self.fix(extent)).collect()
    }

    /// Those of its view, if its last row is whole at the planned sizes. That is then required.
    pub(super) fn whole_extents(&mut self, array: ArrayId) -> Option<Vec<Value>> {
        let (length, extents) = (self.length(array), self.view_extents(array));
        let whole = product(&mut self.design.kernel.values, &extents, 0);
        (self.planned(whole)? == self.planned(length)?).then(|| {
            self.require(Cmp::Eq, length, whole);
            extents
        })
    }

    pub(super) fn is_constant(&self, value: Value) -> bool {
        self.design.kernel.values.constant_of(value).is_some()
    }

    /// `value` at the sizes that were planned for, if they give it.
    pub(super) fn planned(&self, value: Value) -> Option<i64> {
        self.design.kernel.values.evaluate_int(value, &self.analysis.sizes.known)
    }

    /// `value` with the fixed scalars put in, if it is a constant or, with latitude, follows from a call's scalars.
    pub(super) fn size(&mut self, value: Value) -> Option<Value> {
        let value = self.fix(value);
        (self.is_constant(value) || self.plan.latitude.is_some() && self.planned(value).is_some()).then_some(value)
    }

    /// Adds to the guard.
    pub(super) fn assume(&mut self, holds: Value) {
        if self.plan.latitude.is_some() {
            let holds = self.fix(holds);
            if self.design.kernel.values.int_of(holds) != Some(1) && !self.design.guards.contains(&holds) {
                self.design.guards.push(holds);
            }
        }
    }

    pub(super) fn require(&mut self, cmp: Cmp, a: Value, b: Value) {
        let holds = self.design.kernel.values.compare(cmp, a, b);
        self.assume(holds);
    }

    /// Both ends are included.
    pub(super) fn require_between(&mut self, value: Value, least: i64, most: i64) {
        let [least, most] = [least, most].map(|end| self.design.kernel.values.index(end));
        self.require(Cmp::Le, least, value);
        self.require(Cmp::Le, value, most);
    }

    /// Whether `count` fits in 32 bits, or fits at the planned sizes and is then required to.
    pub(super) fn keeps_to_32_bits(&mut self, count: Value) -> bool {
        let is_general = self.plan.latitude.as_ref().is_some_and(|latitude| latitude.is_general);
        let count = self.size(count).filter(|&count| !is_general || self.is_constant(count));
        let count = count.filter(|&count| self.planned(count).is_some_and(|count| u32::try_from(count).is_ok()));
        count.inspect(|&count| self.require_between(count, 0, u32::MAX.into())).is_some()
    }

    /// For a thread's own arithmetic. The value must fit.
    pub(super) fn narrowed(&mut self, value: Value) -> Value {
        self.design.kernel.values.cast(value, Type::I32)
    }
}

/// With latitude, a design takes the sizes of these after the kernel's own scalars.
pub fn open_arrays(kernel: &Kernel) -> Vec<ArrayId> {
    kernel.array_ids().filter(|&id| kernel[id].open && kernel[id].storage == Storage::Argument).collect()
}
