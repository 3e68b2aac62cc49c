//! Finds the fastest of many candidates, and says how sure that is.
//!
//! A *look* is a measurement of about a millisecond. Every candidate gets one. In the rounds that
//! follow, a candidate is dropped as soon as it is clearly slower than the leader, so the time goes
//! to the close ones. The winner must then pass a long run, and is measured afresh, since its luck
//! in the race would flatter it.
//!
//! ```
//! # use sycl_clock::{Host, check::spin, tune::Tuner};
//! # use std::time::Duration;
//! # let queue = Host::new();
//! let micros = [40, 80, 10, 20];
//! let tuning = Tuner::new().tune(&queue, &micros, |queue, &us| {
//!     spin(queue, Duration::from_micros(us))
//! })?;
//! assert_eq!(micros[tuning.winner], 10);
//! # sycl_clock::Result::Ok(())
//! ```

mod field;
mod list;
mod output;
mod race;
mod rule;
mod table;
#[cfg(test)]
mod tests;
mod tuner;

pub use field::{Field, Tuning};
pub use output::Output;
pub use tuner::Tuner;
