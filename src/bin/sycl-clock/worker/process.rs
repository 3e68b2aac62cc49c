//! A worker's process: its start, its replies and its end.

use super::protocol::{self, Reply, Request};
use crate::{build, status::is_interrupted};
use anyhow::Result;
use regex::bytes::Regex;
use rustix::process::{Pid, Signal, kill_process_group};
use std::{
    env, fs, io,
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    path::Path,
    process::{Child, Command},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

/// A wait for a reply looks for Ctrl-C and for a crash this often, which people see as at once.
const POLL: Duration = Duration::from_millis(20);
/// A worker that has closed its socket is about to exit, so its status is asked for this often.
const EXIT_POLL: Duration = Duration::from_millis(1);
/// One look counts against a time limit as no more than this. If it took longer, the command was
/// suspended, and that is not the benchmark's time.
const LONGEST_LOOK: Duration = Duration::from_millis(200);

/// Why a benchmark gave no figures.
pub enum Halt {
    Skipped(String),
    Failed(String),
    Interrupted,
}

impl From<sycl_clock::Error> for Halt {
    fn from(error: sycl_clock::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(format!("{error:#}"))
    }
}

pub struct Process {
    child: Child,
    socket: UnixStream,
    replies: Receiver<Reply>,
}

impl Process {
    pub fn spawn(library: &Path, device: Option<&str>, reads_counters: bool) -> Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let mut command = Command::new(env::current_exe()?);
        command.arg("worker").arg(library).args(device.map(|name| format!("--device={name}")));
        if reads_counters {
            sycl_clock::private::offer_metrics(&mut command);
        }
        // On an Iris Xe the runtime would batch the commands of a file's own queues, which hides them.
        const IMMEDIATE: &str = "UR_L0_USE_IMMEDIATE_COMMANDLISTS";
        command.env(IMMEDIATE, env::var_os(IMMEDIATE).unwrap_or("1".into()));
        // With these set, the runtime keeps what its JIT builds, which is most of a short run's
        // time. But DPC++ 2025.3 then crashes on a kernel that it links its bf16 library to.
        let has_bf16 =
            Regex::new("__devicelib_Convert[A-Za-z]*BF16")?.is_match(&fs::read(library)?);
        if env::var_os("SYCL_CACHE_PERSISTENT").is_none() && !has_bf16 {
            let folder =
                env::var_os("SYCL_CACHE_DIR").unwrap_or(build::cache::folder()?.join("jit").into());
            command.env("SYCL_CACHE_PERSISTENT", "1").env("SYCL_CACHE_DIR", folder);
        }
        // The worker gets a process group of its own, so that Ctrl-C does not reach it and pass for
        // a crash.
        let child =
            command.stdin(OwnedFd::from(theirs)).stdout(io::stderr()).process_group(0).spawn()?;
        let (incoming, (sender, replies)) = (socket.try_clone()?, mpsc::channel());
        thread::spawn(move || {
            protocol::messages(incoming).try_for_each(|reply| sender.send(reply).ok())
        });
        Ok(Self { child, socket, replies })
    }

    pub fn send(&self, request: &Request) {
        // If the worker has died, the wait for its reply reports how, so this error can be ignored.
        let _ = protocol::send(&self.socket, request);
    }

    /// Waits for the next reply, and takes the time off what is `left`. It gives `None` if that is
    /// used up first.
    pub fn reply(&mut self, left: &mut Duration) -> Result<Option<Reply>, Halt> {
        let mut looked = Instant::now();
        while !is_interrupted() {
            let reply = self.replies.recv_timeout(POLL);
            *left = left.saturating_sub(looked.elapsed().min(LONGEST_LOOK));
            looked = Instant::now();
            match (reply, self.child.try_wait()) {
                (Ok(Reply::Failed(why)), _) => return Err(Halt::Failed(why)),
                (_, Ok(None)) if left.is_zero() => return Ok(None),
                (Ok(reply), _) => return Ok(Some(reply)),
                (_, Ok(Some(status))) => {
                    let exited = status.code().map(|code| format!("it called exit({code})"));
                    return Err(Halt::Failed(exited.unwrap_or(format!("crashed ({status})"))));
                }
                (Err(RecvTimeoutError::Disconnected), _) => thread::sleep(EXIT_POLL),
                (Err(RecvTimeoutError::Timeout), _) => {}
            }
        }
        Err(Halt::Interrupted)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // The worker leads a process group, which holds whatever a benchmark has started.
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
    }
}
