//! One file for each subcommand, and what several of them share.

mod changes;
pub mod check;
pub mod compare;
pub mod completions;
pub mod control;
pub mod devices;
pub mod inspect;
mod keeping;
mod live;
mod place;
pub mod profile;
mod programs;
mod provenance;
pub mod report;
pub mod run;
mod saved;
mod sweep;
pub mod tune;
mod turns;
mod verdict;
pub mod workload;
