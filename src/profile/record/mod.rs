//! The running profiler, which gathers the times of a program's kernels and regions.

mod busy_time;
#[cfg(feature = "sycl")]
mod command;
pub mod lane;
mod ledger;
#[cfg(feature = "cli")]
pub mod observed;
mod pauses;
mod placement;
pub mod profiler;
pub mod region;
pub mod settings;
mod shared;
#[cfg(test)]
mod tests;
mod trace;
