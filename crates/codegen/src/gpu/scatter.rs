//! Stores that gather into elements which other threads gather into too.

use super::dialect::{Space, opencl_type};
use super::numbers::{Number, length};
use super::{Dialect, combiner};
use crate::expression::literal;
use crate::printer::Printer;
use loopmill_analysis::ReduceOp;
use loopmill_ir::{ArrayId, BinOp, Stmt, Type};
use loopmill_lower::gpu::{Design, Function, Scattered};
use loopmill_plan::gpu::Scatter;
use std::collections::BTreeMap;

/// An array that the loop being printed gathers into.
#[derive(Clone)]
pub(super) struct Target {
    dialect: Dialect,
    pub array: ArrayId,
    element: Type,
    space: Space,
    op: ReduceOp,
    combine: String,
    copies: u32,
    /// The elements of each, or 0 where the array is too long for them.
    held: Number,
    /// The pointer to those.
    shared: String,
}

/// Prepares the targets among the `scatters` of a loop that a whole block is about to enter.
pub(super) fn begin(
    printer: &mut Printer,
    dialect: Dialect,
    design: &Design,
    function: &Function,
    scatters: &BTreeMap<ArrayId, Scattered>,
) -> Vec<Target> {
    let target = |(&array, &Scattered { scatter, copies, room, offset }): (&ArrayId, &Scattered)| {
        let (Scatter::Gathers(op), element) = (scatter, printer.kernel[array].element) else { return None };
        let (combine, shared) = (combiner(printer, dialect, op, element), printer.fresh("copies"));
        let mut held = length(printer, design, array);
        if copies > 0 {
            if held.constant().is_none() {
                let name = printer.fresh("held");
                printer.line(format!("const int {name} = {held} <= {room} ? {held} : 0;"));
                held = Number::named(name);
            }
            let (length, identity) = (held.times(&i64::from(copies).into()), literal(op.identity(element)));
            printer.line(dialect.name_in_shared(&shared, element, offset, ""));
            printer.line(match dialect {
                Dialect::Cuda => format!("lm_fill<{}>({shared}, {length}, {identity});", function.threads),
                Dialect::OpenCl => format!("LM_FILL({shared}, {length}, {identity});"),
            });
        }
        Some(Target {
            dialect,
            array,
            element,
            space: Space::of(design, function, array),
            op,
            combine,
            copies,
            held,
            shared,
        })
    };
    scatters.iter().filter_map(target).collect()
}

impl Target {
    fn adds(&self) -> bool {
        self.op == ReduceOp::Binary(BinOp::Add)
    }

    /// OpenCL's macro for an update, and its first arguments.
    fn updater(&self, space: Space) -> (&'static str, String) {
        let word = if self.element.bytes() == 8 { "ulong" } else { "uint" };
        let name = if self.adds() && self.element.is_int() { "LM_ADD" } else { "LM_UPDATE" };
        (name, format!("{}, {}, {word}", space.qualifier(), opencl_type(self.element)))
    }

    /// An update starts from nothing, and so gives its own share.
    pub fn access(&self, printer: &mut Printer, stmt: &Stmt) {
        let (Self { combine, copies, shared, .. }, adds) = (self, self.adds());
        match stmt {
            Stmt::Load { result, .. } => printer.bind(*result, literal(self.op.identity(printer.values.ty(*result)))),
            Stmt::Store { access, value } => {
                let (share, offset) = (printer.value(*value), printer.offset(access));
                let (array, offset) = (printer.array(self.array), printer.sum(&offset));
                let update = |function: &str, space: Space, place: String| match (self.dialect, self.updater(space)) {
                    (Dialect::Cuda, _) => format!("{function}<{adds}>({place}, {share}, {combine});"),
                    (Dialect::OpenCl, (update, types)) => format!("{update}({types}, {place}, {share}, {combine});"),
                };
                let direct = update("lm_scatter", self.space, format!("{array} + ({offset})"));
                let place = format!("{shared} + ({offset}) * {copies} + threadIdx.x % {copies}");
                let in_a_copy = update("lm_update", Space::Shared, place);
                printer.line(match (copies, self.held.constant()) {
                    (0, _) => direct,
                    (_, Some(_)) => in_a_copy,
                    (_, None) => format!("if ({}) {in_a_copy} else {direct}", self.held),
                });
            }
            _ => {}
        }
    }

    pub fn end(&self, printer: &mut Printer, threads: u32) {
        let (Self { combine, copies, shared, .. }, adds) = (self, self.adds());
        if *copies > 0 {
            let (array, length) = (printer.array(self.array), &self.held);
            let (identity, (update, types)) = (literal(self.op.identity(self.element)), self.updater(self.space));
            printer.line(match self.dialect {
                Dialect::Cuda => {
                    format!(
                        "lm_flush<{adds}, {threads}, {copies}>({array}, {shared}, {length}, {identity}, {combine});"
                    )
                }
                Dialect::OpenCl => {
                    format!(
                        "LM_FLUSH({update}, {types}, {array}, {shared}, {length}, {copies}, {identity}, {combine});"
                    )
                }
            });
        }
    }
}
