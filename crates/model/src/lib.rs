//! Loopmill's cost model and choice of plans (internal).

mod estimate;

pub use estimate::{Estimate, Limit};
