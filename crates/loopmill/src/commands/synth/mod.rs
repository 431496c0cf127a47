//! `loopmill synth`: a circuit mapped to its chip.

mod folder;

use crate::circuit::{DEFAULT_BOARD, Hardware};
use crate::cli::{Synth, TargetName};
use crate::error::{Error, Result, Status};
use crate::problem::Problem;
use crate::record::plan_json;
use crate::report::{Report, Table};
use crate::target::Target;
use loopmill_device::{Fpga, Resources};
use loopmill_runtime::rtl;
use serde_json::{Value, json};

const MARK: &str = "reports/cells.json";

pub fn synth(options: &Synth) -> Result<Report> {
    let Target::Fpga(device) = Target::named(options.device.as_deref().unwrap_or(DEFAULT_BOARD))? else {
        return Err(Error::usage("`synth` needs an FPGA as its --device"));
    };
    options.folder.as_deref().map(|folder| folder::claim(folder, MARK)).transpose()?;
    let problem = Problem::load(&options.kernel)?;
    let instance = problem.instance(&[])?;
    let built =
        Hardware::build(&instance.analysis, &device, &problem.settings(TargetName::Rtl), &options.kernel.fixed)?;
    let circuit = &built.circuit;
    let mapped = rtl::map(&circuit.name, &circuit.files, device.family, device.ram.block_bytes, &problem.cache);
    let mapped = mapped.map_err(|error| problem.error(error))?;
    check_fit(mapped.resources, &device)?;
    if let Some(folder) = &options.folder {
        let verilog = circuit.files.iter().map(|(name, text)| (format!("rtl/{name}"), text.clone().into_bytes()));
        let cells = (MARK.to_owned(), format!("{:#}\n", json!(mapped.cells)).into_bytes());
        folder::write(folder, &verilog.chain([cells]).collect::<Vec<_>>())?;
    }
    let (plan, mut table) = (&built.prediction.summary, Table::default());
    table.row(["plan", &plan.words]);
    mapped.resources.named().iter().for_each(|(name, used)| table.row([name.to_string(), used.to_string()]));
    let json = json!({
        "kernel": instance.analysis.kernel.name, "device": device.name, "how": "synthesised", "plan": plan_json(plan),
        "resources": counts(mapped.resources), "predicted_resources": null, "mhz": null, "bitstream": null,
    });
    Ok(Report::new(format!("{} on {}, synthesised\n{}", instance.title(), device.name, table.render("  ")), json))
}

fn counts(resources: Resources) -> Value {
    let [lut, ff, dsp, ram] = resources.named().map(|own| own.1.round() as u64);
    json!({"lut": lut, "ff": ff, "dsp": dsp, "ram": ram})
}

fn check_fit(used: Resources, device: &Fpga) -> Result<()> {
    let mut amounts = used.named().into_iter().zip(device.usable().named());
    let Some(((name, used), (_, usable))) = amounts.find(|(used, usable)| used.1 > usable.1) else { return Ok(()) };
    let message = format!("the circuit does not fit {}: it takes {used} {name}, and {usable} can be used", device.name);
    Err(Error::new(Status::Refused, message, "ask for fewer `lanes` or less `depth` with --set, or a larger --device"))
}
