//! The area of a circuit as it is built, from what Yosys makes of each part alone. `docs/area.md` has the method.

mod memory;
mod prices;
mod shapes;

use loopmill_device::{Fpga, Resources};
use loopmill_hardware::Circuit;

pub fn area(circuit: &Circuit, device: &Fpga) -> Resources {
    circuit.parts.iter().fold(Resources::default(), |mut area, (part, count)| {
        for memory in shapes::memories(part) {
            area += memory.area(device) * *count as f64;
        }
        if part.name == "memory" { area } else { area + prices::logic(part, device.family) * *count as f64 }
    })
}
