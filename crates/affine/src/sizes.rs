//! The values of a run's scalars, and which of them the compiler has relied on.

use loopmill_ir::{Known, Value, Values};
use std::collections::BTreeSet;

/// Proofs are symbolic where they can be. One that needed a scalar's value pins it: the result holds for that value.
#[derive(Clone, Debug, Default)]
pub struct Sizes {
    pub known: Known,
    pinned: BTreeSet<Value>,
}

impl Sizes {
    pub fn new(known: Known) -> Self {
        Self { known, pinned: BTreeSet::new() }
    }

    /// Records that a proof used the known values behind `roots`.
    pub fn pin(&mut self, values: &Values, roots: impl IntoIterator<Item = Value>) {
        let leaves = values.leaves(roots);
        self.pinned.extend(leaves.into_iter().filter(|&leaf| self.known.int(leaf).is_some()));
    }

    /// The value of `root`, pinned.
    pub fn rely_on(&mut self, values: &Values, root: Value) -> Option<i64> {
        let value = values.evaluate_int(root, &self.known)?;
        self.pin(values, [root]);
        Some(value)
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
}
