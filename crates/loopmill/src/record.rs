//! A result: what one machine made of a kernel. Its JSON is part of the interface.

use crate::cli::TargetName;
use crate::error::{Error, Place, Status};
use crate::judge::{self, Verdict};
use crate::planned::{Planned, Roof};
use crate::problem::Instance;
use crate::report::{Sources, units};
use loopmill_analysis::Work;
use loopmill_device::Resources;
use loopmill_ir::Diagnostic;
use loopmill_model::{Estimate, Factors, Limit};
use loopmill_plan::Summary;
use loopmill_runtime::{Check, Counts, Host, Outcome, Rule};
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::collections::BTreeSet;

pub const RANGE_WORDS: &str = "An estimate's range holds four in five of the model's measured errors.";
pub const BOUND_WORDS: &str = "≥: the data decide how long some loop runs, and the estimate counts it as one trip.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum How {
    Measured,
    Simulated,
    Estimated,
}

pub struct Record<'a> {
    pub instance: &'a Instance,
    pub target: TargetName,
    pub device: String,
    pub how: How,
    pub seconds: f64,
    pub transfer_seconds: Option<f64>,
    pub compile_seconds: Option<f64>,
    pub joules: Option<f64>,
    pub verdict: Verdict,
    pub plan: Summary,
    pub limit: Option<Limit>,
    /// The user's C under `cc -O3 -march=native`, at the same size.
    pub plain_seconds: Option<f64>,
    pub simulation: Option<Simulation>,
    /// What the model says of this plan, whether or not it was then run.
    pub estimate: Option<Estimate>,
    pub roof: Option<Roof>,
    /// The share that it takes of an FPGA's scarcest resource, or of a CPU's cores.
    pub area: Option<f64>,
    pub resources: Option<Resources>,
    pub reconfigure_seconds: Option<f64>,
    /// The processes of MPI that ran it, and the most memory that one of them held.
    pub ranks: Option<(u32, u64)>,
}

#[derive(Clone, Copy)]
pub struct Simulation {
    pub cycles: u64,
    pub predicted_cycles: Option<u64>,
    pub counts: Option<Counts>,
    pub predicted_counts: Option<Counts>,
    /// The clock that is assumed.
    pub mhz: f64,
    pub is_behavioural: bool,
}

impl How {
    pub fn name(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Simulated => "simulated",
            Self::Estimated => "estimated",
        }
    }
}

impl<'a> Record<'a> {
    pub fn estimated(instance: &'a Instance, planned: &Planned) -> Self {
        let (analysis, (target, device)) = (&instance.analysis, planned.machine());
        let (plan, estimate) = (planned.summary(analysis), planned.estimate(analysis));
        let on_board = planned.on_board();
        let area = match planned {
            Planned::Cpu(cpu, _) => Some(estimate.machinery.parallel / f64::from(cpu.cores)),
            _ => on_board.map(|(board, area)| area.scarcest(board.chip).1),
        };
        Self {
            seconds: estimate.seconds,
            transfer_seconds: planned.transfer_seconds(analysis),
            joules: estimate.joules,
            limit: Some(estimate.limit),
            estimate: Some(estimate),
            roof: Some(planned.roof(analysis, &estimate)),
            area,
            resources: on_board.map(|(_, area)| area.zip(area, |amount, _| amount.ceil())),
            reconfigure_seconds: on_board.map(|(board, _)| board.reconfigure_seconds()),
            ..Self::blank(instance, target, device, plan)
        }
    }

    /// Before any figure is known.
    pub fn blank(instance: &'a Instance, target: TargetName, device: &str, plan: Summary) -> Self {
        Self {
            instance,
            target,
            device: device.to_owned(),
            how: How::Estimated,
            seconds: f64::NAN,
            transfer_seconds: None,
            compile_seconds: None,
            joules: None,
            verdict: Verdict::of(Check::Skipped),
            plan,
            limit: None,
            plain_seconds: None,
            simulation: None,
            estimate: None,
            roof: None,
            area: None,
            resources: None,
            reconfigure_seconds: None,
            ranks: None,
        }
    }

    /// With the figures of a run in place of estimated ones.
    pub fn measured(self, outcome: Outcome) -> Self {
        Self {
            how: How::Measured,
            seconds: outcome.seconds,
            transfer_seconds: outcome.transfer_seconds.or(self.transfer_seconds),
            compile_seconds: Some(outcome.build_seconds),
            joules: outcome.joules,
            verdict: Verdict::of(outcome.check),
            ..self
        }
    }

