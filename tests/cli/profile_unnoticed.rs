//! A program runs under `sycl-clock profile` as it does alone, however it behaves or ends, and
//! whatever is done to the command.

use crate::{
    Outcome, command,
    observed::{PROGRAM, row, scenario, spin, watch},
    sycl_clock,
};
use std::{
    fs,
    io::{BufRead, BufReader, Lines},
    os::unix::{
        fs::{MetadataExt, PermissionsExt},
        process::{CommandExt, ExitStatusExt},
    },
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
    thread,
    time::Duration,
};

#[test]
fn a_kernel_may_wait_for_a_later_one_or_for_a_static_destructor() {
    assert_eq!(row(&scenario(&["relay"]), "await_later").times.calls, 2);
    let (outcome, profile) = watch(&["--exact"], &[*PROGRAM, "resident"]);
    assert_eq!(
        (&*outcome.exits(0).stdout, row(&profile, "await_destructor").times.calls),
        ("0\n", 1)
    );
}

#[test]
fn an_exit_without_handlers_keeps_every_call_and_says_which_have_no_time() {
    for how in ["_exit", "quick_exit"] {
        let (outcome, profile) = watch(&[], &[*PROGRAM, "ending", how]);
        let (times, said) = (spin(&profile, 1_000_000).times, outcome.exits(3).stderr);
        assert_eq!(times.calls, 100);
        assert_eq!(said.contains("went untimed"), times.untimed_calls > 0, "{said}");
        assert!(said.contains("did not exit in order"), "{said}");
    }
    assert_eq!(spin(&scenario(&["ending", "exec"]), 1_000_000).times.calls, 100);
}

#[test]
fn a_child_that_outlives_the_program_is_counted_so_far_or_named() {
    let script = r#"exec 3< <(sleep 3 | "$0" ending linger 2>/dev/null); read -ru 3"#;
    let (outcome, profile) = watch(&[], &["bash", "-c", script, *PROGRAM]);
    assert_eq!(spin(&profile, 1_000_000).times.calls, 100);
    assert!(outcome.stderr.contains("still ran when the program ended"), "{}", outcome.stderr);
    let late =
        r#"(while [ -d "$SYCL_CLOCK_OBSERVER_FOLDER" ]; do sleep 0.05; done; "$0" memory) &"#;
    let said = sycl_clock(&["profile", "sh", "-c", late, *PROGRAM]).exits(0).stderr;
    assert!(said.contains("is not profiled") && said.contains("outlived the program"), "{said}");
}

#[test]
fn a_program_with_no_descriptor_left_is_counted() {
    let times = spin(&scenario(&["restricted", "descriptors"]), 10_000).times;
    assert_eq!((times.calls, times.untimed_calls), (20, 0));
}

#[test]
fn a_program_that_may_write_only_small_files_runs_and_is_named() {
    let limited = sycl_clock(&["profile", "sh", "-c", r#"ulimit -f 2000; "$0" no-work"#, *PROGRAM]);
    assert!(limited.exits(0).stderr.contains("limit on the size of files"));
}

#[test]
#[ignore = "needs root"]
fn as_root_a_program_that_drops_its_user_id_is_counted_or_named() {
    assert_eq!(spin(&scenario(&["restricted", "user"]), 10_000).times.calls, 20);
    let region = "import ctypes, os; os.setuid(65534); \
                  ctypes.CDLL(os.environ['SYCL_CLOCK_TAP']).sycl_clock_pop_region()";
    let said = sycl_clock(&["profile", "python3", "-c", region]).exits(0).stderr;
    assert!(said.contains("runs as another user"), "{said}");
}

#[test]
fn a_program_that_fails_before_its_first_launch_has_its_end_in_the_message() {
    let said = |script| command(&["profile", "sh", "-c", script]).output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&said("kill -SEGV $$")).contains("SIGSEGV"));
    assert!(String::from_utf8_lossy(&said("exit 127")).contains("status: 127"));
}

/// The observer's path and the folder of its records, with the cache and TMPDIR at these places.
fn places(cache: &Path, temporary: &Path) -> [PathBuf; 2] {
    let script = r#"echo "$SYCL_CLOCK_TAP"; stat -c %a "$SYCL_CLOCK_OBSERVER_FOLDER""#;
    let mut watcher = command(&["profile", "sh", "-c", script]);
    let printed =
        Outcome::of(watcher.env("XDG_CACHE_HOME", cache).env("TMPDIR", temporary)).exits(0);
    Vec::from_iter(printed.stdout.lines().map(PathBuf::from)).try_into().unwrap()
}

#[test]
fn the_observer_and_its_records_lie_where_no_other_user_can_write() {
    let folder = tempfile::tempdir().unwrap();
    let [open, spaced] = ["open", "with space"].map(|name| folder.path().join(name));
    [&open, &spaced].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
    fs::set_permissions(&open, fs::Permissions::from_mode(0o777)).unwrap();
    for unfit in [&open, &spaced, Path::new("/proc/read-only")] {
        let [observer, mode_of_records] = places(unfit, unfit);
        assert!(
            !observer.starts_with(unfit) && mode_of_records == Path::new("700"),
            "{observer:?}"
        );
        assert!(
            observer.ancestors().take(3).all(|step| step.metadata().unwrap().mode() & 0o022 == 0)
        );
        assert!(places(unfit, folder.path())[0].starts_with(folder.path()));
    }
}

