//! The shapes in which captured arrays are replayed.
//!
//! Behind a bare pointer only what the call touched was saved, which for a stencil lacks a corner. Plans want whole
//! grids of one size, so such an array grows to the extents that its accesses show.

use super::stored::Captured;
use crate::error::{Error, Result};
use loopmill_ir::{ArrayId, Kernel, Known, Scalar, Type, Value, walk};
use loopmill_runtime::{Arguments, Binding};
use std::collections::BTreeMap;

/// An extent that passes twice the touched one by more than this only bounds a subscript that comes from data.
const SLACK: usize = 1 << 16;

pub fn padded(kernel: &Kernel, scalars: &[(String, String)], mut arrays: Vec<Captured>) -> Result<Vec<Captured>> {
    let id_of = |name: &str| kernel.argument_arrays().into_iter().find(|&id| kernel[id].name == name);
    let mut touched = BTreeMap::new();
    for (name, _, shape) in &arrays {
        for (axis, leaf) in id_of(name).into_iter().flat_map(|id| unstated(kernel, id)) {
            let extent = touched.entry(leaf).or_insert(usize::from(axis > 0));
            *extent = shape.get(axis).map_or(*extent, |&own| own.max(*extent));
        }
    }
    if touched.is_empty() {
        return Ok(arrays);
    }
    let binding = Binding::new(kernel, &Arguments { args: scalars.to_vec(), ..Arguments::default() });
    let shown = shown(kernel, binding.map_err(|error| Error::of_runtime(error, &kernel.files))?.known, &touched);
    for (name, _, shape) in &mut arrays {
        for (axis, leaf) in id_of(name).into_iter().flat_map(|id| unstated(kernel, id)) {
            let shown = shown.int(leaf).and_then(|own| own.try_into().ok());
            let shown = shown.filter(|&own| own <= touched[&leaf].saturating_mul(2).saturating_add(SLACK)).unwrap_or(0);
            shape.get_mut(axis).into_iter().for_each(|extent| *extent = touched[&leaf].max(shown));
        }
    }
    Ok(arrays)
}

/// The axes whose extents the C does not state, each with its leaf.
fn unstated(kernel: &Kernel, id: ArrayId) -> impl Iterator<Item = (usize, Value)> {
    let axes = kernel[id].shape.iter().copied().enumerate();
    axes.filter(move |(axis, leaf)| *axis == 0 && kernel[id].open || kernel.row_lengths.contains(leaf))
}

/// `known` with the extents that the normal form finds. An array for which it finds none keeps those that were `touched`.
fn shown(kernel: &Kernel, mut known: Known, touched: &BTreeMap<Value, usize>) -> Known {
    loop {
        let refusal = match loopmill_normalise::normalise(kernel.clone(), known.clone(), Default::default()) {
            Ok(normal) => return normal.sizes.known,
            Err(refusal) => refusal,
        };
        let mut blamed = Vec::new();
        walk(&kernel.body, &mut |stmt| {
            let access = stmt.access().filter(|own| Some(own.span) == refusal.span);
            blamed.extend(access.into_iter().flat_map(|own| unstated(kernel, own.array)).map(|(_, leaf)| leaf));
        });
        blamed.retain(|leaf| known.get(*leaf).is_none() && touched.contains_key(leaf));
        if blamed.is_empty() {
            return known;
        }
        blamed.into_iter().for_each(|leaf| known.set(leaf, Scalar::int(Type::I64, touched[&leaf] as i128)));
    }
}
