//! An emitted library gives the plain C's results at other sizes than it was planned for.

use crate::card::say;
use crate::folder::Folder;
use crate::forced::{PLANS, gathering, random_trials};
use crate::kernels::workers::assert_each;
use crate::kernels::{Kernel, Trial};
use crate::techniques::{BLOCKS, OTHERS, WAVES, applications, waves, within};
use crate::trials::{each_with, everything, grids, one_each};
use std::collections::BTreeMap;
use std::sync::Mutex;
use tempfile::TempDir;

/// Of extents, and then of steps.
type Change = (fn(u64) -> u64, fn(u64) -> u64);

const REFUSALS: [&str; 3] = ["to the compiler", "`long double`", "is static"];
const NEARBY: [Change; 2] = [(|n| n + 28, |steps| steps + 3), (|n| n - n / 5 + 1, |steps| steps / 2 + 1)];
const TINY: [Change; 3] = [(|_| 1, |_| 2), (|_| 3, |_| 0), (|_| 6, |_| 1)];

fn with_steps(kernel: Kernel, change: fn(u64) -> u64) -> Kernel {
    let steps = kernel.words("").iter().find_map(|word| word.strip_prefix("--arg=steps=")?.parse().ok());
    steps.into_iter().fold(kernel, |kernel, steps| kernel.with(&format!("steps={}", change(steps))))
}

/// The schedule of each call. A plan may be refused, and the C may not take every size.
fn schedules_at((kernel, options): &Trial, changes: &[Change]) -> Result<Vec<String>, String> {
    let folder = match Folder::emit(kernel, options) {
        Err(why) if REFUSALS.iter().any(|words| why.contains(words)) => return Ok(Vec::new()),
        folder => folder?,
    };
    let mut schedules = Vec::new();
    for &(extent, steps) in changes {
        let resized = with_steps(kernel.resized(extent), steps);
        schedules.push(match folder.check_as(&resized) {
            Ok(words) => words.split('`').nth(1).unwrap_or("C").to_owned(),
            Err(_) if resized.call("run", "--set level=none --exact --timeout=60").is_err() => continue,
            Err(why) if why.contains("pass its guards") => "none".to_owned(),
            Err(why) => return Err(format!("at {}: {why}", resized.words("").join(" "))),
        });
    }
    Ok(schedules)
}

/// Gives how many calls each schedule ran. A long test tells of each library as it goes.
fn assert_resized(trials: &[Trial], changes: &[Change]) -> BTreeMap<String, usize> {
    let ran = Mutex::new(BTreeMap::new());
    assert_each(trials.iter(), |trial| {
        let (schedules, words) = (schedules_at(trial, changes), trial.0.words(&trial.1).join(" "));
        (changes.len() > 1).then(|| say(&format!("{words}: {schedules:?}")));
        for schedule in schedules.map_err(|why| format!("loopmill emit --target cuda {words}\n{why}"))? {
            *ran.lock().unwrap().entry(schedule).or_default() += 1;
        }
        Ok(())
    });
    ran.into_inner().unwrap()
}

/// Most of the calls at nearby sizes must be on the card.
fn assert_nearby_and_tiny(trials: &[Trial]) {
    let ran = assert_resized(trials, &[&NEARBY[..], &TINY].concat());
    let tuned: usize = ["tuned", "large", "unaligned"].iter().filter_map(|name| ran.get(*name)).sum();
    assert!(tuned > trials.len(), "{ran:?} of {} libraries", trials.len());
}

fn under_one_each<const N: usize>(kernels: &[Kernel], plans: [&str; N]) -> Vec<Trial> {
    one_each(each_with(kernels, plans.map(|plan| format!("--exact {plan}"))), kernels)
}

#[test]
fn each_tuned_schedule_runs_at_other_sizes() {
    let trials = [
        ("stencils/heat2d_periodic", "--exact --set depth=2 --set tile=7 --set lanes=1"),
        ("gpu/rescaled", "--set fuse=on --set window=on --set units=1 --set lanes=1"),
        ("waves/subsequence", WAVES[1]),
        ("algebra/matmul", BLOCKS[0]),
        ("scatters/keyed", OTHERS[0]),
        ("pairs/charges", OTHERS[2]),
        ("pairs/windows", "--exact --set units=2"),
    ];
    let trials = trials.map(|(name, options)| (Kernel::named(name), options.to_owned()));
    assert_eq!(assert_resized(&trials, &NEARBY[..1]), BTreeMap::from([("tuned".to_owned(), trials.len())]));
}

#[test]
#[ignore = "long"]
fn every_kernel_is_exact_under_its_own_plans() {
    assert_nearby_and_tiny(&each_with(&[everything(), within(&["regressions"])].concat(), ["--exact"]));
}

#[test]
#[ignore = "long"]
fn every_grid_is_exact_as_a_stream() {
    let even: Vec<Kernel> = grids().iter().map(|own| own.resized(|n| n.next_multiple_of(4))).collect();
    let plans = [1, 2, 4, 5, 6].map(|at| PLANS[at]);
    assert_nearby_and_tiny(&[under_one_each(&grids(), plans), under_one_each(&even, [PLANS[6], PLANS[4]])].concat());
}

/// Grids that overflow the emulator's cache, where tiles far from every edge get code without tests.
#[test]
#[ignore = "long"]
fn interiors_are_exact() {
    let names = ["heat2d_copy", "heat2d_clamp_min", "heat2d_flat", "fdtd", "insulated"];
    let kernels = names.map(|name| Kernel::named(&format!("stencils/{name}")).resized(|n| 400 + n));
    assert_nearby_and_tiny(&each_with(&kernels, ["--set depth=3 --set tile=50 --set lanes=2"]));
}

#[test]
#[ignore = "long"]
fn every_technique_is_exact() {
    let others = [within(&["scatters", "pairs", "gpu", "scans"]), applications()].concat();
    let dense = [within(&["dense"]), vec![Kernel::new("lud", "n=27"), Kernel::named("algebra/cholesky")]].concat();
    assert_nearby_and_tiny(
        &[under_one_each(&waves(), WAVES), under_one_each(&dense, BLOCKS), under_one_each(&others, OTHERS)].concat(),
    );
}

#[test]
#[ignore = "long"]
fn reordered_sums_and_the_applications_are_close() {
    let kernels = [gathering(), applications()].concat();
    assert_nearby_and_tiny(&one_each(each_with(&kernels, ["", PLANS[6], OTHERS[2]]), &kernels));
}

/// `LOOPMILL_TEST_SEED` is the first seed.
#[test]
#[ignore = "long"]
fn many_random_kernels_are_exact() {
    let (first, folder) =
        (std::env::var("LOOPMILL_TEST_SEED").map_or(1000, |seed| seed.parse().unwrap()), TempDir::new());
    assert_nearby_and_tiny(&random_trials(first..first + 100, folder.as_ref().unwrap()));
}
