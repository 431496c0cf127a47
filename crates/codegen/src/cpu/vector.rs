//! One loop in vectors. It has a single body: the first and last vector, and branches, switch lanes off by a mask.
//! Vectors begin where the first store is aligned.

use super::lanes::{Lanes, VectorType};
use super::memory::Place;
use super::queue::{Queue, Range};
use crate::expression::c_type;
use crate::printer::Printer;
use loopmill_affine::Poly;
use loopmill_analysis::ReduceOp;
use loopmill_ir::{If, Kernel, Loop, Op, Require, Stmt, Type, Value};
use loopmill_lower::cpu::VectorLoop;
use loopmill_plan::cpu::Varying;
use std::collections::{BTreeMap, BTreeSet};

pub(super) fn print(printer: &mut Printer, looped: &Loop, schedule: &VectorLoop, types: &mut BTreeSet<VectorType>) {
    printer.hoist(
        looped.body.iter().flat_map(Stmt::all_operands).chain(looped.carried.iter().map(|carried| carried.next)),
    );
    let totals = printer.carried_variables(looped);
    let bound = looped.bound().expect("only counted loops are vectorised");
    let (start, bound) = (printer.value(looped.start), printer.value(bound));
    let varying = Varying::of(&printer.values, looped);
    let width = varying.width(&printer.values, looped).expect("the plan gave the loop lanes");
    let lanes = Lanes::new(printer, varying, schedule.lanes, width, types);
    let mut body = Body { lanes, looped, schedule, loaded: vec![BTreeMap::new()], queue: None };
    // A body may use no vector at all, and its masks still need their header.
    body.lanes.ty(Type::Bool);
    body.lanes.open(format!("if ({start} < {bound})"));
    body.whole(&start, &bound, &totals);
    body.lanes.close();
}

pub(super) struct Body<'a, 'k> {
    pub lanes: Lanes<'a, 'k>,
    pub looped: &'a Loop,
    pub schedule: &'a VectorLoop,
    /// For each scope, the leaves that hold every lane of a place.
    pub loaded: Vec<BTreeMap<Place, Value>>,
    pub queue: Option<Queue>,
}

/// The C for the bits of the lanes that are at work, and whether a branch has narrowed them.
#[derive(Clone, Copy)]
pub(super) struct Active<'a> {
    pub bits: &'a str,
    pub narrowed: bool,
}

impl Body<'_, '_> {
    fn whole(&mut self, start: &str, bound: &str, totals: &[String]) {
        let (looped, count) = (self.looped, self.lanes.count);
        let gather = self.schedule.gather.as_deref().unwrap_or_default();
        let mut partials = Vec::new();
        for (carried, op) in looped.carried.iter().zip(gather) {
            let ty = self.lanes.printer.values.ty(carried.current);
            let identity = self.lanes.printer.values.constant(op.identity(ty));
            let identity = self.lanes.vector(identity);
            partials.push(self.lanes.declare(ty, "partial", &identity));
        }
        let first = if self.schedule.whole { start.to_owned() } else { self.first_index(start) };
        let range = Range { first: &first, start, bound };
        self.declare_queue();
        let windows = self.windows();
        let registers: Vec<[String; 2]> = windows.iter().map(|window| self.preload(window, &first)).collect();
        let (index, bits) = (self.lanes.printer.fresh("at"), self.lanes.printer.fresh("bits"));
        self.lanes.printer.line(format!("unsigned {bits} = lm_between({start} - {first}, {count}, {count});"));
        self.lanes.open(format!(
            "for (long long {index} = {first}; {index} < {bound}; {index} += {count}, {bits} = LM_ALL({count}))"
        ));
        if !self.schedule.whole {
            self.lanes.printer.line(format!(
                "if (__builtin_expect({index} > {bound} - {count}, 0)) {bits} &= LM_ALL({bound} - {index});"
            ));
        }
        self.lanes.printer.bind(looped.index, index.clone());
        self.advance_queue(&index, range);
        looped
            .carried
            .iter()
            .zip(&partials)
            .for_each(|(carried, partial)| _ = self.lanes.define(carried.current, partial));
        windows.iter().zip(&registers).for_each(|(window, registers)| self.slide(window, registers));
        self.block(&looped.body, Active { bits: &bits, narrowed: false });
        match self.schedule.gather {
            Some(_) => self.accumulate(&partials, &bits),
            None => self.fold_in_order(totals, &bits),
        }
        self.lanes.close();
        self.drain_queue(range);
        for ((carried, &op), (partial, total)) in
            looped.carried.iter().zip(gather).zip(partials.into_iter().zip(totals))
        {
            self.combine_lanes(op, carried.result, partial, total);
        }
    }

