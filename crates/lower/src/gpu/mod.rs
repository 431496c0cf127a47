//! A GPU plan carried out: a program for the host, and the functions that it launches.

mod cell;
mod dense;
mod fold;
mod link;
mod loads;
mod measures;
mod number;
mod pairs;
mod resident;
mod rewrite;
mod roots;
mod sizes;
mod spread;
mod stream;
mod visits;
mod wave;
mod workspace;

pub use cell::{Cell, Neighbour, StageCells, Total, Within};
pub use measures::{Measures, Placement, Tiling};
pub use rewrite::rewrite;
pub use roots::Root;
pub use sizes::{open_arrays, row_length};
pub use stream::{Home, Streaming};
pub use wave::Waving;
pub use workspace::{Copies, Scattered};

use crate::build::local_array;
use crate::fixed::compiled_in;
use loopmill_analysis::{Analysis, ReduceOp};
use loopmill_ir::{Array, ArrayId, Block, End, Kernel, Known, Loop, Rewriter, Span, Stmt, Storage, Type, Value, walk};
use loopmill_plan::gpu::{Plan, Resident, Spread};
use resident::Owner;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug)]
pub struct Design {
    /// Its body is the host's program. There, a load reads from the card.
    pub kernel: Kernel,
    /// The scalars that are compiled in.
    pub fixed: Known,
    /// It takes other sizes than those of the plan, wherever these hold of a call's scalars. To the kernel's own
    /// scalars it adds the first extent and the length of each of the [`open_arrays`], and the card's multiprocessors.
    pub guards: Vec<Value>,
    /// Every array begins on 16 bytes.
    pub is_aligned: bool,
    pub functions: Vec<Function>,
    /// The empty loops of the host's program that stand for the launch of a function.
    pub launches: BTreeMap<Value, usize>,
    /// By each loop's index. Other loops run as written.
    pub schedules: BTreeMap<Value, Schedule>,
    pub streams: Vec<Streaming>,
    /// These four are by a loop's index too. A barrier is an empty loop.
    pub waves: BTreeMap<Value, Waving>,
    pub scatters: BTreeMap<Value, BTreeMap<ArrayId, Scattered>>,
    pub unrolled: BTreeMap<Value, u32>,
    pub barriers: BTreeMap<Value, Barrier>,
    pub roots: BTreeMap<Value, Root>,
    /// Other quotients and square roots of floats come from refined reciprocals.
    pub refines: bool,
    /// The leaves for a block's place in its launch, for their number, and for a thread's place in its block.
    pub block_number: Value,
    pub block_count: Value,
    pub thread_number: Value,
    /// Where local arrays begin in the workspace.
    pub offsets: BTreeMap<ArrayId, Value>,
    pub workspace_bytes: Value,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub span: Span,
    pub blocks: Value,
    pub most_blocks: u32,
    /// At most so many at these sizes, which each have their `copies`.
    pub copied_blocks: Value,
    pub threads: u32,
    /// Outside the loops with a schedule, all threads of a block go through it together, and one of them stores.
    pub body: Block,
    /// After the body: a position in [`Design::streams`], and one among that stream's passes.
    pub pass: Option<(usize, usize)>,
    /// What the host computes for it,
    pub arguments: Vec<Value>,
    /// and the arrays whose addresses it is given.
    pub arrays: BTreeSet<ArrayId>,
    /// The arrays that it declares, but that lie in the workspace.
    pub copies: BTreeMap<ArrayId, Copies>,
    /// Where those lie that are in shared memory, and how much of that it needs.
    pub shared: BTreeMap<ArrayId, u64>,
    pub shared_bytes: u64,
    /// All its blocks run at once. There may be fewer than `most_blocks`.
    pub is_resident: bool,
    /// The blocks that are to fit on a multiprocessor together, if its registers must be limited for that.
    pub together: Option<u32>,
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

/// Which threads wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Barrier {
    Block,
    Card,
}

