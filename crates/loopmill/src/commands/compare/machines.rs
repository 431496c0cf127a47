//! Which machines are compared, and which of them can be run.

use crate::circuit::Wishes;
use crate::cli::Compare;
use crate::error::Result;
use crate::target::{Processor, Target};

/// Stands in where no card is present.
const DEFAULT_GPU: &str = "h100";
const DEFAULT_FPGAS: [&str; 2] = ["u280", "de5-net"];

/// A machine beside this CPU.
pub struct Machine {
    pub target: Target,
    /// It is estimated if nothing runs or simulates it.
    pub runner: Option<Processor>,
    /// The real machine, if `target` has a faster memory than that.
    pub as_built: Option<Target>,
}

/// This CPU, and the others.
pub fn of(options: &Compare) -> Result<(Processor, Vec<Machine>)> {
    let (mut cpu, mut machines) = (Processor::cpu(), Vec::<Machine>::new());
    let mut names: Vec<&str> = options.devices.iter().map(String::as_str).collect();
    if names.is_empty() {
        match Processor::cuda(None) {
            Ok(card) => machines.push(Machine::new(card.target.clone(), Some(card), options)),
            Err(_) => names.push(DEFAULT_GPU),
        }
        names.extend(DEFAULT_FPGAS);
    }
    let planned =
        options.kernel.saved.as_ref().filter(|own| !machines.iter().any(|machine| own.is_for(&machine.target)));
    names.extend(planned.map(|saved| &*saved.device));
    let mut named = Vec::<(&str, Target)>::new();
    for name in names {
        let target = Target::named(name)?;
        if !named.iter().any(|own| own.1 == target && is_file(own.0) == is_file(name)) {
            named.push((name, target));
        }
    }
    for &(name, ref target) in &named {
        let has_namesake = named.iter().filter(|own| own.1.name() == target.name()).count() > 1;
        let target = if has_namesake && is_file(name) { target.clone().told_apart(name) } else { target.clone() };
        match &target {
            Target::Cpu(_) => match Processor::here(&target) {
                Ok(described) if name != "cpu" => cpu = described,
                Ok(_) => {}
                Err(_) => machines.push(Machine::new(target, None, options)),
            },
            // A user's file is to be estimated as it is written, whatever name it gives.
            Target::Gpu(_) if !is_file(name) => {
                machines.push(Machine::new(target.clone(), Processor::here(&target).ok(), options));
            }
            _ => machines.push(Machine::new(target, None, options)),
        }
    }
    Ok((cpu, machines))
}

fn is_file(device: &str) -> bool {
    device != "cpu" && loopmill_device::text_of(device).is_none()
}

impl Machine {
    fn new(real: Target, present: Option<Processor>, options: &Compare) -> Self {
        let (target, present, as_built) = match options.bandwidth {
            Some(factor) => (real.with_bandwidth(factor), None, Some(real)),
            None => (real, present, None),
        };
        let runner = match &target {
            Target::Fpga(board) if options.simulate => {
                let wishes = Wishes { fixed: options.kernel.fixed.clone(), at_own_clock: true, ..Wishes::default() };
                Some(Processor::rtl(board.clone(), wishes))
            }
            _ => present,
        };
        Self { target, runner, as_built }
    }
}
