//! Events, their timestamps, and the order that they give to queues.

use super::{Queue, ffi};
use crate::{Error, Result};
use cxx::UniquePtr;
use std::time::Duration;

/// One submitted command. Dropping it does not wait, and it can be [awaited](super::Completion).
#[derive(derive_more::Debug)]
#[debug("Event({})", queue.device())]
pub struct Event {
    pub(super) raw: UniquePtr<ffi::Event>,
    pub(super) queue: Queue,
}

/// When a command ran, on the device's clock. Under Level Zero, the runtime's figures are corrected
/// for the true length of a tick.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timestamps {
    /// When the command began.
    pub start_ns: u64,
    /// When the command ended.
    pub end_ns: u64,
    /// The step in which the timestamps move. Under CUDA and HIP it grows with the age of the
    /// process.
    pub resolution_ns: f64,
}

impl Event {
    #[inline]
    pub(super) fn new(queue: &Queue, raw: UniquePtr<ffi::Event>) -> Self {
        Self { raw, queue: queue.clone() }
    }

    /// Waits for the command, and returns the first pending error of its queue.
    pub fn wait(&self) -> Result<()> {
        self.queue.0.open_gate();
        self.raw.wait()?;
        Ok(self.queue.0.raw.throw_pending()?)
    }

    /// Whether the command has ended. On Arc B-series cards and later, the driver may wait up to 5 s
    /// for a running kernel of a queue with profiling before it answers. Awaiting the event does not.
    pub fn is_complete(&self) -> Result<bool> {
        Ok(self.raw.is_complete()?)
    }

    /// Waits for the command and reads its timestamps.
    pub fn timestamps(&self) -> Result<Timestamps> {
        if !self.queue.has_profiling() {
            return Err(Error::NoProfiling);
        }
        self.wait()?;
        let clock = self.queue.device().clock();
        let [start_ns, end_ns] = clock.read(&self.raw)?;
        Ok(Timestamps { start_ns, end_ns, resolution_ns: clock.counter(end_ns).tick_ns })
    }

    /// Waits for the command and returns how long it ran. Timestamps that are reversed, or too
    /// coarse to tell it from nothing, are an error.
    pub fn duration(&self) -> Result<Duration> {
        let Timestamps { start_ns, end_ns, .. } = self.timestamps()?;
        let ns = self.queue.device().clock().counter(end_ns).command_ns(start_ns, end_ns);
        ns.map(Duration::from_nanos).map_err(Error::Timestamps)
    }
}

impl Queue {
    /// Gives an event that ends once all work submitted so far has, and returns without waiting.
    pub fn barrier(&self) -> Result<Event> {
        Ok(Event::new(self, self.0.raw.barrier()?))
    }

    /// Makes all later work on this queue wait for an event, and returns without waiting. The event
    /// can be of any queue, device or context.
    ///
    /// Work that shares a [`Buffer`](super::Buffer) is put in order without this.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        if event.queue != *self {
            self.0.raw.wait_for(&event.raw, &event.queue.0.raw)?;
        }
        Ok(())
    }
}
