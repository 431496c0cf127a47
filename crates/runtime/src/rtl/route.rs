//! From Verilog to a placed and routed ECP5, by Yosys and nextpnr, and to its bitstream.

use super::map::{Mapped, script, synthesise};
use super::tools::{Found, Tool};
use crate::cache::unwritable;
use crate::{Cache, Error, Result};
use loopmill_device::{Family, Fpga};
use std::fs;

/// nextpnr's option for each size of chip, after its LUTs.
const CHIPS: [(f64, &str); 3] = [(12_288.0, "--12k"), (24_576.0, "--25k"), (45_056.0, "--45k")];
const LARGEST_CHIP: &str = "--85k";

pub struct Layout<'a> {
    pub top: &'a str,
    pub verilog: &'a [(String, String)],
    /// As an LPF file. Without pins the design is routed out of context, and has no bitstream.
    pub pins: Option<&'a str>,
    /// The clock to aim at. With pins, it must be the one that the design makes.
    pub mhz: f64,
}

pub struct Placed {
    pub mapped: Mapped,
    /// Absent if the design has more cells than the chip.
    pub routed: Option<Routed>,
}

pub struct Routed {
    /// The fastest clock that the routes allow.
    pub mhz: f64,
    /// nextpnr's, with the longest path.
    pub log: String,
    /// Only if the routes allow the layout's clock.
    pub bitstream: Option<Vec<u8>>,
}

pub fn route(layout: &Layout, device: &Fpga, cache: &Cache) -> Result<Placed> {
    let (yosys, nextpnr) = (Tool::Yosys.find()?, Tool::Nextpnr.find()?);
    let ecppack = layout.pins.map(|_| Tool::Ecppack.find()).transpose()?;
    let script = script(layout.top, layout.verilog, Family::Ecp5) + "write_json netlist.json\n";
    let chip = CHIPS.iter().find(|chip| device.chip.lut <= chip.0).map_or(LARGEST_CHIP, |chip| chip.1);
    let context = if layout.pins.is_some() { "--lpf pins.lpf --textcfg chip.cfg" } else { "--out-of-context" };
    let options = format!(
        "{chip} --package CABGA381 --speed 6 --seed 1 --freq {} --timing-allow-fail --json netlist.json \
         --report report.json --log route.log --quiet {context}",
        layout.mhz
    );
    // Asking a WebAssembly build for its version would take longer than finding the result.
    let stamps: Vec<String> = ecppack.iter().chain([&nextpnr]).map(Found::stamp).collect();
    let setting = format!("{} {stamps:?} {script} {options} {:?} {:?}", yosys.version()?, device.chip, device.ram);
    let key: Vec<&str> = layout.verilog.iter().map(|file| &*file.1).chain(layout.pins).chain([&*setting]).collect();
    // An entry is Yosys's statistics, nextpnr's report and log, and the bitstream, with zero bytes between them.
    let make = || {
        let work = cache.work_folder()?;
        let (folder, failed) = (work.path(), |cause| unwritable(work.path(), &cause));
        let read = |name| fs::read(folder.join(name)).map_err(failed);
        let mut parts = vec![synthesise(&yosys, folder, layout.verilog, &script)?];
        if Mapped::of(&parts[0], device.ram.block_bytes)?.resources.scarcest(device.chip).1 <= 1.0 {
            fs::write(folder.join("pins.lpf"), layout.pins.unwrap_or_default()).map_err(failed)?;
            nextpnr.run(folder, options.split_whitespace())?;
            parts.extend([read("report.json")?, read("route.log")?]);
            if let Some(ecppack) = &ecppack
                && reached(&parts[1])? >= layout.mhz
            {
                ecppack.run(folder, ["chip.cfg", "chip.bit"])?;
                parts.push(read("chip.bit")?);
            }
        }
        Ok(parts.join(&0))
    };
    let entry = cache.blob(&key, make)?;
    let parts: Vec<&[u8]> = entry.splitn(4, |&byte| byte == 0).collect();
    let routed = match parts[..] {
        [_, report, log, ..] => {
            let (log, bitstream) = (String::from_utf8_lossy(log).into_owned(), parts.get(3).map(|bits| bits.to_vec()));
            Some(Routed { mhz: reached(report)?, log, bitstream })
        }
        _ => None,
    };
    Ok(Placed { mapped: Mapped::of(parts[0], device.ram.block_bytes)?, routed })
}

/// By the slowest clock in nextpnr's report, rounded down to a hundredth of a MHz.
fn reached(report: &[u8]) -> Result<f64> {
    let report: serde_json::Value = serde_json::from_slice(report).unwrap_or_default();
    let clocks = report["fmax"].as_object().into_iter().flat_map(|clocks| clocks.values());
    let slowest = clocks.filter_map(|clock| clock["achieved"].as_f64()).reduce(f64::min);
    let slowest = slowest.ok_or_else(|| Error::Internal("nextpnr's report names no clock".to_owned()))?;
    Ok((100.0 * slowest).floor() / 100.0)
}
