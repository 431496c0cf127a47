//! Loopmill's arrays and data files (internal).
