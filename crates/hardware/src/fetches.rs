//! Loads with many reads in flight. Those of one array share a master that only reads.

use crate::arrays::{Request, element_bits, name};
use crate::masters::{Master, Masters};
use crate::netlist::{Netlist, plain};
use loopmill_ir::ArrayId;
use loopmill_lower::fpga::{Cache, Design};
use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct Fetches {
    /// For each array, the prefix of each load's signals.
    loads: BTreeMap<ArrayId, Vec<String>>,
    /// The token at which the loads that are being added forget their lines, if their array may have changed.
    pub forget: Option<String>,
}

impl Fetches {
    /// Gives the signal that carries the element `cache.cycles` later.
    pub fn load(
        &mut self,
        netlist: &mut Netlist,
        design: &Design,
        array: ArrayId,
        of: Request,
        cache: Cache,
    ) -> String {
        let (own, element) = (netlist.fresh(&design.kernel[array].name), element_bits(design, array));
        let signals = [("missing", 1), ("is_idle", 1), ("wants", 1), ("burst", 40), ("asked", 1), ("fill", 1)];
        let named = signals.map(|(port, _)| (port, format!("{own}_{port}")));
        named.iter().zip(signals).for_each(|((_, signal), (_, width))| netlist.wire(signal, width));
        netlist.wire(&own, element);
        let (word, forget) = (format!("{}_fetched", name(design, array)), self.forget.as_deref().unwrap_or("1'b0"));
        let mut ports = vec![("clk", "clk"), ("en", "en"), ("clear", "clear"), ("forget", forget), ("load", &of.when)];
        ports.extend([("offset", &*of.offset), ("element", &own), ("fill_word", &word)]);
        ports.extend(named.iter().map(|(port, signal)| (*port, signal.as_str())));
        let sizes = [
            ("ELEMENT", element),
            ("BUS", 8 * design.bus_bytes),
            ("BEAT_BITS", cache.beats.ilog2()),
            ("LINE_BITS", cache.lines.ilog2()),
            ("CYCLES", cache.cycles),
        ];
        netlist.instance("lm_fetch", &sizes.map(|(name, size)| (name, size.into())), &ports);
        self.loads.entry(array).or_default().push(own.clone());
        own
    }

    pub fn finish(self, netlist: &mut Netlist, design: &Design, masters: &mut Masters) {
        for (array, loads) in self.loads {
            netlist.comment(&format!("What is fetched ahead of {}.", plain(&design.kernel[array].name)));
            let (name, bus, master) =
                (name(design, array), 8 * design.bus_bytes, masters.add(netlist, design, vec![array]));
            let each = |port: &str| loads.iter().rev().map(|own| format!("{own}_{port}")).collect::<Vec<_>>();
            let all = |port: &str| format!("{{{}}}", each(port).join(", "));
            netlist.wire(&format!("{name}_fetched"), bus);
            netlist.assign(&format!("{name}_fetched"), &master.signal("rdata"));
            let mut inner = vec![("base", format!("{name}_base")), ("bursts", all("burst"))];
            inner.extend(["wants", "asked", "fill"].map(|port| (port, all(port))));
            master.connect(
                netlist,
                "lm_requests",
                &[("BUS", bus.into()), ("LOADS", loads.len() as i64)],
                inner,
                &Master::LINES,
            );
            master.tie_off(netlist, true, false);
            masters.holds.extend(each("missing"));
            masters.stored.extend(each("is_idle"));
        }
    }
}
