//! Arrays in block RAM, and those behind AXI4 masters with a cache for each load.

use crate::datapath::{bits, literal, width};
use crate::fetches::Fetches;
use crate::masters::{Master, Masters};
use crate::netlist::{Netlist, plain};
use loopmill_ir::{ArrayId, Known, Storage, Type};
use loopmill_lower::fpga::{Cache, Design, Home};
use std::collections::BTreeMap;

/// The longest write burst, which must not exceed 4 KiB.
const BURST_BITS: i64 = 4;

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
    /// Tokens at which all stores must leave, and those at which all caches must forget.
    pub flushes: Vec<String>,
    pub stale: Vec<String>,
    pub fetches: Fetches,
}

pub(crate) fn name(design: &Design, array: ArrayId) -> String {
    format!("{}_a{}", plain(&design.kernel[array].name), array.0)
}

pub(crate) fn element_bits(design: &Design, array: ArrayId) -> u32 {
    8 * design.kernel[array].element.bytes() as u32
}

fn address(offset: &str, length: u32) -> String {
    format!("{offset}[{}:0]", (length - 1).ilog2())
}

impl Arrays {
    /// Gives the signal that carries the element `cache.cycles` later.
    pub fn load(
        &mut self,
        netlist: &mut Netlist,
        design: &Design,
        array: ArrayId,
        of: Request,
        cache: Cache,
    ) -> String {
        let own = match cache.fetches_ahead() {
            true => self.fetches.load(netlist, design, array, of, cache),
            false => self.load_at_once(netlist, design, array, of, cache),
        };
        match design.kernel[array].element {
            Type::Bool => netlist.named("truth", 1, &format!("|{own}")),
            _ => own,
        }
    }

    fn load_at_once(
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
                vec![("clk", "clk"), ("en", "en"), ("clear", "stale"), ("load", &of.when), ("offset", &of.offset)];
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
        own
    }

    pub fn store(&mut self, array: ArrayId, request: Request, value: String) {
        self.stores.entry(array).or_default().push((request, value));
    }

    /// Adds the arrays that loads and stores have named. One on the board needs a signal `NAME_base`.
    pub fn finish(self, netlist: &mut Netlist, design: &Design, masters: &mut Masters) {
        let any =
            |first: &str, others: &[String]| others.iter().fold(first.to_owned(), |any, own| format!("{any} || {own}"));
        for (name, expression) in [("flushes", any("finishing", &self.flushes)), ("stale", any("clear", &self.stale))] {
            netlist.wire(name, 1);
            netlist.assign(name, &expression);
            netlist.may_be_unused(name);
        }
        for (&array, &home) in &design.homes {
            if home == Home::Board && !self.caches.contains_key(&array) && !self.stores.contains_key(&array) {
                continue;
            }
            netlist.comment(&format!("The array {}.", plain(&design.kernel[array].name)));
            self.merge_stores(netlist, design, array);
            match home {
                Home::Chip(length) => on_chip(netlist, design, array, length),
                Home::Board => self.on_board(netlist, design, array, masters),
            }
        }
        self.fetches.finish(netlist, design, masters);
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
        let (name, bus, master) =
            (name(design, array), 8 * design.bus_bytes, masters.add(netlist, design, vec![array]));
        let own = |port: &str| format!("{name}_{port}");
        let (caches, is_stored) =
            (self.caches.get(&array).map_or(&[][..], Vec::as_slice), self.stores.contains_key(&array));
        let all = |port: &str| {
            format!("{{{}}}", caches.iter().rev().map(|own| format!("{own}_{port}")).collect::<Vec<_>>().join(", "))
        };
        netlist.wire(&own("stored"), 1);
        if is_stored {
            netlist.wire(&own("full"), 1);
            let flush =
                if caches.is_empty() { "flushes".to_owned() } else { format!("flushes || (|{})", all("wants")) };
            let mut inner: Vec<_> = ["base", "store", "full", "stored"].map(|port| (port, own(port))).into();
            inner.extend([("offset", own("store_offset")), ("value", own("store_value")), ("flush", flush)]);
            let sizes =
                [("ELEMENT", element_bits(design, array).into()), ("BUS", bus.into()), ("BURST_BITS", BURST_BITS)];
            master.connect(netlist, "lm_writer", &sizes, inner, &Master::WRITES);
            masters.holds.push(own("full"));
        } else {
            netlist.assign(&own("stored"), "1'b1");
        }
        if !caches.is_empty() {
            netlist.wire(&own("fill_word"), bus);
            netlist.assign(&own("fill_word"), &master.signal("rdata"));
            let mut inner: Vec<_> = ["base", "stored"].map(|port| (port, own(port))).into();
            inner.extend([("wants", all("wants")), ("bursts", all("burst")), ("fill", all("fill"))]);
            master.connect(
                netlist,
                "lm_reader",
                &[("BUS", bus.into()), ("CACHES", caches.len() as i64)],
                inner,
                &Master::LINES,
            );
        }
        master.tie_off(netlist, !caches.is_empty(), is_stored);
        masters.holds.extend(caches.iter().map(|cache| format!("{cache}_missing")));
        masters.stored.push(own("stored"));
    }
}

fn on_chip(netlist: &mut Netlist, design: &Design, array: ArrayId, length: u32) {
    let (name, element, kernel) = (name(design, array), element_bits(design, array), &design.kernel);
    netlist.declare(format!("reg  [{}:0] {name}[0:{}];", element - 1, length - 1));
    netlist.count("memory", &[("WIDTH", element.into()), ("WORDS", length.into())]);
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
