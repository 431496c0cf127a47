//! `loopmill explore`: the plans that trade time, area and energy on one machine.

mod tune;

use crate::charts;
use crate::cli::Explore;
use crate::draft::Destination;
use crate::error::{Error, Result, Status};
use crate::html::{self, Html, Page};
use crate::planned::pinned;
use crate::problem::{Instance, Problem};
use crate::record::{BOUND_WORDS, How, RANGE_WORDS, Record};
use crate::report::{Report, Table, bullets, listed, paragraph, units};
use crate::saved;
use crate::target::{Processor, Target};
use crate::tradeoffs::{self, Choice, Choices};
use loopmill_plan::{Goal, Settings, count};
use serde_json::{Value, json};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_millis(4200);

/// What was found, the best first.
struct Findings<'a> {
    front: Vec<Choice<'a>>,
    beaten: Vec<Choice<'a>>,
    /// The plans that were estimated.
    weighed: usize,
    is_complete: bool,
    goal: Goal,
}

pub fn explore(options: &Explore) -> Result<Report> {
    let device = options.device.as_deref().unwrap_or("cpu");
    let target = Target::named(device)?;
    check_usage(options, &target)?;
    let processor = options.tune.then(|| Processor::here(&target)).transpose()?;
    let target = processor.as_ref().map_or(&target, |processor| &processor.target);
    let destination = options.save.as_deref().map(Destination::new).transpose()?;
    let page = options.html.as_deref().map(Page::create).transpose()?;
    let problem = Problem::load(&options.kernel)?;
    problem.check_outputs(&[&options.save, &options.html], &options.device)?;
    let settings = steered(problem.settings(target.kind()), options, target)?;
    let instance = problem.instance_under(&settings, &[])?;

    let goal = options.goal.or(settings.goal).unwrap_or(Goal::Time);
    let Choices { mut all, is_complete } = tradeoffs::search(&problem, &instance, target, &settings, PATIENCE)?;
    let weighed = all.len();
    let tuner = processor.as_ref().map(|processor| tune::Tuner::new(&problem, &instance, processor, &options.running));
    if let Some(tuner) = &tuner {
        all = tuner.measure_best(all, goal)?;
    }
    let [front, beaten] = tradeoffs::split(all, goal);
    let mut found = Findings { front, beaten, weighed, is_complete, goal };

    let (number, length) = (options.pick.unwrap_or(1) as usize, found.front.len());
    let Some(picked) = found.front.get_mut(number - 1) else {
        let message = format!("--pick {number}: the list has {}", count(length as u32, "plan"));
        return Err(Error::new(Status::Refused, message, "run `explore` without --pick to see them"));
    };
    tuner.map(|tuner| tuner.judge(picked)).transpose()?;
    let (failure, mut notes) = (picked.record.failure(), Vec::new());
    if options.tune {
        notes.push(format!("Check of plan {number}: {}.", picked.record.check_words()));
    }
    let saved = options.save.as_ref().filter(|_| failure.is_none());
    if let Some((destination, path)) = destination.zip(saved) {
        let settings = lasting(&problem, &instance, target, picked)?;
        destination.write(&saved::text(&problem, &picked.record, device, &settings))?;
        notes.push(format!("Plan {number} is saved. Any command follows it with --plan {}", path.display()));
    }
    notes.splice(0..0, found.notes());

    let title = format!("{} on {}", instance.title(), found.front[0].record.name());
    if let Some(page) = page {
        let table = found.table().html();
        let parts = [html::around("p", found.headline()), charts::front(&found.front, &found.beaten), table];
        page.write(&title, parts.into_iter().chain([html::list(notes.clone())]).collect::<Html>())?;
    }
    let heading = paragraph(&title) + &paragraph(&found.headline());
    let json = json!({
        "results": found.front.iter().map(result).collect::<Value>(),
        "beaten": found.beaten.iter().map(result).collect::<Value>(),
        "goal": goal,
        "weighed": weighed,
        "complete": is_complete,
        "saved": saved.map(|path| path.display().to_string()),
    });
    Ok(Report { text: [heading, found.table().render(""), bullets(&notes)].join("\n"), json, failure })
}

