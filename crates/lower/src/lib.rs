//! Designs: a plan carried out. Nothing is chosen here.

mod edges;
pub mod gpu;

pub use edges::Interior;
