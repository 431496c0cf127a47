use super::deep::{Deep, deeply};
use super::{Arrays, Error, Kernel, Options};
use crate::error::{self, Status};
use crate::problem::{Instance, Problem};
use crate::record::Record;
use crate::target::{Processor, Target, host_cpu};
use loopmill_ir::{Scalar, Type};
use loopmill_runtime::{Cpu, Job, Program, Source};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// How a kernel is to run on one device, with its scalars settled. It displays in words. Clones are cheap.
#[derive(Clone)]
pub struct Plan(Arc<Deep<Chosen>>);

struct Chosen {
    /// It keeps the C, whose lines an error shows.
    kernel: Kernel,
    problem: Problem,
    instance: Instance,
    words: String,
    estimate: Estimate,
    /// Or why the plan cannot run here.
    code: error::Result<(Program, Cpu)>,
    timeout: Option<Duration>,
}

/// What the model expects of a plan. None of it is measured.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The kernel alone, with its data on the device.
    pub seconds: f64,
    /// Taking the arrays to a GPU or an FPGA, and fetching the results.
    pub transfer_seconds: Option<f64>,
    /// The kernel's energy, where the device's power is known.
    pub joules: Option<f64>,
    /// The data decide how long some loop runs, and the figures count it as one trip.
    pub is_lower_bound: bool,
}

impl Estimate {
    fn of(record: &Record) -> Self {
        let &Record { seconds, transfer_seconds, joules, .. } = record;
        Self { seconds, transfer_seconds, joules, is_lower_bound: record.is_lower_bound() }
    }
}

impl Plan {
    pub(super) fn new(kernel: Kernel, problem: Problem, options: &Options) -> error::Result<Self> {
        let target = Target::named(options.device.as_deref().unwrap_or("cpu"))?;
        let settings = problem.settings(target.kind());
        let mut instance = problem.instance_under(&settings, &[])?;
        // So that no message blames random data.
        instance.inputs.arrays.iter_mut().for_each(|own| own.source = Source::Constant(Scalar::int(Type::I32, 0)));
        let (analysis, describe) = (&instance.analysis, |own: Record| (Estimate::of(&own), own.plan.words));
        let ((estimate, words), code) = match this_cpu(&target) {
            Ok(cpu) => {
                let built = cpu.build(analysis, &settings)?;
                let threads = built.summary.units.max(1) as usize;
                (describe(Record::estimated(&instance, &built.planned)), Ok((built.program, Cpu { threads })))
            }
            Err(why) => (describe(Record::estimated(&instance, &target.plan(analysis, &settings, &[])?)), Err(why)),
        };
        let chosen = Chosen { kernel, problem, instance, words, estimate, code, timeout: options.timeout };
        Ok(Self(Arc::new(Deep::new(chosen))))
    }

    /// Its time and energy, by the model.
    pub fn estimate(&self) -> Estimate {
        self.0.estimate
    }

    /// Runs it on this CPU, and gives the time of the kernel alone. The first run builds the code.
    ///
    /// The kernel works on copies in a child process, so C that crashes or leaves its arrays is only an error, after
    /// which the slices are unchanged. To call a short kernel often, [emit](Kernel::emit) it and link it instead.
    /// The result is not compared with the plain C's.
    ///
    /// ```
    /// use loopmill::{Arrays, ErrorKind, Options, Source};
    ///
    /// let pick = "double pick(int n, const double x[n], const int *at) { return x[*at]; }";
    /// let plan = Source::text(pick).compile()?.plan(&Options::new().arg("n", 3))?;
    /// let (x, mut picked) = ([1.0, 2.0, 4.0], [0.0]);
    /// plan.run(Arrays::new().input("x", &x).input("at", &[2]).output("return", &mut picked))?;
    /// assert_eq!(picked, [4.0]);
    ///
    /// let beyond = plan.run(Arrays::new().input("x", &x).input("at", &[3]).output("return", &mut picked));
    /// assert_eq!(beyond.unwrap_err().kind(), ErrorKind::Refused);
    /// # Ok::<(), loopmill::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the plan is for another device, the [`Arrays`] are not the kernel's, or the kernel fails or times out.
    pub fn run(&self, arrays: Arrays<'_>) -> Result<Duration, Error> {
        deeply(|| {
            let Chosen { problem, instance, code, timeout, .. } = &**self.0;
            let (program, cpu) = code.as_ref().map_err(Clone::clone)?;
            let job =
                Job { timeout: *timeout, ..Job::new(&instance.analysis.kernel, &instance.inputs, &problem.cache) };
            let seconds = job.run_on(cpu, program, &mut arrays.lent(problem, instance)?);
            Ok(Duration::try_from_secs_f64(seconds.map_err(|error| problem.error(error))?).unwrap_or_default())
        })
    }
}

fn this_cpu(target: &Target) -> error::Result<Processor> {
    let Target::Cpu(cpu) = target else {
        let message = format!("a plan for {} can be estimated, but only one for this CPU can be run", target.name());
        return Err(error::Error::new(Status::Usage, message, "emit a library for that device, and link it"));
    };
    if **cpu == host_cpu() { Ok(Processor::cpu()) } else { Processor::cpu_as(cpu) }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.words)
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan").field("kernel", &self.0.kernel).field("words", &self.0.words).finish_non_exhaustive()
    }
}
