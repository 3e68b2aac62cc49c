//! Standard kernels that load a device, or stand in for the steps of a simulation.
//!
//! | Name | One call |
//! |---|---|
//! | `MatMulSimple2D` | a matrix product over the last two axes, batched over the others |
//! | `MatMulGeneral` | a tensor contraction over the last [`axes`](Settings::axes) |
//! | `FFT` | a forward transform along the last axis |
//! | `AXPY` | `y += 2 * x` |
//! | `InplaceCompute` | `x = exp(-x)`, or [your own function](Settings::function) |
//! | `GenerateRandomNumber` | the next uniform numbers of a seeded sequence |
//! | `ScatterAdd` | `y[idx[i]] += x[i]`, with random indices that repeat |
//!
//! The exponent is negated because `x = exp(x)` overflows within five calls.
//!
//! Find one in a [`Registry`], prepare it on each queue, and hand those to [`run_count`] or
//! [`run_time`].
//!
//! ```
//! # use std::time::Duration;
//! use sycl_clock::{Bench, workload::{Registry, Settings, run_count, run_time}};
//! # let queue = sycl_clock::Host::new();
//!
//! let settings = Settings::new().shape("8x100".parse()?).complex(true);
//! let mut fft = [Registry::standard().find("fft")?.prepare(&queue, &settings)?];
//! fft[0].verify()?;
//! assert_eq!(run_count(&mut fft, 10)?.calls, [10]);
//! println!("{}", run_time(&mut fft, Duration::from_millis(20))?);
//! println!("{}", Bench::quick().measure(&queue, |_| fft[0].submit())?);
//! # sycl_clock::Result::Ok(())
//! ```

#[cfg(feature = "cuda")]
#[allow(unsafe_code, reason = "it is the CUDA back end's part of the workloads")]
mod cuda;
mod function;
mod host;
mod kernels;
mod reference;
mod registry;
mod run;
mod settings;
mod standard;
#[cfg(feature = "sycl")]
#[allow(unsafe_code, reason = "it is the SYCL back end's part of the workloads")]
mod sycl;
mod task;
#[cfg(test)]
mod tests;

pub use registry::{Prepared, Registry, Workload};
pub use run::{Run, run_count, run_time};
pub use settings::{Precision, Settings, Shape};
pub use standard::Target;
pub use task::Task;
