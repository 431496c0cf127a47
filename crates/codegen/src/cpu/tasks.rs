//! Work for threads. Each piece becomes a function of its own, whose `restrict` parameters tell the C compiler that
//! arrays do not overlap; inside an OpenMP region it would forget that.

use super::{Cpu, pointer};
use crate::expression::c_type;
use crate::printer::Printer;
use loopmill_ir::{ArrayId, Kernel, Loop, Stmt, Storage, Value, walk};
use loopmill_lower::cpu::{Pipeline, PipelineAxis, Schedule};
use std::collections::{BTreeMap, BTreeSet};

/// A function, and the C for what it is passed.
pub(super) struct Call {
    name: String,
    /// Each as its type and its text where the call stands.
    arguments: Vec<(String, String)>,
}

impl Call {
    pub fn text(&self) -> String {
        let arguments: Vec<&str> = self.arguments.iter().map(|(_, text)| text.as_str()).collect();
        format!("{}({});", self.name, arguments.join(", "))
    }
}

impl Cpu<'_> {
    fn schedule(&self, stmt: &Stmt) -> Option<&Schedule> {
        self.design.schedules.get(&stmt.as_loop()?.index)
    }

    /// The arrays and leaves that `block` takes from outside.
    fn captures(&self, printer: &Printer, block: &[Stmt]) -> (BTreeSet<ArrayId>, BTreeSet<Value>) {
        let mut arrays = Kernel::touched_by(block);
        let mut used: Vec<Value> = arrays.iter().flat_map(|&array| &printer.kernel[array].view).copied().collect();
        walk(block, &mut |stmt| {
            used.extend(stmt.operands());
            match (stmt, self.schedule(stmt)) {
                (&Stmt::Declare(array), _) => used.extend(&printer.kernel[array].shape),
                (_, Some(Schedule::Pipeline(pipeline))) => used.extend(pipeline.sizes()),
                (_, Some(&Schedule::Threads(threads))) => used.push(threads),
                _ => {}
            }
        });
        let mut leaves = printer.values.leaves(used);
        arrays.retain(|&array| !matches!(printer.kernel[array].storage, Storage::Table(_)));
        leaves.retain(|&leaf| printer.fixed().get(leaf).is_none());
        walk(block, &mut |stmt| {
            stmt.defines().iter().for_each(|leaf| _ = leaves.remove(leaf));
            match (stmt, self.schedule(stmt)) {
                (Stmt::Declare(array), _) => _ = arrays.remove(array),
                (_, Some(Schedule::Pipeline(pipeline))) => {
                    pipeline.window.iter().flatten().chain([&pipeline.strip]).for_each(|leaf| _ = leaves.remove(leaf));
                }
                _ => {}
            }
        });
        (arrays, leaves)
    }

    /// Prints `block` as a function, and gives the call of it from here.
    pub(super) fn outline(&mut self, printer: &mut Printer, block: &[Stmt], hint: &str) -> Call {
        let (arrays, leaves) = self.captures(printer, block);
        let name = printer.fresh(hint);
        let function = printer.apart(|printer| {
            let mut parameters: Vec<String> =
                arrays.iter().map(|&array| pointer(printer, array, "restrict ")).collect();
            parameters.extend(
                leaves.iter().map(|&leaf| format!("{} {}", c_type(printer.values.ty(leaf)), printer.name(leaf))),
            );
            printer.open(format!(
                "static void {name}({})",
                if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") }
            ));
            printer.block(block, self);
            printer.close();
        });
        self.functions += &(function + "\n");
        let mut arguments: Vec<(String, String)> = arrays
            .iter()
            .map(|&array| (format!("{} *", c_type(printer.kernel[array].element)), printer.array(array)))
            .collect();
        arguments
            .extend(leaves.iter().map(|&leaf| (format!("{} ", c_type(printer.values.ty(leaf))), printer.value(leaf))));
        Call { name, arguments }
    }

    pub(super) fn threads(&mut self, printer: &mut Printer, looped: &Loop, threads: Value) {
        // With one part each, a thread meets the data that its cache holds from the loop before.
        if printer.values.int_of(threads) != Some(1) {
            let schedule = if looped.bound() == Some(threads) { "static" } else { "dynamic" };
            printer.hoist(looped.bound());
            let threads = printer.value(threads);
            printer.line(format!("#pragma omp parallel for num_threads({threads}) schedule({schedule})"));
        }
        printer.open_loop(looped);
        let call = self.outline(printer, &looped.body, "part");
        printer.line(call.text());
        printer.close();
    }

    pub(super) fn pipeline(&mut self, printer: &mut Printer, looped: &Loop, pipeline: &Pipeline) {
        let name = printer.fresh("chain");
        printer.open("");
        printer.bind(looped.index, "window->round");
        printer.bind(pipeline.strip, "window->strip");
        for (axis, [lo, hi]) in pipeline.window.into_iter().enumerate() {
            printer.bind(lo, format!("window->lo[{axis}]"));
            printer.bind(hi, format!("window->hi[{axis}]"));
        }
        let mut calls: Vec<Call> =
            looped.body.iter().map(|stage| self.outline(printer, std::slice::from_ref(stage), "stage")).collect();
        let mut captured = BTreeMap::new();
        for (ty, text) in
            calls.iter_mut().flat_map(|call| &mut call.arguments).filter(|(_, text)| !text.starts_with("window->"))
        {
            captured.insert(text.clone(), ty.clone());
            *text = format!("outer->{text}");
        }
        let mut sizes = BTreeMap::new();
        for size in pipeline.sizes() {
            let text = printer.value(size);
            captured.extend(printer.values.int_of(size).is_none().then(|| (text.clone(), "long long ".to_owned())));
            sizes.insert(size, text);
        }
        let text = |owner: &str, size: Value| {
            format!("{}{}", if captured.contains_key(&sizes[&size]) { owner } else { "" }, sizes[&size])
        };
        let described = |owner: &str| {
            let lasts = if sizes.values().any(|text| captured.contains_key(text)) { "" } else { "static " };
            format!("{lasts}const lm_pipeline pipeline = {};", description(&name, pipeline, |size| text(owner, size)))
        };
        self.functions += &printer.apart(|printer| {
            let members: String = captured.iter().map(|(member, ty)| format!("{ty}{member}; ")).collect();
            printer.line(format!("struct {name} {{ {members}char end; }};\n"));
            places(printer, &name, pipeline, |size| text("outer->", size));
            driver(printer, &name, pipeline, &calls, &described("outer->"));
        });
        printer.line(described(""));
        let initials: Vec<&str> = captured.keys().map(String::as_str).chain(["0"]).collect();
        printer.line(format!("const struct {name} captured = {{{}}};", initials.join(", ")));
        let all_sweeps = printer.value(pipeline.all_sweeps);
        printer.line(format!("lm_run(&pipeline, {name}_worker, &captured, {all_sweeps});"));
        printer.close();
    }
}

