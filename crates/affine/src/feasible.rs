//! Whether affine constraints have an integer solution: equalities are solved exactly, then Fourier-Motzkin
//! elimination with integer tightening (Pugh's Omega test, 1991, without its dark shadow). Choices are searched.

use std::collections::HashMap;
use std::ops::{Add, Neg, Sub};

/// Past these limits the answer is "possible".
const MOST_ROWS: usize = 300;
const MOST_CASES: usize = 600;
const LARGEST_ENTRY: i128 = 1 << 62;

/// A constant, then the coefficients of variables 1, 2 and so on; missing ones are 0.
#[derive(Clone, Debug, Default)]
pub struct Linear(Vec<i128>);

impl Linear {
    pub fn constant(value: impl Into<i128>) -> Self {
        Self(vec![value.into()])
    }

    pub(crate) fn variable(number: usize) -> Self {
        Self((0..=number).map(|at| (at == number).into()).collect())
    }

    pub(crate) fn last_variable(&self) -> usize {
        self.0.len() - 1
    }

    pub fn times(&self, factor: i128) -> Self {
        Self(self.0.iter().map(|entry| entry.saturating_mul(factor)).collect())
    }

    pub fn plus(&self, constant: impl Into<i128>) -> Self {
        self + &Self::constant(constant)
    }

    pub fn at_least(&self, other: &Self) -> Formula {
        Formula::NotNegative(self - other)
    }

    pub fn less_than(&self, other: &Self) -> Formula {
        Formula::NotNegative((other - self).plus(-1))
    }

    pub fn equals(&self, other: &Self) -> Formula {
        Formula::Zero(self - other)
    }

    pub fn differs_from(&self, other: &Self) -> Formula {
        Formula::Any(vec![self.less_than(other), other.less_than(self)])
    }

    /// `lo <= self < hi`.
    pub fn inside(&self, lo: &Self, hi: &Self) -> Formula {
        Formula::All(vec![self.at_least(lo), self.less_than(hi)])
    }

    pub fn outside(&self, lo: &Self, hi: &Self) -> Formula {
        Formula::Any(vec![self.less_than(lo), self.at_least(hi)])
    }

    pub(crate) fn as_constant(&self) -> Option<i128> {
        self.0.iter().skip(1).all(|&entry| entry == 0).then(|| self.entry(0))
    }

    fn entry(&self, at: usize) -> i128 {
        self.0.get(at).copied().unwrap_or(0)
    }
}

impl Add for &Linear {
    type Output = Linear;

    fn add(self, other: Self) -> Linear {
        Linear((0..self.0.len().max(other.0.len())).map(|at| self.entry(at).saturating_add(other.entry(at))).collect())
    }
}

impl Neg for &Linear {
    type Output = Linear;

    fn neg(self) -> Linear {
        self.times(-1)
    }
}

impl Sub for &Linear {
    type Output = Linear;

    fn sub(self, other: Self) -> Linear {
        self.add(&other.neg())
    }
}

#[derive(Clone, Debug)]
pub enum Formula {
    NotNegative(Linear),
    Zero(Linear),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

impl Formula {
    pub const TRUE: Self = Self::All(Vec::new());
}

type Row = Vec<i128>;

/// Constraints that all hold, and choices that are still open.
#[derive(Clone, Default)]
struct Case<'a> {
    zero: Vec<Row>,
    not_negative: Vec<Row>,
    choices: Vec<&'a [Formula]>,
}

impl<'a> Case<'a> {
    fn add(&mut self, formula: &'a Formula, width: usize) {
        let row = |linear: &Linear| (0..width).map(|at| linear.entry(at)).collect();
        match formula {
            Formula::NotNegative(linear) => self.not_negative.push(row(linear)),
            Formula::Zero(linear) => self.zero.push(row(linear)),
            Formula::All(parts) => parts.iter().for_each(|part| self.add(part, width)),
            Formula::Any(options) => self.choices.push(options),
        }
    }

    fn search(mut self, width: usize, budget: &mut usize) -> bool {
        let Some(left) = budget.checked_sub(1) else { return true };
        *budget = left;
        if !may_be_solved(self.zero.clone(), self.not_negative.clone()) {
            return false;
        }
        let Some(options) = self.choices.pop() else { return true };
        options.iter().any(|option| {
            let mut case = self.clone();
            case.add(option, width);
            case.search(width, budget)
        })
    }

