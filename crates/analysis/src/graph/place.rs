//! Lays nests and arrays on one grid: which loop, and which subscript, follows which axis.
//!
//! The choice only has to be a good one. Whatever it is, the taps' reaches are then proved against it.

use super::Axis;
use super::nest::{Nest, Range, unit_step};
use crate::dependence::{Site, sites};
use loopmill_affine::Poly;
use loopmill_ir::{ArrayId, Rewriter, Stmt, Value, Values};
use std::collections::{BTreeMap, BTreeSet};

pub(super) struct Grid {
    pub rank: usize,
    inner: BTreeSet<Value>,
    /// For each array, the axis that each subscript follows.
    pub layouts: BTreeMap<ArrayId, Vec<Option<usize>>>,
}

impl Grid {
    /// `inner` are the leaves that the chain defines.
    pub fn new(rank: usize, inner: BTreeSet<Value>) -> Self {
        Self { rank, inner, layouts: BTreeMap::new() }
    }

    /// Each nest with its axes. The nests that fill the grid go first, and show the others where their faces lie.
    pub fn place(&mut self, values: &mut Values, mut nests: Vec<Nest>) -> Option<Vec<(Nest, Vec<Axis>)>> {
        let mut order: Vec<usize> = (0..nests.len()).collect();
        order.sort_by_key(|&at| self.rank - nests[at].loops.len());
        let mut axes = vec![Vec::new(); nests.len()];
        for at in order {
            self.centre(values, &mut nests[at]);
            axes[at] = self.axes(values, &nests[at])?;
            self.learn_layouts(values, &nests[at], &axes[at]);
        }
        Some(nests.into_iter().zip(axes).collect())
    }

    /// Renumbers each loop so that its index is the first store's subscript: `b[i + 1]` and `b[n - i]` become `b[i]`.
    fn centre(&mut self, values: &mut Values, nest: &mut Nest) {
        let reversible = is_unordered(nest);
        let mut renumber = Vec::new();
        for range in &mut nest.loops {
            let step = |&subscript: &Value| unit_step(values, subscript, range.index, &self.inner);
            let found = stores_first(&nest.body).iter().find_map(|site| site.access.subscripts.iter().find_map(step));
            let Some((sign, rest)) = found.filter(|(sign, rest)| if *sign > 0 { !rest.is_zero() } else { reversible })
            else {
                continue;
            };
            let index = values.leaf_like(range.index);
            self.inner.insert(index);
            let [start, bound] = [range.start, range.bound].map(|end| Poly::of(values, end));
            let (start, bound) = if sign > 0 {
                (start + rest.clone(), bound + rest.clone())
            } else {
                (rest.clone() - bound + 1.into(), rest.clone() - start + 1.into())
            };
            renumber.push((range.index, ((Poly::atom(index) - rest) * sign.into()).value(values)));
            *range = Range { index, start: start.value(values), bound: bound.value(values) };
        }
        if !renumber.is_empty() {
            let mut rewriter = Rewriter::with(renumber);
            nest.body = rewriter.block(values, &nest.body);
            nest.reductions.iter_mut().for_each(|(carried, _)| carried.next = rewriter.value(values, carried.next));
        }
    }

    fn axes(&self, values: &Values, nest: &Nest) -> Option<Vec<Axis>> {
        let sites = stores_first(&nest.body);
        let on_grid = sites.iter().find_map(|site| self.axes_from(values, nest, site));
        let in_order = |axes: &Vec<Axis>| {
            let loops = axes.iter().filter(|axis| matches!(axis, Axis::Loop { .. }));
            loops.copied().eq(nest.loops.iter().map(|range| range.axis()))
        };
        if let Some(axes) = on_grid.filter(|axes| is_unordered(nest) || in_order(axes)) {
            return Some(axes);
        }
        // No array of the grid places it: take the order of memory, or else that of its own loops.
        let mut loops = nest.loops.clone();
        let position =
            |site: &Site, range: &Range| site.access.subscripts.iter().position(|&s| follows(values, s, range.index));
        let whole = sites.iter().find(|site| loops.iter().all(|range| position(site, range).is_some()));
        if let Some(site) = whole.filter(|_| is_unordered(nest)) {
            loops.sort_by_key(|range| position(site, range));
        }
        let mut axes: Vec<Axis> = loops.iter().map(|range| range.axis()).collect();
        axes.resize(self.rank, Axis::Free);
        Some(axes)
    }

    /// The axes of `nest` as one access to an array of the grid shows them, if it uses each of its loops.
    fn axes_from(&self, values: &Values, nest: &Nest, site: &Site) -> Option<Vec<Axis>> {
        let layout =
            self.layouts.get(&site.access.array).filter(|layout| layout.len() == site.access.subscripts.len())?;
        let mut axes = vec![Axis::Free; self.rank];
        for (&subscript, axis) in site.access.subscripts.iter().zip(layout) {
            let Some(axis) = *axis else { continue };
            let mut loops = nest.loops.iter().filter(|range| follows(values, subscript, range.index));
            axes[axis] = match (loops.next(), loops.next()) {
                (Some(range), None) if !axes.contains(&range.axis()) => range.axis(),
                _ if !values.depends_on(subscript, &self.inner) => Axis::Fixed(subscript),
                _ => Axis::Free,
            };
        }
        nest.loops.iter().all(|range| axes.contains(&range.axis())).then_some(axes)
    }

    fn learn_layouts(&mut self, values: &Values, nest: &Nest, axes: &[Axis]) {
        for site in stores_first(&nest.body) {
            let mut layout = vec![None; site.access.subscripts.len()];
            for (at, &subscript) in site.access.subscripts.iter().enumerate() {
                let is_followed =
                    |axis: &usize| matches!(axes[*axis], Axis::Loop { index, .. } if follows(values, subscript, index));
                if let [axis] = (0..self.rank).filter(is_followed).collect::<Vec<_>>()[..] {
                    layout[at] = Some(axis).filter(|&axis| !layout.contains(&Some(axis)));
                }
            }
            let known = self.layouts.entry(site.access.array).or_default();
            if layout.iter().flatten().count() > known.iter().flatten().count() {
                *known = layout;
            }
        }
    }
}

impl Range {
    fn axis(self) -> Axis {
        Axis::Loop { index: self.index, start: self.start, bound: self.bound }
    }
}

/// Whether the order of cells cannot show in any result.
fn is_unordered(nest: &Nest) -> bool {
    nest.parallel && nest.reductions.iter().all(|(_, reduction)| reduction.reordered(true).is_some())
}

fn follows(values: &Values, subscript: Value, index: Value) -> bool {
    values.leaves([subscript]).contains(&index)
}

fn stores_first(body: &[Stmt]) -> Vec<Site<'_>> {
    let mut sites = sites(body, &[]);
    sites.sort_by_key(|site| site.loaded.is_some());
    sites
}
