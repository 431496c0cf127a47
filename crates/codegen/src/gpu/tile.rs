//! What stays the same while a thread walks through its chunk: its place, its offsets and its tests.
//!
//! A thread's cells begin at `y` and `x`. Its tile finishes `z_from..z_to`, `y_from..y_to` and `x_from..x_to`.

use super::dialect::{Dialect, Space};
use super::numbers::{Number, Numbers};
use loopmill_lower::gpu::{Streaming, Tiling};
use loopmill_plan::gpu::stream::{Cuboid, Halo, X, Y, Z};
use std::collections::HashMap;
use std::fmt::Display;

const AXES: [&str; 3] = ["z", "y", "x"];

pub(super) struct Tile<'a> {
    streaming: &'a Streaming,
    pub numbers: Numbers<'a>,
    pub dialect: Dialect,
    /// Where each field lies.
    pub spaces: Vec<Space>,
    lines: Vec<String>,
    names: HashMap<String, String>,
}

/// One of a thread's cells: its row and column.
pub(super) type Place = (i64, i64);

/// A cell of the tile: how far it lies from the thread's first along y and x.
pub(super) struct Spot(String, String);

impl Spot {
    pub fn own((row, column): Place) -> Self {
        Self(row.to_string(), column.to_string())
    }

    /// So much further along x.
    pub fn moved(&self, by: &str) -> Self {
        Self(self.0.clone(), format!("{} + {by}", self.1))
    }
}

impl<'a> Tile<'a> {
    pub fn new(streaming: &'a Streaming, numbers: Numbers<'a>, dialect: Dialect, spaces: Vec<Space>) -> Self {
        let (flow, shape, count) = (&streaming.flow, &streaming.stream.shape, numbers.of(streaming.measures.tiles));
        let mut lines = vec![match flow.has_rows() || shape.warps == 1 {
            true => "const int tile = blockIdx.x;".to_owned(),
            // The shuffle tells the compiler that a warp's threads agree.
            false => format!(
                "const int tile = blockIdx.x * {} + __shfl_sync(LM_ALL, threadIdx.x / 32, 0); if (tile >= {count}) return;",
                shape.warps
            ),
        }];
        let mut faster = Number::from(1);
        for axis in [X, Y, Z] {
            let (name, Tiling { origin, step, count }) = (AXES[axis], streaming.measures.tiling[axis]);
            let ([origin, step, count], range) = ([origin, step, count].map(|own| numbers.of(own)), &flow.grid.0[axis]);
            let [start, end] = [range.start, range.end].map(|own| numbers.at(axis, own));
            let (before, last) = (streaming.tiles.0[axis].before, count.clone() - 1);
            lines.extend([
                format!("const int {name}_tile = tile / {faster} % {count}, {name}_origin = {origin} + {name}_tile * {step};"),
                format!("const int {name}_from = {name}_tile == 0 ? {start} : {name}_origin + {before};"),
                format!("const int {name}_to = {name}_tile == {last} ? {end} : {name}_origin + {};", step.clone() + before),
            ]);
            faster = faster.times(&count);
        }
        let row = if flow.has_rows() { format!("threadIdx.x / {} * {}", shape.across, shape.rows) } else { "0".into() };
        lines.push(format!(
            "const int y = y_origin + {row}, x = x_origin + threadIdx.x % {} * {};",
            shape.across, shape.lanes
        ));
        Self { streaming, numbers, dialect, spaces, lines, names: HashMap::new() }
    }

    pub fn into_lines(self) -> Vec<String> {
        self.lines
    }

    /// A name for `text`, which is defined before the walk.
    pub fn steady(&mut self, ty: &str, text: String) -> String {
        let name = format!("k{}", self.names.len());
        let define = |text: &String| {
            self.lines.push(format!("{ty} const {name} = {text};"));
            name
        };
        self.names.entry(text).or_insert_with_key(define).clone()
    }

    /// The warp's place among all that leave partial results.
    pub fn warp_number(&self) -> String {
        match self.streaming.flow.has_rows() {
            true => format!("tile * {} + threadIdx.x / 32", self.streaming.stream.shape.warps),
            false => "tile".to_owned(),
        }
    }

