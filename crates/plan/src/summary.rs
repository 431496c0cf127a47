//! A plan as it is reported.

use loopmill_ir::Span;

#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// These three describe the part of the kernel that does the most work.
    pub lanes: u32,
    pub depth: u32,
    pub units: u32,
    /// Its other choices, under their `--set` keys and in that form.
    pub choices: Vec<(&'static str, String)>,
    /// The plan in a few words, such as "16 lanes, 2 threads, 8 sweeps a pass".
    pub words: String,
    /// What was done with each loop.
    pub notes: Vec<Note>,
    /// The loops that run one trip after another with nothing in parallel inside or around them.
    pub serial: Vec<Span>,
}

#[derive(Clone, Debug)]
pub struct Note {
    pub span: Span,
    pub text: String,
}

/// As in "1 lane" and "4 lanes".
pub fn count(number: u32, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
