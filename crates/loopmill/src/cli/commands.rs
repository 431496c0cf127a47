//! Each command's own options.

use super::values::{assignment, duration, factor, positive};
use super::{KernelOptions, RunOptions, TargetName};
use clap::{Args, ValueEnum};
use loopmill_plan::Goal;
use std::path::PathBuf;
use std::time::Duration;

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

#[derive(Clone, Copy, ValueEnum)]
pub enum Dump {
    Ir,
    Normal,
    Source,
}

#[derive(Args)]
pub struct Completions {
    /// The shell that will read it
    pub shell: Shell,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}
