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
            Self::NoWork => {
                "no work seen on this queue: submit to the queue that the closure is given"
            }
            Self::Ungated => {
                "ungated: the measured time includes the host's, since the closure waits for the \
                 device or computes on the host. Move waits and copies to the host out of it"
            }
            Self::LaunchBound => {
                "launch-bound: the host needs longer to submit the work than the device to run it, \
                 so a loop of it runs at the host's pace. Fuse kernels or give each more work"
            }
            Self::NearResolution => {
                "near the resolution: the net time is lost in the floor or the clock's tick. Give \
                 the kernel more work"
            }
            Self::Drifting => {
                "drifting: the time changed during the run. Raise the budget so that it settles, \
                 or reset the kernel's input in a set-up"
            }
            Self::TwoModes => {
                "two modes: the samples fall into two groups, and the median shows one. Look for \
                 another load on the device, or for work that differs between calls"
            }
            Self::Throttled => {
                "throttled: the device ran below 3/4 of its best speed. Those samples were left \
                 out if enough others remained. Let it cool, or check its power limit and other \
                 loads"
            }
            Self::BusyCores => {
                "busy cores: they ran below 3/4 of their best speed, as when they are shared. Those \
                 samples were left out if enough others remained. Stop other programs"
            }
            Self::MiscountedWork => {
                "miscounted work: the declared flops or bytes are far from those that the hardware \
                 counted. Check the declaration, or look for work that the kernel skips or repeats"
            }
            Self::FewSamples => "too few samples for a 95% interval: raise the budget",
            Self::Noisy => {
                "noisy: the median is not known to 5%. Raise the budget, or stop other loads"
            }
            Self::BadTimestamps => {
                "the device gave impossible timestamps, and those samples were left out: try \
                 another driver"
            }
            Self::DifferentHardware => {
                "the device, driver or toolchain differs between the two: measure both on one \
                 set-up to compare code"
            }
            Self::DifferentMethod => {
                "the two differ in cache state, load or method: measure both the same way"
            }
            Self::SlowFirstCall => {
                "slow first call: it took over ten times as long on the device as later ones, so \
                 they may find their work done. If the kernel uses up its input, restore that in a \
                 setup"
            }
            Self::RareSlowCalls => {
                "rare slow calls: they lift the mean far above the median, and a loop runs at the \
                 mean. Look for work that only some calls do, or for another load on the device"
            }
            Self::ImpossibleRate => {
                "impossible rate: this device cannot do the declared work in that time. Check the \
                 declared count, that the compiler has not removed the work, and that the data is \
                 not of zeros, which some cards compress"
            }
            Self::FitsCache => {
                "fits the cache: the bandwidth is the cache's, not the memory's. Use more data, or \
                 measure with a cold cache"
            }
            Self::Spills => {
                "spills: a kernel keeps registers in memory, which slows it. Give each work-item \
                 less to hold, or ask for more registers"
            }
            Self::ForeignQueue => {
                "foreign queue: the closure submits to another device, and the time is that for \
                 which either was busy. Time each device by itself"
            }
            Self::NoRecords => {
                "no records: the commands were not seen, so work on other queues is left out, and \
                 the net time holds all launches but one. The result's `unseen` says why"
            }
            Self::UncountedWork => {
                "uncounted work: another thread submitted outside the calls, or a command on another \
                 queue had no time or did not end. Submit and finish all work within the closure"
            }
            Self::LowClock => {
                "low clock: the device ran below 4/5 of its top clock. Measure under sustained \
                 load, or check its power limit and cooling"
            }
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
