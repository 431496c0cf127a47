//! One pass of a stream as a function: its cells, the loop over planes, and its partial results.

use super::dialect::Space;
use super::faults::{has_checks, skipping_to};
use super::numbers::{Number, Numbers};
use super::tile::Tile;
use super::walk::Walk;
use super::{Dialect, combiner};
use crate::expression::{c_type, literal};
use crate::printer::{InOrder, Printer};
use loopmill_ir::Stmt;
use loopmill_lower::gpu::{Cell, Design, Function, Streaming, Within};
use loopmill_plan::gpu::stream::{Pass, Runs, X, Y, Z};

pub(super) fn print(
    printer: &mut Printer,
    dialect: Dialect,
    design: &Design,
    function: &Function,
    streaming: &Streaming,
    number: usize,
) {
    // They fetch the scalars that earlier functions have left.
    let loads = &function.body;
    let spaces = Vec::from_iter(streaming.homes.iter().map(|home| Space::of(design, function, home.copies[0])));
    if !loads.is_empty() {
        printer.block(loads, &mut InOrder);
        printer.hoist(streaming.bodies(number).into_iter().flatten().flat_map(Stmt::all_operands));
    }
    let pass = &streaming.passes[number];
    let done = printer.value(streaming.steps_done);
    printer.line(format!("const long long steps_done = {done};"));
    for field in streaming.fields(number) {
        pointers(printer, streaming, pass, field, &dialect.stored(spaces[field], streaming.flow.layout(field).element));
    }
    for stage in streaming.stages(number) {
        let cells = &streaming.cells[stage];
        cell(printer, dialect, streaming, stage, &cells.anywhere, &format!("cell{stage}"));
        if let (Within::Everywhere(inner), Some(_)) = (&cells.within, &streaming.measures.interior) {
            cell(printer, dialect, streaming, stage, inner, &format!("inner_cell{stage}"));
        }
    }
    guards_and_shares(printer, streaming, pass);
    let mut tile = Tile::new(streaming, Numbers::new(printer, &streaming.measures), dialect, spaces);
    let carried = Walk::carried_variables(streaming, pass);
    let at_edges = Walk::trip(streaming, pass, &mut tile, false);
    let interior = streaming.measures.interior.as_ref().map(|interior| {
        let interior = interior.each_ref().map(|range| [range.start, range.end].map(|end| tile.numbers.of(end)));
        let rims = pass.versions.iter().filter(|version| version.rim_of.is_some()).map(|version| version.lag);
        let lags = pass.instances.iter().map(|instance| instance.lag).chain(rims);
        let start = interior[Z][0].clone() + lags.clone().max().unwrap_or(0);
        let end = interior[Z][1].clone() + lags.min().unwrap_or(0) - i64::from(streaming.stream.unroll - 1);
        (
            format!("{} && lm_within(z, {start}, {end})", tile.lies_in(&interior)),
            Walk::trip(streaming, pass, &mut tile, true),
        )
    });
    let warp = tile.warp_number();
    tile.into_lines().into_iter().chain(carried).for_each(|line| printer.line(line));
    let ((first, last), unroll) = (pass.walk(), streaming.stream.unroll);
    let (goes_on, advance) = (format!("z < z_to + {last}"), format!("z += {unroll}, turn += {unroll}"));
    printer.line("unsigned turn = 0;");
    printer.line("#pragma unroll 1");
    printer.open(format!("for (int z = z_from + {first}; {goes_on}; {advance})"));
    if let Some((test, lines)) = interior {
        printer.line("#pragma unroll 1");
        printer.open(format!("for (; {goes_on} && {test}; {advance})"));
        lines.into_iter().for_each(|line| printer.line(line));
        printer.close();
        printer.line(format!("if (!({goes_on})) break;"));
    }
    at_edges.into_iter().for_each(|line| printer.line(line));
    dialect.rejoin(printer);
    printer.close();
    if streaming.stream.lands {
        printer.line("lm_await_copies<0>();");
    }
    partial_results(printer, dialect, streaming, pass, &warp);
    dialect.rejoin(printer);
}

/// Defines where the pass finds `field`, and where it leaves it.
fn pointers(printer: &mut Printer, streaming: &Streaming, pass: &Pass, field: usize, ty: &str) {
    let (home, base) = (&streaming.homes[field], Number::of(printer, streaming.measures.placement(field).base));
    let chosen = |printer: &mut Printer, which| {
        let which = printer.value(which);
        let spares = home.copies.iter().enumerate().skip(1);
        let tests: String =
            spares.map(|(at, &spare)| format!("{which} == {at} ? {} : ", printer.array(spare))).collect();
        format!("({tests}{}) + {base}", printer.array(home.copies[0]))
    };
    let from = chosen(printer, home.from);
    printer.line(format!("const {ty} *const from{field} = {from};"));
    if let Some(output) = pass.outputs.iter().find(|output| output.field == field) {
        let (to, kept) =
            (chosen(printer, home.to), if output.moves { "true".into() } else { printer.value(home.kept) });
        printer.line(format!("{ty} *const to{field} = {to};"));
        printer.line(format!("const bool kept{field} = {kept};"));
    }
}

