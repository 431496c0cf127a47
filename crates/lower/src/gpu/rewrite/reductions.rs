//! Reductions moved to where their data is made, or cut so that they fill the card.

use super::super::number::Number;
use super::{Editor, around};
use crate::build::local_array;
use loopmill_analysis::{ReduceOp, Role};
use loopmill_ir::{Access, BinOp, Block, Carried, End, Kernel, Loop, Op, Stmt, walk};
use loopmill_plan::gpu::Nest;
use loopmill_plan::gpu::pairs::{Pairs, TRIPS_A_TILE};
use std::slice::from_ref;

const SHORTEST_PART: i64 = 32;
/// A thread takes several cells through all pairs, and several rounds of blocks end more evenly than one.
const PAIRS_A_THREAD: i64 = 16;
/// Fewer cells are read again from the cache.
const FEWEST_ROTATED: i64 = 1 << 20;

/// `for t { s = sum(a); ...; a = ...; }` becomes `s = sum(a); for t { ...; a = ...; s = sum(a); }`, where the last two
/// nests can share a pass through memory.
pub(super) fn rotate(editor: &mut Editor, time: &Loop, _: f64) -> Option<Block> {
    let [first @ Stmt::Loop(sum), .., Stmt::Loop(last)] = &time.body[..] else { return None };
    let analysis = editor.analysis;
    let [cells, last_cells] = [sum, last].map(|own| Nest::of(analysis, own, usize::MAX).cells(analysis));
    let is_worthwhile = (editor.is_forced || cells? >= FEWEST_ROTATED) && last_cells? >= cells? / 2;
    let mut used = analysis.kernel.values.leaves(first.all_operands());
    used.retain(|leaf| !sum.inner_leaves().contains(leaf));
    let suits = is_worthwhile
        && !analysis.role(time).is_independent()
        && analysis.role(last).is_independent()
        && only_loads(from_ref(first))
        && used.is_disjoint(&time.inner_leaves())
        && !Kernel::touched_by(&sum.body).is_disjoint(&Kernel::written_by(&last.body));
    editor.trips(time).and(operations(editor, sum)).filter(|_| suits)?;
    // Without a trip, the first sum would read what the C never does.
    let steps = editor.count(time);
    editor.require_at_most(1, steps);
    let (mut block, mut body, zero) = (Vec::new(), Vec::new(), editor.kernel.values.index(0));
    for carried in &sum.carried {
        let ty = editor.kernel.values.ty(carried.result);
        let array = local_array(&mut editor.kernel, "early", ty, 1, sum.span);
        block.push(Stmt::Declare(array));
        body.push(Stmt::Load { result: carried.result, access: Access::new(array, vec![zero], sum.span) });
    }
    let [before, behind] = [editor.copy(sum), editor.copy(sum)].map(|copy| {
        let places = body.iter().filter_map(Stmt::access).cloned();
        let stores = places.zip(&copy.carried).map(|(access, own)| Stmt::Store { access, value: own.result });
        let stores: Block = stores.collect();
        [Stmt::Loop(copy)].into_iter().chain(stores)
    });
    body.extend(time.body[1..].iter().cloned().chain(behind));
    block.extend(before.chain([Stmt::Loop(Loop { body, ..time.clone() })]));
    Some(block)
}

