//! Calls a closure, and keeps track of what its calls submit.

use super::job::{Job, Step};
use crate::{
    Backend, Result,
    backend::{
        Instrument,
        watch::{Call, MOST_QUEUED, Plan, Seen, Watch},
    },
    base::units::nanos,
};

/// Work that is not seen must show in so many calls in a row, since a pause of the host looks alike.
const TRIALS_FOR_UNSEEN_WORK: usize = 3;
/// Host tasks count as work if they outlast a call's commands by this long, and by this share of
/// their time. Shorter ones are taken to be a library's housekeeping, as dpnp has after each kernel.
const LEAST_TASK_NS: f64 = 1e6;
const LEAST_TASK_SHARE: f64 = 0.25;

/// The commands of a closure's latest call. There are none where commands cannot be seen.
#[derive(Default)]
pub struct Shape(pub Vec<Seen>);

impl Shape {
    pub fn any(&self, test: impl Fn(&Seen) -> bool) -> bool {
        self.0.iter().any(test)
    }

    /// Whether the call must be gated in pieces.
    pub fn is_long(&self) -> bool {
        self.0.len() > MOST_QUEUED
    }

    pub fn is_stamped(&self) -> bool {
        !self.any(|command| !command.is_stamped)
    }

    /// The share of its launches that ask for no event, or of its commands if it has no launch.
    pub fn share_without_event(&self) -> f64 {
        let has_launch = self.any(|command| command.is_launch);
        let counted = || self.0.iter().filter(|command| command.is_launch == has_launch);
        counted().filter(|command| !command.has_event).count() as f64
            / counted().count().max(1) as f64
    }

    /// Whether the floor comes from a skeleton, as a graph's must. So must that of an adopted
    /// out-of-order queue, to hold the waits that keep its calls apart. Otherwise the floor follows
    /// from the number of launches, or from their own timestamps.
    pub fn needs_skeleton(&self) -> bool {
        self.any(|command| command.is_graph || (command.is_unordered && !command.is_stamped))
            && !(self.is_long() || self.any(|command| command.is_foreign))
    }
}

pub struct Caller<'a, B> {
    pub backend: &'a B,
    job: Job<'a, B>,
    /// Whether the caches are flushed before each call.
    cold: bool,
    pub watch: Option<Box<dyn Watch>>,
    pub shape: Shape,
    /// Whether the host waits for the queue after each call. It is `None` until that is decided.
    waits: Option<bool>,
}

impl<'a, B: Backend> Caller<'a, B> {
    pub fn new(backend: &'a B, job: Job<'a, B>, cold: bool) -> Result<Self> {
        Ok(Self {
            backend,
            job,
            cold,
            watch: backend.watch()?,
            shape: Shape::default(),
            waits: None,
        })
    }

    pub fn has_setup(&self) -> bool {
        self.job.has_setup
    }

    /// Whether each call needs a [`set_up`](Self::set_up) before it.
    pub fn is_one_at_a_time(&self) -> bool {
        self.cold || self.job.has_setup
    }

    /// Restores the input and flushes the caches, if either is wanted, and waits for the queue.
    pub fn set_up(&mut self) -> Result<()> {
        (self.job.run)(self.backend, Step::SetUp)?;
        if self.cold {
            self.backend.submit(Instrument::Flush)?;
        }
        self.backend.finish()
    }

    /// Asks the watch to do something, if there is a watch.
    pub fn tell<T: Default>(&mut self, ask: impl FnOnce(&mut dyn Watch) -> Result<T>) -> Result<T> {
        self.watch.as_mut().map_or_else(|| Ok(T::default()), |watch| ask(watch.as_mut()))
    }

    /// Makes calls within a batch, and gives the host's time in them. `begun` is run before each.
    pub fn call(&mut self, calls: u32, plan: Plan, mut begun: impl FnMut()) -> Result<f64> {
        let turns = if self.watch.is_some() { calls } else { 1 };
        let mut ns = 0.0;
        for _ in 0..turns {
            self.tell(|watch| watch.begin_call(plan))?;
            begun();
            let before = self.backend.now();
            (self.job.run)(self.backend, Step::Calls(calls / turns))?;
            ns += nanos(self.backend.now() - before);
            self.tell(|watch| watch.end_call())?;
            if self.waits == Some(true) {
                self.backend.finish()?;
            }
        }
        Ok(ns)
    }

