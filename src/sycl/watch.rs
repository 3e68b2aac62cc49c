//! The watch of a SYCL queue, which is cpp/shim/watch.hpp.

use super::{Queue, ffi};
use crate::{
    Error, Fault, Result,
    backend::watch::{Call, Interval, Name, Plan, Seen, Watch},
    base::demangle::demangle,
};
use cxx::UniquePtr;
use std::mem;

struct QueueWatch {
    raw: UniquePtr<ffi::Watch>,
    _queue: Queue,
}

/// Gives `None` with a runtime whose commands cannot be seen. Nothing can then keep the calls
/// on an out-of-order queue apart, so that is an error.
pub(super) fn watch(queue: &Queue) -> Result<Option<Box<dyn Watch>>> {
    // SAFETY: The wrapper keeps the queue alive, and cannot be sent to another thread.
    let raw = unsafe { queue.0.raw.watch_calls() }?;
    if raw.is_null() && queue.0.raw.is_unordered() {
        return Err(Error::OutOfOrderQueue);
    }
    Ok((!raw.is_null()).then(|| Box::new(QueueWatch { raw, _queue: queue.clone() }) as _))
}

impl Drop for QueueWatch {
    fn drop(&mut self) {
        // This fails only if the process is exiting.
        let _ = ffi::destroy_watch(mem::replace(&mut self.raw, UniquePtr::null()));
    }
}

impl Watch for QueueWatch {
    fn prepare(&mut self) -> Result<()> {
        Ok(self.raw.pin_mut().prepare()?)
    }

    fn begin_batch(&mut self) -> Result<()> {
        Ok(self.raw.pin_mut().begin_batch()?)
    }

    fn begin_call(&mut self, Plan { is_gated, piece_reads, marks_commands }: Plan) -> Result<()> {
        let piece_reads = piece_reads.unwrap_or(0);
        Ok(self.raw.pin_mut().begin_call(&ffi::CallPlan {
            is_gated,
            piece_reads,
            marks_commands,
        })?)
    }

    fn end_call(&mut self) -> Result<()> {
        Ok(self.raw.pin_mut().end_call()?)
    }

    fn replay(&mut self) -> Result<()> {
        Ok(self.raw.pin_mut().replay()?)
    }

    fn follow_queue_of(&mut self, command: usize) -> Result<()> {
        Ok(self.raw.pin_mut().follow_queue_of(command)?)
    }

    fn open_gate(&mut self) -> Result<bool> {
        Ok(self.raw.pin_mut().open_gate()?)
    }

    fn end_batch(&mut self) -> Result<Vec<Call>> {
        let intervals = |list: Vec<ffi::Interval>| {
            let interval = |ffi::Interval { start, end }| Interval { start_ns: start, end_ns: end };
            list.into_iter().map(interval).collect()
        };
        let call = |ffi::SeenCall { launches, is_whole, commands, pauses, marked }| {
            let [commands, pauses, marked] = [commands, pauses, marked].map(intervals);
            let call = Call { launches, commands, pauses, marked };
            is_whole.then_some(call).ok_or(Error::Timestamps(Fault::Unresolved))
        };
        self.raw.pin_mut().end_batch()?.into_iter().map(call).collect()
    }

    fn commands(&self) -> Result<Vec<Seen>> {
        let seen = |command: ffi::SeenCommand| Seen {
            name: command.name,
            queue: command.queue,
            is_launch: command.is_launch,
            has_event: command.has_event,
            is_graph: command.is_graph,
            is_elsewhere: command.is_elsewhere,
            is_unordered: command.is_unordered,
            is_foreign: command.is_foreign,
            is_stamped: command.is_stamped,
        };
        Ok(self.raw.commands()?.into_iter().map(seen).collect())
    }

    fn name(&self, index: usize) -> Result<Name> {
        let ffi::CommandName { kind, kernel, spill_bytes } = self.raw.name(index)?;
        let text = if kernel.is_empty() {
            format!("[{kind}]")
        } else {
            demangle(&kernel).unwrap_or(kernel)
        };
        Ok(Name { text, spill_bytes })
    }

    fn is_unordered(&self) -> Result<bool> {
        Ok(self.raw.is_unordered()?)
    }

    fn wait_for_seen(&self) -> Result<()> {
        Ok(self.raw.wait_for_seen()?)
    }

    fn missed_commands(&mut self) -> Result<bool> {
        Ok(self.raw.missed_commands()?)
    }
}
