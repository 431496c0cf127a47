//! Running a kernel on a machine that is present, under the judge.

use crate::cli::{RunOptions, TargetName};
use crate::error::{Result, Status};
use crate::judge::{self, Verdict, smaller};
use crate::planned::Planned;
use crate::problem::{Instance, Problem};
use crate::progress::Progress;
use crate::record::{How, Record, Simulation};
use crate::target::{Built, Processor, RunsOn};
use loopmill_plan::{Settings, Summary};
use loopmill_runtime::{Check, Host, Job, Judge, Outcome, PlainBuild};

/// Where the plain C takes less, times that are compared are each the best of three.
const SHORT_SECONDS: f64 = 2.0;
/// As for generated code, OpenMP's threads are awake when the clock starts.
const WAKE: &str = "\nvoid loopmill_wake(void)\n{\n#pragma omp parallel\n    __asm__ __volatile__(\"\");\n}\n";

#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub problem: &'a Problem,
    pub options: &'a RunOptions,
    pub repeat: u32,
    /// Whether this machine's results are those that `--out` asks for.
    pub writes: bool,
}

impl<'a> Runner<'a> {
    /// For times that are set beside each other. It writes nothing.
    pub fn comparing(problem: &'a Problem, options: &'a RunOptions, instance: &Instance) -> Self {
        let repeat = options.repeat.unwrap_or(if judge::plain_seconds(instance) < SHORT_SECONDS { 3 } else { 1 });
        Self { problem, options, repeat, writes: false }
    }

    /// The user's own C as the thing measured.
    pub fn plain<'i>(&self, instance: &'i Instance, build: PlainBuild) -> Result<Record<'i>> {
        let job = Job { meter: build != PlainBuild::Baseline, ..self.timed_job(instance) };
        let progress = Progress::start("plain C");
        let mut harness = self.problem.reference.clone();
        if build == PlainBuild::OpenMp {
            harness.source += WAKE;
        }
        let outcome = job.run_plain(&harness, build, &mut |stage| progress.enter(stage));
        let outcome = outcome.map_err(|error| self.problem.error(error))?;
        let plan = Summary { lanes: 1, depth: 1, units: 1, words: "as written".to_owned(), ..Summary::default() };
        Ok(Record::blank(instance, TargetName::Reference, &Host::detect().name, plan).measured(outcome))
    }

    /// `built` is the code for `instance` on `processor`.
    pub fn measure<'i>(&self, instance: &'i Instance, processor: &Processor, built: &Built) -> Result<Record<'i>> {
        if let Some(card) = processor.card() {
            card.require_room(&instance.inputs).map_err(|error| self.problem.error(error))?;
        }
        let job = self.timed_job(instance);
        job.validate().map_err(|error| self.problem.error(error))?;
        let trial = Trial { runner: self, processor, instance, built };
        let verdict = if self.options.no_check { Some(Verdict::of(Check::Skipped)) } else { trial.verdict_ahead()? };
        let (outcome, verdict) = match verdict {
            Some(verdict) if matches!(verdict.check, Check::Failed(_)) => {
                (trial.run(&Job { outputs: &[], meter: false, ..job }, None)?, verdict)
            }
            Some(verdict) => (trial.run(&job, None)?, verdict),
            None => match trial.judged(&job)? {
                // The judge stopped that run before it wrote its outputs.
                (first, verdict @ Verdict { parted: Some(_), .. }) => {
                    (Outcome { build_seconds: first.build_seconds, ..trial.run(&job, None)? }, verdict)
                }
                judged => judged,
            },
        };
        let compile_seconds = Some(instance.compile_seconds + built.compile_seconds + outcome.build_seconds);
        let (counts, rank_bytes) = (outcome.counts, outcome.rank_bytes);
        let record = Record::estimated(instance, &built.planned).measured(outcome);
        // The model steers an OpenCL device's plan, but was never held against one.
        let record = Record { estimate: record.estimate.filter(|_| record.target != TargetName::Opencl), ..record };
        if let RunsOn::Ranks(ranks) = &built.runs_on {
            let (plan, ranks) = (built.summary.clone(), rank_bytes.map(|bytes| (ranks.count, bytes)));
            return Ok(Record { plan, ranks, estimate: None, area: None, compile_seconds, verdict, ..record });
        }
        if let Some(device) = processor.programmed_device() {
            let (target, device) = (TargetName::Opencl, device.name.clone());
            return Ok(Record { target, device, compile_seconds, verdict, ..record });
        }
        let Planned::Circuit(hardware) = &built.planned else {
            return Ok(Record { compile_seconds, verdict, ..record });
        };
        // At the simulation's clock, which need not be the estimate's.
        let limit = Some(hardware.limit(&instance.analysis, hardware.device, hardware.prediction.limit));
        let mhz = hardware.mhz;
        let predicted_cycles = (!instance.analysis.work.uncertain).then(|| hardware.prediction.cycles.round() as u64);
        let cycles = (record.seconds * mhz * 1e6).round() as u64;
        let predicted_counts = predicted_cycles.map(|_| hardware.predicted_counts());
        let simulation = Some(Simulation {
            cycles,
            predicted_cycles,
            counts,
            predicted_counts,
            mhz,
            is_behavioural: hardware.is_behavioural(),
        });
        Ok(Record { how: How::Simulated, simulation, compile_seconds, limit, verdict, ..record })
    }

    fn checking_job<'j>(&'j self, instance: &'j Instance) -> Job<'j> {
        let job = Job::new(&instance.analysis.kernel, &instance.inputs, &self.problem.cache);
        Job { timeout: self.options.timeout, ..job }
    }

    fn timed_job<'j>(&'j self, instance: &'j Instance) -> Job<'j> {
        let outputs = if self.writes { &self.options.outputs[..] } else { &[] };
        Job { repeat: self.repeat, outputs, meter: true, ..self.checking_job(instance) }
    }
}

