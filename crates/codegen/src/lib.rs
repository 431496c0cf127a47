//! Loopmill's C and CUDA generators (internal).
