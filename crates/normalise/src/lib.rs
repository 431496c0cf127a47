//! Loopmill's normal form (internal).
