//! `sycl-clock control` pauses, resumes or reports a profile that is being taken.

use crate::{args, output, program::control, status::Status};
use anyhow::{Result, ensure};
use sycl_clock::profile::Format;

pub fn run(args: &args::Control) -> Result<Status> {
    let has_files = args.save.is_some() || args.output.html.is_some();
    ensure!(args.action == args::Action::Report || !has_files, "only `report` writes files");
    if let Some(profile) = control::ask(args.action, args.pid)? {
        ensure!(!profile.processes().is_empty(), "the program has given no device any work yet");
        let saved = args.save.as_ref().map(|path| profile.save(path, Format::Json));
        output::profile::document(&profile, args.rows).emit(&args.output)?;
        saved.transpose()?;
    }
    Ok(Status::Success)
}
