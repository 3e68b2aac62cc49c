//! The one error type of the crate.

use crate::{Fault, Mismatch};
use std::path::{Path, PathBuf};

/// The result of anything in this crate.
pub type Result<T> = std::result::Result<T, Error>;

type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// Everything that can go wrong.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The SYCL runtime threw an exception.
    #[cfg(feature = "sycl")]
    #[error("SYCL error ({code:?}): {message}")]
    #[non_exhaustive]
    Sycl {
        /// The exception's `sycl::errc`.
        code: super::error_code::ErrorCode,
        /// The exception's text, which for a failed build is the log.
        message: String,
    },
    /// C++ code threw an exception that is not SYCL's.
    #[error("C++ exception: {0}")]
    Exception(String),
    /// A call of the CUDA driver failed.
    #[cfg(feature = "cuda")]
    #[error("CUDA error: {0}")]
    Cuda(#[from] cudarc::driver::DriverError),
    /// A library that is loaded at run time is not installed.
    #[error("{0} is not installed, or not on the loader's path")]
    MissingLibrary(&'static str),
    /// The runtime could not list its devices.
    #[error("cannot list the SYCL devices: {0}")]
    DeviceList(String),
    /// No device is what the selector wants.
    #[error("wanted {wanted}, but found {}", list(.found, .missing))]
    #[non_exhaustive]
    NoDevice {
        /// What was asked for.
        wanted: String,
        /// The devices that there are.
        found: Vec<String>,
        /// Why GPUs that the machine has are not among them.
        missing: Vec<String>,
    },
    /// The device lacks something that the work needs.
    #[error("{device} has no {feature}")]
    #[non_exhaustive]
    Unsupported {
        /// The device's name.
        device: String,
        /// What it lacks.
        feature: String,
    },
    /// Device time was asked of a queue without profiling.
    #[error(
        "this queue has no profiling: make it with Queue::new, or with enable_profiling in C++"
    )]
    NoProfiling,
    /// Nothing gives this error, since an adopted out-of-order queue can always be timed.
    #[error("the queue is out of order")]
    OutOfOrderQueue,
    /// A buffer was used with a queue that cannot reach its memory.
    #[error(
        "the buffer belongs to another context, or to a device that this queue cannot reach: copy \
         it to a buffer of this queue"
    )]
    WrongQueue,
    /// An allocation failed, or is larger than the memory that there is.
    #[error("cannot allocate {bytes} bytes{}", limit.map_or(String::new(), beyond))]
    #[non_exhaustive]
    Allocation {
        /// The number of bytes that were asked for.
        bytes: u128,
        /// The driver's limit on one allocation, if that is the cause.
        limit: Option<u64>,
    },
    /// A launch's range is not valid.
    #[error("bad range: {0}")]
    Range(String),
    /// A kernel was given arguments that it does not take.
    #[error("wrong arguments for `{kernel}`: {mismatch}")]
    #[non_exhaustive]
    Signature {
        /// The kernel's name.
        kernel: String,
        /// How the arguments differ from the kernel's parameters.
        mismatch: String,
    },
    /// An argument or a setting is not valid.
    #[error("{0}")]
    Invalid(String),
    /// A clock was started or read while it was running.
    #[error("the clock is running: stop it first")]
    ClockRunning,
    /// A clock was stopped while it was not running.
    #[error("the clock is not running: start it first")]
    ClockStopped,
    /// A clock was read before its first lap.
    #[error("the clock has no lap yet: start and stop it first")]
    NoLap,
    /// The device's timestamps gave no usable time.
    #[error("no usable device time: {0}")]
    Timestamps(Fault),
    /// A result differs from its reference.
    #[error(transparent)]
    Mismatch(#[from] Mismatch),
    /// Another thread is ending the process, and the runtime is no longer usable.
    #[error("the process is exiting")]
    Exiting,
    /// A file could not be read or written.
    #[error("{}: {cause}", .path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: AnyError,
    },
    /// An error of your own closure. See [`Error::other`].
    #[error(transparent)]
    Other(AnyError),
}

fn list(found: &[String], missing: &[String]) -> String {
    let found = if found.is_empty() {
        "no device at all: install a driver, or unset ONEAPI_DEVICE_SELECTOR".into()
    } else {
        format!("only:\n  {}", found.join("\n  "))
    };
    missing.iter().fold(found, |text, why| text + "\n" + why)
}

fn beyond(limit: u64) -> String {
    format!(
        ": the driver's limit on one allocation is {limit}. Split the buffer, or set \
         UR_L0_ENABLE_RELAXED_ALLOCATION_LIMITS=1 and build kernels for 64-bit addresses"
    )
}

impl Error {
    /// Carries any error or message out of a timed closure.
    pub fn other(error: impl Into<AnyError>) -> Self {
        Self::Other(error.into())
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }

    pub(crate) fn unsupported(device: &str, feature: impl Into<String>) -> Self {
        Self::Unsupported { device: device.to_owned(), feature: feature.into() }
    }

    pub(crate) fn file(path: &Path, cause: impl Into<AnyError>) -> Self {
        Self::File { path: path.to_owned(), cause: cause.into() }
    }
}
