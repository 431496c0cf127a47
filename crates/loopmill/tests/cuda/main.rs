//! The CUDA back end, through the `loopmill` command: on this machine's card, or else on an emulator of its driver.

mod card;
mod checks;
mod data_targets;
mod device_file;
mod exactness;
mod folder;
mod forced;
#[path = "../random/generate/mod.rs"]
mod generate;
#[path = "../cpu/kernels.rs"]
mod kernels;
mod library;
mod library_sizes;
mod plans;
#[path = "../commands/reference_data.rs"]
mod reference_data;
#[path = "../commands/sandbox.rs"]
#[expect(dead_code, reason = "only the reference data use it here")]
mod sandbox;
mod techniques;
#[path = "../cpu/trials.rs"]
mod trials;
