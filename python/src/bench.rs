//! Runs the engine on Python functions.

use crate::{
    outcome::Outcome,
    queue::{Queue, call, either},
};
use pyo3::{exceptions::PyValueError, prelude::*};
use std::time::Duration;
use sycl_clock::{Cache, tune::Output};

/// The engine's settings.
#[pyclass(frozen, module = "sycl_clock._native")]
pub struct Bench(sycl_clock::Bench);

#[pymethods]
impl Bench {
    #[new]
    #[pyo3(signature = (
        *, cache, budget_ms=None, precision=None, samples=None, threshold=None, flops=None,
        bytes=None, counters=false
    ))]
    #[expect(clippy::too_many_arguments, reason = "Python passes them by name")]
    fn new(
        cache: &str,
        budget_ms: Option<f64>,
        precision: Option<f64>,
        samples: Option<f64>,
        threshold: Option<f64>,
        flops: Option<f64>,
        bytes: Option<f64>,
        counters: bool,
    ) -> PyResult<Self> {
        use sycl_clock::Bench as B;
        let cache: Cache = serde_json::from_value(cache.into())
            .map_err(|error| PyValueError::new_err(format!("bad cache: {error}")))?;
        let mut bench = B::new().cache(cache).counters(counters);
        bench = budget_ms.map(budget).transpose()?.into_iter().fold(bench, B::budget);
        bench = precision.into_iter().fold(bench, B::precision);
        bench = threshold.into_iter().fold(bench, B::threshold);
        bench = count("samples", samples)?.into_iter().fold(bench, |b, n| b.samples(n as usize));
        bench = count("flops", flops)?.into_iter().fold(bench, B::flops);
        Ok(Self(count("bytes", bytes)?.into_iter().fold(bench, B::bytes)))
    }

    fn measure(
        &self,
        py: Python,
        queue: &Queue,
        name: String,
        work: Py<PyAny>,
        setup: Option<Py<PyAny>>,
    ) -> PyResult<Outcome> {
        let measurement = queue.0.with(py, |backend| {
            either!(backend, backend => match &setup {
                Some(setup) => self.0.measure_with_setup(
                    backend,
                    &mut (),
                    |_, ()| call(setup),
                    |_, ()| call(&work),
                ),
                None => self.0.measure(backend, |_| call(&work)),
            })
        })?;
        Ok(Outcome::of_one(&name, measurement))
    }

    fn compare(
        &self,
        py: Python,
        queue: &Queue,
        names: [String; 2],
        baseline: Py<PyAny>,
        candidate: Py<PyAny>,
    ) -> PyResult<Outcome> {
        let comparison = queue.0.with(py, |backend| {
            either!(backend, backend => {
                self.0.compare(backend, |_| call(&baseline), |_| call(&candidate))
            })
        })?;
        Ok(Outcome::of_two(names, comparison))
    }
}

/// Says how the numbers of a result differ from the `right` ones, if they do.
#[pyfunction]
pub fn mismatch(own: Vec<f64>, right: Vec<f64>, tolerance: f64) -> Option<String> {
    Output::new(own, tolerance).mismatch(&Output::new(right, tolerance))
}

fn budget(ms: f64) -> PyResult<Duration> {
    Duration::try_from_secs_f64(ms / 1e3)
        .map_err(|error| PyValueError::new_err(format!("bad budget of {ms} ms: {error}")))
}

/// Takes a count, which Python programs often write as a float, such as `2e9`.
fn count(name: &str, value: Option<f64>) -> PyResult<Option<u64>> {
    match value {
        Some(value) if !(0.0..u64::MAX as f64).contains(&value) => {
            Err(PyValueError::new_err(format!("{name} must be a count, and is {value}")))
        }
        _ => Ok(value.map(|value| value.round() as u64)),
    }
}
