//! A CUDA library that takes any size: a [`Direct`] one whose tuned code is on a card, in several schedules.
//!
//! The fixed parts are real files in `cuda`, and `card.h` there says what each does.

use super::{Direct, Guard, flat, quoted};
use crate::gpu::{Dialect, schedule};
use crate::printer::Printer;
use loopmill_affine::Sizes;
use loopmill_analysis::Analysis;
use loopmill_ir::{Kernel, Known, Require};
use loopmill_lower::gpu::{Design, row_length};

pub struct Cuda<'a> {
    /// The library's, which is an identifier.
    pub name: &'a str,
    /// With free sizes.
    pub analysis: &'a Analysis,
    /// The best first.
    pub schedules: &'a [Schedule],
    /// Whether the entry has the user's C to fall back on.
    pub has_original: bool,
    /// The words for the checks of a kernel.
    pub check_words: fn(&Kernel, &[Require]) -> Vec<String>,
}

pub struct Schedule {
    /// An identifier.
    pub name: &'static str,
    pub design: Design,
    /// Of the analysis that was lowered.
    pub sizes: Sizes,
}

impl Cuda<'_> {
    /// What the entry's source must begin with.
    pub fn entry_macros(&self) -> String {
        format!("#define loopmill_{}_call loopmill_call_from_host\n", self.name)
    }

    /// All but the entry and its header, by their paths; and the guard that all schedules share.
    pub fn files(&self) -> (Vec<(String, String)>, Guard) {
        let (mut host, guard) = Direct { name: self.name, analysis: self.analysis, widest: 0, rewrites: true }.files();
        let (prototype, definition) = self.on_card();
        let named = |text: &str, on_card: &str| text.replace("@NAME@", self.name).replace("@ON_CARD@", on_card);
        host.retain(|(name, _)| *name != "tuned.h");
        host.extend([
            ("tuned.h", self.tables() + &named(include_str!("cuda/tuned.h"), &definition)),
            ("launch.h", [crate::HOST_HEADER, crate::gpu::LAUNCH_HEADER].join("\n")),
            ("card.h", include_str!("cuda/card.h").to_owned()),
            ("card.c", include_str!("cuda/card.c").to_owned()),
            ("sizes.c", include_str!("cuda/sizes.c").to_owned()),
        ]);
        let mut files = vec![
            (format!("{}_cuda.h", self.name), named(include_str!("cuda/public.h"), &prototype)),
            ("kernel/prelude.cuh".to_owned(), Dialect::Cuda.prelude()),
        ];
        let (mut programs, mut rows) =
            (vec!["/* The host's part of each schedule. */\n#include \"card.h\"\n".to_owned()], String::new());
        for (at, Schedule { name, design, sizes }) in self.schedules.iter().enumerate() {
            let printed = schedule::print(design, sizes, at);
            files.push((format!("kernel/{name}.cu"), format!("#include \"prelude.cuh\"\n{}", printed.device)));
            let words = (self.check_words)(&design.kernel, &printed.checks);
            let words: String = words.iter().map(|words| format!("    {},\n", quoted(words))).collect();
            programs
                .push(format!("{}\nstatic const char *const lm_checks_{at}[] = {{\n{words}    0\n}};\n", printed.host));
            let (is_aligned, count) = (design.is_aligned, design.functions.len());
            rows += &format!(
                "    {{\"{name}\", {is_aligned}, lm_suits_{at}, lm_workspace_bytes_{at}, lm_program_{at}, {count}, \
                 lm_functions_{at}, lm_kernels_{at}, lm_checks_{at}}},\n"
            );
        }
        let count = self.schedules.len();
        programs.push(format!(
            "const struct lm_schedule lm_schedules[] = {{\n{rows}}};\nconst int lm_schedule_count = {count};\n"
        ));
        programs.push(self.row_lengths());
        host.push(("schedules.c", programs.join("\n")));
        files.extend(host.into_iter().map(|(name, text)| (format!("host/{name}"), text)));
        (files, guard)
    }

    fn tables(&self) -> String {
        let kernel = &self.analysis.kernel;
        let (arrays, touched) = (kernel.argument_arrays(), Kernel::touched_by(&kernel.body));
        let names: String = arrays.iter().map(|&id| quoted(&kernel[id].name) + ", ").collect();
        let used: String = arrays.iter().map(|id| format!("{}, ", touched.contains(id))).collect();
        format!(
            "static const char *const lm_array_names[] = {{{names}0}};
static const bool lm_is_used[] = {{{used}false}};
enum {{ LM_HAS_ORIGINAL = {} }};\n\n",
            self.has_original
        )
    }

    fn row_lengths(&self) -> String {
        let (kernel, nothing_fixed) = (&self.analysis.kernel, Known::default());
        let mut printer = Printer::new(kernel, &nothing_fixed);
        printer.open("void lm_row_lengths(void *const *scalars, long long *lengths)");
        printer.scalar_arguments();
        for (at, array) in kernel.argument_arrays().into_iter().enumerate() {
            let length = row_length(kernel, &mut printer.values, array);
            let length = printer.value(length);
            printer.line(format!("lengths[{at}] = {length};"));
        }
        printer.close();
        printer.take_text()
    }

    /// The prototype and the definition of the entry for arrays that are on the card.
    fn on_card(&self) -> (String, String) {
        let flat::Flat { mut declared, tables, .. } = flat::Flat::of(&self.analysis.kernel);
        declared.push("void *stream".to_owned());
        let prototype = format!("int {}_on_card({})", self.name, declared.join(", "));
        let definition = format!("{prototype}\n{{\n{tables}    return lm_call_on_card(scalars, places, stream);\n}}");
        (prototype, definition)
    }
}
