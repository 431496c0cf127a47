//! The structure of a text file: headings, then rows of equal length.
//!
//! The first row decides the separator. Some readings can only be judged at the end, such as whether `1,234` has a
//! decimal comma, so evidence is gathered on the way.

use super::fields::{Separator, could_be_thousands, has_spaced_thousands, is_digits, is_word, numeral};
use super::lines::Lines;
use super::tabs::Tabs;
use crate::error::Result;
use crate::{Element, Error, Layout};
use std::fmt::Display;
use std::io::BufRead;
use std::path::Path;

const MOST_HEADINGS: usize = 50;
const ONLY_NUMBERS: &str = "the file must hold only numbers, after any heading; start other lines with `#`";
const USE_POINTS: &str = "write numbers with a decimal point, and without marks between thousands";

/// Hands each number to `take`, as a numeral that Rust parses. `take` fails with the type that cannot hold it.
pub(super) fn scan(
    file: impl BufRead,
    path: &Path,
    mut take: impl FnMut(&str) -> std::result::Result<(), Element>,
) -> Result<Layout> {
    let failed = |cause| Error::unreadable(path, cause);
    let mut lines = Lines::new(file).map_err(failed)?;
    let mut table = Table::new(path);
    while let Some(piece) = lines.next().map_err(failed)? {
        if piece.text.contains('\0') {
            let help = "save the array with `numpy.save`, or as text";
            return Err(Error::in_file(path, "neither an .npy file nor text", help));
        }
        // Spreadsheets write an empty row as its separators.
        let text = piece.text.trim();
        if text.contains(|character| !matches!(character, ',' | ';' | '"' | ' ' | '\t')) {
            table.add(piece.line, text, &mut take)?;
        }
        table.tabs.add(piece.text);
        if piece.ends_line {
            table.end_row(piece.line)?;
        }
    }
    table.finish()
}

/// Something seen, and its line.
type Sighting = Option<(usize, String)>;

struct Table<'a> {
    path: &'a Path,
    headings: Vec<(usize, String)>,
    separator: Option<Separator>,
    /// A list that wraps, as Fortran prints it, has blanks but no tabs, and may end in a short line.
    may_wrap: bool,
    rows: usize,
    columns: usize,
    in_row: usize,
    total: usize,
    /// The line and length of a row shorter than the first.
    short_row: Option<(usize, usize)>,
    decimal_point: Sighting,
    decimal_comma: Sighting,
    commas_could_be_thousands: bool,
    /// Every row so far is like `12,5`.
    all_pairs: bool,
    /// A row like `12,05`, which nobody writes for two integers.
    padded_pair: Sighting,
    /// The line of a first row `0,1,2`, which is how pandas names columns.
    numbered_columns: Option<usize>,
    /// While the first column counts the rows under names for the others alone, as R and pandas write it: the line of
    /// the names, and the first row's number.
    numbered_rows: Option<(usize, usize)>,
    tabs: Tabs,
}

impl<'a> Table<'a> {
    fn new(path: &'a Path) -> Self {
        Self {
            path,
            headings: Vec::new(),
            separator: None,
            may_wrap: false,
            rows: 0,
            columns: 0,
            in_row: 0,
            total: 0,
            short_row: None,
            decimal_point: None,
            decimal_comma: None,
            commas_could_be_thousands: true,
            all_pairs: true,
            padded_pair: None,
            numbered_columns: None,
            numbered_rows: None,
            tabs: Tabs::default(),
        }
    }

    fn refuse(&self, line: usize, problem: impl Display, help: impl Into<String>) -> Error {
        Error::new(format!("{}:{line}: {problem}", self.path.display()), help)
    }

    fn not_a_number(&self, line: usize, field: &str) -> Error {
        if field.is_empty() {
            return self.refuse(line, "a field is empty", "fill it in; `nan` stands for a missing float");
        }
        let help = if field.contains(',') { USE_POINTS } else { ONLY_NUMBERS };
        self.refuse(line, format!("`{}` is not a number", excerpt(field)), help)
    }

    fn unnamed_column(&self, line: usize) -> Error {
        let help = "if it only numbers the rows, remove it (in pandas: `index=False`; in R: `row.names=FALSE`); \
                    if it is data, name it";
        self.refuse(line, "the first column has no name", help)
    }

