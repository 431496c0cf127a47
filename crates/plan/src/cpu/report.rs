//! A CPU plan in words.

use super::{Blocking, Pairs, Plan, Sift, Tiling};
use crate::{Note, Summary, count};
use loopmill_analysis::dense::{COLUMN, ROW, STEP};
use loopmill_analysis::{Analysis, Axis, Chain, Role, Stage, scanned};
use loopmill_ir::{Block, End, Kernel, Loop, Stmt, Value, walk, walk_mut};

/// What runs one part of the kernel.
#[derive(Clone, Copy, Default)]
struct Part<'a> {
    work: f64,
    lanes: u32,
    threads: u32,
    tiling: Option<&'a Tiling>,
    blocking: Option<&'a Blocking>,
}

struct Reporter<'a> {
    plan: &'a Plan,
    analysis: &'a Analysis,
    /// A copy, for the rules that add values.
    kernel: Kernel,
    summary: Summary,
    busiest: Part<'a>,
}

impl Plan {
    pub fn summary(&self, analysis: &Analysis) -> Summary {
        let analysis = self.subject(analysis);
        let busiest = Part { lanes: 1, threads: 1, ..Part::default() };
        let summary = Summary { notes: self.notes.clone(), ..Summary::default() };
        let mut reporter = Reporter { plan: self, analysis, kernel: analysis.kernel.clone(), summary, busiest };
        reporter.block(&analysis.kernel.body, 1);
        let Reporter { mut summary, busiest, .. } = reporter;
        summary.lanes = busiest.lanes;
        summary.depth = busiest.tiling.map_or(1, |tiling| tiling.depth);
        summary.units = self.threads();
        let mut words = vec![count(busiest.lanes, "lane"), count(busiest.threads, "thread")];
        words.extend((summary.depth > 1).then(|| format!("{} sweeps a pass", summary.depth)));
        words.extend(busiest.blocking.map(|blocking| format!("blocks of {} steps", blocking.block[STEP])));
        summary.choices.extend(busiest.blocking.map(|blocking| ("block", blocking.block[STEP].max(2).to_string())));
        summary.words = words.join(", ");
        if let Some(tiling) = busiest.tiling {
            let cuts = tiling.stream.iter().chain(&tiling.strips);
            summary
                .choices
                .extend(cuts.map(|cut| (if cut.axis == 0 { "tile" } else { "strip" }, cut.size.to_string())));
            summary.choices.extend(tiling.patches.map(|cut| ("patch", cut.size.to_string())));
        }
        summary
    }

    /// The most threads that any part uses.
    pub fn threads(&self) -> u32 {
        let shared = self.shared.values().map(|sharing| sharing.threads);
        let shared = shared.chain(self.blocked.values().map(|blocking| blocking.threads));
        shared.chain(self.chains.iter().map(|tiling| tiling.threads)).max().unwrap_or(1)
    }
}

/// The body of `stage` as it is away from the ends of a row, where clamped and periodic loads follow `index`.
fn interior(chain: &Chain, stage: &Stage, index: Value) -> Block {
    let last = chain.rank - 1;
    let along_row = |leaf: Value| {
        let tap = stage.taps.iter().find(|tap| tap.loaded == Some(leaf) && !tap.conditional);
        tap.is_some_and(|tap| tap.reach[last].is_some() && chain.fields[tap.field].axes.last() == Some(&Some(last)))
    };
    let mut body = stage.body.clone();
    walk_mut(&mut body, &mut |stmt| match stmt {
        Stmt::Load { result, access }
            if stage.parallel && stage.axes[last].coordinate() == Some(index) && along_row(*result) =>
        {
            access.subscripts.last_mut().into_iter().for_each(|subscript| *subscript = index);
        }
        _ => {}
    });
    body
}

