//! Turns a variable that trips may only set to one value, as in `if (...) changed = 1`, into a `Bool` that says
//! whether any did. That can be gathered in any order.

use crate::edit::{Replacements, add_merges, merges};
use loopmill_affine::Sizes;
use loopmill_ir::{Carried, Kernel, Loop, Merge, Op, Stmt, Type, Value, Values, walk_mut};
use std::collections::{BTreeSet, HashMap};

pub fn recover(kernel: &mut Kernel, _: &mut Sizes) -> bool {
    let (values, mut replacements) = (&mut kernel.values, Replacements::default());
    walk_mut(&mut kernel.body, &mut |stmt| {
        let Stmt::Loop(looped) = stmt else { return };
        let inner = looped.inner_leaves();
        for at in 0..looped.carried.len() {
            if looped.bound().is_some() && values.ty(looped.carried[at].current) != Type::Bool {
                convert(values, looped, at, &inner, &mut replacements);
            }
        }
    });
    replacements.apply(values, &mut kernel.body)
}

/// `inner` also has the variables that were converted before, which other values still name.
fn convert(
    values: &mut Values,
    looped: &mut Loop,
    at: usize,
    inner: &BTreeSet<Value>,
    replacements: &mut Replacements,
) -> Option<()> {
    let old = looped.carried[at];
    let name = values.name(old.current).unwrap_or_default().to_owned();
    let [current, result] = [(); 2].map(|()| values.leaf(Type::Bool, &name));
    let done = HashMap::from([(old.current, current)]);
    let mut tracer = Tracer { values, inner, merges: merges(&looped.body), done, new_merges: Vec::new(), set_to: None };
    let next = tracer.is_set(old.next)?;
    let Tracer { new_merges, set_to, .. } = tracer;
    let set_to = set_to?;
    add_merges(&mut looped.body, &new_merges);
    looped.carried[at] = Carried { initial: values.bool(false), current, next, result };
    replacements.replace(old.current, values.select(current, set_to, old.initial));
    replacements.replace(old.result, values.select(result, set_to, old.initial));
    Some(())
}

struct Tracer<'a> {
    values: &'a mut Values,
    inner: &'a BTreeSet<Value>,
    merges: HashMap<Value, (Value, Merge)>,
    done: HashMap<Value, Value>,
    new_merges: Vec<(Value, Merge)>,
    set_to: Option<Value>,
}

impl Tracer<'_> {
    /// Whether the variable has been set where it holds `value`, if that is only ever itself or the one value.
    fn is_set(&mut self, value: Value) -> Option<Value> {
        if let Some(&done) = self.done.get(&value) {
            return Some(done);
        }
        let is_set = match *self.values.op(value) {
            _ if !self.values.depends_on(value, self.inner) => {
                (*self.set_to.get_or_insert(value) == value).then(|| self.values.bool(true))?
            }
            Op::Select(cond, a, b) => {
                let (a, b) = (self.is_set(a)?, self.is_set(b)?);
                self.values.select(cond, a, b)
            }
            _ => {
                let (branch, merge) = *self.merges.get(&value)?;
                let (then, otherwise) = (self.is_set(merge.then)?, self.is_set(merge.otherwise)?);
                let result = self.values.leaf(Type::Bool, "");
                self.new_merges.push((branch, Merge { then, otherwise, result }));
                result
            }
        };
        self.done.insert(value, is_set);
        Some(is_set)
    }
}
