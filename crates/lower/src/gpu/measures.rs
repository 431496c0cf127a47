//! A stream's numbers as values of a call's scalars.
//!
//! The plan is made in numbers, at one size. Along each axis they all lie near a *landmark*: the end of a stage's domain
//! or of an array. What the plan decides hangs only on their order. So it holds wherever landmarks that were close keep
//! their distances, and the others stay apart in the same order; and each number then moves with its landmark.

use super::Lowering;
use super::number::Number;
use loopmill_analysis::{Axis, Chain, Field};
use loopmill_ir::{BinOp, Cmp, Type, Value, Values};
use loopmill_plan::gpu::stream::{Cuts, Flow, LARGEST_PLANE, LARGEST_TILE, Layout, MOST_TILES, Stream, Tiles, X, Y, Z};
use std::ops::Range;

/// What a thread computes with is an `I32`, but for offsets from an array's start.
#[derive(Clone, Debug)]
pub struct Measures {
    /// For each axis, one of each group that keeps its distances: where it was planned, and where it is.
    landmarks: [Vec<(i64, Value)>; 3],
    /// For each field that has a layout.
    pub placements: Vec<Option<Placement>>,
    pub tiling: [Tiling; 3],
    pub tiles: Value,
    /// Each leaves a partial result of every reduction. It is an `I64`.
    pub warps: Value,
    pub interior: Option<[Range<Value>; 3]>,
    /// The first value of the time loop's index.
    pub first_step: Value,
}

/// As in a [`Layout`].
#[derive(Clone, Debug)]
pub struct Placement {
    pub base: Value,
    pub strides: [Value; 3],
    /// The elements from `base` on.
    pub ragged: Option<Value>,
}

/// As in [`Cuts`].
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub origin: Value,
    pub step: Value,
    pub count: Value,
}

impl Measures {
    /// The landmark that a coordinate of the plan moves with, and how far from that it lies.
    pub fn place(&self, axis: usize, planned: i64) -> (Value, i64) {
        let nearest = self.landmarks[axis].iter().min_by_key(|(at, _)| at.abs_diff(planned));
        nearest.map(|&(at, landmark)| (landmark, planned - at)).expect("every axis has a landmark")
    }

    /// That coordinate as an `I64`.
    pub(super) fn at(&self, values: &mut Values, axis: usize, planned: i64) -> Value {
        let (landmark, beyond) = self.place(axis, planned);
        let landmark = values.cast(landmark, Type::I64);
        values.binary_int(BinOp::Add, landmark, beyond)
    }

    pub(super) fn range(&self, values: &mut Values, axis: usize, planned: &Range<i64>) -> Range<Value> {
        self.at(values, axis, planned.start)..self.at(values, axis, planned.end)
    }

    pub fn placement(&self, field: usize) -> &Placement {
        self.placements[field].as_ref().expect("only fields with a layout have windows")
    }

    /// The host computes these for each pass.
    pub fn all(&self) -> Vec<Value> {
        let mut all = vec![self.tiles, self.warps, self.first_step];
        all.extend(self.landmarks.iter().flatten().map(|own| own.1));
        for own in self.placements.iter().flatten() {
            all.extend(own.strides.into_iter().chain([own.base]).chain(own.ragged));
        }
        all.extend(self.tiling.iter().flat_map(|own| [own.origin, own.step, own.count]));
        all.extend(self.interior.iter().flatten().flat_map(|range| [range.start, range.end]));
        all
    }
}

