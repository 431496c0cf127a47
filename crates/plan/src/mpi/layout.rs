//! Which arrays are split, and along which subscript.
//!
//! The nest with the most work decides. What a nest over rows stores must be split too; what it only loads is split
//! where that costs nothing.

use super::regions::{self, Regions};
use super::rows::row_axis;
use super::{Far, Layout, Obstacle, Options, Split};
use loopmill_analysis::{Analysis, Chain, Tap};
use loopmill_ir::{ArrayId, Diagnostic, Known, Loop, Storage, Value, walk};
use std::collections::BTreeSet;

/// A constant axis that is shorter, such as that of a field's components, is passed over.
const FEWEST_ROWS: i64 = 16;

pub(super) fn choose(analysis: &Analysis, options: Options) -> Result<Split, Obstacle> {
    let heaviest = nests(analysis).max_by(|a, b| work(analysis, a.first).total_cmp(&work(analysis, b.first)));
    let layout = heaviest.and_then(|chain| seed(analysis, chain)).ok_or_else(|| unshared(analysis, &Regions::new()))?;
    let plan = |layout| {
        let layout = with_stored(analysis, layout);
        regions::find(analysis, &layout, options).map(|regions| Split { layout, regions })
    };
    let mut split = plan(layout)?;
    for (array, at) in followers(analysis, &split.layout, |_| true) {
        let mut wider = split.layout.clone();
        if wider.insert(array, at).is_none()
            && let Ok(wider) = plan(wider)
            && costs(&wider) <= costs(&split)
        {
            split = wider;
        }
    }
    let shared = split.segments().flat_map(|segment| &segment.nests).filter_map(|nest| nest.of(analysis).1.origin);
    let shared: f64 = BTreeSet::from_iter(shared).into_iter().map(|own| work(analysis, own)).sum();
    if 2.0 * shared < analysis.work.steps() { Err(unshared(analysis, &split.regions)) } else { Ok(split) }
}

/// The chains of single, independent nests.
fn nests(analysis: &Analysis) -> impl Iterator<Item = &Chain> {
    analysis.chains.iter().filter(|chain| chain.time.is_none() && chain.statements == 1)
}

fn work(analysis: &Analysis, index: Value) -> f64 {
    let facts = &analysis.loops[&index];
    facts.entries * facts.work.steps()
}

fn seed(analysis: &Analysis, chain: &Chain) -> Option<Layout> {
    let constant = |axis| chain.range(axis, &analysis.kernel.values, &Known::default());
    let is_short = |axis| constant(axis).is_some_and(|(first, end)| end - first < FEWEST_ROWS);
    let axis = (0..chain.rank).find(|&axis| !is_short(axis)).unwrap_or(0);
    let stored = along(analysis, chain, axis, Tap::is_store).next();
    stored.or_else(|| along(analysis, chain, axis, |_| true).next()).map(|own| Layout::from([own]))
}

/// The arrays, with their subscripts, that the `wanted` taps of `chain` follow along `axis`.
fn along<'a>(
    analysis: &'a Analysis,
    chain: &'a Chain,
    axis: usize,
    wanted: fn(&Tap) -> bool,
) -> impl Iterator<Item = (ArrayId, usize)> + 'a {
    let taps = chain.stages.iter().flat_map(|stage| &stage.taps);
    taps.filter(move |tap| wanted(tap) && tap.reach[axis].is_some()).filter_map(move |tap| {
        let field = &chain.fields[tap.field];
        let array = &analysis.kernel[field.array];
        let fits = !matches!(array.storage, Storage::Table(_)) && field.axes.len() == array.view.len() + 1;
        Some((field.array, field.axes.iter().position(|&own| own == Some(axis)).filter(|_| fits)?))
    })
}

/// What the nests over the rows of `layout` touch row by row.
fn followers(analysis: &Analysis, layout: &Layout, wanted: fn(&Tap) -> bool) -> Vec<(ArrayId, usize)> {
    let over_rows = nests(analysis).filter_map(|chain| Some((chain, row_axis(chain, layout)?)));
    let mut found: Vec<_> = over_rows.flat_map(|(chain, axis)| along(analysis, chain, axis, wanted)).collect();
    found.sort();
    found.dedup();
    found
}

fn with_stored(analysis: &Analysis, mut layout: Layout) -> Layout {
    while let Some((array, at)) =
        followers(analysis, &layout, Tap::is_store).into_iter().find(|(array, _)| !layout.contains_key(array))
    {
        layout.insert(array, at);
    }
    layout
}

/// Less is better: cascades lost, then rows that are sent to all.
fn costs(split: &Split) -> (isize, usize) {
    let cascades = split.segments().filter(|segment| segment.cascade.is_some()).count();
    let far = split.segments().flat_map(|segment| &segment.far).filter(|far| matches!(far.1, Far::At(_)));
    (-(cascades as isize), far.count())
}

/// For a kernel most of whose work no rank could take off another: the serial loop that holds it. The outermost one that
/// goes through an array tells most.
fn unshared(analysis: &Analysis, regions: &Regions) -> Obstacle {
    let mut heavy = Vec::new();
    walk(&analysis.kernel.body, &mut |stmt| {
        let is_heavy = |looped: &&Loop| 2.0 * work(analysis, looped.index) >= analysis.work.steps();
        let is_serial =
            |looped: &&Loop| !analysis.role(looped).is_independent() && !regions.contains_key(&looped.index);
        heavy.extend(stmt.as_loop().filter(is_heavy).filter(is_serial));
    });
    let sweeps = |looped: &&&Loop| regions::stores_follow(&analysis.kernel.values, looped, |access| &access.subscripts);
    match heavy.iter().find(sweeps).or(heavy.last()) {
        Some(looped) => Obstacle::Loop(looped.index),
        None => Obstacle::Other(Diagnostic::new(
            analysis.kernel.span,
            "most of its work is not in nests that go through one grid row by row",
            "give the loops over the grid unit steps, and subscripts that follow their indices",
        )),
    }
}
