//! Plans and estimates many designs, on all cores. Each is planned once, and each kernel analysed once for its sizes.

use super::paper::{Benchmark, Design, Machine};
use super::programs;
use crate::cli::{KernelOptions, Size};
use crate::error::{Error, Result, Status};
use crate::planned::Planned;
use crate::problem::Problem;
use crate::progress::Progress;
use crate::suite::{Application, assignments};
use crate::target::Target;
use loopmill_analysis::Analysis;
use loopmill_device::{Fpga, Resources};
use loopmill_lower::fpga::Step;
use loopmill_model::{Estimate, Factors, fpga::watts};
use loopmill_plan::Settings;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// Each may hold a circuit that fills a chip.
const MOST_THREADS: usize = 8;

/// What to ask of the compiler.
#[derive(Clone, PartialEq)]
pub struct Build {
    pub benchmark: Benchmark,
    pub machine: Machine,
    pub settings: String,
    /// As a design's.
    pub opencl: Option<String>,
    /// An FPGA has so many times its bandwidth.
    pub bandwidth: u32,
}

/// What the model says of it.
#[derive(Clone)]
pub struct Outcome {
    pub seconds: f64,
    /// The device's, as the paper meters it.
    pub watts: Option<f64>,
    /// Of one call.
    pub estimate: Estimate,
    pub factors: Factors,
    pub words: String,
    pub circuit: Option<Circuit>,
}

#[derive(Clone, Copy)]
pub struct Circuit {
    /// Both as shares of the chip.
    pub area: Resources,
    pub shell: Resources,
    pub largest_interval: u32,
}

/// An outcome, or why the compiler refuses the design.
pub type Attempt = std::result::Result<Outcome, String>;

/// A kernel, its sizes, and whether its normal form generates constants and keeps loops as they are written.
type Source = (String, Vec<(String, String)>, [bool; 2]);

#[derive(Default)]
pub struct Estimator {
    analyses: Mutex<BTreeMap<Source, Arc<OnceLock<Result<Analysis>>>>>,
    attempts: Mutex<Vec<(Build, Attempt)>>,
}

impl Build {
    pub fn of(design: &Design, settings: &str) -> Self {
        let (benchmark, machine) = (design.benchmark.clone(), design.machine.clone());
        Self { benchmark, machine, settings: settings.trim().to_owned(), opencl: design.opencl.clone(), bandwidth: 1 }
    }

    /// The suite's sizes for the papers, but for the benchmark's own.
    pub fn sizes(&self) -> Vec<(String, String)> {
        let usual = Application::named(self.benchmark.kernel.as_ref()).map_or("", |own| own.sizes(Size::Paper));
        let mut sizes = assignments(usual);
        for (name, value) in assignments(&self.benchmark.sizes) {
            match sizes.iter_mut().find(|size| size.0 == name) {
                Some(size) => size.1 = value,
                None => sizes.push((name, value)),
            }
        }
        sizes
    }

    /// The catalogue's `board` at the paper's clock, and with the paper's memory.
    fn board(&self, board: &Fpga) -> Fpga {
        let (mut board, Machine { mhz, gbs, .. }) = (board.clone(), &self.machine);
        if let Some(mhz) = *mhz {
            (board.mhz, board.mhz_when_full) = (mhz, mhz);
        }
        board.memory.bandwidth_gbs = gbs.unwrap_or(board.memory.bandwidth_gbs);
        board
    }
}

impl Estimator {
    /// One attempt for each of the `builds`. It fails only for want of a tool.
    pub fn all(&self, label: &str, builds: &[Build]) -> Result<Vec<Attempt>> {
        let mut wanted: Vec<&Build> = Vec::new();
        for build in builds {
            if !wanted.contains(&build) && self.known(build).is_none() {
                wanted.push(build);
            }
        }
        let (next, progress) = (AtomicUsize::new(0), Progress::start(label));
        let work = || -> Result<()> {
            loop {
                let at = next.fetch_add(1, Ordering::Relaxed);
                let Some(&build) = wanted.get(at) else { return Ok(()) };
                progress.count(at, wanted.len(), &build.benchmark.kernel);
                let attempt = match self.estimate(build) {
                    Err(error) if error.status == Status::Missing => return Err(error),
                    attempt => attempt.map_err(|error| format!("Loopmill refuses it: {}.", error.message)),
                };
                self.attempts.lock().unwrap_or_else(PoisonError::into_inner).push((build.clone(), attempt));
            }
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS).min(wanted.len());
        std::thread::scope(|scope| {
            let spawn =
                |_| std::thread::Builder::new().stack_size(crate::stack::STACK_BYTES).spawn_scoped(scope, work).ok();
            let others: Vec<_> = (1..threads).filter_map(spawn).collect();
            let own = work();
            others.into_iter().try_for_each(|other| other.join().unwrap_or_else(|it| std::panic::resume_unwind(it)))?;
            own
        })?;
        Ok(builds.iter().filter_map(|build| self.known(build)).collect())
    }

