//! `emit --target c`: the library gives the results of the plain C, at other sizes than it was emitted for.

mod everything;
mod folder;
#[path = "../random/generate/mod.rs"]
#[allow(dead_code, reason = "the random tests use the rest")]
mod generate;
mod heat;
#[path = "../cpu/kernels.rs"]
#[allow(dead_code, reason = "the back ends' tests use the rest")]
mod kernels;
mod programs;
