//! A GPU plan in words.

use super::stream::{Flow, Stream};
use super::{Gathering, Nest, Over, Plan, Spread, WARP};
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
}

impl Plan {
    pub fn summary(&self, analysis: &Analysis) -> Summary {
        let busiest = (0.0, unstreamed(1, 1, "one thread".to_owned()));
        let mut reporter = Reporter { plan: self, analysis, notes: Vec::new(), serial: Vec::new(), busiest };
        reporter.block(&analysis.kernel.body, false);
        Summary { notes: reporter.notes, serial: reporter.serial, ..reporter.busiest.1 }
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
            match (stream, self.plan.spread_of(stmt), stmt) {
                (Some(stream), ..) => self.stream(stream, &block[..taken]),
                (_, Some(spread), Stmt::Loop(looped)) => self.spread(looped, spread, within_blocks),
                (.., Stmt::Loop(looped)) if looped.is_innermost() && !within_blocks => {
                    self.serial.push(looped.span);
                    self.weigh([looped], unstreamed(1, 1, "one thread".to_owned()));
                }
                _ => stmt.blocks().into_iter().for_each(|inner| self.block(inner, within_blocks)),
            }
            block = &block[taken..];
        }
    }

    fn spread(&mut self, outer: &Loop, spread: Spread, within_blocks: bool) {
        let nest = Nest::of(self.analysis, outer, spread.loops);
        let words = match spread.over {
            Over::Grid => format!("{} a thread, blocks of {}", count(spread.lanes, "cell"), spread.threads),
            Over::Blocks => format!("a block of {} threads for each cell", spread.threads),
            Over::Team => format!("shared by one block of {} threads", spread.threads),
        };
        let mut text = vec![words.clone()];
        text.extend((spread.loops > 1).then(|| format!("{} loops counted as one", spread.loops)));
        match nest.gathering(self.analysis, self.plan.exact) {
            Some(Gathering::Tree(ops)) if ops.is_empty() => {}
            Some(Gathering::Tree(_)) => text.push("gathered as a tree".to_owned()),
            Some(Gathering::Contest(_)) => text.push("the winning cell found by trees".to_owned()),
            _ => text.push("gathered in order by one thread".to_owned()),
        }
        self.notes.push(Note { span: outer.span, text: text.join("; ") });
        if !within_blocks {
            self.weigh([outer], unstreamed(spread.lanes, spread.threads / WARP, words));
        }
        self.block(&nest.innermost().body, true);
    }

    fn stream(&mut self, stream: &Stream, statements: &[Stmt]) {
        let (chain, shape) = (&self.analysis.chains[stream.chain], stream.shape);
        let has_rows = Flow::of(self.analysis, chain, self.plan.exact).is_ok_and(|flow| flow.has_rows());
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
        text.extend((chain.rank > 1).then(|| format!("axis 0 in chunks of {}", stream.chunk)));
        self.notes.push(Note { span: chain.span, text: text.join("; ") });
        let tile = if has_rows { format!("{}x{height}", stream.chunk) } else { stream.chunk.to_string() };
        let (choices, words) = (vec![("tile", tile), ("strip", width.to_string())], words.join(", "));
        let summary = Summary { lanes: shape.lanes, depth, units: shape.warps, choices, words, ..Summary::default() };
        self.weigh(statements.iter().filter_map(Stmt::as_loop), summary);
    }

    fn weigh<'l>(&mut self, loops: impl IntoIterator<Item = &'l Loop>, summary: Summary) {
        let facts = loops.into_iter().map(|looped| &self.analysis.loops[&looped.index]);
        let work = facts.map(|facts| facts.entries * facts.work.steps()).sum();
        if work > self.busiest.0 {
            self.busiest = (work, summary);
        }
    }
}
