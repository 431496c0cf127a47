//! The cycles of a circuit as it is built, before it is simulated; and its plan in words.

use crate::Limit;
use loopmill_analysis::Analysis;
use loopmill_device::Fpga;
use loopmill_ir::ArrayId;
use loopmill_lower::fpga::{Action, Bound, Cascade, Design, Effect, Home, Pipeline, Step};
use loopmill_plan::{Note, Summary, count};
use std::collections::{BTreeMap, BTreeSet};

/// What a miss takes beside the memory's own time: the request's way out, and the line's way in.
const MISS_CYCLES: f64 = 4.0;
/// Of a stream's bursts.
const BURST_WORDS: f64 = 16.0;
/// One master's bus.
const BUS_BYTES: std::ops::RangeInclusive<u32> = 16..=64;

/// A board's memory, in cycles of a small design's clock.
#[derive(Clone, Copy, Debug)]
pub struct Bus {
    pub bytes: u32,
    pub latency: f64,
    /// Of one channel.
    pub bytes_a_cycle: f64,
    /// A burst is taken to cost as much as one more of the memory's words.
    pub cycles_a_burst: f64,
}

#[derive(Clone, Debug)]
pub struct Prediction {
    /// `None` if some loop's trips depend on data.
    pub cycles: Option<u64>,
    pub limit: Limit,
    pub summary: Summary,
}

impl Bus {
    pub fn of(device: &Fpga) -> Self {
        let memory = &device.memory;
        let bytes_a_cycle = memory.bandwidth_gbs * 1e3 * memory.efficiency / f64::from(memory.channels) / device.mhz;
        Self {
            bytes: (bytes_a_cycle.min(1e6).ceil() as u32)
                .next_power_of_two()
                .clamp(*BUS_BYTES.start(), *BUS_BYTES.end()),
            latency: memory.latency_ns * device.mhz / 1e3,
            bytes_a_cycle,
            cycles_a_burst: f64::from(memory.word_bytes) / bytes_a_cycle,
        }
    }
}

struct Counter<'a> {
    analysis: &'a Analysis,
    design: &'a Design,
    bus: Bus,
    stored: BTreeSet<ArrayId>,
    cycles: BTreeMap<Limit, f64>,
    channels: f64,
    /// The most cycles of any part.
    busiest: f64,
    summary: Summary,
}

pub fn predict(analysis: &Analysis, design: &Design, device: &Fpga) -> Prediction {
    let mut stored = BTreeSet::new();
    let mut note_stores =
        |step: &Step| stored.extend(step.effects().iter().filter_map(|own| own.access().filter(|a| a.2).map(|a| a.0)));
    design.steps.iter().for_each(|step| step.walk(&mut note_stores));
    let (bus, summary) = (Bus::of(device), Summary { lanes: 1, depth: 1, units: 1, ..Summary::default() });
    let cycles =
        BTreeMap::from([(Limit::Latency, if stored.is_empty() { 2.0 } else { bus.latency + 2.0 * MISS_CYCLES })]);
    let mut counter = Counter {
        analysis,
        design,
        bus,
        stored,
        cycles,
        channels: device.memory.channels.into(),
        busiest: 0.0,
        summary,
    };
    counter.steps(&design.steps, 1.0);
    let Counter { cycles, mut summary, .. } = counter;
    match summary.notes.len() {
        0 => summary.words = "no loop".to_owned(),
        1 => {}
        parts => summary.words += &format!(", the busiest of {parts} parts"),
    }
    let limit = cycles.iter().max_by(|a, b| a.1.total_cmp(b.1)).map_or(Limit::Latency, |most| *most.0);
    let cycles = (!analysis.work.uncertain).then(|| cycles.values().sum::<f64>().round() as u64);
    Prediction { cycles, limit, summary }
}

