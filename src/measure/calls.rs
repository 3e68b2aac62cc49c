//! How the times of single calls are spread. A median alone would hide the rare slow ones.

use super::{CallTimes, breakdown::Tail, sampler::Sample};
use crate::base::stats::Sorted;

/// The times of no more calls than this are kept, which bounds memory and the cost of sorting.
const MOST_KEPT: usize = 1 << 16;
/// Slow calls matter once they lift the mean this far above the median, as a share of it.
const LEAST_LIFT: f64 = 0.5;
/// They must also lift it by this much, since marks around a single call are noisy below that.
const LEAST_LIFT_NS: f64 = 1e3;
/// A smaller lift gets no warning, but from this share and time on it counts in a ranking.
const LEAST_RANKED_LIFT: [f64; 2] = [0.1, 5e3];
/// A long run has this many calls, which hold a few slow ones in each half if one in 32 is slow.
const LONG_CALLS: f64 = 256.0;
/// So many of the slowest calls in each half of a run are put down to the system, which interrupts
/// any program at times.
const ACCIDENTS: usize = 2;
/// Where calls run on the host's own cores, so is one call in this many.
const HOST_ACCIDENT_ONE_IN: usize = 200;
/// A mean that rests on slow calls is known to about a tenth once it has this many of them.
const SLOW_CALLS_FOR_A_MEAN: usize = 24;

/// The calls since the warm-up.
#[derive(Default)]
pub struct Calls {
    on_host_cores: bool,
    count: f64,
    total_ns: f64,
    /// The times of those that had marks of their own.
    each_ns: Vec<f64>,
}

impl Calls {
    pub fn new(on_host_cores: bool) -> Self {
        Self { on_host_cores, ..Self::default() }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.on_host_cores);
    }

    pub fn add(&mut self, sample: &Sample) {
        self.count += f64::from(sample.calls);
        self.total_ns += match sample.calls_ns.as_slice() {
            [] => f64::from(sample.calls) * sample.times.device_ns,
            each => each.iter().sum(),
        };
        self.each_ns.extend(sample.calls_ns.iter().take(MOST_KEPT - self.each_ns.len()));
    }

    /// The number of calls whose own time is known.
    pub fn known(&self) -> usize {
        self.each_ns.len()
    }

    /// Tells whether calls that are far slower than most, and too many to be accidents, lift the
    /// mean. They must do so in both halves of the run, since another load comes in bursts.
    pub fn has_slow_tail(&self) -> bool {
        self.is_lifted([LEAST_LIFT, LEAST_LIFT_NS])
    }

    fn is_lifted(&self, least: [f64; 2]) -> bool {
        let (early, late) = self.each_ns.split_at(self.known() / 2);
        self.lift_mean(early, ACCIDENTS, least) && self.lift_mean(late, ACCIDENTS, least)
    }

    /// Tells whether there are enough calls for a long run.
    pub fn are_many(&self) -> bool {
        self.count >= LONG_CALLS
    }

    /// Tells whether more calls are needed: to tell slow calls from accidents, or for their mean.
    pub fn is_unsure(&self) -> bool {
        if !self.lift_mean(&self.each_ns, self.on_host_cores.into(), [LEAST_LIFT, LEAST_LIFT_NS]) {
            return false;
        }
        let mean_ns = self.total_ns / self.count;
        self.each_ns.iter().filter(|&&ns| ns > mean_ns).count() < SLOW_CALLS_FOR_A_MEAN
    }

    /// Tells whether slow calls lift the mean of these by a share and by a time, even without so many `accidents`.
    fn lift_mean(&self, each_ns: &[f64], accidents: usize, [share, ns]: [f64; 2]) -> bool {
        let more = if self.on_host_cores { each_ns.len() / HOST_ACCIDENT_ONE_IN } else { 0 };
        let Some(rest) = each_ns.len().checked_sub(accidents + more).filter(|&rest| rest > 0)
        else {
            return false;
        };
        let sorted = Sorted::new(each_ns.iter().copied());
        let (median, mean) =
            (sorted.median(), sorted.values()[..rest].iter().sum::<f64>() / rest as f64);
        mean - median > (share * median).max(ns)
    }

    /// Gives the figures, if any call was timed by itself. `median_ns` is known more finely than
    /// single calls are, so they are kept on their sides of it.
    pub fn times(&self, median_ns: f64) -> Option<CallTimes> {
        let sorted = Sorted::new(self.each_ns.iter().copied());
        let (values, mean_ns) = (sorted.values(), self.total_ns / self.count);
        Some(CallTimes {
            min_ns: values.first()?.min(median_ns).min(mean_ns),
            max_ns: values.last()?.max(median_ns).max(mean_ns),
            p99_ns: values[(99 * values.len()).div_ceil(100) - 1].max(median_ns),
            mean_ns,
            is_lifted: self.has_slow_tail() || self.is_lifted(LEAST_RANKED_LIFT),
            tail: Some(Tail::new(self.count, values, median_ns)),
        })
    }
}
