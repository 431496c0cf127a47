//! A part of a split, as a function that a rank calls for any run of rows.

use super::{Cpu, alone, flags};
use crate::Generated;
use crate::library::Guard;
use crate::printer::Printer;
use loopmill_ir::{Rewriter, Stmt};
use loopmill_lower::cpu::Design;

/// C that defines `void symbol(void *const *scalars, void *const *arrays, int threads)`.
///
/// Where the rows do not pass the design's guard, as when a stage has none, it runs the statements as `written`. A failed
/// check goes to [`reporting`](crate::mpi::reporting) if its numbers have a `first_site`, and else ends the program.
pub fn part(design: &Design, written: &[Stmt], symbol: &str, first_site: Option<usize>) -> Generated {
    let mut design = design.clone();
    // A copy, whose loops have no schedules.
    let written = Rewriter::default().block(&mut design.kernel.values, written);
    let free = design.free.as_ref().expect("a part has free sizes");
    let mut printer = Printer::new(&design.kernel, &design.fixed);
    let mut cpu = Cpu::new(&design, &mut printer);
    printer.open(format!("void {symbol}(void *const *scalars, void *const *arrays, int threads)"));
    printer.scalar_arguments();
    printer.define(free.threads, "threads > 1 ? threads : 1");
    printer.open("");
    let guard = Guard::print(&mut printer, &free.sizes, "goto as_written");
    cpu.run(&mut printer, &design.kernel.body);
    printer.line("return;");
    printer.close();
    if !guard.tests.is_empty() {
        printer.line("as_written:;");
        cpu.run(&mut printer, &written);
    }
    printer.close();
    let prelude = first_site.map_or_else(|| alone(&design.kernel, &printer.checks), crate::mpi::reporting);
    let source = cpu.source(&[&prelude], &printer.take_text());
    Generated { source, flags: flags(&design), device_source: None, checks: printer.checks }
}
