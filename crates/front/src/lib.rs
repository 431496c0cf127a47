//! Loopmill's C front end (internal).
