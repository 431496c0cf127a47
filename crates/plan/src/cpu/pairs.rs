//! Loops whose trips all go through the same inner loops, such as every point against every centre. Several vectors
//! of trips then go through them together: what they share is loaded once, and each sum keeps its order.

use super::{Varying, Vectors};
use loopmill_affine::{Frame, Poly, walk_scoped};
use loopmill_analysis::Role;
use loopmill_ir::{Access, ArrayId, Kernel, Known, Loop, Stmt, Value, walk};
use std::collections::BTreeSet;

/// The elements of one trip's own arrays and rows, all of which should stay in the first-level cache.
const MOST_HELD: i64 = 512;
/// How often a row must be read to pay for turning it.
const LEAST_READS: i64 = 3;

#[derive(Clone, Debug)]
pub struct Pairs {
    pub lanes: u32,
    pub vectors: u32,
    /// The arrays that each trip declares.
    pub private: BTreeSet<ArrayId>,
    pub staged: Vec<Staged>,
}

/// A load along a row that belongs to the trip. The rows are first turned, so that trips lie side by side.
#[derive(Clone, Debug)]
pub struct Staged {
    pub result: Value,
    pub access: Access,
    /// The columns that are read: those of a loop's range, and so many further on.
    pub along: (Value, Value),
    pub offset: i64,
    /// How many they are at the known sizes.
    pub length: i64,
    /// The ranges of all loops around it within the trip. The C reads the row only if none is empty.
    pub loops: Vec<(Value, Value)>,
}

impl Pairs {
    /// For `looped`, which has that `role` and makes so many `trips`.
    pub fn of(
        rule: &Vectors,
        kernel: &Kernel,
        known: &Known,
        looped: &Loop,
        role: &Role,
        trips: Option<i64>,
    ) -> Option<Self> {
        if !rule.pairs || looped.is_innermost() || !role.may_reorder(rule.exact) {
            return None;
        }
        let (values, varying) = (&kernel.values, Varying::of(&kernel.values, looped));
        let (mut private, mut staged, mut held) = (BTreeSet::new(), Vec::new(), 0_i64);
        let (mut possible, mut size) = (true, 0);
        walk_scoped(&looped.body, &[], &mut |stmt, scope| {
            let is_inside = scope.iter().any(|frame| frame.index().is_some());
            match stmt {
                Stmt::Declare(array) => {
                    held = held.saturating_add(kernel.length(*array, known).unwrap_or(i64::MAX));
                    private.insert(*array);
                }
                Stmt::Loop(inner) => {
                    let ends = scope.iter().flat_map(Frame::operands).chain([inner.start]).chain(inner.bound());
                    possible &= inner.bound().is_some() && !ends.into_iter().any(|end| varying.has(end));
                    size = size.max(if inner.is_innermost() { changing(kernel, &varying, inner) } else { 0 });
                }
                Stmt::Load { access, .. } | Stmt::Store { access, .. } if private.contains(&access.array) => {
                    possible &= !access.subscripts.iter().any(|&subscript| varying.has(subscript));
                }
                Stmt::Store { .. } => possible &= !is_inside,
                Stmt::Load { result, access } if is_inside && varying.stride(values, access).is_none() => {
                    let own = Staged::of(kernel, known, looped, *result, access, scope);
                    held = held.saturating_add(own.as_ref().map_or(i64::MAX, |own| own.length));
                    staged.extend(own);
                }
                _ => {}
            }
        });
        let (width, data) = (varying.width(values, looped)?, varying.data(values, looped));
        let lanes = rule.lanes.unwrap_or(rule.bytes / width as u32);
        let by_lane = data.iter().filter(|&&value| varying.has(value) && rule.is_by_lane(values, value)).count();
        let filled = trips.map_or(u32::MAX, |trips| (trips / i64::from(lanes)).try_into().unwrap_or(u32::MAX));
        // Enough to hide the wait for each result, while the registers last.
        let most = match (size, rule.bytes) {
            (..=7, _) | (..=16, 64) => 4,
            (..=28, _) | (..=56, 64) => 2,
            _ => 1,
        };
        let pays = lanes > 1 && (filled > 0 || rule.lanes.is_some()) && 3 * by_lane < data.len() && held <= MOST_HELD;
        (possible && pays).then(|| Self { lanes, vectors: 1 << filled.clamp(1, most).ilog2(), private, staged })
    }
}

/// How many vectors a trip of the innermost loop `inner` computes.
fn changing(kernel: &Kernel, varying: &Varying, inner: &Loop) -> usize {
    let (values, leaves) = (&kernel.values, inner.inner_leaves());
    let mut roots: Vec<Value> = inner.carried.iter().map(|carried| carried.next).collect();
    walk(&inner.body, &mut |stmt| roots.extend(if let Stmt::Store { value, .. } = stmt { Some(*value) } else { None }));
    values.cone(roots).into_iter().filter(|&value| varying.has(value) && values.depends_on(value, &leaves)).count()
}

impl Staged {
    fn of(
        kernel: &Kernel,
        known: &Known,
        looped: &Loop,
        result: Value,
        access: &Access,
        scope: &[Frame],
    ) -> Option<Self> {
        let values = &kernel.values;
        let range = |frame: &Frame| match *frame {
            Frame::Loop { index, start, bound } => {
                let trips = values.evaluate_int(bound?, known)?.checked_sub(values.evaluate_int(start, known)?)?;
                Some((index, (start, bound?), trips)).filter(|_| trips > 0)
            }
            Frame::Cond { .. } => None,
        };
        let ranges: Vec<(Value, (Value, Value), i64)> = scope.iter().map(range).collect::<Option<_>>()?;
        let (&last, outer) = access.subscripts.split_last()?;
        let offset = |index| (Poly::of(values, last) - Poly::atom(index)).as_constant();
        let (index, along, offset, length) =
            ranges.iter().find_map(|&(index, range, trips)| Some((index, range, offset(index)?, trips)))?;
        let reads = ranges.iter().filter(|own| own.0 != index).fold(1, |reads, own| own.2.saturating_mul(reads));
        let mut inner = looped.inner_leaves();
        inner.remove(&looped.index);
        let is_checked = looped.body.iter().any(Stmt::has_check);
        let is_steady = values.leaves(outer.iter().copied()).is_disjoint(&inner)
            && !Kernel::written_by(&looped.body).contains(&access.array);
        // It is read ahead of any check.
        (is_steady && !is_checked && reads >= LEAST_READS && kernel[access.array].element.bytes() >= 4).then(|| Self {
            result,
            access: access.clone(),
            along,
            offset,
            length,
            loops: ranges.iter().map(|own| own.1).collect(),
        })
    }
}
