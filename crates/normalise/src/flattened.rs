//! Splits one loop over a whole grid into a loop over its rows and one along them.

use crate::edit::{accesses, map_operands};
use crate::views::{flat, strides};
use loopmill_affine::{Poly, Sizes};
use loopmill_ir::{Array, BinOp, Carried, End, Kernel, Loop, Op, Rewriter, Stmt, Value, Values, walk_mut};

/// For loops that take their index apart: `i = cell / m; j = cell % m`.
pub fn split_divided(kernel: &mut Kernel, sizes: &mut Sizes) -> bool {
    split_by(kernel, sizes, |values, _, looped| {
        let cone = values.cone(looped.body.iter().flat_map(Stmt::all_operands));
        let divisor = |value| match *values.op(value) {
            Op::Binary(BinOp::Div | BinOp::Rem, a, b) if Poly::of(values, a) == Poly::atom(looped.index) => {
                Some(Poly::of(values, b))
            }
            _ => None,
        };
        cone.into_iter().filter_map(divisor).filter(|row| row.as_constant().is_none_or(|row| row >= 16)).collect()
    })
}

/// For loops that walk straight through an array which others subscript by rows, such as a copy.
pub fn split_whole(kernel: &mut Kernel, sizes: &mut Sizes) -> bool {
    split_by(kernel, sizes, |values, arrays, looped| {
        let mut rows = Vec::new();
        for (access, _) in accesses(&looped.body) {
            let walks = flat(values, access.subscripts[0])
                .linear_in(values, looped.index)
                .is_some_and(|(step, _)| step == 1.into());
            rows.extend(strides(values, &arrays[access.array.0 as usize].view).into_iter().filter(|_| walks));
        }
        rows
    })
}

/// The first row of `start..bound` and the one past the last, if that range is several whole rows.
pub fn whole_rows(values: &Values, start: Value, bound: Value, row: &Poly) -> Option<[Poly; 2]> {
    let [(first, before), (end, after)] = [start, bound].map(|limit| Poly::of(values, limit).divide(row));
    let several = end.clone() - first.clone() != 1.into() && *row != 1.into();
    let from_start = first.as_constant().is_some_and(|first| first >= 0);
    (before.is_zero() && after.is_zero() && several && from_start).then_some([first, end])
}

fn split_by(kernel: &mut Kernel, sizes: &mut Sizes, rows: impl Fn(&Values, &[Array], &Loop) -> Vec<Poly>) -> bool {
    let (values, mut changed) = (&mut kernel.values, false);
    walk_mut(&mut kernel.body, &mut |stmt| {
        let Stmt::Loop(looped) = stmt else { return };
        let Some(bound) = looped.bound() else { return };
        for row in rows(values, &kernel.arrays, looped) {
            let Some(range) = whole_rows(values, looped.start, bound, &row) else { continue };
            let (range, row) = (range.map(|limit| limit.value(values)), row.value(values));
            if sizes.rely_on_least(values, row, 1) {
                split(values, looped, range, row);
                changed = true;
                return;
            }
        }
    });
    changed
}

fn split(values: &mut Values, looped: &mut Loop, [first, end]: [Value; 2], row: Value) {
    let (outer, along) = (values.leaf_like(looped.index), values.leaf_like(looped.index));
    let (row_poly, cell) = (Poly::of(values, row), Poly::atom(looped.index));
    let mut rewriter =
        Rewriter::with([(looped.index, (Poly::atom(outer) * row_poly.clone() + Poly::atom(along)).value(values))]);
    let mut inner = Loop { index: along, start: values.index(0), end: End::Before(row), ..looped.clone() };
    looped.carried.clear();
    for carried in &mut inner.carried {
        let (current, result) = (values.leaf_like(carried.current), values.leaf_like(carried.result));
        looped.carried.push(Carried { current, next: result, ..*carried });
        (carried.initial, carried.result) = (current, result);
    }
    let mut body = vec![Stmt::Loop(inner)];
    for value in values.cone(body[0].all_operands()) {
        let Op::Binary(op @ (BinOp::Div | BinOp::Rem), a, b) = *values.op(value) else { continue };
        if values.ty(a).is_int() && Poly::of(values, a) == cell {
            // A row may itself be whole rows of a shorter kind, as in three dimensions.
            let divisor = Poly::of(values, b);
            let (times, left) = row_poly.divide(&divisor);
            if !left.is_zero() || times.is_zero() {
                // Or the divisor is a plane of whole rows.
                let (rows, left) = divisor.divide(&row_poly);
                if left.is_zero() {
                    let rows = rows.value(values);
                    let part = Poly::atom(values.binary(op, outer, rows));
                    let part = if op == BinOp::Div { part } else { part * row_poly.clone() + Poly::atom(along) };
                    let part = part.value(values);
                    rewriter.bind(value, values.exact(part, values.ty(value)));
                }
                continue;
            }
            let (divisor, whole) = (divisor.value(values), times == 1.into());
            let part = match op {
                BinOp::Rem if whole => along,
                BinOp::Rem => values.binary(op, along, divisor),
                _ if whole => outer,
                _ => (Poly::atom(outer) * times + Poly::atom(values.binary(op, along, divisor))).value(values),
            };
            rewriter.bind(value, values.exact(part, values.ty(value)));
        }
    }
    map_operands(&mut body, |value| rewriter.value(values, value));
    (looped.index, looped.start, looped.end, looped.body) = (outer, first, End::Before(end), body);
}
