//! A CPU design as C with vector extensions and OpenMP.

mod lanes;
mod memory;
mod part;
mod queue;
mod roots;
mod scan;
mod tasks;
mod transpose;
mod vector;

pub use part::part;

use crate::expression::c_type;
use crate::library::{Guard, quoted};
use crate::printer::{self, Printer};
use crate::{Generated, HOST_HEADER};
use loopmill_ir::{ArrayId, Fault, Kernel, Loop, Require, Stmt, walk};
use loopmill_lower::cpu::{Design, Schedule, Trips};

/// Larger local arrays are allocated, since a thread's stack may be small.
const LARGEST_ON_STACK: i64 = 16 << 10;
/// Half a page and a few lines more: successive arrays begin this much further into their pages.
const SKEW: usize = 2048 + 5 * 4096 + 3 * 64;

/// For a design at fixed sizes, which the runtime loads.
pub fn generate(design: &Design) -> Generated {
    let mut printer = Printer::new(&design.kernel, &design.fixed);
    let mut cpu = Cpu::new(design, &mut printer);
    printer.open("void loopmill_kernel(void *const *scalars, void *const *arrays, const lm_host *host)");
    printer.line("lm_running_host = host;");
    printer.scalar_arguments();
    cpu.run(&mut printer, &design.kernel.body);
    printer.close();
    let source = cpu.source(&[HOST_HEADER, include_str!("hosted.h")], &printer.take_text());
    Generated { source, flags: flags(design), device_source: None, checks: printer.checks }
}

/// For a build on the machine that runs it.
fn flags(design: &Design) -> Vec<String> {
    let no_wider = match design.vector_bytes {
        16 => Some("-mno-avx2"),
        32 => Some("-mno-avx512f"),
        _ => None,
    };
    tuning_flags(design)
        .into_iter()
        .chain(no_wider.filter(|_| cfg!(target_arch = "x86_64")))
        .map(String::from)
        .collect()
}

/// For a design with free sizes: C that needs nothing else, has no state, and defines the hidden function
///
/// ```c
/// int symbol(void *const *scalars, void *const *arrays, const long long *rooms, int threads);
/// ```
///
/// That gives 0, having done nothing, unless the scalars pass its [`Guard`]. `rooms` may be null; else it tells for each
/// array how far subscripts from data may go. A failed check or allocation ends the program with a message.
pub fn function(design: &Design, symbol: &str) -> (String, Guard) {
    let (kernel, free) = (&design.kernel, design.free.as_ref().expect("the design has free sizes"));
    let mut printer = Printer::new(kernel, &design.fixed);
    let mut cpu = Cpu::new(design, &mut printer);
    printer.line("__attribute__((visibility(\"hidden\")))");
    printer
        .open(format!("int {symbol}(void *const *scalars, void *const *arrays, const long long *rooms, int threads)"));
    printer.scalar_arguments();
    printer.define(free.threads, "threads > 1 ? threads : 1");
    let guard = Guard::print(&mut printer, &free.sizes, "return 0");
    for (at, array) in kernel.argument_arrays().into_iter().enumerate() {
        let room = free.sizes.free.as_ref().and_then(|free| free.reaches.get(&array)?.room);
        room.into_iter().for_each(|room| _ = printer.define(room, &format!("rooms ? rooms[{at}] : INT64_MAX")));
    }
    for &(leaf, length) in &free.lengths {
        let length = printer.value(length);
        printer.define(leaf, &length);
    }
    cpu.run(&mut printer, &design.kernel.body);
    printer.line("return 1;");
    printer.close();
    (cpu.source(&[&alone(kernel, &printer.checks)], &printer.take_text()), guard)
}

/// An `lm_fault` that ends the program with the words for one of the `checks`.
pub(crate) fn alone(kernel: &Kernel, checks: &[Require]) -> String {
    let checks: String = checks.iter().map(|check| format!("{}, ", quoted(&fault_words(kernel, check)))).collect();
    format!(
        "#define LM_FUNCTION_NAME {}\n#define LM_CHECKS {checks}0\n\n{}",
        quoted(&kernel.name),
        include_str!("alone.h")
    )
}

fn fault_words(kernel: &Kernel, check: &Require) -> String {
    let what = match check.fault {
        Fault::OutOfBounds { array, .. } if kernel[array].open => {
            format!("a subscript lies before `{}`, or runs into another array", kernel[array].name)
        }
        Fault::OutOfBounds { array, .. } => format!("a subscript lies outside `{}`", kernel[array].name),
        Fault::DivisionByZero => "an integer is divided by zero".to_owned(),
        Fault::Barrier => Fault::BARRIER.0.to_owned(),
        Fault::Launch => Fault::LAUNCH.0.to_owned(),
        Fault::Unsuited => "the sizes do not suit this code".to_owned(),
    };
    format!("line {}: {what}", check.span.line)
}

/// What makes GCC's code faster. Another compiler may do without them.
pub fn tuning_flags(design: &Design) -> Vec<&'static str> {
    let flags = ["-ftree-vectorize", "-fvect-cost-model=dynamic", "-fpredictive-commoning", "-funswitch-loops"];
    // For AMD's cores GCC otherwise splits the multiply-adds of a sum, however many sums there are to overlap.
    let has_tiles =
        design.schedules.values().any(|own| matches!(own, Schedule::Vector(vector) if vector.trips == Trips::Whole));
    flags.into_iter().chain(has_tiles.then_some("--param=avoid-fma-max-bits=0")).collect()
}

