//! One pass through memory: the versions that each field goes through, how far each lags, and where it matters.

use super::flow::{Flow, Runs, in_packs};
use super::region::{Cuboid, Region};
use super::{Shape, Stream, Y, Z};
use loopmill_analysis::Reach;
use std::collections::{BTreeMap, BTreeSet};

/// How many cells before and after a tile's own must be right, along z, y and x.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Halo(pub [(i64, i64); 3]);

#[derive(Clone, Debug)]
pub struct Pass {
    pub instances: Vec<Instance>,
    pub versions: Vec<Version>,
    pub outputs: Vec<Output>,
}

/// A stage in one of the pass's steps.
#[derive(Clone, Debug)]
pub struct Instance {
    pub stage: usize,
    /// Counted from the pass's first.
    pub step: i64,
    /// While the walk is at plane `z`, it computes plane `z - lag`.
    pub lag: i64,
    pub halo: Halo,
    /// The versions that it sees and makes, by field.
    pub sees: BTreeMap<usize, usize>,
    pub makes: BTreeMap<usize, usize>,
}

/// A field as the pass finds it, or as an instance leaves it. Its planes wait in registers until their last use.
#[derive(Clone, Debug)]
pub struct Version {
    pub field: usize,
    /// `None` for what is loaded.
    pub outside: Option<Outside>,
    /// It is loaded, and needed only beyond the domain of this stage.
    pub rim_of: Option<usize>,
    pub lag: i64,
    pub halo: Halo,
    /// How many planes ago the oldest that is still used was made; `None` if none is used.
    pub oldest: Option<i64>,
    pub ring: Option<Ring>,
}

/// What a version holds beyond its stage's domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outside {
    Unused,
    Earlier(usize),
}

/// The planes of a version that other rows of threads read, through shared memory.
#[derive(Clone, Copy, Debug)]
pub struct Ring {
    /// Their ages. A plane is published one step before it is the youngest.
    pub youngest: i64,
    pub oldest: i64,
    /// The least and greatest offset along y.
    pub rows: (i64, i64),
}

#[derive(Clone, Debug)]
pub struct Output {
    pub field: usize,
    pub version: usize,
    pub cells: Cuboid,
    /// Other tiles still read the old values, so the new ones go to another copy of the array.
    pub moves: bool,
}

/// Where a version's planes wait in shared memory, in bytes: for other rows, after their load, and before their store.
#[derive(Clone, Copy, Debug)]
pub struct Shared {
    pub ring: i64,
    pub landing: i64,
    pub sorting: i64,
}

impl Halo {
    /// The widest of any of the `passes`.
    pub fn around(passes: &[Pass]) -> Self {
        let mut halo = Self::default();
        passes.iter().for_each(|pass| halo.widen(pass.halo(), [Reach::HERE; 3]));
        halo
    }

    pub fn widen(&mut self, other: Self, reach: [Reach; 3]) {
        for ((own, (before, after)), reach) in self.0.iter_mut().zip(other.0).zip(reach) {
            *own = (own.0.max(before - reach.lo), own.1.max(after + reach.hi));
        }
    }
}

impl Ring {
    pub fn slots(&self) -> i64 {
        self.oldest - self.youngest + 2
    }

    /// The rows of each thread that others read.
    pub fn published(&self, shape: &Shape) -> Vec<i64> {
        let rows = i64::from(shape.rows);
        (0..rows).filter(|&row| row < self.rows.1 || row - rows >= self.rows.0).collect()
    }

    pub fn elements(&self, shape: &Shape) -> i64 {
        self.slots() * self.published(shape).len() as i64 * i64::from(shape.lanes * shape.threads())
    }
}

impl Pass {
    /// The pass that runs each `(stage, step)` and stores the `kept` fields. Inputs come `ahead` of their use.
    pub(super) fn of(flow: &Flow, stages: &[(usize, i64)], kept: &BTreeSet<usize>, ahead: i64) -> Self {
        let mut pass = Self::linked(flow, stages, kept);
        let (demands, useful) = pass.demands(flow);
        if useful.contains(&false) {
            let stages: Vec<_> = stages.iter().zip(useful).filter(|(_, useful)| *useful).map(|(&own, _)| own).collect();
            return Self::of(flow, &stages, kept, ahead);
        }
        let input = |field: usize| pass.versions.iter().position(|version| version.field == field).unwrap_or_default();
        let races = |field: usize| {
            let mut writers = stages.iter().map(|&(stage, _)| &flow.parts[stage]).filter(|part| part.writes_to(field));
            pass.versions[input(field)].halo != Halo::default()
                && writers.any(|part| demands[input(field)].meets(&part.domain))
        };
        let moved: Vec<usize> = pass.outputs.iter().map(|output| output.field).filter(|&field| races(field)).collect();
        pass.finish(flow, &moved, ahead)
    }

