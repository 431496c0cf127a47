//! Leaves a nest with nothing but loads and stores between its statements.
//!
//! `s = 0; for k { s += x; } c[i][j] = f(s);` becomes `t[i][j] = 0; for k { t[i][j] += x; } c[i][j] = f(t[i][j]);`,
//! where `t` is `c` itself if nothing looks at that element on the way.

use super::assignments::may_touch;
use crate::dependence::sites;
use loopmill_affine::{Conditions, Frame, Poly, Ranges, Sizes, System};
use loopmill_ir::{
    Access, Array, ArrayId, BinOp, Block, Carried, If, Kernel, Known, Loop, Rewriter, Stmt, Storage, Value, walk,
};
use std::collections::BTreeSet;

/// Each branch that yields values doubles the statements after it.
const MOST_JOINS: usize = 3;

/// Where a sum may be kept.
#[derive(Clone, Copy)]
pub(super) struct Keeping {
    pub in_place: bool,
    /// A new matrix has the shape of the array that the sum ends in, and not that of this run.
    pub at_any_size: bool,
}

pub(super) fn in_memory(
    kernel: &mut Kernel,
    sizes: &Sizes,
    looped: &Loop,
    scope: &[Frame],
    keeping: Keeping,
) -> Option<(Stmt, Conditions)> {
    let mut joins = 0;
    walk(&looped.body, &mut |stmt| joins += usize::from(matches!(stmt, Stmt::If(_)) && !stmt.results().is_empty()));
    let mut pass = Pass { kernel, sizes, keeping, conditions: Conditions::default() };
    let whole = (joins <= MOST_JOINS).then(|| pass.block(vec![Stmt::Loop(looped.clone())], scope))??.pop()?;
    Some((whole, pass.conditions))
}

struct Pass<'a> {
    kernel: &'a mut Kernel,
    sizes: &'a Sizes,
    keeping: Keeping,
    conditions: Conditions,
}

