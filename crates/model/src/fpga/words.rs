//! A circuit's plan as it is reported.

use super::Built;
use super::cycles::limit_of;
use crate::Limit;
use loopmill_analysis::Analysis;
use loopmill_ir::Kernel;
use loopmill_lower::fpga::{Bound, Pipeline, Step};
use loopmill_plan::fpga::Stream;
use loopmill_plan::{Note, Place, Summary, count};

impl Built {
    pub fn summary(&self, analysis: &Analysis) -> Summary {
        let mut summary = Summary { lanes: 1, depth: 1, units: 1, words: "no loop".to_owned(), ..Summary::default() };
        let (mut place, mut busiest) = (self.plan.place, -1.0);
        self.design.walk(|step| match step {
            Step::Cascade(cascade) => {
                let (stream, words) = (cascade.stream, stream_words(analysis, cascade.stream));
                summary.notes.push(Note { span: cascade.span, text: format!("a stream with II = 1, of {words}") });
                if self.main == Some(stream.chain) {
                    (summary.lanes, summary.depth, summary.units) =
                        (stream.lanes, stream.depth(analysis), stream.units);
                    summary.choices.extend(stream.strip.map(|strip| ("strip", strip.to_string())));
                    (summary.words, busiest) = (format!("a stream of {words}"), f64::INFINITY);
                    place = if stream.on_chip { Place::Chip } else { place };
                }
            }
            Step::Pipeline(pipeline) => {
                let Pipeline { trip, interval, .. } = pipeline;
                summary.notes.push(Note { span: trip.span, text: pipeline_words(&self.design.kernel, pipeline) });
                summary.serial.extend((limit_of(pipeline.bound_by) == Limit::Recurrence).then_some(trip.span));
                let entries = analysis.loops.get(&trip.variables[0].current).map_or(1.0, |facts| facts.entries);
                let cycles = entries * trip.count.unwrap_or(1.0) * f64::from(*interval);
                if cycles > busiest {
                    (summary.words, busiest) = (format!("a pipeline with II = {interval}"), cycles);
                }
            }
            _ => {}
        });
        let (place, words) = match place {
            Place::Chip => ("chip", "on chip"),
            Place::Dram => ("dram", "in DRAM"),
            Place::Host => ("host", "on the host"),
        };
        summary.choices.push(("place", place.to_owned()));
        summary.words += &format!(", {words}");
        summary
    }
}

fn stream_words(analysis: &Analysis, stream: Stream) -> String {
    let depth = stream.depth(analysis);
    let parts = [
        Some(count(stream.lanes, "lane")),
        (stream.units > 1).then(|| count(stream.units, "unit")),
        (depth > 1).then(|| format!("{depth} sweeps a pass")),
        stream.strip.map(|strip| format!("strips of {strip}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn pipeline_words(kernel: &Kernel, pipeline: &Pipeline) -> String {
    let why = match pipeline.bound_by {
        Bound::Nothing => String::new(),
        Bound::Variable(leaf, at) => {
            let name = kernel.values.name(leaf).map_or("a value".to_owned(), |name| format!("`{name}`"));
            format!(": line {} needs {name} from the trip before", at.line)
        }
        Bound::Units => ": its operations share units, so that the circuit fits".to_owned(),
        Bound::Test => ": each trip decides whether another follows".to_owned(),
        Bound::Memory(array, at) => format!(": `{}` in line {} may meet an earlier trip", kernel[array].name, at.line),
        Bound::Port(array, at) => {
            format!(": `{}`, first in line {}, takes one store a cycle", kernel[array].name, at.line)
        }
    };
    let gathers = if pipeline.gathers.is_empty() { "" } else { ", with interleaved partial results" };
    format!("II = {}{gathers}{why}", pipeline.interval)
}
