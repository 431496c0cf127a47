//! Plans that users keep. `docs/explore.md` describes the format.

use crate::cli::{KernelOptions, TargetName};
use crate::error::{Error, Result, Status};
use crate::problem::Problem;
use crate::record::Record;
use crate::target::Target;
use loopmill_device::Mistake;
use loopmill_plan::Settings;
use serde::Deserialize;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::path::PathBuf;
use toml::Spanned;

const FORMAT: u32 = 1;
const ANEW: &str = "make a plan with `loopmill explore --save`; docs/explore.md describes the format";

#[derive(Clone)]
pub struct SavedPlan {
    path: PathBuf,
    kernel: String,
    fingerprint: String,
    pub target: TargetName,
    /// As after `--device`.
    pub device: String,
    pub settings: Settings,
}

/// Read first, since a later format may have any other keys.
#[derive(Deserialize)]
struct Header {
    format: Spanned<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "format")]
    _format: u32,
    kernel: String,
    fingerprint: String,
    target: TargetName,
    device: String,
    #[serde(default)]
    exact: bool,
    #[serde(default)]
    fix: Vec<String>,
    #[serde(default)]
    set: BTreeMap<String, Spanned<toml::Value>>,
}

pub fn fingerprint(essence: &str) -> String {
    Sha256::digest(essence)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// What `settings` forces, under the keys of `--set` and in its form.
pub fn forced(settings: &Settings) -> Map<String, Value> {
    let Ok(Value::Object(all)) = serde_json::to_value(settings) else { return Map::new() };
    let choice = |(key, value): (String, Value)| match value {
        _ if key == "exact" => None,
        Value::Null => None,
        Value::Bool(on) => Some((key, if on { "on" } else { "off" }.into())),
        Value::Array(tile) => Some((key, tile.iter().map(Value::to_string).collect::<Vec<_>>().join("x").into())),
        other => Some((key, other)),
    };
    all.into_iter().filter_map(choice).collect()
}

/// The file for the plan of `record`, which `settings` force on `device`.
pub fn text(problem: &Problem, record: &Record, device: &str, settings: &Settings) -> String {
    let quoted = |text: &str| toml::Value::from(text).to_string();
    // A file must be found from any folder.
    let file = std::path::absolute(device).ok().filter(|_| device != "cpu" && loopmill_device::find(device).is_none());
    let device = file.map_or(device.to_owned(), |path| path.display().to_string());
    let mut lines = vec![
        format!("# A plan for Loopmill's --plan, made for {}:\n# {}.", record.instance.title(), record.plan.words),
        format!("format = {FORMAT}"),
        format!("kernel = {}", quoted(&problem.kernel.name)),
        format!("fingerprint = {}", quoted(&problem.fingerprint)),
        format!("target = {}", quoted(record.target.name())),
        format!("device = {}", quoted(&device)),
        format!("exact = {}", settings.exact),
        format!("fix = {}", toml::Value::from(problem.fixed.clone())),
        "\n# As after --set. What is not listed is left to the compiler.\n[set]".to_owned(),
    ];
    lines.extend(forced(settings).iter().map(|(key, value)| format!("{key} = {value}")));
    lines.join("\n") + "\n"
}

impl SavedPlan {
    /// Reads the file that `--plan` names into `options`.
    pub fn adopt(options: &mut KernelOptions) -> Result<Option<&Self>> {
        let Some(path) = options.plan.clone() else { return Ok(None) };
        let text = loopmill_device::read_text(&path).map_err(|cause| {
            Error::new(Status::Refused, format!("cannot read the plan `{}`: {cause}", path.display()), ANEW)
        })?;
        let (file, settings) = parse(&text).map_err(|mistake| Error::of_mistake(mistake, &path, ANEW))?;
        let File { kernel, fingerprint, target, device, exact, fix, .. } = file;
        options.exact |= exact;
        options.fixed.extend(fix.into_iter().filter(|name| !options.fixed.contains(name)).collect::<Vec<_>>());
        Ok(Some(options.saved.insert(Self { path, kernel, fingerprint, target, device, settings })))
    }

    /// For a command that has one machine: the plan's, unless the user names another of its kind.
    pub fn settle(&self, target: Option<TargetName>, device: &mut Option<String>) -> Result<()> {
        let named = Target::named(device.get_or_insert_with(|| self.device.clone()))?.kind();
        let Some(other) = target.into_iter().chain([named]).find(|&own| own != self.target) else { return Ok(()) };
        let (path, own) = (self.path.display(), self.target.name());
        let message = format!("the plan `{path}` was made for the target `{own}`, not `{}`", other.name());
        Err(Error::new(Status::Refused, message, "make one for this machine with `loopmill explore --device D --save`"))
    }

    pub fn is_for(&self, target: &Target) -> bool {
        let Ok(own) = Target::named(&self.device) else { return false };
        // A file that began as a copy of the catalogue's entry may still have its name.
        let is_original = own != *target && Target::named(target.name()).is_ok_and(|entry| entry == *target);
        let is_renamed = own.clone().told_apart(&self.device).name() == target.name();
        is_renamed || own.name() == target.name() && !is_original
    }

    pub fn check_kernel(&self, name: &str, fingerprint: &str) -> Result<()> {
        let (path, own) = (self.path.display(), &self.kernel);
        let message = match (own == name, self.fingerprint == fingerprint) {
            (true, true) => return Ok(()),
            (true, false) => format!("the plan `{path}` was made for another kernel: the code of `{own}` differs"),
            (false, _) => format!("the plan `{path}` was made for another kernel: `{own}`, not `{name}`"),
        };
        Err(Error::new(Status::Refused, message, "make a new one with `loopmill explore --save`, or use --set"))
    }
}

fn parse(text: &str) -> std::result::Result<(File, Settings), Mistake> {
    let Header { format } = toml::from_str(text).map_err(|error| Mistake::of(text, &error))?;
    if *format.get_ref() != FORMAT {
        let message = format!("this is format {format}, but this version of Loopmill reads plans of format {FORMAT}");
        return Err(Mistake::at(text, format.span().start, message));
    }
    let file: File = toml::from_str(text).map_err(|error| Mistake::of(text, &error))?;
    let mut settings = Settings::default();
    for (key, value) in &file.set {
        let written = value.get_ref().as_str().map_or_else(|| value.get_ref().to_string(), str::to_owned);
        settings.set(key, &written).map_err(|why| Mistake::at(text, value.span().start, why))?;
    }
    Ok((file, settings))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_choice_is_read_as_it_was_written() {
        let Ok(Value::Object(keys)) = serde_json::to_value(Settings::default()) else { unreachable!() };
        let mut settings = Settings::default();
        for key in keys.keys().filter(|key| *key != "exact") {
            let values = ["4x8", "12.5%", "256", "off", "chip", "basic", "energy", "threads"];
            assert!(values.iter().any(|value| settings.set(key, value).is_ok()), "{key}");
        }
        let choices: String = forced(&settings).iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
        let head = "format = 1\nkernel = 'k'\nfingerprint = ''\ntarget = 'cpu'\ndevice = 'cpu'\n[set]\n";
        assert_eq!(parse(&format!("{head}{choices}")).unwrap().1, settings);
    }
}
