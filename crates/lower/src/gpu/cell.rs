//! A stage as the work of one cell, with its neighbours and its results in registers.

use super::{Lowering, Measures};
use crate::Interior;
use loopmill_affine::Poly;
use loopmill_analysis::{Axis, Chain, ReduceOp, Stage, Tap};
use loopmill_ir::{Access, ArrayId, BinOp, Block, Cmp, Rewriter, Scalar, Stmt, Type, Value, walk, walk_mut};
use loopmill_plan::gpu::stream::{Cuboid, Flow, Part, Runs, X, Y, Z};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Tests and faces are left out of the interior only if they lie in the outer quarters of the grid.
const RIM: i64 = 4;

#[derive(Clone, Debug)]
pub struct StageCells {
    /// The leaves for the cell's place along z, y and x.
    pub coordinates: [Option<Value>; 3],
    pub guard: Value,
    /// For each of the part's writes, an array of one element that holds the cell's own value.
    pub own: Vec<ArrayId>,
    pub totals: Vec<Total>,
    pub anywhere: Cell,
    pub within: Within,
}

/// A stage within the stream's interior.
#[derive(Clone, Debug)]
pub enum Within {
    Everywhere(Cell),
    Nowhere,
    /// As at the edges.
    Tested,
}

#[derive(Clone, Debug)]
pub struct Cell {
    pub body: Block,
    pub window: Vec<(Value, Neighbour)>,
    /// It loads from memory, so it must only be given coordinates of its domain.
    pub loads: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Neighbour {
    pub field: usize,
    pub offset: [i64; 3],
}

#[derive(Clone, Copy, Debug)]
pub struct Total {
    pub op: ReduceOp,
    pub ty: Type,
    /// An array of one element, which a cell gathers into.
    pub running: ArrayId,
    /// An element for each step and warp.
    pub partials: ArrayId,
}

/// One stage as its cells are built.
struct Source<'a> {
    chain: &'a Chain,
    flow: &'a Flow,
    stage: &'a Stage,
    part: &'a Part,
    own: &'a [ArrayId],
}

