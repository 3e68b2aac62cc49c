//! The `sycl-clock` command.

#![deny(unsafe_code)]

// The modules are listed from the lowest layer up.
mod args;
mod status;

mod text;

mod build;

mod inspect;

mod output;

mod worker;

#[allow(unsafe_code, reason = "a program's signal state can only be set through the C library")]
mod program;

mod commands;

use args::Command;
use clap::Parser;
use commands::{
    check, compare, completions, control, devices, profile, report, run, tune, workload,
};
use status::{Status, is_interrupted};
use std::{
    io::{self, Write},
    process::ExitCode,
};

fn run(command: Command) -> anyhow::Result<Status> {
    command.check()?;
    build::compiler::choose_runtime();
    match command {
        Command::Run(args) => run::run(args),
        Command::Tune(args) => tune::run(args),
        Command::Compare(args) => compare::run(&args),
        Command::Devices(args) => devices::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Workload(args) => workload::run(&args),
        Command::Profile(args) => profile::run(&args),
        Command::Control(args) => control::run(&args),
        Command::Inspect(args) => commands::inspect::run(&args),
        Command::Report(args) => report::run(&args),
        Command::CmakeDir => {
            writeln!(io::stdout(), "{}", build::cmake::package()?.display())?;
            Ok(Status::Success)
        }
        Command::Completions { shell } => completions::run(shell),
        Command::Witness { program } => program::witness::run(program),
        Command::Worker(args) => worker::server::run(&args),
    }
}

fn main() -> ExitCode {
    ExitCode::from(match run(Command::parse()) {
        Ok(status) => status,
        Err(_) if is_interrupted() => Status::Interrupted,
        Err(error) => {
            output::say(format_args!("error: {error:#}"));
            Status::BadInput
        }
    } as u8)
}
