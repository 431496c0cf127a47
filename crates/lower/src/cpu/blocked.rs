//! A dense nest in blocks: its panels and products, each shared among the threads.

use super::product::Packed;
use super::ranges::only_if;
use super::{Lowering, Schedule};
use crate::dense::{Region, Round, over, points, whole};
use loopmill_analysis::dense::{COLUMN, ROW, STEP};
use loopmill_ir::{BinOp, Block, Cmp, Loop, Span, Stmt, Value};
use loopmill_plan::cpu::Blocking;

impl Lowering<'_> {
    pub(super) fn blocked(&mut self, plan: &Blocking, written: Loop) -> Block {
        let (nest, span) = (&plan.nest, plan.nest.span);
        // Inside a loop that is shared already, there is one.
        let threads = self.team(if self.in_thread { 1 } else { plan.threads }, plan.worth, &[Stmt::Loop(written)]);
        let products: Vec<Packed> = nest.statements.iter().filter_map(|own| self.packed(plan, own, threads)).collect();
        let rooms = products.iter().flat_map(|packed| packed.arrays.iter().flatten());
        let mut block: Block = rooms.map(|&array| Stmt::Declare(array)).collect();
        if nest.pivoted == [false; 2] {
            let region = whole(&mut self.kernel.values, nest);
            block.push(self.beyond(plan, threads, &products, &[region]));
        } else {
            let round = Round::of(&mut self.kernel.values, nest, plan.panel, plan.block[STEP] / plan.panel);
            let mut body: Block = round.corner.iter().map(|&corner| self.corner(nest, corner)).collect();
            body.push(self.tasks(threads, span, |this, thread| {
                let share = |&(axis, mut region): &(usize, Region)| {
                    region[axis] = this.share_of(region[axis], (thread, threads), plan.tile(COLUMN));
                    this.panel(plan, region, axis)
                };
                round.panels.iter().map(share).collect()
            }));
            body.push(self.beyond(plan, threads, &products, &round.beyond));
            let range = (self.kernel.values.index(0), round.count);
            block.push(over(round.index, range, body, span));
        }
        self.compile_in.apply(&mut self.kernel.values, &mut block);
        block
    }

    /// The stepped statements over `regions`, whose cells are all independent.
    fn beyond(&mut self, plan: &Blocking, threads: Value, products: &[Packed], regions: &[Region]) -> Stmt {
        let span = plan.nest.span;
        self.tasks(threads, span, |this, thread| {
            // One copy of the code serves every region.
            let (which, values) = (this.index_leaf("region"), &mut this.kernel.values);
            let (zero, count) = (values.index(0), values.index(regions.len() as i64));
            let (is_first, last) = (values.compare(Cmp::Eq, which, zero), regions[regions.len() - 1]);
            let region = [ROW, COLUMN, STEP].map(|axis| {
                let ((lo, hi), (other_lo, other_hi)) = (regions[0][axis], last[axis]);
                (values.select(is_first, lo, other_lo), values.select(is_first, hi, other_hi))
            });
            let [tall, wide] = [ROW, COLUMN].map(|axis| values.compare(Cmp::Lt, region[axis].0, region[axis].1));
            let has_cells = values.binary(BinOp::And, tall, wide);
            let mut body: Block = products.iter().flat_map(|packed| this.product(packed, region, thread)).collect();
            for statement in plan.nest.statements.iter().filter(|own| own.stepped && own.product.is_none()) {
                let share = [this.share_of(region[ROW], (thread, threads), 1), region[COLUMN], region[STEP]];
                body.push(points(&mut this.kernel.values, &plan.nest, statement, share, [ROW, COLUMN, STEP]));
            }
            vec![over(which, (zero, count), vec![only_if(has_cells, body, span)], span)]
        })
    }

    /// Runs `body` once on each thread, and gives it that thread's number.
    fn tasks(&mut self, threads: Value, span: Span, body: impl FnOnce(&mut Self, Value) -> Block) -> Stmt {
        let zero = self.kernel.values.index(0);
        let tasks = self.counted(("thread", zero, threads), &mut [], span, |this, thread, _| {
            let body = body(this, thread);
            this.declared_first(body)
        });
        self.schedules.insert(tasks.index, Schedule::Threads(threads));
        Stmt::Loop(tasks)
    }
}
