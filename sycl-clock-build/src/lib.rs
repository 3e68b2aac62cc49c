//! Compiles SYCL sources with oneAPI DPC++ and links them into a Rust crate, for `sycl-clock`.
//!
//! In `build.rs`:
//!
//! ```no_run
//! sycl_clock_build::Build::new().file("src/kernels.cpp").compile("kernels");
//! ```
//!
//! | Variable | Effect |
//! |---|---|
//! | `SYCL_CLOCK_CXX` | path of the compiler; see [`Toolchain::find`] for the search without it |
//! | `SYCL_CLOCK_TARGETS` | comma-separated device targets; the default is `spir64` |
//! | `SYCL_CLOCK_CUDA_PATH` | the CUDA toolkit for NVIDIA targets, if the compiler misses it |
//! | `SYCL_CLOCK_LINK` | `pinned` (default) records the runtime's absolute paths in the binary; `relocatable` links the ordinary way; `loaded` is for `sycl-clock` itself, and here means `pinned` |

#![forbid(unsafe_code)]

mod build;
mod device_code;
mod elf;
mod error;
mod link;
mod toolchain;

pub use build::Build;
#[doc(hidden)]
pub use device_code::EXPORT_HEADER;
pub use error::Error;
pub use toolchain::Toolchain;