#[test]
#[ignore = "needs root"]
fn as_root_folders_that_are_full_or_noexec_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let script = r#"mount -t tmpfs -o noexec none /dev/shm && mount -t tmpfs -o size=4k none "$TMPDIR" &&
        XDG_CACHE_HOME=/proc/read-only exec "$0" profile true"#;
    let mut apart = Command::new("unshare");
    apart.args(["--mount", "sh", "-c", script, env!("CARGO_BIN_EXE_sycl-clock")]);
    let said = Outcome::of(apart.env("TMPDIR", folder.path())).exits(2).stderr;
    assert!(said.contains("noexec") && said.contains("No space left"), "{said}");
}

/// The command in a process group of its own, with a program that prints each signal's name.
struct Listening {
    command: Child,
    lines: Lines<BufReader<ChildStdout>>,
    program: String,
}

impl Listening {
    fn start(first_line: &str) -> Self {
        // Real-time signals are queued, so one that comes twice is seen twice.
        let script = "import os, signal\n\
            wanted = {signal.SIGRTMIN, signal.SIGRTMAX, signal.SIGALRM}\n\
            signal.pthread_sigmask(signal.SIG_BLOCK, wanted)\n\
            print(os.getpid(), os.environ['SYCL_CLOCK_OBSERVER_FOLDER'], flush=True)\n\
            while True: print(signal.Signals(signal.sigwait(wanted)).name, flush=True)";
        let mut command =
            command(&["profile", "python3", "-c", &format!("{first_line}\n{script}")]);
        let mut command = command.process_group(0).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(command.stdout.take().unwrap()).lines();
        Self { program: lines.next().unwrap().unwrap(), command, lines }
    }

    /// `to` is empty for the command, or `-` for its group.
    fn send(&self, signal: &str, to: &str) {
        let line = format!("kill -s {signal} -- {to}{}", self.command.id());
        Outcome::of(Command::new("bash").args(["-c", &line])).exits(0);
    }

    fn heard(&mut self) -> Option<String> {
        self.lines.next().map(Result::unwrap)
    }

    fn is_stopped(&self) -> bool {
        let pid = self.program.split_once(' ').unwrap().0;
        fs::read_to_string(format!("/proc/{pid}/status")).unwrap().contains("State:\tT")
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = (self.command.kill(), self.command.wait());
    }
}

#[track_caller]
fn eventually(holds: impl Fn() -> bool) {
    let pause = || thread::sleep(Duration::from_millis(10));
    assert!((0..6_000).any(|_| holds() || (pause(), false).1), "it did not happen in a minute");
}

#[test]
fn a_signal_to_the_command_or_to_its_group_reaches_the_program_once() {
    let mut leads = Listening::start("import os; os.setpgrp()");
    leads.send("SIGALRM", "-");
    assert_eq!(leads.heard().unwrap(), "SIGALRM");
    let mut listening = Listening::start("");
    for (signal, to) in [("SIGRTMIN", "-"), ("SIGRTMIN", ""), ("SIGALRM", "")] {
        listening.send(signal, to);
        // Signals are passed on in the order of their numbers, so a second one would come first.
        listening.send("SIGRTMAX", "");
        assert_eq!([listening.heard().unwrap(), listening.heard().unwrap()], [signal, "SIGRTMAX"]);
    }
}

#[test]
fn the_program_is_stopped_continued_and_killed_with_the_command() {
    let mut listening = Listening::start("");
    listening.send("STOP", "");
    eventually(|| listening.is_stopped());
    listening.send("CONT", "");
    eventually(|| !listening.is_stopped());
    listening.send("KILL", "");
    assert_eq!(listening.command.wait().unwrap().signal(), Some(9));
    assert_eq!(listening.heard(), None);
    eventually(|| !Path::new(listening.program.split_once(' ').unwrap().1).exists());
}

#[test]
fn the_program_inherits_the_signals_that_the_parent_ignored_or_blocked() {
    let state = |setting: &str, before: &[&str]| {
        let script = format!(
            "import os, sys\nfrom signal import *\n{setting}\nos.execvp(sys.argv[1], sys.argv[1:])"
        );
        let mut parent = Command::new("python3");
        parent.args(["-c", &script]).args(before).args(["grep", "^Sig[BI]", "/proc/self/status"]);
        Outcome::of(parent.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))).exits(0).stdout
    };
    for setting in [
        "signal(SIGPIPE, SIG_DFL)",
        "signal(SIGPIPE, SIG_IGN); signal(SIGHUP, SIG_IGN); signal(SIGCHLD, SIG_IGN)",
        "pthread_sigmask(SIG_BLOCK, {SIGCHLD, SIGTERM})",
    ] {
        assert_eq!(
            state(setting, &[env!("CARGO_BIN_EXE_sycl-clock"), "profile"]),
            state(setting, &[])
        );
    }
}
