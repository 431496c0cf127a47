//! What one trip stores or loads and the next loads is handed on in a register, and what all load is loaded once.
//!
//! `a[i] = a[i - 1] + x[i]` becomes `last = a[i] = last + x[i]`, with the first `last` loaded before the loop.

use super::places::{Around, Meeting, Place};
use super::rivals::Rivals;
use loopmill_ir::{
    Access, ArrayId, Block, Carried, Cmp, If, Kernel, Loop, Merge, Rewriter, Span, Stmt, Value, Values, walk,
};
use std::collections::BTreeSet;

/// The position of a load, the value that it will be in the next trip, and where that is made.
type Source = (usize, Value, Span);

/// The statements that stand for the innermost `looped`, if it loads what the trip before has stored.
pub(super) fn forwarded(kernel: &mut Kernel, looped: &Loop) -> Option<[Stmt; 2]> {
    let body = Body::of(kernel, looped);
    let source = (0..looped.body.len()).find_map(|at| body.stored_before(at))?;
    hand_on(kernel, looped, source)
}

/// The statements that stand for the innermost, counted `looped`, with as few loads in it as can be.
pub(super) fn with_fewest_loads(kernel: &mut Kernel, mut looped: Loop) -> Block {
    let mut block = Vec::from_iter(hoisted(kernel, &mut looped));
    loop {
        let body = Body::of(kernel, &looped);
        let source = (0..looped.body.len()).find_map(|at| body.stored_before(at).or_else(|| body.loaded_before(at)));
        match source.and_then(|source| hand_on(kernel, &looped, source)) {
            Some([first, Stmt::Loop(rest)]) => (_, looped) = (block.push(first), rest),
            _ => return block.into_iter().chain([Stmt::Loop(looped)]).collect(),
        }
    }
}

/// `then`, if `looped` has any trips. Each `(inner, outer)` of `leaves` brings a result out.
fn before(values: &mut Values, looped: &Loop, then: Block, leaves: &[(Value, Value)]) -> Option<Stmt> {
    let cond = values.compare(Cmp::Lt, looped.start, looped.bound()?);
    let merge = |&(then, result): &(Value, Value)| Merge { then, otherwise: values.int(values.ty(then), 0), result };
    Some(Stmt::If(If {
        cond,
        then,
        otherwise: Vec::new(),
        merges: leaves.iter().map(merge).collect(),
        span: looped.span,
    }))
}

/// Takes the loads and checks that are the same in every trip out of `looped`.
fn hoisted(kernel: &mut Kernel, looped: &mut Loop) -> Option<Stmt> {
    let (mut varying, mut moves) = (looped.inner_leaves(), Vec::new());
    let body = Body::of(kernel, looped);
    for (at, stmt) in looped.body.iter().enumerate() {
        let is_steady = kernel.values.leaves(stmt.operands()).is_disjoint(&varying)
            && match stmt {
                Stmt::Load { .. } => body.is_never_stored(at),
                _ => matches!(stmt, Stmt::Require(_)),
            };
        varying.retain(|leaf| !(is_steady && stmt.results().contains(leaf)));
        moves.push(is_steady);
    }
    let mut moves = moves.into_iter();
    let mut then: Block = looped.body.extract_if(.., |_| moves.next() == Some(true)).collect();
    let (values, mut leaves) = (&mut kernel.values, Vec::new());
    for stmt in &mut then {
        if let Stmt::Load { result, .. } = stmt {
            leaves.push((values.leaf_like(*result), *result));
            *result = leaves[leaves.len() - 1].0;
        }
    }
    Rewriter::with(leaves.iter().map(|&(inner, outer)| (outer, inner))).apply(values, &mut then);
    (!then.is_empty()).then(|| before(values, looped, then, &leaves))?
}

/// Whether a check that data does not decide may be what keeps the first trip's loads within their arrays.
fn is_guarded(kernel: &Kernel, looped: &Loop) -> bool {
    let (mut from_data, mut is_guarded) = (looped.inner_leaves(), false);
    from_data.remove(&looped.index);
    walk(&looped.body, &mut |stmt| {
        is_guarded |= matches!(stmt, Stmt::Require(own) if !kernel.values.depends_on(own.holds, &from_data));
    });
    is_guarded
}

