//! Plans: the compiler's choices as plain data, and the checks of their legality. Nothing here knows a cost.

mod budget;
pub mod cpu;
pub mod fpga;
pub mod gpu;
pub mod ladder;
pub mod mpi;
mod settings;
mod summary;

pub use budget::{Allowance, Budget, Goal};
pub use settings::{Level, Place, Settings, Style};
pub use summary::{Note, Summary, count};
