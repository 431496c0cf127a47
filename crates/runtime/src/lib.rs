//! Builds, runs, times, meters and judges kernels.
//!
//! A [`Binding`] turns the user's [`Arguments`] into [`Inputs`]. A [`Job`] then runs a [`Program`] on a [`Machine`],
//! in a process of its own, and has a [`Judge`] compare the results with those of the user's C. Built code is kept
//! in a [`Cache`].

mod bind;
mod cache;
mod call;
mod compiler;
mod cpu;
pub mod cuda;
mod error;
mod failure;
mod hindrance;
mod host;
mod indices;
mod inputs;
mod isolate;
mod judge;
mod launches;
mod lent;
mod library;
mod machine;
mod memory;
pub mod mpi;
pub mod opencl;
mod rapl;
pub mod rtl;
mod run;
mod survey;

pub use bind::{Arguments, Binding, DefaultArg};
pub use cache::Cache;
pub use call::Call;
pub use compiler::{Compiler, Harness, PlainBuild};
pub use cpu::Cpu;
pub use error::{Error, Result};
pub use host::Host;
pub use indices::random_indices;
pub use inputs::{ArrayInput, Formula, Inputs, Source};
pub use isolate::{Ended, Stage, fault, isolate, survive_file_limits};
pub use judge::{Check, Judge, Mismatch, Rule};
pub use lent::Lent;
pub use library::{KernelLibrary, OPENCL_JUDGE};
pub use machine::{Counts, Machine, Opener, Program, Session, Timing};
pub use memory::available_memory;
pub use rapl::Rapl;
pub use run::{Job, Outcome};
pub use survey::{Speeds, Survey, Surveyed};