    /// The pass that only moves `fields`.
    pub(super) fn moving(flow: &Flow, fields: &[usize], ahead: i64) -> Self {
        let output = |(version, &field)| Output { field, version, cells: flow.grid.clone(), moves: true };
        let versions = fields.iter().map(|&field| Version::new(field, None)).collect();
        Self { instances: Vec::new(), versions, outputs: fields.iter().enumerate().map(output).collect() }
            .finish(flow, fields, ahead)
    }

    /// The widest halo of anything in the pass.
    pub fn halo(&self) -> Halo {
        let mut halo = Halo::default();
        self.versions.iter().for_each(|version| halo.widen(version.halo, [Reach::HERE; 3]));
        halo
    }

    /// Where the walk begins, from a chunk's first plane; and where it ends, from the chunk's end.
    pub fn walk(&self) -> (i64, i64) {
        let used = self.versions.iter().filter(|version| version.oldest.is_some());
        let lags = used.map(|own| (own.lag, own.halo)).chain(self.instances.iter().map(|own| (own.lag, own.halo)));
        let (first, last) = (lags.clone().map(|(lag, halo)| lag - halo.0[Z].0).min(), lags.map(|(lag, _)| lag).max());
        (first.unwrap_or(0), last.unwrap_or(0).max(0))
    }

    pub fn shared_bytes(&self, flow: &Flow, stream: &Stream) -> i64 {
        self.shared_offsets(flow, stream)[self.versions.len()].ring
    }

    /// For each version, and then for one that would follow.
    pub fn shared_offsets(&self, flow: &Flow, stream: &Stream) -> Vec<Shared> {
        let (shape, mut ring, mut offsets) = (&stream.shape, 0, Vec::new());
        for (at, version) in self.versions.iter().enumerate() {
            let layout = flow.layout(version.field);
            let bytes = layout.element.bytes() as i64;
            let a_plane = i64::from(shape.rows * shape.lanes * shape.threads()) * bytes;
            let landing = ring + version.ring.map_or(0, |ring| ring.elements(shape) * bytes);
            let sorting =
                landing + a_plane * i64::from(if stream.lands && version.is_loaded() { stream.ahead + 1 } else { 0 });
            offsets.push(Shared { ring, landing, sorting });
            ring =
                sorting + a_plane * i64::from(stream.deals(layout) && self.outputs.iter().any(|own| own.version == at));
        }
        offsets.push(Shared { ring, landing: ring, sorting: ring });
        offsets
    }

    /// With each instance tied to the versions before it, and every output in place.
    fn linked(flow: &Flow, stages: &[(usize, i64)], kept: &BTreeSet<usize>) -> Self {
        let (mut versions, mut instances, mut newest) = (Vec::new(), Vec::new(), BTreeMap::new());
        let mut written: BTreeMap<usize, Cuboid> = BTreeMap::new();
        for &(stage, step) in stages {
            let part = &flow.parts[stage];
            let mut add = |version| {
                versions.push(version);
                versions.len() - 1
            };
            let fields = part.reads.iter().map(|read| read.field).chain(part.writes.iter().map(|write| write.field));
            let sees: BTreeMap<_, _> = fields
                .map(|field| (field, *newest.entry(field).or_insert_with(|| add(Version::new(field, None)))))
                .collect();
            let make = |field| (field, add(Version::new(field, Some(Outside::Unused))));
            let makes: BTreeMap<_, _> = part.writes.iter().map(|write| write.field).map(make).collect();
            for &field in makes.keys() {
                written.insert(field, written.get(&field).unwrap_or(&part.domain).hull(&part.domain));
            }
            newest.extend(makes.clone());
            instances.push(Instance { stage, step, lag: 0, halo: Halo::default(), sees, makes });
        }
        let output = |(field, cells): (usize, Cuboid)| {
            let cells = in_packs(cells.meet(&flow.layout(field).cells), flow.layout(field).pack);
            Output { field, version: newest[&field], cells, moves: false }
        };
        let outputs = written.into_iter().filter(|(field, _)| kept.contains(field)).map(output).collect();
        Self { instances, versions, outputs }
    }

    /// Works back from the outputs to the halos. Gives where each version matters, and whether each instance does.
    fn demands(&mut self, flow: &Flow) -> (Vec<Region>, Vec<bool>) {
        let mut demands = vec![Region::default(); self.versions.len()];
        self.outputs.iter().for_each(|output| demands[output.version].add(output.cells.clone()));
        let mut useful = vec![false; self.instances.len()];
        for (instance, useful) in self.instances.iter_mut().zip(&mut useful).rev() {
            let part = &flow.parts[instance.stage];
            *useful = part.has_effects;
            for (field, &made) in &instance.makes {
                let (earlier, halo) = (instance.sees[field], self.versions[made].halo);
                *useful |= demands[made].meets(&part.domain);
                instance.halo.widen(halo, [Reach::HERE; 3]);
                let rest = match part.runs {
                    Runs::Sometimes => demands[made].clone(),
                    _ => demands[made].without(&part.domain),
                };
                if !rest.is_empty() {
                    self.versions[made].outside = Some(Outside::Earlier(earlier));
                    self.versions[earlier].halo.widen(halo, [Reach::HERE; 3]);
                    demands[earlier].join(&rest);
                }
            }
            for read in part.reads.iter().filter(|_| *useful) {
                let seen = instance.sees[&read.field];
                demands[seen].add(flow.touched(&part.domain, read));
                self.versions[seen].halo.widen(instance.halo, read.reach);
            }
        }
        (demands, useful)
    }

