//! `loopmill run`: one kernel on one machine.

use crate::cli::{Run, TargetName};
use crate::error::{Error, Result};
use crate::measure::Runner;
use crate::problem::Problem;
use crate::record::Record;
use crate::report::{Report, Table, listed, units};
use crate::target::{Processor, Target, unavailable};
use loopmill_runtime::PlainBuild;

pub fn run(options: &Run) -> Result<Report> {
    let device = options.device.as_deref().map(Target::named).transpose()?;
    let target = options.target.or(device.as_ref().map(Target::kind)).unwrap_or(TargetName::Cpu);
    let like = match (target, device) {
        (TargetName::Rtl | TargetName::Opencl, _) => return Err(unavailable(target)),
        (TargetName::Cuda, Some(Target::Gpu(gpu))) => Some(gpu),
        (_, None) | (TargetName::Cpu | TargetName::Reference, Some(Target::Cpu(_))) => None,
        (_, Some(device)) => {
            return Err(Error::usage(format!("the target `{}` does not run on {}", target.name(), device.name())));
        }
    };
    let problem = Problem::load(&options.kernel)?;
    let instance = problem.instance(&[])?;
    let running = &options.running;
    let runner = Runner { problem: &problem, options: running, repeat: running.repeat.unwrap_or(1), writes: true };
    let record = if target == TargetName::Reference {
        runner.plain(&instance, PlainBuild::Reference)?
    } else {
        let processor = if target == TargetName::Cuda { Processor::cuda(like)? } else { Processor::cpu() };
        let built = processor.build(&instance.analysis, &problem.settings(target))?;
        runner.measure(&instance, &processor, &built)?
    };
    Ok(Report { text: text(&record, options), json: record.json(), failure: record.failure() })
}

fn text(record: &Record, options: &Run) -> String {
    let mut time = format!("{}, {}", units::seconds(record.seconds), record.how.name());
    if let Some(seconds) = record.transfer_seconds {
        time += &format!("; transfers {}", units::seconds(seconds));
    }
    let serial = record.serial_loops();
    let written = options.running.outputs.iter().filter(|_| !record.has_failed());
    let written: Vec<String> = written.map(|(name, path)| format!("{name} to {}", path.display())).collect();
    let facts = [
        ("time", Some(time)),
        ("energy", record.joules.map(|joules| format!("{}, {}", units::scaled(joules, "J"), record.how.name()))),
        ("plan", Some(record.plan.words.clone())),
        ("serial", (!serial.is_empty()).then(|| listed(serial.iter().map(|place| format!("line {}", place.line))))),
        ("limit", record.limit.map(|limit| limit.to_string())),
        ("check", (record.target != TargetName::Reference).then(|| record.verdict.words())),
        ("compile", record.compile_seconds.map(units::seconds)),
        ("wrote", (!written.is_empty()).then(|| listed(written))),
    ];
    let mut table = Table::default();
    facts.into_iter().filter_map(|(name, fact)| Some([name.to_owned(), fact?])).for_each(|row| table.row(row));
    format!("{} on {}: {}\n{}", record.instance.title(), record.target.name(), record.device, table.render("  "))
}
