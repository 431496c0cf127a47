//! The machines that a kernel may be planned for, and the catalogue of those that Loopmill knows by name.
//!
//! A device is a TOML file; `docs/devices.md` describes the format.

mod catalogue;
mod file;
mod fpga;
mod gpu;

pub use catalogue::{catalogue, find, find_card, names, text_of};
pub use file::{FORMAT, Mistake, Source, Trust};
pub use fpga::{Family, Fpga, Memory, Power, Ram, Resources};
pub use gpu::Gpu;

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Device {
    Gpu(Box<Gpu>),
    Fpga(Box<Fpga>),
}

impl Device {
    pub fn name(&self) -> &str {
        match self {
            Self::Gpu(gpu) => &gpu.name,
            Self::Fpga(fpga) => &fpga.name,
        }
    }

    pub fn sources(&self) -> &[Source] {
        match self {
            Self::Gpu(gpu) => &gpu.sources,
            Self::Fpga(fpga) => &fpga.sources,
        }
    }
}

/// A processor as the planner sees it. It describes the host, so it has no file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Cpu {
    pub name: String,
    pub cores: u32,
    pub vector_bytes: u32,
    /// The size of one cache of each level.
    pub l1_bytes: u64,
    pub l2_bytes: u64,
    pub l3_bytes: u64,
}
