//! What the engine found, in the forms that the Python classes need.

use crate::error::raised;
use pyo3::{exceptions::PyValueError, prelude::*};
use serde_json::json;
use std::{collections::HashSet, path::PathBuf};
use sycl_clock::{
    Comparison, Measurement, Warning,
    results::{Against, Results},
};

/// A measurement or a comparison.
#[pyclass(frozen, module = "sycl_clock._native")]
pub struct Outcome {
    /// Its fields, as JSON.
    #[pyo3(get)]
    json: String,
    /// The text that the crate prints for it.
    #[pyo3(get)]
    text: String,
    /// The text of each warning.
    #[pyo3(get)]
    advice: Vec<String>,
    results: Results,
}

impl Outcome {
    pub fn of_one(name: &str, measurement: Measurement) -> Self {
        let mut fields = json!(measurement);
        fields["name"] = name.into();
        fields["gflops"] = measurement.gflops().into();
        fields["gigabytes_per_second"] = measurement.gigabytes_per_second().into();
        let (text, mut advice) = (measurement.to_string(), advice(&measurement.warnings));
        advice.extend(measurement.unseen.clone());
        let mut results = Results::new();
        results.add(name, measurement);
        Self { json: fields.to_string(), text, advice, results }
    }

    pub fn of_two([first, second]: [String; 2], comparison: Comparison) -> Self {
        let (text, advice) = (comparison.to_string(), advice(&comparison.warnings));
        let mut results = Results::new();
        results.add(first.as_str(), comparison.baseline.clone());
        results.add(second.as_str(), comparison.candidate.clone()).against =
            Some(Against::new(first.as_str().into(), &comparison));
        Self { json: json!(comparison).to_string(), text, advice, results }
    }
}

#[pymethods]
impl Outcome {
    /// Gives each of its measurements by itself.
    fn sides(&self) -> Vec<Self> {
        let records = self.results.results.iter();
        records.map(|record| Self::of_one(&record.id.name, record.measurement.clone())).collect()
    }
}

fn advice(warnings: &[Warning]) -> Vec<String> {
    warnings.iter().map(Warning::to_string).collect()
}

/// Saves outcomes as one file of results.
#[pyfunction]
pub fn save(py: Python, path: PathBuf, outcomes: Vec<Py<Outcome>>) -> PyResult<()> {
    let (mut all, mut names) = (Results::new(), HashSet::new());
    for record in outcomes.iter().flat_map(|outcome| &outcome.get().results.results) {
        if !names.insert(&record.id) {
            return Err(PyValueError::new_err(format!(
                "two results are named `{}`, so a file of them could not be compared: name each",
                record.id
            )));
        }
        all.results.push(record.clone());
    }
    py.detach(|| all.save(path)).map_err(raised)
}
