//! Parsers of the options' values.

use std::path::PathBuf;
use std::time::Duration;

type Parsed<T> = Result<T, String>;

pub fn assignment(text: &str) -> Parsed<(String, String)> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() && !value.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err("expected a name, `=` and a value".to_owned()),
    }
}

pub fn shape(text: &str) -> Parsed<(String, Vec<usize>)> {
    let (name, extents) = assignment(text)?;
    let extents: Option<_> = extents.split('x').map(|extent| extent.parse().ok()).collect();
    Ok((name, extents.ok_or("expected whole numbers joined by `x`, as in a=64x64")?))
}

/// By another name, clap takes it for one value.
pub type Range = Vec<u32>;

pub fn range(text: &str) -> Parsed<Range> {
    let extent = |extent: &str| extent.parse().ok().filter(|own| (1..=i32::MAX as u32).contains(own));
    let extents = text.split('x').map(extent).collect::<Option<Range>>().filter(|own| own.len() <= 3);
    extents.ok_or_else(|| "expected one to three whole numbers above 0, joined by `x`, as in 64x64".to_owned())
}

pub fn output(text: &str) -> Parsed<(String, PathBuf)> {
    assignment(text).map(|(name, path)| (name, path.into()))
}

pub fn duration(text: &str) -> Parsed<Duration> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or_else(|| "expected a number of seconds above 0".to_owned())
}

pub fn factor(text: &str) -> Parsed<f64> {
    let factor = text.strip_suffix('x').unwrap_or(text).parse().ok().filter(|own| (0.01..=1024.0).contains(own));
    factor.ok_or_else(|| "expected a factor from 0.01x to 1024x".to_owned())
}

pub fn positive(text: &str) -> Parsed<f64> {
    let number = text.parse().ok().filter(|own: &f64| own.is_finite() && *own > 0.0);
    number.ok_or_else(|| "expected a number above 0".to_owned())
}
