//! One trip of a pass's loop, as straight code: for each plane, the loads, every sweep's cells, and the stores.

use super::tile::{Place, Tile};
use crate::expression::c_type;
use loopmill_lower::gpu::{Cell, Streaming, Within};
use loopmill_plan::gpu::stream::{Halo, Layout, Output, Outside, Pass, Ring, Runs, X, Y, Z, widest_pack};
use std::collections::{BTreeMap, HashMap};

/// A version's value in a plane of some age, at a place that may belong to another thread.
type Key = (usize, i64, Place);

pub(super) struct Walk<'a, 'b> {
    streaming: &'a Streaming,
    pass: &'a Pass,
    tile: &'b mut Tile<'a>,
    interior: bool,
    /// The plane that the walk is at, from the trip's first.
    turn: i64,
    values: BTreeMap<Key, String>,
    /// What this plane's lines have defined, by its text.
    defined: HashMap<String, String>,
    lines: Vec<String>,
}

impl<'a, 'b> Walk<'a, 'b> {
    /// Declares what one trip hands to the next.
    pub fn carried_variables(streaming: &Streaming, pass: &Pass) -> Vec<String> {
        let declare = |key: Key| format!("{} {} = 0;", element(streaming, pass, key.0), carried_name(key));
        carried(streaming, pass).into_iter().map(declare).collect()
    }

    pub fn trip(streaming: &'a Streaming, pass: &'a Pass, tile: &'b mut Tile<'a>, interior: bool) -> Vec<String> {
        let carried = carried(streaming, pass);
        let values = carried.iter().map(|&key| (key, carried_name(key))).collect();
        let (defined, lines) = (HashMap::new(), Vec::new());
        let mut walk = Self { streaming, pass, tile, interior, turn: 0, values, defined, lines };
        (0..streaming.stream.unroll).for_each(|_| walk.plane());
        // The oldest go first, since they may be taken from younger variables.
        let handed_on: Vec<_> = carried.iter().rev().map(|&key| (carried_name(key), walk.own(key))).collect();
        walk.lines.extend(handed_on.into_iter().map(|(name, value)| format!("{name} = {value};")));
        walk.lines
    }

    fn plane(&mut self) {
        let pass = self.pass;
        let inputs = pass.versions.iter().enumerate().filter(|(_, own)| own.outside.is_none() && own.oldest.is_some());
        inputs.for_each(|(version, _)| self.load(version));
        for at in 0..pass.instances.len() {
            places(self.streaming).into_iter().for_each(|place| self.compute(at, place));
        }
        pass.outputs.iter().for_each(|output| self.store(output));
        let rings: Vec<_> = pass.versions.iter().enumerate().filter_map(|(at, own)| Some((at, own.ring?))).collect();
        rings.iter().for_each(|&(version, ring)| self.publish(version, ring));
        self.lines.extend((!rings.is_empty()).then(|| "__syncthreads();".to_owned()));
        let aged =
            std::mem::take(&mut self.values).into_iter().map(|((own, age, place), name)| ((own, age + 1, place), name));
        self.values = aged.filter(|&((version, age, _), _)| Some(age) <= pass.versions[version].oldest).collect();
        self.defined.clear();
        self.turn += 1;
    }

