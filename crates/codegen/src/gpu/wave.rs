//! One tile of a wavefront. All threads bring what waits for no other cell to shared memory. Then a thread walks along
//! each row, with its latest results in registers, where the threads below fetch them by shuffles. Last, all threads
//! store the results row by row.

use super::Dialect;
use super::faults::{await_tile, diverging};
use super::numbers::{Number, length};
use crate::expression::c_type;
use crate::printer::{InOrder, Printer, Schedule};
use loopmill_ir::{Access, Kernel, Loop, Stmt, Type, Value};
use loopmill_lower::gpu::{Design, Function, Waving};
use loopmill_plan::gpu::wave::{Forwarded, STRIDE, WaveCell};
use loopmill_plan::gpu::{WARP, Wave};
use std::collections::BTreeSet;

struct Tile<'a> {
    dialect: Dialect,
    design: &'a Design,
    waving: &'a Waving,
    /// The first and the end of the nest's rows, and of its columns.
    ends: [[Number; 2]; 2],
    cell: WaveCell,
    indices: [Value; 2],
    function: &'a Function,
    /// All its cells, and those of its halo, are cells of the nest.
    is_inside: bool,
}

pub(super) fn print(
    printer: &mut Printer,
    dialect: Dialect,
    design: &Design,
    waving: &Waving,
    rows: &Loop,
    function: &Function,
) {
    let (cell, indices) = waving.cell(&printer.kernel.values, rows);
    printer.open("");
    printer.hoist(rows.body.iter().flat_map(Stmt::all_operands));
    let (top, corner) = (printer.value(rows.start), printer.value(waving.corner));
    printer.line(format!("const int top = {top}, corner = {corner};"));
    let fields = cell.fields.iter().map(|field| printer.kernel[field.element.array].element);
    let types: Vec<_> = fields.chain(cell.terms.iter().map(|&term| printer.values.ty(term))).collect();
    let ((up, back), pitch) = (cell.halo(), cell.pitch(&waving.wave));
    for (at, (&ty, offset)) in types.iter().zip(cell.offsets(printer.kernel, &waving.wave)).enumerate() {
        printer.line(dialect.name_in_shared(&format!("tile{at}"), ty, offset, &format!(" + {}", up * pitch + back)));
    }
    let types: Vec<&str> = types.into_iter().map(c_type).collect();
    let (height, skew) = (i64::from(waving.wave.rows), waving.wave.wavefront.skew);
    let ends = [&waving.rows, &waving.columns].map(|range| {
        [range.start, range.end].map(|end| {
            let end = printer.values.cast(end, Type::I32);
            Number::of(printer, end)
        })
    });
    let [[first_row, rows_end], [first_column, columns_end]] = ends.clone();
    let tops = (first_row + up, rows_end - height + 1);
    let corners =
        (first_column + skew * (height - 1) + back, columns_end - skew * up - i64::from(waving.wave.steps) + 1);
    let may_hold =
        |(start, end): &(Number, Number)| start.constant().zip(end.constant()).is_none_or(|(start, end)| start < end);
    // PoCL 3.1 miscompiles two like arms with barriers.
    let is_inside = dialect == Dialect::Cuda && may_hold(&tops) && may_hold(&corners);
    let mut tile = Tile { dialect, design, waving, ends, cell, indices, function, is_inside };
    if tile.is_inside {
        printer.open(format!(
            "if (lm_within(top, {}, {}) && lm_within(corner, {}, {}))",
            tops.0, tops.1, corners.0, corners.1
        ));
        tile.run(printer, &types);
        printer.otherwise();
        tile.is_inside = false;
    } else {
        printer.open("");
    }
    tile.run(printer, &types);
    printer.close();
    printer.close();
}

