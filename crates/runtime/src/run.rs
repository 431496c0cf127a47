//! One run from end to end: build, fill, time, judge, write, meter.

use crate::failure::Failure;
use crate::isolate::enter;
use crate::judge::Trial;
use crate::{
    Cache, Call, Check, Ended, Error, Harness, Inputs, Judge, Machine, Opener, PlainBuild, Program, Result, Stage,
    available_memory, bind, cpu, isolate,
};
use loopmill_data::Format;
use loopmill_ir::Kernel;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// What is the same for every way of running a kernel.
#[derive(Clone, Debug)]
pub struct Job<'a> {
    /// The kernel that the program's checks refer to.
    pub kernel: &'a Kernel,
    pub inputs: &'a Inputs,
    pub cache: &'a Cache,
    /// The time is the best of so many runs.
    pub repeat: u32,
    /// `--out`: arrays by name, and their files.
    pub outputs: &'a [(String, PathBuf)],
    /// Whether to measure joules, which takes further runs.
    pub meter: bool,
    /// For each single run, of our kernel or of the user's C.
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The kernel alone, in the best run.
    pub seconds: f64,
    pub transfer_seconds: Option<f64>,
    pub counts: Option<crate::Counts>,
    pub joules: Option<f64>,
    /// Building the code that was measured, or finding it in the cache.
    pub build_seconds: f64,
    pub check: Check,
    /// The user's C, when the judge ran it.
    pub reference_seconds: Option<f64>,
    /// The most memory that one of several processes held.
    pub rank_bytes: Option<u64>,
}

impl<'a> Job<'a> {
    /// One run, with no outputs, meter or timeout.
    pub fn new(kernel: &'a Kernel, inputs: &'a Inputs, cache: &'a Cache) -> Self {
        Self { kernel, inputs, cache, repeat: 1, outputs: &[], meter: false, timeout: None }
    }

    /// Runs generated code. Output files are written unless the judge fails the run.
    pub fn run(
        &self,
        machine: &dyn Machine,
        program: &Program,
        judge: Option<&Judge>,
        progress: &mut dyn FnMut(Stage),
    ) -> Result<Outcome> {
        self.validate()?;
        let too_large = judge.and_then(|judge| {
            let (needed, available) = (judge.bytes_needed(self.inputs, program.exact), available_memory());
            (needed > available).then_some(Check::TooLarge { needed, available })
        });
        progress(Stage::Building);
        let prepare_trial = |judge| Trial::prepare(judge, program.exact, self.cache, self.kernel.span);
        let (built, trial) = std::thread::scope(|scope| {
            let trial = judge.filter(|_| too_large.is_none()).map(|judge| scope.spawn(move || prepare_trial(judge)));
            let built = timed(|| machine.prepare(program, self.cache));
            let panicked = |_| Err(Error::Internal("building the judge panicked".to_owned()));
            (built, trial.map(|trial| trial.join().unwrap_or_else(panicked)))
        });
        let outcome = self.isolated(built?, Some(program), trial.transpose()?, progress)?;
        Ok(Outcome { check: too_large.unwrap_or(outcome.check), ..outcome })
    }

    /// Runs the user's own C as the thing measured.
    pub fn run_plain(&self, harness: &Harness, build: PlainBuild, progress: &mut dyn FnMut(Stage)) -> Result<Outcome> {
        self.validate()?;
        progress(Stage::Building);
        let built = timed(|| self.cache.build_harness(harness, build, self.kernel.span).map(cpu::plain_opener))?;
        self.isolated(built, None, None, progress)
    }

    /// Refuses, before any long work, arrays that exceed the memory and outputs that cannot be written.
    pub fn validate(&self) -> Result<()> {
        bind::require_memory(self.kernel, self.inputs, available_memory())?;
        for (name, path) in self.outputs {
            let array = &self.inputs.arrays[self.position_of(name)?];
            Format::for_output(path).map_err(|error| Error::data(array.span, error))?;
        }
        Ok(())
    }

    fn position_of(&self, name: &str) -> Result<usize> {
        let names = || self.inputs.arrays.iter().map(|array| array.name.as_str());
        let unknown = || bind::unknown_name(self.kernel, self.kernel.span, "array", name, names().collect());
        names().position(|known| known == name).ok_or_else(unknown)
    }

    fn isolated(
        &self,
        (opener, build_seconds): (Opener, f64),
        program: Option<&Program>,
        trial: Option<Trial>,
        progress: &mut dyn FnMut(Stage),
    ) -> Result<Outcome> {
        let outcome = self.apart(program, progress, || self.perform(opener, trial))?;
        Ok(Outcome { build_seconds: build_seconds + outcome.build_seconds, ..outcome })
    }

    /// Runs `work` in a child, and puts into words why that did not finish.
    pub(crate) fn apart<T: Serialize + DeserializeOwned>(
        &self,
        program: Option<&Program>,
        progress: &mut dyn FnMut(Stage),
        work: impl FnOnce() -> Result<T> + Send,
    ) -> Result<T> {
        let mut stage = Stage::Loading;
        let mut follow = |entered| {
            stage = entered;
            progress(entered);
        };
        let ended = isolate(self.timeout, &mut follow, work)?;
        let failure = Failure { job: self, program, stage };
        match ended {
            Ended::Finished(result) => Ok(result),
            Ended::Fault { site, detail } => Err(failure.fault(site, detail)),
            Ended::Signal(signal) => Err(failure.signal(signal)),
            Ended::Exited(status) => Err(failure.exit(status)),
            Ended::TimedOut => Err(failure.timeout()),
        }
    }

    /// The child's part.
    fn perform(&self, opener: Opener, trial: Option<Trial>) -> Result<Outcome> {
        enter(Stage::Loading);
        let mut session = opener()?;
        enter(Stage::Filling);
        let mut call = Call::new(self.inputs)?;
        let of = self.repeat.max(1);
        enter(Stage::Running { run: 1, of });
        let mut best = session.run(&mut call)?;
        for run in 2..=of {
            enter(Stage::Filling);
            call.refill()?;
            enter(Stage::Running { run, of });
            let timing = session.run(&mut call)?;
            if timing.seconds < best.seconds {
                best = timing;
            }
        }

        let (check, reference_seconds) = match trial {
            Some(trial) => trial.judge(&call).map(|(check, seconds)| (check, Some(seconds)))?,
            None => (Check::Skipped, None),
        };
        let mut joules = None;
        if !matches!(check, Check::Failed(_)) {
            self.write_outputs(&call)?;
            if self.meter {
                enter(Stage::Metering);
                joules = session.joules(&mut call)?;
            }
        }
        let crate::Timing { seconds, transfer_seconds, counts } = best;
        Ok(Outcome {
            seconds,
            transfer_seconds,
            counts,
            joules,
            build_seconds: session.build_seconds(),
            check,
            reference_seconds,
            rank_bytes: None,
        })
    }

    fn write_outputs(&self, call: &Call) -> Result<()> {
        for (name, path) in self.outputs {
            enter(Stage::Writing);
            let position = self.position_of(name)?;
            let (array, input) = (&call.arrays()[position], &self.inputs.arrays[position]);
            let shape = if Format::of(path) == Some(Format::Png) { &input.grid } else { &input.shape };
            array.write(path, shape).map_err(|error| Error::data(input.span, error))?;
        }
        Ok(())
    }
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}
