//! Chains whose domains move with the step, and whose cells read a row or a column that they have passed.
//!
//! An elimination is one: each step updates the cells behind a pivot from the pivot's row and column.

use super::{Axis, Chain, Field, Reach, Stage, Tap, Time};
use loopmill_affine::Poly;
use loopmill_ir::{Access, ArrayId, Kernel, Loop, Rewriter, Stmt, Value, Values, walk};
use std::collections::BTreeSet;

/// A load outside the innermost loops. Each stage that needs it loads it again.
struct Outer {
    result: Value,
    access: Access,
    /// The first stage after it.
    since: usize,
    /// The rows of the loop that it stands in.
    rows: Option<Axis>,
}

struct Finder<'a> {
    values: &'a mut Values,
    time: &'a Loop,
    /// The leaves that change within a step.
    inner: BTreeSet<Value>,
    fields: Vec<Field>,
    stages: Vec<Stage>,
    outer: Vec<Outer>,
    /// What was stored outside the innermost loops, and the leaf that loads it back.
    stored: Vec<(Value, Value)>,
}

/// Those of the kernel's loops that are no `chains` of the usual kind.
pub(crate) fn find(kernel: &mut Kernel, chains: &[Chain]) -> Vec<Chain> {
    let mut found = Vec::new();
    walk(&kernel.body, &mut |stmt| {
        let Some(time) = stmt.as_loop().filter(|own| chains.iter().all(|chain| chain.first != own.index)) else {
            return;
        };
        let (mut inner, (fields, stages, outer, stored)) = (time.inner_leaves(), Default::default());
        inner.remove(&time.index);
        found.extend(Finder { values: &mut kernel.values, time, inner, fields, stages, outer, stored }.chain());
    });
    found
}

