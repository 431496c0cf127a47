//! `run`, `devices` and `doctor`.

use crate::sandbox::{HEAT, Sandbox, assert_has, number};
use serde_json::json;
use std::process::Stdio;

#[test]
fn a_result_has_the_keys_of_the_interface() {
    let result = Sandbox::with(HEAT).json("run kernel.c --exact --repeat 2 --threads 1 --fix n --scratch b");
    for (key, value) in [("kernel", "heat"), ("target", "cpu"), ("how", "measured"), ("check", "identical")] {
        assert_eq!(result[key], value);
    }
    assert!(number(&result["seconds"]) > 0.0 && number(&result["compile_seconds"]) > number(&result["seconds"]));
    assert!(result["joules"].is_null() || number(&result["joules"]) > 0.0);
    assert!(result["device"].is_string() && result["limit"].is_string() && result.get("joules").is_some());
    assert!(number(&result["plan"]["lanes"]) >= 1.0 && number(&result["plan"]["depth"]) >= 1.0);
    assert_eq!([&result["plan"]["units"], &result["checked_at"]], [&json!(1), &json!(null)]);
}

#[test]
fn the_report_says_what_was_done() {
    let text = Sandbox::with(HEAT).text("run kernel.c --exact --out a=a.png");
    assert_has(&text, &["heat (n=40 steps=6) on cpu", "measured", "identical to the plain C", "wrote a to a.png"]);
}

#[test]
fn outputs_are_those_of_the_plain_c_for_the_same_seed() {
    let sandbox = Sandbox::with(HEAT);
    assert_eq!(sandbox.json("run kernel.c --exact --no-check --seed 5 --out a=ours.npy")["check"], "skipped");
    assert_eq!(sandbox.json("run kernel.c --target reference --seed 5 --out a=plain.npy")["target"], "reference");
    sandbox.json("run kernel.c --target reference --seed 6 --out a=other.npy");
    assert_eq!(sandbox.array("ours.npy"), sandbox.array("plain.npy"));
    assert_ne!(sandbox.array("ours.npy"), sandbox.array("other.npy"));
    assert_eq!(sandbox.array("ours.npy").0, [40, 40]);
}

#[test]
fn the_preprocessor_the_entry_and_a_shape_are_heard() {
    let sandbox = Sandbox::with(
        "#include \"scale.h\"
        void clear(float *x) { x[0] = 0; }
        void fill(float *x) { for (int i = 0; i < 4; i++) x[i] = SCALE * i + OFFSET; }",
    );
    std::fs::create_dir(sandbox.path("headers")).unwrap();
    sandbox.write("headers/scale.h", "#define SCALE 10\n");
    sandbox.json("run kernel.c --entry fill -I headers -DOFFSET=1 --shape x=2x2 --out x=x.npy");
    assert_eq!(sandbox.array("x.npy"), (vec![2, 2], vec![1.0, 11.0, 21.0, 31.0]));
}

#[test]
fn built_code_is_kept_until_the_source_changes() {
    let sandbox = Sandbox::with(HEAT).wrapping_cc("echo built >> builds.txt");
    let builds_after_a_run = || {
        assert_eq!(sandbox.json("run kernel.c --exact")["check"], "identical");
        std::fs::read_to_string(sandbox.path("builds.txt")).unwrap().lines().count()
    };
    let first = builds_after_a_run();
    assert_eq!(builds_after_a_run(), first);
    sandbox.write("kernel.c", &HEAT.replace("0.2f", "0.19f"));
    assert_eq!(builds_after_a_run(), 2 * first);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Sandbox::new().command("devices").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn devices_lists_the_catalogue() {
    let sandbox = Sandbox::new();
    let (text, json) = (sandbox.text("devices"), sandbox.json("devices"));
    for name in ["de5-net", "max3", "u280", "ecp5-85f", "k40c", "h100"] {
        assert_has(&text, &[name]);
        assert!(json["devices"].as_array().unwrap().iter().any(|device| device["name"] == name));
    }
    assert_has(&sandbox.text("devices h100"), &["multiprocessors = 132", "trust = \"assumed\""]);
}

#[test]
fn doctor_finds_cc_and_says_how_to_get_what_is_missing() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("doctor");
    let finding = |name: &str| report["findings"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    assert_eq!([&finding("cc")["found"], &finding("cuda")["found"]], [true, false]);
    assert!(finding("cuda")["help"].is_string());
    assert_eq!(finding("cache")["detail"], sandbox.path("cache").canonicalize().unwrap().to_str().unwrap());
}
