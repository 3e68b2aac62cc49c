//! Queues the kernels whose time is the floor.
//!
//! On most devices those are empty. But an NVIDIA GPU starts a kernel a little sooner or later
//! depending on how long the one before it ran, and on its place in a cycle of launches. The cost of
//! an empty kernel at one place can be 0.1 µs off the usual cost. So there the kernels wait for
//! different known times, which are taken off, and each batch starts at another place in the cycle.

use crate::{Backend, Result, backend::Instrument};

/// The waits are multiples of this, so the kernels' clock must have a step no longer.
const WAIT_STEP_NS: u64 = 32;
/// The launches in the cycle, as seen on an H100.
const CYCLE: u32 = 16;
/// Steps of this size visit every place in the cycle and every wait, and spread the first few widely.
const STRIDE: u32 = 7;

pub struct Floor {
    is_varied: bool,
    /// The place in the cycle at which the latest batch started.
    place: u32,
}

impl Floor {
    /// Builds the kernels, which must not happen behind a gate.
    pub fn new<B: Backend>(backend: &B) -> Result<Self> {
        let known = &backend.learned().varies_floor;
        if backend.has_uneven_launches() && known.get().is_none() {
            let [_, _, step_ns, _] = backend.probe(1, 1)?[0];
            backend.submit(Instrument::Spin(0))?;
            known.get_or_init(|| (1..=WAIT_STEP_NS).contains(&step_ns));
        }
        Ok(Self { is_varied: known.get() == Some(&true), place: 0 })
    }

    /// Queues what goes before a batch's first mark.
    pub fn lead<B: Backend>(&mut self, backend: &B) -> Result<()> {
        self.place = if self.is_varied { (self.place + STRIDE) % CYCLE } else { 0 };
        (0..self.place).try_for_each(|_| backend.submit(Instrument::Empty))
    }

    /// Queues `count` kernels, which are all empty unless they `may_wait`, and gives the time that
    /// they wait.
    pub fn submit<B: Backend>(&self, backend: &B, count: u32, may_wait: bool) -> Result<f64> {
        let (waits, mut total_ns) = (self.is_varied && may_wait, 0);
        for index in 0..count {
            let ns = if waits { u64::from(index * STRIDE % count) * WAIT_STEP_NS } else { 0 };
            backend.submit(if waits { Instrument::Spin(ns) } else { Instrument::Empty })?;
            total_ns += ns;
        }
        Ok(total_ns as f64)
    }
}
