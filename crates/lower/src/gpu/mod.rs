//! A GPU plan carried out: a program for the host, and the functions that it launches.

mod cell;
mod fold;
mod link;
mod spread;
mod stream;
mod workspace;

pub use cell::{Cell, Neighbour, StageCells, Total, Within};
pub use stream::{Home, Streaming};
pub use workspace::Copies;

use crate::build::local_array;
use loopmill_analysis::{Analysis, ReduceOp};
use loopmill_ir::{Array, ArrayId, Block, End, Kernel, Known, Loop, Rewriter, Span, Stmt, Storage, Type, Value, walk};
use loopmill_plan::gpu::{Plan, Spread};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug)]
pub struct Design {
    /// Its body is the host's program. There, a load reads from the card.
    pub kernel: Kernel,
    /// The scalars that are compiled in.
    pub fixed: Known,
    pub functions: Vec<Function>,
    /// The empty loops of the host's program that stand for the launch of a function.
    pub launches: BTreeMap<Value, usize>,
    /// By each loop's index. Other loops run as written.
    pub schedules: BTreeMap<Value, Schedule>,
    pub streams: Vec<Streaming>,
    /// The leaf for a block's place in its launch.
    pub block_number: Value,
    /// Where local arrays begin in the workspace.
    pub offsets: BTreeMap<ArrayId, u64>,
    pub workspace_bytes: u64,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub span: Span,
    pub blocks: Value,
    pub most_blocks: u32,
    pub threads: u32,
    /// Outside the loops with a schedule, all threads of a block go through it together, and one of them stores.
    pub body: Block,
    /// Instead of a body: a position in [`Design::streams`], and one among that stream's passes.
    pub pass: Option<(usize, usize)>,
    /// What the host computes for it,
    pub arguments: Vec<Value>,
    /// and the arrays whose addresses it is given.
    pub arrays: BTreeSet<ArrayId>,
    /// The arrays that it declares, but that lie in the workspace.
    pub copies: BTreeMap<ArrayId, Copies>,
    /// It could run wild after an earlier function has failed a check.
    pub heeds_faults: bool,
    /// It has a loop that only data can end.
    pub may_spin: bool,
}

/// A loop whose trips are dealt out. Its results are gathered over each block.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub spread: Spread,
    pub gather: Vec<ReduceOp>,
}

pub fn lower(analysis: &Analysis, plan: &Plan) -> Design {
    let mut kernel = analysis.kernel.clone();
    let fixed = compiled_in(analysis, plan);
    let mut lowering = Lowering {
        analysis,
        plan,
        compile_in: Rewriter::with(fixed.iter().map(|(leaf, value)| (leaf, kernel.values.constant(value)))),
        block_number: kernel.values.leaf(Type::I64, "block"),
        kernel,
        fixed,
        on_device: BTreeSet::new(),
        functions: Vec::new(),
        launches: BTreeMap::new(),
        schedules: BTreeMap::new(),
        streams: Vec::new(),
    };
    let mut body = lowering.host(&analysis.kernel.body);
    lowering.compile_in.apply(&mut lowering.kernel.values, &mut body);
    lowering.link(&mut body);
    let (offsets, workspace_bytes) = lowering.lay_out();
    let Lowering { kernel, fixed, functions, launches, schedules, streams, block_number, .. } = lowering;
    let kernel = Kernel { body, ..kernel };
    Design { kernel, fixed, functions, launches, schedules, streams, block_number, offsets, workspace_bytes }
}

/// Whatever sizes an array, and the integers that size loops; all integers if a stream was planned around them.
fn compiled_in(analysis: &Analysis, plan: &Plan) -> Known {
    let kernel = &analysis.kernel;
    let mut sizes: Vec<Value> =
        kernel.arrays.iter().flat_map(|array| array.shape.iter().chain(&array.view)).copied().collect();
    let of_arrays = kernel.values.leaves(sizes.clone());
    walk(&kernel.body, &mut |stmt| match stmt {
        Stmt::Loop(looped) => sizes.extend(looped.bound().into_iter().chain([looped.start])),
        _ => sizes.extend(stmt.access().into_iter().flat_map(|access| &access.subscripts)),
    });
    let leaves = kernel.values.leaves(sizes);
    let counts = |leaf| kernel.values.ty(leaf).is_int() && (leaves.contains(&leaf) || !plan.streams.is_empty());
    analysis.sizes.only(|leaf| of_arrays.contains(&leaf) || counts(leaf))
}

