//! Pieces of IR that several back ends add.

use loopmill_ir::{Array, ArrayId, If, Kernel, Merge, Span, Stmt, Storage, Type, Value, Values};

/// A new local array of `length` elements.
pub(crate) fn local_array(kernel: &mut Kernel, name: &str, element: Type, length: i64, span: Span) -> ArrayId {
    let (name, shape) = (name.to_owned(), vec![kernel.values.index(length)]);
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
