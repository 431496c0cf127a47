//! NumPy's `.npy` files: a Python dictionary that describes the array, then its bytes.

use crate::error::Result;
use crate::file::{count, wrong_count};
use crate::{Array, Element, Error, Number, position_of, shape_text};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::Path;

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";
const LONGEST_HEADER: u32 = 1 << 20;
const BIG_ENDIAN: bool = cfg!(target_endian = "big");
const SAVE_AGAIN: &str = "save it again with `numpy.save`";

const CODES: [(&str, Element); 12] = [
    ("b1", Element::Bool),
    ("i1", Element::I8),
    ("u1", Element::U8),
    ("i2", Element::I16),
    ("u2", Element::U16),
    ("i4", Element::I32),
    ("u4", Element::U32),
    ("i8", Element::I64),
    ("u8", Element::U64),
    ("f4", Element::F32),
    ("f8", Element::F64),
    ("f16", Element::LongDouble),
];

pub(crate) struct Header {
    pub shape: Vec<usize>,
    /// `U16` for half precision, which no array has.
    element: Element,
    half: bool,
    swapped: bool,
    fortran_order: bool,
}

impl Header {
    /// Leaves `file` at the data, all of which is there.
    pub fn read(file: &mut BufReader<File>, path: &Path) -> Result<Self> {
        let damaged = || Error::in_file(path, "the .npy header is damaged", SAVE_AGAIN);
        let text = read_dictionary(file).ok_or_else(damaged)?;
        let description = value_of(&text, "descr").ok_or_else(damaged)?;
        let description = description.strip_prefix(['\'', '"']).and_then(|rest| rest.split(['\'', '"']).next());
        let description = description.unwrap_or("a structure");
        let code = description.trim_start_matches(['<', '>', '|', '=']);
        let half = code == "f2";
        let Some(&(_, element)) = CODES.iter().find(|(known, _)| *known == if half { "u2" } else { code }) else {
            let problem = format!("its elements ({description}) are not plain real numbers");
            return Err(Error::in_file(path, problem, "save an array of floats, integers or booleans"));
        };
        let header = Self {
            shape: value_of(&text, "shape").and_then(parse_shape).ok_or_else(damaged)?,
            element,
            half,
            swapped: description.starts_with(if BIG_ENDIAN { '<' } else { '>' }),
            fortran_order: value_of(&text, "fortran_order").ok_or_else(damaged)?.starts_with("True"),
        };
        let failed = |cause| Error::unreadable(path, cause);
        let present =
            file.get_ref().metadata().map_err(failed)?.len().saturating_sub(file.stream_position().map_err(failed)?);
        let needed = count(&header.shape).saturating_mul(element.bytes()) as u64;
        if present < needed {
            return Err(Error::in_file(
                path,
                format!("it is cut short: {present} of {needed} bytes of data"),
                SAVE_AGAIN,
            ));
        }
        Ok(header)
    }
}

fn read_dictionary(file: &mut impl Read) -> Option<String> {
    let (mut start, mut length) = ([0; 8], [0; 4]);
    file.read_exact(&mut start).ok()?;
    file.read_exact(&mut length[..if start[6] == 1 { 2 } else { 4 }]).ok()?;
    let mut text = vec![0; Some(u32::from_le_bytes(length)).filter(|&length| length <= LONGEST_HEADER)? as usize];
    file.read_exact(&mut text).ok()?;
    Some(String::from_utf8_lossy(&text).into_owned())
}

/// The rest of the dictionary, from the value of `key` on.
fn value_of<'a>(dictionary: &'a str, key: &str) -> Option<&'a str> {
    Some(dictionary.split_once(key)?.1.strip_prefix(['\'', '"'])?.trim_start().strip_prefix(':')?.trim_start())
}

fn parse_shape(text: &str) -> Option<Vec<usize>> {
    let extents = text.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
    // Python 2 wrote `64L`.
    extents.filter(|extent| !extent.is_empty()).map(|extent| extent.trim_end_matches('L').parse().ok()).collect()
}

pub(crate) fn read(mut file: BufReader<File>, path: &Path, array: &mut Array) -> Result<()> {
    let header = Header::read(&mut file, path)?;
    if count(&header.shape) != array.len() {
        return Err(wrong_count(path, count(&header.shape), array));
    }
    read_first_elements(&header, file, path, array)
}