    /// Whether all cells of the tile lie between these `ends`, along y and x.
    pub fn lies_in(&mut self, ends: &[[Number; 2]; 3]) -> String {
        let test = |axis: usize| {
            let ([start, end], size) = (ends[axis].clone(), self.streaming.tiles.0[axis].size);
            format!("lm_within({}_origin, {start}, {})", AXES[axis], end - size + 1)
        };
        let text = [Y, X].map(test).join(" & ");
        self.steady("bool", text)
    }

    /// The coordinate `by` cells from the walk's or the thread's own, brought into the grid if that wraps around.
    pub fn coordinate(&self, axis: usize, by: impl Display) -> String {
        self.wrapped(axis, unwrapped(axis, by))
    }

    pub fn wrapped(&self, axis: usize, text: String) -> String {
        match self.streaming.flow.periods[axis].map(|period| self.numbers.at(axis, period)) {
            Some(period) if period.constant().is_some() => format!("lm_wrap({text}, {period})"),
            Some(period) => format!("lm_wrap_near({text}, {period})"),
            None => text,
        }
    }

    /// That coordinate, or the nearest in `cuboid`.
    pub fn clamped(&self, axis: usize, by: impl Display, cuboid: &Cuboid) -> String {
        let [start, end] = self.ends(axis, cuboid);
        format!("lm_clamp({}, {start}, {})", self.coordinate(axis, by), end - 1)
    }

    pub fn is_within(&self, axis: usize, by: impl Display, cuboid: &Cuboid) -> String {
        let [start, end] = self.ends(axis, cuboid);
        format!("lm_within({}, {start}, {end})", self.coordinate(axis, by))
    }

    pub fn ends(&self, axis: usize, cuboid: &Cuboid) -> [Number; 2] {
        [cuboid.0[axis].start, cuboid.0[axis].end].map(|own| self.numbers.at(axis, own))
    }

    /// Whether the tile finishes that cell, or needs it right as part of `halo`.
    pub fn is_own(axis: usize, by: impl Display, halo: Halo) -> String {
        let (name, (before, after)) = (AXES[axis], halo.0[axis]);
        format!("lm_within({}, {name}_from - {before}, {name}_to + {after})", unwrapped(axis, by))
    }

    /// Whether a cell lies in `cuboid` and, if there is a `halo`, is the tile's own; along y and x.
    pub fn holds(&mut self, Spot(row, column): &Spot, cuboid: &Cuboid, halo: Option<Halo>) -> String {
        let along = |(axis, by)| {
            [Some(self.is_within(axis, by, cuboid)), halo.map(|halo| Self::is_own(axis, by, halo))]
                .into_iter()
                .flatten()
        };
        let axes = [(Y, row), (X, column)].into_iter().filter(|&(axis, _)| self.streaming.flow.axes[axis].is_some());
        let text = axes.flat_map(along).collect::<Vec<_>>().join(" & ");
        self.steady("bool", text)
    }

    /// The offset of a cell within a plane.
    pub fn offset(&mut self, field: usize, Spot(row, column): &Spot) -> String {
        let [y, x] = [(Y, row), (X, column)]
            .map(|(axis, by)| format!("({}) * {}", self.coordinate(axis, by), self.numbers.stride(field, axis)));
        self.steady("int", format!("{y} + {x}"))
    }

    /// That of the `pack` cells from there, or of the nearest that exist.
    pub fn nearest_offset(&mut self, field: usize, Spot(row, column): &Spot, pack: i64) -> String {
        let cells = &self.streaming.flow.layout(field).cells;
        let (last, [y, x]) =
            (self.ends(X, cells)[1].last_pack(pack), [Y, X].map(|axis| self.numbers.stride(field, axis)));
        let along_x = format!("lm_clamp({}, 0, {last}) * {x}", self.coordinate(X, column));
        let text = format!("{} * {y} + {along_x}", self.clamped(Y, row, cells));
        self.steady("int", text)
    }
}

fn unwrapped(axis: usize, by: impl Display) -> String {
    format!("{} + {by}", AXES[axis])
}