impl<'a> Reporter<'a> {
    fn block(&mut self, mut block: &'a [Stmt], threads: u32) {
        while let Some(stmt) = block.first() {
            let starts_here =
                |tiling: &&Tiling| Some(self.analysis.chains[tiling.chain].first) == stmt.as_loop().map(|l| l.index);
            let tiling = self.plan.chains.iter().find(starts_here);
            let taken = tiling.map_or(1, |tiling| self.analysis.chains[tiling.chain].statements);
            match (tiling, stmt) {
                (Some(tiling), _) => self.chain(tiling, &block[..taken]),
                (None, Stmt::Loop(looped)) => self.looped(looped, threads),
                _ => stmt.blocks().into_iter().for_each(|inner| self.block(inner, threads)),
            }
            block = &block[taken..];
        }
    }

    fn looped(&mut self, looped: &'a Loop, mut threads: u32) {
        if let Some(blocking) = self.plan.blocked.get(&looped.index) {
            return self.blocked(looped, blocking, threads);
        }
        if let Some(sharing) = self.plan.shared.get(&looped.index) {
            threads = sharing.threads;
            self.note(looped, format!("shared among {}", count(threads, "thread")));
        }
        let (lanes, words) = self.lanes(looped, None).filter(|_| !self.plan.blocks_any(&looped.body)).unzip();
        if let Some(words) = words {
            self.note(looped, words);
        } else if !looped.is_innermost() {
            return self.block(&looped.body, threads);
        } else if threads == 1 {
            self.summary.serial.push(looped.span);
        }
        self.weigh(Part { work: self.work(looped), lanes: lanes.unwrap_or(1), threads, ..Part::default() });
    }

    fn blocked(&mut self, looped: &Loop, blocking: &'a Blocking, around: u32) {
        let ([rows, columns, steps], threads) = (blocking.block, if around > 1 { around } else { blocking.threads });
        let kind = match blocking.nest.pivoted {
            [false, false] => "a matrix product".to_owned(),
            [true, true] => format!("a factorisation, by panels of {} and matrix products", blocking.panel),
            _ => format!("a triangular solve, by panels of {} and matrix products", blocking.panel),
        };
        let (tile, lanes) = (format!("{} x {}", blocking.tile(ROW), blocking.tile(COLUMN)), blocking.lanes);
        let blocks = format!("packed in blocks of {rows} rows, {columns} columns and {steps} steps");
        self.note(looped, format!("{kind}; {blocks}; {tile} sums in registers; {}", count(threads, "thread")));
        self.weigh(Part { work: self.work(looped), lanes, threads, blocking: Some(blocking), tiling: None });
    }

    fn chain(&mut self, tiling: &'a Tiling, statements: &[Stmt]) {
        let chain = &self.analysis.chains[tiling.chain];
        let mut words = vec![match (&chain.time, chain.stages.len()) {
            (Some(_), _) => format!("{} a pass through memory, skewed in place", count(tiling.depth, "sweep")),
            (None, 1) => "taken in the order of memory".to_owned(),
            (None, stages) => format!("{stages} nests fused into one pass"),
        }];
        words.extend(tiling.stream.map(|cut| format!("streamed along axis {} in steps of {}", cut.axis, cut.size)));
        words.extend(tiling.strips.map(|cut| format!("axis {} in strips of {}", cut.axis, cut.size)));
        words.extend(tiling.patches.map(|cut| format!("in patches of {}", cut.size)));
        words.extend(tiling.fetches_ahead.then(|| "fetched ahead".to_owned()));
        words.extend((tiling.rows > 1).then(|| format!("{} rows at a time", tiling.rows)));
        words.extend(tiling.late_stores.then(|| "stores held back, out of the loads' cache sets".to_owned()));
        words.extend(tiling.without_copy.then(|| "the copy left out".to_owned()));
        words.push(count(tiling.threads, "thread"));
        self.summary.notes.push(Note { span: chain.span, text: words.join("; ") });
        let (values, known) = (&self.analysis.kernel.values, &self.analysis.sizes.known);
        let mut largest = (-1.0, 1);
        for stage in &chain.stages {
            let (lanes, words) = self.stage_lanes(chain, stage).unzip();
            match words {
                Some(text) => self.summary.notes.push(Note { span: stage.span, text }),
                None if tiling.threads == 1 && stage.origin.is_some() => self.summary.serial.push(stage.span),
                None => {}
            }
            let size = stage.cells(values, known).unwrap_or(0.0) * stage.taps.len() as f64;
            if size > largest.0 {
                largest = (size, lanes.unwrap_or(1));
            }
        }
        let work = statements.iter().filter_map(Stmt::as_loop).map(|looped| self.work(looped)).sum();
        self.weigh(Part { work, lanes: largest.1, threads: tiling.threads, tiling: Some(tiling), blocking: None });
    }

