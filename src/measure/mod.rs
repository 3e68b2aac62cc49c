//! The *engine*, which samples a closure's device time and reduces the samples to a result.

mod batch;
mod bench;
mod breakdown;
mod caller;
mod calls;
pub mod check;
pub(crate) mod compare;
pub(crate) mod cost;
#[cfg(feature = "criterion")]
mod criterion;
mod floor;
mod gate;
mod job;
mod measurement;
mod pacing;
#[cfg(feature = "cli")]
pub(crate) mod program;
mod ramp;
mod reading;
mod recorded;
pub mod results;
mod rounds;
mod sampler;
mod series;
mod sharing;
mod survey;
mod technique;
#[cfg(test)]
mod tests;
pub mod tune;
mod warning;
mod work;

#[cfg(feature = "criterion")]
pub use self::criterion::DeviceBencher;
pub use bench::Bench;
pub use breakdown::{CallTimes, Command};
pub use compare::{Comparison, Verdict};
pub use measurement::{Cache, Measurement, Method, Stop};
pub use warning::Warning;
