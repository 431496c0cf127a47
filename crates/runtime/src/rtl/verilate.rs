//! From Verilog and its test bench to a shared object.

use super::Simulator;
use super::tools::Tool;
use crate::cache::unwritable;
use crate::{Cache, Result};
use std::fs;
use std::path::{Path, PathBuf};

const VERILATOR_FLAGS: [&str; 10] =
    ["--cc", "-O3", "--prefix", "Vcircuit", "--Mdir", ".", "--x-assign", "unique", "-Wno-fatal", "-Wno-lint"];
const CXX_FLAGS: [&str; 7] = ["-std=c++17", "-O1", "-w", "-fPIC", "-ffp-contract=off", "-DVM_SC=0", "-DVM_COVERAGE=0"];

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
    let key: Vec<&str> = texts.chain(simulator.defines.iter().copied()).chain([tools.as_str()]).collect();
    let make = || {
        let work = cache.work_folder()?;
        let (folder, failed) = (work.path(), |cause| unwritable(work.path(), &cause));
        let root = PathBuf::from(verilator.run(folder, ["--getenv", "VERILATOR_ROOT"])?.trim()).join("include");
        let includes = [root.clone(), root.join("vltstd")].map(|own| format!("-I{}", own.display()));
        let flags =
            CXX_FLAGS.map(String::from).into_iter().chain(includes).chain([format!("-DVM_TRACE={}", u8::from(traces))]);
        // One file is built faster than many, which each read Verilator's headers.
        let compile = |name: &str, parts: Vec<String>| {
            let (source, object) = (format!("{name}.cc"), format!("{name}.o"));
            let text: String = parts.iter().map(|part| format!("#include \"{part}\"\n")).collect();
            fs::write(folder.join(&source), text).map_err(failed)?;
            cxx.run(folder, flags.clone().chain(["-c".to_owned(), source]))?;
            fs::read(folder.join(object)).map_err(failed)
        };
        let support = || {
            let optional = traces.then_some("verilated_vcd_c.cpp");
            let parts = ["verilated.cpp", "verilated_threads.cpp", "verilated_dpi.cpp"].into_iter().chain(optional);
            let object = cache.blob(&[&tools], || compile("support", parts.map(String::from).collect()))?;
            fs::write(folder.join("support.o"), object).map_err(failed)
        };
        let model = || {
            write_all(folder, &[&simulator.verilog[..], &simulator.bench].concat())?;
            let options =
                simulator.defines.iter().map(|name| format!("-D{name}")).chain(traces.then(|| "--trace".to_owned()));
            let named = ["--top-module".to_owned(), simulator.top.clone()]
                .into_iter()
                .chain(simulator.verilog.iter().map(|own| own.0.clone()));
            verilator.run(folder, VERILATOR_FLAGS.map(String::from).into_iter().chain(options).chain(named))?;
            let names = fs::read_dir(folder)
                .map_err(failed)?
                .flatten()
                .map(|own| own.file_name().to_string_lossy().into_owned());
            compile("model", names.filter(|name| name.ends_with(".cpp")).collect())
        };
        std::thread::scope(|scope| {
            let support = scope.spawn(support);
            model().and(support.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        cxx.run(folder, ["-shared", "-pthread", "-o", "circuit.so", "model.o", "support.o"])?;
        fs::read(folder.join("circuit.so")).map_err(failed)
    };
    Ok(cache.entry(&key, "so", make)?.0)
}
