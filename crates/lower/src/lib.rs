//! Loopmill's scheduled designs (internal).
