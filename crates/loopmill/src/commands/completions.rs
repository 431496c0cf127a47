//! `loopmill completions`: a shell's script.

use crate::cli::{Cli, Completions, Shell};
use crate::report::Report;
use clap::CommandFactory;
use serde_json::json;

pub fn completions(options: &Completions) -> Report {
    let shell = match options.shell {
        Shell::Bash => clap_complete::Shell::Bash,
        Shell::Zsh => clap_complete::Shell::Zsh,
        Shell::Fish => clap_complete::Shell::Fish,
    };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "loopmill", &mut script);
    let script = String::from_utf8_lossy(&script).into_owned();
    let json = json!({"shell": shell.to_string(), "script": script});
    Report::new(script, json)
}
