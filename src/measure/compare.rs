//! Decides which of two measured candidates is faster.
//!
//! The *floor* is the time that an empty kernel reads, and a *net time* is a time less its floor.

use super::{CallTimes, Measurement, Method, Warning, cost, rounds, sharing::Allowance};
use crate::{
    Error, Nanos, Result,
    base::stats::{FEWEST_SAMPLES, Sorted, Z99, median, series_interval},
};
use serde::{Deserialize, Serialize};
use std::fmt;

/// The share by which one unchanged kernel is allowed to differ between two runs. Separate runs are
/// not paired, so a change in the device's speed between them does not cancel.
pub(crate) const DRIFT: f64 = 0.02;
/// The share of the floor by which one kernel can read steadily longer in one process than in
/// another. On an H200 that is up to 0.15 µs, which no number of turns averages out.
pub(crate) const PROCESS_BIAS: f64 = 0.125;

/// In a *turn*, each side is measured once. The verdict is checked each time that this many more
/// have been taken. With fewer turns, a 99% interval would be their whole range.
pub(super) const TURNS_FOR_A_LOOK: usize = 12;
/// A verdict that is still unclear after this many turns is left so, which bounds the time taken.
pub(super) const MOST_TURNS: usize = 4 * TURNS_FOR_A_LOOK;
/// Sampling in pairs stops early only with this many. With fewer, a 99% interval would be their
/// whole range.
const FEWEST_PAIRS: usize = 2 * FEWEST_SAMPLES;
/// A ratio of means that rest on rare calls is known to within this factor.
const MEAN_DOUBT: f64 = 1.25;
/// A time counts as at least this in a ratio. It is above zero, and below the time of any real
/// call.
const LEAST_NS: f64 = 1e-3;

/// How the candidate stands to the baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// The speed-up is past the threshold, and its interval excludes 1.
    Faster,
    /// The slow-down is past the threshold, and its interval excludes 1.
    Slower,
    /// The whole interval is within the threshold.
    Same,
    /// None of the other verdicts holds, or there are too few samples to tell.
    Unclear,
}

