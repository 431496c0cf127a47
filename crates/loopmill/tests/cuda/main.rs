//! The CUDA back end, through the `loopmill` command: on this machine's card, or else on an emulator of its driver.

mod card;
mod checks;
mod exactness;
#[path = "../random/generate.rs"]
mod generate;
#[path = "../cpu/kernels.rs"]
mod kernels;
mod plans;
#[path = "../cpu/trials.rs"]
mod trials;
