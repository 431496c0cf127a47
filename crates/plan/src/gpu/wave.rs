//! A wavefront in skewed tiles. A thread has a row of the tile, and all go through its steps together.
//!
//! A tile waits for the one above it and the one before it, so those of a *diagonal* run side by side.

use super::{Nest, Over, frontier};
use loopmill_affine::Poly;
use loopmill_analysis::{Analysis, Wavefront};
use loopmill_ir::{Access, Kernel, Loop, Stmt, Value, Values, walk};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::slice::from_ref;

/// The steps that a warp makes between two barriers. It is so far behind the warp above it.
pub const STRIDE: u32 = 8;
/// No tile has fewer rows or steps.
pub const SMALLEST_TILE: u32 = 16;
/// A sweep is so many diagonals behind the one before it.
pub const SWEEP_LAG: i64 = 3;
/// Of a loop, so that steps fit in 32 bits.
pub const FARTHEST_END: i64 = 1 << 27;
const FARTHEST_FORWARDED: i64 = 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wave {
    pub wavefront: Wavefront,
    /// The outermost loop repeats the nest, and its trips overlap.
    pub overlaps: bool,
    /// `Blocks`, or a `Team` that takes one tile after another.
    pub over: Over,
    pub threads: u32,
    /// Of a tile.
    pub rows: u32,
    pub steps: u32,
}

/// The loops of a wave.
pub struct Front<'a> {
    pub time: Option<&'a Loop>,
    /// Rows, and columns.
    pub nest: Nest<'a>,
    pub sweeps: Range<i64>,
    pub rows: Range<i64>,
    pub columns: Range<i64>,
}

/// A cell, taken apart.
#[derive(Clone, Debug)]
pub struct WaveCell {
    /// What waits for no other cell. All threads of a block do this for a whole tile first.
    pub early: Vec<Stmt>,
    /// What that leaves in shared memory.
    pub terms: Vec<Value>,
    pub late: Vec<Stmt>,
    /// The cell's own element of each array whose tile stays on the chip.
    pub fields: Vec<Field>,
    /// The loads of those, by their results.
    pub forwarded: BTreeMap<Value, Forwarded>,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub element: Access,
    /// The cell looks at its old value, or may keep it.
    pub starts_from_earlier: bool,
    pub may_be_skipped: bool,
}

/// A value that a thread so many rows `up` had so many steps `back`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Forwarded {
    pub field: usize,
    pub up: i64,
    pub back: i64,
}

impl<'a> Front<'a> {
    /// If `outer` has that form, and the sizes give its bounds.
    pub fn of(analysis: &Analysis, outer: &'a Loop, overlaps: bool) -> Option<Self> {
        let (time, rows) = match &outer.body[..] {
            _ if !overlaps => (None, outer),
            [Stmt::Loop(rows)] if outer.carried.is_empty() => (Some(outer), rows),
            _ => return None,
        };
        let nest = Nest::pair(analysis, rows)?;
        let at = |value| analysis.kernel.values.evaluate_int(value, &analysis.sizes.known);
        let range = |looped: &Loop| {
            Some(at(looped.start)?..at(looped.bound()?)?)
                .filter(|range| !range.is_empty() && range.start.max(range.end).max(-range.start) < FARTHEST_END)
        };
        let mut is_plain = true;
        walk(&rows.body, &mut |stmt| {
            is_plain &= !matches!(stmt, Stmt::Declare(_)) && stmt.as_loop().is_none_or(|own| own.bound().is_some());
        });
        let (sweeps, rows, columns) = (time.map_or(Some(0..1), range)?, range(rows)?, range(nest.innermost())?);
        is_plain.then_some(Self { time, nest, sweeps, rows, columns })
    }

    pub fn indices(&self) -> [Value; 2] {
        [self.nest.loops[0].index, self.nest.loops[1].index]
    }

    /// The rows of tiles.
    pub fn bands(&self, wave: &Wave) -> i64 {
        (length(&self.rows) - 1) / i64::from(wave.rows) + 1
    }

    /// Of one sweep.
    pub fn diagonals(&self, wave: &Wave) -> i64 {
        let last_step = wave.wavefront.skew * (length(&self.rows) - 1) + length(&self.columns) - 1;
        self.bands(wave) + last_step / i64::from(wave.steps)
    }

    pub fn all_diagonals(&self, wave: &Wave) -> i64 {
        self.diagonals(wave) + SWEEP_LAG * (length(&self.sweeps) - 1)
    }

    /// The steps from a band's first cell to its last.
    pub fn band_steps(&self, wave: &Wave) -> i64 {
        wave.wavefront.skew * (length(&self.rows).min(wave.rows.into()) - 1) + length(&self.columns)
    }

    /// The most tiles of one sweep on a diagonal.
    pub fn widest(&self, wave: &Wave) -> i64 {
        self.bands(wave).min((i64::from(wave.steps) + self.band_steps(wave) - 2) / wave.band_lag() + 1)
    }

    /// The most sweeps that are under way together.
    pub fn sweeps_at_once(&self, wave: &Wave) -> i64 {
        length(&self.sweeps).min((self.diagonals(wave) - 1) / SWEEP_LAG + 1)
    }
}

fn length(range: &Range<i64>) -> i64 {
    range.end - range.start
}

impl Wave {
    /// Whether each store to `field` goes to memory at once, and its tile is not stored. What one table of a batch
    /// skips may be another's to write.
    pub fn writes_through(&self, field: &Field) -> bool {
        self.over == Over::Team && field.may_be_skipped
    }

