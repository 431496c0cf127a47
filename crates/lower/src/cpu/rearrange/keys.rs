//! Sums by key, such as a histogram: each part of the loop gathers into arrays of its own, which are then combined.

use crate::build::sized_array;
use crate::cpu::teams::{at_most, double};
use crate::dense::over;
use loopmill_affine::{Frame, Poly, Sizes};
use loopmill_analysis::{ReduceOp, role};
use loopmill_ir::{Access, ArrayId, BinOp, Block, Carried, End, Kernel, Loop, Stmt, Type, Value, walk_mut};

#[derive(Clone, Copy)]
pub enum Parts {
    Fixed(i64),
    /// The leaf for the threads, and how many elements all parts' arrays may have for each trip of the loop.
    AtMost {
        allowed: Value,
        elements_a_trip: f64,
    },
}

/// `looped`, which stands inside `scope`, in so many `parts`. It only gathers into each of the `keyed` arrays.
pub fn by_parts(
    kernel: &mut Kernel,
    sizes: &mut Sizes,
    (looped, scope): (&Loop, &[Frame]),
    keyed: &[(ArrayId, ReduceOp)],
    parts: Parts,
) -> Option<Block> {
    let declared = keyed.iter().map(|&(array, _)| Stmt::Declare(array));
    let without =
        Loop { body: declared.chain(looped.body.clone()).collect(), carried: looped.carried.clone(), ..*looped };
    let length = |&(array, _): &(ArrayId, ReduceOp)| match sizes.is_free() {
        true => (!kernel[array].open).then(|| kernel.length_value(array)),
        false => kernel.length(array, &sizes.known).map(|length| kernel.values.index(length)),
    };
    let lengths: Vec<Value> = keyed.iter().map(length).collect::<Option<_>>()?;
    let (span, bound) = (looped.span, looped.bound()?);
    if !role(kernel, sizes, &without, scope).is_independent() {
        return None;
    }
    let (values, mut share) = (&mut kernel.values, looped.clone());
    let (part, zero, trips) =
        (values.leaf(Type::I64, "part"), values.index(0), Poly::of(values, bound) - Poly::of(values, looped.start));
    let count = match parts {
        Parts::Fixed(count) => values.index(count),
        Parts::AtMost { allowed, .. } if sizes.evaluate(values, &trips).is_none() => allowed,
        Parts::AtMost { allowed, elements_a_trip } => {
            let (trips, one) = (trips.value(values), values.index(1));
            let longest = lengths.iter().fold(one, |longest, &length| values.binary(BinOp::Max, longest, length));
            let ([trips, longest], each) =
                ([trips, longest].map(|own| values.cast(own, Type::F64)), double(values, elements_a_trip));
            let elements = values.binary(BinOp::Mul, trips, each);
            let wanted = values.binary(BinOp::Div, elements, longest);
            at_most(values, wanted, allowed)
        }
    };
    let rounded = (trips + Poly::of(values, count) - 1.into()).value(values);
    let size = values.binary(BinOp::Div, rounded, count);
    let size = values.binary_int(BinOp::Max, size, 0);
    let offset = values.binary(BinOp::Mul, part, size);
    share.start = values.binary(BinOp::Add, looped.start, offset);
    let end = values.binary(BinOp::Add, share.start, size);
    share.end = End::Before(values.binary(BinOp::Min, end, bound));
    // The loop's variables pass through the parts in turn.
    let mut carried = Vec::new();
    for own in &mut share.carried {
        let (current, next) = (values.leaf_like(own.current), values.leaf_like(own.result));
        carried.push(Carried { current, next, ..*own });
        (own.initial, own.result) = (current, next);
    }
    let (mut block, mut before, mut after, mut last) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (&(array, op), length) in keyed.iter().zip(lengths) {
        let (name, ty) = (kernel[array].name.clone(), kernel[array].element);
        let lengths = [length, kernel.values.binary(BinOp::Mul, count, length)];
        let ([own, all], range) = (lengths.map(|length| sized_array(kernel, &name, ty, length, span)), (zero, length));
        kernel.arrays[own.0 as usize].view = kernel[array].view.clone();
        kernel.arrays[all.0 as usize].view = vec![range.1];
        walk_mut(&mut share.body, &mut |stmt| {
            stmt.access_mut().into_iter().filter(|a| a.array == array).for_each(|a| a.array = own)
        });
        let values = &mut kernel.values;
        let [cleared, copied, joined, other] = [(); 4].map(|()| values.leaf(Type::I64, ""));
        let [value, so_far, partial] = [(); 3].map(|()| values.leaf(ty, ""));
        let at = |array, subscripts: &[_]| Access::new(array, subscripts.to_vec(), span);
        let clear = Stmt::Store { access: at(own, &[cleared]), value: values.constant(op.identity(ty)) };
        let copy = vec![
            Stmt::Load { result: value, access: at(own, &[copied]) },
            Stmt::Store { access: at(all, &[part, copied]), value },
        ];
        let [current, result] = [(); 2].map(|()| values.leaf(ty, ""));
        let carried = vec![Carried { initial: so_far, current, next: op.combine(values, current, partial), result }];
        let body = vec![Stmt::Load { result: partial, access: at(all, &[other, joined]) }];
        let join = vec![
            Stmt::Load { result: so_far, access: at(array, &[joined]) },
            Stmt::Loop(Loop { index: other, start: zero, end: End::Before(count), carried, body, span }),
            Stmt::Store { access: at(array, &[joined]), value: result },
        ];
        block.push(Stmt::Declare(all));
        before.extend([Stmt::Declare(own), over(cleared, range, vec![clear], span)]);
        after.push(over(copied, range, copy, span));
        last.push(over(joined, range, join, span));
    }
    let body = before.into_iter().chain([Stmt::Loop(share)]).chain(after).collect();
    block.push(Stmt::Loop(Loop { index: part, start: zero, end: End::Before(count), carried, body, span }));
    block.extend(last);
    Some(block)
}
