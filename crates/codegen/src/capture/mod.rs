//! The recorder of a capture's stand-in: C that times a kernel's calls inside a program, and saves one's arguments.
//!
//! The fixed parts are real files here, which `recorder.c` includes. Only `kernel.h` is generated.

mod steering;

use crate::expression::{c_type, identifier};
use crate::library::quoted;
use crate::printer::{Printer, Schedule};
use loopmill_ir::{ArrayId, Kernel, Known, Scalar, Stmt, Storage, Type, walk};
use std::collections::BTreeSet;
use steering::Steering;

/// The files by their names. `kernel` is as the front end gave it, so they hold for any sizes and data. `name` is an
/// identifier.
pub fn recorder(kernel: &Kernel, name: &str, fingerprint: &str) -> Vec<(&'static str, String)> {
    let fixed = [
        ("hook.h", include_str!("hook.h")),
        ("recorder.c", include_str!("recorder.c")),
        ("call.h", include_str!("call.h")),
        ("rows.h", include_str!("rows.h")),
        ("save.h", include_str!("save.h")),
    ];
    let fixed = fixed.map(|(file, text)| (file, text.replace("@NAME@", name)));
    fixed.into_iter().chain([("kernel.h", description(kernel, fingerprint))]).collect()
}

/// The file in a capture of the argument array at `position`.
pub fn file_name(position: usize, name: &str) -> String {
    let short: String = name.chars().take(40).collect();
    format!("{}.npy", identifier(&short, &position.to_string()))
}

fn description(kernel: &Kernel, fingerprint: &str) -> String {
    let (steering, body) = Steering::of(kernel);
    let arguments = kernel.argument_arrays();
    let order: Vec<ArrayId> =
        arguments.iter().copied().chain(kernel.array_ids().filter(|id| !arguments.contains(id))).collect();
    let lengths = long_rows(kernel);
    let mut printer = Printer::new(kernel, &lengths);
    printer.line(
        "/* This kernel's scalars and arrays, of which the program's come first, and the trace of its accesses. */",
    );
    printer.line(format!(
        "static const char KERNEL[] = {}, FINGERPRINT[] = {};",
        quoted(&kernel.name),
        quoted(fingerprint)
    ));
    printer.line(format!("enum {{ ARRAY_COUNT = {} }};", arguments.len()));
    printer.tables("__attribute__((unused)) static const");
    printer.open("static const struct scalar SCALARS[] =");
    for (position, scalar) in kernel.scalars.iter().enumerate().filter(|(_, own)| lengths.get(own.value).is_none()) {
        printer.line(format!("{{{}, {}, {position}}},", quoted(&scalar.name), layout(kernel.values.ty(scalar.value))));
    }
    printer.line("{0}");
    printer.close_with(";");
    arrays(&mut printer, &order, &steering);

    let mut tracer = Tracer { steering: &steering, order: &order, sites: 0 };
    printer.open("\nstatic void trace(const void *const *scalars)");
    for (position, scalar) in kernel.scalars.iter().enumerate().filter(|(_, own)| lengths.get(own.value).is_none()) {
        // It may lie in a packed struct.
        let name = printer.variable(scalar.value, None);
        printer.line(format!("memcpy(&{name}, scalars[{position}], sizeof {name});"));
    }
    for (position, &id) in arguments.iter().enumerate() {
        for (axis, &extent) in kernel[id].shape.iter().enumerate().skip(kernel[id].open.into()) {
            let extent = printer.value(extent);
            printer.line(format!("arrays[{position}].extents[{axis}] = {extent};"));
        }
    }
    let statements = printer.captured(|printer| printer.block(&body, &mut tracer));
    if tracer.sites > 0 {
        printer.line(format!("static struct row *sites[{}];", tracer.sites));
        printer.line(format!("for (int site = 0; site < {}; site++)", tracer.sites));
        printer.line("    sites[site] = &no_row;");
        printer.line(statements.trim());
    }
    printer.close();
    printer.take_text()
}