impl Verdict {
    /// Judges a speed-up that lies within an interval.
    pub(crate) fn of(speedup: f64, [low, high]: [f64; 2], threshold: f64) -> Self {
        let edge = 1.0 + threshold;
        match speedup {
            _ if speedup > edge && low > 1.0 => Self::Faster,
            _ if speedup < 1.0 / edge && high < 1.0 => Self::Slower,
            _ if 1.0 / edge <= low && high <= edge => Self::Same,
            _ => Self::Unclear,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Two measurements and how they stand to each other.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The baseline's time over the candidate's: above 1 if the candidate is faster. If either side
    /// has no work there is none, and this and the interval are NaN.
    pub speedup: f64,
    /// A confidence interval for the speed-up.
    pub interval: [f64; 2],
    /// What the speed-up and its interval mean, given the threshold.
    pub verdict: Verdict,
    /// Whether net times were compared. If either is below its floor, measured times are compared
    /// instead.
    pub of_net_times: bool,
    /// The warnings of both sides, and those about the pair.
    pub warnings: Vec<Warning>,
    /// The baseline's measurement.
    pub baseline: Measurement,
    /// The candidate's measurement.
    pub candidate: Measurement,
}

/// The `(time, floor)` of the baseline and of the candidate in one round.
pub(super) struct Pair(pub [(f64, f64); 2]);

struct Estimate {
    speedup: f64,
    interval: [f64; 2],
    of_net_times: bool,
    samples: usize,
}

impl Estimate {
    /// Takes the speed-up of the means, if rare slow calls set that far from the medians'. Between
    /// runs that are not `paired`, the machine may have caused those, so the interval holds both.
    fn with_slow_calls(self, sides: &[Measurement; 2], paired: bool) -> Self {
        let is_lifted = |side: &Measurement| {
            side.warnings.contains(&Warning::RareSlowCalls) && cost::lifted_mean_ns(side).is_some()
        };
        let [a, b] =
            sides.each_ref().map(|side| side.calls.map_or(side.median_ns, |it| it.mean_ns));
        let speedup = ratio(a, b);
        let [low, high] = [speedup / MEAN_DOUBT, speedup * MEAN_DOUBT];
        if !sides.iter().any(is_lifted) || (low..=high).contains(&self.speedup) {
            return self;
        }
        let [least, most] = if paired { [low, high] } else { self.interval };
        Self { speedup, interval: [low.min(least), high.max(most)], of_net_times: false, ..self }
    }

    /// Estimates the speed-up of two closures that were sampled in pairs on one queue.
    fn paired(pairs: &[Pair]) -> Self {
        let (floors, of_net_times) = floors_to_subtract(medians(pairs));
        // One floor for both adds no noise, and a side's further launches then count against it.
        let ratios = ratios(pairs, [floors[0].min(floors[1]); 2]);
        let (speedup, interval) = (ratios.median(), ratios.interval(Z99));
        Self { speedup, interval, of_net_times, samples: pairs.len() }
    }

    /// Estimates the speed-up from two processes that took turns.
    fn across_processes(pairs: &[Pair]) -> Self {
        let sides = medians(pairs);
        let (([a, b], of_net_times), bias) = (floors_to_subtract(sides), process_bias_ns(sides));
        let low = ratios(pairs, [a + bias, b]).interval(Z99)[0];
        let high = ratios(pairs, [a - bias, b]).interval(Z99)[1];
        let speedup = ratios(pairs, [a, b]).median();
        Self { speedup, interval: [low, high], of_net_times, samples: pairs.len() }
    }

    /// Estimates the speed-up from two runs whose samples are not paired.
    fn separate([a, b]: &[Measurement; 2]) -> Self {
        let sides = [a, b].map(|side| (side.median_ns, side.floor_ns));
        let ((floors, of_net_times), bias) = (floors_to_subtract(sides), process_bias_ns(sides));
        let of = |a: f64, b: f64| ratio(a - floors[0], b - floors[1]);
        let low = of(a.interval_ns[0] - bias, b.interval_ns[1]);
        let high = of(a.interval_ns[1] + bias, b.interval_ns[0]);
        let interval = [low / (1.0 + DRIFT), high * (1.0 + DRIFT)];
        let (speedup, interval) =
            Allowance::between(a, b).apply(of(a.median_ns, b.median_ns), interval);
        Self { speedup, interval, of_net_times, samples: a.samples.min(b.samples) }
    }
}

/// Gives each pair's speed-up, after `a` and `b` are taken off its two times. The order within each
/// pair was random, so a sign test on these holds however the device drifts.
fn ratios(pairs: &[Pair], [a, b]: [f64; 2]) -> Sorted {
    Sorted::new(pairs.iter().map(|pair| ratio(pair.0[0].0 - a, pair.0[1].0 - b)))
}

/// Gives the median time and the median floor of each side.
fn medians(pairs: &[Pair]) -> [(f64, f64); 2] {
    [0, 1].map(|side| {
        let time = median(pairs.iter().map(|pair| pair.0[side].0));
        (time, median(pairs.iter().map(|pair| pair.0[side].1)))
    })
}

fn process_bias_ns([(_, a), (_, b)]: [(f64, f64); 2]) -> f64 {
    PROCESS_BIAS * a.max(b)
}

/// Takes each side's `(time, floor)`, and gives the floors to subtract and `true`. If a net time is
/// so small that a ratio would be mostly noise, it gives zeros and `false`.
fn floors_to_subtract(sides: [(f64, f64); 2]) -> ([f64; 2], bool) {
    let resolved = sides.iter().all(|(time, floor)| time - floor >= *floor);
    (sides.map(|(_, floor)| if resolved { floor } else { 0.0 }), resolved)
}

/// Divides two times. The result is finite and positive even for times of zero or less, which carry
/// a warning of their own.
fn ratio(a_ns: f64, b_ns: f64) -> f64 {
    a_ns.max(LEAST_NS) / b_ns.max(LEAST_NS)
}

/// Tells whether more rounds could not change the verdict, as both ends of the interval get the same
/// one. That is stricter than a verdict, since repeated looks would otherwise turn chance into one.
pub(super) fn is_settled(pairs: &[Pair], threshold: f64) -> bool {
    pairs.len() >= FEWEST_PAIRS && {
        let ends =
            Estimate::paired(pairs).interval.map(|end| Verdict::of(end, [end; 2], threshold));
        ends[0] == ends[1]
    }
}

pub(super) fn check_share(name: &str, share: f64) -> Result<()> {
    if share.is_finite() && share >= 0.0 {
        return Ok(());
    }
    Err(Error::invalid(format!("the {name} is a share such as 0.05, not {share}")))
}

impl Comparison {
    /// Compares measurements of separate runs, such as saved ones. The interval is widened by 2%
    /// for drift between the runs, so the threshold should be above that; 0.05 is usual. For work
    /// on the host's own cores it also allows for their clock, and for how busy the machine was.
    pub fn of_runs(
        baseline: &Measurement,
        candidate: &Measurement,
        threshold: f64,
    ) -> Result<Self> {
        check_share("threshold", threshold)?;
        let sides = [baseline.clone(), candidate.clone()];
        Ok(Self::new(Estimate::separate(&sides).with_slow_calls(&sides, false), sides, threshold))
    }

    /// Compares `[baseline, candidate]` measurements that you took in turns of random order, for
    /// two that cannot share a process. A verdict needs six turns or more. The interval is widened
    /// by an eighth of the floor, since processes differ by that much.
    pub fn of_turns(turns: &[[Measurement; 2]], threshold: f64) -> Result<Self> {
        check_share("threshold", threshold)?;
        if turns.is_empty() {
            return Err(Error::invalid("a comparison needs at least one turn"));
        }
        let pair = |turn: &[Measurement; 2]| {
            Pair(turn.each_ref().map(|side| (side.median_ns, side.floor_ns)))
        };
        let sides =
            [0, 1].map(|side| pool(&turns.iter().map(|turn| &turn[side]).collect::<Vec<_>>()));
        let pairs: Vec<_> = turns.iter().map(pair).collect();
        Ok(Self::new(Estimate::across_processes(&pairs), sides, threshold))
    }

    /// Takes the turns itself, and compares them as [`of_turns`](Self::of_turns) does. It takes 12,
    /// and up to 48 while the verdict is unclear. `measure` is called with 0 for the baseline and
    /// with 1 for the candidate, and its first error ends the comparison.
    pub fn in_turns<E: From<Error>>(
        threshold: f64,
        mut measure: impl FnMut(usize) -> std::result::Result<Measurement, E>,
    ) -> std::result::Result<Self, E> {
        check_share("threshold", threshold)?;
        let take =
            |(side, latest): &mut (usize, Option<_>)| measure(*side).map(|new| *latest = Some(new));
        let mut turns = Vec::new();
        let comparison = rounds::run(&mut vec![(0, None), (1, None)], take, |sides| {
            turns.push([sides[0].1.take()?, sides[1].1.take()?]);
            let look =
                (turns.len() % TURNS_FOR_A_LOOK == 0).then(|| Self::of_turns(&turns, threshold))?;
            let is_unclear = look.as_ref().is_ok_and(|look| look.verdict == Verdict::Unclear);
            (!is_unclear || turns.len() >= MOST_TURNS).then_some(look)
        })?;
        Ok(comparison?)
    }

    pub(super) fn paired(sides: [Measurement; 2], pairs: &[Pair], threshold: f64) -> Self {
        let estimate =
            if pairs.is_empty() { Estimate::separate(&sides) } else { Estimate::paired(pairs) };
        Self::new(estimate.with_slow_calls(&sides, true), sides, threshold)
    }

    fn new(
        mut estimate: Estimate,
        [baseline, candidate]: [Measurement; 2],
        threshold: f64,
    ) -> Self {
        let mut warnings = [baseline.warnings.as_slice(), &candidate.warnings].concat();
        warnings.extend((estimate.samples < FEWEST_SAMPLES).then_some(Warning::FewSamples));
        let same_hardware = baseline.hardware == candidate.hardware;
        warnings.extend((!same_hardware).then_some(Warning::DifferentHardware));
        // A time from records stands for the gated one.
        let (methods, way) = ([baseline.method, candidate.method], |side: &Measurement| {
            (side.cache, side.sustained)
        });
        let are_gated = methods.contains(&Method::Recorded) && !methods.contains(&Method::Ungated);
        let same_way = way(&baseline) == way(&candidate) && (methods[0] == methods[1] || are_gated);
        warnings.extend((!same_way).then_some(Warning::DifferentMethod));
        warnings.sort();
        warnings.dedup();
        if warnings.contains(&Warning::NoWork) {
            (estimate.speedup, estimate.interval) = (f64::NAN, [f64::NAN; 2]);
        }
        let Estimate { speedup, interval, of_net_times, samples } = estimate;
        let verdict = match samples {
            ..FEWEST_SAMPLES => Verdict::Unclear,
            _ => Verdict::of(speedup, interval, threshold),
        };
        Self { speedup, interval, verdict, of_net_times, warnings, baseline, candidate }
    }
}

/// Combines several measurements into one, whose samples are their medians. It keeps the warnings
/// that most of them have, and that of a slow first call, which only the first can have.
pub(super) fn pool(parts: &[&Measurement]) -> Measurement {
    let middle = |field: fn(&Measurement) -> f64| median(parts.iter().map(|part| field(part)));
    let samples_ns: Vec<_> = parts.iter().map(|part| part.median_ns).collect();
    let (median_ns, floor_ns) = (middle(|part| part.median_ns), middle(|part| part.floor_ns));
    let mut warnings: Vec<_> =
        parts.iter().flat_map(|part| part.warnings.iter().copied()).collect();
    warnings.sort();
    let common = warnings.chunk_by(PartialEq::eq).filter(|same| 2 * same.len() > parts.len());
    let common = common.map(|same| same[0]).filter(|warning| *warning != Warning::FewSamples);
    let slow_start = parts[0].warnings.iter().copied().filter(|one| *one == Warning::SlowFirstCall);
    let warnings = common.filter(|one| *one != Warning::SlowFirstCall).chain(slow_start).collect();
    let calls = parts.iter().filter_map(|part| part.calls).collect::<Vec<_>>();
    Measurement {
        median_ns,
        floor_ns,
        net_ns: (median_ns - floor_ns).max(0.0),
        calls: CallTimes::pool(&calls),
        busy_cores: parts[0].busy_cores.map(|_| middle(|part| part.busy_cores.unwrap_or(0.0))),
        interval_ns: series_interval(&samples_ns),
        spread_ns: Sorted::new(samples_ns.iter().copied()).spread(),
        host_ns: middle(|part| part.host_ns),
        submit_ns: middle(|part| part.submit_ns),
        samples: parts.len(),
        samples_ns,
        net_samples_ns: Vec::new(),
        wall_ns: parts.iter().map(|part| part.wall_ns).sum(),
        warnings,
        ..parts[0].clone()
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { verdict, speedup, interval: [low, high], .. } = self;
        match speedup.is_nan() {
            true => write!(f, "{verdict}: no speed-up")?,
            false => write!(f, "{verdict}: speed-up {speedup:.3} ({low:.3} to {high:.3})")?,
        }
        let [a, b] = [&self.baseline, &self.candidate];
        write!(f, ", from {} to {} measured", Nanos(a.median_ns), Nanos(b.median_ns))?;
        if self.of_net_times {
            write!(f, ", {} to {} net", Nanos(a.net_ns), Nanos(b.net_ns))?;
        }
        self.warnings.iter().try_for_each(|warning| write!(f, "\n  warning: {warning}"))
    }
}
