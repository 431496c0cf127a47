//! The suite, and every kernel of the tests.

use crate::folder::{Outcome, assert_all, in_both, passes};
use crate::kernels::{Kernel, root};
use crate::trials::cases;

/// At sizes that no lanes divide.
pub const APPLICATIONS: [(&str, &str); 15] = [
    ("nw", "m=45 n=61"),
    ("pathfinder", "rows=13 cols=211"),
    ("hotspot", "rows=21 cols=37 steps=5"),
    ("srad", "rows=19 cols=29 steps=3"),
    ("lud", "n=27"),
    ("cfd", "n=101 steps=2"),
    ("leukocyte", "rows=35 cols=33 top=3 band=29 circles=2 points=11 radius=2 cells=2 height=7 width=13 limit=4"),
    ("backprop", "n=99"),
    ("kmeans", "n=101 d=7 k=5"),
    ("nn", "n=1009"),
    ("streamcluster", "n=101 d=7 tries=5 z=3"),
    ("gem", "m=29 n=53"),
    ("stencil7", "nz=7 ny=9 nx=21 steps=3"),
    ("himeno", "ni=6 nj=7 nk=19 steps=3"),
    ("cg", "rows=7 cols=11 limit=50"),
];

pub fn kernels() -> Vec<Kernel> {
    let folders = std::fs::read_dir(root().join("tests/kernels")).unwrap().map(|entry| entry.unwrap().file_name());
    // A whole program needs its other files, and flags.
    let own = folders
        .filter(|folder| folder != "programs")
        .flat_map(|folder| Kernel::all_in(&format!("tests/kernels/{}", folder.display())));
    own.chain(cases()).collect()
}

/// For what no circuit can do, or none on this board.
pub fn is_refused(source: &str, outcome: &Outcome) -> bool {
    let reasons = ["an FPGA has no", "a circuit cannot address", "does not fit"];
    source.is_empty() && outcome.as_ref().is_err_and(|said| reasons.iter().any(|why| said.contains(why)))
}

#[test]
#[ignore = "long"]
fn the_suite_passes() {
    let trials = APPLICATIONS.map(|(name, sizes)| (Kernel::new(name, sizes), ""));
    assert_all(&in_both(trials), |_, outcome| passes(outcome));
}

#[test]
#[ignore = "long"]
fn every_kernel_passes_under_exact() {
    let trials = in_both(kernels().into_iter().map(|kernel| (kernel, "--exact")));
    assert_all(&trials, |source, outcome| passes(outcome) || is_refused(source, outcome));
}
