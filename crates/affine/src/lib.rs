//! Reasoning about the integers of a kernel: polynomials, intervals, and a test of affine constraints.
//!
//! Every answer errs to one side only: an interval may be too wide, and an impossible case may be called possible.

mod conditions;
mod feasible;
mod gaps;
mod poly;
mod range;
pub mod reach;
mod scope;
mod sizes;
mod slack;
mod system;

pub use conditions::Conditions;
pub use feasible::{Formula, Linear};
pub use gaps::{Gaps, Spot};
pub use poly::Poly;
pub use range::{Interval, Ranges};
pub use reach::Reach;
pub use scope::{Frame, walk_scoped, walk_scoped_mut};
pub use sizes::{Free, Sizes};
pub use system::{Instance, System};