    /// Ends a batch that the device has finished, and gives its calls.
    pub fn end_batch(&mut self) -> Result<Vec<Call>> {
        let calls = self.tell(|watch| watch.end_batch());
        self.shape = Shape(self.tell(|watch| watch.commands())?);
        calls
    }

    /// Measures the host time of one call and its wait, with nothing else in the queue.
    pub fn host_time(&mut self) -> Result<f64> {
        self.set_up()?;
        self.tell(|watch| watch.begin_batch())?;
        let began = self.backend.now();
        self.call(1, Plan::default(), || ())?;
        self.backend.finish()?;
        let ns = nanos(self.backend.now() - began);
        self.end_unread_batch().map(|_| ns)
    }

    /// Makes the first call, which compiles the kernels. It gives the call's host time, and the
    /// least time for which the device can have been busy with it.
    pub fn first_call(&mut self) -> Result<[f64; 2]> {
        self.set_up()?;
        self.tell(|watch| watch.begin_batch())?;
        let (backend, began) = (self.backend, self.backend.now());
        let before = backend.mark()?;
        self.call(1, Plan::default(), || ())?;
        let (after, submitted) = (backend.mark()?, backend.now());
        backend.finish()?;
        let host_ns = nanos(backend.now() - began);
        // For as long as the host was compiling and submitting, the device may have been idle.
        let between =
            backend.stamps(&before, &after)?.span(host_ns as i64).map_or(0, |span| span.0);
        let stamped = self.end_unread_batch()?.into_iter().flat_map(|call| call.commands);
        // A driver may build its own kernel for the first fill or copy, and stamp that as part of it.
        let launches = stamped
            .zip(&self.shape.0)
            .map(|(ran, command)| ran.ns() * f64::from(command.is_launch));
        Ok([
            host_ns,
            launches
                .reduce(|sum, ns| sum + ns)
                .unwrap_or(between as f64 - nanos(submitted - began)),
        ])
    }

    /// Whether the host must wait for each call, so that no gate can hold it.
    pub fn must_wait(&mut self) -> Result<bool> {
        if self.waits.is_none() {
            let mut has_unseen = self.tell(|watch| watch.is_unordered())?;
            for _ in 0..TRIALS_FOR_UNSEEN_WORK {
                has_unseen = has_unseen && self.shows_unseen_work()?;
            }
            self.waits = Some(has_unseen);
        }
        Ok(self.waits == Some(true) || self.shape.any(|command| command.is_foreign))
    }

    /// Makes a call on an out-of-order queue, and tells whether it had work that no mark waits for.
    /// On the CPU device a host task can be the work itself, as that of oneMKL is.
    fn shows_unseen_work(&mut self) -> Result<bool> {
        self.set_up()?;
        self.tell(|watch| watch.missed_commands().and_then(|_| watch.begin_batch()))?;
        let (backend, began) = (self.backend, self.backend.now());
        self.call(1, Plan::default(), || ())?;
        self.tell(|watch| watch.wait_for_seen())?;
        let seen_ns = nanos(backend.now() - began);
        backend.finish()?;
        let task_ns = nanos(backend.now() - began) - seen_ns;
        self.end_unread_batch()?;
        let is_long = task_ns > LEAST_TASK_NS.max(LEAST_TASK_SHARE * seen_ns);
        Ok(self.shape.0.is_empty()
            || (is_long && backend.runs_on_host_cores())
            || self.tell(|watch| watch.missed_commands())?)
    }

    /// Ends a batch that gives no sample, so that bad timestamps do not matter.
    fn end_unread_batch(&mut self) -> Result<Vec<Call>> {
        match self.end_batch() {
            Err(crate::Error::Timestamps(_)) => Ok(Vec::new()),
            other => other,
        }
    }
}
