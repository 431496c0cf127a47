//! Places in the user's source, and refusals that point at them.

use serde::{Deserialize, Serialize};

/// A place in one of [`Kernel::files`](crate::Kernel::files). Lines and columns count from 1; 0 is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

/// Why a kernel or an input was refused, where, and the way out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub message: String,
    pub span: Option<Span>,
    pub help: String,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), span: Some(span), help: help.into() }
    }
}
