//! Stores of several trips that may meet at one element, and need no order.

use loopmill_affine::Sizes;
use loopmill_analysis::{ReduceOp, role};
use loopmill_ir::{ArrayId, Carried, Kernel, Loop, Stmt, Value, walk};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scatter {
    /// Each store gathers something into the element that was just loaded, as `count[key]++` does.
    Gathers(ReduceOp),
    /// Nothing is loaded, and all stores are of one value.
    Marks,
}

impl Scatter {
    /// How `looped` treats `array`, if in one of these ways.
    pub fn of(kernel: &Kernel, looped: &Loop, array: ArrayId, exact: bool) -> Option<Self> {
        let updates = updates(&looped.body, array)?;
        let (values, loaded) = (&kernel.values, updates.iter().filter_map(|own| own.0).collect::<BTreeSet<_>>());
        if loaded.is_empty() {
            let value = updates.first()?.1;
            let is_one = updates.iter().all(|own| own.1 == value) && !values.depends_on(value, &looped.inner_leaves());
            return is_one.then_some(Self::Marks);
        }
        let mut others: Vec<Value> = looped.carried.iter().map(|carried| carried.next).collect();
        walk(&looped.body, &mut |stmt| match stmt {
            Stmt::Store { access, .. } if access.array == array => others.extend(&access.subscripts),
            _ => others.extend(stmt.operands()),
        });
        let operation = |&(current, next): &(Option<Value>, Value)| {
            let current = current.filter(|&own| values.leaves([next]).intersection(&loaded).eq([&own]))?;
            let carried = vec![Carried { initial: current, current, next, result: current }];
            let alone = role(kernel, &mut Sizes::default(), &Loop { carried, body: Vec::new(), ..*looped }, &[]);
            alone.reductions().first()?.reordered(exact)
        };
        let op = operation(&updates[0])?;
        let is_private = values.leaves(others).is_disjoint(&loaded);
        let has_atomics = matches!(kernel[array].element.bytes(), 4 | 8);
        (is_private && has_atomics && updates.iter().all(|own| operation(own) == Some(op))).then_some(Self::Gathers(op))
    }
}

/// The value of each store to `array`, with the load of its element, if that is the access before it in its block.
/// `None` if there is any other load.
fn updates(block: &[Stmt], array: ArrayId) -> Option<Vec<(Option<Value>, Value)>> {
    let (mut found, mut open) = (Vec::new(), None);
    for stmt in block.iter().filter(|stmt| Kernel::touched_by(std::slice::from_ref(stmt)).contains(&array)) {
        match (stmt, open.take()) {
            (Stmt::Load { result, access }, None) => open = Some((*result, &access.subscripts)),
            (Stmt::Store { value, .. }, None) => found.push((None, *value)),
            (Stmt::Store { access, value }, Some((loaded, at))) if *at == access.subscripts => {
                found.push((Some(loaded), *value));
            }
            (_, None) => {
                for inner in stmt.blocks() {
                    found.extend(updates(inner, array)?);
                }
            }
            _ => return None,
        }
    }
    open.is_none().then_some(found)
}
