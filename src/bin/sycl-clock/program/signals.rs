//! The state of signals that a process hands down to the programs that it starts.

use libc::{SIG_DFL, SIG_IGN, c_int, sigset_t};
use std::{
    mem,
    os::unix::process::CommandExt,
    process::Command,
    ptr,
    sync::atomic::{AtomicU64, Ordering},
};

/// The signals that the command's parent has had it ignore. Signal 1 is the lowest bit.
static IGNORED: AtomicU64 = AtomicU64::new(0);

/// Rust ignores SIGPIPE before `main` begins, so this has the loader look earlier still.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = note_ignored;

extern "C" fn note_ignored() {
    for signal in all() {
        // SAFETY: the struct is plain data, and the call only fills it in.
        let handler = unsafe {
            let mut found: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut found);
            found.sa_sigaction
        };
        IGNORED.fetch_or(u64::from(handler == SIG_IGN) << (signal - 1), Ordering::Relaxed);
    }
}

/// Every signal but the two between these ranges, which are the C library's.
pub fn all() -> impl Iterator<Item = c_int> {
    (1..=libc::SIGSYS).chain(libc::SIGRTMIN()..=libc::SIGRTMAX())
}

/// A set of signals.
#[derive(Clone, Copy)]
pub struct Set(sigset_t);

impl Set {
    pub fn of(signals: impl IntoIterator<Item = c_int>) -> Self {
        // SAFETY: a set is plain data, and the calls only change it.
        unsafe {
            let mut set = mem::zeroed();
            libc::sigemptyset(&mut set);
            signals.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
            Self(set)
        }
    }

    /// Makes these the signals that the calling thread blocks, and gives those that it blocked.
    pub fn block(mut self) -> Self {
        let wanted = self.0;
        // SAFETY: both sets are valid.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &wanted, &mut self.0) };
        self
    }

    /// Takes one of these signals, which must be blocked, if any is pending.
    pub fn take_pending(self) -> bool {
        let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the set and the time are valid, and no details are asked for.
        unsafe { libc::sigtimedwait(&self.0, ptr::null_mut(), &at_once) > 0 }
    }
}

/// Has a program start with the state that the command started with, in which it `blocked` these.
pub fn hand_down(command: &mut Command, blocked: Set) {
    let restore = move || {
        for signal in all() {
            let is_ignored = IGNORED.load(Ordering::Relaxed) >> (signal - 1) & 1 == 1;
            // SAFETY: neither of the two runs any code.
            unsafe { libc::signal(signal, if is_ignored { SIG_IGN } else { SIG_DFL }) };
        }
        blocked.block();
        Ok(())
    };
    // SAFETY: the closure allocates nothing, and calls only what a signal's handler may.
    unsafe { command.pre_exec(restore) };
}

/// Sends a signal, which may be a real-time one. The process may have just ended.
pub fn send(process: c_int, signal: c_int) {
    // SAFETY: the call touches no memory.
    unsafe { libc::kill(process, signal) };
}
