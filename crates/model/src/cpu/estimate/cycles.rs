//! The cycles of a design if one core ran all of it, with its data in the nearest cache.
//!
//! Loops and branches are followed at the run's sizes. Where trips differ, a few stand for the rest.

use super::bodies::{Body, Branch, Looped, Part};
use super::fitted::FITTED;
use super::instructions::{Core, Mix, overlapped};
use loopmill_ir::{Cmp, End, Known, Op, Scalar, Span, Value, Values};
use loopmill_lower::cpu::{Pipeline, Schedule, Trips};
use std::collections::BTreeMap;

/// The trips that are looked at: of one loop, and of all loops of a nest multiplied.
const SAMPLES: u32 = 8;
const NEST_SAMPLES: u32 = 64;
/// The trips that are followed of a loop without a count, and of all such loops.
const MOST_FOLLOWED: u32 = 64;
const ALL_FOLLOWED: u32 = 20_000;
/// Cycles for a branch that was guessed wrong, as at the end of a long loop.
const WRONG_GUESS: f64 = 16.0;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cycles {
    pub all: f64,
    /// Those of `all` that are spent waiting for earlier trips, and those in loops with subscripts from data.
    pub waiting: f64,
    pub irregular: f64,
    /// The most that the instructions can draw from the caches.
    pub bytes: f64,
}

/// By the nest that they are spent in, which is the outermost loop at one of the `nests`; `None` for the rest.
pub(super) fn count(
    body: &Body,
    (values, known): (&Values, &Known),
    core: Core,
    nests: &[Span],
) -> BTreeMap<Option<Span>, Cycles> {
    let mut counter = Counter { values, known: known.clone(), core, nests, followed: 0, spent: BTreeMap::new() };
    let mix = counter.body(body, Visit { times: 1.0, samples: NEST_SAMPLES, nest: None });
    counter.spent.entry(None).or_default().all += core.cycles(mix);
    counter.spent
}

struct Counter<'a> {
    values: &'a Values,
    known: Known,
    core: Core,
    nests: &'a [Span],
    followed: u32,
    spent: BTreeMap<Option<Span>, Cycles>,
}

/// One look at a body, which stands for so many `times` that it runs.
#[derive(Clone, Copy)]
struct Visit {
    times: f64,
    samples: u32,
    nest: Option<Span>,
}

impl Visit {
    fn times(self, factor: f64) -> Self {
        Self { times: self.times * factor, ..self }
    }

    fn one_of(self, samples: u32) -> Self {
        Self { samples: (self.samples / samples).max(1), ..self }
    }
}

