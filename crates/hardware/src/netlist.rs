//! One Verilog module as it is put together: its ports, signals, instances and registers.

use crate::Part;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

#[derive(Default)]
pub(crate) struct Netlist {
    ports: Vec<String>,
    declarations: Vec<String>,
    body: Vec<String>,
    /// What sets registers on every clock edge.
    clocked: Vec<String>,
    /// Signals of which some bits may lead nowhere.
    partly_used: BTreeSet<String>,
    /// How many instances it has of each.
    modules: BTreeMap<&'static str, usize>,
    parts: BTreeMap<Part, usize>,
    names: usize,
}

fn range(width: u32) -> String {
    if width == 1 { String::new() } else { format!("[{}:0] ", width - 1) }
}

/// Letters, digits and single underscores from a user's name, so that it is safe in code and comments.
pub fn plain(name: &str) -> String {
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    match words.join("_") {
        name if name.starts_with(|c: char| c.is_ascii_alphabetic()) => name,
        name => format!("v{name}"),
    }
}

impl Netlist {
    /// A name that nothing else has, and that is no keyword.
    pub fn fresh(&mut self, hint: &str) -> String {
        self.names += 1;
        format!("{}_{}", plain(hint), self.names)
    }

    pub fn input(&mut self, name: &str, width: u32) {
        self.ports.push(format!("input  wire {}{name}", range(width)));
    }

    pub fn output(&mut self, name: &str, width: u32) {
        self.ports.push(format!("output wire {}{name}", range(width)));
    }

    pub fn declare(&mut self, declaration: String) {
        self.declarations.push(declaration);
    }

    pub fn wire(&mut self, name: &str, width: u32) {
        self.declare(format!("wire {}{name};", range(width)));
    }

    pub fn register(&mut self, name: &str, width: u32) {
        self.count("register", &[("W", width.into())]);
        self.uncounted_register(name, width);
    }

    pub fn uncounted_register(&mut self, name: &str, width: u32) {
        self.declare(format!("reg  {}{name};", range(width)));
    }

    pub fn assign(&mut self, name: &str, expression: &str) {
        self.body.push(format!("assign {name} = {expression};"));
    }

    /// A new wire that carries `expression`.
    pub fn named(&mut self, hint: &str, width: u32, expression: &str) -> String {
        let name = self.fresh(hint);
        self.define(&name, width, expression);
        name
    }

    pub fn define(&mut self, name: &str, width: u32, expression: &str) {
        self.wire(name, width);
        self.assign(name, expression);
    }

    pub fn statement(&mut self, statement: String) {
        self.body.push(statement);
    }

    pub fn comment(&mut self, text: &str) {
        self.body.extend([String::new(), format!("// {text}")]);
    }

    /// `statement` on every clock edge. It must be all that sets its registers.
    pub fn on_edge(&mut self, statement: &str) {
        self.body.push(format!("always @(posedge clk) {statement}"));
    }

    /// A statement of the one block that several parts share; a later one overrules an earlier.
    pub fn on_shared_edge(&mut self, statement: String) {
        self.clocked.push(statement);
    }

    pub fn instance(&mut self, module: &'static str, parameters: &[(&'static str, i64)], ports: &[(&str, &str)]) {
        self.count(module, parameters);
        self.uncounted_instance(module, parameters, ports);
    }

    pub fn uncounted_instance(&mut self, module: &'static str, parameters: &[(&str, i64)], ports: &[(&str, &str)]) {
        let parameters: Vec<String> = parameters.iter().map(|(name, value)| format!(".{name}({value})")).collect();
        let parameters = if parameters.is_empty() { String::new() } else { format!(" #({})", parameters.join(", ")) };
        let ports: Vec<String> = ports.iter().map(|(port, signal)| format!(".{port}({signal})")).collect();
        let (name, rows) = (self.fresh(module.trim_start_matches("lm_")), ports.chunks(6).map(|row| row.join(", ")));
        self.body.push(format!("{module}{parameters} {name} ({});", rows.collect::<Vec<_>>().join(",\n        ")));
        *self.modules.entry(module).or_default() += 1;
    }

    /// Notes a [`Part`] of the circuit.
    pub fn count(&mut self, name: &'static str, parameters: &[(&'static str, i64)]) {
        *self.parts.entry(Part { name, parameters: parameters.to_vec() }).or_default() += 1;
    }

    pub fn parts(&self) -> Vec<(Part, usize)> {
        self.parts.clone().into_iter().collect()
    }

    pub fn may_be_unused(&mut self, signal: &str) {
        self.partly_used.insert(signal.to_owned());
    }

    pub fn modules(&self) -> &BTreeMap<&'static str, usize> {
        &self.modules
    }

    pub fn text(&self, name: &str, heading: &str) -> String {
        let mut text: String = heading.lines().map(|line| format!("// {line}\n").replace("// \n", "//\n")).collect();
        // Vitis requires the name `interrupt`.
        text +=
            &format!("module {name} (\n    /* verilator lint_off SYMRSVDWORD */\n    {}\n", self.ports.join(",\n    "));
        text += "    /* verilator lint_on SYMRSVDWORD */\n);\n";
        let clocked = self.clocked.iter().map(|statement| format!("    {statement}"));
        let shared = [String::new(), "always @(posedge clk) begin".to_owned()].into_iter().chain(clocked);
        let unused: Vec<&str> = self.partly_used.iter().map(String::as_str).collect();
        let unused: Vec<String> = unused.chunks(8).map(|row| row.join(", ")).collect();
        let last = ["end".to_owned(), format!("wire unused = &{{1'b0, {}}};", unused.join(",\n        "))];
        for line in self.declarations.iter().chain(&self.body).cloned().chain(shared).chain(last) {
            let _ = writeln!(text, "{}{line}", if line.is_empty() { "" } else { "    " });
        }
        text + "endmodule\n"
    }
}
