//! The timer checks itself, with kernels that read the device's own clock.

use crate::{
    Backend, Bench, Error, Fault, GpuClock, Hardware, Measurement, Result,
    backend::{Instrument, KernelClock, Stamping},
    base::{lock::lock, stats::median, units::nanos},
    benchmark_sycl_kernel,
    measure::gate,
};
use serde::Serialize;
use std::time::Duration;

/// The number of reads to give [`timestamp_cost`], if you have no reason for another.
pub const DEFAULT_READS: u32 = 10_000;
/// The most reads in one probe. The limit keeps its kernel from running for very long.
const MOST_READS: u32 = 10_000_000;
/// The most probes in one call. Each is launched, waited for and kept in the result.
const MOST_REPEATS: u32 = 1_000;
/// The work-groups of one probe. There are several so that their clocks can be compared.
const GROUPS: u32 = 8;
/// The length of the kernel that [`clock_rate`] times. It dwarfs its launch, and stays far below
/// any driver's watchdog.
const RATE_KERNEL_NS: f64 = 100e6;
/// That kernel grows at most so much from one try to the next, in case the clock is far too slow.
const MOST_GROWTH: f64 = 1.5;
/// A lower rate than this may come from a host that was interrupted, so it is measured again.
const UNINTERRUPTED_RATE: f64 = 0.998;
/// A rate that is still low after this many tries is taken to be the clock's own.
const MOST_RATE_ROUNDS: u32 = 8;
/// A clock that seems faster than this has timestamps that mean nothing.
const FASTEST_RATE: f64 = 2.0;
/// The laps of a [`GpuClock`] in [`readings`]. Their median shrugs off a few interrupted ones.
const LAPS: usize = 15;
/// The loop in [`readings`] lasts for this many laps, since [`benchmark_sycl_kernel`] times its full
/// batch only if 200 single calls fit.
const LOOP_IN_LAPS: f64 = 250.0;

/// Submits a one-item kernel that runs for `duration`, to within a tick and a read of its clock.
///
/// On Intel GPUs the clock counts cycles, so the duration holds while the core clock is steady.
pub fn spin<B: Backend>(backend: &B, duration: Duration) -> Result<()> {
    backend.submit(Instrument::Spin((nanos(duration) / tick_ns(backend)?).round() as u64))
}

/// Gives the length of one tick of the clock that kernels read. If that clock counts cycles, their
/// length is measured with the device's events.
fn tick_ns<B: Backend>(backend: &B) -> Result<f64> {
    let known = *lock(&backend.learned().kernel_tick_ns);
    known.map_or_else(|| measure_tick_ns(backend), Ok)
}

fn measure_tick_ns<B: Backend>(backend: &B) -> Result<f64> {
    if let [_, _, 0, _] = backend.probe(1, 1)?[0] {
        let device = backend.hardware().device;
        return Err(Error::unsupported(&device, "clock that moves while a kernel reads it"));
    }
    let tick = match backend.kernel_clock()? {
        KernelClock::Nanoseconds => 1.0,
        KernelClock::Cycles => {
            // A spin of this many cycles dwarfs the error of its floor and a tick of the events' clock.
            const CYCLES: u64 = 5_000_000;
            let kernel = |backend: &B| backend.submit(Instrument::Spin(CYCLES));
            Bench::new().measure(backend, kernel)?.net_ns / CYCLES as f64
        }
    };
    Ok(*lock(&backend.learned().kernel_tick_ns).insert(tick))
}

