//! `design.c`: a kernel's arrays and arguments as tables, and their sizes as functions of its scalars.

use super::{Card, Report, quoted};
use crate::expression::{c_type, literal};
use crate::hls::Role;
use crate::printer::Printer;
use loopmill_affine::reach;
use loopmill_ir::{ArrayId, Known, Value};

const HEAD: &str = r#"/* What the host knows of this kernel. */
#include <limits.h>
#include <string.h>

#include "card.h"

/* Of extents, none of which counts as less than `least`. It saturates. */
static inline long long lm_product(long long least, int count, const long long *extents)
{
    long long product = 1;
    for (int at = 0; at < count; at++)
        if (__builtin_mul_overflow(product, extents[at] > least ? extents[at] : least, &product))
            product = LLONG_MAX;
    return product;
}

static inline long long lm_rows(long long length, long long row)
{
    return length / row + (length % row > 0);
}
"#;

pub(super) fn print(card: &Card) -> String {
    let arrays = arrays(card);
    [HEAD.to_owned(), tables(card, &arrays), reaches(card), measure(card, &arrays)].join("\n")
}

/// The caller's, and then the kernel's own.
fn arrays(card: &Card) -> Vec<ArrayId> {
    let mut arrays = card.kernel.argument_arrays();
    for argument in &card.interface.arguments {
        match argument.role {
            Role::Array(array) if !arrays.contains(&array) => arrays.push(array),
            _ => {}
        }
    }
    arrays
}

fn tables(card: &Card, arrays: &[ArrayId]) -> String {
    let Card { kernel, interface, .. } = card;
    let table = |head: &str, entries: Vec<String>| {
        let entries: String = entries.iter().map(|entry| format!("    {entry},\n")).collect();
        format!("static const {head}[] = {{\n{entries}    {{0}}\n}};\n\n")
    };
    let array = |&id: &ArrayId| {
        let (own, argument) = (&kernel[id], interface.position(Role::Array(id)).map_or(-1, |at| at as i64));
        let (is_used, is_written) = (card.used.contains(&id), card.stored.contains(&id));
        let (name, bytes, bank) = (quoted(&own.name), own.element.bytes(), card.banks.get(&id).unwrap_or(&0));
        format!("{{{name}, {bytes}, {}, {is_used}, {is_written}, {argument}, {bank}}}", own.open)
    };
    let number_of = |is_it: &dyn Fn(ArrayId) -> bool| arrays.iter().position(|&id| is_it(id)).unwrap_or_default();
    let argument = |own: &crate::hls::Argument| match own.role {
        Role::Scalar(leaf) => match kernel.scalars.iter().position(|scalar| scalar.value == leaf) {
            Some(at) => format!("{{LM_SCALAR, {at}, {}}}", own.ty.bytes()),
            None => format!("{{LM_ROWS, {}, 8}}", number_of(&|id| kernel[id].open && kernel[id].shape[0] == leaf)),
        },
        Role::Array(array) => format!("{{LM_ARRAY, {}, sizeof(void *)}}", number_of(&|id| id == array)),
        Role::Report => "{LM_REPORT, 0, sizeof(void *)}".to_owned(),
    };
    let (report_bytes, report_register) = match card.report {
        Report::Buffer(bytes) => (bytes, 0),
        Report::Registers(offset) => (0, offset),
    };
    let members = [
        ("function", quoted(card.name)),
        ("kernel", quoted(&interface.name)),
        ("file", quoted(&card.file)),
        ("platform", quoted(card.platform)),
        ("options", quoted(card.options)),
        ("must_round_as_c", card.must_round_as_c.to_string()),
        ("scalar_count", kernel.scalars.len().to_string()),
        ("given_count", kernel.argument_arrays().len().to_string()),
        ("array_count", arrays.len().to_string()),
        ("argument_count", interface.arguments.len().to_string()),
        ("check_count", card.checks.len().to_string()),
        ("arrays", "design_arrays".to_owned()),
        ("arguments", "design_arguments".to_owned()),
        ("checks", "design_checks".to_owned()),
        ("report_bytes", format!("{report_bytes}u")),
        ("report_register", format!("{report_register:#x}")),
    ];
    let members: String = members.map(|(name, value)| format!("    .{name} = {value},\n")).concat();
    let checks: String = card.checks.iter().map(|words| format!("    {},\n", quoted(words))).collect();
    [
        table("struct lm_array design_arrays", arrays.iter().map(array).collect()),
        table("struct lm_argument design_arguments", interface.arguments.iter().map(argument).collect()),
        format!("static const char *const design_checks[] = {{\n{checks}    0\n}};\n\n"),
        format!("const struct lm_design lm_design = {{\n{members}}};\n"),
    ]
    .concat()
}

