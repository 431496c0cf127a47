//! The user's kernel and arguments, and the way from them to an analysis.

use crate::capture::{self, Replayed};
use crate::cli::{KernelOptions, TargetName};
use crate::draft::check_apart;
use crate::error::{Error, Result, Status};
use crate::report::{Sources, listed};
use crate::saved::{self, SavedPlan};
use crate::suite::{self, Application};
use crate::target::Target;
use loopmill_analysis::Analysis;
use loopmill_front::{LAUNCH_HEADER, Launch, OpenCl, StandIn, Unit};
use loopmill_ir::{Diagnostic, Kernel};
use loopmill_plan::Settings;
use loopmill_runtime::{Arguments, Binding, Cache, Compiler, DefaultArg, Harness, Inputs};
use std::path::{Path, PathBuf};
use std::time::Instant;

pub struct Problem {
    /// As the front end gave it.
    pub kernel: Kernel,
    /// The user's own C, and the same in higher precision.
    pub reference: Harness,
    pub wide: Harness,
    /// The first of those, where it must be one text.
    pub standalone: Harness,
    /// If it has OpenCL C.
    pub opencl: Option<OpenCl>,
    pub library: Option<loopmill_front::Library>,
    pub state: loopmill_front::State,
    pub cache: Cache,
    /// Tells this kernel from others, for saved plans.
    pub fingerprint: String,
    /// The scalars that a circuit may have built in.
    pub fixed: Vec<String>,
    application: Option<&'static Application>,
    /// The choices of `--set`.
    settings: Settings,
    /// With those on top of its own.
    saved: Option<SavedPlan>,
    threads: Option<u32>,
    arguments: Arguments,
    replayed: Option<Replayed>,
    pub check_data: bool,
    front_seconds: f64,
}

/// A problem at some sizes.
pub struct Instance {
    pub analysis: Analysis,
    pub inputs: Inputs,
    /// From the C to here.
    pub compile_seconds: f64,
    /// Under `--args`.
    pub replayed: Option<Replayed>,
}

/// The user's C after the front end, before any argument.
#[derive(Clone)]
pub struct Translated {
    pub unit: Unit,
    cache: Cache,
    seconds: f64,
}

impl Translated {
    pub fn of(options: &KernelOptions, with_stand_in: bool) -> Result<Self> {
        Self::with_cache(options, Cache::open().map_err(|error| Error::of_runtime(error, &[]))?, with_stand_in)
    }

    fn with_cache(options: &KernelOptions, cache: Cache, with_stand_in: bool) -> Result<Self> {
        // Wrong usage is told before any fault of the C.
        options.applied_to(Settings::default())?;
        let start = Instant::now();
        let unit = translate(&located(&options.kernel, &cache)?, options, &cache, with_stand_in)?;
        Ok(Self { unit, cache, seconds: start.elapsed().as_secs_f64() })
    }
}

impl Problem {
    pub fn load(options: &KernelOptions) -> Result<Self> {
        Self::new(Translated::of(options, false)?, options)
    }

    /// With the C that captures its calls.
    pub fn with_stand_in(options: &KernelOptions) -> Result<(Self, StandIn)> {
        let mut translated = Translated::of(options, true)?;
        let absent = || Error::of_runtime(loopmill_runtime::Error::Internal("no stand-in was made".to_owned()), &[]);
        let stand_in = translated.unit.stand_in.take().ok_or_else(absent)?;
        Ok((Self::new(translated, options)?, stand_in))
    }