impl Tile<'_> {
    fn run(&self, printer: &mut Printer, types: &[&str]) {
        diverging(printer, &self.cell.early, |printer| self.fill(printer));
        (self.dialect == Dialect::Cuda).then(|| printer.line("lm_await_copies<0>();"));
        printer.line(await_tile(self.dialect, self.function));
        if self.dialect == Dialect::Cuda {
            self.walk(printer, types)
        } else {
            self.march(printer, types)
        }
        self.store(printer);
        self.dialect.rejoin(printer);
    }

    /// Binds the indices of the cell at `row` and `step`, which lies `here` in each tile.
    fn enter(&self, printer: &mut Printer) {
        let (wave, [rows, columns], pitch) = (&self.waving.wave, &self.ends, self.cell.pitch(&self.waving.wave));
        printer.line(format!("const int here = row * {pitch} + step;"));
        printer.line(format!("const int i = top + row, j = corner + step - {} * row;", wave.wavefront.skew));
        let [along_i, along_j] =
            [("i", rows), ("j", columns)].map(|(index, [start, end])| format!("lm_within({index}, {start}, {end})"));
        printer.line(format!("const bool inside = {} || {along_i} & {along_j};", self.is_inside));
        self.indices.into_iter().zip(["i", "j"]).for_each(|(index, name)| _ = printer.define(index, name));
    }

    /// Deals out the cells of so many `rows` and `steps`, each given with its first.
    fn each(&self, printer: &mut Printer, rows: (i64, i64), steps: (i64, i64), body: impl Fn(&mut Printer)) {
        let (cells, threads) = (rows.1 * steps.1, i64::from(self.function.threads));
        if cells == 0 {
            return;
        }
        printer.line(format!("#pragma unroll {}", if self.is_inside { 16 } else { 2 }));
        printer.open(format!("for (unsigned lap = 0; lap < {}; lap++)", (cells - 1) / threads + 1));
        printer.line(format!("const unsigned cell = lap * {threads} + threadIdx.x;"));
        (cells % threads != 0).then(|| printer.line(format!("if (cell >= {cells}) break;")));
        let (row, step) = match threads % steps.1 {
            0 => (format!("lap * {} + threadIdx.x / {}", threads / steps.1, steps.1), "threadIdx.x"),
            _ => (format!("cell / {}", steps.1), "cell"),
        };
        printer.line(format!(
            "const int row = (int)({row}) + {}, step = (int)({step} % {}) + {};",
            rows.0, steps.1, steps.0
        ));
        self.enter(printer);
        body(printer);
        printer.close();
    }

    /// Whether the subscripts of `element` lie in its array.
    fn exists(&self, printer: &mut Printer, element: &Access) -> String {
        let extents = self.design.view_extents(&mut printer.values, element.array);
        let (offset, length) = (printer.offset(element), length(printer, self.design, element.array));
        let mut ends = vec![(printer.sum(&offset), length)];
        ends.extend(
            element
                .subscripts
                .iter()
                .zip(extents)
                .map(|(&at, extent)| (printer.value(at), Number::of(printer, extent))),
        );
        let tests: Vec<_> =
            ends.iter().map(|(at, end)| format!("(unsigned long long)({at}) < (unsigned long long){end}")).collect();
        tests.join(" && ")
    }

    fn fill(&self, printer: &mut Printer) {
        let ((up, back), wave) = (self.cell.halo(), &self.waving.wave);
        let (rows, steps) = (i64::from(wave.rows), i64::from(wave.steps));
        let fetch = |printer: &mut Printer, at: usize, test: &str| {
            let element = &self.cell.fields[at].element;
            printer.open(format!("if ({test})"));
            let is_late = self.dialect == Dialect::Cuda && !self.function.shared.contains_key(&element.array);
            let (exists, element) = (self.exists(printer, element), printer.element(element));
            // An asynchronous copy can only come from the card's memory.
            printer.line(match is_late {
                false => format!("if ({exists}) tile{at}[here] = {element};"),
                true => format!("if ({exists}) lm_start_copy<1>(tile{at} + here, &{element});"),
            });
            printer.close();
        };
        for (rows, steps) in [((-up, up), (-back, back + steps)), ((0, rows), (-back, back))] {
            self.each(printer, rows, steps, |printer| {
                (0..self.cell.fields.len()).for_each(|at| fetch(printer, at, "true"))
            });
        }
        self.each(printer, (0, rows), (0, steps), |printer| {
            for (at, field) in self.cell.fields.iter().enumerate() {
                fetch(printer, at, if field.starts_from_earlier { "true" } else { "!inside" });
            }
            printer.open("if (inside)");
            printer.block(&self.cell.early, &mut InOrder);
            let places = (self.cell.fields.len()..).map(|at| format!("tile{at}[here]"));
            printer.assign(&places.take(self.cell.terms.len()).collect::<Vec<_>>(), self.cell.terms.iter().copied());
            printer.close();
        });
    }

    fn walk(&self, printer: &mut Printer, types: &[&str]) {
        let (wave, cell, fields) = (&self.waving.wave, &self.cell, self.cell.fields.len());
        let (back, pitch, strides) = (cell.halo().1, cell.pitch(wave), wave.steps / STRIDE);
        let from_above: BTreeSet<Forwarded> = cell.forwarded.values().copied().filter(|own| own.up > 0).collect();
        // What a thread has fetched one step ago need not be fetched again.
        let fresher = |own: &Forwarded| from_above.get(&Forwarded { back: own.back - 1, ..*own }).map(above);
        printer.line(format!("const int row = threadIdx.x, warp = threadIdx.x / {WARP};"));
        for (at, ty) in types[..fields].iter().enumerate() {
            printer.line(format!("{ty} past{at}[{}];", back + 1));
            printer.line("#pragma unroll");
            printer.open(format!("for (int back = 1; back <= {back}; back++)"));
            printer.line(format!("if (row < {}) past{at}[back] = tile{at}[row * {pitch} - back];", wave.rows));
            printer.close();
        }
        for own in from_above.iter().filter(|own| fresher(own).is_some()) {
            let place = format!("tile{}[row * {pitch} - {}]", own.field, own.up * pitch + own.back);
            printer.line(format!("{} {}_next = row < {} ? {place} : 0;", types[own.field], above(own), wave.rows));
        }
        printer.open(format!("for (int phase = 0; phase < {}; phase++)", strides + wave.rows / WARP - 1));
        printer.open(format!("if (row < {} && lm_within(phase - warp, 0, {strides}))", wave.rows));
        printer.line(format!("const int first = (phase - warp) * {STRIDE};"));
        let own = (0..types.len()).map(|at| (format!("ready{at}"), at, 0));
        let others = from_above
            .iter()
            .filter(|own| fresher(own).is_none())
            .map(|own| (above(own), own.field, own.up * pitch + own.back));
        for (name, at, behind) in own.chain(others) {
            printer.line(format!("const auto {name} = lm_run<{STRIDE}>(tile{at} + row * {pitch} + first - {behind});"));
        }
        printer.line("#pragma unroll");
        printer.open(format!("for (int turn = 0; turn < {STRIDE}; turn++)"));
        printer.line("const int step = first + turn;");
        self.enter(printer);
        for own @ Forwarded { field, up, back } in &from_above {
            let ready = above(own);
            match fresher(own) {
                None => printer.line(format!(
                    "const auto {ready}_now = lm_from_above<{up}>(past{field}[{back}], {ready}.at[turn]);"
                )),
                Some(fresher) => {
                    printer.line(format!("const auto {ready}_now = {ready}_next;"));
                    printer.line(format!("{ready}_next = {fresher}_now;"));
                }
            }
        }
        (0..fields).for_each(|at| printer.line(format!("past{at}[0] = ready{at}.at[turn];")));
        printer.open("if (inside)");
        cell.terms.iter().zip(fields..).for_each(|(&term, at)| printer.bind(term, format!("ready{at}.at[turn]")));
        printer.block(&cell.late, &mut Registers { cell, wave, place: &from_registers });
        printer.close();
        for at in 0..fields {
            printer.line(format!("tile{at}[here] = past{at}[0];"));
            (1..=back).rev().for_each(|back| printer.line(format!("past{at}[{back}] = past{at}[{}];", back - 1)));
        }
        (Kernel::written_by(&cell.late).len() > fields).then(|| printer.line("__syncwarp();"));
        printer.close();
        printer.close();
        printer.line("__syncthreads();");
        printer.close();
    }

    /// The walk without shuffles: all rows take each step together, and read each other's results from the tile.
    fn march(&self, printer: &mut Printer, types: &[&str]) {
        let (wave, cell, fields) = (&self.waving.wave, &self.cell, self.cell.fields.len());
        let place = |&Forwarded { field, up, back }: &Forwarded| match up * cell.pitch(wave) + back {
            0 => format!("past{field}[0]"),
            behind => format!("tile{field}[here - {behind}]"),
        };
        printer.open(format!("for (int step = 0; step < {}; step++)", wave.steps));
        printer.line("const int row = threadIdx.x;");
        self.enter(printer);
        printer.open(format!("if (row < {} && inside)", wave.rows));
        (0..fields).for_each(|at| printer.line(format!("{} past{at}[1] = {{tile{at}[here]}};", types[at])));
        cell.terms.iter().zip(fields..).for_each(|(&term, at)| _ = printer.define(term, &format!("tile{at}[here]")));
        diverging(printer, &cell.late, |printer| {
            printer.block(&cell.late, &mut Registers { cell, wave, place: &place })
        });
        (0..fields).for_each(|at| printer.line(format!("tile{at}[here] = past{at}[0];")));
        printer.close();
        printer.line("__syncthreads();");
        printer.close();
    }

    fn store(&self, printer: &mut Printer) {
        let wave = &self.waving.wave;
        for (at, field) in self.cell.fields.iter().enumerate().filter(|own| !wave.writes_through(own.1)) {
            self.each(printer, (0, wave.rows.into()), (0, wave.steps.into()), |printer| {
                let exists =
                    if field.starts_from_earlier { self.exists(printer, &field.element) } else { "true".into() };
                let element = printer.element(&field.element);
                printer.line(format!("if (inside && {exists}) {element} = tile{at}[here];"));
            });
        }
    }
}

fn above(forwarded: &Forwarded) -> String {
    format!("above{}_{}_{}", forwarded.field, forwarded.up, forwarded.back)
}

fn from_registers(own: &Forwarded) -> String {
    if own.up > 0 { above(own) + "_now" } else { format!("past{}[{}]", own.field, own.back) }
}

/// Keeps the accesses to fields out of memory.
struct Registers<'a> {
    cell: &'a WaveCell,
    wave: &'a Wave,
    /// Of an earlier result.
    place: &'a dyn Fn(&Forwarded) -> String,
}

impl Schedule for Registers<'_> {
    fn print(&mut self, printer: &mut Printer, rest: &[Stmt]) -> usize {
        match &rest[0] {
            Stmt::Load { result, .. } if let Some(own) = self.cell.forwarded.get(result) => {
                printer.define(*result, &(self.place)(own));
            }
            Stmt::Store { access, value }
                if let Some(at) = self.cell.fields.iter().position(|field| field.element.array == access.array) =>
            {
                printer.assign(&[format!("past{at}[0]")], [*value]);
                return usize::from(!self.wave.writes_through(&self.cell.fields[at]));
            }
            _ => return 0,
        }
        1
    }
}
