//! Dense nests: matrix products, factorisations and triangular solves, in whatever order their loops are written.
//!
//! Each assignment is placed at a *row* and a *column*, those of the element it stores, and at a *step*: the index of
//! its third loop, or else the pivot that completes its element. If no dependence leads back along any of the three,
//! boxes of that space may run one after another, and most of them are plain products. Every element keeps the order
//! of its updates, so the results keep their bits.

mod accumulators;
mod assignments;
mod hull;
mod order;
mod place;
mod stepwise;

pub use stepwise::stepwise;

use accumulators::Keeping;
use assignments::Assignment;
use loopmill_affine::{Conditions, Frame, Poly, Sizes};
use loopmill_ir::{Access, Block, Kernel, Loop, Span, Stmt, Value, Values};
use order::{Member, Order};
use place::Placed;
use std::collections::BTreeSet;

/// The axes of a [`Dense`] nest.
pub const ROW: usize = 0;
pub const COLUMN: usize = 1;
pub const STEP: usize = 2;

/// The first coordinate along each axis, and the one past the last.
pub type Hull = [(i64, i64); 3];

/// What is proved of it, for any range of steps, where *beyond* means past that range along every pivoted axis:
///
/// - No dependence leads to a smaller row, column or step.
/// - Within a step the statements may run one after another, each over its cells in any order.
/// - Beyond, statements and cells are independent, and no factor of a [`Product`] changes.
/// - Where only the row is beyond, rows are independent; and so are columns, where only the column is.
#[derive(Clone, Debug)]
pub struct Dense {
    pub span: Span,
    /// The leaves that stand for the row, the column and the step in the statements.
    pub axes: [Value; 3],
    /// For rows and columns: step `k` only touches those from `k` on. Neither holds of a product, one of a triangular
    /// solve, and both of a factorisation.
    pub pivoted: [bool; 2],
    pub statements: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub struct Statement {
    /// It runs at the points within its bounds that keep all of these.
    pub limits: Vec<Limit>,
    /// Constants, unless the sizes are free; and the same at the known sizes.
    pub bounds: [(Value, Value); 3],
    pub hull: Hull,
    /// Loads, and then one store. Copy it with a `Rewriter` that binds the axes.
    pub body: Block,
    /// Whether it has a loop over steps, and so may run beyond them.
    pub stepped: bool,
    pub product: Option<Product>,
}

/// `signs · (row, column, step) + constant >= 0`. Two or three of the signs are 1 or -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub signs: [i64; 3],
    pub constant: i64,
    /// Stands for `constant` where that changes with free sizes.
    pub moving: Option<Value>,
}

/// A statement that gathers into its element what it computes from values of its row and values of its column.
#[derive(Clone, Debug)]
pub struct Product {
    pub cell: Access,
    /// The leaf that holds the element.
    pub sum: Value,
    /// Its new value, computed from `sum`, the factors, and values from before the nest.
    pub next: Value,
    /// Those that do not change with the column, and those that do not change with the row.
    pub factors: [Factors; 2],
}

#[derive(Clone, Debug, Default)]
pub struct Factors {
    /// These stay inside their arrays throughout the statement's hull, whatever its limits.
    pub loads: Block,
    pub values: Vec<Value>,
}

/// One of the nests that, run in turn, do what the written one does.
#[derive(Clone, Debug)]
pub enum Part {
    Plain(Stmt),
    /// The loop is the same work in the written order.
    Dense(Loop, Dense),
}

impl Limit {
    /// The constant, at any sizes.
    pub fn rest(&self, values: &Values) -> Poly {
        self.moving.map_or(self.constant.into(), |moving| Poly::of(values, moving))
    }

    fn axes(&self) -> usize {
        self.signs.iter().filter(|&&sign| sign != 0).count()
    }

    /// Whether it holds wherever the coordinate along `axis` is greater than the step.
    pub fn keeps_past_step(&self, axis: usize) -> bool {
        self.signs[axis] == 1
            && self.signs[ROW + COLUMN - axis] == 0
            && self.signs[STEP] == -1
            && self.constant >= -1
            && self.moving.is_none()
    }
}

impl Dense {
    /// The range of all statements along `axis`.
    pub fn range(&self, axis: usize) -> (i64, i64) {
        let ranges = self.statements.iter().map(|statement| statement.hull[axis]);
        ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default()
    }

    pub fn products(&self) -> impl Iterator<Item = (&Statement, &Product)> {
        self.statements.iter().filter_map(|statement| Some((statement, statement.product.as_ref()?)))
    }
}

/// `looped`, which stands inside `scope`, in parts of which at least one is dense. May add local arrays to `kernel`.
pub fn split(kernel: &mut Kernel, sizes: &mut Sizes, looped: &Loop, scope: &[Frame]) -> Option<Vec<Part>> {
    attempt(kernel, looped, |kernel, in_place| parts(kernel, sizes, looped, scope, in_place))
}

