//! The machines that a kernel may be planned for, and the catalogue of those that Loopmill knows by name.
//!
//! A device is a TOML file; `docs/devices.md` describes the format.

mod catalogue;
mod cpu;
mod file;
mod fpga;
mod gpu;

pub use catalogue::{catalogue, find, find_card, names, text_of};
pub use cpu::{Cpu, CpuPower, Rates};
pub use file::{FORMAT, Mistake, Source, Trust, read_text};
pub use fpga::{Family, Fpga, Memory, Power, Ram, Resources, Shell};
pub use gpu::{Gpu, Portable};

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Device {
    Cpu(Box<Cpu>),
    Gpu(Box<Gpu>),
    Fpga(Box<Fpga>),
}

impl Device {
    pub fn name(&self) -> &str {
        match self {
            Self::Cpu(cpu) => &cpu.name,
            Self::Gpu(gpu) => &gpu.name,
            Self::Fpga(fpga) => &fpga.name,
        }
    }

    pub fn sources(&self) -> &[Source] {
        match self {
            Self::Cpu(cpu) => &cpu.sources,
            Self::Gpu(gpu) => &gpu.sources,
            Self::Fpga(fpga) => &fpga.sources,
        }
    }
}
