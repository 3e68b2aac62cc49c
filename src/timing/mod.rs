//! The plain timers, which time whatever they are given as it runs: a stopwatch, regions on several
//! queues, and the rate of a loop.

mod clock;
mod loop_rate;
pub mod whereabouts;

pub use clock::{GpuClock, Lap, Regions, timed_regions};
#[cfg(feature = "workloads")]
pub(crate) use loop_rate::repeat;
pub use loop_rate::{Benchmark, Calibration, Guard, Limit, benchmark_func, benchmark_sycl_kernel};
