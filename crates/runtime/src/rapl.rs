//! The energy that the CPU's packages use, from Linux's `powercap` counters.

use crate::Result;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// The counters move about once a millisecond, so short kernels are repeated for this long.
const ENOUGH: Duration = Duration::from_millis(200);
/// No run starts after this, even if making inputs took most of the time.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Rapl {
    packages: Vec<Package>,
}

#[derive(Debug)]
struct Package {
    counter: PathBuf,
    /// Where the counter wraps, in microjoules.
    range: u64,
}

impl Rapl {
    /// `None` where there are no counters, or only root may read them.
    pub fn find() -> Option<Self> {
        Self::find_in(Path::new("/sys/class/powercap"))
    }

    fn find_in(root: &Path) -> Option<Self> {
        let mut packages = Vec::new();
        for zone in fs::read_dir(root).ok()?.flatten() {
            // `intel-rapl-mmio` shows the same packages again. AMD's are under Intel's name.
            let is_package = zone.file_name().to_string_lossy().starts_with("intel-rapl:")
                && fs::read_to_string(zone.path().join("name")).is_ok_and(|name| name.starts_with("package"));
            if is_package {
                let range = read_number(&zone.path().join("max_energy_range_uj"))?;
                packages.push(Package { counter: zone.path().join("energy_uj"), range });
            }
        }
        Some(Self { packages }).filter(|rapl| rapl.read().is_some_and(|counters| !counters.is_empty()))
    }

    fn read(&self) -> Option<Vec<u64>> {
        self.packages.iter().map(|package| read_number(&package.counter)).collect()
    }

    fn joules_since(&self, before: &[u64]) -> Option<f64> {
        let used = self.packages.iter().zip(before).zip(self.read()?).map(|((package, &before), now)| {
            now.checked_sub(before).unwrap_or_else(|| package.range.saturating_sub(before).saturating_add(now))
        });
        Some(used.map(|microjoules| microjoules as f64 * 1e-6).sum())
    }

    /// The mean power around the runs, times the mean of the seconds that `run` gives. `reset` is not metered.
    pub(crate) fn joules_per_run<S>(
        &self,
        state: &mut S,
        reset: impl Fn(&mut S) -> Result<()>,
        run: impl Fn(&mut S) -> f64,
    ) -> Result<Option<f64>> {
        let start = Instant::now();
        let (mut joules, mut metered, mut seconds, mut runs) = (0.0, Duration::ZERO, 0.0, 0.0);
        while runs == 0.0 || (metered < ENOUGH && start.elapsed() < PATIENCE) {
            reset(state)?;
            let Some(before) = self.read() else { return Ok(None) };
            let window = Instant::now();
            seconds += run(state);
            let Some(used) = self.joules_since(&before) else { return Ok(None) };
            (joules, metered, runs) = (joules + used, metered + window.elapsed(), runs + 1.0);
        }
        // Virtual machines show counters that stand still.
        Ok(Some(joules / metered.as_secs_f64() * seconds / runs).filter(|joules| joules.is_normal()))
    }
}

fn read_number(path: &Path) -> Option<u64> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn zone(root: &Path, folder: &str, name: &str, microjoules: u64) {
        let folder = root.join(folder);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("name"), format!("{name}\n")).unwrap();
        fs::write(folder.join("max_energy_range_uj"), "10000000\n").unwrap();
        fs::write(folder.join("energy_uj"), format!("{microjoules}\n")).unwrap();
    }

    #[test]
    fn packages_are_summed_once_across_a_wrap() {
        let root = tempfile::tempdir().unwrap();
        let set = |first, others| {
            zone(root.path(), "intel-rapl:0", "package-0", first);
            zone(root.path(), "intel-rapl:1", "package-1", others);
            zone(root.path(), "intel-rapl:0:0", "core", others);
            zone(root.path(), "intel-rapl-mmio:0", "package-0", others);
        };
        set(9_000_000, 0);
        let rapl = Rapl::find_in(root.path()).unwrap();
        let before = rapl.read().unwrap();
        set(1_000_000, 3_000_000);
        assert_eq!(rapl.joules_since(&before), Some(5.0));
    }

    #[test]
    fn short_runs_are_repeated_and_resets_are_free() {
        let root = tempfile::tempdir().unwrap();
        let spend = |total: &mut u64, microjoules| {
            *total += microjoules;
            zone(root.path(), "intel-rapl:0", "package-0", *total);
        };
        let mut total = 0;
        spend(&mut total, 0);
        let reset = |total: &mut u64| {
            spend(total, 100_000);
            Ok(())
        };
        let run = |total: &mut u64| {
            let start = Instant::now();
            std::thread::sleep(Duration::from_millis(20));
            spend(total, 1000);
            start.elapsed().as_secs_f64()
        };
        let joules = Rapl::find_in(root.path()).unwrap().joules_per_run(&mut total, reset, run).unwrap().unwrap();
        assert!((0.0005..=0.00101).contains(&joules), "{joules}");
        assert!(total > 101_000);
    }

    #[test]
    fn absent_unreadable_or_still_counters_give_nothing() {
        let root = tempfile::tempdir().unwrap();
        assert!(Rapl::find_in(root.path()).is_none());
        zone(root.path(), "intel-rapl:0", "package-0", 7);
        let still = Rapl::find_in(root.path()).unwrap();
        assert_eq!(still.joules_per_run(&mut (), |()| Ok(()), |()| 1.0), Ok(None));
        fs::remove_file(root.path().join("intel-rapl:0/energy_uj")).unwrap();
        assert!(Rapl::find_in(root.path()).is_none());
    }
}
