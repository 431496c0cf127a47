//! The fields of one line, and the spellings of one number.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    /// Any run of spaces and tabs.
    Blanks,
    Comma,
    Semicolon,
}

impl Separator {
    /// The one that `line` uses. Where blanks alone part two fields (`1,5 2,5`), commas are decimal commas.
    pub fn of(line: &str) -> Self {
        let has_commas = line.ends_with(',') || Self::Comma.split(line).nth(1).is_some();
        if line.contains(';') {
            Self::Semicolon
        } else if has_commas && !Self::Comma.split(line).any(|field| field.contains([' ', '\t'])) {
            Self::Comma
        } else {
            Self::Blanks
        }
    }

    /// The fields, without their quotes and blanks. Separators at the line's end make none.
    pub fn split(self, line: &str) -> impl Iterator<Item = &str> {
        let separates = move |character: char| match self {
            Self::Blanks => character == ' ' || character == '\t',
            Self::Comma => character == ',',
            Self::Semicolon => character == ';',
        };
        let mut quoted = false;
        let line = line.trim_end_matches(|character: char| separates(character) || character.is_ascii_whitespace());
        line.split(move |character| {
            quoted ^= character == '"';
            !quoted && separates(character)
        })
        .filter(move |field| self != Self::Blanks || !field.is_empty())
        .map(|field| {
            let field = field.trim_ascii();
            field.strip_prefix('"').and_then(|field| field.strip_suffix('"')).map_or(field, str::trim_ascii)
        })
    }
}

/// `field` in the spelling that Rust parses, if it is a number. A comma in it is a decimal comma.
pub(super) fn numeral(field: &str) -> Option<Cow<'_, str>> {
    if field.parse::<f64>().is_ok() {
        return Some(field.into());
    }
    let respelt = match field.to_ascii_lowercase().as_str() {
        "true" => "1".to_owned(),
        "false" => "0".to_owned(),
        // Fortran marks a double's exponent with a D.
        other => other.replace('d', "e").replace(',', "."),
    };
    respelt.parse::<f64>().is_ok().then_some(respelt.into())
}

/// Whether it could be a name in a heading: neither a number, a damaged one, nor a mark for a missing one. Fortran
/// prints stars for one that is too wide.
pub(super) fn is_word(field: &str) -> bool {
    const MISSING: [&str; 6] = ["na", "n/a", "null", "none", "missing", "?"];
    let mut characters = field.chars().skip_while(|character| "+-.,$€£([<>~'#*".contains(*character));
    characters.next().is_some_and(|first| !first.is_numeric())
        && !field.starts_with('#')
        && numeral(field).is_none()
        && !MISSING.iter().any(|mark| field.eq_ignore_ascii_case(mark))
}

/// Whether a comma in it could also group thousands: `1,234`.
pub(super) fn could_be_thousands(field: &str) -> bool {
    field.trim_start_matches(['+', '-']).split_once(',').is_some_and(|(high, low)| {
        (1..=3).contains(&high.len()) && !high.starts_with('0') && low.len() == 3 && is_digits(low)
    })
}

/// Whether it is like `12 345,6`, as French and Nordic spreadsheets write one number.
pub(super) fn has_spaced_thousands(cell: &str) -> bool {
    let whole = cell.trim_ascii().trim_start_matches(['+', '-']).split(['.', ',']).next().unwrap_or(cell);
    whole.split_once(' ').is_some_and(|(high, low)| {
        high.len() <= 3 && is_digits(high) && low.split(' ').all(|group| group.len() == 3 && is_digits(group))
    })
}

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
