//! Makes the test with which a work-item skips what lies beyond the data a bound of its range's loop.
//!
//! ```text
//! for i in 0..(n + 15) / 16 * 16 { if i > 0 && i < n - 1 { ... } }    =>    for i in 1..n - 1 { ... }
//! ```

use crate::edit::defined_leaves;
use loopmill_affine::{Poly, Sizes, System};
use loopmill_ir::{BinOp, Cmp, End, If, Kernel, Known, Loop, Op, Scalar, Stmt, UnOp, Value, Values, walk_mut};

pub fn into_bounds(kernel: &mut Kernel, sizes: &mut Sizes) -> bool {
    let (Kernel { values, body, ranges, .. }, mut changed) = (kernel, false);
    walk_mut(body, &mut |stmt| match stmt {
        Stmt::Loop(looped) if ranges.contains_key(&looped.span) && looped.carried.is_empty() => {
            changed |= tighten(values, sizes, looped).is_some();
        }
        _ => {}
    });
    changed
}

/// Takes one test into the bounds.
fn tighten(values: &mut Values, sizes: &mut Sizes, looped: &mut Loop) -> Option<()> {
    let (index, end, inner) = (looped.index, looped.bound()?, defined_leaves(&looped.body));
    let mut guards = Vec::new();
    conditions(&mut looped.body, &mut guards);
    for cond in guards {
        let mut tests = Vec::new();
        conjuncts(values, *cond, true, &mut tests);
        let is_fixed = |limit: &Poly| values.leaves(limit.atoms()).iter().all(|&leaf| sizes.known.int(leaf).is_some());
        let is_moderate =
            |atom| values.evaluate(atom, &sizes.known).and_then(Scalar::as_int).is_some_and(|own| own.abs() < 1 << 31);
        let limit_of = |at: usize| {
            let (slope, rest) = slack(values, tests[at])?.linear_in(values, index)?;
            let is_lower = slope.as_constant().filter(|slope| slope.abs() == 1)? == 1;
            let limit = if is_lower { Poly::constant(0) - rest } else { rest + 1.into() };
            (is_fixed(&limit)
                && wide(values, &limit).all(is_moderate)
                && values.leaves(limit.atoms()).is_disjoint(&inner))
            .then_some((at, is_lower, limit))
        };
        let Some((at, is_lower, limit)) = (0..tests.len()).find_map(limit_of) else { continue };
        let margins = wide(values, &limit).flat_map(|atom| [1, -1].map(|sign| Poly::term(vec![atom], sign)));
        let moderation = sizes.keeping(values, &[], margins.map(|margin| margin + (1 << 31).into()))?;
        sizes.rely(values, wide(values, &limit), moderation);
        let limit = limit.value(values);
        if is_lower {
            looped.start = extreme(values, sizes, BinOp::Max, limit, looped.start);
        } else {
            looped.end = End::Before(extreme(values, sizes, BinOp::Min, limit, end));
        }
        tests.remove(at);
        *cond = tests.into_iter().fold(values.bool(true), |all, (test, holds)| {
            let test = if holds { test } else { values.unary(UnOp::Not, test) };
            values.binary(BinOp::And, all, test)
        });
        return Some(());
    }
    None
}

/// The atoms that could take a bound beyond an `I64`.
fn wide(values: &Values, limit: &Poly) -> impl Iterator<Item = Value> {
    limit.atoms().filter(|&atom| values.ty(atom).bytes() == 8)
}

/// Those without which `block` does nothing.
fn conditions<'a>(block: &'a mut [Stmt], found: &mut Vec<&'a mut Value>) {
    let declarations = block.iter().take_while(|stmt| matches!(stmt, Stmt::Declare(_))).count();
    match &mut block[declarations..] {
        [Stmt::If(If { cond, then, otherwise, .. })] if otherwise.is_empty() => {
            found.push(cond);
            conditions(then, found);
        }
        [Stmt::Loop(Loop { end: End::Before(_), body, .. })] => conditions(body, found),
        _ => {}
    }
}

/// The tests, each with its outcome, that together say that `cond` comes out as `holds`.
fn conjuncts(values: &Values, cond: Value, holds: bool, found: &mut Vec<(Value, bool)>) {
    match (values.op(cond), holds) {
        (&Op::Unary(UnOp::Not, inner), _) => conjuncts(values, inner, !holds, found),
        (&Op::Binary(BinOp::And, a, b), true) | (&Op::Binary(BinOp::Or, a, b), false) if found.len() < 64 => {
            [a, b].into_iter().for_each(|part| conjuncts(values, part, holds, found));
        }
        _ => found.push((cond, holds)),
    }
}

/// What is 0 or more exactly where the test has that outcome.
fn slack(values: &Values, (test, holds): (Value, bool)) -> Option<Poly> {
    let Op::Compare(cmp @ (Cmp::Lt | Cmp::Le), a, b) = *values.op(test) else { return None };
    let gap = values.ty(a).is_int().then(|| Poly::of(values, b) - Poly::of(values, a))?;
    let slack = gap - i64::from(cmp == Cmp::Lt).into();
    Some(if holds { slack } else { Poly::constant(-1) - slack })
}

/// The least or greatest of the two, as just one of them where that is so at all sizes, or else at these.
fn extreme(values: &mut Values, sizes: &mut Sizes, op: BinOp, limit: Value, own: Value) -> Value {
    let (low, high) = if op == BinOp::Min { (limit, own) } else { (own, limit) };
    let limit_binds = values.compare(Cmp::Le, low, high);
    if System::new(values, &Known::default()).proves(limit_binds, true) {
        return limit;
    }
    match sizes.rely_on_test(values, limit_binds) {
        Some(false) => own,
        Some(true) => limit,
        None => values.binary(op, limit, own),
    }
}
