//! Queues one batch of calls behind a gate, runs it, and reads its timestamps and its records.
//!
//! The host first submits a *gate*, a kernel that holds the queue. Behind it go empty kernels,
//! whose time is the *floor*; the *pace kernel*, whose fixed work shows throttling; and the calls.
//! *Marks* between them record the device's time. The host then opens the gate and waits.

use super::{
    caller::Caller,
    floor::Floor,
    gate::Gatekeeper,
    recorded::{Context, Recorded},
    technique::{Overheads, Stretch, Technique},
};
use crate::{
    Backend, Error, Fault, Result,
    backend::{HostTimes, Instrument},
    base::units::nanos,
};

/// With so many empty kernels beside the marks' own, a recorded batch knows their mean to a few
/// nanoseconds.
const RECORDED_EMPTIES: u32 = 8;
/// Where few launches fit behind a gate, one in this many is for the floor.
const ROOM_FOR_AN_EMPTY: u32 = 16;
/// The thread for host tasks answers within this time, unless it is running one.
const LONGEST_WAKE_NS: i64 = 300_000;

/// What a batch is to hold.
#[derive(Clone, Copy, Default)]
pub struct Order {
    /// Calls that go ahead of the gate, untimed, to keep the device under load.
    pub load: u32,
    pub calls: u32,
    /// Whether each call has marks of its own.
    pub marks_each_call: bool,
    /// Whether it is recorded, if it can be.
    pub is_recorded: bool,
    /// Whether it needs the floor's kernels, if it is not recorded.
    pub has_floor: bool,
    /// Whether calls that are not gated wait for the timer's own kernels, so that all their queues
    /// are idle.
    pub starts_idle: bool,
}

/// A batch that has run. Its host times are for all of it.
pub struct Batch {
    pub overheads: Overheads,
    /// The stretches that hold the calls: one for each call, or one for all of them.
    pub work: Vec<Stretch>,
    pub recorded: Option<Recorded>,
    /// Whether no call ran before all of it was queued.
    pub gated: bool,
    /// How fast the device ran: 1 divided by the pace kernel's time in nanoseconds.
    pub speed: f64,
    /// The time that the host spent in the closure.
    pub submit_ns: f64,
    /// The time that it spent on queueing the timer's own kernels.
    pub own_ns: f64,
    /// Its time from the first call to the end of the wait.
    pub host_ns: f64,
    /// The processor time of the calls, and of host tasks until the end of the wait.
    pub host_times: HostTimes,
    /// Whether a host task of another queue ran on after the timed one had finished.
    pub is_outlasted: bool,
}

