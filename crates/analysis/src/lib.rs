//! Loopmill's dependence analysis and stage graph (internal).
