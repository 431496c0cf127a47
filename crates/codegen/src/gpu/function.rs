//! A function's head: its parameters, and what it declares for its body.

use super::dialect::{Space, opencl_type};
use super::faults::{RETURN, end_together};
use super::numbers::Number;
use super::{Dialect, block, fresh_for, pass};
use crate::expression::c_type;
use crate::printer::Printer;
use loopmill_ir::{ArrayId, Kernel};
use loopmill_lower::gpu::{Design, Function};

pub(super) fn print(printer: &mut Printer, dialect: Dialect, design: &Design, number: usize, linkage: &str) {
    let function = &design.functions[number];
    let names: Vec<String> = function.arguments.iter().map(|&value| fresh_for(printer, value)).collect();
    let spelled = if dialect == Dialect::Cuda { c_type } else { opencl_type };
    let scalars = function.arguments.iter().zip(&names);
    let scalars = scalars.map(|(&value, name)| format!("const {} {name}", spelled(printer.values.ty(value))));
    let arrays =
        given_arrays(dialect, design, function).map(|array| pointer(printer, dialect, design, function, array));
    let parameters: String = arrays.chain(scalars).map(|own| format!(", {own}")).collect();
    let body = |printer: &mut Printer| {
        function.arguments.iter().zip(names).for_each(|(&value, name)| printer.bind(value, name));
        if function.heeds_faults {
            let waits = match dialect {
                Dialect::Cuda => function.may_spin && block::meets(design, function),
                Dialect::OpenCl => function.threads > 1,
            };
            printer.line(if waits { end_together(dialect) } else { "if (lm_faults->site_after) return;" });
        }
        match function.pass {
            Some((stream, own)) => pass::print(printer, dialect, design, function, &design.streams[stream], own),
            None => block::print(printer, dialect, design, function),
        }
    };
    let threads = function.threads;
    if dialect == Dialect::Cuda {
        let resident = function.together.map(|blocks| format!(", {blocks}")).unwrap_or_default();
        let bounds = format!("__launch_bounds__({threads}{resident})");
        printer
            .open(format!("{linkage} __global__ void {bounds} lm_kernel_{number}(lm_record *lm_faults{parameters})"));
        body(printer);
        return printer.close();
    }
    printer.line(format!("#undef LM_THREADS\n#define LM_THREADS {threads}"));
    printer.line("__kernel __attribute__((reqd_work_group_size(LM_THREADS, 1, 1)))");
    printer.open(format!("void lm_kernel_{number}(__global lm_record *lm_faults{parameters}, const int lm_is_idle)"));
    printer.line(format!(
        "__local char lm_shared[{}] __attribute__((aligned(16)));",
        design.shared_bytes(function).max(1)
    ));
    // A stream exchanges through two halves. Elsewhere, one thread may tell the others many results.
    let scratch = if function.pass.is_some() { 2 * threads } else { threads.max(block::most_told(function)) };
    printer.line(format!("__local ulong lm_scratch[{scratch}];"));
    printer.line("int lm_side = 0;");
    printer.line("if (lm_is_idle) return;");
    for (&array, &offset) in design.offsets.iter().filter(|own| function.arrays.contains(own.0)) {
        let (own, stored) = (pointer(printer, dialect, design, function, array), design.kernel[array].element);
        let (stored, offset) = (dialect.stored(Space::Global, stored), Number::of(printer, offset));
        printer.line(format!("{own} = ({stored} *)((__global char *)lm_faults + {offset});"));
    }
    printer.escape = Some(RETURN.to_owned());
    body(printer);
    printer.escape = None;
    printer.close();
}

/// Those whose addresses the host passes. OpenCL has none within a buffer, so a function finds those in the workspace.
pub(super) fn given_arrays(dialect: Dialect, design: &Design, function: &Function) -> impl Iterator<Item = ArrayId> {
    function.arrays.iter().copied().filter(move |array| dialect == Dialect::Cuda || !design.offsets.contains_key(array))
}

/// The declaration of the pointer to `array`.
fn pointer(printer: &Printer, dialect: Dialect, design: &Design, function: &Function, array: ArrayId) -> String {
    let (ty, name) = (dialect.stored(Space::Global, design.kernel[array].element), printer.array(array));
    let is_written = match function.pass {
        Some((stream, pass)) => design.streams[stream].written(pass).contains(&array),
        None => Kernel::written_by(&function.body).contains(&array),
    };
    match () {
        () if function.copies.contains_key(&array) => format!("{ty} *{name}_copies"),
        () if !is_written => format!("const {ty} *__restrict__ {name}"),
        // `__restrict__` would let a value be kept in a register across a barrier.
        () if block::meets(design, function) => format!("{ty} *{name}"),
        () => format!("{ty} *__restrict__ {name}"),
    }
}
