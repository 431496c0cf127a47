//! `loopmill doctor`: what this machine offers. Only the lack of a C compiler is a failure.

use crate::error::Error;
use crate::report::{Report, Table, listed, units};
use loopmill_runtime::rtl::Tool;
use loopmill_runtime::{self as runtime, Cache, Compiler, Host, Rapl, available_memory, cuda, opencl};
use serde::Serialize;
use serde_json::json;

#[derive(Serialize)]
struct Finding {
    name: &'static str,
    found: bool,
    detail: String,
    /// For what is missing: how to get it.
    help: Option<String>,
}

impl Finding {
    fn of(name: &'static str, found: runtime::Result<String>) -> Self {
        match found.map_err(|error| Error::of_runtime(error, &[])) {
            Ok(detail) => Self { name, found: true, detail, help: None },
            Err(error) => Self { name, found: false, detail: error.message, help: Some(error.help) },
        }
    }

    fn optional(name: &'static str, found: bool, gives: &str, lack: &str, help: &str) -> Self {
        Self {
            name,
            found,
            detail: if found { gives } else { lack }.to_owned(),
            help: (!found).then(|| help.to_owned()),
        }
    }
}

pub fn doctor() -> Report {
    let (host, compiler) = (Host::detect(), Compiler::find());
    let processor = format!(
        "{}, {} threads, {}-bit vectors, {} of memory free",
        host.name,
        host.cores,
        8 * host.vector_bytes,
        units::bytes(available_memory() as f64)
    );
    let version =
        |compiler: Compiler| format!("{} ({})", compiler.version().unwrap_or_default(), compiler.path().display());
    let card = |card: cuda::Card| {
        let (memory, (major, minor)) = (units::binary_bytes(card.memory_bytes), card.compiler);
        format!("{}, {} multiprocessors, {memory}; NVRTC {major}.{minor}", card.name, card.multiprocessors)
    };
    let numbered = |device: &opencl::Device| format!("{}: {}", device.number, crate::opencl::words(device));
    let tool = |tool: Tool| Finding::of(tool.name(), tool.find().and_then(|found| found.version()));
    // These are slow to start: a WebAssembly build is first compiled, and cocotb loads Python.
    let located = |tool: Tool| Finding::of(tool.name(), tool.find().map(|found| found.path.display().to_string()));
    let findings = [
        Finding::of("cpu", Ok(processor)),
        Finding::of("cc", compiler.clone().map(version)),
        Finding::optional(
            "openmp",
            compiler.as_ref().is_ok_and(Compiler::has_openmp),
            "kernels can use every core",
            "kernels run on one core",
            "use GCC, or install Clang's libomp",
        ),
        Finding::optional(
            "rapl",
            Rapl::find().is_some(),
            "the CPU's energy is measured",
            "the CPU's energy is unknown",
            "where the system has /sys/class/powercap/intel-rapl:*/energy_uj, make it readable",
        ),
        Finding::of("cuda", cuda::probe().map(card)),
        Finding::of("opencl", opencl::devices().map(|all| listed(all.iter().map(numbered)))),
        Finding::of("mpi", runtime::mpi::compiler().map(|path| path.display().to_string())),
        tool(Tool::Verilator),
        tool(Tool::Cxx),
        tool(Tool::Yosys),
        located(Tool::Nextpnr),
        located(Tool::Ecppack),
        tool(Tool::Icarus),
        located(Tool::Cocotb),
        Finding::of("cache", Cache::open().map(|cache| cache.folder().display().to_string())),
    ];
    let mut table = Table::default();
    for Finding { name, found, detail, help } in &findings {
        let words = help.as_ref().map_or_else(|| detail.clone(), |help| format!("{detail}; {help}"));
        table.row([*name, if *found { "found" } else { "missing" }, &words]);
    }
    let failure = compiler.err().map(|error| Error::of_runtime(error, &[]));
    Report { text: table.render(""), json: json!({"findings": findings, "host": host}), failure }
}
