//! Plans: the compiler's choices as plain data, and the checks of their legality. Nothing here knows a cost.

pub mod cpu;
pub mod fpga;
pub mod gpu;
mod settings;
mod summary;

pub use settings::{Level, Place, Settings};
pub use summary::{Note, Summary, count};
