//! The values of a run's scalars, and what of them the compiler has relied on.

use crate::conditions::MODERATE;
use crate::slack::Prover;
use crate::{Conditions, Formula, Frame, Linear, Poly, Ranges, Reach, System};
use loopmill_ir::{ArrayId, Kernel, Known, Scalar, Value, Values};
use std::collections::{BTreeMap, BTreeSet};

/// Proofs are symbolic where they can be. One that needed a scalar's value pins it: the result holds for that value.
///
/// Where the sizes are [`Free`], such a proof leaves conditions instead, or is given up.
#[derive(Clone, Debug, Default)]
pub struct Sizes {
    pub known: Known,
    pinned: BTreeSet<Value>,
    pub free: Option<Free>,
}

/// For code that takes its sizes as it runs. The known ones only guide its plan.
#[derive(Clone, Debug, Default)]
pub struct Free {
    /// The code is right where these hold, and the pinned scalars have their known values.
    pub conditions: Conditions,
    /// Of each of the caller's arrays.
    pub reaches: BTreeMap<ArrayId, Reach>,
    /// The arrays that have spare rows around any that are touched, even past their ends.
    pub padded: BTreeSet<ArrayId>,
}

static NOTHING: Known = Known::new();

impl Sizes {
    pub fn new(known: Known) -> Self {
        Self { known, ..Self::default() }
    }

    /// `known` only guides. Proofs that are made with these leave conditions.
    pub fn free(known: Known) -> Self {
        Self { free: Some(Free::default()), ..Self::new(known) }
    }

    pub fn is_free(&self) -> bool {
        self.free.is_some()
    }

    /// The values that a proof may put in for the scalars.
    pub fn for_proofs(&self) -> &Known {
        if self.is_free() { &NOTHING } else { &self.known }
    }

    /// Records that a proof used the known values behind `roots`.
    pub fn pin(&mut self, values: &Values, roots: impl IntoIterator<Item = Value>) {
        let leaves = values.leaves(roots);
        self.pinned.extend(leaves.into_iter().filter(|&leaf| self.known.int(leaf).is_some()));
    }

    /// Lets the code take `leaf` at its known value only, whatever its type.
    pub fn freeze(&mut self, leaf: Value) {
        self.pinned.insert(leaf);
    }

    /// As [`pin`](Self::pin), for a proof that also holds at any sizes that keep the `conditions`.
    pub fn rely(&mut self, values: &Values, roots: impl IntoIterator<Item = Value>, conditions: Conditions) {
        match &mut self.free {
            Some(free) => free.conditions = std::mem::take(&mut free.conditions).and(conditions),
            None => self.pin(values, roots),
        }
    }

    /// The value of `root`, pinned. Where the sizes are free, it must be one that larger sizes keep too.
    pub fn rely_on(&mut self, values: &Values, root: Value) -> Option<i64> {
        let (value, mut larger) = (values.evaluate_int(root, &self.known)?, self.known.clone());
        for (at, (leaf, own)) in (1..).zip(self.known.iter()).filter(|_| self.is_free()) {
            larger.set(leaf, own.as_int().map_or(own, |size| Scalar::int(own.ty(), size + 7 * at)));
        }
        let gap = (values.evaluate_int(root, &larger)? == value).then(|| Poly::of(values, root) - value.into())?;
        self.rely(values, [root], self.keeping(values, &[], [gap.clone(), -gap])?);
        Some(value)
    }

    /// The outcome of the `Bool` `test`, which is then relied on.
    pub fn rely_on_test(&mut self, values: &Values, test: Value) -> Option<bool> {
        let holds = values.evaluate(test, &self.known)?.is_true();
        let slack = if holds { Poly::of(values, test) - 1.into() } else { -Poly::of(values, test) };
        self.rely(values, [test], self.provided(values, &slack)?);
        Some(holds)
    }

    /// Whether `root` is `least` or more, which is then relied on.
    pub fn rely_on_least(&mut self, values: &Values, root: Value, least: i64) -> bool {
        if !self.is_free() {
            return self.rely_on(values, root).is_some_and(|value| value >= least);
        }
        let conditions = self.provided(values, &(Poly::of(values, root) - least.into()));
        conditions.map(|conditions| self.rely(values, [], conditions)).is_some()
    }

    pub fn pinned(&self) -> &BTreeSet<Value> {
        &self.pinned
    }

    /// The known values of the leaves that `keep` accepts.
    pub fn only(&self, keep: impl Fn(Value) -> bool) -> Known {
        let mut kept = Known::default();
        self.known.iter().filter(|&(leaf, _)| keep(leaf)).for_each(|(leaf, value)| kept.set(leaf, value));
        kept
    }

    /// `value` in the free scalars, or else as a constant; `None` if the scalars do not give it.
    pub fn poly(&self, values: &Values, value: Value) -> Option<Poly> {
        let known = values.evaluate_int(value, &self.known)?;
        Some(if self.is_free() { Poly::of(values, value) } else { known.into() })
    }

