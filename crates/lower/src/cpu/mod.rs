//! A CPU plan carried out: the kernel's loops are rebuilt as they will run, and some are marked with a [`Schedule`].

mod ahead;
mod blocked;
mod copies;
mod nest;
mod pairs;
mod panel;
mod pipeline;
mod product;
mod ranges;
pub mod rearrange;
mod sift;
mod stagger;
mod teams;
mod threads;

pub use ahead::Ahead;
pub use pipeline::{Pipeline, PipelineAxis, PipelineStage};

use crate::build::{defining, local_array, sized_array};
use crate::fixed::compiled_in;
use loopmill_affine::{Conditions, Frame, Poly, Ranges, Sizes};
use loopmill_analysis::{Analysis, ReduceOp, Role, Scan};
use loopmill_ir::{
    Access, ArrayId, BinOp, Block, Carried, End, Kernel, Known, Loop, Op, Rewriter, Span, Stmt, Type, Value,
};
use loopmill_plan::cpu::Plan;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug)]
pub struct Design {
    pub kernel: Kernel,
    /// The scalars that are compiled in.
    pub fixed: Known,
    pub vector_bytes: u32,
    /// By each loop's index. Other loops run as written.
    pub schedules: BTreeMap<Value, Schedule>,
    pub free: Option<FreeSizes>,
}

/// For a design that takes its sizes as it runs.
#[derive(Clone, Debug)]
pub struct FreeSizes {
    /// With all that the design relies on.
    pub sizes: Sizes,
    /// The leaf for the threads that the caller allows.
    pub threads: Value,
    /// Leaves, with what they stand for.
    pub lengths: Vec<(Value, Value)>,
}

#[derive(Clone, Debug)]
pub enum Schedule {
    /// Each trip is a task for one of so many threads. The loop carries nothing.
    Threads(Value),
    Vector(VectorLoop),
    /// Independent trips over narrow integers, for the C compiler to put in so many lanes.
    Packed(u32),
    /// Two loops of so many trips each, which copy rows into columns.
    Transposed(u32),
    /// A few trips, not worth the C compiler's own vectors.
    Short,
    /// The loop stands for its time steps, and each statement of its body for a stage.
    Pipeline(Pipeline),
}

#[derive(Clone, Debug, Default)]
pub struct VectorLoop {
    pub lanes: u32,
    pub trips: Trips,
    pub refines: Refines,
    /// Elements that will be needed after the loop, and are fetched before it. They need not exist.
    pub ahead: Vec<Access>,
    /// Elements along rows that the next time step will store, and that each trip fetches. They need not exist either.
    pub coming: Vec<Access>,
    /// For the last of its variables.
    pub scans: Vec<Scan>,
    /// For each other variable, how lanes are combined; `None` if trips are folded in order.
    pub gather: Option<Vec<ReduceOp>>,
    /// Loads that may run early, and whose rows may be read for two vectors past either end.
    pub unmasked: BTreeSet<Value>,
    /// Neighbours among those are shuffled out of registers that slide along the row.
    pub slides: bool,
    /// Loads that no store of the loop can affect, so that one serves all with its subscripts.
    pub steady: BTreeSet<Value>,
    /// Arrays whose stores are made a few trips late. All of those stand outside any branch, and run along a row.
    pub late: BTreeSet<ArrayId>,
}

/// How a loop's trips are put in vectors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Trips {
    /// Vectors begin where the first store is aligned, and one body serves the partial ones at the ends too.
    #[default]
    Aligned,
    /// From the start on, so many vectors at a time, each with partial results of its own; then the rest.
    Unrolled(u32),
    /// They fill whole vectors.
    Whole,
    /// They fill one vector at most.
    Few,
}

/// What may be computed otherwise than by the C library.
#[derive(Clone, Copy, Debug, Default)]
pub struct Refines {
    pub roots: bool,
    pub functions: bool,
}

