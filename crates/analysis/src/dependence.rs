//! Dependences through memory between the trips of one loop.

use loopmill_affine::{Formula, Frame, Gaps, Instance, Linear, Poly, Sizes, System, walk_scoped};
use loopmill_ir::{Access, ArrayId, Known, Loop, Span, Stmt, Value, Values};
use std::collections::{BTreeSet, HashMap, HashSet};

/// Distances are told apart up to this many trips.
const NEAR: i64 = 8;

/// Two accesses that may meet in different trips.
#[derive(Clone, Debug)]
pub struct Dependence {
    pub array: ArrayId,
    pub write: Span,
    pub other: Span,
    pub other_writes: bool,
    /// The numbers of trips from the write to the other access, negative where that comes first. Empty if they
    /// are not just a few small constants.
    pub distances: Vec<i64>,
    /// A subscript comes from data, so only the run knows whether the accesses meet.
    pub through_data: bool,
}

/// An access with the loops and branches around it.
pub(crate) struct Site<'a> {
    pub access: &'a Access,
    /// The leaf that a load defines; `None` for a store.
    pub loaded: Option<Value>,
    pub scope: Vec<Frame>,
}

/// The accesses of `block`, but for those to arrays that it declares.
pub(crate) fn sites<'a>(block: &'a [Stmt], scope: &[Frame]) -> Vec<Site<'a>> {
    let (mut sites, mut declared) = (Vec::new(), BTreeSet::new());
    walk_scoped(block, scope, &mut |stmt, scope| match stmt {
        Stmt::Declare(array) => _ = declared.insert(*array),
        Stmt::Load { access, result } => sites.push(Site { access, loaded: Some(*result), scope: scope.to_vec() }),
        Stmt::Store { access, .. } => sites.push(Site { access, loaded: None, scope: scope.to_vec() }),
        _ => {}
    });
    sites.retain(|site| !declared.contains(&site.access.array));
    sites
}

/// A dependence between different trips of `looped`, if there may be one. Reads of earlier writes are named first.
pub(crate) fn carried_by(values: &Values, sizes: &mut Sizes, looped: &Loop, scope: &[Frame]) -> Option<Dependence> {
    let mut sites = sites(&looped.body, &[scope, &Frame::of_loop(looped)].concat());
    let mut seen = HashSet::new();
    sites.retain(|site| {
        seen.insert((site.access.array, &site.access.subscripts, site.loaded.is_none(), site.scope.clone()))
    });
    sites.sort_by_key(|site| site.loaded.is_none());
    let (gaps, strides) = Default::default();
    let mut test = Test { values, index: looped.index, private: looped.inner_leaves(), gaps, strides };
    let mut first = None;
    for write in sites.iter().filter(|site| site.loaded.is_none()) {
        for other in sites.iter().filter(|site| site.access.array == write.access.array) {
            let Some(dependence) = test.pair(sizes, write, other) else { continue };
            if dependence.distances.last().is_none_or(|&distance| distance > 0) {
                return Some(dependence);
            }
            first.get_or_insert(dependence);
        }
    }
    first
}

struct Test<'a> {
    values: &'a Values,
    index: Value,
    private: BTreeSet<Value>,
    gaps: Gaps,
    /// What each trip adds to a subscript, if that is a constant and nothing else in the loop changes it.
    strides: HashMap<Value, Option<i64>>,
}

impl Test<'_> {
    fn pair(&mut self, sizes: &mut Sizes, write: &Site, other: &Site) -> Option<Dependence> {
        let pairs = || write.access.subscripts.iter().copied().zip(other.access.subscripts.iter().copied());
        let comparable = write.access.subscripts.len() == other.access.subscripts.len();
        if comparable && pairs().any(|(a, b)| self.plainly_apart(a, b)) {
            return None;
        }
        let leaves = self.values.leaves(pairs().flat_map(|(a, b)| [a, b]));
        let mut distances = self.distances(&Known::default(), write, other)?;
        let in_subscripts = sizes.only(|leaf| leaves.contains(&leaf));
        if distances.is_empty() && sizes.is_free() {
            let symbols = Known::default();
            let (system, first, second) = self.meetings(&symbols, write, other);
            let depends_on_sizes = in_subscripts.iter().next().is_some();
            if let Some(conditions) =
                depends_on_sizes.then(|| sizes.denying(&system, &first.differs_from(&second))).flatten()
            {
                sizes.rely(self.values, [], conditions);
                return None;
            }
        } else if distances.is_empty() && in_subscripts.iter().next().is_some() {
            let Some(at_these_sizes) = self.distances(&in_subscripts, write, other) else {
                sizes.pin(self.values, leaves);
                return None;
            };
            distances = at_these_sizes;
        }
        let indices: BTreeSet<Value> = write.scope.iter().chain(&other.scope).filter_map(Frame::index).collect();
        Some(Dependence {
            array: write.access.array,
            write: write.access.span,
            other: other.access.span,
            other_writes: other.loaded.is_none(),
            distances,
            through_data: leaves.iter().any(|leaf| self.private.contains(leaf) && !indices.contains(leaf)),
        })
    }

    /// The usual cases, without a system: both subscripts follow the index alike, or they are different constants.
    fn plainly_apart(&mut self, a: Value, b: Value) -> bool {
        let Some(gap) = self.gaps.between(self.values, a, b) else { return false };
        let stride = self.strides.entry(a).or_insert_with(|| {
            let (stride, rest) = Poly::of(self.values, a).linear_in(self.values, self.index)?;
            stride.as_constant().filter(|_| self.values.leaves(rest.atoms()).is_disjoint(&self.private))
        });
        stride.is_some_and(|stride| (stride == 0) != (gap == 0))
    }

    /// That the two accesses touch one element, and the trips in which they do.
    fn meetings<'s>(&'s self, known: &'s Known, write: &Site, other: &Site) -> (System<'s>, Linear, Linear) {
        let mut system = System::of_pair(self.values, known, &self.private);
        system.enter(&write.scope, Instance::First);
        system.enter(&other.scope, Instance::Second);
        if write.access.subscripts.len() == other.access.subscripts.len() {
            for (&a, &b) in write.access.subscripts.iter().zip(&other.access.subscripts) {
                let same = system.term_of(a, Instance::First).equals(&system.term_of(b, Instance::Second));
                system.assume(same);
            }
        }
        system.space_multiples(self.index);
        let (first, second) =
            (system.term_of(self.index, Instance::First), system.term_of(self.index, Instance::Second));
        (system, first, second)
    }

    /// `None` if the accesses never meet in different trips; else as [`Dependence::distances`].
    fn distances(&self, known: &Known, write: &Site, other: &Site) -> Option<Vec<i64>> {
        let (system, first, second) = self.meetings(known, write, other);
        if !system.allows(&first.differs_from(&second)) {
            return None;
        }
        if system.allows(&second.outside(&first.plus(-NEAR), &first.plus(NEAR + 1))) {
            return Some(Vec::new());
        }
        let at = |distance: i64| -> Formula { second.equals(&first.plus(distance)) };
        Some((-NEAR..=NEAR).filter(|&distance| distance != 0 && system.allows(&at(distance))).collect())
    }
}
