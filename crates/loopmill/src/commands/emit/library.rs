//! The host library's files, with the check that calls it.

use super::{Order, check};
use crate::cli::TargetName;
use crate::error::Result;
use crate::folder::{Files, within};
use crate::report::listed;
use loopmill_codegen::library::{Card, Driver, flat_entry};
use loopmill_front::{Library, State};
use loopmill_ir::{Diagnostic, Kernel};

/// Of the library, its header, and the functions for its card.
pub fn name(order: Order) -> String {
    loopmill_hardware::plain(&order.instance.analysis.kernel.name)
}

pub fn notes(order: Order) -> Vec<String> {
    let is_flat = order.problem.library.is_none() && order.problem.opencl.is_none();
    let note = format!(
        "the function's signature cannot be kept, so {0}.h has {0}_flat, with its scalars and arrays",
        name(order)
    );
    Vec::from_iter(is_flat.then_some(note))
}

/// For a library that stands in for the C call after call: refuses what would then go wrong, and tells what may.
/// One that `has_original` sees when a global that is not `static` has changed.
pub fn state_notes(Order { problem, .. }: Order, has_original: bool) -> Result<Vec<String>> {
    let State { statics, constants } = &problem.state;
    if let Some((name, span)) = statics.first() {
        let message = format!("`{name}` is static, and a library would forget its value between calls");
        let help = "remove `static`, or declare it outside the function";
        return Err(problem.error(Diagnostic::new(*span, message, help)));
    }
    if let Some((name, span)) = constants.iter().find_map(|own| Some((&own.name, own.set_at?))) {
        let message = format!("`{name}` is static and may change here, but a library would keep its first value");
        return Err(problem.error(Diagnostic::new(span, message, "remove `static`, or pass it as a parameter")));
    }
    let unseen = constants.iter().filter(|own| own.is_static || !has_original);
    Ok(unseen.map(|own| format!("the library has its own `{}`, which keeps its first value", own.name)).collect())
}

/// The function that the library exports.
pub struct Entry {
    prototype: String,
    definition: String,
    /// After its source, a harness that calls it.
    pub caller: String,
}

impl Entry {
    /// `kernel` is in normal form.
    pub fn of(order: Order, kernel: &Kernel) -> Self {
        if let Some(library) = order.problem.library.clone() {
            return Self::with_signature(library);
        }
        // Under its own name, C would link with calls that pass other arguments.
        let own = flat_entry(&(name(order) + if order.problem.opencl.is_some() { "" } else { "_flat" }), kernel);
        let booleans = if own.header.contains("bool ") { "#include <stdbool.h>\n" } else { "" };
        Self { prototype: format!("{booleans}{}", own.header), definition: own.source, caller: own.caller }
    }

    pub fn with_signature(Library { header, source, caller, .. }: Library) -> Self {
        Self { prototype: header, definition: source, caller }
    }

    /// `NAME.h`, with a `remark` in its first comment and some more `includes`.
    pub fn header(&self, name: &str, remark: &str, includes: &str) -> (String, Vec<u8>) {
        let text = format!(
            "/* The function of lib{name}.so.{remark} */
#ifndef LOOPMILL_{name}_H
#define LOOPMILL_{name}_H
#include <stddef.h>
#include <stdint.h>
{includes}
#ifdef __cplusplus
extern \"C\" {{
#endif

{}
#ifdef __cplusplus
}}
#endif
#endif\n",
            self.prototype
        );
        (format!("{name}.h"), text.into_bytes())
    }

    /// `host/entry.c`.
    pub fn source(&self) -> String {
        let head = "/* The library's function, after what it needs of the original C. */\n#include \"call.h\"";
        format!("{head}\n\n{}", self.definition)
    }
}

pub fn files(order: Order, target: TargetName, card: &Card, drivers: &[Driver]) -> Result<Files> {
    let (name, entry) = (card.name, Entry::of(order, card.written));
    let built_in =
        card.kernel.scalars.iter().filter_map(|own| Some(format!("{} = {}", own.name, card.fixed.get(own.value)?)));
    let built_in = Some(listed(built_in))
        .filter(|all| !all.is_empty())
        .map_or(String::new(), |all| format!(" It takes only {all}."));
    let header = entry.header(name, &built_in, &format!("\n#include \"{name}_card.h\"\n"));
    let mut files = vec![header, (format!("{name}_card.h"), card.header().into_bytes())];
    files.extend(within("host", card.files(drivers).into_iter().chain([("entry.c", entry.source())])));
    files.extend(check::files(order, target, name, &entry.caller)?);
    Ok(files)
}
