//! Streams whose rows and steps are no multiple of their lanes and depth.

use crate::generate::{self, Random};
use crate::kernels::{Kernel, assert_all};
use crate::trials::{is_close, is_identical};
use crate::{simulated, written};
use serde_json::Value;
use tempfile::TempDir;

fn is_streamed(outcome: &Result<Value, String>) -> bool {
    outcome.as_ref().is_ok_and(|result| result["plan"]["words"].as_str().is_some_and(|words| words.contains("stream")))
}

fn assert_streamed(trials: Vec<(Kernel, &str)>, check: fn(&Result<Value, String>) -> bool) {
    let trials = simulated(trials.into_iter().map(|(kernel, options)| (kernel, options.to_owned())));
    assert_all(&trials, |outcome| check(outcome) && is_streamed(outcome));
}

#[test]
fn a_cascade_with_three_lanes_is_identical() {
    let kernel = Kernel::named("stencils/heat2d_copy").with("n=29 steps=3");
    assert_streamed(vec![(kernel, "--exact --set lanes=3 --set depth=4 --stalls=2")], is_identical);
}

#[test]
fn strips_and_units_leave_each_others_halos_alone() {
    let kernel = Kernel::named("stencils/heat2d").with("n=37 steps=5");
    assert_streamed(
        vec![(kernel, "--exact --set lanes=2 --set depth=2 --set units=2 --set strip=9 --stalls=2")],
        is_identical,
    );
}

#[test]
fn a_grid_stays_on_the_chip_though_its_rows_are_shorter_than_a_word() {
    let kernel = Kernel::named("stencils/conductivity").resized(|_| 5);
    assert_streamed(vec![(kernel, "--exact --set lanes=6 --set place=chip --stalls=4")], is_identical);
}

#[test]
fn a_box_from_pow_and_products_of_both_signs_are_identical() {
    assert_streamed(vec![(Kernel::named("regressions/circuit_corners"), "--exact --set lanes=2")], is_identical);
}

#[test]
fn a_grid_that_grows_from_run_to_run_is_not_kept_on_the_chip() {
    let source = "// args: n=40 steps=5
        void f(int n, int steps, int a[n], int b[n]) {
            for (int end = 4; end < n; end++)
                for (int t = 0; t < steps; t++) {
                    for (int i = 1; i < end; i++) b[i] = a[i - 1] ^ a[i + 1];
                    for (int i = 1; i < end; i++) a[i] = b[i];
                }
        }";
    let folder = TempDir::new().unwrap();
    let messages = written(source, &folder).call("explain", "--device=u280 --set place=chip").unwrap_err();
    assert!(messages.contains("the same size each time"), "{messages}");
}

/// `LOOPMILL_TEST_SEED` gives the first kernel, and `LOOPMILL_TEST_COUNT` how many are simulated.
#[test]
#[ignore = "long"]
fn random_streams_are_identical() {
    let ((first, count), folder) = (crate::chosen_seeds(24), TempDir::new().unwrap());
    let planned = (first..).filter_map(|seed: u64| {
        let (path, mut random) = (folder.path().join(format!("random_{seed}.c")), Random(seed));
        std::fs::write(&path, generate::kernel(seed)).unwrap();
        let (lanes, units, strip) = (random.pick(&[1, 2, 3, 4, 8]), random.between(2, 3), random.between(3, 20));
        let cuts = [format!("units={units}"), format!("strip={strip}"), format!("units=2 --set strip={strip}")];
        let cut = random.pick(&[&cuts[..], &["place=chip".into(), "place=host".into()]].concat());
        let (kernel, mut options) = (Kernel::at(path), format!("--exact --set lanes={lanes} --set {cut}"));
        let sweeps = kernel.call("explain", &format!("--device=u280 {options}")).ok()?["plan"]["depth"].as_u64()?;
        options += &format!(" --set depth={}", if sweeps < 3 { 2 * sweeps } else { sweeps });
        kernel.call("explain", &format!("--device=u280 {options}")).ok()?;
        Some((kernel, format!("{options} --stalls={seed}")))
    });
    assert_all(&simulated(planned.take(count)), |outcome| is_identical(outcome) && is_streamed(outcome));
}

#[test]
#[ignore = "long"]
fn edges_faces_and_guards_are_identical() {
    let trials = vec![
        (Kernel::new("hotspot", "rows=9 cols=21 steps=3"), "--exact --set lanes=2 --set depth=2 --stalls=1"),
        (Kernel::new("stencil7", "nz=5 ny=6 nx=19 steps=3"), "--exact --set lanes=4 --set depth=2 --device=max3"),
        (Kernel::named("stencils/fdtd"), "--exact --set lanes=2 --set depth=6 --stalls=4"),
        (Kernel::named("stencils/heat2d_swap"), "--exact --set depth=4"),
        (Kernel::named("stencils/heat2d_parity"), "--exact --set lanes=2 --stalls=9"),
        (Kernel::named("stencils/rod"), "--exact --set lanes=2 --device=ecp5-85f --stalls=6"),
    ];
    assert_streamed(trials, is_identical);
}

#[test]
#[ignore = "long"]
fn interleaved_sums_are_close() {
    let himeno = Kernel::new("himeno", "ni=7 nj=6 nk=19 steps=3");
    let plans = ["--set lanes=2 --set depth=2 --stalls=8", "--set lanes=1 --set depth=1 --set units=2 --set strip=3"];
    assert_streamed(plans.map(|plan| (himeno.clone(), plan)).into(), is_close);
}
