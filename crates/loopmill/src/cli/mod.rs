//! The command line.

mod commands;
mod examples;
mod kernel;
mod values;

pub use commands::*;
pub use kernel::{KernelOptions, RunOptions};

use clap::{Parser, Subcommand, ValueEnum};
use loopmill_device::Gpu;
use serde::{Deserialize, Serialize};

/// Compiles a loop kernel in plain C for a CPU, a GPU and an FPGA, and says which machine wins.
#[derive(Parser)]
#[command(name = "loopmill", version, after_help = examples::START, args_override_self = true)]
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
    #[command(after_help = examples::COMPARE)]
    Compare(Compare),
    /// Build the kernel for one machine, run it, and check it against the plain C
    #[command(after_help = examples::RUN)]
    Run(Run),
    /// Show the plan on the source's own lines, and what limits it
    #[command(after_help = examples::EXPLAIN)]
    Explain(Explain),
    /// List the plans for one machine that no other beats in time, area and energy
    #[command(after_help = examples::EXPLORE)]
    Explore(Explore),
    /// Write the kernel for another tool, with a Makefile that checks it
    #[command(after_help = examples::EMIT)]
    Emit(Emit),
    /// Map the kernel's circuit to an FPGA; for an ECP5 also place, route and pack a bitstream
    #[command(after_help = examples::SYNTH)]
    Synth(Synth),
    /// Run the fifteen applications, or those named, and check them against the plain C
    #[command(after_help = examples::SUITE)]
    Suite(Suite),
    /// Set the figures of five papers beside those of Loopmill's plans for the same designs
    #[command(after_help = examples::PAPERS)]
    Papers(Papers),
    /// List the catalogue of devices, or describe this machine
    #[command(after_help = examples::DEVICES)]
    Devices(Devices),
    /// Say what this machine can do, and what is missing
    #[command(after_help = examples::DOCTOR)]
    Doctor,
    /// Print the script with which a shell completes these commands
    #[command(after_help = examples::COMPLETIONS)]
    Completions(Completions),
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
