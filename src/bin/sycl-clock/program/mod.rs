//! Runs the program that is profiled, as if the command were not there.

pub mod control;
pub mod launch;
mod signals;
pub mod witness;
