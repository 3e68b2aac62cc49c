//! Takes samples of a closure's device time, with the host's share kept out.
//!
//! A *sample* is one batch of calls, which src/measure/batch.rs describes. The sampler fits the
//! size of each batch, and its gate, to what the one before showed.

use super::{
    batch::{self, Batch, Order},
    caller::Caller,
    floor::Floor,
    gate::Gatekeeper,
    job::Job,
    technique::{self, Reading, Technique},
};
use crate::{
    Backend, Error, Method, Result,
    backend::{Instrument, Lean, watch::MOST_QUEUED},
    base::stats::median,
};
use std::collections::HashMap;

/// A batch aims to take no longer than this, both on the device and to submit.
const BATCH_NS: f64 = 1e6;
/// A batch whose calls each have marks holds no more than this many, since marks are commands too.
const MOST_MARKED_CALLS: u32 = 64;
/// A batch is at most this many times the one before it, in case the first calls were not typical.
const MOST_GROWTH: u32 = 16;
/// After this many batches in a row with bad timestamps, the fault is no accident, and is returned
/// as an error.
const MOST_LOST: u32 = 32;
/// Any command costs about a floor, so a call that takes under this share of one submitted nothing.
const LEAST_WORK: f64 = 0.3;
/// Below this share of its top speed, the device counts as throttled. Boost clocks stay above it.
const THROTTLED: f64 = 0.75;

/// What one batch showed. Its times are for one call.
#[derive(Clone, Debug)]
pub struct Sample {
    pub calls: u32,
    pub times: Reading,
    /// The time of each call. It is empty if they had no marks of their own.
    pub calls_ns: Vec<f64>,
    /// The time that the host spent in the closure.
    pub submit_ns: f64,
    /// The host's time from the call to the end of the wait. It is known only if the batch was one
    /// call that found the device idle, and the gate did not serve as a fixed delay.
    pub host_ns: Option<f64>,
    /// Whether all of the batch was queued before any of it ran.
    pub gated: bool,
    /// Whether the closure put anything on a queue.
    pub saw_work: bool,
    /// How fast the device ran: 1 divided by the pace kernel's time in nanoseconds.
    pub speed: f64,
}

/// How far a sample can be trusted, from the worst to the best.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Standing {
    /// The sample's gate failed by chance, or held by chance for a closure that cannot be gated. Or
    /// it is the mean of calls that turned out to differ widely.
    Stray,
    /// The device ran well below its top speed.
    Throttled,
    Good,
}

/// What happens to the device between samples.
#[derive(Clone, Copy, Default)]
pub struct Regime {
    /// Whether the caches are flushed before each call.
    pub cold: bool,
    /// For how long untimed calls load the device before each sample.
    pub load_ns: f64,
}

pub struct Sampler<'a, B: Backend> {
    pub caller: Caller<'a, B>,
    pub technique: &'static Technique,
    /// Whether each call of a sample has marks of its own.
    pub marks_each_call: bool,
    /// Whether it has been found out which of several queues takes longest.
    knows_longest_queue: bool,
    load_ns: f64,
    /// The sizes of the next batch, and of the load before it.
    batch: u32,
    load: u32,
    gates: Gatekeeper<'a, B>,
    floor: Floor,
    /// The batches lost to bad timestamps.
    pub lost: usize,
    _lean: Lean<B>,
}

impl<'a, B: Backend> Sampler<'a, B> {
    /// Builds the timer's own kernels, which must not happen behind a gate, and drains the device.
    pub fn new(backend: &'a B, job: Job<'a, B>, Regime { cold, load_ns }: Regime) -> Result<Self> {
        backend.prepare()?;
        let (gates, _lean) = (Gatekeeper::new(backend)?, Lean::enter(backend)?);
        let floor = Floor::new(backend)?;
        backend.submit(Instrument::Pace)?;
        if cold {
            backend.submit(Instrument::Flush)?;
        }
        backend.synchronize()?;
        let (caller, technique) =
            (Caller::new(backend, job, cold)?, technique::best_for(backend.stamping()));
        let marks_each_call = technique.marks_each_call;
        Ok(Self {
            caller,
            technique,
            marks_each_call,
            knows_longest_queue: false,
            load_ns,
            batch: 1,
            load: 0,
            gates,
            floor,
            lost: 0,
            _lean,
        })
    }

    pub fn is_sustained(&self) -> bool {
        self.load_ns > 0.0
    }

    /// Decides how far a sample can be trusted. All code that uses samples shares this one rule.
    pub fn standing(&self, sample: &Sample) -> Standing {
        let is_slow = sample.speed < THROTTLED * self.caller.backend.learned().top_speed();
        if sample.gated == self.gates.gave_up()
            || (self.marks_each_call && sample.calls_ns.is_empty())
        {
            Standing::Stray
        } else if is_slow && !self.is_sustained() {
            Standing::Throttled
        } else {
            Standing::Good
        }
    }

    /// Names the method by which a sample was taken.
    pub fn method(&self, sample: &Sample) -> Method {
        match (sample.gated, self.gates.opens()) {
            (true, true) => self.technique.method,
            (true, false) => Method::Delayed,
            (false, _) => Method::Ungated,
        }
    }

    /// Takes a sample of at most `most` calls, and sizes the next from it.
    pub fn sample(&mut self, most: u64) -> Result<Sample> {
        self.sample_with(most, self.marks_each_call)
    }

    /// Takes a sample in which each call has marks of its own.
    pub fn sample_each_call(&mut self) -> Result<Sample> {
        self.sample_with(u64::MAX, true)
    }

