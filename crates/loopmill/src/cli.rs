//! The commands and their options.

use crate::error::{Error, Result};
use crate::saved::SavedPlan;
use clap::{Args, Parser, Subcommand, ValueEnum};
use loopmill_device::Gpu;
use loopmill_plan::{Goal, Settings};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;

/// Compiles a loop kernel in plain C for a CPU, a GPU and an FPGA, and says which machine wins.
#[derive(Parser)]
#[command(name = "loopmill", version, after_help = "Start with: loopmill compare himeno", args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON value on standard output
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Put every machine side by side: time, energy, plan and limit
    Compare(Compare),
    /// Build the kernel for one machine, run it, and check it against the plain C
    Run(Run),
    /// Show the plan on the source's own lines, and what limits it
    Explain(Explain),
    /// List the plans for one machine that no other beats in time, area and energy
    Explore(Explore),
    /// Write the kernel for another tool, with a Makefile that checks it
    Emit(Emit),
    /// Map the kernel's circuit to an FPGA; for an ECP5 also place, route and pack a bitstream
    Synth(Synth),
    /// Run the fifteen applications, or those named, and check them against the plain C
    Suite(Suite),
    /// Set the figures of five papers beside those of Loopmill's plans for the same designs
    Papers(Papers),
    /// List the catalogue of devices, or describe this machine
    Devices(Devices),
    /// Say what this machine can do, and what is missing
    Doctor,
}

#[derive(Args)]
pub struct Compare {
    /// A catalogue name or TOML file to set beside this CPU; repeat for several [default: a GPU, u280, de5-net]
    #[arg(long = "device", value_name = "D")]
    pub devices: Vec<String>,
    /// Rank a program that calls the kernel N times, with its transfers, and give the break-even
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub calls: Option<u64>,
    /// Estimate the other machines with so many times their memory bandwidth, as in 4x
    #[arg(long, value_name = "FACTOR", value_parser = factor)]
    pub bandwidth: Option<f64>,
    /// Estimate this CPU's time on up to N nodes like it, with the grid split between them
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    pub nodes: Option<u32>,
    /// The latency of the link between nodes, in microseconds
    #[arg(long, value_name = "MICROSECONDS", requires = "nodes", default_value = "2", value_parser = positive)]
    pub link_latency: f64,
    /// Its bandwidth in each direction, in GB/s
    #[arg(long, value_name = "GB/S", requires = "nodes", default_value = "12.5", value_parser = positive)]
    pub link_bandwidth: f64,
    /// Simulate the circuits instead of estimating their cycles
    #[arg(long)]
    pub simulate: bool,
    /// Also write the comparison as one page, with charts
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    #[command(flatten)]
    pub kernel: KernelOptions,
    #[command(flatten)]
    pub running: RunOptions,
}

#[derive(Args)]
pub struct Run {
    /// What runs the kernel [default: cpu, or the kind of --device]
    #[arg(long)]
    pub target: Option<TargetName>,
    /// A catalogue name or TOML file to plan for; with opencl, a device's number or a part of its name
    #[arg(long, value_name = "D")]
    pub device: Option<String>,
    /// With rtl: the memory answers late and holds back at random
    #[arg(long, value_name = "SEED")]
    pub stalls: Option<u64>,
    /// With rtl: write the circuit's waves
    #[arg(long, value_name = "FILE")]
    pub vcd: Option<PathBuf>,
    /// With opencl: run an .aocx or .xclbin that was built from `emit`'s source; --device may name emit's board
    #[arg(long, value_name = "FILE")]
    pub binary: Option<PathBuf>,
    /// With cpu: split the grid over N processes of MPI, each with --threads threads
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=4096))]
    pub ranks: Option<u32>,
    /// With reference: time your own OpenMP version of the kernel instead, on the kernel's inputs
    #[arg(long, value_name = "FILE")]
    pub openmp: Option<PathBuf>,
    #[command(flatten)]
    pub kernel: KernelOptions,
    #[command(flatten)]
    pub running: RunOptions,
}