    pub fn new(Translated { unit, cache, seconds }: Translated, options: &KernelOptions) -> Result<Self> {
        let (settings, mut saved) = (options.applied_to(Settings::default())?, options.saved.clone());
        let application = Application::named(&options.kernel);
        let Unit { kernel, defaults, essence, reference, whole, wide, opencl, library, state, .. } = unit;
        let fingerprint = saved::fingerprint(&essence);
        if let Some(saved) = &mut saved {
            saved.check_kernel(&kernel.name, &fingerprint)?;
            saved.settings = options.applied_to(saved.settings.clone())?;
        }
        check_permissions(&kernel, options).map_err(|diagnostic| Error::refused(diagnostic, &kernel.files))?;
        let is_local = |name: &String| opencl.iter().any(|own| own.local_pointers.contains(name));
        let mut arguments = Arguments {
            args: options.args.clone(),
            shapes: options.shapes.iter().filter(|(name, _)| !is_local(name)).cloned().collect(),
            defaults: defaults
                .into_iter()
                .map(|(name, value, at)| DefaultArg { name, value, span: Some(at) })
                .collect(),
            seed: options.seed,
            ..Arguments::default()
        };
        let replay = |folder| capture::replay(folder, &kernel, &fingerprint, &mut arguments);
        let replayed = options.capture.as_deref().map(replay).transpose()?;
        if let Some(application) = application {
            application.expect_files(&mut arguments);
        }
        Ok(Self {
            kernel,
            standalone: harness(whole.unwrap_or_else(|| reference.clone())),
            reference: harness(reference),
            wide: harness(wide),
            library,
            state,
            opencl,
            fingerprint,
            fixed: options.fixed.clone(),
            application,
            settings,
            saved,
            threads: options.threads,
            cache,
            arguments,
            replayed,
            check_data: !options.unchecked,
            front_seconds: seconds,
        })
    }

    /// Takes the C that is run as written from `path`, whose function must have the kernel's parameters.
    pub fn replace_reference(&mut self, path: &Path, options: &KernelOptions) -> Result<()> {
        let Unit { kernel, reference, .. } = translate(&existing(path)?, options, &self.cache, false)?;
        let parameters = |kernel: &Kernel| -> Vec<_> {
            let scalars = kernel.scalars.iter().map(|own| (own.name.clone(), kernel.values.ty(own.value)));
            let arrays = kernel.argument_arrays().into_iter().map(|id| (kernel[id].name.clone(), kernel[id].element));
            scalars.chain(arrays).collect()
        };
        if parameters(&kernel) != parameters(&self.kernel) {
            let message =
                format!("`{}` does not have the parameters of the kernel `{}`", kernel.name, self.kernel.name);
            let diagnostic = Diagnostic::new(kernel.span, message, "give them the same names, types and order");
            return Err(Error::refused(diagnostic, &kernel.files));
        }
        self.reference = harness(reference);
        Ok(())
    }

    /// For what Loopmill builds itself. At the user's sizes, but for the scalars in `changes`.
    pub fn instance(&self, changes: &[(String, i64)]) -> Result<Instance> {
        let settings = self.saved.as_ref().map_or(&self.settings, |saved| &saved.settings);
        self.instance_under(&Settings { style: None, ..settings.clone() }, changes)
    }

    pub fn instance_under(&self, settings: &Settings, changes: &[(String, i64)]) -> Result<Instance> {
        let mut arguments = self.arguments.clone();
        arguments.args.extend(changes.iter().map(|(name, value)| (name.clone(), value.to_string())));
        let binding = Binding::new(&self.kernel, &arguments).map_err(|error| self.error(error))?;
        let start = Instant::now();
        let (generates, as_written) = (settings.generates(), settings.is_threaded());
        let options = loopmill_normalise::Options { checks_data: self.check_data, generates, as_written };
        let normal = loopmill_normalise::normalise(self.kernel.clone(), binding.known.clone(), options);
        let normal = normal.map_err(|diagnostic| self.error(diagnostic))?;
        let mut inputs = binding.inputs(&normal.kernel, &normal.sizes.known).map_err(|error| self.error(error))?;
        if let Some(application) = self.application {
            application.make_inputs(&self.kernel, &mut inputs);
        }
        let analysis = loopmill_analysis::analyse(normal.kernel, normal.sizes);
        let compile_seconds = self.front_seconds + start.elapsed().as_secs_f64();
        Ok(Instance { analysis, inputs, compile_seconds, replayed: self.replayed.clone() })
    }

    /// The choices that the user forced on `target`.
    pub fn settings(&self, target: TargetName) -> Settings {
        self.settings_with(self.saved.as_ref(), target)
    }

