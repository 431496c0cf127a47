//! The C front end: a file in, the loop IR and the harnesses that judge it out.

use loopmill_ir::{Diagnostic, Kernel, Span};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The function to compile, where the file offers several.
    pub entry: Option<String>,
    /// `NAME` or `NAME=VALUE`, as after `-D`.
    pub defines: Vec<String>,
    pub include_dirs: Vec<PathBuf>,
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
    /// Runs the user's own file.
    pub reference: Harness,
    /// Runs the user's code in higher precision, on arrays of the same types.
    pub wide: Harness,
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

/// Translates the kernel in the C file `path`.
pub fn compile(path: &Path, _options: &Options) -> Result<Unit, Error> {
    let diagnostic = Diagnostic::new(Span::default(), "C is not read yet", "");
    Err(Error::Refused { diagnostic, files: vec![path.to_owned()] })
}
