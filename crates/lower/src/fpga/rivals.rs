//! Which accesses of a block may ever meet at an element that one of them stores, found without trying all pairs.

use super::design::Effect;
use super::places::Place;
use loopmill_ir::ArrayId;
use std::collections::BTreeMap;

/// An access, and whether it stores.
pub(super) type Touch<'a> = (ArrayId, &'a Place, bool);

#[derive(Default)]
struct Group {
    all: Vec<usize>,
    stores: Vec<usize>,
}

/// Accesses in groups. Those of two groups never meet, in any trips.
pub(super) struct Rivals {
    groups: Vec<Group>,
    /// For each access, its group and whether it stores.
    members: Vec<Option<(usize, bool)>>,
}

impl Rivals {
    pub fn new<'a>(touches: impl Iterator<Item = Option<Touch<'a>>> + Clone) -> Self {
        let mut shared = BTreeMap::<ArrayId, (&Place, Vec<usize>)>::new();
        for (array, place, _) in touches.clone().flatten() {
            let (first, axes) = shared.entry(array).or_insert_with(|| (place, (0..place.rank()).collect()));
            axes.retain(|&axis| first.is_parallel(place, axis));
        }
        let (mut numbers, mut groups) = (BTreeMap::new(), Vec::<Group>::new());
        let member = |(at, touch): (usize, Option<Touch>)| {
            let (array, place, stores) = touch?;
            let phases: Vec<_> = shared[&array].1.iter().map(|&axis| place.phase(axis)).collect();
            let number = *numbers.entry((array, phases)).or_insert(groups.len());
            groups.resize_with(groups.len().max(number + 1), Group::default);
            groups[number].all.push(at);
            groups[number].stores.extend(stores.then_some(at));
            Some((number, stores))
        };
        let members = touches.enumerate().map(member).collect();
        Self { groups, members }
    }

    pub fn among(effects: &[Effect]) -> Self {
        Self::new(effects.iter().map(|effect| effect.access().map(|(array, _, stores)| (array, &effect.place, stores))))
    }

    /// The positions, in order, of all that may meet the access `at` and stores if that does not. A store is its own rival.
    pub fn of(&self, at: usize) -> &[usize] {
        match self.members[at] {
            Some((group, true)) => &self.groups[group].all,
            Some((group, false)) => &self.groups[group].stores,
            None => &[],
        }
    }

    /// The stores of each group.
    pub fn stores(&self) -> impl Iterator<Item = &[usize]> {
        self.groups.iter().map(|group| &group.stores[..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fpga::places::Meeting;
    use loopmill_affine::Poly;
    use loopmill_ir::{Type, Values};

    #[test]
    fn rivals_are_all_that_meet_and_few_others() {
        let index = Values::default().leaf(Type::I64, "i");
        let place =
            |stride: i64, at: i128| Place::along(Poly::term(vec![index], stride.into()) + Poly::constant(at), stride);
        let records: Vec<Place> = (-20..20).map(|at| place(10, at)).collect();
        let mixed: Vec<Place> = (0..40).map(|at| place(at % 3 - 1, at.into())).collect();
        for (places, most) in [(records, 4), (mixed, 40)] {
            let stores = |at: usize| at.is_multiple_of(3);
            let rivals = Rivals::new(places.iter().enumerate().map(|(at, own)| Some((ArrayId(0), own, stores(at)))));
            for (at, own) in places.iter().enumerate() {
                let meets =
                    |&other: &usize| (stores(at) || stores(other)) && own.met_by(&places[other]) != Meeting::Never;
                assert!((0..places.len()).filter(meets).all(|other| rivals.of(at).contains(&other)), "{own:?}");
                assert!(rivals.of(at).len() <= most);
            }
        }
    }
}
