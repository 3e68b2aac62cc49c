//! What a queue can tell, or change, about the way in which its work is submitted.

use super::{records::Recorder, timeline::Timeline};
use crate::Result;

/// The optional controls over how work is submitted. Every method has a default.
pub(crate) trait Submission: Timeline {
    /// Enters or leaves *lean mode*, in which commands carry no timestamps of their own if that
    /// makes them cheaper. Calls nest, and one that fails has still taken effect. Use [`Lean`].
    fn set_lean(&self, _lean: bool) -> Result<()> {
        Ok(())
    }

    /// Submits the cheapest mark that there is. Unlike an ordinary mark, it may overtake work that
    /// the runtime has not yet handed to the driver.
    fn light_mark(&self) -> Result<Self::Mark> {
        self.mark()
    }

    /// Gives a number that changes whenever work may have reached the queue, if that can be seen.
    fn uses(&self) -> Option<u64> {
        None
    }

    /// Gives a number that changes whenever the calling thread submits through another of this
    /// crate's queues than the one before, if that can be seen.
    fn queue_switches(&self) -> u64 {
        0
    }

    /// Gives a recorder of the commands of this queue's API, if that has any.
    fn recorder(&self) -> Option<Box<dyn Recorder>> {
        None
    }

    /// Whether the queue stands for an adopted out-of-order one.
    fn is_unordered(&self) -> bool {
        false
    }

    fn host_times(&self) -> Result<HostTimes> {
        Ok(HostTimes::default())
    }

    /// Waits for the host tasks of any queue that are ready to run, and gives the nanoseconds of that.
    fn wait_for_tasks(&self) -> Result<i64> {
        Ok(0)
    }
}

/// The processor time of the host's threads that can do a call's work. A time that is unknown is 0.
#[derive(Clone, Copy, Default)]
pub struct HostTimes {
    pub caller_ns: i64,
    /// That of the runtime's thread for host tasks, which stands still unless one runs.
    pub tasks_ns: i64,
}

/// Keeps a queue in lean mode until it is dropped.
pub(crate) struct Lean<B: Submission>(pub B);

impl<B: Submission + Clone> Lean<B> {
    pub fn enter(backend: &B) -> Result<Self> {
        // The guard comes first, so that the queue leaves the mode even if this call fails.
        let guard = Self(backend.clone());
        backend.set_lean(true).map(|()| guard)
    }
}

impl<B: Submission> Drop for Lean<B> {
    fn drop(&mut self) {
        // This fails only if the device has failed, which its next use reports.
        let _ = self.0.set_lean(false);
    }
}
