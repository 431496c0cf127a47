//! The calls that compute a thread's cells, and what a version keeps where its stage does not reach.

use super::Walk;
use crate::expression::c_type;
use crate::gpu::Dialect;
use crate::gpu::tile::{Place, Spot, Tile};
use loopmill_lower::gpu::{Cell, Within};
use loopmill_plan::gpu::stream::{Halo, Outside, Runs, X, Y, Z};

impl Walk<'_, '_> {
    /// Whether a cell of instance `at` lies in its domain and, if there is a `halo`, is the tile's own.
    fn holds(&mut self, at: usize, place: Place, halo: Option<Halo>) -> String {
        let instance = &self.pass.instances[at];
        let (part, by) = (&self.streaming.flow.parts[instance.stage], self.turn - instance.lag);
        let mut tests = vec![self.tile.is_within(Z, by, &part.domain)];
        tests.extend(halo.map(|halo| Tile::is_own(Z, by, halo)));
        tests.extend((part.runs == Runs::Sometimes).then(|| format!("runs{at}")));
        let plane_holds = self.define("bool", tests.join(" && "));
        format!("({plane_holds} & {})", self.tile.holds(&Spot::own(place), &part.domain, halo))
    }

    /// What instance `at` sees of `field` at an offset from `place`.
    fn seen(&mut self, at: usize, field: usize, (row, column): Place, offset: [i64; 3]) -> String {
        let instance = &self.pass.instances[at];
        let version = instance.sees[&field];
        let age = instance.lag - offset[Z] - self.pass.versions[version].lag;
        self.value((version, age, (row + offset[Y], column + offset[X])))
    }

    pub(super) fn compute(&mut self, at: usize, place: Place) {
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
            let keeps = inside.is_some() && self.pass.versions[made].outside != Some(Outside::Unused);
            let outside = keeps.then(|| self.seen(at, write.field, place, [0; 3]));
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
        let step = self.tile.numbers.of(streaming.measures.first_step) + instance.step;
        let mut arguments = Vec::from_iter(streaming.time.map(|_| format!("steps_done + {step}")));
        let strays = cell.loads && !part.is_fragile && std::ptr::eq(cell, &cells.anywhere);
        for (axis, by) in [(Z, self.turn - instance.lag), (Y, place.0), (X, place.1)] {
            let text = if strays { self.tile.clamped(axis, by, &part.domain) } else { self.tile.coordinate(axis, by) };
            let name = |_| if axis == Z { self.define("int", text) } else { self.tile.steady("int", text) };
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
        let typed = shares.iter().zip(&cells.totals);
        let gathered: Vec<String> = typed.map(|(share, total)| self.variable(c_type(total.ty), share)).collect();
        arguments.extend(results.iter().chain(&gathered).map(|name| format!("&{name}")));
        let label = format!("skip_{}_{}", u8::from(self.interior), self.lines.len());
        arguments.extend((self.tile.dialect == Dialect::OpenCl).then_some(label));
        let guard = part.is_fragile.then(|| format!("if {} ", self.holds(at, place, Some(instance.halo))));
        self.lines.push(format!("{}{name}({});", guard.unwrap_or_default(), arguments.join(", ")));
        for (share, gathered) in shares.iter().zip(gathered) {
            let is_own = self.holds(at, place, Some(Halo::default()));
            self.lines.push(format!("{share} = {is_own} ? {gathered} : {share};"));
        }
        results
    }
}