    fn cast_shadows(mut self, kept: &[bool], budget: &mut usize, found: &mut Vec<Vec<Row>>) -> Option<()> {
        *budget = budget.checked_sub(1)?;
        if !may_be_solved(self.zero.clone(), self.not_negative.clone()) {
            return Some(());
        }
        let Some(options) = self.choices.pop() else {
            found.extend(shadow(self.zero, self.not_negative, kept));
            return Some(());
        };
        options.iter().try_for_each(|option| {
            let mut case = self.clone();
            case.add(option, kept.len());
            case.cast_shadows(kept, budget, found)
        })
    }
}

/// Whether `formulas` may all hold. The choices of later formulas are tried first.
pub(crate) fn is_possible<'a>(formulas: impl IntoIterator<Item = &'a Formula>, variables: usize) -> bool {
    let mut case = Case::default();
    formulas.into_iter().for_each(|formula| case.add(formula, variables + 1));
    case.search(variables + 1, &mut { MOST_CASES })
}

/// For each case in which `formulas` may hold, rows of the `kept` variables that are then not negative.
pub(crate) fn shadows<'a>(formulas: impl IntoIterator<Item = &'a Formula>, kept: &[bool]) -> Option<Vec<Vec<Row>>> {
    let (mut case, mut found) = (Case::default(), Vec::new());
    formulas.into_iter().for_each(|formula| case.add(formula, kept.len()));
    case.cast_shadows(kept, &mut { MOST_CASES }, &mut found).map(|()| found)
}

/// `None` if there is no solution.
fn shadow(mut zero: Vec<Row>, mut rows: Vec<Row>, kept: &[bool]) -> Option<Vec<Row>> {
    loop {
        zero.retain(is_small);
        rows.retain(is_small);
        if let Some(equality) = zero.pop() {
            match (1..kept.len()).find(|&at| !kept[at] && equality[at].abs() == 1) {
                Some(pivot) => zero.iter_mut().chain(&mut rows).for_each(|row| {
                    let factor = row[pivot] * equality[pivot];
                    row.iter_mut().zip(&equality).for_each(|(entry, own)| *entry -= factor * own);
                }),
                None => rows.extend([equality.iter().map(|entry| -entry).collect(), equality]),
            }
            continue;
        }
        rows = tighten(rows, &mut Vec::new())?;
        let is_kept = |row: &Row| row.iter().zip(kept).all(|(&entry, &kept)| kept || entry == 0);
        if rows.len() > MOST_ROWS || rows.iter().all(is_kept) {
            rows.retain(is_kept);
            return Some(rows);
        }
        rows = eliminate_one(rows, |at| !kept[at]);
    }
}

