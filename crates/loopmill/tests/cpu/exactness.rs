//! Every plan gives the plain C's results. The quick tests each take a slice of what the ignored ones run.

use crate::kernels::{Kernel, Trial, assert_all};
use crate::trials::{cases, each_with, everything, grids, is_close, is_identical, one_each, refuses_the_plan, tiny};

/// Small enough that the kernels' own sizes cross several tiles, strips and passes.
const PLANS: [&str; 8] = [
    "--set depth=3 --set tile=2 --set strip=16 --set units=2",
    "--set depth=4 --set tile=5 --set units=3",
    "--set depth=2 --set tile=1x7 --set lanes=4 --set units=2",
    "--set strip=9 --set units=3 --set window=off",
    "--set depth=5 --set tile=8 --set strip=32 --set patch=7 --set prefetch=on --set units=1",
    "--set lanes=32 --set units=2 --set fuse=off",
    "--set lanes=2 --set units=3",
    "--set lanes=1 --set units=2",
];

/// The values of `--set vector` that this machine can run.
pub fn vector_widths() -> Vec<usize> {
    let widest = 8 * loopmill_runtime::Host::detect().vector_bytes;
    [128, 256, 512].into_iter().filter(|&bits| bits <= widest).collect()
}

fn assert_identical_or_refused(trials: &[Trial]) {
    let ran = assert_all(trials, |outcome| is_identical(outcome) || refuses_the_plan(outcome));
    assert!(2 * ran > trials.len(), "only {ran} of {} plans were allowed", trials.len());
}

fn a_third(first: usize) -> Vec<Kernel> {
    [grids(), cases()].concat().into_iter().skip(first).step_by(3).collect()
}

fn forced(kernels: &[Kernel]) -> Vec<Trial> {
    each_with(kernels, PLANS.map(|plan| format!("--exact {plan}")))
}

fn narrow(kernels: &[Kernel]) -> Vec<Trial> {
    let narrower = vector_widths().into_iter().filter(|&bits| bits < 512);
    each_with(kernels, narrower.map(|bits| format!("--exact --set vector={bits}")))
}

#[test]
fn the_cases_are_identical() {
    assert_all(&each_with(&cases(), ["--exact"]), is_identical);
}

#[test]
#[ignore = "long"]
fn every_kernel_is_identical() {
    assert_all(&each_with(&everything(), ["--exact"]), is_identical);
}

#[test]
fn tiny_sizes_are_identical() {
    let kernels = a_third(0);
    assert_all(&one_each(tiny(&kernels), &kernels), is_identical);
}

#[test]
fn forced_plans_are_identical() {
    let kernels = a_third(1);
    assert_identical_or_refused(&one_each(forced(&kernels), &kernels));
}

#[test]
fn narrower_vectors_are_identical() {
    let kernels = a_third(2);
    assert_all(&one_each(narrow(&kernels), &kernels), is_identical);
}

/// The judge cannot show this, since its own build can make the same mistake.
#[test]
fn doubles_that_were_floats_stay_rounded() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("b.csv");
    for target in ["cpu", "reference"] {
        let options = format!("--target={target} --out=b={}", file.display());
        Kernel::named("regressions/rounded_in_pairs").call("run", &options).unwrap();
        let text = std::fs::read_to_string(&file).unwrap();
        let numbers: Vec<f64> = text.trim().split([',', '\n']).map(|number| number.parse().unwrap()).collect();
        assert_eq!(numbers.len(), 20);
        assert!(numbers.iter().all(|&number| f64::from(number as f32) == number), "{target}: {text}");
    }
}

#[test]
fn reordered_sums_are_close() {
    let kernels = [Kernel::all_in("tests/kernels/algebra"), vec![Kernel::named("stencils/insulated")]].concat();
    assert_all(&each_with(&kernels, ["--set units=3"]), is_close);
}

#[test]
#[ignore = "long"]
fn all_tiny_sizes_are_identical() {
    assert_all(&tiny(&[grids(), cases()].concat()), is_identical);
}

#[test]
#[ignore = "long"]
fn all_forced_plans_are_identical() {
    assert_identical_or_refused(&forced(&everything()));
}

#[test]
#[ignore = "long"]
fn all_narrower_vectors_are_identical() {
    assert_all(&narrow(&everything()), is_identical);
}

#[test]
#[ignore = "long"]
fn larger_odd_sizes_are_close() {
    let kernels: Vec<Kernel> = [grids(), cases()].concat().iter().map(|own| own.resized(|n| (5 * n) | 1)).collect();
    assert_all(&each_with(&kernels, [""]), is_close);
}

/// `LOOPMILL_TEST_SEED` picks another draw.
#[test]
#[ignore = "long"]
fn random_sizes_and_plans_are_identical() {
    let mut state: u64 = std::env::var("LOOPMILL_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut below = |end: u64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) % end
    };
    let (widths, mut trials) = (vector_widths(), Vec::new());
    for kernel in [grids(), cases()].concat() {
        let kernel = kernel.resized(|extent| 1 + below(3 * extent));
        let mut options = format!("--exact --set vector={}", widths[below(widths.len() as u64) as usize]);
        let lanes = 1 << below(6);
        let choices = [("depth", 1 + below(7)), ("tile", 1 + below(12)), ("strip", 1 + below(48)), ("lanes", lanes)];
        for (key, value) in choices.into_iter().filter(|_| below(3) == 0) {
            options += &format!(" --set {key}={value}");
        }
        trials.push((kernel, format!("{options} --set units={}", 1 + below(4))));
    }
    assert_identical_or_refused(&trials);
}
