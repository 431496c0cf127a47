//! An assignment in terms of its row, column and step, and the product that it may be.

use super::assignments::{Assignment, is_same_element};
use super::hull::{FAR, around};
use super::{Factors, Hull, Limit, Product, STEP, Statement};
use loopmill_affine::{Conditions, Frame, Poly, Ranges, Sizes};
use loopmill_ir::{Access, BinOp, Block, Cmp, Kernel, Op, Rewriter, Stmt, Type, UnOp, Value, Values};
use std::collections::BTreeSet;

/// Each test for inequality doubles a domain's pieces.
const MOST_PIECES: usize = 4;

pub(super) struct Placed {
    /// From the indices of the written loops.
    pub cell: [Value; 2],
    pub step: Option<Value>,
    /// Its domain, in pieces that share no element.
    pieces: Vec<Vec<Limit>>,
    /// The same at any sizes: for each piece, what is not negative in it.
    pub slacks: Vec<Vec<Poly>>,
    pub body: Block,
    pub product: Option<Product>,
    conditions: Conditions,
}

pub(super) fn of(kernel: &mut Kernel, sizes: &Sizes, own: &Assignment, axes: [Value; 3]) -> Option<Placed> {
    let values = &mut kernel.values;
    let (outer, &cell) = own.target.subscripts.split_last_chunk::<2>()?;
    let indices: BTreeSet<Value> = own.indices().collect();
    if !values.leaves(outer.iter().copied()).is_disjoint(&indices) {
        return None;
    }
    // Gives the index and the rest, if the subscript is their sum.
    let follows = |values: &Values, subscript: Value, index: Value| {
        let (stride, rest) = Poly::of(values, subscript).linear_in(values, index)?;
        (stride == 1.into() && values.leaves(rest.atoms()).is_disjoint(&indices)).then_some((index, rest))
    };
    let (mut left, mut bindings) = (indices.clone(), Vec::new());
    for (subscript, axis) in cell.into_iter().zip(axes) {
        if let Some((index, rest)) = left.iter().find_map(|&index| follows(values, subscript, index)) {
            left.remove(&index);
            bindings.push((index, (Poly::atom(axis) - rest).value(values)));
        }
    }
    let step = left.pop_first().map(|index| {
        let mut subscripts = own.loads.iter().flat_map(|(_, access)| &access.subscripts);
        let rest = subscripts.find_map(|&at| follows(values, at, index)?.1.as_constant()).unwrap_or(0);
        bindings.push((index, values.binary_int(BinOp::Sub, axes[STEP], rest)));
        values.binary_int(BinOp::Add, index, rest)
    });
    if !left.is_empty() || step.is_some() && values.leaves(cell).contains(&bindings.last()?.0) {
        return None;
    }
    let (rewriter, conditions) = (Rewriter::with(bindings), Conditions::default());
    let mut domain = Domain { values, sizes, axes, rewriter, pieces: vec![Vec::new()], conditions };
    for (subscript, axis) in cell.into_iter().zip(axes) {
        domain.at_least(subscript, axis, 0)?;
        domain.at_least(axis, subscript, 0)?;
    }
    own.scope.iter().try_for_each(|frame| domain.frame(frame))?;
    let Domain { pieces, mut rewriter, conditions, .. } = domain;
    let (pieces, slacks): (Vec<Vec<Limit>>, _) = pieces.into_iter().map(|own| own.into_iter().unzip()).unzip();
    let (pieces, emptiness) = filled(values, sizes, pieces)?;
    // Pieces run in any order and on any thread, so they must not divide the steps of one element among them.
    let timed = |limits: &[Limit]| limits.iter().copied().filter(|limit| limit.signs[STEP] != 0).collect::<Vec<_>>();
    if pieces.iter().any(|piece| timed(&piece.limits) != timed(&pieces[0].limits)) {
        return None;
    }
    let mut body = rewriter.block(values, &own.body());
    for access in body.iter_mut().filter_map(Stmt::access_mut) {
        access.subscripts.iter_mut().for_each(|subscript| *subscript = Poly::canonical(values, *subscript));
    }
    let hulls: Vec<Hull> = pieces.iter().map(|piece| piece.hull).collect();
    let used = if step.is_some() { 3 } else { 2 };
    if hulls.is_empty() || hulls.iter().flat_map(|hull| &hull[..used]).any(|&(lo, hi)| lo < -FAR / 2 || hi > FAR / 2) {
        return None;
    }
    let product = (indices.len() == 3).then(|| product(&kernel.values, &body, axes)).flatten();
    let inside: Option<Conditions> = product
        .as_ref()
        .and_then(|own| pieces.iter().map(|piece| stays_inside(kernel, sizes, own, axes, piece)).collect());
    let (product, conditions) =
        (product.filter(|_| inside.is_some()), conditions.and(emptiness).and(inside.unwrap_or_default()));
    let pieces = pieces.into_iter().map(|piece| piece.limits).collect();
    Some(Placed { cell, step, pieces, slacks, body, product, conditions })
}

