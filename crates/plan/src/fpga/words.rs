//! An FPGA's plan as it is reported.

use super::{Circuit, Part, Plan};
use crate::{Note, Place, Summary};
use loopmill_analysis::Analysis;
use loopmill_ir::{Span, Value};

impl Part {
    /// The index of the loop at which it begins.
    pub fn first_loop(self, analysis: &Analysis) -> Value {
        match self {
            Self::Stream { chain, .. } => analysis.chains[chain].first,
            Self::Loop(index) => index,
        }
    }

    pub fn span(self, analysis: &Analysis) -> Span {
        analysis.loops[&self.first_loop(analysis)].span
    }

    /// Its share of the kernel's work, in `Work::steps`.
    pub fn weight(self, analysis: &Analysis) -> f64 {
        let total = |index: &Value| analysis.loops[index].entries * analysis.loops[index].work.steps();
        match self {
            Self::Stream { chain, .. } if analysis.chains[chain].time.is_none() => {
                analysis.chains[chain].stages.iter().filter_map(|stage| stage.origin.as_ref()).map(total).sum()
            }
            Self::Stream { .. } => total(&self.first_loop(analysis)),
            Self::Loop(index) => total(&index) - inner_loops(analysis, index).map(total).sum::<f64>(),
        }
    }
}

fn inner_loops(analysis: &Analysis, index: Value) -> impl Iterator<Item = &Value> {
    analysis.loops.iter().filter(move |(_, facts)| facts.parent == Some(index)).map(|(inner, _)| inner)
}

impl Circuit {
    /// The sweeps of one pass.
    pub fn depth(&self, analysis: &Analysis) -> u32 {
        match self.part {
            Part::Stream { chain, steps, .. } => steps * analysis.chains[chain].sweeps() as u32,
            Part::Loop(_) => 1,
        }
    }

    fn strip(&self) -> Option<u32> {
        match self.part {
            Part::Stream { strip, .. } => strip,
            Part::Loop(_) => None,
        }
    }

    fn words(&self, analysis: &Analysis) -> String {
        let depth = self.depth(analysis);
        let shows_interval = self.interval > 1 || matches!(self.part, Part::Loop(_));
        let parts = [
            Some(if self.lanes == 1 { "1 lane".to_owned() } else { format!("{} lanes", self.lanes) }),
            (self.units > 1).then(|| format!("{} units", self.units)),
            (depth > 1).then(|| format!("{depth} sweeps a pass")),
            self.strip().map(|strip| format!("strips of {strip}")),
            shows_interval.then(|| format!("II {}", self.interval)),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    fn note(&self, analysis: &Analysis) -> Option<Note> {
        let text = match self.part {
            Part::Stream { .. } => format!("streamed through sliding windows: {}", self.words(analysis)),
            Part::Loop(index) if inner_loops(analysis, index).next().is_some() => return None,
            Part::Loop(_) => format!("pipelined: {}", self.words(analysis)),
        };
        Some(Note { span: self.part.span(analysis), text })
    }
}

impl Plan {
    pub fn summary(&self, analysis: &Analysis) -> Summary {
        let heaviest = self.circuits.iter().max_by(|a, b| a.part.weight(analysis).total_cmp(&b.part.weight(analysis)));
        let (place, place_words) = match self.place {
            Place::Chip => ("chip", "on chip"),
            Place::Dram => ("dram", "in DRAM"),
            Place::Host => ("host", "on the host"),
        };
        let strip = heaviest.and_then(Circuit::strip).map(|strip| ("strip", strip.to_string()));
        let mut notes: Vec<Note> = self.circuits.iter().filter_map(|circuit| circuit.note(analysis)).collect();
        if !self.on_chip.is_empty() {
            let names: Vec<&str> = self.on_chip.iter().map(|&array| analysis.kernel[array].name.as_str()).collect();
            notes.push(Note { span: analysis.kernel.span, text: format!("kept in block RAM: {}", names.join(", ")) });
        }
        let stalls = |circuit: &&Circuit| {
            let innermost = !matches!(circuit.part, Part::Loop(index) if inner_loops(analysis, index).next().is_some());
            innermost && circuit.interval > 1 && circuit.units == 1 && circuit.depth(analysis) == 1
        };
        Summary {
            lanes: heaviest.map_or(1, |circuit| circuit.lanes),
            depth: heaviest.map_or(1, |circuit| circuit.depth(analysis)),
            units: heaviest.map_or(1, |circuit| circuit.units),
            choices: strip.into_iter().chain([("place", place.to_owned())]).collect(),
            words: heaviest
                .map_or("no loops".to_owned(), |circuit| format!("{}, {place_words}", circuit.words(analysis))),
            notes,
            serial: self.circuits.iter().filter(stalls).map(|circuit| circuit.part.span(analysis)).collect(),
        }
    }
}
