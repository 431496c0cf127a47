//! Time, area and energy on an FPGA, by the pipeline model of Zohouri et al. (2016). `docs/model.md` has the formulas.
//!
//! Nothing here was simulated or synthesised: every figure is an estimate.

mod area;
mod built;
mod datapath;
mod memory;
mod pipeline;
mod search;
mod stream;
mod streams;

pub use area::area;
pub use built::{Bus, Prediction, predict};
pub use search::choose;
pub use streams::design;

use crate::{Estimate, Limit};
use loopmill_analysis::Analysis;
use loopmill_device::{Fpga, Resources};
use loopmill_plan::fpga::{Part, Plan};
use memory::{Storage, Traffic};

/// Memory and pipelines are said to keep pace with each other where one's time is at least this share of the other's.
const NEARLY_ALL: f64 = 0.9;
/// Beyond this share of the chip, there is no room for a second copy of the design.
const FULL: f64 = 0.5;

/// What one circuit takes over the whole run.
#[derive(Clone, Copy, Debug, Default)]
struct Cost {
    /// With the pipeline full, if memory kept up.
    cycles: f64,
    /// Filling and draining.
    fill_cycles: f64,
    traffic: Traffic,
    area: Resources,
    /// Ports to the board's memory. Circuits run in turn, so they share them.
    ports: f64,
    /// Why it does not start new work in every cycle.
    stall: Option<Limit>,
}

/// An estimate, and the design behind it.
#[derive(Clone, Copy, Debug)]
pub struct Assessment {
    pub estimate: Estimate,
    pub area: Resources,
    pub mhz: f64,
    pub watts: f64,
    /// Moved to and from the memory off the chip.
    pub bytes: f64,
}

pub fn estimate(analysis: &Analysis, plan: &Plan, device: &Fpga) -> Estimate {
    assess(analysis, plan, device).estimate
}

pub fn assess(analysis: &Analysis, plan: &Plan, device: &Fpga) -> Assessment {
    let storage = Storage { analysis, device, place: plan.place, on_chip: plan.on_chip.clone() };
    let costs = plan.circuits.iter().filter_map(|circuit| match circuit.part {
        Part::Stream { chain, .. } => Some(stream::Stream::of(&storage, chain, plan.ordered)?.cost(circuit)),
        Part::Loop(index) => Some(pipeline::Pipeline::of(&storage, index, plan.ordered)?.cost(circuit)),
    });
    total(&storage, &costs.chain([storage.resident_cost()]).collect::<Vec<_>>())
}

impl Cost {
    fn seconds(&self, storage: &Storage, mhz: f64) -> f64 {
        (self.cycles / (mhz * 1e6)).max(storage.seconds(self.traffic)) + self.fill_cycles / (mhz * 1e6)
    }

    /// `fullness` is the design's share of the resource that runs out first.
    fn limit(&self, storage: &Storage, mhz: f64, fullness: f64) -> Limit {
        let memory_cycles = storage.seconds(self.traffic) * mhz * 1e6;
        let scattered = storage.seconds(Traffic { bytes: 0.0, ..self.traffic }) * mhz * 1e6;
        // The search balances the two, and then a full chip is what stands in the way of a deeper cascade.
        let waiting = if fullness > FULL { self.cycles / NEARLY_ALL } else { self.cycles * NEARLY_ALL };
        if self.fill_cycles > self.cycles.max(memory_cycles) {
            Limit::Latency
        } else if memory_cycles > waiting {
            if 2.0 * scattered > memory_cycles { Limit::IrregularAccess } else { Limit::Bandwidth }
        } else {
            self.stall.unwrap_or(if fullness > FULL { Limit::Area } else { Limit::Compute })
        }
    }
}

fn total(storage: &Storage, costs: &[Cost]) -> Assessment {
    let device = storage.device;
    let ports = costs.iter().map(|cost| cost.ports).fold(0.0, f64::max);
    let area = costs.iter().fold(storage.port_area() * ports, |area, cost| area + cost.area);
    let fullness = area.scarcest(device.usable()).1;
    // A fuller chip has longer wires.
    let mhz = device.mhz + (device.mhz_when_full - device.mhz) * fullness.min(1.0);
    let seconds_of = |cost: &Cost| cost.seconds(storage, mhz);
    let seconds = costs.iter().map(seconds_of).sum::<f64>().max(1e-6 / mhz);
    let slowest = costs.iter().max_by(|a, b| seconds_of(a).total_cmp(&seconds_of(b)));
    let limit = slowest.map_or(Limit::Latency, |cost| cost.limit(storage, mhz, fullness));

    let bytes: f64 = costs.iter().map(|cost| storage.bytes(cost.traffic)).sum();
    let used = area.zip(device.chip, |part, whole| (part / whole).min(1.0));
    let switching = (2.0 * used.lut + used.dsp + used.ram) / 4.0 * mhz / device.mhz;
    let memory_load = (bytes / seconds / (device.memory.bandwidth_gbs * 1e9)).min(1.0);
    let watts =
        device.power.idle_watts + device.power.logic_watts * switching + device.power.memory_watts * memory_load;
    Assessment { estimate: Estimate { seconds, joules: Some(watts * seconds), limit }, area, mhz, watts, bytes }
}
