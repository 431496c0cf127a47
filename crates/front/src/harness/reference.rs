//! The harness that includes the user's own file.

use super::driver::{Dialect, driver};
use crate::Harness;
use crate::lex::{Kind, lex};
use crate::lower::Lowered;
use crate::outline::Outline;
use crate::preprocess::Preprocessed;
use crate::source::{Refusable, Source};
use crate::syntax::StorageClass;
use loopmill_ir::Diagnostic;
use std::collections::BTreeSet;

/// Names that C99 leaves to the user, but that the standard headers declare unless `-std=c99` is given.
#[rustfmt::skip]
const EXTENSIONS: [&str; 24] = [
    "j0", "j1", "jn", "y0", "y1", "yn", "gamma", "drem", "finite", "significand", "scalb", "signgam", "select",
    "pselect", "random", "index", "rindex", "ffs", "bcopy", "bzero", "bcmp", "getline", "getw", "putw",
];

pub fn reference(outline: &Outline, lowered: &Lowered, files: &[Preprocessed], uncounted: &str) -> Refusable<Harness> {
    let (preprocessed, mut globals) = (&files[0], lowered.interface.globals.iter());
    // What the entry's file does not declare, the harness cannot fill.
    if globals.any(|global| !global.bindings.is_empty() && !is_in_first_file(outline, &global.name)) {
        return Ok(super::copy(outline, lowered, false, uncounted));
    }
    let symbols = symbols(outline, lowered);
    let symbol =
        |name: &str| if EXTENSIONS.contains(&name) { format!("loopmill_user_{name}") } else { name.to_owned() };
    let mut lines = vec![super::one_thread(&lowered.interface)];

    let clashing: Vec<_> = EXTENSIONS.iter().filter(|name| is_declared_by_user(outline, name)).collect();
    if !clashing.is_empty() {
        lines.extend(preprocessed.standard_headers.iter().map(|header| format!("#include <{header}>")));
        lines.extend(clashing.into_iter().map(|name| format!("#define {name} {}", symbol(name))));
    }
    if is_main_only_a_function(outline) {
        // The compiler then drops it, with its calls into files that are not here.
        lines.push("#define main static __attribute__((__unused__)) loopmill_user_main".to_owned());
    }
    lines.push(include(outline.source, preprocessed)?);

    // Hidden, the user's names cannot resolve to the C library's, and calls between them can be inlined.
    let hide = |name| format!("extern __typeof__({name}) {name} __attribute__((__visibility__(\"hidden\")));\n");
    let mut tail: String = symbols.into_iter().map(|name| hide(symbol(name))).collect();
    tail += &driver(lowered, &Dialect { symbol: &symbol, name: &str::to_owned, inner_type: &|ty| ty, uncounted });
    let words = lex(&tail).into_iter().filter(|lexeme| lexeme.kind == Kind::Word).map(|lexeme| lexeme.text);
    let capturable: BTreeSet<&str> =
        words.filter(|word| !word.starts_with("__") && !word.starts_with("loopmill_")).collect();
    lines.extend(capturable.into_iter().map(|word| format!("#undef {word}")));

    let source = format!("{}\n{tail}", lines.join("\n"));
    let linked = files[1..].iter().flat_map(|file| ["-xc".into(), file.absolute_path.clone().into()]);
    Ok(Harness {
        source,
        flags: preprocessed.flags.iter().cloned().chain(linked).collect(),
        fingerprint: super::fingerprint(outline.source),
    })
}

/// The functions and globals that the kernel uses and that other files could see.
fn symbols<'a>(outline: &'a Outline, lowered: &'a Lowered) -> Vec<&'a str> {
    let functions = outline.definitions().filter(|(item, _)| lowered.widening.functions.contains(item));
    let functions = functions.filter(|(_, definition)| !outline.source.is_opencl(definition.name_at));
    let globals = lowered.interface.globals.iter().map(|global| &*global.name);
    let is_static = |name: &str| {
        let mut declarations = outline.declarations_of(name).iter().flat_map(|&item| &outline.items[item].declaration);
        declarations.any(|declaration| declaration.specifiers.class == StorageClass::Static)
    };
    functions
        .map(|(_, definition)| &*definition.name)
        .chain(globals)
        .filter(|name| !is_static(name) && is_in_first_file(outline, name))
        .collect()
}

pub fn is_in_first_file(outline: &Outline, name: &str) -> bool {
    outline.declarations_of(name).iter().any(|&item| outline.source.part(outline.items[item].tokens.start) == 0)
}

fn is_declared_by_user(outline: &Outline, name: &str) -> bool {
    let mut ends = outline.declarations_of(name).iter().map(|&item| outline.items[item].tokens.end - 1);
    ends.any(|at| !outline.source.tokens[at].is_from_system_header())
}

/// Whether the file defines `main`, and uses that name for nothing else.
fn is_main_only_a_function(outline: &Outline) -> bool {
    let mentions = outline.source.tokens.iter().filter(|token| &*token.text == "main").count();
    mentions == 1
        && is_in_first_file(outline, "main")
        && outline.definitions().any(|(item, definition)| {
            let header = outline.items[item].tokens.start..definition.name_at;
            &*definition.name == "main"
                && header.into_iter().all(|at| matches!(outline.source.text(at), "int" | "void"))
        })
}

/// A header's name has no escapes, so it takes whichever delimiter the path lacks.
fn include(source: &Source, preprocessed: &Preprocessed) -> Refusable<String> {
    match preprocessed.absolute_path.to_str().filter(|path| !path.contains(['\n', '\r']) && !path.ends_with('\\')) {
        Some(path) if !path.contains('"') => Ok(format!("#include \"{path}\"")),
        Some(path) if !path.contains('>') => Ok(format!("#include <{path}>")),
        _ => Err(Diagnostic {
            message: format!("the path of {} cannot be written in an `#include`", source.files[0].display()),
            span: None,
            help: "move the file to a path in UTF-8 without line breaks, and without both `\"` and `>`".to_owned(),
        }),
    }
}
