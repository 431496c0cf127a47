//! Designs for FPGAs.

pub mod functions;
