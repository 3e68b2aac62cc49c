//! The *witness* is a second process of the command, in the same process group. It passes the
//! command's signals on to the program.
//!
//! A process cannot tell whether a signal was sent to it alone or to its whole group, in which case
//! the program has it already. The witness can, since it then has that signal too. It also sees the
//! command stopped or killed, which the command cannot pass on.

use super::signals::{self, Set};
use crate::status::Status;
use anyhow::Result;
use libc::{SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, c_int};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{geteuid, getpgrp},
};
use std::{
    fs,
    io::{self, Write},
    iter,
    os::unix::process::{CommandExt, parent_id},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

/// How often the witness looks whether the command has been stopped.
const LOOK_EVERY: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
/// The signals by which a terminal stops a job.
pub const STOPS: [c_int; 3] = [SIGTSTP, SIGTTIN, SIGTTOU];
/// The variable that names the folder which a killed command leaves behind.
const FOLDER: &str = "SYCL_CLOCK_WITNESS_FOLDER";

pub struct Witness {
    process: Option<Child>,
    program: c_int,
}

impl Witness {
    /// The calling thread must block all signals, since the witness needs to inherit that.
    pub fn start(program: &Child, folder: &Path) -> Self {
        let mut command = Command::new("/proc/self/exe");
        // It has another name, so that a `pkill` for the command does not pass for the group's.
        command.arg0("witness").args(["witness", &program.id().to_string()]).env(FOLDER, folder);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self { process: command.spawn().ok(), program: program.id() as c_int }
    }

    pub fn pass_on(&mut self, signal: c_int) {
        let pipe = self.process.as_mut().and_then(|process| process.stdin.as_mut());
        if pipe.is_none_or(|pipe| pipe.write_all(&[signal as u8]).is_err()) {
            signals::send(self.program, signal);
        }
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        // Waiting would close the pipe, which the witness takes for the command's death.
        self.process.take().map(|mut process| (process.kill(), process.wait()));
    }
}

/// Finds the user's running commands by their witnesses, and gives the id and the folder of each.
/// With a `process`, it gives only those that are it or above it, the nearest first.
pub fn find(process: Option<u32>) -> Vec<(u32, PathBuf)> {
    let (mut system, wanted) = (System::new(), ProcessRefreshKind::nothing().without_tasks());
    let wanted = wanted.with_environ(UpdateKind::Always).with_user(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let of_witness = |witness: &sysinfo::Process| {
        witness.effective_user_id().filter(|user| ***user == geteuid().as_raw())?;
        let mut variables = witness.environ().iter().filter_map(|it| it.to_str()?.split_once('='));
        Some((witness.parent()?.as_u32(), variables.find(|it| it.0 == FOLDER)?.1.into()))
    };
    let commands =
        Vec::<(u32, PathBuf)>::from_iter(system.processes().values().filter_map(of_witness));
    let Some(process) = process else { return commands };
    let line = iter::successors(Some(Pid::from_u32(process)), |id| system.process(*id)?.parent());
    line.filter_map(|id| commands.iter().find(|command| command.0 == id.as_u32()).cloned())
        .collect()
}

fn is_stopped(process: u32) -> bool {
    let facts = fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
    facts.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('T'))
}

/// The witness's own process.
pub fn run(program: c_int) -> Result<Status> {
    let (command, pipe, mut was_stopped) = (parent_id(), io::stdin(), false);
    let deliver = |signal, as_the_groups: Set| {
        if !as_the_groups.take_pending() {
            signals::send(program, signal);
        } else if getpgrp().as_raw_pid() == command as c_int {
            // Alone, the program would lead this group. So one that it has made itself, as `timeout`
            // does, would be the same. Mostly there is none, and this reaches no one.
            signals::send(-program, signal);
        }
    };
    loop {
        if poll(&mut [PollFd::new(&pipe, PollFlags::IN)], Some(&LOOK_EVERY)).unwrap_or(0) == 0 {
            let is_stopped = is_stopped(command);
            if is_stopped && !was_stopped {
                deliver(SIGSTOP, Set::of(STOPS));
            }
            was_stopped = is_stopped;
            continue;
        }
        let mut signal = [0];
        if rustix::io::read(&pipe, &mut signal) != Ok(1) {
            signals::send(program, SIGKILL);
            std::env::var_os(FOLDER).map(fs::remove_dir_all).transpose()?;
            return Ok(Status::Success);
        }
        was_stopped = false;
        deliver(signal[0].into(), Set::of([signal[0].into()]));
    }
}
