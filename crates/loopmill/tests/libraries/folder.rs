//! An emitted folder, and the commands that a user runs in it.

use crate::kernels::Kernel;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

pub struct Folder {
    /// Holds `library`, and whatever a test adds.
    pub around: TempDir,
    pub report: Value,
}

/// Its standard output, or else all that it said.
fn output(command: &mut Command) -> Result<String, String> {
    let ran = command.output().map_err(|cause| format!("{command:?}: {cause}"))?;
    let [said, complaints] = [&ran.stdout, &ran.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    if ran.status.success() { Ok(said) } else { Err(format!("{command:?}: {}\n{said}{complaints}", ran.status)) }
}

pub fn emit(kernel: &Kernel, options: &str, to: &Path) -> Result<Value, String> {
    kernel.call("emit", &format!("--target=c -o {} {options}", to.display()))
}

impl Folder {
    pub fn of(kernel: &Kernel, options: &str) -> Result<Self, String> {
        let around = TempDir::new().unwrap();
        let report = emit(kernel, options, &around.path().join("library"))?;
        Ok(Self { around, report })
    }

    pub fn path(&self) -> PathBuf {
        self.around.path().join("library")
    }

    pub fn guards(&self) -> Vec<&str> {
        self.report["guards"].as_array().unwrap().iter().map(|guard| guard.as_str().unwrap()).collect()
    }

    /// A file beside the library.
    pub fn add(&self, name: &str, text: &str) {
        std::fs::write(self.around.path().join(name), text).unwrap();
    }

    /// Runs there, with three threads, which share nothing evenly.
    pub fn shell(&self, line: &str) -> Result<String, String> {
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(&self.around);
        output(shell.env("OMP_NUM_THREADS", "3").env("OMP_WAIT_POLICY", "passive"))
    }

    /// At some sizes the C itself never ends.
    pub fn make(&self, goal: &str) -> Result<String, String> {
        self.shell(&format!("timeout 300 make -sC library {goal}"))
    }

    /// `make check` on the inputs of `resized`. Says whether the tuned code ran.
    pub fn check_at(&self, resized: &Kernel) -> Result<bool, String> {
        let (other, inputs) = (self.around.path().join("other"), self.path().join("inputs"));
        emit(resized, "--exact --set=level=none --set=vector=128", &other)?;
        std::fs::remove_dir_all(&inputs).unwrap();
        std::fs::rename(other.join("inputs"), inputs).unwrap();
        self.make("check").map(|said| said.contains("in the tuned code"))
    }
}
