//! The way of an array's stores to its masters.

use crate::arrays::{Request, element_bits, name};
use crate::datapath::{literal, width};
use crate::masters::{Master, Masters};
use crate::netlist::Netlist;
use loopmill_ir::ArrayId;
use loopmill_lower::fpga::{Design, WRITERS_A_MASTER};

/// A writer's queue holds two bursts, or eight if it must wait for others.
const QUEUE_BITS: [i64; 2] = [5, 7];

pub(crate) type Store = (Request, String);

/// Defines `PREFIX_store`, with its offset and value. No two of the `stores` fall into the same cycle.
pub(crate) fn choose(netlist: &mut Netlist, design: &Design, array: ArrayId, prefix: &str, stores: &[Store]) {
    let element = element_bits(design, array);
    let padding = element - width(design.kernel[array].element);
    let chosen = |width: u32, of: &dyn Fn(&Store) -> String| match stores.split_last() {
        Some((last, others)) => {
            others.iter().map(|own| format!("{} ? {} : ", own.0.when, of(own))).collect::<String>() + &of(last)
        }
        None => literal(0, width),
    };
    let any: Vec<&str> = stores.iter().map(|store| store.0.when.as_str()).collect();
    let value = |store: &Store| if padding > 0 { format!("{{{padding}'b0, {}}}", store.1) } else { store.1.clone() };
    for (port, width, expression) in [
        ("store", 1, if any.is_empty() { "1'b0".to_owned() } else { format!("en && ({})", any.join(" || ")) }),
        ("store_offset", 32, chosen(32, &|store| store.0.offset.clone())),
        ("store_value", element, chosen(element, &value)),
    ] {
        netlist.define(&format!("{prefix}_{port}"), width, &expression);
    }
}

/// Adds a writer for each list of `stores`, the first ones on `first`. That of the first list is chosen already.
/// Gives an expression that says whether memory has all that they were given.
pub(crate) fn connect(
    netlist: &mut Netlist,
    design: &Design,
    array: ArrayId,
    stores: &[Vec<Store>],
    flush: &str,
    (first, masters): (Master, &mut Masters),
) -> String {
    let (name, bus, is_merged) = (name(design, array), 8 * design.bus_bytes, stores.len() > 1);
    let prefix = |number: usize| if number == 0 { name.clone() } else { format!("{name}_w{number}") };
    let sizes = [
        ("ELEMENT", element_bits(design, array).into()),
        ("BUS", bus.into()),
        ("BURST_BITS", design.burst_words.ilog2().into()),
        ("QUEUE_BITS", QUEUE_BITS[usize::from(is_merged)]),
    ];
    for (number, own) in stores.iter().enumerate() {
        let signal = |port: &str| format!("{}_{port}", prefix(number));
        if number > 0 {
            choose(netlist, design, array, &prefix(number), own);
        }
        ["full", "stored"].iter().for_each(|port| netlist.wire(&signal(port), 1));
        masters.holds.push(signal("full"));
        let mut inner: Vec<_> = ["store", "full", "stored"].map(|port| (port, signal(port))).into();
        inner.extend([("offset", signal("store_offset")), ("value", signal("store_value"))]);
        inner.extend([("base", format!("{name}_base")), ("flush", flush.to_owned())]);
        if is_merged {
            Master::WRITES.iter().for_each(|port| netlist.wire(&signal(port), Master::width(port, design)));
            inner.extend(Master::WRITES.map(|port| (port, signal(port))));
        }
        first.connect(netlist, "lm_writer", &sizes, inner, if is_merged { &[] } else { &Master::WRITES });
    }
    let count = if is_merged { stores.len().div_ceil(WRITERS_A_MASTER) } else { 0 };
    for turn in 0..count {
        let master = if turn == 0 { first } else { masters.add(netlist, design, vec![array]) };
        let numbers: Vec<usize> = (turn..stores.len()).step_by(count).rev().collect();
        let all = |port: &str| numbers.iter().map(|&own| format!("{}_{port}", prefix(own))).collect::<Vec<_>>();
        let ports = Master::WRITES.map(|port| (format!("each_{port}"), format!("{{{}}}", all(port).join(", "))));
        let inner = ports.iter().map(|(port, signals)| (port.as_str(), signals.clone())).collect();
        let sizes = [("BUS", bus.into()), ("WRITERS", numbers.len() as i64)];
        master.connect(netlist, "lm_merge", &sizes, inner, &Master::WRITES);
        master.tie_off(netlist, turn == 0, true);
    }
    (0..stores.len()).fold("1'b1".to_owned(), |all, number| format!("{all} && {}_stored", prefix(number)))
}
