//! One plan for one machine, told on the user's own lines: as text, as JSON and as part of a page.

mod drawing;
mod facts;
mod graph;
mod ladder;
mod listing;
mod loops;
mod obstacles;
mod remedies;
mod roles;

pub use roles::role_words;

use crate::error::Result;
use crate::html::{Html, around};
use crate::planned::Planned;
use crate::problem::{Instance, Problem};
use crate::record::{Record, plan_json, sizes_json};
use crate::report::{Sources, paragraph, sections};
use crate::target::Target;
use graph::Graph;
use ladder::Ladder;
use listing::{Kind, Listing};
use loopmill_plan::{Note, Settings};
use roles::LoopRole;
use serde_json::{Value, json};

/// The lines of source after a note.
const TEXT_CONTEXT: u32 = 3;
const PAGE_CONTEXT: u32 = 20;

pub struct Explanation<'a> {
    pub record: Record<'a>,
    planned: Planned<'a>,
    sources: Sources<'a>,
    loops: Vec<LoopRole>,
    graph: Option<Graph>,
    /// What was not done, and why.
    obstacles: Vec<Note>,
    /// Changes to the C that would lift the limit.
    remedies: Vec<Note>,
    ladder: Option<Ladder>,
}

impl<'a> Explanation<'a> {
    pub fn of(
        problem: &'a Problem,
        instance: &'a Instance,
        target: &'a Target,
        settings: &Settings,
        has_ladder: bool,
    ) -> Result<Self> {
        let (analysis, sources) = (&instance.analysis, problem.sources());
        let planned = target.plan(analysis, settings, &problem.fixed)?;
        let record = Record::estimated(instance, &planned);
        let deeper =
            |depth| target.plan(analysis, &Settings { depth: Some(depth), ..settings.clone() }, &problem.fixed);
        Ok(Self {
            loops: roles::of_loops(analysis, &sources),
            graph: Graph::of_heaviest_chain(analysis),
            obstacles: obstacles::of(&record, &sources, settings, &|depth| deeper(depth).err()),
            remedies: remedies::of(&record, &sources, settings),
            ladder: has_ladder.then(|| Ladder::of(problem, target, settings, &record)).transpose()?,
            record,
            planned,
            sources,
        })
    }

    fn listing(&self, context: u32) -> Listing {
        let roles = self.loops.iter().map(|role| (Kind::Role, Note { span: role.span, text: role.words.clone() }));
        let kinds =
            [(Kind::Plan, &self.record.plan.notes), (Kind::Obstacle, &self.obstacles), (Kind::Remedy, &self.remedies)];
        let others = kinds.into_iter().flat_map(|(kind, notes)| notes.iter().map(move |note| (kind, note.clone())));
        Listing::of(&self.sources, roles.chain(others).collect(), context)
    }

    pub fn text(&self) -> String {
        let Record { instance, target, device, .. } = &self.record;
        sections([
            paragraph(&format!("{} on {}: {device}", instance.title(), target.name())),
            self.listing(TEXT_CONTEXT).text(),
            self.graph.as_ref().map(Graph::text).unwrap_or_default(),
            facts::table(&self.record, &self.planned).render(""),
            self.ladder.as_ref().map(Ladder::text).unwrap_or_default(),
        ])
    }

    pub fn html(&self, colour: usize) -> Html {
        let titled = |title: &str, part: Option<Html>| part.map(|part| Html::from_iter([around("h3", title), part]));
        let drawing = match &self.planned {
            Planned::Circuit(hardware) => drawing::of(&self.record.instance.analysis, hardware, colour),
            _ => None,
        };
        Html::from_iter([
            Some(facts::table(&self.record, &self.planned).html()),
            titled("The source", Some(self.listing(PAGE_CONTEXT).html())),
            titled("The pipeline", drawing),
            titled("What each technique gains", self.ladder.as_ref().map(|ladder| ladder.html(colour))),
        ])
    }

    pub fn json(&self) -> Value {
        let (record, analysis) = (&self.record, &self.record.instance.analysis);
        let notes = |notes: &[Note]| -> Value {
            let file = |note: &Note| self.sources.place(note.span).map(|place| place.file);
            notes.iter().map(|note| json!({"file": file(note), "line": note.span.line, "text": note.text})).collect()
        };
        json!({
            "kernel": analysis.kernel.name,
            "sizes": sizes_json(&record.instance.sizes()),
            "target": record.target,
            "device": record.device,
            "loops": self.loops,
            "graph": self.graph,
            "operations": analysis.work.operations.arithmetic(),
            "bytes": analysis.work.bytes,
            "lower_bound": analysis.work.uncertain,
            "relies_on": sizes_json(&facts::pinned_sizes(analysis)),
            "plan": plan_json(&record.plan),
            "notes": notes(&record.plan.notes),
            "not_done": notes(&self.obstacles),
            "remedies": notes(&self.remedies),
            "serial": record.serial_loops(),
            "limit": record.limit,
            "estimate": facts::json(record),
            "ladder": self.ladder.as_ref().map(|ladder| &ladder.rungs),
        })
    }
}
