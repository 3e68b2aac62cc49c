//! The *worker* is a child process in which the benchmarks of one file run.

pub mod client;
#[allow(unsafe_code, reason = "it calls the C++ code that the user wrote")]
pub mod library;
pub mod outputs;
mod process;
pub mod protocol;
pub mod server;
