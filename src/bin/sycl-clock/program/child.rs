//! Runs one of the user's commands to its end, or to a time limit, and says why it failed.

use crate::{
    status::is_interrupted,
    worker::client::{Halt, timed_out},
};
use rustix::process::{Pid, Signal, kill_process_group};
use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
    os::unix::process::CommandExt,
    process::Command,
    thread,
    time::{Duration, Instant},
};

/// The records are read this often. A channel has room for several times what comes in that time.
pub const READ_EVERY: Duration = Duration::from_millis(5);
/// The cause of a failure is looked for in this much of the end of the output.
const TAIL_BYTES: u64 = 64 << 10;
/// A reason quotes no more of it than this.
const MOST_QUOTED: usize = 300;

/// Its output goes to `printed`, or else with its errors. `meanwhile` is called while it runs. All
/// that it has started ends with it.
pub fn run(
    command: &mut Command,
    limit: Duration,
    printed: Option<File>,
    mut meanwhile: impl FnMut(),
) -> Result<(), Halt> {
    let mut said = tempfile::tempfile()?;
    command.stdout(printed.map_or_else(|| said.try_clone(), Ok)?).stderr(said.try_clone()?);
    let (mut child, began) = (command.process_group(0).spawn()?, Instant::now());
    let mut status = None;
    while status.is_none() && !is_interrupted() && began.elapsed() < limit {
        meanwhile();
        thread::sleep(READ_EVERY);
        status = child.try_wait()?;
    }
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    child.wait()?;
    match status {
        _ if is_interrupted() => Err(Halt::Interrupted),
        None => Err(Halt::Failed(timed_out(limit))),
        Some(status) if status.success() => Ok(()),
        Some(status) => {
            let mut tail = Vec::new();
            said.seek(SeekFrom::Start(said.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
            said.read_to_end(&mut tail)?;
            let tail = String::from_utf8_lossy(&tail);
            let mut lines = tail.trim().lines();
            let line = lines.clone().find(|line| line.contains("error")).or(lines.next_back());
            let cause = line.map(|line| format!(": {line:.MOST_QUOTED$}")).unwrap_or_default();
            Err(Halt::Failed(format!("it ended with {status}{cause}")))
        }
    }
}
