//! How many rows of a chain to compute together, and whether their stores wait.

use loopmill_analysis::{Analysis, Chain, Stage, Tap};
use loopmill_device::Cpu;
use loopmill_ir::ArrayId;
use loopmill_plan::cpu::stagger;
use std::collections::BTreeSet;

const MOST_ROWS: usize = 4;
/// Rows of arrays in use at once, beyond which the hardware's prefetching falls behind.
const MOST_STREAMS: usize = 12;
/// Lines that lie a multiple of a page apart share one set of the first-level cache, which holds this many.
const WAYS: usize = 8;
const PAGE: i128 = 4096;
const LINE: i128 = 64;
/// AMD's Zen cores find a line by a hash of its address's low 28 bits, and hold only one line for each.
const HASHED: i128 = 1 << 28;

/// Several where they share loads, as far as registers and prefetching last; or where each is a recurrence.
pub(super) fn together(chain: &Chain, cpu: &Cpu, exact: bool) -> u32 {
    let Some(axis) = chain.rank.checked_sub(2) else { return 1 };
    let registers = if cpu.vector_bytes == 64 { 32 } else { 16 };
    let moves = |tap: &Tap, axis: usize| tap.reach[axis].is_some_and(|reach| reach.lo != 0 || reach.hi != 0);
    let distinct = |taps: &mut dyn Iterator<Item = &Tap>, axes: usize| {
        let place =
            |tap: &Tap| (tap.field, tap.reach[..axes].iter().map(|reach| reach.map(|r| (r.lo, r.hi))).collect());
        taps.map(place).collect::<BTreeSet<(usize, Vec<_>)>>().len()
    };
    let sharing = chain.stages.iter().filter(|stage| stage.parallel && stage.taps.iter().any(|tap| moves(tap, axis)));
    let best = sharing.filter(|stage| stage.is_sweep()).map(|stage| {
        let windows = distinct(&mut stage.taps.iter().filter(|tap| moves(tap, axis + 1)), axis + 1);
        let streams = distinct(&mut stage.taps.iter(), axis);
        let fits = |&rows: &usize| 3 * (windows + rows - 1) + 4 <= registers && streams * rows <= MOST_STREAMS;
        [MOST_ROWS, 2].into_iter().find(fits).unwrap_or(1)
    });
    let waiting = chain.stages.iter().filter_map(|stage| stagger(chain, stage, exact).map(|_| MOST_ROWS));
    best.chain(waiting).min().unwrap_or(1) as u32
}

/// Whether, with so many `rows` together, stores would evict the lines that loads still need. Separate arrays are
/// placed so that they do not, but the planes of `u[2][n][n]` lie where `n` puts them.
pub(super) fn stores_evict_loads(analysis: &Analysis, chain: &Chain, rows: u32) -> bool {
    chain.stages.iter().filter(|stage| stage.parallel).any(|stage| {
        let [loads, stores] = [false, true].map(|stores| row_starts(analysis, chain, stage, rows, stores));
        let others: Vec<&Row> = stores.difference(&loads).collect();
        others.iter().any(|store| {
            let meets =
                |row: &Row, period: i128| row.0 == store.0 && (row.1 - store.1 + LINE).rem_euclid(period) < 2 * LINE;
            let in_set = loads.iter().filter(|load| meets(load, PAGE)).count();
            let crowded = in_set > 0 && in_set + others.iter().filter(|other| meets(other, PAGE)).count() > WAYS;
            crowded || loads.iter().any(|load| meets(load, HASHED) && (load.1 - store.1).abs() > PAGE)
        })
    })
}

/// An array, and the bytes from its start at which a row lies when all coordinates are 0.
type Row = (ArrayId, i128);

fn row_starts(analysis: &Analysis, chain: &Chain, stage: &Stage, rows: u32, stores: bool) -> BTreeSet<Row> {
    let start = |tap: &Tap, row: u32| {
        let field = &chain.fields[tap.field];
        let extents = analysis.kernel.view_extents(field.array, &analysis.sizes.known)?;
        let mut offset = 0_i128;
        for ((axis, component), extent) in field.axes.iter().zip(&field.component).zip(extents) {
            let subscript = match *axis {
                None => (*component)?,
                Some(axis) if axis + 1 == chain.rank => 0,
                Some(axis) => {
                    // A clamped access reaches from its usual offset to the cell itself.
                    let usual = tap.reach[axis].map(|reach| if reach.lo < 0 { reach.lo } else { reach.hi })?;
                    usual + if axis + 2 == chain.rank { row.into() } else { 0 }
                }
            };
            offset = offset.checked_mul(extent.into())?.checked_add(subscript.into())?;
        }
        let offset = i64::try_from(offset).ok()?;
        Some((field.array, i128::from(offset) * analysis.kernel[field.array].element.bytes() as i128))
    };
    let taps = stage.taps.iter().filter(|tap| tap.is_store() == stores);
    taps.flat_map(|tap| (0..rows).filter_map(move |row| start(tap, row))).collect()
}
