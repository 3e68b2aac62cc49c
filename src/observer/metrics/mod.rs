//! The vendors' *metrics*, which are their named figures from the hardware's counters.
//!
//! A *plan* lists the metrics to read at one launch. An API can need several plans, and so launches.

mod intel;
mod nvidia;
mod values;

use super::record::Api;
use crate::backend::counters::Counters;
pub use values::Values;

pub const NOT_ON_OPENCL: &str =
    "no counters are read, since OpenCL has none. They need a GPU under CUDA or Level Zero";

/// The plans of all APIs, in the form that the observer takes.
pub fn plans() -> Vec<(Api, String)> {
    let text = |names: &[String]| names.iter().flat_map(|name| [name, " "]).collect();
    let of_intel = intel::plans().map(|plan| (Api::LevelZero, text(&plan)));
    [(Api::Cuda, text(&nvidia::plan()))].into_iter().chain(of_intel).collect()
}

/// Gives the counters without their diagnosis, if the launch has a time.
pub fn counters(api: Api, values: &Values) -> Option<Counters> {
    if api == Api::Cuda { nvidia::counters(values) } else { intel::counters(values) }
}

/// Has a program start with Level Zero's metrics, if their libraries are there. Without those, the
/// driver would then not start at all.
#[cfg(feature = "cli")]
pub fn offer_metrics(command: &mut std::process::Command) {
    // SAFETY: They are Intel's own libraries, which its driver would load too.
    let loads = |name: &&str| unsafe { libloading::Library::new(*name) }.is_ok();
    if ["libigdmd.so.1", "libigdml.so.1"].iter().all(loads) {
        command.env("ZET_ENABLE_METRICS", "1");
    }
}
