//! Turns the crate's errors into Python's exceptions.

use pyo3::{
    PyErr,
    exceptions::{PyOSError, PyRuntimeError, PyValueError},
};
use sycl_clock::Error;

/// Gives the exception for an error. One that the user's function raised comes back as itself.
pub fn raised(error: Error) -> PyErr {
    match error {
        Error::Other(other) => match other.downcast() {
            Ok(exception) => *exception,
            Err(other) => PyRuntimeError::new_err(other.to_string()),
        },
        Error::Invalid(message) => PyValueError::new_err(message),
        Error::File { .. } => PyOSError::new_err(error.to_string()),
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}
