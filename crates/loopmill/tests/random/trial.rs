//! One kernel under one plan, judged by `cc`.

use crate::kernels::binary;
use serde_json::Value;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

#[derive(Clone)]
pub struct Trial {
    pub source: String,
    pub options: Vec<String>,
}

pub struct Failure {
    pub status: Option<i32>,
    pub messages: String,
}

impl Failure {
    fn refuses_the_plan(&self) -> bool {
        self.status == Some(1) && ["to the compiler", "does not fit"].iter().any(|own| self.messages.contains(own))
    }

    pub fn refuses_to_split(&self) -> bool {
        self.status == Some(1) && self.messages.contains("cannot be split over ranks")
    }

    /// Tells one fault from another: the status, and the first message without its numbers and names.
    pub fn kind(&self) -> (Option<i32>, String) {
        let first = self.messages.lines().find(|line| !line.is_empty()).filter(|_| self.status != Some(3));
        (self.status, first.unwrap_or_default().split('`').step_by(2).collect::<String>().replace(char::is_numeric, ""))
    }
}

impl Trial {
    /// The result, if it passes the judge.
    pub fn run(&self) -> Result<Value, Failure> {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("kernel.c"), &self.source).unwrap();
        let has = |option: &str| self.options.iter().any(|own| own == option);
        let mut loopmill = Command::new(binary());
        loopmill.args(["run", "kernel.c", "--json", "--timeout=600"]).args(&self.options).current_dir(&folder);
        // With one cache for all circuits, Verilator's own code is built once.
        let circuits = Path::new(env!("CARGO_TARGET_TMPDIR")).join("circuits");
        loopmill.env("LOOPMILL_CACHE", if has("--target=rtl") { &circuits } else { folder.path() });
        loopmill.env("POCL_CACHE_DIR", folder.path());
        loopmill.envs(has("--target=cuda").then(crate::card::environment).into_iter().flatten());
        let output = loopmill.output().unwrap();
        let result = serde_json::from_slice::<Value>(&output.stdout).unwrap_or_default();
        // Under `--exact` the judge calls a result close only for the sign of `fmax`'s zero.
        if output.status.success() && (result["check"] == "identical" || result["check"] == "close") {
            return Ok(result);
        }
        Err(Failure { status: output.status.code(), messages: String::from_utf8_lossy(&output.stderr).into_owned() })
    }

    /// Gives up choices, the last first, until the plan is legal. The compiler's own plan may not be refused.
    pub fn run_legally(&mut self) -> Result<Value, Failure> {
        loop {
            match (self.run(), self.options.iter().rposition(|option| option.starts_with("--set"))) {
                (Err(failure), Some(last)) if failure.refuses_the_plan() => drop(self.options.remove(last)),
                (outcome, _) => return outcome,
            }
        }
    }

    /// The same without any transformation, on the CPU.
    pub fn plain(&self) -> Self {
        let seed = self.options.iter().filter(|option| option.starts_with("--seed")).map(String::as_str);
        Self { options: seed.chain(["--exact", "--set=level=none"]).map(String::from).collect(), ..self.clone() }
    }
}