    /// The same for one machine among several, of which a saved plan binds only its own, and a style only the FPGAs.
    pub fn settings_beside_others(&self, target: &Target) -> Settings {
        let settings = self.settings_with(self.saved.as_ref().filter(|saved| saved.is_for(target)), target.kind());
        if matches!(target, Target::Fpga(_)) || !settings.is_threaded() {
            return settings;
        }
        Settings {
            style: None,
            lanes: None,
            units: self.threads.filter(|_| target.kind() == TargetName::Cpu),
            unroll: None,
            ..settings
        }
    }

    fn settings_with(&self, saved: Option<&SavedPlan>, target: TargetName) -> Settings {
        let settings = saved.map_or(&self.settings, |saved| &saved.settings);
        let threads = self.threads.filter(|_| target == TargetName::Cpu);
        Settings { units: threads.or(settings.units), ..settings.clone() }
    }

    /// Whether the user's files ask for OpenMP. They are read as text, since `_OPENMP` may hide that from us.
    pub fn has_openmp(&self) -> bool {
        let asks = |line: &str| {
            let line: String = line.split_whitespace().collect();
            line.starts_with("#pragmaomp") || line.contains("_Pragma(\"omp") && !line.starts_with("//")
        };
        let texts = self.kernel.files.iter().filter_map(|path| std::fs::read(path).ok());
        texts.into_iter().any(|text| String::from_utf8_lossy(&text).lines().any(asks))
    }

    /// Refuses `outputs` that would overwrite the C, its data or a device's file.
    pub fn check_outputs<'a>(
        &'a self,
        outputs: &[&Option<PathBuf>],
        devices: impl IntoIterator<Item = &'a String>,
    ) -> Result<()> {
        let data = self.arguments.args.iter().filter_map(|(_, value)| value.strip_prefix('@'));
        let others = data.chain(devices.into_iter().map(String::as_str)).map(Path::new).filter(|path| path.exists());
        let captured = self.arguments.captured.iter().map(|(_, file, _)| file);
        check_apart(outputs, self.kernel.files.iter().chain(captured).map(PathBuf::as_path).chain(others))
    }

    pub fn has_shape_option(&self, array: &str) -> bool {
        self.arguments.shapes.iter().any(|(name, _)| name == array)
    }

    pub fn sources(&self) -> Sources<'_> {
        Sources::new(&self.kernel.files)
    }

    /// Whether a library of it can fall back on the user's own code.
    pub fn has_original(&self) -> bool {
        self.library.as_ref().is_some_and(|library| library.has_original)
    }

    pub fn error(&self, error: impl Into<loopmill_runtime::Error>) -> Error {
        Error::of_runtime(error.into(), &self.kernel.files)
    }
}

impl Instance {
    /// The integer scalars, by name.
    pub fn sizes(&self) -> Vec<(String, i64)> {
        let Analysis { kernel, sizes, .. } = &self.analysis;
        kernel.scalars.iter().filter_map(|param| Some((param.name.clone(), sizes.known.int(param.value)?))).collect()
    }

    /// The arrays that are used as indices, though they were filled at random.
    pub fn random_indices(&self) -> Vec<&str> {
        loopmill_runtime::random_indices(&self.analysis.kernel, &self.inputs)
    }

    pub fn random_index_words(&self) -> Option<String> {
        let names = self.random_indices();
        let (first, verb) = (names.first()?, if names.len() == 1 { "was" } else { "were" });
        Some(format!(
            "{} {verb} filled at random, from 0 to 99, but used as an index, so real data may take another time; \
             give it with --arg {first}=@FILE",
            listed(names.iter().map(|name| format!("`{name}`")))
        ))
    }

    /// `heat2d (n=512 steps=8)`.
    pub fn title(&self) -> String {
        let (name, sizes) = (&self.analysis.kernel.name, sizes_text(&self.sizes()));
        if sizes.is_empty() { name.clone() } else { format!("{name} ({sizes})") }
    }
}

