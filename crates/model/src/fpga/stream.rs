//! A chain as a stream: the grid passes in row-major order through one copy of the stages for each time step of a pass.
//!
//! A stage can start a cell once its furthest tap has arrived, so it lags behind its input. Every field that it reads,
//! or that a later stage needs, waits in a line buffer for as long. Strips shorten the lines, and recompute halos.

use super::Cost;
use super::datapath::{Datapath, area_of, logic, operator};
use super::memory::{Storage, Traffic};
use crate::Limit;
use loopmill_analysis::{Chain, OpKind, Stage, Tap};
use loopmill_device::Resources;
use loopmill_ir::{Access, Stmt, Value};
use loopmill_plan::fpga::{Circuit, Part, is_streamed};
use std::collections::BTreeSet;

/// The counters and border tests of one stage, for each axis.
const CONTROL_LUTS: f64 = 120.0;

pub(super) struct Stream<'a> {
    storage: &'a Storage<'a>,
    chain: &'a Chain,
    /// The box that is streamed, with the border that the stages only read.
    pub extents: Vec<f64>,
    pub time_steps: f64,
    pub interval: u32,
    /// How often the chain runs.
    entries: f64,
    /// For each axis: the cells, on both sides together, that one time step spoils at a cut.
    halos: Vec<f64>,
    stages: Vec<StageFacts>,
    flows: Vec<Flow>,
}

struct StageFacts {
    /// Of one lane.
    area: Resources,
    latency: f64,
    /// One for each streamed field that it reads.
    windows: Vec<Window>,
    /// The streamed fields that are still needed after it, in their present version.
    passing: Vec<usize>,
}

struct Window {
    field: usize,
    /// The corners of each tap's reach, as offsets from the cell.
    corners: BTreeSet<Vec<i64>>,
}

/// How a streamed field meets memory.
struct Flow {
    field: usize,
    read: Reads,
    /// Every pass writes it, as the next one reads it.
    carried: bool,
    /// The last pass writes it.
    kept: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Reads {
    Never,
    EachPass,
    /// Each time step has a part of the array to itself.
    EachStep,
}

impl<'a> Stream<'a> {
    /// `None` if the sizes do not tell the grid's extents.
    pub fn of(storage: &'a Storage<'a>, chain: usize, ordered: bool) -> Option<Self> {
        let analysis = storage.analysis;
        let (chain, values, known) = (&analysis.chains[chain], &analysis.kernel.values, &analysis.sizes.known);
        let reach_of = |stage: &Stage, axis: usize| {
            let reaches = stage.taps.iter().filter_map(|tap| tap.reach[axis]);
            let (lo, hi) = reaches.fold((0, 0), |(lo, hi), reach| (reach.lo.min(lo), reach.hi.max(hi)));
            hi as f64 - lo as f64
        };
        let extent = |axis| {
            let (start, end) = chain.range(axis, values, known)?;
            let border = chain.stages.iter().map(|stage| reach_of(stage, axis)).fold(0.0, f64::max);
            Some((end as f64 - start as f64).max(0.0) + border)
        };
        let streamed = || (0..chain.fields.len()).filter(|&field| is_streamed(chain, field));
        let interval = chain.stages.iter().map(|stage| interval(storage, chain, stage, ordered)).fold(1.0, f64::max);
        Some(Self {
            storage,
            chain,
            extents: (0..chain.rank).map(extent).collect::<Option<_>>()?,
            time_steps: chain.steps(values, known)? as f64,
            interval: interval.ceil() as u32,
            entries: analysis.loops[&chain.first].entries,
            halos: (0..chain.rank).map(|axis| chain.stages.iter().map(|stage| reach_of(stage, axis)).sum()).collect(),
            stages: (0..chain.stages.len()).map(|stage| StageFacts::of(storage, chain, stage)).collect(),
            flows: streamed().map(|field| Flow::of(chain, field)).collect(),
        })
    }

