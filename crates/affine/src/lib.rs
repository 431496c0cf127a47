//! Loopmill's integer reasoning (internal).
