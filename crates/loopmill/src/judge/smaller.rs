//! Smaller sizes at which a plan still crosses several tiles and passes.
//!
//! Time steps go first, since they leave the tiles as they are. Extents then shrink together, which keeps their order.

use super::{LONG_SECONDS, plain_seconds};
use crate::problem::{Instance, Problem};
use loopmill_analysis::Analysis;
use loopmill_ir::{End, Known, Stmt, Value, walk};
use loopmill_plan::{Settings, Summary};
use loopmill_runtime::Source;
use std::collections::BTreeSet;

/// Random integers lie below 100, and stay valid as indices into arrays of this extent.
const LEAST_EXTENT: i64 = 101;
/// For nests so deep that even that takes long.
const LEAST_EXTENT_IN_DEEP_NESTS: i64 = 11;

#[derive(Clone, Copy)]
enum Rounding {
    /// No tile divides it.
    Prime,
    /// For kernels that need their powers of two.
    Halves,
}

/// The sizes to try, the best first. `fits` tells whether the judge has the memory for one.
pub fn instances<'a>(
    problem: &'a Problem,
    full: &'a Instance,
    plan: &'a Summary,
    fits: &'a dyn Fn(&Instance) -> bool,
) -> impl Iterator<Item = Instance> + 'a {
    Search::new(problem, full, plan, fits, &Known::default()).instances(LONG_SECONDS)
}

/// The same for code that keeps its `fixed` scalars, with a plain C that takes about so many `seconds` at most.
pub fn instances_within<'a>(
    seconds: f64,
    fixed: &Known,
    problem: &'a Problem,
    full: &'a Instance,
    plan: &'a Summary,
    fits: &'a dyn Fn(&Instance) -> bool,
) -> impl Iterator<Item = Instance> + 'a {
    Search::new(problem, full, plan, fits, fixed).instances(seconds)
}

/// A tile that `small` no longer holds twice, such as each thread's half of an array, shrinks with the extents.
pub fn with_tiles_to_scale(mut settings: Settings, full: &Instance, small: &Instance) -> Settings {
    let (_, is_extent) = roles(&full.analysis);
    let extents = full.analysis.kernel.scalars.iter().filter(|param| is_extent.contains(&param.value));
    let size = |instance: &Instance, value| instance.analysis.sizes.known.int(value);
    let both = extents.filter_map(|param| size(full, param.value).zip(size(small, param.value)));
    if let Some((full, small)) = both.filter(|(full, small)| small < full).max() {
        for tile in settings.tile.iter_mut().flatten().chain(&mut settings.strip) {
            if (small / 2..full).contains(&(*tile).into()) {
                *tile = (f64::from(*tile) * small as f64 / full as f64).ceil() as u32;
            }
        }
    }
    settings
}

struct Search<'a> {
    problem: &'a Problem,
    fits: &'a dyn Fn(&Instance) -> bool,
    /// The scalars that count time steps, already made smaller.
    steps: Vec<(String, i64)>,
    /// The other scalars that may change, at their full values.
    extents: Vec<(String, i64)>,
    tiles: Vec<i64>,
}

impl<'a> Search<'a> {
    fn new(
        problem: &'a Problem,
        full: &Instance,
        plan: &Summary,
        fits: &'a dyn Fn(&Instance) -> bool,
        fixed: &Known,
    ) -> Self {
        let Analysis { kernel, sizes, chains, .. } = &full.analysis;
        let (counts_steps, is_extent) = roles(&full.analysis);
        let mut held = held_by_data(problem, full);
        held.extend(fixed.iter().map(|(leaf, _)| leaf));
        let sweeps = chains.iter().find(|chain| chain.time.is_some()).map_or(1, |chain| chain.sweeps() as i64);
        let enough = enough_steps(plan.depth.max(1).into(), sweeps);
        let (mut steps, mut extents) = (Vec::new(), Vec::new());
        for param in kernel.scalars.iter().filter(|param| !held.contains(&param.value)) {
            match sizes.known.int(param.value) {
                Some(value) if counts_steps.contains(&param.value) && value > enough => {
                    steps.push((param.name.clone(), enough));
                }
                Some(value) if is_extent.contains(&param.value) => extents.push((param.name.clone(), value)),
                _ => {}
            }
        }
        let tiles = plan.choices.iter().filter(|(key, _)| matches!(*key, "tile" | "strip"));
        let tiles = tiles.flat_map(|(_, extents)| extents.split('x')).filter_map(|extent| extent.parse().ok());
        Self { problem, fits, steps, extents, tiles: tiles.collect() }
    }

