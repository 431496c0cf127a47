//! The user's files, for showing their lines.

use crate::error::Place;
use loopmill_ir::Span;
use std::cell::OnceCell;
use std::path::PathBuf;

/// Each file is read when it is first needed.
pub struct Sources<'a> {
    files: &'a [PathBuf],
    texts: Vec<OnceCell<String>>,
}

impl<'a> Sources<'a> {
    pub fn new(files: &'a [PathBuf]) -> Self {
        Self { files, texts: vec![OnceCell::new(); files.len()] }
    }

    pub fn line(&self, file: u32, line: u32) -> Option<&str> {
        let read = || String::from_utf8_lossy(&std::fs::read(&self.files[file as usize]).unwrap_or_default()).into();
        self.texts.get(file as usize)?.get_or_init(read).lines().nth((line as usize).checked_sub(1)?)
    }

    pub fn place(&self, span: Span) -> Option<Place> {
        let file = self.files.get(span.file as usize).filter(|_| span.line > 0)?.display().to_string();
        let text = self.line(span.file, span.line).map(str::to_owned);
        Some(Place { file, line: span.line, column: span.column, text })
    }

    /// The access that stands at `span`, as it is written: a name and its subscripts.
    pub fn access(&self, span: Span) -> Option<&str> {
        let line = self.line(span.file, span.line)?;
        let word = self.place(span)?.word();
        let mut depth = 0;
        for (at, character) in line[word.end..].char_indices().chain([(line.len() - word.end, ' ')]) {
            match character {
                '[' => depth += 1,
                ']' if depth > 0 => depth -= 1,
                _ if depth == 0 => return (at > 0).then(|| &line[word.start..word.end + at]),
                _ => {}
            }
        }
        None
    }
}