impl Placed {
    /// The ways in which it may get its step.
    pub fn steps(&self, pivoted: [bool; 2]) -> Vec<Vec<Limit>> {
        let limit = |signs, constant| Limit { signs, constant, moving: None };
        let at_row = vec![limit([1, 0, -1], 0), limit([-1, 0, 1], 0)];
        let at_column = vec![limit([0, 1, -1], 0), limit([0, -1, 1], 0)];
        match pivoted {
            _ if self.step.is_some() => vec![Vec::new()],
            [true, true] => {
                vec![[at_row, vec![limit([-1, 1, 0], 0)]].concat(), [at_column, vec![limit([1, -1, 0], -1)]].concat()]
            }
            [true, false] => vec![at_row],
            _ => vec![at_column],
        }
    }

    /// With all that they need of free sizes.
    pub fn statements(
        &self,
        values: &mut Values,
        sizes: &Sizes,
        pivoted: [bool; 2],
    ) -> Option<(Vec<Statement>, Conditions)> {
        let steps = self.steps(pivoted);
        let pieces = self.pieces.iter().flat_map(|piece| steps.iter().map(move |step| [&piece[..], step].concat()));
        let (pieces, conditions) = filled(values, sizes, pieces.collect())?;
        let statement = |Piece { mut limits, hull, bounds }| {
            limits.retain(|limit| limit.axes() > 1);
            let (body, product) = (self.body.clone(), self.product.clone());
            Statement { limits, bounds, hull, body, stepped: self.step.is_some(), product }
        };
        Some((pieces.into_iter().map(statement).collect(), conditions.and(self.conditions.clone())))
    }
}

/// The pieces that have points, each with its box; and what keeps the others empty.
fn filled(values: &mut Values, sizes: &Sizes, pieces: Vec<Vec<Limit>>) -> Option<(Vec<Piece>, Conditions)> {
    let (mut filled, mut conditions) = (Vec::new(), Conditions::default());
    for limits in pieces {
        match around(values, &limits) {
            Ok((hull, bounds)) => filled.push(Piece { limits, hull, bounds }),
            Err(gap) => conditions = conditions.and(sizes.keeping(values, &[], [-gap - 1.into()])?),
        }
    }
    Some((filled, conditions))
}

struct Piece {
    limits: Vec<Limit>,
    hull: Hull,
    bounds: [(Value, Value); 3],
}

struct Domain<'a> {
    values: &'a mut Values,
    sizes: &'a Sizes,
    axes: [Value; 3],
    rewriter: Rewriter,
    pieces: Vec<Vec<(Limit, Poly)>>,
    conditions: Conditions,
}

impl Domain<'_> {
    fn frame(&mut self, frame: &Frame) -> Option<()> {
        match *frame {
            Frame::Loop { index, start, bound } => self.at_least(index, start, 0).and(self.at_least(bound?, index, 1)),
            Frame::Cond { cond, holds } => self.condition(cond, holds),
        }
    }

    fn condition(&mut self, cond: Value, holds: bool) -> Option<()> {
        match (self.values.op(cond).clone(), holds) {
            (Op::Unary(UnOp::Not, inner), _) => self.condition(inner, !holds),
            (Op::Binary(BinOp::And, a, b), true) | (Op::Binary(BinOp::Or, a, b), false) => {
                self.condition(a, holds).and(self.condition(b, holds))
            }
            (Op::Compare(cmp, a, b), _) if self.values.ty(a).is_int() => match (cmp, holds) {
                (Cmp::Lt | Cmp::Le, true) => self.at_least(b, a, (cmp == Cmp::Lt).into()),
                (Cmp::Lt | Cmp::Le, false) => self.at_least(a, b, (cmp == Cmp::Le).into()),
                (Cmp::Eq, true) | (Cmp::Ne, false) => self.at_least(a, b, 0).and(self.at_least(b, a, 0)),
                (Cmp::Eq, false) | (Cmp::Ne, true) => {
                    let both = self.pieces.clone();
                    self.at_least(a, b, 1)?;
                    let above = std::mem::replace(&mut self.pieces, both);
                    self.at_least(b, a, 1)?;
                    self.pieces.extend(above);
                    (self.pieces.len() <= MOST_PIECES).then_some(())
                }
            },
            _ => None,
        }
    }

    /// Requires `a - b >= gap`.
    fn at_least(&mut self, a: Value, b: Value, gap: i64) -> Option<()> {
        let [a, b] = [a, b].map(|side| self.rewriter.value(self.values, side));
        self.not_negative(Poly::of(self.values, a) - Poly::of(self.values, b) - gap.into())
    }

    fn not_negative(&mut self, mut slack: Poly) -> Option<()> {
        // A bound that is the least of two values, or a start that is the greatest, is both.
        let either = slack.terms().find_map(|(atoms, sign)| match (atoms, sign, self.values.op(*atoms.first()?)) {
            (&[atom], 1, &Op::Binary(BinOp::Min, a, b)) | (&[atom], -1, &Op::Binary(BinOp::Max, a, b)) => {
                Some((atom, Poly::constant(sign), [a, b]))
            }
            _ => None,
        });
        if let Some((atom, sign, sides)) = either {
            return sides.into_iter().try_for_each(|side| {
                self.not_negative(slack.clone() + (Poly::of(self.values, side) - Poly::atom(atom)) * sign.clone())
            });
        }
        let (mut signs, whole) = ([0; 3], slack.clone());
        for (sign, axis) in signs.iter_mut().zip(self.axes) {
            let (stride, rest) = slack.linear_in(self.values, axis)?;
            (*sign, slack) = (stride.as_constant().filter(|stride| stride.abs() <= 1)?, rest);
        }
        slack.atoms().try_for_each(|atom| self.values.evaluate_int(atom, &self.sizes.known).map(drop))?;
        let rest = slack.value(self.values);
        let constant = self.values.evaluate_int(rest, &self.sizes.known).filter(|own| (-FAR..FAR).contains(own))?;
        let moving = Some(rest).filter(|_| self.sizes.is_free() && slack.as_constant().is_none());
        let near = self.sizes.keeping(self.values, &[], [slack.clone() + FAR.into(), Poly::from(FAR) - slack])?;
        self.conditions = std::mem::take(&mut self.conditions).and(near);
        self.pieces.iter_mut().for_each(|piece| piece.push((Limit { signs, constant, moving }, whole.clone())));
        Some(())
    }
}

