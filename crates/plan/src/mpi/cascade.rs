//! Several time steps after one exchange.
//!
//! A rank runs them on its own rows, while deep halos travel. That spoils the rows near its ends, `reach` more in
//! each step. It then runs the same steps on a copy of each end with its halo, and takes those rows from there.

use super::{Far, Layout, Nest, Segment, rows};
use loopmill_analysis::{Analysis, Axis, Chain, Stage, Tap};
use loopmill_ir::{ArrayId, Kernel, Stmt, Value, walk};
use std::collections::BTreeSet;

#[derive(Clone, Debug)]
pub struct Cascade {
    /// The rows by which one step carries a change.
    pub reach: i64,
    /// Where the last row lies next to the first: how many there are.
    pub period: Option<Value>,
    /// The written arrays from which a step reads what it has not written itself.
    pub live: BTreeSet<ArrayId>,
}

impl Cascade {
    /// A rank needs so many times the rows of its halo.
    pub fn least_share(&self) -> i64 {
        if self.period.is_some() { 4 } else { 2 }
    }
}

/// The whole time loop `chain`, if it can run so.
pub(super) fn of(analysis: &Analysis, layout: &Layout, at: usize, exact: bool) -> Option<Segment> {
    let chain = &analysis.chains[at];
    let axis = rows::row_axis(chain, layout)?;
    let step = (0..chain.stages.len()).map(|stage| {
        chain.stages[stage].axes[axis].coordinate()?;
        rows::segment(analysis, layout, Nest { chain: at, stage, axis }, exact).ok()
    });
    let mut segment = step.collect::<Option<Vec<_>>>()?.into_iter().reduce(|mut all, next| {
        rows::append(&mut all, next);
        all
    })?;
    segment.far.retain(|far| matches!(far.1, Far::At(_)));
    let is_aside = |block: &[Stmt]| !Kernel::touched_by(block).iter().any(|array| layout.contains_key(array));
    let is_safe = |stage| is_aside(&(stage as &Stage).setup) && bears_spoilt_rows(analysis, stage, &segment.written);
    if segment.is_ordered || !segment.far.is_empty() || !chain.stages.iter().all(is_safe) || !is_aside(&chain.epilogue)
    {
        return None;
    }
    let is_written = |tap: &&Tap| segment.written.contains(&chain.fields[tap.field].array);
    let loads = |stage: usize| chain.stages[stage].taps.iter().filter(is_written).filter(|tap| !tap.is_store());
    let live = (0..chain.stages.len()).flat_map(|at| loads(at).filter(move |tap| !is_fed(analysis, chain, at, tap)));
    let live = live.map(|tap| chain.fields[tap.field].array).collect();
    let cascade = Cascade { reach: reach(chain, axis, &segment.written)?, period: chain.periods[axis], live };
    let suits = |period| is_ring(analysis, layout, (chain, axis), period, &segment);
    cascade.period.is_none_or(suits).then_some(())?;
    let segment = Segment { cascade: Some(cascade), ..segment };
    let rows = chain.periods[axis].map(|period| analysis.kernel.values.evaluate_int(period, &analysis.sizes.known));
    rows.is_none_or(|rows| rows >= Some(segment.least_rows())).then_some(segment)
}

/// Whether nonsense in the `written` arrays can do no more than give nonsense.
fn bears_spoilt_rows(analysis: &Analysis, stage: &Stage, written: &BTreeSet<ArrayId>) -> bool {
    let mut spoilt: BTreeSet<Value> = stage.reductions.iter().map(|(carried, _)| carried.current).collect();
    let mut steering = Vec::new();
    walk(&stage.body, &mut |stmt| {
        let is_sound = |array| !written.contains(&array) && !stage_declares(stage, array);
        match stmt {
            Stmt::Load { access, .. } if is_sound(access.array) => {}
            Stmt::Loop(looped) => {
                spoilt.extend(looped.carried.iter().flat_map(|own| [own.current, own.result]));
                steering.extend(looped.bound().into_iter().chain([looped.start]));
            }
            _ => spoilt.extend(stmt.defines()),
        }
        steering.extend(stmt.access().into_iter().flat_map(|access| &access.subscripts));
    });
    let may_stop = |stmt: &Stmt| stmt.has_check() || stmt.has_uncounted_loop();
    !stage.body.iter().any(may_stop) && analysis.kernel.values.leaves(steering).is_disjoint(&spoilt)
}

