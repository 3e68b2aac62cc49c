//! The options of the commands that take and show profiles.

use super::{
    outputs::{Output, new_file},
    values::{duration, pattern},
};
use clap::{Args, ValueEnum};
use regex::Regex;
use std::{ffi::OsString, path::PathBuf, time::Duration};

#[derive(Args)]
pub struct Profile {
    /// Does nothing, since kernel times are net by default
    #[arg(long)]
    pub exact: bool,
    /// Also read the hardware's counters for one launch of each kernel, and say what bounds it
    #[arg(long)]
    pub counters: bool,
    /// Give net times and counters only to the kernel of this name, or to those that this regular expression matches
    #[arg(long, value_name = "REGEX", value_parser = pattern)]
    pub filter: Option<Regex>,
    /// Also save the profile of all processes as JSON, for compare and report
    #[arg(long, value_name = "FILE", value_parser = new_file)]
    pub save: Option<PathBuf>,
    /// Also write a timeline for Perfetto or Chrome
    #[arg(long, value_name = "FILE", value_parser = new_file)]
    pub trace: Option<PathBuf>,
    /// Also write the JSON of Kokkos Tools' kernel timer
    #[arg(long, value_name = "FILE", value_parser = new_file)]
    pub kokkos_json: Option<PathBuf>,
    /// Also write that timer's binary file, for kp_reader
    #[arg(long, value_name = "FILE", value_parser = new_file)]
    pub kokkos_dat: Option<PathBuf>,
    #[command(flatten)]
    pub rows: Rows,
    #[command(flatten)]
    pub output: Output,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    pub program: Vec<OsString>,
    #[command(flatten)]
    pub when: When,
}

/// What counts.
#[derive(Args)]
#[command(next_help_heading = "What counts")]
pub struct When {
    /// Count only from this long after the program's start, such as 10s
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub delay: Option<Duration>,
    /// Count only for so long; the program goes on
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub duration: Option<Duration>,
    /// Leave out each kernel's first N calls
    #[arg(long, value_name = "N", default_value_t, hide_default_value = true)]
    pub skip_first: u64,
    /// Count only what is submitted within a region of this name; it can be given several times
    #[arg(long = "region", value_name = "NAME")]
    pub regions: Vec<String>,
    /// Count nothing until the program, or `sycl-clock control`, resumes the profile
    #[arg(long)]
    pub paused: bool,
}

/// Which rows a profile's tables have.
#[derive(Args, Clone, Copy)]
pub struct Rows {
    /// Print only a profile's N longest kernels and regions, or all for 0 [default: 20]
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
    /// Give each launch size of a kernel a row of its own
    #[arg(long)]
    pub by_size: bool,
}

#[derive(Args)]
pub struct Control {
    /// What to do
    #[arg(value_enum, ignore_case = true)]
    pub action: Action,
    /// The id of the command or of any process under it; it is needed only if there are several
    pub pid: Option<u32>,
    /// Also save the report's profile as JSON, for compare and report
    #[arg(long, value_name = "FILE", value_parser = new_file)]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    pub rows: Rows,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Action {
    /// Stop counting
    Pause,
    /// Count again
    Resume,
    /// Print the report so far
    Report,
}
