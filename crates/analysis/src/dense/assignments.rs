//! A nest as assignments that each load all they need, so that no value passes from one to another but through memory.

use loopmill_affine::{Formula, Frame, System, walk_scoped};
use loopmill_ir::{Access, Block, If, Known, Loop, Op, Rewriter, Stmt, Value, Values};
use std::collections::{BTreeSet, HashMap};
use std::slice::from_ref;

/// Every pair of assignments is tested for dependences.
const MOST_STORES: usize = 12;

pub(super) struct Assignment {
    /// Its store's position among the nest's loads and stores.
    at: usize,
    /// The nest's own loops and branches around it.
    pub scope: Vec<Frame>,
    pub loads: Vec<(Value, Access)>,
    pub target: Access,
    pub value: Value,
}

impl Assignment {
    /// Each with whether it is the store.
    pub fn accesses(&self) -> impl Iterator<Item = (&Access, bool)> {
        self.loads.iter().map(|(_, access)| (access, false)).chain([(&self.target, true)])
    }

    pub fn body(&self) -> Block {
        let loads = self.loads.iter().map(|(result, access)| Stmt::Load { result: *result, access: access.clone() });
        loads.chain([Stmt::Store { access: self.target.clone(), value: self.value }]).collect()
    }

    pub fn indices(&self) -> impl Iterator<Item = Value> {
        self.scope.iter().filter_map(Frame::index)
    }
}

/// A load or store, after which an element holds `value`.
struct Event<'a> {
    access: &'a Access,
    value: Value,
    is_store: bool,
    scope: Vec<Frame>,
}

/// Whether `access`, anywhere in `scope`, may be to `cell`.
pub(super) fn may_touch(values: &Values, scope: &[Frame], access: &Access, cell: &Access) -> bool {
    if access.array != cell.array || access.subscripts.len() != cell.subscripts.len() {
        return access.array == cell.array;
    }
    let symbols = Known::default();
    let mut system = System::within(values, &symbols, scope);
    let same = access.subscripts.iter().zip(&cell.subscripts).map(|(&a, &b)| system.term(a).equals(&system.term(b)));
    let same = Formula::All(same.collect());
    system.allows(&same)
}

/// `None` if data decide where or whether anything is stored, or an element changes between a load and its use.
pub(super) fn of(values: &mut Values, nest: &Stmt, outer: &[Frame]) -> Option<Vec<Assignment>> {
    let (mut events, mut control, mut plain) = (Vec::new(), Vec::new(), true);
    walk_scoped(from_ref(nest), &[], &mut |stmt, scope| match *stmt {
        Stmt::Load { ref access, result: value } | Stmt::Store { ref access, value } => {
            control.extend(&access.subscripts);
            events.push(Event { access, value, is_store: stmt.results().is_empty(), scope: scope.to_vec() });
        }
        Stmt::Declare(_) | Stmt::Require(_) => plain = false,
        Stmt::If(_) | Stmt::Loop(_) => {
            plain &= stmt.as_loop().is_none_or(|looped| looped.bound().is_some());
            control.extend(stmt.operands());
        }
    });
    let loaded: BTreeSet<Value> = events.iter().filter(|event| !event.is_store).map(|event| event.value).collect();
    let stores: Vec<usize> = (0..events.len()).filter(|&at| events[at].is_store).collect();
    if !plain || stores.len() > MOST_STORES || !values.leaves(control).is_disjoint(&loaded) {
        return None;
    }
    let mut assignments = Vec::new();
    for at in stores {
        let (loads, done) = Default::default();
        let mut reloader = Reloader { values, outer, events: &events, loaded: &loaded, at, loads, done };
        let (value, target) = (reloader.value(events[at].value)?, events[at].access.clone());
        let is_same = |(leaf, access): &(Value, Access)| *leaf == value && is_same_element(access, &target);
        if !reloader.loads.iter().any(is_same) {
            assignments.push(Assignment { at, scope: events[at].scope.clone(), loads: reloader.loads, target, value });
        }
    }
    Some(assignments)
}

pub(super) fn is_same_element(a: &Access, b: &Access) -> bool {
    a.array == b.array && a.subscripts == b.subscripts
}

/// Computes a value from loads that stand right before the store `at`.
struct Reloader<'a> {
    values: &'a mut Values,
    outer: &'a [Frame],
    events: &'a [Event<'a>],
    loaded: &'a BTreeSet<Value>,
    at: usize,
    loads: Vec<(Value, Access)>,
    done: HashMap<Value, Value>,
}

impl Reloader<'_> {
    fn value(&mut self, value: Value) -> Option<Value> {
        if let Some(&done) = self.done.get(&value) {
            return Some(done);
        }
        if !self.values.depends_on(value, self.loaded) {
            return Some(value);
        }
        let holder = (0..self.at).find(|&from| self.events[from].value == value && self.lasts(from));
        let result = match (holder, self.values.op(value).clone()) {
            (Some(from), _) => self.load(self.events[from].access, value),
            (None, Op::Leaf) => return None,
            (None, op) => {
                op.operands().into_iter().try_for_each(|operand| self.value(operand).map(drop))?;
                let op = op.map(|operand| self.done.get(&operand).copied().unwrap_or(operand));
                self.values.make(op, self.values.ty(value))
            }
        };
        self.done.insert(value, result);
        Some(result)
    }

    fn load(&mut self, access: &Access, like: Value) -> Value {
        let earlier = self.loads.iter().find(|(_, own)| is_same_element(own, access)).map(|(leaf, _)| *leaf);
        earlier.unwrap_or_else(|| {
            let leaf = self.values.leaf_like(like);
            self.loads.push((leaf, access.clone()));
            leaf
        })
    }

    /// Whether the event `from` comes before each run of the store, and its element keeps its value until then.
    fn lasts(&self, from: usize) -> bool {
        let (source, user) = (&self.events[from], &self.events[self.at]);
        let Some(further) = user.scope.strip_prefix(&source.scope[..]) else { return false };
        let repeated = further.iter().find(|frame| frame.index().is_some());
        !self.events.iter().enumerate().skip(from + 1).any(|(at, event)| {
            let is_between = at < self.at || repeated.is_some_and(|frame| event.scope.contains(frame));
            let scope = [self.outer, &event.scope].concat();
            event.is_store && is_between && may_touch(self.values, &scope, event.access, source.access)
        })
    }
}

/// A copy of `nest` with only the `chosen` assignments.
pub(super) fn nest_of(values: &mut Values, nest: &Stmt, chosen: &[&Assignment]) -> Option<Loop> {
    let kept = only(from_ref(nest), chosen, &mut 0);
    Some(Rewriter::default().looped(values, kept.first()?.as_loop()?))
}

fn only(block: &[Stmt], chosen: &[&Assignment], at: &mut usize) -> Block {
    let mut kept = Vec::new();
    for stmt in block {
        let own = match stmt {
            Stmt::Loop(looped) => {
                Stmt::Loop(Loop { body: only(&looped.body, chosen, at), carried: Vec::new(), ..*looped })
            }
            Stmt::If(branch) => {
                let [then, otherwise] = [&branch.then, &branch.otherwise].map(|arm| only(arm, chosen, at));
                Stmt::If(If { then, otherwise, merges: Vec::new(), ..*branch })
            }
            _ => {
                kept.extend(chosen.iter().filter(|own| own.at == *at).flat_map(|own| own.body()));
                *at += 1;
                continue;
            }
        };
        if own.blocks().iter().any(|inner| !inner.is_empty()) {
            kept.push(own);
        }
    }
    kept
}
