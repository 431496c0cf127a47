//! The stand-in of a capture: the kernel's own file, with one more statement at the start of the function.
//!
//! That works wherever the function is called from, also if it is `static`. `hook.h` of the code generator declares
//! what the statement calls.

use super::amalgam::{Insertion, amalgam};
use super::library::{AS_WRITTEN, descend};
use super::opencl::quoted;
use super::{Binding, Buffer, Global, Link, Spelling, Step};
use crate::StandIn;
use crate::lower::Lowered;
use crate::outline::{Function, Outline};
use crate::preprocess::Preprocessed;
use crate::source::{Refusable, written};
use loopmill_ir::ArrayId;
use std::collections::BTreeMap;

const HEAD: &str =
    "/* The kernel's file with its own headers in place, and LOOPMILL_CAPTURE at the start of the kernel. */
#include \"capture/hook.h\"
static loopmill_describer loopmill_describe;
";

pub fn stand_in(
    outline: &Outline,
    entry: Function,
    lowered: &Lowered,
    files: &[Preprocessed],
    defines: &[String],
) -> Refusable<StandIn> {
    let (source, at) = (outline.source, entry.declarator.at);
    if source.opencl_from.is_some() {
        let help = "save the buffers in your host program, and give them with --arg NAME=@FILE";
        return Err(source.refusal(at, "only a function of plain C can be captured, not OpenCL C", help));
    }
    let mut inputs = lowered.interface.globals.iter().filter(|global| !global.bindings.is_empty());
    if let Some(global) = inputs.find(|global| !super::reference::is_in_first_file(outline, &global.name)) {
        let message = format!("`{}` is an input, but the kernel's file cannot see it", written(&global.name));
        return Err(source.refusal(at, message, "declare it `extern` in this file, and without `static` in its own"));
    }
    let brace = outline.items[entry.item].definition.as_ref().map_or(at, |own| own.body.start);
    let span = source.span(brace);
    let insertion = Insertion {
        file: if span.file == 0 { &files[0].absolute_path } else { &source.files[span.file as usize] },
        line: span.line,
        column: span.column,
        earlier: source.tokens[..brace].iter().filter(|own| own.span == span && &*own.text == "{").count(),
        text: &hook(entry, lowered),
    };
    let unwritten = || {
        let message =
            "the stand-in needs this function's `{` on its own line of the file, not in a macro or behind `#line`";
        source.refusal(at, message, "write the brace out, or give the output of `cc -E -P`")
    };
    let text = amalgam(&files[0], defines, Some(&insertion)).ok_or_else(unwritten)?;
    let others = files[1..].iter().map(|file| amalgam(file, defines, None).ok_or_else(unwritten));
    let included = Preprocessed {
        absolute_path: "included.c".into(),
        standard_headers: files[0].standard_headers.clone(),
        ..Preprocessed::of_text("", files[0].language)
    };
    Ok(StandIn {
        source: [HEAD.as_bytes(), &text, describer(outline, lowered).as_bytes()].concat(),
        others: others.collect::<Refusable<_>>()?,
        caller: super::reference(outline, lowered, &[included], "0")?.source,
    })
}

fn hook(entry: Function, lowered: &Lowered) -> String {
    let parameters = entry.parameters.list.iter().zip(&lowered.interface.parameters);
    let passed = parameters.map(|(declared, own)| match &declared.declarator.name {
        Some(name) if own.is_by_address || matches!(own.ty, Spelling::Pointer) => format!("(const void *){name}, "),
        Some(name) => format!("LOOPMILL_COPY({name}), "),
        None => format!("({}[1]){{0}}, ", AS_WRITTEN.type_name(&own.ty)),
    });
    format!(" LOOPMILL_CAPTURE({}0);", passed.collect::<String>())
}

