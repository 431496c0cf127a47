//! Source lines with notes beneath them.

use crate::report::{Sources, hanging};
use loopmill_plan::Note;
use std::collections::BTreeMap;

/// Up to this many lines between two notes are shown, and as many after the last.
const CONTEXT: u32 = 3;
/// A note further right than this would have too little room.
const DEEPEST_CARET: usize = 40;

pub fn annotated(sources: &Sources, notes: Vec<Note>) -> String {
    let mut by_line: BTreeMap<(u32, u32), Vec<Note>> = BTreeMap::new();
    for note in notes {
        // A helper's loop stands once for each call.
        let here = by_line.entry((note.span.file, note.span.line)).or_default();
        if !here.iter().any(|other| other.span == note.span && other.text == note.text) {
            here.push(note);
        }
    }
    let mut text = String::new();
    let mut lines = by_line.into_iter().peekable();
    let mut last_file = None;
    while let Some(((file, line), mut notes)) = lines.next() {
        notes.sort_by_key(|note| note.span.column);
        if let Some(place) = sources.place(notes[0].span).filter(|_| last_file.replace(file) != Some(file)) {
            text += &format!("  --> {}\n", place.file);
        }
        text += &numbered(sources, file, line);
        notes.iter().for_each(|note| text += &beneath(sources, note));

        let next = lines.peek().map(|&(next, _)| next).filter(|next| next.0 == file).map(|next| next.1);
        let end = next.filter(|&next| next <= line + CONTEXT + 2).unwrap_or(line + CONTEXT + 1);
        text.extend((line + 1..end).filter(|_| line > 0).map(|between| numbered(sources, file, between)));
        if next.is_some_and(|next| next > end) {
            text += " ...\n";
        }
    }
    text
}

fn numbered(sources: &Sources, file: u32, line: u32) -> String {
    let shown = |text: &str| format!("{line:>4} | {}", without_tabs(text)).trim_end().to_owned() + "\n";
    sources.line(file, line).map(shown).unwrap_or_default()
}

fn beneath(sources: &Sources, note: &Note) -> String {
    let before =
        sources.place(note.span).and_then(|place| Some(without_tabs(&place.text.as_ref()?[..place.word().start])));
    let column = before.map_or(0, |before| before.chars().count());
    let margin = |column: usize| format!("     | {}", " ".repeat(column));
    if column <= DEEPEST_CARET {
        hanging(&(margin(column) + "^ "), &margin(column + 2), &note.text)
    } else {
        format!("{}^\n{}", margin(column), hanging(&margin(DEEPEST_CARET), &margin(DEEPEST_CARET), &note.text))
    }
}

fn without_tabs(text: &str) -> String {
    text.replace('\t', "    ")
}
