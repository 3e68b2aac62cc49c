//! Finds out whether a function's work goes to a queue, so that a caller can choose among several.

use crate::{Backend, Result, backend::Instrument};

/// Calls `work` once. If records show that it used the queue's device, this gives how likely it is
/// that the queue is its own, from 1 to 3, and a number that stands for that device.
pub fn nearness_of_work<B: Backend>(
    backend: &B,
    work: impl FnOnce() -> Result<()>,
) -> Result<Option<(u8, u32)>> {
    let Some(mut recorder) = backend.recorder() else { return Ok(None) };
    if recorder.begin().is_err() {
        return Ok(None);
    }
    backend.submit(Instrument::Empty).and_then(|()| backend.finish())?;
    work().and_then(|()| backend.finish())?;
    let log = recorder.end(0)?;
    let mut queues = log.commands.iter().map(|command| command.queue);
    let Some(own @ (device, _)) = queues.next().flatten() else { return Ok(None) };
    // The empty kernel does not show which of the driver's queues an out-of-order one uses.
    let nearness = |queue| if queue == own { 3 } else { 1 + u8::from(backend.is_unordered()) };
    Ok(queues.flatten().filter(|queue| queue.0 == device).map(|it| (nearness(it), device)).max())
}
