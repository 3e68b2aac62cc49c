//! The SYCL runtime of this process. A build is either linked to one, or loads one when it is first
//! needed.

#[cfg(not(loads_runtime))]
mod linked;
#[cfg(loads_runtime)]
mod loaded;
mod mapped;

#[cfg(not(loads_runtime))]
pub use linked::{load, prefer, release};
#[cfg(loads_runtime)]
pub use loaded::{load, prefer, release};
pub use mapped::only_one;
