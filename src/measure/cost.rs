//! What a loop of calls costs, where that is more than their median shows, and the warnings that say
//! that no such figure is known. The functions here are no part of the API.

use super::{Measurement, Warning};

/// Each of these says that the true time is likely longer than the measured one.
const FLATTERING: [Warning; 4] =
    [Warning::NoWork, Warning::SlowFirstCall, Warning::ImpossibleRate, Warning::UncountedWork];
/// The host's cores count as shared if other processes kept so many busy.
const SHARED_CORES: f64 = 0.5;
/// Then those interrupt some calls, so a mean is the work's own only at this many times the median.
const LIFT_ON_SHARED_CORES: f64 = 4.0;

/// Gives a warning that makes the figure too good, if it has one.
pub fn flattery(measurement: &Measurement) -> Option<Warning> {
    FLATTERING.into_iter().find(|warning| measurement.warnings.contains(warning))
}

/// Gives the mean of the calls, if slow ones lift it enough to matter.
pub fn lifted_mean_ns(measurement: &Measurement) -> Option<f64> {
    let Measurement { median_ns, busy_cores, host_cores, .. } = measurement;
    let mean_ns = measurement.calls.filter(|calls| calls.is_lifted)?.mean_ns;
    let is_shared = host_cores.is_some() && busy_cores.is_some_and(|busy| busy >= SHARED_CORES);
    let least_ns = if is_shared { LIFT_ON_SHARED_CORES * median_ns } else { *median_ns };
    (mean_ns > least_ns).then_some(mean_ns)
}
