//! Reading a device's TOML.

use crate::Device;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use std::io::{self, Read};
use std::path::Path;
use std::{fmt, fs};
use toml::Spanned;
use toml::de::DeTable;

/// The version of the files' format.
pub const FORMAT: u32 = 1;

/// No device file or plan comes near it.
const MOST_BYTES: u64 = 1 << 20;

/// Where some of a device's figures come from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// Keys such as `memory.bytes`. A table's name stands for those of its figures that no other source names.
    pub figures: Vec<String>,
    pub trust: Trust,
    pub from: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trust {
    /// By a run on the device itself.
    Measured,
    Published,
    /// Arithmetic on published figures.
    Derived,
    /// Recalled or second-hand.
    Unconfirmed,
    /// Chosen for want of a source.
    Assumed,
}

/// What is wrong with a file. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    pub line: u32,
    pub column: u32,
    pub message: String,
}

#[derive(Deserialize)]
struct Header {
    format: Spanned<u32>,
    kind: Kind,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Cpu,
    Gpu,
    Fpga,
}

impl Device {
    pub fn parse(text: &str) -> Result<Self, Mistake> {
        let mut table = DeTable::parse(text).map_err(|error| Mistake::of(text, &error))?;
        let Header { format, kind } = read(text, table.clone())?;
        if *format.get_ref() != FORMAT {
            let message = format!("this is format {format}, but this version of Loopmill reads format {FORMAT}");
            return Err(Mistake::at(text, format.span().start, message));
        }
        table.get_mut().remove("format");
        table.get_mut().remove("kind");
        match kind {
            Kind::Cpu => read(text, table).map(Self::Cpu),
            Kind::Gpu => read(text, table).map(Self::Gpu),
            Kind::Fpga => read(text, table).map(Self::Fpga),
        }
    }

    /// The file that [`Self::parse`] reads as this device.
    pub fn text(&self) -> String {
        format!("format = {FORMAT}\n{}", toml::to_string(self).expect("TOML has a form for every field"))
    }
}

/// The text of a small TOML file. A data file that was named by mistake is not read to its end.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it is not text in UTF-8"))
}

fn read<T: DeserializeOwned>(text: &str, table: Spanned<DeTable>) -> Result<T, Mistake> {
    T::deserialize(toml::de::Deserializer::from(table)).map_err(|error| Mistake::of(text, &error))
}

impl Mistake {
    pub fn of(text: &str, error: &toml::de::Error) -> Self {
        Self::at(text, error.span().map_or(0, |span| span.start), error.message().trim().to_owned())
    }

    pub fn at(text: &str, offset: usize, message: String) -> Self {
        let before = text.get(..offset).unwrap_or(text);
        let column = before.chars().rev().take_while(|&c| c != '\n').count();
        Self { line: before.matches('\n').count() as u32 + 1, column: column as u32 + 1, message }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for Mistake {}

/// The model divides by these figures.
pub(crate) fn positive<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Copy + Into<f64>,
{
    let figure = T::deserialize(deserializer)?;
    let number: f64 = figure.into();
    if number > 0.0 && number.is_finite() {
        Ok(figure)
    } else {
        Err(D::Error::custom(format!("expected a number above 0, not {number}")))
    }
}

pub(crate) fn positive_if_given<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    positive(deserializer).map(Some)
}

pub(crate) fn share<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let share: f64 = positive(deserializer)?;
    if share <= 1.0 { Ok(share) } else { Err(D::Error::custom(format!("expected a share of at most 1, not {share}"))) }
}

/// It goes into a Makefile as it is.
pub(crate) fn one_word<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let word = String::deserialize(deserializer)?;
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./+".contains(c));
    if is_plain { Ok(word) } else { Err(D::Error::custom("expected a name or a path of letters, digits and `_-./+`")) }
}
