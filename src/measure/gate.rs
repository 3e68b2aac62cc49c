//! Holds a queue while the host fills it, so that the device then runs without gaps.
//!
//! A *gate* is a kernel that reads a flag in host memory until the host sets it, or until it
//! reaches its limit. Some devices never see the host's write. There the gate always runs to its
//! limit, and is used as a plain delay.

use crate::{
    Backend, Result,
    backend::{GateFacts, Instrument},
    base::units::nanos,
};
use std::time::Duration;

/// The limit of a gate that opens is at least this, which outlasts an ordinary pause of the host.
const LEAST_LIMIT_NS: f64 = 4e6;
/// No limit is longer, which stays far below any driver's watchdog.
const MOST_LIMIT_NS: f64 = 250e6;
/// A gate that serves as a delay always runs to its limit, so its slack is kept this small.
const DELAY_SLACK_NS: f64 = 200e3;
/// After the gate has failed this many times in a row, the closure is taken to be the cause, and
/// not a chance pause of the host.
const MOST_FAILURES: u32 = 4;
/// A closure that has been gated this often has shown that it can be, and is allowed three times as
/// many failures. A busy machine can stall the host for several batches in a row.
const HOLDS_TO_TRUST: u32 = 8;
const MOST_TRUSTED_FAILURES: u32 = 3 * MOST_FAILURES;
/// A gate this long dwarfs the cost of its launch, so it tells what one read of the flag takes.
const CALIBRATION_NS: f64 = 250e3;
/// It must also last this many times as long as a gate of one read, since a launch costs far more
/// on a queue that takes turns with another.
const CALIBRATION_IN_LAUNCHES: f64 = 4.0;
/// No device reads so fast that it needs more reads than this to calibrate.
const MOST_CALIBRATION_READS: u64 = 1 << 24;
/// The limits of the gates that test whether the device sees the host open one. The second allows
/// for a host that was interrupted during the first.
const TRIAL_LIMITS_NS: [f64; 2] = [16e6, 128e6];
/// The host waits this long before it opens a test gate. By then the gate has read its flag, so a
/// device that would go on reading a stale copy from a cache is found out.
const TRIAL_PAUSE: Duration = Duration::from_millis(1);
/// A gate that opens allows this many times the host's expected time. It ends when it is opened, so
/// a wide margin costs nothing.
const WIDE_MARGIN: f64 = 4.0;
/// A gate that may run to its limit allows only this many times the host's expected time, since all
/// of the margin is then spent waiting.
const NARROW_MARGIN: f64 = 2.0;
/// A test gate has opened if it ends within this share of its limit. One that missed the flag would
/// run for nearly all of it.
const OPENED_WITHIN: f64 = 0.25;
/// So many launches test whether a driver queues only a few, as Linux's i915 does on an Iris Xe. A
/// launch has been blocked if it took this share of the gate's limit.
const MOST_TRIED_LAUNCHES: u32 = 128;
const BLOCKED_FOR: f64 = 0.25;
const MOST_ROOM_TRIALS: u32 = 6;
/// Calibration starts with this few reads, so that its first gate is short even where reads are
/// slow.
const FIRST_CALIBRATION_READS: u64 = 256;
/// Each calibration gate is this many times longer than the last, which takes few steps and does
/// not overshoot by much.
const CALIBRATION_GROWTH: u64 = 4;

/// A closed gate. It opens when dropped, and by itself after its limit in any case.
pub struct Gate<'a, B: Backend> {
    backend: &'a B,
    closed: Option<B::Mark>,
}

impl<B: Backend> Gate<'_, B> {
    /// Opens the gate, and tells whether it had held until now.
    pub fn open(&mut self) -> bool {
        self.closed.take().is_some_and(|gate| self.backend.open_gate(&gate))
    }
}

impl<B: Backend> Drop for Gate<'_, B> {
    fn drop(&mut self) {
        self.open();
    }
}

/// Closes a gate before each batch of one closure, and fits its limit to the host's pace.
pub struct Gatekeeper<'a, B> {
    backend: &'a B,
    facts: GateFacts,
    limit_ns: f64,
    /// No failure raises the limit beyond this.
    ceiling_ns: f64,
    /// The batches in a row whose gate did not hold.
    pub failures: u32,
    /// All batches whose gate held.
    holds: u32,
}

impl<'a, B: Backend> Gatekeeper<'a, B> {
    pub fn new(backend: &'a B) -> Result<Self> {
        Ok(Self {
            backend,
            facts: facts(backend)?,
            limit_ns: LEAST_LIMIT_NS,
            ceiling_ns: MOST_LIMIT_NS,
            failures: 0,
            holds: 0,
        })
    }

    /// Whether the device sees the host open a gate.
    pub fn opens(&self) -> bool {
        self.facts.opens
    }

    /// The launches that fit behind a gate, if those are few.
    pub fn room(&self) -> Option<u32> {
        self.facts.room
    }

    /// Whether the closure has proved impossible to gate.
    pub fn gave_up(&self) -> bool {
        self.failures
            >= if self.holds < HOLDS_TO_TRUST { MOST_FAILURES } else { MOST_TRUSTED_FAILURES }
    }

