//! The arithmetic units, simulated against the CPU and read by every tool.

mod bench;
mod cases;
mod operands;
mod tools;

use cases::Case;
use loopmill_hardware::units::BEHAVIOURAL_CPP;
use operands::{Random, Stimulus};
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use tools::{run, tool};

/// The cycles of one run of the simulator, whose results are all held in memory.
const BATCH: usize = 20_000;

fn build(cases: &[Case], folder: &Path, optimisation: &str) {
    let files = bench::write(cases, folder);
    fs::write(folder.join("driver.cpp"), include_str!("driver.cpp")).unwrap();
    fs::write(folder.join("behavioural.cpp"), BEHAVIOURAL_CPP).unwrap();
    let make = format!("CXX=c++ LINK=c++ AR=ar OPT_FAST={optimisation} OPT_GLOBAL=-O0");
    run(tool("verilator", folder)
        .args(["--cc", "--exe", "--build", "-Wall", "--output-split", "0", "--top-module", "bench"])
        .args(["-MAKEFLAGS", &make, "driver.cpp", "behavioural.cpp"])
        .args(files));
}

/// Checks every result of one batch, stalled cycles included. Returns how many operands every unit has answered.
fn check_batch(cases: &[Case], folder: &Path, random: &mut Random) -> usize {
    let stimuli: Vec<Stimulus> = (0..BATCH).map(|_| random.stimulus()).collect();
    let input = folder.join("stimuli");
    fs::write(&input, stimuli.iter().flatten().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>()).unwrap();
    let output = run(Command::new(folder.join("obj_dir/Vbench")).stdin(File::open(input).unwrap()));
    assert_eq!(output.len(), 8 * cases.len() * BATCH);

    let mut taken = Vec::new();
    for (stimulus, results) in stimuli.iter().zip(output.chunks(8 * cases.len())) {
        if stimulus[0] == 1 {
            taken.push(stimulus);
        }
        for (case, &result) in cases.iter().zip(results.as_chunks().0) {
            if let Some(due) = taken.len().checked_sub(case.unit.latency as usize) {
                case.check(taken[due], u64::from_le_bytes(result));
            }
        }
    }
    taken.len() - cases.iter().map(|case| case.unit.latency as usize).max().unwrap()
}

fn check_units(operands: usize, seed: u64, optimisation: &str) {
    let (cases, folder) = (cases::all(), tempfile::tempdir().unwrap());
    build(&cases, folder.path(), optimisation);
    let (mut random, mut checked) = (Random(seed), 0);
    while checked < operands {
        checked += check_batch(&cases, folder.path(), &mut random);
    }
}

#[test]
fn units_equal_the_cpu() {
    check_units(30_000, 1, "-O0");
}

#[test]
#[ignore = "long"]
fn units_equal_the_cpu_on_ten_million_operands() {
    let seed = std::env::var("LOOPMILL_TEST_SEED").map_or(2, |seed| seed.parse().unwrap());
    check_units(10_000_000, seed, "-O1");
}

#[test]
fn every_tool_accepts_the_units_as_verilog_2005() {
    let cases: Vec<Case> = cases::all().into_iter().filter(|case| !case.behavioural).collect();
    let folder = tempfile::tempdir().unwrap();
    let files = bench::write(&cases, folder.path());
    let lint = ["--lint-only", "-Wall", "--default-language", "1364-2005", "--top-module", "bench"];
    run(tool("verilator", folder.path()).args(lint).args(&files));
    run(tool("iverilog", folder.path()).args(["-g2005", "-s", "bench"]).args(&files));
    let script = format!("read_verilog -defer {}; hierarchy -check -top bench; proc; check -assert", files.join(" "));
    run(tool("yosys", folder.path()).args(["-q", "-e", ".*", "-p", &script]));
}
