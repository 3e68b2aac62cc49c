//! The crate's stopwatch.

use crate::queue::{Either, Held, Queue, Sycl, either};
use pyo3::prelude::*;
use sycl_clock::{GpuClock, Lap, cuda};

/// A stopwatch for one queue.
#[pyclass(frozen, module = "sycl_clock._native")]
pub struct Clock(Held<GpuClock<Sycl>, GpuClock<cuda::Stream>>);

#[pymethods]
impl Clock {
    #[new]
    fn new(py: Python, queue: &Queue) -> PyResult<Self> {
        let clock = queue.0.with(py, |backend| match backend {
            Either::Sycl(queue) => GpuClock::new(queue).map(Either::Sycl),
            Either::Cuda(stream) => GpuClock::new(stream).map(Either::Cuda),
        })?;
        Ok(Self(Held::new(clock)))
    }

    fn close(&self, py: Python) {
        self.0.close(py);
    }

    fn start(&self, py: Python) -> PyResult<()> {
        self.0.with(py, |clock| either!(clock, clock => clock.start()))
    }

    /// Gives the host's and the device's milliseconds, and what was wrong with the timestamps.
    fn stop(&self, py: Python) -> PyResult<(f64, f64, Option<String>)> {
        let Lap { host, device, fault, .. } =
            self.0.with(py, |clock| either!(clock, clock => clock.stop()))?;
        let [host, device] = [host, device].map(|time| time.as_secs_f64() * 1e3);
        Ok((host, device, fault.map(|fault| fault.to_string())))
    }
}
