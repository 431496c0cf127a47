//! Rows computed together: staggered recurrences, and stores that wait.

use crate::kernels::{Kernel, Trial, assert_all};

fn notes(kernel: &Kernel) -> String {
    kernel.call("explain", "").unwrap()["notes"].to_string()
}

fn assert_identical(kernels: &[Kernel], plans: &[&str]) {
    let with_plans = |kernel: &Kernel| plans.iter().map(|plan| (kernel.clone(), format!("--exact {plan}"))).collect();
    let trials: Vec<Trial> = kernels.iter().flat_map::<Vec<Trial>, _>(with_plans).collect();
    assert_all(&trials, |outcome| outcome.as_ref().is_ok_and(|result| result["check"] == "identical"));
}

#[test]
fn stores_wait_only_where_planes_share_cache_sets() {
    let waits = |name, sizes| notes(&Kernel::named(name).with(sizes)).contains("stores held back");
    assert!(waits("stencils/heat2d_parity", "n=1024") && waits("stencils/heat2d_parity", "n=8191"));
    assert!(waits("stencils/planes", ""));
    assert!(!waits("stencils/heat2d_parity", "n=6007") && !waits("stencils/heat2d", "n=1024"));
}

#[test]
fn stores_that_wait_reach_their_cells_in_strips_of_any_width() {
    let kernels = [Kernel::named("stencils/heat2d_parity").with("n=1023 steps=2"), Kernel::named("stencils/planes")];
    assert_identical(&kernels, &["", "--set strip=5", "--set strip=131 --set lanes=2", "--set lanes=32"]);
}

#[test]
fn staggered_rows_keep_their_dependences_in_grids_narrower_than_the_stagger() {
    let far = Kernel::named("stencils/seidel_far");
    assert!(notes(&far).contains("4 rows at a time"));
    let mut kernels = ["m=1", "m=4", "m=9", "m=10", "n=6"].map(|sizes| far.clone().with(sizes)).to_vec();
    kernels.push(Kernel::named("stencils/seidel9").with("n=7"));
    assert_identical(&kernels, &[""]);
}
