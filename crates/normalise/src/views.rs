//! Recovers the axes of each array from flat offsets: `a[(i + 1) * m + j]` becomes `a[i + 1][j]`.
//!
//! An inner subscript is taken only where it is proved to stay inside its axis, or where C requires that it does.

use crate::edit::{defined_leaves, map_operands};
use crate::flattened::whole_rows;
use loopmill_affine::{Frame, Poly, Sizes, System, walk_scoped, walk_scoped_mut};
use loopmill_ir::{ArrayId, BinOp, Kernel, Known, Op, Rewriter, Scalar, Stmt, Type, Value, Values, walk};
use std::collections::{BTreeMap, BTreeSet};

/// Strides beyond the declared ones that are tried, in every combination.
const MOST_FOUND: usize = 3;

/// Sets each array's view: its declared axes, divided further where all of its subscripts allow that.
pub fn choose(kernel: &mut Kernel, sizes: &mut Sizes) {
    let motion = Motion { varying: defined_leaves(&kernel.body), steps: steps(&kernel.values, &kernel.body) };
    let mut offsets: BTreeMap<_, Vec<(Value, Vec<Frame>)>> = BTreeMap::new();
    walk_scoped(&kernel.body, &[], &mut |stmt, scope| {
        if let Some(access) = stmt.access() {
            offsets.entry(access.array).or_default().push((access.subscripts[0], scope.to_vec()));
        }
    });
    for (at, array) in kernel.arrays.iter_mut().enumerate() {
        array.view = array.shape.iter().skip(1).map(|&extent| Poly::canonical(&mut kernel.values, extent)).collect();
        let Some(offsets) = offsets.get(&ArrayId(at as u32)) else { continue };
        let mut splitter = Splitter { values: &mut kernel.values, sizes };
        if let Some(finer) = splitter.finer_view(&array.view, offsets, &motion) {
            array.view = finer;
        }
    }
}

/// Subscripts every access by its array's view where that can be done, and puts all subscripts in canonical form.
pub fn subscript(kernel: &mut Kernel, sizes: &mut Sizes) {
    let mut splitter = Splitter { values: &mut kernel.values, sizes };
    walk_scoped_mut(&mut kernel.body, &[], &mut |stmt, scope| {
        if let Some(access) = stmt.access_mut() {
            let offset = access.subscripts[0];
            let split = splitter.split(offset, &kernel.arrays[access.array.0 as usize].view, scope);
            let subscripts = split.unwrap_or_else(|| vec![flat(splitter.values, offset)]);
            access.subscripts = subscripts.iter().map(|subscript| subscript.value(splitter.values)).collect();
        }
    });
    let values = &mut kernel.values;
    let mut plain = Rewriter::default();
    for value in values.cone(kernel.body.iter().flat_map(Stmt::all_operands)) {
        if let Op::Within(index, _) = *values.op(value) {
            let index = plain.value(values, index);
            plain.bind(value, index);
        }
    }
    map_operands(&mut kernel.body, |value| plain.value(values, value));
}

/// The strides of all axes but the last, longest first.
pub fn strides(values: &Values, view: &[Value]) -> Vec<Poly> {
    let product =
        |axes: &[Value]| axes.iter().fold(Poly::from(1), |product, &extent| product * Poly::of(values, extent));
    (0..view.len()).map(|axis| product(&view[axis..])).collect()
}

/// An offset as a polynomial in the subscripts themselves.
pub fn flat(values: &Values, offset: Value) -> Poly {
    unwrapped(values, &Poly::of(values, offset))
}

fn unwrapped(values: &Values, poly: &Poly) -> Poly {
    let factor = |&atom: &Value| match *values.op(atom) {
        Op::Within(index, _) => flat(values, index),
        _ => Poly::atom(atom),
    };
    let term = |(atoms, coefficient): (&[Value], i128)| {
        atoms.iter().map(factor).fold(Poly::constant(coefficient), |a, b| a * b)
    };
    poly.terms().map(term).fold(Poly::default(), |a, b| a + b)
}

/// What changes as the kernel runs.
struct Motion {
    varying: BTreeSet<Value>,
    steps: BTreeMap<Value, i128>,
}

