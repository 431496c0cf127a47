//! A dense nest with its steps outermost, then its rows and then its columns: the spelling that is a chain with pivots.
//!
//! `for i, j < i { for k < j { a[i][j] -= a[i][k] * a[j][k]; } a[i][j] /= a[j][j]; }` becomes
//! `for k { for i > k { a[i][k] /= a[k][k]; } for i > k, k < j < i { a[i][j] -= a[i][k] * a[j][k]; } }`.
//! It holds at any sizes, and keeps the order of each element's updates.

use super::order::Member;
use super::{COLUMN, Keeping, Limit, Nest, ROW, STEP, attempt};
use crate::graph::pivots;
use loopmill_affine::{Formula, Frame, Linear, Poly, Sizes, System};
use loopmill_ir::{BinOp, Block, Cmp, End, If, Kernel, Known, Loop, Rewriter, Span, Stmt, Value, Values};

/// What stands for `looped`, inside `scope`, if it has dense parts and all become chains. May add local arrays.
pub fn stepwise(kernel: &mut Kernel, sizes: &Sizes, looped: &Loop, scope: &[Frame]) -> Option<Block> {
    attempt(kernel, looped, |kernel, in_place| {
        let first_added = kernel.arrays.len();
        let nest = Nest::of(kernel, sizes, looped, scope, Keeping { in_place, at_any_size: true })?;
        let mut block: Block = kernel.array_ids().skip(first_added).map(Stmt::Declare).collect();
        for (members, dense) in nest.groups(&kernel.values)? {
            let mut speller = Speller { values: &mut kernel.values, nest: &nest, span: looped.span };
            block.push(Stmt::Loop(match dense {
                Some((pivoted, members)) => speller.steps(pivoted, &members)?,
                None => nest.only(&mut kernel.values, &members)?,
            }));
        }
        Some(block)
    })
}

/// An assignment at the points where none of its `slacks` is negative.
struct Piece<'a> {
    member: Member<'a>,
    slacks: Vec<Poly>,
}

struct Speller<'a> {
    values: &'a mut Values,
    nest: &'a Nest<'a>,
    span: Span,
}

fn negated(slack: &Poly) -> Poly {
    -slack.clone() - 1.into()
}

