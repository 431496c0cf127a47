//! Streams whose rows and steps are no multiple of their lanes and depth.

use crate::kernels::{Kernel, assert_all};
use crate::simulated;
use crate::trials::{is_close, is_identical};
use serde_json::Value;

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
#[ignore = "long"]
fn edges_faces_and_guards_are_identical() {
    let trials = vec![
        (Kernel::new("hotspot", "rows=9 cols=21 steps=3"), "--exact --set lanes=2 --set depth=2 --stalls=1"),
        (Kernel::new("stencil7", "nz=5 ny=6 nx=19 steps=3"), "--exact --set lanes=4 --set depth=2 --device=ecp5-85f"),
        (Kernel::named("stencils/fdtd"), "--exact --set lanes=2 --set depth=6 --stalls=4"),
        (Kernel::named("stencils/heat2d_swap"), "--exact --set depth=4"),
        (Kernel::named("stencils/heat2d_parity"), "--exact --set lanes=2 --stalls=9"),
        (Kernel::named("stencils/rod"), "--exact --set lanes=5 --device=ecp5-85f --stalls=6"),
    ];
    assert_streamed(trials, is_identical);
}

#[test]
#[ignore = "long"]
fn interleaved_sums_are_close() {
    assert_streamed(
        vec![(Kernel::new("himeno", "ni=5 nj=6 nk=19 steps=3"), "--set lanes=2 --set depth=2 --stalls=8")],
        is_close,
    );
}
