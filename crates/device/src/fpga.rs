//! An FPGA board.

use crate::Source;
use crate::file::{one_word, positive, positive_if_given, share};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use std::num::NonZeroU32;
use std::ops::{Add, AddAssign, Mul};

/// Assumed for a driver to start a copy and learn of its end.
const COPY_START_SECONDS: f64 = 10e-6;
/// Weller et al. (2017) waited 0.4 s for chips of about 450,000 LUTs.
const RECONFIGURE_SECONDS_A_LUT: f64 = 0.4 / 450e3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fpga {
    pub name: String,
    #[serde(default)]
    pub description: String,
    pub family: Family,
    /// The clock of a small design.
    #[serde(deserialize_with = "positive")]
    pub mhz: f64,
    /// The clock of one that takes all that is [usable](Self::usable).
    #[serde(deserialize_with = "positive")]
    pub mhz_when_full: f64,
    #[serde(default, deserialize_with = "positive_if_given")]
    reconfigure_seconds: Option<f64>,
    pub chip: Resources,
    /// What the board's shell leaves of the chip.
    pub free: Resources,
    /// The share of each free resource that a design can take and still be routed.
    #[serde(deserialize_with = "shares")]
    pub fill: Resources,
    pub ram: Ram,
    pub memory: Memory,
    pub power: Power,
    /// For a board that a vendor's compiler builds for.
    #[serde(default)]
    pub shell: Option<Shell>,
    #[serde(default)]
    pub sources: Vec<Source>,
}

/// What Yosys maps a circuit to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// UltraScale+.
    Xcup,
    /// The 7 series.
    Xc7,
    /// Virtex-6.
    Xc6v,
    /// Intel's chips of ALMs. Yosys knows the Cyclone V, which stands in for the others.
    Intel,
    Ecp5,
}

/// Amounts of a chip's parts. `ram` counts blocks of [`Ram::block_bytes`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resources {
    #[serde(deserialize_with = "positive")]
    pub lut: f64,
    #[serde(deserialize_with = "positive")]
    pub ff: f64,
    #[serde(deserialize_with = "positive")]
    pub dsp: f64,
    #[serde(deserialize_with = "positive")]
    pub ram: f64,
}

/// One block of the memory on the chip. It serves one read and one write a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ram {
    /// Without parity bits.
    #[serde(deserialize_with = "positive")]
    pub block_bytes: u32,
    /// The widest port.
    #[serde(deserialize_with = "positive")]
    pub port_bytes: u32,
}

/// The memory on the board.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Memory {
    pub technology: String,
    pub bytes: u64,
    #[serde(deserialize_with = "positive")]
    pub channels: u32,
    /// The peak of all channels together, in 10^9 bytes a second.
    #[serde(deserialize_with = "positive")]
    pub bandwidth_gbs: f64,
    /// The share of the peak that long bursts reach.
    #[serde(deserialize_with = "share")]
    pub efficiency: f64,
    /// Addresses pass from one channel to the next after so many bytes. Without it, each master has one channel.
    pub interleave_bytes: Option<NonZeroU32>,
    /// The least that one access moves.
    #[serde(deserialize_with = "positive")]
    pub word_bytes: u32,
    #[serde(deserialize_with = "positive")]
    pub latency_ns: f64,
    /// The link to the host, in one direction.
    #[serde(deserialize_with = "positive")]
    pub host_link_gbs: f64,
}

/// What stands between a kernel and the board.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shell {
    /// As after `v++ --platform` or `aoc -board=`.
    #[serde(deserialize_with = "one_word")]
    pub platform: String,
    /// The most AXI4 ports of a kernel that it connects to the memory.
    #[serde(default)]
    pub ports: Option<NonZeroU32>,
}

/// The board draws `idle_watts`, and the other two in proportion to their use.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Power {
    #[serde(deserialize_with = "positive")]
    pub idle_watts: f64,
    /// With every resource of the chip switching at [`Fpga::mhz`].
    #[serde(deserialize_with = "positive")]
    pub logic_watts: f64,
    /// With the memory at its peak.
    #[serde(deserialize_with = "positive")]
    pub memory_watts: f64,
    /// The part of `idle_watts` that is the chip's own. The rest goes to regulators, fans, links and the supply.
    #[serde(default, deserialize_with = "positive_if_given")]
    pub chip_idle_watts: Option<f64>,
}

fn shares<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Resources, D::Error> {
    let shares = Resources::deserialize(deserializer)?;
    match shares.named().into_iter().find(|own| own.1 > 1.0) {
        Some((name, share)) => {
            Err(D::Error::custom(format!("expected a share of at most 1 of the {name}, not {share}")))
        }
        None => Ok(shares),
    }
}

impl Fpga {
    /// The most that a design may take.
    pub fn usable(&self) -> Resources {
        self.free.zip(self.fill, |free, fill| (free * fill).floor())
    }

    /// One copy between the host and the board's memory, in either direction.
    pub fn transfer_seconds(&self, bytes: f64) -> f64 {
        if bytes > 0.0 { COPY_START_SECONDS + bytes / (self.memory.host_link_gbs * 1e9) } else { 0.0 }
    }

    /// Loading another bitstream. Unless the file gives it, it follows the chip's size.
    pub fn reconfigure_seconds(&self) -> f64 {
        self.reconfigure_seconds.unwrap_or(self.chip.lut * RECONFIGURE_SECONDS_A_LUT)
    }
}

impl Resources {
    /// Each amount, after the resource's name as messages print it.
    pub fn named(self) -> [(&'static str, f64); 4] {
        [("LUTs", self.lut), ("registers", self.ff), ("DSP blocks", self.dsp), ("RAM blocks", self.ram)]
    }

    pub fn zip(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            lut: combine(self.lut, other.lut),
            ff: combine(self.ff, other.ff),
            dsp: combine(self.dsp, other.dsp),
            ram: combine(self.ram, other.ram),
        }
    }

    /// The resource of which this takes the largest share of `whole`, and that share.
    pub fn scarcest(self, whole: Self) -> (&'static str, f64) {
        let [first, others @ ..] = self.zip(whole, |part, whole| part / whole.max(1.0)).named();
        others.into_iter().fold(first, |most, other| if other.1 > most.1 { other } else { most })
    }
}

impl Add for Resources {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, |a, b| a + b)
    }
}

impl AddAssign for Resources {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul<f64> for Resources {
    type Output = Self;

    fn mul(self, times: f64) -> Self {
        self.zip(self, |amount, _| amount * times)
    }
}
