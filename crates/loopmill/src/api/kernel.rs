use super::deep::{Deep, deeply};
use super::{Error, Options, Plan};
use crate::cli::{Emit, Emitted, KernelOptions};
use crate::error;
use crate::problem::{Problem, Translated};
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use tempfile::TempDir;

/// A C function that Loopmill has accepted. Clones are cheap.
#[derive(Clone)]
pub struct Kernel(Arc<Deep<Compiled>>);

struct Compiled {
    source: KernelOptions,
    translated: Translated,
    /// It holds C that was given as text.
    folder: Option<TempDir>,
}

/// What [`Kernel::emit`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// A library for CPUs, with the function's name and signature, for any size.
    C,
    /// The same for NVIDIA's GPUs.
    Cuda,
    /// C that splits the grid over the ranks of MPI.
    Mpi,
    /// A library that runs the kernel on a device of OpenCL.
    OpenCl,
    /// A circuit, with its test bench.
    Verilog,
    /// Source for Intel's FPGA compiler, with a host library.
    IntelOpenCl,
    /// Source for Vitis HLS, with a host library.
    VitisHls,
    /// A stand-in that saves one call's arguments from inside a program.
    Capture,
}

impl Kernel {
    pub(super) fn new(source: KernelOptions, folder: Option<TempDir>) -> error::Result<Self> {
        let translated = Translated::of(&source, false)?;
        Ok(Self(Arc::new(Deep::new(Compiled { source, translated, folder }))))
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.0.translated.unit.kernel.name
    }

    /// The files and headers that it was read from, but for the system's: those that a build script should watch.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let is_temporary = |path: &Path| self.0.folder.as_ref().is_some_and(|own| path.starts_with(own));
        self.0.translated.unit.kernel.files.iter().map(AsRef::as_ref).filter(move |path| !is_temporary(path))
    }

    /// Chooses how to run it on one device, at the sizes of `options`. Nothing is built or run.
    ///
    /// # Errors
    /// If a scalar has no value, an array's size is unknown, the device is unknown or too small, or a choice is illegal.
    pub fn plan(&self, options: &Options) -> Result<Plan, Error> {
        deeply(|| {
            let problem = Problem::new(self.0.translated.clone(), &options.on(&self.0.source)?)?;
            Plan::new(self.clone(), problem, options)
        })
    }

    /// Writes a folder that stands without Loopmill, as `loopmill emit` does. It has a `Makefile`, and `make check`
    /// there compares it with the C. The scalars of `options` guide the plan. The C is read anew.
    ///
    /// In a `build.rs`, this builds a C kernel into a Rust program:
    ///
    /// ```no_run
    /// use loopmill::{Options, Source, Target};
    /// use std::{env, path::PathBuf, process::Command};
    ///
    /// let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or("no OUT_DIR")?).join("heat");
    /// let kernel = Source::file("heat.c").compile()?;
    /// kernel.emit(Target::C, &Options::new().exact(true), &folder)?;
    /// if !Command::new("make").arg("libheat.a").current_dir(&folder).status()?.success() {
    ///     return Err("the kernel's library could not be built".into());
    /// }
    /// kernel.files().for_each(|file| println!("cargo::rerun-if-changed={}", file.display()));
    /// println!("cargo::rustc-link-search=native={}", folder.display());
    /// println!("cargo::rustc-link-lib=static=heat");
    /// println!("cargo::rustc-link-lib=gomp");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`plan`](Self::plan); also if the target cannot take the kernel, or `folder` holds files that Loopmill did
    /// not write.
    pub fn emit(&self, target: Target, options: &Options, folder: impl AsRef<Path>) -> Result<(), Error> {
        let target = match target {
            Target::C => Emitted::C,
            Target::Cuda => Emitted::Cuda,
            Target::Mpi => Emitted::Mpi,
            Target::OpenCl => Emitted::Opencl,
            Target::Verilog => Emitted::Verilog,
            Target::IntelOpenCl => Emitted::IntelOpencl,
            Target::VitisHls => Emitted::VitisHls,
            Target::Capture => Emitted::Capture,
        };
        let folder = folder.as_ref().to_owned();
        deeply(|| {
            if folder.as_os_str().is_empty() {
                return Err(error::Error::new(
                    error::Status::Usage,
                    "the folder has no name",
                    "name a new or empty one",
                ));
            }
            let emit = Emit { target, device: options.device.clone(), folder, kernel: options.on(&self.0.source)? };
            crate::commands::emit::emit(&emit)?.failure.map_or(Ok(()), Err)
        })
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel").field("name", &self.name()).finish_non_exhaustive()
    }
}
