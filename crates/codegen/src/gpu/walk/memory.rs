//! A plane's loads and stores.
//!
//! Inputs land in shared memory some planes early, since the compiler moves a load to a register down to its use.
//! Where a thread's cells take several accesses, each row of threads deals them out side by side, and sorts them in
//! shared memory.

use super::{Key, Walk, places};
use crate::gpu::dialect::{Dialect, Pack, Space};
use crate::gpu::tile::{Place, Spot, Tile};
use loopmill_lower::gpu::Within;
use loopmill_plan::gpu::stream::{Cuboid, Halo, Output, X, Z};

/// One access of a thread to a plane.
struct Transfer {
    place: Place,
    spot: Spot,
    /// Its first element among those of one row of all threads.
    element: String,
}

impl Walk<'_, '_> {
    pub(super) fn load_inputs(&mut self) {
        let (stream, versions) = (&self.streaming.stream, &self.pass.versions);
        let inputs: Vec<usize> = (0..versions.len()).filter(|&at| versions[at].is_loaded()).collect();
        let meeting = inputs.iter().any(|&at| stream.deals(self.layout(at))).then(|| "__syncwarp();".to_owned());
        self.lines.extend(meeting.clone());
        inputs.iter().for_each(|&version| self.load(version));
        if stream.lands {
            self.lines.extend([format!("lm_await_copies<{}>();", stream.ahead)].into_iter().chain(meeting));
            inputs.iter().for_each(|&version| self.collect(version));
        }
    }

    pub(super) fn store_outputs(&mut self) {
        let pass = self.pass;
        pass.outputs.iter().for_each(|output| self.store(output));
    }

    fn transfers(&self, version: usize) -> (i64, Vec<Transfer>) {
        let (stream, layout) = (&self.streaming.stream, self.layout(version));
        let (pack, across) = (stream.shape.pack(layout.pack), i64::from(stream.shape.across));
        let transfer = |place: Place| {
            let own = self.own_element(place.1);
            if !stream.deals(layout) {
                return Transfer { place, spot: Spot::own(place), element: own };
            }
            let shift = format!(
                "{} - (int)threadIdx.x % {across} * {}",
                place.1 * (across - 1),
                i64::from(stream.shape.lanes) - pack
            );
            Transfer { place, spot: Spot::own(place).moved(&shift), element: format!("{own} + {shift}") }
        };
        (pack, self.packs(pack).into_iter().map(transfer).collect())
    }

    fn own_element(&self, column: i64) -> String {
        format!("(int)threadIdx.x * {} + {column}", self.streaming.stream.shape.lanes)
    }

    /// The address of `element` of `row`, in a version's `slot` of the shared memory from `start`.
    fn in_shared(&self, version: usize, (start, slot): (i64, &str), row: i64, element: &str) -> String {
        let (shape, first) =
            (self.streaming.stream.shape, self.tile.dialect.in_shared(self.layout(version).element, start));
        let a_row = shape.threads() * shape.lanes;
        format!("{first} + (({slot} * {} + {row}) * {a_row} + {element})", shape.rows)
    }

    /// Where `element` of `row` lands, if it was sent for so many planes `ago`.
    fn landing(&mut self, version: usize, ago: i64, row: i64, element: &str) -> String {
        let stream = &self.streaming.stream;
        let slot = self.slot(ago, i64::from(stream.ahead) + 1);
        let start = self.pass.shared_offsets(&self.streaming.flow, stream)[version].landing;
        self.in_shared(version, (start, &slot), row, element)
    }

    /// The address of the pack at `spot` in plane `by`, or of one that exists and is in the cache.
    fn nearest(&mut self, version: usize, by: i64, spot: &Spot, pack: i64) -> String {
        let (own, layout) = (&self.pass.versions[version], self.layout(version));
        let ((before, after), last) = (own.halo.0[Z], self.tile.ends(Z, &layout.cells)[1].clone() - 1);
        let mut ends = [format!("z_from - {before}"), format!("z_to + {}", after - 1)];
        if self.streaming.flow.periods[Z].is_none() {
            ends = ends.map(|end| self.tile.steady("int", format!("lm_clamp({end}, 0, {last})")));
        }
        let plane = self.define("int", self.tile.wrapped(Z, format!("lm_clamp(z + {by}, {}, {})", ends[0], ends[1])));
        let stride = self.tile.numbers.stride(own.field, Z).wide();
        let offset = format!("{plane} * {stride} + {}", self.tile.nearest_offset(own.field, spot, pack));
        let last = self.tile.numbers.ragged(own.field).map(|length| length.last_pack(pack).wide());
        format!("from{} + {}", own.field, last.map(|last| format!("lm_min({offset}, {last})")).unwrap_or(offset))
    }

    /// The offset of the pack at `spot` in plane `by`, and the tests that it begins in `cells` and meets `halo`.
    fn exactly(
        &mut self,
        version: usize,
        (by, spot, pack): (i64, &Spot, i64),
        cells: &Cuboid,
        mut halo: Halo,
    ) -> (String, String) {
        let (field, plane) = (self.pass.versions[version].field, self.tile.coordinate(Z, by));
        let plane = self.define("long long", format!("({plane}) * {}", self.tile.numbers.stride(field, Z).wide()));
        let offset = format!("{plane} + {}", self.tile.offset(field, spot));
        halo.0[X].0 += pack - 1;
        let plane_counts =
            self.define("bool", format!("{} && {}", Tile::is_own(Z, by, halo), self.tile.is_within(Z, by, cells)));
        let mut tests = vec![plane_counts, self.tile.holds(spot, cells, Some(halo))];
        tests.extend(self.tile.numbers.ragged(field).map(|length| format!("({offset} < {})", length.wide())));
        (offset, tests.join(" & "))
    }

