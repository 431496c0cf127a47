//! From an analysis to the ranks' code, and the words for a kernel that cannot be split.

use crate::error::{Error, Result};
use crate::explanation::role_words;
use crate::report::Sources;
use loopmill_analysis::Analysis;
use loopmill_codegen::{cpu, mpi};
use loopmill_device::Cpu;
use loopmill_ir::{Diagnostic, Require};
use loopmill_model::mpi::Outline;
use loopmill_plan::mpi::Obstacle;
use loopmill_plan::{Settings, Summary};
use loopmill_runtime::Program;
use loopmill_runtime::mpi::Ranks;

pub fn outline<'a>(analysis: &'a Analysis, cpu: &Cpu, settings: &'a Settings) -> Result<Outline<'a>> {
    Outline::choose(analysis, cpu, settings).map_err(|obstacle| {
        let why = match obstacle {
            Obstacle::Choice(diagnostic) => return Error::refused(diagnostic, &analysis.kernel.files),
            Obstacle::Other(diagnostic) => diagnostic,
            Obstacle::Loop(index) => Diagnostic::new(
                analysis.loops[&index].span,
                format!("this loop is {}", role_words(analysis, &Sources::new(&analysis.kernel.files), index)),
                "let each row be computed from the last step's rows alone, or run it in one process",
            ),
        };
        let message = format!("`{}` cannot be split over ranks: {}", analysis.kernel.name, why.message);
        Error::refused(Diagnostic { message, ..why }, &analysis.kernel.files)
    })
}

/// For `run`, at the analysis's sizes: the driver, and what runs it. The ranks share the cores of `cpu`.
pub fn build(
    analysis: &Analysis,
    outline: &Outline,
    cpu: &Cpu,
    count: u32,
    exact: bool,
) -> Result<(Summary, Program, Ranks)> {
    let fixed = analysis.sizes.only(|leaf| analysis.kernel.values.ty(leaf).is_int());
    let share = Cpu { cores: (cpu.cores / count).max(1), ..cpu.clone() };
    let plan = outline.plan(&share, count, &fixed).map_err(|why| Error::refused(why, &analysis.kernel.files))?;
    let driver = mpi::driver(&plan.design, &analysis.sizes, &fixed);
    let mut checks: Vec<Require> = driver.checks;
    let mut parts = Vec::new();
    for (number, (part, (own, tuning))) in plan.design.parts.iter().zip(&plan.parts).enumerate() {
        let design = loopmill_lower::cpu::lower(own, tuning);
        let generated = cpu::part(&design, &part.kernel.body, &mpi::part_symbol(number), Some(checks.len()));
        checks.extend(generated.checks);
        parts.push(Program { source: generated.source, flags: generated.flags, exact, ..Program::default() });
    }
    let source = [mpi::GRID[0].1, &mpi::reporting(0), &driver.source].join("\n");
    let ranks = Ranks { count, threads: plan.summary.units, sources: mpi::GRID.into(), parts };
    let idle = if plan.busy < count { format!(" ({} without rows)", count - plan.busy) } else { String::new() };
    let words = format!("{}{idle}, {}", loopmill_plan::count(count, "rank"), plan.summary.words);
    Ok((Summary { words, ..plan.summary }, Program { source, checks, exact, ..Program::default() }, ranks))
}
