//! Random kernels, at random sizes and under random plans, give the results of the plain C.

mod campaign;
#[path = "../cuda/card.rs"]
#[allow(dead_code, reason = "the CUDA tests use the rest")]
mod card;
mod coverage;
mod fills;
mod generate;
mod interpreted;
mod jumps;
#[path = "../cpu/kernels.rs"]
#[allow(dead_code, reason = "the back ends' tests use the rest")]
mod kernels;
mod mixed;
mod nests;
mod plans;
mod shrink;
mod trial;
mod windows;

use kernels::workers::{self, assert_each};
use std::ops::Range;
use std::path::PathBuf;
use trial::Trial;

/// Kernels that fail are left in Cargo's folder for tests' files.
fn assert_interpreted(seeds: Range<u64>, stem: &str, write: fn(u64) -> String) {
    assert_each(seeds, |seed| {
        let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("{stem}_{seed}.c"));
        std::fs::write(&path, write(seed)).unwrap();
        interpreted::check(&path, seed).map(|()| std::fs::remove_file(&path).unwrap())
    });
}

/// `LOOPMILL_TEST_SEED` is the first seed, and `LOOPMILL_TEST_COUNT` their number.
fn chosen_seeds(count: u64) -> Range<u64> {
    let first = chosen("LOOPMILL_TEST_SEED", 1000);
    first..first + chosen("LOOPMILL_TEST_COUNT", count)
}

fn chosen(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect(variable))
}

#[test]
fn a_fixed_slice_of_random_kernels_keeps_its_meaning() {
    assert_interpreted(0..60, "interpreted", generate::kernel);
}

#[test]
fn a_fixed_slice_of_random_fills_keeps_its_meaning() {
    assert_interpreted(0..40, "interpreted_fills", fills::kernel);
}

#[test]
fn a_fixed_slice_of_random_jumps_is_identical() {
    assert_each(0..chosen("LOOPMILL_TEST_COUNT", 8), |seed| {
        let trial = Trial { source: jumps::kernel(seed), options: vec!["--exact".to_owned()] };
        trial.run().map(drop).map_err(|why| format!("{}{}", trial.source, why.messages))
    });
}

/// Under the options of a `// plan:` line, or else exactly under two plans with many seams.
#[test]
fn kernels_that_once_went_wrong_pass() {
    let kernels = std::fs::read_dir(kernels::root().join("tests/kernels/regressions")).unwrap();
    assert_each(kernels.map(|entry| entry.unwrap().path()), |path| {
        let source = std::fs::read_to_string(&path).unwrap();
        let own = source.lines().find_map(|line| line.strip_prefix("// plan:"));
        let usual = ["--exact --threads=4", "--exact --threads=2 --set=vector=128 --set=strip=11 --set=depth=3"];
        own.map_or(usual.into(), |line| vec![line]).into_iter().try_for_each(|line| {
            let options = line.split_whitespace().map(String::from).collect();
            let mut trial = Trial { source: source.clone(), options };
            let outcome = trial.run_legally().map(drop);
            outcome
                .map_err(|why| format!("loopmill run {} {}\n{}", path.display(), trial.options.join(" "), why.messages))
        })
    });
}

#[test]
#[ignore = "long"]
fn many_random_kernels_keep_their_meaning() {
    assert_interpreted(chosen_seeds(5000), "interpreted", generate::kernel);
}

#[test]
#[ignore = "long"]
fn many_random_fills_keep_their_meaning() {
    assert_interpreted(chosen_seeds(2000), "interpreted_fills", fills::kernel);
}
