//! Loopmill's build cache, runners and judge (internal).
