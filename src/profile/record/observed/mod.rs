//! Profiles other processes, from the records that the observer writes in them.

mod kokkos;
mod observation;
mod process;
mod tally;
#[cfg(test)]
mod tests;

pub use observation::Observation;
