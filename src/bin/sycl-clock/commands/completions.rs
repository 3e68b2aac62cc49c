//! `sycl-clock completions` prints a script that completes the command in a shell.

use crate::{args::Command, status::Status};
use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use std::io::{self, Write};

pub fn run(shell: Shell) -> Result<Status> {
    const NAME: &str = "sycl-clock";
    let all = Command::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command =
        clap::Command::new(NAME).version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, NAME, &mut script);
    // For bash, clap_complete 4.6 spells the hyphen of our name in two ways, which never match.
    let script = String::from_utf8(script)?.replace("sycl__subcmd__clock", "sycl__clock");
    io::stdout().write_all(script.as_bytes())?;
    Ok(Status::Success)
}