/// `for i { for j { s += ...; } ... }` becomes a nest over the parts of `j` and over `i`, and one that adds them up.
pub(super) fn split(editor: &mut Editor, outer: &Loop, outside: f64) -> Option<Block> {
    let analysis = editor.analysis;
    let nest = matches!(analysis.role(outer), Role::Parallel).then(|| Nest::of(analysis, outer, usize::MAX))?;
    let (mut body, cells) = (nest.body(), nest.cells(analysis).filter(|&cells| cells > 0 && outside == 1.0)?);
    let at = body.iter().position(Stmt::has_loop)?;
    let long = body[at].as_loop().filter(|_| only_loads(&body[..=at]))?.clone();
    let (ops, trips) = (operations(editor, &long)?, editor.trips(&long)?);
    let is_pairs = Pairs::of(analysis, &nest).is_some() && cells >= TRIPS_A_TILE;
    let (grain, wanted) =
        if is_pairs { (TRIPS_A_TILE, PAIRS_A_THREAD * editor.threads) } else { (SHORTEST_PART, 2 * editor.threads) };
    if !editor.is_forced && (4 * cells > wanted || trips < 4 * grain) {
        return None;
    }
    let all_trips = Number::of(editor.count(&long));
    let all_cells = nest.loops.iter().fold(Number::from(1), |all, looped| all * editor.count(looped));
    let length = editor.size(match trips < 4 * grain {
        true => all_trips.clone() / 3 + 1,
        false => {
            all_trips.clone().pieces((Number::from(wanted) / all_cells.max(1)).max(1)).max(1).pieces(grain) * grain
        }
    });
    let parts = editor.range("part", all_trips.pieces(length), long.span);
    let (loops, mut block) = ([&[&parts], &nest.loops[..]].concat(), Vec::new());
    let (mut part, mut stores, mut total) = (long.clone(), Vec::new(), parts.clone());
    for (own, op) in part.carried.iter_mut().zip(ops) {
        let ty = editor.kernel.values.ty(own.result);
        let (access, values) = (editor.table(ty, &loops, &mut block), &mut editor.kernel.values);
        let (current, result) = (values.leaf_like(own.result), values.leaf_like(own.result));
        total.carried.push(Carried { current, next: op.combine(values, current, result), ..*own });
        total.body.push(Stmt::Load { result, access: access.clone() });
        own.initial = values.constant(op.identity(ty));
        stores.push(Stmt::Store { access, value: own.result });
    }
    let values = &mut editor.kernel.values;
    let skipped = values.binary(BinOp::Mul, parts.index, length);
    part.start = values.binary(BinOp::Add, long.start, skipped);
    let end = values.binary(BinOp::Add, part.start, length);
    part.end = End::Before(values.binary(BinOp::Min, end, long.bound()?));
    let first = editor.copy(&around(&loops, [&body[..at], &[Stmt::Loop(part)], &stores].concat()));
    body[at] = Stmt::Loop(total);
    block.extend([first, around(&nest.loops, body)].map(Stmt::Loop));
    Some(block)
}

/// The normal form keeps the row of an arg-max as a flag, which the inner loop sets and the outer one looks at. With
/// the row in its place, both loops gather as one.
pub(super) fn unflag(editor: &mut Editor, outer: &Loop, _: f64) -> Option<Block> {
    let (mut outer, values, mut has_changed) = (outer.clone(), &mut editor.kernel.values, false);
    let Some(Stmt::Loop(inner)) = outer.body.last_mut() else { return None };
    let outer_currents = outer.carried.iter().map(|own| own.current).collect();
    let inner_results = inner.carried.iter().map(|own| own.result).collect();
    for at in 0..outer.carried.len() {
        let own = outer.carried[at];
        let Op::Select(is_set, row, kept) = *values.op(own.next) else { continue };
        let Some(place) = inner.carried.iter().position(|flag| flag.result == is_set) else { continue };
        let flag = inner.carried[place];
        let Op::Binary(BinOp::Or, a, b) = *values.op(flag.next) else { continue };
        let sets = if a == flag.current { b } else { a };
        let nexts = outer
            .carried
            .iter()
            .chain(&inner.carried)
            .filter(|other| ![own, flag].contains(other))
            .map(|other| other.next);
        let (End::Before(end) | End::While(end)) = inner.end;
        let used = values.leaves(nexts.chain(inner.body.iter().flat_map(Stmt::all_operands)).chain([sets, end]));
        let suits = kept == own.current
            && [a, b].contains(&flag.current)
            && values.int_of(flag.initial) == Some(0)
            && !values.depends_on(row, &outer_currents)
            && !values.depends_on(row, &inner_results)
            && ![flag.current, flag.result].iter().any(|leaf| used.contains(leaf));
        if suits {
            let [current, result] = [(); 2].map(|()| values.leaf_like(own.current));
            inner.carried[place] =
                Carried { initial: own.current, current, next: values.select(sets, row, current), result };
            (outer.carried[at].next, has_changed) = (result, true);
        }
    }
    has_changed.then(|| vec![Stmt::Loop(outer)])
}

/// Those of a loop that gathers something, in any order.
fn operations(editor: &Editor, looped: &Loop) -> Option<Vec<ReduceOp>> {
    let reductions = Some(editor.analysis.role(looped).reductions()).filter(|own| !own.is_empty())?;
    reductions.iter().map(|reduction| reduction.reordered(editor.exact)).collect()
}

/// Whether `block` has no effect, and ends.
pub(super) fn only_loads(block: &[Stmt]) -> bool {
    let mut is_pure = true;
    walk(block, &mut |stmt| match stmt {
        Stmt::Loop(looped) => is_pure &= looped.bound().is_some(),
        other => is_pure &= matches!(other, Stmt::Load { .. } | Stmt::If(_)),
    });
    is_pure
}