/// Defines the lambda that computes one cell. It takes the step, the coordinates, the window, and then its results.
/// In OpenCL it is a macro, which last takes a label for its end.
fn cell(printer: &mut Printer, dialect: Dialect, streaming: &Streaming, stage: usize, cell: &Cell, name: &str) {
    let cells = &streaming.cells[stage];
    let places = [streaming.time].into_iter().chain([Z, Y, X].map(|axis| cells.coordinates[axis]));
    let leaves: Vec<_> = places.flatten().chain(cell.window.iter().map(|own| own.0)).collect();
    let names: Vec<String> = leaves.iter().map(|&leaf| super::fresh_for(printer, leaf)).collect();
    let typed = leaves.iter().zip(&names).map(|(&leaf, name)| format!("{} {name}", c_type(printer.values.ty(leaf))));
    let results = cells.own.iter().chain(cells.totals.iter().map(|total| &total.running));
    let results = results.map(|&own| format!("{} *{}", c_type(printer.kernel[own].element), printer.array(own)));
    let parameters: Vec<String> = typed.chain(results).collect();
    let body = |printer: &mut Printer| {
        leaves.into_iter().zip(names).for_each(|(leaf, name)| printer.bind(leaf, name));
        printer.block(&cell.body, &mut InOrder);
    };
    if dialect == Dialect::Cuda {
        printer.open(format!("const auto {name} = [&]({}) __attribute__((always_inline))", parameters.join(", ")));
        body(printer);
        return printer.close_with(";");
    }
    let text = printer.captured(|printer| {
        let given: String = (0..parameters.len()).map(|at| format!("lm_given{at}, ")).collect();
        printer.open(format!("#define {name}({given}lm_end) do"));
        parameters.iter().enumerate().for_each(|(at, own)| printer.line(format!("{own} = lm_given{at};")));
        if has_checks(&cell.body) {
            skipping_to(printer, "lm_end", body)
        } else {
            body(printer)
        }
        printer.close_with(" while (0)");
    });
    printer.line(format!("#undef {name}\n{}", text.lines().map(within_a_macro).collect::<Vec<_>>().join(" \\\n")));
}

fn within_a_macro(line: &str) -> String {
    line.split_once("#pragma ")
        .filter(|(before, _)| before.trim().is_empty())
        .map_or(line.to_owned(), |(indent, words)| format!("{indent}_Pragma(\"{words}\")"))
}

/// Defines for each instance whether it runs, if that is open, and a thread's share of its reductions.
fn guards_and_shares(printer: &mut Printer, streaming: &Streaming, pass: &Pass) {
    for (at, instance) in pass.instances.iter().enumerate() {
        let cells = &streaming.cells[instance.stage];
        if streaming.flow.parts[instance.stage].runs == Runs::Sometimes {
            printer.line(format!("bool runs{at};"));
            printer.open("");
            if let Some(index) = streaming.time {
                let start = Number::of(printer, streaming.measures.first_step);
                printer.define(index, &format!("steps_done + {}", start + instance.step));
            }
            printer.assign(&[format!("runs{at}")], [cells.guard]);
            printer.close();
        }
        for (number, total) in cells.totals.iter().enumerate() {
            let ty = total.ty;
            printer.line(format!("{} share{at}_{number} = {};", c_type(ty), literal(total.op.identity(ty))));
        }
    }
}

fn partial_results(printer: &mut Printer, dialect: Dialect, streaming: &Streaming, pass: &Pass, warp: &str) {
    let warps = Number::of(printer, streaming.measures.warps);
    for (at, instance) in pass.instances.iter().enumerate() {
        for (number, total) in streaming.cells[instance.stage].totals.iter().enumerate() {
            let (share, partials) = (format!("share{at}_{number}"), printer.array(total.partials));
            let ty = total.ty;
            let combine = combiner(printer, dialect, total.op, ty);
            printer.line(match dialect {
                Dialect::Cuda => format!("{share} = lm_gather_warp({share}, {combine});"),
                Dialect::OpenCl => format!("LM_GATHER_WARP({}, {share}, {combine});", c_type(ty)),
            });
            let place = format!("(steps_done + {}) * {warps} + {warp}", instance.step);
            printer.line(format!("if (threadIdx.x % 32 == 0) {partials}[{place}] = {share};"));
        }
    }
}
