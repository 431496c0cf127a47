//! A piece of a factorisation's panel, through all the panel's steps. It is worked on in a copy, whose rows run along
//! the axis on which its cells are independent: so they fill vectors, and do not crowd into a few cache sets.

use super::ranges::{Range, only_if};
use super::{Lowering, Schedule};
use crate::dense::{Region, stepwise, tightened, whole};
use loopmill_affine::Poly;
use loopmill_analysis::Role;
use loopmill_analysis::dense::{COLUMN, Dense, ROW, STEP};
use loopmill_ir::{Access, ArrayId, BinOp, Block, Cmp, If, Kernel, Stmt, Value, walk};
use loopmill_plan::cpu::Blocking;

/// The vectors along the free axis of a piece.
const PIECE_VECTORS: i64 = 8;

/// A matrix that the nest writes: one of its elements, its rows and columns, and the copy of the piece.
struct Matrix {
    element: Access,
    extents: [Value; 2],
    copy: ArrayId,
}

impl Lowering<'_> {
    /// Where a panel's rows and columns cross.
    pub(super) fn corner(&mut self, nest: &Dense, region: Region) -> Stmt {
        let stmt = stepwise(&mut self.kernel.values, nest, region, COLUMN);
        walk(std::slice::from_ref(&stmt), &mut |stmt| {
            self.schedules
                .extend(stmt.as_loop().filter(|own| own.is_innermost()).map(|own| (own.index, Schedule::Short)));
        });
        stmt
    }

    /// `region`, whose cells are independent along the `free` axis.
    pub(super) fn panel(&mut self, plan: &Blocking, mut region: Region, free: usize) -> Stmt {
        let (span, size, values) = (plan.nest.span, PIECE_VECTORS * i64::from(plan.lanes), &mut self.kernel.values);
        let mut has_cells = values.bool(false);
        for statement in &plan.nest.statements {
            let (lo, hi) = tightened(values, statement, region)[free];
            let has_own = values.compare(Cmp::Lt, lo, hi);
            has_cells = values.binary(BinOp::Or, has_cells, has_own);
        }
        let pieces = self.in_pieces(region[free], size, span, |this, piece| {
            region[free] = piece;
            let (mut nest, matrices) = (plan.nest.clone(), this.matrices(plan, free, size).unwrap_or_default());
            let place = |this: &mut Self, matrix: &Matrix, cell: [_; 2]| {
                let [along, across] = [free, ROW + COLUMN - free].map(|axis| this.since(cell[axis], region[axis].0));
                Access::new(matrix.copy, vec![(across * size.into() + along).value(&mut this.kernel.values)], span)
            };
            for access in nest.statements.iter_mut().flat_map(|own| &mut own.body).filter_map(Stmt::access_mut) {
                let matrix = matrices.iter().find(|matrix| matrix.element.array == access.array);
                if let Some((matrix, &cell)) =
                    matrix.zip(access.subscripts.last_chunk().filter(|cell| cell[free] == plan.nest.axes[free]))
                {
                    *access = place(this, matrix, cell);
                }
            }
            let mut steps = vec![stepwise(&mut this.kernel.values, &nest, region, free)];
            this.compile_in.apply(&mut this.kernel.values, &mut steps);
            walk(&steps, &mut |stmt| {
                let Some(looped) = stmt.as_loop() else { return };
                this.roles.insert(looped.index, if looped.is_innermost() { Role::Parallel } else { Role::Open });
                this.trips.insert(looped.index, size - 1);
            });
            let [fetch, restore] = [false, true].map(|back| -> Block {
                matrices.iter().map(|matrix| this.copy_piece(plan, matrix, (region, free), back, place)).collect()
            });
            let declared = matrices.iter().map(|matrix| Stmt::Declare(matrix.copy));
            declared.chain(fetch).chain(this.block(steps)).chain(restore).collect()
        });
        only_if(has_cells, vec![pieces], span)
    }

    /// The written matrices, if each access to them plainly lies inside the piece or else in the corner.
    fn matrices(&mut self, plan: &Blocking, free: usize, size: i64) -> Option<Vec<Matrix>> {
        let (nest, body) =
            (&plan.nest, plan.nest.statements.iter().flat_map(|own| own.body.clone()).collect::<Block>());
        let in_panel = [nest.axes[ROW + COLUMN - free], nest.axes[STEP]];
        let matrix = |array| {
            let mut accesses = body.iter().filter_map(Stmt::access).filter(|access| access.array == array);
            let element = accesses.clone().next()?.clone();
            let (plane, _) = element.subscripts.split_last_chunk::<2>()?;
            let is_placed = accesses.all(|access| {
                access.subscripts.split_last_chunk::<2>().is_some_and(|(own, cell)| {
                    let is_inside = cell[free] == nest.axes[free] && in_panel.contains(&cell[ROW + COLUMN - free]);
                    own == plane && (is_inside || nest.pivoted[free] && in_panel.contains(&cell[free]))
                })
            });
            let ty = self.kernel[array].element;
            let extents = (is_placed && matches!(ty.bytes(), 4 | 8)).then(|| self.existing(nest, &element, free))??;
            Some(Matrix { copy: self.workspace("piece", ty, plan.panel * size, nest.span), element, extents })
        };
        Kernel::written_by(&body).into_iter().map(matrix).collect()
    }

    /// The rows and columns of the matrix of `element` that may be copied. They hold all that `nest` touches of it.
    fn existing(&mut self, nest: &Dense, element: &Access, free: usize) -> Option<[Value; 2]> {
        let (kernel, sizes, array) = (&mut self.kernel, &self.analysis.sizes, element.array);
        if !sizes.is_free() {
            let extents = kernel.view_extents(array, &sizes.known)?;
            let is_full = kernel.length(array, &sizes.known) == extents.iter().copied().reduce(i64::saturating_mul);
            return Some(extents.last_chunk().filter(|_| is_full)?.map(|extent| kernel.values.index(extent)));
        }
        let (all, mut corner, mut slacks) = (whole(&mut kernel.values, nest), element.clone(), Vec::new());
        let ends = [ROW, COLUMN].map(|axis| {
            let steps = Poly::of(&kernel.values, all[if axis == free { axis } else { STEP }].1);
            Poly::extreme(&mut kernel.values, BinOp::Max, all[axis].1, steps)
        });
        let lasts = ends.map(|end| kernel.values.binary_int(BinOp::Sub, end, 1));
        corner.subscripts.splice(element.subscripts.len() - 2.., lasts);
        let (of, offset) = (|value| Poly::of(&kernel.values, value), Poly::offset(kernel, &corner));
        slacks.extend(all.map(|(start, _)| of(start)));
        slacks
            .extend(kernel[array].view.iter().rev().zip(ends.iter().rev()).map(|(&extent, &end)| of(extent) - of(end)));
        slacks.push(sizes.length(kernel, array)? - offset - 1.into());
        let conditions = sizes.keeping(&kernel.values, &self.scope, slacks)?;
        self.rely(conditions);
        Some(ends)
    }

    /// Copies the part of `region` that lies in `matrix` to its `place`, or `back`.
    fn copy_piece(
        &mut self,
        plan: &Blocking,
        matrix: &Matrix,
        (region, free): (Region, usize),
        back: bool,
        place: impl Fn(&mut Self, &Matrix, [Value; 2]) -> Access,
    ) -> Stmt {
        let (values, span) = (&mut self.kernel.values, plan.nest.span);
        let mut ranges: [Range; 2] = [ROW, COLUMN].map(|axis| {
            let (lo, hi) = region[axis];
            (values.binary_int(BinOp::Max, lo, 0), values.binary(BinOp::Min, hi, matrix.extents[axis]))
        });
        // The rows of the source come first, and those of a turned copy are the matrix's columns.
        let is_turned = back && free == ROW;
        ranges.rotate_left(is_turned.into());
        let ends = |this: &mut Self, mut cell: [_; 2]| {
            cell.rotate_left(is_turned.into());
            let mut element = matrix.element.clone();
            element.subscripts.splice(matrix.element.subscripts.len() - 2.., cell);
            let mut ends = [element, place(this, matrix, cell)];
            ends.rotate_left(back.into());
            ends
        };
        let plainly = self.transposed(ranges, None, span, ends);
        if free == COLUMN || plan.lanes == 1 || i64::from(plan.lanes) > plan.panel {
            return plainly;
        }
        let (values, side) = (&mut self.kernel.values, i64::from(plan.lanes));
        let [tall, wide] = ranges.map(|(lo, hi)| {
            let end = values.binary_int(BinOp::Add, lo, side);
            values.compare(Cmp::Le, end, hi)
        });
        let cond = values.binary(BinOp::And, tall, wide);
        let then = vec![self.transposed(ranges, Some(plan.lanes), span, ends)];
        Stmt::If(If { cond, then, otherwise: vec![plainly], merges: Vec::new(), span })
    }
}
