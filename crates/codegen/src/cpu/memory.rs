//! The loads and stores of a vector loop. A row is read once however many taps it serves, and each tap only where it
//! is first used, since the C compiler would otherwise hold them all in registers at once.

use super::lanes::Deferred;
use super::vector::{Active, Body};
use crate::expression::{c_type, expression};
use loopmill_affine::Poly;
use loopmill_ir::{Access, ArrayId, Op, Stmt, Type, Value, walk};
use std::collections::{BTreeMap, BTreeSet};

/// The operations of a subscript that each lane may repeat by itself.
const MOST_RECOMPUTED: usize = 8;
const LINE_BYTES: usize = 64;

/// A place in an array: the part of the offset that all lanes and neighbours share, and a constant.
pub(super) type Place = (ArrayId, Poly, i128);

/// Neighbouring loads of one row, served from three vectors that slide along it.
pub(super) struct Window {
    centre: Place,
    /// The distances from the centre at which it is read.
    shifts: BTreeSet<i128>,
}

impl Body<'_, '_> {
    /// The index of the first vector's first lane: at or before `start`, where the leading access is aligned.
    pub fn first_index(&mut self, start: &str) -> String {
        let (mut stores, mut loads) = (Vec::new(), Vec::new());
        walk(&self.looped.body, &mut |stmt| {
            (if matches!(stmt, Stmt::Store { .. }) { &mut stores } else { &mut loads }).extend(stmt.access())
        });
        let inner = self.looped.inner_leaves();
        let leading = stores.into_iter().chain(loads).find_map(|access| {
            let (step, rest) =
                self.lanes.printer.offset(access).linear_in(&self.lanes.printer.values, self.looped.index)?;
            (step == 1.into() && self.lanes.printer.values.leaves(rest.atoms()).is_disjoint(&inner))
                .then_some((access.array, rest))
        });
        let Some((array, rest)) = leading else { return start.to_owned() };
        let printer = &mut *self.lanes.printer;
        let (name, rest, array) = (printer.fresh("first"), printer.sum(&rest), printer.array(array));
        let position = format!("(uintptr_t){array} / sizeof *{array} + ({rest}) + {start}");
        printer.line(format!("const long long {name} = {start} - (long long)(({position}) % {});", self.lanes.count));
        name
    }

    pub fn place(&mut self, access: &Access) -> Place {
        let offset = self.lanes.printer.offset(access);
        let constant = offset.constant_term();
        (access.array, offset - Poly::constant(constant), constant)
    }

    pub fn address(&mut self, (array, shared, constant): &Place, shift: i128) -> String {
        let offset = self.lanes.printer.sum(&(shared.clone() + Poly::constant(constant + shift)));
        format!("{} + ({offset})", self.lanes.printer.array(*array))
    }

    pub fn element(&self, array: ArrayId) -> Type {
        match self.lanes.printer.kernel[array].element {
            Type::Bool => Type::U8,
            element => element,
        }
    }

    /// Asks for the cache lines that a later run of the loop will store to, in its so many `trips` from `index` on.
    pub fn fetch_coming(&mut self, index: &str, trips: usize) {
        for access in &self.schedule.coming {
            // What is defined from this index must not be found by vectors that have another.
            self.lanes.open("");
            self.lanes.printer.bind(self.looped.index, index);
            let place = self.place(access);
            for shift in (0..trips).step_by(LINE_BYTES / self.element(access.array).bytes()) {
                let address = self.address(&place, shift as i128);
                self.lanes.printer.line(format!("__builtin_prefetch({address}, 1, 2);"));
            }
            self.lanes.close();
        }
    }

    /// Groups the loads that may run early into rows. A row's centre is its middle load, as near as any to alignment.
    pub fn windows(&mut self) -> Vec<Window> {
        let mut rows: BTreeMap<(ArrayId, Poly), BTreeSet<i128>> = BTreeMap::new();
        walk(&self.looped.body, &mut |stmt| match stmt {
            Stmt::Load { result, access } if self.schedule.slides && self.schedule.unmasked.contains(result) => {
                let (array, shared, constant) = self.place(access);
                rows.entry((array, shared)).or_default().insert(constant);
            }
            _ => {}
        });
        let count = i128::from(self.lanes.count);
        let mut windows = Vec::new();
        for ((array, shared), constants) in rows {
            let constants: Vec<i128> = constants.into_iter().collect();
            for near in
                constants.chunk_by(|a, b| b - a < count / 2).flat_map(|near| near.chunks(count as usize / 4 * 2 + 1))
            {
                let middle = near[(near.len() - 1) / 2];
                let shifts: BTreeSet<i128> =
                    near.iter().map(|at| at - middle).filter(|shift| shift.abs() < count).collect();
                windows.extend((shifts.len() > 1).then(|| Window { centre: (array, shared.clone(), middle), shifts }));
            }
        }
        windows
    }

