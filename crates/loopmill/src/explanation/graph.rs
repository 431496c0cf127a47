//! The stage graph of the chain that does the most work.

use crate::report::{Table, listed, paragraph};
use loopmill_analysis::{Analysis, Chain, Field, Reach, Stage, Tap};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Serialize)]
pub struct Graph {
    line: u32,
    /// The grid's extents, where the sizes tell them.
    grid: Vec<Option<i64>>,
    /// `None` without a time loop, or where the sizes do not tell.
    steps: Option<i64>,
    stages: Vec<StageView>,
}

#[derive(Serialize)]
struct StageView {
    line: u32,
    /// `sweep`, `in-place sweep`, `copy` or `border`.
    kind: &'static str,
    writes: Vec<String>,
    reductions: Vec<String>,
    reads: Vec<Read>,
}

#[derive(Serialize)]
struct Read {
    field: String,
    /// For each axis, the least and greatest offset from the cell; `None` where there is no bound.
    window: Vec<Option<(i64, i64)>>,
    taps: usize,
    /// `clamped` or `periodic`.
    edges: BTreeSet<&'static str>,
}

impl Graph {
    pub fn of_heaviest_chain(analysis: &Analysis) -> Option<Self> {
        let total = |index| analysis.loops.get(&index).map_or(0.0, |facts| facts.entries * facts.work.steps());
        let weight = |chain: &&Chain| match chain.time {
            Some(_) => total(chain.first),
            None => chain.stages.iter().filter_map(|stage| stage.origin).map(total).sum(),
        };
        // Of equals the first wins, since a chain comes before those inside it.
        let chain = analysis.chains.iter().rev().max_by(|a, b| weight(a).total_cmp(&weight(b)))?;
        let (values, known) = (&analysis.kernel.values, &analysis.sizes.known);
        let extent = |axis| chain.range(axis, values, known).map(|(start, end)| end.saturating_sub(start).max(0));
        Some(Self {
            line: chain.span.line,
            grid: (0..chain.rank).map(extent).collect(),
            steps: chain.time.as_ref().and_then(|_| chain.steps(values, known)),
            stages: chain.stages.iter().map(|stage| StageView::of(analysis, chain, stage)).collect(),
        })
    }

    pub fn text(&self) -> String {
        let grid: Vec<String> =
            self.grid.iter().map(|extent| extent.map_or("?".to_owned(), |n| n.to_string())).collect();
        let steps =
            self.steps.filter(|&steps| steps != 1).map(|steps| format!(", repeated {steps} times")).unwrap_or_default();
        let mut table = Table::with_header(&[">line", "stage", "writes", "reads"]);
        for stage in &self.stages {
            let (centred, windowed): (Vec<&Read>, Vec<&Read>) =
                stage.reads.iter().partition(|read| read.window.iter().all(|&reach| reach == Some((0, 0))));
            let at_cell = (!centred.is_empty())
                .then(|| format!("{} at the cell", listed(centred.iter().map(|read| &read.field))));
            let reads: Vec<String> = windowed.into_iter().map(Read::words).chain(at_cell).collect();
            let writes = listed(stage.writes.iter().chain(&stage.reductions));
            table.row([&stage.line.to_string(), stage.kind, &writes, &reads.join("; ")]);
        }
        paragraph(&format!("Stage graph from line {}, over {} cells{steps}:", self.line, grid.join(" x ")))
            + &table.render("")
    }
}

impl StageView {
    fn of(analysis: &Analysis, chain: &Chain, stage: &Stage) -> Self {
        let name = |field: usize| field_name(analysis, &chain.fields[field]);
        let mut reads: BTreeMap<String, Vec<&Tap>> = BTreeMap::new();
        stage
            .taps
            .iter()
            .filter(|tap| !tap.is_store())
            .for_each(|tap| reads.entry(name(tap.field)).or_default().push(tap));
        let writes: BTreeSet<String> =
            stage.taps.iter().filter(|tap| tap.is_store()).map(|tap| name(tap.field)).collect();
        let reductions =
            stage.reductions.iter().filter_map(|(carried, _)| analysis.kernel.values.name(carried.current));
        Self {
            line: stage.span.line,
            kind: match (stage.is_sweep(), stage.parallel) {
                (true, true) => "sweep",
                (true, false) => "in-place sweep",
                _ if stage.copies().is_some() => "copy",
                _ => "border",
            },
            writes: writes.into_iter().collect(),
            reductions: reductions.map(str::to_owned).collect(),
            reads: reads.into_iter().map(|(field, taps)| Read::of(field, chain.rank, &taps)).collect(),
        }
    }
}

impl Read {
    fn of(field: String, rank: usize, taps: &[&Tap]) -> Self {
        let window = |axis: usize| {
            let reaches: Vec<Reach> = taps.iter().map(|tap| tap.reach[axis]).collect::<Option<_>>()?;
            Some((reaches.iter().map(|reach| reach.lo).min()?, reaches.iter().map(|reach| reach.hi).max()?))
        };
        let edge =
            |reach: &Reach| if reach.wraps { Some("periodic") } else { (reach.lo != reach.hi).then_some("clamped") };
        Self {
            field,
            window: (0..rank).map(window).collect(),
            taps: taps.iter().map(|tap| &tap.subscripts).collect::<BTreeSet<_>>().len(),
            edges: taps.iter().flat_map(|tap| tap.reach.iter().flatten()).filter_map(edge).collect(),
        }
    }

    fn words(&self) -> String {
        let axis = |reach: &Option<(i64, i64)>| match reach {
            Some((lo, hi)) if lo == hi => format!("[{lo}]"),
            Some((lo, hi)) => format!("[{lo}..{hi}]"),
            None => "[*]".to_owned(),
        };
        let window: String = self.window.iter().map(axis).collect();
        let edges = if self.edges.is_empty() { String::new() } else { format!(", {} edges", listed(&self.edges)) };
        format!(
            "{} in the window {window}, {} tap{}{edges}",
            self.field,
            self.taps,
            if self.taps == 1 { "" } else { "s" }
        )
    }
}

/// `u`, or `f[2]` for a plane of it.
fn field_name(analysis: &Analysis, field: &Field) -> String {
    let last = field.axes.iter().rposition(Option::is_none).map_or(0, |last| last + 1);
    let subscript = |component: &Option<i64>| component.map_or("[]".to_owned(), |at| format!("[{at}]"));
    analysis.kernel[field.array].name.clone() + &field.component[..last].iter().map(subscript).collect::<String>()
}
