//! `loopmill compare`: one kernel on every machine.

mod calls;
mod machines;
mod nodes;
mod page;
mod tables;
mod words;

use crate::cli::{Compare, TargetName};
use crate::error::{Error, Result, Status};
use crate::html::Page;
use crate::judge::plain_seconds;
use crate::measure::Runner;
use crate::problem::{Instance, Problem};
use crate::record::Record;
use crate::report::{Report, bullets, paragraph, sections};
use crate::target::{Processor, Target};
use calls::Program;
use loopmill_plan::Settings;
use loopmill_runtime::{Host, PlainBuild};
use machines::Machine;
use nodes::Nodes;
use serde_json::{Value, json};

/// Where the plain C takes more, it is not timed.
const LONGEST_PLAIN_SECONDS: f64 = 60.0;

/// One machine's result.
struct Entry<'a> {
    record: Record<'a>,
    /// `None` for the user's own OpenMP.
    target: Option<Target>,
    /// Under `--bandwidth`: the estimate with the memory that the machine has.
    as_built_seconds: Option<f64>,
    /// Under `--calls`.
    program: Option<Program>,
}

/// A machine that cannot take the kernel.
struct Refusal {
    target: TargetName,
    device: String,
    error: Error,
}

struct Comparison<'a> {
    options: &'a Compare,
    instance: &'a Instance,
    /// The same with its loops as they are written, if some board is to have `style=threads`.
    as_written: Option<&'a Instance>,
    /// The best first, and wrong ones last.
    entries: Vec<Entry<'a>>,
    refusals: Vec<Refusal>,
    /// Under `--nodes`.
    nodes: Option<Nodes>,
}

pub fn compare(options: &Compare) -> Result<Report> {
    let (cpu, others) = machines::of(options)?;
    let page = options.html.as_deref().map(Page::create).transpose()?;
    let problem = Problem::load(&options.kernel)?;
    problem.check_outputs(&[&options.html], &options.devices)?;
    let instance = problem.instance(&[])?;
    let runner = Runner::comparing(&problem, &options.running, &instance);

    let mut settings = others.iter().map(|machine| problem.settings_beside_others(&machine.target));
    let threaded = settings.find(Settings::is_threaded);
    if threaded.is_none() && problem.settings(TargetName::Rtl).is_threaded() {
        return Err(Error::usage("--set style=threads needs an FPGA among the devices"));
    }
    let as_written = threaded.map(|settings| problem.instance_under(&settings, &[])).transpose()?;

    let mut comparison = Comparison {
        options,
        instance: &instance,
        as_written: as_written.as_ref(),
        entries: Vec::new(),
        refusals: Vec::new(),
        nodes: None,
    };
    comparison.enter_cpu(&runner, &cpu)?;
    others.iter().try_for_each(|machine| comparison.enter_other(&runner, machine))?;
    if let ([], [first, ..]) = (&comparison.entries[..], &comparison.refusals[..]) {
        return Err(first.error.clone());
    }
    comparison.rank();
    page.map(|page| page.write(&instance.title(), page::body(&comparison, &problem)?)).transpose()?;
    let failure = comparison.entries.iter().find_map(|entry| entry.record.failure());
    Ok(Report { text: comparison.text(), json: comparison.json(), failure })
}

impl<'a> Entry<'a> {
    fn new(record: Record<'a>, target: Option<&Target>) -> Self {
        Self { record, target: target.cloned(), as_built_seconds: None, program: None }
    }

    /// What it is ranked by.
    fn seconds(&self) -> f64 {
        self.program.as_ref().map_or(self.record.seconds, |program| program.seconds)
    }
}

impl<'a> Comparison<'a> {
    fn enter(&mut self, target: TargetName, device: &str, entry: Result<Entry<'a>>) {
        match entry {
            Ok(entry) => self.entries.push(entry),
            Err(error) => self.refusals.push(Refusal { target, device: device.to_owned(), error }),
        }
    }