    fn block(&mut self, block: &[Stmt], active: Active) {
        for stmt in block {
            if let Stmt::Store { value, .. } = stmt {
                self.lanes.vector(*value);
            }
            self.finish_loads(&Kernel::written_by(std::slice::from_ref(stmt)));
            match stmt {
                Stmt::Load { result, access } => self.load(*result, access, active),
                Stmt::Store { access, value } => self.store(access, *value, active),
                Stmt::Require(require) => self.require(require, active),
                Stmt::If(branch) if self.lanes.varying.has(branch.cond) => self.masked(branch, active),
                Stmt::If(branch) => self.branch(branch, active),
                Stmt::Loop(inner) => self.inner(inner, active),
                Stmt::Declare(_) => unreachable!("a loop with an array of its own gets no lanes"),
            }
        }
    }

    fn require(&mut self, require: &Require, Active { bits, .. }: Active) {
        let (holds, mask) = (self.lanes.vector(require.holds), self.lanes.ty(Type::Bool));
        let (failed, number) = (self.lanes.printer.fresh("failed"), self.lanes.printer.check_number(require));
        self.lanes.printer.line(format!("const unsigned {failed} = {bits} & ~{mask}_bits({holds});"));
        self.lanes.open(format!("if (__builtin_expect({failed}, 0))"));
        let detail = self.lane_sum(&Poly::of(&self.lanes.printer.values, require.detail));
        self.lanes.printer.line(format!("const int lane = __builtin_ctz({failed});"));
        self.lanes.printer.line(format!("LM_FAULT({number}, {detail});"));
        self.lanes.close();
    }

    /// A branch on which lanes differ: both arms run, each for its own.
    fn masked(&mut self, branch: &If, active: Active) {
        let (cond, mask) = (self.lanes.vector(branch.cond), self.lanes.ty(Type::Bool));
        for (arm, sign) in [(&branch.then, ""), (&branch.otherwise, "~")].into_iter().filter(|(arm, _)| !arm.is_empty())
        {
            let bits = self.lanes.printer.fresh("bits");
            self.lanes.printer.line(format!("const unsigned {bits} = {} & {sign}{mask}_bits({cond});", active.bits));
            self.block(arm, Active { bits: &bits, narrowed: true });
        }
        for merge in &branch.merges {
            let (then, otherwise) = (self.lanes.vector(merge.then), self.lanes.vector(merge.otherwise));
            let chosen = self.lanes.select(self.lanes.printer.values.ty(merge.result), &cond, &then, &otherwise);
            self.lanes.define(merge.result, &chosen);
        }
    }

    fn branch(&mut self, branch: &If, active: Active) {
        let cond = self.lanes.printer.value(branch.cond);
        let results: Vec<(Value, String)> =
            branch.merges.iter().map(|merge| (merge.result, self.variable(merge.result, None))).collect();
        self.lanes.open(format!("if ({cond})"));
        self.scoped(&branch.then, active, &results, branch.merges.iter().map(|merge| merge.then));
        self.lanes.otherwise();
        self.scoped(&branch.otherwise, active, &results, branch.merges.iter().map(|merge| merge.otherwise));
        self.lanes.close();
    }

    /// A loop that all lanes run in step.
    fn inner(&mut self, inner: &Loop, active: Active) {
        let variables: Vec<(Value, String)> =
            inner.carried.iter().map(|c| (c.result, self.variable(c.result, Some(c.initial)))).collect();
        let head = self.lanes.printer.loop_head(inner);
        self.lanes.open(head);
        for (carried, (_, variable)) in inner.carried.iter().zip(&variables) {
            match self.lanes.varying.has(carried.current) {
                true => self.lanes.define(carried.current, variable),
                false => self.lanes.printer.define(carried.current, variable),
            };
        }
        self.scoped(&inner.body, active, &variables, inner.carried.iter().map(|carried| carried.next));
        self.lanes.close();
    }

    fn variable(&mut self, leaf: Value, initial: Option<Value>) -> String {
        let initial = initial.map(|initial| self.like(leaf, initial));
        match self.lanes.varying.has(leaf) {
            true => self.lanes.define(leaf, initial.as_deref().unwrap_or("{0}")),
            false => self.lanes.printer.variable(leaf, initial.as_deref()),
        }
    }

