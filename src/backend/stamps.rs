//! Turns a device's raw timestamps into a time that has been checked.
//!
//! A *marker*, or mark, is a point in a queue whose time the device records.

use crate::Fault;

/// A time of fewer ticks than this is too coarse, since one tick is then over a quarter of it.
const FEWEST_TICKS: f64 = 4.0;
/// The rates of the device's and the host's clock are taken to differ by less than one part in this
/// many. Without such slack, a long call on a slightly fast clock would seem to outlast the host's time.
pub const DRIFT: i64 = 2_000;

/// How a device's timestamps behave.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    pub tick_ns: f64,
    /// The time after which the timestamps may wrap around, or `None` if they never do.
    pub period_ns: Option<i64>,
}

impl Counter {
    pub fn new(tick_ns: f64) -> Self {
        Self { tick_ns, period_ns: None }
    }

    /// Makes the counter wrap at a width of `bits`. If the period does not fit in 63 bits, the
    /// counter is taken never to wrap.
    #[cfg(any(feature = "sycl", feature = "cuda", test))]
    pub fn wrapping_at(self, bits: u32) -> Self {
        let period_ns = (self.tick_ns * f64::from(bits).exp2()).round();
        let fits = (1.0..i64::MAX as f64).contains(&period_ns);
        Self { period_ns: fits.then_some(period_ns as i64), ..self }
    }

    /// Gives the longest time, up to `most_ns`, over which the timestamps would move by `ns`.
    pub fn unwrapped(self, ns: i64, most_ns: i64) -> i64 {
        let spare = |period| most_ns.saturating_sub(ns).rem_euclid(period);
        self.period_ns.map_or(ns, |period| most_ns.saturating_sub(spare(period)))
    }

    /// The duration of one command from its own timestamps, with no host time to check against.
    #[cfg(any(feature = "sycl", test))]
    pub fn command_ns(self, start: u64, end: u64) -> Result<u64, Fault> {
        match Stamps::between(start as i64, end as i64, self).checked(0, i64::MAX)? {
            (_, Some(Fault::Coarse)) => Err(Fault::Unresolved),
            (ns, _) => Ok(ns as u64),
        }
    }
}

/// A stretch of the device's clock.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub start_ns: i64,
    pub end_ns: i64,
}

impl Interval {
    pub fn ns(&self) -> f64 {
        (self.end_ns - self.start_ns) as f64
    }
}

/// The device's timestamps for the stretch of a queue between two markers.
#[derive(Clone, Copy, Debug)]
pub struct Stamps {
    pub start_ns: i64,
    pub end_ns: i64,
    pub counter: Counter,
    /// Whether the device gave the difference only, so that the start is 0 for every stretch.
    pub is_relative: bool,
    /// The duration of the closing marker, where that is an empty kernel.
    pub marker_ns: i64,
    /// The last command before the closing marker. It is known only where commands are stamped one
    /// by one, and that command gave its event.
    pub last_command: Option<Interval>,
}

impl Stamps {
    /// Makes stamps from two timestamps alone, with nothing known of the commands between them.
    pub fn between(start_ns: i64, end_ns: i64, counter: Counter) -> Self {
        Self { start_ns, end_ns, counter, is_relative: false, marker_ns: 0, last_command: None }
    }

    /// Gives the time between the markers, and any fault that was corrected. A time that is
    /// negative, or longer than the host's `host_ns`, is an error.
    pub fn span(&self, host_ns: i64) -> Result<(i64, Option<Fault>), Fault> {
        let (mut ns, mut fault) = (self.end_ns.wrapping_sub(self.start_ns), None);
        if let Some(last) = self.last_command.filter(|last| last.end_ns > self.end_ns) {
            (ns, fault) = (last.end_ns.wrapping_sub(self.start_ns), Some(Fault::EarlyMarker));
        }
        // The host time tells how often the counter wrapped. Timestamps that are merely reversed do
        // not pass for a wrap, since the host time is then less than a period.
        let unwrapped = self.counter.unwrapped(ns, host_ns);
        if unwrapped > ns {
            (ns, fault) = (unwrapped, Some(Fault::Wrapped));
        }
        match ns {
            ..0 => Err(Fault::Reversed),
            _ if ns > host_ns => Err(Fault::AboveHostTime),
            _ => Ok((ns, fault)),
        }
    }

