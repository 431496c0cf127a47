//! The options that the commands for a kernel share.

use super::values::{Range, assignment, duration, output, range, shape};
use crate::error::{Error, Result};
use crate::saved::SavedPlan;
use clap::{Args, ValueHint};
use loopmill_plan::Settings;
use std::path::PathBuf;
use std::time::Duration;

/// Which kernel, at which sizes, under which plan.
#[derive(Args, Clone, Default)]
pub struct KernelOptions {
    /// A .c or .cl file, or a name from the suite, such as himeno, srad or nw
    pub kernel: PathBuf,
    /// Further C files, with functions or data that the kernel uses
    #[arg(value_name = "MORE.c")]
    pub others: Vec<PathBuf>,
    /// The function to compile, where the file offers several
    #[arg(long, value_name = "F")]
    pub entry: Option<String>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub defines: Vec<String>,
    /// Look for headers here too
    #[arg(short = 'I', value_name = "DIR")]
    pub include_dirs: Vec<PathBuf>,
    /// A scalar (n=1024), or an array from a .npy, text, FASTA or PGM file (a=@FILE)
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = assignment)]
    pub args: Vec<(String, String)>,
    /// Take the arguments that a program saved through `emit --target capture`; --arg overrides them
    #[arg(long = "args", value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub capture: Option<PathBuf>,
    /// The extents of a bare pointer (a=64x64)
    #[arg(long = "shape", value_name = "NAME=EXTENTS", value_parser = shape)]
    pub shapes: Vec<(String, Vec<usize>)>,
    /// The work-items of a .cl file's kernel, dimension 0 first (64x64)
    #[arg(long, value_name = "EXTENTS", value_parser = range)]
    pub global: Option<Range>,
    /// Those of one group (16x16)
    #[arg(long, value_name = "EXTENTS", value_parser = range)]
    pub local: Option<Range>,
    /// For the arrays not given, which are random
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Force a choice, such as lanes=8, depth=4, place=chip, level=basic or style=threads; or switch one off, as in fuse=off
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = assignment)]
    pub choices: Vec<(String, String)>,
    /// Follow a plan from `explore --save`; --set overrides its choices
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// That file, once it is read.
    #[arg(skip)]
    pub saved: Option<SavedPlan>,
    /// Give the very bits of `cc -O2 -ffp-contract=off`
    #[arg(long)]
    pub exact: bool,
    /// Allow a scalar's value to be compiled in
    #[arg(long = "fix", value_name = "NAME")]
    pub fixed: Vec<String>,
    /// Allow an array to end with any content
    #[arg(long, value_name = "NAME")]
    pub scratch: Vec<String>,
    /// The CPU's threads [default: as many as pay]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=4096))]
    pub threads: Option<u32>,
    /// Drop the bounds checks on indices that come from data
    #[arg(long)]
    pub unchecked: bool,
}

#[derive(Args, Clone)]
pub struct RunOptions {
    /// Write an array after the run, as .npy, .csv or .png
    #[arg(long = "out", value_name = "NAME=FILE", value_parser = output)]
    pub outputs: Vec<(String, PathBuf)>,
    /// Report the best of N runs [default: 1; 3 where `compare` or `--tune` has a short kernel]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub repeat: Option<u32>,
    /// Skip the comparison with the plain C
    #[arg(long)]
    pub no_check: bool,
    /// Give up on a run that takes longer
    #[arg(long, value_name = "SECONDS", value_parser = duration)]
    pub timeout: Option<Duration>,
}

impl KernelOptions {
    /// The choices of the command line, on top of `settings`.
    pub fn applied_to(&self, settings: Settings) -> Result<Settings> {
        let mut settings = Settings { exact: self.exact, ..settings };
        for (key, value) in &self.choices {
            settings.set(key, value).map_err(|why| Error::usage(format!("--set {key}={value}: {why}")))?;
        }
        Ok(settings)
    }
}
