//! How far each access reaches from its cell. It is proved, not matched, so any spelling of an edge gives the same.

use super::assemble::Builder;
use super::place::Grid;
use super::{Axis, Field, Reach, Stage, Tap};
use crate::dependence::{Site, sites};
use loopmill_affine::{Conditions, Formula, Frame, Poly, System};
use loopmill_ir::{Known, Value};
use std::collections::HashMap;

/// The farthest that a clamped or wrapped access is followed.
const FARTHEST: i64 = 32;
/// A loop is taken to run over the rows of a grid if it has at least so many.
const FEWEST_ROWS: i64 = 16;

impl Builder<'_> {
    /// Fills in the taps of `stages`, and gives the chain's fields and periods.
    pub fn tap(&mut self, grid: &Grid, stages: &mut [Stage]) -> (Vec<Field>, Vec<Option<Value>>) {
        let mut fields: Vec<Field> = Vec::new();
        let periods: Vec<Option<Value>> = (0..grid.rank).map(|axis| self.period(stages, axis)).collect();
        let mut users: Vec<(Field, Vec<Axis>)> = Vec::new();
        for stage in stages.iter() {
            users.extend(sites(&stage.body, &[]).iter().map(|site| (self.field(grid, site), stage.axes.clone())));
        }
        let mut proved = HashMap::new();
        for stage in stages.iter_mut() {
            let frames = stage.frames();
            for site in sites(&stage.body, &frames) {
                let field = self.field(grid, &site);
                let on_one_face = |axis: usize| {
                    let mut sharing = users.iter().filter(|(other, _)| other.overlaps(&field));
                    matches!(stage.axes[axis], Axis::Fixed(_))
                        && sharing.all(|(_, axes)| axes[axis] == stage.axes[axis])
                };
                let reach = (0..grid.rank).map(|axis| match field.axes.iter().position(|&own| own == Some(axis)) {
                    Some(at) => {
                        let (subscript, coordinate) = (site.access.subscripts[at], stage.axes[axis].coordinate()?);
                        let farthest = self.farthest_fixed(&stage.axes);
                        let prove = || self.reach(subscript, coordinate, &site.scope, periods[axis], farthest);
                        *proved.entry((subscript, coordinate, site.scope.clone())).or_insert_with(prove)
                    }
                    // What only one face touches moves with that face.
                    None => on_one_face(axis).then_some(Reach::HERE),
                });
                let reach = reach.collect();
                let at = fields.iter().position(|other| *other == field).unwrap_or(fields.len());
                fields.extend((at == fields.len()).then_some(field));
                let (subscripts, span) = (site.access.subscripts.clone(), site.access.span);
                let conditional = site.scope.len() > frames.len();
                stage.taps.push(Tap { field: at, loaded: site.loaded, subscripts, reach, conditional, span });
            }
        }
        let wraps =
            |axis: usize| stages.iter().flat_map(|s| &s.taps).any(|tap| tap.reach[axis].is_some_and(|r| r.wraps));
        let periods: Vec<_> = periods.iter().enumerate().map(|(axis, period)| period.filter(|_| wraps(axis))).collect();
        // That each stage keeps within a period was seen at these sizes.
        for (&axis, period) in stages.iter().flat_map(|stage| stage.axes.iter().zip(&periods)) {
            let Some(conditions) = period.and_then(|period| self.covers(period, axis)) else { continue };
            match axis {
                Axis::Loop { start, bound, .. } => self.sizes.rely(self.values, [start, bound], conditions),
                other => self.sizes.rely(self.values, other.coordinate(), conditions),
            }
        }
        (fields, periods)
    }

    fn field(&self, grid: &Grid, site: &Site) -> Field {
        let (array, subscripts) = (site.access.array, &site.access.subscripts);
        let layout = grid.layouts.get(&array).filter(|layout| layout.len() == subscripts.len());
        let axes = layout.cloned().unwrap_or_else(|| vec![None; subscripts.len()]);
        let constant = |(&subscript, axis): (&Value, &Option<usize>)| {
            Poly::of(self.values, subscript).as_constant().filter(|_| axis.is_none() && layout.is_some())
        };
        Field { array, component: subscripts.iter().zip(&axes).map(constant).collect(), axes }
    }

    /// The extent that `axis` would wrap around: the bound of a loop from 0 that covers every stage.
    fn period(&mut self, stages: &[Stage], axis: usize) -> Option<Value> {
        stages.iter().find_map(|stage| match stage.axes[axis] {
            Axis::Loop { start, bound, .. } if self.values.int_of(start) == Some(0) => {
                stages.iter().all(|stage| self.covers(bound, stage.axes[axis]).is_some()).then_some(bound)
            }
            _ => None,
        })
    }

    /// What keeps `axis` within `0..extent`, if it is.
    fn covers(&mut self, extent: Value, axis: Axis) -> Option<Conditions> {
        let of = |value| Poly::of(self.values, value);
        let margins = match axis {
            Axis::Loop { start, bound, .. } => [of(start), of(extent) - of(bound)],
            Axis::Fixed(at) => [of(at), of(extent) - of(at) - 1.into()],
            Axis::Free => return None,
        };
        let is_inside = margins.iter().all(|margin| {
            let margin = margin.value(self.values);
            self.values.evaluate_int(margin, &self.sizes.known).is_some_and(|margin| margin >= 0)
        });
        is_inside.then(|| self.sizes.keeping(self.values, &[], margins))?
    }

    /// How far an offset that depends on the sizes may be. One loop over a whole grid finds its neighbours rows away.
    fn farthest_fixed(&self, axes: &[Axis]) -> i64 {
        let range = if let [only] = axes { only.range(self.values, &self.sizes.known) } else { None };
        range.map_or(FARTHEST, |(start, bound)| FARTHEST.max(bound.saturating_sub(start) / FEWEST_ROWS))
    }

    fn reach(
        &mut self,
        subscript: Value,
        coordinate: Value,
        scope: &[Frame],
        period: Option<Value>,
        farthest: i64,
    ) -> Option<Reach> {
        let offset = Poly::of(self.values, subscript) - Poly::of(self.values, coordinate);
        let fixed = offset.as_constant().or_else(|| {
            let offset = offset.value(self.values);
            let near = self
                .values
                .evaluate_int(offset, &self.sizes.known)
                .is_some_and(|offset| (-farthest..=farthest).contains(&offset));
            near.then(|| self.sizes.rely_on(self.values, offset))?
        });
        if let Some(offset) = fixed {
            return Some(Reach::exactly(offset)).filter(|_| offset.abs() < 1 << 20);
        }
        let wrapped = period.and_then(|period| self.wrapped(&offset, scope, period));
        wrapped.or_else(|| self.bounded(&offset, scope, &Known::default())).or_else(|| {
            let reach = self.bounded(&offset, scope, &self.settings)?;
            self.sizes.pin(self.values, scope.iter().flat_map(Frame::operands).chain([subscript]));
            Some(reach)
        })
    }

    fn bounded(&self, offset: &Poly, scope: &[Frame], known: &Known) -> Option<Reach> {
        let mut system = System::within(self.values, known, scope);
        let (offset, zero) = (system.poly(offset), system.poly(&Poly::default()));
        if system.allows(&offset.outside(&zero.plus(-FARTHEST), &zero.plus(FARTHEST + 1))) {
            return None;
        }
        let hi = (0..=FARTHEST).find(|&hi| !system.allows(&offset.at_least(&zero.plus(hi + 1))))?;
        let lo = (-FARTHEST..=0).rev().find(|&lo| !system.allows(&offset.less_than(&zero.plus(lo))))?;
        Some(Reach { lo, hi, wraps: false })
    }

    /// The one offset, other than 0, that holds modulo `period`.
    fn wrapped(&mut self, offset: &Poly, scope: &[Frame], period: Value) -> Option<Reach> {
        let mut sample = self.sizes.known.clone();
        for frame in scope {
            if let Frame::Loop { index, start, bound: Some(bound) } = *frame {
                crate::midpoint(self.values, &mut sample, index, start, bound);
            }
        }
        let offset_value = offset.value(self.values);
        let usual =
            self.values.evaluate_int(offset_value, &sample).filter(|usual| (1..=FARTHEST).contains(&usual.abs()))?;
        let roomy = self.values.evaluate_int(period, &sample)? > 2 * usual.abs();
        let symbolic = Known::default();
        let mut system = System::within(self.values, &symbolic, scope);
        let (offset, extent, zero) = (system.poly(offset), system.term(period), system.poly(&Poly::default()));
        system.assume(extent.at_least(&zero.plus(2 * usual.abs() + 1)));
        let strays = Formula::All(
            [0, -usual.signum()].map(|laps| offset.differs_from(&extent.times(laps.into()).plus(usual))).into(),
        );
        let laps = system.allows(&offset.differs_from(&zero.plus(usual)));
        let room = self.sizes.keeping(self.values, &[], [Poly::of(self.values, period) - (2 * usual.abs() + 1).into()]);
        room.filter(|_| roomy && laps && !system.allows(&strays)).map(|room| {
            self.sizes.rely(self.values, [period], room);
            Reach { wraps: true, ..Reach::exactly(usual) }
        })
    }
}
