//! The choice of a plan for a GPU, and its cost.

use crate::{Estimate, Limit};
use loopmill_analysis::Analysis;
use loopmill_device::Gpu;
use loopmill_ir::Diagnostic;
use loopmill_plan::Settings;
use loopmill_plan::gpu::Plan;

pub fn choose(_analysis: &Analysis, _gpu: &Gpu, settings: &Settings) -> Result<Plan, Diagnostic> {
    Ok(Plan { exact: settings.exact })
}

pub fn estimate(analysis: &Analysis, _plan: &Plan, gpu: &Gpu) -> Estimate {
    Estimate { seconds: analysis.work.steps() * 8e-6 / gpu.mhz, joules: None, limit: Limit::Recurrence }
}