/// The declaration of the pointer to `array`.
fn pointer(printer: &Printer, array: ArrayId, qualifier: &str) -> String {
    format!("{} *{qualifier}{}", c_type(printer.kernel[array].element), printer.array(array))
}

/// GCC 12 may put such a loop's trips in vectors though they store to the same cells, and so keep an older value.
fn stores_in_inner_loop(looped: &Loop) -> bool {
    let mut stores = false;
    walk(&looped.body, &mut |stmt| {
        stores |= stmt.as_loop().is_some_and(|inner| !Kernel::written_by(&inner.body).is_empty());
    });
    stores
}

struct Cpu<'a> {
    design: &'a Design,
    /// What stands before the entry function.
    functions: String,
    needs: lanes::Needs,
}

impl printer::Schedule for Cpu<'_> {
    fn print(&mut self, printer: &mut Printer, rest: &[Stmt]) -> usize {
        match &rest[0] {
            &Stmt::Declare(array) => return self.allocate(printer, array, &rest[1..]),
            Stmt::Loop(looped) => match self.design.schedules.get(&looped.index) {
                Some(Schedule::Threads(threads)) => self.threads(printer, looped, *threads),
                Some(Schedule::Pipeline(pipeline)) => self.pipeline(printer, looped, pipeline),
                Some(Schedule::Vector(vector)) => vector::print(printer, looped, vector, &mut self.needs),
                Some(Schedule::Transposed(lanes)) => transpose::print(printer, looped, *lanes, &mut self.needs),
                Some(Schedule::Packed(lanes)) => self.packed(printer, looped, *lanes),
                Some(Schedule::Short) => self.scalar(printer, looped),
                None if stores_in_inner_loop(looped) => {
                    printer.hoist(rest[0].all_operands());
                    self.scalar(printer, looped);
                }
                None => return 0,
            },
            _ => return 0,
        }
        1
    }
}

impl<'a> Cpu<'a> {
    fn new(design: &'a Design, printer: &mut Printer) -> Self {
        printer.tables("static const");
        Self { design, functions: printer.take_text(), needs: lanes::Needs::default() }
    }

    /// The rest of the entry function, once its scalars are bound.
    fn run(&mut self, printer: &mut Printer, body: &[Stmt]) {
        let kernel = &self.design.kernel;
        let arrays = kernel.argument_arrays().into_iter().enumerate();
        arrays.for_each(|(at, array)| printer.line(format!("{} = arrays[{at}];", pointer(printer, array, ""))));
        let call = self.outline(printer, body, "kernel");
        printer.line(call.text());
    }

    /// The `prelude` defines `lm_fault`.
    fn source(&self, prelude: &[&str], entry: &str) -> String {
        let has_pipeline = self.design.schedules.values().any(|schedule| matches!(schedule, Schedule::Pipeline(_)));
        let parts = [
            include_str!("support.h"),
            if self.needs.types.is_empty() { "" } else { include_str!("vector.h") },
            if has_pipeline { include_str!("pipeline.h") } else { "" },
            &self.needs.definitions(self.design.vector_bytes),
            &self.functions,
            entry,
        ];
        [&["#define _DEFAULT_SOURCE\n"], prelude, &parts].concat().join("\n")
    }

    /// Prints a large local array together with the `rest` of its block, after which it is freed.
    fn allocate(&mut self, printer: &mut Printer, array: ArrayId, rest: &[Stmt]) -> usize {
        let (kernel, each) = (printer.kernel, printer.kernel[array].element.bytes() as i64);
        let bytes = match kernel.length(array, printer.fixed()).map(|length| length.saturating_mul(each)) {
            Some(..=LARGEST_ON_STACK) => return 0,
            Some(bytes) => format!("{bytes}ULL"),
            None => kernel[array]
                .shape
                .iter()
                .fold(each.to_string(), |bytes, &extent| format!("lm_times({bytes}, {})", printer.value(extent))),
        };
        let skew = array.0 as usize * SKEW % (128 << 10);
        printer.line(format!("{} = lm_allocate({bytes}, {skew});", pointer(printer, array, "restrict ")));
        printer.block(rest, self);
        printer.line(format!("free((char *){} - {skew});", printer.array(array)));
        1 + rest.len()
    }

    fn packed(&mut self, printer: &mut Printer, looped: &Loop, lanes: u32) {
        printer.hoist(looped.body.iter().flat_map(Stmt::all_operands));
        let head = printer.loop_head(looped);
        printer.line(format!("#pragma omp simd simdlen({lanes})"));
        printer.open(head);
        printer.trip(looped, &[], self);
        printer.close();
    }

    fn scalar(&mut self, printer: &mut Printer, looped: &Loop) {
        let variables = printer.carried_variables(looped);
        printer.open_loop(looped);
        printer.line("LM_SCALAR;");
        printer.trip(looped, &variables, self);
        printer.close();
    }
}
