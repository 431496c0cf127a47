//! Many loads in flight: a cell begins with those that wait for nothing, and loops that only gather are unrolled.

use super::Lowering;
use loopmill_ir::{ArrayId, Block, Kernel, Loop, Op, Stmt};
use std::collections::{BTreeSet, HashMap};
use std::slice::from_ref;

const MOST_EARLY_LOADS: usize = 32;
/// The operations of a loop that is unrolled wholly, and of one trip of a longer one after unrolling.
const LARGEST_WHOLE: i64 = 3000;
const LARGEST_TRIP: i64 = 256;
const MOST_UNROLLED: i64 = 32;

impl Lowering<'_> {
    /// The `body` of a cell with those loads first. The `scattered` arrays stay where they are.
    pub(super) fn loads_first(&self, body: Block, scattered: impl IntoIterator<Item = ArrayId>) -> Block {
        let (mut changed, mut defined, mut is_checked) = (BTreeSet::from_iter(scattered), BTreeSet::new(), false);
        let (mut early, mut rest, mut answers) = (Vec::new(), Vec::new(), HashMap::new());
        for stmt in body {
            let is_free = stmt.as_loop().is_none()
                && !matches!(stmt, Stmt::If(_))
                && !stmt
                    .operands()
                    .into_iter()
                    .any(|own| self.design.kernel.values.still_depends_on(own, &defined, &mut answers));
            let may_move = is_free && !is_checked && early.len() < MOST_EARLY_LOADS;
            defined.extend(stmt.results());
            changed.extend(Kernel::written_by(from_ref(&stmt)));
            match &stmt {
                Stmt::Load { access, .. } if may_move && !changed.contains(&access.array) => {
                    early.push(stmt);
                    continue;
                }
                Stmt::Declare(array) => _ = changed.insert(*array),
                Stmt::Require(_) => is_checked |= is_free,
                _ => {}
            }
            rest.push(stmt);
        }
        early.extend(rest);
        early
    }

    /// Unrolled, a thread's loads along a row become wide ones, and those that an outer loop repeats are made once.
    pub(super) fn unroll_gathering(&mut self, function: usize) {
        let body = std::mem::take(&mut self.design.functions[function].body);
        self.design.functions[function].body = self.unrolled(body);
    }

    fn unrolled(&mut self, block: Block) -> Block {
        let mut unrolled = Vec::new();
        for mut stmt in block {
            stmt.blocks_mut().into_iter().for_each(|inner| *inner = self.unrolled(std::mem::take(inner)));
            if let Stmt::Loop(looped) = &mut stmt
                && let Some(times) = self.unrolling(looped)
            {
                self.design.unrolled.entry(looped.index).or_insert(times as u32);
                // A check between two loads would keep them apart.
                let (values, varying) = (&self.design.kernel.values, looped.inner_leaves());
                let is_steady = |own: &mut Stmt| {
                    matches!(own, Stmt::Require(_)) && values.leaves(own.operands()).is_disjoint(&varying)
                };
                unrolled.extend(looped.body.extract_if(.., is_steady));
            }
            unrolled.push(stmt);
        }
        unrolled
    }

    fn unrolling(&self, looped: &Loop) -> Option<i64> {
        let planned =
            self.planned(looped.bound()?)?.checked_sub(self.planned(looped.start)?).filter(|&trips| trips > 0)?;
        let trip = self.trip_size(looped)?;
        match self.constant_trips(looped) {
            Some(trips) if trips.saturating_mul(trip) <= LARGEST_WHOLE => return Some(trips),
            // What is left over runs trip by trip.
            None if self.plan.latitude.is_none() || planned < 2 * MOST_UNROLLED => return None,
            _ => {}
        }
        (looped.is_innermost() && trip <= LARGEST_TRIP / 4)
            .then(|| MOST_UNROLLED.min(2 << (LARGEST_TRIP / trip).ilog2()))
    }

    fn constant_trips(&self, looped: &Loop) -> Option<i64> {
        let values = &self.design.kernel.values;
        values.int_of(looped.bound()?)?.checked_sub(values.int_of(looped.start)?).filter(|&trips| trips > 0)
    }

    /// The operations of one trip, if `looped` is a thread's own and does nothing but load and gather.
    fn trip_size(&self, looped: &Loop) -> Option<i64> {
        let (values, varying) = (&self.design.kernel.values, looped.inner_leaves());
        let is_plain = !looped.carried.is_empty() && !self.design.schedules.contains_key(&looped.index);
        let roots = looped.body.iter().filter(|stmt| !stmt.has_loop()).flat_map(Stmt::operands);
        let mut operations = values.cone(roots.chain(looped.carried.iter().map(|carried| carried.next)));
        let mut answers = HashMap::new();
        operations.retain(|&value| values.still_depends_on(value, &varying, &mut answers));
        let inner = looped.body.iter().map(|stmt| match stmt {
            Stmt::Loop(inner) => self.trip_size(inner)?.checked_mul(self.constant_trips(inner)?),
            Stmt::Load { .. } | Stmt::Require(_) => Some(0),
            _ => None,
        });
        let has_call =
            operations.iter().any(|&value| matches!(values.op(value), Op::Call(math, _) if !math.is_exact()));
        (is_plain && !has_call).then_some(())?;
        inner.into_iter().try_fold(operations.len() as i64 + 1, |size, own| size.checked_add(own?))
    }
}
