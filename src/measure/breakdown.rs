//! What a measurement says of single calls, of the commands in one, and of the cores that it ran on.

use crate::{Counters, Resources, base::stats::Sorted};
use serde::{Deserialize, Serialize};

/// A [`Tail`] has this many times.
const TAIL_TIMES: usize = 16;
/// A tail has the time of one call in each of this many equal groups, so it spans the slowest 4%.
const TAIL_GROUPS: usize = 400;

/// The measured times of single calls, which include the floor as the median does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallTimes {
    /// The mean, which is what a long loop of calls costs for each.
    pub mean_ns: f64,
    /// The fastest call.
    pub min_ns: f64,
    /// The time that 99% of the calls stayed within.
    pub p99_ns: f64,
    /// The slowest call.
    pub max_ns: f64,
    /// Whether slow calls lift the mean by a tenth or more, and are no accidents.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_lifted: bool,
    /// Pooled figures have none, and neither have those of earlier releases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) tail: Option<Tail>,
}

/// What it takes to pool the calls of several measurements.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Tail {
    /// The number of calls in the mean.
    calls: f64,
    /// The number of calls whose own time is known.
    known: u32,
    /// The slowest time of each group, from the slowest group down.
    slowest_ns: [f64; TAIL_TIMES],
}

impl Tail {
    /// Takes at least one time, in ascending order. None is kept below `least_ns`.
    pub fn new(calls: f64, each_ns: &[f64], least_ns: f64) -> Self {
        let (known, group) = (each_ns.len(), each_ns.len().div_ceil(TAIL_GROUPS));
        let slowest = |index| each_ns[known.saturating_sub(1 + index * group)].max(least_ns);
        Self { calls, known: known as u32, slowest_ns: std::array::from_fn(slowest) }
    }

    /// The most calls that can have taken longer than `ns`.
    fn above(&self, ns: f64) -> usize {
        let (known, groups) = (self.known as usize, self.slowest_ns.partition_point(|&it| it > ns));
        if groups == TAIL_TIMES { known } else { known.min(groups * known.div_ceil(TAIL_GROUPS)) }
    }
}

impl CallTimes {
    /// Gives the figures of the calls of all parts together. The 99th percentile is the least time
    /// that is known to hold 99% of them. It is exact if no part has over 400 calls, or over 15 of
    /// the slowest 1%. It is never too low, and never above the highest of the parts' own.
    pub(super) fn pool(parts: &[Self]) -> Option<Self> {
        let each = |field: fn(&Self) -> f64| parts.iter().map(field);
        let tails: Vec<_> =
            parts.iter().map(|it| it.tail).collect::<Option<_>>().unwrap_or_default();
        let allowed = tails.iter().map(|tail| tail.known as usize).sum::<usize>() / 100;
        let is_low = |&ns: &f64| tails.iter().map(|tail| tail.above(ns)).sum::<usize>() > allowed;
        let times = Sorted::new(tails.iter().flat_map(|tail| tail.slowest_ns));
        let enough = &times.values()[times.values().partition_point(is_low)..];
        let highest_ns = each(|part| part.p99_ns).reduce(f64::max)?;
        // Unless every part has a tail, they count as equally long.
        let weights = || (0..parts.len()).map(|index| tails.get(index).map_or(1.0, |it| it.calls));
        let total_ns: f64 = weights().zip(parts).map(|(calls, part)| calls * part.mean_ns).sum();
        Some(Self {
            min_ns: each(|part| part.min_ns).reduce(f64::min)?,
            max_ns: each(|part| part.max_ns).reduce(f64::max)?,
            mean_ns: total_ns / weights().sum::<f64>(),
            p99_ns: enough.iter().copied().fold(highest_ns, f64::min),
            is_lifted: false,
            tail: None,
        })
    }
}

/// The commands of one name that a call submits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Command {
    /// A kernel's C++ name, or the kind of another command in brackets, such as `[copy]`.
    pub name: String,
    /// How many of them one call submits.
    pub count: u32,
    /// Their share of the net times of all commands, from 0 to 1. It is unknown if one of them has
    /// no timestamps.
    pub share: Option<f64>,
    /// Whether they go to a queue other than the one that is timed.
    pub on_other_queue: bool,
    /// The bytes of registers that the kernel spills to memory, as far as the driver tells.
    pub spill_bytes: u64,
    /// The bytes of its variables that are not in registers, as far as the driver tells.
    #[serde(default, skip_serializing_if = "is_default")]
    pub private_bytes: u64,
    /// What it takes of a core.
    #[serde(flatten, skip_serializing_if = "is_default")]
    pub resources: Resources,
    /// The counters of its first launch in a call, if [`Bench::counters`](crate::Bench::counters)
    /// asked for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counters: Option<Counters>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The host's cores while a measurement ran on them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostCores {
    pub count: u32,
    /// The median time of the *pace kernel*, whose fixed work shows a core's clock.
    pub pace_ns: f64,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(each_ns: &[f64]) -> CallTimes {
        let (sorted, len) = (Sorted::new(each_ns.iter().copied()), each_ns.len());
        let (values, mean_ns) = (sorted.values(), each_ns.iter().sum::<f64>() / len as f64);
        let [min_ns, p99_ns, max_ns] = [1, (99 * len).div_ceil(100), len].map(|at| values[at - 1]);
        let tail = Some(Tail::new(len as f64, values, 0.0));
        CallTimes { mean_ns, min_ns, p99_ns, max_ns, is_lifted: false, tail }
    }

    #[test]
    fn pooled_figures_are_those_of_all_the_calls() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (most, is_exact) in [(5, true), (120, true), (5_000, false)].repeat(20) {
            let part = |_| (0..rng.usize(1..most)).map(|_| 1.0 / rng.f64()).collect::<Vec<_>>();
            let calls: Vec<_> = (0..12).map(part).collect();
            let mut parts: Vec<_> = calls.iter().map(|calls| times(calls)).collect();
            let (pooled, all) = (CallTimes::pool(&parts).unwrap(), times(&calls.concat()));
            let most_ns = if is_exact { all.p99_ns } else { 1.5 * all.p99_ns };
            assert!((all.p99_ns..=most_ns).contains(&pooled.p99_ns), "{pooled:?} for {all:?}");
            assert!((pooled.mean_ns / all.mean_ns - 1.0).abs() < 1e-9);
            assert_eq!(CallTimes::pool(&[parts[0]; 12]).unwrap().p99_ns, parts[0].p99_ns);
            parts[0].tail = None;
            assert!(CallTimes::pool(&parts).unwrap().p99_ns >= all.p99_ns);
        }
    }
}
