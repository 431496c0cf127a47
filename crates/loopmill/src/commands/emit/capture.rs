//! The folder of a stand-in that saves one call's arguments.

use super::check;
use super::library::Entry;
use super::makefile::makefile;
use super::shorter::runs;
use crate::cli::Emit;
use crate::error::{Error, Result};
use crate::folder::{Files, Folder, within};
use crate::problem::{Instance, Problem};
use crate::record::sizes_json;
use crate::report::Report;
use loopmill_codegen::capture::{file_name, recorder};
use loopmill_codegen::library::quoted;
use loopmill_front::StandIn;
use serde_json::json;
use std::time::Duration;

/// For scalars without a value. Random integers lie below 100, so the second keeps them valid as indices.
const GUESSES: [i64; 2] = [12, 101];
const PATIENCE: Duration = Duration::from_secs(5);

pub fn emit(options: &Emit) -> Result<Report> {
    if options.device.is_some() || options.kernel.plan.is_some() || !options.kernel.choices.is_empty() {
        return Err(Error::usage("the target `capture` runs the original C, so it takes no --device, --plan or --set"));
    }
    let folder = Folder::emitted(&options.folder);
    folder.check()?;
    let (problem, StandIn { source, others, caller }) = Problem::with_stand_in(&options.kernel)?;
    let (top, name) = (&problem.kernel.name, loopmill_hardware::plain(&problem.kernel.name));
    let others: Files = (1..).zip(others).map(|(number, text)| (format!("check/other{number}.c"), text)).collect();
    let linked: Vec<&str> = others.iter().map(|(name, _)| name.as_str()).collect();
    let variables = [format!("NAME = {name}\nOTHERS = {}", linked.join(" "))];
    let mut files =
        vec![makefile(&variables, include_str!("../../../emitted/capture.mk")), (format!("{name}.c"), source)];
    files.extend(problem.library.clone().map(|own| Entry::with_signature(own).header(&name, "", "")));
    files.extend(within("capture", recorder(&problem.kernel, &name, &problem.fingerprint)));

    let is_asked_for =
        !options.kernel.args.is_empty() || !options.kernel.shapes.is_empty() || options.kernel.capture.is_some();
    let checked = match problem.instance(&[]) {
        Ok(instance) if is_asked_for => Some(instance),
        Err(error) if is_asked_for => return Err(error),
        own => own.ok().into_iter().chain(guesses(&problem)).find(|instance| runs(&problem, instance, Some(PATIENCE))),
    };
    if let Some(instance) = &checked {
        files.extend(check_files(&problem, instance, caller.replace("\"included.c\"", &format!("\"../{name}.c\"")))?);
        files.extend(others);
    }
    folder.write(&files)?;

    let original = problem.kernel.files[0].file_name().unwrap_or_default().display();
    let notes = [
        format!(
            "`make` there builds lib{name}.a; link it into your program in place of {original}, with -lm -lpthread"
        ),
        format!(
            "the program then saves its first call in {name}.capture, for --args; LOOPMILL_CAPTURE names another folder, and LOOPMILL_CAPTURE_CALL another call"
        ),
        checked.as_ref().map_or("`make check` there has no inputs; give some with --arg or --args".to_owned(), |own| {
            format!("`make check` there compares it with the C, on {}", own.title())
        }),
    ];
    let text = format!("wrote a stand-in for {top} to {}\n{}", options.folder.display(), notes.join("\n"));
    let names: Vec<&String> = files.iter().map(|file| &file.0).collect();
    let json = json!({
        "folder": options.folder.to_string_lossy(), "top": top, "files": names, "device": null, "plan": null,
        "checked_at": checked.map(|own| sizes_json(&own.sizes())), "notes": notes,
    });
    Ok(Report::new(text, json))
}

/// Whoever captures a kernel may not know its sizes yet.
fn guesses(problem: &Problem) -> impl Iterator<Item = Instance> {
    let kernel = &problem.kernel;
    GUESSES.into_iter().filter_map(move |guess| {
        let scalars = kernel.scalars.iter().filter(|own| !kernel.row_lengths.contains(&own.value));
        let value =
            |leaf| if kernel.values.ty(leaf).is_int() && kernel.values.ty(leaf).bytes() > 1 { guess } else { 1 };
        problem.instance(&scalars.map(|own| (own.name.clone(), value(own.value))).collect::<Vec<_>>()).ok()
    })
}

fn check_files(problem: &Problem, instance: &Instance, caller: String) -> Result<Files> {
    let (kernel, known) = (&instance.analysis.kernel, &instance.analysis.sizes.known);
    let arrays = kernel.argument_arrays().into_iter().enumerate().map(|(at, id)| {
        let (array, shape) = (&kernel[id], kernel.extents(id, known).unwrap_or_default());
        let input = quoted(&format!("inputs/{}.bin", check::input_name(instance, at)));
        let saved = quoted(&format!("build/capture/{}", file_name(at, &array.name)));
        let extents: String = shape.iter().map(|extent| format!("{extent}, ")).collect();
        format!(
            "    {{{}, {input}, {saved}, {}, {}, {{{extents}0}}}},\n",
            quoted(&array.name),
            array.element.bytes(),
            shape.len()
        )
    });
    let case = format!(
        "#include \"../inputs/run.h\"\n\nenum {{ ARRAY_COUNT = {} }};\nstatic const struct array ARRAYS[] = {{\n{}    {{0}}\n}};\n",
        instance.inputs.arrays.len(),
        arrays.collect::<String>()
    );
    let texts = [
        ("check.c", include_str!("../../../emitted/capture_check.c").to_owned()),
        ("case.h", case),
        ("caller.c", caller),
        ("original.i", check::preprocessed(problem, &problem.standalone)?),
    ];
    Ok([within("check", texts), check::inputs(problem, instance)?].concat())
}
