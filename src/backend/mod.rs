//! What the timers need of a back end, and what all back ends share.

#[cfg_attr(not(any(feature = "sycl", feature = "cuda")), allow(dead_code))]
pub mod counters;
#[cfg(any(feature = "sycl", feature = "cuda"))]
#[allow(unsafe_code, reason = "it is the part of two back ends that calls the CUDA driver")]
pub mod cuda_events;
pub mod health;
mod instruments;
#[cfg(any(feature = "sycl", feature = "cuda"))]
#[allow(unsafe_code, reason = "it is the part of two back ends that calls NVML")]
pub mod nvml;
pub mod records;
#[cfg_attr(not(any(feature = "sycl", feature = "cuda")), allow(dead_code))]
pub mod resources;
#[cfg(test)]
pub mod scripted;
pub mod stamps;
mod submission;
mod timeline;

pub(crate) use instruments::{
    GateFacts, Instrument, Instruments, KernelClock, Learned, PACE_STEPS, Stamping, flush_bytes,
};
pub(crate) use submission::{HostTimes, Lean, Submission};
pub(crate) use timeline::Timeline;

use crate::Result;
use serde::{Deserialize, Serialize};

/// An in-order stream of work that can be timed: a SYCL `Queue`, a CUDA `Stream`, or the
/// [`Host`](crate::Host).
///
/// On all of them a region's *host time* is its wall time, including the wait for the device but
/// not for earlier work. Its *device time* runs on the device's clock from a marker before its
/// first command to a marker after its last, and is never more than the host time.
///
/// The trait cannot be implemented outside this crate, and the methods that it inherits from the
/// crate's private traits cannot be called there:
///
/// ```compile_fail,E0624
/// fn wait(backend: &impl sycl_clock::Backend) {
///     backend.finish();
/// }
/// ```
#[expect(private_bounds, reason = "that is what keeps their methods out of reach")]
pub trait Backend: Instruments + Submission + Clone + Send + Sync + 'static {
    /// Waits until the whole device is idle, not just this queue.
    fn synchronize(&self) -> Result<()>;

    /// Describes the device, the driver and the toolchain behind this queue.
    fn hardware(&self) -> Hardware;
}

/// What a figure was measured on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[non_exhaustive]
#[display("{device} ({backend}, driver {driver})")]
pub struct Hardware {
    /// The back end's name, such as `SYCL on Level Zero`, `CUDA` or `host`.
    pub backend: String,
    /// The device's model.
    pub device: String,
    /// The driver's version.
    pub driver: String,
    /// The compiler that built the device code, where it is known.
    pub toolchain: String,
}