    fn finish(mut self, flow: &Flow, moved: &[usize], ahead: i64) -> Self {
        for output in self.outputs.iter_mut().filter(|output| moved.contains(&output.field)) {
            let layout = flow.layout(output.field);
            (output.cells, output.moves) = (in_packs(flow.grid.meet(&layout.cells), layout.pack), true);
        }
        self.demands(flow);
        self.find_rims(flow);
        self.set_lags(flow, ahead);
        self.set_ages(flow);
        self
    }

    fn find_rims(&mut self, flow: &Flow) {
        let mut read = BTreeSet::new();
        for instance in &self.instances {
            let part = &flow.parts[instance.stage];
            read.extend(part.reads.iter().map(|own| instance.sees[&own.field]));
            for &made in instance.makes.values().filter(|_| flow.is_wide(part) && part.runs != Runs::Sometimes) {
                if let Some(Outside::Earlier(earlier)) = self.versions[made].outside
                    && self.versions[earlier].outside.is_none()
                    && !read.contains(&earlier)
                {
                    self.versions[earlier].rim_of = Some(instance.stage);
                }
            }
        }
    }

    /// The versions that an instance takes values from, each with a reach.
    fn uses(&self, flow: &Flow, at: usize) -> Vec<(usize, [Reach; 3])> {
        let instance = &self.instances[at];
        let reads = flow.parts[instance.stage].reads.iter().map(|read| (instance.sees[&read.field], read.reach));
        let passed_on = instance.makes.values().filter_map(|&made| match self.versions[made].outside {
            Some(Outside::Earlier(earlier)) => Some((earlier, [Reach::HERE; 3])),
            _ => None,
        });
        reads.chain(passed_on).collect()
    }

    /// Instances run as early as they can, and inputs are loaded as late as `ahead` allows.
    fn set_lags(&mut self, flow: &Flow, ahead: i64) {
        let mut latest: BTreeMap<usize, i64> = BTreeMap::new();
        let mut lag = 0;
        for at in 0..self.instances.len() {
            let lead = |reach: [Reach; 3]| reach[Z].hi + i64::from(crosses_rows(reach));
            let (inputs, computed): (Vec<_>, Vec<_>) =
                self.uses(flow, at).into_iter().partition(|&(used, _)| self.versions[used].outside.is_none());
            lag = computed.iter().fold(lag, |lag, &(used, reach)| lag.max(self.versions[used].lag + lead(reach)));
            for (used, reach) in inputs {
                let own = latest.entry(used).or_insert(i64::MAX);
                *own = (lag - lead(reach)).min(*own);
            }
            self.instances[at].lag = lag;
            self.instances[at].makes.values().for_each(|&made| self.versions[made].lag = lag);
        }
        for (at, input) in self.versions.iter_mut().enumerate().filter(|(_, version)| version.outside.is_none()) {
            input.lag = latest.get(&at).unwrap_or(&0) - ahead;
        }
    }

    fn set_ages(&mut self, flow: &Flow) {
        for output in &self.outputs {
            let version = &mut self.versions[output.version];
            version.oldest = Some(if version.outside.is_none() { -version.lag } else { 0 });
        }
        for at in 0..self.instances.len() {
            for (used, reach) in self.uses(flow, at) {
                let version = &mut self.versions[used];
                let behind = self.instances[at].lag - version.lag;
                let (youngest, oldest) = (behind - reach[Z].hi, behind - reach[Z].lo);
                version.oldest = version.oldest.max(Some(oldest));
                if crosses_rows(reach) {
                    let ring = version.ring.get_or_insert(Ring { youngest, oldest, rows: (0, 0) });
                    let rows = (ring.rows.0.min(reach[Y].lo), ring.rows.1.max(reach[Y].hi));
                    *ring = Ring { youngest: ring.youngest.min(youngest), oldest: ring.oldest.max(oldest), rows };
                }
            }
        }
    }
}

impl Version {
    pub fn is_loaded(&self) -> bool {
        self.outside.is_none() && self.oldest.is_some()
    }

    fn new(field: usize, outside: Option<Outside>) -> Self {
        Self { field, outside, rim_of: None, lag: 0, halo: Halo::default(), oldest: None, ring: None }
    }
}

/// Such a read needs a barrier after the plane was made.
fn crosses_rows(reach: [Reach; 3]) -> bool {
    (reach[Y].lo, reach[Y].hi) != (0, 0)
}
