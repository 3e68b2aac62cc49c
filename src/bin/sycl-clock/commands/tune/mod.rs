//! `sycl-clock tune` finds the fastest parameters for the benchmarks of C++ files, or for a program.

mod attempt;
mod drawing;
mod entries;
mod groups;
mod ledger;
mod ranks;
mod restrictions;
mod space;
mod spills;
mod task;
mod variants;

pub use task::run;
