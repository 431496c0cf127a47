//! Designs as source code, from one shared printer. Nothing is chosen here.

pub mod capture;
pub mod cpu;
mod expression;
pub mod gpu;
pub mod hls;
pub mod library;
pub mod mpi;
mod printer;

use loopmill_ir::Require;

/// Source text that exports `loopmill_kernel`, as `host.h` declares it.
#[derive(Clone, Debug)]
pub struct Generated {
    pub source: String,
    /// For the C compiler, beyond the usual ones.
    pub flags: Vec<String>,
    /// The part that a GPU runs.
    pub device_source: Option<String>,
    /// The run-time checks, by the number that the code reports.
    pub checks: Vec<Require>,
}

const HOST_HEADER: &str = include_str!("host.h");
