//! Reasons not to trust a figure, and the tests for those that show in the samples' shape.

use crate::base::stats::{Sorted, Z99};
use serde::{Deserialize, Serialize};
use std::fmt;

/// A group of samples needs this many, so that one outlier cannot be its median.
const FEWEST_IN_A_GROUP: usize = 3;
/// Two medians must be over this many steps of the resolution apart, since the clock's rounding
/// alone can move each by one.
const FEWEST_STEPS: f64 = 2.0;
/// A smaller drift than this share gets no warning. It is little more than the 2% that a comparison
/// allows between two runs anyway.
const LEAST_DRIFT: f64 = 0.03;
/// A mode holds at least one sample in this many. A smaller group is taken for outliers, which the
/// median ignores.
const MODE_ONE_IN: usize = 6;
/// Modes closer than this share get no warning, since the median is then near to both.
const LEAST_MODE_GAP: f64 = 0.05;
/// Modes lie this many times their summed spreads apart. Any one group can be cut in two, but its
/// halves lie closer than that.
const MODE_SPREADS: f64 = 4.0;

/// A reason not to trust a figure. It prints as advice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Warning {
    /// Nothing was seen to be submitted.
    NoWork,
    /// The closure's calls could not be queued before they ran, so the measured time includes the
    /// host's.
    Ungated,
    /// The host takes longer to submit the work than the device to run it.
    LaunchBound,
    /// The kernel's own time is lost in that of an empty kernel, or in the clock's tick.
    NearResolution,
    /// The time changed while it was being sampled.
    Drifting,
    /// The samples fall into two groups.
    TwoModes,
    /// The device ran well below the highest speed that it has shown.
    Throttled,
    /// There are too few samples for a 95% interval.
    FewSamples,
    /// The budget ended with an interval wider than 5% either side.
    Noisy,
    /// Some batches were lost to bad timestamps.
    BadTimestamps,
    /// Two compared figures come from different devices, drivers or toolchains.
    DifferentHardware,
    /// One of two compared figures is warm and the other cold, or their methods or loads differ.
    DifferentMethod,
    /// The first call took far longer on the device than later ones, so it may have used up their
    /// input.
    SlowFirstCall,
    /// Some calls are so much slower than the rest that the mean is far above the median.
    RareSlowCalls,
    /// The declared work gives a rate that this device cannot reach.
    ImpossibleRate,
    /// The declared bytes fit in the device's cache, so their rate is not that of its memory.
    FitsCache,
    /// A kernel spills registers to memory.
    Spills,
    /// The closure submits to another device, whose clock is known less well beside this one's.
    ForeignQueue,
    /// The device's clock was far below its top.
    LowClock,
    /// The drivers' records could not be had, so only the time between marks on this queue is known.
    NoRecords,
    /// Work was seen that the time leaves out.
    UncountedWork,
    /// The host's cores, on which the work runs, were well below the highest speed that they have
    /// shown. It stands in the place of [`Throttled`](Self::Throttled) there.
    BusyCores,
    /// The declared work is far from what the hardware counted.
    MiscountedWork,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoWork => "no work: nothing was seen, so submit to the queue that the closure is given",
            Self::Ungated => "ungated: the time includes the host's, so move waits and host work out of the closure",
            Self::LaunchBound => "launch bound: a launch takes longer than the work, so fuse kernels or give each more",
            Self::NearResolution => "near resolution: the net time is lost in the floor or a tick, so give the kernel more work",
            Self::Drifting => "drifting: the time changed during the run, so raise the budget or restore the input",
            Self::TwoModes => "two modes: the samples form two groups, so look for another load or calls that differ",
            Self::Throttled => "throttled: the device fell below 3/4 of its speed, so check its cooling, power and load",
            Self::BusyCores => "busy cores: they fell below 3/4 of their speed, so stop other programs",
            Self::MiscountedWork => "miscounted work: the declared flops or bytes are far from the hardware's count",
            Self::FewSamples => "few samples: they give no 95% interval, so raise the budget",
            Self::Noisy => "noisy: the median is not known to 5%, so raise the budget or stop other loads",
            Self::BadTimestamps => "bad timestamps: some samples were lost to them, so try another driver",
            Self::DifferentHardware => "different hardware: the device, driver or toolchain differs, so measure both on one",
            Self::DifferentMethod => "different method: the cache state, load or method differs, so measure both alike",
            Self::SlowFirstCall => "slow first call: later ones may find their work done, so restore the input in a setup",
            Self::RareSlowCalls => "rare slow calls: they lift the mean far above the median, and a loop runs at the mean",
            Self::ImpossibleRate => "impossible rate: check the declared work, that it is done, and that the data is not zeros",
            Self::FitsCache => "fits cache: the bandwidth is the cache's, so use more data or a cold cache",
            Self::Spills => "spills: a kernel keeps registers in memory, so give each work-item less to hold",
            Self::ForeignQueue => "foreign queue: the closure submits to another device, so time each device by itself",
            Self::NoRecords => "no records: other queues are left out and most launches count; `unseen` says why",
            Self::UncountedWork => "uncounted work: some work has no time, so submit and finish all of it within the closure",
            Self::LowClock => "low clock: it was below 4/5 of its top, so use sustained load or check power and cooling",
        })
    }
}

/// Tells whether the first and the last third of a series differ by enough to matter, and by more
/// than chance.
pub(super) fn drifts(series: &[f64], resolution: f64) -> bool {
    let third = series.len() / 3;
    if third < FEWEST_IN_A_GROUP {
        return false;
    }
    let [early, late] =
        [&series[..third], &series[series.len() - third..]].map(|part| Sorted::new(part.to_vec()));
    let ([a, b], [c, d]) = (early.interval(Z99), late.interval(Z99));
    let least = (LEAST_DRIFT * early.median()).max(FEWEST_STEPS * resolution);
    (b < c || d < a) && (early.median() - late.median()).abs() > least
}

/// Tells whether the samples form two sizeable groups that lie well apart.
pub(super) fn has_two_modes(samples: &Sorted, len: usize, resolution: f64) -> bool {
    samples.split((len / MODE_ONE_IN).max(FEWEST_IN_A_GROUP)).is_some_and(|(low, high)| {
        let least = (LEAST_MODE_GAP * low.median()).max(FEWEST_STEPS * resolution);
        high.median() - low.median() > least.max(MODE_SPREADS * (low.spread() + high.spread()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_warning_is_one_line_that_begins_with_its_name_and_has_an_entry_in_the_manual() {
        // The error lists the names of all variants.
        let error = serde_json::from_str::<Warning>("\"\"").unwrap_err().to_string();
        let names: Vec<_> = error.split('`').skip(3).step_by(2).collect();
        let manual = include_str!("../../docs/warnings.md");
        assert_eq!(names.len(), manual.matches("\n| `").count());
        for name in names {
            let line = serde_json::from_value::<Warning>(name.into()).unwrap().to_string();
            let name = name.replace('_', " ");
            assert!(line.starts_with(&format!("{name}: ")) && line.len() <= 100, "{line}");
            assert!(manual.contains(&format!("\n| `{name}` |")), "{name}");
        }
    }
}
