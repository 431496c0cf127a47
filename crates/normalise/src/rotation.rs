//! Rotating storage: swapped pointers, `cur = 1 - cur` and `t % 2` all become a time loop unrolled by its period.
//!
//! `for t < steps { sweep(src, dst); swap(src, dst); }` becomes
//! `for u < (steps + 1) / 2 { sweep(a, b); if (2 * u + 1 < steps) sweep(b, a); }`.

use crate::edit::{Replacements, accesses, count_statements, rebuild, trips, used_leaves};
use loopmill_affine::{Poly, Sizes};
use loopmill_ir::{
    BinOp, Carried, Cmp, End, If, Kernel, Loop, Merge, Op, Rewriter, Stmt, Type, Value, Values, walk_mut,
};
use std::collections::{BTreeMap, BTreeSet};

const LONGEST_PERIOD: usize = 6;
const MOST_STATEMENTS: usize = 4000;

/// Replaces variables that cycle through a few values by functions of the loop's index.
pub fn recover(kernel: &mut Kernel, sizes: &mut Sizes) -> bool {
    let used = used_leaves(kernel);
    let (values, mut replacements) = (&mut kernel.values, Replacements::default());
    walk_mut(&mut kernel.body, &mut |stmt| {
        let Stmt::Loop(looped) = stmt else { return };
        let cycles = cycles(values, looped);
        let done = (Poly::atom(looped.index) - Poly::of(values, looped.start)).value(values);
        for (carried, cycle) in cycles.into_iter().filter(|(carried, _)| used.contains(&carried.current)) {
            replacements.replace(carried.current, pick(values, &cycle, done));
            // An open loop keeps the variable for its result.
            if used.contains(&carried.result)
                && let Some(trips) = trips(values, sizes, looped)
            {
                replacements.replace(carried.result, pick(values, &cycle, trips));
                looped.carried.retain(|other| *other != carried);
            }
        }
    });
    replacements.apply(values, &mut kernel.body)
}

/// The variables of `looped` that depend only on each other and soon repeat, with the values that they take in turn.
fn cycles(values: &mut Values, looped: &Loop) -> Vec<(Carried, Vec<Value>)> {
    let inner = looped.inner_leaves();
    let needs: BTreeMap<Value, BTreeSet<Value>> =
        looped.carried.iter().map(|carried| (carried.current, &values.leaves([carried.next]) & &inner)).collect();
    let mut cycles = Vec::new();
    for &carried in &looped.carried {
        let mut group = BTreeSet::from([carried.current]);
        for _ in 0..needs.len() {
            group.extend(group.iter().filter_map(|leaf| needs.get(leaf)).flatten().copied().collect::<Vec<_>>());
        }
        let members: Vec<&Carried> = looped.carried.iter().filter(|other| group.contains(&other.current)).collect();
        let Some(own) = members.iter().position(|&&member| member == carried).filter(|_| members.len() == group.len())
        else {
            continue;
        };
        let mut states: Vec<Vec<Value>> = vec![members.iter().map(|member| member.initial).collect()];
        while states.len() <= LONGEST_PERIOD {
            let mut trip =
                Rewriter::with(members.iter().map(|member| member.current).zip(states[states.len() - 1].clone()));
            let state: Vec<Value> = members.iter().map(|member| trip.value(values, member.next)).collect();
            if state == states[0] {
                cycles.push((carried, states.iter().map(|state| state[own]).collect()));
                break;
            }
            states.push(state);
        }
    }
    cycles
}

/// The value of a `cycle` after `trips` trips.
fn pick(values: &mut Values, cycle: &[Value], trips: Value) -> Value {
    let phase = values.binary_int(BinOp::Rem, trips, cycle.len() as i64);
    choose(values, cycle, phase)
}

/// The one of `options` whose position is the `I64` `number`.
pub fn choose(values: &mut Values, options: &[Value], number: Value) -> Value {
    (0..options.len() - 1).rev().fold(options[options.len() - 1], |later, at| {
        let position = values.index(at as i64);
        let is_meant = values.compare(Cmp::Eq, number, position);
        values.select(is_meant, options[at], later)
    })
}

/// Unrolls the loops whose index, modulo a small number, picks their storage.
pub fn unroll(kernel: &mut Kernel, _: &mut Sizes) -> bool {
    let mut changed = false;
    rebuild(&mut kernel.body, 0, &mut |mut stmt, _, out| {
        if let Stmt::Loop(looped) = &mut stmt
            && let Some(unrolled) = unrolled(&mut kernel.values, looped)
        {
            (*looped, changed) = (unrolled, true);
        }
        out.push(stmt);
    });
    changed
}

