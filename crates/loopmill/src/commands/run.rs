//! `loopmill run`: one kernel on one machine.

use crate::circuit::{DEFAULT_BOARD, Wishes};
use crate::cli::{Run, TargetName};
use crate::draft::Draft;
use crate::error::{Error, Result};
use crate::measure::Runner;
use crate::problem::Problem;
use crate::record::Record;
use crate::report::{Report, Table, listed, units};
use crate::target::{Processor, Target};
use loopmill_runtime::PlainBuild;

pub fn run(options: &Run) -> Result<Report> {
    let named = options.target.or(options.binary.as_ref().map(|_| TargetName::Opencl));
    if options.binary.is_some() && named != Some(TargetName::Opencl) {
        return Err(Error::usage("--binary needs --target opencl"));
    }
    let described = options.device.as_deref().filter(|_| named != Some(TargetName::Opencl));
    let device = described.map(Target::named).transpose()?;
    let target = named.or(device.as_ref().map(Target::kind)).unwrap_or(TargetName::Cpu);
    if target != TargetName::Rtl && (options.stalls.is_some() || options.vcd.is_some()) {
        return Err(Error::usage("--stalls and --vcd need --target rtl"));
    }
    if target != TargetName::Cpu && options.ranks.is_some() {
        return Err(Error::usage("--ranks needs --target cpu"));
    }
    if target != TargetName::Reference && options.openmp.is_some() {
        return Err(Error::usage("--openmp needs --target reference"));
    }
    let device = match (target, device) {
        (TargetName::Rtl, None) => Some(Target::named(DEFAULT_BOARD)?),
        (TargetName::Reference, Some(Target::Cpu(_))) => None,
        (_, Some(device)) if device.kind() != target => {
            return Err(Error::usage(format!("the target `{}` does not run on {}", target.name(), device.name())));
        }
        (_, device) => device,
    };
    let waves = options.vcd.as_deref().map(Draft::beside).transpose()?;
    let mut problem = Problem::load(&options.kernel)?;
    problem.check_outputs(&[&options.vcd], &options.device)?;
    options.openmp.iter().try_for_each(|path| problem.replace_reference(path, &options.kernel))?;
    let instance = problem.instance(&[])?;
    let running = &options.running;
    let runner = Runner { problem: &problem, options: running, repeat: running.repeat.unwrap_or(1), writes: true };
    let record = if target == TargetName::Reference {
        runner.plain(&instance, if options.openmp.is_some() { PlainBuild::OpenMp } else { PlainBuild::Reference })?
    } else {
        let processor = match (target, device) {
            _ if let Some(file) = &options.binary => {
                let wishes = Wishes { fixed: options.kernel.fixed.clone(), ..Wishes::default() };
                Processor::programmed(file, options.device.as_deref(), wishes)?
            }
            (_, Some(Target::Fpga(board))) => {
                let (fixed, waves) = (options.kernel.fixed.clone(), waves.as_ref().map(Draft::path));
                Processor::rtl(board, Wishes { fixed, stalls: options.stalls, waves, at_own_clock: false })
            }
            (_, Some(Target::Gpu(like))) => Processor::cuda(Some(like))?,
            (_, Some(Target::Cpu(cpu))) => Processor::cpu_as(&cpu)?.with_ranks(options.ranks),
            (TargetName::Cuda, _) => Processor::cuda(None)?,
            (TargetName::Opencl, _) => Processor::opencl(options.device.as_deref())?,
            _ => Processor::cpu().with_ranks(options.ranks),
        };
        let built = processor.build(&instance.analysis, &problem.settings(target))?;
        let record = runner.measure(&instance, &processor, &built);
        // The waves of a run that has failed are the ones most wanted.
        waves.filter(Draft::has_content).map(Draft::keep).transpose()?;
        record?
    };
    Ok(Report { text: text(&record, options), json: record.json(), failure: record.failure() })
}

fn text(record: &Record, options: &Run) -> String {
    let mut time = format!("{}, {}", units::seconds(record.seconds), record.how.name());
    if let Some(seconds) = record.transfer_seconds {
        time += &format!("; transfers {}, {}", units::seconds(seconds), record.how_otherwise().name());
    }
    let cycles = record.simulation.map(|simulation| {
        let predicted = simulation.predicted_cycles.map_or(String::new(), |cycles| format!(" ({cycles} predicted)"));
        let units = if simulation.is_behavioural { ", with behavioural float units" } else { "" };
        format!("{}{predicted} at an assumed {} MHz{units}", simulation.cycles, simulation.mhz)
    });
    let pipelines = record.plan.notes.iter().filter(|note| record.simulation.is_some() && note.text.contains(':'));
    let pipelines: Vec<String> = pipelines.map(|note| format!("line {}: {}", note.span.line, note.text)).collect();
    let serial = record.serial_loops();
    let written = options.running.outputs.iter().filter(|_| !record.has_failed());
    let written: Vec<String> = written.map(|(name, path)| format!("{name} to {}", path.display())).collect();
    let facts = [
        ("time", Some(time)),
        ("cycles", cycles),
        ("energy", record.joules.map(|joules| format!("{}, {}", units::joules(joules), record.how.name()))),
        ("plan", Some(record.plan.words.clone())),
        (
            "memory",
            record.ranks.map(|(_, bytes)| format!("{} in the largest rank, measured", units::bytes(bytes as f64))),
        ),
        ("waits", (!pipelines.is_empty()).then(|| pipelines.join("; "))),
        ("serial", (!serial.is_empty()).then(|| listed(serial.iter().map(|place| format!("line {}", place.line))))),
        ("limit", record.limit.map(|limit| limit.to_string())),
        ("check", (record.target != TargetName::Reference).then(|| record.check_words())),
        ("data", record.instance.random_index_words()),
        ("program", record.instance.replayed.as_ref().map(|own| own.words([record]))),
        ("compile", record.compile_seconds.map(units::seconds)),
        ("wrote", (!written.is_empty()).then(|| listed(written))),
    ];
    let mut table = Table::default();
    facts.into_iter().filter_map(|(name, fact)| Some([name.to_owned(), fact?])).for_each(|row| table.row(row));
    format!("{} on {}: {}\n{}", record.instance.title(), record.target.name(), record.device, table.render("  "))
}
