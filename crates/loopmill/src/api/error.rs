use crate::error::{self, Status};
use std::fmt;
use std::path::Path;

/// Why something could not be done.
///
/// It displays as one sentence after its place. With `{:?}` it also shows the line of C and a way out, which may name
/// the command line's option for a method of [`Options`](crate::Options). The words may change between versions.
#[derive(Clone)]
pub struct Error(Box<error::Error>);

/// Who can put an [`Error`] right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The kernel, a value or a forced choice was refused, or the kernel failed as it ran.
    Refused,
    /// The call was wrong, such as a slice of another length or type, or an unknown device.
    Usage,
    /// A tool, a device or a resource of the system is missing.
    Missing,
}

impl Error {
    pub(super) fn new(error: error::Error) -> Self {
        Self(Box::new(error))
    }

    /// Who can put it right.
    pub fn kind(&self) -> ErrorKind {
        match self.0.status {
            Status::Refused | Status::Mismatch => ErrorKind::Refused,
            Status::Usage => ErrorKind::Usage,
            Status::Missing => ErrorKind::Missing,
        }
    }

    /// The file and the line, counted from 1, that it concerns.
    pub fn place(&self) -> Option<(&Path, u32)> {
        self.0.place.as_ref().map(|place| (Path::new(&place.file), place.line))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place().map_or(Ok(()), |(file, line)| write!(f, "{}:{line}: ", file.display()))?;
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.render(false).trim_start_matches("error: "))
    }
}

impl std::error::Error for Error {}
