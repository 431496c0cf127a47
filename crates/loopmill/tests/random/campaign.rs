//! Kernels of every family under random legal plans. A failure is cut down, and left in Cargo's folder for tests' files.

use crate::coverage::Coverage;
use crate::plans::{self, Target};
use crate::shrink::shrink;
use crate::trial::{Failure, Trial};
use crate::workers::assert_each;
use crate::{card, chosen_seeds, fills, generate, jumps, mixed, nests, windows};
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The runs that cutting down one failure may take, and how many failures get them.
const SHRINKING_RUNS: usize = 250;
const MOST_SHRUNK: usize = 2;

fn kernel(seed: u64) -> String {
    match seed % 10 {
        0 if seed.is_multiple_of(20) => fills::kernel(seed),
        0 => jumps::kernel(seed),
        1 => nests::kernel(seed / 10),
        2 | 3 => mixed::kernel(seed),
        _ => generate::kernel(seed),
    }
}

/// A cut may leave a variable undefined. Then the run without transformations fails too, which the whole one's did not.
fn shrunk(trial: Trial, failure: &Failure, runs: usize) -> Trial {
    let is_plain_right = trial.plain().run().is_ok();
    shrink(trial, runs, |own| {
        own.run().is_err_and(|other| other.kind() == failure.kind()) && (!is_plain_right || own.plain().run().is_ok())
    })
}

fn keep(trial: &Trial, name: &str) -> String {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.c").to_lowercase());
    std::fs::write(&path, &trial.source).unwrap();
    format!("loopmill run {} {}", path.display(), trial.options.join(" "))
}

pub fn assert_passes(target: Target, seeds: Range<u64>) -> Coverage {
    assert_family_passes(kernel, target, seeds)
}

fn assert_family_passes(kernel: fn(u64) -> String, target: Target, seeds: Range<u64>) -> Coverage {
    // After so many failures the other seeds are left out.
    let most_failures = crate::chosen("LOOPMILL_TEST_FAILURES", 12) as usize;
    let (coverage, failures) = (Mutex::new(Coverage::of(target)), AtomicUsize::new(0));
    assert_each(seeds.clone().take_while(|_| failures.load(Ordering::Relaxed) < most_failures), |seed| {
        let mut trial = Trial { source: kernel(seed), options: plans::options(target, seed) };
        let Err(failure) = trial.run_legally().map(|result| coverage.lock().unwrap().add(&result)) else {
            return Ok(());
        };
        if failure.refuses_to_split() {
            return Ok(());
        }
        let whole = keep(&trial, &format!("{target:?}_{seed}"));
        card::say(&format!("failed: {whole}\n{:.600}", failure.messages));
        // A circuit takes long to build, so it is cut down only when its seed is run alone.
        if failures.fetch_add(1, Ordering::Relaxed) >= MOST_SHRUNK
            || target == Target::Rtl && seeds.end - seeds.start > 1
        {
            return Err(whole);
        }
        Err(keep(&shrunk(trial, &failure, SHRINKING_RUNS), &format!("{target:?}_{seed}_small")))
    });
    let coverage = coverage.into_inner().unwrap();
    card::say(&format!("{target:?}, seeds {seeds:?}: {}", coverage.report()));
    coverage
}

/// A whole campaign must also reach every transformation.
fn assert_campaign(target: Target, count: u64) {
    let seeds = chosen_seeds(count);
    let never = assert_passes(target, seeds.clone()).never_fired();
    assert!(seeds.end - seeds.start < count || never.is_empty(), "these never fired: {never:?}");
}

#[test]
fn a_fixed_slice_passes_on_the_cpu() {
    let never = assert_passes(Target::Cpu, 0..30).never_fired();
    assert!(
        !["vectors", "threads", "cascade", "strips"].iter().any(|own| never.contains(own)),
        "{never:?} never fired"
    );
}

#[test]
fn a_fixed_slice_passes_on_the_other_targets() {
    for (target, seeds) in [(Target::Ranks, 4..8), (Target::Cuda, 2..10), (Target::Opencl, 12..16), (Target::Rtl, 5..6)]
    {
        assert_passes(target, seeds);
    }
}

#[test]
fn a_fixed_slice_of_windows_passes() {
    assert_family_passes(windows::kernel, Target::Cpu, 0..10);
}

#[test]
#[ignore = "long"]
fn many_windows_pass() {
    let counts =
        [(Target::Cpu, 600), (Target::Ranks, 40), (Target::Cuda, 100), (Target::Opencl, 60), (Target::Rtl, 20)];
    for (target, count) in counts {
        assert_family_passes(windows::kernel, target, chosen_seeds(count));
    }
}

#[test]
#[ignore = "long"]
fn many_pass_on_cpu() {
    assert_campaign(Target::Cpu, 10_000);
}

#[test]
#[ignore = "long"]
fn many_pass_on_ranks() {
    assert_campaign(Target::Ranks, 600);
}

#[test]
#[ignore = "long"]
fn many_pass_on_cuda() {
    assert_campaign(Target::Cuda, 1000);
}

#[test]
#[ignore = "long"]
fn many_pass_on_opencl() {
    assert_campaign(Target::Opencl, 1000);
}

#[test]
#[ignore = "long"]
fn many_pass_on_rtl() {
    assert_campaign(Target::Rtl, 300);
}