/// A value that is `(trips so far + first) % period`.
struct Phase {
    value: Value,
    first: i64,
    period: i64,
}

fn phases(values: &Values, looped: &Loop) -> Vec<Phase> {
    let phase = |value| {
        let (dividend, period, any_sign) = match *values.op(value) {
            Op::Binary(BinOp::Rem, a, b) => (a, values.int_of(b)?, false),
            Op::Binary(BinOp::And, a, b) => (a, values.int_of(b).filter(|mask| [1, 3].contains(mask))? + 1, true),
            _ => return None,
        };
        let first =
            (Poly::of(values, dividend) - Poly::atom(looped.index) + Poly::of(values, looped.start)).as_constant()?;
        ((2..=LONGEST_PERIOD as i64).contains(&period) && (any_sign || first >= 0)).then_some(Phase {
            value,
            first,
            period,
        })
    };
    values.cone(looped.body.iter().flat_map(Stmt::all_operands)).into_iter().filter_map(phase).collect()
}

/// The period of the phases that pick a store's place, in a loop whose index does not otherwise move it.
fn period(values: &mut Values, looped: &Loop, phases: &[Phase]) -> Option<i64> {
    let mut without = Rewriter::with(phases.iter().map(|phase| (phase.value, values.int(values.ty(phase.value), 0))));
    let mut periods = BTreeSet::new();
    for stmt in &looped.body {
        for (access, _) in accesses(std::slice::from_ref(stmt)).into_iter().filter(|&(_, is_store)| is_store) {
            let mut place: Vec<Value> = access.subscripts.iter().copied().chain(access.chosen_by).collect();
            if let Stmt::If(branch) = stmt {
                place.extend((!branch.otherwise.is_empty()).then_some(branch.cond));
            }
            let rest: Vec<Value> = place.iter().map(|&value| without.value(values, value)).collect();
            if !values.leaves(rest).contains(&looped.index) {
                let cone = values.cone(place);
                periods.extend(phases.iter().filter(|phase| cone.contains(&phase.value)).map(|phase| phase.period));
            }
        }
    }
    (2..=LONGEST_PERIOD as i64).find(|all| !periods.is_empty() && periods.iter().all(|period| all % period == 0))
}

fn unrolled(values: &mut Values, looped: &Loop) -> Option<Loop> {
    let length = Poly::of(values, looped.bound()?) - Poly::of(values, looped.start);
    let phases = phases(values, looped);
    let period = period(values, looped, &phases).filter(|_| !looped.is_innermost())?;
    if count_statements(&looped.body) * period as usize > MOST_STATEMENTS {
        return None;
    }
    let index = values.leaf_like(looped.index);
    let currents: Vec<Value> = looped.carried.iter().map(|carried| values.leaf_like(carried.current)).collect();
    let (mut body, mut state) = (Vec::new(), currents.clone());
    for turn in 0..period {
        let done = Poly::atom(index) * period.into() + turn.into();
        let mut copy = Rewriter::with(looped.carried.iter().map(|carried| carried.current).zip(state.clone()));
        copy.bind(looped.index, (done.clone() + Poly::of(values, looped.start)).value(values));
        for phase in phases.iter().filter(|phase| period % phase.period == 0) {
            copy.bind(phase.value, values.int(values.ty(phase.value), (phase.first + turn).rem_euclid(phase.period)));
        }
        let then = copy.block(values, &looped.body);
        let nexts: Vec<Value> = looped.carried.iter().map(|carried| copy.value(values, carried.next)).collect();
        if turn == 0 || length.as_constant().is_some_and(|length| length % period == 0) {
            body.extend(then);
            state = nexts;
            continue;
        }
        let (done, length) = (done.value(values), length.value(values));
        let cond = values.compare(Cmp::Lt, done, length);
        let merge = |(then, otherwise)| Merge { then, otherwise, result: values.leaf_like(otherwise) };
        let merges: Vec<Merge> = nexts.into_iter().zip(state).map(merge).collect();
        state = merges.iter().map(|merge| merge.result).collect();
        body.push(Stmt::If(If { cond, then, otherwise: Vec::new(), merges, span: looped.span }));
    }
    let rounded = (length + (period - 1).into()).value(values);
    let end = End::Before(values.binary_int(BinOp::Div, rounded, period));
    let carried =
        looped.carried.iter().zip(currents).zip(state).map(|((old, current), next)| Carried { current, next, ..*old });
    Some(Loop { index, start: values.int(Type::I64, 0), end, carried: carried.collect(), body, span: looped.span })
}
