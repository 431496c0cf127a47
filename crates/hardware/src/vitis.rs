//! A circuit as the top module of a Vitis kernel, whose shell may have fewer ports than the circuit has masters.

use crate::Circuit;
use crate::masters::{AXI_SIGNALS, Master};
use crate::top::{CONTROL_SIGNALS, fixed_part};
use loopmill_ir::ArrayId;
use std::collections::BTreeSet;

pub const PACKAGE_TCL: &str = include_str!("../vitis/package.tcl");

const READS: [&str; 5] = ["arvalid", "arready", "araddr", "arlen", "rvalid"];

/// Masters that reach the same arrays, and the ports that they take in turn.
#[derive(Clone, Debug, Default)]
pub struct Bundle {
    pub arrays: BTreeSet<ArrayId>,
    masters: Vec<usize>,
    pub ports: usize,
}

/// With at most so many ports in all, which go where the most masters wait.
pub fn bundles(circuit: &Circuit, most_ports: usize) -> Vec<Bundle> {
    let mut bundles: Vec<Bundle> = Vec::new();
    let join = |to: &mut Bundle, other: Bundle| {
        to.arrays.extend(other.arrays);
        to.masters.extend(other.masters);
        to.masters.sort_unstable();
    };
    for (master, arrays) in circuit.masters.iter().enumerate() {
        let mut bundle = Bundle { arrays: arrays.iter().copied().collect(), masters: vec![master], ports: 1 };
        let others = bundles.extract_if(.., |other| arrays.iter().any(|array| other.arrays.contains(array)));
        others.for_each(|other| join(&mut bundle, other));
        bundles.push(bundle);
    }
    while bundles.len() > most_ports.max(1) {
        bundles.sort_by_key(|bundle| bundle.masters.len());
        let least = bundles.remove(0);
        join(&mut bundles[0], least);
    }
    for _ in bundles.len()..most_ports.min(circuit.masters.len()) {
        let crowding = |bundle: &Bundle| bundle.masters.len() as f64 / bundle.ports as f64;
        let most_crowded = bundles.iter_mut().max_by(|a, b| crowding(a).total_cmp(&crowding(b)));
        most_crowded.into_iter().for_each(|bundle| bundle.ports += 1);
    }
    bundles.sort_by_key(|bundle| bundle.masters[0]);
    bundles
}

/// The module `name`, and the parts that it needs beside the circuit's own, by their files.
pub fn top_module(circuit: &Circuit, name: &str, bundles: &[Bundle]) -> Vec<(String, String)> {
    let of_bundle = |bundle: &Bundle| -> Vec<Vec<usize>> {
        (0..bundle.ports)
            .map(|port| bundle.masters.iter().copied().skip(port).step_by(bundle.ports).collect())
            .collect()
    };
    let ports: Vec<Vec<usize>> = bundles.iter().flat_map(of_bundle).collect();
    let mut files = vec![(format!("{name}.v"), text(circuit, name, &ports))];
    if ports.len() < circuit.masters.len() {
        let lacking = ["lm_fifo.v", "lm_merge.v", "lm_requests.v"]
            .into_iter()
            .filter(|&file| circuit.files.iter().all(|own| own.0 != file));
        files.extend(lacking.map(|file| (file.to_owned(), fixed_part(file).to_owned())));
    }
    files
}

fn text(circuit: &Circuit, name: &str, ports: &[Vec<usize>]) -> String {
    let range = |width: u32| if width > 1 { format!("[{}:0] ", width - 1) } else { String::new() };
    let port = |name: &str, is_driven, width| {
        format!("{} wire {}{name}", if is_driven { "output" } else { "input" }, range(width))
    };
    let control = CONTROL_SIGNALS.into_iter().chain([("bresp", true, 2), ("rresp", true, 2)]);
    let control = control.map(|(signal, is_driven, width)| (format!("s_axi_control_{signal}"), is_driven, width));
    let others = [("ap_clk", false), ("ap_rst_n", false), ("interrupt", true)].map(|own| (own.0.to_owned(), own.1, 1));
    let (mut declared, mut connected, mut body) = (Vec::new(), Vec::new(), String::new());
    for (signal, is_driven, width) in others.into_iter().chain(control) {
        declared.push(port(&signal, is_driven, width));
        connected.push(format!(".{signal}({signal})"));
    }
    for (number, masters) in ports.iter().enumerate() {
        let is_shared = masters.len() > 1;
        for (signal, is_driven, _) in AXI_SIGNALS {
            let (outer, width) = (format!("m_axi_gmem{number}_{signal}"), Master::width_on(signal, circuit.bus_bytes));
            declared.push(port(&outer, is_driven, width));
            let is_merged = is_shared && (READS.contains(&signal) || Master::WRITES.contains(&signal));
            if is_merged {
                body += &format!("    wire {}each{number}_{signal};\n", range(width * masters.len() as u32));
            }
            for (at, master) in masters.iter().enumerate() {
                let wire = match (is_merged, is_driven && at > 0) {
                    (true, _) => format!("each{number}_{signal}[{}+:{width}]", at as u32 * width),
                    // It is the same constant for all of them.
                    (_, true) => String::new(),
                    _ => outer.clone(),
                };
                connected.push(format!(".m_axi_gmem{master}_{signal}({wire})"));
            }
        }
        if is_shared {
            body += &mergers(number, masters.len(), circuit.bus_bytes);
        }
    }
    format!(
        "// {inner} as a Vitis kernel, with its {} masters on {} ports.
/* verilator lint_off SYMRSVDWORD */
/* verilator lint_off PINCONNECTEMPTY */
module {name} (\n    {}\n);\n{body}    {inner} circuit (\n        {}\n    );\nendmodule\n",
        circuit.masters.len(),
        ports.len(),
        declared.join(",\n    "),
        connected.join(",\n        "),
        inner = circuit.name,
    )
}

/// The masters' addresses are whole ones, so they pass as the numbers of one-byte words from 0.
fn mergers(port: usize, masters: usize, bus_bytes: u32) -> String {
    let (each, outer) = (format!("each{port}"), format!("m_axi_gmem{port}"));
    let burst = |at: usize| format!("{each}_arlen[{}+:8], {each}_araddr[{}+:64]", 8 * at, 64 * at);
    let bursts = (0..masters).rev().map(burst).collect::<Vec<_>>().join(", ");
    let reads: String = READS.iter().map(|own| format!(",\n        .{own}({outer}_{own})")).collect();
    let both = |own| format!(",\n        .each_{own}({each}_{own}), .{own}({outer}_{own})");
    let writes: String = Master::WRITES.iter().map(both).collect();
    format!(
        "    lm_requests #(.BUS(8), .LOADS({masters}), .PLACE(64)) readers{port} (
        .clk(ap_clk), .reset(!ap_rst_n), .base(64'b0), .rlast({outer}_rlast),
        .wants({each}_arvalid), .asked({each}_arready), .fill({each}_rvalid),
        .bursts({{{bursts}}}){reads}
    );
    lm_merge #(.BUS({}), .WRITERS({masters})) writers{port} (
        .clk(ap_clk), .reset(!ap_rst_n){writes}
    );\n\n",
        8 * bus_bytes,
    )
}
