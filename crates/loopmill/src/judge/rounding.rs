//! Which results hang on a decision that rounding can turn, such as an arg-min or a stopping test.
//!
//! Only a difference in such an array may be excused by an exact run, so the excuse hides no other wrong reordering.

use loopmill_ir::{ArrayId, Cmp, End, Kernel, Math, Op, Stmt, Value};
use std::collections::BTreeMap;

/// How far another order of rounding can move a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Drift {
    #[default]
    None,
    /// By rounding errors.
    Small,
    /// By any amount: a rounded value chose it.
    Decided,
}

/// The names of those arrays.
pub fn decided_arrays(kernel: &Kernel) -> Vec<String> {
    let mut flow = Flow { kernel, values: vec![Drift::None; kernel.values.count()], arrays: BTreeMap::new() };
    let used = kernel.values.cone(kernel.body.iter().flat_map(Stmt::all_operands));
    loop {
        let before = (flow.values.clone(), flow.arrays.clone());
        used.iter().for_each(|&value| flow.raise(value, flow.of_operation(value)));
        flow.block(&kernel.body, Drift::None);
        if flow.values == before.0 && flow.arrays == before.1 {
            let decided = flow.arrays.iter().filter(|&(_, &drift)| drift == Drift::Decided);
            return decided.map(|(&id, _)| kernel[id].name.clone()).collect();
        }
    }
}

struct Flow<'a> {
    kernel: &'a Kernel,
    /// By each value's number.
    values: Vec<Drift>,
    arrays: BTreeMap<ArrayId, Drift>,
}

impl Flow<'_> {
    fn of(&self, values: impl IntoIterator<Item = Value>) -> Drift {
        values.into_iter().map(|value| self.values[value.number()]).max().unwrap_or_default()
    }

    fn raise(&mut self, value: Value, drift: Drift) {
        self.values[value.number()] = self.of([value]).max(drift);
    }

    fn of_operation(&self, value: Value) -> Drift {
        let values = &self.kernel.values;
        let operands = self.of(values.op(value).operands());
        let jump = if operands == Drift::None { Drift::None } else { Drift::Decided };
        match *values.op(value) {
            _ if !values.ty(value).is_float() => jump,
            Op::Select(cond, a, b) if self.picks_extreme(cond, a, b) => self.of([a, b]),
            Op::Call(Math::Floor | Math::Ceil | Math::Trunc | Math::Round | Math::Rint | Math::Logb, _) => jump,
            Op::Call(Math::Fmod | Math::Remainder | Math::Copysign, _) => jump,
            Op::Call(math, _) if math.is_exact() && math != Math::Sqrt => operands,
            Op::Binary(..) | Op::Call(..) => operands.max(Drift::Small),
            _ => operands,
        }
    }

    /// A minimum or maximum moves no further than its operands, whichever way its comparison goes.
    fn picks_extreme(&self, cond: Value, a: Value, b: Value) -> bool {
        matches!(*self.kernel.values.op(cond), Op::Compare(Cmp::Lt | Cmp::Le, x, y) if [x, y] == [a, b] || [y, x] == [a, b])
    }

    /// `control` is the drift of what decides whether `block` runs.
    fn block(&mut self, block: &[Stmt], control: Drift) {
        for stmt in block {
            match stmt {
                Stmt::Load { result, access } => {
                    let stored = self.arrays.get(&access.array).copied().unwrap_or_default();
                    self.raise(*result, stored.max(self.of(stmt.operands())));
                }
                Stmt::Store { access, .. } => {
                    let drift = control.max(self.of(stmt.operands()));
                    let stored = self.arrays.entry(access.array).or_default();
                    *stored = drift.max(*stored);
                }
                Stmt::If(branch) => {
                    let cond = self.of([branch.cond]);
                    stmt.blocks().into_iter().for_each(|inner| self.block(inner, control.max(cond)));
                    for merge in &branch.merges {
                        self.raise(merge.result, cond.max(self.of([merge.then, merge.otherwise])));
                    }
                }
                Stmt::Loop(looped) => {
                    let (End::Before(end) | End::While(end)) = looped.end;
                    let trips = self.of([looped.start, end]);
                    self.raise(looped.index, self.of([looped.start]));
                    self.block(&looped.body, control.max(trips));
                    for carried in &looped.carried {
                        let drift = self.of([carried.initial, carried.next]);
                        self.raise(carried.current, drift);
                        self.raise(carried.result, drift.max(trips));
                    }
                }
                Stmt::Declare(_) | Stmt::Require(_) => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problem::tests::instance_of;

    fn decided(body: &str) -> Vec<String> {
        let source = format!("// args: n=9\nvoid f(int n, float x[n], float y[n], float z[n], int k[n]) {{ {body} }}");
        decided_arrays(&instance_of(&source).1.analysis.kernel)
    }

    #[test]
    fn an_arg_min_of_computed_floats_is_decided_by_rounding() {
        let arg_min = "float least = 9; int at = 0;
            for (int i = 0; i < n; i++) { float d = VALUE; z[i] = d; if (d < least) { least = d; at = i; } }
            k[0] = at;";
        assert_eq!(decided(&arg_min.replace("VALUE", "x[i] * x[i] + y[i]")), ["k"]);
        assert!(decided(&arg_min.replace("VALUE", "x[i]")).is_empty());
    }

    #[test]
    fn a_stopping_test_decides_all_that_its_loop_writes() {
        let body = "z[0] = x[0] * x[1] + 1; for (float e = 1; e > 1e-3f; e = e * x[0] + 1e-9f) y[0] += e;";
        assert_eq!(decided(body), ["y"]);
    }

    #[test]
    fn sums_and_maxima_decide_nothing() {
        let body = "float s = 0, m = 0;
            for (int i = 0; i < n; i++) { float d = x[i] * x[i]; s += d; m = d > m ? d : m; k[i] = i; }
            y[0] = s; z[0] = m;";
        assert!(decided(body).is_empty());
    }
}
