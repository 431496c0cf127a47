//! An emitted CUDA library, built by nvcc on a card and else by the emulator's stand-in for it.

use crate::card::environment;
use crate::kernels::{Kernel, root};
use serde_json::Value;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

pub struct Folder {
    around: TempDir,
    /// What `emit --json` has said.
    pub said: Value,
}

/// What a program printed; or else its messages, after how it ended.
pub type Outcome = Result<String, String>;

fn nvcc() -> OsString {
    let emulator = environment().into_iter().find(|(name, _)| *name == "LOOPMILL_EMULATOR");
    emulator.map_or("nvcc".into(), |(_, folder)| PathBuf::from(folder).join("nvcc").into())
}

pub fn program(name: &str) -> PathBuf {
    root().join("crates/loopmill/tests/cuda/programs").join(name)
}

impl Folder {
    pub fn emit(kernel: &Kernel, options: &str) -> Result<Self, String> {
        let (around, mut kernel) = (TempDir::new().unwrap(), kernel.clone());
        kernel.environment = environment();
        let said =
            kernel.call("emit", &format!("--target cuda -o {} {options}", around.path().join("out").display()))?;
        Ok(Self { around, said })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.around.path().join("out").join(name)
    }

    pub fn command(&self, program: impl Into<OsString>) -> Command {
        let mut command = Command::new(program.into());
        command.current_dir(self.path("")).env("NVCC", nvcc()).envs(environment());
        command
    }

    pub fn make(&self, goal: &str) -> Outcome {
        outcome(self.command("make").args(["-s", "-j2", goal]))
    }

    /// `make check` with the inputs of `resized`, which is the same kernel at other sizes.
    pub fn check_as(&self, resized: &Kernel) -> Outcome {
        let other = TempDir::new().unwrap();
        resized.call("emit", &format!("--target c --set level=none --set vector=128 -o {}", other.path().display()))?;
        for input in std::fs::read_dir(other.path().join("inputs")).unwrap().map(Result::unwrap) {
            std::fs::copy(input.path(), self.path("inputs").join(input.file_name())).unwrap();
        }
        _ = std::fs::remove_file(self.path("build/check.o"));
        self.make("check")
    }

    /// Builds `caller` from the program `NAME_caller.c`, the library, and the kernel's own C as `original`.
    pub fn build_caller(&self) {
        let name = self.said["top"].as_str().unwrap();
        self.make("all").unwrap();
        let renamed = format!("-D{name}=original");
        outcome(self.command("cc").args(["-c", "-ffp-contract=off", &renamed]).arg(program(&format!("{name}.c"))))
            .unwrap();
        let caller = program(&format!("{name}_caller.c"));
        outcome(self.command(nvcc()).args(["-I.", "-c", "-o", "caller.o"]).arg(caller)).unwrap();
        let words = format!("caller.o {name}.o -o caller -L. -l{name} -lpthread -Xlinker -rpath=.");
        outcome(self.command(nvcc()).args(words.split(' '))).unwrap();
    }
}

pub fn outcome(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr))),
    }
}