    /// Declares the vectors before and at the first index.
    pub fn preload(&mut self, window: &Window, first: &str) -> [String; 2] {
        let ((array, shared, constant), element) = (&window.centre, self.element(window.centre.0));
        let row = (*array, shared.clone() - Poly::atom(self.looped.index), *constant);
        [-i128::from(self.lanes.count), 0].map(|shift| {
            let (ty, address) = (self.lanes.ty(element), self.address(&row, shift));
            self.lanes.declare(element, "window", &format!("{ty}_load((const void *)({address} + {first}))"))
        })
    }

    pub fn slide(&mut self, window: &Window, registers: &[String; 2]) {
        let ((array, shared, constant), count) = (&window.centre, self.lanes.count);
        let (element, address) = (self.element(*array), self.address(&window.centre, count.into()));
        let load = format!("{}_load((const void *)({address}))", self.lanes.ty(element));
        let [before, here, after] =
            [&registers[0], &registers[1], &load].map(|text| self.lanes.declare(element, "", text));
        self.lanes.printer.line(format!("{} = {here}, {} = {after};", registers[0], registers[1]));
        for &shift in &window.shifts {
            let text = match shift {
                0 => here.clone(),
                ..0 => self.lanes.shuffle(element, &before, &here, (i128::from(count) + shift) as u32),
                _ => self.lanes.shuffle(element, &here, &after, shift as u32),
            };
            self.remember((*array, shared.clone(), constant + shift), Deferred::Shuffle(text));
        }
    }

    /// A leaf for the vector at `place`, which `source` gives when it is needed.
    fn remember(&mut self, place: Place, source: Deferred) -> Value {
        let element = self.element(place.0);
        let leaf = self.lanes.printer.values.leaf(element, "");
        self.lanes.defer(leaf, source);
        self.loaded.last_mut().into_iter().for_each(|scope| _ = scope.insert(place.clone(), leaf));
        leaf
    }

    /// Carries out the loads still owed from arrays that are about to be written.
    pub fn finish_loads(&mut self, written: &BTreeSet<ArrayId>) {
        let owed = self.loaded.iter().flatten().filter(|(place, _)| written.contains(&place.0));
        for leaf in owed.map(|(_, &leaf)| leaf).collect::<Vec<_>>() {
            if self.lanes.is_deferred_load(leaf) {
                self.lanes.vector(leaf);
            }
        }
    }

    /// The element that lane `lane` touches.
    fn scattered(&mut self, access: &Access) -> String {
        let offset = self.lanes.printer.offset(access);
        format!("{}[{}]", self.lanes.printer.array(access.array), self.lane_sum(&offset))
    }

    pub fn lane_sum(&mut self, poly: &Poly) -> String {
        let (moving, shared) = poly.partition(|atoms, _| atoms.iter().any(|&atom| self.lanes.varying.has(atom)));
        let mut terms = vec![self.lanes.printer.sum(&shared)];
        for (atoms, coefficient) in moving.terms() {
            let factor = |&atom: &Value| format!(" * (long long){}", self.in_lane(atom));
            terms.push(format!("{coefficient}LL{}", atoms.iter().map(factor).collect::<String>()));
        }
        terms.join(" + ")
    }

    /// The integer `value` in lane `lane`. A little arithmetic on the index is cheaper than reading it from a vector.
    fn in_lane(&mut self, value: Value) -> String {
        if value == self.looped.index {
            return format!("({} + lane)", self.lanes.printer.value(value));
        }
        let (values, varying) = (&self.lanes.printer.values, &self.lanes.varying);
        let moving: Vec<Value> = values.cone([value]).into_iter().filter(|&part| varying.has(part)).collect();
        let follows_index = moving.iter().all(|&part| part == self.looped.index || *values.op(part) != Op::Leaf);
        if !(follows_index && (1..=MOST_RECOMPUTED).contains(&moving.len())) {
            return self.lanes.lane(value);
        }
        let operands: Vec<String> =
            values.op(value).operands().into_iter().map(|operand| self.in_lane(operand)).collect();
        let values = &self.lanes.printer.values;
        format!("(({})({}))", c_type(values.ty(value)), expression(values, value, &operands))
    }

