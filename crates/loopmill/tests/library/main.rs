//! The crate as another program uses it, and as it is packaged.

mod calls;
mod example;
mod packages;

use std::path::{Path, PathBuf};
use std::process::Command;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// Its standard output. It must end well.
#[track_caller]
fn output_of(command: &mut Command) -> String {
    let ran = command.output().unwrap();
    let [stdout, stderr] = [ran.stdout, ran.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(ran.status.success(), "{command:?}: {stdout}{stderr}");
    stdout
}
