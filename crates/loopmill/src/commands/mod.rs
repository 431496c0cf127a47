//! From the command line to an exit status.

mod compare;
mod completions;
mod devices;
mod doctor;
pub mod emit;
mod explain;
mod explore;
mod papers;
mod run;
mod suite;
mod synth;

use crate::cli::{Cli, Command, Emitted, TargetName};
use crate::error::{Error, Result, Status};
use crate::report::{self, Report};
use crate::saved::SavedPlan;
use clap::Parser;
use std::process::ExitCode;

pub fn run() -> ExitCode {
    let mut cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return after_parsing(&error),
    };
    let outcome = adopt_plan(&mut cli.command).and_then(|()| match &cli.command {
        Command::Compare(options) => compare::compare(options),
        Command::Run(options) => run::run(options),
        Command::Explain(options) => explain::explain(options),
        Command::Explore(options) => explore::explore(options),
        Command::Emit(options) => emit::emit(options),
        Command::Synth(options) => synth::synth(options),
        Command::Suite(options) => suite::suite(options),
        Command::Papers(options) => papers::papers(options),
        Command::Devices(options) => devices::devices(options),
        Command::Doctor => Ok(doctor::doctor()),
        Command::Completions(options) => Ok(completions::completions(options)),
    });
    let Report { text, json, failure } =
        outcome.unwrap_or_else(|error| Report { text: String::new(), json: error.json(), failure: Some(error) });
    let text = if cli.json { format!("{json:#}") } else { text };
    let unprinted = if text.is_empty() { None } else { report::print(&text).err() };
    let unprinted = unprinted.map(|cause| Error::new(Status::Refused, format!("cannot print the result: {cause}"), ""));
    match failure.or(unprinted) {
        Some(error) => {
            report::complain(&error);
            ExitCode::from(error.status as u8)
        }
        None => ExitCode::SUCCESS,
    }
}

/// Reads the file of `--plan`, and takes the machine from it where the command line names none.
fn adopt_plan(command: &mut Command) -> Result<()> {
    let (kernel, target, device) = match command {
        Command::Compare(own) => return SavedPlan::adopt(&mut own.kernel).map(drop),
        Command::Run(own) if own.binary.is_some() => (&mut own.kernel, Some(TargetName::Rtl), &mut own.device),
        Command::Run(own) => (&mut own.kernel, own.target, &mut own.device),
        Command::Explain(own) => (&mut own.kernel, None, &mut own.device),
        Command::Explore(own) => (&mut own.kernel, None, &mut own.device),
        Command::Emit(own) => {
            let is_circuit = matches!(own.target, Emitted::Verilog | Emitted::IntelOpencl | Emitted::VitisHls);
            (&mut own.kernel, is_circuit.then_some(TargetName::Rtl), &mut own.device)
        }
        Command::Synth(own) => (&mut own.kernel, Some(TargetName::Rtl), &mut own.device),
        _ => return Ok(()),
    };
    SavedPlan::adopt(kernel)?.map_or(Ok(()), |saved| saved.settle(target, device))
}

/// Wrong usage, or a call for help. Streams that cannot be written change nothing about the status.
fn after_parsing(error: &clap::Error) -> ExitCode {
    let _ = error.print();
    if !error.use_stderr() {
        return ExitCode::SUCCESS;
    }
    if std::env::args_os().any(|argument| argument == "--json") {
        let text = error.to_string();
        let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let _ = report::print(&format!("{:#}", Error::usage(message).json()));
    }
    ExitCode::from(Status::Usage as u8)
}
