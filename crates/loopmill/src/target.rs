//! The machines that a kernel is planned for, and the steps from an analysis to code for each.

use crate::circuit::{Hardware, Wishes, built_in};
use crate::cli::TargetName;
use crate::error::{Error, Result, Status};
use crate::planned::{Planned, pinned};
use crate::report::listed;
use crate::vendor::binary::Binary;
use loopmill_analysis::Analysis;
use loopmill_codegen::Generated;
use loopmill_device::{Cpu, Device, Fpga, Gpu};
use loopmill_model as model;
use loopmill_plan::{Settings, Summary, fpga::threads};
use loopmill_runtime::cuda::Card;
use loopmill_runtime::mpi::Ranks;
use loopmill_runtime::{Host, Job, Judge, Machine, Outcome, Program, Stage, opencl};
use std::path::Path;
use std::time::Instant;

/// A machine as the planner sees it, whether it is here or not.
#[derive(Clone, PartialEq)]
pub enum Target {
    Cpu(Box<Cpu>),
    Gpu(Box<Gpu>),
    Fpga(Box<Fpga>),
}

/// A machine that is here and so can be measured, or a board that is simulated.
pub struct Processor {
    pub target: Target,
    card: Option<Card>,
    opencl: Option<opencl::Device>,
    wishes: Wishes,
    binary: Option<Binary>,
    /// The processes of MPI that share a CPU.
    ranks: Option<u32>,
}

/// A plan as code, and what runs it.
pub struct Built<'a> {
    pub planned: Planned<'a>,
    pub summary: Summary,
    pub program: Program,
    pub runs_on: RunsOn,
    pub compile_seconds: f64,
    settings: Settings,
}

pub enum RunsOn {
    Machine(Box<dyn Machine>),
    /// The program is their driver, and the plan that of the kernel in one process.
    Ranks(Ranks),
}

impl Target {
    pub fn host() -> Self {
        Self::Cpu(Box::new(host_cpu()))
    }

    /// As after `--device`.
    pub fn named(name: &str) -> Result<Self> {
        if name == "cpu" {
            return Ok(Self::host());
        }
        Ok(match device_named(name)? {
            Device::Cpu(cpu) => Self::Cpu(cpu),
            Device::Gpu(gpu) => Self::Gpu(gpu),
            Device::Fpga(fpga) => Self::Fpga(fpga),
        })
    }

    pub fn kind(&self) -> TargetName {
        match self {
            Self::Cpu(_) => TargetName::Cpu,
            Self::Gpu(gpu) => TargetName::of_gpu(gpu),
            Self::Fpga(_) => TargetName::Rtl,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Cpu(cpu) => &cpu.name,
            Self::Gpu(gpu) => &gpu.name,
            Self::Fpga(fpga) => &fpga.name,
        }
    }

    /// With the name of its `file` after its own, for a table in which another has that name.
    pub fn told_apart(mut self, file: &str) -> Self {
        let name = match &mut self {
            Self::Cpu(cpu) => &mut cpu.name,
            Self::Gpu(gpu) => &mut gpu.name,
            Self::Fpga(fpga) => &mut fpga.name,
        };
        *name += &format!(" ({})", Path::new(file).file_name().unwrap_or_default().display());
        self
    }

    /// The same machine with so many times its memory's bandwidth, at the same energy a byte.
    pub fn with_bandwidth(&self, factor: f64) -> Self {
        let mut faster = self.clone();
        match &mut faster {
            Self::Cpu(cpu) => [&mut cpu.core, &mut cpu.chip].into_iter().for_each(|rates| rates.memory_gbs *= factor),
            Self::Gpu(gpu) => gpu.bandwidth_gbs *= factor,
            Self::Fpga(fpga) => {
                // One master's bus is no wider than before, so the gain comes as more channels.
                fpga.memory.channels = (f64::from(fpga.memory.channels) * factor).ceil().min(4096.0) as u32;
                fpga.memory.bandwidth_gbs *= factor;
                fpga.power.memory_watts *= factor;
            }
        }
        faster
    }

