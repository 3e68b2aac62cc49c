//! The native module of the Python package. It hands Python's calls to the crate, and the package's
//! Python files are its only users.
//!
//! Nothing here waits for a device while it holds Python's global lock, because the host tasks of
//! dpnp need that lock to finish.

#![deny(unsafe_code)]

mod bench;
mod clock;
mod error;
mod outcome;
#[allow(unsafe_code, reason = "it takes over the queues of other libraries")]
mod queue;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        bench::Bench,
        clock::Clock,
        outcome::{Outcome, save},
        queue::Queue,
    };

    /// The library that starts SYCL is imported after this module, and before any queue is timed.
    #[pymodule_init]
    fn init(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        #[cfg(feature = "sycl")]
        sycl_clock::sycl::offer_layer();
        Ok(())
    }
}
