//! Numbers as text, the way people and their programs save them. What could mean two things is refused.

mod fields;
mod lines;
mod table;
mod tabs;

use crate::error::Result;
use crate::file::{count, wrong_count};
use crate::{Array, Element, Layout, Number};
use std::io::{self, BufRead, Write};
use std::path::Path;

pub(crate) use table::excerpt;

pub(crate) fn inspect(file: impl BufRead, path: &Path) -> Result<Layout> {
    table::scan(file, path, |_| Ok(()))
}

pub(crate) fn read(file: impl BufRead, path: &Path, array: &mut Array) -> Result<()> {
    let (element, length) = (array.element(), array.len());
    let mut index = 0;
    let layout = table::scan(file, path, |numeral| {
        let number = convert(numeral, element).ok_or(element)?;
        if index < length {
            array.set(index, number);
        }
        index += 1;
        Ok(())
    })?;
    if index == length { Ok(()) } else { Err(wrong_count(path, count(&layout.shape), array)) }
}

/// Decimal text is rounded to the nearest float, but must be exact for an integer.
fn convert(numeral: &str, element: Element) -> Option<Number> {
    let number = match element {
        Element::F32 => Number::Single(numeral.parse().ok()?),
        Element::F64 | Element::LongDouble => Number::Double(numeral.parse().ok()?),
        _ => numeral.parse().ok().map(Number::Int).or_else(|| {
            // `numpy.savetxt` writes integers as `3.000e+00`. From 2^53 on, that may have lost digits.
            numeral.parse().ok().filter(|value: &f64| value.abs() < (1u64 << 53) as f64).map(Number::Double)
        })?,
    };
    let overflowed = number.to_f64().is_infinite() && numeral.bytes().any(|byte| byte.is_ascii_digit());
    element.admit(number).filter(|_| !overflowed)
}

/// A line for each row of the last axis; a list is one column.
pub(crate) fn write_csv(array: &Array, shape: &[usize], out: &mut impl Write) -> io::Result<()> {
    let columns = if let [_, .., columns] = shape { *columns } else { 1 };
    for index in 0..array.len() {
        write!(out, "{}{}", array.get(index), if (index + 1) % columns == 0 { '\n' } else { ',' })?;
    }
    Ok(())
}
