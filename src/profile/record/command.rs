//! Timing one SYCL command by its own event, with no marks around it.

use super::lane::Lane;
use crate::{
    Error, Result,
    profile::Kind,
    sycl::{Api, Event, Mark, Queue},
};

impl Lane<Queue> {
    /// As [`kernel`](Self::kernel) for a closure that submits exactly one command, and returns its
    /// event. It needs no markers, so it costs less and leaves out the kernel's compilation. Any
    /// other command that the closure submits may go untimed.
    ///
    /// ```
    /// # use sycl_clock::{profile::{Kind, Profiler}, sycl::{DeviceBuffer, Queue}};
    /// # let queue = Queue::on_default_device()?;
    /// # let profiler = Profiler::start()?;
    /// let mut x = DeviceBuffer::<f32>::zeroed(&queue, 1 << 20)?;
    /// profiler.lane(&queue)?.command("clear", Kind::ParFor, |_| x.fill(0.0))?;
    /// # sycl_clock::Result::Ok(())
    /// ```
    pub fn command(
        &mut self,
        name: &str,
        kind: Kind,
        submit: impl FnOnce(&Queue) -> Result<Event>,
    ) -> Result<()> {
        let submit = |queue: &Queue| {
            Mark::of_command(submit(queue)?, queue).ok_or_else(|| {
                Error::invalid(format!("{name:?} was submitted to another queue than its lane's"))
            })
        };
        // Under CUDA a command's own timestamps coarsen as the process ages, so markers are used.
        if self.backend().api() == Api::Cuda || !self.backend().has_profiling() {
            return self.kernel(name, kind, submit).map(drop);
        }
        self.record(name, kind, |queue| Ok((None, submit(queue)?, ())))
    }
}
