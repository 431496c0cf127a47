//! Loopmill's plans and their legality (internal).
