//! A molecule's atoms and its surface.

use super::Content;
use super::records::append;
use super::source::{Placed, Source, fields};
use crate::error::Result;

/// Tag, serial, atom, residue and its number, then the five numbers. A chain's letter may come on top.
const ATOM_FIELDS: usize = 10;
const VERTEX_FIELDS: usize = 9;

pub(super) fn atoms(source: &Source) -> Result<Content> {
    let mut numbers = Vec::new();
    for atom in
        source.lines().filter(|(_, text)| ["ATOM", "HETATM"].iter().any(|tag| text.trim_start().starts_with(tag)))
    {
        let fields: Vec<Placed> = fields(atom).collect();
        // A long serial runs into its tag.
        let length = fields.len() + usize::from(!["ATOM", "HETATM"].contains(&fields[0].1));
        // Were one of the five missing, the residue's number would pass for x.
        let has_residue = || fields[fields.len() - 6].1.contains(|digit: char| digit.is_ascii_digit());
        if length < ATOM_FIELDS || !has_residue() {
            return Err(source.refuse(atom.0, "this atom lacks a field"));
        }
        append(source, fields[fields.len() - 5..].iter().copied(), &mut numbers)?;
        if numbers.last().is_some_and(|&radius| radius < 0.0) {
            return Err(source.refuse(atom.0, "this atom's radius is negative"));
        }
    }
    Ok(Content { shape: vec![numbers.len() / 5, 5], numbers })
}

pub(super) fn vertices(source: &Source) -> Result<Content> {
    let mut lines = source.uncommented();
    let n = source.size(lines.next().and_then(|heading| fields(heading).next()), "the number of vertices")?;
    let mut numbers = Vec::new();
    source.exactly(n, "vertices", lines, |_, vertex| {
        let length = fields(vertex).count();
        if length < VERTEX_FIELDS {
            return Err(source.refuse(vertex.0, format!("this vertex has {length} fields, not {VERTEX_FIELDS}")));
        }
        append(source, fields(vertex).take(6), &mut numbers)?;
        if numbers.ends_with(&[0.0; 3]) { Err(source.refuse(vertex.0, "this normal has no direction")) } else { Ok(()) }
    })?;
    Ok(Content { shape: vec![n, 6], numbers })
}
