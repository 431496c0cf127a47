//! The host part of a library that works in its caller's memory, at any size.

use super::{Guard, quoted};
use crate::printer::Printer;
use loopmill_analysis::Analysis;
use loopmill_ir::{Kernel, Known};

pub struct Direct<'a> {
    /// The library's, which is an identifier.
    pub name: &'a str,
    /// With free sizes.
    pub analysis: &'a Analysis,
    /// The bits of the widest vectors that it has code for.
    pub widest: u32,
    /// The tuned code stores to cells that the C leaves alone, and puts their values back.
    pub rewrites: bool,
}

impl Direct<'_> {
    /// The [function](crate::cpu::function) for vectors of so many bits. Even a hidden name must be the library's
    /// own, or two static ones would share it.
    pub fn variant(&self, bits: u32) -> String {
        format!("loopmill_{}_{bits}", self.name)
    }

    /// The files of the folder `host`, but for the entry; and the guard that all variants share.
    pub fn files(&self) -> (Vec<(&'static str, String)>, Guard) {
        let (reach, guard) = self.reach();
        let mut files = fixed!["view.h", "direct.c", "machine.h", "tuned.h", "turns.h"];
        let renaming = format!("#define loopmill_call loopmill_{}_call\n", self.name);
        files.extend([("call.h", renaming + include_str!("host/call.h")), ("design.h", self.tables() + &reach)]);
        (files, guard)
    }

    fn tables(&self) -> String {
        let (Self { name, widest, rewrites, .. }, Analysis { kernel, sizes, .. }) = (self, self.analysis);
        let (arrays, written) = (kernel.argument_arrays(), Kernel::written_by(&kernel.body));
        let rows = arrays.iter().map(|id| {
            let is_unbounded = sizes.free.iter().any(|free| free.reaches[id].room.is_some());
            let (own, is_written) = (&kernel[*id], written.contains(id));
            format!("    {{{}, {is_written}, {}, {is_unbounded}}},\n", own.element.bytes(), own.open)
        });
        let bytes: String =
            kernel.scalars.iter().map(|own| format!("{}, ", kernel.values.ty(own.value).bytes())).collect();
        format!(
            "/* What the host knows of this kernel. */
#define LM_FUNCTION_NAME {}
#define LM_VARIANT(bits) loopmill_{name}_##bits
#define LM_WIDEST {widest}
#define LM_REWRITES {rewrites}

enum {{ LM_SCALAR_COUNT = {}, LM_ARRAY_COUNT = {} }};
static const int lm_scalar_bytes[] = {{{bytes}0}};
static const struct lm_array lm_arrays[] = {{\n{}    {{0}}\n}};\n\n",
            quoted(&kernel.name),
            kernel.scalars.len(),
            arrays.len(),
            rows.collect::<String>(),
        )
    }

    fn reach(&self) -> (String, Guard) {
        let (mut kernel, sizes, nothing_fixed) = (self.analysis.kernel.clone(), &self.analysis.sizes, Known::default());
        let reaches = sizes.free.iter().flat_map(|free| &free.reaches);
        let ends: Vec<_> =
            reaches.map(|(&id, own)| [own.sure, own.before, own.most, kernel.length_value(id)]).collect();
        let mut printer = Printer::new(&kernel, &nothing_fixed);
        printer.line("/* False if the scalars do not pass the guards. */");
        printer.open("static bool lm_reach(void *const *scalars, struct lm_reach *reaches)");
        printer.scalar_arguments();
        let guard = Guard::print(&mut printer, sizes, "return false");
        for (at, ends) in ends.into_iter().enumerate() {
            let ends = ends.map(|end| printer.value(end)).join(", ");
            printer.line(format!("reaches[{at}] = (struct lm_reach){{{ends}}};"));
        }
        printer.line("return true;");
        printer.close();
        (printer.take_text(), guard)
    }
}
