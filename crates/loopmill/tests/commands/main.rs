//! The `loopmill` command as a user meets it.

mod compare;
mod data_targets;
mod explain;
mod fpga;
mod judge;
mod reference_data;
mod refusals;
mod run;
mod sandbox;
mod suite;
