//! Generated constants (Sato 2012): what a kernel has itself filled an array with is computed where it is needed.
//!
//! After `for (i = 0; i < n; i++) w[i] = 2 * i; w[0] = 1;`, a load of `w[j]` with `0 <= j < n` is `j == 0 ? 1 : 2 * j`.
//! Each store, with the loops and branches around it, is a layer over its array. A load looks down through the layers,
//! the newest first, until it is sure to have met its element.

use crate::edit::{Replacements, defined_leaves};
use loopmill_affine::{Frame, Poly, Sizes, System, walk_scoped};
use loopmill_ir::{
    Access, ArrayId, BinOp, Cmp, Kernel, Known, Loop, Math, Op, Rewriter, Stmt, Type, UnOp, Value, Values, walk_mut,
};
use std::collections::{BTreeSet, HashSet};
use std::slice::from_ref;

/// Older layers are forgotten, which bounds the time of a proof.
const MOST_LAYERS: usize = 48;
/// The operations that may stand for one load: in its innermost loop, and in all.
const MOST_INNER_OPERATIONS: usize = 6;
const MOST_OPERATIONS: usize = 24;
/// The layers between which one load may choose as the kernel runs.
const MOST_CHOICES: usize = 4;

pub fn constants(kernel: &mut Kernel, sizes: &mut Sizes) -> bool {
    let mut found = Vec::new();
    for array in candidates(kernel) {
        let at = (0..=kernel[array].view.len()).map(|_| kernel.values.leaf(Type::I64, "")).collect();
        Generator { values: &mut kernel.values, sizes, array, at, found: &mut found }.block(&kernel.body, &[], &[]);
    }
    let (mut replacements, mut seen) = (Replacements::default(), HashSet::new());
    for (load, value) in found {
        seen.insert(load);
        replacements.replace(load, value);
    }
    // A subscript that came from a table of indices is now arithmetic like any other.
    let values = &mut kernel.values;
    walk_mut(&mut kernel.body, &mut |stmt| {
        for subscript in stmt.access_mut().into_iter().flat_map(|access| &mut access.subscripts) {
            if values.leaves([*subscript]).iter().any(|leaf| seen.contains(leaf)) {
                let replaced = replacements.value(values, *subscript);
                *subscript = Poly::canonical(values, replaced);
            }
        }
    });
    replacements.apply(values, &mut kernel.body)
}

/// The arrays that are read, and that some loop fills with what it did not load.
fn candidates(kernel: &Kernel) -> BTreeSet<ArrayId> {
    let (mut read, mut filled, mut loaded) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    walk_scoped(&kernel.body, &[], &mut |stmt, scope| {
        let innermost = scope.iter().rev().find_map(Frame::index);
        match stmt {
            Stmt::Load { result, access } => {
                read.insert(access.array);
                loaded.insert((innermost, *result));
            }
            Stmt::Store { access, value } if innermost.is_some() => {
                let is_free = kernel.values.leaves([*value]).iter().all(|&leaf| !loaded.contains(&(innermost, leaf)));
                filled.extend(is_free.then_some(access.array));
            }
            _ => {}
        }
    });
    &read & &filled
}

/// What one store does to the element at [`Generator::at`]. The default may write anything anywhere.
#[derive(Clone, Default)]
struct Layer {
    /// The element is written if these `I64`s are 0,
    gaps: Vec<Value>,
    /// and these `Bool`s hold.
    conditions: Vec<Value>,
    /// If it is unknown, they only say where the store may write.
    value: Option<Value>,
}

impl Layer {
    fn operands(&mut self) -> impl Iterator<Item = &mut Value> {
        self.gaps.iter_mut().chain(&mut self.conditions).chain(&mut self.value)
    }

    /// What is left of it where `inner` leaves are out of scope.
    fn forget(&mut self, values: &Values, inner: &BTreeSet<Value>) {
        if self.operands().any(|operand| values.depends_on(*operand, inner)) {
            self.gaps.retain(|&gap| !values.depends_on(gap, inner));
            self.conditions.retain(|&condition| !values.depends_on(condition, inner));
            self.value = None;
        }
    }

    /// All that must hold for the element to be written.
    fn tests(&self, values: &mut Values) -> Vec<Value> {
        let is_zero = |&gap: &Value| {
            let (above, below) = Poly::of(values, gap).partition(|_, coefficient| coefficient > 0);
            let (above, below) = (above.value(values), (-below).value(values));
            values.compare(Cmp::Eq, above, below)
        };
        self.gaps.iter().map(is_zero).chain(self.conditions.iter().copied()).collect()
    }
}

struct Generator<'a> {
    values: &'a mut Values,
    sizes: &'a mut Sizes,
    array: ArrayId,
    /// Leaves that stand for the subscripts of any element.
    at: Vec<Value>,
    /// Loads, each with its value.
    found: &'a mut Vec<(Value, Value)>,
}

