//! Quotients by a root, from an estimate and one Newton step: which may be refined, and their loops.
//!
//! Where the square is zero, subnormal, negative or not finite, the step gives no finite number. Nor does any sum that
//! takes it in, so a loop can test its sums now and then in place of every root.

use super::vector::{Active, Body};
use loopmill_ir::{BinOp, Carried, Loop, Op, Stmt, Type, Value, Values, walk};
use std::collections::{BTreeMap, BTreeSet};

/// The trips that are repeated when a refined root fails.
const STRETCH: u32 = 128;
/// The squares of a stretch are computed ahead for up to so many vectors a trip, of up to so many lanes. They then
/// fill half of a first-level cache at most.
const MOST_AHEAD: usize = 4;
const MOST_LANES_AHEAD: u32 = 8;
const MOST_TERMS: usize = 8;

/// The shortcuts of a stretch whose roots go untested.
pub(super) struct Hope {
    /// Quotients that are whole terms of a sum, which is held at twice its value. Newton's step then needs no half.
    pub doubled: BTreeSet<Value>,
    /// The terms of softened squares, with the constant first: each product then fuses with an addition.
    pub regrouped: BTreeMap<Value, Vec<Value>>,
}

/// The values that reach a comparison, a function, a divisor, an integer or memory by another way than through a
/// finished sum. There the last bit can matter: `x / sqrtf(x * x)` must stay 1 for `acosf`. And there a value that is
/// not finite can vanish.
pub(super) fn delicate(values: &Values, looped: &Loop) -> BTreeSet<Value> {
    let (mut pending, mut sources, mut variables) = (Vec::new(), BTreeMap::new(), Vec::<Carried>::new());
    walk(&looped.body, &mut |stmt| match stmt {
        Stmt::Store { value, .. } => pending.push(*value),
        Stmt::If(branch) => sources.extend(branch.merges.iter().map(|own| (own.result, [own.then, own.otherwise]))),
        Stmt::Loop(inner) => variables.extend(&inner.carried),
        _ => {}
    });
    sources.extend(variables.iter().map(|own| (own.result, [own.initial, own.next])));
    let sums: Vec<_> = variables.iter().filter(|own| sums(values, &sources, own.current, own.next)).collect();
    sums.iter().for_each(|own| _ = sources.remove(&own.result));
    sources.extend(variables.iter().map(|own| (own.current, [own.initial, own.next])));
    let used = looped.body.iter().flat_map(Stmt::all_operands).chain(looped.carried.iter().map(|own| own.next));
    pending.extend(values.cone(used).into_iter().filter_map(|value| match *values.op(value) {
        _ if !values.ty(value).is_float() => Some(value),
        Op::Call(..) | Op::Binary(BinOp::Min | BinOp::Max, ..) => Some(value),
        Op::Binary(BinOp::Div, _, divisor) => Some(divisor),
        _ => None,
    }));
    let mut found = BTreeSet::new();
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            pending.extend(values.op(value).operands());
            pending.extend(sources.get(&value).into_iter().flatten());
        }
    }
    found
}

/// Whether `next` is `current` with terms added, if need be by way of leaves that have `sources`.
fn sums(values: &Values, sources: &BTreeMap<Value, [Value; 2]>, current: Value, next: Value) -> bool {
    let (mut pending, mut seen) = (vec![next], BTreeSet::new());
    while let Some(value) = pending.pop() {
        match *values.op(value) {
            _ if !seen.insert(value) => {}
            Op::Binary(BinOp::Add | BinOp::Sub, a, b) if [a, b].contains(&current) => return true,
            Op::Binary(BinOp::Add | BinOp::Sub, a, b) | Op::Select(_, a, b) => pending.extend([a, b]),
            _ => pending.extend(sources.get(&value).into_iter().flatten()),
        }
    }
    false
}