    fn layout(&self, version: usize) -> &'a Layout {
        self.streaming.flow.layout(self.pass.versions[version].field)
    }

    /// A name for `text`. Within a plane, equal texts have equal values.
    fn define(&mut self, text: String) -> String {
        let name = format!("r{}", self.lines.len());
        let define = |text: &String| {
            self.lines.push(format!("const auto {name} = {text};"));
            name
        };
        self.defined.entry(text).or_insert_with_key(define).clone()
    }

    fn variable(&mut self, ty: &str, initial: &str) -> String {
        let name = format!("r{}", self.lines.len());
        self.lines.push(format!("{ty} {name} = {initial};"));
        name
    }

    /// The first place of each of a thread's packs.
    fn packs(&self, pack: i64) -> Vec<Place> {
        places(self.streaming).into_iter().filter(|place| place.1 % pack == 0).collect()
    }

    /// The address of a pack of `field` in `plane`, or of some pack that exists.
    fn address(&mut self, field: usize, plane: &str, place: Place, pack: i64) -> String {
        let layout = self.streaming.flow.layout(field);
        let offset = format!("{plane} * {}LL + {}", layout.strides[Z], self.tile.offset(layout, place, pack));
        match layout.ragged {
            Some(length) => format!("from{field} + lm_min({offset}, {}LL)", (length - 1 - layout.base) / pack * pack),
            None => format!("from{field} + {offset}"),
        }
    }

    /// Planes that the chunk does not need are replaced by one that is in the cache.
    fn load(&mut self, version: usize) {
        let (own, layout) = (&self.pass.versions[version], self.layout(version));
        let (pack, (before, after)) = (self.streaming.stream.shape.pack(layout.pack), own.halo.0[Z]);
        let mut ends = [format!("z_from - {before}"), format!("z_to + {}", after - 1)];
        if self.streaming.flow.periods[Z].is_none() {
            ends =
                ends.map(|end| self.tile.steady("int", format!("lm_clamp({end}, 0, {})", layout.cells.extent(Z) - 1)));
        }
        let plane = format!("lm_clamp(z + {}, {}, {})", self.turn - own.lag, ends[0], ends[1]);
        let plane = self.define(self.tile.wrapped(Z, plane));
        for (row, column) in self.packs(pack) {
            let address = self.address(own.field, &plane, (row, column), pack);
            let name = self.define(format!("lm_load<{pack}>({address})"));
            self.values.extend((0..pack).map(|at| ((version, 0, (row, column + at)), format!("{name}.at[{at}]"))));
        }
    }

    fn own(&self, key: Key) -> String {
        self.values[&key].clone()
    }

    fn value(&mut self, (version, age, (row, column)): Key) -> String {
        let shape = self.streaming.stream.shape;
        let (rows, lanes) = (i64::from(shape.rows), i64::from(shape.lanes));
        if !(0..lanes).contains(&column) {
            let theirs = self.value((version, age, (row, column.rem_euclid(lanes))));
            return self.define(format!("lm_beside<{}, {}>({theirs})", column.div_euclid(lanes), shape.across));
        }
        let Some(ring) = self.pass.versions[version].ring.filter(|_| !(0..rows).contains(&row)) else {
            return self.own((version, age, (row, column)));
        };
        let pack = self.ring_pack(version);
        let by = row.div_euclid(rows) * i64::from(shape.across);
        let thread = self.tile.steady("int", format!("lm_clamp(threadIdx.x + {by}, 0, {})", shape.threads() - 1));
        let place = (row.rem_euclid(rows), column / pack * pack);
        let address = self.ring_address(version, ring, age - ring.youngest + 1, place, &thread);
        format!("{}.at[{}]", self.define(format!("lm_load<{pack}>({address})")), column % pack)
    }

    fn ring_pack(&self, version: usize) -> i64 {
        self.streaming.stream.shape.pack(widest_pack(self.layout(version).element.bytes()))
    }

    /// Where `thread` published the pack at `place`, so many planes `ago`.
    fn ring_address(&mut self, version: usize, ring: Ring, ago: i64, (row, column): Place, thread: &str) -> String {
        let (stream, slots) = (&self.streaming.stream, ring.slots());
        let (lanes, threads, published) =
            (i64::from(stream.shape.lanes), stream.shape.threads(), ring.published(&stream.shape));
        let slot = (self.turn - ago).rem_euclid(slots);
        let slot = match i64::from(stream.unroll) % slots {
            0 => slot.to_string(),
            _ => self.define(format!("(turn + {slot}) % {slots}")),
        };
        let (ty, start) =
            (c_type(self.layout(version).element), self.pass.ring_offsets(&self.streaming.flow, &stream.shape));
        let within = published.iter().position(|&own| own == row).unwrap_or_default() as i64 * lanes + column;
        let (a_slot, pack) = (published.len() as i64 * lanes, self.ring_pack(version));
        format!(
            "({ty} *)(lm_shared + {}) + ({slot} * {a_slot} + {within}) * {threads} + {thread} * {pack}",
            start[version]
        )
    }

    fn publish(&mut self, version: usize, ring: Ring) {
        let (pack, published) = (self.ring_pack(version), ring.published(&self.streaming.stream.shape));
        for place in self.packs(pack).into_iter().filter(|place| published.contains(&place.0)) {
            let address = self.ring_address(version, ring, 0, place, "threadIdx.x");
            self.lines.push(format!(
                "lm_store<{pack}>({address}, {});",
                self.pack_of((version, ring.youngest - 1, place), pack)
            ));
        }
    }

    fn pack_of(&self, (version, age, (row, column)): Key, pack: i64) -> String {
        let values: Vec<String> = (0..pack).map(|at| self.own((version, age, (row, column + at)))).collect();
        format!("{{{{{}}}}}", values.join(", "))
    }

    fn store(&mut self, output: &Output) {
        let (field, layout, lag) = (output.field, self.layout(output.version), self.pass.versions[output.version].lag);
        let (pack, by) = (self.streaming.stream.shape.pack(layout.pack), self.turn - lag.max(0));
        let (is_own, is_within) = (Tile::is_own(Z, by, Halo::default()), self.tile.is_within(Z, by, &output.cells));
        let plane_is_stored = self.define(format!("kept{field} && {is_own} && {is_within}"));
        for place in self.packs(pack) {
            let offset = format!("(z + {by}) * {}LL + {}", layout.strides[Z], self.tile.offset(layout, place, pack));
            let mut test =
                format!("{plane_is_stored} & {}", self.tile.holds(place, &output.cells, Some(Halo::default())));
            test.extend(layout.ragged.map(|length| format!(" & ({offset} < {}LL)", length - layout.base)));
            let values = self.pack_of((output.version, lag.max(0) - lag, place), pack);
            self.lines.push(format!("if ({test}) lm_store<{pack}>(to{field} + {offset}, {values});"));
        }
    }

    /// Whether a cell of instance `at` lies in its domain and, if there is a `halo`, is the tile's own.
    fn holds(&mut self, at: usize, place: Place, halo: Option<Halo>) -> String {
        let instance = &self.pass.instances[at];
        let (part, by) = (&self.streaming.flow.parts[instance.stage], self.turn - instance.lag);
        let mut tests = vec![self.tile.is_within(Z, by, &part.domain)];
        tests.extend(halo.map(|halo| Tile::is_own(Z, by, halo)));
        tests.extend((part.runs == Runs::Sometimes).then(|| format!("runs{at}")));
        let plane_holds = self.define(tests.join(" && "));
        format!("({plane_holds} & {})", self.tile.holds(place, &part.domain, halo))
    }

    /// What instance `at` sees of `field` at an offset from `place`.
    fn seen(&mut self, at: usize, field: usize, (row, column): Place, offset: [i64; 3]) -> String {
        let instance = &self.pass.instances[at];
        let version = instance.sees[&field];
        let age = instance.lag - offset[Z] - self.pass.versions[version].lag;
        self.value((version, age, (row + offset[Y], column + offset[X])))
    }

    /// The value of a version beyond its domain, if it matters.
    fn outside(&mut self, at: usize, made: usize, place: Place) -> Option<String> {
        let (version, layout) = (&self.pass.versions[made], self.layout(made));
        match version.outside? {
            Outside::Unused => None,
            Outside::Earlier(_) => Some(self.seen(at, version.field, place, [0; 3])),
            Outside::Memory => {
                let pack = self.streaming.stream.shape.pack(layout.pack);
                let plane = self.define(self.tile.clamped(Z, self.turn - version.lag, &layout.cells));
                let address = self.address(version.field, &plane, (place.0, place.1 / pack * pack), pack);
                Some(format!("({address})[{}]", place.1 % pack))
            }
        }
    }

    fn compute(&mut self, at: usize, place: Place) {
        let instance = &self.pass.instances[at];
        let (stage, cells) = (instance.stage, &self.streaming.cells[instance.stage]);
        let (results, inside) = match &cells.within {
            Within::Everywhere(cell) if self.interior => {
                (self.call(at, place, cell, &format!("inner_cell{stage}")), None)
            }
            Within::Nowhere if self.interior => (Vec::new(), Some("false".to_owned())),
            _ => (self.call(at, place, &cells.anywhere, &format!("cell{stage}")), Some(self.holds(at, place, None))),
        };
        for (number, write) in self.streaming.flow.parts[stage].writes.iter().enumerate() {
            let made = instance.makes[&write.field];
            let outside = inside.as_ref().and_then(|_| self.outside(at, made, place));
            let ty = c_type(self.layout(made).element);
            let value = match (results.get(number), &inside, outside) {
                (Some(result), Some(inside), Some(outside)) => {
                    self.variable(ty, &format!("{inside} ? {result} : {outside}"))
                }
                (Some(result), ..) => result.clone(),
                // A copy, so that no carried variable is handed on to another version's.
                (None, _, outside) => self.variable(ty, &outside.unwrap_or("0".to_owned())),
            };
            self.values.insert((made, 0, place), value);
        }
    }

    /// Calls the lambda `name` for one cell, and gives what it makes.
    fn call(&mut self, at: usize, place: Place, cell: &Cell, name: &str) -> Vec<String> {
        let (streaming, instance) = (self.streaming, &self.pass.instances[at]);
        let (part, cells) = (&streaming.flow.parts[instance.stage], &streaming.cells[instance.stage]);
        let mut arguments: Vec<_> =
            streaming.time.iter().map(|time| format!("steps_done + {}", time.1 + instance.step)).collect();
        let strays = cell.loads && !part.is_fragile && std::ptr::eq(cell, &cells.anywhere);
        for (axis, by) in [(Z, self.turn - instance.lag), (Y, place.0), (X, place.1)] {
            let text = if strays { self.tile.clamped(axis, by, &part.domain) } else { self.tile.coordinate(axis, by) };
            let name = |_| if axis == Z { self.define(text) } else { self.tile.steady("int", text) };
            arguments.extend(cells.coordinates[axis].map(name));
        }
        arguments.extend(cell.window.iter().map(|(_, near)| self.seen(at, near.field, place, near.offset)));
        let mut results = Vec::new();
        for write in &part.writes {
            let earlier = write.starts_from_earlier.then(|| self.seen(at, write.field, place, [0; 3]));
            results.push(
                self.variable(c_type(streaming.flow.layout(write.field).element), earlier.as_deref().unwrap_or("0")),
            );
        }
        let shares: Vec<String> = (0..cells.totals.len()).map(|number| format!("share{at}_{number}")).collect();
        let gathered: Vec<String> = shares.iter().map(|share| self.variable("auto", share)).collect();
        arguments.extend(results.iter().chain(&gathered).map(|name| format!("&{name}")));
        let guard = part.is_fragile.then(|| format!("if {} ", self.holds(at, place, Some(instance.halo))));
        self.lines.push(format!("{}{name}({});", guard.unwrap_or_default(), arguments.join(", ")));
        for (share, gathered) in shares.iter().zip(gathered) {
            let is_own = self.holds(at, place, Some(Halo::default()));
            self.lines.push(format!("{share} = {is_own} ? {gathered} : {share};"));
        }
        results
    }
}

fn places(streaming: &Streaming) -> Vec<Place> {
    let shape = streaming.stream.shape;
    (0..i64::from(shape.rows)).flat_map(|row| (0..i64::from(shape.lanes)).map(move |column| (row, column))).collect()
}

/// The values that a trip begins with, the youngest of each version first.
fn carried(streaming: &Streaming, pass: &Pass) -> Vec<Key> {
    let ages =
        pass.versions.iter().enumerate().flat_map(|(at, own)| (1..=own.oldest.unwrap_or(0)).map(move |age| (at, age)));
    ages.flat_map(|(version, age)| places(streaming).into_iter().map(move |place| (version, age, place))).collect()
}

fn carried_name((version, age, (row, column)): Key) -> String {
    format!("q{version}_{age}_{row}_{column}")
}

fn element(streaming: &Streaming, pass: &Pass, version: usize) -> &'static str {
    c_type(streaming.flow.layout(pass.versions[version].field).element)
}
