//! `--target cuda`: the GPU's code as a library that takes any size.

use super::makefile::{cmake_lists, makefile};
use super::schedules::{Chosen, lacks_a_size, schedules};
use super::{Order, Written, check, library};
use crate::cli::TargetName;
use crate::error::{Error, Result, Status};
use crate::report::listed;
use crate::target::{Processor, Target};
use crate::vendor::check_words;
use loopmill_analysis::Analysis;
use loopmill_codegen::library::Cuda;
use loopmill_device::Gpu;

/// Planned for where no card is named or present.
const USUAL_GPU: &str = "h100";

/// `named` is as after `--device`.
pub fn gpu(named: Option<&str>) -> Result<Box<Gpu>> {
    let target = match named {
        Some(name) => Target::named(name)?,
        None => Processor::cuda(None).map(|present| present.target).or_else(|_| Target::named(USUAL_GPU))?,
    };
    match target {
        Target::Gpu(gpu) if gpu.portable.is_none() => Ok(gpu),
        other => {
            let message = format!("`{}` is no CUDA card, so `--target cuda` cannot be planned for it", other.name());
            Err(Error::new(Status::Usage, message, "name a GPU from `loopmill devices`, or leave --device out"))
        }
    }
}

pub fn library(order: Order, gpu: &Gpu) -> Result<Written> {
    let Order { problem, instance, settings, .. } = order;
    let state_notes = library::state_notes(order, problem.has_original())?;
    let (name, analysis) = (library::name(order), crate::any_size::analysis(problem, instance, settings)?);
    let Chosen { schedules, plan, mut notes } =
        schedules(&analysis, &instance.analysis, gpu, settings).map_err(|why| problem.error(why))?;
    let has_original = problem.has_original();
    let cuda = Cuda { name: &name, analysis: &analysis, schedules: &schedules, has_original, check_words };
    let (texts, guard) = cuda.files();
    let mut files: Vec<_> = texts.into_iter().map(|(path, text)| (path, text.into_bytes())).collect();
    let names: Vec<&str> = schedules.iter().map(|schedule| schedule.name).collect();
    let meaning = format!("--prec-div=true --prec-sqrt=true --ftz=false --fmad={}", !settings.exact);
    let variables = [("NAME", name.clone()), ("SCHEDULES", names.join(" ")), ("MEANING", meaning)];
    let variables = variables.map(|(key, value)| (key.to_owned(), value));
    let assignments: Vec<String> = variables.iter().map(|(key, value)| format!("{key} = {value}")).collect();
    let entry = library::Entry::of(order, &analysis.kernel);
    files.extend([
        makefile(&assignments, include_str!("../../../emitted/cuda.mk")),
        cmake_lists(&name, &variables, include_str!("../../../emitted/cuda.cmake")),
        entry.header(&name, "", &format!("\n#include \"{name}_cuda.h\"\n")),
        ("host/entry.c".to_owned(), (cuda.entry_macros() + &entry.source()).into_bytes()),
    ]);
    let ours = format!("#include \"../{name}_cuda.h\"\n#define CUDA(function) {name}_cuda_##function\n\n");
    let ours = ours + include_str!("../../../emitted/cuda.h");
    files.extend(check::folder(order, TargetName::Cuda, ours, check::after_entry("", &entry.caller))?);
    notes.push(super::c::guard_words(order, &guard.tests));
    notes.extend(library::notes(order).into_iter().chain(state_notes).chain(size_words(&name, &analysis)));
    Ok(Written { files, top: name, plan, notes, design: None, guards: guard.tests })
}

fn size_words(name: &str, analysis: &Analysis) -> Option<String> {
    let arrays = analysis.kernel.argument_arrays().into_iter().filter(|&id| lacks_a_size(analysis, id));
    let names: Vec<String> = arrays.map(|id| format!("`{}`", analysis.kernel[id].name)).collect();
    (!names.is_empty()).then(|| {
        format!(
            "the length of {} does not follow from the C, so the card is used only once {name}_cuda_size has told it; \
             a declaration such as `a[n]` needs no such call",
            listed(names)
        )
    })
}
