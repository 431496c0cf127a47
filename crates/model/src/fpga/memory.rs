//! Where the arrays live, and what it costs to reach them.

use super::Cost;
use super::datapath::logic;
use loopmill_analysis::Analysis;
use loopmill_device::{Fpga, Resources};
use loopmill_ir::{self as ir, ArrayId, Kernel};
use loopmill_plan::Place;
use std::collections::BTreeSet;

/// The share of the bandwidth that single words reach when they are scattered.
const SCATTERED_EFFICIENCY: f64 = 0.25;
/// A port moves at most 512 bits a cycle, and buffers a burst of 256 beats.
const WIDEST_PORT_BYTES: f64 = 64.0;
const BURST_BEATS: f64 = 256.0;
/// A delay up to this long is made of LUTs, at this many bits each.
const SHIFT_REGISTER_BITS: f64 = 32.0;

/// Accesses to the memory off the chip.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Traffic {
    /// In bursts.
    pub bytes: f64,
    /// Single words.
    pub scattered: f64,
}

pub(super) struct Storage<'a> {
    pub analysis: &'a Analysis,
    pub device: &'a Fpga,
    pub place: Place,
    pub on_chip: BTreeSet<ArrayId>,
}

impl Storage<'_> {
    pub fn array_bytes(&self, array: ArrayId) -> f64 {
        let Analysis { kernel, sizes, .. } = self.analysis;
        kernel.length(array, &sizes.known).unwrap_or(1) as f64 * self.element_bytes(array)
    }

    pub fn element_bytes(&self, array: ArrayId) -> f64 {
        self.analysis.kernel[array].element.bytes() as f64
    }

    pub fn bytes(&self, traffic: Traffic) -> f64 {
        traffic.bytes + traffic.scattered * f64::from(self.device.memory.word_bytes)
    }

    pub fn seconds(&self, traffic: Traffic) -> f64 {
        let memory = &self.device.memory;
        let gbs =
            if self.place == Place::Host { memory.host_link_gbs } else { memory.bandwidth_gbs * memory.efficiency };
        self.bytes(Traffic { scattered: traffic.scattered / SCATTERED_EFFICIENCY, ..traffic }) / (gbs * 1e9)
    }

    /// Cycles from an address to its data.
    pub fn latency(&self, array: ArrayId) -> f64 {
        if self.on_chip.contains(&array) { self.device.ram.latency.into() } else { self.board_latency() }
    }

    pub fn board_latency(&self) -> f64 {
        (self.device.memory.latency_ns * self.device.mhz * 1e-3).ceil()
    }

    fn port_bytes(&self) -> f64 {
        (2.0 * f64::from(self.device.memory.word_bytes)).min(WIDEST_PORT_BYTES)
    }

    /// The ports for `streams` that together would move `bytes` in a cycle. None is built beyond the memory's speed.
    pub fn ports(&self, streams: f64, bytes: f64) -> f64 {
        let most = self.device.memory.bandwidth_gbs * 1e3 / self.device.mhz_when_full;
        (bytes.min(most) / self.port_bytes()).ceil().max(streams)
    }

    pub fn port_area(&self) -> Resources {
        logic(400.0 + 24.0 * self.port_bytes()) + self.ram(BURST_BEATS * self.port_bytes(), self.port_bytes())
    }

    /// Blocks that hold `bytes`, and give `width` bytes in a cycle.
    pub fn ram(&self, bytes: f64, width: f64) -> Resources {
        let ram = &self.device.ram;
        let banks = (width / f64::from(ram.port_bytes)).ceil().max(1.0);
        Resources { ram: banks * (bytes / banks / f64::from(ram.block_bytes)).ceil(), ..Resources::default() }
    }

    /// A line that delays `width` bytes a cycle by `cycles`.
    pub fn delay_line(&self, cycles: f64, width: f64) -> Resources {
        if cycles <= 2.0 * SHIFT_REGISTER_BITS {
            Resources { lut: 8.0 * width * (cycles / SHIFT_REGISTER_BITS).ceil(), ..Resources::default() }
        } else {
            self.ram(cycles * width, width)
        }
    }

    /// The blocks that an array on the chip needs, beyond its size, to give `width` bytes in a cycle.
    pub fn extra_banks(&self, array: ArrayId, width: f64) -> Resources {
        let bytes = self.array_bytes(array);
        Resources { ram: (self.ram(bytes, width).ram - self.ram(bytes, 1.0).ram).max(0.0), ..Resources::default() }
    }

    /// Holding the arrays that are on the chip, fetching the caller's first, and returning those that change.
    pub fn resident_cost(&self) -> Cost {
        let kernel = &self.analysis.kernel;
        let written = Kernel::written_by(&kernel.body);
        let mut cost = Cost::default();
        for &array in &self.on_chip {
            cost.area += self.ram(self.array_bytes(array), 1.0);
            if kernel[array].storage == ir::Storage::Argument {
                cost.traffic.bytes += self.array_bytes(array) * if written.contains(&array) { 2.0 } else { 1.0 };
                cost.fill_cycles += self.board_latency();
            }
        }
        // No port is built that would move less than a burst.
        cost.ports = self.ports(0.0, cost.traffic.bytes / BURST_BEATS);
        cost.cycles = cost.traffic.bytes / (cost.ports.max(1.0) * self.port_bytes());
        cost
    }
}
