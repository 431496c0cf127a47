//! Proteins and their substitution matrices.

use super::Content;
use super::source::{Placed, Source, fields};
use crate::error::Result;
use crate::text::excerpt;

/// A symbol's number is its position here, whatever the order in a matrix file.
const SYMBOLS: &str = "ARNDCQEGHILKMFPSTWYVBZX*";

fn symbol(source: &Source, (line, letter): Placed) -> Result<usize> {
    let number = SYMBOLS.find(&letter.to_ascii_uppercase()).filter(|_| letter.len() == 1);
    number.ok_or_else(|| source.refuse(line, format!("`{}` is not the letter of an amino acid", excerpt(letter))))
}

pub(super) fn fasta(source: &Source) -> Result<Content> {
    // The line of each title, with its sequence's length.
    let mut sequences: Vec<(usize, usize)> = Vec::new();
    let mut numbers = Vec::new();
    for (line, text) in source.lines().filter(|(_, text)| !text.starts_with([';', '#'])) {
        if text.trim_start().starts_with('>') {
            sequences.push((line, 0));
            continue;
        }
        let (_, length) = sequences.last_mut().ok_or_else(|| source.refuse(line, "the title line is missing"))?;
        for letter in text.matches(|letter: char| !letter.is_whitespace()) {
            numbers.push(symbol(source, (line, letter))? as f64);
            *length += 1;
        }
    }
    let length = sequences.first().map_or(0, |&(_, length)| length);
    if let Some((line, other)) = sequences.iter().find(|&&(_, other)| other != length) {
        let problem = format!("this sequence has {other} letters and the first has {length}, so they make no array");
        return Err(source.refuse(*line, problem));
    }
    let shape = if sequences.len() == 1 { vec![length] } else { vec![sequences.len(), length] };
    Ok(Content { shape, numbers })
}

pub(super) fn substitution(source: &Source) -> Result<Content> {
    let size = SYMBOLS.len();
    let mut lines = source.uncommented();
    let heading = lines.next().ok_or_else(|| source.at_end("the file ends before the line of letters"))?;
    let columns: Vec<usize> = fields(heading).map(|letter| symbol(source, letter)).collect::<Result<_>>()?;
    if columns.len() != size || (0..size).any(|symbol| !columns.contains(&symbol)) {
        return Err(source.refuse(heading.0, format!("the columns must be {SYMBOLS}, each once")));
    }
    let (mut numbers, mut seen) = (vec![0.0; size * size], vec![false; size]);
    source.exactly(size, "rows", lines, |_, text| {
        let fields: Vec<Placed> = fields(text).collect();
        let row = symbol(source, fields[0])?;
        if std::mem::replace(&mut seen[row], true) {
            return Err(source.refuse(text.0, format!("`{}` has a row already", fields[0].1)));
        }
        if fields.len() != size + 1 {
            return Err(source.refuse(text.0, format!("this row has {} scores, not {size}", fields.len() - 1)));
        }
        for (&column, &field) in columns.iter().zip(&fields[1..]) {
            numbers[row * size + column] = source.integer(field, "a score", i16::MIN.into()..=i16::MAX.into())? as f64;
        }
        Ok(())
    })?;
    Ok(Content { shape: vec![size, size], numbers })
}
