//! A text file's lines and fields, and refusals that name the line.

use crate::Error;
use crate::error::Result;
use crate::text::excerpt;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

pub(super) struct Source<'a> {
    pub path: &'a Path,
    pub text: &'a str,
    /// What such a file should look like.
    pub form: &'static str,
}

/// Some text, and the line that it stands on, counted from 1.
pub(super) type Placed<'a> = (usize, &'a str);

impl<'a> Source<'a> {
    /// Those that are not blank.
    pub fn lines(&self) -> impl Iterator<Item = Placed<'a>> + use<'a> {
        (1..).zip(self.text.trim_start_matches('\u{feff}').lines()).filter(|(_, text)| !text.trim().is_empty())
    }

    /// The same, without comments from `#` on.
    pub fn uncommented(&self) -> impl Iterator<Item = Placed<'a>> + use<'a> {
        let code = |(line, text): Placed<'a>| (line, text.split('#').next().unwrap_or_default());
        self.lines().map(code).filter(|(_, text)| !text.trim().is_empty())
    }

    pub fn refuse(&self, line: usize, problem: impl Display) -> Error {
        Error::new(format!("{}:{line}: {problem}", self.path.display()), self.form)
    }

    pub fn at_end(&self, problem: impl Display) -> Error {
        self.refuse(self.lines().last().map_or(1, |(line, _)| line), problem)
    }

    /// A finite number that a float holds.
    pub fn number(&self, (line, field): Placed) -> Result<f64> {
        match field.parse::<f64>() {
            Ok(number) if (number as f32).is_finite() => Ok(number),
            Ok(_) => Err(self.refuse(line, format!("`{}` is not a finite float", excerpt(field)))),
            Err(_) => Err(self.refuse(line, format!("`{}` is not a number", excerpt(field)))),
        }
    }

    pub fn integer(&self, (line, field): Placed, what: &str, range: RangeInclusive<i64>) -> Result<i64> {
        field.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
            let (field, least, most) = (excerpt(field), range.start(), range.end());
            self.refuse(line, format!("{what} is `{field}`, but must be a whole number from {least} to {most}"))
        })
    }

    /// A size in a header.
    pub fn size(&self, field: Option<Placed>, what: &str) -> Result<usize> {
        let field = field.ok_or_else(|| self.at_end(format!("the file ends before {what}")))?;
        Ok(self.integer(field, what, 1..=i32::MAX.into())? as usize)
    }

    /// Hands each of `items` to `take`, and makes sure that there are as many as the header has `promised`.
    pub fn exactly(
        &self,
        promised: usize,
        what: &str,
        mut items: impl Iterator<Item = Placed<'a>>,
        mut take: impl FnMut(usize, Placed<'a>) -> Result<()>,
    ) -> Result<()> {
        for done in 0..promised {
            let ended = || self.at_end(format!("the file ends after {done} of its {promised} {what}"));
            take(done, items.next().ok_or_else(ended)?)?;
        }
        let surplus = |(line, _)| Err(self.refuse(line, format!("the file goes on after its {promised} {what}")));
        items.next().map_or(Ok(()), surplus)
    }
}

pub(super) fn fields((line, text): Placed<'_>) -> impl Iterator<Item = Placed<'_>> {
    text.split_whitespace().map(move |field| (line, field))
}
