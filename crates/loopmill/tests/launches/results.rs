//! Every target gives what PoCL gives.

use crate::kernels::{Kernel, Trial, assert_all, root};
use crate::sandbox::{Sandbox, number};
use crate::trials::{is_close, is_identical};
use crate::{card, launched};
use std::path::Path;

/// These call functions whose last bits are the driver's choice.
const LOOSE: [&str; 3] = ["loose_floats.cl", "srad.c", "gem.c"];

/// Each construct of the language: the hosts, and the kernels that have none.
fn constructs() -> Vec<Trial> {
    let paths = std::fs::read_dir(root().join("tests/kernels/opencl")).unwrap().map(|entry| entry.unwrap().path());
    let entries = paths.filter(|path| path.extension().unwrap() == "c" || !path.with_extension("c").exists());
    entries.map(|path| launched(path.file_name().unwrap().to_str().unwrap())).collect()
}

/// In the style of a GPU, at sizes that leave their last tiles partly empty.
fn applications() -> Vec<Trial> {
    let symbols = |name: &str, count: usize, stride: usize| {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("symbols-{name}.txt"));
        let draft = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        std::fs::write(&draft, (0..count).map(|at| format!("{}\n", at * stride % 23)).collect::<String>()).unwrap();
        draft.persist(&path).unwrap();
        format!("{name}=@{}", path.display())
    };
    let all = [
        ("hotspot", "rows=19 cols=30 steps=3".to_owned()),
        ("pathfinder", "rows=25 cols=300".to_owned()),
        ("nw", format!("m=21 n=37 {} {}", symbols("a", 21, 5), symbols("b", 37, 7))),
        ("srad", "rows=19 cols=35 steps=2".to_owned()),
        ("gem", "m=9 n=70".to_owned()),
    ];
    let path = |name| root().join(format!("crates/loopmill/papers/opencl/{name}.c"));
    all.into_iter().map(|(name, sizes)| (Kernel::at(path(name)).with(&sizes), String::new())).collect()
}

fn everything() -> Vec<Trial> {
    [constructs(), applications()].concat()
}

fn with(trials: Vec<Trial>, more: &str) -> Vec<Trial> {
    trials.into_iter().map(|(kernel, options)| (kernel, format!("{options} {more}"))).collect()
}

fn assert_exact(trials: Vec<Trial>) {
    let is_loose = |(kernel, _): &Trial| LOOSE.iter().any(|file| kernel.path.ends_with(file));
    let (loose, exact): (Vec<_>, Vec<_>) = with(trials, "--exact").into_iter().partition(is_loose);
    assert_all(&exact, is_identical);
    assert_all(&loose, is_close);
}

#[test]
fn everything_is_exact_on_the_cpu() {
    assert_exact(everything());
}

#[test]
fn a_tile_with_barriers_is_exact_on_every_other_target() {
    let tiled = || vec![launched("product.cl")];
    assert_exact(with(vec![launched("leaving.cl")], "--target=opencl"));
    assert_exact([card::on_card(tiled()), with(tiled(), "--target=opencl"), with(tiled(), "--target=rtl")].concat());
}

#[test]
#[ignore = "long"]
fn everything_is_close_on_the_cpu() {
    assert_all(&everything(), is_close);
}

#[test]
#[ignore = "long"]
fn everything_is_exact_on_cuda() {
    assert_exact(card::on_card(everything()));
}

#[test]
#[ignore = "long"]
fn everything_is_exact_on_opencl() {
    assert_exact(with(everything(), "--target=opencl"));
}

#[test]
#[ignore = "long"]
fn everything_is_exact_in_a_circuit() {
    assert_exact(with(everything(), "--target=rtl --stalls=3"));
}

#[test]
fn a_reordered_sum_is_judged_in_double_precision() {
    let sandbox = Sandbox::new();
    let source = r#"#include "terms.h"
        #include "terms.h"
        __kernel void sum(__global const Term *terms, __global float *out) {
            float sum = 0;
            for (int i = 0; i < COUNT; i++)
                sum += ROOT(terms[i].both.x) * convert_float2((int2)(1, 3)).y + native_recip(1.0f + terms[i].both.y);
            *out = sum + sizeof(Term);
        }"#;
    sandbox.write("terms.h", "#pragma once\ntypedef struct { float2 both; } Term;\n#define ROOT(x) native_sqrt(x)\n");
    sandbox.write("sum.cl", source);
    // PoCL's own sum is thousands of ulps off, so only the run in doubles can pass ours.
    assert_eq!(sandbox.json("run sum.cl -D COUNT=3000000")["check"], "close");
    assert!(!sandbox.text("run sum.cl -D COUNT=3000000").contains("part"));
}

#[test]
fn the_kernel_as_written_runs_on_pocl() {
    let sandbox = Sandbox::new();
    sandbox.write("ramp.cl", "kernel void ramp(global int *a) { a[get_global_id(0)] = get_local_id(0); }");
    let result = sandbox.json("run ramp.cl --global 6 --local 3 --target reference --repeat 3 --out a=a.npy");
    assert_eq!(sandbox.array("a.npy").1, [0.0, 1.0, 2.0, 0.0, 1.0, 2.0]);
    assert!(number(&result["seconds"]) > 0.0);
    assert_eq!(sandbox.json("run ramp.cl --global 6 --local 3")["check_words"], "identical to PoCL");
}