    /// The lanes of a stage's last axis, or else of the first vector loop in its body.
    fn stage_lanes(&mut self, chain: &Chain, stage: &Stage) -> Option<(u32, String)> {
        let along = stage.axes.iter().rev().find_map(|axis| match *axis {
            Axis::Loop { index, start, bound } => {
                let carried = stage.reductions.iter().map(|(carried, _)| *carried).collect();
                Some(Loop {
                    index,
                    start,
                    end: End::Before(bound),
                    carried,
                    body: interior(chain, stage, index),
                    span: stage.span,
                })
            }
            _ => None,
        });
        let role =
            stage.parallel.then(|| Role::Reduction(stage.reductions.iter().map(|(_, reduction)| *reduction).collect()));
        let mut lanes = along.and_then(|along| self.lanes(&along, role));
        walk(&stage.body, &mut |stmt| lanes = lanes.take().or_else(|| self.lanes(stmt.as_loop()?, None)));
        lanes
    }

    /// The lanes of `looped`, and how it uses them. It has that `role`, or else the one that was analysed.
    fn lanes(&mut self, looped: &Loop, role: Option<Role>) -> Option<(u32, String)> {
        let (rule, known, kernel) = (&self.plan.vectors, &self.analysis.sizes.known, &mut self.kernel);
        let facts = |asked: &Loop| self.analysis.loops.get(&asked.index);
        let analysed = |asked: &Loop| facts(asked).map_or(Role::Open, |facts| facts.role.clone());
        let (role, trips) =
            (role.unwrap_or_else(|| analysed(looped)), facts(looped).and_then(|own| Some(own.trips? as i64)));
        let told = |lanes, how: &str| Some((lanes, format!("{} at once{how}", count(lanes, "lane"))));
        if let Some(sift) = Sift::of(rule, kernel, looped, &role, trips) {
            return told(sift.lanes, &format!(" sift out each {} trips that would do nothing", Sift::STRETCH));
        }
        if let Some(pairs) = Pairs::of(rule, kernel, known, looped, &role, trips) {
            let turned = if pairs.staged.is_empty() { "" } else { ", with their rows turned" };
            return told(
                pairs.lanes,
                &format!("; {} through the inner loops together{turned}", count(pairs.vectors, "vector")),
            );
        }
        if rule.scans && !role.is_independent() {
            let scanned = scanned(kernel, &mut self.analysis.sizes.clone(), looped, &[], rule.exact)?;
            return told(rule.scan_lanes(kernel, known, &scanned)?, ", by a scan");
        }
        let mut role_of = |asked: &Loop| if asked.index == looped.index { role.clone() } else { analysed(asked) };
        let lanes = rule.lanes(kernel, known, looped, &mut role_of)?;
        told(lanes, if role.may_reorder(rule.exact) { "" } else { ", gathered in order" })
    }

    fn work(&self, looped: &Loop) -> f64 {
        let facts = &self.analysis.loops[&looped.index];
        facts.entries * facts.work.steps()
    }

    fn weigh(&mut self, part: Part<'a>) {
        if part.work > self.busiest.work {
            self.busiest = part;
        }
    }

    fn note(&mut self, looped: &Loop, text: String) {
        self.summary.notes.push(Note { span: looped.span, text });
    }
}
