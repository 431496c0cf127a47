//! Tells empty cells from tabs that only align.
//!
//! A spreadsheet writes the same number of tabs in every row. If its numbers then stand after different ones, cells
//! are missing, even where each row has as many numbers as the others.

use std::hash::{DefaultHasher, Hasher};

#[derive(Default)]
pub(super) struct Tabs {
    count: usize,
    /// Of the numbers of the row's cells that hold something.
    filled: DefaultHasher,
    last_filled: Option<usize>,
    first_row: Option<(usize, u64)>,
    counts_differ: bool,
    moved_gap: Option<usize>,
}

impl Tabs {
    /// Takes in a piece of a line.
    pub fn add(&mut self, text: &str) {
        for (at, cell) in text.split('\t').enumerate() {
            self.count += usize::from(at > 0);
            if !cell.trim_ascii().is_empty() && self.last_filled.replace(self.count) != Some(self.count) {
                self.filled.write_usize(self.count);
            }
        }
    }

    pub fn skip_line(&mut self) {
        (self.count, self.filled, self.last_filled) = Default::default();
    }

    pub fn end_row(&mut self, line: usize) {
        let (count, filled) = *self.first_row.get_or_insert((self.count, self.filled.finish()));
        self.counts_differ |= count != self.count;
        if filled != self.filled.finish() {
            self.moved_gap.get_or_insert(line);
        }
        self.skip_line();
    }

    /// The line of the first row whose empty cells are not those of the first.
    pub fn moved_gap(&self) -> Option<usize> {
        self.moved_gap.filter(|_| !self.counts_differ)
    }
}