impl Lowering<'_> {
    /// They have no interior yet.
    pub(super) fn measures(&mut self, chain: &Chain, flow: &Flow, stream: &Stream, tiles: &Tiles) -> Measures {
        let (zero, mut marks) = (self.design.kernel.values.index(0), [Z, Y, X].map(|_| Vec::new()));
        let placements = chain.fields.iter().zip(&flow.layouts);
        let placements =
            placements.map(|(field, layout)| Some(self.placement(flow, field, layout.as_ref()?, &mut marks))).collect();
        let landmarks = [Z, Y, X].map(|axis| {
            let mut marks = std::mem::take(&mut marks[axis]);
            marks.push(zero);
            if let Some(own) = flow.axes[axis] {
                marks.extend(chain.periods[own]);
                marks.extend(chain.stages.iter().flat_map(|stage| self.ends(stage.axes[own])));
            }
            self.landmarks(marks, farthest_from_a_landmark(flow, axis), if axis == X { flow.pack() } else { 1 })
        });
        let first_step = chain.time.as_ref().map_or(zero, |time| self.fix(time.start));
        let tiling = [Tiling { origin: zero, step: zero, count: zero }; 3];
        let mut measures =
            Measures { landmarks, placements, tiling, tiles: zero, warps: zero, interior: None, first_step };
        self.cut(&mut measures, flow, stream, tiles);
        measures
    }

    fn ends(&mut self, axis: Axis) -> Vec<Value> {
        match axis {
            Axis::Loop { start, bound, .. } => vec![start, bound],
            Axis::Fixed(at) => vec![at, self.design.kernel.values.binary_int(BinOp::Add, at, 1)],
            Axis::Free => Vec::new(),
        }
    }

    /// The plan's numbers lie at most so `far` from the `marks`, and its packs must begin as far from them.
    fn landmarks(&mut self, marks: Vec<Value>, far: i64, pack: i64) -> Vec<(i64, Value)> {
        let placed = |mark: Value| {
            let mark = self.fix(mark);
            (self.planned(mark).expect("a stream's boxes have known sizes"), mark)
        };
        let mut marks: Vec<(i64, Value)> = marks.into_iter().map(placed).collect();
        marks.sort_unstable();
        marks.dedup();
        if self.plan.latitude.is_none() {
            return vec![(0, self.design.kernel.values.int(Type::I32, 0))];
        }
        let (mut landmarks, mut last) = (Vec::new(), None);
        for group in marks.chunk_by(|a, b| b.0 - a.0 <= 2 * far) {
            let (at, landmark) = *group.iter().find(|own| self.is_constant(own.1)).unwrap_or(&group[0]);
            self.require_between(landmark, -LARGEST_PLANE, LARGEST_PLANE);
            for &(own, mark) in group {
                let gap = (Number::of(mark) - landmark).value(&mut self.design.kernel.values);
                self.require_between(gap, own - at, own - at);
            }
            let misplaced = ((Number::of(landmark) - at) % pack).value(&mut self.design.kernel.values);
            self.require_between(misplaced, 0, 0);
            if let Some(last) = last.replace(group[group.len() - 1].1) {
                let gap = (Number::of(group[0].1) - last).value(&mut self.design.kernel.values);
                self.require_between(gap, 2 * far + 1, i64::MAX);
            }
            // A number may lie nearer to another group than to the far end of its own.
            for (own, _) in [group[0], group[group.len() - 1]] {
                let moved = self.design.kernel.values.binary_int(BinOp::Add, landmark, own - at);
                let entry = (own, self.narrowed(moved));
                landmarks.extend((landmarks.last() != Some(&entry)).then_some(entry));
            }
        }
        landmarks
    }

    /// Adds the field's extents to the `marks`.
    fn placement(&mut self, flow: &Flow, field: &Field, layout: &Layout, marks: &mut [Vec<Value>; 3]) -> Placement {
        let length = self.length(field.array);
        let extents = if field.axes.len() == 1 { vec![length] } else { self.view_extents(field.array) };
        let (mut base, mut strides, mut stride) =
            (Number::from(0), [Z, Y, X].map(|_| Number::from(0)), Number::from(1));
        for (at, &extent) in extents.iter().enumerate().rev() {
            let axis = flow.axes.iter().position(|&own| own.is_some() && own == field.axes[at]);
            // Only the first subscript that follows an axis can lie along it.
            let axis = axis.filter(|_| !field.axes[..at].contains(&field.axes[at]));
            let component = field.component[at].filter(|_| axis.is_none()).unwrap_or(0);
            self.require_between(extent, component + 1, i64::MAX);
            base = base + stride.clone() * component;
            if let Some(axis) = axis {
                marks[axis].push(extent);
                strides[axis] = stride.clone();
                let plane =
                    (stride.clone() * (Number::of(extent) + LARGEST_TILE)).value(&mut self.design.kernel.values);
                (axis != Z).then(|| self.require_between(plane, 0, LARGEST_PLANE));
            }
            stride = stride * extent;
        }
        let values = &mut self.design.kernel.values;
        let (whole, [z, y, x]) = (stride.value(values), strides.map(|stride| stride.value(values)));
        let ragged = layout.ragged.map(|_| (Number::of(length) - base.clone()).value(values));
        let base = base.value(values);
        ragged.is_none().then(|| self.require(Cmp::Eq, length, whole));
        Placement { base, strides: [z, self.narrowed(y), self.narrowed(x)], ragged }
    }

    fn cut(&mut self, measures: &mut Measures, flow: &Flow, stream: &Stream, tiles: &Tiles) {
        let mut count = self.design.kernel.values.index(1);
        for axis in [X, Y, Z] {
            let (cuts, values) = (tiles.0[axis], &mut self.design.kernel.values);
            let range = measures.range(values, axis, &flow.grid.0[axis]);
            let own = match axis {
                Z if self.plan.latitude.is_some() && flow.axes[Z].is_some() => {
                    self.filling_chunks(range, count, (flow, stream, tiles))
                }
                _ if flow.stretches[axis] => stretched(values, range, &cuts, flow.periods[axis].is_some()),
                _ => [cuts.origin, cuts.step, cuts.count].map(|own| values.index(own)),
            };
            count = self.design.kernel.values.binary(BinOp::Mul, count, own[2]);
            self.require_between(count, 1, MOST_TILES);
            let [origin, step, count] = own.map(|own| self.narrowed(own));
            measures.tiling[axis] = Tiling { origin, step, count };
        }
        let a_tile = if flow.has_rows() { stream.shape.warps } else { 1 };
        measures.warps = self.design.kernel.values.binary_int(BinOp::Mul, count, a_tile.into());
        measures.tiles = self.narrowed(count);
    }

    /// Chunks about as long as the planned ones, whose tiles fill this card a whole number of times, as those did theirs.
    fn filling_chunks(
        &mut self,
        range: Range<Value>,
        beside: Value,
        (flow, stream, tiles): (&Flow, &Stream, &Tiles),
    ) -> [Value; 3] {
        let planned_for = i64::from(self.plan.multiprocessors);
        let at_once = planned_for * i64::from(stream.resident * if flow.has_rows() { 1 } else { stream.shape.warps });
        let planned_rounds = (tiles.count() - 1) / at_once + 1;
        let (length, planned) = (Number::of(range.end) - range.start, tiles.0[Z].step);
        // The tiles of a round are `share / parts`.
        let (share, parts) = (Number::of(self.multiprocessors) * tiles.count(), planned_rounds * planned_for);
        let rounds = (length.clone().pieces(planned) * beside * parts).pieces(share.clone());
        let count = (rounds * share / (Number::of(beside) * parts)).max(1);
        // A chunk walks through its halo too.
        let step = length.clone().pieces(count).max(planned.min(stream.depth.into()));
        [range.start.into(), step.clone(), length.pieces(step)].map(|own| own.value(&mut self.design.kernel.values))
    }
}

/// The origin, the step and the count of `cuts` over another `range`.
fn stretched(values: &mut Values, range: Range<Value>, cuts: &Cuts, wraps: bool) -> [Value; 3] {
    let (origin, one) = (values.binary_int(BinOp::Sub, range.start, cuts.margins.0), values.index(1));
    let count = (Number::of(range.end) - cuts.margins.1 - origin - cuts.before + (cuts.step - 1)) / cuts.step;
    let (count, length) = (count.value(values), values.binary(BinOp::Sub, range.end, range.start));
    let largest_alone = values.index(if wraps { 0 } else { cuts.size });
    let is_alone = values.compare(Cmp::Le, length, largest_alone);
    [values.select(is_alone, range.start, origin), values.index(cuts.step), values.select(is_alone, one, count)]
}

/// A read reaches so far past a domain, and a box is widened to whole packs.
fn farthest_from_a_landmark(flow: &Flow, axis: usize) -> i64 {
    let reaches = flow.parts.iter().flat_map(|part| &part.reads).map(|read| read.reach[axis]);
    reaches.map(|reach| reach.hi.max(-reach.lo)).max().unwrap_or(0) + if axis == X { flow.pack() - 1 } else { 0 }
}
