//! Carries the numbers of `s.output` from a worker to the command. They can be too many for JSON, so
//! they go through a file, in which each output is its length, its tolerance and its numbers.

use serde::{Deserialize, Serialize};
use std::{
    fs::{self, OpenOptions},
    io::{self, Write},
    path::PathBuf,
};
use sycl_clock::tune::Output;

/// Asks for the outputs that a benchmark gives on the random input of a seed, which is not 0.
#[derive(Clone, Serialize, Deserialize)]
pub struct Wanted {
    pub seed: u64,
    pub file: PathBuf,
}

impl Wanted {
    pub fn write(&self, values: &[f64], tolerance: f64) -> io::Result<()> {
        let mut file = OpenOptions::new().append(true).open(&self.file)?;
        file.write_all(bytemuck::cast_slice(&[values.len() as f64, tolerance]))?;
        file.write_all(bytemuck::cast_slice(values))
    }

    pub fn read(&self) -> io::Result<Vec<Output>> {
        let bytes = fs::read(&self.file)?;
        let mut numbers = bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes);
        let next = || {
            let (length, tolerance) = (numbers.next()?, numbers.next()?);
            Some(Output::new(numbers.by_ref().take(length as usize), tolerance))
        };
        Ok(std::iter::from_fn(next).collect())
    }
}

/// Says how a benchmark's outputs differ from those of the `reference`, if that has any.
pub fn mismatch(own: &[Output], reference: &[Output]) -> Option<String> {
    if own.len() != reference.len() && !reference.is_empty() {
        return Some(format!("it names {} outputs in place of {}", own.len(), reference.len()));
    }
    let differs = |((own, right), place): ((&Output, _), usize)| {
        Some(format!("in output {place}, {}", own.mismatch(right)?))
    };
    own.iter().zip(reference).zip(1..).find_map(differs)
}
