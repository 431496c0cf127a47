//! The system's C compiler, and the flags for each kind of build.

use crate::{Error, Program, Result};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const NATIVE: &str =
    if cfg!(any(target_arch = "aarch64", target_arch = "arm")) { "-mcpu=native" } else { "-march=native" };
/// The user's functions call each other as they would in a program, even where the C library has one of that name.
const OWN_SYMBOLS: [&str; 2] = ["-fno-semantic-interposition", "-Wl,-Bsymbolic"];
/// GCC 12 drops a double's rounding to float and back when it puts straight code in vectors.
const KEEP_ROUNDINGS: &str = "-fno-tree-slp-vectorize";
/// In the vectors of an outer loop it also reorders stores to one cell, so the judge gets no vectors at all.
const AS_WRITTEN: &str = "-fno-tree-vectorize";

/// How to build a shared object.
#[derive(Clone, Debug)]
pub(crate) struct Recipe<'a> {
    pub source: &'a str,
    pub flags: Vec<&'a str>,
    /// Left out where the compiler does not take them.
    pub optional_flags: Vec<&'a str>,
    /// Stands for all else that the result depends on, such as included files.
    pub fingerprint: &'a str,
}

/// C that exports `loopmill_reference`, which calls the user's own function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Harness {
    pub source: String,
    pub flags: Vec<String>,
    /// Changes whenever a file that `source` includes does.
    pub fingerprint: String,
}

/// How the user's own C is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlainBuild {
    /// `-O2 -ffp-contract=off`: the meaning of the kernel.
    Reference,
    /// `-O3 -march=native`: the speed to beat.
    Baseline,
    /// That with `-ffast-math -fopenmp`, for C that has its own pragmas.
    OpenMp,
}

impl<'a> Recipe<'a> {
    pub fn for_program(program: &'a Program) -> Self {
        let contract = if program.exact { "-ffp-contract=off" } else { "-ffp-contract=fast" };
        let mut flags =
            vec!["-O2", "-fwrapv", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing", contract];
        // Tuning for one compiler or processor must not stop the build on another.
        let (tuning, needed): (Vec<_>, Vec<_>) = program
            .flags
            .iter()
            .map(String::as_str)
            .partition(|flag| ["-m", "-f", "--param"].iter().any(|own| flag.starts_with(own)));
        flags.extend(needed);
        let optional_flags = [NATIVE, "-fopenmp", KEEP_ROUNDINGS].into_iter().chain(tuning).collect();
        Self { source: &program.source, flags, optional_flags, fingerprint: "" }
    }

    pub fn for_harness(harness: &'a Harness, build: PlainBuild) -> Self {
        let (mut flags, mut optional_flags) = match build {
            PlainBuild::Reference => (vec!["-O2", "-ffp-contract=off"], vec![AS_WRITTEN]),
            PlainBuild::OpenMp => (vec!["-O3", "-ffast-math", "-fopenmp"], vec![NATIVE]),
            PlainBuild::Baseline => (vec!["-O3"], vec![NATIVE]),
        };
        flags.extend(harness.flags.iter().map(String::as_str));
        optional_flags.extend(OWN_SYMBOLS);
        Self { source: &harness.source, flags, optional_flags, fingerprint: &harness.fingerprint }
    }
}

/// The compiler's complaint about a source.
pub(crate) struct Rejection(pub String);

#[derive(Clone, Debug)]
pub struct Compiler {
    program: PathBuf,
    arguments: Vec<String>,
}

impl Compiler {
    /// `$CC`, else `cc`.
    pub fn find() -> Result<Self> {
        Self::named(env::var("CC").ok().as_deref().filter(|command| !command.trim().is_empty()).unwrap_or("cc"))
    }

    /// `command` is a program, perhaps with arguments: `ccache gcc`.
    pub fn named(command: &str) -> Result<Self> {
        if let Some(program) = locate(command) {
            return Ok(Self { program, arguments: Vec::new() });
        }
        let mut words = command.split_whitespace();
        let program = words.next().and_then(locate).ok_or_else(|| missing(command))?;
        Ok(Self { program, arguments: words.map(str::to_owned).collect() })
    }

    pub fn path(&self) -> &Path {
        &self.program
    }

    /// The first line of `--version`.
    pub fn version(&self) -> Option<String> {
        let output = self.command().arg("--version").output().ok()?;
        String::from_utf8_lossy(&output.stdout).lines().next().map(str::to_owned)
    }

