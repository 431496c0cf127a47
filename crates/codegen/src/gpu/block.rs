//! A function whose loops are dealt out to threads and blocks.

use super::dialect::Space;
use super::faults::{await_tile, diverging, end_together, has_checks, would_leave};
use super::numbers::length;
use super::scatter::{self, Target};
use super::{Dialect, combiner, wave};
use crate::expression::{c_type, literal};
use crate::printer::{Printer, Schedule};
use loopmill_ir::{Kernel, Loop, Stmt, walk};
use loopmill_lower::gpu::{self, Barrier, Copies, Design, Function};
use loopmill_plan::gpu::Over;
use std::collections::BTreeSet;
use std::slice;

#[derive(Clone, Copy)]
struct Threads<'a> {
    dialect: Dialect,
    design: &'a Design,
    function: &'a Function,
    /// All threads of a block are at the same statement with the same values.
    together: bool,
    targets: &'a [Target],
}

pub(super) fn print(printer: &mut Printer, dialect: Dialect, design: &Design, function: &Function) {
    printer.bind(design.block_number, "(long long)blockIdx.x");
    printer.bind(design.block_count, "(long long)gridDim.x");
    printer.bind(design.thread_number, "(long long)threadIdx.x");
    let mut in_rows = BTreeSet::new();
    walk(&function.body, &mut |stmt| {
        let unrolled = stmt.as_loop().filter(|looped| design.unrolled.contains_key(&looped.index));
        in_rows.extend(unrolled.into_iter().flat_map(|looped| Kernel::touched_by(&looped.body)));
    });
    for array in function
        .arrays
        .intersection(&in_rows)
        .filter(|array| dialect == Dialect::Cuda && design.is_aligned && !function.copies.contains_key(array))
    {
        let name = printer.array(*array);
        printer.line(format!("{name} = (decltype(+{name}))__builtin_assume_aligned({name}, 16);"));
    }
    printer.block(
        &function.body,
        &mut Threads { dialect, design, function, together: function.threads > 1, targets: &[] },
    );
}

/// Whether the threads of `function` may pass each other values through its arrays.
pub(super) fn meets(design: &Design, function: &Function) -> bool {
    let is_dealt_to_all = |stmt: &Stmt| schedule(design, stmt).is_some_and(|own| own.1.spread.over == Over::Grid);
    function.is_resident || function.threads > 1 && !function.body.iter().any(is_dealt_to_all)
}

/// The most results that one thread may have to tell the others at a time.
pub(super) fn most_told(function: &Function) -> u32 {
    let in_block = |block: &[Stmt]| block.iter().filter(|stmt| stores(stmt)).flat_map(Stmt::results).count();
    let mut most = in_block(&function.body);
    walk(&function.body, &mut |stmt| most = stmt.blocks().into_iter().map(|own| in_block(own)).fold(most, usize::max));
    most as u32
}

fn schedule<'a>(design: &'a Design, stmt: &'a Stmt) -> Option<(&'a Loop, &'a gpu::Schedule)> {
    let looped = stmt.as_loop()?;
    Some((looped, design.schedules.get(&looped.index)?))
}

fn stores(stmt: &Stmt) -> bool {
    !Kernel::written_by(slice::from_ref(stmt)).is_empty()
}

