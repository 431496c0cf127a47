//! The analysis behind code that takes its sizes as it runs.

use crate::error::Result;
use crate::problem::{Instance, Problem};
use loopmill_analysis::{Analysis, analyse};
use loopmill_normalise::{Options, for_any_size};
use loopmill_plan::Settings;

/// The sizes of `instance` only guide it, but for the scalars of `--fix`.
pub fn analysis(problem: &Problem, instance: &Instance, settings: &Settings) -> Result<Analysis> {
    let named = problem.kernel.scalars.iter().filter(|scalar| problem.fixed.contains(&scalar.name));
    let fixed: Vec<_> = named.map(|scalar| scalar.value).collect();
    let options = Options { checks_data: problem.check_data, generates: settings.generates(), as_written: false };
    let normal = for_any_size(problem.kernel.clone(), instance.analysis.sizes.known.clone(), &fixed, options);
    let normal = normal.map_err(|diagnostic| problem.error(diagnostic))?;
    Ok(analyse(normal.kernel, normal.sizes))
}
