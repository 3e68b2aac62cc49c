//! Shares a process's idle time out among its causes, in bounded memory.
//!
//! What the host and the devices did arrives late and out of order. It is held until nothing earlier
//! is expected, and is then gone through in the order of time.

use crate::profile::model::idle::{Cause, MOST_GAPS};
use std::collections::BTreeMap;

/// The changes are gone through each time that so many more have come.
const BATCH: usize = 1 << 16;
/// With more than this held, an unfinished command is no longer waited for. They take 24 MiB.
const MOST_HELD: usize = 1 << 20;
/// A command that has not started this long after the device fell idle is waiting for something
/// that no record shows, such as another process.
const LONGEST_LAUNCH_NS: i64 = 1_000_000;

/// What can be going on. Of several at one time, the first names the cause.
#[derive(Clone, Copy, PartialEq)]
pub enum State {
    /// A command runs that counts.
    Running,
    /// One runs that does not.
    RunningLeftOut,
    Jit,
    Allocating,
    Copying,
    Launching,
    /// One that counts has been submitted, and has not started.
    Queued,
    Waiting,
    /// The window is shut.
    Paused,
}

const STATES: usize = State::Paused as usize + 1;

#[derive(Clone, Copy)]
enum Change {
    Begin(State),
    End(State),
    /// The command of this node starts, which was submitted at this time.
    Start(u32, i64),
    Finish(u32),
    /// A command is submitted that gets no time.
    Untimed,
}

/// A stretch between two commands, which are known by their nodes.
#[derive(Clone, Default)]
pub struct Gap {
    pub start: i64,
    pub nodes: [usize; 2],
    pub ns: BTreeMap<Cause, i64>,
}

impl Gap {
    pub fn length(&self) -> i64 {
        self.ns.values().sum()
    }
}

#[derive(Clone, Default)]
pub struct Sweep {
    held: Vec<(i64, Change)>,
    /// So many changes were still held after the last batch.
    kept: usize,
    /// All before this time has been gone through.
    now: i64,
    /// How many things are in each state.
    counts: [i64; STATES],
    /// The first and the last time at which the driver had work.
    active: Option<[i64; 2]>,
    /// When a command without a time was submitted, until it must have ended.
    untimed_since: Option<i64>,
    /// The idle time since the latest command, and whether there has been one.
    gap: Gap,
    has_run: bool,
    queued_ns: i64,
    /// The shortest comes last.
    pub longest: Vec<Gap>,
    pub idle_ns: BTreeMap<Cause, i64>,
    /// The time that does not count.
    pub left_out_ns: i64,
}

impl Sweep {
    pub fn add(&mut self, state: State, start: i64, end: i64) {
        self.note_work(start, end);
        self.held.extend([(start, Change::Begin(state)), (end.max(start), Change::End(state))]);
    }

    pub fn add_command(&mut self, node: usize, submitted: i64, start: i64, end: i64) {
        self.note_work(submitted, end);
        self.held.extend([
            (submitted.min(start), Change::Begin(State::Queued)),
            (start, Change::Start(node as u32, submitted)),
            (end, Change::Finish(node as u32)),
        ]);
    }

    pub fn add_untimed(&mut self, submitted: i64) {
        self.held.push((submitted, Change::Untimed));
    }

    pub fn set_paused(&mut self, is_paused: bool, at: i64) {
        self.held.push((at, if is_paused { Change::Begin } else { Change::End }(State::Paused)));
    }

    fn note_work(&mut self, start: i64, end: i64) {
        let [first, last] = self.active.unwrap_or([start, end]);
        self.active = Some([first.min(start), last.max(end)]);
    }

    pub fn is_due(&self) -> bool {
        self.held.len() >= self.kept + BATCH
    }

