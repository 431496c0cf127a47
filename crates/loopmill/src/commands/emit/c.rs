//! `--target c`: the CPU's code as a library that takes any size, and picks its vectors where it runs.

use super::makefile::{cmake_lists, makefile};
use super::{Order, Written, check, library};
use crate::error::{Error, Result, Status};
use crate::folder::within;
use crate::report::listed;
use crate::target::Target;
use loopmill_analysis::Analysis;
use loopmill_codegen::cpu::{function, tuning_flags};
use loopmill_codegen::library::Direct;
use loopmill_device::Cpu;
use loopmill_plan::Settings;

/// The bits of a vector, and what lets an x86 compiler use them. The first serves every architecture.
const VARIANTS: [(u32, &str); 3] =
    [(128, ""), (256, "-mavx2 -mfma"), (512, "-mavx2 -mfma -mavx512f -mavx512vl -mavx512bw -mavx512dq")];
/// What the generated code means by its arithmetic.
const MEANING: &str = "-fno-fast-math -fwrapv -fno-math-errno -fno-trapping-math -fno-strict-aliasing";

const MOST_GUARDS_SHOWN: usize = 12;

/// `named` is as after `--device`.
pub fn cpu(named: Option<&str>) -> Result<Box<Cpu>> {
    match Target::named(named.unwrap_or("cpu"))? {
        Target::Cpu(cpu) => Ok(cpu),
        other => {
            let message = format!("`{}` is no CPU, so this library cannot be planned for it", other.name());
            Err(Error::new(Status::Usage, message, "name a CPU from `loopmill devices`, or leave --device out"))
        }
    }
}

pub fn library(order: Order, cpu: &Cpu) -> Result<Written> {
    let Order { problem, instance, settings, .. } = order;
    let (name, analysis) = (library::name(order), crate::any_size::analysis(problem, instance, settings)?);
    let (state_notes, widths) = (library::state_notes(order, problem.has_original())?, widths(settings));
    let planned = widths.iter().map(|&bits| Ok((bits, plan(&analysis, cpu, settings, bits)?)));
    let plans = planned.collect::<Result<Vec<_>>>()?;
    let rewrites = plans.iter().flat_map(|(_, plan)| &plan.chains).any(|tiling| tiling.without_copy);
    let direct = Direct { name: &name, analysis: &analysis, widest: widths[widths.len() - 1], rewrites };
    let (host, _) = direct.files();
    let (mut files, mut guards, mut tuning) = (Vec::new(), Vec::new(), Vec::new());
    for (bits, plan) in &plans {
        let design = loopmill_lower::cpu::lower(&analysis, plan);
        let (source, guard) = function(&design, &direct.variant(*bits));
        files.push((format!("kernel/vectors{bits}.c"), source.into_bytes()));
        add_new(&mut guards, guard.tests);
        add_new(&mut tuning, tuning_flags(&design));
    }
    let variables = variables(&name, &widths, tuning, settings.exact);
    files.push(makefile(&assignments(&variables), include_str!("../../../emitted/c.mk")));
    files.push(cmake_lists(&name, &variables, include_str!("../../../emitted/c.cmake")));
    let entry = library::Entry::of(order, &analysis.kernel);
    files.push(entry.header(&name, "", ""));
    files.extend(within("host", host.into_iter().chain([("entry.c", entry.source())])));
    files.extend(check::direct_files(order, &name, &entry.caller)?);
    let mut notes =
        vec![format!("it has vectors of {} bits, and uses the widest that the machine has", listed(widths))];
    notes.push(guard_words(order, &guards));
    notes.extend(library::notes(order).into_iter().chain(state_notes).chain(room_words(&analysis)));
    Ok(Written { files, top: name, plan: own_plan(&plans, cpu).summary(&analysis), notes, design: None, guards })
}

/// The bits of the vectors that get code, the narrowest first.
pub fn widths(settings: &Settings) -> Vec<u32> {
    VARIANTS.into_iter().map(|(bits, _)| bits).filter(|&bits| bits <= settings.vector.unwrap_or(512).max(128)).collect()
}

/// For a Makefile, or for CMake.
pub fn variables(name: &str, widths: &[u32], tuning: Vec<&str>, exact: bool) -> Vec<(String, String)> {
    let contract = if exact { "off" } else { "fast" };
    let common = [
        ("NAME", name.to_owned()),
        ("WIDTHS", widths.iter().map(u32::to_string).collect::<Vec<_>>().join(" ")),
        ("MEANING", format!("{MEANING} -ffp-contract={contract}")),
        ("TUNING", format!("-fno-tree-slp-vectorize {}", tuning.join(" "))),
    ];
    let flags = VARIANTS.into_iter().filter(|(bits, _)| widths.contains(bits));
    let flags = flags.map(|(bits, flags)| (format!("FLAGS_{bits}"), flags.to_owned()));
    common.map(|(key, value)| (key.to_owned(), value)).into_iter().chain(flags).collect()
}

pub fn assignments(variables: &[(String, String)]) -> Vec<String> {
    variables.iter().map(|(key, value)| format!("{key} = {value}")).collect()
}

/// Of the `plans` for each width, the one that `cpu` would run.
pub fn own_plan<'a, P>(plans: &'a [(u32, P)], cpu: &Cpu) -> &'a P {
    &plans.iter().rfind(|(bits, _)| *bits <= 8 * cpu.vector_bytes).unwrap_or(&plans[0]).1
}

fn plan(analysis: &Analysis, cpu: &Cpu, settings: &Settings, bits: u32) -> Result<loopmill_plan::cpu::Plan> {
    let (cpu, settings) =
        (Cpu { vector_bytes: bits / 8, ..cpu.clone() }, Settings { vector: None, ..settings.clone() });
    let refused = |why| Error::refused(why, &analysis.kernel.files);
    loopmill_plan::fpga::threads::refuse(&settings, analysis.kernel.span).map_err(refused)?;
    loopmill_model::cpu::choose(analysis, &cpu, &settings).map_err(refused)
}

pub fn add_new<T: PartialEq>(all: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !all.contains(&item) {
            all.push(item);
        }
    }
}

pub fn guard_words(order: Order, guards: &[String]) -> String {
    let otherwise = match order.problem.has_original() {
        true => "it runs your C as written",
        false => "it ends the program with a message",
    };
    let (shown, others) = guards.split_at(guards.len().min(MOST_GUARDS_SHOWN));
    let others = if others.is_empty() { String::new() } else { format!("; and {} more in --json", others.len()) };
    match guards {
        [] => format!("guards: none, so the tuned code takes any size. Where arrays overlap, {otherwise}"),
        _ => format!("guards: {}{others}. Where one fails or arrays overlap, {otherwise}", shown.join("; ")),
    }
}

fn room_words(Analysis { kernel, sizes, .. }: &Analysis) -> Option<String> {
    let reaches = sizes.free.iter().flat_map(|free| &free.reaches);
    let names: Vec<String> =
        reaches.filter(|(_, reach)| reach.room.is_some()).map(|(&id, _)| format!("`{}`", kernel[id].name)).collect();
    let words = "does not follow from the C, so a subscript before its start or into another array ends the program";
    (!names.is_empty()).then(|| format!("the length of {} {words}", listed(names)))
}
