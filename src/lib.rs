//! Times and benchmarks GPU kernels, on SYCL, CUDA and the host.
//!
//! | To | Use |
//! |---|---|
//! | get a kernel's true time, or compare two | [`Bench`] |
//! | find the fastest of many | [`tune::Tuner`] |
//! | time a stretch of a program | [`GpuClock`], [`timed_regions`] |
//! | get the rate of a loop of launches | [`benchmark_sycl_kernel`], [`benchmark_func`] |
//! | see where a whole program's time goes | [`profile::Profiler`] |
//! | run criterion on device time | `DeviceBencher` |
//! | call your own SYCL kernels | `kernels!`, `kernel_family!`, `sycl::Program` |
//! | see how far the timer is from the truth | [`check`] |
//!
//! All of them take a [`Backend`], and hand it to your closure so that the work reaches the queue
//! that is timed.
//!
//! ```
//! # #[cfg(feature = "sycl")] {
//! use sycl_clock::{Bench, sycl::{DeviceBuffer, Queue}};
//!
//! let queue = Queue::on_default_device()?;
//! let mut x = DeviceBuffer::<f32>::zeroed(&queue, 1 << 20)?;
//! let fill = Bench::quick().bytes(4 << 20).measure(&queue, |_| x.fill(1.0))?;
//! println!("{fill}");
//! # }
//! # sycl_clock::Result::Ok(())
//! ```
//!
//! The [guides] are the manual. Begin with [set-up](guides::setup), [timing](guides::timing) and
//! [your own kernels](guides::kernels).
//!
//! | Item | Needs the feature |
//! |---|---|
//! | the module `sycl`, `kernels!`, `kernel_family!` | `sycl` |
//! | the module `cuda` | `cuda` |
//! | the module `gemm` | `gemm` |
//! | the module `workload` | `workloads` |
//! | `DeviceBencher` | `criterion` |
//! | `f16`, `bf16` | `half` |
//! | copies between matrices and arrays | `ndarray` |
//!
//! All of these features are on by default.

#![deny(unsafe_code)]
#![cfg_attr(docsrs, feature(doc_cfg))]

// The layers, from the lowest up. Each uses only those before it.
// docs/maintainers/architecture.md describes them.
mod base;

mod backend;

#[cfg(any(feature = "sycl", feature = "cuda"))]
#[allow(unsafe_code)]
mod observer;

#[cfg(feature = "cuda")]
#[allow(unsafe_code)]
pub mod cuda;
mod host;
#[cfg(feature = "sycl")]
#[allow(unsafe_code)]
pub mod sycl;

mod timing;

mod measure;

pub mod profile;

#[cfg(any(feature = "gemm", all(feature = "sycl", feature = "workloads")))]
pub mod gemm;
#[cfg(feature = "workloads")]
pub mod workload;

/// The manual, which is the folder `docs` of the source.
#[cfg(all(doc, not(doctest)))]
#[allow(rustdoc::invalid_rust_codeblocks, reason = "a block with no language is not Rust")]
pub mod guides {
    include!(concat!(env!("OUT_DIR"), "/guides.rs"));
}

/// What the command and the Python package need beyond the API. It is no part of the promise.
#[doc(hidden)]
#[allow(missing_docs)]
pub mod private {
    #[cfg(any(feature = "sycl", feature = "cuda"))]
    pub use crate::observer::wheels::{offer_cpu_driver, use_wheels_in};
    #[cfg(feature = "sycl")]
    pub use crate::sycl::{
        device::offer_layer,
        runtime::{only_one as only_one_runtime, prefer as prefer_runtime},
    };
    pub use crate::timing::whereabouts::nearness_of_work;
    #[cfg(feature = "cli")]
    pub use crate::{
        backend::resources::Room,
        base::{build_facts, files, saving, text},
        measure::{
            cost::{flattery, lifted_mean_ns},
            program::of_program,
        },
        observer::{metrics::offer_metrics, names::readable},
    };
}

pub use backend::{
    Backend, Hardware,
    counters::{Bound, Counters},
    health::Conditions,
    resources::{Limiter, Resources},
};
pub use base::{
    error::{Error, Result},
    fault::Fault,
    tolerance::{Mismatch, Tolerance},
    units::Nanos,
};
#[cfg(feature = "half")]
#[doc(no_inline)]
pub use half::{bf16, f16};
pub use host::Host;
#[cfg(feature = "criterion")]
pub use measure::DeviceBencher;
pub use measure::{
    Bench, Cache, CallTimes, Command, Comparison, Measurement, Method, Stop, Verdict, Warning,
    check, results, tune,
};
pub use timing::{
    Benchmark, Calibration, GpuClock, Guard, Lap, Limit, Regions, benchmark_func,
    benchmark_sycl_kernel, timed_regions,
};
