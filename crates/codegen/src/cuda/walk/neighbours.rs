//! Values of other threads: along x by shuffles, and along y through rings in shared memory.

use super::{Key, Walk};
use crate::cuda::tile::Place;
use crate::expression::c_type;
use loopmill_plan::gpu::stream::Ring;

impl Walk<'_, '_> {
    pub(super) fn value(&mut self, (version, age, (row, column)): Key) -> String {
        let shape = self.streaming.stream.shape;
        let (rows, lanes) = (i64::from(shape.rows), i64::from(shape.lanes));
        if !(0..lanes).contains(&column) {
            let theirs = self.value((version, age, (row, column.rem_euclid(lanes))));
            return self.define(format!("lm_beside<{}, {}>({theirs})", column.div_euclid(lanes), shape.across));
        }
        let Some(ring) = self.pass.versions[version].ring.filter(|_| !(0..rows).contains(&row)) else {
            return self.own((version, age, (row, column)));
        };
        let pack = self.shared_pack(version);
        let by = row.div_euclid(rows) * i64::from(shape.across);
        let thread = self.tile.steady("int", format!("lm_clamp(threadIdx.x + {by}, 0, {})", shape.threads() - 1));
        let place = (row.rem_euclid(rows), column / pack * pack);
        let address = self.ring_address(version, ring, age - ring.youngest + 1, place, &thread);
        format!("{}.at[{}]", self.define(format!("lm_load<{pack}>({address})")), column % pack)
    }

    /// Where `thread` published the pack at `place`, so many planes `ago`.
    fn ring_address(&mut self, version: usize, ring: Ring, ago: i64, (row, column): Place, thread: &str) -> String {
        let (stream, slots) = (&self.streaming.stream, ring.slots());
        let (lanes, threads, published) =
            (i64::from(stream.shape.lanes), stream.shape.threads(), ring.published(&stream.shape));
        let slot = self.slot(ago, slots);
        let (ty, start) =
            (c_type(self.layout(version).element), self.pass.shared_offsets(&self.streaming.flow, stream));
        let within = published.iter().position(|&own| own == row).unwrap_or_default() as i64 * lanes + column;
        let (a_slot, pack) = (published.len() as i64 * lanes, self.shared_pack(version));
        format!(
            "({ty} *)(lm_shared + {}) + ({slot} * {a_slot} + {within}) * {threads} + {thread} * {pack}",
            start[version].ring
        )
    }

    pub(super) fn publish(&mut self, version: usize, ring: Ring) {
        let (pack, published) = (self.shared_pack(version), ring.published(&self.streaming.stream.shape));
        for place in self.packs(pack).into_iter().filter(|place| published.contains(&place.0)) {
            let address = self.ring_address(version, ring, 0, place, "threadIdx.x");
            self.lines.push(format!(
                "lm_store<{pack}>({address}, {});",
                self.pack_of((version, ring.youngest - 1, place), pack)
            ));
        }
    }
}
