//! The command line's options. The doc comments of its types and fields are the text of `--help`.

mod axis;
mod benchmarks;
mod flags;
mod inspect;
mod macros;
mod outputs;
mod profiles;
mod tuning;
mod values;

pub use axis::{Axis, MOST_COMBINATIONS, merged};
pub use benchmarks::{Benchmarks, DeviceChoice, Effort};
pub use inspect::Inspect;
pub use outputs::{Format, Output};
pub use profiles::{Action, Control, Profile, Rows};
pub use tuning::{Programs, Tune};
pub use values::value_text;

use anyhow::{Result, ensure};
use clap::{Args, Parser, ValueEnum};
use outputs::new_file;
use std::{
    path::{Path, PathBuf},
    time::Duration,
};
use sycl_clock::{check::DEFAULT_READS, workload::Shape};
use values::{duration, percentage};

/// Times and benchmarks GPU kernels
///
/// Exits with 0 for success, 1 for a regression or a failed check or benchmark, 2 for bad usage or
/// input, and 130 after Ctrl-C.
#[derive(Parser)]
#[command(name = "sycl-clock", version)]
pub enum Command {
    /// Time the benchmarks of SYCL files, or of a library
    Run(Run),
    /// Find the fastest values of the parameters of benchmarks, or of a program
    #[command(mut_arg("budget", |arg| arg.help(TUNING_BUDGET)))]
    #[command(mut_arg("defines", |arg| arg.help(TUNING_MACROS)))]
    #[command(mut_arg("timeout", |arg| arg.help(TUNING_TIMEOUT)))]
    #[command(mut_arg("quick", |arg| arg.hide(true)))]
    #[command(mut_arg("sustained", |arg| arg.hide(true)))]
    Tune(Tune),
    /// Compare two versions of benchmarks or of a program in turns, two saved results, or two saved profiles
    Compare(Compare),
    /// List the SYCL devices, and say which is chosen and why
    Devices(Devices),
    /// Test the timer against kernels of known duration
    Check(Check),
    /// Run a standard workload, or gemm
    Workload(Workload),
    /// Profile any SYCL, CUDA, OpenCL or Level Zero program, unmodified
    ///
    /// The report goes to stderr. The program keeps its input, its output and its exit code.
    Profile(Profile),
    /// Pause or resume a profile that is being taken, or print its report so far
    Control(Control),
    /// Say what kernels need of Intel GPUs, and fail if that has grown; it needs no GPU
    Inspect(Inspect),
    /// Merge and print profiles, Kokkos's too, or saved results
    Report(Report),
    /// Print the folder of the CMake package, for -Dsycl_clock_DIR
    CmakeDir,
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Worker(Worker),
    #[command(hide = true)]
    Witness { program: i32 },
}

impl Command {
    /// Checks what depends on several options at once.
    pub fn check(&self) -> Result<()> {
        let (inputs, saved, output, has_results): (&[PathBuf], Vec<_>, _, _) = match self {
            Self::Run(args) => (&args.files, vec![&args.save], &args.output, !args.list),
            Self::Tune(args) => (&args.files, vec![&args.save, &args.header], &args.output, true),
            Self::Compare(args) => (&args.files, vec![], &args.output, false),
            Self::Devices(args) => (&[], vec![], &args.output, false),
            Self::Check(args) => (&[], vec![], &args.output, false),
            Self::Workload(args) => (&[], vec![&args.save], &args.output, true),
            Self::Profile(args) => {
                let saved = vec![&args.save, &args.trace, &args.kokkos_json, &args.kokkos_dat];
                (&[PathBuf::from(&args.program[0])], saved, &args.output, false)
            }
            Self::Inspect(args) => (&args.files, vec![&args.save], &args.output, false),
            Self::Control(args) => (&[], vec![&args.save], &args.output, false),
            Self::Report(args) => (&args.files, vec![], &args.output, true),
            Self::CmakeDir | Self::Completions { .. } | Self::Worker(_) | Self::Witness { .. } => {
                return Ok(());
            }
        };
        ensure!(has_results || output.format != Format::GoogleBenchmark, ONLY_FOR_RESULTS);
        let outputs: Vec<&Path> =
            saved.into_iter().chain([&output.html]).filter_map(|path| path.as_deref()).collect();
        outputs::check_apart(&inputs.iter().map(PathBuf::as_path).collect::<Vec<_>>(), &outputs)
    }
}

