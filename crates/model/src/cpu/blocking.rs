//! Sizes the blocks of a dense nest: a tile of sums for the registers, and the packed columns for the second-level cache.

use loopmill_analysis::Analysis;
use loopmill_analysis::dense::{COLUMN, Dense, Product, ROW, STEP};
use loopmill_device::Cpu;
use loopmill_ir::Kernel;
use loopmill_plan::cpu::{Blocking, Vectors};

/// With fewer rows, columns or steps, packing takes longer than it saves.
const LEAST_EXTENTS: [i64; 3] = [12, 12, 8];
const STEPS: i64 = 256;
const PANEL: i64 = 16;
const TILES_OF_ROWS: i64 = 8;
/// The share of the second-level cache for the packed columns.
const CACHE_SHARE: f64 = 0.5;

pub(super) fn pays(dense: &Dense) -> bool {
    let is_large = |hull: [(i64, i64); 3]| hull.iter().zip(LEAST_EXTENTS).all(|((lo, hi), least)| hi - lo >= least);
    dense.products().any(|(statement, _)| is_large(statement.hull))
}

/// The bytes of the widest value that `product` computes with, at least 4.
fn width(kernel: &Kernel, product: &Product) -> u32 {
    let (values, mut pending, mut widest) = (&kernel.values, vec![product.next], 4);
    while let Some(value) = pending.pop() {
        widest = values.ty(value).bytes().max(widest);
        if !product.factors.iter().any(|side| side.values.contains(&value)) {
            pending.extend(values.op(value).operands());
        }
    }
    widest as u32
}

/// With the steps of a block `forced`, its other extents shrink alike.
pub(super) fn choose(
    analysis: &Analysis,
    nest: Dense,
    cpu: &Cpu,
    vectors: &Vectors,
    forced: Option<u32>,
    threads: u32,
) -> Blocking {
    let most = |count: &dyn Fn(&Product) -> i64| nest.products().map(|(_, product)| count(product)).max().unwrap_or(1);
    let bytes = most(&|product| width(&analysis.kernel, product).into());
    let [left, right] = [ROW, COLUMN].map(|side| most(&|product| product.factors[side].values.len() as i64));
    let lanes = vectors.lanes.unwrap_or(vectors.bytes / bytes as u32);
    let registers = if vectors.bytes == 64 { 32 } else { 16 };
    let rows = ((registers - 2 * right - left - 1) / 2).clamp(1, 12);
    let width = 2 * i64::from(lanes);
    // Free sizes may outgrow a nest that is known to be smaller than a block.
    let evenly = |axis, most: i64, grain| {
        let extent = nest.range(axis).1 - nest.range(axis).0;
        evenly(if analysis.sizes.is_free() { extent.max(most) } else { extent }, most, grain)
    };
    let most_steps = forced.map_or(STEPS, i64::from);
    let panel = if forced.is_some() { (most_steps / 4).clamp(1, PANEL) } else { PANEL };
    let steps = match nest.pivoted {
        [false, false] => evenly(STEP, most_steps, 1),
        _ => panel << (most_steps / panel).ilog2(),
    };
    let fitting = (CACHE_SHARE * cpu.l2_bytes as f64) as i64 / (steps * bytes * right);
    let [tall, wide] = if forced.is_some() { [most_steps; 2] } else { [TILES_OF_ROWS * rows, fitting] };
    let block = [evenly(ROW, tall, rows), evenly(COLUMN, wide, width), steps];
    Blocking { nest, threads, worth: None, lanes, rows, vectors: 2, block, panel }
}

/// A multiple of `grain` that cuts `extent` into equal pieces of about `most` or less.
fn evenly(extent: i64, most: i64, grain: i64) -> i64 {
    let above = |a: i64, b: i64| (a.max(1) + b - 1) / b;
    above(above(extent, above(extent, most.max(1))), grain) * grain
}
