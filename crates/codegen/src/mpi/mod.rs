//! A split's driver as C. The files beside this one move its halos, and [`cpu::part`](crate::cpu::part) prints its parts.

mod library;

pub use library::Library;

use crate::expression::c_type;
use crate::library::{Guard, quoted};
use crate::printer::{Printer, Schedule};
use loopmill_affine::{Poly, Sizes};
use loopmill_ir::{ArrayId, BinOp, Cmp, Known, Require, Stmt, Storage, Value};
use loopmill_lower::mpi::{Call, Design, Part};

/// What every rank is built from, by the files' names.
pub const GRID: [(&str, &str); 4] = [
    ("driver.h", include_str!("driver.h")),
    ("grid.h", include_str!("grid.h")),
    ("grid.c", include_str!("grid.c")),
    ("segments.c", include_str!("segments.c")),
];

pub struct Driver {
    /// It defines `lm_program`, and needs `driver.h` and a function `lm_fault` before it.
    pub source: String,
    pub checks: Vec<Require>,
    pub guard: Guard,
}

/// The name of a part's function.
pub fn part_symbol(number: usize) -> String {
    format!("lm_part{number}")
}

/// For `run`: an `lm_fault` that tells the rank's program, where this code's checks count from `first_site`.
pub fn reporting(first_site: usize) -> String {
    format!("#define LM_FIRST_SITE {first_site}\n{}", include_str!("reporting.h"))
}

/// `sizes` are those of the kernel's analysis. Unless they are free, the `fixed` scalars have all that sizes an array.
pub fn driver(design: &Design, sizes: &Sizes, fixed: &Known) -> Driver {
    let mut printer = Printer::new(&design.driver, fixed);
    printer.line("#define LM_FAULT(site, detail) lm_fault(site, detail)\n");
    printer.tables("static const");
    design.parts.iter().enumerate().for_each(|(number, part)| segment(&mut printer, design, number, part));

    printer.open("static bool describe(void *const *scalars, lm_shape *shapes)");
    printer.scalar_arguments();
    let mut guard = Guard::print(&mut printer, sizes, "return false");
    for (holds, words) in demands(&mut printer, design, sizes) {
        if printer.values.int_of(holds) != Some(1) {
            let holds = printer.value(holds);
            printer.line(format!("if (!{holds}) return false;"));
            guard.tests.push(words);
        }
    }
    design.arrays.iter().enumerate().for_each(|(at, &array)| shape(&mut printer, design, at, array));
    printer.line("return true;");
    printer.close_with("\n");

    printer.open("static void drive(lm_grid *grid, void *const *scalars, void *const *arrays, long long thinnest)");
    printer.scalar_arguments();
    Guard::bind_extents(&mut printer, sizes);
    printer.bind(design.thinnest, "thinnest");
    for (at, &array) in design.arrays.iter().enumerate() {
        let (ty, name) = (c_type(design.driver[array].element), printer.array(array));
        printer.line(format!("{ty} *const {name} __attribute__((unused)) = arrays[{at}];"));
    }
    printer.block(&design.driver.body, &mut Calls(design));
    printer.close_with("\n");
    let (arrays, least) = (design.arrays.len(), design.least_rows);
    printer.line(format!("const lm_driver lm_program = {{{arrays}, {least}, describe, drive}};"));
    Driver { source: printer.take_text(), checks: printer.checks, guard }
}

fn position(design: &Design, array: ArrayId) -> usize {
    design.arrays.binary_search(&array).expect("the driver holds every array that it names")
}

fn segment(printer: &mut Printer, design: &Design, number: usize, part: &Part) {
    let (segment, cascade) = (&part.segment, part.segment.cascade.as_ref());
    let mut totals = String::new();
    for &(array, op) in &part.totals {
        let (element, at) = (design.driver[array].element, position(design, array));
        let name = op.map_or("0".to_owned(), |_| format!("combine{at}"));
        totals += &format!("{{{at}, sizeof({}), {name}}}, ", c_type(element));
        let Some(op) = op else { continue };
        printer.open(format!("static void {name}(void *earlier, void *later, int *count, void *type)"));
        printer.open("for (int at = 0; at < *count; at++)");
        let [earlier, later] = ["earlier", "later"].map(|side| {
            let leaf = printer.values.leaf(element, side);
            printer.define(leaf, &format!("(({} *){side})[at]", c_type(element)));
            leaf
        });
        let both = op.combine(&mut printer.values, earlier, later);
        let both = printer.value(both);
        printer.line(format!("(({} *)later)[at] = {both};", c_type(element)));
        printer.close();
        printer.close_with("\n");
    }
    let used = segment.halos.iter().map(|(array, halo)| {
        let (is_written, is_live) =
            (segment.written.contains(array), cascade.is_some_and(|own| own.live.contains(array)));
        format!("{{{}, {halo}, {is_written}, {is_live}}}, ", position(design, *array))
    });
    let (symbol, reach) = (part_symbol(number), cascade.map_or(0, |own| own.reach));
    let (is_cascade, is_ring) = (cascade.is_some(), cascade.is_some_and(|own| own.period.is_some()));
    printer.line(format!("void {symbol}(void *const *scalars, void *const *arrays, int threads);"));
    printer.line(format!("static const lm_use uses{number}[] = {{{}{{-1}}}};", used.collect::<String>()));
    printer.line(format!("static const lm_total totals{number}[] = {{{totals}{{-1}}}};"));
    printer.line(format!(
        "static const lm_segment segment{number} = {{{symbol}, uses{number}, totals{number}, {reach}, {is_cascade}, {is_ring}, {}}};\n",
        segment.is_ordered
    ));
}