    /// Without OpenMP, kernels run on one core.
    pub fn has_openmp(&self) -> bool {
        let folder = tempfile::tempdir().inspect(|own| loopmill_janitor::note(own.path()));
        folder.is_ok_and(|folder| self.takes("-fopenmp", folder.path()) == Ok(true))
    }

    /// The harness with the user's files in it.
    pub fn preprocess(&self, harness: &Harness) -> Result<String> {
        let source = tempfile::Builder::new().suffix(".c").tempfile().inspect(|own| loopmill_janitor::note(own.path()));
        let source = source.and_then(|file| fs::write(&file, &harness.source).map(|()| file));
        let source = source.map_err(|cause| crate::cache::unwritable(&env::temp_dir(), &cause))?;
        let ran = self.command().args(["-E", "-P"]).args(&harness.flags).arg(source.path()).output();
        let ran = ran.map_err(|_| missing(&self.program.to_string_lossy()))?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        if ran.status.success() { Ok(text(&ran.stdout)) } else { Err(Error::Internal(text(&ran.stderr))) }
    }

    /// Changes when the compiler does, and is found without starting it.
    pub(crate) fn identity(&self) -> String {
        let programs = self.arguments.iter().filter_map(|word| locate(word)).chain([self.program.clone()]);
        let stamp = |path: PathBuf| {
            let stamp = fs::metadata(&path).ok().map(|file| (file.len(), file.mtime(), file.mtime_nsec()));
            (fs::canonicalize(&path).unwrap_or(path), stamp)
        };
        format!("{:?} {:?}", programs.map(stamp).collect::<Vec<_>>(), self.arguments)
    }

    /// The bytes of the shared object. `folder` is for working files.
    pub(crate) fn build(&self, recipe: &Recipe, folder: &Path) -> Result<std::result::Result<Vec<u8>, Rejection>> {
        let attempt = |optional: &[&str]| self.compile(recipe.source, &[&recipe.flags, optional].concat(), folder);
        let first = attempt(&recipe.optional_flags)?;
        if first.is_ok() {
            return Ok(first);
        }
        let mut taken = Vec::new();
        for &flag in &recipe.optional_flags {
            taken.extend(self.takes(flag, folder)?.then_some(flag));
        }
        if taken.len() == recipe.optional_flags.len() { Ok(first) } else { attempt(&taken) }
    }

    fn takes(&self, flag: &str, folder: &Path) -> Result<bool> {
        // A compiler may know OpenMP and lack its library.
        const PROBE: &str = "#ifdef _OPENMP\n#include <omp.h>\n#endif\nint probe(void) { return 0; }\n";
        Ok(self.compile(PROBE, &[flag], folder)?.is_ok())
    }

    fn compile(&self, source: &str, flags: &[&str], folder: &Path) -> Result<std::result::Result<Vec<u8>, Rejection>> {
        let failed = |cause| crate::cache::unwritable(folder, &cause);
        let (input, output) = (folder.join("loopmill-build.c"), folder.join("loopmill-build.so"));
        fs::write(&input, source).map_err(failed)?;
        let mut command = self.command();
        command.args(["-fPIC", "-shared", "-o"]).args([&output, &input]).args(flags).arg("-lm");
        command.env("TMPDIR", folder).env("LC_ALL", "C");
        let ran = command.output().map_err(|_| missing(&self.program.to_string_lossy()))?;
        if ran.status.success() {
            return fs::read(&output).map(Ok).map_err(failed);
        }
        crate::hindrance::check("the C compiler", &ran, folder)?;
        let complaint = String::from_utf8_lossy(&ran.stderr);
        let errors: Vec<_> = complaint.lines().filter(|line| line.contains("error")).take(5).collect();
        let lines = if errors.is_empty() { complaint.lines().take(5).collect() } else { errors };
        Ok(Err(Rejection(if lines.is_empty() { ran.status.to_string() } else { lines.join("\n") })))
    }

    fn command(&self) -> Command {
        let mut command = loopmill_janitor::tool(&self.program);
        command.args(&self.arguments);
        command
    }
}

fn missing(command: &str) -> Error {
    Error::Missing {
        what: format!("the C compiler `{command}`"),
        help: "install GCC or Clang, or name a compiler in the environment variable CC".to_owned(),
    }
}

pub(crate) fn locate(name: &str) -> Option<PathBuf> {
    let runnable =
        |path: &PathBuf| fs::metadata(path).is_ok_and(|f| f.is_file() && f.permissions().mode() & 0o111 != 0);
    if name.contains('/') {
        return Some(PathBuf::from(name)).filter(runnable);
    }
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(runnable)
}