pub const ONLY_FOR_RESULTS: &str = "only the results of benchmarks have Google Benchmark's format";

#[derive(Args)]
pub struct Run {
    /// C++ files that include sycl_clock.hpp, or one library that is built from such
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub benchmarks: Benchmarks,
    /// List the benchmarks and their parameters, and measure none
    #[arg(long, conflicts_with_all = ["save", "baseline"])]
    pub list: bool,
    /// Give the other benchmarks a speed-up and a verdict against this one
    #[arg(long, value_name = "NAME")]
    pub baseline: Option<String>,
    /// Also read the hardware's counters for each kernel, and say what bounds it
    #[arg(long, conflicts_with = "list")]
    pub counters: bool,
    /// Also fail on a warning that makes a figure wrong
    #[arg(long)]
    pub strict: bool,
    /// Also save the results as JSON, for compare and report
    #[arg(long, value_name = "FILE", value_parser = new_file)]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    pub output: Output,
}

const TUNING_BUDGET: &str =
    "The time for the whole run, such as 2m; if it is too short for all, a part is searched";
const TUNING_MACROS: &str = "Define a macro for the compiler, or sweep it, as in TILE=8,16,32";
const TUNING_TIMEOUT: &str =
    "Fail a candidate that takes longer for one measurement [default: 60s]";

#[derive(Args)]
pub struct Compare {
    /// The baseline and then the candidate: C++ files, libraries, or what --save wrote
    #[arg(required_unless_present = "program", value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub programs: Programs,
    /// Take the files or the program for the candidate, and the same in this git revision for the baseline
    #[arg(long, value_name = "REF")]
    pub against: Option<String>,
    /// Also fail on an unclear verdict, a missing benchmark, or a warning that makes a figure wrong
    #[arg(long)]
    pub strict: bool,
    /// By how much the candidate must be slower to fail
    #[arg(long, value_name = "PERCENT", default_value = "5%", value_parser = percentage)]
    pub threshold: f64,
    #[command(flatten)]
    pub benchmarks: Benchmarks,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Devices {
    #[command(flatten)]
    pub choice: DeviceChoice,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Place {
    /// What runs the kernels
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub backend: BackendName,
    #[command(flatten)]
    pub choice: DeviceChoice,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum BackendName {
    #[default]
    Sycl,
    Cuda,
    Host,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub place: Place,
    /// How often the probe reads the clock inside a kernel
    #[arg(long, default_value_t = DEFAULT_READS)]
    pub reads: u32,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Workload {
    /// gemm, MatMulSimple2D, MatMulGeneral, FFT, AXPY, InplaceCompute, GenerateRandomNumber or
    /// ScatterAdd, in any letter case
    pub name: String,
    /// The lengths of the axes; MxNxK for gemm
    #[arg(long, default_value_t)]
    pub shape: Shape,
    /// Make exactly so many calls, and give their total time
    #[arg(long, value_name = "N", conflicts_with_all = ["run_time", "Effort", "save"])]
    pub run_count: Option<u64>,
    /// Repeat for so long, and give the total time
    #[arg(long, value_name = "TIME", value_parser = duration)]
    #[arg(conflicts_with_all = ["Effort", "save"])]
    pub run_time: Option<Duration>,
    /// Use double precision
    #[arg(long)]
    pub double: bool,
    /// Give FFT complex input
    #[arg(long)]
    pub complex: bool,
    /// The axes that MatMulGeneral contracts [default: 2]
    #[arg(long, value_name = "N")]
    pub axes: Option<usize>,
    /// The seed of the random input
    #[arg(long, default_value_t)]
    pub seed: u64,
    #[command(flatten)]
    pub place: Place,
    #[command(flatten)]
    pub effort: Effort,
    /// Also save the time of one call as JSON, for compare and report
    #[arg(long, value_name = "FILE", value_parser = new_file)]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Report {
    /// Profiles, or saved results
    #[arg(required = true)]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub rows: Rows,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Worker {
    pub library: PathBuf,
    #[command(flatten)]
    pub choice: DeviceChoice,
}