fn hand_on(kernel: &mut Kernel, looped: &Loop, (at, next, assigned): Source) -> Option<[Stmt; 2]> {
    let (mut rest, values) = (looped.clone(), &mut kernel.values);
    let Stmt::Load { result: loaded, mut access } = rest.body.remove(at) else { return None };
    let name = &kernel.arrays[access.array.0 as usize].name;
    let [first, initial, current, result] = [(); 4].map(|()| values.leaf(values.ty(loaded), name));
    let mut at_start = Rewriter::with([(looped.index, looped.start)]);
    access.subscripts.iter_mut().for_each(|subscript| *subscript = at_start.value(values, *subscript));

    rest.carried.push(Carried { initial, current, next, result });
    let mut rest = [Stmt::Loop(rest)];
    let mut renamed = Rewriter::with([(loaded, current)]);
    renamed.apply(values, &mut rest);
    let next = renamed.value(values, next);
    values.note_assignment(next, assigned);
    let [rest] = rest;
    Some([before(values, looped, vec![Stmt::Load { result: first, access }], &[(first, initial)])?, rest])
}

/// A loop, with the place of each access found once.
struct Body<'a> {
    kernel: &'a Kernel,
    looped: &'a Loop,
    /// Of each of its statements that is a load.
    loads: Vec<Option<(&'a Access, Place)>>,
    /// At any depth.
    stores: Vec<(&'a Stmt, ArrayId, Place)>,
    /// Among the stores, and then the statements.
    rivals: Rivals,
    declared: BTreeSet<ArrayId>,
}

impl<'a> Body<'a> {
    fn of(kernel: &'a Kernel, looped: &'a Loop) -> Self {
        let (around, mut stores, mut declared) = (Around::new(Some(looped)), Vec::new(), BTreeSet::new());
        walk(&looped.body, &mut |stmt| match stmt {
            Stmt::Store { access, .. } => stores.push((stmt, access.array, Place::of(kernel, access, &around))),
            Stmt::Declare(array) => _ = declared.insert(*array),
            _ => {}
        });
        let load = |stmt: &'a Stmt| match stmt {
            Stmt::Load { access, .. } => Some((access, Place::of(kernel, access, &around))),
            _ => None,
        };
        let loads: Vec<_> = looped.body.iter().map(load).collect();
        let loaded = loads.iter().map(|own| own.as_ref().map(|(access, place)| (access.array, place, false)));
        let rivals = Rivals::new(stores.iter().map(|own| Some((own.1, &own.2, true))).chain(loaded));
        Self { kernel, looped, loads, stores, rivals, declared }
    }

    /// Those that may ever meet the load `at`.
    fn stores_near(&self, at: usize) -> impl Iterator<Item = &(&'a Stmt, ArrayId, Place)> {
        self.rivals.of(self.stores.len() + at).iter().map(|&store| &self.stores[store])
    }

    fn is_never_stored(&self, at: usize) -> bool {
        self.loads[at].as_ref().is_some_and(|(load, place)| {
            !self.declared.contains(&load.array)
                && self.stores_near(at).all(|own| own.2.met_by(place) == Meeting::Never)
        })
    }

    fn stored_before(&self, at: usize) -> Option<Source> {
        let (_, place) = self.loads[at].as_ref().filter(|own| !self.declared.contains(&own.0.array))?;
        let meets = |other: &Place| other.next_met_by(place) == Some(1) || other.may_be(place);
        let mut meeting = self.stores_near(at).filter(|own| meets(&own.2));
        let (Some((stmt @ Stmt::Store { access, value }, _, store)), None) = (meeting.next(), meeting.next()) else {
            return None;
        };
        let always_stores = || self.looped.body.iter().any(|own| std::ptr::eq(own, *stmt));
        let is_source = store.is_next_trips(place) && always_stores() && !is_guarded(self.kernel, self.looped);
        is_source.then_some((at, *value, access.span))
    }

    fn loaded_before(&self, at: usize) -> Option<Source> {
        let (load, place) = self.loads[at].as_ref()?;
        let source = self.looped.body.iter().zip(&self.loads).find_map(|(stmt, own)| {
            let (access, _) = own.as_ref().filter(|own| own.0.array == load.array && own.1.is_next_trips(place))?;
            Some((at, *stmt.results().first()?, access.span))
        });
        source.filter(|_| self.is_never_stored(at) && !is_guarded(self.kernel, self.looped))
    }
}
