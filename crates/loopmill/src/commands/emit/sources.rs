//! The folders of source for Intel's compiler and for Vitis.

use super::makefile::{if_installed, makefile, platform};
use super::{Order, Written, library};
use crate::circuit::built_in;
use crate::cli::TargetName;
use crate::error::Result;
use crate::folder::Files;
use crate::vendor::{Compiled, Vendor};
use loopmill_codegen::hls::{self, Source, Threads};
use loopmill_codegen::library::{Card, Driver, Report};
use loopmill_device::Fpga;
use loopmill_lower::fpga::threads;
use loopmill_model::fpga::Threaded;

pub fn intel(order: Order, board: &Fpga) -> Result<Written> {
    let (analysis, name) = (&order.instance.analysis, library::name(order));
    let Compiled { hardware: built, source: Source { interface, text, checks }, .. } =
        Vendor::Intel.compile(analysis, board, order.settings, &order.problem.fixed)?;
    let card = Vendor::Intel.card(&name, analysis, &built.design, &interface, &checks);
    let files = for_intel(order, board, &card, text, Driver::Task)?;
    Ok(Written {
        files,
        top: interface.name.clone(),
        plan: built.summary.clone(),
        notes: library::notes(order),
        design: Some(built.design.clone()),
        guards: Vec::new(),
    })
}

/// With `style=threads`. The order's instance has its loops as they are written.
pub fn intel_threads(order: Order, board: &Fpga) -> Result<Written> {
    let (analysis, name) = (&order.instance.analysis, library::name(order));
    let fixed = built_in(analysis, &order.problem.fixed);
    let plan = Threaded::choose(analysis, board, order.settings, &fixed).map_err(|why| order.problem.error(why))?;
    let design = threads::lower(analysis, &fixed, &plan.shapes().collect());
    let Threads { source: Source { interface, text, checks }, sequence, report_bytes } =
        hls::threads(&design, order.settings.restrict != Some(false));
    let card = Vendor::Intel.card_of_statements(&name, analysis, (&design.kernel, &fixed), &interface, &checks);
    let card = Card { report: Report::Buffer(report_bytes), ..card };
    let files = for_intel(order, board, &card, text, Driver::Threads(&sequence))?;
    let serial = design.serial.iter().map(|(span, large)| {
        let file = design.kernel.files[span.file as usize].file_name().unwrap_or_default().display();
        let why = large.map_or("they are not proved independent".to_owned(), |array| {
            format!("`{}` has over 64 KiB, or a size that --fix has not built in", design.kernel[array].name)
        });
        format!("{file}:{}: these work-items run in order, which the estimate leaves out: {why}", span.line)
    });
    let notes = library::notes(order).into_iter().chain(serial).collect();
    Ok(Written {
        files,
        top: interface.name.clone(),
        plan: plan.summary(&analysis.kernel),
        notes,
        design: None,
        guards: Vec::new(),
    })
}

fn for_intel(order: Order, board: &Fpga, card: &Card, text: String, driver: Driver) -> Result<Files> {
    let (name, kernel) = (card.name, &card.interface.name);
    let starter = if matches!(driver, Driver::Task) { "task" } else { "threads" };
    let variables = [
        format!("NAME = {name}\nKERNEL = {kernel}\nSTARTER = {starter}\nBOARD ?= {}", platform(board)),
        format!("EMULATOR ?= $(if $(OCL_ICD_VENDORS),,{})", if_installed("intel/lib/libintelocl_emu.so")),
    ];
    let mut files = vec![
        makefile(&variables, include_str!("../../../emitted/intel.mk")),
        (format!("kernel/{kernel}.cl"), text.into_bytes()),
    ];
    files.extend(library::files(order, TargetName::Rtl, card, &[driver])?);
    Ok(files)
}

pub fn vitis(order: Order, board: &Fpga) -> Result<Written> {
    let (analysis, name) = (&order.instance.analysis, library::name(order));
    let Compiled { hardware: built, source: Source { interface, text, checks }, banks } =
        Vendor::Amd.compile(analysis, board, order.settings, &order.problem.fixed)?;
    let banks = banks.unwrap_or_default();
    let card =
        Card { banks: banks.of_arrays(), ..Vendor::Amd.card(&name, analysis, &built.design, &interface, &checks) };
    let variables = [
        format!(
            "NAME = {name}\nKERNEL = {}\nPLATFORM ?= {}\nHERTZ = {:.0}",
            interface.name,
            platform(board),
            board.mhz * 1e6
        ),
        format!("HLS_INCLUDE ?= $(if $(XILINX_HLS),$(XILINX_HLS)/include,{})", if_installed("vitis/include")),
    ];
    let mut files = vec![
        makefile(&variables, include_str!("../../../emitted/vitis.mk")),
        (format!("kernel/{}.cpp", interface.name), text.into_bytes()),
        ("banks.cfg".to_owned(), banks.configuration(&interface).into_bytes()),
    ];
    files.extend(library::files(order, TargetName::Rtl, &card, &[Driver::Simulation, Driver::Xrt])?);
    let notes = library::notes(order).into_iter().chain(banks.note(&built.design.kernel)).collect();
    Ok(Written {
        files,
        top: interface.name.clone(),
        plan: built.summary.clone(),
        notes,
        design: Some(built.design.clone()),
        guards: Vec::new(),
    })
}
