//! A grid split over the ranks of MPI, through the `loopmill` command.

mod exactness;
mod failures;
#[path = "../cpu/kernels.rs"]
#[allow(dead_code, reason = "other tests use the rest")]
mod kernels;
mod library;
#[path = "../commands/sandbox.rs"]
#[allow(dead_code, reason = "other tests use the rest")]
mod sandbox;
mod scaling;
#[path = "../cpu/trials.rs"]
#[allow(dead_code, reason = "other tests use the rest")]
mod trials;
