//! Compiles loop kernels in plain C for CPUs, GPUs and FPGAs.
//!
//! A [`Source`] compiles to a [`Kernel`]. With [`Options`], which give its sizes and a device, that makes a [`Plan`],
//! which has an [`Estimate`] and runs on slices. A kernel also [emits](Kernel::emit) folders that stand without Loopmill.
//!
//! ```
//! use loopmill::{Arrays, Options, Source};
//!
//! let kernel = Source::text(
//!     "void axpy(int n, float a, const float x[n], float y[n]) {
//!          for (int i = 0; i < n; i++) y[i] += a * x[i];
//!      }",
//! )
//! .compile()?;
//! let options = Options::new().arg("n", 1000).arg("a", 2.0);
//!
//! let (x, mut y) = (vec![1.5_f32; 1000], vec![1.0_f32; 1000]);
//! kernel.plan(&options)?.run(Arrays::new().input("x", &x).output("y", &mut y))?;
//! assert_eq!(y, [4.0; 1000]);
//!
//! let on_fpga = kernel.plan(&options.device("u280"))?;
//! println!("{on_fpga}: about {} s", on_fpga.estimate().seconds);
//! # Ok::<(), loopmill::Error>(())
//! ```
//!
//! It needs Unix and a C compiler (`$CC`, else `cc`), but not the `loopmill` command. It prints nothing, sets no signal
//! handler, and may be called from any thread, however small its stack. Built code is kept in `$LOOPMILL_CACHE`, else
//! in the user's cache folder.

mod any_size;
mod api;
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
mod mpi;
mod opencl;
mod papers;
mod planned;
mod problem;
mod progress;
mod record;
mod report;
mod saved;
mod stack;
mod suite;
mod target;
mod tradeoffs;
mod vendor;

pub use api::{Arrays, Element, Error, ErrorKind, Estimate, Kernel, Options, Plan, Source, Target};

/// The `loopmill` command, which takes over the process. It is no part of the library's interface.
#[doc(hidden)]
pub fn command_line() -> std::process::ExitCode {
    let _janitor = loopmill_janitor::hire();
    loopmill_runtime::survive_file_limits();
    progress::show();
    match stack::run(commands::run) {
        Ok(ended) => ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        // A limit on address space leaves no room for it, and most kernels need little.
        Err(_) => commands::run(),
    }
}
