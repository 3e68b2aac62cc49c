//! Queues one batch of calls behind a gate, runs it, and reads its timestamps.
//!
//! The host first submits a *gate*, a kernel that holds the queue. Behind it go empty kernels,
//! whose time is the *floor*; the *pace kernel*, whose fixed work shows throttling; and the calls.
//! *Marks* between them record the device's time. The host then opens the gate and waits.

use super::{
    caller::Caller,
    floor::Floor,
    gate::Gatekeeper,
    technique::{Overheads, Stretch, Technique},
};
use crate::{
    Backend, Error, Fault, Result,
    backend::{
        Instrument,
        watch::{Call, MOST_QUEUED, Plan},
    },
    base::units::nanos,
};

/// The floor comes from as many skeletons as there are calls between two marks, up to this many.
const MOST_SKELETONS: u32 = 16;

/// What a batch is to hold.
#[derive(Clone, Copy)]
pub struct Order {
    /// Calls that go ahead of the gate, untimed, to keep the device under load.
    pub load: u32,
    pub calls: u32,
    /// Whether each call has marks of its own.
    pub marks_each_call: bool,
    /// Whether each command has.
    pub marks_commands: bool,
}

/// A batch that has run. Its host times are for all of it.
pub struct Batch {
    pub overheads: Overheads,
    /// The stretches that hold the calls: one for each call, or one for all of them.
    pub work: Vec<Stretch>,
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
}

/// Runs a batch. The inner error is the fault of one that was lost to bad timestamps.
pub fn run<B: Backend>(
    caller: &mut Caller<B>,
    gates: &Gatekeeper<B>,
    floor: &mut Floor,
    technique: &Technique,
    order: Order,
) -> Result<std::result::Result<Batch, Fault>> {
    let (backend, shape) = (caller.backend, &caller.shape);
    let mark = || {
        if !technique.marks_each_call {
            backend.submit(Instrument::Empty)?;
        }
        backend.mark()
    };
    let commands = shape.0.len() * if order.marks_commands { 2 } else { 1 };
    let in_pieces = commands > MOST_QUEUED && !gates.gave_up();
    let plan = Plan {
        is_gated: !gates.gave_up(),
        piece_reads: in_pieces.then(|| gates.most_reads()),
        marks_commands: order.marks_commands,
    };
    let in_a_stretch = if technique.marks_each_call { 1 } else { order.calls };
    let skeletons = u32::from(shape.needs_skeleton()) * in_a_stretch.clamp(1, MOST_SKELETONS);
    // The floor's kernels ask for events in the same proportion as the closure's commands.
    let empties = if skeletons > 0 { 0 } else { technique.floor_kernels };
    let eventless = (f64::from(empties) * shape.share_without_event()).round() as u32;
    let [has_other_queue, has_foreign_queue] =
        [shape.any(|command| command.is_elsewhere), shape.any(|command| command.is_foreign)];
    if in_pieces || skeletons > 0 || order.marks_commands {
        caller.tell(|watch| watch.prepare())?;
    }
    begin(caller, order.load)?;

    let began = backend.now();
    let mut gate = gates.close()?;
    floor.lead(backend)?;
    let mut marks = vec![mark()?];
    (0..skeletons).try_for_each(|_| caller.tell(|watch| watch.replay()))?;
    let waited_ns = floor.submit(backend, empties, eventless)?;
    marks.extend([mark()?, mark()?]);
    backend.submit(Instrument::Pace)?;
    let stretches = if order.marks_each_call { order.calls } else { 1 };
    marks.reserve(stretches as usize + 1);
    let mut held = gates.gave_up() && gate.open();
    let (called, mut submit_ns) = (backend.now(), 0.0);
    marks.push(mark()?);
    if has_foreign_queue {
        // Nothing else keeps such a queue from starting before the mark.
        backend.wait_until(marks.last())?;
    }
    for _ in 0..stretches {
        // The gate of the first piece takes over from the batch's.
        let hand_over = || held |= in_pieces && gate.open();
        submit_ns += caller.call(order.calls / stretches, plan, hand_over)?;
        marks.push(mark()?);
    }
    held |= gate.open();
    let pieces_held = !in_pieces || caller.tell(|watch| watch.open_gate())?;
    let queued = backend.now();
    backend.finish()?;
    let ended = backend.now();

    let read = caller.end_batch().and_then(|mut calls| {
        let loaded = if caller.is_one_at_a_time() { 0 } else { order.load as usize };
        calls.drain(..loaded.min(calls.len()));
        let timed = calls.split_off((skeletons as usize).min(calls.len()));
        read(backend, &marks, [calls, timed], nanos(ended - began) as i64)
    });
    let ([mut floor, mut reference], work, speed) = match read {
        Err(Error::Timestamps(fault)) => return Ok(Err(fault)),
        read => read?,
    };
    floor.ns -= waited_ns;
    if !held {
        // These two may hold the host's delays, which must not be taken off the calls.
        (floor.ns, reference.ns) = (0.0, 0.0);
    }
    let floor_launches = floor.launches(empties);
    Ok(Ok(Batch {
        overheads: Overheads { reference, floor, floor_launches, has_other_queue },
        work,
        gated: held && pieces_held && plan.is_gated,
        speed,
        submit_ns,
        own_ns: nanos(queued - began) - submit_ns,
        host_ns: nanos(ended - called),
    }))
}

