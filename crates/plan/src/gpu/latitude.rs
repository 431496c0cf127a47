//! What a plan for free sizes may take for granted.

#[derive(Clone, Copy, Debug, Default)]
pub struct Latitude {
    /// Arrays begin on 16 bytes, and rows that are whole packs at the known sizes are so in every call.
    pub is_aligned: bool,
    /// It is the last resort, so nothing that limits the sizes is done only for speed.
    pub is_general: bool,
    /// Of the caller's arrays together, where larger ones have a better plan.
    pub most_bytes: Option<i64>,
}
