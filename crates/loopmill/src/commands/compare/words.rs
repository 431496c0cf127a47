//! The comparison's footnotes and its verdict.

use super::{Comparison, Entry};
use crate::cli::TargetName;
use crate::record::{BOUND_WORDS, How, RANGE_WORDS, Record};
use crate::report::{capitalised, listed, units};
use loopmill_runtime::Rapl;

/// Times closer than this are within the noise of a measurement, and far within the error of an estimate.
const TIE: f64 = 1.05;

pub fn notes(comparison: &Comparison) -> Vec<String> {
    let records = || comparison.entries.iter().map(|entry| &entry.record);
    let random = records().next().and_then(|first| first.instance.random_index_words());
    let mut notes = Vec::from_iter(random.map(|words| format!("{words}.")));
    notes.extend(comparison.instance.replayed.as_ref().map(|own| format!("Your program: {}.", own.words(records()))));
    for record in records().filter(|record| record.how != How::Estimated) {
        if record.target == TargetName::Reference {
            let flags = "cc -O3 -march=native -ffast-math -fopenmp";
            notes.push(format!("Your OpenMP is your file as written, under {flags}. Its result is not checked."));
            continue;
        }
        notes.extend(record.is_this_cpu().then(|| format!("This CPU ({}): {}.", record.device, gain(record))));
        notes.extend(record.simulation.map(|own| {
            let (name, cycles, mhz) = (capitalised(&record.name()), own.cycles, own.mhz);
            format!("{name} took {cycles} simulated cycles. Its clock of {mhz:.0} MHz and its watts are estimated.")
        }));
        notes.push(format!("Check on {}: {}.", record.name(), record.check_words()));
        if record.is_this_cpu() && record.joules.is_none() && Rapl::find().is_none() {
            notes.push("The CPU's energy is unknown: this system lets no RAPL counter be read.".to_owned());
        }
    }
    let factors =
        "Units, clock and overhead are the model's. The operations a cycle, of one unit, follow from the time.";
    let break_even = "To beat this CPU is to beat the best of Loopmill's plan, plain cc -O3 and any OpenMP of yours.";
    let general = [
        (records().any(|own| own.how != How::Estimated && own.factors().is_some()), factors),
        (records().any(|own| own.seconds_range().is_some()), RANGE_WORDS),
        (records().any(Record::is_lower_bound), BOUND_WORDS),
        (comparison.options.calls.is_some(), break_even),
    ];
    notes.extend(general.into_iter().filter(|note| note.0).map(|note| note.1.to_owned()));
    notes
}

fn gain(cpu: &Record) -> String {
    match (cpu.gain(), cpu.plain_seconds) {
        (Some(gain), Some(plain)) => {
            format!("{} the speed of plain cc -O3 -march=native, at {}", units::ratio(gain), units::seconds(plain))
        }
        (None, Some(_)) => "too short a run to compare with plain cc -O3".to_owned(),
        _ => "plain cc -O3 was not timed, as it would take minutes".to_owned(),
    }
}

pub fn verdict(comparison: &Comparison) -> String {
    let ranked: Vec<&Entry> = comparison.sound().filter(|entry| !entry.record.is_lower_bound()).collect();
    let Some(&best) = ranked.first() else { return "No machine gave a time that can be relied on.".to_owned() };
    let name = |entry: &Entry| entry.record.name();
    let open = comparison.sound().filter(|entry| entry.record.is_lower_bound() && entry.seconds() < best.seconds());
    let open: Vec<String> = open.map(name).collect();

    let mut cited = vec![best];
    let mut sentence = capitalised(&format!("{}{}", premise(comparison), name(best)));
    match ranked.get(1) {
        None if comparison.entries.len() == 1 => sentence += " is the only machine with a result",
        None if open.is_empty() => sentence += " is fastest",
        None => sentence += " has the only firm time",
        Some(&second) => {
            cited.push(second);
            let lead = second.seconds() / best.seconds();
            sentence += &match lead {
                _ if !lead.is_finite() => " is fastest".to_owned(),
                _ if lead < TIE => format!(" and {} are equally fast", name(second)),
                _ => format!(" is fastest, at {} the speed of {}", units::ratio(lead), name(second)),
            };
        }
    }
    let metered: Vec<(&Entry, f64)> = ranked.iter().filter_map(|&entry| Some((entry, entry.record.joules?))).collect();
    if let Some(&(frugal, _)) = metered.iter().min_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| metered.len() > 1) {
        let who = match () {
            () if std::ptr::eq(frugal, best) && !sentence.ends_with("fast") => "and".to_owned(),
            () if sentence.ends_with(&format!("speed of {}", name(frugal))) => "which".to_owned(),
            () => format!("and {}", name(frugal)),
        };
        let within = if comparison.options.calls.is_some() { " in the kernel" } else { "" };
        let among = if metered.len() < ranked.len() { " of those with a figure" } else { "" };
        sentence += &format!(", {who} uses the least energy{within}{among}");
        cited.push(frugal);
    }
    if !open.is_empty() {
        sentence += &format!(", but {} may be faster", listed(open));
    }
    sentence += match cited.iter().filter(|entry| entry.record.how != How::Measured).count() {
        0 => ".",
        _ if best.record.how == How::Measured => "; its time is measured, but the comparison rests on an estimate.",
        _ if best.record.how == How::Simulated => "; this rests on a simulation at an estimated clock, not on a board.",
        _ => "; this rests on an estimate, not a measurement.",
    };
    if ranked.get(1).is_some_and(|second| could_swap(best, second)) {
        sentence += " The first two are within the model's error of each other.";
    }
    let plain = ranked.iter().find_map(|entry| entry.record.plain_seconds).filter(|&plain| plain > 0.0);
    let plain = plain.map(|each| each * comparison.options.calls.unwrap_or(1) as f64);
    if let Some(plain) = plain.filter(|plain| TIE * plain < best.seconds()) {
        sentence +=
            &format!(" But your C as it is, under cc -O3, is faster than all of them: {}.", units::seconds(plain));
    }
    sentence
}

fn premise(comparison: &Comparison) -> String {
    let calls = comparison
        .options
        .calls
        .map(|calls| format!("over {calls} call{} with transfers, ", if calls == 1 { "" } else { "s" }));
    let bandwidth = comparison.options.bandwidth.map(|own| format!("with {own}x the bandwidth on all but this CPU, "));
    calls.into_iter().chain(bandwidth).collect()
}

fn could_swap(best: &Entry, second: &Entry) -> bool {
    // Under --calls, only the kernel's part of the time is in doubt.
    let ends = |entry: &Entry| {
        let calls = entry.program.as_ref().map_or(1.0, |program| program.calls as f64);
        let range = entry.record.seconds_range().unwrap_or([entry.record.seconds; 2]);
        range.map(|end| entry.seconds() + calls * (end - entry.record.seconds))
    };
    ends(best)[1] > ends(second)[0]
}
