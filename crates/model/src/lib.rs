//! Loopmill's cost model and choice of plans (internal).

pub mod cpu;
mod estimate;
pub mod fpga;
pub mod gpu;
pub mod mpi;

pub use estimate::{Estimate, Factors, Limit, Machinery, Spread};
