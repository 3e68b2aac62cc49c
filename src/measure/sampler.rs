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
    reading::{self, Way},
    recorded::Call,
    survey::Survey,
    technique::{self, Reading, Technique},
};
use crate::{
    Backend, Error, Method, Result,
    backend::{Instrument, Lean},
    base::stats::median,
};

/// A batch aims to take no longer than this, both on the device and to submit.
pub const BATCH_NS: f64 = 1e6;
/// No more commands than this are queued behind a gate, since a driver blocks the host at about 1,000.
const MOST_QUEUED: usize = 256;
/// Where a driver queues fewer, a batch's commands and the timer's own take this share of the room.
/// Recording can double them.
const ROOM_SHARE: f64 = 0.45;
const OWN_COMMANDS: f64 = 15.0;
/// If the first call is short, the first batch has up to so many calls, within this time.
const FIRST_CALLS: usize = 8;
const FIRST_BATCH_NS: f64 = 250e3;
/// Calls are kept apart once so many batches have needed that. One could be another thread's doing.
const BATCHES_TO_PART: u32 = 2;
/// Another thread's commands are the closure's once so many batches in a row have had some. Until
/// then the batch is run again, since any thread of the program may have submitted by chance.
const BATCHES_TO_ADOPT: u32 = 3;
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
    pub way: Way,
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
    pub survey: Survey,
    /// The batches that the survey still needs.
    surveys_left: u32,
    /// The batches whose calls needed to be kept apart.
    tangled: u32,
    /// The batches in a row that had another thread's commands.
    shared: u32,
    /// Whether a gate would hold the timed queue back beside another.
    is_skewed: bool,
    /// What a launch costs the device, once that has been needed.
    launch_ns: Option<f64>,
    /// The time that a batch aims at.
    pub batch_ns: f64,
    load_ns: f64,
    /// The sizes of the next batch, and of the load before it.
    batch: u32,
    load: u32,
    /// A larger batch may have blocked the host.
    largest: u32,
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
        // The first reading makes a queue.
        backend.host_times()?;
        // Starting Sysman turns the Level Zero loader's tracing off, so it must precede any recording.
        backend.sensors();
        backend.synchronize()?;
        let (caller, technique) =
            (Caller::new(backend, job, cold), technique::best_for(backend.stamping()));
        let marks_each_call = technique.marks_each_call;
        Ok(Self {
            caller,
            technique,
            marks_each_call,
            survey: Survey::default(),
            surveys_left: 1,
            is_skewed: false,
            tangled: 0,
            shared: 0,
            launch_ns: None,
            batch_ns: BATCH_NS,
            load_ns,
            batch: 1,
            load: 0,
            largest: u32::MAX,
            gates,
            floor,
            lost: 0,
            _lean,
        })
    }

    /// The most commands of the closure's that are queued behind one gate.
    fn most_queued(&self) -> usize {
        let fitting = |room| (ROOM_SHARE * f64::from(room) - OWN_COMMANDS).max(1.0) as usize;
        self.gates.room().map_or(MOST_QUEUED, fitting)
    }

    /// Whether only the driver's short queue may have kept the calls from being gated.
    pub fn may_lack_room(&self) -> bool {
        self.gates.room().is_some() && self.gates.gave_up() && self.caller.recorder.is_err()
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
            _ if sample.way == Way::Joined => Method::Recorded,
            _ if sample.way == Way::OnHost => Method::Ungated,
            (true, true) => self.technique.method,
            (true, false) => Method::Delayed,
            (false, _) => Method::Ungated,
        }
    }

    /// Takes a sample of at most `most` calls, and sizes the next from it.
    pub fn sample(&mut self, most: u64) -> Result<Sample> {
        self.sample_with(most, self.marks_each_call)
    }

    /// Makes the first call, as [`Caller::first_call`] does, and sizes the first batch from it.
    pub fn first_call(&mut self) -> Result<[f64; 2]> {
        let (times, kernels) = self.caller.first_call()?;
        if kernels > 0 && !self.caller.is_one_at_a_time() {
            let most = (self.most_queued() / kernels).clamp(1, FIRST_CALLS);
            self.batch = (FIRST_BATCH_NS / times[1]).clamp(1.0, most as f64) as u32;
        }
        // A survey this short would leave a budget of a few batches no room for its samples.
        if times[1] < BATCH_NS && self.caller.recorder.is_ok() && !self.records_all() {
            self.take_batch(u64::MAX, self.marks_each_call)?;
        }
        Ok(times)
    }

    /// Takes a sample of at most `most` calls, in which each has marks of its own.
    pub fn sample_each_call(&mut self, most: u64) -> Result<Sample> {
        self.sample_with(most, true)
    }

    /// Whether every sample is recorded, so that there is no survey.
    pub fn records_all(&self) -> bool {
        let is_needed = self.caller.keeps_apart || self.gates.gave_up();
        self.caller.recorder.as_ref().is_ok_and(|recorder| recorder.is_free() || is_needed)
    }

    /// Makes the next batches, so many of them, a new survey.
    pub fn survey_again(&mut self, batches: u32) {
        self.surveys_left = self.surveys_left.max(batches);
        self.survey.is_stale = batches > 0;
    }

    /// Takes what the survey still needs, and then the sample.
    fn sample_with(&mut self, most: u64, marks_each_call: bool) -> Result<Sample> {
        loop {
            if let Some(sample) = self.take_batch(most, marks_each_call)? {
                return Ok(sample);
            }
        }
    }

    /// Gives `None` for a batch of the survey.
    fn take_batch(&mut self, most: u64, marks_each_call: bool) -> Result<Option<Sample>> {
        let most = if marks_each_call { most.min(MOST_MARKED_CALLS.into()) } else { most };
        // Such a call has two more commands, which matters where few fit.
        let each = self.survey.usual_call().map_or(1, |call| call.count) + 2;
        let fitting =
            self.gates.room().filter(|_| marks_each_call).map(|_| self.most_queued() / each);
        let most = fitting.map_or(most, |fitting| most.min(fitting.max(1) as u64));
        let mut order = Order {
            load: self.load,
            calls: u64::from(self.batch).min(most) as u32,
            marks_each_call,
            is_recorded: self.surveys_left > 0 || self.records_all(),
            has_floor: !self.survey.has_times(),
            starts_idle: self.is_skewed,
        };
        let (batch, way, is_tangled) = loop {
            let batch = self.run(&mut order)?;
            if self.is_in_doubt(&batch) {
                continue;
            }
            let way = Way::of(self.caller.backend, &batch);
            let calls = batch.recorded.iter().flat_map(|recorded| &recorded.calls);
            let is_tangled =
                matches!(way, Way::Tasks | Way::OnHost) || calls.clone().any(Call::has_other_queue);
            self.tangled += u32::from(is_tangled);
            self.caller.keeps_apart |= self.tangled >= BATCHES_TO_PART;
            if order.calls == 1 || !(is_tangled || way == Way::Joined) {
                break (batch, way, is_tangled);
            }
            // Such calls can run side by side, or their commands may be taken for each other's.
            (order.calls, self.batch) = (1, 1);
        };
        let mut readings = self.read(&batch, way, order.calls)?;
        let is_survey = batch.recorded.is_some() && !self.records_all();
        let is_added = is_survey && batch.gated && !is_tangled;
        if let Some(recorded) = &batch.recorded {
            self.is_skewed |= recorded.is_skewed;
            self.survey.note(recorded);
            // On such a card the runtime batches the commands of other code's queues, unrecorded.
            let is_own = self.caller.backend.uses().is_some() && self.gates.room().is_some();
            self.survey.is_partial |= is_own && recorded.calls.iter().any(|call| call.has_graph);
            if is_added {
                let tick_ns = batch.overheads.reference.stamps.counter.tick_ns;
                self.survey.add(recorded, &readings, tick_ns);
            }
        } else if let Some(floor) = self.survey.floor() {
            readings.iter_mut().for_each(|one| one.floor_ns = floor(one.device_ns));
        }

        let middle = |field: fn(&Reading) -> f64| median(readings.iter().map(field)).max(0.0);
        let (device_ns, floor_ns) = (middle(|one| one.device_ns), middle(|one| one.floor_ns));
        let seen = self.survey.usual_call().filter(|_| !matches!(way, Way::Tasks | Way::OnHost));
        let (commands, is_alone) = (
            seen.map(|call| call.count),
            order.calls == 1 && order.load == 0 && self.gates.opens(),
        );
        let each_ns = readings.iter().map(|one| one.device_ns.max(0.0));
        let sample = Sample {
            calls: order.calls,
            times: Reading { device_ns, floor_ns, ..readings[0] },
            calls_ns: each_ns.filter(|_| readings.len() == order.calls as usize).collect(),
            submit_ns: batch.submit_ns / f64::from(order.calls),
            host_ns: is_alone.then_some(batch.host_ns),
            gated: batch.gated,
            way,
            saw_work: !self.technique.has_queue
                || commands.map_or(device_ns >= LEAST_WORK * floor_ns, |count| count > 0),
            speed: batch.speed,
        };
        self.adapt(&sample, batch.own_ns);
        if way == Way::OnHost || self.is_skewed || commands > Some(self.most_queued()) {
            self.gates.give_up();
        }
        self.surveys_left -= u32::from(is_added);
        Ok((!is_survey).then_some(sample))
    }

    /// Tells whether a batch has commands of another thread that may not be the closure's.
    fn is_in_doubt(&mut self, batch: &Batch) -> bool {
        let Some(recorded) = batch.recorded.as_ref().filter(|_| self.shared < BATCHES_TO_ADOPT)
        else {
            return false;
        };
        let is_shared = recorded.has_other_thread || recorded.has_late_command;
        self.survey.is_partial |= !is_shared && self.shared > 0;
        self.shared = if is_shared { self.shared + 1 } else { 0 };
        (1..BATCHES_TO_ADOPT).contains(&self.shared)
    }

    /// Gives the times of one call for each stretch of a batch of so many.
    fn read(&mut self, batch: &Batch, way: Way, calls: u32) -> Result<Vec<Reading>> {
        let (each, technique) = (calls / batch.work.len() as u32, self.technique);
        let launch_ns = |batch: &Batch| {
            let floor_ns =
                |count| (technique.read)(&batch.overheads, &batch.work[0], 1, count).floor_ns;
            floor_ns(2) - floor_ns(1)
        };
        let is_free = self.caller.recorder.as_ref().is_ok_and(|recorder| recorder.is_free());
        if way == Way::Joined && !is_free && self.launch_ns.is_none() {
            // Recording makes a launch cost more, so this is read from a batch of nothing else.
            let idle = self.run(&mut Order { has_floor: true, ..Order::default() })?;
            self.launch_ns = Some(launch_ns(&idle)).filter(|&ns| ns > 0.0);
        }
        let launches = self.survey.usual_call().map_or(1, |call| call.launches);
        let launch_ns = self.launch_ns.unwrap_or_else(|| launch_ns(batch));
        Ok(reading::read(batch, technique, way, [each, launches], launch_ns))
    }

    /// Runs a batch, and again with one call while its timestamps are bad.
    fn run(&mut self, order: &mut Order) -> Result<Batch> {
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
                    (lost, self.lost, self.batch, order.calls) =
                        (lost + 1, self.lost + 1, 1, order.calls.min(1))
                }
            }
        }
    }

    /// Sizes the next batch and its gate. The host needed `own_ns` for the timer's own kernels.
    fn adapt(&mut self, sample: &Sample, own_ns: f64) {
        let call = self.survey.usual_call();
        let is_short = self.gates.room().is_some();
        let queued = call.map_or(1, |call| call.count) * sample.calls as usize;
        let may_be_long = self.caller.backend.may_queue_few() && queued > MOST_QUEUED / 4;
        if (is_short || may_be_long) && !sample.gated && sample.calls > 1 {
            self.largest = sample.calls.div_ceil(2);
        }
        let commands = call.map_or(0, |call| call.count).max(is_short.into());
        let queueable = (self.most_queued() as f64 / commands as f64).min(self.largest.into());
        // Some drivers make the host wait for a graph's last run before its next.
        let alone = self.caller.is_one_at_a_time() || call.is_some_and(|call| call.has_graph);
        let largest = if alone { 1 } else { self.technique.largest_batch.min(queueable as u32) };
        let call_ns = sample.times.device_ns.max(sample.submit_ns);
        self.batch = match (sample.gated, self.gates.failures) {
            (true, _) => {
                ((self.batch_ns / call_ns) as u32).min(largest).clamp(1, MOST_GROWTH * self.batch)
            }
            (false, 0) => self.batch.div_ceil(2),
            (false, _) => 1,
        };
        self.load = (self.load_ns / call_ns.max(1.0)) as u32;
        let behind_a_gate = f64::from(self.batch).min(queueable);
        self.gates.learn(sample.gated, own_ns, sample.submit_ns * behind_a_gate);
    }
}