    /// Goes through all but the latest changes. It stops at the first submission of a command that
    /// is `unfinished`, unless too much would then be held.
    pub fn make_room(&mut self, mut unfinished: impl Iterator<Item = i64>) {
        self.held.sort_by_key(|change| change.0);
        let latest = self.held[self.held.len() - BATCH / 2].0;
        match unfinished.find(|&since| since >= self.now).filter(|&since| since < latest) {
            Some(since) if self.held.len() <= MOST_HELD => self.go_to(since),
            given_up => {
                given_up.into_iter().for_each(|since| self.add_untimed(since));
                self.go_to(latest);
            }
        }
        self.kept = self.held.len();
    }

    /// Goes through everything up to the time `end`. A process that `goes_on` is not exiting.
    pub fn finish(&mut self, end: i64, goes_on: bool) {
        self.active = self.active.map(|[first, last]| [first, if goes_on { end } else { last }]);
        self.go_to(end);
        self.pass(end);
        self.close_gap(None);
    }

    fn go_to(&mut self, end: i64) {
        let mut held = std::mem::take(&mut self.held);
        held.sort_by_key(|change| change.0);
        for (at, change) in held.drain(..held.partition_point(|change| change.0 <= end)) {
            self.pass(at);
            self.apply(change);
        }
        self.held = held;
    }

    fn is(&self, state: State) -> bool {
        self.counts[state as usize] > 0
    }

    fn apply(&mut self, change: Change) {
        match change {
            Change::Begin(state) => self.counts[state as usize] += 1,
            Change::End(state) => {
                self.counts[state as usize] -= 1;
                self.untimed_since.take_if(|_| state == State::Waiting);
            }
            Change::Start(node, submitted) => {
                self.close_gap(Some(node as usize));
                self.counts[State::Queued as usize] -= 1;
                self.counts[State::Running as usize] += 1;
                self.untimed_since.take_if(|since| *since < submitted);
            }
            Change::Finish(node) => {
                self.counts[State::Running as usize] -= 1;
                (self.gap.start, self.gap.nodes[0], self.has_run) = (self.now, node as usize, true);
            }
            Change::Untimed => self.untimed_since = Some(self.now),
        }
    }

    /// Gives the time up to `until`, in which nothing changes, to its cause.
    fn pass(&mut self, until: i64) {
        let (from, mut ns) = (self.now, until - self.now);
        self.now = self.now.max(until);
        if ns <= 0 || self.is(State::Running) {
            return;
        }
        if self.is(State::RunningLeftOut) || (self.is(State::Paused) && !self.is(State::Queued)) {
            return self.left_out_ns += ns;
        }
        let cause = match () {
            () if self.untimed_since.is_some() => Cause::Unexplained,
            () if self.is(State::Jit) => Cause::Jit,
            () if self.is(State::Allocating) => Cause::Allocation,
            () if self.is(State::Copying) => Cause::Copies,
            () if self.is(State::Launching) => Cause::Launches,
            () if self.is(State::Queued) => {
                let late = (self.queued_ns + ns - LONGEST_LAUNCH_NS).clamp(0, ns);
                *self.gap.ns.entry(Cause::Unexplained).or_default() += late;
                (self.queued_ns, ns) = (self.queued_ns + ns, ns - late);
                Cause::Launches
            }
            () if self.is(State::Waiting) => Cause::Waits,
            () if self.active.is_some_and(|[first, last]| first <= from && until <= last) => {
                Cause::Program
            }
            () => Cause::StartAndExit,
        };
        *self.gap.ns.entry(cause).or_default() += ns;
    }

    /// Ends the present gap, with the start of the command of a node or with the process.
    fn close_gap(&mut self, next: Option<usize>) {
        let length = self.gap.length();
        let place = self.longest.partition_point(|longer| longer.length() >= length);
        if let Some(next) = next.filter(|_| self.has_run && length > 0 && place < MOST_GAPS) {
            self.gap.nodes[1] = next;
            self.longest.insert(place, self.gap.clone());
            self.longest.truncate(MOST_GAPS);
        }
        for (&cause, ns) in &mut self.gap.ns {
            *self.idle_ns.entry(cause).or_default() += std::mem::take(ns);
        }
        self.queued_ns = 0;
    }
}