#[derive(Args)]
pub struct Explain {
    /// A catalogue name or TOML file to plan for [default: this CPU]
    #[arg(long, value_name = "D")]
    pub device: Option<String>,
    /// Leave out what each technique gains, which takes a plan for each
    #[arg(long)]
    pub no_ladder: bool,
    /// Also write the explanation as one page, with charts
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Set the II and area in a report of Vitis HLS (csynth.xml or .rpt) beside the prediction; --device is then u280
    #[arg(long, value_name = "FILE", conflicts_with = "dump")]
    pub report: Option<PathBuf>,
    /// Print a form from inside the compiler instead
    #[arg(long, hide = true, conflicts_with = "html")]
    pub dump: Option<Dump>,
    #[command(flatten)]
    pub kernel: KernelOptions,
}

#[derive(Args)]
pub struct Explore {
    /// A catalogue name or TOML file to plan for [default: this CPU]
    #[arg(long, value_name = "D")]
    pub device: Option<String>,
    /// What the first plan is best at: time or energy [default: time]
    #[arg(long, value_parser = str::parse::<Goal>)]
    pub goal: Option<Goal>,
    /// Limit an FPGA's lut, ff, dsp or ram, as in lut=50% or dsp=128; area=50% limits all four
    #[arg(long = "budget", value_name = "RESOURCE=LIMIT", value_parser = assignment, value_delimiter = ',')]
    pub budgets: Vec<(String, String)>,
    /// On this machine's CPU or GPU: measure the best few plans, and check the winner
    #[arg(long)]
    pub tune: bool,
    /// Keep a plan, for --plan
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    /// The plan of the list to keep [default: 1]
    #[arg(long, value_name = "N", requires = "save", value_parser = clap::value_parser!(u32).range(1..))]
    pub pick: Option<u32>,
    /// Also write the plans as one page, with charts
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    #[command(flatten)]
    pub kernel: KernelOptions,
    #[command(flatten)]
    pub running: RunOptions,
}

#[derive(Args)]
pub struct Emit {
    /// What to write
    #[arg(long)]
    pub target: Emitted,
    /// A catalogue name or TOML file to plan for; with opencl, also a device's number or a part of its name
    /// [default: u280; de5-net with intel-opencl]
    #[arg(long, value_name = "D")]
    pub device: Option<String>,
    /// The folder to write
    #[arg(short = 'o', value_name = "DIR")]
    pub folder: PathBuf,
    #[command(flatten)]
    pub kernel: KernelOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Emitted {
    Verilog,
    VitisHls,
    IntelOpencl,
    Opencl,
    C,
    Mpi,
    Cuda,
    Capture,
}

#[derive(Args)]
pub struct Synth {
    /// A catalogue name or TOML file of an FPGA [default: u280]
    #[arg(long, value_name = "D")]
    pub device: Option<String>,
    /// The folder for the Verilog, the reports and the bitstream
    #[arg(short = 'o', value_name = "DIR")]
    pub folder: Option<PathBuf>,
    /// Map each distinct module once, which is quicker for a large circuit; nothing is routed
    #[arg(long)]
    pub hierarchical: bool,
    #[command(flatten)]
    pub kernel: KernelOptions,
}

#[derive(Args)]
pub struct Suite {
    /// Applications, or single kernels of theirs [default: the fifteen applications]
    #[arg(value_name = "NAME")]
    pub names: Vec<String>,
    /// What runs them [default: cpu, or the kind of --device]
    #[arg(long)]
    pub target: Option<TargetName>,
    /// A catalogue name or TOML file to plan for; with opencl, a device's number or a part of its name
    #[arg(long, value_name = "D")]
    pub device: Option<String>,
    /// Small enough to simulate in seconds, or as in the papers
    #[arg(long, default_value = "small")]
    pub size: Size,
    /// Force a choice, as for `run`
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = assignment)]
    pub choices: Vec<(String, String)>,
    /// Follow a plan from `explore --save`
    #[arg(long, value_name = "FILE", requires = "names")]
    pub plan: Option<PathBuf>,
    /// Give the very bits of `cc -O2 -ffp-contract=off`
    #[arg(long)]
    pub exact: bool,
    /// The CPU's threads [default: as many as pay]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=4096))]
    pub threads: Option<u32>,
    /// For the inputs that are random
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// With rtl: the memory answers late and holds back at random
    #[arg(long, value_name = "SEED")]
    pub stalls: Option<u64>,
    /// Report the best of N runs [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub repeat: Option<u32>,
    /// Skip the comparison with the plain C
    #[arg(long)]
    pub no_check: bool,
    /// Give up on a run that takes longer
    #[arg(long, value_name = "SECONDS", value_parser = duration)]
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Size {
    Small,
    Paper,
}