fn product(values: &Values, body: &[Stmt], axes: [Value; 3]) -> Option<Product> {
    let (Stmt::Store { access: cell, value: next }, loads) = body.split_last()? else { return None };
    let sum = loads.iter().find(|load| load.access().is_some_and(|own| is_same_element(own, cell)))?.results()[0];
    // The leaves that change along each axis.
    let moving = axes.map(|axis| -> BTreeSet<Value> {
        let along = loads.iter().filter(|load| values.leaves(load.operands()).contains(&axis));
        along.flat_map(Stmt::results).chain([axis]).collect()
    });
    let mut factors: [Factors; 2] = Default::default();
    let (mut pending, mut seen) = (vec![*next], BTreeSet::from([sum]));
    let loaded: BTreeSet<Value> = loads.iter().flat_map(Stmt::results).collect();
    while let Some(value) = pending.pop() {
        match moving.each_ref().map(|leaves| values.depends_on(value, leaves)) {
            _ if !seen.insert(value) => {}
            _ if values.ty(value) == Type::LongDouble => return None,
            [true, true, _] if *values.op(value) == Op::Leaf => return None,
            [true, true, _] => pending.extend(values.op(value).operands()),
            [false, false, false] if !values.depends_on(value, &loaded) => {}
            _ if values.ty(value) == Type::Bool => return None,
            [_, along_row, _] => factors[usize::from(along_row)].values.push(value),
        }
    }
    for (axis, side) in factors.iter_mut().enumerate() {
        let leaves = values.leaves(side.values.iter().copied());
        side.loads = loads.iter().filter(|load| leaves.contains(&load.results()[0])).cloned().collect();
        if leaves.is_disjoint(&moving[axis]) || leaves.is_disjoint(&moving[STEP]) {
            return None;
        }
    }
    Some(Product { cell: cell.clone(), sum, next: *next, factors })
}

/// What lets the factors be loaded anywhere in the box of `piece`.
fn stays_inside(
    kernel: &mut Kernel,
    sizes: &Sizes,
    product: &Product,
    axes: [Value; 3],
    piece: &Piece,
) -> Option<Conditions> {
    let mut ranges = Ranges::new(&kernel.values, &kernel.body, &sizes.known);
    for (axis, (start, bound)) in axes.into_iter().zip(piece.bounds) {
        ranges.enter(&kernel.values, axis, start, Some(bound));
    }
    let inside = |access: &Access| {
        let (offset, length) = (Poly::offset(kernel, access), kernel.length(access.array, &sizes.known)?);
        let value = offset.value(&mut kernel.values);
        let slacks = [offset.clone(), sizes.length(kernel, access.array)? - offset - 1.into()];
        ranges
            .of(&kernel.values, value)
            .indexes(length)
            .then(|| sizes.keeping(&kernel.values, ranges.loops(), slacks))?
    };
    product.factors.iter().flat_map(|side| &side.loads).filter_map(Stmt::access).map(inside).collect()
}