pub(crate) fn read_padded(mut file: BufReader<File>, path: &Path, array: &mut Array, shape: &[usize]) -> Result<()> {
    let header = Header::read(&mut file, path)?;
    if header.shape.len() != shape.len() || header.shape.iter().zip(shape).any(|(own, room)| own > room) {
        let problem = format!("its shape, {}, does not fit in {}", shape_text(&header.shape), shape_text(shape));
        return Err(Error::in_file(path, problem, "make the sizes agree"));
    }
    read_first_elements(&header, file, path, array)?;
    let (size, row) = (array.element().bytes(), header.shape.last().copied().unwrap_or(1));
    let (bytes, mut settled) = (array.bytes_mut(), count(shape));
    // From the last row back, so that none lands on one that has yet to move.
    for from in (0..count(&header.shape)).step_by(row.max(1)).rev() {
        let to = position_of(from, &header.shape).iter().zip(shape).fold(0, |to, (at, extent)| to * extent + at);
        bytes.copy_within(from * size..(from + row) * size, to * size);
        bytes[(to + row) * size..settled * size].fill(0);
        settled = to;
    }
    bytes[..settled * size].fill(0);
    Ok(())
}

fn read_first_elements(header: &Header, mut file: BufReader<File>, path: &Path, array: &mut Array) -> Result<()> {
    let failed = |cause| Error::unreadable(path, cause);
    let (element, size) = (array.element(), header.element.bytes());
    // A `bool` is checked, since C must never see another byte than 0 or 1.
    let same_type = header.element == element && !header.half && element != Element::Bool;
    if same_type && !header.swapped && !header.fortran_order {
        return file.read_exact(&mut array.bytes_mut()[..count(&header.shape) * size]).map_err(failed);
    }
    let bytes = &mut [0; 16][..size];
    for index in file_order(&header.shape, header.fortran_order) {
        file.read_exact(bytes).map_err(failed)?;
        if header.swapped {
            bytes.reverse();
        }
        if same_type {
            array.bytes_mut()[index * size..][..size].copy_from_slice(bytes);
            continue;
        }
        let number = match header.element.decode(bytes) {
            Number::Int(bits) if header.half => Number::Single(from_half(bits as u16)),
            number => number,
        };
        let Some(number) = element.admit(number) else {
            let problem = format!("{number}, at {:?}, does not fit in {element}", position_of(index, &header.shape));
            return Err(Error::in_file(
                path,
                problem,
                "convert the data with NumPy's `astype`, or change the array's type",
            ));
        };
        array.set(index, number);
    }
    Ok(())
}

/// The row-major index of each element, in the order of the file.
fn file_order(shape: &[usize], fortran_order: bool) -> impl Iterator<Item = usize> {
    // Each axis as its subscript, extent and stride; the fastest first.
    let mut axes: Vec<_> = if fortran_order {
        let mut stride = count(shape);
        let axis = |&extent: &usize| {
            stride /= extent.max(1);
            (0, extent, stride)
        };
        shape.iter().map(axis).collect()
    } else {
        vec![(0, count(shape), 1)]
    };
    let mut next = 0;
    (0..count(shape)).map(move |_| {
        let index = next;
        for (subscript, extent, stride) in &mut axes {
            (*subscript, next) = (*subscript + 1, next + *stride);
            if subscript < extent {
                break;
            }
            (*subscript, next) = (0, next - *extent * *stride);
        }
        index
    })
}

fn from_half(bits: u16) -> f32 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f32::from(bits & 1023));
    let magnitude = match exponent {
        0 => fraction * 2f32.powi(-24),
        31 if fraction == 0.0 => f32::INFINITY,
        31 => f32::NAN,
        _ => (1024.0 + fraction) * 2f32.powi(exponent - 25),
    };
    if bits >> 15 == 0 { magnitude } else { -magnitude }
}

pub(crate) fn write(array: &Array, shape: &[usize], out: &mut impl Write) -> io::Result<()> {
    let code = CODES.iter().find(|(_, element)| *element == array.element()).map_or("", |(code, _)| code);
    let order = match array.element().bytes() {
        1 => '|',
        _ if BIG_ENDIAN => '>',
        _ => '<',
    };
    let extents = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let comma = if shape.len() == 1 { "," } else { "" };
    let dictionary = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({extents}{comma}), }}");
    // The data starts at a multiple of 64 bytes, after a line break.
    let before = MAGIC.len() + 4;
    let length = (before + dictionary.len() + 1).next_multiple_of(64) - before;
    out.write_all(&[MAGIC, &[1, 0], &u16::try_from(length).map_err(io::Error::other)?.to_le_bytes()].concat())?;
    writeln!(out, "{dictionary:0$}", length - 1)?;
    out.write_all(array.bytes())
}
