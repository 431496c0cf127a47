//! What a library's plan may take for granted. The sizes of the analysis then only guide it.

use loopmill_analysis::Analysis;
use loopmill_ir::Known;

#[derive(Clone, Debug, Default)]
pub struct Latitude {
    /// The scalars that are the same in every call.
    pub fixed: Known,
    /// Arrays begin on 16 bytes, and rows that are whole packs at the sizes of the analysis are so in every call.
    pub is_aligned: bool,
    /// It is the last resort, so nothing that limits the sizes is done only for speed.
    pub is_general: bool,
}

/// The scalars that proofs and code may rely on. Without a `latitude` those are all.
pub fn certain<'a>(latitude: Option<&'a Latitude>, analysis: &'a Analysis) -> &'a Known {
    latitude.map_or(&analysis.sizes.known, |latitude| &latitude.fixed)
}
