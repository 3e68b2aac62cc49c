//! Where a whole program's time goes: named kernels and nested regions, over threads and queues.
//!
//! A *lane* times the kernels of one queue. A *region* is a named stretch of one thread's time.
//!
//! ```
//! # use std::time::Duration;
//! # use sycl_clock::{Host, check::spin};
//! use sycl_clock::profile::{Kind, Profiler};
//!
//! # let queue = Host::new();
//! let profiler = Profiler::start()?;
//! let mut lane = profiler.lane(&queue)?;
//! let solve = lane.region("solve");
//! for _ in 0..10 {
//!     lane.kernel("relax", Kind::ParFor, |queue| spin(queue, Duration::from_micros(100)))?;
//! }
//! drop(solve);
//!
//! let profile = profiler.finish()?; // Prints the report.
//! assert_eq!(profile.summary().kernel_calls, 10);
//! # sycl_clock::Result::Ok(())
//! ```
//!
//! | Variable | Effect |
//! |---|---|
//! | `SYCL_CLOCK_PROFILE` | a comma-separated list of `json`, `trace`, `kokkos-dat`, `kokkos-json` and `quiet`, added to the [`Settings`] |
//! | `SYCL_CLOCK_PROFILE_DIR` | the folder for the files, in place of [`Settings::folder`] |

// From the lowest layer up, the modules are a profile's data, its comparison, its files and text,
// and its recording.
mod model;

#[cfg(feature = "cli")]
mod compare;

mod export;

mod record;

pub use export::format::Format;
pub use model::{
    details::Details,
    idle::{Cause, Gap, Idle},
    process::{HostCosts, Process},
    profile::{Branch, Imbalance, Profile, Spread, Summary},
    row::Row,
    sizes::Size,
    timeline::{Span, Timeline, Track},
    times::{Kind, Times},
};
pub use record::{lane::Lane, profiler::Profiler, region::Region, settings::Settings};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use {
    compare::{Change, Changes, Pair},
    record::observed::{Choice, Observation, Taken},
};
