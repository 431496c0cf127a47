//! However the rows are shared, the results are the plain C's.

use crate::kernels::{Kernel, Trial, assert_all};
use crate::trials::{cases, each_with, grids, is_close, is_identical, one_each, refuses_the_plan};
use serde_json::Value;

/// No number of ranks divides their rows.
fn stencils() -> Vec<Kernel> {
    let suite = [("hotspot", "rows=131 cols=37 steps=11"), ("stencil7", "nz=101 ny=9 nx=21 steps=7")];
    suite
        .map(|(name, sizes)| Kernel::new(name, sizes))
        .into_iter()
        .chain([Kernel::named("stencils/heat2d").with("n=203 steps=9")])
        .collect()
}

fn solvers() -> Vec<Kernel> {
    let sizes = [
        ("himeno", "ni=71 nj=9 nk=21 steps=9"),
        ("srad", "rows=53 cols=37 steps=5"),
        ("cg", "rows=47 cols=29 limit=30"),
    ];
    sizes.map(|(name, sizes)| Kernel::new(name, sizes)).into()
}

fn on_one_to_four(kernels: &[Kernel], options: &str) -> Vec<Trial> {
    each_with(kernels, [3, 2, 4, 1].map(|ranks| format!("--ranks={ranks} {options}")))
}

fn is_identical_or_refused(outcome: &Result<Value, String>) -> bool {
    is_identical(outcome)
        || refuses_the_plan(outcome)
        || outcome.as_ref().is_err_and(|messages| messages.contains("cannot be split over ranks"))
}

#[test]
fn stencils_are_identical_and_solvers_close() {
    assert_all(&one_each(on_one_to_four(&stencils(), "--exact"), &stencils()), is_identical);
    assert_all(&one_each(on_one_to_four(&solvers(), ""), &solvers()), is_close);
}

#[test]
fn rings_faces_ordered_sums_and_idle_ranks_are_identical() {
    let trials = [
        ("stencils/heat2d_periodic", "n=61", "--ranks=2 --set depth=4"),
        ("stencils/fdtd", "", "--ranks=3 --set depth=9"),
        ("stencils/insulated", "", "--ranks=3"),
        ("stencils/heat2d", "n=9", "--ranks=4"),
    ];
    let trials = trials.map(|(name, sizes, options)| (Kernel::named(name).with(sizes), format!("--exact {options}")));
    assert_all(&trials, is_identical);
}

#[test]
fn one_exchange_serves_several_sweeps() {
    let result =
        Kernel::named("stencils/heat2d").with("n=600 steps=12").call("run", "--ranks=2 --set depth=6").unwrap();
    assert_eq!((&result["ranks"], &result["plan"]["depth"]), (&2.into(), &6.into()));
    assert_eq!(result["notes"][0]["text"], "split by rows; halos of 6 rows; 3 steps an exchange");
}

#[test]
fn a_rank_holds_only_its_own_part() {
    let kernel = Kernel::named("stencils/heat2d").with("n=4096 steps=2");
    let held = |ranks: u32| {
        kernel.call("run", &format!("--ranks={ranks} --no-check")).unwrap()["rank_bytes"].as_f64().unwrap()
    };
    let arrays = 2.0 * 4.0 * 4096.0 * 4096.0;
    let (alone, quarter) = (held(1), held(4));
    assert!(alone > arrays && alone - quarter > 0.55 * arrays, "{alone} and {quarter}");
}

#[test]
#[ignore = "long"]
fn stencils_and_solvers_pass_on_one_to_four_ranks() {
    assert_all(&on_one_to_four(&[stencils(), solvers()].concat(), "--exact"), is_identical);
    assert_all(&on_one_to_four(&solvers(), ""), is_close);
}

#[test]
#[ignore = "long"]
fn every_kernel_is_identical_or_refused() {
    let options = ["--ranks=3", "--ranks=2 --threads=2 --set depth=4", "--ranks=4 --set depth=1"];
    let trials = each_with(&[grids(), cases()].concat(), options.map(|own| format!("--exact {own}")));
    let split = assert_all(&trials, is_identical_or_refused);
    assert!(3 * split > trials.len(), "only {split} of {} were split", trials.len());
}
