//! A C file as one text, with the `-D`s before it and the user's headers in their places. It keeps its bytes, its
//! macros and its system headers, so that any compiler and flags can build it as they would the original.

use super::opencl::quoted;
use crate::preprocess::Preprocessed;
use crate::source::Marker;
use std::collections::BTreeMap;
use std::path::Path;

/// Text that goes after a `{`.
pub struct Insertion<'a> {
    pub file: &'a Path,
    pub line: u32,
    /// In characters, from 1.
    pub column: u32,
    /// A header may be included several times. So many of its readings that reach the line come first.
    pub earlier: usize,
    pub text: &'a str,
}

/// One reading of a file.
struct Reading {
    file: String,
    is_system: bool,
    /// Its place among those that reach the insertion's line.
    number: Option<usize>,
    /// By the last lines of their directives.
    included: BTreeMap<usize, Reading>,
}

/// `None` if a file can no longer be read, or has no `{` at the insertion.
pub fn amalgam(preprocessed: &Preprocessed, defines: &[String], insertion: Option<&Insertion>) -> Option<Vec<u8>> {
    let mut writer = Writer { text: Vec::new(), insertion, is_inserted: false, inlined: Vec::new() };
    for define in defines.iter().filter(|own| !own.is_empty()) {
        let (head, value) = define.split_once('=').unwrap_or((define, "1"));
        let [head, value] = [head, value].map(|own| own.lines().next().unwrap_or_default());
        let name = head.split('(').next().unwrap_or_default();
        writer.text.extend(format!("#ifndef {name}\n#define {head} {value}\n\n#endif\n").bytes());
    }
    writer.write(&readings(preprocessed, insertion))?;
    (writer.is_inserted == insertion.is_some()).then_some(writer.text)
}

fn readings(preprocessed: &Preprocessed, insertion: Option<&Insertion>) -> Reading {
    let reading = |file, is_system| Reading { file, is_system, number: None, included: BTreeMap::new() };
    let (mut outer, mut current) =
        (Vec::new(), reading(preprocessed.absolute_path.to_string_lossy().into_owned(), false));
    let (mut line, mut reached) = (0_u32, 0..);
    for text in preprocessed.text.lines() {
        let Some(marker) = Marker::parse(text) else {
            let is_there = insertion.is_some_and(|own| own.line == line && own.file == Path::new(&current.file));
            if is_there && text.contains('{') && current.number.is_none() {
                current.number = reached.next();
            }
            line = line.saturating_add(1);
            continue;
        };
        line = marker.line;
        if marker.enters {
            let is_system = marker.is_system || marker.file.starts_with('<');
            outer.push(std::mem::replace(&mut current, reading(marker.file, is_system)));
        } else if let Some(parent) = outer.pop_if(|_| marker.changes_file) {
            let inner = std::mem::replace(&mut current, parent);
            if !inner.is_system {
                current.included.insert(line.saturating_sub(1) as usize, inner);
            }
        }
    }
    current
}

struct Writer<'a> {
    text: Vec<u8>,
    insertion: Option<&'a Insertion<'a>>,
    is_inserted: bool,
    /// What the directives that were replaced had named, with its brackets or quotes.
    inlined: Vec<String>,
}

/// What follows `#include`, up to its closing bracket or quote.
fn included_by(line: &[u8]) -> Option<String> {
    let line = String::from_utf8_lossy(line);
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?.trim();
    let end =
        rest.char_indices().skip(1).find(|&(_, own)| own == '"' || own == '>').map_or(rest.len(), |(at, _)| at + 1);
    Some(rest[..end].to_owned())
}

fn last_part(named: &str) -> &str {
    named.trim_matches(['"', '<', '>']).rsplit('/').next().unwrap_or_default()
}

impl Writer<'_> {
    fn write(&mut self, reading: &Reading) -> Option<()> {
        let bytes = std::fs::read(&reading.file).ok()?;
        let lines: Vec<&[u8]> =
            bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes).split(|&byte| byte == b'\n').collect();
        let place = |line: usize| format!("#line {line} {}\n", quoted(&reading.file));
        self.text.extend(place(1).bytes());
        let mut at = 0;
        while let Some(&line) = lines.get(at) {
            let named = included_by(line);
            // A directive may end some lines further on, after a comment.
            let is_this = |&(&last, _): &(&usize, &Reading)| {
                lines.get(at + 1..last).is_some_and(|rest| rest.iter().all(|line| included_by(line).is_none()))
            };
            at = match (
                named.as_ref(),
                reading.included.range(at + 1..).next().filter(|own| named.is_some() && is_this(own)),
            ) {
                (Some(named), Some((&last, inner))) => {
                    self.inlined.push(named.clone());
                    self.write(inner)?;
                    self.text.extend(format!("\n{}", place(last + 1)).bytes());
                    last
                }
                _ => {
                    self.write_line(reading, at + 1, line, named.as_deref())?;
                    at + 1
                }
            };
        }
        Some(())
    }

    fn write_line(&mut self, reading: &Reading, number: usize, line: &[u8], named: Option<&str>) -> Option<()> {
        let is_same =
            |named: &str, own: &String| own == named || named.starts_with('"') && last_part(own) == last_part(named);
        let is_repeated = named.is_some_and(|named| self.inlined.iter().any(|own| is_same(named, own)));
        let is_once = line.iter().filter(|byte| !byte.is_ascii_whitespace()).take(11).eq(b"#pragmaonce");
        match self.insertion.filter(|own| reading.number == Some(own.earlier) && own.line as usize == number) {
            Some(insertion) => {
                let text = String::from_utf8_lossy(line);
                let before: Vec<char> = text.chars().take(insertion.column as usize).collect();
                let earlier = before.strip_suffix(&['{'])?.iter().filter(|&&own| own == '{').count();
                let (brace, _) = line.iter().enumerate().filter(|(_, byte)| **byte == b'{').nth(earlier)?;
                self.text.extend([&line[..=brace], insertion.text.as_bytes(), &line[brace + 1..]].concat());
                self.is_inserted = true;
            }
            // Its guard kept the preprocessor from reading it again. A comment that opens on the line must stay.
            None if is_repeated || is_once => {
                let comment = line.windows(2).position(|pair| pair == b"/*" || pair == b"//");
                self.text.extend(&line[comment.unwrap_or(line.len())..]);
            }
            None => self.text.extend(line),
        }
        self.text.push(b'\n');
        Some(())
    }
}
