//! Circuits: a design as Verilog. Nothing is chosen here.

pub mod units;
