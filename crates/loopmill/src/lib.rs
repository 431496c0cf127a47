//! Compiles loop kernels in plain C for CPUs, GPUs and FPGAs, and says which machine wins.