    /// A circuit has the `fixed` scalars built in.
    pub fn plan(&self, analysis: &Analysis, settings: &Settings, fixed: &[String]) -> Result<Planned<'_>> {
        let planned = match self {
            Self::Fpga(fpga) if settings.is_threaded() => {
                let design = model::fpga::Threaded::choose(analysis, fpga, settings, &built_in(analysis, fixed));
                design.map(|design| Planned::Threads(fpga, design))
            }
            _ if let Err(why) = threads::refuse(settings, analysis.kernel.span) => Err(why),
            Self::Cpu(cpu) => model::cpu::choose(analysis, cpu, settings).map(|plan| Planned::Cpu(cpu, plan)),
            Self::Gpu(gpu) => model::gpu::choose(analysis, gpu, settings).map(|plan| Planned::Gpu(gpu, plan)),
            Self::Fpga(fpga) => {
                return Ok(Planned::Circuit(Box::new(Hardware::build(analysis, fpga, settings, fixed)?)));
            }
        };
        planned.map_err(|diagnostic| Error::refused(diagnostic, &analysis.kernel.files))
    }
}

impl Processor {
    pub fn cpu() -> Self {
        Self { target: Target::host(), card: None, opencl: None, wishes: Wishes::default(), binary: None, ranks: None }
    }

    /// This CPU with the figures of `cpu`, which must describe it.
    pub fn cpu_as(cpu: &Cpu) -> Result<Self> {
        let host = host_cpu();
        if !cpu.describes(&host) {
            let message = format!("`{}` does not describe this machine's CPU, so it cannot be measured", cpu.name);
            let help = "`compare` and `explain` estimate it; `loopmill devices --measure` describes this machine";
            return Err(Error::new(Status::Missing, message, help));
        }
        Ok(Self { target: Target::Cpu(Box::new(Cpu { name: host.name, ..cpu.clone() })), ..Self::cpu() })
    }

    /// The CPU or GPU that `target` describes, if that is the one in this machine.
    pub fn here(target: &Target) -> Result<Self> {
        match target {
            Target::Cpu(cpu) => Self::cpu_as(cpu),
            Target::Gpu(gpu) => {
                let present = Self::cuda(Some(gpu.clone()))?;
                let name = present.card.as_ref().map_or("", |card| &card.name);
                if present.target.name() == gpu.name || gpu.matches.iter().any(|part| name.contains(part)) {
                    return Ok(present);
                }
                let message =
                    format!("`{}` does not describe this machine's {name}, so it cannot be measured", gpu.name);
                Err(Error::new(Status::Missing, message, "`loopmill devices --measure` describes this machine"))
            }
            Target::Fpga(fpga) => Ok(Self::rtl(fpga.clone(), Wishes::default())),
        }
    }

    /// This CPU, shared by so many processes of MPI.
    pub fn with_ranks(self, ranks: Option<u32>) -> Self {
        Self { ranks, ..self }
    }

    pub fn rtl(device: Box<Fpga>, wishes: Wishes) -> Self {
        Self { target: Target::Fpga(device), wishes, ..Self::cpu() }
    }

    /// The card that is present, planned for as `like` if that is given.
    pub fn cuda(like: Option<Box<Gpu>>) -> Result<Self> {
        let card = loopmill_runtime::cuda::probe().map_err(|error| Error::of_runtime(error, &[]))?;
        let listed = loopmill_device::find_card(&card.name);
        let name = listed.as_ref().map_or(&card.name, |gpu| &gpu.name).clone();
        let gpu = match like.map(|gpu| *gpu).or(listed) {
            Some(gpu) => gpu,
            None => Gpu::unlisted(card.multiprocessors, card.memory_bytes, card.l2_bytes, card.shared_bytes),
        };
        Ok(Self { target: Target::Gpu(Box::new(Gpu { name, ..gpu })), card: Some(card), ..Self::cpu() })
    }

    /// `wanted` is as after `--device`.
    pub fn opencl(wanted: Option<&str>) -> Result<Self> {
        let device = crate::opencl::find(wanted)?;
        Ok(Self { target: Target::Gpu(Box::new(crate::opencl::as_gpu(&device))), opencl: Some(device), ..Self::cpu() })
    }

    /// `named` is as after `--device`.
    pub fn programmed(file: &Path, named: Option<&str>, wishes: Wishes) -> Result<Self> {
        let (binary, board) = Binary::open(file, named)?;
        Ok(Self { binary: Some(binary), ..Self::rtl(board, wishes) })
    }

    /// The OpenCL device that holds a vendor's bitstream.
    pub fn programmed_device(&self) -> Option<&opencl::Device> {
        self.binary.as_ref().map(|binary| &binary.bitstream.device)
    }

    pub fn card(&self) -> Option<&Card> {
        self.card.as_ref()
    }