fn stage_declares(stage: &Stage, array: ArrayId) -> bool {
    let mut found = false;
    walk(&stage.body, &mut |stmt| found |= *stmt == Stmt::Declare(array));
    found
}

/// Whether an earlier stage of the same step has surely stored what `load` of the stage `at` finds.
fn is_fed(analysis: &Analysis, chain: &Chain, at: usize, load: &Tap) -> bool {
    let extent = |stage: &Stage| -> Option<Vec<(Value, Value)>> {
        let ends = |axis: &Axis| if let Axis::Loop { start, bound, .. } = *axis { Some((start, bound)) } else { None };
        stage.axes.iter().map(ends).collect()
    };
    let field = &chain.fields[load.field];
    let is_one_plane = field.axes.iter().zip(&field.component).all(|(axis, own)| axis.is_some() || own.is_some());
    let feeds = |stage: &Stage| {
        let stores = |tap: &Tap| tap.is_store() && tap.field == load.field && tap.is_centred() && !tap.conditional;
        analysis.kernel.values.int_of(stage.guard) == Some(1)
            && extent(stage).is_some_and(|own| Some(own) == extent(&chain.stages[at]))
            && stage.taps.iter().any(stores)
    };
    is_one_plane && load.is_centred() && chain.stages[..at].iter().any(feeds)
}

/// How far one step carries a change along `axis`, towards either end.
fn reach(chain: &Chain, axis: usize, written: &BTreeSet<ArrayId>) -> Option<i64> {
    let mut spoilt = vec![[0, 0]; chain.fields.len()];
    let mut most = 0;
    for stage in &chain.stages {
        let mut own = [0, 0];
        for tap in stage.taps.iter().filter(|tap| !tap.is_store() && written.contains(&chain.fields[tap.field].array)) {
            let reach = tap.reach[axis]?;
            for (_, before) in
                chain.fields.iter().zip(&spoilt).filter(|(other, _)| other.overlaps(&chain.fields[tap.field]))
            {
                own = [own[0].max(before[0] - reach.lo), own[1].max(before[1] + reach.hi)];
            }
        }
        for tap in stage.taps.iter().filter(|tap| tap.is_store()) {
            spoilt[tap.field] = [0, 1].map(|end| own[end].max(spoilt[tap.field][end]));
        }
        most = most.max(own[0]).max(own[1]);
    }
    Some(most)
}

/// Whether every stage goes round the whole ring, every split array is as long, and written rows lie at fixed offsets.
fn is_ring(
    analysis: &Analysis,
    layout: &Layout,
    (chain, axis): (&Chain, usize),
    period: Value,
    segment: &Segment,
) -> bool {
    let (kernel, known) = (&analysis.kernel, &analysis.sizes.known);
    let goes_round = |stage: &Stage| {
        let mut taps = stage.taps.iter().filter(|tap| segment.written.contains(&chain.fields[tap.field].array));
        matches!(stage.axes[axis], Axis::Loop { start, bound, .. } if kernel.values.int_of(start) == Some(0) && bound == period)
            && taps.all(|tap| tap.reach[axis].is_some_and(|reach| reach.lo == reach.hi))
    };
    let rows = kernel.values.evaluate_int(period, known);
    let is_as_long = |(&array, &at): (&ArrayId, &usize)| kernel.view_extents(array, known).map(|own| own[at]) == rows;
    chain.stages.iter().all(goes_round) && layout.iter().all(is_as_long)
}
