//! Smaller sizes for `make check`, where simulating a kernel's source would take minutes. The kernel stays the same.

use crate::judge::{plain_seconds, smaller};
use crate::problem::{Instance, Problem};
use crate::target::Processor;
use loopmill_ir::Fault;
use loopmill_lower::fpga::{Action, Design};
use loopmill_plan::{Level, Settings, Summary};
use loopmill_runtime::Job;
use std::time::Duration;

/// Of the plain C. A simulation takes hundreds of times as long. A design that needs larger sizes gets the later ones.
const SECONDS: [f64; 3] = [0.02, 0.2, 2.0];

pub fn instance(problem: &Problem, full: &Instance, plan: &Summary, design: &Design) -> Option<Instance> {
    let suits = |small: &Instance| suits(design, full, small);
    let limits = SECONDS.into_iter().filter(|&seconds| plain_seconds(full) > seconds);
    let mut candidates =
        limits.flat_map(|seconds| smaller::instances_within(seconds, &design.fixed, problem, full, plan, &suits));
    candidates.find(|small| runs(problem, small, None))
}

/// Whether it has the scalars that are built in, and passes the design's checks of its sizes.
fn suits(design: &Design, full: &Instance, small: &Instance) -> bool {
    let (values, mut known) = (&design.kernel.values, full.analysis.sizes.known.clone());
    let extents = design.kernel.arrays.iter().filter(|array| array.open).map(|array| array.shape[0]);
    for leaf in design.kernel.scalars.iter().map(|scalar| scalar.value).chain(extents) {
        small.analysis.sizes.known.get(leaf).into_iter().for_each(|value| known.set(leaf, value));
    }
    let mut passes = design.fixed.iter().all(|(leaf, value)| known.get(leaf) == Some(value));
    design.walk(|step| {
        for effect in step.effects() {
            if let Action::Check { number, holds, .. } = effect.action
                && design.checks[number].fault == Fault::Unsuited
            {
                // One that follows a loop's index cannot be told here.
                passes &= values.evaluate_int(holds, &known).is_some_and(|holds| holds != 0);
            }
        }
    });
    passes
}

/// The data may not suit these sizes, and only generated code checks its subscripts.
pub fn runs(problem: &Problem, small: &Instance, timeout: Option<Duration>) -> bool {
    let (cpu, plain) = (Processor::cpu(), Settings { level: Some(Level::None), ..Settings::default() });
    let job = Job { timeout, ..Job::new(&small.analysis.kernel, &small.inputs, &problem.cache) };
    cpu.build(&small.analysis, &plain).is_ok_and(|built| built.run(&job, None, &mut |_| {}).is_ok())
}
