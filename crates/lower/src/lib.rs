//! Designs: a plan carried out. Nothing is chosen here.

mod build;
pub mod cpu;
pub mod dense;
mod edges;
mod fixed;
pub mod fpga;
pub mod gpu;
pub mod mpi;

pub use edges::Interior;
