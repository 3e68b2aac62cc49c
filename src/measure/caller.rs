//! Calls a closure, and has the calls recorded.

use super::job::{Job, Step};
use crate::{
    Backend, Error, Result,
    backend::{
        Instrument,
        records::{Counted, Kind, Log, NO_COUNTERS, Recorder},
    },
    base::units::nanos,
};
use std::ops::Range;

pub struct Caller<'a, B> {
    pub backend: &'a B,
    job: Job<'a, B>,
    /// Whether the caches are flushed before each call.
    cold: bool,
    /// Whether a call can outlast the queue's own work, so that it must be recorded and waited for
    /// before the next.
    pub keeps_apart: bool,
    /// The recorder, or why there is none.
    pub recorder: std::result::Result<Box<dyn Recorder>, String>,
    is_recording: bool,
    /// The processor time of host tasks when the latest recorded batch began.
    tasks_ns: i64,
    /// The positions in the latest log between which each call was made.
    pub positions: Vec<Range<usize>>,
}

impl<'a, B: Backend> Caller<'a, B> {
    pub fn new(backend: &'a B, job: Job<'a, B>, cold: bool) -> Self {
        let recorder = backend.recorder().ok_or_else(|| "this API gives no records".into());
        let (keeps_apart, positions) = (backend.is_unordered(), Vec::new());
        Self {
            backend,
            job,
            cold,
            keeps_apart,
            recorder,
            is_recording: false,
            tasks_ns: 0,
            positions,
        }
    }

    pub fn has_setup(&self) -> bool {
        self.job.has_setup
    }

    /// Whether a batch can hold only one call.
    pub fn is_one_at_a_time(&self) -> bool {
        self.cold || self.job.has_setup || self.keeps_apart
    }

    pub fn rest(&mut self) {
        self.recorder.iter_mut().for_each(|recorder| recorder.rest());
    }

    pub fn stop_recording(&mut self, why: String) {
        self.recorder = Err(why);
    }

    /// Sets up a batch, and tells whether it is recorded. That restores the input and flushes the
    /// caches, if either is wanted. The `load` is left running if it can be, so that the device does
    /// not rest.
    pub fn begin(&mut self, is_recorded: bool, load: u32) -> Result<bool> {
        if self.is_one_at_a_time() {
            (0..load).try_for_each(|_| self.host_time().map(drop))?;
        }
        ready(self.backend, &mut self.job, self.cold)?;
        if !is_recorded {
            self.rest();
        } else if !self.backend.is_unordered() {
            // An earlier call's task on another queue would hold those of this batch back, unseen.
            if self.tasks_ns != 0 && self.tasks_ns != self.backend.host_times()?.tasks_ns {
                self.backend.wait_for_tasks()?;
            }
            self.tasks_ns = self.backend.host_times()?.tasks_ns;
        }
        if load > 0 && !self.is_one_at_a_time() {
            (self.job.run)(self.backend, Step::Calls(load))?;
        }
        if let (true, Ok(recorder)) = (is_recorded, &mut self.recorder) {
            recorder.begin().unwrap_or_else(|why| self.stop_recording(why));
        }
        self.positions.clear();
        self.is_recording = is_recorded && self.recorder.is_ok();
        Ok(self.is_recording)
    }

    /// Sets up a batch that has no call, and is not recorded.
    pub fn begin_idle(&mut self) {
        self.rest();
        self.is_recording = false;
    }

    /// The position that the batch's log has reached, if it is recorded.
    pub fn position(&self) -> Option<usize> {
        self.recorder.as_ref().ok().filter(|_| self.is_recording).map(|it| it.position())
    }

    /// Makes calls within a batch, and gives the host's time in them.
    pub fn call(&mut self, calls: u32) -> Result<f64> {
        let (turns, mut ns) = (if self.is_recording { calls } else { 1 }, 0.0);
        for _ in 0..turns {
            let (from, before) = (self.position(), self.backend.now());
            (self.job.run)(self.backend, Step::Calls(calls / turns))?;
            ns += nanos(self.backend.now() - before);
            self.positions.extend(from.zip(self.position()).map(|(from, to)| from..to));
        }
        Ok(ns)
    }

    /// Ends a batch whose queue has finished. If it is recorded, this waits for its other queues.
    pub fn end(&mut self) -> Result<Option<Log>> {
        let recorder = self.recorder.as_mut().ok().filter(|_| self.is_recording);
        recorder.zip(self.positions.first()).map(|(it, first)| it.end(first.start)).transpose()
    }

    /// Measures the host time of one call and its wait, with nothing else in the queue.
    pub fn host_time(&mut self) -> Result<f64> {
        self.begin(self.keeps_apart, 0)?;
        let began = self.backend.now();
        self.call(1)?;
        self.backend.finish()?;
        self.end_unread()?;
        Ok(nanos(self.backend.now() - began))
    }

    /// Makes the first call, which compiles the kernels. It gives the call's host time, and the
    /// least time for which the device can have been busy with it. It also counts the call's commands, if
    /// they are seen and all are kernels.
    pub fn first_call(&mut self) -> Result<([f64; 2], usize)> {
        self.begin(true, 0)?;
        let (backend, began) = (self.backend, self.backend.now());
        let before = backend.mark()?;
        self.call(1)?;
        let (after, submitted) = (backend.mark()?, backend.now());
        backend.finish()?;
        let host_ns = nanos(backend.now() - began);
        // For as long as the host was compiling and submitting, the device may have been idle.
        let between =
            backend.stamps(&before, &after)?.span(host_ns as i64).map_or(0, |span| span.0);
        // A driver may build its own kernel for the first fill or copy, and stamp that as part of it.
        let commands = self.end_unread()?.into_iter().flat_map(|log| log.commands);
        let commands: Vec<_> =
            commands.filter(|one| !one.kind.is_instrument() && !one.is_of_other_thread).collect();
        let runs = commands.iter().flat_map(|one| &one.runs);
        let launches = runs.map(|run| run.time.ns() * f64::from(run.kernels.min(1)));
        let by_marks = between as f64 - nanos(submitted - began);
        let are_kernels = commands.iter().all(|one| one.kind == Kind::Kernel);
        Ok((
            [host_ns, launches.reduce(|sum, ns| sum + ns).unwrap_or(by_marks)],
            if are_kernels { commands.len() } else { 0 },
        ))
    }

    /// Reads the hardware's counters in calls of their own. The inner error says why there are none.
    pub fn count(&mut self) -> Result<std::result::Result<Counted, String>> {
        let (backend, job, cold) = (self.backend, &mut self.job, self.cold);
        let Ok(recorder) = &mut self.recorder else { return Ok(Err(NO_COUNTERS.into())) };
        recorder.count(&mut |begin| {
            ready(backend, job, cold)?;
            begin();
            (job.run)(backend, Step::Calls(1))?;
            backend.finish()
        })
    }

    /// Ends a batch that gives no sample, so that bad timestamps do not matter.
    fn end_unread(&mut self) -> Result<Option<Log>> {
        match self.end() {
            Err(Error::Timestamps(_)) => Ok(None),
            other => other,
        }
    }
}

/// Restores the input, flushes the caches for a `cold` call, and waits for both.
fn ready<B: Backend>(backend: &B, job: &mut Job<B>, cold: bool) -> Result<()> {
    (job.run)(backend, Step::SetUp)?;
    if cold {
        backend.submit(Instrument::Flush)?;
    }
    backend.finish()
}
