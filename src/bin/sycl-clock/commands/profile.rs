//! `sycl-clock profile` profiles an unmodified program.

use crate::{
    args,
    output::{self, names::ShortNames, say},
    program::launch,
    status::Status,
};
use anyhow::Result;
use std::{
    io,
    process::{Command, ExitStatus},
    sync::Arc,
};
use sycl_clock::{
    private::text::plain_text,
    profile::{Choice, Format, Observation, Taken},
};

const NO_WORK: &str = "sycl-clock: no SYCL work was seen, and none of CUDA, OpenCL or Level Zero, so \
    there is no profile";
const ADVICE: &str = "The program must submit work to a device, and keep the environment that it was \
    started with. OpenCL's loader must be one that takes layers";
/// Each process's timeline holds this many events. A trace of them takes about 60 MB.
const TRACE_EVENTS: usize = 400_000;

pub fn run(args: &args::Profile) -> Result<Status> {
    let mut command = Command::new(&args.program[0]);
    command.args(&args.program[1..]);
    let page_events = args.output.html.as_ref().map(|_| output::timeline::MOST_SPANS);
    let events = args.trace.as_ref().map(|_| TRACE_EVENTS).or(page_events);
    let choice = Choice {
        delay: args.when.delay.unwrap_or_default(),
        duration: args.when.duration,
        is_paused: args.when.paused,
        skip_first: args.when.skip_first,
        regions: args.when.regions.clone(),
        counters: args.counters.then(|| {
            let filter = args.filter.clone();
            let is_chosen = move |name: &str, is_type| {
                filter.as_ref().is_none_or(|it| ShortNames::may_choose(name, is_type, it))
            };
            Arc::new(is_chosen) as _
        }),
    };
    let mut observation = Observation::of(&mut command, events.unwrap_or(0), choice)?;
    let status = launch::run(command, &mut observation)?;
    match report(args, observation.finish(!status.success()), status) {
        Err(error) if status.success() => return Err(error),
        // The program's own failure matters more, and keeps its exit code.
        Err(error) => say(format_args!("error: {error:#}")),
        Ok(()) => {}
    }
    launch::end_as(status)
}

/// Prints the report and writes the files. An output that fails does not stop the others.
fn report(args: &args::Profile, taken: Taken, status: ExitStatus) -> Result<()> {
    let choose = |filter| {
        let names = ShortNames::of(&taken.preview()?.rows());
        anyhow::Ok(ShortNames::choose(&[names], filter))
    };
    let chosen = args.filter.as_ref().map(choose).transpose()?;
    let (profile, notes) =
        taken.profile(&|name| chosen.as_ref().is_none_or(|it| it.contains(name)))?;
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
    let mut document = output::profile::document(&profile, args.rows);
    if args.filter.is_some() && !profile.tree().iter().any(|row| row.details.exact) {
        document.notes.push("the filter chose no kernel, so no time is exact".into());
    }
    document.emit_to(&mut io::stderr(), &args.output)?;
    Ok(saved.into_iter().flatten().collect::<Result<(), _>>()?)
}