/// Lengths for the rows behind pointers, as large as the indices of the array with most levels allow.
fn long_rows(kernel: &Kernel) -> Known {
    let levels = |id: ArrayId| kernel[id].shape.iter().filter(|own| kernel.row_lengths.contains(own)).count();
    let bits = 60 / (kernel.array_ids().map(levels).max().unwrap_or(0) + 1);
    let mut lengths = Known::default();
    kernel.row_lengths.iter().for_each(|&leaf| lengths.set(leaf, Scalar::int(Type::I64, 1 << bits)));
    lengths
}

fn layout(ty: Type) -> String {
    let kind = match ty {
        Type::Bool => "BOOLEAN",
        _ if ty.is_float() => "FLOAT",
        _ if ty.is_signed_int() => "SIGNED",
        _ => "UNSIGNED",
    };
    format!("{kind}, sizeof({})", c_type(ty))
}

fn arrays(printer: &mut Printer, order: &[ArrayId], steering: &Steering) {
    let (kernel, mut written, mut has_choices) = (printer.kernel, BTreeSet::new(), false);
    walk(&kernel.body, &mut |stmt| {
        has_choices |= stmt.access().is_some_and(|own| own.chosen_by.is_some());
        match stmt {
            Stmt::Store { access, .. } if access.chosen_by.is_some() => written.extend(steering.alike(access.array)),
            Stmt::Store { access, .. } => _ = written.insert(access.array),
            _ => {}
        }
    });
    printer.open("static struct array arrays[] =");
    for (position, &id) in order.iter().enumerate() {
        let array = &kernel[id];
        let axis = |(axis, extent)| match axis {
            0 if array.open => 'o',
            _ if kernel.row_lengths.contains(extent) => 'r',
            _ => 'd',
        };
        let axes: String = array.shape.iter().enumerate().map(axis).collect();
        let (name, file) = (quoted(&array.name), quoted(&file_name(position, &array.name)));
        let level = format!(
            "&(const struct loopmill_level){{0, 1, &(const struct loopmill_axis){{0, sizeof({})}}}}",
            c_type(array.element)
        );
        let place = match array.storage {
            Storage::Table(_) => format!(", .place = {{{}, 0, 1, {level}}}", printer.array(id)),
            _ => String::new(),
        };
        let (is_written, steers) = (written.contains(&id), steering.steers(id));
        printer.line(format!(
            "{{{name}, {file}, {}, \"{axes}\", {is_written}, .steers = {steers}{place}}},",
            layout(array.element)
        ));
    }
    printer.line("{0}");
    printer.close_with(";");
    if has_choices {
        let cases =
            order.iter().enumerate().map(|(position, id)| format!("    case {}: return &arrays[{position}];\n", id.0));
        printer.line(format!(
            "\n__attribute__((unused)) static inline struct array *chosen(int number)\n{{\n    switch (number) {{\n{}    \
             default: give_up(\"the kernel follows a null pointer\");\n    }}\n}}",
            cases.collect::<String>()
        ));
    }
}

/// Prints accesses as notes of what they touch.
struct Tracer<'a> {
    steering: &'a Steering<'a>,
    order: &'a [ArrayId],
    sites: usize,
}

impl Schedule for Tracer<'_> {
    fn print(&mut self, printer: &mut Printer, rest: &[Stmt]) -> usize {
        let Some(access) = rest[0].access() else { return 0 };
        let array = match access.chosen_by {
            Some(number) => format!("chosen({})", printer.value(number)),
            None => format!("&arrays[{}]", self.order.iter().take_while(|&&id| id != access.array).count()),
        };
        let offset = printer.offset(access);
        let place = format!("&sites[{}], {array}, {}", self.sites, printer.sum(&offset));
        self.sites += 1;
        let copy = format!("*({0} *)copy_of({place}, sizeof({0}))", c_type(printer.kernel[access.array].element));
        match rest[0] {
            Stmt::Load { result, .. } if self.steering.needs(result) => _ = printer.define(result, &copy),
            Stmt::Store { value, .. } if self.steering.steers(access.array) => {
                let value = printer.value(value);
                printer.line(format!("{copy} = {value};"));
            }
            _ => printer.line(format!("touch({place});")),
        }
        1
    }
}
