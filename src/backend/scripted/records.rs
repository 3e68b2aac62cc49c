//! The simulated device's recorder.

use super::{Entry, Scripted};
use crate::{
    Result,
    backend::{
        Stamping,
        records::{Log, Recorder, Run, Seen},
        stamps::Interval,
    },
};

pub struct Of(pub Scripted);

impl Recorder for Of {
    fn is_free(&self) -> bool {
        self.0.0.script.stamping == Stamping::Commands
    }

    fn begin(&mut self) -> std::result::Result<(), String> {
        self.0.state().log = Some(Vec::new());
        Ok(())
    }

    fn position(&self) -> usize {
        self.0.state().log.as_ref().map_or(0, Vec::len)
    }

    fn end(&mut self, _: usize) -> Result<Log> {
        let (state, mut log) = (&mut *self.0.state(), Log::default());
        state.now = state.now.max(state.other_queue_ends);
        let tick = |ns: i64| ns - ns % self.0.0.script.tick_ns;
        for (position, entry) in state.log.iter().flatten().enumerate() {
            let Entry::Ran(kind, queue, times) = entry else {
                log.waits.push(position);
                continue;
            };
            let (start, end) = *times.lock().unwrap();
            let time = Interval { start_ns: tick(start), end_ns: tick(end) };
            log.commands.push(Seen {
                kind: *kind,
                name: "kernel".into(),
                spill_bytes: 0,
                private_bytes: 0,
                resources: Default::default(),
                bytes: 0,
                position,
                is_of_other_thread: *queue == super::OTHER_THREADS_QUEUE,
                queue: Some((1, *queue)),
                runs: vec![Run { time, kernels: 1 }],
            });
        }
        Ok(log)
    }

    fn rest(&mut self) {
        self.0.state().log = None;
    }
}

impl Drop for Of {
    fn drop(&mut self) {
        self.rest();
    }
}