    fn sample_with(&mut self, most: u64, marks_each_call: bool) -> Result<Sample> {
        self.find_longest_queue()?;
        let most = if marks_each_call { most.min(MOST_MARKED_CALLS.into()) } else { most };
        let calls = u64::from(self.batch).min(most) as u32;
        let mut order = Order { load: self.load, calls, marks_each_call, marks_commands: false };
        let mut batch = self.run(&mut order)?;
        let shape = &self.caller.shape;
        if batch.gated
            && batch.overheads.has_other_queue
            && !shape.is_stamped()
            && !shape.needs_skeleton()
        {
            // A GPU launches more slowly while another queue waits behind the gate, so too much would
            // be taken off. A batch without calls shows the device's own overheads.
            let mut idle =
                Order { load: 0, calls: 0, marks_each_call: false, marks_commands: false };
            batch.overheads = self.run(&mut idle)?.overheads;
        }

        let (each, read) = (order.calls / batch.work.len() as u32, self.technique.read);
        let readings: Vec<_> =
            batch.work.iter().map(|work| read(&batch.overheads, work, each)).collect();
        let middle = |field: fn(&Reading) -> f64| median(readings.iter().map(field)).max(0.0);
        let (device_ns, floor_ns) = (middle(|one| one.device_ns), middle(|one| one.floor_ns));
        let mut seen = batch.work.iter().flat_map(|work| &work.calls);
        let is_alone = order.calls == 1 && order.load == 0 && self.gates.opens();
        let sample = Sample {
            calls: order.calls,
            times: Reading { device_ns, floor_ns, ..readings[0] },
            calls_ns: readings
                .iter()
                .filter(|_| each == 1)
                .map(|one| one.device_ns.max(0.0))
                .collect(),
            submit_ns: batch.submit_ns / f64::from(order.calls),
            host_ns: is_alone.then_some(batch.host_ns),
            gated: batch.gated,
            saw_work: !self.technique.has_queue
                || seen.any(|call| call.launches > 0)
                || device_ns >= LEAST_WORK * floor_ns,
            speed: batch.speed,
        };
        self.adapt(&sample, batch.own_ns);
        Ok(sample)
    }

    /// Times each command of one call, in the order of the caller's shape, less an empty kernel.
    pub fn time_commands(&mut self) -> Result<Vec<f64>> {
        let marks_commands = !self.caller.shape.is_stamped();
        let batch =
            self.run(&mut Order { load: 0, calls: 1, marks_each_call: true, marks_commands })?;
        let work = &batch.work[0];
        let (empty_ns, commands) = match work.calls.first() {
            Some(call) if marks_commands => (call.marked[0].ns(), &call.marked[1..]),
            Some(call) => (work.stamps.marker_ns as f64, &call.commands[..]),
            None => (0.0, &[][..]),
        };
        Ok(commands.iter().map(|command| (command.ns() - empty_ns).max(0.0)).collect())
    }

    /// Tells the watch which queue has the most to do, where the floor depends on that.
    fn find_longest_queue(&mut self) -> Result<()> {
        let shape = &self.caller.shape;
        let has_several = shape.any(|command| command.queue != shape.0[0].queue);
        if !has_several
            || shape.is_stamped()
            || std::mem::replace(&mut self.knows_longest_queue, true)
        {
            return Ok(());
        }
        let (times, mut queues) = (self.time_commands()?, HashMap::new());
        for (index, (command, ns)) in self.caller.shape.0.iter().zip(times).enumerate() {
            queues.entry(command.queue).or_insert((0.0, index)).0 += ns;
        }
        let longest = queues.into_values().max_by(|a, b| a.0.total_cmp(&b.0));
        longest.map_or(Ok(()), |(_, index)| self.caller.tell(|watch| watch.follow_queue_of(index)))
    }

    /// Runs a batch, and again with one call while its timestamps are bad.
    fn run(&mut self, order: &mut Order) -> Result<Batch> {
        if self.caller.must_wait()? {
            self.gates.give_up();
        }
        let mut lost = 0;
        loop {
            match batch::run(
                &mut self.caller,
                &self.gates,
                &mut self.floor,
                self.technique,
                *order,
            )? {
                Ok(batch) => return Ok(batch),
                Err(fault) if lost == MOST_LOST => return Err(Error::Timestamps(fault)),
                // A batch of one has the fewest timestamps that can be wrong.
                Err(_) => {
                    (lost, self.lost, self.batch, order.calls) = (lost + 1, self.lost + 1, 1, 1)
                }
            }
        }
    }

    /// Sizes the next batch and its gate. The host needed `own_ns` for the timer's own kernels.
    fn adapt(&mut self, sample: &Sample, own_ns: f64) {
        let shape = &self.caller.shape;
        let queueable = MOST_QUEUED as f64 / shape.0.len() as f64;
        // Some drivers make the host wait for a graph's last run before its next.
        let alone = self.caller.is_one_at_a_time() || shape.any(|command| command.is_graph);
        let largest = if alone { 1 } else { self.technique.largest_batch.min(queueable as u32) };
        let call_ns = sample.times.device_ns.max(sample.submit_ns);
        self.batch = match (sample.gated, self.gates.failures) {
            (true, _) => {
                ((BATCH_NS / call_ns) as u32).min(largest).clamp(1, MOST_GROWTH * self.batch)
            }
            (false, 0) => self.batch.div_ceil(2),
            (false, _) => 1,
        };
        self.load = (self.load_ns / call_ns.max(1.0)) as u32;
        let behind_a_gate = f64::from(self.batch).min(queueable);
        self.gates.learn(sample.gated, own_ns, sample.submit_ns * behind_a_gate);
    }
}