impl Pass<'_> {
    fn block(&mut self, block: Block, scope: &[Frame]) -> Option<Block> {
        // From the end, so that a sum finds the stores that it ends in.
        let mut rest = Block::new();
        for mut stmt in block.into_iter().rev() {
            if let Stmt::If(branch) = &mut stmt {
                self.absorb(branch, &mut rest);
            }
            for (frames, inner) in Frame::of_blocks(&stmt).into_iter().zip(stmt.blocks_mut()) {
                *inner = self.block(std::mem::take(inner), &[scope, &frames].concat())?;
            }
            let own = match stmt {
                Stmt::Loop(looped) if !looped.carried.is_empty() => self.sum(looped, &rest, scope)?,
                other => vec![other],
            };
            rest.splice(0..0, own);
        }
        Some(rest)
    }

    /// Moves `rest` into both arms of `branch`, if that yields values.
    fn absorb(&mut self, branch: &mut If, rest: &mut Block) {
        let merges = std::mem::take(&mut branch.merges);
        if merges.is_empty() {
            return;
        }
        for (arm, holds) in [(&mut branch.then, true), (&mut branch.otherwise, false)] {
            let yielded = merges.iter().map(|merge| (merge.result, if holds { merge.then } else { merge.otherwise }));
            arm.extend(Rewriter::with(yielded).block(&mut self.kernel.values, rest));
        }
        rest.clear();
    }

    fn sum(&mut self, mut looped: Loop, rest: &[Stmt], scope: &[Frame]) -> Option<Block> {
        let [Carried { initial, current, next, result }] = looped.carried[..] else { return None };
        if !looped.body.iter().all(|stmt| matches!(stmt, Stmt::Load { .. })) {
            return None;
        }
        let own = self.keeping.in_place.then(|| self.own_cell(&looped, result, rest, scope)).flatten();
        let cell = own.or_else(|| self.spare_cell(result, rest, scope))?;
        looped.carried.clear();
        looped.body.push(Stmt::Load { result: current, access: cell.clone() });
        looped.body.push(Stmt::Store { access: cell.clone(), value: next });
        let start = Stmt::Store { access: cell.clone(), value: initial };
        Some(vec![start, Stmt::Loop(looped), Stmt::Load { result, access: cell }])
    }

    /// The element that `stmt` stores, if its value is made from `result`.
    fn target<'a>(&self, stmt: &'a Stmt, result: Value) -> Option<&'a Access> {
        let Stmt::Store { access, value } = stmt else { return None };
        self.kernel.values.depends_on(*value, &BTreeSet::from([result])).then_some(access)
    }

    fn own_cell(&self, looped: &Loop, result: Value, rest: &[Stmt], scope: &[Frame]) -> Option<Access> {
        let values = &self.kernel.values;
        let (at, cell) = rest.iter().enumerate().find_map(|(at, stmt)| Some((at, self.target(stmt, result)?)))?;
        let between = [sites(&looped.body, &[scope, &Frame::of_loop(looped)].concat()), sites(&rest[..at], scope)];
        let is_seen = between.iter().flatten().any(|site| may_touch(values, &site.scope, site.access, cell));
        (!is_seen && self.kernel[cell.array].element == values.ty(result)).then(|| cell.clone())
    }

    /// An element of a new matrix, at the place of the one that `result` ends in.
    fn spare_cell(&mut self, result: Value, rest: &[Stmt], scope: &[Frame]) -> Option<Access> {
        let mut targets = Vec::new();
        let mut later = BTreeSet::new();
        walk(rest, &mut |stmt| {
            later.extend(stmt.defines());
            targets.extend(self.target(stmt, result));
        });
        targets.retain(|access| self.kernel.values.leaves(access.subscripts.iter().copied()).is_disjoint(&later));
        let (kernel, known) = (&mut *self.kernel, &self.sizes.known);
        let target = targets
            .into_iter()
            .min_by_key(|access| std::cmp::Reverse(kernel.values.leaves(access.subscripts.iter().copied()).len()))?;
        let (name, element) = ("sums".to_owned(), kernel.values.ty(result));
        if self.keeping.at_any_size {
            let own = kernel[target.array].clone();
            let is_inside = |(&at, &extent): (&Value, &Value)| {
                let [at, extent] = [at, extent].map(|own| Poly::of(&kernel.values, own));
                System::within(&kernel.values, &Known::default(), scope).proves_index(&at, &extent)
            };
            let is_sure = rest.iter().any(|stmt| stmt.access() == Some(target))
                || own.shape.len() == target.subscripts.len()
                    && target.subscripts.iter().zip(&own.shape).all(is_inside);
            let array = Array { name, element, storage: Storage::Local, open: false, ..own };
            return is_sure.then(|| Access { array: kernel.add_array(array), ..target.clone() });
        }
        let subscripts = target.subscripts.last_chunk::<2>()?.to_vec();
        let extents = *kernel.view_extents(target.array, known)?.last_chunk::<2>()?;
        let mut ranges = Ranges::new(&kernel.values, &kernel.body, known);
        if !subscripts.iter().zip(extents).all(|(&at, extent)| ranges.of(&kernel.values, at).indexes(extent)) {
            return None;
        }
        let mut shape = extents.map(|extent| kernel.values.index(extent)).to_vec();
        if self.sizes.is_free() {
            shape = rows_and_columns(kernel, self.sizes, target.array)?.to_vec();
            for (&at, &extent) in subscripts.iter().zip(&shape) {
                let [at, extent] = [at, extent].map(|own| Poly::of(&kernel.values, own));
                let inside = self.sizes.indexing(&kernel.values, scope, &at, &extent)?;
                self.conditions = std::mem::take(&mut self.conditions).and(inside);
            }
        }
        let view = vec![shape[1]];
        let array = Array { name, element, storage: Storage::Local, shape, open: false, view, span: target.span };
        Some(Access::new(kernel.add_array(array), subscripts, target.span))
    }
}

/// The last two extents of the view of `array`, in free sizes. A short last row counts.
fn rows_and_columns(kernel: &mut Kernel, sizes: &Sizes, array: ArrayId) -> Option<[Value; 2]> {
    if let Some(extents) = sizes.extents(kernel, array) {
        return Some(extents.last_chunk::<2>()?.each_ref().map(|extent| extent.value(&mut kernel.values)));
    }
    let [columns] = kernel[array].view[..] else { return kernel[array].view.last_chunk().copied() };
    let raised = sizes.length(kernel, array)? + Poly::of(&kernel.values, columns) - 1.into();
    let raised = raised.value(&mut kernel.values);
    Some([kernel.values.binary(BinOp::Div, raised, columns), columns])
}
