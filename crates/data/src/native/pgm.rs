//! Netpbm's grey pictures, plain (P2) and raw (P5). The pixels keep their values.

use super::Content;
use super::source::{Source, fields};
use crate::error::Result;

/// Tells a picture from a table whose first column is headed `P2`.
pub(super) fn has_sizes(start: &[u8]) -> bool {
    start[2..].trim_ascii_start().first().is_some_and(|&byte| byte.is_ascii_digit() || byte == b'#')
}

pub(super) fn parse(source: &Source, bytes: &[u8]) -> Result<Content> {
    if !bytes.starts_with(b"P2") && !bytes.starts_with(b"P5") {
        return Err(source.refuse(1, "the file starts with neither P2 nor P5"));
    }
    let mut fields = source.uncommented().flat_map(fields).skip(1);
    let columns = source.size(fields.next(), "the number of columns")?;
    let rows = source.size(fields.next(), "the number of rows")?;
    let largest = fields.next().ok_or_else(|| source.at_end("the file ends before the largest value"))?;
    let (line, largest) = (largest.0, source.integer(largest, "the largest value", 1..=65535)?);
    let (pixels, mut numbers) = (rows * columns, Vec::new());
    if bytes.starts_with(b"P2") {
        source.exactly(pixels, "pixels", fields, |_, field| {
            numbers.push(source.integer(field, "a pixel", 0..=largest)? as f64);
            Ok(())
        })?;
    } else {
        let (raster, width) = (after_header(bytes), if largest < 256 { 1 } else { 2 });
        if raster.len() != pixels * width {
            let problem = format!("{} bytes follow the header, but its pixels need {}", raster.len(), pixels * width);
            return Err(source.refuse(line, problem));
        }
        numbers.extend(
            raster.chunks(width).map(|pixel| pixel.iter().fold(0.0, |high, &low| 256.0 * high + f64::from(low))),
        );
        if let Some(pixel) = numbers.iter().find(|&&pixel| pixel > largest as f64) {
            return Err(source.refuse(line, format!("a pixel is {pixel}, above this largest value")));
        }
    }
    Ok(Content { shape: vec![rows, columns], numbers })
}

/// What follows four fields, with any comments between them, and one blank.
fn after_header(mut bytes: &[u8]) -> &[u8] {
    fn from(bytes: &[u8], is_end: impl Fn(&u8) -> bool) -> &[u8] {
        &bytes[bytes.iter().position(is_end).unwrap_or(bytes.len())..]
    }
    for _ in 0..4 {
        bytes = bytes.trim_ascii_start();
        while bytes.starts_with(b"#") {
            bytes = from(bytes, |&byte| byte == b'\n').trim_ascii_start();
        }
        bytes = from(bytes, |&byte| byte.is_ascii_whitespace() || byte == b'#');
    }
    bytes.get(1..).unwrap_or_default()
}
