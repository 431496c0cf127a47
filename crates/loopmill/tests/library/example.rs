//! `examples/rust`, built as Cargo would, but without building Loopmill again. `scripts/test-install` has Cargo do it.

#[path = "../../../../examples/rust/build.rs"]
mod build;

use crate::{output_of, repository};
use std::process::Command;
use std::{env, fs};

const AS_BUILD_SCRIPT: &str = "LOOPMILL_TEST_AS_BUILD_SCRIPT";

#[test]
fn a_build_script_builds_a_kernel_into_a_program() {
    if env::var_os(AS_BUILD_SCRIPT).is_some() {
        return build::main().unwrap();
    }
    let (example, out) = (repository().join("examples/rust"), tempfile::tempdir().unwrap());
    let printed = output_of(
        Command::new(env::current_exe().unwrap())
            .args(["a_build_script_builds_a_kernel", "--nocapture"])
            .envs([(AS_BUILD_SCRIPT, out.path()), ("OUT_DIR", out.path())])
            .current_dir(&example),
    );
    assert!(printed.contains(&format!("rerun-if-changed={}", example.join("heat.c").display())), "{printed}");
    let flags = [("cargo::rustc-link-search=", "-L"), ("cargo::rustc-link-lib=", "-l")];
    let flags = printed.lines().flat_map(|line| flags.map(|(key, flag)| Some([flag, line.strip_prefix(key)?])));
    let rustc = |arguments: &str, source: &str| {
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition=2024", "-Dwarnings"]).args(arguments.split(' ')).arg(example.join(source));
        rustc.current_dir(out.path());
        rustc
    };
    output_of(rustc("--crate-type=lib --crate-name=heat", "src/lib.rs").args(flags.flatten().flatten()));
    output_of(&mut rustc("--extern=heat=libheat.rlib", "examples/plate.rs"));
    assert!(output_of(&mut Command::new(out.path().join("plate"))).contains("as in plain Rust"));
}

#[test]
fn the_documents_rust_is_that_of_the_tested_examples() {
    let read = |path| fs::read_to_string(repository().join(path)).unwrap();
    let bare = |text: &str| text.replace("//!", "").split_whitespace().collect::<String>();
    let tested = bare(&["crates/loopmill/src/lib.rs", "examples/rust/build.rs"].map(read).concat());
    let document = read("docs/rust.md");
    let blocks: Vec<&str> = document.split("```rust\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(!blocks.is_empty() && blocks.iter().all(|block| tested.contains(&bare(block))));
}