impl Counter<'_> {
    fn add(&mut self, limit: Limit, cycles: f64) {
        *self.cycles.entry(limit).or_default() += cycles;
    }

    /// A branch that the sizes do not decide is counted as taken both ways.
    fn steps(&mut self, steps: &[Step], times: f64) {
        for step in steps {
            match step {
                Step::Straight(region) => {
                    self.add(Limit::Latency, times * f64::from(region.length));
                    region.effects.iter().for_each(|effect| self.misses(effect, times, 1.0));
                }
                Step::Pipeline(pipeline) => self.pipeline(pipeline, times),
                Step::Cascade(cascade) => self.cascade(cascade, times),
                Step::Loop { trip, test, body } => {
                    self.add(Limit::Latency, times * (trip.count.unwrap_or(1.0) + 1.0) * f64::from(test.length + 1));
                    self.steps(body, times * trip.count.unwrap_or(1.0));
                }
                Step::Branch { cond, arms, .. } => {
                    let decided = self.design.kernel.values.evaluate_int(*cond, &self.analysis.sizes.known);
                    for (arm, skipped) in arms.iter().zip([0, 1]) {
                        self.steps(arm, if decided == Some(skipped) { 0.0 } else { times });
                    }
                }
            }
        }
    }

    fn cascade(&mut self, cascade: &Cascade, times: f64) {
        let (kernel, known, bus) = (&self.design.kernel, &self.analysis.sizes.known, self.bus);
        let number = |value| kernel.values.evaluate_int(value, known).unwrap_or(0) as f64;
        // Each field has a channel, which its two directions share.
        let moving = cascade.transfers.iter().map(|transfer| {
            let flows = transfer.source.iter().chain(transfer.sink.iter().map(|sink| &sink.0));
            let words = flows.map(|flow| number(flow.count)).sum::<f64>()
                * kernel[transfer.array].element.bytes() as f64
                / f64::from(bus.bytes);
            words * (f64::from(bus.bytes) / bus.bytes_a_cycle + bus.cycles_a_burst / BURST_WORDS)
        });
        let (walking, moving) =
            (number(cascade.ends), moving.sum::<f64>() / self.channels.min(cascade.transfers.len() as f64));
        let cycles = times * walking.max(moving);
        self.add(if moving > walking { Limit::Bandwidth } else { Limit::Compute }, cycles);
        self.add(Limit::Latency, times * 2.0 * (bus.latency + BURST_WORDS));
        let words = format!("a stream of {}, {} a pass", count(cascade.lanes, "lane"), count(cascade.depth, "sweep"));
        self.summary.notes.push(Note { span: cascade.span, text: words.clone() });
        self.weigh(cycles, (cascade.lanes, cascade.depth), words);
    }

    fn weigh(&mut self, cycles: f64, (lanes, depth): (u32, u32), words: String) {
        if cycles >= self.busiest {
            (self.busiest, self.summary.lanes, self.summary.depth, self.summary.words) = (cycles, lanes, depth, words);
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline, times: f64) {
        let (kernel, trips, interval) = (&self.design.kernel, pipeline.trip.count.unwrap_or(1.0), pipeline.interval);
        let (limit, why) = match pipeline.bound_by {
            Bound::Nothing => (Limit::Compute, String::new()),
            Bound::Variable(leaf) => {
                let name = kernel.values.name(leaf).unwrap_or_default();
                (Limit::Recurrence, format!(": each trip needs `{name}` from the one before"))
            }
            Bound::Test => (Limit::Recurrence, ": each trip decides whether another follows".to_owned()),
            Bound::Memory(array, at) => {
                (Limit::Recurrence, format!(": `{}` in line {} may meet an earlier trip", kernel[array].name, at.line))
            }
            Bound::Port(array, at) => (
                Limit::Bandwidth,
                format!(": `{}`, first in line {}, takes one store a cycle", kernel[array].name, at.line),
            ),
        };
        let (span, cycles) = (pipeline.trip.span, times * trips * f64::from(interval));
        self.summary.notes.push(Note { span, text: format!("II = {interval}{why}") });
        self.summary.serial.extend((limit == Limit::Recurrence).then_some(span));
        self.weigh(cycles, (1, 1), format!("a pipeline with II = {interval}"));
        self.add(limit, cycles);
        self.add(Limit::Latency, times * f64::from(1 + pipeline.drain()));
        pipeline.region.effects.iter().for_each(|effect| self.misses(effect, times, trips));
    }

    /// Of a load that is made in `trips` consecutive trips, so many `times`.
    fn misses(&mut self, effect: &Effect, times: f64, trips: f64) {
        let Action::Load { array, cache, .. } = effect.action else { return };
        let (kernel, bus) = (&self.design.kernel, self.bus);
        let element = kernel[array].element.bytes() as f64;
        let bytes = kernel.length(array, &self.analysis.sizes.known).unwrap_or(0) as f64 * element;
        let line = f64::from(cache.beats * bus.bytes);
        let (limit, misses) = match () {
            () if self.design.homes[&array] != Home::Board => return,
            () if bytes <= line * f64::from(cache.lines) => (Limit::Latency, (bytes / line).ceil().min(times * trips)),
            () if cache.lines == 2 => (Limit::Bandwidth, (times * trips * element / line).ceil()),
            () => (Limit::IrregularAccess, times * trips * (1.0 - line * f64::from(cache.lines) / bytes)),
        };
        let burst = bus.latency + bus.cycles_a_burst + (line / bus.bytes_a_cycle).max(cache.beats.into()) + MISS_CYCLES;
        let waits_for_stores = self.stored.contains(&array) && limit != Limit::Latency;
        self.add(limit, misses * burst * if waits_for_stores { 1.5 } else { 1.0 });
    }
}
