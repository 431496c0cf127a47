use super::deep::deeply;
use super::{Error, Kernel};
use crate::cli::KernelOptions;
use crate::draft::unwritable;
use crate::error;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// C with a kernel in it, and how to preprocess that.
///
/// ```
/// let source = loopmill::Source::text("void clear(int a[N]) { for (int i = 0; i < N; i++) a[i] = 0; }");
/// assert_eq!(source.clone().define("N", 8).compile()?.name(), "clear");
///
/// let error = source.compile().unwrap_err();
/// assert_eq!(error.place().map(|(_, line)| line), Some(1));
/// # Ok::<(), loopmill::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Source {
    first: First,
    others: Vec<PathBuf>,
    entry: Option<String>,
    defines: Vec<String>,
    include_dirs: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
enum First {
    File(PathBuf),
    Text(String),
}

impl Source {
    /// A file of C.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self::of(First::File(path.as_ref().to_owned()))
    }

    /// The C itself.
    pub fn text(text: impl Into<String>) -> Self {
        Self::of(First::Text(text.into()))
    }

    fn of(first: First) -> Self {
        Self { first, others: Vec::new(), entry: None, defines: Vec::new(), include_dirs: Vec::new() }
    }

    /// Adds a further file, with functions or data that the kernel uses.
    pub fn link(mut self, path: impl AsRef<Path>) -> Self {
        self.others.push(path.as_ref().to_owned());
        self
    }

    /// Names the kernel, where several functions could be it.
    pub fn entry(self, function: &str) -> Self {
        Self { entry: Some(function.to_owned()), ..self }
    }

    /// Defines a macro, as `-D` does.
    pub fn define(mut self, name: &str, value: impl ToString) -> Self {
        self.defines.push(format!("{name}={}", value.to_string()));
        self
    }

    /// Looks for headers there too, as `-I` does.
    pub fn include_dir(mut self, path: impl AsRef<Path>) -> Self {
        self.include_dirs.push(path.as_ref().to_owned());
        self
    }

    /// Reads and checks the C.
    ///
    /// # Errors
    /// If a file cannot be read, the C is not of the kind that Loopmill accepts, or there is no C compiler.
    pub fn compile(&self) -> Result<Kernel, Error> {
        // Whole paths outlast a change of the working folder, and are never names of the suite.
        let whole = |path: &PathBuf| std::path::absolute(path).unwrap_or_else(|_| path.clone());
        deeply(|| {
            let (kernel, folder) = match &self.first {
                First::File(path) => (whole(path), None),
                First::Text(text) => as_file(text).map(|(path, folder)| (path, Some(folder)))?,
            };
            let options = KernelOptions {
                kernel,
                others: self.others.iter().map(whole).collect(),
                entry: self.entry.clone(),
                defines: self.defines.clone(),
                include_dirs: self.include_dirs.iter().map(whole).collect(),
                ..KernelOptions::default()
            };
            Kernel::new(options, folder)
        })
    }
}

fn as_file(text: &str) -> error::Result<(PathBuf, TempDir)> {
    let folder = TempDir::with_prefix("loopmill-").map_err(|cause| unwritable(&std::env::temp_dir(), &cause))?;
    let path = folder.path().join("kernel.c");
    std::fs::write(&path, text).map_err(|cause| unwritable(&path, &cause))?;
    Ok((path, folder))
}