fn reaches(card: &Card) -> String {
    let (kernel, nothing_fixed) = (card.written, Known::default());
    let mut printer = Printer::new(kernel, &nothing_fixed);
    printer.open("int lm_reach(void *const *scalars, struct lm_size *sizes)");
    printer.scalar_arguments();
    for (at, array) in kernel.argument_arrays().into_iter().enumerate() {
        let is_left = reach::is_left(kernel, &mut printer.values, array);
        if printer.values.int_of(is_left) != Some(0) {
            let words = quoted(&format!("at these sizes a subscript leaves `{}`", kernel[array].name));
            let is_left = printer.value(is_left);
            printer.line(format!("if ({is_left})"));
            printer.line(format!("    return lm_fail(LM_FOR_THE_HOST, \"%s\", {words});"));
        }
        // A constant extent binds no caller.
        if kernel[array].open || kernel[array].shape.first().is_some_and(|&own| kernel.values.int_of(own).is_some()) {
            let length = reach::length(kernel, &mut printer.values, array);
            let length = printer.value(length);
            printer.line(format!("sizes[{at}].length = {length};"));
        }
    }
    printer.line("return LM_DONE;");
    printer.close();
    printer.take_text()
}

fn measure(card: &Card, arrays: &[ArrayId]) -> String {
    let kernel = card.kernel;
    let mut printer = Printer::new(kernel, card.fixed);
    printer.open("int lm_measure(void *const *scalars, struct lm_size *sizes)");
    for (at, scalar) in kernel.scalars.iter().enumerate() {
        let Some(value) = card.fixed.get(scalar.value) else { continue };
        let (ty, words) = (c_type(value.ty()), quoted(&format!("the kernel was built for {} = {value}", scalar.name)));
        printer.line(format!("if (memcmp(scalars[{at}], &({ty}){{{}}}, sizeof({ty})))", literal(value)));
        printer.line(format!("    return lm_fail(LM_REFUSED, \"%s\", {words});"));
    }
    printer.scalar_arguments();
    for (at, &id) in arrays.iter().enumerate() {
        let (array, size) = (&kernel[id], format!("sizes[{at}]"));
        if array.open {
            // Accesses see whole rows, whether the C declares them or its subscripts reveal them.
            let rows = card.fixed.int(array.shape[0]).map(|rows| rows.to_string()).unwrap_or_else(|| {
                let (seen, declared) =
                    (product(&mut printer, 1, &array.view), product(&mut printer, 1, &array.shape[1..]));
                format!("lm_rows(lm_rows({size}.length, {seen}) * {seen}, {declared})")
            });
            printer.line(format!("{size}.rows = {rows};"));
            if card.fixed.get(array.shape[0]).is_none() {
                printer.define(array.shape[0], &format!("{size}.rows"));
            }
        }
        let room = product(&mut printer, 0, &array.shape);
        printer.line(format!("{size}.room = {room};"));
        printer.line(format!("if ({size}.length < 0 || {size}.length > {size}.room) {size}.length = {size}.room;"));
    }
    printer.line("return LM_DONE;");
    printer.close();
    printer.take_text()
}

fn product(printer: &mut Printer, least: u8, extents: &[Value]) -> String {
    let texts: Vec<String> = extents.iter().map(|&extent| printer.value(extent)).collect();
    match texts.len() {
        0 => "1".to_owned(),
        count => format!("lm_product({least}, {count}, (long long[]){{{}}})", texts.join(", ")),
    }
}