    fn add(
        &mut self,
        line: usize,
        text: &str,
        take: &mut impl FnMut(&str) -> std::result::Result<(), Element>,
    ) -> Result<()> {
        let separator = match self.separator {
            Some(separator) => separator,
            None if is_heading(text) => return self.add_heading(line, text),
            None => self.start(line, text)?,
        };
        self.note_pair(line, text);
        if self.in_row == 0 {
            let number = || separator.split(text).next()?.parse::<usize>().ok();
            self.numbered_rows = self.numbered_rows.filter(|&(_, first)| number() == Some(first + self.rows));
        }
        if text.contains('\t')
            && let Some(cell) = text.split('\t').find(|cell| has_spaced_thousands(cell))
        {
            return Err(self.refuse(line, format!("`{}` could be one number or several", excerpt(cell)), USE_POINTS));
        }
        for field in separator.split(text) {
            let numeral = numeral(field).ok_or_else(|| self.not_a_number(line, field))?;
            self.note_decimal_mark(line, field);
            take(&numeral).map_err(|element| {
                let problem = format!("{} does not fit in {element}", excerpt(field));
                self.refuse(line, problem, "correct the number, or change the array's type")
            })?;
            self.in_row += 1;
        }
        Ok(())
    }

    fn add_heading(&mut self, line: usize, text: &str) -> Result<()> {
        self.headings.push((line, text.to_owned()));
        if self.headings.len() > MOST_HEADINGS { Err(self.no_rows()) } else { Ok(()) }
    }

    /// Learns the format from the first row, and makes sure that no heading was really a row.
    fn start(&mut self, line: usize, text: &str) -> Result<Separator> {
        let separator = Separator::of(text);
        let columns = separator.split(text).count();
        for (line, heading) in &self.headings {
            let fields: Vec<_> = separator.split(heading).collect();
            // Above a column, `about 1.5` is more likely its first entry than its title.
            if columns == 1 && matches!(fields[..], [_, last] if last.contains('.') && numeral(last).is_some()) {
                return Err(self.not_a_number(*line, heading));
            }
            if fields.len() != columns {
                continue;
            }
            if fields.first() == Some(&"") {
                return Err(self.unnamed_column(*line));
            }
            if fields.iter().any(|field| numeral(field).is_some()) {
                let word = fields.iter().find(|field| numeral(field).is_none());
                return Err(self.not_a_number(*line, word.unwrap_or(&"")));
            }
        }
        let counts_up = separator.split(text).enumerate().all(|(column, field)| field.parse() == Ok(column));
        self.may_wrap = separator == Separator::Blanks && !text.contains('\t');
        let could_be_names = !self.may_wrap && self.headings.is_empty() && columns > 2 && counts_up;
        self.numbered_columns = could_be_names.then_some(line);
        let names = self.headings.last().filter(|own| separator.split(&own.1).count() + 1 == columns);
        let first =
            separator.split(text).next().and_then(|field| field.parse::<usize>().ok()).filter(|&number| number <= 1);
        self.numbered_rows = names.map(|own| own.0).zip(first);
        self.all_pairs = separator == Separator::Comma;
        Ok(*self.separator.insert(separator))
    }

    fn note_pair(&mut self, line: usize, text: &str) {
        if !self.all_pairs {
            return;
        }
        let digits = |text: &str| is_digits(text.strip_prefix('-').unwrap_or(text));
        // The part after a decimal comma may have an exponent.
        let is_fraction = |text: &str| is_digits(text.split(['e', 'E']).next().unwrap_or(text));
        match text.split_once(',') {
            Some((whole, fraction)) if digits(whole) && is_fraction(fraction) && !fraction.contains(',') => {
                if fraction.len() > 1 && fraction.starts_with('0') {
                    self.padded_pair.get_or_insert_with(|| (line, excerpt(text)));
                }
            }
            _ => self.all_pairs = false,
        }
    }