/// The initialiser of an `lm_pipeline`.
fn description(name: &str, pipeline: &Pipeline, text: impl Fn(Value) -> String) -> String {
    let [along, across] =
        pipeline.axes.map(|PipelineAxis { first, extent, size, tiles, step_lag, step_turn, wraps, coupled }| {
            let sizes = [first, extent, size, tiles].map(&text).join(", ");
            format!("{{{sizes}, {step_lag}, {step_turn}, {wraps}, {coupled}}}")
        });
    let (Pipeline { sweeps, depth, stages, .. }, threads) = (pipeline, text(pipeline.threads));
    let place = if pipeline.ahead.is_empty() { "0".to_owned() } else { format!("{name}_place") };
    let patches = format!("{}, {}, {place}", pipeline.patch.unwrap_or(0), pipeline.ahead.len());
    format!("{{{name}_stages, {}, {sweeps}, {depth}, {threads}, {{{along}, {across}}}, {patches}}}", stages.len())
}

/// Prints the function that gives the addresses of the cells to fetch. They need not exist.
fn places(printer: &mut Printer, name: &str, pipeline: &Pipeline, text: impl Fn(Value) -> String) {
    if pipeline.ahead.is_empty() {
        return;
    }
    printer.open(format!(
        "static uintptr_t {name}_place(const void *captured, int field, long long along, long long across)"
    ));
    printer.line(format!("const struct {name} *outer = captured;"));
    for (field, ahead) in pipeline.ahead.iter().enumerate() {
        let (array, [start, along, across]) =
            (format!("outer->{}", printer.array(ahead.array)), ahead.offsets.map(&text));
        let test = if field + 1 < pipeline.ahead.len() { format!("if (field == {field}) ") } else { String::new() };
        printer.line(format!(
            "{test}return (uintptr_t){array} + ({start} + along * {along} + across * {across}) * sizeof *{array};"
        ));
    }
    printer.close();
}

/// Prints the tables and the small functions through which `pipeline.h` runs the stages.
fn driver(printer: &mut Printer, name: &str, pipeline: &Pipeline, calls: &[Call], described: &str) {
    let mut stages = Vec::new();
    for (call, stage) in calls.iter().zip(&pipeline.stages) {
        printer.open(format!("static void {}_visit(const void *captured, const lm_window *window)", call.name));
        printer.line(format!("const struct {name} *outer = captured;"));
        printer.line(call.text());
        printer.close();
        let ([lag, strip_lag], [turn, strip_turn]) = (stage.lag, stage.turn);
        stages.push(format!(
            "{{{}_visit, {}, {{{lag}, {strip_lag}}}, {{{turn}, {strip_turn}}}}}",
            call.name, stage.sweep
        ));
    }
    printer.line(format!("static const lm_stage {name}_stages[] = {{\n    {}\n}};", stages.join(",\n    ")));
    let parameters =
        "const void *captured, long long all_sweeps, lm_progress *progress, long long *next, long long end";
    printer.open(format!("static void {name}_worker({parameters})"));
    printer.line(format!("const struct {name} *outer __attribute__((unused)) = captured;"));
    printer.line(described);
    printer.line("lm_work(&pipeline, captured, all_sweeps, progress, next, end);");
    printer.close();
    printer.line("");
}