    /// Like [`span`](Self::span), for a time that is reported by itself. A time of zero is then an
    /// error, and one of only a few ticks is labelled as coarse.
    pub fn lap(&self, host_ns: i64) -> Result<(i64, Option<Fault>), Fault> {
        match self.span(host_ns)? {
            (0, _) => Err(Fault::Unresolved),
            (ns, _) if (ns as f64) < FEWEST_TICKS * self.counter.tick_ns => {
                Ok((ns, Some(Fault::Coarse)))
            }
            resolved => Ok(resolved),
        }
    }

    /// Like [`lap`](Self::lap), for a call that the host submitted at the time `submitted`, and saw
    /// to have ended at the time `seen`.
    pub fn checked(&self, submitted: i64, seen: i64) -> Result<(i64, Option<Fault>), Fault> {
        let most = self.most_between(submitted, seen);
        let Some(period) = self.counter.period_ns else { return self.lap(most) };
        let raw = self.end_ns.wrapping_sub(self.start_ns);
        // Level Zero's adapter takes two equal timestamps for a wrap, and adds a period less a tick.
        if (period.saturating_sub(raw) as f64 / self.counter.tick_ns).round() == 1.0 {
            return Err(Fault::Unresolved);
        }
        // The call may have ended long ago, so the host's time does not count its wraps. It has
        // wrapped once if its end lies most of a period before its start, and never more often.
        self.lap(most.min(raw.max(0).saturating_add(period / 2)).min(raw.saturating_add(period)))
    }

    /// The longest that the device can make of the host's time from `since` to `seen`.
    pub fn most_between(&self, since: i64, seen: i64) -> i64 {
        (seen - since).saturating_add((seen - since) / DRIFT + self.counter.tick_ns as i64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: i64 = 52 << 32;

    #[test]
    fn a_wrap_is_corrected_where_the_width_is_known_and_refused_elsewhere() {
        let across = |counter| Stamps::between(PERIOD - 10 * 52, 20 * 52, counter).lap(9_000);
        assert_eq!(across(Counter::new(52.0).wrapping_at(32)), Ok((1_560, Some(Fault::Wrapped))));
        assert_eq!(across(Counter::new(52.0)), Err(Fault::Reversed));
    }

    #[test]
    fn a_lap_of_several_periods_counts_them_all_and_a_reversal_is_no_wrap() {
        let counter = Counter::new(52.0).wrapping_at(32);
        let truth = 3 * PERIOD + 5_200;
        assert_eq!(
            Stamps::between(0, 5_200, counter).lap(truth + 40_000),
            Ok((truth, Some(Fault::Wrapped)))
        );
        assert_eq!(Stamps::between(5_200, 0, counter).lap(40_000), Err(Fault::Reversed));
    }

    #[test]
    fn a_time_above_the_hosts_or_within_a_few_ticks_is_labelled() {
        let counter = Counter::new(1_000.0);
        assert_eq!(Stamps::between(0, 9_000, counter).lap(8_000), Err(Fault::AboveHostTime));
        assert_eq!(Stamps::between(0, 2_000, counter).lap(8_000), Ok((2_000, Some(Fault::Coarse))));
        assert_eq!(Stamps::between(7, 7, counter).lap(8_000), Err(Fault::Unresolved));
    }

    #[test]
    fn a_commands_own_timestamps_wrap_once_at_most() {
        let ns = |start: i64| Counter::new(52.0).wrapping_at(32).command_ns(start as u64, 520);
        assert_eq!([0, PERIOD - 520].map(ns), [Ok(520), Ok(1_040)]);
        assert_eq!([1_040, 2 * PERIOD - 520].map(ns), [Err(Fault::Reversed); 2]);
        assert_eq!([468, 520].map(ns), [Err(Fault::Unresolved); 2]);
    }

    #[test]
    fn half_a_period_as_the_limit_gives_the_shorter_way_round() {
        let shorter = |ns| Counter::new(52.0).wrapping_at(32).unwrapped(ns, PERIOD / 2);
        assert_eq!([52, -52, 52 - PERIOD, PERIOD - 52].map(shorter), [52, -52, 52, -52]);
    }

    #[test]
    fn level_zeros_false_wrap_of_a_very_short_kernel_is_not_224_seconds() {
        let counter = Counter::new(52.0).wrapping_at(32);
        assert_eq!(counter.command_ns(520, 520 + PERIOD as u64 - 52), Err(Fault::Unresolved));
    }
}
