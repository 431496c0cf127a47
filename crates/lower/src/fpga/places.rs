//! Where an access goes from trip to trip of its loop, and when two go to the same element.

use loopmill_affine::Poly;
use loopmill_ir::{Access, Kernel, Loop, Value};
use std::collections::BTreeSet;

/// Each subscript and then the offset, with its change from trip to trip if that is constant.
#[derive(Clone, Debug, Default)]
pub struct Place {
    axes: Vec<(Poly, Option<i64>)>,
    /// From trip to trip it mostly stays within a few elements.
    pub runs_along: bool,
    /// Or it takes so many neighbours in turn, and then jumps.
    pub run: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meeting {
    Never,
    /// At most in the trip that is so many later.
    After(i64),
    Anytime,
}

/// An access with a longer stride does not run along its array.
const LONGEST_STRIDE: i64 = 16;

/// The loop that an access stands in, if any, and the leaves that change in it.
pub(super) struct Around<'a> {
    pub looped: Option<&'a Loop>,
    pub inner: BTreeSet<Value>,
    pub is_innermost: bool,
}

impl<'a> Around<'a> {
    pub fn new(looped: Option<&'a Loop>) -> Self {
        let inner = looped.map(Loop::inner_leaves).unwrap_or_default();
        Self { looped, inner, is_innermost: looped.is_some_and(Loop::is_innermost) }
    }
}

impl Place {
    pub(super) fn of(kernel: &Kernel, access: &Access, &Around { looped: around, ref inner, .. }: &Around) -> Self {
        let values = &kernel.values;
        let axis = |poly: Poly| {
            let linear =
                around.map_or(Some((Poly::default(), poly.clone())), |looped| poly.linear_in(values, looped.index));
            let steady = linear.filter(|(_, rest)| values.leaves(rest.atoms()).is_disjoint(inner));
            (poly, steady.and_then(|(stride, _)| stride.as_constant()))
        };
        let subscripts = access.subscripts.iter().map(|&subscript| Poly::of(values, subscript));
        let axes: Vec<_> = subscripts.chain([Poly::offset(kernel, access)]).map(axis).collect();
        let is_near = |last: &Poly| {
            // What is not linear in the index is taken to be a clamped or wrapped one.
            let index = around.map(|looped| looped.index);
            index.is_some_and(|index| last.linear_in(values, index).is_none())
                && values.leaves(last.atoms()).iter().all(|leaf| Some(*leaf) == index || !inner.contains(leaf))
        };
        let runs_along = match &axes[..] {
            [.., (_, Some(stride))] => stride.abs() <= LONGEST_STRIDE,
            [rows @ .., (last, _), _] => rows.iter().all(|row| row.1 == Some(0)) && is_near(last),
            _ => false,
        };
        Self { axes, runs_along, run: None }
    }

    #[cfg(test)]
    pub(super) fn along(offset: Poly, stride: i64) -> Self {
        Self { axes: vec![(offset, Some(stride))], ..Self::default() }
    }

    pub fn stride(&self) -> Option<i64> {
        self.axes.last()?.1
    }

    /// The first subscripts, as far as they stay from trip to trip.
    pub fn plane(&self) -> Vec<&Poly> {
        self.axes[..self.axes.len() - 1].iter().take_while(|axis| axis.1 == Some(0)).map(|axis| &axis.0).collect()
    }

    /// Its axes, with the offset as the last.
    pub(super) fn rank(&self) -> usize {
        self.axes.len()
    }

    /// Whether the two keep a constant distance on this axis.
    pub(super) fn is_parallel(&self, other: &Self, axis: usize) -> bool {
        other.axes.get(axis).is_some_and(|own| self.axes[axis].0.gap_to(&own.0).is_some())
    }

    /// Parallel places that differ in this never meet.
    pub(super) fn phase(&self, axis: usize) -> Option<i128> {
        let (poly, stride) = &self.axes[axis];
        stride.map(|stride| poly.constant_term().checked_rem_euclid(stride.into()).unwrap_or(poly.constant_term()))
    }

    fn apart<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (i64, Option<i64>)> + 'a {
        let apart = |(a, b): (&(Poly, Option<i64>), &(Poly, _))| Some((a.0.gap_to(&b.0)?, a.1));
        self.axes.iter().zip(&other.axes).filter_map(apart)
    }

    /// Whether the two, of one array, may be the same element in one trip.
    pub(super) fn may_be(&self, other: &Self) -> bool {
        self.apart(other).all(|(apart, _)| apart == 0)
    }

    /// When `other`, of the same array, comes to this one's element.
    pub(super) fn met_by(&self, other: &Self) -> Meeting {
        self.apart(other).fold(Meeting::Anytime, |so_far, axis| match axis {
            (_, None) | (0, Some(0)) => so_far,
            (apart, Some(stride)) if stride == 0 || apart % stride != 0 => Meeting::Never,
            (apart, Some(stride)) if [Meeting::Anytime, Meeting::After(apart / stride)].contains(&so_far) => {
                Meeting::After(apart / stride)
            }
            _ => Meeting::Never,
        })
    }

    /// The fewest trips later, above 0, in which `other` may come to this one's element.
    pub(super) fn next_met_by(&self, other: &Self) -> Option<i64> {
        match self.met_by(other) {
            Meeting::After(trips @ 1..) => Some(trips),
            Meeting::Anytime => Some(1),
            _ => None,
        }
    }

    /// Whether `other` is this one's element in the next trip, always.
    pub(super) fn is_next_trips(&self, other: &Self) -> bool {
        let ((own, stride), (other, _)) = (&self.axes[self.axes.len() - 1], &other.axes[other.axes.len() - 1]);
        stride.is_some_and(|stride| stride != 0 && own.gap_to(other) == Some(stride))
    }
}
