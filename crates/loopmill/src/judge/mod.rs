//! The judge's policy: at which size to check, and when rounding excuses a difference.
//!
//! The rules for comparing two results are `loopmill_runtime`'s.

mod rounding;
pub mod smaller;

use crate::cli::TargetName;
use crate::problem::{Instance, Problem, sizes_text};
use crate::report::units;
use loopmill_analysis::Analysis;
use loopmill_ir::{Kernel, Math, Op, Stmt};
use loopmill_plan::Settings;
use loopmill_runtime::{Check, Judge, Mismatch, OPENCL_JUDGE, Rule};

/// Where the plain C would take longer, the plan is checked at a smaller size.
pub const LONG_SECONDS: f64 = 4.0;
/// Where it would take longer and no smaller size will do, the check is left out.
pub const HOPELESS_SECONDS: f64 = 600.0;

/// Roughly what one core does in a second, without vectors.
const STEPS_A_SECOND: f64 = 5e9;
const BYTES_FILLED_A_SECOND: f64 = 1e9;
/// A guess for a loop around others that ends when the data say so. The analysis counts one trip.
const SOLVER_TRIPS: f64 = 100.0;

#[derive(Clone, Debug)]
pub struct Verdict {
    pub check: Check,
    /// The sizes of the check, if they are not those of the timed run.
    pub smaller: Option<Vec<(String, i64)>>,
    /// The first difference of a run that rounding sent another way, and whose plan is right when exact.
    pub parted: Option<Mismatch>,
    /// It was skipped, though asked for.
    pub too_long: bool,
}

impl Verdict {
    pub fn of(check: Check) -> Self {
        Self { check, smaller: None, parted: None, too_long: false }
    }

    pub fn too_long() -> Self {
        Self { too_long: true, ..Self::of(Check::Skipped) }
    }

    /// Words to follow a statement about the check, if it was at a smaller size.
    pub fn place(&self) -> String {
        self.smaller.as_ref().map(|sizes| format!(" at {}", sizes_text(sizes))).unwrap_or_default()
    }

    pub fn words(&self, judge: &str) -> String {
        let place = self.place();
        let place = if place.is_empty() { place } else { format!(" (the same plan,{place})") };
        match (&self.check, &self.parted) {
            (_, Some(parted)) => {
                let cause = match parted.rule {
                    Rule::Loose { .. } => &format!("{judge}'s own rounding error is too large to judge by"),
                    _ => "rounding decided a comparison",
                };
                format!(
                    "close{place}: {cause}, and the runs part where {}; under --exact the plan agrees with {judge}",
                    parted.words(judge)
                )
            }
            (Check::Identical, _) => format!("identical to {judge}{place}"),
            (Check::Close, _) => format!("close to {judge}, within its own rounding error{place}"),
            (Check::Failed(mismatch), _) => format!("failed{place}: {}", mismatch.words(judge)),
            (Check::Skipped, _) if self.too_long => {
                format!("skipped: {judge} would take over ten minutes, and no smaller size suits these inputs")
            }
            (Check::Skipped, _) => "skipped".to_owned(),
            (&Check::TooLarge { needed, available }, _) => format!(
                "skipped: the judge needs {} of memory, {} is free, and no smaller size suits these inputs",
                units::bytes(needed as f64),
                units::bytes(available as f64),
            ),
        }
    }
}

/// What gives the expected results.
pub fn name(kernel: &Kernel) -> &'static str {
    if kernel.ranges.is_empty() { "the plain C" } else { OPENCL_JUDGE }
}

/// A guess at the time that the user's own C takes, with making its inputs.
pub fn plain_seconds(instance: &Instance) -> f64 {
    let Analysis { work, loops, .. } = &instance.analysis;
    let holds_loops = |index| loops.values().any(|inner| inner.parent == Some(index));
    let open_ended =
        loops.iter().filter(|&(&index, own)| own.trips.is_none() && !own.role.is_independent() && holds_loops(index));
    let uncounted: f64 = open_ended.map(|(_, own)| own.entries * own.work.steps() * (SOLVER_TRIPS - 1.0)).sum();
    (work.steps() + uncounted) / STEPS_A_SECOND + instance.inputs.bytes() as f64 / BYTES_FILLED_A_SECOND
}

/// For an appeal against a difference: the plan that `settings` force under `--exact`, or else those nearest to it.
pub fn exact_choices(settings: Settings) -> [Settings; 3] {
    let same = Settings { exact: true, ..settings };
    // The lanes, units and tiles of a float sum are themselves a reordering, which an exact build refuses.
    let in_order = Settings { lanes: None, units: None, ..same.clone() };
    let free = Settings { exact: true, level: same.level, ..Settings::default() };
    [same, in_order, free]
}

pub fn for_kernel(problem: &Problem, kernel: &Kernel, target: TargetName) -> Judge {
    let used = kernel.values.cone(kernel.body.iter().flat_map(Stmt::all_operands));
    let calls = |wanted: fn(Math) -> bool| {
        used.iter().any(|&value| matches!(*kernel.values.op(value), Op::Call(math, _) if wanted(math)))
    };
    let opencl = problem.opencl.clone().unwrap_or_default();
    let is_foreign = target != TargetName::Cpu || problem.opencl.is_some();
    // Without a run in higher precision, rounding may explain any difference.
    let all = || kernel.argument_arrays().into_iter().map(|id| kernel[id].name.clone()).collect();
    Judge {
        reference: problem.reference.clone(),
        wide: problem.wide.clone(),
        foreign_maths: opencl.has_loose_functions || is_foreign && calls(|math| !math.is_exact()),
        min_max: calls(|math| matches!(math, Math::Fmin | Math::Fmax)),
        decided: if opencl.lacks_precision { all() } else { rounding::decided_arrays(kernel) },
    }
}
