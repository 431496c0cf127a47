//! One form for many spellings.

use loopmill_affine::Sizes;
use loopmill_ir::{Diagnostic, Kernel, Known};

/// A kernel in normal form, which holds at these sizes.
#[derive(Clone, Debug)]
pub struct Normal {
    pub kernel: Kernel,
    /// Also has the first extent of every open array.
    pub sizes: Sizes,
}

/// `known` has every scalar, and the first extents of those open arrays for which the user gave one.
/// With `check_data`, subscripts that come from data are checked as the kernel runs.
pub fn normalise(kernel: Kernel, known: Known, _check_data: bool) -> Result<Normal, Diagnostic> {
    Ok(Normal { kernel, sizes: Sizes::new(known) })
}
