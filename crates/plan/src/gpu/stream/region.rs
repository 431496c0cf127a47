//! Sets of cells, as boxes along z, y and x.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cuboid(pub [Range<i64>; 3]);

/// A union of boxes.
#[derive(Clone, Debug, Default)]
pub struct Region(Vec<Cuboid>);

impl Cuboid {
    pub fn is_empty(&self) -> bool {
        self.0.iter().any(Range::is_empty)
    }

    pub fn extent(&self, axis: usize) -> i64 {
        (self.0[axis].end - self.0[axis].start).max(0)
    }

    pub fn cells(&self) -> f64 {
        (0..3).map(|axis| self.extent(axis) as f64).product()
    }

    pub fn meet(&self, other: &Self) -> Self {
        self.zip(other, |a, b| a.start.max(b.start)..a.end.min(b.end))
    }

    /// The least box around both.
    pub fn hull(&self, other: &Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other.clone(),
            (_, true) => self.clone(),
            _ => self.zip(other, |a, b| a.start.min(b.start)..a.end.max(b.end)),
        }
    }

    pub fn holds(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a.start <= b.start && b.end <= a.end) || other.is_empty()
    }

    fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a.start.max(b.start) < a.end.min(b.end))
    }

    fn zip(&self, other: &Self, combine: impl Fn(&Range<i64>, &Range<i64>) -> Range<i64>) -> Self {
        Self([0, 1, 2].map(|axis| combine(&self.0[axis], &other.0[axis])))
    }
}

impl Region {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, cuboid: Cuboid) {
        if !cuboid.is_empty() && !self.0.iter().any(|own| own.holds(&cuboid)) {
            self.0.retain(|own| !cuboid.holds(own));
            self.0.push(cuboid);
        }
    }

    pub fn join(&mut self, other: &Self) {
        match self.is_empty() {
            true => self.clone_from(other),
            false => other.0.iter().for_each(|cuboid| self.add(cuboid.clone())),
        }
    }

    pub fn meets(&self, cuboid: &Cuboid) -> bool {
        self.0.iter().any(|own| own.meets(cuboid))
    }

    pub fn covers(&self, cuboid: &Cuboid) -> bool {
        let mut whole = Self::default();
        whole.add(cuboid.clone());
        self.0.iter().fold(whole, |left, own| left.without(own)).is_empty()
    }

    pub fn without(&self, hole: &Cuboid) -> Self {
        let (cut, whole): (Vec<_>, _) = self.0.iter().cloned().partition(|own| own.meets(hole));
        let mut left = Self(whole);
        for mut rest in cut {
            let shared = rest.meet(hole);
            for axis in 0..3 {
                for side in [rest.0[axis].start..shared.0[axis].start, shared.0[axis].end..rest.0[axis].end] {
                    let mut slab = rest.clone();
                    slab.0[axis] = side;
                    left.add(slab);
                }
                rest.0[axis] = shared.0[axis].clone();
            }
        }
        left
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hole_takes_away_its_own_cells_and_no_others() {
        let (whole, hole) = (Cuboid([0..4, 0..3, 0..5]), Cuboid([1..3, -2..2, 2..9]));
        let mut region = Region::default();
        region.add(whole.clone());
        let left = region.without(&hole);
        for at in 0..6 * 5 * 7 {
            let cell = Cuboid([at / 35, at / 7 % 5, at % 7].map(|place| place - 1..place));
            assert_eq!(left.meets(&cell), whole.holds(&cell) && !hole.holds(&cell), "{cell:?}");
        }
    }
}
