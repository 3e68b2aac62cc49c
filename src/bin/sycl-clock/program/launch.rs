//! Starts the program, waits for it, and ends as it did.

use super::{
    child::READ_EVERY,
    control::Listener,
    signals::{self, Set},
    witness::{STOPS, Witness},
};
use anyhow::{Context, Result};
use rustix::process::{self, Resource, Rlimit};
use signal_hook::{
    consts::{FORBIDDEN, SIGCHLD},
    iterator::Signals,
    low_level::emulate_default_handler,
};
use std::{
    os::unix::process::ExitStatusExt,
    process::{Command, ExitStatus},
    thread,
};
use sycl_clock::profile::Observation;

/// These would tell of a fault of the command's own, as most of the forbidden ones do.
const FAULTS: [i32; 4] = [libc::SIGBUS, libc::SIGSTKFLT, libc::SIGSYS, libc::SIGTRAP];

/// Runs the program to its end.
pub fn run(mut command: Command, observation: &mut Observation) -> Result<ExitStatus> {
    // A signal that comes from here on waits until there is a program to pass it to.
    signals::hand_down(&mut command, Set::of(signals::all()).block());
    let is_caught = |signal: &i32| ![FORBIDDEN, &STOPS, &FAULTS].concat().contains(signal);
    let mut caught = Signals::new(signals::all().filter(is_caught))?;
    // Without it the program is profiled all the same, and only `control` fails.
    let listener = Listener::new(observation.folder()).ok();
    let name = command.get_program().display().to_string();
    let mut program = command.spawn().with_context(|| format!("cannot run {name}"))?;
    let mut witness = Witness::start(&program, observation.folder());
    Set::of([]).block();
    loop {
        if let Some(status) = program.try_wait()? {
            return Ok(status);
        }
        caught.pending().filter(|&signal| signal != SIGCHLD).for_each(|it| witness.pass_on(it));
        observation.read();
        let _ = listener.as_ref().map(|listener| listener.serve(observation));
        thread::sleep(READ_EVERY);
    }
}

/// Ends this process as the program ended: with its exit code, or by its signal.
pub fn end_as(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // A core file of the command would overwrite the program's.
        let _ = process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
        let _ = emulate_default_handler(signal);
    }
    // A shell gives a program that a signal ended the code 128 plus its number.
    std::process::exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
}