    fn enter_cpu(&mut self, runner: &Runner, cpu: &Processor) -> Result<()> {
        let (instance, host) = (self.instance, Host::detect().name);
        let settings = runner.problem.settings_beside_others(&cpu.target);
        let record = match cpu.build(&instance.analysis, &settings) {
            // What goes wrong in this run is the fault of the kernel or its inputs, and would on any machine.
            Ok(built) => Ok(Runner { writes: true, ..*runner }.measure(instance, cpu, &built)?),
            Err(error) if runner.options.outputs.is_empty() && self.options.nodes.is_none() => Err(error),
            Err(error) => return Err(error),
        };
        if let (Some(most), Ok(record), Target::Cpu(cpu)) = (self.options.nodes, &record, &cpu.target) {
            self.nodes = Some(Nodes::of(self.options, most, record, cpu, &settings)?);
        }
        let is_quick = |ours: &Record| plain_seconds(instance).max(ours.seconds) <= LONGEST_PLAIN_SECONDS;
        let plain = record.as_ref().is_ok_and(is_quick).then(|| runner.plain(instance, PlainBuild::Baseline));
        let plain_seconds = plain.transpose()?.map(|plain| plain.seconds);
        let entry = record.map(|record| Entry::new(Record { plain_seconds, ..record }, Some(&cpu.target)));
        self.enter(TargetName::Cpu, &host, entry);
        if runner.problem.has_openmp() {
            let entry = runner.plain(instance, PlainBuild::OpenMp).map(|record| Entry::new(record, None));
            self.enter(TargetName::Reference, &host, entry);
        }
        Ok(())
    }

    fn enter_other(&mut self, runner: &Runner, machine: &Machine) -> Result<()> {
        let (problem, target) = (runner.problem, &machine.target);
        let settings = problem.settings_beside_others(target);
        let instance = self.as_written.filter(|_| settings.is_threaded()).unwrap_or(self.instance);
        let estimated = |target: &Target| {
            target.plan(&instance.analysis, &settings, &problem.fixed).map(|own| Record::estimated(instance, &own))
        };
        let record = match &machine.runner {
            None => estimated(target),
            Some(own) => {
                own.build(&instance.analysis, &settings).and_then(|built| runner.measure(instance, own, &built))
            }
        };
        let record = match record {
            // The user asked for a simulation, so a missing simulator is not the board's fault.
            Err(error) if error.status == Status::Missing && target.kind() == TargetName::Rtl => return Err(error),
            record => record.map(Record::with_estimated_joules),
        };
        let as_built_seconds = machine.as_built.as_ref().and_then(|own| estimated(own).ok()).map(|own| own.seconds);
        let entry = record.map(|record| Entry { as_built_seconds, ..Entry::new(record, Some(target)) });
        self.enter(target.kind(), target.name(), entry);
        Ok(())
    }

    fn rank(&mut self) {
        if let Some(calls) = self.options.calls {
            let on_cpu = self
                .sound()
                .map(|own| &own.record)
                .filter(|own| own.is_this_cpu() || own.target == TargetName::Reference);
            let cpu_seconds =
                on_cpu.flat_map(|own| own.plain_seconds.into_iter().chain([own.seconds])).reduce(f64::min);
            self.entries
                .iter_mut()
                .for_each(|entry| entry.program = Some(Program::of(&entry.record, calls, cpu_seconds)));
        }
        let is_wrong = |entry: &Entry| entry.record.has_failed();
        self.entries.sort_by(|a, b| is_wrong(a).cmp(&is_wrong(b)).then(a.seconds().total_cmp(&b.seconds())));
    }

    /// Those whose result is not wrong.
    fn sound(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.iter().filter(|entry| !entry.record.has_failed())
    }

    /// The best of those whose time is more than a bound.
    fn best(&self) -> Option<&Entry<'a>> {
        self.sound().find(|entry| !entry.record.is_lower_bound())
    }

    fn text(&self) -> String {
        let details =
            tables::details(self).into_iter().map(|(title, table)| paragraph(&format!("{title}:")) + &table.render(""));
        let head = [paragraph(&self.instance.title()), tables::main(self).render("")];
        sections(
            head.into_iter().chain(details).chain([bullets(&words::notes(self)), paragraph(&words::verdict(self))]),
        )
    }

    fn json(&self) -> Value {
        let result = |entry: &Entry| {
            let mut result = entry.record.json();
            result["lead"] = json!(self.best().and_then(|best| tables::Lead::of(&best.record, &entry.record)));
            result["as_built_seconds"] = json!(entry.as_built_seconds);
            result["program"] = json!(entry.program);
            result
        };
        let refused =
            |own: &Refusal| json!({"target": own.target, "device": own.device, "error": own.error.json()["error"]});
        json!({
            "results": self.entries.iter().map(result).collect::<Value>(),
            "refused": self.refusals.iter().map(refused).collect::<Value>(),
            "calls": self.options.calls,
            "bandwidth": self.options.bandwidth,
            "nodes": self.nodes.as_ref().map(Nodes::json),
            "verdict": words::verdict(self),
        })
    }
}
