//! The *instruments* are the kernels that the measuring engine and the self-test bring along.

use super::{
    health::{Limits, Sensors},
    timeline::Timeline,
};
use crate::{
    Result,
    base::{lock::lock, stats::median},
};
use std::{
    sync::{Mutex, OnceLock},
    thread,
    time::Duration,
};

/// The steps of the *pace kernel*, whose fixed work shows how fast the device is running. They take
/// about 20 to 40 µs, which dwarfs a launch.
pub const PACE_STEPS: u32 = 16_384;
/// A flush of the caches reads at least this much, since some drivers report only their smallest
/// cache.
const LEAST_FLUSH_BYTES: usize = 32 << 20;
/// A speed is believed only as the median of this many readings in a row, so that two wrong
/// readings cannot set it.
const SPEEDS_TO_BELIEVE: usize = 5;

/// The bytes to read so that a cache of this size holds nothing older.
pub fn flush_bytes(cache_bytes: u64) -> usize {
    (2 * cache_bytes as usize).max(LEAST_FLUSH_BYTES)
}

/// A queue that can run the instruments. Calls that submit a kernel return without waiting.
pub(crate) trait Instruments: Timeline {
    /// Tells which of the device's timestamps can be trusted.
    fn stamping(&self) -> Stamping;

    /// Gives what has been measured about the queue so far.
    fn learned(&self) -> &Learned;

    /// Gives what the device cannot exceed, where that is known.
    fn limits(&self) -> Option<Limits>;

    /// Whether its work runs on the host's cores, where other processes can interrupt it.
    fn runs_on_host_cores(&self) -> bool {
        self.stamping() == Stamping::Host
    }

    /// Whether the cost of a launch depends on the kernel before it, as src/measure/floor.rs tells.
    fn has_uneven_launches(&self) -> bool {
        false
    }

    /// Whether its driver may block the host after only a few dozen commands.
    fn may_queue_few(&self) -> bool {
        false
    }

    /// Gives the device's sensors, where its driver has any.
    fn sensors(&self) -> Option<&dyn Sensors> {
        None
    }

    /// Submits one of the kernels that give nothing back.
    fn submit(&self, instrument: Instrument) -> Result<()>;

    /// Submits a *gate*, a kernel that holds the queue until the host sets a flag, or until it has
    /// read that flag `most_reads` times. The device passes the returned mark when the gate ends.
    fn close_gate(&self, most_reads: u64) -> Result<Self::Mark>;

    /// Opens a gate, and tells whether it had held until now. It has not if it reached its limit,
    /// or if a wait opened it.
    fn open_gate(&self, gate: &Self::Mark) -> bool;

    /// Waits for a gate to end, without opening it.
    fn sit_out(&self, gate: &Self::Mark) -> Result<()>;

    /// Sleeps on the host. The simulated device of the tests advances its own clock instead.
    fn pause(&self, duration: Duration) {
        thread::sleep(duration);
    }

    /// Tells which clock the device's kernels can read, or gives an error if there is none.
    fn kernel_clock(&self) -> Result<KernelClock> {
        Ok(KernelClock::Nanoseconds)
    }

    /// Reads the kernels' clock `reads` times in each of `groups` work-groups, and waits. Each
    /// group gives its first reading, the ticks that the reads took, the smallest step that it saw,
    /// and a sum that only keeps the reads from being optimised away.
    fn probe(&self, groups: u32, reads: u32) -> Result<Vec<[u64; 4]>>;
}

/// The instruments that are submitted and give nothing back.
#[derive(Clone, Copy)]
pub enum Instrument {
    /// Does nothing.
    Empty,
    /// Runs [`PACE_STEPS`] dependent steps, so that its time shows the speed of the core.
    Pace,
    /// Evicts the device's caches.
    Flush,
    /// Runs for the given number of ticks of the clock that kernels can read.
    Spin(u64),
}

/// Which of a device's timestamps can be trusted.
#[derive(Clone, Copy, PartialEq)]
pub enum Stamping {
    /// Only the timestamps of marks can be trusted.
    #[cfg_attr(not(any(feature = "sycl", feature = "cuda", test)), expect(dead_code))]
    Marks,
    /// The timestamps of each command can be trusted, as well as those of marks.
    #[cfg_attr(not(any(feature = "sycl", test)), expect(dead_code))]
    Commands,
    /// There is no queue, and marks are readings of the host's clock.
    Host,
}

/// The clock that a device's kernels can read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KernelClock {
    /// It counts nanoseconds, and all work-groups share it.
    Nanoseconds,
    /// It counts the cycles of one core.
    #[cfg_attr(not(any(feature = "sycl", test)), expect(dead_code))]
    Cycles,
}

/// What has been measured about a queue, and is kept with it.
#[derive(Debug, Default)]
pub struct Learned {
    pub gate: OnceLock<GateFacts>,
    /// The length of one tick of the clock that kernels can read.
    pub kernel_tick_ns: Mutex<Option<f64>>,
    /// Whether the floor's kernels wait for varied times.
    pub varies_floor: OnceLock<bool>,
    /// This is set once load has failed to raise a low clock.
    pub clock_stays_low: OnceLock<()>,
    /// The speed of the pace kernel in the latest run that was long enough to warm the device.
    pub warm_speed: Mutex<Option<f64>>,
    /// The latest speeds of the pace kernel, and the highest that has been believed.
    speeds: Mutex<([f64; SPEEDS_TO_BELIEVE], f64)>,
}

impl Learned {
    /// Takes note of one speed of the pace kernel, in runs per nanosecond.
    pub fn note_speed(&self, speed: f64) {
        let (latest, top) = &mut *lock(&self.speeds);
        latest.rotate_right(1);
        latest[0] = speed;
        *top = top.max(median(*latest));
    }

    /// The highest speed that the device has kept up.
    pub fn top_speed(&self) -> f64 {
        lock(&self.speeds).1
    }
}

/// How gates behave on one queue.
#[derive(Clone, Copy, Debug)]
pub struct GateFacts {
    /// The time that a gate takes to read its flag once.
    pub read_ns: f64,
    /// Whether the device sees the host set the flag.
    pub opens: bool,
    /// The launches that fit behind a gate, if those are few. One more blocks the host.
    pub room: Option<u32>,
}

impl GateFacts {
    /// Gives the number of reads that keeps a gate running for `ns` nanoseconds.
    pub fn reads_in(self, ns: f64) -> u64 {
        (ns / self.read_ns).ceil() as u64
    }
}
