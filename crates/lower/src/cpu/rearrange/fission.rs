//! Gives the independent front of a serial loop a loop of its own.
//!
//! `for i { d = distance(i); sum[key[i]] += d; }` becomes `for i { t[i] = distance(i); }` and
//! `for i { sum[key[i]] += t[i]; }`.

use crate::build::sized_array;
use loopmill_affine::{Conditions, Poly, Sizes};
use loopmill_ir::{Access, Block, Kernel, Loop, Rewriter, Stmt, Value, walk};

/// The front ends with the body's last loop, and must only read, and only what the rest does not write. At most
/// `most_bytes` may pass from it to the rest.
pub fn front_apart(kernel: &mut Kernel, sizes: &mut Sizes, looped: &Loop, most_bytes: i64) -> Option<Block> {
    let (values, span, written) = (&kernel.values, looped.span, Kernel::written_by(&looped.body));
    let only_reads = |stmt: &Stmt| {
        let mut declares = false;
        walk(std::slice::from_ref(stmt), &mut |stmt| declares |= matches!(stmt, Stmt::Declare(_)));
        let used = values.leaves(stmt.all_operands());
        !declares
            && Kernel::touched_by(std::slice::from_ref(stmt)).is_disjoint(&written)
            && !looped.carried.iter().any(|carried| used.contains(&carried.current))
    };
    let length = looped.body.iter().take_while(|stmt| only_reads(stmt)).count();
    let (front, rest) = looped.body.split_at(looped.body[..length].iter().rposition(Stmt::has_loop)? + 1);
    let needed =
        values.leaves(rest.iter().flat_map(Stmt::all_operands).chain(looped.carried.iter().map(|own| own.next)));
    let passed: Vec<Value> = front.iter().flat_map(Stmt::results).filter(|leaf| needed.contains(leaf)).collect();
    let (start, bound) =
        (values.evaluate_int(looped.start, &sizes.known)?, values.evaluate_int(looped.bound()?, &sizes.known)?);
    let (trips, bytes) = (bound.checked_sub(start)?, passed.iter().map(|&leaf| values.ty(leaf).bytes() as i64).sum());
    if trips < 1 || passed.is_empty() || trips.saturating_mul(bytes) > most_bytes {
        return None;
    }
    sizes.rely(values, [looped.start, looped.bound()?], Conditions::default());
    let (start, bound) = (sizes.poly(values, looped.start)?, sizes.poly(values, looped.bound()?)?);
    let [at, trips] = [Poly::atom(looped.index), bound].map(|end| (end - start.clone()).value(&mut kernel.values));
    let (mut block, mut front, mut back) = (Vec::new(), front.to_vec(), Vec::new());
    for leaf in passed {
        let (name, ty) = (kernel.values.name(leaf).unwrap_or("passed").to_owned(), kernel.values.ty(leaf));
        let access = Access::new(sized_array(kernel, &name, ty, trips, span), vec![at], span);
        block.push(Stmt::Declare(access.array));
        front.push(Stmt::Store { access: access.clone(), value: leaf });
        back.push(Stmt::Load { result: leaf, access });
    }
    let front = Rewriter::default().looped(&mut kernel.values, &Loop { body: front, carried: Vec::new(), ..*looped });
    back.extend_from_slice(rest);
    block.extend([Stmt::Loop(front), Stmt::Loop(Loop { body: back, carried: looped.carried.clone(), ..*looped })]);
    Some(block)
}
