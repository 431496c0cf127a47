//! Sets of kernels and options, and what their runs must show.

use crate::kernels::{Kernel, Trial};
use serde_json::Value;

/// Those whose sizes may be anything.
pub fn grids() -> Vec<Kernel> {
    let suite = [
        Kernel::new("himeno", "ni=11 nj=13 nk=37 steps=5"),
        Kernel::new("hotspot", "rows=37 cols=71 steps=7"),
        Kernel::new("stencil7", "nz=11 ny=13 nx=37 steps=5"),
    ];
    ["tests/kernels/stencils", "tests/kernels/algebra"].into_iter().flat_map(Kernel::all_in).chain(suite).collect()
}

pub fn cases() -> Vec<Kernel> {
    Kernel::all_in("../shared/cases")
}

fn language() -> Vec<Kernel> {
    Kernel::all_in("tests/kernels/language")
}

pub fn everything() -> Vec<Kernel> {
    [grids(), cases(), language()].concat()
}

pub fn is_identical(outcome: &Result<Value, String>) -> bool {
    outcome.as_ref().is_ok_and(|result| result["check"] == "identical")
}

pub fn is_close(outcome: &Result<Value, String>) -> bool {
    is_identical(outcome) || outcome.as_ref().is_ok_and(|result| result["check"] == "close")
}

/// A kernel need not allow every plan, but must say so.
pub fn refuses_the_plan(outcome: &Result<Value, String>) -> bool {
    outcome.as_ref().is_err_and(|messages| messages.contains("to the compiler"))
}

pub fn each_with(kernels: &[Kernel], options: impl IntoIterator<Item = impl Into<String>>) -> Vec<Trial> {
    let options: Vec<String> = options.into_iter().map(Into::into).collect();
    kernels.iter().flat_map(|kernel| options.iter().map(|options| (kernel.clone(), options.clone()))).collect()
}

/// One of each kernel's trials, a different one from kernel to kernel.
pub fn one_each(trials: Vec<Trial>, kernels: &[Kernel]) -> Vec<Trial> {
    let each = trials.len() / kernels.len();
    trials.chunks(each).enumerate().map(|(at, own)| own[at % each].clone()).collect()
}

pub fn tiny(kernels: &[Kernel]) -> Vec<Trial> {
    let sized = |kernel: &Kernel| [1, 2, 3, 5].map(|extent| (kernel.resized(|_| extent), "--exact".to_owned()));
    kernels.iter().flat_map(sized).collect()
}