pub fn lower(analysis: &Analysis, plan: &Plan) -> Design {
    let analysis = plan.subject(analysis);
    let (mut kernel, all_integers) = (analysis.kernel.clone(), !plan.streams.is_empty() || !plan.waves.is_empty());
    let fixed = match &plan.latitude {
        Some(_) => Known::default(),
        None => compiled_in(analysis, |_| true, |leaf| all_integers && kernel.values.ty(leaf).is_int()),
    };
    let (multiprocessors, nothing) = (kernel.values.leaf(Type::I64, "multiprocessors"), kernel.values.index(0));
    let [block_number, block_count, thread_number] =
        ["block", "blocks", "thread"].map(|name| kernel.values.leaf(Type::I64, name));
    let mut lowering = Lowering {
        analysis,
        plan,
        compile_in: Rewriter::with(fixed.iter().map(|(leaf, value)| (leaf, kernel.values.constant(value)))),
        multiprocessors,
        on_device: BTreeSet::new(),
        resident: None,
        owners: BTreeMap::new(),
        slots: BTreeMap::new(),
        returns: Vec::new(),
        design: Design {
            kernel,
            fixed,
            guards: Vec::new(),
            is_aligned: plan.latitude.as_ref().is_none_or(|latitude| latitude.is_aligned),
            functions: Vec::new(),
            launches: BTreeMap::new(),
            schedules: BTreeMap::new(),
            streams: Vec::new(),
            waves: BTreeMap::new(),
            scatters: BTreeMap::new(),
            unrolled: BTreeMap::new(),
            barriers: BTreeMap::new(),
            roots: BTreeMap::new(),
            refines: plan.refines,
            block_number,
            block_count,
            thread_number,
            offsets: BTreeMap::new(),
            workspace_bytes: nothing,
        },
    };
    lowering.open_sizes();
    plan.rewritten.iter().flat_map(|own| &own.guards).for_each(|&holds| lowering.assume(holds));
    let mut body = Vec::new();
    match plan.resident.get(&None) {
        Some(&resident) => lowering.resident(&analysis.kernel.body, resident, analysis.kernel.span, &mut body),
        None => body = lowering.host(&analysis.kernel.body),
    }
    lowering.compile_in.apply(&mut lowering.design.kernel.values, &mut body);
    lowering.link(&mut body);
    (lowering.design.offsets, lowering.design.workspace_bytes) = lowering.lay_out();
    lowering.design.kernel.body = body;
    lowering.design
}

struct Lowering<'a> {
    analysis: &'a Analysis,
    plan: &'a Plan,
    compile_in: Rewriter,
    /// A leaf for those of the card that runs it, where the plan has latitude.
    multiprocessors: Value,
    /// The leaves that a function defines for later statements.
    on_device: BTreeSet<Value>,
    /// The grid that takes the host's place here.
    resident: Option<Resident>,
    /// By the index of each loop that it deals out.
    owners: BTreeMap<Value, BTreeMap<ArrayId, Owner>>,
    /// Where its first block leaves each result for the others.
    slots: BTreeMap<Value, ArrayId>,
    /// The launches that bring fields home after the host's current loop.
    returns: Block,
    design: Design,
}