    pub fn cost(&self, circuit: &Circuit) -> Cost {
        let Part::Stream { steps, strip, .. } = circuit.part else { return Cost::default() };
        let (lanes, units, steps) = (f64::from(circuit.lanes), f64::from(circuit.units), f64::from(steps));
        let (block, blocks) = self.block(steps, strip, units);
        let cells: f64 = block.iter().product();
        let passes = (self.time_steps / steps).ceil();
        let starts = self.entries * passes * blocks / units;
        let interval = f64::from(self.interval);

        let lags: Vec<f64> = self.stages.iter().map(|stage| stage.lag(&block)).collect();
        let latency: f64 = self.stages.iter().map(|stage| stage.latency).sum();
        // The cascade drains between passes, as the next reads what this one writes. Strips follow each other closely.
        let drain = steps * (lags.iter().sum::<f64>() / lanes * interval + latency) + self.storage.board_latency();
        let mut cost = Cost {
            cycles: starts * (cells / lanes).ceil() * interval,
            fill_cycles: self.entries * passes * drain,
            area: self.cascade_area(&block, &lags, lanes, steps) * units,
            stall: (self.interval > 1).then_some(Limit::Recurrence),
            ..Cost::default()
        };

        let (mut streams, mut width) = (0.0, 0.0);
        for flow in &self.flows {
            let array = self.chain.fields[flow.field].array;
            let bytes = self.storage.element_bytes(array);
            let (readers, reads) = match flow.read {
                Reads::Never => (0.0, 0.0),
                Reads::EachPass => (1.0, passes),
                Reads::EachStep => (steps, self.time_steps),
            };
            if self.storage.on_chip.contains(&array) {
                cost.area += self.storage.extra_banks(array, readers.max(1.0) * lanes * units * bytes);
                continue;
            }
            let writes = if flow.carried { passes } else { passes.min(f64::from(flow.kept)) };
            let moved = reads * cells * blocks + writes * self.extents.iter().product::<f64>();
            cost.traffic = Traffic { bytes: cost.traffic.bytes + self.entries * moved * bytes, scattered: 0.0 };
            streams += (readers + f64::from(flow.kept || flow.carried)) * units;
            width += (readers + f64::from(flow.carried || (flow.kept && passes <= 1.0))) * lanes * units * bytes;
        }
        Cost { ports: self.storage.ports(streams, width / interval), ..cost }
    }

    /// The extents of what is streamed at a stretch, with its halos, and how many such blocks cover the grid.
    fn block(&self, steps: f64, strip: Option<u32>, units: f64) -> (Vec<f64>, f64) {
        let cuts = |axis: usize| match strip {
            _ if axis == 0 => units,
            Some(strip) => (self.extents[axis] / f64::from(strip)).ceil().max(1.0),
            None => 1.0,
        };
        let extent = |axis: usize| {
            // A periodic axis is cut open, and streamed with the cells beyond its ends.
            let is_cut = cuts(axis) > 1.0 || self.chain.periods[axis].is_some();
            (self.extents[axis] / cuts(axis)).ceil() + if is_cut { self.halos[axis] * steps } else { 0.0 }
        };
        ((0..self.chain.rank).map(extent).collect(), (0..self.chain.rank).map(cuts).product())
    }

    fn cascade_area(&self, block: &[f64], lags: &[f64], lanes: f64, steps: f64) -> Resources {
        let width = |field: usize| lanes * self.storage.element_bytes(self.chain.fields[field].array);
        let mut area = Resources::default();
        for (position, (stage, &lag)) in self.stages.iter().zip(lags).enumerate() {
            area += (stage.area * lanes + logic(CONTROL_LUTS * block.len() as f64)) * steps;
            for window in &stage.windows {
                area += window.area(self.storage, block, lanes, width(window.field)) * steps;
            }
            for &field in &stage.passing {
                let ahead = stage.windows.iter().find(|window| window.field == field).map(|window| window.ahead(block));
                let cycles = (lag - ahead.unwrap_or(0.0)) / lanes + stage.latency;
                // The first copy fetches what is only read as late as it needs it.
                let copies = if position == 0 && !self.chain.is_written(field) { steps - 1.0 } else { steps };
                area += self.storage.delay_line(cycles, width(field)) * copies;
            }
        }
        area
    }
}

impl StageFacts {
    fn of(storage: &Storage, chain: &Chain, position: usize) -> Self {
        let stage = &chain.stages[position];
        let path = datapath(storage, stage);
        let (mut area, mut windows) = (path.area(), Vec::<Window>::new());
        for tap in stage.taps.iter().filter(|tap| !tap.is_store()) {
            let array = chain.fields[tap.field].array;
            if !is_streamed(chain, tap.field) {
                // Each lane has its own copy of a table.
                area += storage.ram(storage.array_bytes(array), 1.0);
                continue;
            }
            let (lo, hi): (Vec<i64>, Vec<i64>) = tap.reach.iter().flatten().map(|reach| (reach.lo, reach.hi)).unzip();
            if lo != hi {
                area += area_of(operator(storage.device, OpKind::Logic, storage.analysis.kernel[array].element));
            }
            match windows.iter_mut().find(|window| window.field == tap.field) {
                Some(window) => window.corners.extend([lo, hi]),
                None => windows.push(Window { field: tap.field, corners: [lo, hi].into() }),
            }
        }
        // A reduction adds the lanes' results in a tree, and keeps as many partial sums as its adder has stages.
        area += stage
            .reductions
            .iter()
            .fold(Resources::default(), |sum, (_, fold)| sum + logic(8.0 * fold.ty.bytes() as f64));
        let passes_by = |&field: &usize| {
            let replaced = chain.writes(position, field) && covers_grid(stage);
            is_streamed(chain, field) && !replaced && is_read_next(chain, position + 1, field)
        };
        let passing = (0..chain.fields.len()).filter(passes_by).collect();
        Self { area, latency: path.latency(&|_| 0.0), windows, passing }
    }

