//! A serial loop in stretches, each of which runs only if a vector loop finds a trip in it that would act.

use super::{Lowering, Schedule, Trips, VectorLoop};
use loopmill_ir::{Block, Loop, Stmt, Value};
use loopmill_plan::cpu::Sift;

impl Lowering<'_> {
    /// `looped`, which has been entered, if the plan sifts it.
    pub(super) fn sifted(&mut self, looped: &Loop, state: &mut [Value]) -> Option<Block> {
        let (role, trips, range) =
            (self.role(looped), self.trips.get(&looped.index).copied(), (looped.start, looped.bound()?));
        let sift = Sift::of(&self.plan.vectors, &mut self.kernel, looped, &role, trips)?;
        let stretches = self.carrying_pieces(range, Sift::STRETCH, state, looped.span, |this, range, state| {
            let so_far = looped.carried.iter().map(|carried| carried.current).zip(state.iter().copied()).collect();
            let mut acts = [sift.probe.carried[0].initial];
            let (probe, _) = this.copied(&sift.probe, range, &[so_far], &mut acts);
            // A root or a function must come out as it does in the trip itself.
            let vector = VectorLoop {
                refines: Default::default(),
                ..this.plain_vectors(sift.lanes, &sift.role, Trips::Unrolled(2))
            };
            this.schedules.insert(probe.index, Schedule::Vector(vector));
            let run = |this: &mut Self, state: &mut [Value]| {
                vec![Stmt::Loop(this.copied(looped, range, &[Vec::new()], state).0)]
            };
            [vec![Stmt::Loop(probe)], this.either((acts[0], looped.span), state, run, |_, _| Vec::new())].concat()
        });
        Some(vec![stretches])
    }
}