    /// For a rim: whether the pack at `spot` of plane `by` is not needed.
    fn is_spared(&mut self, version: usize, by: i64, spot: &Spot, pack: i64) -> Option<String> {
        let domain = &self.streaming.flow.parts[self.pass.versions[version].rim_of?].domain;
        let [first, last] = [0, pack - 1].map(|at| self.tile.holds(&spot.moved(&at.to_string()), domain, None));
        let is_inside = self.tile.steady("bool", format!("{first} & {last}"));
        Some(format!("({} & {is_inside})", self.tile.is_within(Z, by, domain)))
    }

    fn load(&mut self, version: usize) {
        let (streaming, own) = (self.streaming, &self.pass.versions[version]);
        let rim_within = own.rim_of.map(|stage| &streaming.cells[stage].within);
        if self.interior && matches!(rim_within, Some(Within::Everywhere(_))) {
            return self.values.extend(places(streaming).into_iter().map(|at| ((version, 0, at), "0".to_owned())));
        }
        let ((pack, transfers), by) = (self.transfers(version), self.turn - own.lag);
        let layout = self.layout(version);
        for Transfer { place, spot, element } in transfers {
            let spared = self.is_spared(version, by, &spot, pack);
            if streaming.stream.lands {
                let (offset, tests) = self.exactly(version, (by, &spot, pack), &layout.cells, own.halo);
                let (to, needed) =
                    (self.landing(version, 0, place.0, &element), spared.map(|own| format!(" & !{own}")));
                let (needed, field) = (needed.unwrap_or_default(), own.field);
                self.lines.push(format!("if ({tests}{needed}) lm_start_copy<{pack}>({to}, from{field} + {offset});"));
            } else {
                let unneeded = (self.tile.dialect == Dialect::OpenCl).then(|| {
                    format!("LM_IS_SPARED({})", self.exactly(version, (by, &spot, pack), &layout.cells, own.halo).1)
                });
                let spared = spared.into_iter().chain(unneeded).reduce(|a, b| format!("({a} | {b})"));
                let (from, pack) = (self.nearest(version, by, &spot, pack), self.pack(version, pack));
                let test = spared.map_or(String::new(), |spared| format!("{spared} ? {} : ", pack.zero()));
                self.unpack((version, 0, place), pack, test + &pack.load(self.tile.spaces[own.field], &from));
            }
        }
    }

    fn unpack(&mut self, (version, age, (row, column)): Key, pack: Pack, text: String) {
        let name = self.define(&pack.ty(), text);
        self.values.extend((0..pack.length).map(|at| ((version, age, (row, column + at)), pack.element(&name, at))));
    }

    /// Takes the plane that has landed. A rim is read only where it is missing.
    fn collect(&mut self, version: usize) {
        let (age, is_rim) = (self.streaming.stream.ahead.into(), self.pass.versions[version].rim_of.is_some());
        let pack = if is_rim { 1 } else { self.shared_pack(version) };
        for place in self.packs(pack) {
            let address = self.landing(version, age, place.0, &self.own_element(place.1));
            if is_rim {
                self.values.insert((version, age, place), format!("*({address})"));
            } else {
                let pack = self.pack(version, pack);
                self.unpack((version, age, place), pack, pack.load(Space::Shared, &address));
            }
        }
    }

    fn store(&mut self, output: &Output) {
        let (field, version, layout) = (output.field, output.version, self.layout(output.version));
        let (stream, lag) = (&self.streaming.stream, self.pass.versions[version].lag);
        let (by, age) = (self.turn - lag.max(0), lag.max(0) - lag);
        let sorting = (self.pass.shared_offsets(&self.streaming.flow, stream)[version].sorting, "0");
        // What is defined for a store must not end with its scope.
        let (pack, transfers) = self.transfers(version);
        let mut address = |own: &Transfer| self.exactly(version, (by, &own.spot, pack), &output.cells, Halo::default());
        let addresses: Vec<_> = transfers.iter().map(&mut address).collect();
        self.lines.push(format!("if (kept{field}) {{"));
        if stream.deals(layout) {
            self.lines.push("__syncwarp();".to_owned());
            let pack = self.shared_pack(version);
            for place in self.packs(pack) {
                let to = self.in_shared(version, sorting, place.0, &self.own_element(place.1));
                self.lines.push(self.pack(version, pack).store(
                    Space::Shared,
                    &to,
                    &self.pack_of((version, age, place), pack),
                ));
            }
            self.lines.push("__syncwarp();".to_owned());
        }
        for (Transfer { place, element, .. }, (offset, tests)) in transfers.into_iter().zip(addresses) {
            let values = match stream.deals(layout) {
                true => {
                    self.pack(version, pack).load(Space::Shared, &self.in_shared(version, sorting, place.0, &element))
                }
                false => self.pack_of((version, age, place), pack),
            };
            let store = self.pack(version, pack).store(Space::Global, &format!("to{field} + {offset}"), &values);
            self.lines.push(format!("if ({tests}) {store}"));
        }
        self.lines.push("}".to_owned());
    }
}
