//! A GPU plan in words.

use super::stream::Stream;
use super::wave::{Front, WaveCell};
use super::{Blocking, Gathering, Nest, Over, Plan, Resident, Scatter, Spread, WARP, Wave};
use crate::{Note, Summary, count};
use loopmill_analysis::Analysis;
use loopmill_ir::{Loop, Span, Stmt};

struct Reporter<'a> {
    plan: &'a Plan,
    analysis: &'a Analysis,
    notes: Vec<Note>,
    serial: Vec<Span>,
    /// The part with the most work so far.
    busiest: (f64, Summary),
    is_resident: bool,
}

impl Plan {
    pub fn summary(&self, analysis: &Analysis) -> Summary {
        let (analysis, busiest) = (self.subject(analysis), (0.0, unstreamed(1, 1, "one thread".to_owned())));
        let notes = self.rewritten.iter().flat_map(|rewritten| rewritten.notes.clone()).collect();
        let mut reporter = Reporter { plan: self, analysis, notes, serial: Vec::new(), busiest, is_resident: false };
        if let Some(&resident) = self.resident.get(&None) {
            reporter.enter_resident(analysis.kernel.span, resident);
        }
        reporter.block(&analysis.kernel.body, false);
        if self.has_reciprocals(analysis) {
            let text = "floats are divided and rooted by way of reciprocals".to_owned();
            reporter.notes.push(Note { span: analysis.kernel.span, text });
        }
        let mut summary = Summary { notes: reporter.notes, serial: reporter.serial, ..reporter.busiest.1 };
        let techniques = self.rewritten.iter().flat_map(|rewritten| &rewritten.techniques);
        summary.choices.extend(techniques.map(|&key| (key, "on".to_owned())));
        summary
    }
}

fn unstreamed(lanes: u32, units: u32, words: String) -> Summary {
    Summary { lanes, depth: 1, units, words, choices: vec![("window", "off".to_owned())], ..Summary::default() }
}