    /// The steps by which a band starts after the one above it: the skew, and the wait for a tile.
    pub fn band_lag(&self) -> i64 {
        i64::from(self.steps) + self.wavefront.skew * i64::from(self.rows)
    }
}

impl WaveCell {
    pub fn of(values: &Values, body: &[Stmt], indices: [Value; 2], wavefront: &Wavefront) -> Self {
        let (mut early, mut late, mut late_leaves) = (Vec::new(), Vec::new(), BTreeSet::new());
        for stmt in body {
            let mut waits = !values.leaves(stmt.all_operands()).is_disjoint(&late_leaves);
            walk(from_ref(stmt), &mut |stmt| match stmt {
                Stmt::Load { result, .. } => waits |= !wavefront.old.contains(result),
                other => waits |= other.access().is_some(),
            });
            if waits {
                walk(from_ref(stmt), &mut |stmt| late_leaves.extend(stmt.defines()));
            }
            if waits { &mut late } else { &mut early }.push(stmt.clone());
        }
        let loaded = early.iter().flat_map(Stmt::results).collect();
        let terms = frontier(values, late.iter().flat_map(Stmt::all_operands), &late_leaves, &loaded);
        let mut cell = Self { early, terms, late, fields: Vec::new(), forwarded: BTreeMap::new() };
        let inner = loaded.into_iter().chain(late_leaves).collect();
        for array in Kernel::written_by(body) {
            let mut accesses = Vec::new();
            walk(&cell.late, &mut |stmt| accesses.extend(stmt.access().filter(|own| own.array == array).map(|_| stmt)));
            if let Some((field, loads)) = cell.field(values, &accesses, indices, &inner, wavefront) {
                cell.fields.push(field);
                cell.forwarded.extend(loads);
            }
        }
        cell
    }

    /// If each cell stores to an element of its own, and loads new values only from cells a constant way before it.
    fn field(
        &self,
        values: &Values,
        accesses: &[&Stmt],
        indices: [Value; 2],
        inner: &BTreeSet<Value>,
        wavefront: &Wavefront,
    ) -> Option<(Field, Vec<(Value, Forwarded)>)> {
        let is_store = |stmt: &Stmt| matches!(stmt, Stmt::Store { .. });
        let element = accesses.iter().find(|stmt| is_store(stmt))?.access()?.clone();
        let places: Vec<Poly> = element.subscripts.iter().map(|&at| Poly::of(values, at)).collect();
        let [row, column] = indices.map(|index| {
            let mut following =
                (0..places.len()).filter(|&at| values.leaves([element.subscripts[at]]).contains(&index));
            let axis = following.next().filter(|_| following.next().is_none())?;
            Some((axis, places[axis].linear_in(values, index)?.0.as_constant().filter(|stride| stride.abs() == 1)?))
        });
        let (row, column) = (row?, column?);
        if row.0 == column.0 || !values.leaves(element.subscripts.iter().copied()).is_disjoint(inner) {
            return None;
        }
        let mut loads = Vec::new();
        for &stmt in accesses.iter().filter(|stmt| stmt.results().iter().all(|own| !wavefront.old.contains(own))) {
            let subscripts = Some(&stmt.access()?.subscripts).filter(|own| own.len() == places.len())?;
            let gaps =
                places.iter().zip(subscripts).map(|(own, &at)| (own.clone() - Poly::of(values, at)).as_constant());
            let gaps: Vec<i64> = gaps.collect::<Option<_>>()?;
            let (up, left) = (gaps[row.0] * row.1, gaps[column.0] * column.1);
            let back = left.checked_add(up.checked_mul(wavefront.skew)?)?;
            let is_in_plane = (0..gaps.len()).all(|at| gaps[at] == 0 || at == row.0 || at == column.0);
            let is_near = (0..=FARTHEST_FORWARDED).contains(&up) && (1..=FARTHEST_FORWARDED).contains(&back);
            if !is_in_plane || (up, left) != (0, 0) && (is_store(stmt) || !is_near) {
                return None;
            }
            loads.extend(stmt.results().into_iter().map(|own| (own, Forwarded { field: self.fields.len(), up, back })));
        }
        let surely_stores = self.late.iter().any(|own| is_store(own) && accesses.contains(&own));
        let starts_from_earlier = !surely_stores || loads.iter().any(|(_, own)| own.back == 0);
        Some((Field { element, starts_from_earlier, may_be_skipped: !surely_stores }, loads))
    }

    /// The rows above a tile and the steps before it that its cells look at.
    pub fn halo(&self) -> (i64, i64) {
        self.forwarded.values().fold((0, 0), |(up, back), own| (own.up.max(up), own.back.max(back)))
    }

    /// The elements from one row of a tile to the next. It is odd, so that a warp's rows lie in different banks.
    pub fn pitch(&self, wave: &Wave) -> i64 {
        (i64::from(wave.steps) + self.halo().1) | 1
    }

    /// Where the tile of each field and then of each term begins in shared memory, and where the last ends.
    pub fn offsets(&self, kernel: &Kernel, wave: &Wave) -> Vec<u64> {
        let elements = ((i64::from(wave.rows) + self.halo().0) * self.pitch(wave)) as u64;
        let fields = self.fields.iter().map(|field| kernel[field.element.array].element);
        let ends = fields.chain(self.terms.iter().map(|&term| kernel.values.ty(term))).scan(0, |end, ty| {
            *end += (elements * ty.bytes() as u64).next_multiple_of(16);
            Some(*end)
        });
        [0].into_iter().chain(ends).collect()
    }

    pub fn shared_bytes(&self, kernel: &Kernel, wave: &Wave) -> u64 {
        self.offsets(kernel, wave).pop().unwrap_or_default()
    }
}
