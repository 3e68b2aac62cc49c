//! How time is read from a SYCL queue under each native API. A *mark* is a point in the queue whose
//! time the device records.
//!
//! | API | A mark is | Why |
//! |---|---|---|
//! | CUDA | a profiling tag, read through the driver | the adapter's own timestamps coarsen |
//! | OpenCL | an empty kernel, and the command before it | Intel GPUs can stamp tags and barriers early |
//! | others | the start of an empty kernel | Level Zero's tags read 0 until ready, and a kernel shorter than a tick ends 224 s late |
//!
//! A tag needs no profiling. For an adopted queue without that, an empty kernel goes on a second
//! queue, the *stopwatch*, and each of the two waits for the other.

use super::{Api, DeviceKind, Event, Queue, ffi};
use crate::{
    Error, Result,
    backend::{
        HostTimes, Submission, Timeline,
        cuda_events::{self, Pooled},
        records::{PATIENCE, Recorder},
        stamps::{Interval, Stamps},
    },
    observer::{record, recorder::recorder},
};
use cxx::UniquePtr;

crate::kernels! {
    fn builtin_empty() -> Event;
}

pub(crate) enum Mark {
    /// A profiling tag or an empty kernel, and the event of the command before it, which is null if
    /// unknown.
    Marker(UniquePtr<ffi::Event>, UniquePtr<ffi::Event>),
    /// Any command. The stretch from it to itself is its own duration.
    Command(UniquePtr<ffi::Event>),
    /// An event of the CUDA driver, which costs less than a tag.
    Native(Pooled<UniquePtr<ffi::CudaEvent>>),
}

impl Mark {
    /// Uses a command's event as a mark, or gives `None` if the command is of another queue.
    pub fn of_command(event: Event, queue: &Queue) -> Option<Self> {
        (event.queue == *queue).then_some(Self::Command(event.raw))
    }

    /// Waits for the mark, without opening a gate kernel that may be holding the queue.
    pub(super) fn wait(&self) -> Result<()> {
        Ok(match self {
            Self::Marker(event, _) | Self::Command(event) => event.wait(),
            Self::Native(event) => event.wait(),
        }?)
    }

    fn cuda_handle(&self) -> Result<usize> {
        Ok(match self {
            Self::Marker(event, _) | Self::Command(event) => event.cuda_handle(),
            Self::Native(event) => event.handle(),
        }?)
    }
}

impl Queue {
    pub(crate) fn api(&self) -> Api {
        self.device().info().api
    }

    pub(super) fn empty_kernel(&self) -> Result<Event> {
        // SAFETY: The kernel touches no memory.
        unsafe { builtin_empty(self) }
    }
}

impl Timeline for Queue {
    type Mark = Mark;

    fn prepare(&self) -> Result<()> {
        if !self.has_profiling() && self.0.stopwatch.is_none() {
            return Err(Error::NoProfiling);
        }
        if self.0.prepared.get().is_none() {
            self.device().check_built_for(0)?;
            self.empty_kernel()?;
            self.mark()?;
            self.0.prepared.get_or_init(|| ());
        }
        Ok(())
    }

    fn mark(&self) -> Result<Mark> {
        let previous = self.0.raw.last_event()?;
        let event = match &self.0.stopwatch {
            _ if self.api() == Api::Cuda => self.0.raw.tag()?,
            None => self.empty_kernel()?.raw,
            Some(stopwatch) => {
                stopwatch.wait_for(&self.barrier()?)?;
                let marker = stopwatch.empty_kernel()?;
                // The runtime asks about an event that another queue is to wait for. Under Level Zero's
                // adapter v2 that waits for a kernel, and so for the gate, but not for a barrier.
                let after =
                    (self.api() == Api::LevelZero).then(|| stopwatch.barrier()).transpose()?;
                self.wait_for(after.as_ref().unwrap_or(&marker))?;
                marker.raw
            }
        };
        Ok(Mark::Marker(event, previous))
    }

