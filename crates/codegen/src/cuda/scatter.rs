//! Stores that gather into elements which other threads gather into too.

use super::combiner;
use crate::expression::{c_type, literal};
use crate::printer::Printer;
use loopmill_analysis::ReduceOp;
use loopmill_ir::{ArrayId, BinOp, Stmt};
use loopmill_lower::gpu::Scattered;
use loopmill_plan::gpu::Scatter;
use std::collections::BTreeMap;

/// An array that the loop being printed gathers into.
#[derive(Clone)]
pub(super) struct Target {
    pub array: ArrayId,
    op: ReduceOp,
    combine: String,
    copies: u32,
    /// The pointer to those.
    shared: String,
}

/// Prepares the targets among the `scatters` of a loop that a whole block is about to enter.
pub(super) fn begin(printer: &mut Printer, scatters: &BTreeMap<ArrayId, Scattered>, threads: u32) -> Vec<Target> {
    let target = |(&array, &Scattered { scatter, copies, offset }): (&ArrayId, &Scattered)| {
        let (Scatter::Gathers(op), ty) = (scatter, printer.kernel[array].element) else { return None };
        let (combine, shared) = (combiner(printer, op, ty), printer.fresh("copies"));
        if copies > 0 {
            let (length, identity) = (printer.length(array) * i64::from(copies), literal(op.identity(ty)));
            printer.line(format!("{0} *const {shared} = ({0} *)(lm_shared + {offset});", c_type(ty)));
            printer.line(format!("lm_fill<{threads}, {length}>({shared}, {identity});"));
        }
        Some(Target { array, op, combine, copies, shared })
    };
    scatters.iter().filter_map(target).collect()
}

impl Target {
    fn adds(&self) -> bool {
        self.op == ReduceOp::Binary(BinOp::Add)
    }

    /// An update starts from nothing, and so gives its own share.
    pub fn access(&self, printer: &mut Printer, stmt: &Stmt) {
        let (Self { combine, copies, shared, .. }, adds) = (self, self.adds());
        match stmt {
            Stmt::Load { result, .. } => printer.bind(*result, literal(self.op.identity(printer.values.ty(*result)))),
            Stmt::Store { access, value } => {
                let (share, offset) = (printer.value(*value), printer.offset(access));
                let (array, offset) = (printer.array(self.array), printer.sum(&offset));
                printer.line(match copies {
                    0 => format!("lm_scatter<{adds}>({array} + ({offset}), {share}, {combine});"),
                    _ => format!("lm_update<{adds}>({shared} + ({offset}) * {copies} + threadIdx.x % {copies}, {share}, {combine});"),
                });
            }
            _ => {}
        }
    }

    pub fn end(&self, printer: &mut Printer, threads: u32) {
        let (Self { combine, copies, shared, .. }, adds) = (self, self.adds());
        if *copies > 0 {
            let (array, length) = (printer.array(self.array), printer.length(self.array));
            let identity = literal(self.op.identity(printer.kernel[self.array].element));
            printer.line(format!(
                "lm_flush<{adds}, {threads}, {length}, {copies}>({array}, {shared}, {identity}, {combine});"
            ));
        }
    }
}
