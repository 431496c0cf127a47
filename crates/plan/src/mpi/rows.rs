//! Nests whose rows do not depend on each other, so that any rank may run its own in any order.

use super::{Far, Layout, Nest, Obstacle, Segment};
use loopmill_analysis::{Analysis, Axis, Chain, Reach, Stage, Tap};
use loopmill_ir::{Diagnostic, Span, Stmt, Value, walk};
use std::collections::BTreeSet;

/// The axis of `chain` that the rows of split arrays follow.
pub(super) fn row_axis(chain: &Chain, layout: &Layout) -> Option<usize> {
    let mut taps: Vec<(&Stage, &Tap)> =
        chain.stages.iter().flat_map(|stage| stage.taps.iter().map(move |tap| (stage, tap))).collect();
    taps.sort_by_key(|(_, tap)| !tap.is_store());
    taps.into_iter().find_map(|(stage, tap)| {
        let field = &chain.fields[tap.field];
        let axis = (*field.axes.get(*layout.get(&field.array)?)?)?;
        (matches!(stage.axes[axis], Axis::Loop { .. }) && tap.reach[axis].is_some()).then_some(axis)
    })
}

pub(super) fn off_the_grid(span: Span) -> Obstacle {
    let message = "this loop does not go through the grid row by row, as the others do";
    Obstacle::Other(Diagnostic::new(span, message, "give it unit steps, and subscripts that follow its index"))
}

/// One for each stage of a nest's chain.
pub(super) fn segments(
    analysis: &Analysis,
    layout: &Layout,
    chain: usize,
    exact: bool,
) -> Result<Vec<Segment>, Obstacle> {
    let own = &analysis.chains[chain];
    let axis = row_axis(own, layout).ok_or_else(|| stray(analysis, layout, own))?;
    let segment = |stage: usize| match own.stages[stage].axes[axis] {
        Axis::Loop { .. } => segment(analysis, layout, Nest { chain, stage, axis }, exact),
        _ => Err(off_the_grid(own.stages[stage].span)),
    };
    (0..own.stages.len()).map(segment).collect()
}

/// The access to a split array that keeps `chain` from following its rows.
fn stray(analysis: &Analysis, layout: &Layout, chain: &Chain) -> Obstacle {
    let mut taps = chain.stages.iter().flat_map(|stage| &stage.taps);
    taps.find(|tap| layout.contains_key(&chain.fields[tap.field].array))
        .map_or_else(|| off_the_grid(chain.span), |tap| unbounded(analysis, chain, tap))
}

fn unbounded(analysis: &Analysis, chain: &Chain, tap: &Tap) -> Obstacle {
    let name = &analysis.kernel[chain.fields[tap.field].array].name;
    let message = match tap.is_store() {
        true => {
            format!("this write of `{name}` does not keep to the row that is computed, so it may meet another rank's")
        }
        false => {
            format!("this read of `{name}` keeps no fixed distance from its row, so it may need what any rank wrote")
        }
    };
    Obstacle::Other(Diagnostic::new(tap.span, message, "run it in one process, where threads share the memory"))
}