impl Counter<'_> {
    fn int(&self, value: Value) -> Option<i64> {
        self.values.evaluate_int(value, &self.known)
    }

    fn set(&mut self, leaf: Value, value: i64) {
        self.known.set(leaf, Scalar::int(self.values.ty(leaf), value.into()));
    }

    /// Gives the `leaves` their values all at once, where those are known integers.
    fn follow(&mut self, leaves: impl Iterator<Item = (Value, Value)>) -> Vec<Value> {
        let leaves = leaves.filter(|&(leaf, _)| !self.values.ty(leaf).is_float());
        let known: Vec<_> =
            leaves.filter_map(|(leaf, value)| Some((leaf, self.values.evaluate(value, &self.known)?))).collect();
        known.iter().for_each(|&(leaf, value)| self.known.set(leaf, value));
        known.into_iter().map(|(leaf, _)| leaf).collect()
    }

    /// Counts the loops of `body`, and gives its other instructions.
    fn body(&mut self, body: &Body, visit: Visit) -> Mix {
        let mut mix = body.mix;
        for part in &body.parts {
            match part {
                Part::Loop(looped) => self.looped(looped, visit),
                Part::Branch(branch) => mix += self.branch(branch, visit),
            }
        }
        mix
    }

    fn branch(&mut self, Branch { branch, arms, chances }: &Branch, visit: Visit) -> Mix {
        if let Some(holds) = chances.is_none().then(|| self.values.evaluate(branch.cond, &self.known)).flatten() {
            let mix = self.body(&arms[usize::from(!holds.is_true())], visit);
            let merges = branch.merges.iter();
            self.follow(merges.map(|own| (own.result, if holds.is_true() { own.then } else { own.otherwise })));
            return mix;
        }
        let arms = arms.iter().zip(chances.unwrap_or([0.5; 2]));
        arms.fold(Mix::default(), |mix, (arm, chance)| mix + self.body(arm, visit.times(chance)) * chance)
    }

    fn looped(&mut self, own: &Looped, mut visit: Visit) {
        visit.nest = visit.nest.or(Some(own.looped.span).filter(|span| self.nests.contains(span)));
        let (passes, mix) = match own.looped.end {
            End::Before(bound) => self.counted(own, bound, visit),
            End::While(cond) => self.open(own, cond, visit),
        };
        if passes == 0.0 {
            return;
        }
        let issue = self.core.cycles(mix);
        // A core runs ahead into later passes, and from a short loop into what comes after it.
        let in_sight = |instructions: f64| 1.0 + FITTED.lookahead / instructions.max(1.0);
        let waiting = own.recurrence / if own.continues { 1.0 } else { in_sight(mix.all * passes) };
        let pass = overlapped(&[issue, waiting.max(own.longest_path / in_sight(mix.all))], FITTED.units_overlap);
        let ends = match own.schedule {
            Some(Schedule::Vector(vector)) if !matches!(vector.trips, Trips::Whole | Trips::Few) => {
                FITTED.row + (2 * own.lanes.ilog2() as usize * vector.gather.as_ref().map_or(0, Vec::len)) as f64
            }
            _ => 0.0,
        };
        let all = passes * pass + ends + (passes / 4.0).min(WRONG_GUESS);
        let spent = self.spent.entry(visit.nest).or_default();
        spent.all += visit.times * all;
        spent.waiting += visit.times * passes * (waiting - issue).max(0.0);
        spent.irregular += if own.is_irregular { visit.times * all } else { 0.0 };
        spent.bytes += visit.times * passes * mix.bytes;
    }

    /// The passes through the body, and the instructions of a mean one. A count that comes from data is taken as 1.
    fn counted(&mut self, own: &Looped, bound: Value, visit: Visit) -> (f64, Mix) {
        let (start, lanes) = (self.int(own.looped.start), f64::from(own.lanes));
        let trips = start.zip(self.int(bound)).map_or(1, |(start, bound)| bound.saturating_sub(start));
        if trips <= 0 {
            return (0.0, Mix::default());
        }
        let passes = match own.schedule {
            Some(Schedule::Vector(vector)) if vector.trips == Trips::Aligned => (trips as f64 + lanes - 1.0) / lanes,
            Some(Schedule::Pipeline(pipeline)) => {
                self.int(pipeline.all_sweeps).map_or(1.0, |all| all as f64 / f64::from(pipeline.sweeps))
            }
            Some(_) => (trips as f64 / lanes).ceil(),
            // The C compiler takes the last trips one by one.
            None => (trips / i64::from(own.lanes)) as f64 + (trips % i64::from(own.lanes)) as f64 / lanes.min(2.0),
        };
        let samples = if own.is_uniform { 1 } else { trips.min(SAMPLES.min(visit.samples).into()) as u32 };
        let (mut mix, visit) = (Mix::default(), visit.one_of(samples).times(passes / f64::from(samples)));
        for sample in 0..samples {
            let mut trip = ((f64::from(sample) + 0.5) * trips as f64 / f64::from(samples)) as i64;
            // Odd and even trips may differ.
            trip -= i64::from(trips >= 2 * i64::from(samples) && trip % 2 != i64::from(sample % 2));
            self.set(own.looped.index, start.unwrap_or(0).saturating_add(trip));
            mix += match own.schedule {
                Some(Schedule::Pipeline(pipeline)) => self.round(&own.body, pipeline, visit),
                _ => self.body(&own.body, visit),
            };
        }
        (passes, mix * (1.0 / f64::from(samples)))
    }

    /// Every stage over the whole grid, from a whole tile in each half of it.
    fn round(&mut self, stages: &Body, pipeline: &Pipeline, visit: Visit) -> Mix {
        let values = self.values;
        let fixed = |size| values.int_of(size).expect("only designs at fixed sizes are estimated");
        let (mut mix, [along, across]) = (Mix::default(), pipeline.axes.map(|axis| fixed(axis.tiles) as f64));
        for quarter in [1, 3] {
            let mut tiles = 0.5;
            for (axis, [lo, hi]) in pipeline.axes.iter().zip(pipeline.window) {
                let [start, extent, size] = [axis.first, axis.extent, axis.size].map(fixed);
                let size = size.min(extent);
                let first = (extent / 4 * quarter / size * size).min(extent - size);
                self.set(lo, start + first);
                self.set(hi, start + first + size);
                tiles *= extent as f64 / size as f64;
            }
            self.set(pipeline.strip, 0);
            mix += self.body(stages, visit.one_of(2).times(tiles)) * tiles;
        }
        mix + Mix::alone(FITTED.visit * pipeline.stages.len() as f64 * along * across)
    }

    /// As [`Self::counted`]. A loop that data end makes one trip; one that counts up to a bound is taken in leaps.
    fn open(&mut self, own: &Looped, cond: Value, visit: Visit) -> (f64, Mix) {
        let (looped, tested) = (own.looped, self.values.leaves([cond]));
        let counter = match *self.values.op(cond) {
            Op::Compare(Cmp::Lt, at, bound) if looped.carried.iter().any(|own| own.current == at) => {
                self.int(bound).map(|bound| (at, bound))
            }
            _ => None,
        };
        let start = self.int(looped.start).unwrap_or(0);
        let mut followed = self.follow(looped.carried.iter().map(|own| (own.current, own.initial)));
        let (mut trips, mut mix, mut steps) = (0_i64, Mix::default(), [0_i64; 2]);
        for _ in 0..if self.followed < ALL_FOLLOWED { MOST_FOLLOWED } else { 1 } {
            self.followed += 1;
            self.set(looped.index, start.saturating_add(trips));
            let is_lost =
                looped.carried.iter().any(|own| tested.contains(&own.current) && !followed.contains(&own.current));
            let holds = self.values.evaluate(cond, &self.known).filter(|_| !is_lost);
            if !holds.map_or(trips == 0, Scalar::is_true) {
                break;
            }
            let place = counter.and_then(|(at, bound)| Some((at, self.known.int(at)?, bound)));
            let leap = match place {
                Some((_, here, bound)) if steps[0] == steps[1] && steps[0] > 0 => {
                    (bound.saturating_sub(here) / steps[0] - 1).clamp(1, trips.saturating_mul(8))
                }
                _ => 1,
            };
            mix += self.body(&own.body, visit.one_of(2).times(leap as f64)) * leap as f64;
            followed = self.follow(looped.carried.iter().map(|own| (own.current, own.next)));
            trips = trips.saturating_add(leap);
            if let Some((at, here, _)) = place {
                steps = [self.known.int(at).map_or(0, |next| next.saturating_sub(here)), steps[0]];
                self.set(at, here.saturating_add(steps[0].saturating_mul(leap)));
            }
        }
        (trips as f64, mix * (1.0 / trips.max(1) as f64))
    }
}
