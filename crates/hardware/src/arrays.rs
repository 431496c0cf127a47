//! Arrays in block RAM, and those behind AXI4 masters with a cache for each load.

use crate::datapath::{bits, literal, width};
use crate::netlist::{Netlist, plain};
use loopmill_ir::{ArrayId, Known, Storage, Type};
use loopmill_lower::fpga::{Cache, Design, Home};
use std::collections::BTreeMap;

/// The longest write burst, which must not exceed 4 KiB.
const BURST_BITS: i64 = 4;

/// An AXI4 master's signals: name, whether the circuit drives it, and width (0 for the bus's, -8 for its bytes).
const AXI_SIGNALS: [(&str, bool, i32); 27] = [
    ("awvalid", true, 1),
    ("awready", false, 1),
    ("awaddr", true, 64),
    ("awid", true, 1),
    ("awlen", true, 8),
    ("awsize", true, 3),
    ("awburst", true, 2),
    ("wvalid", true, 1),
    ("wready", false, 1),
    ("wdata", true, 0),
    ("wstrb", true, -8),
    ("wlast", true, 1),
    ("bvalid", false, 1),
    ("bready", true, 1),
    ("bid", false, 1),
    ("arvalid", true, 1),
    ("arready", false, 1),
    ("araddr", true, 64),
    ("arid", true, 1),
    ("arlen", true, 8),
    ("arsize", true, 3),
    ("arburst", true, 2),
    ("rvalid", false, 1),
    ("rready", true, 1),
    ("rdata", false, 0),
    ("rid", false, 1),
    ("rlast", false, 1),
];

pub(crate) struct Request {
    pub when: String,
    /// A wire of 32 bits.
    pub offset: String,
}

#[derive(Default)]
pub(crate) struct Arrays {
    /// For each array on the board, the prefix of each cache's signals.
    caches: BTreeMap<ArrayId, Vec<String>>,
    stores: BTreeMap<ArrayId, Vec<(Request, String)>>,
}

/// What the rest of the circuit must know of the masters.
#[derive(Default)]
pub(crate) struct Masters {
    /// In the order of their numbers.
    pub arrays: Vec<ArrayId>,
    /// While any of these is high, the circuit holds.
    pub holds: Vec<String>,
    /// When all of these are high, memory is up to date.
    pub stored: Vec<String>,
}

pub(crate) fn name(design: &Design, array: ArrayId) -> String {
    format!("{}_a{}", plain(&design.kernel[array].name), array.0)
}

fn element_bits(design: &Design, array: ArrayId) -> u32 {
    8 * design.kernel[array].element.bytes() as u32
}

fn address(offset: &str, length: u32) -> String {
    format!("{offset}[{}:0]", (length - 1).ilog2())
}

impl Arrays {
    /// Gives the signal that carries the element two cycles later.
    pub fn load(
        &mut self,
        netlist: &mut Netlist,
        design: &Design,
        array: ArrayId,
        of: Request,
        cache: Cache,
    ) -> String {
        let (name, own, element) =
            (name(design, array), netlist.fresh(&design.kernel[array].name), element_bits(design, array));
        if let Home::Chip(length) = design.homes[&array] {
            netlist.declare(format!("reg  [{}:0] {own}_read, {own};", element - 1));
            netlist.on_edge(&format!("if (en && {}) {own}_read <= {name}[{}];", of.when, address(&of.offset, length)));
            netlist.on_edge(&format!("if (en) {own} <= {own}_read;"));
            netlist.may_be_unused(&of.offset);
        } else {
            let signals = [("element", element), ("missing", 1), ("wants", 1), ("burst", 40), ("fill", 1)];
            let signal = |port: &str| if port == "element" { own.clone() } else { format!("{own}_{port}") };
            signals.iter().for_each(|&(port, width)| netlist.wire(&signal(port), width));
            let shared =
                ["store", "store_offset", "store_value", "fill_word"].map(|port| (port, format!("{name}_{port}")));
            let named: Vec<_> = signals.iter().map(|&(port, _)| (port, signal(port))).chain(shared).collect();
            let mut ports =
                vec![("clk", "clk"), ("en", "en"), ("clear", "clear"), ("load", &of.when), ("offset", &of.offset)];
            ports.extend(named.iter().map(|(port, signal)| (*port, signal.as_str())));
            let sizes = [
                ("ELEMENT", element),
                ("BUS", 8 * design.bus_bytes),
                ("BEAT_BITS", cache.beats.ilog2()),
                ("LINE_BITS", cache.lines.ilog2()),
            ];
            netlist.instance("lm_cache", &sizes.map(|(name, size)| (name, size.into())), &ports);
            self.caches.entry(array).or_default().push(own.clone());
        }
        match design.kernel[array].element {
            Type::Bool => netlist.named("truth", 1, &format!("|{own}")),
            _ => own,
        }
    }