/// Runs a batch. The inner error is the fault of one that was lost to bad timestamps.
pub fn run<B: Backend>(
    caller: &mut Caller<B>,
    gates: &Gatekeeper<B>,
    floor: &mut Floor,
    technique: &Technique,
    order: Order,
) -> Result<std::result::Result<Batch, Fault>> {
    let backend = caller.backend;
    let mark = || {
        if !technique.marks_each_call {
            backend.submit(Instrument::Empty)?;
        }
        backend.mark()
    };
    if order.calls == 0 {
        caller.begin_idle();
    }
    let is_recorded = order.calls > 0 && caller.begin(order.is_recorded, order.load)?;
    let is_varied = !is_recorded && (order.has_floor || order.is_recorded);
    let empties = match (is_recorded, is_varied) {
        (true, _) => technique.floor_kernels.min(RECORDED_EMPTIES),
        (_, true) => technique.floor_kernels,
        _ => 0,
    };
    let empties = gates.room().map_or(empties, |room| empties.min(room / ROOM_FOR_AN_EMPTY));

    let began = backend.now();
    let mut gate = gates.close()?;
    if is_varied {
        floor.lead(backend)?;
    }
    let mut marks = vec![mark()?];
    let waited_ns = floor.submit(backend, empties, is_varied)?;
    marks.extend([mark()?, mark()?]);
    backend.submit(Instrument::Pace)?;
    let stretches = if order.marks_each_call { order.calls } else { 1 };
    marks.reserve(stretches as usize + 1);
    let mut held = gates.gave_up() && gate.open();
    let host_times = || if is_recorded { backend.host_times() } else { Ok(HostTimes::default()) };
    let (called, mut submit_ns) = (backend.now(), 0.0);
    marks.push(mark()?);
    if order.starts_idle {
        backend.wait_until(marks.last())?;
    }
    let before = host_times()?;
    let mut caller_ns = 0;
    for stretch in 1..=stretches {
        submit_ns += caller.call(order.calls / stretches)?;
        if stretch == stretches {
            caller_ns = host_times()?.caller_ns - before.caller_ns;
        }
        marks.push(mark()?);
    }
    held |= gate.open();
    let (queued, position) = (backend.now(), caller.position());
    backend.finish()?;
    let log = caller.end();
    let finished = backend.now();
    let tasks_ns = if before.tasks_ns == 0 { 0 } else { host_times()?.tasks_ns - before.tasks_ns };
    let is_unordered = backend.is_unordered();
    let is_outlasted = tasks_ns > 0 && !is_unordered && backend.wait_for_tasks()? > LONGEST_WAKE_NS;
    let ended = if is_outlasted { backend.now() } else { finished };

    let read = log.and_then(|log| Ok((log, read(backend, &marks, nanos(ended - began) as i64)?)));
    let (log, ([mut floor, mut reference], work, speed)) = match read {
        Err(Error::Timestamps(fault)) => return Ok(Err(fault)),
        read => read?,
    };
    floor.ns -= waited_ns;
    if !held {
        // These two may hold the host's delays, which must not be taken off the calls.
        (floor.ns, reference.ns) = (0.0, 0.0);
    }
    let gap_ns = if technique.marks_each_call && !is_unordered { reference.ns } else { 0.0 };
    let context = Context {
        calls: &caller.positions,
        queued: position.unwrap_or(0),
        is_unordered,
        gap_ns,
        tick_ns: reference.stamps.counter.tick_ns,
        is_on_host_cores: backend.runs_on_host_cores(),
    };
    let recorded = log.and_then(|log| Recorded::new(&log, &context));
    if is_recorded && recorded.is_none() {
        caller.stop_recording("the driver gives no records of this queue's commands".into());
    }
    Ok(Ok(Batch {
        overheads: Overheads { reference, floor, floor_launches: empties.max(1).into() },
        work,
        recorded,
        gated: held && !gates.gave_up(),
        speed,
        submit_ns,
        own_ns: nanos(queued - began) - submit_ns,
        host_ns: nanos(ended - called),
        host_times: HostTimes { caller_ns, tasks_ns },
        is_outlasted,
    }))
}

/// Gives the stretches of the floor and of the reference, those of the calls, and the speed of the
/// pace kernel. In their order, the marks bound the floor's kernels, an empty stretch for
/// reference, the pace kernel and the calls.
fn read<B: Backend>(
    backend: &B,
    marks: &[B::Mark],
    host_ns: i64,
) -> Result<([Stretch; 2], Vec<Stretch>, f64)> {
    let stretch = |from: usize, to: usize| {
        let stamps = backend.stamps(&marks[from], &marks[to])?;
        let (ns, _) = stamps.span(host_ns).map_err(Error::Timestamps)?;
        Ok::<_, Error>(Stretch { ns: ns as f64, stamps })
    };
    let (reference, last) = (stretch(1, 2)?, marks.len() - 1);
    if stretch(0, last)?.ns == 0.0 {
        return Err(Error::Timestamps(Fault::Unresolved));
    }
    // The pace kernel's own timestamps are used where they are known. The gaps around it grow
    // once the work has pushed the runtime out of the caches, and that is not throttling.
    let Stretch { ns, stamps } = stretch(2, 3)?;
    let pace_ns = stamps.last_command.map_or(ns, |own| own.ns());
    // With a tick added, a coarse clock cannot make the device look faster than it is.
    let speed = 1.0 / (pace_ns + stamps.counter.tick_ns);
    backend.learned().note_speed(speed);
    let work = (3..last).map(|from| stretch(from, from + 1)).collect::<Result<_>>()?;
    Ok(([stretch(0, 1)?, reference], work, speed))
}
