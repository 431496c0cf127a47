//! What the scalars must keep for a proof to hold at other sizes than the known ones.

use crate::Poly;
use loopmill_ir::{BinOp, Cmp, Math, Op, Scalar, Type, Value, Values};

/// While its terms add up to less than this, a polynomial is exact in doubles.
pub(crate) const MODERATE: i128 = 1 << 52;

/// All of its clauses hold. A clause holds if one of its polynomials is not negative.
#[derive(Clone, Debug, Default)]
pub struct Conditions(Vec<Vec<Poly>>);

impl Conditions {
    pub(crate) fn of_clause(clause: Vec<Poly>) -> Self {
        Self(vec![clause])
    }

    pub(crate) fn clauses(&self) -> impl Iterator<Item = &Vec<Poly>> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Both, without the clauses that others imply.
    pub fn and(mut self, others: Self) -> Self {
        let implies =
            |strong: &[Poly], weak: &[Poly]| strong.iter().all(|own| weak.iter().any(|other| is_at_least(other, own)));
        for clause in others.0 {
            if !self.0.iter().any(|own| implies(own, &clause)) {
                self.0.retain(|own| !implies(&clause, own));
                self.0.push(clause);
            }
        }
        self
    }

    /// Each clause as a `Bool`, and in words.
    pub fn tests(&self, values: &mut Values) -> Vec<(Value, String)> {
        let test = |clause: &Vec<Poly>| {
            let holds = clause.iter().fold(values.bool(false), |any, slack| {
                let own = is_not_negative(values, slack);
                values.binary(BinOp::Or, any, own)
            });
            (holds, clause.iter().map(|slack| words(values, slack)).collect::<Vec<_>>().join(" or "))
        };
        self.0.iter().map(test).collect()
    }
}

impl FromIterator<Self> for Conditions {
    fn from_iter<I: IntoIterator<Item = Self>>(all: I) -> Self {
        all.into_iter().fold(Self::default(), Self::and)
    }
}

fn is_at_least(a: &Poly, b: &Poly) -> bool {
    let gap = a.clone() - b.clone();
    gap.atoms().next().is_none() && gap.constant_term() >= 0
}

/// False also where the scalars are too large to tell.
fn is_not_negative(values: &mut Values, slack: &Poly) -> Value {
    let is_small = |(atoms, coefficient): (&[Value], i128)| match *atoms {
        [] => coefficient.abs() < MODERATE,
        [atom] => values.ty(atom).bytes() <= 4 && coefficient.abs() < 1 << 20,
        _ => false,
    };
    if slack.terms().all(is_small) {
        let (zero, slack) = (values.index(0), slack.value(values));
        return values.compare(Cmp::Le, zero, slack);
    }
    let [zero, limit] = [0, MODERATE].map(|number| double(values, number));
    let (mut sum, mut size) = (double(values, slack.constant_term()), zero);
    for (atoms, coefficient) in slack.terms().filter(|(atoms, _)| !atoms.is_empty()) {
        let term = atoms.iter().fold(double(values, coefficient), |product, &atom| {
            let factor = values.cast(atom, Type::F64);
            values.binary(BinOp::Mul, product, factor)
        });
        let own = values.call(Math::Fabs, vec![term]);
        (sum, size) = (values.binary(BinOp::Add, sum, term), values.binary(BinOp::Add, size, own));
    }
    let (holds, is_exact) = (values.compare(Cmp::Le, zero, sum), values.compare(Cmp::Lt, size, limit));
    values.binary(BinOp::And, holds, is_exact)
}

fn double(values: &mut Values, number: i128) -> Value {
    values.constant(Scalar::float(Type::F64, number as f64))
}

/// `n - m - 1` as `n >= m + 1`.
fn words(values: &Values, slack: &Poly) -> String {
    let (greater, rest) = slack.partition(|atoms, coefficient| !atoms.is_empty() && coefficient > 0);
    match slack.terms().collect::<Vec<_>>()[..] {
        [(&[], -1), (&[test], 1)] if values.ty(test) == Type::Bool => values.c_text(test),
        [(&[test], -1)] if values.ty(test) == Type::Bool => format!("not ({})", values.c_text(test)),
        _ if greater.is_zero() => {
            let (constant, terms) = rest.partition(|atoms, _| atoms.is_empty());
            format!("{} <= {}", sum(values, &-terms), sum(values, &constant))
        }
        _ => format!("{} >= {}", sum(values, &greater), sum(values, &-rest)),
    }
}

fn sum(values: &Values, poly: &Poly) -> String {
    let mut terms: Vec<(&[Value], i128)> = poly.terms().collect();
    terms.sort_by_key(|(atoms, _)| atoms.is_empty());
    let mut text = String::new();
    for (atoms, coefficient) in terms {
        let factor = |&atom: &Value| match values.op(atom) {
            Op::Leaf | Op::Binary(BinOp::Min | BinOp::Max, ..) => values.c_text(atom),
            _ => format!("({})", values.c_text(atom)),
        };
        let number = (atoms.is_empty() || coefficient.abs() != 1).then(|| coefficient.abs().to_string());
        text += match (text.is_empty(), coefficient < 0) {
            (true, false) => "",
            (true, true) => "-",
            (false, false) => " + ",
            (false, true) => " - ",
        };
        text += &number.into_iter().chain(atoms.iter().map(factor)).collect::<Vec<_>>().join(" * ");
    }
    if text.is_empty() { "0".to_owned() } else { text }
}