    /// `value` as a vector if `leaf` is one, else as a scalar.
    fn like(&mut self, leaf: Value, value: Value) -> String {
        if self.lanes.varying.has(leaf) { self.lanes.vector(value) } else { self.lanes.printer.value(value) }
    }

    /// Prints `block` in a scope that has been opened, then sets `variables` to `values`.
    fn scoped(
        &mut self,
        block: &[Stmt],
        active: Active,
        variables: &[(Value, String)],
        values: impl Iterator<Item = Value>,
    ) {
        self.loaded.push(BTreeMap::new());
        self.block(block, active);
        for ((leaf, variable), value) in variables.iter().zip(values) {
            let value = self.like(*leaf, value);
            self.lanes.printer.line(format!("{variable} = {value};"));
        }
        self.loaded.pop();
    }

    /// Each lane that is at work takes its variables' next values.
    fn accumulate(&mut self, partials: &[String], bits: &str) {
        if partials.is_empty() {
            return;
        }
        let (mask, own_bits) = (self.lanes.ty(Type::Bool), self.lanes.literal(Type::Bool, |lane| 1 << lane));
        let active = self.lanes.test(Type::Bool, &format!("({mask}_splat({bits}) & {own_bits}) != 0"));
        let active = self.lanes.declare(Type::Bool, "active", &active);
        for (carried, partial) in self.looped.carried.iter().zip(partials) {
            let next = self.lanes.vector(carried.next);
            let kept = self.lanes.select(self.lanes.printer.values.ty(carried.next), &active, &next, partial);
            self.lanes.printer.line(format!("{partial} = {kept};"));
        }
    }

    /// Folds the lanes of `partial` in halves, and gathers the last into `total`, the variable for `result`.
    fn combine_lanes(&mut self, op: ReduceOp, result: Value, mut partial: String, total: &str) {
        let ty = self.lanes.printer.values.ty(result);
        let [low, high] = [(); 2].map(|()| self.lanes.printer.values.leaf(ty, ""));
        let combined = op.combine(&mut self.lanes.printer.values, low, high);
        for half in (0..self.lanes.count.ilog2()).rev() {
            let upper = self.lanes.shuffle(ty, &partial, &partial, 1 << half);
            let mut texts = BTreeMap::from([(high, self.lanes.declare(ty, "", &upper)), (low, partial)]);
            for value in
                self.lanes.printer.values.cone([combined]).into_iter().filter(|value| ![low, high].contains(value))
            {
                let operands: Vec<String> =
                    self.lanes.printer.values.op(value).operands().iter().map(|a| texts[a].clone()).collect();
                let text = self.lanes.operation(value, &operands).expect("every reduction has a vector form");
                texts.insert(value, self.lanes.declare(self.lanes.printer.values.ty(value), "", &text));
            }
            partial = texts[&combined].clone();
        }
        let printer = &mut *self.lanes.printer;
        printer.bind(low, total);
        printer.bind(high, format!("({}){partial}[0]", c_type(ty)));
        printer.assign(&[total.to_owned()], [combined]);
    }

    /// Takes the lanes that are at work one by one into the variables, as the plain C would.
    fn fold_in_order(&mut self, totals: &[String], bits: &str) {
        let carried = &self.looped.carried;
        let values = &self.lanes.printer.values;
        let mut folded: BTreeSet<Value> = carried.iter().map(|carried| carried.current).collect();
        let mut terms: BTreeSet<Value> = carried.iter().map(|carried| carried.next).collect();
        for value in values.cone(terms.clone()) {
            if *values.op(value) != Op::Leaf
                && values.op(value).operands().iter().any(|operand| folded.contains(operand))
            {
                folded.insert(value);
                terms.extend(values.op(value).operands());
            }
        }
        let terms: Vec<(Value, String)> =
            terms.difference(&folded).map(|&term| (term, self.lanes.lane(term))).collect();
        let printer = &mut *self.lanes.printer;
        printer.line(format!("#pragma GCC unroll {}", self.lanes.count));
        printer.open(format!("for (int lane = 0; lane < {}; lane++) if ({bits} >> lane & 1)", self.lanes.count));
        terms.into_iter().for_each(|(term, text)| printer.bind(term, text));
        carried.iter().zip(totals).for_each(|(carried, total)| _ = printer.define(carried.current, total));
        printer.assign(totals, carried.iter().map(|carried| carried.next));
        printer.close();
    }
}