impl Reporter<'_> {
    fn block(&mut self, mut block: &[Stmt], within_blocks: bool) {
        while let Some(stmt) = block.first() {
            let stream = self.plan.stream_at(self.analysis, stmt);
            let taken = stream.map_or(1, |stream| self.analysis.chains[stream.chain].statements);
            let was_resident = self.is_resident;
            if let Some((resident, span)) = self.plan.resident_at(stmt).zip(stmt.span()) {
                self.enter_resident(span, resident);
            }
            match (stream, self.plan.spread_of(stmt), stmt) {
                (.., Stmt::Loop(looped)) if let Some(wave) = self.plan.wave_of(stmt) => {
                    self.wave(looped, wave, within_blocks);
                }
                (.., Stmt::Loop(looped)) if let Some(blocking) = self.plan.blocking_of(stmt) => {
                    self.dense(looped, blocking)
                }
                (Some(stream), ..) => self.stream(stream, &block[..taken]),
                (_, Some(spread), Stmt::Loop(looped)) => self.spread(looped, spread, within_blocks),
                (.., Stmt::Loop(looped)) if looped.is_innermost() && !within_blocks => {
                    self.serial.push(looped.span);
                    self.weigh([looped], unstreamed(1, 1, "one thread".to_owned()));
                }
                _ => stmt.blocks().into_iter().for_each(|inner| self.block(inner, within_blocks)),
            }
            (block, self.is_resident) = (&block[taken..], was_resident);
        }
    }

    fn enter_resident(&mut self, span: Span, Resident { blocks, threads }: Resident) {
        let text = format!("run by the card in one launch, on {} of {threads} threads", count(blocks, "block"));
        self.notes.push(Note { span, text });
        self.is_resident = true;
    }

    fn dense(&mut self, outer: &Loop, Blocking { side, panel, panels }: Blocking) {
        let Some(dense) = self.plan.rewritten.as_ref().and_then(|own| own.dense.get(&outer.index)) else { return };
        let (size, steps) = (side * Blocking::THREADS_ACROSS, panel * panels);
        let kind = match dense.pivoted {
            [false, false] => "a matrix product",
            [true, true] => "a factorisation",
            _ => "a triangular solve",
        };
        let words = format!("{kind} in tiles of {size}x{size}");
        let mut text = vec![words.clone(), format!("{side}x{side} sums a thread, with factors from shared memory")];
        text.extend(dense.pivoted.contains(&true).then(|| format!("panels of {panel} pivots, in blocks of {steps}")));
        self.notes.push(Note { span: outer.span, text: text.join("; ") });
        let mut summary = unstreamed(side, Blocking::THREADS_ACROSS.pow(2) / WARP, words);
        summary.choices.push(("block", steps.to_string()));
        self.weigh([outer], summary);
    }

    fn wave(&mut self, outer: &Loop, wave: &Wave, within_blocks: bool) {
        let Some(front) = Front::of(self.analysis, outer, wave.overlaps) else { return };
        let cell = WaveCell::of(&self.analysis.kernel.values, &front.nest.body(), front.indices(), &wave.wavefront);
        let words = format!("a wavefront in tiles of {}x{}", wave.rows, wave.steps);
        let mut text = vec![words.clone(), format!("skewed by {}", wave.wavefront.skew)];
        let fields = cell.fields.iter().map(|field| &self.analysis.kernel[field.element.array].name);
        text.extend(fields.map(|name| format!("`{name}` forwarded in registers")));
        text.extend(wave.overlaps.then(|| format!("{} sweeps under way together", front.sweeps_at_once(wave))));
        text.extend((wave.over == Over::Team).then(|| "on one block".to_owned()));
        self.notes.push(Note { span: outer.span, text: text.join("; ") });
        if !within_blocks {
            let mut summary = unstreamed(1, wave.threads / WARP, words);
            let choices = [("skew", "on".to_owned()), ("tile", format!("{}x{}", wave.rows, wave.steps))];
            summary.choices.extend(choices);
            self.weigh([outer], summary);
        }
    }

    fn spread(&mut self, outer: &Loop, spread: Spread, within_blocks: bool) {
        let nest = Nest::of(self.analysis, outer, spread.loops);
        let words = match spread.over {
            Over::Grid => format!("{} a thread, blocks of {}", count(spread.lanes, "cell"), spread.threads),
            Over::Blocks => format!("a block of {} threads for each cell", spread.threads),
            Over::Team => format!("shared by one block of {} threads", spread.threads),
            Over::Tiles => format!("{} a thread, all pairs through shared memory", count(spread.lanes, "cell")),
        };
        let mut text = vec![words.clone()];
        text.extend((spread.loops > 1).then(|| format!("{} loops counted as one", spread.loops)));
        match nest.gathering(self.analysis, self.plan.exact) {
            Some(Gathering::Tree(ops)) if ops.is_empty() => {}
            Some(Gathering::Tree(_)) => text.push("gathered as a tree".to_owned()),
            Some(Gathering::Contest(_)) => text.push("the winning cell found by trees".to_owned()),
            _ => text.push("gathered in order by one thread".to_owned()),
        }
        for (array, scatter) in self.plan.rewritten.iter().flat_map(|rewritten| rewritten.scatters_of(&nest)) {
            let how = if scatter == Scatter::Marks { "marked in any order" } else { "gathered by key, with atomics" };
            text.push(format!("`{}` {how}", self.analysis.kernel[array].name));
        }
        self.notes.push(Note { span: outer.span, text: text.join("; ") });
        if !within_blocks {
            let mut summary = unstreamed(spread.lanes, spread.threads / WARP, words);
            summary.choices.extend((spread.over == Over::Tiles).then(|| ("pairs", "on".to_owned())));
            self.weigh([outer], summary);
        }
        self.block(&nest.innermost().body, true);
    }

    fn stream(&mut self, stream: &Stream, statements: &[Stmt]) {
        let (chain, shape) = (&self.analysis.chains[stream.chain], stream.shape);
        let has_rows = chain.rank == 3;
        let (width, height) = (shape.across * shape.lanes, shape.threads() / shape.across * shape.rows);
        let depth = if chain.time.is_some() { stream.depth } else { 1 };
        let mut words = vec![format!("{} a thread", count(shape.lanes * shape.rows, "cell"))];
        words.push(if has_rows { format!("tiles of {height}x{width}") } else { format!("strips of {width}") });
        words.extend((depth > 1).then(|| format!("{depth} sweeps a pass")));
        let mut text = vec![match (&chain.time, chain.stages.len()) {
            (None, 2..) => format!("{} nests fused, and streamed through registers", chain.stages.len()),
            _ => "streamed through registers".to_owned(),
        }];
        text.extend(words.iter().cloned());
        text.extend(stream.alternates.then(|| "between two copies in turn".to_owned()));
        text.extend((chain.rank > 1).then(|| format!("axis 0 in chunks of {}", stream.chunk)));
        self.notes.push(Note { span: chain.span, text: text.join("; ") });
        let tile = if has_rows { format!("{}x{height}", stream.chunk) } else { stream.chunk.to_string() };
        let (choices, words) = (vec![("tile", tile), ("strip", width.to_string())], words.join(", "));
        let summary = Summary { lanes: shape.lanes, depth, units: shape.warps, choices, words, ..Summary::default() };
        self.weigh(statements.iter().filter_map(Stmt::as_loop), summary);
    }

    fn weigh<'l>(&mut self, loops: impl IntoIterator<Item = &'l Loop>, mut summary: Summary) {
        summary.choices.extend(self.is_resident.then(|| ("resident", "on".to_owned())));
        let facts = loops.into_iter().map(|looped| &self.analysis.loops[&looped.index]);
        let work = facts.map(|facts| facts.entries * facts.work.steps()).sum();
        if work > self.busiest.0 {
            self.busiest = (work, summary);
        }
    }
}
