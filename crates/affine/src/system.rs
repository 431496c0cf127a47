//! IR values and conditions as affine constraints. `min`, `max`, selects, `/` and `%` become choices between pieces.

use crate::feasible::{is_possible, shadows};
use crate::{Formula, Frame, Linear, Poly};
use loopmill_ir::{BinOp, Cmp, Known, Op, Type, UnOp, Value, Values};
use std::collections::{BTreeSet, HashMap};

/// Values nested deeper than this, or met after so many variables, are taken as unknown.
const DEEPEST: usize = 24;
const MOST_VARIABLES: usize = 96;

/// Which of two executions of some code a value is taken from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Instance {
    First,
    Second,
}

/// A set of facts, against which questions are asked.
pub struct System<'a> {
    values: &'a Values,
    known: &'a Known,
    private: Option<&'a BTreeSet<Value>>,
    terms: HashMap<(Vec<Value>, Instance), Linear>,
    conditions: usize,
    variables: usize,
    facts: Vec<Formula>,
}

impl<'a> System<'a> {
    /// Leaves in `known` stand for their values; all others are symbols.
    pub fn new(values: &'a Values, known: &'a Known) -> Self {
        Self { values, known, private: None, terms: HashMap::new(), conditions: 0, variables: 0, facts: Vec::new() }
    }

    /// For two instances, which have their own `private` leaves and share the rest.
    pub fn of_pair(values: &'a Values, known: &'a Known, private: &'a BTreeSet<Value>) -> Self {
        Self { private: Some(private), ..Self::new(values, known) }
    }

    /// For one statement inside `scope`.
    pub fn within(values: &'a Values, known: &'a Known, scope: &[Frame]) -> Self {
        let mut system = Self::new(values, known);
        system.enter(scope, Instance::First);
        system
    }

    pub fn enter(&mut self, scope: &[Frame], instance: Instance) {
        for frame in scope {
            let fact = match *frame {
                Frame::Loop { index, start, bound } => {
                    let (index, start) = (self.term_of(index, instance), self.term_of(start, instance));
                    bound.map_or(index.at_least(&start), |bound| index.inside(&start, &self.term_of(bound, instance)))
                }
                Frame::Cond { cond, holds } => self.condition(cond, holds, instance, 0),
            };
            self.assume(fact);
        }
    }

    pub fn assume(&mut self, fact: Formula) {
        self.facts.push(fact);
    }

    /// Adds what is known of the products met so far of `index` and a factor that both instances share: they differ
    /// by at least that factor. This keeps blocks of any size apart.
    pub fn space_multiples(&mut self, index: Value) {
        let mut products: Vec<Vec<Value>> =
            self.terms.keys().filter(|(_, instance)| *instance == Instance::Second).map(|key| key.0.clone()).collect();
        products.sort();
        for product in products {
            let factor: Vec<Value> = product.iter().copied().filter(|&atom| atom != index).collect();
            if factor.is_empty() || factor.len() + 1 != product.len() || self.is_private(&factor) {
                continue;
            }
            let (factor, zero) = (self.product(factor, Instance::First, 0), Linear::constant(0));
            let [first, second] = [Instance::First, Instance::Second]
                .map(|instance| (self.term_of(index, instance), self.product(product.clone(), instance, 0)));
            let ordered = |low: &(Linear, Linear), high: &(Linear, Linear)| {
                Formula::All(vec![low.0.less_than(&high.0), (&high.1 - &low.1).at_least(&factor)])
            };
            let (rising, falling) = (ordered(&first, &second), ordered(&second, &first));
            self.assume(Formula::Any(vec![factor.less_than(&zero), first.0.equals(&second.0), rising, falling]));
        }
    }

    pub fn allows(&self, question: &Formula) -> bool {
        is_possible(self.facts.iter().chain([question]), self.variables)
    }

