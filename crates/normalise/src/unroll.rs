//! Unrolls short constant loops inside others, so that a window's taps and a table's entries stand on their own.

use crate::edit::{Replacements, accesses, count_statements, rebuild};
use loopmill_affine::{Poly, Sizes};
use loopmill_ir::{Kernel, Loop, Op, Rewriter, Stmt, Storage, Value, Values};

const MOST_TRIPS: i64 = 32;
/// For a loop that holds others, such as one over two colours or three components.
const MOST_OUTER_TRIPS: i64 = 4;
/// From this length on, a loop along a row is better left to vectors.
const VECTOR_TRIPS: i64 = 10;
const MOST_STATEMENTS: usize = 400;

pub fn short_loops(kernel: &mut Kernel, _: &mut Sizes) -> bool {
    let locals: Vec<bool> = kernel.arrays.iter().map(|array| array.storage == Storage::Local).collect();
    let (values, mut replacements, mut changed) = (&mut kernel.values, Replacements::default(), false);
    rebuild(&mut kernel.body, 0, &mut |stmt, depth, out| {
        // Inner loops go first, one level a round, so that their copies are tidied before they are counted.
        let settled = !replacements.any_of(&values.leaves(stmt.all_operands()));
        let short = stmt
            .as_loop()
            .filter(|_| depth > 0 && settled)
            .and_then(|looped| Some((looped, short(values, looped, &locals)?)));
        let Some((looped, trips)) = short else { return out.push(stmt) };
        let mut state: Vec<Value> = looped.carried.iter().map(|carried| carried.initial).collect();
        for trip in 0..trips {
            let mut copy = Rewriter::with(looped.carried.iter().map(|carried| carried.current).zip(state));
            copy.bind(looped.index, (Poly::of(values, looped.start) + trip.into()).value(values));
            out.extend(copy.block(values, &looped.body));
            state = looped.carried.iter().map(|carried| copy.value(values, carried.next)).collect();
        }
        looped.carried.iter().zip(state).for_each(|(carried, last)| replacements.replace(carried.result, last));
        changed = true;
    });
    replacements.apply(values, &mut kernel.body) | changed
}

/// The trips of `looped`, if it is worth unrolling.
fn short(values: &Values, looped: &Loop, locals: &[bool]) -> Option<i64> {
    let trips = (Poly::of(values, looped.bound()?) - Poly::of(values, looped.start)).as_constant()?;
    let stores_a_row = accesses(&looped.body).into_iter().any(|(access, is_store)| {
        let moves = values.leaves(access.subscripts.iter().copied()).contains(&looped.index);
        is_store && moves && locals.get(access.array.0 as usize) != Some(&true)
    });
    let most = match () {
        () if !looped.is_innermost() => MOST_OUTER_TRIPS,
        () if stores_a_row => VECTOR_TRIPS - 1,
        () => MOST_TRIPS,
    };
    let arithmetic =
        values.cone(looped.body.iter().flat_map(Stmt::all_operands).chain(looped.carried.iter().map(|c| c.next)));
    let size = count_statements(&looped.body)
        + arithmetic.iter().filter(|&&value| values.ty(value).is_float() && *values.op(value) != Op::Leaf).count() / 4;
    ((0..=most).contains(&trips) && size.max(1) * trips as usize <= MOST_STATEMENTS).then_some(trips)
}
