//! This CPU's time on several nodes like it.

use crate::cli::Compare;
use crate::error::Result;
use crate::record::Record;
use crate::report::{Table, units};
use loopmill_device::Cpu;
use loopmill_model::mpi::{Link, Scaled, scaling};
use loopmill_plan::Settings;
use serde_json::{Value, json};

pub struct Nodes {
    /// For 1, 2, 4 and so on, up to the number that was asked for.
    rows: Vec<Scaled>,
    link: Link,
}

impl Nodes {
    /// `record` is the run on one node, which is `cpu`.
    pub fn of(options: &Compare, most: u32, record: &Record, cpu: &Cpu, settings: &Settings) -> Result<Self> {
        let analysis = &record.instance.analysis;
        let outline = crate::mpi::outline(analysis, cpu, settings)?;
        let link = Link { latency_seconds: options.link_latency * 1e-6, bytes_a_second: options.link_bandwidth * 1e9 };
        let counted = record.estimate.filter(|_| analysis.work.uncertain).map(|own| own.seconds);
        let laps = counted.map_or(1.0, |counted| (record.seconds / counted).max(1.0));
        let counts = (0..32).map(|power| 1 << power).take_while(|&nodes| nodes < most).chain([most]);
        Ok(Self { rows: counts.map(|nodes| scaling(&outline, record.seconds, laps, link, nodes)).collect(), link })
    }

    fn gain(&self, row: &Scaled) -> f64 {
        self.rows[0].seconds / row.seconds
    }

    pub fn table(&self) -> (String, Table) {
        let header =
            [">nodes", ">time", ">gain", ">efficiency", ">waiting", ">repeated", ">halo rows", ">memory a node", "how"];
        let mut table = Table::with_header(&header);
        for row in &self.rows {
            let share = |part: f64| format!("{:.0}%", 100.0 * part);
            table.row([
                row.nodes.to_string(),
                units::seconds(row.seconds),
                units::ratio(self.gain(row)),
                share(self.gain(row) / f64::from(row.nodes)),
                share(row.waiting_seconds / row.seconds),
                share(row.repeated_seconds / row.seconds),
                row.halo_rows.to_string(),
                units::bytes(row.node_bytes),
                how(row).to_owned(),
            ]);
        }
        let (latency, rate) = (units::seconds(self.link.latency_seconds), units::bytes(self.link.bytes_a_second));
        (format!("Nodes like this CPU, on a link of {latency} and {rate}/s"), table)
    }

    pub fn json(&self) -> Value {
        let row = |row: &Scaled| {
            let mut own = json!(row);
            (own["gain"], own["how"]) = (json!(self.gain(row)), json!(how(row)));
            own
        };
        json!({
            "latency_seconds": self.link.latency_seconds,
            "bandwidth_gbs": self.link.bytes_a_second / 1e9,
            "rows": self.rows.iter().map(row).collect::<Value>(),
        })
    }
}

fn how(row: &Scaled) -> &'static str {
    if row.nodes == 1 { "measured" } else { "estimated" }
}
