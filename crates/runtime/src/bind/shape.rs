//! An array's shape, and whether its file or `--shape` agrees.

use super::sizes;
use crate::{Error, Result};
use loopmill_data::{Layout, shape_text};
use loopmill_ir::{ArrayId, Kernel, Known};
use std::fmt;
use std::path::{Path, PathBuf};

/// A shape that the user gave for an array.
#[derive(Clone, Debug)]
pub(super) struct Given {
    pub array: String,
    pub layout: Layout,
    /// `None` for `--shape`.
    file: Option<PathBuf>,
    /// It fills any shape, and only suggests its own.
    repeats: bool,
}

impl Given {
    pub fn by_option(array: &str, shape: &[usize]) -> Self {
        Self { array: array.to_owned(), layout: Layout::of(shape.to_vec()), file: None, repeats: false }
    }

    pub fn by_file(array: &str, path: &Path, layout: Layout, repeats: bool) -> Self {
        Self { array: array.to_owned(), layout, file: Some(path.to_owned()), repeats }
    }

    /// Whether these elements, in row-major order, make an array of `shape` without bending its rows.
    fn fits(&self, shape: &[usize]) -> bool {
        let (given, wanted) = (long_axes(&self.layout.shape), long_axes(shape));
        let same_rows = match given[..] {
            // A list of numbers fills any shape, but an .npy file knows its own.
            [] | [_] => self.layout.is_text || given == wanted,
            // Text has two axes at most, so it may have merged some.
            [_, columns] if self.layout.is_text => (1..wanted.len()).any(|axis| count(&wanted[axis..]) == columns),
            _ => given == wanted,
        };
        count(&given) == count(&wanted) && (shape.len() <= 1 || same_rows)
    }
}

impl fmt::Display for Given {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = shape_text(&self.layout.shape);
        match (&self.file, &self.layout.shape[..]) {
            (None, _) => write!(f, "--shape says {shape}"),
            (Some(path), [] | [_]) => write!(f, "{} holds a list of {shape} numbers", path.display()),
            (Some(path), _) => write!(f, "{} has the shape {shape}", path.display()),
        }
    }
}

/// Saturates.
pub(super) fn count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &extent| count.saturating_mul(extent))
}

fn long_axes(shape: &[usize]) -> Vec<usize> {
    shape.iter().copied().filter(|&extent| extent != 1).collect()
}

/// An array's shape for files and messages, and that for pictures.
pub(super) fn settle(
    kernel: &Kernel,
    id: ArrayId,
    known: &Known,
    given: &[&Given],
) -> Result<(Vec<usize>, Vec<usize>)> {
    let array = &kernel[id];
    let declared = declared(kernel, id, known, given)?;
    let view = kernel.view_extents(id, known).and_then(|view| view.iter().map(|&n| n.try_into().ok()).collect());
    let rows: Option<Vec<usize>> =
        view.filter(|view: &Vec<_>| view.len() > declared.len() && count(view) == count(&declared));
    let stated = given.iter().map(|given| &given.layout.shape).find(|shape| shape.len() > declared.len());

    for one in given.iter().filter(|one| !one.repeats) {
        // The accesses to a flat array show its rows, and so that a file of as many axes is transposed.
        let rows = rows.as_ref().filter(|rows| one.file.is_some() && rows.len() == one.layout.shape.len());
        let option = given.first().filter(|first| first.file.is_none() && one.layout.shape.len() > 1);
        let shapes = [Some(&declared), rows, option.map(|option| &option.layout.shape)];
        if let Some(shape) = shapes.into_iter().flatten().find(|shape| !one.fits(shape)) {
            return Err(mismatch(kernel, id, known, one, shape));
        }
        if one.layout.commas_may_be_decimal && array.element.is_float() && declared.len() == 1 && option.is_none() {
            let message = format!("{one}, unless its commas are decimal commas");
            let help = format!(
                "write decimal points, or confirm the two columns with --shape {}={}",
                array.name,
                shape_text(&one.layout.shape)
            );
            return Err(Error::refused(array.span, message, help));
        }
    }
    let grid = stated.cloned().or(rows).unwrap_or_else(|| declared.clone());
    let reshaped = array.open || given.iter().any(|given| given.file.is_none());
    Ok((if reshaped { grid.clone() } else { declared }, grid))
}

fn declared(kernel: &Kernel, id: ArrayId, known: &Known, given: &[&Given]) -> Result<Vec<usize>> {
    let array = &kernel[id];
    let refuse = |problem: String, help: String| {
        Error::refused(array.span, format!("`{}` {problem}{}", array.name, sizes::settings(kernel, id, known)), help)
    };
    let names = sizes::names(kernel, id);
    let extent = |&extent| match sizes::exact_extent(&kernel.values, extent, known) {
        Some(value) => usize::try_from(value)
            .map_err(|_| refuse(format!("would have the extent {value}"), format!("make {names} larger with --arg"))),
        None if kernel.values.evaluate(extent, known).is_some() => Err(refuse(
            "is too large: its size overflows in the C".to_owned(),
            format!("make {names} smaller with --arg, or compute the size in a wider type"),
        )),
        None => Err(match given.first() {
            Some(given) => refuse(
                format!("cannot be cut into whole rows: {given}"),
                "give data with rows of the declared length".to_owned(),
            ),
            None => Error::refused(
                array.span,
                format!("the size of `{}` is not known", array.name),
                format!("give it with --shape {0}=EXTENT, or declare it, as in `{0}[n]`", array.name),
            ),
        }),
    };
    array.shape.iter().map(extent).collect()
}

fn mismatch(kernel: &Kernel, id: ArrayId, known: &Known, given: &Given, shape: &[usize]) -> Error {
    let (array, names) = (&kernel[id], sizes::names(kernel, id));
    let total = if shape.len() > 1 { format!(" ({} elements)", count(shape)) } else { String::new() };
    let settings = sizes::settings(kernel, id, known);
    let message = format!("`{}` has the shape {}{total}{settings}, but {given}", array.name, shape_text(shape));
    let help = if given.layout.commas_may_be_decimal {
        "if its commas are decimal commas, write points instead; they were read as two columns".to_owned()
    } else if shape.len() > 1 && shape.iter().rev().eq(&given.layout.shape) {
        "the axes are in the opposite order: transpose the data, or exchange the sizes".to_owned()
    } else if names.is_empty() {
        format!("give data of the shape {}", shape_text(shape))
    } else {
        format!("set {names} with --arg to match, or give data of the shape {}", shape_text(shape))
    };
    Error::refused(array.span, message, help)
}
