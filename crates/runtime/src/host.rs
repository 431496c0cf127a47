//! The CPU that Loopmill runs on.

use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{BufRead, BufReader};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    /// The hardware threads that this process may use.
    pub cores: usize,
    pub vector_bytes: usize,
    /// The size of one cache of each level (data, for the first), where the system tells.
    pub l1_bytes: Option<u64>,
    pub l2_bytes: Option<u64>,
    pub l3_bytes: Option<u64>,
    pub memory_bytes: u64,
}

impl Host {
    pub fn detect() -> Self {
        let name = first_processor().into_iter().find(|(key, _)| key == "model name");
        Self {
            name: name.map_or_else(|| format!("{} CPU", std::env::consts::ARCH), |(_, name)| name),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            vector_bytes: vector_bytes(),
            l1_bytes: cache_bytes("1"),
            l2_bytes: cache_bytes("2"),
            l3_bytes: cache_bytes("3"),
            memory_bytes: crate::memory::total_memory(),
        }
    }
}

/// All that decides what `-march=native` means here.
pub(crate) fn cpu_identity() -> String {
    const KEYS: [&str; 8] =
        ["vendor_id", "cpu family", "model", "model name", "flags", "Features", "CPU implementer", "CPU part"];
    let mut entries = first_processor();
    entries.retain(|(key, _)| KEYS.contains(&key.as_str()));
    format!("{} {} {entries:?}", std::env::consts::ARCH, vector_bytes())
}

/// Only the first is read, as the system takes its time over each.
fn first_processor() -> Vec<(String, String)> {
    let Ok(file) = File::open("/proc/cpuinfo") else { return Vec::new() };
    let entry = |line: String| line.split_once(':').map(|(key, value)| (key.trim().into(), value.trim().into()));
    BufReader::new(file).lines().map_while(Result::ok).map_while(entry).collect()
}

fn vector_bytes() -> usize {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        return 64;
    } else if is_x86_feature_detected!("avx2") {
        return 32;
    }
    16
}

fn cache_bytes(level: &str) -> Option<u64> {
    (0..8).find_map(|index| {
        let read =
            |name| std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/{name}")).ok();
        if read("level")?.trim() != level || read("type")?.trim() == "Instruction" {
            return None;
        }
        read("size")?.trim().strip_suffix('K')?.parse::<u64>().ok()?.checked_mul(1024)
    })
}