/// Compares the device's clock with the host's over kernels of 0.1 s, and gives the ratio of their
/// rates. A device whose clock runs 20% slow gives 0.8, and all its times are that much too short.
///
/// The other checks cannot see that on Intel GPUs, where [`spin`] is calibrated by the same clock.
/// This one needs no clock inside kernels. The [`Host`](crate::Host) has one clock only, and gives
/// 1.
pub fn clock_rate<B: Backend>(backend: &B) -> Result<f64> {
    if backend.stamping() == Stamping::Host {
        return Ok(1.0);
    }
    backend.prepare()?;
    let mut reads = gate::facts(backend)?.reads_in(RATE_KERNEL_NS);
    let mut highest = Err(Fault::Unresolved);
    for round in 0..MOST_RATE_ROUNDS {
        backend.synchronize()?;
        // A gate is a kernel that runs until the host opens it or it reaches its limit. One that
        // nobody opens is a long kernel that every device can run.
        let began = backend.now();
        let (from, gate, to) = (backend.mark()?, backend.close_gate(reads)?, backend.mark()?);
        backend.sit_out(&gate).and_then(|()| backend.finish())?;
        let host_ns = nanos(backend.now() - began);
        // The host's time also holds the launch and the wait, so the highest ratio is the truest.
        let span = backend.stamps(&from, &to)?.lap((FASTEST_RATE * host_ns) as i64);
        let rate = span.map(|(ns, _)| ns as f64 / host_ns);
        highest = highest.map_or(rate, |before: f64| Ok(before.max(rate.unwrap_or(0.0))));
        // A busy host makes the gate's reads seem slow, and so the kernel too short.
        reads = span.map_or(reads, |(ns, _)| {
            (reads as f64 * (RATE_KERNEL_NS / ns as f64).min(MOST_GROWTH)) as u64
        });
        if round > 0 && highest.is_ok_and(|rate| rate > UNINTERRUPTED_RATE) {
            break;
        }
    }
    highest.map_err(Error::Timestamps)
}

/// What each way of timing reads for one kernel of known duration. All are medians.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Readings {
    /// The kernel's duration.
    pub truth_ns: f64,
    /// How far that duration moved while the engine measured it. A kernel that counts cycles follows
    /// the core's clock.
    pub truth_error_ns: f64,
    /// The host time of a [`GpuClock`] lap.
    pub host_ns: f64,
    /// The device time of a [`GpuClock`] lap.
    pub markers_ns: f64,
    /// The `(t100 - t1) / 99` of [`benchmark_sycl_kernel`].
    pub slope_ns: f64,
    /// What [`Bench`] measures.
    pub engine: Measurement,
}

/// Times a [`spin`] that lasts for `truth`, in each way that this crate has. The reading of the
/// engine is taken with `bench`.
pub fn readings<B: Backend>(backend: &B, bench: &Bench, truth: Duration) -> Result<Readings> {
    let kernel = |backend: &B| spin(backend, truth);
    // A laptop's clock moves from one moment to the next.
    let before_ns = measure_tick_ns(backend)?;
    let engine = bench.measure(backend, kernel)?;
    let truth_error_ns = nanos(truth) * (measure_tick_ns(backend)? / before_ns - 1.0).abs();
    let mut clock = GpuClock::new(backend)?;
    let laps = (0..LAPS).map(|_| clock.time(kernel)).collect::<Result<Vec<_>>>()?;
    let host_ns = median(laps.iter().map(|lap| nanos(lap.host)));
    let long_enough = Duration::from_nanos((host_ns * LOOP_IN_LAPS) as u64);
    let calibration = benchmark_sycl_kernel(backend, long_enough, kernel)?.calibration;
    Ok(Readings {
        truth_ns: nanos(truth),
        truth_error_ns,
        host_ns,
        markers_ns: median(laps.iter().map(|lap| nanos(lap.device))),
        slope_ns: calibration.map_or(f64::NAN, |calibration| calibration.cost_ns),
        engine,
    })
}

/// What reading the clock costs inside a kernel.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TimestampCost {
    /// The reads in each repeat.
    pub reads: u32,
    /// The cost of one read in each repeat.
    pub repeats: Vec<ReadCost>,
    /// The mean cost over the repeats.
    pub mean: ReadCost,
    /// The length of one count of the clock.
    pub tick_ns: f64,
    /// The smallest step seen between two reads, which can be many counts.
    pub step_ns: f64,
    /// The median distance between the first timestamps of the earliest and the latest of eight
    /// work-groups. `None` where each core has a counter of its own.
    pub group_spread_ns: Option<f64>,
    /// The hardware that the probe ran on.
    pub hardware: Hardware,
}