/// The first result of `with`, which is told whether sums may be kept in place. A failure leaves no array behind.
fn attempt<T>(kernel: &mut Kernel, looped: &Loop, mut with: impl FnMut(&mut Kernel, bool) -> Option<T>) -> Option<T> {
    if depth(&looped.body) != 2 || !looped.carried.is_empty() {
        return None;
    }
    [true, false].into_iter().find_map(|in_place| {
        let arrays = kernel.arrays.len();
        let result = with(kernel, in_place);
        if result.is_none() {
            kernel.arrays.truncate(arrays);
        }
        result
    })
}

fn depth(block: &[Stmt]) -> usize {
    let inside = |stmt: &Stmt| stmt.blocks().into_iter().map(|inner| depth(inner)).max().unwrap_or(0);
    block.iter().map(|stmt| inside(stmt) + usize::from(stmt.as_loop().is_some())).max().unwrap_or(0)
}

/// A nest with its sums in memory, taken apart.
struct Nest<'a> {
    whole: Stmt,
    scope: &'a [Frame],
    private: BTreeSet<Value>,
    axes: [Value; 3],
    assignments: Vec<Assignment>,
    placed: Vec<Option<Placed>>,
    /// Under which the sums fit their new matrices.
    conditions: Conditions,
}

/// Assignments that run together. If they are dense: the pivoted axes, and their order within a step.
type Group<'a> = (Vec<usize>, Option<([bool; 2], Vec<Member<'a>>)>);

impl<'a> Nest<'a> {
    fn of(kernel: &mut Kernel, sizes: &Sizes, looped: &Loop, scope: &'a [Frame], keeping: Keeping) -> Option<Self> {
        let (whole, conditions) = accumulators::in_memory(kernel, sizes, looped, scope, keeping)?;
        let assignments = assignments::of(&mut kernel.values, &whole, scope)?;
        let axes = ["row", "column", "step"].map(|name| kernel.values.leaf(loopmill_ir::Type::I64, name));
        let placed: Vec<_> = assignments.iter().map(|own| place::of(kernel, sizes, own, axes)).collect();
        placed.iter().flatten().find(|placed| placed.product.is_some())?;
        Some(Self { private: whole.as_loop()?.inner_leaves(), whole, scope, axes, assignments, placed, conditions })
    }

    fn order<'b>(&'b self, values: &'b Values) -> Order<'b> {
        Order { values, scope: self.scope, private: &self.private, assignments: &self.assignments }
    }

    /// In the order in which they run, if any is dense.
    fn groups(&self, values: &Values) -> Option<Vec<Group<'_>>> {
        let (order, mut groups) = (self.order(values), Vec::<Group>::new());
        for cycle in order.cycles() {
            let members: Option<Vec<_>> = cycle.iter().map(|&at| Some((at, self.placed[at].as_ref()?))).collect();
            let members = members.filter(|members| members.iter().any(|(_, placed)| placed.product.is_some()));
            let dense = members.and_then(|members| order.blockable(&members));
            match groups.last_mut() {
                Some((before, None)) if dense.is_none() => before.extend(cycle),
                _ => groups.push((cycle, dense)),
            }
        }
        groups.iter().any(|(_, dense)| dense.is_some()).then_some(groups)
    }

    /// Those assignments in the written order.
    fn only(&self, values: &mut Values, members: &[usize]) -> Option<Loop> {
        let chosen: Vec<&Assignment> = members.iter().map(|&at| &self.assignments[at]).collect();
        assignments::nest_of(values, &self.whole, &chosen)
    }
}

fn parts(kernel: &mut Kernel, sizes: &mut Sizes, looped: &Loop, scope: &[Frame], in_place: bool) -> Option<Vec<Part>> {
    let first_added = kernel.arrays.len();
    let nest = Nest::of(kernel, sizes, looped, scope, Keeping { in_place, at_any_size: false })?;
    let (groups, assignments) = (nest.groups(&kernel.values)?, &nest.assignments);
    let used = assignments.iter().flat_map(|own| own.scope.iter().flat_map(Frame::operands));
    let subscripts = assignments.iter().flat_map(Assignment::accesses).flat_map(|(access, _)| &access.subscripts);
    sizes.rely(&kernel.values, used.chain(subscripts.copied()), nest.conditions.clone());
    let added = kernel.array_ids().skip(first_added).map(|array| Part::Plain(Stmt::Declare(array)));
    let mut parts: Vec<Part> = added.collect();
    for (members, dense) in groups {
        let own = nest.only(&mut kernel.values, &members)?;
        parts.push(match dense {
            Some((pivoted, members)) => {
                let mut statements = Vec::new();
                for (_, placed) in members {
                    let (own, conditions) = placed.statements(&mut kernel.values, sizes, pivoted)?;
                    sizes.rely(&kernel.values, [], conditions);
                    statements.extend(own);
                }
                Part::Dense(own, Dense { span: looped.span, axes: nest.axes, pivoted, statements })
            }
            None => Part::Plain(Stmt::Loop(own)),
        });
    }
    Some(parts)
}
