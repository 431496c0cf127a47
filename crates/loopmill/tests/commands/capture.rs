//! `emit --target capture` inside whole programs, and `--args`.

use crate::sandbox::{Sandbox, assert_has, number};
use std::process::Command;

const HEAT: &str = include_str!("captured/heat.c");

/// Its standard output and error. It must end well.
#[track_caller]
fn shell(sandbox: &Sandbox, line: &str) -> (String, String) {
    let ran = Command::new("sh").args(["-c", line]).current_dir(sandbox.path("")).output().unwrap();
    let [stdout, stderr] = [ran.stdout, ran.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(ran.status.success(), "{line}: {stdout}{stderr}");
    (stdout, stderr)
}

fn numbers(text: &str) -> Vec<f64> {
    text.lines().map(|line| line.parse().unwrap()).collect()
}

/// With the `program` that has the stand-in for `heat.c`.
fn heat_program() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("heat.c", HEAT);
    sandbox.write("main.c", include_str!("captured/heat_main.c"));
    sandbox.text("emit heat.c --target capture -o stand-in");
    shell(&sandbox, "make -s -C stand-in && cc main.c stand-in/libheat.a -lm -lpthread -o program");
    sandbox
}

#[test]
fn a_call_is_replayed_with_the_result_that_the_program_got() {
    let sandbox = heat_program();
    let (printed, said) = shell(&sandbox, "LOOPMILL_CAPTURE_CALL=2 ./program");
    assert_has(&said, &["saved call 2 in", "heat.capture"]);
    let result = sandbox.json("run heat.c --args heat.capture --exact --out a=a.npy");
    assert_eq!(sandbox.array("a.npy"), (vec![20, 20], numbers(&printed)));
    assert_eq!((&result["sizes"]["steps"], &result["capture"]["calls"]), (&4.into(), &3.into()));

    let capture = &result["capture"];
    let [call, kernel, program] = ["call", "kernel", "program"].map(|own| number(&capture[format!("{own}_seconds")]));
    assert!(call < kernel && kernel + 0.02 < program, "{capture}");
    let whole = program - kernel + kernel * number(&result["seconds"]) / call;
    assert!((number(&capture["whole"]["seconds"]) / whole - 1.0).abs() < 1e-9, "{capture}");
    assert_eq!(capture["whole"]["how"], "estimated");
    let compared = sandbox.text("compare heat.c --args heat.capture --exact --device h100");
    assert_has(&compared, &["Your program: the kernel took", "in 3 calls, measured", "with the h100 GPU", "estimated"]);

    let overridden = sandbox.json("run heat.c --args heat.capture --arg steps=8 --exact");
    assert_eq!((&overridden["sizes"]["steps"], overridden["capture"]["whole"].is_null()), (&8.into(), true));
    sandbox.write("heat.c", &HEAT.replace("rate *", "2 * rate *"));
    assert_has(&sandbox.text("run heat.c --args heat.capture"), &["the kernel's code has changed"]);
}

#[test]
fn a_static_kernel_with_globals_structs_rows_and_indices_is_captured_among_threads() {
    let sandbox = Sandbox::new();
    sandbox.write("program.c", include_str!("captured/program.c"));
    sandbox.write("model.h", include_str!("captured/model.h"));
    let kernel = "program.c --entry gather -DROWS=6";
    assert!(sandbox.json(&format!("emit {kernel} --target capture -o stand-in"))["checked_at"].is_null());
    let build = "cc -O2 -ffp-contract=off stand-in/gather.c stand-in/capture/recorder.c -lm -lpthread -o program";
    let (printed, _) = shell(&sandbox, &format!("mv model.h away && {build} && mv away model.h && ./program"));
    let result = sandbox.json(&format!("run {kernel} --args gather.capture --exact --out y=y.npy"));
    assert_eq!((sandbox.array("y.npy").1, &result["capture"]["calls"]), (numbers(&printed), &200.into()));

    sandbox.text(&format!("emit {kernel} --target capture --args gather.capture -o stand-in"));
    assert_has(&shell(&sandbox, "make -s -C stand-in check").0, &["identical to the C"]);
}

