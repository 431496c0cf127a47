//! What the sizes settle about the launches of OpenCL kernels.

use crate::edit::{accesses, rebuild, through_loops};
use loopmill_affine::{Frame, Sizes};
use loopmill_ir::{Array, Diagnostic, End, Fault, Kernel, Known, Loop, Over, Scalar, Stmt, Storage, Type, Value, walk};
use std::slice::from_ref;

/// The statements that are tried. What they do not show is found in the run.
const MOST_STEPS: usize = 100_000;
/// Enough for a reduction, or a scan with padding. A subscript beyond is checked like any other.
const ELEMENTS_AN_ITEM: i64 = 4;

/// Drops the loops that only mark a launch of a single group.
pub fn drop_lone_groups(kernel: &mut Kernel) {
    let Kernel { values, body, ranges, .. } = kernel;
    let is_lone = |own: &Loop| {
        ranges.get(&own.span) == Some(&Over::Groups) && own.bound().and_then(|end| values.int_of(end)) == Some(1)
    };
    rebuild(body, 0, &mut |stmt, _, out| match stmt {
        Stmt::Loop(looped) if is_lone(&looped) => out.extend(looped.body),
        other => out.push(other),
    });
}

/// Refuses a ragged range or a barrier that some work-item misses, where a trial without data comes upon one.
pub fn refuse_sure_faults(kernel: &Kernel, known: &Known) -> Result<(), Diagnostic> {
    Trial { kernel, steps: 0 }.block(&kernel.body, known)
}

struct Trial<'a> {
    kernel: &'a Kernel,
    steps: usize,
}

fn words(stmt: &Stmt) -> Option<(&'static str, &'static str)> {
    match stmt {
        Stmt::Require(require) if require.fault == Fault::Barrier => Some(Fault::BARRIER),
        Stmt::Require(require) if require.fault == Fault::Launch => Some(Fault::LAUNCH),
        _ => None,
    }
}

impl Trial<'_> {
    fn block(&mut self, block: &[Stmt], known: &Known) -> Result<(), Diagnostic> {
        for stmt in block {
            let mut matters = false;
            walk(from_ref(stmt), &mut |inner| matters |= words(inner).is_some());
            self.steps += 1;
            match (stmt, words(stmt)) {
                _ if !matters || self.steps > MOST_STEPS => {}
                (Stmt::Require(require), Some((message, help))) if self.test(require.holds, known) == Some(false) => {
                    return Err(Diagnostic::new(require.span, message, help));
                }
                (Stmt::If(branch), _) => match self.test(branch.cond, known) {
                    Some(true) => self.block(&branch.then, known)?,
                    Some(false) => self.block(&branch.otherwise, known)?,
                    None => {}
                },
                (Stmt::Loop(looped), _) => self.looped(looped, known)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn test(&self, cond: Value, known: &Known) -> Option<bool> {
        self.kernel.values.evaluate(cond, known).map(Scalar::is_true)
    }

    /// Tries every work-item of a group, the first and last trips of other counted loops, and the first of the rest.
    fn looped(&mut self, looped: &Loop, outer: &Known) -> Result<(), Diagnostic> {
        let values = &self.kernel.values;
        let Some(start) = values.evaluate_int(looped.start, outer) else { return Ok(()) };
        let at = |index: i64| {
            let mut known = outer.clone();
            known.set(looped.index, Scalar::int(Type::I64, index.into()));
            for carried in looped.carried.iter().filter(|_| index == start) {
                values.evaluate(carried.initial, outer).into_iter().for_each(|own| known.set(carried.current, own));
            }
            known
        };
        let end = match looped.end {
            End::Before(end) => values.evaluate_int(end, outer).unwrap_or(start),
            End::While(cond) => start + i64::from(self.test(cond, &at(start)) == Some(true)),
        };
        let is_over_items = self.kernel.ranges.get(&looped.span) == Some(&Over::WorkItems);
        let stride = if is_over_items { 1 } else { end.saturating_sub(start + 1).max(1) as usize };
        (start..end).step_by(stride).take(MOST_STEPS).try_for_each(|index| match self.steps {
            ..=MOST_STEPS => self.block(&looped.body, &at(index)),
            _ => Ok(()),
        })
    }
}

/// For a `__local` pointer whose subscripts in `scope` show no limit: a few elements for each work-item of the group.
pub fn usual_local_length(kernel: &Kernel, known: &Known, scope: &[Frame]) -> i64 {
    let indices: Vec<Value> = scope.iter().filter_map(Frame::index).collect();
    let mut items = 1_i64;
    walk(&kernel.body, &mut |stmt| {
        let is_over_items =
            |own: &&Loop| indices.contains(&own.index) && kernel.ranges.get(&own.span) == Some(&Over::WorkItems);
        let end = stmt.as_loop().filter(is_over_items).and_then(|own| kernel.values.evaluate_int(own.bound()?, known));
        items = items.saturating_mul(end.unwrap_or(1));
    });
    items.saturating_mul(ELEMENTS_AN_ITEM)
}

/// Gives the memory behind each `__local` pointer, for good, the length that its accesses have shown.
pub fn close_local_pointers(kernel: &mut Kernel, sizes: &mut Sizes) -> Result<(), Diagnostic> {
    for id in kernel.array_ids() {
        if !(kernel[id].open && kernel[id].storage == Storage::Local) {
            continue;
        }
        let Array { name, element, span, .. } = &kernel[id];
        let length = kernel.length(id, &sizes.known).unwrap_or(0);
        if length.saturating_mul(element.bytes() as i64) > Array::MOST_OPEN_LOCAL_BYTES {
            let message = format!("`{name}` may be longer than a device's `__local` memory");
            return Err(Diagnostic::new(*span, message, format!("give its length with `--shape {name}=N`")));
        }
        let own = accesses(&kernel.body).into_iter().filter(|own| own.0.array == id);
        let subscripts = own.flat_map(|own| own.0.subscripts.clone()).collect();
        sizes.pin(&kernel.values, through_loops(&kernel.values, &kernel.body, subscripts));
        let first = kernel.values.index(sizes.known.int(kernel[id].shape[0]).unwrap_or(0).max(1));
        let array = &mut kernel.arrays[id.0 as usize];
        (array.open, array.shape[0]) = (false, first);
    }
    Ok(())
}
