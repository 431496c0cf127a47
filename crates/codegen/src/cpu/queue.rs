//! Stores that wait in a small ring for a few trips, which moves them out of the cache sets that the loads are in.

use super::vector::Body;
use loopmill_ir::{Access, Stmt};

/// How far stores trail loads: beyond the lines that the processor fetches ahead.
const DELAY_BYTES: u32 = 512;

/// The C for a loop's range, and for its first vector's index.
#[derive(Clone, Copy)]
pub(super) struct Range<'a> {
    pub first: &'a str,
    pub start: &'a str,
    pub bound: &'a str,
}

/// A ring with a slot for each of the last few trips, and in it a member for each late store.
pub(super) struct Queue {
    name: String,
    /// In the order of the loop's body.
    stores: Vec<Access>,
    slots: u32,
    /// The pointer to this trip's slot, and how many of its members have been set.
    slot: String,
    filled: usize,
}

impl Body<'_, '_> {
    pub fn declare_queue(&mut self) {
        let late = self.looped.body.iter().filter_map(|stmt| match stmt {
            Stmt::Store { access, .. } if self.schedule.late.contains(&access.array) => Some(access.clone()),
            _ => None,
        });
        let stores: Vec<Access> = late.collect();
        let Some(first) = stores.first() else { return };
        let slots = DELAY_BYTES / (self.lanes.count * self.element(first.array).bytes() as u32);
        let member = |(at, store): (usize, &Access)| format!("{} v{at}; ", self.lanes.ty(self.element(store.array)));
        let members: String = stores.iter().enumerate().map(member).collect();
        let [name, slot] = ["queue", "slot"].map(|hint| self.lanes.printer.fresh(hint));
        self.lanes.printer.line(format!("struct {{ {members}}} {name}[{slots}], *{slot};"));
        self.queue = Some(Queue { name, stores, slots, slot, filled: 0 });
    }

    /// Begins the trip at `index` by storing what has waited longest.
    pub fn advance_queue(&mut self, index: &str, Range { first, start, .. }: Range) {
        let Some(queue) = self.queue.take() else { return };
        let (Queue { name, slot, slots, .. }, count) = (&queue, self.lanes.count);
        let delay = slots * count;
        self.lanes.printer.line(format!("{slot} = {name} + (unsigned)({index} - {first}) / {count} % {slots};"));
        self.lanes.open(format!("if (__builtin_expect({index} - {delay} >= {start}, 1))"));
        self.empty_slot(&queue, delay, &format!("LM_ALL({count})"));
        self.lanes.close();
        self.lanes.open(format!("else if ({index} - {delay} == {first})"));
        self.empty_slot(&queue, delay, &format!("lm_between({start} - {first}, {count}, {count})"));
        self.lanes.close();
        self.queue = Some(queue);
    }

    /// Lets `vector` wait as the next of this trip's late stores.
    pub fn enqueue(&mut self, vector: &str) {
        let queue = self.queue.as_mut().expect("a loop with late stores has a queue");
        self.lanes.printer.line(format!("{}->v{} = {vector};", queue.slot, queue.filled));
        queue.filled += 1;
    }

    /// Stores what is still waiting when the loop has ended.
    pub fn drain_queue(&mut self, Range { first, start, bound }: Range) {
        let Some(queue) = self.queue.take() else { return };
        let (Queue { name, slot, slots, .. }, count) = (&queue, self.lanes.count);
        let [trips, trip, index] = ["trips", "trip", "at"].map(|hint| self.lanes.printer.fresh(hint));
        self.lanes.printer.line(format!("const long long {trips} = ({bound} - {first} + {count} - 1) / {count};"));
        self.lanes.open(format!(
            "for (long long {trip} = {trips} > {slots} ? {trips} - {slots} : 0; {trip} < {trips}; {trip}++)"
        ));
        self.lanes.printer.line(format!("const long long {index} = {first} + {trip} * {count};"));
        self.lanes.printer.line(format!("{slot} = {name} + {trip} % {slots};"));
        self.lanes.printer.bind(self.looped.index, index.clone());
        self.empty_slot(&queue, 0, &format!("lm_between({start} - {index}, {bound} - {index}, {count})"));
        self.lanes.close();
    }

    /// Stores the lanes `bits` of the slot, which was filled so many cells `behind` the loop's index.
    fn empty_slot(&mut self, queue: &Queue, behind: u32, bits: &str) {
        for (at, store) in queue.stores.iter().enumerate() {
            let (ty, place) = (self.lanes.ty(self.element(store.array)), self.place(store));
            let address = self.address(&place, -i128::from(behind));
            self.lanes.printer.line(format!("{ty}_store_some((void *)({address}), {}->v{at}, {bits});", queue.slot));
        }
    }
}