impl Speller<'_> {
    fn steps(&mut self, pivoted: [bool; 2], members: &[Member]) -> Option<Loop> {
        let mut pieces = Vec::<Piece>::new();
        for &member in members {
            let steps = member.1.steps(pivoted);
            for (own, step) in member.1.slacks.iter().flat_map(|own| steps.iter().map(move |step| (own, step))) {
                let slacks = own.iter().cloned().chain(step.iter().map(|limit| self.slack(limit)));
                let piece = Piece { member, slacks: slacks.filter(|own| !own.is_zero()).collect() };
                if !self.allows(&piece.slacks, &[]) {
                    continue;
                }
                match pieces.last().and_then(|last| self.joined(pivoted, last, &piece)) {
                    Some(both) => *pieces.last_mut()? = both,
                    None => pieces.push(piece),
                }
            }
        }
        let range = self.range_of_steps(&pieces)?;
        let nests = pieces.iter().map(|piece| self.piece(piece, &range)).collect::<Option<Vec<Block>>>()?;
        let looped = self.over(STEP, &range, nests.concat())?;
        let looped = Rewriter::default().looped(self.values, &looped);
        pivots::of(self.values, &looped).map(|_| looped)
    }

    fn slack(&self, limit: &Limit) -> Poly {
        let terms = self.nest.axes.into_iter().zip(limit.signs);
        terms.fold(limit.rest(self.values), |sum: Poly, (axis, sign)| sum + Poly::atom(axis) * sign.into())
    }

    /// Whether a point can keep all `slacks`, and break one of each of the `broken` lists.
    fn allows(&self, slacks: &[Poly], broken: &[&[Poly]]) -> bool {
        let symbols = Known::default();
        let mut system = System::within(self.values, &symbols, self.nest.scope);
        let mut holds = |slack: &Poly| system.poly(slack).at_least(&Linear::constant(0));
        let mut all: Vec<Formula> = slacks.iter().map(&mut holds).collect();
        all.extend(broken.iter().map(|list| Formula::Any(list.iter().map(|own| holds(&negated(own))).collect())));
        system.allows(&Formula::All(all))
    }

    fn implies(&self, slacks: &[Poly], slack: &Poly) -> bool {
        !self.allows(slacks, &[std::slice::from_ref(slack)])
    }

    fn sign(&self, slack: &Poly, axis: usize) -> i64 {
        slack.linear_in(self.values, self.nest.axes[axis]).and_then(|own| own.0.as_constant()).unwrap_or(0)
    }

    /// Where `slack`, which follows `axis` by 1 or -1, is 0.
    fn edge(&self, slack: &Poly, axis: usize) -> Poly {
        Poly::atom(self.nest.axes[axis]) - slack.clone() * self.sign(slack, axis).into()
    }

    /// The one coordinate along `axis` that `slacks` leave, if they plainly do.
    fn only(&self, slacks: &[Poly], axis: usize) -> Option<Poly> {
        let is_tight = |slack: &&Poly| self.sign(slack, axis) == 1 && slacks.contains(&-(*slack).clone());
        slacks.iter().find(is_tight).map(|slack| self.edge(slack, axis))
    }

    /// What must hold for a coordinate along `axis` to keep `slacks`.
    fn shadows(&self, slacks: &[Poly], axis: usize) -> Vec<Poly> {
        let with = |sign| slacks.iter().filter(move |own| self.sign(own, axis) == sign);
        let sums = with(1).flat_map(|below| with(-1).map(move |above| below.clone() + above.clone()));
        sums.filter(|sum| (0..3).all(|axis| self.sign(sum, axis).abs() <= 1)).collect()
    }

    /// One piece for both, if they do the same, do not depend on each other, and together have no gap. Triangles thus
    /// share their units, and a diagonal those of its triangle.
    fn joined<'p>(&mut self, pivoted: [bool; 2], a: &Piece<'p>, b: &Piece<'p>) -> Option<Piece<'p>> {
        let order = self.nest.order(self.values);
        let are_apart = |a: &Piece, b: &Piece| order.within_a_step(pivoted, a.member, b.member) == Some(false);
        let are_stepped = a.member.1.step.is_some() && b.member.1.step.is_some();
        if !(are_stepped && are_apart(a, b) && are_apart(b, a))
            || self.allows(&[&a.slacks[..], &b.slacks].concat(), &[])
        {
            return None;
        }
        let member = [(a, b), (b, a)].into_iter().find(|(wide, other)| self.serves(wide, other))?.0.member;
        let mut slacks: Vec<Poly> = a.slacks.iter().chain(&b.slacks).cloned().collect();
        slacks.retain(|slack| self.implies(&a.slacks, slack) && self.implies(&b.slacks, slack));
        (!self.allows(&slacks, &[&a.slacks, &b.slacks])).then_some(Piece { member, slacks })
    }

    /// Whether the statements of `wide` do what those of `other` do, at its points.
    fn serves(&mut self, wide: &Piece, other: &Piece) -> bool {
        let (column, mut loaded) = (self.only(&other.slacks, COLUMN), Vec::new());
        let column = column.map(|own| (self.nest.axes[COLUMN], own.value(self.values)));
        let mut meaning = |body: &[Stmt]| {
            let mut rewriter = Rewriter::with(column);
            body.iter().try_fold(None, |_, stmt| {
                let access = stmt.access()?;
                let at: Vec<Value> = access.subscripts.iter().map(|&own| rewriter.value(self.values, own)).collect();
                let element = (access.array, at.into_iter().map(|own| Poly::of(self.values, own)).collect::<Vec<_>>());
                let (Stmt::Load { result: value, .. } | Stmt::Store { value, .. }) = *stmt else { return None };
                if matches!(stmt, Stmt::Load { .. }) {
                    loaded.push((element.clone(), value));
                    rewriter.bind(value, loaded.iter().find(|own| own.0 == element)?.1);
                }
                Some(Some((element, rewriter.value(self.values, value))))
            })
        };
        meaning(&wide.member.1.body).is_some_and(|own| Some(own) == meaning(&other.member.1.body))
    }

    /// The slacks of the step that all `pieces` keep.
    fn range_of_steps(&self, pieces: &[Piece]) -> Option<Vec<Poly>> {
        let mut range = Vec::new();
        for piece in pieces {
            let mut slacks = piece.slacks.clone();
            for axis in [COLUMN, ROW] {
                slacks.extend(self.shadows(&slacks, axis));
                slacks.retain(|own| self.sign(own, axis) == 0);
            }
            slacks.retain(|own| self.sign(own, STEP) != 0 && !range.contains(own));
            range.extend(slacks.into_iter().filter(|own| pieces.iter().all(|piece| self.implies(&piece.slacks, own))));
        }
        (!pieces.is_empty()).then(|| self.needed(range, &[]))
    }

    /// Those of `slacks` that the others and the `given` ones do not imply.
    fn needed(&self, mut slacks: Vec<Poly>, given: &[Poly]) -> Vec<Poly> {
        for at in (0..slacks.len()).rev() {
            let slack = slacks.remove(at);
            if !self.implies(&[given, &slacks].concat(), &slack) {
                slacks.insert(at, slack);
            }
        }
        slacks
    }

    /// Its statements in one step of the `range`.
    fn piece(&mut self, piece: &Piece, range: &[Poly]) -> Option<Block> {
        let (mut slacks, mut body) = (piece.slacks.clone(), piece.member.1.body.clone());
        let mut loops = Vec::new();
        for axis in [COLUMN, ROW] {
            let Some(only) = self.only(&slacks, axis) else {
                loops.push(axis);
                continue;
            };
            let moved = only.clone() - Poly::atom(self.nest.axes[axis]);
            slacks = slacks.iter().map(|own| own.clone() + moved.clone() * self.sign(own, axis).into()).collect();
            body = Rewriter::with([(self.nest.axes[axis], only.value(self.values))]).block(self.values, &body);
        }
        for access in body.iter_mut().filter_map(Stmt::access_mut) {
            access.subscripts.iter_mut().for_each(|subscript| *subscript = Poly::canonical(self.values, *subscript));
        }
        if loops.len() == 2 {
            slacks.extend(self.shadows(&slacks, COLUMN).into_iter().filter(|own| self.sign(own, ROW) != 0));
        }
        for axis in loops {
            let (own, outer): (Vec<Poly>, _) = slacks.into_iter().partition(|own| self.sign(own, axis) != 0);
            let own = self.needed(own, &[range, &outer].concat());
            (body, slacks) = (vec![Stmt::Loop(self.over(axis, &own, body)?)], outer);
        }
        let guards = self.needed(slacks, range);
        let (values, span) = (&mut *self.values, self.span);
        let cond = guards.iter().fold(values.bool(true), |all, slack| {
            let (zero, slack) = (values.index(0), slack.value(values));
            let holds = values.compare(Cmp::Le, zero, slack);
            values.binary(BinOp::And, all, holds)
        });
        let guarded = Stmt::If(If { cond, then: body, otherwise: Vec::new(), merges: Vec::new(), span });
        // The copy has leaves of its own, and no branch that is always taken.
        Some(Rewriter::default().block(values, &[guarded]))
    }

    /// A loop over the coordinates along `axis` that keep the `slacks`.
    fn over(&mut self, axis: usize, slacks: &[Poly], body: Block) -> Option<Loop> {
        slacks.iter().all(|own| self.sign(own, axis).abs() == 1).then_some(())?;
        let mut end = |sign: i64, op| {
            let edges = slacks.iter().filter(|own| self.sign(own, axis) == sign);
            let edges: Vec<Poly> = edges.map(|own| self.edge(own, axis) + i64::from(sign < 0).into()).collect();
            let edges: Vec<Value> = edges.iter().map(|own| own.value(self.values)).collect();
            edges.into_iter().reduce(|a, b| self.values.binary(op, a, b))
        };
        let (start, end) = (end(1, BinOp::Max)?, End::Before(end(-1, BinOp::Min)?));
        Some(Loop { index: self.nest.axes[axis], start, end, carried: Vec::new(), body, span: self.span })
    }
}