    pub fn load(&mut self, result: Value, access: &Access, Active { bits, narrowed }: Active) {
        if !self.lanes.varying.has(result) {
            let element = self.lanes.printer.element(access);
            self.lanes.printer.define(result, &if narrowed { format!("{bits} ? {element} : 0") } else { element });
            return;
        }
        let (element, is_flag) = (self.element(access.array), self.lanes.printer.values.ty(result) == Type::Bool);
        let name = if self.lanes.varying.stride(&self.lanes.printer.values, access) == Some(1) {
            let (place, unmasked) = (self.place(access), self.schedule.unmasked.contains(&result));
            let (ty, address) = (self.lanes.ty(element), self.address(&place, 0));
            let load = match unmasked {
                true => format!("{ty}_load((const void *)({address}))"),
                false => format!("{ty}_load_some((const void *)({address}), {bits})"),
            };
            let steady = self.schedule.steady.contains(&result);
            let earlier = self.loaded.iter().rev().find_map(|scope| scope.get(&place)).filter(|_| steady).copied();
            match earlier.or_else(|| {
                (steady && (unmasked || !narrowed)).then(|| self.remember(place, Deferred::Load(load.clone())))
            }) {
                Some(leaf) if is_flag => self.lanes.vector(leaf),
                Some(leaf) => return self.lanes.defer(result, Deferred::Same(leaf)),
                None => self.lanes.declare(element, "", &load),
            }
        } else {
            self.gather(access, bits)
        };
        if is_flag {
            let truth = self.lanes.test(element, &format!("{name} != 0"));
            self.lanes.define(result, &truth);
        } else {
            self.lanes.bind(result, name);
        }
    }

    pub fn store(&mut self, access: &Access, value: Value, Active { bits, .. }: Active) {
        let line = if self.lanes.varying.stride(&self.lanes.printer.values, access) == Some(1) {
            let (element, place, mut vector) =
                (self.element(access.array), self.place(access), self.lanes.vector(value));
            if self.lanes.printer.values.ty(value) == Type::Bool {
                vector = self.lanes.convert(&format!("-{vector}"), Type::Bool, element);
            }
            if self.schedule.late.contains(&access.array) {
                return self.enqueue(&vector);
            }
            let address = self.address(&place, 0);
            format!("{}_store_some((void *)({address}), {vector}, {bits});", self.lanes.ty(element))
        } else {
            let statement = format!("{} = {};", self.scattered(access), self.lanes.lane(value));
            let each_lane = self.lanes.each_lane();
            return self.by_mask(
                bits,
                &self.unrolled(&statement),
                &[format!("{each_lane} if ({bits} >> lane & 1) {statement}")],
            );
        };
        self.lanes.printer.line(line);
    }

    /// The statement that loads all lanes of `name` from two vectors, if `access` takes every second element.
    fn every_second(&mut self, access: &Access, name: &str) -> Option<String> {
        let (place, element, count) = (self.place(access), self.element(access.array), self.lanes.count);
        let (moving, _) = place.1.partition(|atoms, _| atoms.iter().any(|&atom| self.lanes.varying.has(atom)));
        (moving == Poly::term(vec![self.looped.index], 2) && element.bytes() >= 4).then(|| {
            // The second ends with the last lane's element, which may be the array's last.
            let [low, high] = [0, count - 1]
                .map(|shift| format!("{}_load({})", self.lanes.ty(element), self.address(&place, shift.into())));
            format!(
                "{name} = {};",
                self.lanes.picked(element, &low, &high, |lane| 2 * lane + u32::from(2 * lane >= count))
            )
        })
    }

    /// The lanes that are at work are read one by one.
    fn gather(&mut self, access: &Access, bits: &str) -> String {
        let element = self.element(access.array);
        let (source, name) = (self.scattered(access), self.lanes.declare(element, "", "{0}"));
        let all = self.every_second(access, &name);
        let all = all.map_or_else(|| self.unrolled(&format!("{name}[lane] = {source};")), |line| vec![line]);
        // A vector that is set at a variable lane lives in memory, and its next load then waits for each store.
        let (ty, some, each_lane) = (self.lanes.ty(element), self.lanes.printer.fresh("some"), self.lanes.each_lane());
        let through_memory = [
            format!("{} {some}[{}] = {{0}};", c_type(element), self.lanes.count),
            format!("{each_lane} if ({bits} >> lane & 1) {some}[lane] = {source};"),
            format!("{name} = {ty}_load({some});"),
        ];
        self.by_mask(bits, &all, &through_memory);
        name
    }

    /// `statement` for each lane, so that its vectors can stay in registers.
    fn unrolled(&self, statement: &str) -> Vec<String> {
        vec![format!("#pragma GCC unroll {}", self.lanes.count), format!("{} {statement}", self.lanes.each_lane())]
    }

    fn by_mask(&mut self, bits: &str, for_all: &[String], for_some: &[String]) {
        let (count, printer) = (self.lanes.count, &mut *self.lanes.printer);
        printer.open(format!("if (__builtin_expect({bits} == LM_ALL({count}), 1))"));
        for_all.iter().for_each(|line| printer.line(line));
        printer.otherwise();
        for_some.iter().for_each(|line| printer.line(line));
        printer.close();
    }
}
