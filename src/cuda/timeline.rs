//! How a CUDA stream is timed: by pairs of events on it.

use super::Stream;
use crate::{
    Backend, Hardware, Result,
    backend::{
        Instrument, Instruments, Learned, Stamping, Submission, Timeline,
        cuda_events::{self, Pooled},
        health::{Limits, Sensors},
        records::Recorder,
        stamps::Stamps,
    },
    observer::{record::Api, recorder::recorder},
};
use cudarc::driver::{CudaEvent, sys::CUevent_flags};

impl Backend for Stream {
    fn synchronize(&self) -> Result<()> {
        self.0.open_gate();
        Ok(self.context().synchronize()?)
    }

    fn hardware(&self) -> Hardware {
        self.0.hardware.clone()
    }
}

impl Timeline for Stream {
    type Mark = Pooled<CudaEvent>;

    fn mark(&self) -> Result<Self::Mark> {
        // cudarc's default is an event without timing.
        let timed = Some(CUevent_flags::CU_EVENT_DEFAULT);
        let event = self.0.events.take(|| Ok(self.context().new_event(timed)?))?;
        event.record(self)?;
        Ok(event)
    }

    fn has_passed(&self, mark: &Self::Mark) -> Result<bool> {
        self.context().bind_to_thread()?;
        Ok(mark.try_is_complete()?)
    }

    fn wait_until(&self, mark: Option<&Self::Mark>) -> Result<()> {
        self.0.open_gate();
        Ok(mark.map_or_else(|| self.0.stream.synchronize(), |mark| mark.synchronize())?)
    }

    fn stamps(&self, from: &Self::Mark, to: &Self::Mark) -> Result<Stamps> {
        self.context().bind_to_thread()?;
        // SAFETY: Both events are alive and of this context. cudarc's own reading would first wait
        // for each, which costs more than the reading.
        unsafe { cuda_events::elapsed(from.cu_event() as usize, to.cu_event() as usize) }
    }
}

impl Submission for Stream {
    fn recorder(&self) -> Option<Box<dyn Recorder>> {
        Some(recorder(Api::Cuda))
    }
}

impl Instruments for Stream {
    fn has_uneven_launches(&self) -> bool {
        true
    }

    fn stamping(&self) -> Stamping {
        Stamping::Marks
    }

    fn learned(&self) -> &Learned {
        &self.0.learned
    }

    fn limits(&self) -> Option<Limits> {
        self.0.limits()
    }

    fn sensors(&self) -> Option<&dyn Sensors> {
        self.0.sensors()
    }

    fn submit(&self, instrument: Instrument) -> Result<()> {
        self.0.submit(instrument)
    }

    fn close_gate(&self, most_reads: u64) -> Result<Self::Mark> {
        self.0.gate(most_reads)?;
        self.mark()
    }

    fn open_gate(&self, gate: &Self::Mark) -> bool {
        let running = matches!(self.has_passed(gate), Ok(false));
        self.0.open_gate() && running
    }

    fn sit_out(&self, gate: &Self::Mark) -> Result<()> {
        Ok(gate.synchronize()?)
    }

    fn probe(&self, groups: u32, reads: u32) -> Result<Vec<[u64; 4]>> {
        self.0.probe(groups, reads)
    }
}