fn check_usage(options: &Explore, target: &Target) -> Result<()> {
    let (running, is_fpga) = (&options.running, matches!(target, Target::Fpga(_)));
    let runs = !running.outputs.is_empty() || running.repeat.is_some() || running.timeout.is_some();
    let (message, help) = match () {
        () if options.tune && is_fpga => {
            ("--tune measures on a CPU or a GPU", "simulate a saved plan with `loopmill run --plan FILE`")
        }
        () if !options.budgets.is_empty() && !is_fpga => {
            ("--budget limits the area of an FPGA", "name one with --device; --threads limits a CPU")
        }
        () if runs && !options.tune => ("--out, --repeat and --timeout need --tune", "without it, nothing is run"),
        () => return Ok(()),
    };
    Err(Error::new(Status::Usage, message, help))
}

fn steered(mut settings: Settings, options: &Explore, target: &Target) -> Result<Settings> {
    for (key, value) in &options.budgets {
        settings.budget.set(key, value).map_err(|why| Error::usage(format!("--budget {key}={value}: {why}")))?;
    }
    let goal = options.goal.filter(|_| matches!(target, Target::Fpga(_))).or(settings.goal);
    Ok(Settings { goal, ..settings })
}

/// Settings that give this plan at other sizes too: with its choices forced, unless that would give another.
fn lasting(problem: &Problem, instance: &Instance, target: &Target, choice: &Choice) -> Result<Settings> {
    let (analysis, Choice { settings, record }) = (&instance.analysis, choice);
    let pinned = pinned(record.target, &record.plan, settings)?;
    let is_same = target.plan(analysis, &pinned, &problem.fixed).is_ok_and(|planned| {
        let again = Record::estimated(instance, &planned);
        (&again.plan.words, again.estimate, again.resources) == (&record.plan.words, record.estimate, record.resources)
    });
    Ok(if is_same { pinned } else { settings.clone() })
}

fn result(choice: &Choice) -> Value {
    let mut result = choice.record.json();
    result["set"] = saved::forced(&choice.settings).into();
    result
}

impl Findings<'_> {
    fn is_measured(&self) -> bool {
        self.front[0].record.how == How::Measured
    }

    fn headline(&self) -> String {
        let (best, kept) = (&self.front[0].record, self.front.len());
        let figures = ["time"].into_iter().chain(best.area.map(|_| "area")).chain(best.joules.map(|_| "energy"));
        let first = if self.goal == Goal::Energy && best.joules.is_some() { "most frugal" } else { "fastest" };
        let measured =
            if self.is_measured() { format!(" and {} measured", kept + self.beaten.len()) } else { String::new() };
        format!(
            "Of {} estimated{measured}, {kept} {} beaten by no other in {}. The {first} comes first.",
            count(self.weighed as u32, "plan"),
            if kept == 1 { "is" } else { "are" },
            listed(figures),
        )
    }

    /// Plans that are beaten are listed only where they were measured.
    fn table(&self) -> Table {
        tradeoffs::table(&self.front, if self.is_measured() { &self.beaten } else { &[] })
    }

    fn notes(&self) -> Vec<String> {
        let best = &self.front[0].record;
        let area = match best.resources {
            Some(_) => {
                "Area is the estimated share of the chip's LUTs, registers, DSP blocks or RAM, whichever is largest."
            }
            None => "Area is the share of the cores.",
        };
        let range = best
            .seconds_range()
            .map(|range| format!("Plan 1 should take {}. {RANGE_WORDS}", units::range(range, units::seconds)));
        let notes = [
            (best.area.is_some(), area),
            (best.is_lower_bound(), BOUND_WORDS),
            (self.goal == Goal::Energy && best.joules.is_none(), "This machine's energy is unknown, so time decides."),
            (!self.is_complete, tradeoffs::CUT_SHORT),
        ];
        range.into_iter().chain(notes.into_iter().filter(|note| note.0).map(|note| note.1.to_owned())).collect()
    }
}
