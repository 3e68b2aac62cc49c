//! The counter behind a device's event timestamps, and the faults of each adapter's view of it.
//!
//! An *adapter* is the part of the SYCL runtime that drives one native API, such as Level Zero.

use super::{Api, ffi};
use crate::{
    Result,
    backend::{cuda_events, stamps::Counter},
};
use std::sync::atomic::{AtomicBool, Ordering};

const NS_PER_SECOND: u128 = 1_000_000_000;
/// The width of the counter on Arc A-series and Max cards, which is assumed where the driver does
/// not tell. If the counter is wider, no time will fit a wrap at this width.
const NARROWEST_BITS: u32 = 32;

pub(super) struct EventClock {
    api: Api,
    /// The length of a tick as the adapter reports it, by which it multiplies the counter.
    reported_tick_ns: u64,
    /// The true rate, where the driver tells it.
    ticks_per_second: Option<u64>,
    bits: u32,
    /// Whether a time has shown that the adapter multiplies by the true tick, as that of oneAPI 2026
    /// does. It reports the cut one all the same.
    is_uncut: AtomicBool,
}

impl EventClock {
    pub fn new(api: Api, reported_tick_ns: u64, driver: &ffi::LevelZeroFacts) -> Self {
        let reported_tick_ns = reported_tick_ns.max(1);
        // A driver that is too old to give the rate gives the tick again, which fails this test.
        let agrees = |rate: &u64| (1e9 / *rate as f64 - reported_tick_ns as f64).abs() < 1.0;
        let bits = if driver.bits == 0 { NARROWEST_BITS } else { driver.bits };
        let ticks_per_second = Some(driver.ticks_per_second).filter(agrees);
        Self { api, reported_tick_ns, ticks_per_second, bits, is_uncut: false.into() }
    }

    /// The start and the end of a command that has ended.
    pub fn read(&self, event: &ffi::Event) -> Result<[u64; 2]> {
        let raw = event.timestamps()?;
        // It teaches nothing, since a host task is stamped by another clock.
        Ok(self.corrected([[raw.start, raw.end]]).0[0])
    }

    /// The same for markers, which are all corrected in one way, and show how later times must be.
    pub fn read_all<const N: usize>(&self, events: [&ffi::Event; N]) -> Result<[[u64; 2]; N]> {
        let mut all = [[0; 2]; N];
        for (pair, event) in all.iter_mut().zip(events) {
            *pair = event.timestamps().map(|raw| [raw.start, raw.end])?;
        }
        let (all, is_uncut) = self.corrected(all);
        self.is_uncut.fetch_or(is_uncut, Ordering::Relaxed);
        Ok(all)
    }

    /// Also tells whether the times needed no correction.
    fn corrected<const N: usize>(&self, all: [[u64; 2]; N]) -> ([[u64; 2]; N], bool) {
        let is_uncut = self.is_uncut.load(Ordering::Relaxed)
            || all.as_flattened().iter().any(|ns| ns % self.reported_tick_ns != 0);
        (all.map(|pair| pair.map(|ns| if is_uncut { ns } else { self.true_ns(ns) })), is_uncut)
    }

    /// Corrects a reported time with the counter's true rate. Before 2026, Level Zero's adapters cut the tick to
    /// whole nanoseconds, so they read a counter of 19.2 MHz 0.16% short.
    fn true_ns(&self, reported_ns: u64) -> u64 {
        self.ticks_per_second.map_or(reported_ns, |rate| {
            let ticks = u128::from(reported_ns / self.reported_tick_ns);
            (ticks * NS_PER_SECOND / u128::from(rate)) as u64
        })
    }

    /// How the timestamps behave when they read about `now_ns`.
    pub fn counter(&self, now_ns: u64) -> Counter {
        let tick_ns =
            self.ticks_per_second.map_or(self.reported_tick_ns as f64, |r| 1e9 / r as f64);
        match self.api {
            // These adapters count in `float` milliseconds since start-up.
            Api::Cuda | Api::Hip => {
                let ms = (now_ns as f64 / 1e6) as f32;
                Counter::new(cuda_events::TICK_NS.max(f64::from(ms.next_up() - ms) * 1e6))
            }
            Api::LevelZero => Counter::new(tick_ns).wrapping_at(self.bits),
            _ => Counter::new(tick_ns),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Fault;

    fn clock(api: Api, tick_ns: u64, ticks_per_second: u64, bits: u32) -> EventClock {
        EventClock::new(
            api,
            tick_ns,
            &ffi::LevelZeroFacts { ticks_per_second, bits, ..Default::default() },
        )
    }

    #[test]
    fn the_cuda_adapters_resolution_coarsens_with_age() {
        let cuda = clock(Api::Cuda, 1000, 0, 0);
        let (second, ten_minutes) = (1_000_000_000, 600_000_000_000);
        assert_eq!(cuda.counter(second).command_ns(second, second + 10_000), Ok(10_000));
        let old = cuda.counter(ten_minutes);
        assert_eq!(old.tick_ns, 62_500.0);
        assert_eq!(old.command_ns(ten_minutes, ten_minutes + 62_500), Err(Fault::Unresolved));
    }

    #[test]
    fn a_truncated_tick_is_corrected_only_by_a_rate_that_agrees_with_it() {
        let one_second = |rate| clock(Api::LevelZero, 52, rate, 32).true_ns(52 * 19_200_000);
        assert_eq!(one_second(19_200_000), 1_000_000_000);
        assert_eq!([0, 52, 12_000_000].map(one_second), [998_400_000; 3]);
    }

    #[test]
    fn an_adapter_that_uses_the_true_tick_is_not_corrected_again() {
        let arc = clock(Api::LevelZero, 52, 19_200_000, 32);
        assert_eq!(arc.corrected([[0, 52 * 19_200_000]]), ([[0, 1_000_000_000]], false));
        assert_eq!(arc.corrected([[0, 1_000_000_000]]), ([[0, 1_000_000_000]], true));
    }

    #[test]
    fn wraps_and_false_wraps_are_found_on_the_corrected_clock() {
        let arc = clock(Api::LevelZero, 52, 19_200_000, 32);
        let between = |start: u64, end: u64| {
            arc.counter(0).command_ns(arc.true_ns(52 * start), arc.true_ns(52 * end))
        };
        assert!(between((1 << 32) - 96, 96).is_ok_and(|ns| ns.abs_diff(10_000) <= 1));
        for start in 1_000..1_012 {
            assert_eq!(between(start, start + (1 << 32) - 1), Err(Fault::Unresolved));
        }
        assert_eq!(between(2_000, 1_000), Err(Fault::Reversed));
        assert_eq!(clock(Api::LevelZero, 52, 19_200_000, 64).counter(0).period_ns, None);
    }
}