impl Finder<'_> {
    fn chain(mut self) -> Option<Chain> {
        let Loop { index, start, span, .. } = *self.time;
        let time = Time { index, start, bound: self.time.bound()?, carried: Vec::new() };
        self.time.carried.is_empty().then_some(())?;
        self.block(&self.time.body, None)?;
        let (Self { fields, stages, .. }, (locals, epilogue)) = (self, Default::default());
        let (time, periods) = (Some(time), vec![None; 2]);
        let is_pivoted = stages.iter().any(Stage::is_sweep);
        let chain = Chain {
            first: index,
            statements: 1,
            span,
            time,
            rank: 2,
            periods,
            fields,
            stages,
            locals,
            epilogue,
            is_pivoted,
        };
        is_pivoted.then_some(chain)
    }

    /// It stays during a step, and follows the steps along a line.
    fn is_steady(&self, value: Value) -> bool {
        !self.values.depends_on(value, &self.inner)
            && Poly::of(self.values, value).linear_in(self.values, self.time.index).is_some()
    }

    fn axis(&self, looped: &Loop) -> Option<Axis> {
        let (index, start, bound) = (looped.index, looped.start, looped.bound()?);
        (looped.carried.is_empty() && self.is_steady(start) && self.is_steady(bound)).then_some(Axis::Loop {
            index,
            start,
            bound,
        })
    }

    fn fixed(&self, at: Value) -> Option<Axis> {
        self.is_steady(at).then_some(Axis::Fixed(at))
    }

    /// By how much `b` lies after `a`, if that is constant.
    fn gap(&self, a: Value, b: Value) -> Option<i64> {
        (Poly::of(self.values, b) - Poly::of(self.values, a)).as_constant()
    }

    /// By how much `at` lies before all of `axis`.
    fn lead(&self, at: Value, axis: &Axis) -> Option<i64> {
        let (Axis::Loop { start, .. } | Axis::Fixed(start)) = *axis else { return None };
        self.gap(at, start)
    }

    /// The statements of a step, or those of one of its `rows`.
    fn block(&mut self, block: &[Stmt], rows: Option<Axis>) -> Option<()> {
        let before = (self.outer.len(), self.stored.len());
        for stmt in block {
            match stmt {
                Stmt::Load { result, access } => self.note(*result, access, rows),
                Stmt::Store { access, value } => {
                    let &[y, x] = &access.subscripts[..] else { return None };
                    self.stage([rows.or(self.fixed(y))?, self.fixed(x)?], std::slice::from_ref(stmt), None, rows)?;
                    let again = self.values.leaf(self.values.ty(*value), "");
                    self.note(again, access, rows);
                    self.stored.extend(self.values.depends_on(*value, &self.inner).then_some((*value, again)));
                    self.inner.insert(again);
                }
                Stmt::Loop(looped) => {
                    let (axis, is_store) = (self.axis(looped)?, |own: &&Stmt| matches!(own, Stmt::Store { .. }));
                    let store = looped.body.iter().find(is_store).and_then(Stmt::access);
                    match rows.or_else(|| self.fixed(*store?.subscripts.first()?).filter(|_| looped.is_innermost())) {
                        Some(y) => self.stage([y, axis], &looped.body, Some(looped.index), rows)?,
                        None => self.block(&looped.body, Some(axis))?,
                    }
                }
                _ => return None,
            }
        }
        self.outer.truncate(before.0);
        self.stored.truncate(before.1);
        Some(())
    }

    fn note(&mut self, result: Value, access: &Access, rows: Option<Axis>) {
        self.outer.push(Outer { result, access: access.clone(), since: self.stages.len(), rows });
    }

    fn field(&mut self, array: ArrayId) -> usize {
        self.fields.iter().position(|own| own.array == array).unwrap_or_else(|| {
            self.fields.push(Field { array, axes: vec![Some(0), Some(1)], component: vec![None; 2] });
            self.fields.len() - 1
        })
    }

    fn stage(&mut self, axes: [Axis; 2], cell: &[Stmt], origin: Option<Value>, rows: Option<Axis>) -> Option<()> {
        let mut cell = cell.to_vec();
        Rewriter::with(self.stored.iter().copied()).apply(self.values, &mut cell);
        let used = self.values.leaves(cell.iter().flat_map(Stmt::operands));
        let (mut body, mut taps, span) = (Vec::new(), Vec::new(), cell.first()?.span()?);
        for at in (0..self.outer.len()).filter(|&at| used.contains(&self.outer[at].result)).collect::<Vec<_>>() {
            let Outer { result, ref access, since, rows } = self.outer[at];
            body.push(Stmt::Load { result, access: access.clone() });
            let tap = self.tap(&body[body.len() - 1], &axes, rows)?;
            let stores = |stage: &&Stage| stage.taps.iter().any(|own| own.is_store() && own.field == tap.field);
            self.stages[since..].iter().filter(stores).all(|stage| self.is_outside(&tap, &stage.axes)).then_some(())?;
            taps.push(tap);
        }
        for stmt in &cell {
            let tap = self.tap(stmt, &axes, rows)?;
            (tap.is_centred() || self.is_outside(&tap, &axes)).then_some(())?;
            taps.push(tap);
        }
        body.extend(cell);
        let (guard, (setup, reductions)) = (self.values.bool(true), Default::default());
        self.stages.push(Stage {
            origin,
            span,
            guard,
            setup,
            axes: axes.into(),
            body,
            reductions,
            parallel: true,
            taps,
        });
        Some(())
    }

    fn is_outside(&self, tap: &Tap, axes: &[Axis]) -> bool {
        tap.subscripts.iter().zip(axes).any(|(&at, axis)| self.lead(at, axis) > Some(0))
    }

    /// For an access that stands in a loop over `rows`, if the stream has passed its element when a cell needs it.
    fn tap(&mut self, stmt: &Stmt, axes: &[Axis; 2], rows: Option<Axis>) -> Option<Tap> {
        let (access, loaded) = (stmt.access()?, stmt.results().first().copied());
        let &[y, x] = &access.subscripts[..] else { return None };
        let follows = |at, axis: &Axis| axis.coordinate().is_some_and(|own| self.gap(at, own) == Some(0));
        // All lanes share what a stage on one column loads, and so its arithmetic too.
        let is_shared = loaded.is_some() && matches!(axes[1], Axis::Fixed(_));
        let here = [follows(y, &axes[0]), follows(x, &axes[1]) && !is_shared];
        let is_passed = match here {
            [true, true] => true,
            _ if loaded.is_none() || !here[1] && !self.is_steady(x) => false,
            [true, false] => self.lead(x, &axes[1]) >= Some(0),
            [false, _] if !self.is_steady(y) => false,
            [false, _] if self.lead(y, &axes[0]) > Some(0) => true,
            [false, false] => rows.is_none() && self.lead(y, &axes[0]) == Some(0) && self.lead(x, &axes[1]) >= Some(0),
            [false, true] => false,
        };
        let (reach, subscripts) = (here.map(|own| own.then_some(Reach::HERE)).into(), access.subscripts.clone());
        let field = self.field(access.array);
        is_passed.then_some(Tap { field, loaded, subscripts, reach, conditional: false, span: access.span })
    }
}