    pub fn store(&mut self, array: ArrayId, request: Request, value: String) {
        self.stores.entry(array).or_default().push((request, value));
    }

    /// Adds the arrays themselves. One on the board needs a signal `NAME_base`.
    pub fn finish(self, netlist: &mut Netlist, design: &Design) -> Masters {
        let mut masters = Masters::default();
        for (&array, &home) in &design.homes {
            let place = if home == Home::Board {
                format!("behind m_axi_gmem{}", masters.arrays.len())
            } else {
                "on the chip".into()
            };
            netlist.comment(&format!("The array {}, {place}.", plain(&design.kernel[array].name)));
            self.merge_stores(netlist, design, array);
            match home {
                Home::Chip(length) => on_chip(netlist, design, array, length),
                Home::Board => self.on_board(netlist, design, array, &mut masters),
            }
        }
        masters
    }

    /// No two stores to an array fall into the same cycle.
    fn merge_stores(&self, netlist: &mut Netlist, design: &Design, array: ArrayId) {
        let (name, element) = (name(design, array), element_bits(design, array));
        let stores = self.stores.get(&array).map_or(&[][..], Vec::as_slice);
        let padding = element - width(design.kernel[array].element);
        let chosen = |width: u32, of: &dyn Fn(&(Request, String)) -> String| match stores.split_last() {
            Some((last, others)) => {
                others.iter().map(|own| format!("{} ? {} : ", own.0.when, of(own))).collect::<String>() + &of(last)
            }
            None => literal(0, width),
        };
        let any: Vec<&str> = stores.iter().map(|store| store.0.when.as_str()).collect();
        let value = |store: &(Request, String)| {
            if padding > 0 { format!("{{{padding}'b0, {}}}", store.1) } else { store.1.clone() }
        };
        for (port, width, expression) in [
            ("store", 1, if any.is_empty() { "1'b0".to_owned() } else { format!("en && ({})", any.join(" || ")) }),
            ("store_offset", 32, chosen(32, &|store| store.0.offset.clone())),
            ("store_value", element, chosen(element, &value)),
        ] {
            netlist.wire(&format!("{name}_{port}"), width);
            netlist.assign(&format!("{name}_{port}"), &expression);
        }
    }

