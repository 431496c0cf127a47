//! Statements as steps, before anything has a cycle.

use super::Lowering;
use super::bounds::holds_at_any_size;
use super::design::{Action, Bound, Effect, Home, Pipeline, Region, Step, Trip};
use super::forwarding::forwarded;
use super::places::{Around, Place};
use super::rivals::Rivals;
use loopmill_affine::Poly;
use loopmill_ir::{
    Access, ArrayId, BinOp, Carried, Cmp, Diagnostic, End, Known, Loop, Stmt, Storage, Type, UnOp, Value,
};
use loopmill_plan::fpga::Techniques;
use std::collections::{BTreeSet, VecDeque};

/// Offsets are 32-bit numbers.
const MOST_ELEMENTS: i64 = u32::MAX as i64;
/// A larger local array lies on the board.
const LARGEST_ON_CHIP_BYTES: i64 = 64 << 10;

type Lowered<T> = Result<T, Diagnostic>;

impl Lowering<'_> {
    /// Straight steps alternate with the others, and stand first and last.
    pub(super) fn steps(&mut self, block: &[Stmt], around: Option<&Loop>) -> Lowered<Vec<Step>> {
        let (mut steps, mut effects) = (Vec::new(), Vec::new());
        let (analysis, mut rest) = (self.analysis, VecDeque::from(block.to_vec()));
        let keeps_branches = !self.plan.techniques.select && around.is_some_and(Loop::is_innermost);
        let within = Around::new(around);
        while let Some(stmt) = &rest.pop_front() {
            let first = stmt.as_loop().map(|looped| looped.index);
            if let Some(&stream) =
                self.plan.streams.iter().find(|own| first == Some(analysis.any_chain(own.chain).first))
            {
                rest.drain(..analysis.any_chain(stream.chain).statements - 1);
                self.passes(stream)?.into_iter().rev().for_each(|stmt| rest.push_front(stmt));
                continue;
            }
            let step = match stmt {
                Stmt::Loop(looped) if let Some(&row) = self.plan.rows.iter().find(|own| own.index == looped.index) => {
                    rest.push_front(self.row(looped, row)?);
                    continue;
                }
                Stmt::Loop(looped) if let Some(cascade) = self.cascades.remove(&looped.index) => Step::Cascade(cascade),
                Stmt::Loop(looped) if self.is_pipelined(looped) => {
                    match self.plan.techniques.forward.then(|| forwarded(&mut self.kernel, looped)).flatten() {
                        Some(stmts) => {
                            stmts.into_iter().rev().for_each(|stmt| rest.push_front(stmt));
                            continue;
                        }
                        None => Step::Pipeline(self.innermost(looped)?),
                    }
                }
                Stmt::Loop(looped) => {
                    let (trip, body) = (self.trip_start(looped)?, self.steps(&looped.body, Some(looped))?);
                    Step::Loop { trip: self.trip_end(trip)?, test: Region::default(), body }
                }
                Stmt::If(branch) if stmt.has_loop() || keeps_branches => {
                    let (cond, span) = (self.built(branch.cond, branch.span)?, branch.span);
                    let arms = [self.steps(&branch.then, around)?, self.steps(&branch.otherwise, around)?];
                    let mut merges = branch.merges.clone();
                    for merge in &mut merges {
                        (merge.then, merge.otherwise) =
                            (self.built(merge.then, span)?, self.built(merge.otherwise, span)?);
                    }
                    Step::Branch { cond, arms, merges, span }
                }
                _ => {
                    let always = self.kernel.values.bool(true);
                    self.effects(std::slice::from_ref(stmt), always, &within, &mut effects)?;
                    continue;
                }
            };
            steps.extend([Step::Straight(Region { effects: std::mem::take(&mut effects), ..Region::default() }), step]);
        }
        steps.push(Step::Straight(Region { effects, ..Region::default() }));
        Ok(steps)
    }

    fn is_pipelined(&self, looped: &Loop) -> bool {
        let Techniques { pipeline, select, .. } = self.plan.techniques;
        pipeline && looped.is_innermost() && (select || !looped.body.iter().any(|stmt| matches!(stmt, Stmt::If(_))))
    }

    fn innermost(&mut self, looped: &Loop) -> Lowered<Pipeline> {
        let (mut region, mut trip, span) = (Region::default(), self.trip_start(looped)?, looped.span);
        let mut gathered = Vec::new();
        for carried in looped.carried.iter().filter(|_| self.plan.techniques.interleave) {
            let Some(reduction) = self.reductions.get(&carried.current).copied() else { continue };
            let Some(op) = reduction.reordered(self.exact) else { continue };
            let gather = self.gather(op, carried.current);
            let saved = |trips: f64| trips * f64::from(gather.latency - 1);
            if gather.latency > 1 && trip.count.is_none_or(|trips| saved(trips) > gather.folding().into()) {
                let identity = self.kernel.values.constant(op.identity(reduction.ty));
                self.as_built.bind(carried.current, identity);
                trip.variables.retain(|variable| variable.current != carried.current);
                gathered.push((carried, gather));
            }
        }
        let when = self.kernel.values.bool(true);
        self.effects(&looped.body, when, &Around::new(Some(looped)), &mut region.effects)?;
        for (number, (carried, gather)) in gathered.iter().enumerate() {
            let action = Action::Gather { number, term: self.built(carried.next, span)? };
            region.effects.push(Effect { action, when, place: Place::default(), cycle: 0, span });
            let whole = gather.op.combine(&mut self.kernel.values, carried.initial, gather.total);
            let whole = self.built(whole, span)?;
            self.as_built.bind(carried.result, whole);
        }
        let (trip, gathers) = (self.trip_end(trip)?, gathered.into_iter().map(|own| own.1).collect());
        if looped.bound().is_some() && self.plan.techniques.prefetch {
            let rivals = Rivals::among(&region.effects);
            self.fetch_ahead(&trip, &mut region.effects, &rivals);
            self.split_writers(&trip, &mut region.effects, &rivals);
        }
        let (cycles, independent) = Default::default();
        Ok(Pipeline { trip, region, interval: 1, bound_by: Bound::Nothing, cycles, gathers, independent })
    }

    /// Its variables' next values are still the kernel's.
    fn trip_start(&mut self, looped: &Loop) -> Lowered<Trip> {
        let (values, span) = (&mut self.kernel.values, looped.span);
        let (next, result) = (values.binary_int(BinOp::Add, looped.index, 1), values.leaf_like(looped.index));
        let goes_on = match looped.end {
            End::Before(bound) => values.compare(Cmp::Lt, looped.index, bound),
            End::While(cond) => cond,
        };
        let mut variables = vec![Carried { initial: looped.start, current: looped.index, next, result }];
        variables.extend(&looped.carried);
        for variable in &mut variables {
            variable.initial = self.built(variable.initial, span)?;
        }
        Ok(Trip { variables, goes_on: self.built(goes_on, span)?, count: self.trips[&looped.index], span })
    }

    fn trip_end(&mut self, mut trip: Trip) -> Lowered<Trip> {
        for variable in &mut trip.variables {
            variable.next = self.built(variable.next, trip.span)?;
        }
        Ok(trip)
    }

    fn effects(&mut self, block: &[Stmt], when: Value, within: &Around, effects: &mut Vec<Effect>) -> Lowered<()> {
        let around = within.looped;
        for stmt in block {
            let Some(span) = stmt.span() else { continue };
            let mut place = stmt.access().map(|access| Place::of(&self.kernel, access, within)).unwrap_or_default();
            place.run = around.and_then(|looped| self.runs.get(&looped.index).copied());
            let action = match stmt {
                Stmt::Load { result, access } => {
                    let (offset, cache) =
                        (self.offset(access, &within.inner)?, self.cache(access.array, &place, around));
                    let is_piped = self.plan.techniques.forward && within.is_innermost;
                    if is_piped && let Some(earlier) = self.loaded_once(effects, (access.array, offset), when) {
                        self.as_built.bind(*result, earlier);
                        continue;
                    }
                    Action::Load { array: access.array, offset, result: *result, cache }
                }
                Stmt::Store { access, value } => {
                    let (offset, value) = (self.offset(access, &within.inner)?, self.built(*value, span)?);
                    Action::Store { array: access.array, offset, value, writer: 0 }
                }
                Stmt::Require(require) => {
                    let holds = holds_at_any_size(&mut self.kernel, require);
                    let (holds, detail) = (self.built(holds, span)?, self.built(require.detail, span)?);
                    Action::Check { number: require.number_among(&mut self.checks), holds, detail }
                }
                Stmt::If(branch) => {
                    let cond = self.built(branch.cond, span)?;
                    let not = self.kernel.values.unary(UnOp::Not, cond);
                    for (holds, arm) in [(cond, &branch.then), (not, &branch.otherwise)] {
                        let when = self.kernel.values.binary(BinOp::And, when, holds);
                        self.effects(arm, when, within, effects)?;
                    }
                    for merge in &branch.merges {
                        let (then, otherwise) = (self.built(merge.then, span)?, self.built(merge.otherwise, span)?);
                        let chosen = self.kernel.values.select(cond, then, otherwise);
                        self.as_built.bind(merge.result, chosen);
                    }
                    continue;
                }
                Stmt::Declare(_) | Stmt::Loop(_) => continue,
            };
            effects.push(Effect { action, when, place, cycle: 0, span });
        }
        Ok(())
    }

    /// The result of a load of the same element among `effects`, which from now on also takes place `when` this does.
    fn loaded_once(&mut self, effects: &mut [Effect], (array, offset): (ArrayId, Value), when: Value) -> Option<Value> {
        effects.iter().find(|own| own.access() == Some((array, offset, false)))?;
        let needed = self.kernel.values.leaves([when]);
        let is_passed = |effect: &&mut Effect| match effect.action {
            Action::Load { result, .. } => !needed.contains(&result),
            Action::Store { array: own, .. } => own != array,
            Action::Check { .. } | Action::Gather { .. } => false,
        };
        let twin =
            effects.iter_mut().rev().take_while(is_passed).find(|own| own.access() == Some((array, offset, false)))?;
        twin.when = self.kernel.values.binary(BinOp::Or, twin.when, when);
        twin.result()
    }

    /// What has no `varying` leaf is added last but for a constant, so that it is computed once.
    fn offset(&mut self, access: &Access, varying: &BTreeSet<Value>) -> Lowered<Value> {
        self.give_a_home(access)?;
        let offset = Poly::offset(&self.kernel, access);
        let values = &mut self.kernel.values;
        let constant = Poly::constant(offset.constant_term());
        let varies = |atoms: &[Value], _| atoms.iter().any(|&atom| values.depends_on(atom, varying));
        let (changing, steady) = (offset - constant.clone()).partition(varies);
        let [steady, changing, constant] = [steady, changing, constant].map(|part| part.value(values));
        let sum = values.binary(BinOp::Add, steady, changing);
        let sum = values.binary(BinOp::Add, sum, constant);
        self.built(sum, access.span)
    }

    fn give_a_home(&mut self, access: &Access) -> Lowered<()> {
        let array = &self.kernel[access.array];
        let is_huge = self.kernel.length(access.array, &self.analysis.sizes.known) > Some(MOST_ELEMENTS);
        if is_huge || array.element == Type::LongDouble {
            let message = format!("a circuit cannot address `{}`: it has 2^32 elements, or long doubles", array.name);
            return Err(Diagnostic::new(array.span, message, "choose smaller sizes with --arg, or use --target cpu"));
        }
        let is_unknown = |&entry: &Value| self.kernel.values.evaluate(entry, &Known::default()).is_none();
        if let Storage::Table(entries) = &array.storage
            && !self.homes.contains_key(&access.array)
            && entries.iter().any(is_unknown)
        {
            let message = format!("an FPGA has no `long double` or <math.h> to fill the table `{}`", array.name);
            return Err(Diagnostic::new(array.span, message, "write its entries as numbers without the suffix `L`"));
        }
        let small = |&length: &i64| length * array.element.bytes() as i64 <= LARGEST_ON_CHIP_BYTES;
        let length = match &array.storage {
            Storage::Table(entries) => Some(entries.len() as i64),
            Storage::Local => self.kernel.length(access.array, self.fixed).filter(small),
            Storage::Argument => None,
        };
        self.homes.entry(access.array).or_insert(length.map_or(Home::Board, |length| Home::Chip(length.max(2) as u32)));
        Ok(())
    }
}
