//! Compiles loop kernels in plain C for CPUs, GPUs and FPGAs.

mod any_size;
mod capture;
mod charts;
mod circuit;
mod cli;
mod commands;
mod draft;
mod error;
mod explanation;
mod folder;
mod html;
mod judge;
mod measure;
mod opencl;
mod papers;
mod planned;
mod problem;
mod progress;
mod record;
mod report;
mod saved;
mod suite;
mod target;
mod tradeoffs;
mod vendor;

use std::process::ExitCode;

/// The passes recurse over the user's C, which may nest deeply. Untouched stack costs only address space.
const STACK_BYTES: usize = 256 << 20;

/// The `loopmill` command, which takes over the process. It is no part of the library's interface.
#[doc(hidden)]
pub fn command_line() -> ExitCode {
    let _janitor = loopmill_janitor::hire();
    loopmill_runtime::survive_file_limits();
    match std::thread::Builder::new().stack_size(STACK_BYTES).spawn(commands::run) {
        Ok(worker) => worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        // A limit on address space leaves no room for it, and most kernels need little.
        Err(_) => commands::run(),
    }
}
