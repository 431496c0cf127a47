//! Looks up once what every row would look up for its columns.
//!
//! `for i { for j { s[a[i]][b[j]] } }` first fills `t[u][j] = s[u][b[j]]` for every `u`, and then loads `t[a[i]][j]`,
//! which lies along a row. In sequence alignment this is the query profile.

use crate::build::rounded_up;
use crate::dense::over;
use loopmill_affine::{Poly, Sizes};
use loopmill_ir::{Access, Array, BinOp, Block, Kernel, Loop, Rewriter, Stmt, Storage, Type, Value};
use std::collections::BTreeSet;

/// If each row of the table is then read `least_reads` times on average, and it has at most `most_bytes`.
pub fn tabulated(
    kernel: &mut Kernel,
    sizes: &mut Sizes,
    rows: &Loop,
    least_reads: i64,
    most_bytes: i64,
) -> Option<Block> {
    let (at, cells) = rows.body.iter().enumerate().find_map(|(at, stmt)| Some((at, stmt.as_loop()?)))?;
    let (values, written, known) = (&kernel.values, Kernel::written_by(&rows.body), &sizes.known);
    let trips = |looped: &Loop| {
        values.evaluate_int(looped.bound()?, known)?.checked_sub(values.evaluate_int(looped.start, known)?)
    };
    let (height, width) = (trips(rows)?, trips(cells).filter(|&trips| trips > 0)?);
    // The statements that are the same in every row, and the leaves that are not, or that change along a row.
    let (mut columns, mut by_row, mut by_column) = (Vec::new(), rows.inner_leaves(), BTreeSet::from([cells.index]));
    by_row.remove(&cells.index);
    let (mut found, mut moved) = (None, Vec::new());
    for (number, stmt) in cells.body.iter().enumerate() {
        let used = values.leaves(stmt.all_operands());
        let is_steady = stmt.access().is_none_or(|access| !written.contains(&access.array));
        if matches!(stmt, Stmt::Load { .. } | Stmt::Require(_)) && is_steady && used.is_disjoint(&by_row) {
            columns.push(stmt.clone());
            moved.extend(matches!(stmt, Stmt::Require(_)).then_some(number));
            stmt.results().iter().for_each(|leaf| _ = by_row.remove(leaf));
        } else if let Stmt::Load { access, .. } = stmt
            && let [a, b] = access.subscripts[..]
            && let Some(axis) = [(a, b), (b, a)].iter().position(|&(row, column)| {
                let is_looked_up =
                    values.leaves([column]).iter().any(|leaf| *leaf != cells.index && by_column.contains(leaf));
                is_steady && is_looked_up && !values.depends_on(column, &by_row) && !values.depends_on(row, &by_column)
            })
        {
            found = Some((number, access, axis));
            break;
        }
        if !used.is_disjoint(&by_column) || !is_steady {
            by_column.extend(stmt.results());
        }
    }
    let (number, access, axis) = found?;
    let (extents, element) = (kernel.view_extents(access.array, known)?, kernel[access.array].element);
    let is_full = extents.len() == 2 && kernel.length(access.array, known) == extents[0].checked_mul(extents[1]);
    let (count, pitch) = (extents[axis], width.checked_add(15)? / 16 * 16);
    let bytes = count.saturating_mul(pitch).saturating_mul(element.bytes() as i64);
    if !is_full || !cells.is_innermost() || count < 1 || height / count < least_reads || bytes > most_bytes {
        return None;
    }
    // All of the table is read, so the C must declare it.
    let count =
        sizes.extents(kernel, access.array).filter(|_| !(sizes.is_free() && kernel[access.array].open))?[axis].clone();
    let trips = |looped: &Loop| Some(sizes.poly(values, looped.bound()?)? - sizes.poly(values, looped.start)?);
    let (height, width) = (trips(rows)?, trips(cells)?);
    let runs = sizes.keeping(values, &[], [height, width.clone()].map(|trips| trips - 1.into()))?;
    sizes.rely(values, [rows.start, rows.bound()?, cells.start, cells.bound()?], runs);
    let (values, span) = (&mut kernel.values, access.span);
    let width = width.value(values);
    let lines = rounded_up(values, width, 16);
    let shape = vec![count.value(values), values.binary_int(BinOp::Mul, lines, 16)];
    let (symbol, zero) = (values.leaf(Type::I64, "symbol"), values.index(0));
    let (column, all) = ((Poly::atom(cells.index) - Poly::of(values, cells.start)).value(values), (zero, shape[0]));
    let (name, view) = (format!("{}_by_column", kernel[access.array].name), vec![shape[1]]);
    let table = kernel.add_array(Array { name, element, storage: Storage::Local, shape, open: false, view, span });
    let (mut source, value): (Access, Value) = (access.clone(), kernel.values.leaf(element, ""));
    let row = std::mem::replace(&mut source.subscripts[axis], symbol);
    columns.push(Stmt::Load { result: value, access: source });
    columns.push(Stmt::Store { access: Access::new(table, vec![symbol, column], span), value });
    let fill = over(symbol, all, vec![over(cells.index, (cells.start, cells.bound()?), columns, span)], span);
    let (mut rows, mut cells) = (rows.clone(), cells.clone());
    *cells.body[number].access_mut()? = Access::new(table, vec![row, column], span);
    moved.into_iter().rev().for_each(|number| _ = cells.body.remove(number));
    rows.body[at] = Stmt::Loop(cells);
    let fill = Rewriter::default().block(&mut kernel.values, &[fill]);
    Some([Stmt::Declare(table)].into_iter().chain(fill).chain([Stmt::Loop(rows)]).collect())
}
