//! A split carried out: a driver that every rank runs, and a kernel of its own for each segment.
//!
//! Subscripts stay those of the whole grid. A rank has addresses for all rows, and memory only behind those it holds.

mod driver;
mod part;

use loopmill_analysis::{Analysis, ReduceOp};
use loopmill_ir::{ArrayId, Kernel, Known, Type, Value};
use loopmill_plan::mpi::{Layout, Segment, Split};
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct Design {
    /// The kernel's control. Its arguments are the original's; a loop that is among the `calls` stands for that call.
    pub driver: Kernel,
    pub calls: BTreeMap<Value, Call>,
    pub parts: Vec<Part>,
    pub layout: Layout,
    /// The arrays that the driver holds, in the order in which every part takes them.
    pub arrays: Vec<ArrayId>,
    /// A leaf of the driver: the fewest rows that a rank owns.
    pub thinnest: Value,
    pub least_rows: i64,
}

#[derive(Clone, Copy, Debug)]
pub enum Call {
    /// The owner of a row sends it to all.
    Fetch { array: ArrayId, row: Value },
    /// Runs a part on the rank's rows, for so many steps, and gathers its totals.
    Run { part: usize, steps: Value },
}

#[derive(Clone, Debug)]
pub struct Part {
    pub segment: Segment,
    /// Its first scalars are the first row and the end, and the same for the rows that count in its totals.
    pub kernel: Kernel,
    /// The driver's values for its other scalars.
    pub arguments: Vec<Value>,
    /// Typical values of its scalars.
    pub sample: Known,
    /// The arrays that gather its reductions, an element a step. In order, they have no operation.
    pub totals: Vec<(ArrayId, Option<ReduceOp>)>,
}

/// How many steps follow one exchange: `most`, unless a rank then has fewer than `share` times its halo's rows.
#[derive(Clone, Copy, Debug)]
pub struct Depth {
    pub most: i64,
    pub share: i64,
}

impl Depth {
    /// As the driver computes it: passes of equal length, for a cascade of so many `steps` and this `reach`.
    pub fn steps_a_pass(self, steps: i64, reach: i64, thinnest: i64) -> i64 {
        let most = if reach == 0 { self.most } else { (thinnest / (self.share * reach)).clamp(1, self.most) };
        let steps = steps.max(1) as u64;
        steps.div_ceil(steps.div_ceil(most as u64)) as i64
    }
}

/// The `fixed` scalars are compiled into the parts. Their samples are those of a rank with `thinnest` rows.
pub fn lower(
    analysis: &Analysis,
    split: &Split,
    depth: impl Fn(&Segment) -> Depth,
    fixed: &Known,
    thinnest: i64,
) -> Design {
    let mut kernel = analysis.kernel.clone();
    let (body, leaf) = (std::mem::take(&mut kernel.body), kernel.values.leaf(Type::I64, "thinnest"));
    let (calls, drafts) = Default::default();
    let mut lowering =
        driver::Lowering { analysis, split, depth: &depth, kernel, thinnest: (leaf, thinnest), calls, drafts };
    let body = lowering.block(body);
    let driver::Lowering { kernel, calls, drafts, .. } = lowering;
    let driver = Kernel { body, ..kernel };
    let arrays = part::shared_arrays(&driver, &drafts);
    let parts = drafts.into_iter().map(|draft| draft.finished(&driver, &arrays, fixed)).collect();
    Design {
        driver,
        calls,
        parts,
        layout: split.layout.clone(),
        arrays,
        thinnest: leaf,
        least_rows: split.least_rows(),
    }
}