pub fn lower(analysis: &Analysis, plan: &Plan) -> Design {
    let analysis = plan.subject(analysis);
    let mut kernel = analysis.kernel.clone();
    // A number of time steps is left out, so that one build serves any.
    let times = plan.chains.iter().filter_map(|tiling| analysis.chains[tiling.chain].time.as_ref());
    let (times, switches) = (times.map(|time| time.index).collect::<Vec<_>>(), switches(analysis));
    let is_free = analysis.sizes.is_free();
    let fixed = match is_free {
        true => Known::default(),
        false => compiled_in(analysis, |looped| !times.contains(&looped.index), |leaf| switches.contains(&leaf)),
    };
    let allowed_threads =
        is_free.then(|| plan.allowed_threads.unwrap_or_else(|| kernel.values.leaf(Type::I64, "threads")));
    let compile_in = Rewriter::with(fixed.iter().map(|(leaf, value)| (leaf, kernel.values.constant(value))));
    let mut lowering = Lowering {
        analysis,
        plan,
        ranges: Ranges::new(&kernel.values, &[], &fixed),
        sizes: Sizes::new(fixed.clone()),
        sample: analysis.sizes.known.clone(),
        trips: BTreeMap::new(),
        roles: analysis.loops.iter().map(|(&index, facts)| (index, facts.role.clone())).collect(),
        scope: Vec::new(),
        schedules: BTreeMap::new(),
        in_thread: false,
        rows: 1,
        late_stores: false,
        fetching_round: None,
        staggers: BTreeMap::new(),
        allowed_threads,
        conditions: Conditions::default(),
        readable: BTreeMap::new(),
        compile_in,
        kernel,
    };
    let Lowering { kernel, compile_in, .. } = &mut lowering;
    let mut body = std::mem::take(&mut kernel.body);
    compile_in.apply(&mut kernel.values, &mut body);
    for extent in kernel.arrays.iter_mut().flat_map(|array| &mut array.view) {
        *extent = compile_in.value(&mut kernel.values, *extent);
    }
    let body = lowering.block(body);
    lowering.kernel.body = lowering.declared_first(body);
    let Lowering { kernel, schedules, conditions, readable, .. } = lowering;
    let free = allowed_threads.map(|threads| {
        let mut sizes = analysis.sizes.clone();
        sizes.rely(&kernel.values, [], conditions);
        FreeSizes { sizes, threads, lengths: readable.into_values().collect() }
    });
    Design { kernel, fixed, vector_bytes: plan.vectors.bytes, schedules, free }
}

/// The scalars that alone choose between two formulas. Vectors would otherwise compute both.
fn switches(analysis: &Analysis) -> BTreeSet<Value> {
    let (values, known) = (&analysis.kernel.values, &analysis.sizes.known);
    let is_known = |value| values.leaves([value]).iter().all(|&leaf| known.get(leaf).is_some());
    let used = values.cone(analysis.kernel.body.iter().flat_map(Stmt::all_operands));
    values.leaves(used.into_iter().filter_map(|value| match *values.op(value) {
        Op::Select(cond, ..) if values.ty(value).is_float() && is_known(cond) && !is_known(value) => Some(cond),
        _ => None,
    }))
}

struct Lowering<'a> {
    analysis: &'a Analysis,
    plan: &'a Plan,
    kernel: Kernel,
    compile_in: Rewriter,
    sizes: Sizes,
    ranges: Ranges,
    /// The sizes, with the loops around at their middle trips; and those loops' lengths.
    sample: Known,
    trips: BTreeMap<Value, i64>,
    roles: BTreeMap<Value, Role>,
    scope: Vec<Frame>,
    schedules: BTreeMap<Value, Schedule>,
    /// A loop around is shared among threads.
    in_thread: bool,
    /// How many rows the current chain computes together, and whether its stores wait.
    rows: u32,
    late_stores: bool,
    /// The index of the current chain's rounds, if each fetches the rows that the next one stores.
    fetching_round: Option<Value>,
    /// By the index of a loop over rows: the cells by which each row trails the one above it.
    staggers: BTreeMap<Value, i64>,
    /// For free sizes: the leaf for the threads, what the lowering itself relies on, and the lengths that it uses.
    allowed_threads: Option<Value>,
    conditions: Conditions,
    readable: BTreeMap<ArrayId, (Value, Value)>,
}