struct Lowering<'a> {
    analysis: &'a Analysis,
    plan: &'a Plan,
    kernel: Kernel,
    fixed: Known,
    compile_in: Rewriter,
    block_number: Value,
    /// The leaves that a function defines for later statements.
    on_device: BTreeSet<Value>,
    functions: Vec<Function>,
    launches: BTreeMap<Value, usize>,
    schedules: BTreeMap<Value, Schedule>,
    streams: Vec<Streaming>,
}

impl Lowering<'_> {
    fn host(&mut self, mut block: &[Stmt]) -> Block {
        let (mut host, mut waiting) = (Vec::new(), Vec::new());
        while let Some(stmt) = block.first() {
            let stream = self.plan.stream_at(self.analysis, stmt);
            if self.plan.launches(self.analysis, stmt) {
                self.launch_alone(std::mem::take(&mut waiting), &mut host);
                match (stream, self.plan.spread_of(stmt), stmt) {
                    (Some(stream), ..) => waiting = self.stream(stream, &mut host),
                    (_, Some(spread), Stmt::Loop(outer)) => waiting = self.grid(outer, spread, &mut host),
                    _ => {
                        let mut control = stmt.clone();
                        control.blocks_mut().into_iter().for_each(|inner| *inner = self.host(inner));
                        host.push(control);
                    }
                }
                self.on_device.extend(waiting.iter().flat_map(Stmt::results));
            } else if self.needs_the_card(stmt) {
                self.on_device.extend(stmt.results());
                waiting.extend(self.with_teams(vec![stmt.clone()]));
            } else if !matches!(stmt, Stmt::Declare(_)) {
                host.push(stmt.clone());
            }
            block = &block[stream.map_or(1, |stream| self.analysis.chains[stream.chain].statements)..];
        }
        self.launch_alone(waiting, &mut host);
        host
    }

    fn needs_the_card(&self, stmt: &Stmt) -> bool {
        let mut needs = !self.kernel.values.leaves(stmt.all_operands()).is_disjoint(&self.on_device);
        walk(std::slice::from_ref(stmt), &mut |stmt| {
            needs |= stmt.access().is_some() || self.plan.spread_of(stmt).is_some();
        });
        needs
    }

    /// Launches `body` on a single block.
    fn launch_alone(&mut self, body: Block, host: &mut Block) {
        let Some(span) = body.iter().find_map(Stmt::span) else { return };
        let mut threads = 1;
        walk(&body, &mut |stmt| {
            let schedule = stmt.as_loop().and_then(|looped| self.schedules.get(&looped.index));
            threads = schedule.map_or(threads, |schedule| schedule.spread.threads.max(threads));
        });
        let one = self.kernel.values.index(1);
        let function = self.function(body, (one, 1), threads, span);
        host.push(self.launch(function));
    }

    fn function(&mut self, mut body: Block, (blocks, most_blocks): (Value, u32), threads: u32, span: Span) -> usize {
        self.compile_in.apply(&mut self.kernel.values, &mut body);
        self.functions.push(Function {
            span,
            blocks,
            most_blocks,
            threads,
            body,
            pass: None,
            arguments: Vec::new(),
            arrays: BTreeSet::new(),
            copies: BTreeMap::new(),
            heeds_faults: false,
            may_spin: false,
        });
        self.functions.len() - 1
    }

    fn launch(&mut self, function: usize) -> Stmt {
        let Function { blocks, span, .. } = self.functions[function];
        let (index, start) = (self.kernel.values.leaf(Type::I64, "launch"), self.kernel.values.index(0));
        self.launches.insert(index, function);
        Stmt::Loop(Loop { index, start, end: End::Before(blocks), carried: Vec::new(), body: Vec::new(), span })
    }

    fn fix(&mut self, value: Value) -> Value {
        self.compile_in.value(&mut self.kernel.values, value)
    }

    fn workspace(&mut self, name: &str, element: Type, length: i64, span: Span) -> ArrayId {
        local_array(&mut self.kernel, name, element, length, span)
    }

    /// A local array with the shape and view of `array`.
    fn twin(&mut self, array: ArrayId) -> ArrayId {
        let twin = Array { storage: Storage::Local, ..self.kernel[array].clone() };
        self.kernel.add_array(twin)
    }
}
