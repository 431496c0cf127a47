//! A design with open sizes as one of the schedules that a CUDA library chooses among.

use super::{Dialect, functions, host, intrinsic};
use crate::library::Guard;
use crate::printer::Printer;
use loopmill_affine::Sizes;
use loopmill_ir::{Require, Value, Values};
use loopmill_lower::gpu::Design;

/// Its names end in its number: the table `lm_kernels` of the device's source, and in the host's `lm_functions`,
/// `lm_suits`, `lm_workspace_bytes` and `lm_program`.
pub(crate) struct Printed {
    /// Without the prelude.
    pub device: String,
    pub host: String,
    pub checks: Vec<Require>,
}

/// `sizes` are those of the analysis that was lowered.
pub(crate) fn print(design: &Design, sizes: &Sizes, number: usize) -> Printed {
    let intrinsics = |values: &mut Values, value: Value| intrinsic(design, values, value);
    let mut printer = Printer::new(&design.kernel, &design.fixed);
    let device = functions(&mut printer, &intrinsics, Dialect::Cuda, design, "static");
    let kernels: String =
        (0..design.functions.len()).map(|at| format!("    (const void *)lm_kernel_{at},\n")).collect();
    let device = format!("{device}\nextern \"C\" const void *const lm_kernels_{number}[] = {{\n{kernels}    0\n}};\n");

    printer.line(format!("extern const void *const lm_kernels_{number}[];"));
    host::functions(&mut printer, Dialect::Cuda, design, &format!("lm_functions_{number}"));
    printer.line("");
    printer.open(format!("static bool lm_suits_{number}(void *const *scalars)"));
    printer.scalar_arguments();
    // The first extents of bare pointers are among the scalars here.
    let mut sizes = sizes.clone();
    sizes.free.iter_mut().for_each(|free| free.reaches.clear());
    Guard::print(&mut printer, &sizes, "return false");
    for &holds in &design.guards {
        let holds = printer.value(holds);
        printer.line(format!("if (!{holds}) return false;"));
    }
    printer.line("return true;");
    printer.close_with("\n");
    printer.open(format!("static uint64_t lm_workspace_bytes_{number}(void *const *scalars)"));
    printer.scalar_arguments();
    let bytes = printer.value(design.workspace_bytes);
    printer.line(format!("return {bytes};"));
    printer.close_with("\n");
    host::program(&mut printer, Dialect::Cuda, design, &format!("static void lm_program_{number}"));
    Printed { device, host: printer.take_text(), checks: printer.checks }
}