/// What one stage needs of the other ranks.
pub(super) fn segment(analysis: &Analysis, layout: &Layout, nest: Nest, exact: bool) -> Result<Segment, Obstacle> {
    let (chain, stage) = nest.of(analysis);
    let is_ordered = stage.reductions.iter().any(|(_, reduction)| reduction.reordered(exact).is_none());
    if is_ordered && stage.axes[..nest.axis].iter().any(|axis| matches!(axis, Axis::Loop { .. })) {
        let message = "this nest gathers a result in an order that goes back and forth between the rows";
        return Err(Obstacle::Other(Diagnostic::new(stage.span, message, "make the loop over the rows its outermost")));
    }
    let (halos, written, far) = Default::default();
    let mut segment = Segment { nests: vec![nest], halos, written, far, is_ordered, cascade: None };
    let inner = inner_leaves(stage);
    for tap in &stage.taps {
        let field = &chain.fields[tap.field];
        let at = layout.get(&field.array).copied();
        let reach = at.filter(|&at| field.axes[at] == Some(nest.axis)).and(tap.reach[nest.axis]);
        if tap.is_store() && reach != Some(Reach::HERE) {
            return Err(unbounded(analysis, chain, tap));
        }
        segment.written.extend(tap.is_store().then_some(field.array));
        let Some(at) = at else { continue };
        let halo = segment.halos.entry(field.array).or_default();
        match reach {
            Some(reach) => *halo = reach.hi.max(-reach.lo).max(*halo),
            None if analysis.kernel.values.depends_on(tap.subscripts[at], &inner) => {
                return Err(unbounded(analysis, chain, tap));
            }
            None => _ = segment.far.insert((field.array, Far::At(tap.subscripts[at]))),
        }
        if let Some((reach, period)) = reach.filter(|own| own.wraps).zip(chain.periods[nest.axis]) {
            let ends = (1..=-reach.lo).map(|rows| Far::Before(period, rows)).chain((0..reach.hi).map(Far::First));
            segment.far.extend(ends.map(|far| (field.array, far)));
        }
    }
    let is_coupled = |tap: &&Tap| {
        segment.written.contains(&chain.fields[tap.field].array) && tap.reach[nest.axis] != Some(Reach::HERE)
    };
    match stage
        .taps
        .iter()
        .find(is_coupled)
        .filter(|_| !stage.parallel && !independent_rows(analysis, stage, nest.axis))
    {
        Some(tap) => {
            let name = &analysis.kernel[chain.fields[tap.field].array].name;
            let message = format!("this read of `{name}` may need what the same nest has written to another row");
            Err(Obstacle::Other(Diagnostic::new(
                tap.span,
                message,
                "run it in one process, where threads share the memory",
            )))
        }
        None => Ok(segment),
    }
}

fn independent_rows(analysis: &Analysis, stage: &Stage, axis: usize) -> bool {
    let is_outermost = stage.axes.iter().position(|own| matches!(own, Axis::Loop { .. })) == Some(axis);
    is_outermost && stage.origin.is_some_and(|origin| analysis.loops[&origin].role.is_independent())
}

pub(super) fn inner_leaves(stage: &Stage) -> BTreeSet<Value> {
    let mut leaves: BTreeSet<Value> = stage.frames().iter().filter_map(loopmill_affine::Frame::index).collect();
    leaves.extend(stage.reductions.iter().map(|(carried, _)| carried.current));
    walk(&stage.body, &mut |stmt| leaves.extend(stmt.defines()));
    leaves
}

/// Whether `next` needs nothing from `first` but its own rows, and overwrites no other that `first` reads.
pub(super) fn may_follow(analysis: &Analysis, first: &Segment, next: &Segment) -> bool {
    let crosses = |writer: &Segment, reader: &Segment| {
        let is_far = |array| reader.far.iter().any(|far| far.0 == array);
        writer.written.iter().any(|&array| reader.halos.get(&array).is_some_and(|&halo| halo > 0) || is_far(array))
    };
    let stages = |segment: &Segment| Vec::from_iter(segment.nests.iter().map(|nest| nest.of(analysis).1));
    let results = stages(first).into_iter().flat_map(|stage| &stage.reductions).map(|(own, _)| own.result).collect();
    let needs_results = stages(next).into_iter().any(|stage| {
        let bounds = stage.frames().into_iter().flat_map(|frame| frame.operands());
        let gathered = stage.reductions.iter().flat_map(|(own, _)| [own.initial, own.next]);
        let fixed = stage.axes.iter().filter_map(Axis::coordinate);
        let used = stage.body.iter().flat_map(Stmt::all_operands).chain(bounds).chain(gathered).chain(fixed);
        !analysis.kernel.values.leaves(used).is_disjoint(&results)
    });
    !(first.is_ordered || next.is_ordered || needs_results || crosses(first, next) || crosses(next, first))
}

pub(super) fn append(first: &mut Segment, next: Segment) {
    for (array, halo) in next.halos {
        first.halos.entry(array).and_modify(|own| *own = halo.max(*own)).or_insert(halo);
    }
    first.nests.extend(next.nests);
    first.written.extend(next.written);
    first.far.extend(next.far);
    first.is_ordered |= next.is_ordered;
}
