//! The tests that let only those scalars through for which code with free sizes was proved.

use crate::expression::{c_type, literal};
use crate::printer::Printer;
use loopmill_affine::Sizes;

/// Its tests in words, such as `n >= 3`.
#[derive(Clone, Debug, Default)]
pub struct Guard {
    pub tests: Vec<String>,
}

impl Guard {
    /// The first extents of the open arrays, from the scalars.
    pub(crate) fn bind_extents(printer: &mut Printer, sizes: &Sizes) {
        let reaches = sizes.free.iter().flat_map(|free| &free.reaches);
        for (&array, rows) in reaches.filter_map(|(array, reach)| Some((array, reach.rows?))) {
            let rows = printer.value(rows);
            printer.define(printer.kernel[array].shape[0], &rows);
        }
    }

    /// Binds the first extents of the open arrays, and then runs the statement `refusal` if a test fails. The scalars
    /// must be bound.
    pub(crate) fn print(printer: &mut Printer, sizes: &Sizes, refusal: &str) -> Self {
        let mut guard = Self::default();
        let Some(free) = &sizes.free else { return guard };
        Self::bind_extents(printer, sizes);
        for (leaf, value) in sizes.only(|leaf| sizes.pinned().contains(&leaf)).iter() {
            let (own, ty) = (printer.value(leaf), c_type(value.ty()));
            // By its bits, which tells zeros apart.
            let differs = match value.ty().bytes() {
                4 | 8 if value.ty().is_float() => {
                    format!("__builtin_memcmp(&{own}, &({ty}){{{}}}, sizeof {own})", literal(value))
                }
                _ => format!("{own} != {}", literal(value)),
            };
            printer.line(format!("if ({differs}) {refusal};"));
            guard.tests.push(format!("{} == {value}", printer.values.c_text(leaf)));
        }
        for (holds, words) in free.conditions.tests(&mut printer.values) {
            let holds = printer.value(holds);
            printer.line(format!("if (!{holds}) {refusal};"));
            guard.tests.push(words);
        }
        guard
    }
}
