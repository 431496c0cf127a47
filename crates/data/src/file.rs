//! Reading and writing arrays, in whichever format a file has.

use crate::error::Result;
use crate::{Array, Error, Native, npy, picture, text};
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

const BUFFER_BYTES: usize = 1 << 16;

/// How the numbers in a file are arranged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Text has two axes if it is a table, and one if it is a single row or column.
    pub shape: Vec<usize>,
    pub is_text: bool,
    /// Every line is like `12,5`. That was read as two columns, but could be one number.
    pub commas_may_be_decimal: bool,
    /// Its format, if it is neither `.npy` nor plain numbers.
    pub native: Option<Native>,
}

impl Layout {
    /// Of something that knows its own shape.
    pub fn of(shape: Vec<usize>) -> Self {
        Self { shape, is_text: false, commas_may_be_decimal: false, native: None }
    }
}

/// The formats that can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Npy,
    Csv,
    Png,
}

impl Format {
    /// By the name's ending.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "npy" => Some(Self::Npy),
            "csv" => Some(Self::Csv),
            "png" => Some(Self::Png),
            _ => None,
        }
    }

    /// As [`of`](Self::of), and tries whether the file could be written, without touching it.
    pub fn for_output(path: &Path) -> Result<Self> {
        let format = Self::required(path)?;
        draft_for(path).map_err(|cause| Error::unwritable(path, cause))?;
        Ok(format)
    }

    fn required(path: &Path) -> Result<Self> {
        let unknown = || Error::in_file(path, "the name does not tell the format", "end it in .npy, .csv or .png");
        Self::of(path).ok_or_else(unknown)
    }
}

/// The layout of a file. Text is read to its end, and refused if any of it is not numbers.
pub fn inspect(path: &Path) -> Result<Layout> {
    inspect_as(path, None)
}

/// The same, where the file may well have the `expected` format.
pub fn inspect_as(path: &Path, expected: Option<Native>) -> Result<Layout> {
    let mut file = match open(path)? {
        Input::Npy(_) if matches!(expected, Some(Native::Mesh(_))) => {
            return Err(Error::in_file(path, "an .npy file holds no whole mesh", "give each array a file of its own"));
        }
        Input::Npy(mut file) => return Ok(Layout::of(npy::Header::read(&mut file, path)?.shape)),
        Input::Text(file) => file,
    };
    let native = |format: Native| Ok(Layout { native: Some(format), ..Layout::of(format.parse(path)?.shape) });
    let shown = Native::by_content(file.fill_buf().map_err(|cause| Error::unreadable(path, cause))?);
    match (expected, shown) {
        // These two may look like any table.
        (Some(format @ Native::Mesh(_)), _) => native(format),
        (Some(Native::Labelled), _) if Format::of(path) != Some(Format::Csv) => native(Native::Labelled),
        (Some(Native::Labelled), _) => text::inspect(file, path),
        (_, Some(format)) => native(format),
        _ => text::inspect(file, path).or_else(|error| expected.or(Native::by_name(path)).map_or(Err(error), native)),
    }
}

impl Array {
    /// Fills the array from a file that holds as many numbers, in row-major order.
    pub fn read(&mut self, path: &Path) -> Result<()> {
        match open(path)? {
            Input::Npy(file) => npy::read(file, path, self),
            Input::Text(file) => text::read(file, path, self),
        }
    }

    /// Fills the array, seen as one of `shape`, from an `.npy` file with as many axes that may each be shorter. What
    /// lies beyond them becomes zero.
    pub fn read_padded(&mut self, path: &Path, shape: &[usize]) -> Result<()> {
        if count(shape) != self.len() {
            return Err(wrong_count(path, count(shape), self));
        }
        match open(path)? {
            Input::Npy(file) => npy::read_padded(file, path, self, shape),
            Input::Text(_) => Err(Error::in_file(path, "not an .npy file", "save it with `numpy.save`")),
        }
    }

    /// Writes the array as one of `shape`, which must have as many elements. The file appears whole or not at all.
    pub fn write(&self, path: &Path, shape: &[usize]) -> Result<()> {
        let format = Format::required(path)?;
        if count(shape) != self.len() {
            return Err(wrong_count(path, count(shape), self));
        }
        if format == Format::Png && self.is_empty() {
            return Err(Error::in_file(path, "an array without elements has no picture", "write it as .npy"));
        }
        let write = || {
            let (draft, target) = draft_for(path)?;
            let mut out = BufWriter::with_capacity(BUFFER_BYTES, draft.as_file());
            match format {
                Format::Npy => npy::write(self, shape, &mut out)?,
                Format::Csv => text::write_csv(self, shape, &mut out)?,
                Format::Png => picture::write(self, shape, &mut out)?,
            }
            out.flush()?;
            drop(out);
            draft.persist(target).map(drop).map_err(io::Error::from)
        };
        write().map_err(|cause| Error::unwritable(path, cause))
    }
}

/// Saturates.
pub(crate) fn count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &extent| count.saturating_mul(extent))
}

pub(crate) fn wrong_count(path: &Path, found: usize, array: &Array) -> Error {
    Error::in_file(path, format!("{found} numbers, for an array of {}", array.len()), "make the sizes agree")
}

/// A temporary file, and the path to rename it to: the end of any symbolic link.
fn draft_for(path: &Path) -> io::Result<(NamedTempFile, PathBuf)> {
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    if fs::metadata(&target).is_ok_and(|existing| !existing.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let folder = target.parent().unwrap_or(&target);
    let draft =
        tempfile::Builder::new().prefix(".loopmill-").permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
    // The library's own message would name the temporary file.
    let in_words = |cause: io::Error| match cause.kind() {
        io::ErrorKind::NotFound => io::Error::other("its folder does not exist"),
        kind => kind.into(),
    };
    Ok((draft.inspect(|own| loopmill_janitor::note(own.path())).map_err(in_words)?, target))
}

enum Input {
    Npy(BufReader<File>),
    Text(BufReader<File>),
}

/// The content decides the format, not the name.
fn open(path: &Path) -> Result<Input> {
    let failed = |cause| Error::unreadable(path, cause);
    if !fs::metadata(path).map_err(failed)?.is_file() {
        return Err(Error::in_file(
            path,
            "not a regular file",
            "inputs are read more than once, so save the data to a file",
        ));
    }
    let mut file = BufReader::with_capacity(BUFFER_BYTES, File::open(path).map_err(failed)?);
    let start = file.fill_buf().map_err(failed)?;
    if start.starts_with(npy::MAGIC) {
        Ok(Input::Npy(file))
    } else if start.starts_with(b"PK\x03\x04") {
        Err(Error::in_file(path, "an archive, such as .npz or .xlsx", "save the one array as .npy or .csv"))
    } else if Format::of(path) == Some(Format::Npy) {
        Err(Error::in_file(
            path,
            "not an .npy file, despite its name",
            "save it with `numpy.save`, or rename it if it is text",
        ))
    } else {
        Ok(Input::Text(file))
    }
}
