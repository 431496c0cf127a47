//! The folder of a circuit: its Verilog, its test bench, and for AMD's boards a kernel for Vitis.

use super::check::{input_name, preprocessed};
use super::makefile::makefile;
use super::{Order, Written, packaged};
use crate::circuit::{DEFAULT_BOARD, Hardware};
use crate::cli::TargetName;
use crate::error::{Error, Result};
use crate::folder::within;
use crate::judge;
use crate::problem::{Instance, Problem};
use crate::target::Target;
use crate::vendor::Vendor;
use loopmill_device::Fpga;
use loopmill_hardware as hardware;
use loopmill_runtime::rtl::Backing;

/// Of an array's largest value, where the circuit has its own `exp`, `sin` or their kin, or reorders a sum.
const TOLERANCE: f64 = 1e-4;

/// `named` is as after `--device`.
pub fn board(named: Option<&str>) -> Result<Box<Fpga>> {
    match Target::named(named.unwrap_or(DEFAULT_BOARD))? {
        Target::Fpga(board) => Ok(board),
        _ => Err(Error::usage("the target `verilog` needs an FPGA as its --device")),
    }
}

pub fn circuit(order: Order, board: &Fpga) -> Result<Written> {
    let Order { problem, instance, settings, .. } = order;
    let built =
        Hardware::build(&instance.analysis, board, settings, &problem.fixed)?.in_one_bitstream(&instance.analysis)?;
    let mut bench = built.circuit.bench();
    bench.extend([
        ("check.cpp".to_owned(), hardware::CHECK_CPP.to_owned()),
        ("case.h".to_owned(), case(problem, instance, &built)),
        ("reference.i".to_owned(), preprocessed(problem, &problem.standalone)?),
    ]);
    let top = built.circuit.name.clone();
    let mut files = vec![makefile(&[format!("TOP = {top}")], hardware::MAKEFILE)];
    files.extend([within("rtl", built.circuit.files.clone()), within("bench", bench)].concat());
    let (packaged, notes) = match Vendor::of(board) {
        Some(Vendor::Amd) => packaged::kernel(order, &built)
            .unwrap_or_else(|error| (Vec::new(), vec![format!("it is not packaged for Vitis: {}", error.message)])),
        _ => Default::default(),
    };
    files.extend(packaged);
    Ok(Written { files, top, plan: built.summary.clone(), notes, design: None, guards: Vec::new() })
}

/// The run that `check.cpp` makes.
fn case(problem: &Problem, instance: &Instance, built: &Hardware) -> String {
    let (analysis, inputs, memory) = (&instance.analysis, &instance.inputs, built.memory());
    let list = |ty: &str, name: &str, items: Vec<String>| {
        format!("static const std::vector<{ty}> {name} = {{{}}};\n", items.join(", "))
    };
    let arrays = inputs.arrays.iter().enumerate().map(|(at, own)| {
        format!("{{\"{}\", {}, {}}}", input_name(instance, at), own.element.bytes(), own.element.is_float())
    });
    let regions = built.regions(analysis).into_iter().map(|(backing, offset)| match backing {
        Backing::Argument(position) => format!("{{{position}, 0, {offset:#x}}}"),
        Backing::Workspace(bytes) => format!("{{-1, {bytes}, {offset:#x}}}"),
    });
    let words = built.words(analysis).into_iter().map(|word| format!("{{{:#x}, {:#x}}}", word.offset, word.value));
    let rounds_otherwise =
        judge::for_kernel(problem, &analysis.kernel, TargetName::Rtl).foreign_maths || built.reorders();
    [
        "// The scalars for the C and for the circuit's registers, the arrays, and the board's memory.\n".to_owned(),
        list("uint64_t", "SCALARS", inputs.scalars.iter().map(|&own| format!("{:#x}", hardware::bits(own))).collect()),
        list("lm_word", "WORDS", words.collect()),
        list("Array", "ARRAYS", arrays.collect()),
        list("Region", "REGIONS", regions.collect()),
        format!("static const double TOLERANCE = {:e};\n", if rounds_otherwise { TOLERANCE } else { 0.0 }),
        format!(
            "#define LM_MEMORY {:e}, {:e}, {:e}, {}, {}, {}\n",
            memory.latency,
            memory.bytes_a_cycle,
            memory.cycles_a_burst,
            memory.channels,
            memory.interleave,
            memory.duplex
        ),
    ]
    .concat()
}
