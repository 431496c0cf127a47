//! Two pointers that a loop swaps at times that only the run knows never point into one array. So that this shows,
//! during the loop and after it, both are made to hang on one `Bool`: whether they have changed places.

use crate::edit::{Replacements, accesses, add_merges, merges};
use loopmill_affine::Sizes;
use loopmill_ir::{Carried, Kernel, Loop, Merge, Op, Stmt, Type, UnOp, Value, Values, walk_mut};
use std::collections::HashMap;

pub fn pair(kernel: &mut Kernel, _: &mut Sizes) -> bool {
    if accesses(&kernel.body).iter().all(|(access, _)| access.chosen_by.is_none()) {
        return false;
    }
    let (values, mut replacements) = (&mut kernel.values, Replacements::default());
    walk_mut(&mut kernel.body, &mut |stmt| {
        let Stmt::Loop(looped) = stmt else { return };
        let mut numbers = looped.carried.clone();
        numbers.retain(|carried| values.ty(carried.current) == Type::I32);
        while let Some(first) = numbers.pop() {
            let partner = numbers.iter().position(|&second| join(values, looped, [first, second], &mut replacements));
            partner.into_iter().for_each(|at| _ = numbers.remove(at));
        }
    });
    replacements.apply(values, &mut kernel.body)
}

/// Replaces the two variables by one, if they only ever change places.
fn join(values: &mut Values, looped: &mut Loop, [a, b]: [Carried; 2], replacements: &mut Replacements) -> bool {
    if a.initial == b.initial {
        return false;
    }
    let [current, result] = [(); 2].map(|()| values.leaf(Type::Bool, "swapped"));
    let (initial, mut done) = (values.bool(false), HashMap::new());
    for (x, y, swapped) in [(a.initial, b.initial, initial), (a.current, b.current, current)] {
        done.extend([((x, y), swapped), ((y, x), values.unary(UnOp::Not, swapped))]);
    }
    let mut tracer = Tracer { values, merges: merges(&looped.body), done, new_merges: Vec::new() };
    let Some(next) = tracer.is_swapped(a.next, b.next) else { return false };
    add_merges(&mut looped.body, &tracer.new_merges);
    looped.carried.retain(|carried| ![a, b].contains(carried));
    looped.carried.push(Carried { initial, current, next, result });
    for (own, other) in [(a, b), (b, a)] {
        replacements.replace(own.current, values.select(current, other.initial, own.initial));
        replacements.replace(own.result, values.select(result, other.initial, own.initial));
    }
    true
}

struct Tracer<'a> {
    values: &'a mut Values,
    merges: HashMap<Value, (Value, Merge)>,
    done: HashMap<(Value, Value), Value>,
    new_merges: Vec<(Value, Merge)>,
}

impl Tracer<'_> {
    fn is_swapped(&mut self, x: Value, y: Value) -> Option<Value> {
        if let Some(&done) = self.done.get(&(x, y)) {
            return Some(done);
        }
        let swapped = match (self.values.op(x), self.values.op(y)) {
            (&Op::Select(cond, x_then, x_else), &Op::Select(same, y_then, y_else)) if cond == same => {
                let (then, otherwise) = (self.is_swapped(x_then, y_then)?, self.is_swapped(x_else, y_else)?);
                self.values.select(cond, then, otherwise)
            }
            _ => {
                let ((branch, of_x), (same, of_y)) = (*self.merges.get(&x)?, *self.merges.get(&y)?);
                let then = self.is_swapped(of_x.then, of_y.then).filter(|_| branch == same)?;
                let otherwise = self.is_swapped(of_x.otherwise, of_y.otherwise)?;
                let result = self.values.leaf(Type::Bool, "");
                self.new_merges.push((branch, Merge { then, otherwise, result }));
                result
            }
        };
        self.done.insert((x, y), swapped);
        Some(swapped)
    }
}