    /// As [`Kernel::view_extents`], but in the free scalars. For those, `None` unless the array is whole rows.
    pub fn extents(&self, kernel: &Kernel, array: ArrayId) -> Option<Vec<Poly>> {
        if !self.is_free() {
            return Some(kernel.view_extents(array, &self.known)?.into_iter().map(Poly::from).collect());
        }
        let view: Vec<Poly> = kernel[array].view.iter().map(|&extent| Poly::of(&kernel.values, extent)).collect();
        let row = view.iter().cloned().fold(Poly::from(1), |row, extent| row * extent);
        let (rows, left) = self.length(kernel, array)?.divide(&row);
        left.is_zero().then(|| [rows].into_iter().chain(view).collect())
    }

    /// As [`Kernel::length`], but in the free scalars. It then means nothing where an extent is negative.
    pub fn length(&self, kernel: &Kernel, array: ArrayId) -> Option<Poly> {
        let known = kernel.length(array, &self.known)?;
        let extents = kernel[array].shape.iter().map(|&extent| Poly::of(&kernel.values, extent));
        Some(if self.is_free() { extents.fold(Poly::from(1), |length, extent| length * extent) } else { known.into() })
    }

    /// `poly` at the known sizes, unless they are huge.
    pub fn evaluate(&self, values: &Values, poly: &Poly) -> Option<i128> {
        let (mut sum, mut size) = (poly.constant_term(), 0_i128);
        for (atoms, coefficient) in poly.terms().filter(|(atoms, _)| !atoms.is_empty()) {
            let mut factors = atoms.iter().map(|&atom| values.evaluate(atom, &self.known)?.as_int());
            let term = factors.try_fold(coefficient, |product, factor| product.checked_mul(factor?))?;
            (sum, size) = (sum.checked_add(term)?, size.checked_add(term.checked_abs()?)?);
        }
        (size < MODERATE).then_some(sum)
    }

    /// That `slack`, of the scalars alone, is not negative; if that is so at the known sizes.
    pub fn provided(&self, values: &Values, slack: &Poly) -> Option<Conditions> {
        if Ranges::at_any_size(values, &[]).of_poly(values, slack).lo >= 0 {
            return Some(Conditions::default());
        }
        (self.evaluate(values, slack)? >= 0).then(|| Conditions::of_clause(vec![slack.clone()]))
    }

    /// Whether the `conditions` still hold when any one scalar grows a little, or else shrinks. If not, they fit the
    /// known sizes by luck, and would turn most others away.
    fn are_ordinary(&self, values: &Values, conditions: &Conditions) -> bool {
        let hold_with = |leaf, shift: i128| {
            let mut near = Self::new(self.known.clone());
            let moved = self.known.get(leaf).and_then(|own| Some(Scalar::int(own.ty(), own.as_int()? + shift)));
            moved.into_iter().for_each(|moved| near.known.set(leaf, moved));
            conditions.clauses().all(|clause| clause.iter().any(|slack| near.evaluate(values, slack) >= Some(0)))
        };
        let leaves = values.leaves(conditions.clauses().flatten().flat_map(Poly::atoms));
        leaves.into_iter().all(|leaf| [1, -1].iter().any(|sign| (1..4).all(|step| hold_with(leaf, sign * step))))
    }

    /// For `slacks` that are not negative within `scope` at the known sizes: what keeps them so at others.
    pub fn keeping(
        &self,
        values: &Values,
        scope: &[Frame],
        slacks: impl IntoIterator<Item = Poly>,
    ) -> Option<Conditions> {
        let slacks = slacks.into_iter().filter(|_| self.is_free());
        let conditions = slacks.map(|slack| Prover::new(values, self, scope).prove(&slack)).collect::<Option<_>>()?;
        self.are_ordinary(values, &conditions).then_some(conditions)
    }

    /// What rules out `question`. The `system` must have been made [for proofs](Self::for_proofs).
    pub fn denying(&self, system: &System, question: &Formula) -> Option<Conditions> {
        if !system.allows(question) {
            return Some(Conditions::default());
        }
        let values = system.values();
        let cases = self.is_free().then(|| system.shadows(question, &self.known))??;
        let deny = |slacks: Vec<Poly>| {
            let denials = slacks.into_iter().map(|slack| -slack - 1.into());
            let holding: Vec<(Poly, Conditions)> =
                denials.filter_map(|denial| self.provided(values, &denial).map(|own| (denial, own))).collect();
            match holding.iter().any(|(_, own)| own.is_empty()) {
                true => Some(Conditions::default()),
                false if holding.is_empty() => None,
                false => Some(Conditions::of_clause(holding.into_iter().map(|(denial, _)| denial).collect())),
            }
        };
        let conditions = cases.into_iter().map(deny).collect::<Option<_>>()?;
        self.are_ordinary(values, &conditions).then_some(conditions)
    }

    /// What keeps `0 <= subscript < extent` within `scope`.
    pub fn indexing(&self, values: &Values, scope: &[Frame], subscript: &Poly, extent: &Poly) -> Option<Conditions> {
        let mut system = System::within(values, self.for_proofs(), scope);
        let leaves = system.poly(subscript).outside(&Linear::constant(0), &system.poly(extent));
        let slacks = [subscript.clone(), extent.clone() - subscript.clone() - 1.into()];
        self.denying(&system, &leaves).or_else(|| self.is_free().then(|| self.keeping(values, scope, slacks))?)
    }
}
