//! Serial loops in which few trips do anything, such as a search for the least so far. A vector loop finds the
//! stretches with no such trip, and only the others run as written.

use super::Vectors;
use loopmill_analysis::{ReduceOp, Reduction, Role};
use loopmill_ir::{BinOp, Carried, Cmp, Kernel, Known, Loop, Op, Stmt, Type, Value};
use std::collections::BTreeSet;

/// Records come often at first, so a shorter loop has no quiet stretches.
const LEAST_TRIPS: i64 = 2048;

#[derive(Clone, Debug)]
pub struct Sift {
    /// Over the loop's own index. Its one variable tells whether any trip would act, were it the first.
    pub probe: Loop,
    pub role: Role,
    pub lanes: u32,
}

impl Sift {
    pub const STRETCH: i64 = 128;

    pub fn of(rule: &Vectors, kernel: &mut Kernel, looped: &Loop, role: &Role, trips: Option<i64>) -> Option<Self> {
        if !rule.sifts || role.may_reorder(rule.exact) || trips? < LEAST_TRIPS {
            return None;
        }
        let (branch, loads) = match looped.body.split_last()? {
            (Stmt::If(branch), loads) if branch.otherwise.is_empty() => (Some(branch), loads),
            _ => (None, &looped.body[..]),
        };
        let (values, written) = (&mut kernel.values, Kernel::written_by(&looped.body));
        let mut inner = looped.inner_leaves();
        inner.remove(&looped.index);
        // What the trips that act leave for those after them.
        let mut record: BTreeSet<Value> = looped.carried.iter().map(|carried| carried.current).collect();
        for load in loads {
            let Stmt::Load { result, access } = load else { return None };
            let leaves = values.leaves(access.subscripts.iter().copied());
            if !leaves.is_disjoint(&inner) {
                return None;
            }
            record.extend((written.contains(&access.array) && !leaves.contains(&looped.index)).then_some(*result));
        }
        let mut tests: Vec<Value> = branch.map(|branch| branch.cond).into_iter().collect();
        for &Carried { current, next, .. } in &looped.carried {
            let mut merges = branch.iter().flat_map(|branch| &branch.merges);
            tests.push(match *values.op(next) {
                _ if merges.any(|merge| (merge.result, merge.otherwise) == (next, current)) => continue,
                Op::Select(cond, _, kept) if kept == current => cond,
                Op::Binary(BinOp::Min | BinOp::Max, a, b) if a == current || b == current => {
                    values.compare(Cmp::Ne, next, current)
                }
                _ => return None,
            });
        }
        let later: BTreeSet<Value> = looped.body[loads.len()..].iter().flat_map(Stmt::results).collect();
        if tests.iter().any(|&test| !values.depends_on(test, &record) || values.depends_on(test, &later)) {
            return None;
        }
        let (initial, current, result) =
            (values.bool(false), values.leaf(Type::Bool, "acts"), values.leaf(Type::Bool, "acts"));
        let next = tests.into_iter().fold(current, |any, test| values.binary(BinOp::Or, any, test));
        let probe = Loop { body: loads.to_vec(), carried: vec![Carried { initial, current, next, result }], ..*looped };
        let role = Role::Reduction(vec![Reduction { op: Some(ReduceOp::Binary(BinOp::Or)), ty: Type::Bool }]);
        let lanes = rule.lanes(kernel, &Known::default(), &probe, &mut |_| role.clone())?;
        (next != current).then_some(Self { probe, role, lanes })
    }
}
