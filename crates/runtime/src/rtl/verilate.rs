//! From Verilog and its test bench to a shared object.

use super::Simulator;
use super::tools::Tool;
use crate::cache::unwritable;
use crate::{Cache, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::thread::ScopedJoinHandle;

/// Compilers take far longer over a few huge functions than over many short ones.
const VERILATOR_FLAGS: &str =
    "--cc -O3 --prefix Vcircuit --Mdir . --x-assign unique -Wno-fatal -Wno-lint --output-split-cfuncs 400";
const CXX_FLAGS: [&str; 6] = ["-std=c++17", "-w", "-fPIC", "-ffp-contract=off", "-DVM_SC=0", "-DVM_COVERAGE=0"];
/// The time to optimise a model and the time that this saves both grow with its size, and are equal at so many cycles.
const WORTH_OPTIMISING_CYCLES: f64 = 200e3;
/// Each job reads Verilator's headers, which takes as long as about this much of a model.
const BYTES_A_JOB: u64 = 1 << 20;

/// The model's C++ files in jobs that run at once, each with its level of optimisation.
fn jobs(mut files: Vec<(u64, String)>, is_long: bool) -> Vec<(&'static str, Vec<String>)> {
    let runs_once = files.extract_if(.., |file| is_long && file.0 > BYTES_A_JOB / 8 && file.1.contains("__Slow"));
    let runs_once: Vec<String> = runs_once.map(|file| file.1).collect();
    let (bytes, cores) = (files.iter().map(|file| file.0).sum::<u64>(), std::thread::available_parallelism());
    let count = (bytes / BYTES_A_JOB * if is_long { 4 } else { 1 }).clamp(1, cores.map_or(1, usize::from) as u64);
    let mut jobs = vec![(0, Vec::new()); count as usize];
    files.sort();
    for (bytes, name) in files.into_iter().rev() {
        jobs.sort();
        jobs[0].0 += bytes;
        jobs[0].1.push(name);
    }
    let jobs = jobs.into_iter().map(|job| (if is_long { "-O1" } else { "-O0" }, job.1));
    jobs.chain([("-O0", runs_once)]).filter(|job| !job.1.is_empty()).collect()
}

fn joined<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub(super) fn write_all(folder: &Path, files: &[(String, String)]) -> Result<()> {
    files
        .iter()
        .try_for_each(|(name, text)| fs::write(folder.join(name), text))
        .map_err(|cause| unwritable(folder, &cause))
}

pub(super) fn library(simulator: &Simulator, cache: &Cache) -> Result<PathBuf> {
    let (verilator, cxx, traces) = (Tool::Verilator.find()?, Tool::Cxx.find()?, simulator.waves.is_some());
    let tools = format!("{} {} {CXX_FLAGS:?} {traces}", verilator.version()?, cxx.version()?);
    let texts = simulator.verilog.iter().chain(&simulator.bench).map(|file| file.1.as_str());
    let is_long = simulator.cycles > WORTH_OPTIMISING_CYCLES;
    let built_by = [tools.as_str(), if is_long { "long" } else { "short" }];
    let key: Vec<&str> = texts.chain(simulator.defines.iter().copied()).chain(built_by).collect();
    let make = || {
        let work = cache.work_folder()?;
        let (folder, failed) = (work.path(), |cause| unwritable(work.path(), &cause));
        let root = PathBuf::from(verilator.run(folder, ["--getenv", "VERILATOR_ROOT"])?.trim()).join("include");
        let includes = [root.clone(), root.join("vltstd")].map(|own| format!("-I{}", own.display()));
        let flags =
            CXX_FLAGS.map(String::from).into_iter().chain(includes).chain([format!("-DVM_TRACE={}", u8::from(traces))]);
        let compile = |name: &str, level: &str, parts: Vec<String>| {
            let (source, object) = (format!("{name}.cc"), format!("{name}.o"));
            let text: String = parts.iter().map(|part| format!("#include \"{part}\"\n")).collect();
            fs::write(folder.join(&source), text).map_err(failed)?;
            cxx.run(folder, flags.clone().chain([level.to_owned(), "-c".to_owned(), source])).map(|_| object)
        };
        let support = || {
            let optional = traces.then_some("verilated_vcd_c.cpp");
            let parts = ["verilated.cpp", "verilated_threads.cpp", "verilated_dpi.cpp"].into_iter().chain(optional);
            let object = cache.blob(&[&tools], || {
                fs::read(folder.join(compile("support", "-O1", parts.map(String::from).collect())?)).map_err(failed)
            })?;
            fs::write(folder.join("support.o"), object).map_err(failed)
        };
        let model = || -> Result<_> {
            write_all(folder, &[&simulator.verilog[..], &simulator.bench].concat())?;
            let options =
                simulator.defines.iter().map(|name| format!("-D{name}")).chain(traces.then(|| "--trace".to_owned()));
            let named = ["--top-module".to_owned(), simulator.top.clone()]
                .into_iter()
                .chain(simulator.verilog.iter().map(|own| own.0.clone()));
            verilator.run(folder, VERILATOR_FLAGS.split(' ').map(String::from).chain(options).chain(named))?;
            let sized = |own: fs::DirEntry| Some((own.metadata().ok()?.len(), own.file_name().into_string().ok()?));
            let files = fs::read_dir(folder).map_err(failed)?.flatten().filter_map(sized);
            Ok(jobs(files.filter(|file| file.1.ends_with(".cpp")).collect(), is_long))
        };
        let objects = std::thread::scope(|scope| {
            let (support, compile) = (scope.spawn(support), &compile);
            let start = |(at, (level, parts))| scope.spawn(move || compile(&format!("model{at}"), level, parts));
            let jobs: Vec<_> = model()?.into_iter().enumerate().map(start).collect();
            joined(support).and(jobs.into_iter().map(joined).collect::<Result<Vec<String>>>())
        })?;
        let linking = ["-shared", "-pthread", "-o", "circuit.so", "support.o"];
        cxx.run(folder, linking.into_iter().chain(objects.iter().map(String::as_str)))?;
        fs::read(folder.join("circuit.so")).map_err(failed)
    };
    Ok(cache.entry(&key, "so", make)?.0)
}
