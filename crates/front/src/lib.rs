//! The front end for C and OpenCL C: a file in, the loop IR and the harnesses that judge it out.
//!
//! The file is preprocessed by the system's compiler (`preprocess`), split into tokens (`source`) and outlined
//! (`outline`); several files are joined (`program`). From the entry on (`entry`), functions are parsed as they
//! are reached (`parse`), and typed, inlined and turned into SSA form in one walk (`lower`). What that walk learns also
//! drives the harnesses (`harness`).

mod assertions;
mod defaults;
mod entry;
mod harness;
mod lex;
mod literal;
mod lower;
mod outline;
mod parse;
mod preprocess;
mod program;
mod source;
mod syntax;

use loopmill_ir::{Diagnostic, Kernel, Span};
use outline::Outline;
pub use preprocess::LAUNCH_HEADER;
use preprocess::{Language, Preprocessed};
use source::{Refusable, Source};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The function to compile, where the file offers several.
    pub entry: Option<String>,
    /// `NAME` or `NAME=VALUE`, as after `-D`.
    pub defines: Vec<String>,
    pub include_dirs: Vec<PathBuf>,
    /// Whether to make a [`StandIn`], or else refuse the kernel.
    pub with_stand_in: bool,
}

/// How the kernel of a `.cl` file is launched.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// One to three extents, dimension 0 first.
    pub global: Option<Vec<u32>>,
    pub local: Option<Vec<u32>>,
    /// The numbers behind `__local` pointers, by their names. Other names are passed over.
    pub lengths: Vec<(String, usize)>,
}

