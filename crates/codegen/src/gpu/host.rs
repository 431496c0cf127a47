//! The host's program: the kernel's outer control, with launches for its work.

use super::Dialect;
use super::function::given_arrays;
use crate::expression::c_type;
use crate::printer::{Printer, Schedule};
use loopmill_ir::Stmt;
use loopmill_lower::gpu::{Design, Function};

struct Host<'a> {
    dialect: Dialect,
    design: &'a Design,
    /// Whether the card runs any check.
    may_fault: bool,
}

/// The functions must have been printed, so that their checks are known.
pub(super) fn print(printer: &mut Printer, dialect: Dialect, design: &Design) {
    functions(printer, dialect, design, "lm_functions");
    let (bytes, count) = (printer.value(design.workspace_bytes), design.functions.len());
    printer.line(format!("const struct lm_needs loopmill_needs = {{{bytes}, {count}, lm_functions}};\n"));
    program(printer, dialect, design, "void loopmill_kernel");
}

/// Defines the table `name`.
pub(super) fn functions(printer: &mut Printer, dialect: Dialect, design: &Design, name: &str) {
    let entry = |own: &Function| {
        let addresses = std::iter::repeat_n(8, 1 + given_arrays(dialect, design, own).count());
        let bytes = addresses.chain(own.arguments.iter().map(|&value| printer.values.ty(value).bytes()));
        let bytes: String = bytes.map(|bytes| format!("\\{bytes:o}")).collect();
        format!("{{{}, {}, \"{bytes}\"}}, ", design.shared_bytes(own), own.is_resident)
    };
    let functions: String = design.functions.iter().map(entry).collect();
    printer.line(format!("static const struct lm_function {name}[] = {{{functions}{{0, false, 0}}}};"));
}

/// `head` is the function's type and name.
pub(super) fn program(printer: &mut Printer, dialect: Dialect, design: &Design, head: &str) {
    let mut host = Host { dialect, design, may_fault: !printer.checks.is_empty() };
    printer.open(format!("{head}(void *const *scalars, void *const *arrays, const lm_host *host)"));
    printer.line("const struct lm_gpu *gpu = host->gpu;");
    printer.line("uint64_t lm_faults = gpu->workspace;");
    printer.scalar_arguments();
    for (at, array) in design.kernel.argument_arrays().into_iter().enumerate() {
        printer.line(format!("uint64_t {} = (uintptr_t)arrays[{at}];", printer.array(array)));
    }
    for (&array, &offset) in &design.offsets {
        let offset = printer.value(offset);
        printer.line(format!("uint64_t {} = gpu->workspace + {offset};", printer.array(array)));
    }
    printer.block(&design.kernel.body, &mut host);
    host.heed_faults(printer);
    printer.close();
}

impl Host<'_> {
    fn heed_faults(&self, printer: &mut Printer) {
        if self.may_fault {
            printer.line("if (!lm_heed_faults(host)) return;");
        }
    }

    fn launch(&self, printer: &mut Printer, number: usize) {
        let function = &self.design.functions[number];
        let mut arguments = vec!["&lm_faults".to_owned()];
        arguments.extend(
            given_arrays(self.dialect, self.design, function).map(|array| format!("&{}", printer.array(array))),
        );
        for &value in &function.arguments {
            arguments.push(format!("&({}){{{}}}", c_type(printer.values.ty(value)), printer.value(value)));
        }
        let blocks =
            if function.is_resident { function.most_blocks.to_string() } else { printer.value(function.blocks) };
        let (threads, arguments) = (function.threads, arguments.join(", "));
        printer.line(format!(
            "if (!gpu->launch(gpu->context, {number}, {blocks}, {threads}, (void *[]){{{arguments}}})) return;"
        ));
    }
}

impl Schedule for Host<'_> {
    fn print(&mut self, printer: &mut Printer, rest: &[Stmt]) -> usize {
        match &rest[0] {
            Stmt::Loop(looped) if self.design.launches.contains_key(&looped.index) => {
                self.launch(printer, self.design.launches[&looped.index]);
            }
            Stmt::Load { result, access } => {
                self.heed_faults(printer);
                let (name, slot) = (printer.variable(*result, None), printer.array(access.array));
                printer.line(format!("if (!gpu->read(gpu->context, &{name}, {slot}, sizeof {name})) return;"));
            }
            _ => return 0,
        }
        1
    }
}