    /// A simulation gets the model's watts for its time.
    pub fn with_estimated_joules(self) -> Self {
        let Some(estimate) = self.estimate.filter(|_| self.how == How::Simulated) else { return self };
        Self { joules: estimate.joules.map(|joules| joules / estimate.seconds * self.seconds), ..self }
    }

    pub fn is_this_cpu(&self) -> bool {
        self.target == TargetName::Cpu && self.how == How::Measured
    }

    /// Whether it is a vendor's design, pipelined over work-items.
    pub fn is_threaded(&self) -> bool {
        self.plan.choices.iter().any(|(key, value)| (*key, &**value) == ("style", "threads"))
    }

    pub fn label(&self) -> String {
        label(self.target, &self.device)
    }

    /// For the middle of a sentence.
    pub fn name(&self) -> String {
        let label = self.label();
        if label.starts_with("this ") || label.starts_with("your ") { label } else { format!("the {label}") }
    }

    /// How `joules` and `transfer_seconds` were obtained: a simulation gives neither.
    pub fn how_otherwise(&self) -> How {
        if self.how == How::Measured { How::Measured } else { How::Estimated }
    }

    /// Where the true time is expected, if `seconds` is an estimate.
    pub fn seconds_range(&self) -> Option<[f64; 2]> {
        let estimate = self.estimate.filter(|_| self.how == How::Estimated && !self.is_lower_bound())?;
        Some(estimate.seconds_spread.around(self.seconds))
    }

    pub fn joules_range(&self) -> Option<[f64; 2]> {
        let estimate = self.estimate.filter(|_| self.how != How::Measured && !self.is_lower_bound())?;
        Some(estimate.joules_spread.around(self.joules?))
    }

    pub fn watts(&self) -> Option<f64> {
        Some(self.joules? / self.seconds).filter(|watts| watts.is_normal())
    }

    /// The work that was done in `seconds`. Where the data decide it, only an estimate knows what it has counted.
    fn work(&self) -> Option<&Work> {
        Some(&self.instance.analysis.work).filter(|work| !work.uncertain || self.how == How::Estimated)
    }

    pub fn operations(&self) -> Option<f64> {
        Some(self.work()?.operations.arithmetic()).filter(|&operations| operations > 0.0 && self.seconds > 0.0)
    }

    /// Performance per watt.
    pub fn operations_a_joule(&self) -> Option<f64> {
        Some(self.operations()? / self.joules?).filter(|own| own.is_normal())
    }

    /// Of the kernel's own bytes, which are the same on every machine.
    pub fn megabytes_a_joule(&self) -> Option<f64> {
        Some(self.work()?.bytes / 1e6 / self.joules?).filter(|own| own.is_normal())
    }

    /// A kernel without arithmetic has its loads and stores as its operations.
    pub fn factors(&self) -> Option<Factors> {
        let operations = self.operations().or(Some(self.work()?.accesses).filter(|&own| own > 0.0))?;
        Some(self.estimate?.machinery.factors(operations, self.seconds))
            .filter(|own| own.operations_a_cycle.is_normal())
    }

    /// The time with its unit, and with a sign if it is only a bound.
    pub fn seconds_words(&self) -> String {
        format!("{}{}", if self.is_lower_bound() { "≥ " } else { "" }, units::seconds(self.seconds))
    }

