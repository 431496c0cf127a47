//! Loopmill's cost model and choice of plans (internal).