/// The terms of `a * a + b * b + ... + c` with the constant first, if it is positive. None is negative, so their
/// order matters little.
fn softened(values: &Values, square: Value) -> Option<Vec<Value>> {
    let (mut pending, mut terms) = (vec![square], Vec::new());
    while let Some(value) = pending.pop() {
        match *values.op(value) {
            _ if terms.len() > MOST_TERMS => return None,
            Op::Binary(BinOp::Add, a, b) => pending.extend([b, a]),
            Op::Binary(BinOp::Mul, a, b) if a == b => terms.push(value),
            _ if values.constant_of(value)?.as_f64() > 0.0 => terms.insert(0, value),
            _ => return None,
        }
    }
    values.constant_of(terms[0]).map(|_| terms)
}

impl Body<'_, '_> {
    /// Whether `inner` has refined roots, and trips that may be run again.
    pub fn may_hope(&self, inner: &Loop) -> bool {
        inner.body.iter().all(|stmt| matches!(stmt, Stmt::Load { .. })) && !self.around_squares(inner).0.is_empty()
    }

    /// The squares under the refined roots of a trip, and all that it computes besides.
    fn around_squares(&self, inner: &Loop) -> (BTreeSet<Value>, BTreeSet<Value>) {
        let (values, leaves) = (&self.lanes.printer.values, inner.inner_leaves());
        let mut pending: Vec<Value> = inner.carried.iter().map(|carried| carried.next).collect();
        let (mut squares, mut rest) = (BTreeSet::new(), BTreeSet::new());
        while let Some(value) = pending.pop() {
            if !values.depends_on(value, &leaves) || !rest.insert(value) {
                continue;
            }
            match self.lanes.refined_root(value) {
                Some([dividend, square]) => {
                    squares.insert(square);
                    pending.push(dividend);
                }
                None => pending.extend(values.op(value).operands()),
            }
        }
        (squares, rest)
    }

    /// The squares that get a loop of their own. A core holds too few waiting instructions to overlap the long chains
    /// from load to sum; in halves it can. That pays if nothing is then computed twice, and the divider has no part.
    fn squares_ahead(&self, inner: &Loop) -> Vec<Value> {
        let (values, (squares, rest)) = (&self.lanes.printer.values, self.around_squares(inner));
        let is_apart = |value: Value| match values.op(value) {
            Op::Leaf => inner.carried.iter().all(|own| own.current != value) && !squares.contains(&value),
            Op::Call(..) | Op::Binary(BinOp::Div, ..) => !values.depends_on(value, &inner.inner_leaves()),
            _ => !(rest.contains(&value) && self.lanes.varying.has(value)),
        };
        let fits = squares.len() <= MOST_AHEAD && self.lanes.count <= MOST_LANES_AHEAD;
        // That loop repeats the loads, and has none of the variables.
        let variables = inner.carried.iter().map(|own| own.current).collect();
        let loads_stand_alone = values.leaves(inner.body.iter().flat_map(Stmt::operands)).is_disjoint(&variables);
        let pays = fits && loads_stand_alone && values.cone(squares.iter().copied()).into_iter().all(is_apart);
        squares.into_iter().filter(|_| pays).collect()
    }

    /// The quotient that `sum` adds in each trip, if nothing else in `inner` sees either of them.
    fn whole_term(&self, inner: &Loop, sum: &Carried) -> Option<Value> {
        let values = &self.lanes.printer.values;
        let term = match *values.op(sum.next) {
            Op::Binary(BinOp::Add | BinOp::Sub, own, term) | Op::Binary(BinOp::Add, term, own)
                if own == sum.current =>
            {
                term
            }
            _ => return None,
        };
        let others = inner.carried.iter().filter(|own| own.current != sum.current).map(|own| own.next);
        let seen =
            values.cone(others.chain(self.lanes.refined_root(term)?).chain(inner.body.iter().flat_map(Stmt::operands)));
        (!seen.contains(&term) && !seen.contains(&sum.current) && values.depends_on(term, &inner.inner_leaves()))
            .then_some(term)
    }

    fn regrouped(&self, inner: &Loop) -> BTreeMap<Value, Vec<Value>> {
        let (values, (squares, rest)) = (&self.lanes.printer.values, self.around_squares(inner));
        let is_only_rooted =
            |&square: &Value| !values.op(square).operands().iter().chain([&square]).any(|own| rest.contains(own));
        squares
            .into_iter()
            .filter(is_only_rooted)
            .filter_map(|square| Some((square, softened(values, square)?)))
            .collect()
    }

