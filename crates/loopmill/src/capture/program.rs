//! What a faster kernel means for the program that it was captured in.

use super::stored::Times;
use crate::record::{How, Record};
use crate::report::{listed, units};
use serde_json::{Value, json};
use std::path::PathBuf;

/// Where an instance's arguments come from.
#[derive(Clone)]
pub struct Replayed {
    pub folder: PathBuf,
    pub call: u64,
    pub times: Option<Times>,
    pub is_same_code: bool,
    /// Whether `--arg` has replaced some of them.
    pub is_overridden: bool,
}

fn seconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e9
}

impl Times {
    fn share(&self) -> f64 {
        self.kernel_nanoseconds as f64 / self.program_nanoseconds.max(1) as f64
    }

    /// The program's time if each call changes as the saved one does, by taking `each`, and no two run at once.
    fn program_seconds_with(&self, each: f64) -> f64 {
        let calls_worth = self.summed_nanoseconds as f64 / self.call_nanoseconds as f64;
        seconds(self.program_nanoseconds - self.kernel_nanoseconds) + each * calls_worth
    }
}

impl Replayed {
    /// The program's seconds with the kernel of `record`, and its speed-up.
    fn estimate(&self, record: &Record) -> Option<(f64, f64)> {
        let is_comparable =
            self.is_same_code && !self.is_overridden && !record.has_failed() && !record.is_lower_bound();
        let times = self.times.filter(|_| is_comparable)?;
        let [setup, transfer] = [record.reconfigure_seconds, record.transfer_seconds].map(|own| own.unwrap_or(0.0));
        let program = setup + times.program_seconds_with(record.seconds + transfer);
        program.is_normal().then(|| (program, seconds(times.program_nanoseconds) / program))
    }

    /// Without a capital or a full stop.
    pub fn words<'a>(&self, records: impl IntoIterator<Item = &'a Record<'a>>) -> String {
        let share = self.times.map_or("its times were not saved, since it did not end normally".to_owned(), |times| {
            format!(
                "the kernel took {} of its {}, in {} call{}, measured",
                units::percent(times.share()),
                units::seconds(seconds(times.program_nanoseconds)),
                times.calls,
                if times.calls == 1 { "" } else { "s" },
            )
        });
        let words = |record: &Record| {
            let (seconds, gain) = self.estimate(record)?;
            Some(format!("{} ({}) with {}", units::seconds(seconds), units::ratio(gain), record.name()))
        };
        let estimates = listed(records.into_iter().filter_map(words));
        if !self.is_same_code {
            format!("{share}; the kernel's code has changed since, so the whole is not estimated")
        } else if self.is_overridden && self.times.is_some() {
            format!("{share}; --arg has changed the call, so the whole is not estimated")
        } else if estimates.is_empty() {
            share
        } else {
            format!("{share}; the whole would take {estimates}, estimated")
        }
    }

    pub fn json(&self, record: &Record) -> Value {
        let (times, estimate) = (self.times, self.estimate(record));
        json!({
            "folder": self.folder.to_string_lossy(),
            "call": self.call,
            "same_code": self.is_same_code,
            "calls": times.map(|own| own.calls),
            "call_seconds": times.map(|own| seconds(own.call_nanoseconds)),
            "kernel_seconds": times.map(|own| seconds(own.kernel_nanoseconds)),
            "program_seconds": times.map(|own| seconds(own.program_nanoseconds)),
            "share": times.map(|own| own.share()),
            "whole": estimate.map(|(seconds, gain)| json!({"seconds": seconds, "gain": gain, "how": How::Estimated})),
        })
    }
}