    pub fn joules_words(&self) -> String {
        let at_least = if self.is_lower_bound() { "≥ " } else { "" };
        self.joules.map_or("-".to_owned(), |joules| format!("{at_least}{}", units::joules(joules)))
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.verdict.check, Check::Failed(_))
    }

    /// Whether it is an estimate that counts a loop of unknown length as one trip.
    pub fn is_lower_bound(&self) -> bool {
        self.how == How::Estimated && self.instance.analysis.work.uncertain
    }

    /// How many times faster than the plain C.
    pub fn gain(&self) -> Option<f64> {
        self.plain_seconds.map(|plain| plain / self.seconds).filter(|gain| gain.is_normal())
    }

    pub fn serial_loops(&self) -> Vec<Place> {
        let sources = Sources::new(&self.instance.analysis.kernel.files);
        self.plan.serial.iter().collect::<BTreeSet<_>>().into_iter().filter_map(|&span| sources.place(span)).collect()
    }

    pub fn check_words(&self) -> String {
        self.verdict.words(judge::name(&self.instance.analysis.kernel))
    }

    /// The error for a result that differs from the judge's.
    pub fn failure(&self) -> Option<Error> {
        let Check::Failed(mismatch) = &self.verdict.check else { return None };
        let judge = judge::name(&self.instance.analysis.kernel);
        let (target, place) = (self.target.name(), self.verdict.place());
        let message = format!("the {target} result is wrong{place}: {}", mismatch.words(judge));
        let help = match mismatch.rule {
            Rule::Bits if judge == loopmill_runtime::OPENCL_JUDGE => {
                "look for work-items that race, and for memory that is read before it is written"
            }
            Rule::Bits => {
                "look for undefined behaviour with `cc -fsanitize=address,undefined`; if there is none, \
                           Loopmill is at fault, and --set level=none keeps the written order"
            }
            _ => &format!("if the kernel amplifies rounding errors, --exact gives {judge}'s very bits"),
        };
        let error = Error::refused(Diagnostic::new(mismatch.span, message, help), &self.instance.analysis.kernel.files);
        Some(Error { status: Status::Mismatch, ..error })
    }

    pub fn json(&self) -> Value {
        let difference = match &self.verdict.check {
            Check::Failed(mismatch) => Some(mismatch),
            _ => self.verdict.parted.as_ref(),
        };
        let mut result = json!({
            "kernel": self.instance.analysis.kernel.name,
            "sizes": sizes_json(&self.instance.sizes()),
            "target": self.target,
            "device": self.device,
            "how": self.how,
            "seconds": self.seconds,
            "lower_bound": self.is_lower_bound(),
            "transfer_seconds": self.transfer_seconds,
            "compile_seconds": self.compile_seconds,
            "joules": self.joules,
            "check": self.verdict.check.name(),
            "checked_at": self.verdict.smaller.as_deref().map(sizes_json),
            "check_words": self.check_words(),
            "mismatch": difference.map(|at| {
                json!({"array": at.array, "index": at.position, "ours": at.ours, "expected": at.expected})
            }),
            "plan": plan_json(&self.plan),
            "notes": self.plan.notes.iter().map(|own| json!({"line": own.span.line, "text": own.text})).collect::<Value>(),
            "random_indices": self.instance.random_indices(),
            "serial": self.serial_loops(),
            "limit": self.limit,
            "plain_seconds": self.plain_seconds,
            "gain": self.gain(),
            "predicted_seconds": self.estimate.map(|own| own.seconds),
            "predicted_joules": self.estimate.and_then(|own| own.joules),
            "seconds_range": self.seconds_range(),
            "joules_range": self.joules_range(),
            "joules_how": self.joules.map(|_| self.how_otherwise()),
            "watts": self.watts(),
            "operations_a_joule": self.operations_a_joule(),
            "megabytes_a_joule": self.megabytes_a_joule(),
            "factors": self.factors(),
            "area": self.area,
            "predicted_resources": self.resources,
            "reconfigure_seconds": self.reconfigure_seconds,
        });
        result["capture"] = json!(self.instance.replayed.as_ref().map(|own| own.json(self)));
        if let Some((ranks, bytes)) = self.ranks {
            (result["ranks"], result["rank_bytes"]) = (json!(ranks), json!(bytes));
        }
        if let Some(simulation) = self.simulation {
            result["cycles"] = json!(simulation.cycles);
            for (prefix, counts) in [("", simulation.counts), ("predicted_", simulation.predicted_counts)] {
                result[format!("{prefix}memory_bytes")] = json!(counts.map(|own| own.bytes));
                result[format!("{prefix}memory_bursts")] = json!(counts.map(|own| own.bursts));
                result[format!("{prefix}held_cycles")] = json!(counts.map(|own| own.held_cycles));
            }
            result["predicted_cycles"] = json!(simulation.predicted_cycles);
            result["behavioural_units"] = json!(simulation.is_behavioural);
            result["pipelines"] =
                self.plan.notes.iter().map(|note| json!({"line": note.span.line, "words": note.text})).collect();
        }
        result
    }
}

pub fn label(target: TargetName, device: &str) -> String {
    match target {
        TargetName::Cpu if device == Host::detect().name => "this CPU".to_owned(),
        TargetName::Cpu => format!("{device} CPU"),
        TargetName::Reference => "your OpenMP".to_owned(),
        TargetName::Cuda | TargetName::Opencl => format!("{device} GPU"),
        TargetName::Rtl => format!("{device} FPGA"),
    }
}

pub fn sizes_json(sizes: &[(String, i64)]) -> Value {
    sizes.iter().map(|(name, value)| (name.clone(), json!(value))).collect::<Map<_, _>>().into()
}

pub fn plan_json(plan: &Summary) -> Value {
    let mut object = json!({"lanes": plan.lanes, "depth": plan.depth, "units": plan.units, "words": plan.words});
    for (key, value) in &plan.choices {
        object[*key] = value.parse::<u32>().map_or_else(|_| json!(value), |number| json!(number));
    }
    object
}
