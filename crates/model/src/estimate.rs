//! What the model predicts for a plan on a device.

use serde::{Serialize, Serializer};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The kernel alone, with its data already on the device.
    pub seconds: f64,
    pub joules: Option<f64>,
    pub limit: Limit,
}

/// What keeps a kernel from running faster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    Bandwidth,
    Compute,
    /// The chip has no room for more pipelines.
    Area,
    /// Each trip of a loop waits for the one before.
    Recurrence,
    IrregularAccess,
    /// Launches, or the filling of pipelines, outweigh the work between them.
    Latency,
}

impl Limit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bandwidth => "bandwidth",
            Self::Compute => "compute",
            Self::Area => "area",
            Self::Recurrence => "recurrence",
            Self::IrregularAccess => "irregular access",
            Self::Latency => "latency",
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Limit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
