//! The options of `sycl-clock tune`, and those with which it and `compare` take whole programs.

use super::{
    axis::Axis,
    benchmarks::Benchmarks,
    macros,
    outputs::{Output, new_file},
    values::parameter_name,
};
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub struct Tune {
    /// C++ files that include sycl_clock.hpp, or one library that is built from such
    #[arg(required_unless_present = "program", value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub programs: Programs,
    /// Leave out the candidates for which this is false, such as 'tile * unroll <= 64'
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    pub conditions: Vec<String>,
    /// Leave out the candidates that would spill or not run on this Intel GPU, such as b580
    #[arg(long, value_name = "NAME")]
    pub card: Option<String>,
    #[command(flatten)]
    pub benchmarks: Benchmarks,
    /// Find a winner for each value of these parameters; `name` stands for each benchmark
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',', value_parser = parameter_name)]
    pub for_each: Vec<String>,
    /// Also write the winners as a C++ header
    #[arg(long, value_name = "FILE", value_parser = new_file)]
    pub header: Option<PathBuf>,
    /// Also save the results as JSON, for --resume, compare and report
    #[arg(long, value_name = "FILE", value_parser = new_file)]
    pub save: Option<PathBuf>,
    /// Go on from what the file of --save holds
    #[arg(long, requires = "save")]
    pub resume: bool,
    #[command(flatten)]
    pub output: Output,
}

impl Tune {
    /// Takes the macros that have several values out of the compiler's flags.
    pub fn take_swept_macros(&mut self) -> Result<Vec<Axis>> {
        macros::take_swept(&mut self.benchmarks.flags.defines)
    }
}

#[derive(Args)]
pub struct Programs {
    /// Time the kernels of this shell command, in which {NAME} stands for a parameter's value;
    /// --filter and --exclude then choose kernels
    #[arg(long, value_name = "COMMAND")]
    #[arg(conflicts_with_all = ["files", "defines", "includes", "flags", "quick", "cold", "sustained", "samples"])]
    pub program: Vec<String>,
    /// Build the program with this shell command
    #[arg(long, value_name = "COMMAND", requires = "program", conflicts_with = "files")]
    pub build: Option<String>,
    /// Judge each run by this shell command, whose input is what the program printed
    #[arg(long, value_name = "COMMAND", requires = "program", conflicts_with = "files")]
    pub check: Option<String>,
    /// Count only the kernels that the program submits within a region of this name
    #[arg(long = "region", value_name = "NAME", requires = "program", conflicts_with = "files")]
    pub regions: Vec<String>,
}