pub fn sizes_text(sizes: &[(String, i64)]) -> String {
    sizes.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

pub fn unwritable(cache: &Cache, cause: &std::io::Error) -> Error {
    let message = format!("cannot write under {}: {cause}", cache.folder().display());
    Error::new(Status::Missing, message, "name another folder in the environment variable LOOPMILL_CACHE")
}

/// The file of `kernel`, which may be a name from the suite.
fn located(kernel: &Path, cache: &Cache) -> Result<PathBuf> {
    match Application::named(kernel) {
        Some(application) => application.unpack(cache.folder()).map_err(|cause| unwritable(cache, &cause)),
        None => existing(kernel),
    }
}

fn existing(path: &Path) -> Result<PathBuf> {
    let problem = match std::fs::File::open(path) {
        Ok(_) if path.is_dir() => "it is a folder".to_owned(),
        Ok(_) => return Ok(path.to_owned()),
        Err(cause) => cause.to_string(),
    };
    let help = format!("name a .c or .cl file, or one of the suite: {}", suite::names());
    Err(Error::new(Status::Refused, format!("cannot read `{}`: {problem}", path.display()), help))
}

fn translate(path: &Path, options: &KernelOptions, cache: &Cache, with_stand_in: bool) -> Result<Unit> {
    Compiler::find().map_err(|error| Error::of_runtime(error, &[]))?;
    let length = |shape: &[usize]| shape.iter().copied().fold(1, usize::saturating_mul);
    let lengths = options.shapes.iter().map(|(name, shape)| (name.clone(), length(shape))).collect();
    let launch = Launch { global: options.global.clone(), local: options.local.clone(), lengths };
    let others = options.others.iter().map(|other| existing(other)).collect::<Result<Vec<_>>>()?;
    let options = loopmill_front::Options {
        entry: options.entry.clone(),
        defines: options.defines.clone(),
        include_dirs: options.include_dirs.clone(),
        with_stand_in,
    };
    let mut unit = loopmill_front::compile_program(path, &others, &options, &launch).map_err(|error| match error {
        loopmill_front::Error::Refused { diagnostic, files } => Error::refused(diagnostic, &files),
        loopmill_front::Error::NoCompiler(why) => {
            Error::new(Status::Missing, why, "install GCC or Clang, or name a compiler in the environment variable CC")
        }
    })?;
    if unit.opencl.is_some() {
        let (folder, (name, text)) = (cache.folder().join("include"), LAUNCH_HEADER);
        suite::unpack(&folder, name, text).map_err(|cause| unwritable(cache, &cause))?;
        unit.reference.flags.extend(["-isystem".into(), folder.into()]);
    }
    Ok(unit)
}

fn harness(harness: loopmill_front::Harness) -> Harness {
    let flags = harness.flags.iter().map(|flag| flag.to_string_lossy().into_owned()).collect();
    Harness { source: harness.source, flags, fingerprint: harness.fingerprint }
}

/// `--fix` must name scalars, and `--scratch` arrays.
fn check_permissions(kernel: &Kernel, options: &KernelOptions) -> std::result::Result<(), Diagnostic> {
    let scalars: Vec<&String> = kernel.scalars.iter().map(|param| &param.name).collect();
    let arrays: Vec<&String> = kernel.argument_arrays().into_iter().map(|id| &kernel[id].name).collect();
    let permissions = [("--fix", "scalar", &options.fixed, scalars), ("--scratch", "array", &options.scratch, arrays)];
    for (option, kind, names, known) in permissions {
        if let Some(name) = names.iter().find(|name| !known.contains(name)) {
            let message = format!("{option} {name}: `{}` has no {kind} of that name", kernel.name);
            let help = match &known[..] {
                [] => format!("leave it out: the kernel has no {kind}s"),
                _ => format!("its {kind}s are {}", listed(known.iter().map(|name| format!("`{name}`")))),
            };
            return Err(Diagnostic::new(kernel.span, message, help));
        }
    }
    Ok(())
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::cli::{Cli, Command};
    use clap::Parser;

    /// For other modules' tests.
    pub fn instance_of(source: &str) -> (Problem, Instance) {
        let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
        std::fs::write(&file, source).unwrap();
        let cli = Cli::parse_from([Path::new("loopmill"), Path::new("explain"), file.path()]);
        let Command::Explain(explain) = cli.command else { unreachable!() };
        let folder = tempfile::tempdir().unwrap();
        let translated = Translated::with_cache(&explain.kernel, Cache::at(folder.path()).unwrap(), false).unwrap();
        let problem = Problem::new(translated, &explain.kernel).unwrap();
        let instance = problem.instance(&[]).unwrap();
        (problem, instance)
    }
}
