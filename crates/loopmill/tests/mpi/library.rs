//! `emit --target mpi`: one library serves any size and any number of ranks.

use crate::kernels::root;
use crate::sandbox::{Sandbox, assert_has};
use std::process::Command;

/// What the shell prints for `line`, which must succeed.
fn shell(sandbox: &Sandbox, line: &str) -> String {
    let output = Command::new("sh").args(["-c", line]).current_dir(sandbox.path("")).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{line}: {said}");
    said
}

#[test]
fn the_example_gives_the_bits_of_the_c_at_other_sizes() {
    let sandbox = Sandbox::new();
    for (from, to) in [("tests/kernels/stencils/heat2d.c", "heat2d.c"), ("examples/mpi/main.c", "main.c")] {
        std::fs::copy(root().join(from), sandbox.path(to)).unwrap();
    }
    sandbox.text("emit heat2d.c --target mpi --exact --set vector=256 --arg n=150 --arg steps=9 -o heat");
    assert_has(&shell(&sandbox, "make -C heat check"), &["identical to the C, on 3 ranks"]);
    shell(&sandbox, "mpicc -O2 -ffp-contract=off main.c heat2d.c -Iheat -Lheat -lheat2d_mpi -Wl,-rpath,\"$PWD/heat\"");
    let launcher = shell(&sandbox, "make -s -C heat --eval 'launcher: ; @echo $(MPIRUN)' launcher");
    for (ranks, n, steps) in [(4, 333, 21), (2, 3, 2), (3, 13, 5)] {
        let said = shell(&sandbox, &format!("{} -n {ranks} ./a.out {n} {steps}", launcher.trim()));
        assert_has(&said, &[&format!("0 cells differ on {ranks} ranks")]);
    }
}

#[test]
#[ignore = "long"]
fn solvers_rings_and_bare_pointers_pass_the_check() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(root().join("tests/kernels/stencils"), sandbox.path("stencils")).unwrap();
    let kernels = [
        "himeno --arg ni=40 --arg nj=9 --arg nk=21 --arg steps=7",
        "srad --arg rows=53 --arg cols=37 --arg steps=5",
        "cg --arg rows=47 --arg cols=29",
        "hotspot --exact --arg rows=131 --arg cols=37 --arg steps=11",
        "stencils/heat2d_periodic.c --exact --set depth=4",
        "stencils/heat2d_flat.c --exact",
    ];
    for (at, kernel) in kernels.iter().enumerate() {
        sandbox.text(&format!("emit {kernel} --target mpi -o {at}"));
        assert_has(
            &shell(&sandbox, &format!("make -C {at} check && make -C {at} check RANKS=1")),
            &["the C, on 3 ranks"],
        );
    }
}

#[test]
fn what_the_c_keeps_between_calls_is_refused_or_told() {
    let sandbox = Sandbox::with(
        "// args: n=40\nfloat dt = 0.5f;
        void f(int n, float a[n]) { KEPT int calls = 0; calls++; for (int i = 0; i < n; i++) a[i] += calls * dt; }",
    );
    sandbox.call("emit kernel.c --target mpi -DKEPT=static -o out").fails(1, &["`calls` is static"]);
    assert_has(&sandbox.text("emit kernel.c --target mpi -DKEPT= -o out"), &["its own `dt`"]);
}
