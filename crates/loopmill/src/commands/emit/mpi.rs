//! `--target mpi`: a library that splits the grid over any number of ranks, at any size.

use super::c::{self, add_new};
use super::makefile::makefile;
use super::{Order, Written, check, library};
use crate::error::{Error, Result};
use crate::folder::within;
use loopmill_analysis::Analysis;
use loopmill_codegen::cpu::{part, tuning_flags};
use loopmill_codegen::mpi::{Library, driver};
use loopmill_device::Cpu;
use loopmill_ir::{Diagnostic, Known};
use loopmill_plan::Settings;
use loopmill_runtime::mpi::LOCAL;

/// The parts are tuned for a share of the given sizes.
const TYPICAL_RANKS: u32 = 2;

pub fn library(order: Order, cpu: &Cpu) -> Result<Written> {
    let Order { problem, instance, settings, .. } = order;
    let (name, analysis) = (library::name(order), crate::any_size::analysis(problem, instance, settings)?);
    let refused = |why| Error::refused(why, &analysis.kernel.files);
    loopmill_plan::fpga::threads::refuse(settings, analysis.kernel.span).map_err(refused)?;
    refuse_unknown_lengths(&analysis).map_err(refused)?;
    let state_notes = library::state_notes(order, false)?;
    let (widths, settings) = (c::widths(settings), Settings { vector: None, ..settings.clone() });
    let (outline, nothing_fixed) = (crate::mpi::outline(&analysis, cpu, &settings)?, Known::default());
    let (mut files, mut tuning, mut plans) = (Vec::new(), Vec::new(), Vec::new());
    for &bits in &widths {
        let cpu = Cpu { vector_bytes: bits / 8, ..cpu.clone() };
        let plan = outline.plan(&cpu, TYPICAL_RANKS, &nothing_fixed).map_err(refused)?;
        for (number, (written, (own, choices))) in plan.design.parts.iter().zip(&plan.parts).enumerate() {
            let design = loopmill_lower::cpu::lower(own, choices);
            let source = part(&design, &written.kernel.body, &Library::variant(number, bits), None).source;
            files.push((format!("kernel/part{number}.{bits}.c"), source.into_bytes()));
            add_new(&mut tuning, tuning_flags(&design));
        }
        plans.push((bits, plan));
    }
    let plan = c::own_plan(&plans, cpu);
    let driver = driver(&plan.design, &analysis.sizes, &nothing_fixed);
    let library = Library { name: &name, design: &plan.design, widths: &widths };
    let mut variables = c::variables(&name, &widths, tuning, settings.exact);
    variables.push(("LOCAL".to_owned(), LOCAL.map(|(key, value)| format!("{key}={value}")).join(" ")));
    files.push(makefile(&c::assignments(&variables), include_str!("../../../emitted/mpi.mk")));
    files.push((format!("{name}_mpi.h"), library.header().into_bytes()));
    files.extend(within("host", library.files(&driver)));
    files.extend(check::rank_files(order, &name, &library.arguments("SCALARS"))?);
    let guards = driver.guard.tests;
    let note = match &guards[..] {
        [] => "guards: none, so it takes any size".to_owned(),
        _ => format!("guards: {}. Where one fails, {name}_open gives null", guards.join("; ")),
    };
    let notes = plan
        .summary
        .notes
        .iter()
        .map(|own| format!("line {}: {}", own.span.line, own.text))
        .chain([note])
        .chain(state_notes)
        .collect();
    Ok(Written { files, top: name, plan: plan.summary.clone(), notes, design: None, guards })
}

/// The library makes the arrays itself.
fn refuse_unknown_lengths(Analysis { kernel, sizes, .. }: &Analysis) -> std::result::Result<(), Diagnostic> {
    let unbounded = sizes.free.iter().flat_map(|free| &free.reaches).find(|(_, reach)| reach.room.is_some());
    unbounded.map_or(Ok(()), |(&array, _)| {
        let message =
            format!("the length of `{}` does not follow from the C, so no rank can make it", kernel[array].name);
        Err(Diagnostic::new(kernel[array].span, message, "declare it with its extents, as in `float a[n]`"))
    })
}
