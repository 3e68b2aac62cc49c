//! `sycl-clock profile` profiles an unmodified program.

use crate::{
    args,
    output::{self, profile::ShortNames, say},
    program::launch,
    status::Status,
};
use anyhow::Result;
use regex::Regex;
use std::{
    io,
    process::{Command, ExitStatus},
    sync::LazyLock,
};
use sycl_clock::{
    private::text::plain_text,
    profile::{Format, Observation, Row},
};

const NO_WORK: &str = "sycl-clock: no SYCL work was seen, and none of CUDA, OpenCL or Level Zero, so \
    there is no profile";
const ADVICE: &str = "The program must submit work to a device, and keep the environment that it was \
    started with. OpenCL's loader must be one that takes layers";
/// Each process's timeline holds this many calls. A trace of them takes about 20 MB.
const TRACE_EVENTS: usize = 200_000;
/// A page draws no more than this of each process.
const PAGE_EVENTS: usize = 5_000;

pub fn run(args: &args::Profile) -> Result<Status> {
    let mut command = Command::new(&args.program[0]);
    command.args(&args.program[1..]);
    let page_events = args.output.html.as_ref().map(|_| PAGE_EVENTS);
    let events = args.trace.as_ref().map(|_| TRACE_EVENTS).or(page_events);
    let mut observation = Observation::of(&mut command, events.unwrap_or(0))?;
    let status = launch::run(command, &mut observation)?;
    match report(args, observation, status) {
        Err(error) if status.success() => return Err(error),
        // The program's own failure matters more, and keeps its exit code.
        Err(error) => say(format_args!("error: {error:#}")),
        Ok(()) => {}
    }
    launch::end_as(status)
}

/// Whether a filter matches a kernel's whole name, its short one, or the whole one as `c++filt`
/// spells it.
fn matches(filter: &Regex, row: &Row) -> bool {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\((?:(u)nsigned )?(?:(l)ong|int)(?: (l)ong)?\)(-?\d+)").expect("it is valid")
    });
    filter.is_match(&row.name)
        || filter.is_match(&NUMBER.replace_all(&row.name, "$4$1$2$3"))
        || filter.is_match(&ShortNames::of([row].into_iter()).get(&row.name))
}

/// Prints the report and writes the files. An output that fails does not stop the others.
fn report(args: &args::Profile, observation: Observation, status: ExitStatus) -> Result<()> {
    let is_net = |row: &Row| args.filter.as_ref().is_none_or(|filter| matches(filter, row));
    let (profile, notes) = observation.finish(is_net)?;
    notes.iter().for_each(|note| say(format_args!("sycl-clock: {}", plain_text(note))));
    if profile.processes().is_empty() {
        match status.success() {
            true if notes.is_empty() => say(format_args!("{NO_WORK}. {ADVICE}")),
            true => say(NO_WORK),
            false => say(format_args!("{NO_WORK}. The program ended with {status}")),
        }
        return Ok(());
    }
    let files = [
        (&args.save, Format::Json),
        (&args.trace, Format::Trace),
        (&args.kokkos_json, Format::KokkosJson),
        (&args.kokkos_dat, Format::KokkosDat),
    ];
    let saved = files.map(|(path, format)| path.as_ref().map(|path| profile.save(path, format)));
    let mut document = output::profile::document(&profile);
    if args.filter.is_some() && !profile.tree().iter().any(|row| row.details.exact) {
        document.notes.push("the filter chose no kernel, so no time is exact".into());
    }
    document.emit_to(&mut io::stderr(), &args.output)?;
    Ok(saved.into_iter().flatten().collect::<Result<(), _>>()?)
}