#[derive(Args)]
pub struct Papers {
    /// zohouri2016, weller2017, verma2016, cong2018 or sato2012; the year may be left out [default: all five]
    #[arg(value_name = "NAME")]
    pub names: Vec<String>,
    /// Also write the tables as one page, with charts
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}

#[derive(Args)]
pub struct Devices {
    /// Catalogue names or TOML files to print in full, with their sources [default: a list of the catalogue]
    #[arg(value_name = "D")]
    pub devices: Vec<String>,
    /// Describe this machine's CPU, from a few seconds of short loops; or its card
    #[arg(long, value_name = "cpu|cuda", value_parser = ["cpu", "cuda"], hide_possible_values = true)]
    #[arg(num_args = 0..=1, default_missing_value = "cpu", conflicts_with = "devices")]
    pub measure: Option<String>,
    /// The device file to write
    #[arg(short = 'o', value_name = "FILE", requires = "measure")]
    pub file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TargetName {
    Cpu,
    Cuda,
    Opencl,
    Rtl,
    Reference,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Dump {
    Ir,
    Normal,
    Source,
}

/// Which kernel, at which sizes, under which plan.
#[derive(Args, Default)]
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

impl TargetName {
    pub fn of_gpu(gpu: &Gpu) -> Self {
        if gpu.portable.is_some() { Self::Opencl } else { Self::Cuda }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
            Self::Opencl => "opencl",
            Self::Rtl => "rtl",
            Self::Reference => "reference",
        }
    }
}

type Parsed<T> = std::result::Result<T, String>;

fn assignment(text: &str) -> Parsed<(String, String)> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() && !value.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err("expected a name, `=` and a value".to_owned()),
    }
}

fn shape(text: &str) -> Parsed<(String, Vec<usize>)> {
    let (name, extents) = assignment(text)?;
    let extents: Option<_> = extents.split('x').map(|extent| extent.parse().ok()).collect();
    Ok((name, extents.ok_or("expected whole numbers joined by `x`, as in a=64x64")?))
}

/// By another name, clap takes it for one value.
type Range = Vec<u32>;

fn range(text: &str) -> Parsed<Range> {
    let extent = |extent: &str| extent.parse().ok().filter(|own| (1..=i32::MAX as u32).contains(own));
    let extents = text.split('x').map(extent).collect::<Option<Range>>().filter(|own| own.len() <= 3);
    extents.ok_or_else(|| "expected one to three whole numbers above 0, joined by `x`, as in 64x64".to_owned())
}

fn output(text: &str) -> Parsed<(String, PathBuf)> {
    assignment(text).map(|(name, path)| (name, path.into()))
}

fn duration(text: &str) -> Parsed<Duration> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or_else(|| "expected a number of seconds above 0".to_owned())
}

fn factor(text: &str) -> Parsed<f64> {
    let factor = text.strip_suffix('x').unwrap_or(text).parse().ok().filter(|own| (0.01..=1024.0).contains(own));
    factor.ok_or_else(|| "expected a factor from 0.01x to 1024x".to_owned())
}

fn positive(text: &str) -> Parsed<f64> {
    let number = text.parse().ok().filter(|own: &f64| own.is_finite() && *own > 0.0);
    number.ok_or_else(|| "expected a number above 0".to_owned())
}
