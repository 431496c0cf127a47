//! A text file's lines, without comments, whatever its encoding and line ends.

use std::io::{self, BufRead, Bytes};

/// Longer lines are handed out in pieces, so that a file of one line needs no copy in memory.
const LONGEST_PIECE: usize = 1 << 18;
/// They start with `#`, but stand for a value.
const SPREADSHEET_ERRORS: [&str; 7] = ["#N/A", "#DIV/0", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"];

#[derive(Clone, Copy)]
enum Encoding {
    /// UTF-8, or anything else in which digits are ASCII.
    Bytes,
    Utf16 {
        big_endian: bool,
    },
}

pub(super) struct Piece<'a> {
    /// Counts from 1.
    pub line: usize,
    /// With the blanks at its ends.
    pub text: &'a str,
    pub ends_line: bool,
}

pub(super) struct Lines<R> {
    bytes: Bytes<R>,
    encoding: Encoding,
    pending: Vec<u8>,
    text: String,
    line: usize,
    after_return: bool,
    in_comment: bool,
}

impl<R: BufRead> Lines<R> {
    pub fn new(mut file: R) -> io::Result<Self> {
        let (mark, encoding) = match file.fill_buf()? {
            [0xff, 0xfe, ..] => (2, Encoding::Utf16 { big_endian: false }),
            [0xfe, 0xff, ..] => (2, Encoding::Utf16 { big_endian: true }),
            _ => (0, Encoding::Bytes),
        };
        file.consume(mark);
        let (pending, text) = (Vec::new(), String::new());
        Ok(Self { bytes: file.bytes(), encoding, pending, text, line: 1, after_return: false, in_comment: false })
    }

    pub fn next(&mut self) -> io::Result<Option<Piece<'_>>> {
        let mut ends_line = true;
        loop {
            let Some(byte) = self.byte()? else {
                if self.pending.is_empty() {
                    return Ok(None);
                }
                break;
            };
            let after_return = std::mem::replace(&mut self.after_return, byte == b'\r');
            match byte {
                b'\n' if after_return => {}
                b'\n' | b'\r' => break,
                _ => self.pending.push(byte),
            }
            if self.pending.len() >= LONGEST_PIECE {
                ends_line = false;
                break;
            }
        }
        let length = if ends_line { self.pending.len() } else { cut(&self.pending) };
        self.decode(length);
        let comment = if self.in_comment { Some(0) } else { comment_start(&self.text) };
        self.in_comment = comment.is_some() && !ends_line;
        let line = self.line;
        self.line += usize::from(ends_line);
        Ok(Some(Piece { line, text: &self.text[..comment.unwrap_or(self.text.len())], ends_line }))
    }

    fn byte(&mut self) -> io::Result<Option<u8>> {
        let first = self.bytes.next().transpose()?;
        let Encoding::Utf16 { big_endian } = self.encoding else { return Ok(first) };
        let Some(pair) = first.zip(self.bytes.next().transpose()?) else { return Ok(None) };
        let unit = if big_endian { u16::from_be_bytes(pair.into()) } else { u16::from_le_bytes(pair.into()) };
        let ascii = char::from_u32(unit.into()).map(plain).filter(char::is_ascii);
        Ok(Some(ascii.unwrap_or('?') as u8))
    }

    /// Moves `length` pending bytes to the text.
    fn decode(&mut self, length: usize) {
        let decoded = String::from_utf8_lossy(&self.pending[..length]);
        self.text.clear();
        if decoded.is_ascii() && !decoded.ends_with('\u{1a}') {
            self.text.push_str(&decoded);
        } else {
            self.text.extend(decoded.chars().map(plain));
        }
        self.pending.drain(..length);
    }
}

/// Typographic minus signs and spaces, the byte-order mark and DOS's end of file, as their plain kin.
fn plain(character: char) -> char {
    match character {
        '\u{2212}' => '-',
        '\u{a0}' | '\u{feff}' | '\u{1a}' => ' ',
        _ => character,
    }
}

/// Where to end a piece: after a separator, and with something left to end the line with.
fn cut(bytes: &[u8]) -> usize {
    let most = &bytes[..bytes.len() - 1];
    let last = |separators: &[u8]| most.iter().rposition(|byte| separators.contains(byte));
    let near_the_end = |at: &usize| *at > most.len() / 2;
    [&b";"[..], b" \t", b","]
        .into_iter()
        .find_map(|kind| last(kind).filter(near_the_end))
        .map_or(most.len(), |at| at + 1)
}

/// A comment starts the line or follows a blank. `%` only starts a line, since `50 %` is not 50.
fn comment_start(text: &str) -> Option<usize> {
    if text.trim_start().starts_with('%') {
        return Some(0);
    }
    let starts_comment = |&at: &usize| {
        let (before, rest) = text.split_at(at);
        (before.is_empty() || before.ends_with([' ', '\t']))
            && (rest.starts_with("//") || !rest.starts_with('/'))
            && !SPREADSHEET_ERRORS.iter().any(|error| rest.starts_with(error))
    };
    text.bytes()
        .enumerate()
        .filter(|(_, byte)| matches!(byte, b'#' | b'!' | b'/'))
        .map(|(at, _)| at)
        .find(starts_comment)
}
