//! Pointers that a loop exchanges at times that only the run knows never point into one array. So that this shows,
//! during the loop and after it, all are made to hang on one variable: the number of the order that they are in.

use crate::edit::{Replacements, accesses, add_merges, merges};
use crate::rotation::choose;
use loopmill_affine::Sizes;
use loopmill_ir::{Carried, Kernel, Loop, Merge, Op, Stmt, Type, Value, Values, walk_mut};
use std::collections::{BTreeSet, HashMap};

const MOST_ORDERS: usize = 6;

/// The merges of a loop's body, as [`merges`] gives them.
type Merges = HashMap<Value, (Value, Merge)>;
/// For each variable of a group, the one whose value it has.
type Order = Vec<usize>;

pub fn join(kernel: &mut Kernel, _: &mut Sizes) -> bool {
    if accesses(&kernel.body).iter().all(|(access, _)| access.chosen_by.is_none()) {
        return false;
    }
    let (values, mut replacements) = (&mut kernel.values, Replacements::default());
    walk_mut(&mut kernel.body, &mut |stmt| {
        let Stmt::Loop(looped) = stmt else { return };
        let (mut numbers, merges) = (looped.carried.clone(), merges(&looped.body));
        numbers.retain(|carried| values.ty(carried.current) == Type::I32);
        while let Some(first) = numbers.pop() {
            if let Some(group) = group(values, &merges, first, &numbers)
                && join_group(values, &merges, looped, &group, &mut replacements).is_some()
            {
                numbers.retain(|carried| !group.contains(carried));
            }
        }
    });
    replacements.apply(values, &mut kernel.body)
}

/// `first` and those `others` with which it trades values, if it gets no other.
fn group(values: &Values, merges: &Merges, first: Carried, others: &[Carried]) -> Option<Vec<Carried>> {
    let (mut group, mut pending, mut seen) = (vec![first], vec![first.next], BTreeSet::new());
    while let Some(value) = pending.pop() {
        let holds = |carried: &Carried| [carried.current, carried.initial].contains(&value);
        if !seen.insert(value) || group.iter().any(holds) {
            continue;
        }
        match (others.iter().find(|other| holds(other)), values.op(value)) {
            (Some(&other), _) => {
                group.push(other);
                pending.push(other.next);
            }
            (None, &Op::Select(_, a, b)) => pending.extend([a, b]),
            (None, _) => pending.extend(merges.get(&value).map(|(_, merge)| [merge.then, merge.otherwise])?),
        }
    }
    Some(group).filter(|group| group.len() > 1)
}

/// Replaces the variables of `group` by one, if they only ever change places.
fn join_group(
    values: &mut Values,
    merges: &Merges,
    looped: &mut Loop,
    group: &[Carried],
    replacements: &mut Replacements,
) -> Option<()> {
    let [current, result] = [(); 2].map(|()| values.leaf(Type::I64, "order"));
    let (orders, done, new_merges) = (vec![(0..group.len()).collect()], HashMap::new(), Vec::new());
    let mut tracer = Tracer { values, merges, group, current, orders, done, new_merges };
    let nexts: Vec<Value> = group.iter().map(|carried| carried.next).collect();
    // Each order that is found may lead to further ones.
    let next = loop {
        let known = tracer.orders.len();
        (tracer.done, tracer.new_merges) = Default::default();
        let next = tracer.order_of(&nexts)?;
        if tracer.orders.len() == known {
            break next;
        }
    };
    let Tracer { orders, new_merges, .. } = tracer;
    add_merges(&mut looped.body, &new_merges);
    looped.carried.retain(|carried| !group.contains(carried));
    looped.carried.push(Carried { initial: values.index(0), current, next, result });
    for (at, own) in group.iter().enumerate() {
        let options: Vec<Value> = orders.iter().map(|order| group[order[at]].initial).collect();
        replacements.replace(own.current, choose(values, &options, current));
        replacements.replace(own.result, choose(values, &options, result));
    }
    Some(())
}

struct Tracer<'a> {
    values: &'a mut Values,
    merges: &'a Merges,
    group: &'a [Carried],
    /// The number of the order in which a trip finds the variables.
    current: Value,
    orders: Vec<Order>,
    done: HashMap<Vec<Value>, Value>,
    new_merges: Vec<(Value, Merge)>,
}

impl Tracer<'_> {
    /// The number of the order that the variables are in where they hold `held`.
    fn order_of(&mut self, held: &[Value]) -> Option<Value> {
        if let Some(&done) = self.done.get(held) {
            return Some(done);
        }
        let positions = |of: fn(&Carried) -> Value| -> Option<Order> {
            held.iter().map(|&value| self.group.iter().position(|carried| of(carried) == value)).collect()
        };
        let number = if let Some(order) = positions(|carried| carried.initial) {
            self.number(order)?
        } else if let Some(moves) = positions(|carried| carried.current) {
            let after: Vec<Order> =
                self.orders.iter().map(|before| moves.iter().map(|&at| before[at]).collect()).collect();
            let options: Vec<Value> = after.into_iter().map(|order| self.number(order)).collect::<Option<_>>()?;
            choose(self.values, &options, self.current)
        } else if let Op::Select(cond, ..) = *self.values.op(held[0]) {
            let arms = |&value: &Value| match *self.values.op(value) {
                Op::Select(same, then, otherwise) if same == cond => (then, otherwise),
                _ => (value, value),
            };
            let (then, otherwise): (Vec<_>, Vec<_>) = held.iter().map(arms).unzip();
            let (then, otherwise) = (self.order_of(&then)?, self.order_of(&otherwise)?);
            self.values.select(cond, then, otherwise)
        } else {
            let (branch, _) = *self.merges.get(&held[0])?;
            let arms = |value: &Value| {
                self.merges.get(value).filter(|own| own.0 == branch).map(|(_, m)| (m.then, m.otherwise))
            };
            let (then, otherwise): (Vec<_>, Vec<_>) = held.iter().map(arms).collect::<Option<_>>()?;
            let (then, otherwise) = (self.order_of(&then)?, self.order_of(&otherwise)?);
            let result = self.values.leaf(Type::I64, "");
            self.new_merges.push((branch, Merge { then, otherwise, result }));
            result
        };
        self.done.insert(held.to_vec(), number);
        Some(number)
    }

    fn number(&mut self, order: Order) -> Option<Value> {
        let at = self.orders.iter().position(|known| *known == order).unwrap_or(self.orders.len());
        self.orders.extend((at == self.orders.len()).then_some(order));
        (at < MOST_ORDERS).then(|| self.values.index(at as i64))
    }
}
