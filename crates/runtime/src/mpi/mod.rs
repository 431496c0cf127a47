//! A kernel split over processes of MPI. Its arrays come and go as files, of which each rank touches only its own rows.

mod files;
mod launch;

pub use launch::LOCAL;

use crate::compiler::locate;
use crate::failure::Failure;
use crate::{Cache, Call, Check, Error, Job, Judge, Machine, Opener, Outcome, Program, Result, Session, Stage, Timing};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// What runs a driver, which is a job's [`Program`].
#[derive(Clone, Debug)]
pub struct Ranks {
    pub count: u32,
    pub threads: u32,
    /// The C that every rank is built from, by its files' names.
    pub sources: Vec<(&'static str, &'static str)>,
    pub parts: Vec<Program>,
}

const HELP: &str = "install Open MPI (on Debian: apt-get install openmpi-bin libopenmpi-dev)";

/// The compiler's wrapper, as `MPICC` names it.
pub fn compiler() -> Result<PathBuf> {
    find(std::env::var("MPICC").ok().filter(|name| !name.is_empty()).as_deref().unwrap_or("mpicc"))
}

fn find(name: &str) -> Result<PathBuf> {
    locate(name).ok_or_else(|| Error::Missing { what: format!("MPI's `{name}`"), help: HELP.to_owned() })
}

impl Ranks {
    /// The ranks' program in `folder`, and the libraries that it loads.
    fn build(&self, driver: &Program, cache: &Cache, folder: &Path) -> Result<(PathBuf, Vec<PathBuf>)> {
        let programs: Vec<&Program> = self.parts.iter().chain([driver]).collect();
        let workers = std::thread::available_parallelism().map_or(1, usize::from);
        let (bytes, libraries) = std::thread::scope(|scope| {
            let build = |some: &[&Program]| some.iter().map(|own| cache.build_program(own)).collect::<Vec<_>>();
            let shares = programs.chunks(programs.len().div_ceil(workers));
            let builds: Vec<_> = shares.map(|some| scope.spawn(move || build(some))).collect();
            let (bytes, panicked) = (self.rank(cache), |_| vec![Err(Error::Internal("a build panicked".to_owned()))]);
            (bytes, builds.into_iter().flat_map(|own| own.join().unwrap_or_else(panicked)).collect::<Result<Vec<_>>>())
        });
        let (path, bytes) = (folder.join("loopmill-rank"), bytes?);
        let written =
            fs::write(&path, bytes).and_then(|()| fs::set_permissions(&path, PermissionsExt::from_mode(0o700)));
        written.map_err(|cause| crate::cache::unwritable(folder, &cause))?;
        Ok((path, libraries?))
    }

    fn rank(&self, cache: &Cache) -> Result<Vec<u8>> {
        let (compiler, sources) = (compiler()?, [&self.sources[..], &[("rank.c", include_str!("rank.c"))]].concat());
        let identity = crate::Compiler::named(&compiler.to_string_lossy())?.identity();
        let key: Vec<&str> = sources.iter().map(|source| source.1).chain([&*identity]).collect();
        cache.blob(&key, || {
            let folder = cache.work_folder()?;
            let failed = |cause| crate::cache::unwritable(cache.folder(), &cause);
            sources.iter().try_for_each(|(name, text)| fs::write(folder.path().join(name), text)).map_err(failed)?;
            let build = |threads: &[&str]| {
                let mut command = loopmill_janitor::tool(&compiler);
                command.current_dir(&folder).env("TMPDIR", folder.path()).args(["-O2", "-rdynamic", "-o", "rank"]);
                command.args(sources.iter().map(|source| source.0).filter(|name| name.ends_with(".c")));
                command.args(threads).args(["-ldl", "-lm"]).output().map_err(failed)
            };
            let ran = build(&["-fopenmp"]).and_then(|ran| if ran.status.success() { Ok(ran) } else { build(&[]) })?;
            if !ran.status.success() {
                crate::hindrance::check("MPI's compiler", &ran, folder.path())?;
                let said = String::from_utf8_lossy(&ran.stderr);
                let what = format!(
                    "a working `{}` (it says: {})",
                    compiler.display(),
                    said.lines().take(5).collect::<Vec<_>>().join("\n")
                );
                return Err(Error::Missing { what, help: HELP.to_owned() });
            }
            fs::read(folder.path().join("rank")).map_err(failed)
        })
    }
}

impl Job<'_> {
    /// As [`run`](Self::run). Only the judge and the outputs bring the whole arrays into one process.
    pub fn run_on_ranks(
        &self,
        ranks: &Ranks,
        driver: &Program,
        judge: Option<&Judge>,
        progress: &mut dyn FnMut(Stage),
    ) -> Result<Outcome> {
        self.validate()?;
        let (launcher, folder, start) = (launch::Launcher::find()?, self.cache.work_folder()?, Instant::now());
        progress(Stage::Building);
        let (rank, libraries) = ranks.build(driver, self.cache, folder.path())?;
        let build_seconds = start.elapsed().as_secs_f64();
        progress(Stage::Filling);
        files::write_inputs(self.inputs, folder.path())?;
        let (needs_results, stage) = (judge.is_some() || !self.outputs.is_empty(), Stage::Running { run: 1, of: 1 });
        progress(stage);
        let order = launch::Order { ranks, rank: &rank, libraries: &libraries, folder: folder.path(), needs_results };
        let (seconds, peak) = launcher.run(&order, &Failure { job: self, program: Some(driver), stage })?;
        let timed = Outcome {
            seconds,
            transfer_seconds: None,
            counts: None,
            joules: None,
            build_seconds,
            check: Check::Skipped,
            reference_seconds: None,
            rank_bytes: Some(peak),
        };
        if !needs_results {
            return Ok(timed);
        }
        let collecting = Job { repeat: 1, meter: false, ..self.clone() };
        let judged = collecting.run(&Results(folder.path().to_owned()), driver, judge, progress)?;
        Ok(Outcome { check: judged.check, reference_seconds: judged.reference_seconds, ..timed })
    }
}

/// Stands for the ranks once they are done: its run reads what they have left in this folder.
struct Results(PathBuf);

impl Machine for Results {
    fn prepare(&self, _: &Program, _: &Cache) -> Result<Opener> {
        let folder = self.0.clone();
        Ok(Box::new(move || Ok(Box::new(Self(folder)))))
    }
}

impl Session for Results {
    fn run(&mut self, call: &mut Call) -> Result<Timing> {
        files::read_results(call, &self.0).map(|()| Timing { seconds: 0.0, transfer_seconds: None, counts: None })
    }

    fn joules(&mut self, _: &mut Call) -> Result<Option<f64>> {
        Ok(None)
    }
}
