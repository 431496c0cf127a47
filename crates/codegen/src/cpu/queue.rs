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

/// The rings of one loop, one for each late store in the order of its body.
#[derive(Default)]
pub(super) struct Queues {
    rings: Vec<(Access, String)>,
    slots: u32,
    /// Within a trip: how many stores have been printed, their slot, and the lanes that it held.
    printed: usize,
    slot: String,
    bits: String,
}

impl Body<'_, '_> {
    pub fn declare_queues(&mut self) {
        let late = self.looped.body.iter().filter_map(|stmt| match stmt {
            Stmt::Store { access, .. } if self.schedule.late.contains(&access.array) => Some(access),
            _ => None,
        });
        for access in late {
            let (element, name) = (self.element(access.array), self.lanes.printer.fresh("queue"));
            if self.queues.rings.is_empty() {
                self.queues.slots = DELAY_BYTES / (self.lanes.count * element.bytes() as u32);
            }
            let ty = self.lanes.ty(element);
            self.lanes.printer.line(format!("{ty} {name}[{}];", self.queues.slots));
            self.queues.rings.push((access.clone(), name));
        }
    }

    fn delay(&self) -> u32 {
        self.queues.slots * self.lanes.count
    }

    /// Begins the trip at `index`.
    pub fn advance_queues(&mut self, index: &str, Range { first, start, .. }: Range) {
        if self.queues.rings.is_empty() {
            return;
        }
        let (count, delay, printer) = (self.lanes.count, self.delay(), &mut *self.lanes.printer);
        let (slot, bits) = (printer.fresh("slot"), printer.fresh("bits"));
        printer
            .line(format!("const unsigned {slot} = (unsigned)({index} - {first}) / {count} % {};", self.queues.slots));
        printer.line(format!(
            "const unsigned {bits} = __builtin_expect({index} - {delay} >= {start}, 1) ? LM_ALL({count}) : \
             {index} - {delay} == {first} ? lm_between({start} - {first}, {count}, {count}) : 0;"
        ));
        (self.queues.slot, self.queues.bits) = (slot, bits);
    }

    /// Stores what has waited longest, and lets `vector` wait in its place.
    pub fn enqueue(&mut self, address: &str, vector: &str) {
        let (access, ring) = self.queues.rings[self.queues.printed].clone();
        self.queues.printed += 1;
        let (ty, delay) = (self.lanes.ty(self.element(access.array)), self.delay());
        let Queues { slot, bits, .. } = &self.queues;
        let printer = &mut *self.lanes.printer;
        printer.line(format!("if ({bits}) {ty}_store_some((void *)({address} - {delay}), {ring}[{slot}], {bits});"));
        printer.line(format!("{ring}[{slot}] = {vector};"));
    }

    /// Stores what is still waiting when the loop has ended.
    pub fn drain_queues(&mut self, Range { first, start, bound }: Range) {
        if self.queues.rings.is_empty() {
            return;
        }
        let (count, slots, printer) = (self.lanes.count, self.queues.slots, &mut *self.lanes.printer);
        let [trips, trip, index, bits] = ["trips", "trip", "at", "bits"].map(|hint| printer.fresh(hint));
        printer.line(format!("const long long {trips} = ({bound} - {first} + {count} - 1) / {count};"));
        self.lanes.open(format!(
            "for (long long {trip} = {trips} > {slots} ? {trips} - {slots} : 0; {trip} < {trips}; {trip}++)"
        ));
        let printer = &mut *self.lanes.printer;
        printer.line(format!("const long long {index} = {first} + {trip} * {count};"));
        printer.line(format!("const unsigned {bits} = lm_between({start} - {index}, {bound} - {index}, {count});"));
        printer.bind(self.looped.index, index);
        for (access, ring) in std::mem::take(&mut self.queues.rings) {
            let (ty, place) = (self.lanes.ty(self.element(access.array)), self.place(&access));
            let address = self.address(&place, 0);
            self.lanes.printer.line(format!("{ty}_store_some((void *)({address}), {ring}[{trip} % {slots}], {bits});"));
        }
        self.lanes.close();
    }
}
