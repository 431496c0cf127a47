//! One form for many spellings.
//!
//! In normal form counted loops are counted, short constant loops are unrolled, every access names one array and
//! subscripts it axis by axis, rotating storage is unrolled by its period, a cell that a loop keeps returning to is a
//! variable, a scratch array is declared in the loop whose trips each fill it anew, what the kernel fills an array
//! with is computed in place of loading it where that is cheap, and each access is either proved to be in bounds or
//! checked.

mod bounds;
mod clocks;
mod conjunctions;
mod counters;
mod dead;
mod delays;
mod edit;
mod exits;
mod flags;
mod flattened;
mod forward;
mod free;
mod generated;
mod guards;
mod integers;
mod launches;
mod pointers;
mod private;
mod promote;
mod radii;
mod rotation;
mod rows;
mod swaps;
mod tidy;
mod unroll;
mod views;

use loopmill_affine::Sizes;
use loopmill_ir::{Diagnostic, Kernel, Known, Rewriter, Value};

/// Passes feed each other, but any real kernel settles long before this many rounds.
const MOST_ROUNDS: usize = 48;

/// A kernel in normal form, which holds at these sizes.
#[derive(Clone, Debug)]
pub struct Normal {
    pub kernel: Kernel,
    /// Also has the first extent of every open array.
    pub sizes: Sizes,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Subscripts that come from data are checked as the kernel runs.
    pub checks_data: bool,
    /// What the kernel fills an array with may be computed in place of loading it.
    pub generates: bool,
    /// Loops keep their trips and launches their marks, for an estimate of what another compiler makes of the text.
    pub as_written: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { checks_data: true, generates: true, as_written: false }
    }
}

/// A pass says whether it changed anything.
type Pass = fn(&mut Kernel, &mut Sizes) -> bool;

/// `known` has every scalar of the C, and those lengths of rows and first extents of open arrays that the user gave.
pub fn normalise(kernel: Kernel, mut known: Known, options: Options) -> Result<Normal, Diagnostic> {
    let missing: Vec<_> = kernel.row_lengths.iter().copied().filter(|&leaf| known.get(leaf).is_none()).collect();
    if !missing.is_empty() {
        let mut trial =
            Normal { kernel: kernel.clone(), sizes: Sizes::new(rows::for_trial(&kernel, &known, &missing)) };
        trial.recover_subscripts(options.as_written);
        rows::infer(&kernel, (&trial.kernel, &trial.sizes), &missing, &mut known)?;
    }
    from_sizes(kernel, Sizes::new(known), options)
}

/// The normal form that holds at any sizes which keep its conditions. `known` is as [`normalise`] left it, and only
/// guides it, but for the `fixed` scalars.
pub fn for_any_size(mut kernel: Kernel, known: Known, fixed: &[Value], options: Options) -> Result<Normal, Diagnostic> {
    let (mut sizes, mut constants) = (Sizes::free(known), Rewriter::default());
    for (leaf, value) in sizes.only(|leaf| fixed.contains(&leaf)).iter() {
        sizes.freeze(leaf);
        constants.bind(leaf, kernel.values.constant(value));
    }
    constants.apply(&mut kernel.values, &mut kernel.body);
    for extent in kernel.arrays.iter_mut().flat_map(|array| &mut array.shape) {
        *extent = constants.value(&mut kernel.values, *extent);
    }
    from_sizes(kernel, sizes, options)
}

fn from_sizes(kernel: Kernel, sizes: Sizes, options: Options) -> Result<Normal, Diagnostic> {
    let mut normal = Normal { kernel, sizes };
    rows::share_lengths(&mut normal.kernel, &mut normal.sizes);
    normal.recover_subscripts(options.as_written);
    launches::refuse_sure_faults(&normal.kernel, &normal.sizes.known)?;
    bounds::infer_extents(&normal.kernel, &mut normal.sizes)?;
    launches::close_local_pointers(&mut normal.kernel, &mut normal.sizes)?;
    free::measure_arrays(&mut normal.kernel, &mut normal.sizes);
    let cells: &[Pass] =
        &[generated::constants, private::sink, promote::cells, flags::recover, clocks::tabulate, conjunctions::nest];
    normal.settle(&cells[usize::from(!options.generates)..]);
    let insert_checks = if normal.sizes.is_free() { free::insert_checks } else { bounds::insert_checks };
    insert_checks(&mut normal.kernel, &mut normal.sizes, options.checks_data);
    normal.settle(&[]);
    Ok(normal)
}

impl Normal {
    /// The normal form again, after loops were joined or unrolled. Checks that have become needless go.
    pub fn tidied(mut self) -> Self {
        self.settle(&[]);
        bounds::drop_sure_checks(&mut self.kernel, &self.sizes);
        self.settle(&[]);
        self
    }

    /// Makes loops counted and pointers arrays, and subscripts those axis by axis.
    fn recover_subscripts(&mut self, as_written: bool) {
        let unless_as_written = |pass: Pass| -> Pass { if as_written { |_, _| false } else { pass } };
        if !as_written {
            launches::drop_lone_groups(&mut self.kernel);
        }
        let loops: &[Pass] = &[
            promote::integers,
            integers::widen,
            exits::separate,
            unless_as_written(guards::into_bounds),
            counters::recover,
            rotation::recover,
            delays::recover,
            rotation::unroll,
            unless_as_written(unroll::short_loops),
            swaps::join,
        ];
        self.settle(loops);
        self.settle(&[pointers::resolve]);
        self.settle(&[loops, &[counters::recover_all]].concat());
        self.settle(&[flattened::split_divided]);
        integers::widen_guarded(&mut self.kernel, &mut self.sizes);
        views::choose(&mut self.kernel, &mut self.sizes);
        self.settle(&[flattened::split_whole]);
        views::subscript(&mut self.kernel, &mut self.sizes);
        self.settle(&[]);
        if !as_written && !self.sizes.is_free() && radii::fix(&mut self.kernel, &mut self.sizes) {
            self.settle(&[unroll::short_loops]);
        }
    }

    /// Applies the first of `passes` that has something to do, tidies, and begins again.
    fn settle(&mut self, passes: &[Pass]) {
        let Self { kernel, sizes } = self;
        for _ in 0..MOST_ROUNDS {
            for _ in 0..MOST_ROUNDS {
                if !(tidy::simplify(kernel) | forward::memory(kernel) | dead::remove(kernel)) {
                    break;
                }
            }
            debug_assert_eq!(kernel.verify(), Ok(()), "{kernel}");
            if !passes.iter().any(|pass| pass(kernel, sizes)) {
                break;
            }
        }
    }
}
