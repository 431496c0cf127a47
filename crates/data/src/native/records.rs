//! Rodinia's own text files.

use super::source::{Placed, Source, fields};
use super::{Content, MeshPart};
use crate::error::Result;

/// A volume, and four times a neighbour and a normal.
const ELEMENT_FIELDS: usize = 17;
const STORM_FIELDS: usize = 10;

pub(super) fn square(source: &Source) -> Result<Content> {
    let mut lines = source.lines().map(|(line, text)| (line, text.trim()));
    let (n, mut numbers) = (source.size(lines.next(), "the matrix's size")?, Vec::new());
    source.exactly(n, "rows", lines, |_, row| match fields(row).count() {
        length if length == n => append(source, fields(row), &mut numbers),
        length => Err(source.refuse(row.0, format!("this row has {length} numbers, not {n}"))),
    })?;
    Ok(Content { shape: vec![n, n], numbers })
}

pub(super) fn labelled(source: &Source) -> Result<Content> {
    let (mut points, mut features, mut numbers) = (0, None, Vec::new());
    for (line, text) in source.lines() {
        let own = text.split([' ', '\t', ',']).filter(|field| !field.is_empty()).skip(1);
        let length = own.clone().count();
        match *features.get_or_insert(length) {
            0 => return Err(source.refuse(line, "this point has a label, but no features")),
            first if first != length => {
                return Err(source.refuse(line, format!("this point has {length} features, but the first has {first}")));
            }
            _ => append(source, own.map(|field| (line, field)), &mut numbers)?,
        }
        points += 1;
    }
    Ok(Content { shape: vec![points, features.unwrap_or(0)], numbers })
}

/// The original reads fixed columns. Blanks part them too, which also serves copies that have lost some.
pub(super) fn storms(source: &Source) -> Result<Content> {
    let mut numbers = Vec::new();
    for record in source.lines() {
        let fields: Vec<Placed> = fields(record).collect();
        if fields.len() != STORM_FIELDS {
            return Err(source.refuse(record.0, format!("this record has {} fields, not {STORM_FIELDS}", fields.len())));
        }
        append(source, fields[6..8].iter().copied(), &mut numbers)?;
    }
    Ok(Content { shape: vec![numbers.len() / 2, 2], numbers })
}

pub(super) fn mesh(source: &Source, part: MeshPart) -> Result<Content> {
    let mut fields = source.lines().flat_map(fields);
    let (n, mut numbers) = (source.size(fields.next(), "the number of elements")?, Vec::new());
    source.exactly(n * ELEMENT_FIELDS, "numbers", fields, |done, field| {
        let (own, number) = match done % ELEMENT_FIELDS {
            0 => match source.number(field)? {
                volume if volume > 0.0 => (MeshPart::Volumes, volume),
                volume => return Err(source.refuse(field.0, format!("a volume is {volume}, but must be above 0"))),
            },
            at if at % 4 == 1 => {
                let neighbour = source.integer(field, "a neighbour", i32::MIN.into()..=n as i64)?;
                (MeshPart::Neighbours, (neighbour.max(-1) - 1) as f64)
            }
            _ => (MeshPart::Normals, -source.number(field)?),
        };
        numbers.extend((own == part).then_some(number));
        Ok(())
    })?;
    let shape = match part {
        MeshPart::Volumes => vec![n],
        MeshPart::Neighbours => vec![n, 4],
        MeshPart::Normals => vec![n, 4, 3],
    };
    Ok(Content { shape, numbers })
}

pub(super) fn append<'a>(
    source: &Source,
    mut fields: impl Iterator<Item = Placed<'a>>,
    numbers: &mut Vec<f64>,
) -> Result<()> {
    fields.try_for_each(|field| source.number(field).map(|number| numbers.push(number)))
}
