//! The settings of the simulated device.

use crate::backend::{KernelClock, Stamping};

/// How the simulated device behaves.
#[derive(Clone)]
pub struct Script {
    pub stamping: Stamping,
    /// What every submission costs the host.
    pub launch_ns: i64,
    pub tick_ns: i64,
    pub bits: Option<u32>,
    /// Every nth pair of timestamps is swapped. With 0, none is.
    pub reverse_every: u64,
    /// Stamps markers when they are submitted, not when they run.
    pub early_markers: bool,
    /// Whether kernels return their events.
    pub gives_events: bool,
    /// Both clocks always read 0.
    pub frozen: bool,
    pub kernel_clock: Option<KernelClock>,
    /// The rate of the device's clock divided by that of the host's.
    pub clock_rate: f64,
    /// Gates never see the host's write, and run to their limit.
    pub blind_gates: bool,
    /// Each launch costs the device a random extra time of up to this much.
    pub jitter_ns: i64,
    /// The next launch comes later by what a command's time lacks of a multiple of this, unless it is 0.
    pub launch_step_ns: i64,
    /// Gives only the difference of two marks, in `float` milliseconds, as CUDA does.
    pub gives_differences: bool,
    /// Entering lean mode takes effect, and then fails.
    pub lean_fails: bool,
    /// Whether its commands can be recorded. That slows launches, unless they are all stamped.
    pub has_records: bool,
    /// While they are, each kernel of the closure takes this much longer.
    pub slowed_by_records_ns: i64,
    pub is_unordered: bool,
    pub is_cpu: bool,
    /// It has sensors, and its clock is at 3/4 of its top until so long after its start.
    pub ramps_after_ns: Option<i64>,
}

impl Default for Script {
    fn default() -> Self {
        Self {
            stamping: Stamping::Marks,
            launch_ns: 4_000,
            tick_ns: 1,
            bits: None,
            reverse_every: 0,
            early_markers: false,
            gives_events: true,
            frozen: false,
            kernel_clock: Some(KernelClock::Nanoseconds),
            clock_rate: 1.0,
            blind_gates: false,
            jitter_ns: 0,
            launch_step_ns: 0,
            gives_differences: false,
            lean_fails: false,
            has_records: true,
            slowed_by_records_ns: 0,
            is_unordered: false,
            is_cpu: false,
            ramps_after_ns: None,
        }
    }
}
