//! `loopmill synth`, the board's top behind its serial line, and a circuit on a bus model that is not ours.

mod board;
mod bus;
mod command;
mod figures;
#[path = "../commands/sandbox.rs"]
#[allow(dead_code, reason = "the other commands' tests use the rest")]
mod sandbox;
mod stand_ins;

use loopmill_runtime::rtl::Tool;
use sandbox::Sandbox;
use std::path::{Path, PathBuf};
use std::process::Command;

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn beside_tests(name: &str) -> PathBuf {
    repository("crates/loopmill/tests/synth").join(name)
}

/// The Verilog files of a folder.
fn verilog(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "v"))
}

/// With the folder of Verilator and Icarus on its `PATH`.
fn in_tools(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let (verilator, mut command) = (Tool::Verilator.find().unwrap().path, Command::new(program));
    command.env("PATH", format!("{}:{}", path(), verilator.parent().unwrap().display()));
    command
}

#[track_caller]
fn succeeds(command: &mut Command) -> String {
    let ran = command.output().unwrap();
    let said = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
    assert!(ran.status.success(), "{command:?}\n{said}");
    said
}

/// What the plain C leaves in `array`.
fn expected(sandbox: &Sandbox, options: &str, array: &str) -> Vec<f64> {
    sandbox.text(&format!("run kernel.c --target reference {options} --out {array}=expected.npy"));
    sandbox.array("expected.npy").1
}

fn path() -> String {
    std::env::var("PATH").unwrap()
}

fn script(sandbox: &Sandbox, name: &str, commands: &str) {
    sandbox.write("script", &format!("#!/bin/sh\n{commands}\n"));
    // A file that this process had open could be busy in another test's child.
    succeeds(Command::new("install").args(["script", name].map(|own| sandbox.path(own))));
}
