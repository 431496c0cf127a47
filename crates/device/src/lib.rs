//! Loopmill's device catalogue (internal).