impl Generator<'_> {
    fn block(&mut self, block: &[Stmt], scope: &[Frame], before: &[Layer]) {
        let mut layers = before.to_vec();
        for stmt in block {
            if *stmt == Stmt::Declare(self.array) {
                layers.clear();
            }
            if !Kernel::touched_by(from_ref(stmt)).contains(&self.array) {
                continue;
            }
            if let Stmt::Load { result, access } = stmt
                && let Some(value) = self.load(access, scope, &layers)
            {
                self.found.push((*result, value));
            }
            let own = self.layers(stmt);
            let earlier_trips = own.iter().filter(|_| stmt.as_loop().is_some());
            let inside: Vec<Layer> = layers
                .iter()
                .cloned()
                .chain(earlier_trips.map(|layer| Layer { value: None, ..layer.clone() }))
                .collect();
            for (frames, inner) in Frame::of_blocks(stmt).into_iter().zip(stmt.blocks()) {
                self.block(inner, &[scope, &frames].concat(), &inside);
            }
            layers.extend(own);
            layers.drain(..layers.len().saturating_sub(MOST_LAYERS));
        }
    }

    /// What `stmt` does to the array, the oldest layer first.
    fn layers(&mut self, stmt: &Stmt) -> Vec<Layer> {
        let mut layers = Vec::new();
        match stmt {
            Stmt::Store { access, .. } if access.array != self.array => {}
            Stmt::Store { access, value } if access.subscripts.len() == self.at.len() => {
                let gaps = self.at.iter().zip(&access.subscripts);
                let gaps = gaps.map(|(&at, &subscript)| self.values.binary(BinOp::Sub, at, subscript)).collect();
                layers.push(Layer { gaps, conditions: Vec::new(), value: Some(*value) });
            }
            Stmt::Store { .. } => layers.push(Layer::default()),
            Stmt::If(branch) => {
                let not = self.values.unary(UnOp::Not, branch.cond);
                for (condition, arm) in [(branch.cond, &branch.then), (not, &branch.otherwise)] {
                    let inner = defined_leaves(arm);
                    for mut layer in arm.iter().flat_map(|stmt| self.layers(stmt)).collect::<Vec<_>>() {
                        layer.conditions.push(condition);
                        layer.forget(self.values, &inner);
                        layers.push(layer);
                    }
                }
            }
            Stmt::Loop(looped) => {
                layers = looped.body.iter().flat_map(|stmt| self.layers(stmt)).collect();
                if (1..=MOST_LAYERS).contains(&layers.len()) {
                    self.sweep(looped, &mut layers);
                }
            }
            _ => {}
        }
        if layers.len() > MOST_LAYERS { vec![Layer::default()] } else { layers }
    }

    /// Makes the layers of one trip those of the whole loop.
    fn sweep(&mut self, looped: &Loop, layers: &mut [Layer]) {
        let inner = looped.inner_leaves();
        let trips: Vec<Option<Value>> = layers.iter_mut().map(|layer| self.solve(looped, &inner, layer)).collect();
        // Stores of different trips need not happen in the order in which they are written.
        for later in 0..layers.len() {
            for earlier in 0..later {
                let (a, b) = (&layers[earlier], &layers[later]);
                let differ = a.value.zip(b.value).is_some_and(|(a, b)| a != b);
                if differ && trips[earlier] != trips[later] && self.may_overlap(a, b) {
                    layers[later].value = None;
                }
            }
        }
        layers.sort_by_key(|layer| layer.value.is_none());
    }

    /// Puts the one trip that writes the element in place of the loop's index, and gives that trip.
    fn solve(&mut self, looped: &Loop, inner: &BTreeSet<Value>, layer: &mut Layer) -> Option<Value> {
        let values = &mut *self.values;
        let solution = layer.gaps.iter().enumerate().find_map(|(axis, &gap)| {
            let (step, rest) = Poly::of(values, gap).linear_in(values, looped.index)?;
            let step = step.as_constant().filter(|step| step.abs() == 1)?;
            values.leaves(rest.atoms()).is_disjoint(inner).then(|| (axis, rest * (-step).into()))
        });
        let trip = solution.zip(looped.bound()).map(|((axis, trip), bound)| {
            let trip = trip.value(values);
            let mut rewriter = Rewriter::with([(looped.index, trip)]);
            layer.gaps.remove(axis);
            layer.operands().for_each(|operand| *operand = rewriter.value(values, *operand));
            layer
                .conditions
                .extend([values.compare(Cmp::Le, looped.start, trip), values.compare(Cmp::Lt, trip, bound)]);
            trip
        });
        layer.value = layer.value.filter(|_| trip.is_some());
        layer.forget(values, inner);
        trip
    }

    fn may_overlap(&mut self, a: &Layer, b: &Layer) -> bool {
        let tests = [a.tests(self.values), b.tests(self.values)].concat();
        let both = self.all(&tests);
        !System::new(self.values, &Known::default()).proves(both, false)
    }

    fn all(&mut self, tests: &[Value]) -> Value {
        let always = self.values.bool(true);
        tests.iter().fold(always, |all, &test| self.values.binary(BinOp::And, all, test))
    }

    /// What `access` loads, if that is known and cheap. The proof is for any sizes where it can be.
    fn load(&mut self, access: &Access, scope: &[Frame], layers: &[Layer]) -> Option<Value> {
        if access.subscripts.len() != self.at.len() || layers.iter().all(|layer| layer.value.is_none()) {
            return None;
        }
        let mut here = Rewriter::with(self.at.iter().copied().zip(access.subscripts.iter().copied()));
        let tests = layers.iter().flat_map(|layer| layer.gaps.iter().chain(&layer.conditions));
        let mut relevant = self.values.leaves(tests.chain(&access.subscripts).copied());
        for frame in scope.iter().rev() {
            if frame.index().is_some_and(|index| relevant.contains(&index)) {
                relevant.extend(self.values.leaves(frame.operands()));
            }
        }
        let sizes = self.sizes.only(|leaf| relevant.contains(&leaf) && self.sizes.known.int(leaf).is_some());
        for known in [Known::default(), sizes].into_iter().take(if self.sizes.is_free() { 1 } else { 2 }) {
            let value = self.content(&known, scope, layers, &mut here);
            if let Some(value) = value.filter(|&value| self.is_cheap(value, access, scope)) {
                self.sizes.pin(self.values, known.iter().map(|(leaf, _)| leaf));
                return Some(here.value(self.values, value));
            }
        }
        None
    }

    /// The element that `here` names, in terms of [`at`](Self::at).
    fn content(&mut self, known: &Known, scope: &[Frame], layers: &[Layer], here: &mut Rewriter) -> Option<Value> {
        let (mut scope, mut choices) = (scope.to_vec(), Vec::new());
        for layer in layers.iter().rev() {
            let mut tests = layer.tests(self.values);
            let written = self.all(&tests);
            let written = here.value(self.values, written);
            if System::within(self.values, known, &scope).proves(written, false) {
                continue;
            }
            let value = layer.value.filter(|_| choices.len() < MOST_CHOICES)?;
            tests.retain(|&test| {
                let test = here.value(self.values, test);
                !System::within(self.values, known, &scope).proves(test, true)
            });
            let open = self.all(&tests);
            // Both arms of a branch on data write it: the proof cannot see that, but the conditions are opposite.
            let opposite = self.values.unary(UnOp::Not, open);
            if tests.is_empty() || choices.iter().any(|&(earlier, _)| earlier == opposite) {
                let choose = |rest, (open, value)| self.values.select(open, value, rest);
                return Some(choices.into_iter().rev().fold(value, choose));
            }
            choices.push((open, value));
            scope.push(Frame::Cond { cond: here.value(self.values, open), holds: false });
        }
        None
    }

    /// Whether computing `value` costs about as little as the load. What is the same for all elements is free.
    fn is_cheap(&self, value: Value, access: &Access, scope: &[Frame]) -> bool {
        let values = &*self.values;
        let innermost: BTreeSet<Value> = scope.iter().rev().find_map(Frame::index).into_iter().collect();
        let indices: BTreeSet<Value> = scope.iter().filter_map(Frame::index).collect();
        let moves = |subscript: Value| {
            let leaves = values.leaves([subscript]);
            let is_data = leaves.iter().any(|&leaf| !indices.contains(&leaf) && self.sizes.known.get(leaf).is_none());
            is_data || !leaves.is_disjoint(&innermost)
        };
        let axes = self.at.iter().zip(&access.subscripts);
        let fast: BTreeSet<Value> = axes.filter(|(_, subscript)| moves(**subscript)).map(|(&at, _)| at).collect();
        let any: BTreeSet<Value> = self.at.iter().copied().collect();
        let mut operations = values.cone([value]);
        operations.retain(|&own| !matches!(values.op(own), Op::Leaf | Op::Exact(_)) && values.depends_on(own, &any));
        operations.len() <= MOST_OPERATIONS
            && operations.iter().filter(|&&own| values.depends_on(own, &fast)).count() <= MOST_INNER_OPERATIONS
            && !operations.iter().any(|&own| is_dear(values, own))
    }
}

fn is_dear(values: &Values, value: Value) -> bool {
    match *values.op(value) {
        _ if values.ty(value) == Type::LongDouble => true,
        Op::Binary(BinOp::Div | BinOp::Rem, _, by) => !values.int_of(by).is_some_and(|by| by > 0 && by & (by - 1) == 0),
        Op::Call(math, _) => math != Math::Fabs,
        _ => false,
    }
}