    pub fn build(&self, analysis: &Analysis, settings: &Settings) -> Result<Built<'_>> {
        threads::refuse(settings, analysis.kernel.span).map_err(|why| Error::refused(why, &analysis.kernel.files))?;
        let start = Instant::now();
        if let (Some(binary), Target::Fpga(board)) = (&self.binary, &self.target) {
            let (hardware, program) = binary.build(analysis, board, settings, &self.wishes.fixed)?;
            let (summary, runs_on) = (hardware.summary.clone(), RunsOn::Machine(Box::new(binary.bitstream.clone())));
            let (planned, settings) = (Planned::Circuit(Box::new(hardware)), settings.clone());
            let compile_seconds = start.elapsed().as_secs_f64();
            return Ok(Built { planned, summary, program, runs_on, compile_seconds, settings });
        }
        if let (Some(count), Target::Cpu(cpu)) = (self.ranks, &self.target) {
            let outline = crate::mpi::outline(analysis, cpu, settings)?;
            let (summary, program, ranks) = crate::mpi::build(analysis, &outline, cpu, count, settings.exact)?;
            let (planned, settings) = (Planned::Cpu(cpu, outline.whole), settings.clone());
            let compile_seconds = start.elapsed().as_secs_f64();
            return Ok(Built { planned, summary, program, runs_on: RunsOn::Ranks(ranks), compile_seconds, settings });
        }
        let planned = match self.target.plan(analysis, settings, &self.wishes.fixed)? {
            Planned::Circuit(hardware) if self.wishes.at_own_clock => {
                Planned::Circuit(Box::new(hardware.at_own_clock(analysis)))
            }
            planned => planned,
        };
        let summary = planned.summary(analysis);
        let Generated { source, flags, device_source, checks } = planned.generate(analysis)?;
        let program = Program { source, flags, device_source, checks, exact: settings.exact };
        let machine: Box<dyn Machine> = match (&self.card, &planned) {
            (Some(card), _) => Box::new(card.clone()),
            _ if let Some(device) = &self.opencl => Box::new(device.clone()),
            (_, Planned::Circuit(hardware)) => Box::new(hardware.simulator(analysis, &self.wishes)),
            _ => Box::new(loopmill_runtime::Cpu { threads: summary.units.max(1) as usize }),
        };
        let (settings, compile_seconds) = (settings.clone(), start.elapsed().as_secs_f64());
        Ok(Built { planned, summary, program, runs_on: RunsOn::Machine(machine), compile_seconds, settings })
    }
}

impl Built<'_> {
    pub fn run(
        &self,
        job: &Job,
        judge: Option<&Judge>,
        progress: &mut dyn FnMut(Stage),
    ) -> loopmill_runtime::Result<Outcome> {
        match &self.runs_on {
            RunsOn::Machine(machine) => job.run(&**machine, &self.program, judge, progress),
            RunsOn::Ranks(ranks) => job.run_on_ranks(ranks, &self.program, judge, progress),
        }
    }

    /// Settings that force this plan, so that it can be built at another size.
    pub fn same_choices(&self) -> Result<Settings> {
        pinned(self.planned.machine().0, &self.summary, &self.settings)
    }
}

/// This machine's CPU, with typical figures for all that the system does not tell.
pub fn host_cpu() -> Cpu {
    let host = Host::detect();
    // Small caches are the safe guess.
    let caches =
        [host.l1_bytes.unwrap_or(32 << 10), host.l2_bytes.unwrap_or(512 << 10), host.l3_bytes.unwrap_or(4 << 20)];
    Cpu::typical(&host.name, host.cores as u32, host.vector_bytes as u32, caches)
}

/// Whether `--device` names an entry of the catalogue or a file, and not an OpenCL device.
pub fn is_described(name: &str) -> bool {
    loopmill_device::find(name).is_some() || name.ends_with(".toml")
}

/// An entry of the catalogue, or a user's file.
pub fn device_named(name: &str) -> Result<Device> {
    if let Some(device) = loopmill_device::find(name) {
        return Ok(device);
    }
    let path = Path::new(name);
    let text = loopmill_device::read_text(path).map_err(|cause| {
        let help = format!("name a TOML file, or one of {}", listed(loopmill_device::names()));
        if path.extension().is_some() || name.contains('/') {
            Error::new(Status::Refused, format!("cannot read the device file `{name}`: {cause}"), help)
        } else {
            Error::new(Status::Usage, format!("the catalogue has no device `{name}`"), help)
        }
    })?;
    let help = "docs/devices.md describes the format, and `loopmill devices NAME` prints a whole file to start from";
    Device::parse(&text).map_err(|mistake| Error::of_mistake(mistake, path, help))
}