    fn known(&self, build: &Build) -> Option<Attempt> {
        let attempts = self.attempts.lock().unwrap_or_else(PoisonError::into_inner);
        attempts.iter().find(|(own, _)| own == build).map(|(_, attempt)| attempt.clone())
    }

    fn estimate(&self, build: &Build) -> Result<Outcome> {
        let Build { benchmark, machine, .. } = build;
        let (kernel, choices) = (benchmark.kernel.clone().into(), assignments(&build.settings));
        let mut options = KernelOptions { kernel, args: build.sizes(), choices, ..KernelOptions::default() };
        let settings = options.applied_to(Settings::default())?;
        let name = build.opencl.as_ref().unwrap_or(&benchmark.kernel).clone();
        let source = (name, options.args.clone(), [settings.generates(), settings.is_threaded()]);
        let shared = self.analyses.lock().unwrap_or_else(PoisonError::into_inner).entry(source).or_default().clone();
        let analysis = shared.get_or_init(|| {
            build.opencl.iter().try_for_each(|host| programs::choose(host, &mut options))?;
            Ok(Problem::load(&options)?.instance_under(&settings, &[])?.analysis)
        });
        let analysis = analysis.as_ref().map_err(Error::clone)?;

        let listed = Target::named(&machine.device)?;
        let target = match &listed {
            Target::Fpga(board) => Target::Fpga(Box::new(build.board(board))).with_bandwidth(build.bandwidth.into()),
            other => other.clone(),
        };
        let planned = target.plan(analysis, &settings, &benchmark.fix)?;
        let estimate = planned.estimate(analysis);
        let mut outcome = Outcome {
            seconds: estimate.seconds * benchmark.calls.unwrap_or(1.0),
            watts: estimate.joules.map(|joules| joules / estimate.seconds),
            estimate,
            factors: estimate.machinery.factors(analysis.work.operations.arithmetic(), estimate.seconds),
            words: planned.summary(analysis).words,
            circuit: None,
        };
        if let (Some((_, area)), Target::Fpga(board)) = (planned.on_board(), &listed) {
            // The catalogue's watts are for the catalogue's clock.
            let drawn = watts(area, board, estimate.machinery.mhz, estimate.bytes / estimate.seconds);
            outcome.watts = Some(if machine.chip_alone { drawn.chip } else { drawn.board });
            let mut largest_interval = 1;
            if let Planned::Circuit(hardware) = &planned {
                hardware.design.walk(|step| {
                    if let Step::Pipeline(pipeline) = step {
                        largest_interval = largest_interval.max(pipeline.interval);
                    }
                });
            }
            let area = area.zip(board.chip, |own, chip| own / chip);
            let shell = board.free.zip(board.chip, |free, chip| 1.0 - free / chip);
            outcome.circuit = Some(Circuit { area, shell, largest_interval });
        }
        Ok(outcome)
    }
}

impl Outcome {
    /// Of `parts` that share one bitstream, each called so many times. The rest describes the first of them.
    pub fn in_turn(parts: &[(&Self, f64)]) -> Option<Self> {
        let (first, others) = (parts.first()?.0, &parts[1..]);
        let seconds: f64 = parts.iter().map(|(part, calls)| part.seconds * calls).sum();
        let joules: Option<f64> = parts.iter().map(|(part, calls)| Some(part.watts? * part.seconds * calls)).sum();
        let with =
            |sum: Circuit, (part, _): &(&Self, f64)| Some(Circuit { area: sum.area + part.circuit?.area, ..sum });
        Some(Self {
            seconds,
            watts: joules.map(|joules| joules / seconds),
            words: "its kernels, one after another".to_owned(),
            circuit: first.circuit.and_then(|own| others.iter().try_fold(own, with)),
            ..first.clone()
        })
    }
}