/// The cost of one timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ReadCost {
    /// The cost in counts of the clock.
    pub ticks: f64,
    /// The cost in microseconds.
    pub microseconds: f64,
}

/// Reads the device's clock `reads` times inside a kernel, `repeats` times over. The limits are
/// 10,000,000 reads and 1,000 repeats. A device with no usable clock is [`Error::Unsupported`].
pub fn timestamp_cost<B: Backend>(backend: &B, reads: u32, repeats: u32) -> Result<TimestampCost> {
    if !(1..=MOST_READS).contains(&reads) || !(1..=MOST_REPEATS).contains(&repeats) {
        return Err(Error::invalid(format!(
            "the probe takes 1 to {MOST_READS} reads and 1 to {MOST_REPEATS} repeats, \
             not {reads} and {repeats}"
        )));
    }
    let tick_ns = tick_ns(backend)?;
    let runs = (0..repeats).map(|_| backend.probe(GROUPS, reads)).collect::<Result<Vec<_>>>()?;
    let cost = |ticks: f64| ReadCost { ticks, microseconds: ticks * tick_ns / 1e3 };
    let middle = |groups: &[[u64; 4]]| median(groups.iter().map(|group| group[1] as f64));
    let ticks: Vec<_> = runs.iter().map(|groups| middle(groups) / f64::from(reads)).collect();
    if ticks.contains(&0.0) {
        return Err(Error::invalid(format!(
            "the clock did not move in {reads} reads: ask for more"
        )));
    }
    let spread = |groups: &Vec<[u64; 4]>| {
        let firsts = || groups.iter().map(|group| group[0]);
        (firsts().max().unwrap_or(0) - firsts().min().unwrap_or(0)) as f64
    };
    let step = runs.iter().flatten().map(|group| group[2]).min().unwrap_or(0);
    Ok(TimestampCost {
        reads,
        mean: cost(ticks.iter().sum::<f64>() / f64::from(repeats)),
        repeats: ticks.into_iter().map(cost).collect(),
        tick_ns,
        step_ns: step as f64 * tick_ns,
        group_spread_ns: (backend.kernel_clock()? == KernelClock::Nanoseconds)
            .then(|| median(runs.iter().map(spread))),
        hardware: backend.hardware(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::scripted::Script;

    #[test]
    fn a_cycle_counter_is_timed_against_events_and_has_no_spread_across_groups() {
        let device =
            Script { kernel_clock: Some(KernelClock::Cycles), ..Script::default() }.start();
        let cost = timestamp_cost(&device, DEFAULT_READS, 3).unwrap();
        assert_eq!((cost.tick_ns, cost.step_ns, cost.group_spread_ns), (0.5, 10.0, None));
        assert_eq!(cost.repeats, [ReadCost { ticks: 20.0, microseconds: 0.01 }; 3]);
        let readings = readings(&device, &Bench::quick(), Duration::from_micros(2)).unwrap();
        assert_eq!((readings.engine.net_ns, readings.slope_ns), (2_000.0, 4_000.0));
        assert!(readings.host_ns > readings.markers_ns && readings.markers_ns > 4_000.0);
    }

    #[test]
    fn a_clock_that_runs_slow_or_fast_is_found_even_across_a_wrap() {
        for (clock_rate, bits) in [(1.0, None), (0.8, None), (1.1, None), (0.985, Some(32))] {
            let script = Script { clock_rate, bits, tick_ns: 52, ..Script::default() };
            let device = Script { kernel_clock: None, ..script }.start();
            device.sleep((((52_i64 << 32) as f64 / clock_rate) as i64) - 50_000_000);
            let found = super::clock_rate(&device).unwrap();
            assert!((found / clock_rate - 1.0).abs() < 0.001, "{found} for {clock_rate}");
        }
    }

    #[test]
    fn a_missing_or_stopped_clock_is_named() {
        for script in [
            Script { kernel_clock: None, ..Script::default() },
            Script { frozen: true, ..Script::default() },
        ] {
            assert!(matches!(
                timestamp_cost(&script.start(), 10, 1),
                Err(Error::Unsupported { .. })
            ));
        }
    }
}
