//! `loopmill emit`: a folder that stands without Loopmill.

mod c;
mod capture;
mod check;
mod cuda;
mod library;
mod makefile;
mod mpi;
mod opencl;
mod packaged;
mod schedules;
mod shorter;
mod sources;
mod verilog;

use crate::cli::{Emit, Emitted, TargetName};
use crate::error::Result;
use crate::folder::{Files, Folder, within};
use crate::judge;
use crate::planned::pinned;
use crate::problem::{Instance, Problem, sizes_text};
use crate::record::{plan_json, sizes_json};
use crate::report::Report;
use crate::target::Target;
use crate::vendor::Vendor;
use loopmill_lower::fpga::Design;
use loopmill_plan::{Settings, Summary};
use serde_json::json;

/// What a folder is made from.
#[derive(Clone, Copy)]
struct Order<'a> {
    problem: &'a Problem,
    instance: &'a Instance,
    settings: &'a Settings,
    /// From the folder to the arrays that the check reads.
    inputs: &'a str,
}

/// A folder's files, but for its inputs.
struct Written {
    files: Files,
    /// The kernel's name in them.
    top: String,
    plan: Summary,
    notes: Vec<String>,
    /// Of a kernel's source that takes its sizes at run time, and so can be checked at smaller ones.
    design: Option<Design>,
    /// What the scalars must keep for the tuned code to run, in words.
    guards: Vec<String>,
}

pub fn emit(options: &Emit) -> Result<Report> {
    let named = options.device.as_deref();
    let target = match options.target {
        Emitted::Verilog => Target::Fpga(verilog::board(named)?),
        Emitted::IntelOpencl => Target::Fpga(Vendor::Intel.board(named)?),
        Emitted::VitisHls => Target::Fpga(Vendor::Amd.board(named)?),
        Emitted::Opencl => Target::Gpu(Box::new(opencl::gpu(named)?)),
        Emitted::C | Emitted::Mpi => Target::Cpu(c::cpu(named)?),
        Emitted::Cuda => Target::Gpu(cuda::gpu(named)?),
        Emitted::Capture => return capture::emit(options),
    };
    let write = |order: Order| match (&target, options.target) {
        (Target::Fpga(board), Emitted::IntelOpencl) if order.settings.is_threaded() => {
            sources::intel_threads(order, board)
        }
        (Target::Fpga(board), Emitted::IntelOpencl) => sources::intel(order, board),
        (Target::Fpga(board), Emitted::VitisHls) => sources::vitis(order, board),
        (Target::Fpga(board), _) => verilog::circuit(order, board),
        (Target::Cpu(cpu), Emitted::Mpi) => mpi::library(order, cpu),
        (Target::Cpu(cpu), _) => c::library(order, cpu),
        (Target::Gpu(gpu), Emitted::Cuda) => cuda::library(order, gpu),
        _ => opencl::program(order, &target),
    };
    let folder = Folder::emitted(&options.folder);
    folder.check()?;
    let problem = Problem::load(&options.kernel)?;
    let settings = problem.settings(target.kind());
    let instance =
        if settings.is_threaded() { problem.instance_under(&settings, &[])? } else { problem.instance(&[])? };
    let order = Order { problem: &problem, instance: &instance, settings: &settings, inputs: "inputs" };
    let Written { mut files, top, plan, mut notes, design, guards } = write(order)?;
    if options.target != Emitted::Verilog {
        files.extend(appeal(order, target.kind(), &plan, write)?);
    }
    let smaller = design.and_then(|design| shorter::instance(&problem, &instance, &plan, &design));
    let checked = smaller.as_ref().unwrap_or(&instance);
    files.extend(check::inputs(&problem, checked)?);
    notes.extend(
        smaller
            .as_ref()
            .map(|own| format!("a simulation would take long, so the check has {}", sizes_text(&own.sizes()))),
    );
    folder.write(&files)?;
    let mut lines = vec![
        format!("wrote {top} for {} to {}", target.name(), options.folder.display()),
        format!("plan: {}", plan.words),
    ];
    lines.extend(notes.iter().cloned().chain(["`make check` there compares it with the C".to_owned()]));
    let names: Vec<&String> = files.iter().map(|file| &file.0).collect();
    let json = json!({
        "folder": options.folder.to_string_lossy(), "top": top, "files": names, "device": target.name(),
        "plan": plan_json(&plan), "checked_at": smaller.map(|own| sizes_json(&own.sizes())), "notes": notes,
        "guards": guards,
    });
    Ok(Report::new(lines.join("\n"), json))
}

/// Where rounding can turn a decision, the judge hears the same plan under `--exact`. So does `make check`.
fn appeal(order: Order, target: TargetName, plan: &Summary, write: impl Fn(Order) -> Result<Written>) -> Result<Files> {
    if order.settings.exact
        || judge::for_kernel(order.problem, &order.instance.analysis.kernel, target).decided.is_empty()
    {
        return Ok(Files::new());
    }
    // A CPU's library has a plan for each width of vectors.
    let same = if target == TargetName::Cpu { order.settings.clone() } else { pinned(target, plan, order.settings)? };
    let choices = judge::exact_choices(same);
    let exact = choices.iter().find_map(|settings| write(Order { settings, inputs: "../inputs", ..order }).ok());
    Ok(exact.map_or(Files::new(), |exact| within("exact", exact.files)))
}
