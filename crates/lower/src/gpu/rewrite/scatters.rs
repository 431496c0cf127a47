//! Loops whose trips meet only where data sends their stores.

use super::super::sizes;
use super::{Editor, around};
use crate::build::when;
use loopmill_affine::{Poly, Sizes};
use loopmill_analysis::{Analysis, Role, role};
use loopmill_ir::{
    Access, Array, ArrayId, BinOp, Block, Cmp, Kernel, Known, Loop, Op, Rewriter, Stmt, Storage, Type, Value, walk,
};
use loopmill_plan::gpu::{Scatter, frontier};
use std::collections::{BTreeMap, BTreeSet};
use std::slice::from_ref;

type Scatters = BTreeMap<ArrayId, Scatter>;

/// Fewer trips are not worth two more launches.
const FEWEST_TRIPS: i64 = 256;
/// Nor are those that store to less of their array than one element in so many.
const SPARSEST: i64 = 256;

/// Each loop that only its scatters tie together, with its role apart from them.
pub(super) fn untied(analysis: &Analysis, certain: &Known, exact: bool) -> Vec<(Value, Role, Scatters)> {
    let mut found = Vec::new();
    walk(&analysis.kernel.body, &mut |stmt| {
        if let Some(looped) = stmt.as_loop().filter(|looped| tying_array(analysis, looped).is_some()) {
            let untied = untie(&analysis.kernel, certain, looped, exact);
            found.extend(untied.map(|(role, scatters)| (looped.index, role, scatters)));
        }
    });
    found
}

/// An array that ties the trips of `looped` through subscripts that follow no pattern.
fn tying_array(analysis: &Analysis, looped: &Loop) -> Option<ArrayId> {
    let Role::Carried(dependence) = analysis.role(looped) else { return None };
    let (values, mut is_irregular) = (&analysis.kernel.values, dependence.through_data);
    let index = BTreeSet::from([looped.index]);
    walk(&looped.body, &mut |stmt| {
        let subscripts =
            stmt.access().filter(|own| own.array == dependence.array).map_or(&[][..], |own| &own.subscripts);
        let is_curved = |atom: Value| *values.op(atom) != Op::Leaf && values.depends_on(atom, &index);
        is_irregular |= subscripts.iter().any(|&at| Poly::of(values, at).atoms().any(is_curved));
    });
    is_irregular.then_some(dependence.array)
}

fn untie(kernel: &Kernel, certain: &Known, looped: &Loop, exact: bool) -> Option<(Role, Scatters)> {
    let (mut apart, mut scatters) = (looped.clone(), Scatters::new());
    loop {
        match role(kernel, &mut Sizes::new(certain.clone()), &apart, &[]) {
            Role::Carried(dependence) => {
                scatters.insert(dependence.array, Scatter::of(kernel, looped, dependence.array, exact)?);
                // The test takes no notice of what each trip has to itself.
                apart.body.insert(0, Stmt::Declare(dependence.array));
            }
            role => return role.is_independent().then_some((role, scatters)),
        }
    }
}

/// `for i { size[key[i]]++; for f { sum[key[i]][f] += ...; } }` becomes two loops, so that threads can follow `f`.
pub(super) fn peel(editor: &mut Editor, looped: &Loop, _: f64) -> Option<Block> {
    let (analysis, inner) = (editor.analysis, looped.body.last()?.as_loop()?);
    tying_array(analysis, looped).filter(|_| analysis.role(inner).is_independent())?;
    untie(&editor.kernel, editor.certain, looped, editor.exact)?;
    editor.peeled(looped).map(|(heads, rest)| vec![Stmt::Loop(heads), Stmt::Loop(rest)])
}

