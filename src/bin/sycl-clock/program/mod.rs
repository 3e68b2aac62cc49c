//! Runs a user's program: for `profile` as if the command were not there, and for `tune` and `compare`
//! out of sight.

mod child;
pub mod control;
pub mod launch;
mod signals;
pub mod template;
pub mod whole;
pub mod witness;