    /// `inner` in stretches. Each runs without the roots' checks, and again with them if a sum is then not finite.
    pub fn hopeful(&mut self, inner: &Loop, bound: Value, variables: &[(Value, String)], active: Active) {
        let [start, bound] = [inner.start, bound].map(|end| self.lanes.printer.value(end));
        let [first, end, index, saved, ahead] =
            ["first", "end", "at", "saved", "squares"].map(|hint| self.lanes.printer.fresh(hint));
        self.lanes.open(format!("for (long long {first} = {start}; {first} < {bound}; {first} += {STRETCH})"));
        let printer = &mut *self.lanes.printer;
        printer.line(format!("const long long {end} = {bound} - {first} < {STRETCH} ? {bound} : {first} + {STRETCH};"));
        printer.bind(inner.index, index.clone());
        variables.iter().for_each(|(_, own)| printer.line(format!("const __typeof__({own}) {saved}_{own} = {own};")));
        let head = format!("for (long long {index} = {first}; {index} < {end}; {index}++)");
        let place = |(at, square)| (square, format!("{ahead}[{index} - {first}][{at}]"));
        let squares: Vec<(Value, String)> = self.squares_ahead(inner).into_iter().enumerate().map(place).collect();
        if !squares.is_empty() {
            let ty = self.lanes.ty(Type::F32);
            self.lanes.printer.line(format!("{ty} {ahead}[{STRETCH}][{}];", squares.len()));
            self.lanes.open(&head);
            self.scoped(&inner.body, active, &squares, squares.iter().map(|own| own.0));
            self.lanes.close();
        }
        let sums = inner.carried.iter().zip(variables);
        let doubled: BTreeMap<Value, &String> =
            sums.filter_map(|(sum, (_, own))| Some((self.whole_term(inner, sum)?, own))).collect();
        doubled.values().for_each(|own| self.lanes.printer.line(format!("{own} += {own};")));
        self.lanes.open(&head);
        squares.iter().for_each(|(square, place)| _ = self.lanes.define(*square, place));
        self.lanes.hope = Some(Hope { doubled: doubled.keys().copied().collect(), regrouped: self.regrouped(inner) });
        self.inner_trip(inner, variables, active);
        self.lanes.hope = None;
        self.lanes.close();
        let mut tests = self.not_finite(inner, variables);
        tests.extend(doubled.values().map(|own| self.halve(own)));
        let failed = format!("{}_bits({})", self.lanes.ty(Type::Bool), tests.join(" | "));
        self.lanes.open(format!("if (__builtin_expect({failed}, 0))"));
        variables.iter().for_each(|(_, own)| self.lanes.printer.line(format!("{own} = {saved}_{own};")));
        self.lanes.open(&head);
        self.inner_trip(inner, variables, active);
        self.lanes.close();
        self.lanes.close();
        self.lanes.close();
    }

    /// The C that tests those of the `variables` which refined roots can reach.
    fn not_finite(&mut self, inner: &Loop, variables: &[(Value, String)]) -> Vec<String> {
        let mut tests = Vec::new();
        for (carried, (_, own)) in inner.carried.iter().zip(variables) {
            if self.lanes.varying.has(carried.result) && !self.lanes.delicate.contains(&carried.next) {
                let ty = self.lanes.printer.values.ty(carried.result);
                tests.push(self.lanes.test(ty, &format!("{own} - {own} != 0")));
            }
        }
        tests
    }

    /// Undoes the doubling of `sum`. The test tells where that rounds, as it can a subnormal, or is not finite.
    fn halve(&mut self, sum: &str) -> String {
        let twice = self.lanes.declare(Type::F32, "twice", sum);
        self.lanes.printer.line(format!("{sum} *= 0.5f;"));
        self.lanes.test(Type::F32, &format!("{sum} + {sum} - {twice} != 0"))
    }
}