/// A row with huge entries could overflow. Forgetting a constraint is always safe.
fn is_small(row: &Row) -> bool {
    row.iter().all(|entry| entry.unsigned_abs() < LARGEST_ENTRY as u128)
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

fn common_divisor(row: &[i128]) -> i128 {
    row[1..].iter().fold(0, |divisor, &entry| if divisor == 1 || entry == 0 { divisor } else { gcd(divisor, entry) })
}

fn may_be_solved(mut zero: Vec<Row>, mut not_negative: Vec<Row>) -> bool {
    loop {
        zero.retain(is_small);
        not_negative.retain(is_small);
        if let Some(equality) = zero.pop() {
            if !reduce_equality(equality, &mut zero, &mut not_negative) {
                return false;
            }
            continue;
        }
        let Some(tight) = tighten(not_negative, &mut zero) else { return false };
        not_negative = tight;
        if zero.is_empty() {
            if not_negative.is_empty() || not_negative.len() > MOST_ROWS {
                return true;
            }
            not_negative = eliminate_one(not_negative, |_| true);
        }
    }
}

/// Solves `equality` for a variable, or takes one step of Euclid's algorithm on it. False if it has no solution.
fn reduce_equality(mut equality: Row, zero: &mut Vec<Row>, not_negative: &mut [Row]) -> bool {
    let divisor = common_divisor(&equality);
    if divisor == 0 || equality[0] % divisor != 0 {
        return divisor == 0 && equality[0] == 0;
    }
    equality.iter_mut().for_each(|entry| *entry /= divisor);
    let used = (1..equality.len()).filter(|&at| equality[at] != 0);
    let Some(pivot) = used.min_by_key(|&at| equality[at].abs()) else { return true };
    // Substituting x := x - sum(quotient * other) maps integer points onto integer points.
    let mut quotients: Row = equality.iter().map(|entry| entry.div_euclid(equality[pivot])).collect();
    if equality[pivot].abs() != 1 {
        quotients[pivot] = 0;
        zero.push(equality);
    }
    for row in zero.iter_mut().chain(not_negative) {
        let factor = row[pivot];
        if factor != 0 {
            row.iter_mut().zip(&quotients).for_each(|(entry, quotient)| *entry -= factor * quotient);
        }
    }
    true
}

/// Divides each row by its common divisor and keeps the strongest of each direction. Opposite rows that meet are
/// added to `zero`. `None` if the rows contradict each other.
fn tighten(rows: Vec<Row>, zero: &mut Vec<Row>) -> Option<Vec<Row>> {
    let mut tight: Vec<Row> = Vec::new();
    let mut place: HashMap<Row, usize> = HashMap::new();
    for mut row in rows {
        match common_divisor(&row) {
            0 if row[0] < 0 => return None,
            0 => continue,
            1 => {}
            divisor => row.iter_mut().for_each(|entry| *entry = entry.div_euclid(divisor)),
        }
        let at = *place.entry(row[1..].to_vec()).or_insert(tight.len());
        match tight.get_mut(at) {
            Some(other) => other[0] = other[0].min(row[0]),
            None => tight.push(row),
        }
    }
    for (at, row) in tight.iter().enumerate() {
        let opposite: Row = row[1..].iter().map(|entry| -entry).collect();
        match place.get(&opposite).filter(|&&other| other > at).map(|&other| row[0] + tight[other][0]) {
            Some(..0) => return None,
            Some(0) => zero.push(row.clone()),
            _ => {}
        }
    }
    Some(tight)
}

/// Projects out the variable for which that adds the fewest rows, preferring those where it is exact.
fn eliminate_one(rows: Vec<Row>, may_go: impl Fn(usize) -> bool) -> Vec<Row> {
    let cost = |at: usize| {
        let count = |test: fn(i128) -> bool| rows.iter().filter(|row| test(row[at])).count();
        let (lower, upper) = (count(|entry| entry > 0), count(|entry| entry < 0));
        let inexact = count(|entry| entry > 1) > 0 && count(|entry| entry < -1) > 0;
        (lower + upper > 0).then_some((inexact, lower * upper, at))
    };
    let Some((_, _, at)) = (1..rows[0].len()).filter(|&at| may_go(at)).filter_map(cost).min() else {
        return Vec::new();
    };
    let (bounds, mut kept): (Vec<Row>, Vec<Row>) = rows.into_iter().partition(|row| row[at] != 0);
    for lower in bounds.iter().filter(|row| row[at] > 0) {
        for upper in bounds.iter().filter(|row| row[at] < 0) {
            kept.push(lower.iter().zip(upper).map(|(l, u)| l * -upper[at] + u * lower[at]).collect());
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(formula: &Formula, point: &[i128]) -> bool {
        let at = |linear: &Linear| linear.0.iter().zip(point).map(|(a, b)| a * b).sum::<i128>();
        match formula {
            Formula::NotNegative(linear) => at(linear) >= 0,
            Formula::Zero(linear) => at(linear) == 0,
            Formula::All(parts) => parts.iter().all(|part| holds(part, point)),
            Formula::Any(parts) => parts.iter().any(|part| holds(part, point)),
        }
    }

    #[test]
    fn never_denies_a_solution_and_refutes_nearly_all_others() {
        let mut state = 7_u64;
        let mut random = |span: i128| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            i128::from(state >> 33) % (2 * span + 1) - span
        };
        let (mut empty, mut refuted) = (0, 0);
        for _ in 0..1500 {
            let mut linear = || Linear(vec![random(9), random(3), random(3), random(3)]);
            let mut formulas = vec![
                Formula::Zero(linear()),
                Formula::NotNegative(linear()),
                Formula::NotNegative(linear()),
                Formula::Any(vec![Formula::Zero(linear()), Formula::NotNegative(linear())]),
            ];
            formulas.extend((1..=3).map(|at| Linear::variable(at).inside(&Linear::constant(0), &Linear::constant(5))));
            let solved = (0..125).any(|at| formulas.iter().all(|f| holds(f, &[1, at % 5, at / 5 % 5, at / 25])));
            let possible = is_possible(&formulas, 3);
            assert!(possible || !solved, "{formulas:?} has a solution");
            empty += usize::from(!solved);
            refuted += usize::from(!possible);
        }
        assert!(refuted * 100 >= empty * 95, "refuted {refuted} of {empty}");
    }

    #[test]
    fn parity_is_seen() {
        let (x, y) = (Linear::variable(1), Linear::variable(2));
        assert!(!is_possible(&[x.times(2).equals(&y.times(4).plus(1))], 2));
        assert!(is_possible(&[x.times(3).equals(&y.times(5).plus(1))], 2));
    }
}
