//! Tabulates a float that an outer loop advances by itself, such as `time += dt`. It has no exact closed form, and
//! as a variable it would tie each trip to the one before.

use crate::edit::{Replacements, defined_leaves, rebuild};
use loopmill_affine::{Poly, Sizes};
use loopmill_ir::{Access, Array, BinOp, Block, Carried, Kernel, Loop, Rewriter, Stmt, Storage};

const MOST_ENTRIES: i64 = 1 << 20;

pub fn tabulate(kernel: &mut Kernel, sizes: &mut Sizes) -> bool {
    let (mut body, mut replacements) = (std::mem::take(&mut kernel.body), Replacements::default());
    let defined = defined_leaves(&body);
    rebuild(&mut body, 0, &mut |mut stmt, _, out| {
        // A leaf that is about to be replaced would hide what it stands for.
        let settled = stmt.as_loop().is_some() && !replacements.any_of(&kernel.values.leaves(stmt.all_operands()));
        if let Stmt::Loop(looped) = &mut stmt
            && settled
            && let Some(bound) = looped.bound().filter(|_| !looped.is_innermost())
        {
            let values = &mut kernel.values;
            let length = (Poly::of(values, bound) - Poly::of(values, looped.start)).value(values);
            let fits = values.evaluate_int(length, &sizes.known).is_some_and(|n| (2..=MOST_ENTRIES).contains(&n));
            let clock = clock(kernel, looped).filter(|_| fits && !kernel.values.depends_on(length, &defined));
            if let Some(clock) = clock {
                let length = kernel.values.binary_int(BinOp::Max, length, 0);
                let name = kernel.values.name(clock.current).unwrap_or("clock").to_owned();
                let (element, shape, view) = (kernel.values.ty(clock.current), vec![length], Vec::new());
                let table =
                    Array { name, element, storage: Storage::Local, shape, open: false, view, span: looped.span };
                out.extend(split(kernel, looped, clock, table, &mut replacements));
            }
        }
        out.push(stmt);
    });
    kernel.body = body;
    replacements.apply(&mut kernel.values, &mut kernel.body)
}

/// A float variable that needs nothing else from the loop, and that its statements use.
fn clock(kernel: &Kernel, looped: &Loop) -> Option<Carried> {
    let values = &kernel.values;
    let (inner, used) = (looped.inner_leaves(), values.leaves(looped.body.iter().flat_map(Stmt::all_operands)));
    looped.carried.iter().copied().find(|carried| {
        let needs = &values.leaves([carried.next]) & &inner;
        let is_alone = needs.iter().all(|leaf| [carried.current, looped.index].contains(leaf));
        values.ty(carried.current).is_float() && is_alone && used.contains(&carried.current)
    })
}

/// Makes `looped` read `clock` from `table`, and gives the statements that fill that.
fn split(
    kernel: &mut Kernel,
    looped: &mut Loop,
    clock: Carried,
    table: Array,
    replacements: &mut Replacements,
) -> Block {
    let (table, values) = (kernel.add_array(table), &mut kernel.values);
    let done = (Poly::atom(looped.index) - Poly::of(values, looped.start)).value(values);
    let access = Access::new(table, vec![done], looped.span);
    let store = Stmt::Store { access: access.clone(), value: clock.current };
    let filling = Rewriter::default().looped(values, &Loop { carried: vec![clock], body: vec![store], ..*looped });
    replacements.replace(clock.result, filling.carried[0].result);
    looped.carried.retain(|carried| *carried != clock);
    looped.body.insert(0, Stmt::Load { result: clock.current, access });
    vec![Stmt::Declare(table), Stmt::Loop(filling)]
}
