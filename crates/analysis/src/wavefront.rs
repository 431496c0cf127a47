//! Two loops whose cells wait for their neighbours, as in dynamic programming or a Gauss-Seidel sweep.
//!
//! Cell `(i, j)` is given the *step* `j + skew * i`. With enough skew every dependence leads to a later step and to no
//! earlier row. The cells of a step are then independent, and boxes of rows and steps may run one after another.

use crate::dependence::{Site, sites};
use loopmill_affine::{Formula, Frame, Instance, Linear, System};
use loopmill_ir::{BinOp, Known, Loop, Op, Stmt, Value, Values};
use std::collections::BTreeSet;

const MOST_SKEW: i64 = 8;
/// Every store is tested against every access to its array.
const MOST_PAIRS: usize = 256;
/// Each clamp in a subscript multiplies the cases of every test. A remainder does so many times, and wraps around.
const MOST_CHOICES: usize = 4;

/// It holds for the values of `known` that it was found with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wavefront {
    /// The least that will do.
    pub skew: i64,
    /// The loads that see no store of the nest, by their results.
    pub old: BTreeSet<Value>,
}

impl Wavefront {
    /// `columns` ends the body of `rows`, and nothing before it touches an array that they write. Carried variables
    /// are left to the caller.
    pub fn of(values: &Values, known: &Known, rows: &Loop, columns: &Loop) -> Option<Self> {
        let (meetings, indices) = (Meetings::new(values, known, rows)?, [rows.index, columns.index]);
        let leads_back = |skew: i64| {
            meetings.conflicts().any(|(first, second)| {
                meetings.may_meet(first, second, indices, |[i, j], [later_i, later_j]| {
                    Formula::All(vec![i.less_than(later_i), step(i, j, skew).at_least(&step(later_i, later_j, skew))])
                })
            })
        };
        let skew = (!leads_back(MOST_SKEW)).then(|| (1..=MOST_SKEW).find(|&skew| !leads_back(skew)))??;
        let sees_a_store = |at: usize, load: &Site| {
            let stores = meetings.sites.iter().enumerate();
            stores.filter(|(_, own)| own.loaded.is_none() && own.access.array == load.access.array).any(
                |(own, store)| {
                    let in_one_cell = own < at || store.scope.len() > indices.len();
                    meetings.may_meet(store, load, indices, |[i, j], [later_i, later_j]| {
                        let in_the_row = Formula::All(vec![i.equals(later_i), j.less_than(&later_j.plus(in_one_cell))]);
                        Formula::Any(vec![i.less_than(later_i), in_the_row])
                    })
                },
            )
        };
        let old =
            meetings.sites.iter().enumerate().filter_map(|(at, own)| own.loaded.filter(|_| !sees_a_store(at, own)));
        Some(Self { skew, old: old.collect() })
    }

    /// Whether no dependence between trips of `time`, which only repeats the nest, leads back by more than `slack`
    /// rows or steps. Each trip may then follow closely on the one before.
    pub fn may_follow(&self, values: &Values, known: &Known, [time, rows, columns]: [&Loop; 3], slack: i64) -> bool {
        let Some(meetings) = Meetings::new(values, known, time) else { return false };
        let indices = [time.index, rows.index, columns.index];
        !meetings.conflicts().any(|(first, second)| {
            meetings.may_meet(first, second, indices, |[t, i, j], [later_t, later_i, later_j]| {
                let steps_back = step(later_i, later_j, self.skew).plus(slack).less_than(&step(i, j, self.skew));
                Formula::All(vec![
                    t.less_than(later_t),
                    Formula::Any(vec![later_i.plus(slack).less_than(i), steps_back]),
                ])
            })
        })
    }
}

/// Whether all trips of `looped` may run what precedes its last statement before any runs that statement.
pub fn may_peel_heads(values: &Values, known: &Known, looped: &Loop) -> bool {
    let (Some(meetings), Some(last)) = (Meetings::new(values, known, looped), looped.body.last()) else { return false };
    let (heads, tails) = meetings.sites.split_at(meetings.sites.len() - sites(std::slice::from_ref(last), &[]).len());
    let declares = looped.body.iter().any(|stmt| matches!(stmt, Stmt::Declare(_)));
    let waits = |head: &Site| {
        let mut rivals = tails.iter().filter(|tail| conflict(head, tail));
        rivals.any(|tail| meetings.may_meet(tail, head, [looped.index], |[trip], [later]| trip.less_than(later)))
    };
    !declares && !heads.iter().any(waits)
}

fn step(row: &Linear, column: &Linear, skew: i64) -> Linear {
    column + &row.times(skew.into())
}

fn conflict(a: &Site, b: &Site) -> bool {
    a.access.array == b.access.array && (a.loaded.is_none() || b.loaded.is_none())
}

/// The accesses of a loop. Branches are taken to go either way, so a store that is skipped may write what was there.
struct Meetings<'a> {
    values: &'a Values,
    known: &'a Known,
    private: BTreeSet<Value>,
    sites: Vec<Site<'a>>,
}

impl<'a> Meetings<'a> {
    fn new(values: &'a Values, known: &'a Known, outer: &'a Loop) -> Option<Self> {
        let mut sites = sites(&outer.body, &Frame::of_loop(outer));
        sites.iter_mut().for_each(|site| site.scope.retain(|frame| frame.index().is_some()));
        let meetings = Self { values, known, private: outer.inner_leaves(), sites };
        let subscripts = meetings.conflicts().flat_map(|(site, _)| site.access.subscripts.iter().copied());
        let mut moving = values.cone(subscripts);
        moving.retain(|&value| values.depends_on(value, &meetings.private));
        let choices = moving.into_iter().map(|value| match values.op(value) {
            Op::Select(..) | Op::Binary(BinOp::Min | BinOp::Max, ..) => 1,
            Op::Binary(BinOp::Div | BinOp::Rem, ..) => MOST_CHOICES + 1,
            _ => 0,
        });
        (choices.sum::<usize>() <= MOST_CHOICES && meetings.conflicts().count() <= MOST_PAIRS).then_some(meetings)
    }

    /// In both orders.
    fn conflicts(&self) -> impl Iterator<Item = (&Site<'a>, &Site<'a>)> {
        self.sites.iter().flat_map(|a| self.sites.iter().filter(|b| conflict(a, b)).map(move |b| (a, b)))
    }

    /// Whether both may touch one element `when` that holds of their `indices`.
    fn may_meet<const N: usize>(
        &self,
        first: &Site,
        second: &Site,
        indices: [Value; N],
        when: impl Fn(&[Linear; N], &[Linear; N]) -> Formula,
    ) -> bool {
        let mut system = System::of_pair(self.values, self.known, &self.private);
        system.enter(&first.scope, Instance::First);
        system.enter(&second.scope, Instance::Second);
        if first.access.subscripts.len() == second.access.subscripts.len() {
            for (&a, &b) in first.access.subscripts.iter().zip(&second.access.subscripts) {
                let same = system.term_of(a, Instance::First).equals(&system.term_of(b, Instance::Second));
                system.assume(same);
            }
        }
        let [first, second] =
            [Instance::First, Instance::Second].map(|instance| indices.map(|index| system.term_of(index, instance)));
        system.allows(&when(&first, &second))
    }
}
