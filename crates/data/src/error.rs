//! Why data could not be had or kept.

use std::fmt;
use std::path::Path;

/// What went wrong, with the file and line where there is one, and the way out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    pub help: String,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: help.into() }
    }

    pub(crate) fn in_file(path: &Path, problem: impl fmt::Display, help: impl Into<String>) -> Self {
        Self::new(format!("{}: {problem}", path.display()), help)
    }

    pub(crate) fn unreadable(path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(format!("cannot read {}: {cause}", path.display()), "check the file's path and permissions")
    }

    pub(crate) fn unwritable(path: &Path, cause: impl fmt::Display) -> Self {
        let help = "choose a file in a folder that exists, that you may write to, and that has room";
        Self::new(format!("cannot write {}: {cause}", path.display()), help)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