    fn has_passed(&self, mark: &Mark) -> Result<bool> {
        Ok(match mark {
            _ if self.device().answers_late() => Ok(false),
            Mark::Marker(event, _) | Mark::Command(event) => event.is_complete(),
            Mark::Native(event) => event.is_complete(),
        }?)
    }

    fn wait_until(&self, mark: Option<&Mark>) -> Result<()> {
        self.0.open_gate();
        // Only a wait on the whole queue lets the CPU device use the waiting thread.
        let mark = mark.filter(|_| self.device().info().kind != DeviceKind::Cpu);
        mark.map_or_else(|| self.0.drain(), Mark::wait)
    }

    fn finish(&self) -> Result<()> {
        self.wait()
    }

    fn stamps(&self, from: &Mark, to: &Mark) -> Result<Stamps> {
        let clock = self.device().clock();
        let read = |event: &ffi::Event| clock.read(event).map(|stamps| stamps.map(|ns| ns as i64));
        let between = |start, end: i64| Stamps::between(start, end, clock.counter(end as u64));
        match (from, to) {
            (Mark::Command(_), Mark::Command(event)) => {
                read(event).map(|[start, end]| between(start, end))
            }
            (Mark::Marker(from, _), Mark::Marker(to, previous)) if self.api() != Api::Cuda => {
                let [[opened, opening_end], [closed, closing_end]] =
                    clock.read_all([from, to])?.map(|pair| pair.map(|ns| ns as i64));
                // The previous command counts only if it began between the markers. That rules out
                // the opening marker itself, and a host task stamped by another clock.
                let previous = previous.as_ref().and_then(|event| read(event).ok());
                let previous =
                    previous.filter(|&[start, _]| opened < start && start <= closing_end);
                Ok(Stamps {
                    marker_ns: closing_end.wrapping_sub(closed),
                    last_command: previous.map(|[start_ns, end_ns]| Interval { start_ns, end_ns }),
                    ..between(if self.api() == Api::OpenCl { opening_end } else { opened }, closed)
                })
            }
            // SAFETY: The marks keep their events alive, and both are of this queue's context.
            _ => unsafe { cuda_events::elapsed(from.cuda_handle()?, to.cuda_handle()?) },
        }
    }
}

impl Submission for Queue {
    fn set_lean(&self, lean: bool) -> Result<()> {
        self.0.open_gate();
        Ok(self.0.raw.use_lean(lean)?)
    }

    fn light_mark(&self) -> Result<Mark> {
        if self.api() != Api::Cuda || self.0.raw.is_unordered() {
            return self.mark();
        }
        // SAFETY: Only this queue records the events of its pool.
        let event = self.0.cuda_events.take(|| Ok(unsafe { self.0.raw.cuda_event() }?))?;
        event.record()?;
        Ok(Mark::Native(event))
    }

    fn uses(&self) -> Option<u64> {
        // The C++ owner of an adopted queue can submit to it without being counted.
        (!self.0.raw.is_adopted()).then(|| self.0.raw.uses())
    }

    fn queue_switches(&self) -> u64 {
        ffi::queue_switches()
    }

    fn recorder(&self) -> Option<Box<dyn Recorder>> {
        Some(recorder(match self.api() {
            Api::OpenCl => record::Api::OpenCl,
            Api::LevelZero => record::Api::LevelZero,
            Api::Cuda => record::Api::Cuda,
            _ => return None,
        }))
    }

    fn is_unordered(&self) -> bool {
        self.0.raw.is_unordered()
    }

    fn host_times(&self) -> Result<HostTimes> {
        let ffi::HostTimes { caller_ns, tasks_ns } = self.0.raw.host_times()?;
        Ok(HostTimes { caller_ns, tasks_ns })
    }

    fn wait_for_tasks(&self) -> Result<i64> {
        Ok(self.0.raw.wait_for_tasks(PATIENCE.as_nanos() as i64)?)
    }
}