    pub(crate) fn values(&self) -> &'a Values {
        self.values
    }

    /// The cases in which `question` may hold: in each, some polynomials of the `given` leaves are not negative.
    pub(crate) fn shadows(&self, question: &Formula, given: &Known) -> Option<Vec<Vec<Poly>>> {
        let mut products = vec![None; self.variables + 1];
        products[0] = Some(Vec::new());
        for ((atoms, _), variable) in &self.terms {
            if atoms.iter().all(|&atom| self.values.evaluate(atom, given).is_some()) {
                products[variable.last_variable()] = Some(atoms.clone());
            }
        }
        let kept: Vec<bool> = products.iter().map(Option::is_some).collect();
        let poly = |row: Vec<i128>| {
            let terms = products.iter().zip(row).filter_map(|(atoms, times)| Some(Poly::term(atoms.clone()?, times)));
            terms.fold(Poly::default(), |sum, term| sum + term)
        };
        let cases = shadows(self.facts.iter().chain([question]), &kept)?;
        Some(cases.into_iter().map(|rows| rows.into_iter().map(poly).collect()).collect())
    }

    /// Whether the `Bool` `cond` is sure to equal `outcome`.
    pub fn proves(&mut self, cond: Value, outcome: bool) -> bool {
        let otherwise = self.condition(cond, !outcome, Instance::First, 0);
        !self.allows(&otherwise)
    }

    /// What follows where `cond` fails.
    pub fn failure(&mut self, cond: Value) -> Formula {
        self.condition(cond, false, Instance::First, 0)
    }

    /// Whether `0 <= subscript < extent` is sure.
    pub fn proves_index(&mut self, subscript: &Poly, extent: &Poly) -> bool {
        let (subscript, extent) = (self.poly(subscript), self.poly(extent));
        !self.allows(&subscript.outside(&Linear::constant(0), &extent))
    }

    pub fn term(&mut self, value: Value) -> Linear {
        self.term_of(value, Instance::First)
    }

    pub fn poly(&mut self, poly: &Poly) -> Linear {
        self.sum(poly, Instance::First, 0)
    }

    pub fn term_of(&mut self, value: Value, instance: Instance) -> Linear {
        self.sum(&Poly::of(self.values, value), instance, 0)
    }

    fn sum(&mut self, poly: &Poly, instance: Instance, depth: usize) -> Linear {
        let mut sum = Linear::default();
        for (atoms, mut coefficient) in poly.terms() {
            let mut symbols = Vec::new();
            for &atom in atoms {
                match self.values.evaluate(atom, self.known).and_then(|scalar| scalar.as_int()) {
                    Some(value) => coefficient = coefficient.saturating_mul(value),
                    None => symbols.push(atom),
                }
            }
            sum = &sum + &self.product(symbols, instance, depth).times(coefficient);
        }
        sum
    }

    fn product(&mut self, atoms: Vec<Value>, instance: Instance, depth: usize) -> Linear {
        if atoms.is_empty() {
            return Linear::constant(1);
        }
        let instance = if self.is_private(&atoms) { instance } else { Instance::First };
        let key = (atoms, instance);
        if let Some(variable) = self.terms.get(&key) {
            return variable.clone();
        }
        let variable = self.variable();
        if let [atom] = key.0[..] {
            let (ty, zero) = (self.values.ty(atom), Linear::constant(0));
            if ty.bytes() < 4 {
                self.assume(variable.inside(&zero.plus(ty.limits().0), &zero.plus(ty.limits().1 + 1)));
            } else if !ty.is_signed_int() {
                self.assume(variable.at_least(&zero));
            }
            if depth < DEEPEST && self.variables < MOST_VARIABLES {
                let definition = self.define(atom, &variable, instance, depth + 1);
                self.assume(definition);
            }
        }
        self.terms.insert(key, variable.clone());
        variable
    }

    fn is_private(&self, atoms: &[Value]) -> bool {
        self.private.is_some_and(|leaves| atoms.iter().any(|&atom| self.values.depends_on(atom, leaves)))
    }

    fn variable(&mut self) -> Linear {
        self.variables += 1;
        Linear::variable(self.variables)
    }

    /// What is known of `atom`, whose variable is `result`.
    fn define(&mut self, atom: Value, result: &Linear, instance: Instance, depth: usize) -> Formula {
        let values = self.values;
        let mut term = |value| self.sum(&Poly::of(values, value), instance, depth);
        let (cond, a, b) = match *values.op(atom) {
            _ if values.ty(atom) == Type::Bool => (atom, Linear::constant(1), Linear::constant(0)),
            Op::Select(cond, a, b) => (cond, term(a), term(b)),
            Op::Within(index, _) => return result.equals(&term(index)),
            Op::Binary(op @ (BinOp::Min | BinOp::Max | BinOp::Div | BinOp::Rem | BinOp::And | BinOp::Shr), a, b) => {
                let (a, b) = (term(a), term(b));
                return self.define_binary(op, &a, &b, result);
            }
            _ => return Formula::TRUE,
        };
        let mut piece =
            |holds, value| Formula::All(vec![self.condition(cond, holds, instance, depth), result.equals(value)]);
        Formula::Any(vec![piece(true, &a), piece(false, &b)])
    }

    fn define_binary(&mut self, op: BinOp, a: &Linear, b: &Linear, result: &Linear) -> Formula {
        use Formula::{All, Any};
        let zero = Linear::constant(0);
        let either = Any(vec![result.equals(a), result.equals(b)]);
        match (op, b.as_constant()) {
            (BinOp::Min, _) => All(vec![a.at_least(result), b.at_least(result), either]),
            (BinOp::Max, _) => All(vec![result.at_least(a), result.at_least(b), either]),
            (BinOp::Shr, Some(count @ 0..32)) => {
                (a - &result.times(1 << count)).inside(&zero, &zero.plus(1_i64 << count))
            }
            (BinOp::And, Some(mask @ 0..)) if (mask + 1) & mask == 0 => {
                let multiple = self.variable().times(mask + 1);
                All(vec![result.inside(&zero, &b.plus(1)), a.equals(&(&multiple + result))])
            }
            (BinOp::And, _) => Any(vec![b.less_than(&zero), result.inside(&zero, &b.plus(1))]),
            (BinOp::Div | BinOp::Rem, Some(divisor @ 1..)) => {
                let other = self.variable();
                let (quotient, remainder) = if op == BinOp::Div { (result, &other) } else { (&other, result) };
                let signs = Any(vec![
                    All(vec![a.at_least(&zero), remainder.at_least(&zero)]),
                    All(vec![a.less_than(&zero), zero.at_least(remainder)]),
                ]);
                All(vec![a.equals(&(&quotient.times(divisor) + remainder)), remainder.inside(&(-b).plus(1), b), signs])
            }
            // A periodic edge keeps within a few periods, and there the remainder is affine.
            (BinOp::Rem, None) => {
                let mut pieces: Vec<Formula> = (0..3)
                    .map(|laps| All(vec![result.inside(&zero, b), a.equals(&(&b.times(laps) + result))]))
                    .collect();
                pieces.push(All(vec![result.inside(&zero, b), a.at_least(&b.times(3))]));
                pieces.push(All(vec![a.inside(&(-b).plus(1), &zero), result.equals(a)]));
                pieces.push(All(vec![(-b).at_least(a), result.inside(&(-b).plus(1), &zero.plus(1))]));
                pieces.push(zero.at_least(b));
                Any(pieces)
            }
            _ => Formula::TRUE,
        }
    }

    /// What follows from `cond` being `holds`.
    fn condition(&mut self, cond: Value, holds: bool, instance: Instance, depth: usize) -> Formula {
        let values = self.values;
        self.conditions += 1;
        if depth > DEEPEST || self.conditions > 8 * MOST_VARIABLES {
            return Formula::TRUE;
        }
        match *values.op(cond) {
            Op::Const(scalar) if scalar.is_true() != holds => Formula::Any(Vec::new()),
            Op::Unary(UnOp::Not, inner) => self.condition(inner, !holds, instance, depth + 1),
            Op::Binary(op @ (BinOp::And | BinOp::Or), a, b) => {
                let parts = [a, b].map(|part| self.condition(part, holds, instance, depth + 1)).into();
                if (op == BinOp::And) == holds { Formula::All(parts) } else { Formula::Any(parts) }
            }
            Op::Compare(cmp, a, b) if values.ty(a).is_int() => {
                let [a, b] = [a, b].map(|side| self.sum(&Poly::of(values, side), instance, depth + 1));
                match (cmp, holds) {
                    (Cmp::Lt, true) => a.less_than(&b),
                    (Cmp::Lt, false) => a.at_least(&b),
                    (Cmp::Le, true) => b.at_least(&a),
                    (Cmp::Le, false) => b.less_than(&a),
                    (Cmp::Eq, true) | (Cmp::Ne, false) => a.equals(&b),
                    (Cmp::Eq, false) | (Cmp::Ne, true) => a.differs_from(&b),
                }
            }
            _ => Formula::TRUE,
        }
    }
}