impl Lowering<'_> {
    fn host(&mut self, mut block: &[Stmt]) -> Block {
        let (mut host, mut waiting) = (Vec::new(), Vec::new());
        while let Some(stmt) = block.first() {
            let stream = self.plan.stream_at(self.analysis, stmt);
            if self.plan.launches(self.analysis, stmt) {
                self.launch_alone(std::mem::take(&mut waiting), &mut host);
                match (stream, self.plan.spread_of(stmt), stmt) {
                    (.., Stmt::Loop(looped))
                        if let (None, Some(own)) = (self.resident, self.plan.resident_at(stmt)) =>
                    {
                        self.resident(&block[..1], own, looped.span, &mut host);
                    }
                    (.., Stmt::Loop(outer)) if let Some(blocking) = self.plan.blocking_of(stmt) => {
                        self.dense(outer, blocking, &mut host)
                    }
                    (Some(stream), ..) => waiting = self.stream(stream, &mut host),
                    (_, Some(spread), Stmt::Loop(outer)) => waiting = self.grid(outer, spread, &mut host),
                    (.., Stmt::Loop(outer)) if let Some(wave) = self.plan.wave_of(stmt) => {
                        host.push(self.wave(outer, wave))
                    }
                    _ => {
                        let (mut control, outer_returns) = (stmt.clone(), std::mem::take(&mut self.returns));
                        control.blocks_mut().into_iter().for_each(|inner| *inner = self.host(inner));
                        host.push(control);
                        host.extend(std::mem::replace(&mut self.returns, outer_returns));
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
        let mut needs = !self.design.kernel.values.leaves(stmt.all_operands()).is_disjoint(&self.on_device);
        walk(std::slice::from_ref(stmt), &mut |stmt| {
            needs |= stmt.access().is_some() || self.plan.deals(stmt);
        });
        needs
    }

    /// Launches `body` on a single block.
    fn launch_alone(&mut self, body: Block, host: &mut Block) {
        let Some(span) = body.iter().find_map(Stmt::span) else { return };
        let mut threads = 1;
        walk(&body, &mut |stmt| {
            let schedule = stmt.as_loop().and_then(|looped| self.design.schedules.get(&looped.index));
            threads = schedule.map_or(threads, |schedule| schedule.spread.threads.max(threads));
        });
        let one = self.design.kernel.values.index(1);
        let function = self.function(body, (one, 1), threads, span);
        host.push(self.launch(function));
    }

    fn function(&mut self, mut body: Block, (blocks, most_blocks): (Value, u32), threads: u32, span: Span) -> usize {
        self.compile_in.apply(&mut self.design.kernel.values, &mut body);
        let copied_blocks = self.design.kernel.values.index(most_blocks.into());
        self.design.functions.push(Function {
            span,
            blocks,
            most_blocks,
            copied_blocks,
            threads,
            body,
            pass: None,
            arguments: Vec::new(),
            arrays: BTreeSet::new(),
            copies: BTreeMap::new(),
            shared: BTreeMap::new(),
            shared_bytes: 0,
            is_resident: false,
            together: None,
            heeds_faults: false,
            may_spin: false,
        });
        self.design.functions.len() - 1
    }

    fn launch(&mut self, function: usize) -> Stmt {
        let Function { blocks, span, is_resident, .. } = self.design.functions[function];
        let mut mark = self.mark("launch", span);
        mark.end = End::Before(if is_resident { mark.start } else { blocks });
        self.design.launches.insert(mark.index, function);
        Stmt::Loop(mark)
    }

    fn barrier(&mut self, barrier: Barrier, span: Span) -> Stmt {
        let mark = self.mark("barrier", span);
        self.design.barriers.insert(mark.index, barrier);
        Stmt::Loop(mark)
    }

    /// An empty loop, which stands for something else.
    fn mark(&mut self, name: &str, span: Span) -> Loop {
        let (index, start) = (self.design.kernel.values.leaf(Type::I64, name), self.design.kernel.values.index(0));
        Loop { index, start, end: End::Before(start), carried: Vec::new(), body: Vec::new(), span }
    }

    fn fix(&mut self, value: Value) -> Value {
        self.compile_in.value(&mut self.design.kernel.values, value)
    }

    fn workspace(&mut self, name: &str, element: Type, length: i64, span: Span) -> ArrayId {
        local_array(&mut self.design.kernel, name, element, length, span)
    }

    /// The same, with a `length` that may follow from the sizes.
    fn workspace_of(&mut self, name: &str, element: Type, length: Value, span: Span) -> ArrayId {
        let array = self.workspace(name, element, 0, span);
        self.design.kernel.arrays[array.0 as usize].shape = vec![length];
        array
    }

    /// A local array with the shape and view of `array`.
    fn twin(&mut self, array: ArrayId) -> ArrayId {
        let twin = Array { storage: Storage::Local, open: false, ..self.design.kernel[array].clone() };
        self.design.kernel.add_array(twin)
    }
}
