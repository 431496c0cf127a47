//! Every plan gives the plain C's results. A build takes seconds, so the quick tests have one kernel for each schedule.

use crate::forced::{PLANS, forced, gathering, random_trials};
use crate::kernels::{Kernel, Trial, assert_all};
use crate::on_device;
use crate::trials::{cases, each_with, everything, grids, is_close, is_identical, one_each, refuses_the_plan, tiny};
use serde_json::Value;
use tempfile::TempDir;

/// Oclgrind's driver, as Debian installs it.
const OCLGRIND: &str = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";

/// Functions such as `exp` are the device's own.
fn is_exact(outcome: &Result<Value, String>) -> bool {
    is_close(outcome) || outcome.as_ref().is_err_and(|messages| messages.contains("a GPU has no `long double`"))
}

fn assert_or_refused(trials: Vec<Trial>, accepts: fn(&Result<Value, String>) -> bool) {
    let ran = assert_all(&on_device(trials.clone()), |outcome| accepts(outcome) || refuses_the_plan(outcome));
    assert!(2 * ran > trials.len(), "only {ran} of {} plans were allowed", trials.len());
}

fn one_for_each_schedule() -> Vec<Trial> {
    let suite = [
        ("hotspot", "rows=21 cols=70 steps=3", "--exact --set depth=2 --set lanes=2 --set tile=9"),
        ("himeno", "ni=7 nj=13 nk=20 steps=2", "--set depth=1 --set tile=3x8 --set strip=8 --set units=1"),
        ("lud", "n=21", "--exact --set block=8 --set lanes=1"),
        ("kmeans", "n=70 limit=2", "--set scatter=on --set pairs=on --set units=1"),
    ];
    // It has tiles far from every edge.
    let wavefront = (Kernel::named("waves/subsequence").with("m=150"), "--exact --set units=2".to_owned());
    suite
        .map(|(name, sizes, options)| (Kernel::new(name, sizes), options.to_owned()))
        .into_iter()
        .chain([wavefront])
        .collect()
}

/// PoCL 3.1 got this wrong in vectors.
#[test]
fn a_check_in_an_unrolled_loop_skips_no_other_thread() {
    let plan = "--set units=2 --set lanes=2 --set split=on".to_owned();
    assert_all(&on_device([(Kernel::named("algebra/sparse"), plan)]), is_close);
}

#[test]
fn each_schedule_gives_the_plain_cs_results() {
    assert_all(&on_device(one_for_each_schedule()), is_close);
}

fn assert_free_of_races(trials: Vec<Trial>) {
    let folder = TempDir::new().unwrap();
    let log = |at: usize| folder.path().join(format!("{at}.log"));
    let watched = |(at, (mut kernel, options)): (usize, Trial)| {
        let switches = [("OCL_ICD_VENDORS", OCLGRIND), ("OCLGRIND_DATA_RACES", "1"), ("OCLGRIND_NUM_THREADS", "1")];
        kernel.environment.extend(switches.map(|(name, value)| (name, value.into())));
        kernel.environment.push(("OCLGRIND_LOG", log(at).into()));
        (kernel, format!("{options} --device=oclgrind --no-check").replace("--exact", ""))
    };
    let trials: Vec<Trial> = on_device(trials).into_iter().enumerate().map(watched).collect();
    assert!(2 * assert_all(&trials, |outcome| outcome.is_ok() || refuses_the_plan(outcome)) > trials.len());
    for (at, (kernel, options)) in trials.iter().enumerate() {
        let found = std::fs::read_to_string(log(at)).unwrap_or_default();
        assert!(found.is_empty(), "{} {options}:\n{:.2000}", kernel.path.display(), found);
    }
}

#[test]
#[ignore = "long"]
fn each_schedule_is_free_of_races() {
    assert_free_of_races([one_for_each_schedule(), each_with(&cases(), [""])].concat());
}

#[test]
#[ignore = "long"]
fn the_cases_are_identical() {
    assert_all(&on_device(each_with(&cases(), ["--exact"])), is_identical);
}

#[test]
#[ignore = "long"]
fn every_kernel_is_exact() {
    assert_all(&on_device(each_with(&everything(), ["--exact"])), is_exact);
}

#[test]
#[ignore = "long"]
fn every_kernel_is_exact_under_some_plan() {
    let kernels = everything();
    assert_or_refused(one_each(forced(&kernels), &kernels), is_exact);
}

#[test]
#[ignore = "long"]
fn tiny_sizes_are_exact() {
    let kernels = [grids(), cases()].concat();
    assert_all(&on_device(one_each(tiny(&kernels), &kernels)), is_exact);
}

#[test]
#[ignore = "long"]
fn reordered_sums_are_close() {
    assert_or_refused(each_with(&gathering(), [PLANS[0], PLANS[6], PLANS[8], PLANS[9]]), is_close);
}

#[test]
#[ignore = "long"]
fn random_kernels_are_exact() {
    let (first, folder) = (std::env::var("LOOPMILL_TEST_SEED").map_or(0, |seed| seed.parse().unwrap()), TempDir::new());
    assert_or_refused(random_trials(first..first + 100, folder.as_ref().unwrap()), is_exact);
}
