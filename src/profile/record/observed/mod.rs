//! Profiles other processes, from the records that the observer writes in them.

mod counting;
mod kokkos;
mod observation;
mod process;
mod regions;
mod summing;
mod sweep;
mod tally;
#[cfg(test)]
mod tests;
mod window;

pub use observation::{Observation, Taken};
pub use window::Choice;