impl Lowering<'_> {
    fn block(&mut self, block: Block) -> Block {
        let (mut out, mut rest) = (Vec::new(), block.into_iter());
        while let Some(stmt) = rest.next() {
            match stmt {
                Stmt::Loop(looped) if self.plan.blocked.contains_key(&looped.index) => {
                    out.extend(self.blocked(&self.plan.blocked[&looped.index], looped));
                }
                Stmt::Loop(looped) => {
                    let chains = &self.analysis.chains;
                    match self.plan.chains.iter().find(|tiling| chains[tiling.chain].first == looped.index) {
                        Some(tiling) => {
                            rest.by_ref().take(chains[tiling.chain].statements - 1).for_each(drop);
                            out.extend(self.chain(tiling));
                        }
                        None => out.extend(match self.plan.shared.get(&looped.index) {
                            Some(&sharing) => self.shared(looped, sharing),
                            None => self.nest(looped),
                        }),
                    }
                }
                Stmt::If(mut branch) => {
                    for (holds, arm) in [(true, &mut branch.then), (false, &mut branch.otherwise)] {
                        self.scope.push(Frame::Cond { cond: branch.cond, holds });
                        *arm = self.block(std::mem::take(arm));
                        self.scope.pop();
                    }
                    out.push(Stmt::If(branch));
                }
                other => out.push(other),
            }
        }
        out
    }

    /// `block`, which one thread runs, with its arrays declared once at its start and not in every trip.
    fn declared_first(&self, mut block: Block) -> Block {
        let mut declared = BTreeSet::new();
        self.take_declarations(&mut block, &mut declared);
        declared.into_iter().map(Stmt::Declare).chain(block).collect()
    }

    fn take_declarations(&self, block: &mut Block, declared: &mut BTreeSet<ArrayId>) {
        block.retain_mut(|stmt| {
            let schedule = stmt.as_loop().and_then(|looped| self.schedules.get(&looped.index));
            if !matches!(schedule, Some(Schedule::Threads(_) | Schedule::Pipeline(_))) {
                stmt.blocks_mut().into_iter().for_each(|inner| self.take_declarations(inner, declared));
            }
            let Stmt::Declare(array) = stmt else { return true };
            declared.insert(*array);
            false
        });
    }

    /// A new local array of `length` elements, which the caller declares.
    fn workspace(&mut self, name: &str, element: Type, length: i64, span: Span) -> ArrayId {
        local_array(&mut self.kernel, name, element, length, span)
    }

    /// The same for a `length` that the scalars give.
    fn sized_workspace(&mut self, name: &str, element: Type, length: Poly, span: Span) -> ArrayId {
        let length = length.value(&mut self.kernel.values);
        sized_array(&mut self.kernel, name, element, length, span)
    }

    /// `value`, which the scalars give: a constant, unless the sizes are free.
    fn sized(&self, value: Value) -> Poly {
        self.analysis.sizes.poly(&self.kernel.values, value).expect("the plan saw its value")
    }

    fn rely(&mut self, conditions: Conditions) {
        self.conditions = std::mem::take(&mut self.conditions).and(conditions);
    }

    /// How many elements of `array` surely exist.
    fn readable(&mut self, array: ArrayId) -> Value {
        let Some(free) = &self.analysis.sizes.free else {
            return self.kernel.values.index(self.analysis.kernel.length(array, &self.sizes.known).unwrap_or(0));
        };
        let Some(reach) = free.reaches.get(&array) else { return self.kernel.length_value(array) };
        let values = &mut self.kernel.values;
        self.readable.entry(array).or_insert_with(|| (values.leaf(Type::I64, "length"), reach.sure)).0
    }

    fn index_leaf(&mut self, name: &str) -> Value {
        self.kernel.values.leaf(Type::I64, name)
    }

    fn binary(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        self.kernel.values.binary(op, a, b)
    }

    fn plus(&mut self, a: Value, b: i64) -> Value {
        self.kernel.values.binary_int(BinOp::Add, a, b)
    }

    /// A loop from `start` to `bound` that carries `state`, which then holds its results. `body` is given the index
    /// and the state as a trip begins, and leaves the state as it ends.
    fn counted(
        &mut self,
        (name, start, bound): (&str, Value, Value),
        state: &mut [Value],
        span: Span,
        body: impl FnOnce(&mut Self, Value, &mut [Value]) -> Block,
    ) -> Loop {
        let index = self.index_leaf(name);
        let currents: Vec<Value> = state.iter().map(|&value| self.kernel.values.leaf_like(value)).collect();
        let mut nexts = currents.clone();
        let body = body(self, index, &mut nexts);
        let carry = |((value, current), next): ((&mut Value, Value), Value)| {
            let result = self.kernel.values.leaf_like(current);
            Carried { initial: std::mem::replace(value, result), current, next, result }
        };
        let carried = state.iter_mut().zip(currents).zip(nexts).map(carry).collect();
        Loop { index, start, end: End::Before(bound), carried, body, span }
    }

    /// A statement that only defines each `(leaf, value)`.
    fn defining(&mut self, leaves: impl IntoIterator<Item = (Value, Value)>, span: Span) -> Option<Stmt> {
        defining(&mut self.kernel.values, leaves, span)
    }
}