impl Schedule for Threads<'_> {
    fn print(&mut self, printer: &mut Printer, rest: &[Stmt]) -> usize {
        if let Some((looped, schedule)) = schedule(self.design, &rest[0]) {
            let is_team = schedule.spread.over == Over::Team;
            let strands = is_team && self.may_strand(&rest[..1]);
            let meets = strands || is_team && stores(&rest[0]);
            self.between_barriers(printer, meets, |printer| match self.design.waves.get(&looped.index) {
                Some(waving) => wave::print(printer, self.dialect, self.design, waving, looped, self.function),
                None => self.deal(printer, looped, schedule),
            });
            strands.then(|| printer.line(end_together(self.dialect)));
            return 1;
        }
        let index = rest[0].as_loop().map(|looped| looped.index);
        if let Some(barrier) = index.and_then(|index| self.design.barriers.get(&index)) {
            printer.line(if *barrier == Barrier::Card {
                "lm_meet(lm_faults);".into()
            } else {
                await_tile(self.dialect, self.function)
            });
            return 1;
        }
        if !self.together && self.function.threads > 1 && would_leave(printer, rest) {
            // The threads of a tile are together only at its barriers.
            let apart = &rest[..rest.iter().take_while(|stmt| !self.has_dealing(stmt)).count()];
            if has_checks(apart) {
                diverging(printer, apart, |printer| printer.block(apart, self));
                printer.line(end_together(self.dialect));
                return apart.len();
            }
        }
        if let (Stmt::Loop(looped), Some(times)) = (&rest[0], index.and_then(|index| self.design.unrolled.get(&index)))
        {
            printer.hoist(rest[0].all_operands());
            let (variables, head) = (printer.carried_variables(looped), printer.loop_head(looped));
            let times = if super::descents::has_narrow_descent(&printer.values, looped) { 1 } else { *times };
            printer.line(format!("#pragma unroll {times}"));
            printer.open(head);
            printer.trip(looped, &variables, self);
            printer.close();
            return 1;
        }
        if let Stmt::Declare(array) = rest[0]
            && let Some(offset) = self.function.shared.get(&array)
        {
            printer.line(self.dialect.name_in_shared(&printer.array(array), printer.kernel[array].element, offset, ""));
            return 1;
        }
        if let Stmt::Declare(array) = rest[0] {
            let owner = match self.function.copies.get(&array) {
                None => return 0,
                Some(Copies::EachBlock) => "(long long)blockIdx.x".to_owned(),
                Some(Copies::EachThread) => format!("({})", self.thread_number()),
            };
            let (ty, name, length) = (
                self.dialect.stored(Space::Global, printer.kernel[array].element),
                printer.array(array),
                length(printer, self.design, array),
            );
            printer.line(format!("{ty} *const {name} = {name}_copies + {owner} * {length};"));
            return 1;
        }
        let alone = rest.iter().take_while(|stmt| self.together && stores(stmt) && !self.has_dealing(stmt)).count();
        if alone > 0 {
            self.first_thread(printer, &rest[..alone]);
            self.may_strand(&rest[..alone]).then(|| printer.line(end_together(self.dialect)));
        } else if let Some(target) = self.target_of(&rest[0]) {
            target.access(printer, &rest[0]);
            return 1;
        }
        alone
    }

    fn finish(&mut self, printer: &mut Printer, block: &[Stmt]) {
        if block.iter().any(|stmt| self.has_dealing(stmt) || self.together && stores(stmt)) {
            self.dialect.rejoin(printer);
        }
    }
}