/// An array's planes, rows, and the elements of a row and of all. One that is not split is a single row.
fn extents(printer: &mut Printer, design: &Design, array: ArrayId) -> [Value; 4] {
    let (values, own) = (&mut printer.values, &design.driver[array]);
    let one = values.index(1);
    let mut product = |extents: &[Value], least: i64| {
        extents.iter().fold(one, |all, &extent| {
            let extent = values.binary_int(BinOp::Max, extent, least);
            values.binary(BinOp::Mul, all, extent)
        })
    };
    let length = product(&own.shape, 0);
    let Some(&at) = design.layout.get(&array) else { return [one, one, length, length] };
    let (below_first, row, between) =
        (product(&own.view, 1), product(&own.view[at..], 1), product(&own.view[..at.max(1) - 1], 1));
    let raised = (Poly::of(values, length) + Poly::of(values, below_first) - 1.into()).value(values);
    let first = values.binary(BinOp::Div, raised, below_first);
    match at {
        0 => [one, first, row, length],
        _ => {
            [values.binary(BinOp::Mul, first, between), values.binary_int(BinOp::Max, own.view[at - 1], 1), row, length]
        }
    }
}

fn shape(printer: &mut Printer, design: &Design, at: usize, array: ArrayId) {
    let own = &design.driver[array];
    let [planes, rows, row, length] = extents(printer, design, array).map(|extent| printer.value(extent));
    let (is_argument, is_split) = (own.storage == Storage::Argument, design.layout.contains_key(&array));
    let (name, bytes) = (quoted(&own.name), format!("sizeof({})", c_type(own.element)));
    printer.line(format!(
        "shapes[{at}] = (lm_shape){{{name}, {is_argument}, {is_split}, {planes}, {rows}, {row} * {bytes}, {length} * {bytes}}};"
    ));
}

/// What the ranks need of the scalars beyond the analysis's guard, each also in words.
fn demands(printer: &mut Printer, design: &Design, sizes: &Sizes) -> Vec<(Value, String)> {
    let mut demands = Vec::new();
    for part in &design.parts {
        let Some(period) = part.segment.cascade.as_ref().and_then(|cascade| cascade.period) else { continue };
        let (least, text) = (printer.values.index(part.segment.least_rows()), printer.values.c_text(period));
        demands
            .push((printer.values.compare(Cmp::Le, least, period), format!("{text} >= {}", part.segment.least_rows())));
        for &array in design.layout.keys() {
            let [planes, rows, row, length] = extents(printer, design, array);
            let values = &mut printer.values;
            let whole = [planes, row].into_iter().fold(period, |all, extent| values.binary(BinOp::Mul, all, extent));
            let tests = [values.compare(Cmp::Eq, rows, period), values.compare(Cmp::Eq, length, whole)];
            demands.push((
                values.binary(BinOp::And, tests[0], tests[1]),
                format!("`{}` has {text} rows", design.driver[array].name),
            ));
        }
    }
    for (&array, reach) in sizes.free.iter().flat_map(|free| &free.reaches) {
        let length = extents(printer, design, array)[3];
        let (zero, values) = (printer.values.index(0), &mut printer.values);
        let tests = [values.compare(Cmp::Le, reach.before, zero), values.compare(Cmp::Le, reach.most, length)];
        if design.driver[array].open {
            let words = format!("the accesses to `{}` show its length", design.driver[array].name);
            demands.push((values.binary(BinOp::And, tests[0], tests[1]), words));
        }
    }
    demands
}

struct Calls<'a>(&'a Design);

impl Schedule for Calls<'_> {
    fn print(&mut self, printer: &mut Printer, rest: &[Stmt]) -> usize {
        let design = self.0;
        match rest[0].as_loop().and_then(|looped| design.calls.get(&looped.index)) {
            // The grid holds local arrays too.
            None => return matches!(rest[0], Stmt::Declare(_)).into(),
            Some(&Call::Fetch { array, row }) => {
                let row = printer.value(row);
                printer.line(format!("lm_fetch(grid, {}, {row});", position(design, array)));
            }
            Some(&Call::Run { part, steps }) => {
                let pointer =
                    |&own: &Value| format!(", &({}){{{}}}", c_type(printer.values.ty(own)), printer.value(own));
                let scalars: String = design.parts[part].arguments.iter().map(pointer).collect();
                let steps = printer.value(steps);
                printer
                    .line(format!("lm_run_segment(grid, &segment{part}, (void *[]){{0, 0, 0, 0{scalars}}}, {steps});"));
            }
        }
        1
    }
}