    fn instances(self, long: f64) -> impl Iterator<Item = Instance> + 'a {
        [Rounding::Prime, Rounding::Halves].into_iter().filter_map(move |rounding| self.shrink(rounding, long))
    }

    fn shrink(&self, rounding: Rounding, long: f64) -> Option<Instance> {
        let suits = |instance: &Instance, seconds| plain_seconds(instance) <= seconds && (self.fits)(instance);
        let mut smallest = (!self.steps.is_empty()).then(|| self.problem.instance(&self.steps).ok()).flatten();
        let mut extents = self.extents.clone();
        // Crossing several tiles is worth a longer wait.
        for (crosses_tiles, seconds) in [(true, long / 2.0), (false, 4.0 * long)] {
            while !smallest.as_ref().is_some_and(|instance| suits(instance, seconds)) {
                let before = extents.clone();
                for ((_, extent), &(_, full)) in extents.iter_mut().zip(&self.extents) {
                    let least = if crosses_tiles { self.least_extent(full) } else { LEAST_EXTENT_IN_DEEP_NESTS };
                    *extent = rounding.below(*extent, least);
                }
                if extents == before {
                    break;
                }
                match self.problem.instance(&[&self.steps[..], &extents].concat()) {
                    Ok(instance) => smallest = Some(instance),
                    Err(_) => return smallest.filter(|instance| suits(instance, 4.0 * long)),
                }
            }
        }
        smallest.filter(|instance| (self.fits)(instance))
    }

    /// Over two of every tile of which the `full` extent holds as many.
    fn least_extent(&self, full: i64) -> i64 {
        self.tiles.iter().map(|tile| 2 * tile + 1).filter(|&extent| extent <= full).fold(LEAST_EXTENT, i64::max)
    }
}

impl Rounding {
    /// The next smaller extent that is at least `least`, or `extent` itself.
    fn below(self, extent: i64, least: i64) -> i64 {
        let is_prime = |n: &i64| (2..=n.isqrt()).all(|divisor| n % divisor != 0);
        match self {
            Self::Prime => ((extent / 3 * 2).max(least)..extent).find(is_prime).unwrap_or(extent),
            Self::Halves if extent / 2 >= least => extent / 2,
            Self::Halves => extent,
        }
    }
}

/// The fewest steps that make two whole passes and part of a third.
fn enough_steps(depth: i64, sweeps_a_step: i64) -> i64 {
    let least = (2 * depth / sweeps_a_step + 1).max(3);
    if least * sweeps_a_step % depth == 0 && sweeps_a_step % depth != 0 { least + 1 } else { least }
}

/// The scalars that only say how often something is repeated, and those that give other bounds or extents.
fn roles(analysis: &Analysis) -> (BTreeSet<Value>, BTreeSet<Value>) {
    let kernel = &analysis.kernel;
    let (mut repeats, mut bounds) = (BTreeSet::new(), BTreeSet::new());
    walk(&kernel.body, &mut |stmt| {
        let Stmt::Loop(looped) = stmt else { return };
        let (End::Before(end) | End::While(end)) = looped.end;
        let facts = &analysis.loops[&looped.index];
        let is_time =
            analysis.chains.iter().filter_map(|chain| chain.time.as_ref()).any(|time| time.index == looped.index);
        let repeats_nests = facts.parent.is_none() && !facts.role.is_independent() && !looped.is_innermost();
        if is_time || repeats_nests { &mut repeats } else { &mut bounds }.extend(kernel.values.leaves([end]));
    });
    // An array with one element for each step does not make the count an extent.
    let grids = kernel.arrays.iter().filter(|array| array.shape.len() > 1 || !array.view.is_empty());
    bounds.extend(kernel.values.leaves(grids.flat_map(|array| array.shape.iter().chain(&array.view)).copied()));
    let steps: BTreeSet<Value> = repeats.difference(&bounds).copied().collect();
    bounds.extend(kernel.values.leaves(kernel.arrays.iter().flat_map(|array| &array.shape).copied()));
    let extents = bounds.difference(&steps).copied().collect();
    (steps, extents)
}