/// Sets up a batch. Its `load` is left running if it can be, so that the device does not rest.
fn begin<B: Backend>(caller: &mut Caller<B>, load: u32) -> Result<()> {
    if caller.is_one_at_a_time() {
        (0..load).try_for_each(|_| caller.host_time().map(drop))?;
    }
    caller.set_up()?;
    caller.tell(|watch| watch.begin_batch())?;
    if load > 0 && !caller.is_one_at_a_time() {
        caller.call(load, Plan::default(), || ())?;
    }
    Ok(())
}

/// Gives the stretches of the floor and of the reference, those of the calls, and the speed of the
/// pace kernel. In their order, the marks bound the floor's kernels, an empty stretch for
/// reference, the pace kernel and the calls.
fn read<B: Backend>(
    backend: &B,
    marks: &[B::Mark],
    [skeletons, calls]: [Vec<Call>; 2],
    host_ns: i64,
) -> Result<([Stretch; 2], Vec<Stretch>, f64)> {
    let stretch = |from: usize, to: usize, calls| {
        let stamps = backend.stamps(&marks[from], &marks[to])?;
        let (ns, _) = stamps.span(host_ns).map_err(Error::Timestamps)?;
        Ok::<_, Error>(Stretch { ns: ns as f64, stamps, calls })
    };
    let (reference, last) = (stretch(1, 2, vec![])?, marks.len() - 1);
    if stretch(0, last, vec![])?.ns == 0.0 {
        return Err(Error::Timestamps(Fault::Unresolved));
    }
    // The pace kernel's own timestamps are used where they are known. The gaps around it grow
    // once the work has pushed the runtime out of the caches, and that is not throttling.
    let Stretch { ns, stamps, .. } = stretch(2, 3, vec![])?;
    let pace_ns = stamps.last_command.map_or(ns, |own| own.ns());
    // With a tick added, a coarse clock cannot make the device look faster than it is.
    let speed = 1.0 / (pace_ns + stamps.counter.tick_ns);
    backend.learned().note_speed(speed);

    let (each, mut calls) = (calls.len() / (last - 3), calls.into_iter());
    let work = (3..last).map(|from| stretch(from, from + 1, calls.by_ref().take(each).collect()));
    let work = work.collect::<Result<_>>()?;
    Ok(([stretch(0, 1, skeletons)?, reference], work, speed))
}
