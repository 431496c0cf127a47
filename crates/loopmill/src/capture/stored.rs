//! The files of a capture. The stand-in's `save.h` writes them.

use crate::error::{Error, Result, Status};
use loopmill_device::Mistake;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use toml::Spanned;

pub const FORMAT: u32 = 1;
const ANEW: &str =
    "run the program with the stand-in of `loopmill emit --target capture`, and name the folder that it saves";

/// Read first, since a later format may have any other keys.
#[derive(Deserialize)]
struct Header {
    format: Spanned<u32>,
}

/// `capture.toml`.
#[derive(Deserialize)]
pub struct Stored {
    pub kernel: String,
    pub fingerprint: String,
    /// Counted from 1.
    pub call: u64,
    /// As after `--arg`.
    pub scalars: BTreeMap<String, String>,
    pub arrays: BTreeMap<String, StoredArray>,
}

#[derive(Deserialize)]
pub struct StoredArray {
    file: PathBuf,
    crc32: u32,
}

/// `times.toml`, which is written as the program ends. None of them holds the time that saving took.
#[derive(Clone, Copy, Deserialize)]
pub struct Times {
    pub calls: u64,
    /// Of the call that was saved.
    pub call_nanoseconds: u64,
    /// Of all calls, added up.
    pub summed_nanoseconds: u64,
    /// While some thread was in the kernel.
    pub kernel_nanoseconds: u64,
    pub program_nanoseconds: u64,
}

/// An array's name, its file, and a shape.
pub type Captured = (String, PathBuf, Vec<usize>);

impl Stored {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("capture.toml");
        let text = text_of(&path).map_err(|cause| {
            let message = format!("`{}` is no capture: cannot read {}: {cause}", folder.display(), path.display());
            let is_scalar = folder.to_string_lossy().contains('=');
            Error::new(Status::Refused, message, if is_scalar { "a single value goes after --arg" } else { ANEW })
        })?;
        let Header { format } = parsed(&text, &path)?;
        if *format.get_ref() != FORMAT {
            let message =
                format!("this is format {format}, but this version of Loopmill reads captures of format {FORMAT}");
            return Err(Error::of_mistake(Mistake::at(&text, format.span().start, message), &path, ANEW));
        }
        parsed(&text, &path)
    }

    /// Each with its file's shape.
    pub fn intact_arrays(&self, folder: &Path) -> Result<Vec<Captured>> {
        let intact = |(name, array): (&String, &StoredArray)| {
            let path = folder.join(&array.file);
            let shape = loopmill_data::inspect(&path).map_err(|error| damaged(folder, &error.message))?.shape;
            match crc32(&path) {
                Ok(sum) if sum == array.crc32 => Ok((name.clone(), path, shape)),
                Ok(_) => Err(damaged(folder, &format!("{} has changed since it was saved", path.display()))),
                Err(cause) => Err(damaged(folder, &format!("cannot read {}: {cause}", path.display()))),
            }
        };
        self.arrays.iter().map(intact).collect()
    }
}

/// `None` if the program has not come to its end.
pub fn times(folder: &Path) -> Result<Option<Times>> {
    let path = folder.join("times.toml");
    let times: Times = match text_of(&path) {
        Ok(text) => parsed(&text, &path)?,
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(cause) => return Err(damaged(folder, &format!("cannot read {}: {cause}", path.display()))),
    };
    let Times { call_nanoseconds: call, kernel_nanoseconds: kernel, .. } = times;
    if times.calls == 0 || call > kernel || kernel > times.summed_nanoseconds.min(times.program_nanoseconds) {
        return Err(damaged(folder, &format!("the figures of {} contradict each other", path.display())));
    }
    Ok(Some(times))
}

fn damaged(folder: &Path, problem: &str) -> Error {
    Error::new(Status::Refused, format!("the capture `{}` is damaged: {problem}", folder.display()), ANEW)
}

fn text_of(path: &Path) -> io::Result<String> {
    if fs::metadata(path)?.is_file() { fs::read_to_string(path) } else { Err(io::Error::other("it is not a file")) }
}

fn parsed<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let error = Error::of_mistake(Mistake::of(text, &error), path, ANEW);
        Error { message: format!("the capture is damaged: {}", error.message), ..error }
    })
}

fn crc32(path: &Path) -> io::Result<u32> {
    let (mut file, mut sum) = (BufReader::with_capacity(1 << 18, File::open(path)?), crc32fast::Hasher::new());
    while let bytes @ [_, ..] = file.fill_buf()? {
        sum.update(bytes);
        let count = bytes.len();
        file.consume(count);
    }
    Ok(sum.finalize())
}
