//! Loops rewritten as other plain loops, which are then analysed and planned like any. Each function gives the
//! statements that replace its loop, or `None` if they might not do the same.

mod fission;
mod keys;
mod table;

pub use fission::front_apart;
pub use keys::{Parts, by_parts};
pub use table::tabulated;