    fn note_decimal_mark(&mut self, line: usize, field: &str) {
        if field.contains('.') {
            self.decimal_point.get_or_insert_with(|| (line, excerpt(field)));
        } else if field.contains(',') {
            self.decimal_comma.get_or_insert_with(|| (line, excerpt(field)));
            self.commas_could_be_thousands &= could_be_thousands(field);
        }
    }

    fn end_row(&mut self, line: usize) -> Result<()> {
        let length = std::mem::take(&mut self.in_row);
        if length == 0 {
            self.tabs.skip_line();
            return Ok(());
        }
        self.tabs.end_row(line);
        if self.rows == 0 {
            self.columns = length;
        }
        if let Some((line, length)) = self.short_row {
            return Err(self.ragged(line, length));
        }
        if length < self.columns && self.may_wrap {
            self.short_row = Some((line, length));
        } else if length != self.columns {
            return Err(self.ragged(line, length));
        }
        self.rows += 1;
        self.total += length;
        Ok(())
    }

    fn ragged(&self, line: usize, length: usize) -> Error {
        let mut help = "give every row the same length, or write one number a line".to_owned();
        if self.separator == Some(Separator::Comma) && self.decimal_point.is_none() {
            help += "; commas were read as separators, so write any decimal commas as points";
        }
        self.refuse(line, format!("this row has a length of {length}, but the first has {}", self.columns), help)
    }

    fn no_rows(&self) -> Error {
        let has_numbers = |text: &str| Separator::of(text).split(text).any(|field| numeral(field).is_some());
        let Some((line, text)) = self.headings.iter().find(|(_, text)| has_numbers(text)).or(self.headings.first())
        else {
            return Error::in_file(self.path, "it holds no numbers", "check that this is the right file");
        };
        self.not_a_number(*line, Separator::of(text).split(text).find(|field| numeral(field).is_none()).unwrap_or(text))
    }

    fn finish(self) -> Result<Layout> {
        if self.total == 0 {
            return Err(self.no_rows());
        }
        if let Some((line, comma)) = &self.decimal_comma {
            if let Some((other_line, point)) = &self.decimal_point {
                let problem = format!("`{comma}` has a comma, but `{point}` on line {other_line} has a point");
                return Err(self.refuse(*line, problem, USE_POINTS));
            }
            if self.commas_could_be_thousands && self.separator != Some(Separator::Semicolon) {
                let problem = format!("`{comma}` could mean {} or {}", comma.replace(',', "."), comma.replace(',', ""));
                return Err(self.refuse(*line, problem, USE_POINTS));
            }
        }
        if let (true, Some((line, pair))) = (self.all_pairs, &self.padded_pair) {
            let help = "write a decimal point, or a blank after a comma that separates";
            return Err(self.refuse(*line, format!("`{pair}` could be one number or two"), help));
        }
        if let (Some(line), Some(_)) =
            (self.numbered_columns, self.decimal_point.as_ref().or(self.decimal_comma.as_ref()))
        {
            let help = "if it is a heading, start it with `#`; if it is data, put a heading above it";
            return Err(self.refuse(line, "this row could be data, or the numbers of the columns", help));
        }
        if let Some((line, _)) = self.numbered_rows.filter(|_| self.rows > 1) {
            return Err(self.unnamed_column(line));
        }
        if let Some(line) = self.tabs.moved_gap().filter(|_| self.separator == Some(Separator::Blanks)) {
            return Err(self.not_a_number(line, ""));
        }
        let is_list = self.rows == 1 || self.columns == 1 || self.short_row.is_some();
        let shape = if is_list { vec![self.total] } else { vec![self.rows, self.columns] };
        Ok(Layout { is_text: true, commas_may_be_decimal: self.all_pairs && !is_list, ..Layout::of(shape) })
    }
}

/// A title or the columns' names: it starts with a word, or has more words than numbers.
fn is_heading(text: &str) -> bool {
    let fields = || Separator::of(text).split(text).flat_map(str::split_whitespace);
    let words = fields().filter(|field| is_word(field)).count();
    fields().next().is_some_and(is_word) || words > fields().filter(|field| numeral(field).is_some()).count()
}

pub(crate) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 40;
    let shown: String = text.chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c }).collect();
    if text.chars().nth(LONGEST).is_some() { shown + "…" } else { shown }
}
