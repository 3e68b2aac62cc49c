//! The C++ shim's queue, with the memory that the timer keeps on it. That includes the flag of the
//! *gate*, a kernel that holds the queue until the host sets the flag.

use super::ffi;
use crate::{
    Result,
    backend::{Learned, cuda_events::EventPool},
    base::lock::lock,
};
use cxx::UniquePtr;
use std::{
    sync::{Arc, Condvar, Mutex, OnceLock, Weak},
    thread::{self, ThreadId},
    time::Duration,
};

/// No gate runs for longer than this, so another thread's is not waited for beyond it.
const LONGEST_GATE: Duration = Duration::from_millis(250);

/// A gate sets the word so many after its flag when it ends. That is on another cache line.
pub const ENDED_WORD: usize = 16;

/// The state that the clones of a `Queue` share. Dropping it waits for its work. The timer's memory
/// is allocated on first use and held by address, since a `Buffer` would keep its queue alive for
/// ever.
pub(super) struct RawQueue {
    /// Spare CUDA events. This field comes first so that they are dropped before the queue, whose
    /// stream they are recorded on.
    pub cuda_events: EventPool<UniquePtr<ffi::CudaEvent>>,
    pub raw: UniquePtr<ffi::Queue>,
    pub learned: Learned,
    /// This is set once the empty kernel, which serves to mark points in time, has been built.
    pub prepared: OnceLock<()>,
    /// The gate's flag, in host memory. It is 0 while the gate is closed.
    pub flag: OnceLock<usize>,
    /// The word that the pace kernel writes.
    pub sink: OnceLock<usize>,
    /// The memory that a flush reads.
    pub ballast: OnceLock<usize>,
    /// It is `None` while the gate is open.
    gate_closed_by: Mutex<Option<ThreadId>>,
    gate_opened: Condvar,
}

impl RawQueue {
    pub fn new(raw: UniquePtr<ffi::Queue>) -> Self {
        let (learned, prepared, flag, sink, ballast, gate_closed_by, gate_opened) =
            Default::default();
        let cuda_events = EventPool::new();
        Self {
            cuda_events,
            raw,
            learned,
            prepared,
            flag,
            sink,
            ballast,
            gate_closed_by,
            gate_opened,
        }
    }

    /// Does nothing once the process is exiting, since the driver then frees the flag. A closed gate
    /// opens by itself at its limit.
    fn swap_word(&self, index: usize, value: u64) -> Option<u64> {
        // SAFETY: It is aligned host memory that lives as long as `self`. The host touches it only
        // through this call.
        unsafe { ffi::swap_word(*self.flag.get()? + index * size_of::<u64>(), value) }.ok()
    }

    pub fn close_gate(&self) {
        *lock(&self.gate_closed_by) = Some(thread::current().id());
        self.swap_word(ENDED_WORD, 0);
        self.swap_word(0, 0);
    }

    /// It may be asked once for each gate.
    pub fn gate_is_running(&self) -> bool {
        self.swap_word(ENDED_WORD, 0) == Some(0)
    }

    /// Opens the gate, and tells whether it was closed. Every wait on the queue calls this first,
    /// so that none lasts until the gate's limit.
    pub fn open_gate(&self) -> bool {
        let was_closed = self.swap_word(0, 1) == Some(0);
        if was_closed {
            *lock(&self.gate_closed_by) = None;
            self.gate_opened.notify_all();
        }
        was_closed
    }

    /// Waits once another thread has opened its gate, and keeps it from closing the next meanwhile.
    /// The Level Zero adapters lock a queue during a wait, so that thread could not submit its batch.
    fn drain_between_gates(&self) -> Result<()> {
        let closer = lock(&self.gate_closed_by);
        let _held = self.gate_opened.wait_timeout_while(closer, LONGEST_GATE, |by| by.is_some());
        Ok(self.raw.drain()?)
    }

    /// Waits, and leaves the errors of asynchronous work for the program's own wait.
    pub fn drain(&self) -> Result<()> {
        self.open_gate();
        Ok(self.raw.drain()?)
    }
}

impl Drop for RawQueue {
    fn drop(&mut self) {
        // If the wait fails, the device may still be using the memory, so it is leaked.
        if self.drain().is_ok() {
            for address in
                [self.flag.take(), self.sink.take(), self.ballast.take()].into_iter().flatten()
            {
                // SAFETY: Only this queue's work used it, and its address is now forgotten.
                let _ = unsafe { self.raw.release(address) };
            }
        }
    }
}

/// A device's live queues. SYCL has no wait for a whole device, so we wait for each of these.
#[derive(Default)]
pub(super) struct LiveQueues(Mutex<Vec<Weak<RawQueue>>>);

impl LiveQueues {
    pub fn add(&self, queue: &Arc<RawQueue>) {
        let mut queues = lock(&self.0);
        queues.retain(|queue| queue.strong_count() > 0);
        queues.push(Arc::downgrade(queue));
    }

    /// Waits for every queue. A gate that another thread closed stays closed, since that thread is
    /// about to open it and would lose its sample. This thread's gates are all opened before any
    /// wait, so that two threads cannot wait for each other.
    pub fn drain(&self) -> Result<()> {
        let queues = lock(&self.0).clone();
        let queues: Vec<_> = queues.iter().filter_map(Weak::upgrade).collect();
        let this_thread = Some(thread::current().id());
        for queue in &queues {
            if *lock(&queue.gate_closed_by) == this_thread {
                queue.open_gate();
            }
        }
        queues.iter().try_for_each(|queue| queue.drain_between_gates())
    }
}
