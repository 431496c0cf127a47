//! The files of `make check`: the inputs, the original C, and the program that compares.

use super::Order;
use crate::cli::TargetName;
use crate::error::Result;
use crate::folder::{Files, within};
use crate::judge;
use crate::problem::{Instance, Problem};
use loopmill_codegen::library::quoted;
use loopmill_hardware::{bits, plain};
use loopmill_runtime::{Call, Compiler, Harness, Job};

pub fn input_name(instance: &Instance, position: usize) -> String {
    format!("{position}_{}", plain(&instance.inputs.arrays[position].name))
}

pub fn inputs(problem: &Problem, instance: &Instance) -> Result<Files> {
    let job = Job::new(&instance.analysis.kernel, &instance.inputs, &problem.cache);
    let call = job.validate().and_then(|()| Call::new(&instance.inputs)).map_err(|error| problem.error(error))?;
    let arrays = call.arrays().iter().enumerate();
    let mut files =
        within("inputs", arrays.map(|(at, array)| (format!("{}.bin", input_name(instance, at)), array.bytes())));
    let scalars: String =
        instance.inputs.scalars.iter().map(|&own| format!("&(uint64_t){{{:#x}}}, ", bits(own))).collect();
    let lengths: String = call.arrays().iter().map(|array| format!("{}, ", array.len())).collect();
    let run = format!(
        "/* The run that is checked: its scalars, and its arrays' lengths. */
static const char TITLE[] = {};
static void *const SCALARS[] = {{{scalars}0}};
static const long long LENGTHS[] = {{{lengths}0}};\n",
        quoted(&instance.title())
    );
    files.push(("inputs/run.h".to_owned(), run.into_bytes()));
    Ok(files)
}

/// With the user's files in it.
pub fn preprocessed(problem: &Problem, harness: &Harness) -> Result<String> {
    Compiler::find().and_then(|compiler| compiler.preprocess(harness)).map_err(|error| problem.error(error))
}

/// The folder `check` for a card. `caller` is the harness of the library `name`.
pub fn files(order: Order, target: TargetName, name: &str, caller: &str) -> Result<Files> {
    let card = format!("#include \"../{name}_card.h\"\n#define CARD(function) {name}_card_##function\n\n");
    folder(order, target, card + include_str!("../../../emitted/on_card.h"), after_entry("", caller))
}

/// The same for a library that works in its caller's memory.
pub fn direct_files(order: Order, name: &str, caller: &str) -> Result<Files> {
    let watching = format!("#define loopmill_{name}_call loopmill_watched_call\n");
    folder(order, TargetName::Cpu, include_str!("../../../emitted/direct.h").to_owned(), after_entry(&watching, caller))
}

/// The same for a library of MPI, whose grid is opened with these further `arguments`.
pub fn rank_files(order: Order, name: &str, arguments: &str) -> Result<Files> {
    let rank = include_str!("../../../emitted/rank.c").replace("NAME", name).replace("@ARGUMENTS@", arguments);
    folder(order, TargetName::Cpu, include_str!("../../../emitted/on_ranks.h").to_owned(), ("rank.c", rank))
}

/// The harness `caller` after the library's entry, with `macros` before both.
pub fn after_entry(macros: &str, caller: &str) -> (&'static str, String) {
    ("caller.c", format!("#define main loopmill_user_main\n{macros}#include \"../host/entry.c\"\n\n{caller}"))
}

/// `ours` defines `call_ours`, which reaches the library through the file `caller`.
pub fn folder(order: Order, target: TargetName, ours: String, caller: (&'static str, String)) -> Result<Files> {
    let texts = [
        ("check.c", include_str!("../../../emitted/check.c").to_owned()),
        ("case.h", case(order, target)),
        ("ours.h", ours),
        caller,
        ("reference.i", preprocessed(order.problem, &order.problem.standalone)?),
        ("wide.i", preprocessed(order.problem, &order.problem.wide)?),
    ];
    Ok(within("check", texts))
}

fn case(Order { problem, instance, settings, inputs: folder }: Order, target: TargetName) -> String {
    let (judge, inputs) = (judge::for_kernel(problem, &instance.analysis.kernel, target), &instance.inputs);
    let arrays = inputs.arrays.iter().enumerate().map(|(at, own)| {
        let (name, file) = (quoted(&own.name), quoted(&format!("{folder}/{}.bin", input_name(instance, at))));
        let (bytes, is_float, is_decided) =
            (own.element.bytes(), own.element.is_float(), judge.decided.contains(&own.name));
        format!("    {{{name}, {file}, {bytes}, {is_float}, {is_decided}}},\n")
    });
    format!(
        "/* The arrays, and the rules for them. */
#include \"../{folder}/run.h\"

enum {{ ARRAY_COUNT = {}, IS_EXACT = {}, NEEDS_BITS = {}, HAS_FMIN_OR_FMAX = {} }};
static const struct array ARRAYS[] = {{\n{}    {{0}}\n}};\n",
        inputs.arrays.len(),
        settings.exact,
        settings.exact && !judge.foreign_maths,
        judge.min_max,
        arrays.collect::<String>(),
    )
}
