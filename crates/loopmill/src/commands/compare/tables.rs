//! The comparison's figures, as tables.

use super::{Comparison, Entry, Nodes};
use crate::cli::TargetName;
use crate::record::{How, Record, label};
use crate::report::{Table, units};
use serde::Serialize;

/// How many times faster the best machine is than another, and the four factors whose product that is.
#[derive(Serialize)]
pub struct Lead {
    speed: f64,
    operations_a_cycle: f64,
    parallel: f64,
    clock: f64,
    overhead: f64,
}

impl Lead {
    pub fn of(best: &Record, other: &Record) -> Option<Self> {
        let (ours, theirs) = (best.factors()?, other.factors().filter(|_| !other.is_lower_bound())?);
        Some(Self {
            speed: other.seconds / best.seconds,
            operations_a_cycle: ours.operations_a_cycle / theirs.operations_a_cycle,
            parallel: ours.parallel / theirs.parallel,
            clock: ours.mhz / theirs.mhz,
            overhead: theirs.overhead / ours.overhead,
        })
    }
}

pub fn main(comparison: &Comparison) -> Table {
    let mut table = Table::with_header(&["machine", ">time", ">energy", "plan", "limit", "how"]);
    for Entry { record, .. } in &comparison.entries {
        table.row([
            record.label(),
            record.seconds_words(),
            record.joules_words(),
            record.plan.words.clone(),
            record.limit.map_or("-", |limit| limit.name()).to_owned(),
            if record.has_failed() { "WRONG" } else { record.how.name() }.to_owned(),
        ]);
    }
    for refusal in &comparison.refusals {
        table.row([&label(refusal.target, &refusal.device), "-", "-", &refusal.error.message, "-", "refused"]);
    }
    table
}

/// The tables beneath the main one, with their titles.
pub fn details(comparison: &Comparison) -> Vec<(String, Table)> {
    let nodes = comparison.nodes.as_ref().map(Nodes::table);
    let all = [calls(comparison), bandwidth(comparison), nodes, factors(comparison), surroundings(comparison)];
    all.into_iter().flatten().filter(|(_, table)| !table.is_empty()).collect()
}

/// A row for each machine that has any of the `cells`.
fn table<const N: usize>(
    comparison: &Comparison,
    header: [&str; N],
    cells: impl Fn(&Entry) -> [Option<String>; N],
) -> Table {
    let mut table = Table::with_header(&[&["machine"], &header[..]].concat());
    for (entry, cells) in comparison.sound().map(|entry| (entry, cells(entry))) {
        if cells.iter().any(Option::is_some) {
            table.row([entry.record.label()].into_iter().chain(cells.map(|cell| cell.unwrap_or("-".to_owned()))));
        }
    }
    table
}

fn calls(comparison: &Comparison) -> Option<(String, Table)> {
    let header = [">with transfers", ">beats this CPU", ">data stay on it", ">beats this CPU", "how"];
    let table = table(comparison, header, |Entry { record, program, .. }| {
        let Some(program) = program else { return Default::default() };
        let time =
            |seconds| Some(format!("{}{}", if record.is_lower_bound() { "≥ " } else { "" }, units::seconds(seconds)));
        let is_elsewhere = !record.is_this_cpu() && record.target != TargetName::Reference;
        let is_rival =
            is_elsewhere && !record.is_lower_bound() && comparison.sound().any(|own| own.record.is_this_cpu());
        let from = |calls: Option<u64>| {
            let words = calls.map(|own| if own == 1 { "at once".to_owned() } else { format!("from {own} calls") });
            is_rival.then(|| words.unwrap_or("never".to_owned()))
        };
        let how = if record.how == How::Measured { "measured" } else { "estimated" };
        let (moving, staying) = (program.break_even_calls, program.resident_break_even_calls);
        [time(program.seconds), from(moving), time(program.resident_seconds), from(staying), Some(how.to_owned())]
    });
    let calls = comparison.options.calls?;
    Some((format!("A program of {calls} call{}, which loads an FPGA once", if calls == 1 { "" } else { "s" }), table))
}

fn bandwidth(comparison: &Comparison) -> Option<(String, Table)> {
    let factor = comparison.options.bandwidth?;
    let table = table(comparison, [">as built", &format!(">with {factor}x"), ">gain"], |entry| {
        let Some(as_built) = entry.as_built_seconds else { return Default::default() };
        // Like is set beside like, even where the faster design was simulated.
        let faster = entry.record.estimate.map_or(entry.record.seconds, |own| own.seconds);
        [units::seconds(as_built), units::seconds(faster), units::ratio(as_built / faster)].map(Some)
    });
    Some((format!("What {factor}x the memory bandwidth changes (estimated)"), table))
}

fn factors(comparison: &Comparison) -> Option<(String, Table)> {
    let best = &comparison.best()?.record;
    let header = [">lead", ">operations a cycle", ">parallel units", ">MHz", ">overhead"];
    let table = table(comparison, header, |Entry { record, .. }| {
        let Some(own) = record.factors().filter(|_| !record.is_lower_bound()) else { return Default::default() };
        let lead = Lead::of(best, record).filter(|_| !std::ptr::eq(best, record));
        let cell = |figure: String, part: fn(&Lead) -> f64| {
            Some(figure + &lead.as_ref().map(|lead| format!(" ({})", units::ratio(part(lead)))).unwrap_or_default())
        };
        [
            lead.as_ref().map(|lead| units::ratio(lead.speed)),
            cell(units::number(own.operations_a_cycle), |lead| lead.operations_a_cycle),
            cell(format!("{:.0}", own.parallel), |lead| lead.parallel),
            cell(format!("{:.0}", own.mhz), |lead| lead.clock),
            cell(units::number(own.overhead), |lead| lead.overhead),
        ]
    });
    let brackets = format!("; in brackets, its part in the lead of {}", best.name());
    Some((format!("The four factors of each speed{}", best.factors().map_or("", |_| &brackets)), table))
}

fn surroundings(comparison: &Comparison) -> Option<(String, Table)> {
    let header = [">time's range", ">watts", ">Gop/s/W", ">MB/J", ">transfers", ">reconfiguring", "how"];
    let table = table(comparison, header, |Entry { record, .. }| {
        [
            record.seconds_range().map(|range| units::range(range, units::seconds)),
            record.watts().map(units::number),
            record.operations_a_joule().map(|own| units::number(own / 1e9)),
            record.megabytes_a_joule().map(units::number),
            record.transfer_seconds.map(units::seconds),
            record.reconfigure_seconds.map(units::seconds),
            record.joules.or(record.transfer_seconds).map(|_| record.how_otherwise().name().to_owned()),
        ]
    });
    Some(("Power, and what the kernel's time leaves out".to_owned(), table))
}
