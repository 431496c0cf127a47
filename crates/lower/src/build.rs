//! Pieces of IR that several back ends add.

use loopmill_ir::{
    Array, ArrayId, BinOp, Block, Carried, If, Kernel, Loop, Merge, Span, Stmt, Storage, Type, Value, Values,
};

/// A new local array of `length` elements.
pub(crate) fn local_array(kernel: &mut Kernel, name: &str, element: Type, length: i64, span: Span) -> ArrayId {
    let length = kernel.values.index(length);
    sized_array(kernel, name, element, length, span)
}

/// The same for a `length` that the scalars give.
pub(crate) fn sized_array(kernel: &mut Kernel, name: &str, element: Type, length: Value, span: Span) -> ArrayId {
    let (name, shape) = (name.to_owned(), vec![length]);
    kernel.add_array(Array { name, element, storage: Storage::Local, shape, open: false, view: Vec::new(), span })
}

/// A statement that only defines each `(leaf, value)`.
pub(crate) fn defining(
    values: &mut Values,
    leaves: impl IntoIterator<Item = (Value, Value)>,
    span: Span,
) -> Option<Stmt> {
    let merges: Vec<_> =
        leaves.into_iter().map(|(result, value)| Merge { then: value, otherwise: value, result }).collect();
    let cond = values.bool(true);
    (!merges.is_empty()).then_some(Stmt::If(If { cond, then: Vec::new(), otherwise: Vec::new(), merges, span }))
}

/// A branch with one arm.
pub(crate) fn when(cond: Value, then: Block, span: Span) -> Stmt {
    Stmt::If(If { cond, then, otherwise: Vec::new(), merges: Vec::new(), span })
}

/// `start + count * size`.
pub(crate) fn plus_times(values: &mut Values, start: Value, count: Value, size: i64) -> Value {
    let skipped = values.binary_int(BinOp::Mul, count, size);
    values.binary(BinOp::Add, start, skipped)
}

/// The pieces of this `size` that `count`, which is not negative, makes.
pub(crate) fn rounded_up(values: &mut Values, count: Value, size: i64) -> Value {
    let raised = values.binary_int(BinOp::Add, count, size - 1);
    values.binary_int(BinOp::Div, raised, size)
}

/// A chain's `epilogue`, with the `results` of its stages in place of the empty loops that stand for them.
pub(crate) fn with_results(epilogue: Block, results: &mut impl FnMut(&[Carried], Span) -> Block) -> Block {
    let mut filled = Vec::new();
    for mut stmt in epilogue {
        if let Stmt::Loop(Loop { carried, span, .. }) = &stmt {
            filled.extend(results(carried, *span));
        } else {
            stmt.blocks_mut().into_iter().for_each(|inner| *inner = with_results(std::mem::take(inner), results));
            filled.push(stmt);
        }
    }
    filled
}