    /// The cells that must arrive before the first can start.
    fn lag(&self, block: &[f64]) -> f64 {
        self.windows.iter().map(|window| window.ahead(block)).fold(0.0, f64::max)
    }
}

impl Window {
    /// The taps as distances along the stream, in rising order.
    fn offsets(&self, block: &[f64]) -> Vec<f64> {
        let flat = |corner: &Vec<i64>| corner.iter().zip(block).fold(0.0, |sum, (&offset, n)| sum * n + offset as f64);
        let mut offsets: Vec<f64> = self.corners.iter().map(flat).collect();
        offsets.sort_by(f64::total_cmp);
        offsets
    }

    fn ahead(&self, block: &[f64]) -> f64 {
        self.offsets(block).last().map_or(0.0, |offset| offset.max(0.0))
    }

    /// Neighbouring taps share registers; a line buffer bridges each longer gap.
    fn area(&self, storage: &Storage, block: &[f64], lanes: f64, width: f64) -> Resources {
        let registers = Resources { ff: 8.0 * width, ..Resources::default() };
        let gap = |pair: &[f64]| match (pair[1] - pair[0]) / lanes {
            cycles if cycles <= 1.0 => registers * cycles,
            cycles => registers + storage.delay_line(cycles, width),
        };
        self.offsets(block).windows(2).map(gap).fold(registers, |sum, area| sum + area)
    }
}

impl Flow {
    fn of(chain: &Chain, position: usize) -> Self {
        let field = &chain.fields[position];
        let (needed, written) = (is_read_next(chain, 0, position), chain.is_written(position));
        let moves = field.axes.iter().zip(&field.component).any(|(axis, at)| axis.is_none() && at.is_none());
        let read = match (needed, moves) {
            (false, _) => Reads::Never,
            (true, false) => Reads::EachPass,
            (true, true) => Reads::EachStep,
        };
        Self {
            field: position,
            read,
            carried: written && needed,
            kept: written && !chain.locals.contains(&field.array),
        }
    }
}

/// Whether its stores leave nothing of the version before but a border.
fn covers_grid(stage: &Stage) -> bool {
    let whole = stage.is_sweep() || stage.copies().is_some();
    whole && !stage.taps.iter().any(|tap| tap.is_store() && tap.conditional)
}

/// Whether, from the stage `from` on, `field` is read before it is replaced.
fn is_read_next(chain: &Chain, from: usize, field: usize) -> bool {
    let again = if chain.time.is_some() { from } else { 0 };
    let fate = |position: usize| {
        let stage = &chain.stages[position];
        let first = stage.taps.iter().find(|tap| tap.field == field && (!tap.is_store() || covers_grid(stage)));
        first.map(|tap| !tap.is_store())
    };
    (from..chain.stages.len()).chain(0..again).find_map(fate).unwrap_or(false)
}

fn datapath<'a>(storage: &Storage<'a>, stage: &'a Stage) -> Datapath<'a> {
    let indices = stage.frames().into_iter().filter_map(|frame| frame.index());
    let inputs = indices.chain(stage.reductions.iter().map(|(carried, _)| carried.current));
    let results = stage.reductions.iter().map(|(carried, _)| carried.next);
    Datapath::new(storage.device, &storage.analysis.kernel.values, &stage.body, inputs, results)
}

/// The cycles between cells that an ordered reduction, or a result handed on within the row, demands.
fn interval(storage: &Storage, chain: &Chain, stage: &Stage, ordered: bool) -> f64 {
    let (path, at_once) = (datapath(storage, stage), |_: &Access| 0.0);
    let in_order = stage.reductions.iter().filter(|(_, fold)| fold.reordered(ordered).is_none());
    let folding = path.recurrence(&in_order.map(|(carried, _)| *carried).collect::<Vec<_>>(), &at_once);
    let stored = path.statements.iter().filter_map(|stmt| match stmt {
        Stmt::Store { value, .. } => Some(*value),
        _ => None,
    });
    let stored: Vec<Value> = stored.collect();
    let overwritten = |tap: &Tap| {
        stage.taps.iter().any(|store| store.is_store() && chain.fields[store.field].overlaps(&chain.fields[tap.field]))
    };
    let waits = |tap: &Tap| {
        let (last, outer) = tap.reach.split_last()?;
        let in_row = outer.iter().flatten().all(|reach| reach.lo <= 0 && 0 <= reach.hi);
        let back = last.filter(|reach| in_row && reach.lo < 0 && !stage.parallel && overwritten(tap))?;
        Some(path.delay(&[tap.loaded?], &stored, &at_once)? / back.hi.min(-1).abs() as f64)
    };
    stage.taps.iter().filter_map(waits).fold(folding, f64::max)
}