/// `out[key[i]] = x` keeps `x` beside `i`, and gathers the greatest `i` for each element, which then fetches its `x`.
pub(super) fn last_wins(editor: &mut Editor, looped: &Loop, around_it: f64) -> Option<Block> {
    let (array, span) = (tying_array(editor.analysis, looped)?, looped.span);
    let (trips, length) = (editor.trips(looped)?, editor.kernel.length(array, &editor.analysis.sizes.known)?);
    let mut accesses = Vec::new();
    walk(&looped.body, &mut |stmt| accesses.extend(stmt.access().filter(|own| own.array == array)));
    let is_worthwhile = editor.is_forced || trips >= FEWEST_TRIPS.max(length / SPARSEST) && around_it == 1.0;
    let suits = is_worthwhile && accesses.len() == 1 && trips <= i32::MAX.into() && !in_inner_loop(looped, array);
    if !suits || Scatter::of(&editor.kernel, looped, array, editor.exact).is_some() {
        return None;
    }
    let (mut block, element) = (Vec::new(), editor.kernel[array].element);
    let (original, values) = (&editor.analysis.kernel, &mut editor.kernel.values);
    let length = sizes::length(original, editor.certain, values, array);
    let shape = sizes::view_extents(original, editor.certain, values, array);
    let shape = shape.into_iter().map(|extent| editor.size(extent)).collect();
    let like = editor.kernel[array].clone();
    let winners =
        editor.declare(Array { element: Type::I32, storage: Storage::Local, open: false, shape, ..like }, &mut block);
    let (kept, mut cells) = (editor.table(element, &[looped], &mut block), looped.clone());
    let values = &mut editor.kernel.values;
    replace_accesses(&mut cells.body, &|own| own == array, &mut |stmt| {
        let Stmt::Store { access, value } = stmt else { return vec![stmt] };
        let (access, result) = (Access { array: winners, ..access }, values.leaf(Type::I32, "winner"));
        let trip = values.cast(kept.subscripts[0], Type::I32);
        let later = Stmt::Store { access: access.clone(), value: values.binary(BinOp::Max, result, trip) };
        vec![Stmt::Store { access: kept.clone(), value }, Stmt::Load { result, access }, later]
    });
    untie(&editor.kernel, editor.certain, &cells, editor.exact)?;
    let trips = editor.count(looped);
    editor.require_at_most(trips, i64::from(i32::MAX));

    let elements = editor.range("element", length, span);
    let (at, values) = (|array| Access::new(array, vec![elements.index], span), &mut editor.kernel.values);
    let (nobody, winner, result) =
        (values.int(Type::I32, -1), values.leaf(Type::I32, "winner"), values.leaf(element, ""));
    let access = Access { subscripts: vec![values.exact(winner, Type::I64)], ..kept };
    let then = vec![Stmt::Load { result, access }, Stmt::Store { access: at(array), value: result }];
    let fetch = when(values.compare(Cmp::Lt, nobody, winner), then, span);
    let clear = editor.copy(&around(&[&elements], vec![Stmt::Store { access: at(winners), value: nobody }]));
    let finish = around(&[&elements], vec![Stmt::Load { result: winner, access: at(winners) }, fetch]);
    block.extend([clear, cells, finish].map(Stmt::Loop));
    Some(block)
}

/// Float sums by key that must keep their order: the trips note what they would add where, and one thread adds it.
pub(super) fn replay(editor: &mut Editor, looped: &Loop, around_it: f64) -> Option<Block> {
    let (analysis, span) = (editor.analysis, looped.span);
    let is_heavy = editor.is_forced || !looped.is_innermost() && around_it == 1.0;
    tying_array(analysis, looped).and(editor.trips(looped)).filter(|_| editor.exact && is_heavy)?;
    let (_, mut ordered) = untie(&editor.kernel, editor.certain, looped, false)?;
    ordered.retain(|&array, _| Scatter::of(&editor.kernel, looped, array, true).is_none());
    if ordered.is_empty() || ordered.keys().any(|&array| in_inner_loop(looped, array)) {
        return None;
    }
    let mut varying = looped.inner_leaves();
    varying.remove(&looped.index);
    let (mut block, mut cells, mut clears, mut updates, mut loads) =
        (Vec::new(), looped.clone(), Vec::new(), Vec::new(), BTreeMap::new());
    replace_accesses(&mut cells.body, &|array| ordered.contains_key(&array), &mut |stmt| {
        let array = stmt.access().map(|access| access.array);
        if !stmt.results().is_empty() {
            loads.insert(array, stmt);
            return Vec::new();
        }
        let mut update: Block = loads.remove(&array).into_iter().chain([stmt]).collect();
        let (old, values) = (update.iter().flat_map(Stmt::results).collect(), &mut editor.kernel.values);
        let terms = frontier(values, update.iter().flat_map(Stmt::operands), &old, &varying);
        let (no, yes, cond) = (values.bool(false), values.bool(true), values.leaf(Type::Bool, "noted"));
        let (noted, mut reloaded) = (editor.table(Type::Bool, &[looped], &mut block), Rewriter::default());
        let (mut notes, mut then) = (vec![Stmt::Store { access: noted.clone(), value: yes }], Vec::new());
        for value in terms {
            let access = editor.table(editor.kernel.values.ty(value), &[looped], &mut block);
            let result = editor.kernel.values.leaf_like(value);
            notes.push(Stmt::Store { access: access.clone(), value });
            then.push(Stmt::Load { result, access });
            reloaded.bind(value, result);
        }
        reloaded.apply(&mut editor.kernel.values, &mut update);
        then.extend(update);
        clears.push(Stmt::Store { access: noted.clone(), value: no });
        updates.push(Stmt::Load { result: cond, access: noted });
        updates.push(when(cond, then, span));
        notes
    });
    cells.body.splice(0..0, clears);
    block.extend([cells, editor.copy(&around(&[looped], updates))].map(Stmt::Loop));
    Some(block)
}

fn in_inner_loop(looped: &Loop, array: ArrayId) -> bool {
    let mut found = false;
    walk(&looped.body, &mut |stmt| {
        found |= stmt.as_loop().is_some() && Kernel::touched_by(from_ref(stmt)).contains(&array)
    });
    found
}

fn replace_accesses(block: &mut Block, chosen: &dyn Fn(ArrayId) -> bool, replace: &mut dyn FnMut(Stmt) -> Block) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().into_iter().for_each(|inner| replace_accesses(inner, chosen, replace));
        if stmt.access().is_some_and(|access| chosen(access.array)) {
            block.extend(replace(stmt))
        } else {
            block.push(stmt)
        }
    }
}
