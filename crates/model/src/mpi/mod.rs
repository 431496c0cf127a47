//! Chooses how deep the halos of a split are, and plans each of its parts for the CPU.

mod scaling;

pub use scaling::{Link, Scaled, scaling};

use crate::cpu;
use loopmill_affine::{Free, Sizes};
use loopmill_analysis::{Analysis, analyse};
use loopmill_device::Cpu;
use loopmill_ir::{Diagnostic, Known};
use loopmill_lower::mpi::{Depth, Design, Part, lower};
use loopmill_plan::mpi::{Obstacle, Options, Segment, Split};
use loopmill_plan::{self as plan, Level, Note, Settings, Summary, count};

/// Even where the grid fits the caches, so many steps share an exchange.
const FEWEST_STEPS: i64 = 8;
/// Each end costs three times its halo's rows again, so a rank has at least so many times those.
const SHARE: i64 = 16;

/// A split, and the depths of its cascades.
pub struct Outline<'a> {
    analysis: &'a Analysis,
    settings: &'a Settings,
    pub split: Split,
    /// For the kernel in one process.
    pub whole: plan::cpu::Plan,
}

pub struct Plan {
    pub design: Design,
    /// For each of the design's parts.
    pub parts: Vec<(Analysis, plan::cpu::Plan)>,
    pub summary: Summary,
    /// The ranks that get rows.
    pub busy: u32,
}

/// `settings` without what only a cascade can follow.
fn untiled(settings: &Settings) -> Settings {
    Settings { depth: None, tile: None, strip: None, ..settings.clone() }
}

impl<'a> Outline<'a> {
    pub fn choose(analysis: &'a Analysis, cpu: &Cpu, settings: &'a Settings) -> Result<Self, Obstacle> {
        let cascades = settings.depth.map_or(settings.level() == Level::Advanced, |depth| depth > 1);
        let split = Split::of(analysis, Options { exact: settings.exact, cascades })?;
        if settings.depth > Some(1) && split.segments().all(|segment| segment.cascade.is_none()) {
            let message = "its ranks must exchange halos or results in every step, so sweeps cannot be chained";
            return Err(Obstacle::Choice(Diagnostic::new(
                analysis.kernel.span,
                message,
                "leave `depth` to the compiler",
            )));
        }
        let whole = cpu::choose(analysis, cpu, &untiled(settings)).map_err(Obstacle::Choice)?;
        Ok(Self { analysis, settings, split, whole })
    }

    fn depth(&self, segment: &Segment) -> Depth {
        let chain = segment.nests[0].of(self.analysis).0;
        let steps = |sweeps: u32| i64::from(sweeps.div_ceil(chain.sweeps() as u32));
        if let Some((sweeps, cascade)) = self.settings.depth.zip(segment.cascade.as_ref()) {
            return Depth { most: steps(sweeps), share: cascade.least_share() };
        }
        let chains = &self.whole.subject(self.analysis).chains;
        let tiling = self.whole.chains.iter().find(|tiling| chains[tiling.chain].first == chain.first);
        Depth { most: tiling.map_or(0, |tiling| steps(tiling.depth)).max(FEWEST_STEPS), share: SHARE }
    }

    /// How many steps follow an exchange, where the thinnest rank has so many rows.
    fn steps(&self, segment: &Segment, thinnest: i64) -> i64 {
        let Some(cascade) = &segment.cascade else { return 1 };
        let (chain, depth) = (segment.nests[0].of(self.analysis).0, self.depth(segment));
        let all = chain.steps(&self.analysis.kernel.values, &self.analysis.sample).unwrap_or(depth.most);
        depth.steps_a_pass(all, cascade.reach, thinnest)
    }