/// One plan at one size.
#[derive(Clone, Copy)]
struct Trial<'a> {
    runner: &'a Runner<'a>,
    processor: &'a Processor,
    instance: &'a Instance,
    built: &'a Built<'a>,
}

impl Trial<'_> {
    fn run(&self, job: &Job, judge: Option<&Judge>) -> Result<Outcome> {
        let progress =
            Progress::start(&format!("{} on {}", self.instance.title(), self.processor.target.kind().name()));
        let outcome = self.built.run(job, judge, &mut |stage| progress.enter(stage));
        outcome.map_err(|error| self.runner.problem.error(error))
    }

    fn judge(&self) -> Judge {
        judge::for_kernel(self.runner.problem, &self.instance.analysis.kernel, self.processor.target.kind())
    }

    /// Runs `job` under the judge, and hears an appeal where rounding may have decided the difference.
    fn judged(&self, job: &Job) -> Result<(Outcome, Verdict)> {
        let outcome = self.run(job, Some(&self.judge()))?;
        let verdict = match &outcome.check {
            Check::Failed(mismatch) if mismatch.excusable => match self.check_when_exact()? {
                Check::Identical | Check::Close => {
                    Verdict { parted: Some(mismatch.clone()), ..Verdict::of(Check::Close) }
                }
                failed @ Check::Failed(_) => Verdict::of(failed),
                _ => Verdict::of(outcome.check.clone()),
            },
            check => Verdict::of(check.clone()),
        };
        Ok((outcome, verdict))
    }

    fn check_when_exact(&self) -> Result<Check> {
        let choices = judge::exact_choices(self.built.same_choices()?);
        let Some(built) = self.first_built(self.instance, choices) else { return Ok(Check::Skipped) };
        let job = self.runner.checking_job(self.instance);
        Ok(Trial { built: &built, ..*self }.run(&job, Some(&self.judge()))?.check)
    }

    fn first_built(&self, instance: &Instance, choices: impl IntoIterator<Item = Settings>) -> Option<Built<'_>> {
        choices.into_iter().find_map(|settings| self.processor.build(&instance.analysis, &settings).ok())
    }

    /// The verdict where the timed run itself cannot be judged, for the time or the memory that would take.
    fn verdict_ahead(&self) -> Result<Option<Verdict>> {
        let (judge, exact) = (self.judge(), self.built.program.exact);
        let fits = |instance: &Instance| judge.fits(&instance.inputs, exact);
        let plain_seconds = judge::plain_seconds(self.instance);
        if plain_seconds <= judge::LONG_SECONDS && fits(self.instance) {
            return Ok(None);
        }
        for instance in smaller::instances(self.runner.problem, self.instance, &self.built.summary, &fits) {
            let same = self.built.same_choices()?;
            let scaled = smaller::with_tiles_to_scale(same.clone(), self.instance, &instance);
            let Some(built) = self.first_built(&instance, [scaled, same]) else { continue };
            match (Trial { instance: &instance, built: &built, ..*self }).judged(&self.runner.checking_job(&instance)) {
                Ok((_, verdict)) => return Ok(Some(Verdict { smaller: Some(instance.sizes()), ..verdict })),
                // The user's data may not suit these sizes.
                Err(error) if error.status == Status::Refused => {}
                Err(error) => return Err(error),
            }
        }
        Ok((plain_seconds > judge::HOPELESS_SECONDS).then(Verdict::too_long))
    }
}
