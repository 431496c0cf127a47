//! The folder of a GPU's program in OpenCL.

use super::makefile::makefile;
use super::{Order, Written, library};
use crate::cli::TargetName;
use crate::error::{Error, Result};
use crate::opencl::{as_gpu, find, like};
use crate::planned::Planned;
use crate::target::{Target, is_described};
use crate::vendor::check_words;
use loopmill_codegen::gpu::{Dialect, generate};
use loopmill_codegen::library::{Card, Driver, Report, interface_of_launches};
use loopmill_device::Gpu;
use loopmill_ir::{Diagnostic, Kernel, Type};

/// Planned for where no device is named or present.
const USUAL_GPU: &str = "h100";

/// `named` is a GPU of the catalogue or of a file, or a device that is present.
pub fn gpu(named: Option<&str>) -> Result<Gpu> {
    let described = match (named.filter(|name| is_described(name)), named) {
        (Some(name), _) => name,
        (None, Some(_)) => return find(named).map(|device| as_gpu(&device)),
        (None, None) if let Ok(device) = find(None) => return Ok(as_gpu(&device)),
        (None, None) => USUAL_GPU,
    };
    match Target::named(described)? {
        Target::Gpu(gpu) => Ok(like(*gpu)),
        other => {
            Err(Error::usage(format!("the target `opencl` needs a GPU or an OpenCL device, not {}", other.name())))
        }
    }
}

pub fn program(order: Order, target: &Target) -> Result<Written> {
    let (analysis, name) = (&order.instance.analysis, library::name(order));
    let (kernel, Planned::Gpu(gpu, plan)) = (&analysis.kernel, target.plan(analysis, order.settings, &[])?) else {
        return Err(Error::usage("the target `opencl` needs a GPU"));
    };
    let types = kernel.scalars.iter().map(|own| kernel.values.ty(own.value));
    if types.chain(kernel.arrays.iter().map(|own| own.element)).any(|ty| ty == Type::LongDouble) {
        return Err(order.problem.error(Diagnostic::new(kernel.span, "OpenCL has no `long double`", "use `double`")));
    }
    let design = loopmill_lower::gpu::lower(analysis, &plan);
    let (generated, interface) = (generate(&design, Dialect::OpenCl), interface_of_launches(kernel));
    let (top, exact) = (format!("{name}_kernel"), order.settings.exact);
    let card = Card {
        name: &name,
        written: kernel,
        kernel,
        fixed: &design.fixed,
        interface: &interface,
        used: Kernel::touched_by(&kernel.body),
        stored: Kernel::written_by(&kernel.body),
        checks: check_words(kernel, &generated.checks),
        banks: Default::default(),
        report: Report::Buffer(design.kernel.values.int_of(design.workspace_bytes).unwrap_or_default().unsigned_abs()),
        file: format!("kernel/{top}.cl"),
        platform: "",
        options: if gpu.portable.is_some_and(|own| own.has_shuffles) { "-w -DLM_SHUFFLES" } else { "-w" },
        must_round_as_c: exact,
    };
    let source = loopmill_runtime::opencl::contracted(generated.device_source.as_deref().unwrap_or_default(), exact);
    let mut files = vec![
        makefile(&[format!("NAME = {name}\nKERNEL = {top}")], include_str!("../../../emitted/opencl.mk")),
        (card.file.clone(), source.into_bytes()),
    ];
    files.extend(library::files(order, TargetName::Opencl, &card, &[Driver::Launches(&generated)])?);
    Ok(Written {
        files,
        top,
        plan: plan.summary(analysis),
        notes: library::notes(order),
        design: None,
        guards: Vec::new(),
    })
}
