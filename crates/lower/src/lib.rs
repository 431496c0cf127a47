//! Designs: a plan carried out. Nothing is chosen here.

mod edges;

pub use edges::Interior;
