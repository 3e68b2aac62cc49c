//! The options of `sycl-clock inspect`.

use super::{
    flags::Flags,
    outputs::{Output, new_file},
    values::pattern,
};
use clap::{Args, value_parser};
use regex::Regex;
use std::path::PathBuf;

#[derive(Args)]
pub struct Inspect {
    /// C++ files, or programs and libraries that DPC++ has built
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The cards, such as b580,pvc [default: this machine's, or else a770,max1550,b580]
    #[arg(long = "card", value_name = "NAME,NAME", value_delimiter = ',')]
    pub cards: Vec<String>,
    /// Only the kernel of this name, or those that this regular expression matches
    #[arg(long, value_name = "REGEX", value_parser = pattern)]
    pub filter: Option<Regex>,
    /// Also show each kernel's code
    #[arg(long)]
    pub asm: bool,
    /// The work-items of a work-group, for the occupancy of kernels that require no size
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = value_parser!(u64).range(1..=1024))]
    pub work_group: u64,
    /// The bytes of a work-group's local accessors, for the occupancy of kernels that have any
    #[arg(long, value_name = "N", default_value_t, hide_default_value = true)]
    pub local_bytes: u64,
    /// The options that a program has the driver compile with, such as -ze-opt-large-register-file
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub driver_options: Option<String>,
    /// Fail if a kernel is worse than in this file: what --save wrote, C++, a program or a library
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Fail if a kernel is worse than in the same C++ files of this git revision
    #[arg(long, value_name = "REF", conflicts_with = "baseline")]
    pub against: Option<String>,
    /// Also save the figures as JSON, for --baseline
    #[arg(long, value_name = "FILE", value_parser = new_file)]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub flags: Flags,
}