    /// Stops gating a closure that is known not to fit behind a gate.
    pub fn give_up(&mut self) {
        self.failures = self.failures.max(MOST_TRUSTED_FAILURES);
    }

    /// The limit of the next gate.
    pub fn most_reads(&self) -> u64 {
        self.facts.reads_in(self.limit_ns)
    }

    pub fn close(&self) -> Result<Gate<'a, B>> {
        let gate = self.backend.close_gate(self.most_reads())?;
        Ok(Gate { backend: self.backend, closed: Some(gate) })
    }

    /// Sets the limit of the next gate, given whether the last one `held`. The host needs `own_ns`
    /// to queue the timer's own kernels, and `calls_ns` for the calls of the next batch.
    pub fn learn(&mut self, held: bool, own_ns: f64, calls_ns: f64) {
        self.failures = if held { 0 } else { self.failures + 1 };
        self.holds = self.holds.saturating_add(held.into());
        let limit_ns = match (held, self.opens()) {
            (true, true) => LEAST_LIMIT_NS + WIDE_MARGIN * calls_ns,
            (true, false) => DELAY_SLACK_NS + NARROW_MARGIN * (own_ns + calls_ns),
            // The gate now opens before the calls, so it only has to hold the timer's own kernels.
            (false, false) if self.gave_up() => DELAY_SLACK_NS + NARROW_MARGIN * own_ns,
            // Either the closure waited or the host was slow. A longer limit cures only the latter.
            (false, _) => {
                let needed_ns = self.ceiling_ns.min(NARROW_MARGIN * (own_ns + calls_ns));
                self.limit_ns.max(LEAST_LIMIT_NS).max(needed_ns)
            }
        };
        self.limit_ns = limit_ns.min(MOST_LIMIT_NS);
        if held {
            // A call that blocks until the gate ends always seems to need a longer one.
            self.ceiling_ns = WIDE_MARGIN * self.limit_ns.max(LEAST_LIMIT_NS);
        }
    }
}

/// Finds out how gates behave on this queue, the first time that it is asked.
pub fn facts<B: Backend>(backend: &B) -> Result<GateFacts> {
    if let Some(&known) = backend.learned().gate.get() {
        return Ok(known);
    }
    let mut facts = GateFacts { read_ns: read_ns(backend)?, opens: false, room: None };
    for limit_ns in TRIAL_LIMITS_NS {
        let gate = backend.close_gate(facts.reads_in(limit_ns))?;
        backend.pause(TRIAL_PAUSE);
        let opened = backend.now();
        let held = backend.open_gate(&gate);
        backend.sit_out(&gate)?;
        // A gate that had run out already shows nothing, and one that opens ends almost at once.
        facts.opens = held && nanos(backend.now() - opened) < OPENED_WITHIN * limit_ns;
        if facts.opens {
            break;
        }
    }
    if backend.may_queue_few() {
        facts.room = room(backend, facts)?;
    }
    Ok(*backend.learned().gate.get_or_init(|| facts))
}

/// Launches empty kernels behind a gate, and counts them up to the first that blocks. A pause of the
/// host can look the same, so the count is the larger of two.
fn room<B: Backend>(backend: &B, facts: GateFacts) -> Result<Option<u32>> {
    let mut counts = Vec::new();
    for _ in 0..MOST_ROOM_TRIALS {
        let gate = backend.close_gate(facts.reads_in(TRIAL_LIMITS_NS[0]))?;
        let (mut gate, mut slow_launch) = (Gate { backend, closed: Some(gate) }, None);
        for launches in 0..MOST_TRIED_LAUNCHES {
            let before = backend.now();
            backend.submit(Instrument::Empty)?;
            if nanos(backend.now() - before) > BLOCKED_FOR * TRIAL_LIMITS_NS[0] {
                slow_launch = Some(launches);
                break;
            }
        }
        let held = gate.open();
        backend.finish()?;
        if held && slow_launch.is_none() {
            return Ok(None);
        }
        counts.extend(slow_launch.filter(|_| !held));
        if let [first, second] = counts[..] {
            return Ok(Some(first.max(second)));
        }
    }
    Ok(None)
}

/// Measures how long a gate takes to read its flag once. Not every device has a clock that a kernel
/// can read, so a gate's limit is a count of reads. They are timed here by letting gates run out.
fn read_ns<B: Backend>(backend: &B) -> Result<f64> {
    let time = |reads| {
        let began = backend.now();
        let gate = backend.close_gate(reads)?;
        let waited = backend.sit_out(&gate);
        backend.open_gate(&gate);
        waited.map(|()| nanos(backend.now() - began))
    };
    let enough_ns = CALIBRATION_NS.max(CALIBRATION_IN_LAUNCHES * time(1)?.min(time(1)?));
    let mut reads = FIRST_CALIBRATION_READS;
    loop {
        // Of two runs, the shorter is the one that was not interrupted.
        let ns = time(reads)?.min(time(reads)?);
        if ns >= enough_ns || reads >= MOST_CALIBRATION_READS {
            return Ok(ns.max(1.0) / reads as f64);
        }
        reads *= CALIBRATION_GROWTH;
    }
}
