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
        bench::{Bench, mismatch},
        clock::Clock,
        outcome::{Outcome, save},
        queue::Queue,
    };

    /// Readies the process for a library that has yet to start SYCL. `libraries` is the folder in
    /// which pip puts those of Intel's wheels.
    #[pyo3::pyfunction]
    fn prepare(libraries: std::path::PathBuf) {
        sycl_clock::private::use_wheels_in(&libraries);
        sycl_clock::private::offer_cpu_driver();
        #[cfg(feature = "sycl")]
        sycl_clock::private::offer_layer();
    }
}