/// The outer loops that take several steps in a trip, as an unrolled time loop does. Those steps are no axis.
fn steps(values: &Values, body: &[Stmt]) -> BTreeMap<Value, i128> {
    let mut steps = BTreeMap::new();
    walk(body, &mut |stmt| {
        if let Some(looped) = stmt.as_loop().filter(|looped| !looped.is_innermost())
            && let Some(&Op::Binary(BinOp::Div, _, step)) = looped.bound().map(|bound| values.op(bound))
        {
            steps.extend(values.int_of(step).filter(|&step| step > 1).map(|step| (looped.index, step.into())));
        }
    });
    steps
}

struct Splitter<'a> {
    values: &'a mut Values,
    sizes: &'a mut Sizes,
}

impl Splitter<'_> {
    fn finer_view(
        &mut self,
        declared: &[Value],
        offsets: &[(Value, Vec<Frame>)],
        motion: &Motion,
    ) -> Option<Vec<Value>> {
        let own = strides(self.values, declared);
        let found: BTreeSet<Poly> = offsets.iter().flat_map(|&(offset, _)| self.factors(offset, motion)).collect();
        let mut found: Vec<(i64, Poly)> = found.into_iter().filter_map(|stride| self.sized(stride)).collect();
        found.retain(|(_, stride)| *stride != 1.into() && !own.contains(stride));
        found.sort_by_key(|&(length, _)| std::cmp::Reverse(length));
        found.truncate(MOST_FOUND);
        let own: Vec<(i64, Poly)> = own.into_iter().map(|stride| self.sized(stride)).collect::<Option<_>>()?;
        let mut choices: Vec<usize> = (1..1 << found.len()).collect();
        choices.sort_by_key(|choice| choice.count_zeros());
        choices.into_iter().find_map(|choice| {
            let chosen = found.iter().enumerate().filter(|(at, _)| choice >> at & 1 == 1).map(|(_, stride)| stride);
            let view = self.view_of(chosen.chain(&own).cloned().collect())?;
            let mut leaves_first_plane = false;
            for (offset, scope) in offsets {
                if !self.is_whole(*offset, &view, scope) {
                    leaves_first_plane |= !self.split(*offset, &view, scope)?[0].is_zero();
                }
            }
            // The last row, `u[n * m - m + j]`, only looks as if it lay in a second plane.
            leaves_first_plane.then_some(view)
        })
    }

    /// What each varying atom of `offset` is multiplied by.
    fn factors(&self, offset: Value, motion: &Motion) -> Vec<Poly> {
        let mut factors: BTreeMap<Vec<Value>, Poly> = BTreeMap::new();
        for (atoms, coefficient) in flat(self.values, offset).terms() {
            let (moving, steady): (Vec<Value>, _) =
                atoms.iter().partition(|&&atom| self.values.depends_on(atom, &motion.varying));
            let step = moving.iter().find_map(|index| motion.steps.get(index)).filter(|&step| coefficient % step == 0);
            let coefficient = coefficient / step.unwrap_or(&1);
            let factor = factors.entry(moving).or_default();
            *factor = factor.clone() + Poly::term(steady, coefficient);
        }
        // The constant part of `u[n * n + i * n + j]` or `f[3 * n + i]` shows a plane that no index steps over.
        let is_plane = |atoms: &[Value], times: i128| atoms.len() > 1 || atoms.len() == 1 && times > 1;
        let planes = factors.remove(&Vec::new()).map(|fixed| fixed.partition(is_plane).0);
        let unit = |(atoms, _): (&[Value], i128)| Poly::term(atoms.to_vec(), 1);
        factors.into_values().chain(planes.iter().flat_map(|planes| planes.terms().map(unit))).collect()
    }

    /// A stride, made positive, with its value.
    fn sized(&mut self, stride: Poly) -> Option<(i64, Poly)> {
        let value = stride.value(self.values);
        let length = self.values.evaluate_int(value, &self.sizes.known).filter(|&length| length != 0)?;
        Some((length.checked_abs()?, stride * length.signum().into()))
    }

    /// The extents that give these strides, if each divides the next.
    fn view_of(&mut self, mut strides: Vec<(i64, Poly)>) -> Option<Vec<Value>> {
        strides.sort_by_key(|(length, stride)| (*length, stride.atoms().count()));
        let (mut view, mut shorter) = (Vec::new(), Poly::from(1));
        for (_, stride) in strides {
            let (extent, left) = stride.divide(&shorter);
            view.insert(0, left.is_zero().then(|| extent.value(self.values))?);
            shorter = stride;
        }
        Some(view)
    }

    /// Whether `offset` walks through whole rows in one loop, which can be split to suit.
    fn is_whole(&self, offset: Value, view: &[Value], scope: &[Frame]) -> bool {
        let (offset, row) = (flat(self.values, offset), strides(self.values, view).pop().unwrap_or_default());
        scope.iter().any(|frame| {
            let Frame::Loop { index, start, bound: Some(bound) } = *frame else { return false };
            let walks = |(step, rest): (Poly, Poly)| step == 1.into() && rest.divide(&row).1.is_zero();
            offset.linear_in(self.values, index).is_some_and(walks)
                && whole_rows(self.values, start, bound, &row).is_some()
        })
    }

    fn split(&mut self, offset: Value, view: &[Value], scope: &[Frame]) -> Option<Vec<Poly>> {
        let (mut rest, mut subscripts) = (Poly::of(self.values, offset), Vec::new());
        for &extent in view.iter().rev() {
            let extent = Poly::of(self.values, extent);
            let (outer, inner) = self.declared(&rest, &extent).or_else(|| self.proved(&rest, &extent, scope))?;
            subscripts.insert(0, inner);
            rest = outer;
        }
        subscripts.insert(0, unwrapped(self.values, &rest));
        Some(subscripts)
    }

    /// `(outer, inner)` where the C itself has `inner` as a subscript of an axis with this extent.
    fn declared(&self, offset: &Poly, extent: &Poly) -> Option<(Poly, Poly)> {
        offset.atoms().find_map(|atom| {
            let Op::Within(index, own) = *self.values.op(atom) else { return None };
            let (outer, left) = (offset.clone() - Poly::atom(atom)).divide(extent);
            let is_last = offset.terms().any(|term| term == (&[atom][..], 1));
            (is_last && left.is_zero() && Poly::of(self.values, own) == *extent)
                .then(|| (outer, flat(self.values, index)))
        })
    }

    /// `(outer, inner)` with `offset = outer * extent + inner` and `inner` proved to lie in `0..extent`.
    fn proved(&mut self, offset: &Poly, extent: &Poly, scope: &[Frame]) -> Option<(Poly, Poly)> {
        let (outer, inner) = unwrapped(self.values, offset).divide(extent);
        let usual = self.usual_laps(&inner, extent, scope).unwrap_or(0);
        let splits = [usual, usual - 1, usual + 1]
            .map(|laps| (outer.clone() + laps.into(), inner.clone() - extent.clone() * laps.into()));
        let is_sure = |inner| System::within(self.values, &Known::default(), scope).proves_index(inner, extent);
        if let Some(split) = splits.iter().find(|(_, inner)| is_sure(inner)) {
            return Some(split.clone());
        }
        splits.into_iter().find_map(|(outer, inner)| {
            let conditions = self.sizes.indexing(self.values, scope, &inner, extent)?;
            let used = scope.iter().flat_map(Frame::operands).chain(inner.atoms()).chain(extent.atoms());
            self.sizes.rely(self.values, used, conditions);
            Some((outer, inner))
        })
    }

    /// How many whole extents `inner` holds in the middle of its loops.
    fn usual_laps(&mut self, inner: &Poly, extent: &Poly, scope: &[Frame]) -> Option<i64> {
        let mut sample = self.sizes.known.clone();
        for frame in scope {
            if let Frame::Loop { index, start, bound: Some(bound) } = *frame
                && let [Some(start), Some(bound)] = [start, bound].map(|end| self.values.evaluate_int(end, &sample))
            {
                sample.set(index, Scalar::int(Type::I64, start.midpoint(bound - 1).into()));
            }
        }
        let (inner, extent) = (inner.value(self.values), extent.value(self.values));
        let laps =
            self.values.evaluate_int(inner, &sample)?.checked_div_euclid(self.values.evaluate_int(extent, &sample)?)?;
        Some(laps).filter(|laps| laps.abs() < 1 << 32)
    }
}