/// The scalars that shape an array whose shape the user gave.
fn held_by_data(problem: &Problem, full: &Instance) -> BTreeSet<Value> {
    let kernel = &full.analysis.kernel;
    let arrays = kernel.argument_arrays().into_iter().zip(&full.inputs.arrays);
    let given = arrays.filter(|(_, input)| {
        matches!(input.source, Source::File(..) | Source::Padded(..)) || problem.has_shape_option(&input.name)
    });
    kernel.values.leaves(given.flat_map(|(id, _)| kernel[id].shape.iter().chain(&kernel[id].view)).copied())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problem::sizes_text;
    use crate::problem::tests::instance_of;

    fn smaller(args: &str, tile: &str) -> String {
        let (problem, full) = instance_of(&format!(
            "// args: {args}
            void f(int n, int steps, int mode, float a[n][n], float b[n][n]) {{
                for (int t = 0; t < steps; t++) {{
                    for (int i = 1; i < n; i++) for (int j = 0; j < n; j++) b[i][j] = a[i - 1][j] + mode;
                    for (int i = 1; i < n; i++) for (int j = 0; j < n; j++) a[i][j] = b[i - 1][j] * 2;
                }}
            }}"
        ));
        let plan = Summary { depth: 8, choices: vec![("tile", tile.to_owned())], ..Summary::default() };
        sizes_text(&instances(&problem, &full, &plan, &|_| true).next().unwrap().sizes())
    }

    #[test]
    fn steps_go_first_and_end_within_a_pass() {
        assert_eq!(smaller("n=1024 steps=100000 mode=5000", "64x256"), "n=1024 steps=9 mode=5000");
        assert_eq!([(1, 1), (8, 1), (6, 3), (4, 8)].map(|(depth, sweeps)| enough_steps(depth, sweeps)), [3, 17, 5, 3]);
    }

    #[test]
    fn a_tile_that_would_swallow_the_smaller_size_shrinks_too() {
        let (problem, full) =
            instance_of("// args: n=4000\nvoid f(int n, float a[n]) { for (int i = 0; i < n; i++) a[i] += 1; }");
        let small = problem.instance(&[("n".to_owned(), 1000)]).unwrap();
        let settings = Settings { tile: Some(vec![64]), strip: Some(2000), ..Settings::default() };
        let scaled = with_tiles_to_scale(settings, &full, &small);
        assert_eq!((scaled.tile, scaled.strip), (Some(vec![64]), Some(500)));
    }

    #[test]
    fn a_solver_is_not_taken_to_stop_after_one_trip() {
        let (problem, full) = instance_of(
            "// args: n=100000000 limit=500
            void f(int n, int limit, float a[n]) {
                for (int t = 0; t < limit && a[0] < 1e9f; t++) for (int i = 0; i < n; i++) a[i] += 1;
            }",
        );
        assert!(plain_seconds(&full) > LONG_SECONDS);
        let small = instances(&problem, &full, &Summary::default(), &|_| true).next().unwrap();
        assert!(plain_seconds(&small) < LONG_SECONDS / 2.0);
    }

    #[test]
    fn extents_shrink_to_primes_that_still_cross_two_tiles() {
        assert_eq!(smaller("n=65536 steps=100 mode=5000", "64x256"), "n=8641 steps=9 mode=5000");
        assert_eq!(smaller("n=65536 steps=100 mode=5000", "64x8192"), "n=16411 steps=9 mode=5000");
    }
}