/// What the judge of OpenCL C has to know.
#[derive(Clone, Debug, Default)]
pub struct OpenCl {
    /// It calls a function whose last bits OpenCL leaves to the driver.
    pub has_loose_functions: bool,
    /// Its run in higher precision is none for some of its numbers: OpenCL has nothing above `double`.
    pub lacks_precision: bool,
    /// The names of the entry's `__local` pointers.
    pub local_pointers: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Error {
    /// `files` is what the span's `file` indexes.
    Refused { diagnostic: Diagnostic, files: Vec<PathBuf> },
    /// The C compiler, `$CC` or `cc`, could not be run.
    NoCompiler(String),
}

#[derive(Clone, Debug)]
pub struct Unit {
    pub kernel: Kernel,
    /// The names and values of the file's `// args: n=1 m=2` line.
    pub defaults: Vec<(String, String, Span)>,
    /// The kernel's own code, without layout, comments and what it never uses. Saved plans keep a hash of this.
    pub essence: String,
    /// Runs the user's own file.
    pub reference: Harness,
    /// Where that links several files: their code in one text.
    pub whole: Option<Harness>,
    /// Runs the user's code in higher precision, on arrays of the same types.
    pub wide: Harness,
    /// If it has OpenCL C. The harnesses then run that on PoCL, and a host's needs [`LAUNCH_HEADER`].
    pub opencl: Option<OpenCl>,
    /// Where the entry is a C function whose signature can be copied.
    pub library: Option<Library>,
    pub state: State,
    pub stand_in: Option<StandIn>,
}

/// C that takes the place of the kernel's file in a program, and tells a recorder of each call.
#[derive(Clone, Debug)]
pub struct StandIn {
    /// It includes `capture/hook.h`.
    pub source: Vec<u8>,
    /// The further files, each as one text.
    pub others: Vec<Vec<u8>>,
    /// A [`Harness`] for that function, once its `#include "included.c"` names `source`.
    pub caller: String,
}

/// C for a library that has the entry's name and signature, and runs the kernel elsewhere.
#[derive(Clone, Debug)]
pub struct Library {
    /// The prototype and its types. It needs `<stddef.h>` and `<stdint.h>`.
    pub header: String,
    /// Defines the function, which passes the kernel's scalars and the places of its arrays to `loopmill_call`.
    pub source: String,
    /// After `source`, a [`Harness`] for that function.
    pub caller: String,
    /// Whether `source` has the user's own code, to fall back on.
    pub has_original: bool,
}

/// What a library would not keep or see.
#[derive(Clone, Debug)]
pub struct State {
    /// The `static` variables of functions that the kernel stores to. It starts them anew in each call.
    pub statics: Vec<(String, Span)>,
    pub constants: Vec<Constant>,
}

/// A global that the kernel takes for a constant, though other code can reach it.
#[derive(Clone, Debug)]
pub struct Constant {
    pub name: String,
    pub is_static: bool,
    /// If it is `static`, where a function outside the kernel may change it.
    pub set_at: Option<Span>,
}

/// C that defines `double loopmill_reference(void *const *scalars, void *const *arrays, const long long *lengths)`.
///
/// `scalars` follows [`Kernel::scalars`]; `arrays` and `lengths`, their element counts, follow
/// [`Kernel::argument_arrays`]. The result is the seconds that the user's function took. Link it with `-lm`.
#[derive(Clone, Debug)]
pub struct Harness {
    pub source: String,
    /// The preprocessor's flags that `source` needs.
    pub flags: Vec<OsString>,
    /// Text that changes whenever the file or a header that it includes changes, for cache keys.
    pub fingerprint: String,
}

/// Translates the kernel in the file `path`: C, which may launch OpenCL kernels, or OpenCL C if it ends in `.cl`.
///
/// Deeply nested C needs a deep stack: 256 MB is enough for all that the limits let through.
pub fn compile(path: &Path, options: &Options) -> Result<Unit, Error> {
    compile_program(path, &[], options, &Launch::default())
}

/// The same with `others`, further files of C, or for a `.cl` file whose kernel has more than one work-item.
pub fn compile_program(path: &Path, others: &[PathBuf], options: &Options, launch: &Launch) -> Result<Unit, Error> {
    let mut files = vec![read(path, language_of(path), options)?];
    for other in others {
        if [path, other].iter().any(|own| language_of(own) == Language::OpenCl) {
            let help = "a host names its kernels' file in `LM_PROGRAM`, and that file may `#include` others".to_owned();
            let message = format!("{} cannot be linked with {}", path.display(), other.display());
            return Err(Error::Refused { diagnostic: Diagnostic { message, span: None, help }, files: Vec::new() });
        }
        files.push(read(other, Language::C, options)?);
    }
    let mut source = joined(&files);
    if files.len() > 1 {
        // The judge includes the entry's file, and links the others.
        let entry_at = |outline: Outline| Ok(entry::choose_entry(&outline, options.entry.as_deref())?.declarator.at);
        let at = Outline::new(&source).and_then(entry_at).map_err(|why| refused(why, &source))?;
        files[..=source.part(at)].rotate_right(1);
        source = joined(&files);
    }
    let mut program = None;
    if let Some((path, span)) = program::named_by(&source).map_err(|why| refused(why, &source))? {
        let (_, kernels) = read(&path, Language::OpenCl, options).map_err(|error| match error {
            Error::Refused { diagnostic: unplaced @ Diagnostic { span: None, .. }, .. } => {
                refused(Diagnostic { span: Some(span), ..unplaced }, &source)
            }
            other => other,
        })?;
        program::join(&mut source, Source::new(&path, &kernels));
        program = Some(kernels);
    }
    let files: Vec<Preprocessed> = files.into_iter().map(|file| file.1).collect();
    let kernels = program.as_ref().or(files.first().filter(|first| first.language == Language::OpenCl));
    translate(&source, &files, kernels, options, launch).map_err(|why| refused(why, &source))
}

/// For the fuzzer, which has no time to start a preprocessor: `text` stands for its output.
#[doc(hidden)]
pub fn compile_preprocessed(text: &str, is_opencl: bool) -> Option<Unit> {
    let (language, launch) = match is_opencl {
        true => (Language::OpenCl, Launch { global: Some(vec![8, 4]), local: Some(vec![4, 2]), lengths: Vec::new() }),
        false => (Language::C, Launch::default()),
    };
    let files = [Preprocessed::of_text(text, language)];
    let source = Source::new(&files[0].absolute_path, &files[0]);
    translate(&source, &files, files.first().filter(|_| is_opencl), &Options::default(), &launch).ok()
}

fn refused(diagnostic: Diagnostic, source: &Source) -> Error {
    Error::Refused { diagnostic, files: source.files.clone() }
}

fn language_of(path: &Path) -> Language {
    if path.extension().is_some_and(|own| own.eq_ignore_ascii_case("cl")) { Language::OpenCl } else { Language::C }
}

/// A file whose brackets match.
fn read(path: &Path, language: Language, options: &Options) -> Result<(PathBuf, Preprocessed), Error> {
    let preprocessed = preprocess::preprocess(path, language, options)?;
    let source = Source::new(path, &preprocessed);
    Outline::new(&source).map_err(|why| refused(why, &source))?;
    Ok((path.to_owned(), preprocessed))
}

fn joined(files: &[(PathBuf, Preprocessed)]) -> Source {
    let mut source = Source::new(&files[0].0, &files[0].1);
    files[1..].iter().for_each(|(path, own)| program::join(&mut source, Source::new(path, own)));
    source
}

fn translate(
    source: &Source,
    files: &[Preprocessed],
    kernels: Option<&Preprocessed>,
    options: &Options,
    launch: &Launch,
) -> Refusable<Unit> {
    let outline = Outline::new(source)?;
    let entry = entry::choose_entry(&outline, options.entry.as_deref())?;
    if !source.is_opencl(0) && (launch.global.is_some() || launch.local.is_some()) {
        let help = "leave them out; a host gives its ranges to `LM_LAUNCH`";
        return Err(source.refusal(entry.declarator.at, "--global and --local launch a kernel of a .cl file", help));
    }
    let lowered = lower::lower(&outline, entry, launch)?;
    let launched = lowered.interface.launched.iter().map(|kernel| kernel.item).filter(|&item| item != entry.item);
    let essence: Vec<_> =
        [entry.item].into_iter().chain(launched).map(|item| outline.text_reached_from(item)).collect();
    let (reference, wide, opencl) = match kernels {
        Some(kernels) => {
            let (reference, wide, facts) = harness::for_opencl(&outline, &lowered, files, kernels, &options.defines)?;
            (reference, wide, Some(facts))
        }
        None => {
            (harness::reference(&outline, &lowered, files, "0")?, harness::copy(&outline, &lowered, true, "0"), None)
        }
    };
    let mut defaults = Vec::new();
    for file in source.joined.iter().take(files.len() - 1).map(|own| own.1).rev().chain([0]) {
        let own = defaults::defaults(&source.texts[file as usize], file)?;
        defaults.extend(own);
    }
    let whole = (files.len() > 1 && opencl.is_none()).then(|| harness::copy(&outline, &lowered, false, "0"));
    let library = if source.is_opencl(0) { None } else { harness::library(&outline, entry, &lowered) };
    let stand_in = options.with_stand_in.then(|| harness::stand_in(&outline, entry, &lowered, files, &options.defines));
    let stand_in = stand_in.transpose()?;
    Ok(Unit {
        defaults,
        essence: essence.join(" "),
        reference,
        whole,
        wide,
        opencl,
        library,
        state: harness::state(&outline, &lowered),
        stand_in,
        kernel: lowered.kernel,
    })
}