    /// Tuned for so many `ranks`, each with the threads of `cpu`. The `fixed` scalars are compiled in.
    pub fn plan(&self, cpu: &Cpu, ranks: u32, fixed: &Known) -> Result<Plan, Diagnostic> {
        let (busy, thinnest) = self.split.share(self.split.rows(self.analysis).unwrap_or(0), ranks);
        let design = lower(self.analysis, &self.split, |segment| self.depth(segment), fixed, thinnest);
        let mut notes = design.parts.iter().map(|part| self.note(&part.segment, thinnest)).collect();
        let parts: Vec<_> =
            design.parts.iter().map(|part| self.part(part, cpu, &mut notes)).collect::<Result<_, _>>()?;
        let weight = |at: &usize| scaling::work(self.analysis, &design.parts[*at].segment);
        let busiest = (0..parts.len()).max_by(|a, b| weight(a).total_cmp(&weight(b))).unwrap_or(0);
        let own = parts.get(busiest).map(|(analysis, plan)| plan.summary(analysis)).unwrap_or_default();
        let sweeps = |segment: &Segment| match segment.cascade {
            Some(_) => self.steps(segment, thinnest) as u32 * segment.nests[0].of(self.analysis).0.sweeps() as u32,
            None => 1,
        };
        let depth = design.parts.get(busiest).map_or(1, |part| sweeps(&part.segment));
        let wanted = parts.iter().map(|(_, plan)| plan.threads()).max().unwrap_or(1);
        let units = self.settings.units.unwrap_or(wanted.min(cpu.cores));
        let mut words = vec![count(own.lanes, "lane"), format!("{} a rank", count(units, "thread"))];
        words.extend((depth > 1).then(|| format!("{depth} sweeps an exchange")));
        let ordered = design.parts.iter().filter(|part| part.segment.is_ordered);
        let serial = ordered.map(|part| part.segment.nests[0].of(self.analysis).1.span).collect();
        let summary =
            Summary { lanes: own.lanes, depth, units, choices: Vec::new(), words: words.join(", "), notes, serial };
        Ok(Plan { design, parts, summary, busy: busy as u32 })
    }

    fn part(&self, part: &Part, cpu: &Cpu, notes: &mut Vec<Note>) -> Result<(Analysis, plan::cpu::Plan), Diagnostic> {
        let (mut sizes, layout) = (Sizes::new(part.sample.clone()), &self.split.layout);
        let padded = layout.iter().filter(|(_, at)| **at == 0).map(|(&array, _)| array).collect();
        sizes.free = Some(Free { padded, ..Free::default() });
        let analysis = analyse(part.kernel.clone(), sizes);
        let cut = Settings { depth: None, ..self.settings.clone() };
        let (mut plan, refusal) = match cpu::choose(&analysis, cpu, &cut) {
            Ok(plan) => (plan, None),
            Err(why) => (cpu::choose(&analysis, cpu, &untiled(self.settings))?, Some(why)),
        };
        let span = part.segment.nests[0].of(self.analysis).1.span;
        notes.extend(
            refusal.map(|why| Note { span, text: format!("the forced tile or strip is left out: {}", why.message) }),
        );
        // Arrays that take turns lend each other a rim, for which only a first subscript has spare rows.
        if part.segment.written.iter().any(|array| layout[array] > 0) {
            plan.chains.iter_mut().for_each(|tiling| tiling.without_copy = false);
        }
        Ok((analysis, plan))
    }

    fn note(&self, segment: &Segment, thinnest: i64) -> Note {
        let ((chain, stage), steps) = (segment.nests[0].of(self.analysis), self.steps(segment, thinnest));
        let halo = segment.cascade.as_ref().map_or(segment.halo(), |cascade| steps * cascade.reach);
        let mut words = vec!["split by rows".to_owned()];
        words.extend((halo > 0).then(|| format!("halos of {}", count(halo as u32, "row"))));
        words.extend((steps > 1).then(|| format!("{steps} steps an exchange")));
        words.extend(
            (!segment.far.is_empty()).then(|| format!("{} sent to all", count(segment.far.len() as u32, "row"))),
        );
        match (segment.is_ordered, scaling::gathers(self.analysis, segment)) {
            (true, _) => words.push("gathered in order, one rank after another".to_owned()),
            (_, true) => words.push("an all-reduce".to_owned()),
            _ => {}
        }
        Note { span: if segment.cascade.is_some() { chain.span } else { stage.span }, text: words.join("; ") }
    }
}
