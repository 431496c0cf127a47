//! Arrays as PNG pictures: a grid as a heat map, a list as a plot.

use crate::Array;
use crate::file::count;
use std::io::{self, Write};
use std::ops::Range;

type Colour = [u8; 3];

/// Evenly spaced samples of viridis (van der Walt and Smith, CC0), whose lightness rises steadily.
const VIRIDIS: [Colour; 10] = [
    [68, 1, 84],
    [72, 40, 120],
    [62, 74, 137],
    [49, 104, 142],
    [38, 130, 142],
    [31, 158, 137],
    [53, 183, 121],
    [109, 205, 89],
    [180, 222, 44],
    [253, 231, 37],
];
const NAN_COLOUR: Colour = [255, 0, 0];
const BACKGROUND: Colour = [255, 255, 255];
/// A small grid is enlarged by a whole factor, until its longer side is at most this.
const ENLARGED_SIDE: usize = 512;
const PLOT_WIDTH: usize = 800;
const PLOT_HEIGHT: usize = 400;
const PLOT_MARGIN: usize = 10;

/// `array` must have elements. Of more than two axes, the last two are drawn, at the middle of the others.
pub(crate) fn write(array: &Array, shape: &[usize], out: &mut impl Write) -> io::Result<()> {
    let long_axes: Vec<usize> = shape.iter().copied().filter(|&extent| extent > 1).collect();
    let [outer @ .., rows, columns] = &long_axes[..] else { return plot(array, out) };
    let start = (0..outer.len()).map(|axis| outer[axis] / 2 * count(&long_axes[axis + 1..])).sum();
    let scale = Scale::of(array, start..start + rows * columns);
    let zoom = (ENLARGED_SIDE / rows.max(columns)).max(1);
    encode(columns * zoom, rows * zoom, out, |x, y| {
        let value = array.get(start + y / zoom * columns + x / zoom).to_f64();
        if value.is_nan() { NAN_COLOUR } else { colour(scale.fraction(value)) }
    })
}

/// Each column of pixels spans the values that fall into it, and joins the one before.
fn plot(array: &Array, out: &mut impl Write) -> io::Result<()> {
    let scale = Scale::of(array, 0..array.len());
    let span = (PLOT_HEIGHT - 2 * PLOT_MARGIN) as f64;
    let first_at = |x: usize| x * array.len() / PLOT_WIDTH;
    let column = |x: usize| {
        let indices = first_at(x.saturating_sub(1))..first_at(x + 1).max(first_at(x) + 1);
        let (mut low, mut high, mut has_nan) = (1.0_f64, 0.0_f64, false);
        for fraction in indices.map(|index| scale.fraction(array.get(index).to_f64())) {
            (low, high, has_nan) = (low.min(fraction), high.max(fraction), has_nan || fraction.is_nan());
        }
        (low - 1.0 / span..=high + 1.0 / span, has_nan)
    };
    let columns: Vec<_> = (0..PLOT_WIDTH).map(column).collect();
    encode(PLOT_WIDTH, PLOT_HEIGHT, out, |x, y| {
        let fraction = 1.0 - (y as f64 - PLOT_MARGIN as f64) / span;
        match &columns[x] {
            (_, true) => NAN_COLOUR,
            (values, _) if values.contains(&fraction) => colour(fraction),
            _ => BACKGROUND,
        }
    })
}

/// The least and greatest finite value, halved so that their difference cannot overflow.
struct Scale {
    low: f64,
    high: f64,
}

impl Scale {
    fn of(array: &Array, indices: Range<usize>) -> Self {
        let finite = indices.map(|index| array.get(index).to_f64() / 2.0).filter(|value| value.is_finite());
        let (low, high) = finite.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        Self { low, high }
    }

    /// From 0 to 1, or NaN for a NaN. A constant array lies in the middle.
    fn fraction(&self, value: f64) -> f64 {
        let fraction = if self.low < self.high { (value / 2.0 - self.low) / (self.high - self.low) } else { 0.5 };
        if value.is_finite() { fraction } else { value.clamp(0.0, 1.0) }
    }
}

fn colour(fraction: f64) -> Colour {
    let place = fraction.clamp(0.0, 1.0) * (VIRIDIS.len() - 1) as f64;
    let below = (place as usize).min(VIRIDIS.len() - 2);
    std::array::from_fn(|channel| {
        let (from, to) = (f64::from(VIRIDIS[below][channel]), f64::from(VIRIDIS[below + 1][channel]));
        (from + (to - from) * (place - below as f64) + 0.5) as u8
    })
}

/// Row by row, so that no copy of the picture is held.
fn encode(width: usize, height: usize, out: &mut impl Write, pixel: impl Fn(usize, usize) -> Colour) -> io::Result<()> {
    let side = |pixels: usize| u32::try_from(pixels).map_err(|_| io::Error::other("the picture is too large"));
    let mut encoder = png::Encoder::new(out, side(width)?, side(height)?);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut file = encoder.write_header()?;
    let mut rows = file.stream_writer()?;
    for y in 0..height {
        rows.write_all((0..width).map(|x| pixel(x, y)).collect::<Vec<_>>().as_flattened())?;
    }
    rows.finish()?;
    Ok(file.finish()?)
}
