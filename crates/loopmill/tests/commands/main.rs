//! The `loopmill` command as a user meets it.

mod capture;
#[path = "../cuda/card.rs"]
#[allow(dead_code, reason = "the CUDA tests use the rest")]
mod card;
mod compare;
mod data_targets;
mod devices;
mod explain;
mod explore;
mod fpga;
mod interruptions;
mod judge;
#[path = "../cpu/kernels.rs"]
#[allow(dead_code, reason = "the back ends' tests use the rest")]
mod kernels;
mod limits;
mod pages;
mod papers;
mod programs;
mod reference_data;
mod refusals;
mod run;
mod sandbox;
mod saved_plans;
mod suite;
mod threads;
