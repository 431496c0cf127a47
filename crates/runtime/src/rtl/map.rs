//! From Verilog to the cells of a chip, by Yosys, and their count in a device file's terms.

use super::tools::{Found, Tool};
use super::verilate::write_all;
use crate::cache::unwritable;
use crate::{Cache, Error, Result};
use loopmill_device::{Family, Resources};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// A design in the cells of one family.
#[derive(Clone, Debug)]
pub struct Mapped {
    pub resources: Resources,
    /// Yosys's count of each kind.
    pub cells: BTreeMap<String, u64>,
}

/// Maps the module `top` of `verilog`, which is files by name. RAM is counted in blocks of `block_bytes`.
pub fn map(top: &str, verilog: &[(String, String)], family: Family, block_bytes: u32, cache: &Cache) -> Result<Mapped> {
    let (yosys, script) = (Tool::Yosys.find()?, script(top, verilog, family));
    let version = yosys.version()?;
    let key: Vec<&str> = verilog.iter().map(|file| file.1.as_str()).chain([&*script, &*version]).collect();
    let statistics = cache.blob(&key, || synthesise(&yosys, cache.work_folder()?.path(), verilog, &script))?;
    Mapped::of(&statistics, block_bytes)
}

pub(super) fn script(top: &str, verilog: &[(String, String)], family: Family) -> String {
    let xilinx = |name: &str| format!("synth_xilinx -family {name} -flatten -noiopad -noclkbuf");
    let synthesis = match family {
        Family::Xcup => xilinx("xcup"),
        Family::Xc7 => xilinx("xc7"),
        Family::Xc6v => xilinx("xc6v"),
        Family::Intel => "synth_intel_alm -family cyclonev -noiopad -noclkbuf".to_owned(),
        Family::Ecp5 => "synth_ecp5".to_owned(),
    };
    let reads: String = verilog.iter().map(|file| format!("read_verilog -defer {}\n", file.0)).collect();
    format!("{reads}{synthesis} -top {top}\ntee -o cells.json stat -json\n")
}

/// Runs `script` in `folder`, and gives Yosys's statistics.
pub(super) fn synthesise(yosys: &Found, folder: &Path, verilog: &[(String, String)], script: &str) -> Result<Vec<u8>> {
    write_all(folder, &[verilog, &[("map.ys".to_owned(), script.to_owned())]].concat())?;
    yosys.run(folder, ["-q", "-s", "map.ys"])?;
    fs::read(folder.join("cells.json")).map_err(|cause| unwritable(folder, &cause))
}

impl Mapped {
    pub(super) fn of(statistics: &[u8], block_bytes: u32) -> Result<Self> {
        let cells = serde_json::from_slice::<serde_json::Value>(statistics)
            .and_then(|mut all| serde_json::from_value(all["design"]["num_cells_by_type"].take()));
        let cells: BTreeMap<String, u64> =
            cells.map_err(|cause| Error::Internal(format!("Yosys's statistics cannot be read: {cause}")))?;
        let sum = cells.iter().fold(Resources::default(), |sum, (cell, &count)| sum + cost(cell) * count as f64);
        let resources = Resources { dsp: sum.dsp.ceil(), ram: (sum.ram / f64::from(block_bytes)).ceil(), ..sum };
        Ok(Self { resources, cells })
    }
}

/// What one cell takes, with RAM in bytes. Inverters, carry chains and the multiplexers behind LUTs take nothing.
fn cost(cell: &str) -> Resources {
    let none = Resources::default();
    let (lut, dsp, ram) =
        (|lut| Resources { lut, ..none }, |dsp| Resources { dsp, ..none }, |ram| Resources { ram, ..none });
    let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| cell.starts_with(prefix));
    match cell {
        "RAM32X1S" | "RAM64X1S" | "MISTRAL_MLAB" => lut(1.0),
        "CCU2C" | "RAM32X1D" | "RAM64X1D" | "RAM128X1S" => lut(2.0),
        "RAM32M" | "RAM64M" | "RAM128X1D" | "RAM256X1S" => lut(4.0),
        // Four hold the bits, and two more make the write port.
        "TRELLIS_DPR16X4" => lut(6.0),
        "RAM32M16" | "RAM64M8" | "RAM256X1D" | "RAM512X1S" | "RAM32X16DR8" | "RAM64X8SW" => lut(8.0),
        "MISTRAL_MUL9X9" => dsp(1.0 / 3.0),
        "MISTRAL_MUL18X18" => dsp(0.5),
        "MISTRAL_M10K" => ram(1024.0),
        _ if is(&["LUT", "SRL", "MISTRAL_ALUT"]) => lut(1.0),
        _ if is(&["FD", "TRELLIS_FF", "MISTRAL_FF"]) => Resources { ff: 1.0, ..none },
        _ if is(&["DSP48", "MULT18X18", "MISTRAL_MUL27X27"]) => dsp(1.0),
        _ if is(&["RAMB18", "DP16KD", "PDPW16KD"]) => ram(2048.0),
        _ if is(&["RAMB36"]) => ram(4096.0),
        _ => none,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_are_counted_as_what_they_take() {
        let counted = |cells: &str, block_bytes| {
            let statistics = format!(r#"{{"design": {{"num_cells_by_type": {{{cells}}}}}}}"#);
            Mapped::of(statistics.as_bytes(), block_bytes).unwrap().resources.named().map(|own| own.1)
        };
        let xilinx = r#""LUT6": 5, "SRL16E": 2, "RAM32M16": 1, "INV": 9, "CARRY4": 3, "FDRE": 7, "RAMB18E2": 3"#;
        assert_eq!(counted(xilinx, 4096), [15.0, 7.0, 0.0, 2.0]);
        let lattice = r#""LUT4": 5, "CCU2C": 2, "TRELLIS_DPR16X4": 1, "PFUMX": 1, "MULT18X18D": 4, "DP16KD": 3"#;
        assert_eq!(counted(lattice, 2048), [15.0, 0.0, 4.0, 3.0]);
        let intel = r#""MISTRAL_ALUT_ARITH": 2, "MISTRAL_FF": 1, "MISTRAL_MUL18X18": 3, "MISTRAL_M10K": 4"#;
        assert_eq!(counted(intel, 2048), [2.0, 1.0, 2.0, 2.0]);
    }
}
