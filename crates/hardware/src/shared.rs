//! Units on which several values take turns.

use crate::Part;
use crate::netlist::Netlist;
use crate::units::Unit;
use loopmill_ir::Value;

pub(crate) struct Shared {
    pub unit: Unit,
    /// Among those of its kind.
    pub number: u32,
    /// The signal with its results.
    pub name: String,
    /// Each value, with the cycle and the token at which its operands are taken.
    pub turns: Vec<(Value, u32, String)>,
    /// What each value's own unit would be.
    pub parts: Vec<Part>,
}

impl Shared {
    /// `operands` has each turn's, as expressions of so many bits.
    pub fn connect(&self, netlist: &mut Netlist, operands: &[Vec<(String, u32)>]) {
        netlist.comment(&format!("A unit that {} operations share.", self.turns.len()));
        let inputs: Vec<String> = (0..operands[0].len()).map(|port| self.input(netlist, operands, port)).collect();
        let inputs = ["a", "b", "c"].into_iter().zip(inputs.iter().map(String::as_str));
        let ports = [("clk", "clk"), ("en", "en")].into_iter().chain(inputs).chain([("y", &*self.name)]);
        netlist.uncounted_instance(self.unit.module, &self.unit.parameters, &ports.collect::<Vec<_>>());
    }

    fn input(&self, netlist: &mut Netlist, operands: &[Vec<(String, u32)>], port: usize) -> String {
        let mut sources: Vec<(&str, Vec<&str>)> = Vec::new();
        for ((source, _), (.., token)) in operands.iter().map(|own| &own[port]).zip(&self.turns) {
            match sources.iter_mut().find(|own| own.0 == source) {
                Some(own) => own.1.push(token),
                None => sources.push((source, vec![token])),
            }
        }
        let (name, width, (last, _)) = (netlist.fresh("operand"), operands[0][port].1, sources.remove(0));
        let choice = |(source, tokens): &(&str, Vec<&str>)| format!("{} ? {source} :\n        ", tokens.join(" || "));
        netlist.register(&name, width);
        netlist.on_edge(&format!("if (en) {name} <= {}{last};", sources.iter().map(choice).collect::<String>()));
        // A LUT chooses among more than two.
        netlist.count("choice", &[("W", (i64::from(width) * sources.len() as i64 + 1) / 2), ("CONSTANT", 0)]);
        name
    }

    /// It is as wide as any of its operations needs, and cheaper only if they all have a constant.
    pub fn part(&self) -> Option<Part> {
        self.parts.iter().cloned().reduce(|mut widest, other| {
            for (own, (name, size)) in widest.parameters.iter_mut().zip(other.parameters) {
                own.1 = if name == "CONSTANT" { 0 } else { own.1.max(size) };
            }
            widest
        })
    }
}