/// It comes after the user's code, where all its globals and types are known.
fn describer(outline: &Outline, Lowered { kernel, interface, .. }: &Lowered) -> String {
    let (mut places, mut guards, mut copies) = (Places::default(), String::new(), String::new());
    let mut decline_if = |condition: &str, reason: &str| {
        guards += &format!(
            "    if ({condition}) {{\n        loopmill_decline({});\n        return;\n    }}\n",
            quoted(reason)
        );
    };
    for (number, Global { name, extents, bindings, taken_as_constant, .. }) in interface.globals.iter().enumerate() {
        places.bind(name, extents, bindings);
        if bindings.is_empty() && taken_as_constant.is_some_and(|at| outline.source.part(at) == 0) {
            let operands = format!("loopmill_initial{number}, (const void *)&{name}, sizeof {name}");
            copies += &format!(
                "static char loopmill_initial{number}[sizeof {name}];
__attribute__((__constructor__(101))) static void loopmill_note{number}(void) {{ __builtin_memcpy({operands}); }}\n"
            );
            let reason = format!(
                "`{name}` has changed, but Loopmill takes its initialiser for a constant; drop that, and set it in `main`"
            );
            decline_if(&format!("__builtin_memcmp({operands})"), &reason);
        }
    }
    for (position, parameter) in interface.parameters.iter().enumerate() {
        let given = format!("loopmill_parameters[{position}]");
        if parameter.is_by_address {
            decline_if(&format!("!{given}"), &format!("argument {} is a null pointer to a struct", position + 1));
        }
        let object = match parameter.ty {
            Spelling::Pointer => given,
            _ => format!("(*({} const *){given})", AS_WRITTEN.type_name(&parameter.ty)),
        };
        places.bind(&object, &[], &parameter.bindings);
    }
    let list = |entries: Vec<Option<&String>>, none: &str| -> String {
        entries.into_iter().chain([None]).map(|own| format!("        {},\n", own.map_or(none, |own| own))).collect()
    };
    let scalars = list((0..kernel.scalars.len()).map(|at| places.scalars.get(&at)).collect(), "0");
    let arrays = list(kernel.argument_arrays().iter().map(|id| places.arrays.get(id)).collect(), "{0, 0, 0, 0}");
    format!(
        "\n#line 1 \"<loopmill capture>\"
{copies}static void loopmill_describe(const void *const *loopmill_parameters)
{{
    (void)loopmill_parameters;
{guards}    loopmill_save((const void *const[]){{\n{scalars}    }}, (const struct loopmill_array[]){{\n{arrays}    }});
}}\n"
    )
}

#[derive(Default)]
struct Places {
    /// By their positions in the kernel: an address, and a `loopmill_array`.
    scalars: BTreeMap<usize, String>,
    arrays: BTreeMap<ArrayId, String>,
    owners: usize,
}

impl Places {
    fn bind(&mut self, object: &str, extents: &[i64], bindings: &[Binding]) {
        self.owners += 1;
        let owner = self.owners;
        for Binding { path, link } in bindings {
            let steps = extents.iter().map(|&extent| Step::Index(extent)).chain(path.iter().cloned());
            let (leaf, axes) = descend(object, steps);
            let (address, level) = (format!("(const void *)&{leaf}"), [level("0", &axes)]);
            match link {
                Link::Scalar(at) => _ = self.scalars.insert(*at, address),
                Link::Array(id) => _ = self.arrays.insert(*id, array(&address, owner, &level)),
                Link::Buffer(buffer) => self.bind_buffer(&format!("(const void *){leaf}"), &[], buffer),
                Link::Rows(rows) => self.bind_buffer(&address, &level, &rows.buffer),
            }
        }
    }

    fn bind_buffer(&mut self, start: &str, outer: &[String], Buffer { element, members, rows }: &Buffer) {
        self.owners += 1;
        let ty = AS_WRITTEN.type_name(element);
        let levels = |path: &[Step]| {
            let first = format!("(({ty} *)0)");
            let (leaf, axes) = descend(&first, [Step::Index(0)].into_iter().chain(path.iter().cloned()));
            let offset = match leaf[first.len()..].strip_prefix("[0].") {
                Some(member) => format!("__builtin_offsetof({ty}, {member})"),
                None => "0".to_owned(),
            };
            [outer, &[level(&offset, &axes)]].concat()
        };
        self.arrays.extend(members.iter().map(|(path, id)| (*id, array(start, self.owners, &levels(path)))));
        rows.iter().for_each(|own| self.bind_buffer(start, &levels(&own.path), &own.buffer));
    }
}

fn level(offset: &str, axes: &[String]) -> String {
    match axes.len() {
        0 => format!("{{{offset}, 0, 0}}"),
        rank => format!("{{{offset}, {rank}, (const struct loopmill_axis[]){{{}}}}}", axes.join(", ")),
    }
}

fn array(start: &str, owner: usize, levels: &[String]) -> String {
    format!("{{{start}, {owner}, {}, (const struct loopmill_level[]){{{}}}}}", levels.len(), levels.join(", "))
}