    fn on_board(&self, netlist: &mut Netlist, design: &Design, array: ArrayId, masters: &mut Masters) {
        let (name, bus, number) = (name(design, array), 8 * design.bus_bytes, masters.arrays.len());
        let (axi, own) = (|port: &str| format!("m_axi_gmem{number}_{port}"), |port: &str| format!("{name}_{port}"));
        for (port, is_driven, width) in AXI_SIGNALS {
            let width = if width > 0 { width as u32 } else { bus / width.unsigned_abs().max(1) };
            if is_driven {
                netlist.output(&axi(port), width);
            } else {
                netlist.input(&axi(port), width);
                netlist.may_be_unused(&axi(port));
            }
        }
        let size = format!("3'd{}", design.bus_bytes.ilog2());
        let constants =
            [("awid", "1'b0"), ("arid", "1'b0"), ("awsize", &size), ("arsize", &size), ("awburst", "2'b01")];
        let constants = constants.into_iter().chain([("arburst", "2'b01"), ("bready", "1'b1"), ("rready", "1'b1")]);
        constants.for_each(|(port, constant)| netlist.assign(&axi(port), constant));
        let caches = self.caches.get(&array).map_or(&[][..], Vec::as_slice);
        let all = |port: &str| {
            format!("{{{}}}", caches.iter().rev().map(|own| format!("{own}_{port}")).collect::<Vec<_>>().join(", "))
        };
        let side = |netlist: &mut Netlist,
                    module,
                    sizes: &[(&str, i64)],
                    inner: Vec<(&str, String)>,
                    outer: &[&'static str]| {
            let named: Vec<_> = inner.into_iter().chain(outer.iter().map(|&port| (port, axi(port)))).collect();
            let ports = named.iter().map(|(port, signal)| (*port, signal.as_str()));
            netlist.instance(
                module,
                sizes,
                &[("clk", "clk"), ("reset", "reset")].into_iter().chain(ports).collect::<Vec<_>>(),
            );
        };
        netlist.wire(&own("stored"), 1);
        if self.stores.contains_key(&array) {
            netlist.wire(&own("full"), 1);
            let flush =
                if caches.is_empty() { "finishing".to_owned() } else { format!("finishing || (|{})", all("wants")) };
            let mut inner: Vec<_> = ["base", "store", "full", "stored"].map(|port| (port, own(port))).into();
            inner.extend([("offset", own("store_offset")), ("value", own("store_value")), ("flush", flush)]);
            let sizes =
                [("ELEMENT", element_bits(design, array).into()), ("BUS", bus.into()), ("BURST_BITS", BURST_BITS)];
            let outer =
                ["awvalid", "awready", "awaddr", "awlen", "wvalid", "wready", "wdata", "wstrb", "wlast", "bvalid"];
            side(netlist, "lm_writer", &sizes, inner, &outer);
            masters.holds.push(own("full"));
        } else {
            netlist.assign(&own("stored"), "1'b1");
            ["awvalid", "awaddr", "awlen", "wvalid", "wdata", "wstrb", "wlast"]
                .iter()
                .for_each(|port| netlist.assign(&axi(port), "0"));
        }
        if caches.is_empty() {
            ["arvalid", "araddr", "arlen"].iter().for_each(|port| netlist.assign(&axi(port), "0"));
        } else {
            netlist.wire(&own("fill_word"), bus);
            netlist.assign(&own("fill_word"), &axi("rdata"));
            let inner = vec![
                ("base", own("base")),
                ("stored", own("stored")),
                ("wants", all("wants")),
                ("bursts", all("burst")),
                ("fill", all("fill")),
            ];
            let outer = ["arvalid", "arready", "araddr", "arlen", "rvalid", "rlast"];
            side(netlist, "lm_reader", &[("BUS", bus.into()), ("CACHES", caches.len() as i64)], inner, &outer);
        }
        masters.holds.extend(caches.iter().map(|cache| format!("{cache}_missing")));
        masters.stored.push(own("stored"));
        masters.arrays.push(array);
    }
}

fn on_chip(netlist: &mut Netlist, design: &Design, array: ArrayId, length: u32) {
    let (name, element, kernel) = (name(design, array), element_bits(design, array), &design.kernel);
    netlist.declare(format!("reg  [{}:0] {name}[0:{}];", element - 1, length - 1));
    let offset = format!("{name}_store_offset");
    netlist.on_edge(&format!("if ({name}_store) {name}[{}] <= {name}_store_value;", address(&offset, length)));
    netlist.may_be_unused(&offset);
    netlist.may_be_unused(&format!("{name}[0]"));
    if let Storage::Table(entries) = &kernel[array].storage {
        for (at, &entry) in entries.iter().enumerate() {
            let entry = kernel.values.evaluate(entry, &Known::default()).map_or(0, bits);
            netlist.statement(format!("initial {name}[{at}] = {};", literal(entry, element)));
        }
    }
}
