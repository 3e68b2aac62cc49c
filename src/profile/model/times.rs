//! The type of a row of a profile, and its statistics.

use super::histogram::Histogram;
use serde::{Deserialize, Serialize};
use std::fmt;

/// What a name stands for. All but [`Region`](Self::Region) count as kernel time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Kind {
    /// A parallel loop, or any kernel that is none of the others.
    ParFor,
    /// A reduction.
    ParRed,
    /// A prefix sum.
    ParScan,
    /// A transfer of memory.
    Copy,
    /// A stretch of the host's time.
    Region,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}

/// The statistics of a set of calls. A figure is `None` if no call was timed, or if a file that
/// was read does not hold it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Times {
    /// The number of calls, timed or not.
    pub calls: u64,
    /// The number of calls whose time failed a check. Their times are in none of the figures.
    pub untimed_calls: u64,
    /// The sum of the times of the calls.
    pub total_seconds: f64,
    /// The shortest call.
    pub min_seconds: Option<f64>,
    /// The longest call.
    pub max_seconds: Option<f64>,
    /// The standard deviation of the calls, as a population.
    pub deviation_seconds: Option<f64>,
    /// The median call, to within 0.8%.
    pub median_seconds: Option<f64>,
    /// The time that only one call in a hundred exceeds, to within 0.8%.
    pub p99_seconds: Option<f64>,
}

impl Times {
    /// The average of the calls that were timed.
    pub fn mean_seconds(&self) -> Option<f64> {
        (self.timed() > 0.0).then(|| self.total_seconds / self.timed())
    }

    pub(crate) fn of_call(ns: Option<i64>) -> Self {
        let seconds = ns.map(seconds);
        Self {
            calls: 1,
            untimed_calls: ns.is_none().into(),
            total_seconds: seconds.unwrap_or(0.0),
            min_seconds: seconds,
            max_seconds: seconds,
            deviation_seconds: ns.map(|_| 0.0),
            ..Self::default()
        }
    }

    pub(crate) fn timed(&self) -> f64 {
        self.calls.saturating_sub(self.untimed_calls) as f64
    }

    /// Takes the quantiles from a histogram, if it holds all the timed calls.
    pub(crate) fn set_quantiles(&mut self, histogram: &Histogram) {
        let whole = Some(histogram).filter(|it| it.calls() as f64 == self.timed());
        self.median_seconds = whole.and_then(Histogram::median);
        self.p99_seconds = whole.and_then(Histogram::p99);
    }

    /// Adds more calls. The quantiles stay as they were.
    pub(crate) fn add(&mut self, other: &Self) {
        let figures =
            |times: &Self| (times.min_seconds, times.max_seconds, times.deviation_seconds);
        (self.min_seconds, self.max_seconds, self.deviation_seconds) =
            match (self.mean_seconds(), other.mean_seconds()) {
                (_, None) => figures(self),
                (None, _) => figures(other),
                (Some(mean), Some(other_mean)) => {
                    // Pooling variances, unlike summing squares, keeps a small one's digits.
                    let share = other.timed() / (self.timed() + other.timed());
                    let between = (mean - other_mean).powi(2) * share * (1.0 - share);
                    let pool = |(a, b): (f64, f64)| a * a * (1.0 - share) + b * b * share + between;
                    let deviations = self.deviation_seconds.zip(other.deviation_seconds);
                    (
                        self.min_seconds.zip(other.min_seconds).map(|(a, b)| a.min(b)),
                        self.max_seconds.zip(other.max_seconds).map(|(a, b)| a.max(b)),
                        deviations.map(pool).map(f64::sqrt),
                    )
                }
            };
        self.calls = self.calls.saturating_add(other.calls);
        self.untimed_calls = self.untimed_calls.saturating_add(other.untimed_calls);
        self.total_seconds += other.total_seconds;
    }
}

pub(crate) fn seconds(ns: i64) -> f64 {
    ns as f64 / 1e9
}

/// Gives `part` as a percentage of `whole`, or 0 if `whole` is 0.
pub(crate) fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { 100.0 * part / whole } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deviation_of_nanoseconds_in_calls_of_minutes_keeps_its_digits() {
        let mut times = Times::of_call(None);
        for ns in [2, 4, 4, 4, 5, 5, 7, 9] {
            times.add(&Times::of_call(Some(60_000_000_000 + ns)));
        }
        assert_eq!((times.calls, times.untimed_calls), (9, 1));
        assert_eq!(
            (times.min_seconds, times.max_seconds),
            (Some(60.000000002), Some(60.000000009))
        );
        assert!((times.mean_seconds().unwrap() - 60.000000005).abs() < 1e-12);
        assert!((times.deviation_seconds.unwrap() - 2e-9).abs() < 1e-13);
    }
}
