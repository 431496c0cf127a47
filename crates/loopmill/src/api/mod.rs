//! All that the library makes public. No type of another crate, nor of the command line, may show in it.

#![warn(missing_docs, missing_debug_implementations)]

mod arrays;
mod deep;
mod error;
mod kernel;
mod options;
mod plan;
mod source;

pub use arrays::{Arrays, Element};
pub use error::{Error, ErrorKind};
pub use kernel::{Kernel, Target};
pub use options::Options;
pub use plan::{Estimate, Plan};
pub use source::Source;
