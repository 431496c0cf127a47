//! A function whose loops are dealt out to threads and blocks.

use super::combiner;
use crate::expression::{c_type, literal};
use crate::printer::{Printer, Schedule};
use loopmill_ir::{Kernel, Loop, Stmt, walk};
use loopmill_lower::gpu::{self, Copies, Design, Function};
use loopmill_plan::gpu::Over;
use std::slice;

/// Ends all threads of a block or none, even while another block reports a failed check.
pub(super) const END_TOGETHER: &str = "if (__syncthreads_or(*(volatile int *)&lm_faults->site_after)) return;";

#[derive(Clone, Copy)]
struct Threads<'a> {
    design: &'a Design,
    function: &'a Function,
    /// All threads of a block are at the same statement with the same values.
    together: bool,
}

pub(super) fn print(printer: &mut Printer, design: &Design, function: &Function) {
    printer.bind(design.block_number, "(long long)blockIdx.x");
    printer.block(&function.body, &mut Threads { design, function, together: function.threads > 1 });
}

/// Whether the threads of `function` may pass each other values through its arrays.
pub(super) fn meets(design: &Design, function: &Function) -> bool {
    let is_dealt_to_all = |stmt: &Stmt| schedule(design, stmt).is_some_and(|own| own.1.spread.over == Over::Grid);
    function.threads > 1 && !function.body.iter().any(is_dealt_to_all)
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
            self.between_barriers(printer, meets, |printer| self.deal(printer, looped, schedule));
            strands.then(|| printer.line(END_TOGETHER));
            return 1;
        }
        if let Stmt::Declare(array) = rest[0] {
            let owner = match self.function.copies.get(&array) {
                None => return 0,
                Some(Copies::EachBlock) => "(long long)blockIdx.x".to_owned(),
                Some(Copies::EachThread) => format!("({})", self.thread_number()),
            };
            let (ty, name, length) =
                (c_type(printer.kernel[array].element), printer.array(array), printer.length(array));
            printer.line(format!("{ty} *const {name} = {name}_copies + {owner} * {length};"));
            return 1;
        }
        let alone = rest.iter().take_while(|stmt| self.together && stores(stmt) && !self.has_dealing(stmt)).count();
        if alone > 0 {
            self.first_thread(printer, &rest[..alone]);
            self.may_strand(&rest[..alone]).then(|| printer.line(END_TOGETHER));
        }
        alone
    }
}

impl Threads<'_> {
    fn thread_number(&self) -> String {
        format!("blockIdx.x * {}LL + threadIdx.x", self.function.threads)
    }

    fn has_dealing(&self, stmt: &Stmt) -> bool {
        let mut found = false;
        walk(slice::from_ref(stmt), &mut |stmt| found |= schedule(self.design, stmt).is_some());
        found
    }

    /// Whether a check in `block` could end some threads, and leave the others waiting for their work for ever.
    fn may_strand(&self, block: &[Stmt]) -> bool {
        let mut checks = false;
        walk(block, &mut |stmt| checks |= matches!(stmt, Stmt::Require(_)));
        checks && self.function.may_spin && meets(self.design, self.function)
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
        let shared: Vec<String> = results.iter().map(|_| printer.fresh("told")).collect();
        for (&result, name) in results.iter().zip(&shared) {
            printer.line(format!("__shared__ {} {name};", c_type(printer.values.ty(result))));
        }
        self.between_barriers(printer, true, |printer| {
            printer.open("if (threadIdx.x == 0)");
            printer.block(block, &mut Self { together: false, ..*self });
            printer.assign(&shared, results.iter().copied());
            printer.close();
        });
        results.iter().zip(&shared).for_each(|(&result, name)| _ = printer.define(result, name));
    }

    fn deal(&self, printer: &mut Printer, looped: &Loop, schedule: &gpu::Schedule) {
        let (spread, threads) = (schedule.spread, self.function.threads);
        let blocks = printer.value(self.function.blocks);
        let lanes = spread.lanes;
        let (first, stride) = match spread.over {
            Over::Grid => {
                (format!("blockIdx.x * {}LL + threadIdx.x", threads * lanes), format!("{blocks} * {}", threads * lanes))
            }
            Over::Blocks => ("blockIdx.x".to_owned(), blocks),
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
        let (round, inner) = (printer.fresh("round"), Self { together: spread.over == Over::Blocks, ..*self });
        let cells = |printer: &mut Printer, unroll: u32, test: &str| {
            printer.line(format!("#pragma unroll {unroll}"));
            printer.open(format!("for (int lane = 0; lane < {lanes}{test}; lane++)"));
            printer.define(looped.index, &format!("{round} + lane * {threads}"));
            printer.trip(looped, &shares, &mut { inner });
            printer.close();
        };
        printer.open(format!("for (long long {round} = {start} + {first}; {round} < {bound}; {round} += {stride})"));
        if lanes == 1 {
            printer.bind(looped.index, round.clone());
            printer.trip(looped, &shares, &mut { inner });
        } else {
            // Without a test between them, all cells' loads are in flight together.
            printer.open(format!("if ({round} + {} < {bound})", (lanes - 1) * threads));
            cells(printer, lanes, "");
            printer.otherwise();
            cells(printer, 1, &format!(" && {round} + lane * {threads} < {bound}"));
            printer.close();
        }
        printer.close();
        for ((carried, &op), share) in looped.carried.iter().zip(&schedule.gather).zip(shares) {
            let combine = combiner(printer, op, printer.values.ty(carried.result));
            let of_block =
                if spread.over == Over::Blocks { share } else { format!("lm_gather<{threads}>({share}, {combine})") };
            let initial = printer.value(carried.initial);
            printer.define(carried.result, &format!("{combine}({initial}, {of_block})"));
        }
    }
}