impl Lowering<'_> {
    /// The cells of stage `at`, which narrow the `interior`. Each reduction leaves so many `partials`.
    pub(super) fn cells(
        &mut self,
        (chain, flow, at): (&Chain, &Flow, usize),
        partials: Value,
        interior: Option<(&Measures, &mut [Range<Value>; 3])>,
    ) -> StageCells {
        let (stage, part) = (&chain.stages[at], &flow.parts[at]);
        let element = |field| flow.layout(field).element;
        let own: Vec<_> =
            part.writes.iter().map(|own| self.workspace("own", element(own.field), 1, stage.span)).collect();
        let source = Source { chain, flow, stage, part, own: &own };
        let mut body = [&stage.setup[..], &stage.body].concat();
        self.keep_stores(&source, &mut body);
        let mut totals = Vec::new();
        for (carried, reduction) in &stage.reductions {
            let running = self.workspace("total", reduction.ty, 1, stage.span);
            let access = self.only_element(running, &source);
            body.insert(0, Stmt::Load { result: carried.current, access: access.clone() });
            body.push(Stmt::Store { access, value: carried.next });
            let op = reduction.op.expect("a stream gathers only what may be reordered");
            totals.push(Total {
                op,
                ty: reduction.ty,
                running,
                partials: self.workspace_of("partials", reduction.ty, partials, stage.span),
            });
        }
        self.compile_in.apply(&mut self.design.kernel.values, &mut body);
        let coordinates = flow.axes.map(|axis| match stage.axes[axis?] {
            Axis::Loop { index, .. } => Some(index),
            _ => None,
        });
        let within = match interior.filter(|_| part.is_active()) {
            Some(interior) => self.within(&source, coordinates, body.clone(), interior),
            None => Within::Tested,
        };
        let (anywhere, guard) = (self.cell(&source, body), self.fix(stage.guard));
        StageCells { coordinates, guard, totals, anywhere, within, own }
    }

    fn only_element(&mut self, array: ArrayId, source: &Source) -> Access {
        Access::new(array, vec![self.design.kernel.values.index(0)], source.stage.span)
    }

    fn keep_stores(&mut self, source: &Source, body: &mut Block) {
        walk_mut(body, &mut |stmt| {
            let Stmt::Store { access, .. } = stmt else { return };
            let is_it = |tap: &&Tap| {
                source.chain.fields[tap.field].array == access.array && tap.subscripts == access.subscripts
            };
            if let Some(own) = source.stage.taps.iter().find(is_it).and_then(|tap| source.own(tap.field)) {
                *access = self.only_element(own, source);
            }
        });
    }

    fn within(
        &mut self,
        source: &Source,
        coordinates: [Option<Value>; 3],
        mut body: Block,
        (measures, interior): (&Measures, &mut [Range<Value>; 3]),
    ) -> Within {
        let (grid, domain) = (&source.flow.grid, &source.part.domain);
        let margin = |axis: usize| grid.extent(axis) / RIM;
        let core = Cuboid([Z, Y, X].map(|axis| grid.0[axis].start + margin(axis)..grid.0[axis].end - margin(axis)));
        if let Some(axis) = [Z, Y, X].into_iter().find(|&axis| core.meet(domain).0[axis].is_empty()) {
            let face = measures.range(&mut self.design.kernel.values, axis, &domain.0[axis]);
            match domain.0[axis].end <= core.0[axis].start {
                true => self.narrow(&mut interior[axis], [face.end], []),
                false => self.narrow(&mut interior[axis], [], [face.start]),
            }
            return Within::Nowhere;
        }
        if !domain.holds(&core) || source.part.runs == Runs::Sometimes {
            return Within::Tested;
        }
        for (axis, range) in interior.iter_mut().enumerate() {
            let own = measures.range(&mut self.design.kernel.values, axis, &domain.0[axis]);
            self.narrow(range, [own.start], [own.end]);
        }
        let mut varying: BTreeSet<Value> = coordinates.into_iter().flatten().collect();
        walk(&body, &mut |stmt| varying.extend(stmt.defines()));
        let mut sample = self.plan.latitude.as_ref().map_or(&self.design.fixed, |_| &self.analysis.sizes.known).clone();
        for (index, range) in coordinates.iter().zip(&grid.0).filter_map(|(index, range)| Some(((*index)?, range))) {
            sample.set(index, Scalar::int(Type::I64, range.start.midpoint(range.end).into()));
        }
        for (axis, index) in coordinates.into_iter().enumerate().filter_map(|(axis, index)| Some((axis, index?))) {
            let (values, roots) =
                (&mut self.design.kernel.values, body.iter().flat_map(Stmt::all_operands).collect::<Vec<_>>());
            let found = Interior::of(values, roots, index, &varying, &sample, margin(axis).max(1));
            let mut sizes = |ends: &[Value]| ends.iter().map(|&end| self.size(end)).collect::<Option<Vec<Value>>>();
            if let (Some(starts), Some(bounds)) = (sizes(&found.starts), sizes(&found.bounds)) {
                self.narrow(&mut interior[axis], starts, bounds);
                Rewriter::with(found.bindings).apply(&mut self.design.kernel.values, &mut body);
            }
        }
        Within::Everywhere(self.cell(source, body))
    }

    fn narrow(
        &mut self,
        range: &mut Range<Value>,
        starts: impl IntoIterator<Item = Value>,
        ends: impl IntoIterator<Item = Value>,
    ) {
        let values = &mut self.design.kernel.values;
        range.start = starts.into_iter().fold(range.start, |so_far, start| values.binary(BinOp::Max, so_far, start));
        range.end = ends.into_iter().fold(range.end, |so_far, end| values.binary(BinOp::Min, so_far, end));
    }

    fn cell(&mut self, source: &Source, mut body: Block) -> Cell {
        let (mut window, mut served) = (BTreeMap::new(), Rewriter::default());
        self.serve_loads(source, &mut body, &mut window, &mut served);
        served.apply(&mut self.design.kernel.values, &mut body);
        let loads = source.stage.taps.iter().zip(&source.part.windowed).any(|(_, windowed)| !windowed);
        Cell { body, window: window.into_iter().map(|(neighbour, leaf)| (leaf, neighbour)).collect(), loads }
    }

    /// Drops the loads that the window serves, and binds their results in `served`.
    fn serve_loads(
        &mut self,
        source: &Source,
        block: &mut Block,
        window: &mut BTreeMap<Neighbour, Value>,
        served: &mut Rewriter,
    ) {
        for mut stmt in std::mem::take(block) {
            stmt.blocks_mut().into_iter().for_each(|inner| self.serve_loads(source, inner, window, served));
            let (Stmt::Load { result, access }, Some(tap)) = (&stmt, source.windowed_tap(&stmt)) else {
                block.push(stmt);
                continue;
            };
            let mut candidates = vec![([0; 3], Vec::new())];
            for axis in [Z, Y, X] {
                let choices = self.offsets(source, tap, access, axis, served);
                let extend = |(offset, tests): &([i64; 3], Vec<Value>), &(by, test): &(i64, Option<Value>)| {
                    let mut offset = *offset;
                    offset[axis] = by;
                    (offset, tests.iter().copied().chain(test).collect())
                };
                candidates = candidates.iter().flat_map(|own| choices.iter().map(|by| extend(own, by))).collect();
            }
            let mut chosen = None;
            for (offset, tests) in candidates {
                let candidate = match source.own(tap.field).filter(|_| offset == [0; 3]) {
                    Some(own) => {
                        let (result, access) =
                            (self.design.kernel.values.leaf_like(*result), self.only_element(own, source));
                        block.push(Stmt::Load { result, access });
                        result
                    }
                    None => *window
                        .entry(Neighbour { field: tap.field, offset })
                        .or_insert_with(|| self.design.kernel.values.leaf_like(*result)),
                };
                let values = &mut self.design.kernel.values;
                chosen = Some(chosen.map_or(candidate, |other| {
                    tests.into_iter().fold(candidate, |value, test| values.select(test, value, other))
                }));
            }
            chosen.into_iter().for_each(|chosen| served.bind(*result, chosen));
        }
    }

    /// The offsets that a load may have along `axis`, each with its test if there are several.
    fn offsets(
        &mut self,
        source: &Source,
        tap: &Tap,
        access: &Access,
        axis: usize,
        served: &mut Rewriter,
    ) -> Vec<(i64, Option<Value>)> {
        let place = source.flow.axes[axis].and_then(|own| {
            let subscript = source.chain.fields[tap.field].axes.iter().position(|&axis| axis == Some(own))?;
            Some((tap.reach[own]?, access.subscripts[subscript], source.stage.axes[own].coordinate()?))
        });
        let Some((reach, subscript, coordinate)) = place else { return vec![(0, None)] };
        if reach.lo == reach.hi {
            return vec![(reach.lo, None)];
        }
        let coordinate = self.fix(coordinate);
        let values = &mut self.design.kernel.values;
        let subscript = served.value(values, subscript);
        let offset = Poly::of(values, subscript) - Poly::of(values, coordinate);
        if let Some(offset) = offset.as_constant() {
            return vec![(offset.clamp(reach.lo, reach.hi), None)];
        }
        let offset = offset.value(values);
        let test = |by: i64| {
            let constant = values.index(by);
            (by, Some(values.compare(Cmp::Eq, offset, constant)))
        };
        (reach.lo..=reach.hi).map(test).collect()
    }
}

impl Source<'_> {
    fn own(&self, field: usize) -> Option<ArrayId> {
        self.part.writes.iter().position(|write| write.field == field).map(|at| self.own[at])
    }

    fn windowed_tap(&self, stmt: &Stmt) -> Option<&Tap> {
        let Stmt::Load { result, .. } = stmt else { return None };
        let mut taps = self.stage.taps.iter().zip(&self.part.windowed);
        taps.find(|&(tap, &windowed)| windowed && tap.loaded == Some(*result)).map(|(tap, _)| tap)
    }
}