#[test]
fn trouble_neither_stops_the_program_nor_leaves_half_a_capture() {
    let sandbox = heat_program();
    let troubles = [
        ("LOOPMILL_CAPTURE_CALL=4", "call 4 was wanted, but the program made 3"),
        ("LOOPMILL_CAPTURE_CALL=two", "nothing is saved"),
        ("LOOPMILL_CAPTURE=../main.c/inside", "was not saved: cannot make a folder"),
        ("ulimit -f 1;", "was not saved: cannot write"),
    ];
    for (trouble, words) in troubles {
        let (printed, said) = shell(&sandbox, &format!("mkdir -p empty && cd empty && {trouble} ../program"));
        assert_has(&said, &[words]);
        assert_eq!((numbers(&printed).len(), sandbox.path("empty").read_dir().unwrap().count()), (400, 0));
    }
    assert_has(&shell(&sandbox, "./program; ./program killed; true").1, &["heat.capture.2"]);
    assert!(sandbox.path("heat.capture/times.toml").exists());
    assert!(sandbox.json("run heat.c --args heat.capture.2")["capture"]["share"].is_null());

    let refused = |change: &str, words: &str| {
        shell(&sandbox, &format!("rm -rf copy && cp -r heat.capture copy && cd copy && {change}"));
        sandbox.call("explain heat.c --args copy").fails(1, &[words]);
    };
    refused("printf x | dd of=a_0.npy bs=1 seek=500 conv=notrunc", "a_0.npy has changed since it was saved");
    refused("rm b_1.npy", "is damaged");
    refused("rm capture.toml", "is no capture");
    refused("sed -i /steps/d capture.toml", "it lacks the scalar `steps`");
    refused("sed -i 's/format = 1/format = 2/' capture.toml", "this is format 2");
    refused("echo calls = > times.toml", "times.toml:1");
    sandbox.call("run dot --args heat.capture").fails(1, &["made for another kernel: `heat`, not `dot`"]);
}

#[test]
fn a_call_is_not_saved_once_the_program_has_changed_what_counts_as_a_constant() {
    let sandbox = Sandbox::with(
        "int n = 4;
        void fill(int *a) { for (int i = 0; i < n; i++) a[i] = i; }
        int main(void) { int a[8]; fill(a); n = 8; fill(a); }",
    );
    sandbox.text("emit kernel.c --target capture -o stand-in");
    let build = "make -s -C stand-in && cc stand-in/libfill.a -lm -lpthread -o program";
    let (_, said) = shell(&sandbox, &format!("{build} && ./program && LOOPMILL_CAPTURE_CALL=2 ./program"));
    assert_has(&said, &["saved call 1", "call 2 was not saved: `n` has changed"]);
}

#[test]
fn a_function_that_a_macro_writes_is_refused_at_its_line() {
    let sandbox = Sandbox::with("#define FILL(name) void name(int n, int *a) { while (n--) a[n] = 1; }\nFILL(fill)\n");
    sandbox.call("emit kernel.c --target capture -o stand-in").fails(1, &["macro"]).points_at("kernel.c", 2, "FILL");
    assert!(!sandbox.path("stand-in").exists());
}

#[test]
#[ignore = "long"]
fn every_construct_of_the_language_passes_the_stand_ins_check() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/kernels/language");
    for file in std::fs::read_dir(folder).unwrap() {
        let sandbox = Sandbox::with(&std::fs::read_to_string(file.unwrap().path()).unwrap());
        sandbox.text("emit kernel.c --target capture -o stand-in");
        assert_has(&shell(&sandbox, "make -s -C stand-in check").0, &["identical to the C"]);
    }
}
