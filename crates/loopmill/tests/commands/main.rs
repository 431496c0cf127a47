//! The `loopmill` command as a user meets it.

mod compare;
mod explain;
mod fpga;
mod judge;
mod refusals;
mod run;
mod sandbox;
mod suite;
