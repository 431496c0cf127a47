//! From an analysis to a circuit for a board, and to the simulator that runs it.

use crate::error::{Error, Result, Status};
use loopmill_analysis::Analysis;
use loopmill_device::Fpga;
use loopmill_hardware::units::{self, Style};
use loopmill_hardware::{self as hardware, Argument, Circuit};
use loopmill_lower::fpga::{Design, Step};
use loopmill_model::fpga::{Bus, Prediction, design, predict};
use loopmill_plan::Settings;
use loopmill_runtime::rtl::{Backing, Memory, Simulator, Word};
use std::path::PathBuf;

pub const DEFAULT_BOARD: &str = "u280";
/// With more float units than this, Verilator builds and runs behavioural ones much faster.
const MOST_SIMULATED_UNITS: usize = 24;

/// What the user asks of a circuit, beside its plan.
#[derive(Clone, Default)]
pub struct Wishes {
    /// The scalars to build in, by name.
    pub fixed: Vec<String>,
    pub stalls: Option<u64>,
    pub waves: Option<PathBuf>,
}

pub struct Hardware<'a> {
    pub device: &'a Fpga,
    pub design: Design,
    pub circuit: Circuit,
    pub prediction: Prediction,
}

impl<'a> Hardware<'a> {
    pub fn build(analysis: &Analysis, device: &'a Fpga, settings: &Settings, fixed: &[String]) -> Result<Self> {
        if settings.units > Some(1) {
            let message = "a circuit with several `units` is not available in this version";
            return Err(Error::new(
                Status::Missing,
                message,
                "leave it out, or use `loopmill compare` for an estimate",
            ));
        }
        let (kernel, style) = (&analysis.kernel, Style::default());
        let is_named = |leaf| kernel.scalars.iter().any(|param| param.value == leaf && fixed.contains(&param.name));
        // The normal form holds only at the values that it has relied on.
        let fixed = analysis.sizes.only(|leaf| is_named(leaf) || analysis.sizes.pinned().contains(&leaf));
        let design = design(analysis, device, settings, &fixed, &|values, of| hardware::latency(values, of, style));
        let design = design.map_err(|diagnostic| Error::refused(diagnostic, &kernel.files))?;
        let (circuit, prediction) = (hardware::build(&design, style), predict(analysis, &design, device));
        Ok(Self { device, design, circuit, prediction })
    }

    /// Whether its float units are simulated by equal behavioural ones.
    pub fn is_behavioural(&self) -> bool {
        self.circuit.float_units > MOST_SIMULATED_UNITS
    }

    /// Whether it gathers floats in another order than the C.
    pub fn reorders(&self) -> bool {
        let (values, mut found) = (&self.design.kernel.values, false);
        let mut look = |step: &Step| {
            let Step::Cascade(cascade) = step else { return };
            found |= cascade.stages.iter().flat_map(|stage| &stage.gathers).any(|own| values.ty(own.total).is_float());
        };
        self.design.steps.iter().for_each(|step| step.walk(&mut look));
        found
    }

    /// The values of the scalars' registers.
    pub fn words(&self, analysis: &Analysis) -> Vec<Word> {
        let mut words = Vec::new();
        for register in &self.circuit.registers {
            let Argument::Scalar(leaf) = register.argument else { continue };
            let bits = analysis.sizes.known.get(leaf).map_or(0, hardware::bits);
            words.extend(
                (0..register.words)
                    .map(|at| Word { offset: register.offset + 4 * at, value: (bits >> (32 * at)) as u32 }),
            );
        }
        words
    }

    /// For each master, what lies behind it and the register for its address.
    pub fn masters(&self, analysis: &Analysis) -> Vec<(Backing, u32)> {
        let (kernel, arguments) = (&analysis.kernel, analysis.kernel.argument_arrays());
        let master = |&array| {
            let register = self.circuit.registers.iter().find(|own| own.argument == Argument::Array(array))?;
            let bytes =
                kernel.length(array, &analysis.sizes.known).unwrap_or(0) as usize * kernel[array].element.bytes();
            let position = arguments.iter().position(|&own| own == array);
            Some((position.map_or(Backing::Workspace(bytes), Backing::Argument), register.offset))
        };
        self.circuit.masters.iter().filter_map(master).collect()
    }

    pub fn memory(&self) -> Memory {
        let Bus { latency, bytes_a_cycle, cycles_a_burst, .. } = Bus::of(self.device);
        Memory { latency, bytes_a_cycle, cycles_a_burst, channels: self.device.memory.channels.into() }
    }

    pub fn simulator(&self, analysis: &Analysis, wishes: &Wishes) -> Simulator {
        let (mut bench, mut defines) = (self.circuit.bench(), Vec::new());
        if self.is_behavioural() {
            bench.push(("behavioural.cpp".to_owned(), units::BEHAVIOURAL_CPP.to_owned()));
            defines.push("LM_BEHAVIOURAL");
        }
        Simulator {
            top: self.circuit.name.clone(),
            verilog: self.circuit.files.clone(),
            bench,
            defines,
            words: self.words(analysis),
            masters: self.masters(analysis),
            memory: self.memory(),
            mhz: self.device.mhz,
            stalls: wishes.stalls,
            waves: wishes.waves.clone(),
        }
    }
}
