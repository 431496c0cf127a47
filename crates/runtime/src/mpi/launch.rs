//! Starts the ranks, and finds out how they ended.

use super::{Ranks, find};
use crate::cache::unwritable;
use crate::failure::Failure;
use crate::{Error, Result};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, thread};

const GLANCE: Duration = Duration::from_millis(10);
/// What the launcher gets to end its ranks.
const GRACE: Duration = Duration::from_secs(3);

/// For Open MPI on this machine alone: as root too, with more ranks than cores, threads unbound, and no network.
pub const LOCAL: [(&str, &str); 9] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
    ("PRTE_MCA_hwloc_default_binding_policy", "none"),
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_MCA_oob_tcp_if_include", "lo"),
];
/// Its own files go to our folder, which is removed however the run ends.
const FOLDERS: [&str; 2] = ["OMPI_MCA_orte_tmpdir_base", "OMPI_MCA_btl_vader_backing_directory"];

pub(super) struct Launcher {
    program: PathBuf,
    /// Those of `MPIRUN`; `None` where the user has not set that.
    arguments: Option<Vec<String>>,
}

pub(super) struct Order<'a> {
    pub ranks: &'a Ranks,
    pub rank: &'a Path,
    pub libraries: &'a [PathBuf],
    pub folder: &'a Path,
    pub needs_results: bool,
}

impl Launcher {
    pub fn find() -> Result<Self> {
        let command = env::var("MPIRUN").unwrap_or_default();
        let mut words = command.split_whitespace();
        match words.next() {
            Some(program) => Ok(Self { program: find(program)?, arguments: Some(words.map(String::from).collect()) }),
            None => Ok(Self { program: find("mpirun")?, arguments: None }),
        }
    }

    /// The best run's seconds, and the most bytes that a rank has held.
    pub fn run(&self, order: &Order, failure: &Failure) -> Result<(f64, u64)> {
        let Order { ranks, folder, .. } = order;
        let log = File::create(folder.join("log")).and_then(|log| Ok((log.try_clone()?, log)));
        let (output, errors) = log.map_err(|cause| unwritable(folder, &cause))?;
        let mut command = loopmill_janitor::tool(&self.program);
        command.args(self.arguments.iter().flatten()).arg("-n").arg(ranks.count.to_string()).args([order.rank, folder]);
        command.args([ranks.threads, failure.job.repeat.max(1), order.needs_results.into()].map(|own| own.to_string()));
        if self.arguments.is_none() {
            command.envs(LOCAL.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
            command.envs(FOLDERS.map(|name| (name, folder)));
        }
        let stopped = |cause: String| Error::Stopped { tool: "a rank".to_owned(), cause };
        let mut child = command
            .args(order.libraries)
            .stdout(output)
            .stderr(errors)
            .spawn()
            .map_err(|why| stopped(why.to_string()))?;
        let Some(status) = watch(&mut child, &folder.join("ticks"), failure.job.timeout) else {
            return Err(failure.timeout());
        };
        let read = |name| String::from_utf8_lossy(&fs::read(folder.join(name)).unwrap_or_default()).into_owned();
        if let Some((site, detail)) = read("fault").lines().next().and_then(|line| line.split_once(' '))
            && let Some((site, detail)) = site.parse().ok().zip(detail.parse().ok())
        {
            return Err(failure.fault(site, detail));
        }
        let done = read("done");
        match done.split_whitespace().collect::<Vec<_>>()[..] {
            [seconds, bytes, count] if status.success() && count == ranks.count.to_string() => {
                seconds.parse().ok().zip(bytes.parse().ok()).ok_or_else(|| stopped(done.clone()))
            }
            [_, ..] if status.success() => Err(Error::Missing {
                what: "a launcher of the same MPI as the compiler".to_owned(),
                help: "name the two in the environment variables MPIRUN and MPICC".to_owned(),
            }),
            _ => Err(stopped(cause(&read("error"), &read("log")).unwrap_or_else(|| status.to_string()))),
        }
    }
}

/// A rank's own words, or else the launcher's most telling line.
fn cause(error: &str, log: &str) -> Option<String> {
    let mut lines = log.lines().filter(|line| line.chars().any(char::is_alphabetic));
    let telling = lines.clone().find(|line| line.contains("signal"));
    error.lines().next().or(telling).or_else(|| lines.next()).map(|line| line.trim().trim_end_matches('.').to_owned())
}

/// `None` if a run took longer than `timeout`. One is under way while the file `ticks` has an odd length.
fn watch(child: &mut Child, ticks: &Path, timeout: Option<Duration>) -> Option<ExitStatus> {
    let Some(timeout) = timeout else { return child.wait().ok() };
    let (mut seen, mut since) = (0, Instant::now());
    while seen % 2 == 0 || since.elapsed() < timeout {
        if let Some(status) = child.try_wait().ok()? {
            return Some(status);
        }
        thread::sleep(GLANCE);
        let count = fs::metadata(ticks).map_or(0, |file| file.len());
        if count != seen {
            (seen, since) = (count, Instant::now());
        }
    }
    // SAFETY: the id is that of our child, which has not been waited for.
    unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGTERM) };
    let asked = Instant::now();
    while child.try_wait().ok()?.is_none() && asked.elapsed() < GRACE {
        thread::sleep(GLANCE);
    }
    let _ = child.kill().and_then(|()| child.wait());
    None
}
