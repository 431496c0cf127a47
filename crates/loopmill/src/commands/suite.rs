//! `loopmill suite`: the applications, one after another on one machine.

use super::run::run;
use crate::cli::{KernelOptions, Run, RunOptions, Suite};
use crate::error::{Error, Result, Status};
use crate::report::{Report, Table, paragraph, units};
use crate::saved::SavedPlan;
use crate::suite::{self, APPLICATIONS, Application};
use serde_json::{Value, json};

pub fn suite(options: &Suite) -> Result<Report> {
    let named = |name: &String| {
        let help = format!("the names are {}", suite::names());
        Application::named(name.as_ref()).ok_or(Error::new(Status::Refused, format!("the suite has no `{name}`"), help))
    };
    let chosen: Vec<&Application> = match &options.names[..] {
        [] => APPLICATIONS.iter().collect(),
        names => names.iter().map(named).collect::<Result<_>>()?,
    };
    let mut table = Table::with_header(&["name", "sizes", ">time", "check", "plan"]);
    let (mut results, mut refused, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for application in &chosen {
        let (name, sizes) = (application.name, application.sizes(options.size));
        match run(&run_of(name, sizes, options)?) {
            Ok(Report { json, failure, .. }) => {
                let time = json["seconds"].as_f64().map(units::seconds).unwrap_or_default();
                table.row([name, sizes, &time, word(&json["check"]), word(&json["plan"]["words"])]);
                failures.extend(failure);
                results.push(json);
            }
            // The others would fare no better.
            Err(error) if matches!(error.status, Status::Usage | Status::Missing) => return Err(error),
            Err(error) => {
                table.row([name, sizes, "", "refused", &error.message]);
                refused.push(json!({"kernel": name, "error": error.json()["error"]}));
                failures.push(error);
            }
        }
    }
    let heading = results.first().map_or(String::new(), |first| {
        paragraph(&format!("On {}: {}, {}", word(&first["target"]), word(&first["device"]), word(&first["how"])))
    });
    let passed = results.iter().filter(|result| matches!(word(&result["check"]), "identical" | "close")).count();
    let text = format!("{heading}\n{}\n{passed} of {} passed the judge", table.render(""), chosen.len());
    // A wrong result outweighs a refusal.
    let failure = failures.into_iter().min_by_key(|failure| failure.status != Status::Mismatch);
    Ok(Report { text, json: json!({"results": results, "refused": refused}), failure })
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn run_of(name: &str, sizes: &str, options: &Suite) -> Result<Run> {
    let &Suite { target, exact, threads, seed, stalls, repeat, no_check, timeout, .. } = options;
    let args = suite::assignments(sizes);
    let (choices, plan) = (options.choices.clone(), options.plan.clone());
    let mut run = Run {
        openmp: None,
        ranks: None,
        binary: None,
        target,
        device: options.device.clone(),
        stalls,
        vcd: None,
        kernel: KernelOptions { kernel: name.into(), args, choices, plan, exact, threads, seed, ..Default::default() },
        running: RunOptions { outputs: Vec::new(), repeat, no_check, timeout },
    };
    SavedPlan::adopt(&mut run.kernel)?.map_or(Ok(()), |saved| saved.settle(target, &mut run.device))?;
    Ok(run)
}