impl Threads<'_> {
    fn thread_number(&self) -> String {
        format!("blockIdx.x * {}LL + threadIdx.x", self.function.threads)
    }

    fn target_of(&self, stmt: &Stmt) -> Option<&Target> {
        self.targets.iter().find(|target| stmt.access().is_some_and(|access| access.array == target.array))
    }

    fn has_dealing(&self, stmt: &Stmt) -> bool {
        let mut found = false;
        walk(slice::from_ref(stmt), &mut |stmt| {
            let is_barrier = stmt.as_loop().is_some_and(|looped| self.design.barriers.contains_key(&looped.index));
            found |= is_barrier || schedule(self.design, stmt).is_some();
        });
        found
    }

    /// Whether a check in `block` could end some threads, and leave the others waiting for their work for ever. In
    /// OpenCL, those threads would go on without their results.
    fn may_strand(&self, block: &[Stmt]) -> bool {
        has_checks(block)
            && (self.function.may_spin || self.dialect == Dialect::OpenCl)
            && meets(self.design, self.function)
    }

    fn between_barriers(&self, printer: &mut Printer, needed: bool, print: impl FnOnce(&mut Printer)) {
        let barrier = |printer: &mut Printer| needed.then(|| printer.line("__syncthreads();"));
        barrier(printer);
        print(printer);
        barrier(printer);
    }

    /// One thread runs `block`, and all learn its results.
    fn first_thread(&self, printer: &mut Printer, block: &[Stmt]) {
        let results: Vec<_> = block.iter().flat_map(Stmt::results).collect();
        let mut shared = Vec::new();
        for (at, &result) in results.iter().enumerate() {
            let (name, ty) = (printer.fresh("told"), c_type(printer.values.ty(result)));
            if self.dialect == Dialect::Cuda {
                printer.line(format!("__shared__ {ty} {name};"));
                shared.push(name);
            } else {
                shared.push(format!("*(__local {ty} *)(lm_scratch + {at})"));
            }
        }
        self.between_barriers(printer, true, |printer| {
            printer.open("if (threadIdx.x == 0)");
            diverging(printer, block, |printer| {
                printer.block(block, &mut Self { together: false, ..*self });
                printer.assign(&shared, results.iter().copied());
            });
            printer.close();
        });
        results.iter().zip(&shared).for_each(|(&result, name)| _ = printer.define(result, name));
    }

    /// How many statements at the start of a trip only load, or define its indices.
    fn leading_loads(&self, printer: &Printer, looped: &Loop) -> usize {
        let currents = looped.carried.iter().map(|carried| carried.current).collect();
        let leads = |stmt: &&Stmt| match stmt {
            Stmt::Load { .. } => self.target_of(stmt).is_none(),
            Stmt::If(branch) if branch.then.is_empty() && branch.otherwise.is_empty() => {
                printer.values.leaves(stmt.operands()).is_disjoint(&currents)
            }
            _ => false,
        };
        looped.body.iter().take_while(leads).count()
    }

    fn deal(&self, printer: &mut Printer, looped: &Loop, schedule: &gpu::Schedule) {
        let (spread, threads) = (schedule.spread, self.function.threads);
        let blocks = printer.value(self.function.blocks);
        let lanes = spread.lanes;
        let (first, stride) = match spread.over {
            Over::Grid => {
                (format!("blockIdx.x * {}LL + threadIdx.x", threads * lanes), format!("{blocks} * {}", threads * lanes))
            }
            Over::Blocks | Over::Tiles => ("blockIdx.x".to_owned(), blocks),
            Over::Team => ("threadIdx.x".to_owned(), (threads * lanes).to_string()),
        };
        let bound = looped.bound().expect("an independent loop is counted");
        let (start, bound) = (printer.value(looped.start), printer.value(bound));
        let mut shares = Vec::new();
        for (carried, op) in looped.carried.iter().zip(&schedule.gather) {
            let (name, ty) = (printer.fresh("share"), printer.values.ty(carried.result));
            printer.line(format!("{} {name} = {};", c_type(ty), literal(op.identity(ty))));
            shares.push(name);
        }
        let scatters = self.design.scatters.get(&looped.index);
        let own = scatters
            .map_or(Vec::new(), |scatters| scatter::begin(printer, self.dialect, self.design, self.function, scatters));
        let (round, targets) = (printer.fresh("round"), [&own, self.targets].concat());
        let inner = Threads { together: spread.over == Over::Blocks, targets: &targets, ..*self };
        let cells = |printer: &mut Printer, unroll: u32, test: &str| {
            printer.line(format!("#pragma unroll {unroll}"));
            printer.open(format!("for (int lane = 0; lane < {lanes}{test}; lane++)"));
            printer.define(looped.index, &format!("{round} + lane * {threads}"));
        };
        let rounds = |printer: &mut Printer| {
            printer
                .open(format!("for (long long {round} = {start} + {first}; {round} < {bound}; {round} += {stride})"));
            if lanes == 1 {
                printer.bind(looped.index, round.clone());
                printer.trip(looped, &shares, &mut { inner });
            } else {
                // Without a test between them, all cells' loads are in flight together.
                printer.open(format!("if ({round} + {} < {bound})", (lanes - 1) * threads));
                let (ahead, rest) = looped.body.split_at(inner.leading_loads(printer, looped));
                let results: Vec<_> = ahead.iter().flat_map(Stmt::results).collect();
                let mut kept = Vec::new();
                for &result in &results {
                    let name = printer.fresh("ahead");
                    printer.line(format!("{} {name}[{lanes}];", c_type(printer.values.ty(result))));
                    kept.push(name + "[lane]");
                }
                cells(printer, lanes, "");
                printer.block(ahead, &mut { inner });
                printer.assign(&kept, results.iter().copied());
                printer.close();
                cells(printer, lanes, "");
                results.into_iter().zip(kept).for_each(|(result, text)| printer.bind(result, text));
                printer.trip(&Loop { body: rest.to_vec(), ..looped.clone() }, &shares, &mut { inner });
                printer.close();
                printer.otherwise();
                cells(printer, 1, &format!(" && {round} + lane * {threads} < {bound}"));
                printer.trip(looped, &shares, &mut { inner });
                printer.close();
                printer.close();
            }
            printer.close();
        };
        let is_apart = matches!(spread.over, Over::Grid | Over::Team);
        diverging(printer, if is_apart { &looped.body } else { &[] }, rounds);
        own.iter().for_each(|target| target.end(printer, threads));
        for ((carried, &op), share) in looped.carried.iter().zip(&schedule.gather).zip(shares) {
            let ty = printer.values.ty(carried.result);
            let combine = combiner(printer, self.dialect, op, ty);
            let of_block = match self.dialect {
                _ if spread.over == Over::Blocks => share,
                Dialect::Cuda => format!("lm_gather<{threads}>({share}, {combine})"),
                Dialect::OpenCl => {
                    printer.line(format!("LM_GATHER({}, {share}, {combine});", c_type(ty)));
                    share
                }
            };
            let initial = printer.value(carried.initial);
            printer.define(carried.result, &format!("{combine}({initial}, {of_block})"));
        }
    }
}
