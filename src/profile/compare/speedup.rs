//! Estimates how much faster a kernel has become, from calls of the same size.

use crate::{
    Verdict,
    base::stats::{FEWEST_SAMPLES, Z99, outside_interval},
    measure::compare::{DRIFT, PROCESS_BIAS},
    profile::{Row, Size},
};

/// A lone call, whose spread is not known, is taken to be off by up to this factor.
const LONE_FACTOR: f64 = 2.0;
/// It can also be this much too long, as a kernel's first call often is.
const LONE_SECONDS: f64 = 1e-3;
/// An interval reaches no further down than this share of its time, so that ratios stay finite.
const LEAST_SHARE: f64 = 1e-3;

/// A call counts as at least this long, so that one whose net time is 0 can be compared.
const LEAST_SECONDS: f64 = 1e-9;

/// How the candidate's time stands to the baseline's.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "it is no part of the API")]
pub struct Change {
    pub speedup: f64,
    pub interval: [f64; 2],
    pub verdict: Verdict,
    /// The two times that it is of, in seconds.
    pub seconds: [f64; 2],
    /// Whether the speed-up itself is past the threshold.
    pub has_moved: bool,
    /// Whether the interval rests on an allowance, since the calls are too few to show their spread.
    pub has_few_calls: bool,
}

impl Change {
    fn new(seconds: [f64; 2], speedup: f64, interval: [f64; 2], threshold: f64) -> Self {
        let verdict = Verdict::of(speedup, interval, threshold);
        let has_moved = Verdict::of(speedup, [speedup; 2], threshold) != Verdict::Same;
        Self { speedup, interval, verdict, seconds, has_moved, has_few_calls: false }
    }
}

/// A time, and the least and the most that it can be.
#[derive(Clone, Copy, Default)]
struct Time([f64; 3]);

impl Time {
    /// Sums times with their weights. Their errors are taken to be independent.
    fn sum(parts: &[(Self, f64)]) -> Self {
        let time: f64 = parts.iter().map(|(part, weight)| part.0[0] * weight).sum();
        let reach = |end: usize| {
            let errors = parts.iter().map(|(part, weight)| (part.0[end] - part.0[0]) * weight);
            errors.fold(0.0, f64::hypot)
        };
        Self([time, time - reach(1), time + reach(2)])
    }

    fn of_few(seconds: f64, calls: f64) -> Self {
        let calls = calls.min(FEWEST_SAMPLES as f64);
        let factor = LONE_FACTOR.powf(calls.sqrt().recip());
        Self([seconds, (seconds - LONE_SECONDS / calls).max(0.0) / factor, seconds * factor])
    }

    fn mean(group: &Size) -> Option<Self> {
        let (mean, calls) = (group.times.mean_seconds()?, group.times.timed());
        let Some(deviation) = group.times.deviation_seconds.filter(|_| is_enough(group)) else {
            return Some(Self::of_few(mean, calls));
        };
        let reach = Z99 * deviation / (calls - 1.0).sqrt();
        Some(Self([mean, mean - reach, mean + reach]))
    }

    fn median(group: &Size) -> Option<Self> {
        let (histogram, calls) = (&group.histogram, group.times.timed());
        let median = histogram.median().filter(|_| histogram.calls() as f64 == calls)?;
        if !is_enough(group) {
            return Some(Self::of_few(median, calls));
        }
        let outside = outside_interval(calls, Z99) as u64;
        Some(Self([
            median,
            histogram.at_rank(outside)?,
            histogram.at_rank(histogram.calls() - 1 - outside)?,
        ]))
    }

    /// The logarithms of the factors by which it can be less, and more.
    fn reach(self) -> [f64; 2] {
        let [time, least, most] = self.0;
        [time / least.max(time * LEAST_SHARE), most / time].map(f64::ln)
    }
}

fn is_enough(group: &Size) -> bool {
    group.times.timed() >= FEWEST_SAMPLES as f64
}

/// One side of a pair.
pub struct Side<'a> {
    row: &'a Row,
    /// What is taken off each call, so that both sides are net.
    floor: f64,
    /// By how much a call can be off in this run, whatever the number of calls.
    doubt: f64,
}

impl<'a> Side<'a> {
    pub fn as_read(rows: &'a [Option<Row>; 2]) -> [Option<Self>; 2] {
        rows.each_ref().map(|row| row.as_ref().map(|row| Self { row, floor: 0.0, doubt: 0.0 }))
    }

    /// Gives `None` if only one side is net, and the other cannot be made so.
    pub fn both(rows: &'a [Option<Row>; 2], floors: [Option<f64>; 2]) -> Option<[Option<Self>; 2]> {
        let mut sides = Self::as_read(rows);
        if let [Some(a), Some(b)] = &mut sides {
            // What an empty kernel reads differs between runs, and is measured apart from the program.
            let [first, second] = floors.map(Option::unwrap_or_default);
            let doubt = ((first - second).abs() + PROCESS_BIAS * first.max(second)) / 2.0;
            let is_any_net = a.row.details.exact || b.row.details.exact;
            for (side, floor) in [a, b].into_iter().zip(floors) {
                side.floor = if is_any_net && !side.row.details.exact { floor? } else { 0.0 };
                side.doubt = doubt + side.floor;
            }
        }
        Some(sides)
    }

    fn net(&self, Time([time, least, most]): Time) -> Time {
        let net = [time, least - self.doubt, most + self.doubt].map(|it| it - self.floor);
        Time(net.map(|it| it.max(LEAST_SECONDS)))
    }
}

/// The calls of one size on the two sides.
type Groups<'a> = [&'a Size; 2];

fn calls(groups: &Groups) -> f64 {
    groups[0].times.timed().min(groups[1].times.timed())
}

/// The time that the calls of a size take on the faster side, which a slow outlier does not raise.
fn weight(groups: &Groups) -> f64 {
    let [a, b] = groups.map(|group| group.times.mean_seconds().unwrap_or(0.0));
    a.min(b) * calls(groups)
}

/// Compares the median calls, which a few slow ones do not move. If the mean calls have a verdict
/// that those lack, it is the rare calls that have changed, and the means are given.
pub fn of(baseline: &Side, candidate: &Side, threshold: f64) -> Option<Change> {
    let (sides, [a, b]) = ([baseline, candidate], [baseline.row, candidate.row]);
    let counterpart = |group: &Size| b.sizes.iter().find(|other| other.size == group.size);
    let common = a.sizes.iter().filter_map(|group| Some([group, counterpart(group)?]));
    let mut groups = Vec::from_iter(common.filter(|groups| calls(groups) > 0.0));
    // Where most of the time is in sizes that the other side lacks, all calls are one group.
    let (whole, time) = ([a, b].map(Row::of_any_size), |group: &Size| group.times.total_seconds);
    let covers = |side: usize| {
        2.0 * groups.iter().map(|it| time(it[side])).sum::<f64>() > time(&whole[side])
    };
    if !(covers(0) && covers(1)) {
        groups = vec![whole.each_ref()];
    }

    // The calls that have no size of their own can be of many.
    let is_of_one_size = |both: &&Groups| groups.len() == 1 || !both[0].size.is_empty();
    let sized = Vec::from_iter(groups.iter().filter(is_of_one_size).copied());
    let sampled = sized.iter().filter(|groups| groups.iter().all(|group| is_enough(group)));
    let has_few_calls = 2.0 * sampled.map(weight).sum::<f64>() < sized.iter().map(weight).sum();
    let by =
        |time| summed(sides, &groups, time, threshold).map(|it| Change { has_few_calls, ..it });
    let of_means = by(Time::mean)?;
    let Some(of_medians) = by(Time::median) else { return Some(of_means) };
    let across = has_few_calls.then(|| across_sizes(sides, &sized, of_medians.seconds, threshold));
    let typical = across.flatten().unwrap_or(of_medians);
    Some(match (typical.verdict, of_means.verdict) {
        (Verdict::Slower, _) => typical,
        (_, Verdict::Slower) | (Verdict::Same | Verdict::Unclear, Verdict::Faster) => of_means,
        _ => typical,
    })
}

/// Compares what the two sides would take for the same calls.
fn summed(
    sides: [&Side; 2],
    groups: &[Groups],
    time: fn(&Size) -> Option<Time>,
    threshold: f64,
) -> Option<Change> {
    let all: f64 = groups.iter().map(calls).sum();
    let sum = |side: usize| {
        let parts = groups.iter().map(|groups| Some((time(groups[side])?, calls(groups) / all)));
        Some(sides[side].net(Time::sum(&parts.collect::<Option<Vec<_>>>()?)))
    };
    let sums = [sum(0)?, sum(1)?];
    let (seconds, [a, b]) = (sums.map(|sum| sum.0[0]), sums.map(Time::reach));
    let speedup = Some(seconds[0] / seconds[1]).filter(|it| it.is_normal())?;
    let [down, up] = [a[0].hypot(b[1]), a[1].hypot(b[0])].map(|it| it.exp() * (1.0 + DRIFT));
    Some(Change::new(seconds, speedup, [speedup / down, speedup * up], threshold))
}

/// Where each size has few calls, the sizes are the samples. This is the sign test on their
/// speed-ups, each weighed by its time. It gives `None` if too few of them carry the weight.
fn across_sizes(
    sides: [&Side; 2],
    groups: &[Groups],
    seconds: [f64; 2],
    threshold: f64,
) -> Option<Change> {
    let sample = |groups: &Groups| {
        let [a, b] = [0, 1].map(|side| Some(sides[side].net(Time::median(groups[side])?).0[0]));
        Some((a? / b?, weight(groups))).filter(|sample| sample.0.is_normal())
    };
    let mut samples = Vec::from_iter(groups.iter().filter_map(sample));
    samples.sort_by(|a, b| a.0.total_cmp(&b.0));
    let all: f64 = samples.iter().map(|sample| sample.1).sum();
    let spread = samples.iter().map(|sample| sample.1.powi(2)).sum::<f64>().sqrt() / all;
    let reach = Some(Z99 * spread / 2.0).filter(|&reach| reach < 0.5)?;
    let at = |share: f64| {
        let mut left = share * all;
        let holds = |sample: &&(f64, f64)| {
            left -= sample.1;
            left <= 0.0
        };
        samples.iter().find(holds).map(|sample| sample.0)
    };
    let doubt = 1.0 + DRIFT + sides[0].doubt / seconds[0] + sides[1].doubt / seconds[1];
    let interval = [at(0.5 - reach)? / doubt, at(0.5 + reach)? * doubt];
    Some(Change::new(seconds, at(0.5)?, interval, threshold))
}

/// What the candidate's calls would have taken in the baseline.
fn expected(baseline: &Side, candidate: &Side, speedup: f64) -> f64 {
    let mean = |side: &Side, group: &Size| Some(side.net(Time::mean(group)?).0[0]);
    let of_size = |group: &Size| {
        let before = baseline.row.sizes.iter().find(|other| other.size == group.size);
        let each = before.and_then(|before| mean(baseline, before));
        Some(each.or(mean(candidate, group).map(|own| own * speedup))? * group.times.calls as f64)
    };
    match [baseline, candidate].map(|side| side.row.sizes.is_empty()) {
        [false, false] => candidate.row.sizes.iter().filter_map(of_size).sum(),
        _ => {
            mean(baseline, &baseline.row.of_any_size()).unwrap_or(0.0)
                * candidate.row.times.calls as f64
        }
    }
}

/// Sums the device time of both sides.
#[derive(Default)]
pub struct Total {
    pub seconds: [f64; 2],
    /// The least and the most that each side's time can be.
    ends: [[f64; 2]; 2],
    /// The part of the time that is in rows of few calls.
    few_seconds: f64,
}

impl Total {
    pub fn add(&mut self, sides: &[Option<Side>; 2], change: Option<Change>) {
        // What is not known of one side must not count for the other.
        if sides.iter().flatten().any(|side| side.row.times.timed() == 0.0) {
            return;
        }
        let whole = |side: &Side| {
            let (all, calls) = (side.row.of_any_size(), side.row.times.calls as f64);
            Some((side.net(Time::mean(&all)?).0.map(|time| time * calls), !is_enough(&all)))
        };
        let [a, b] = sides.each_ref().map(|side| side.as_ref().and_then(whole).unwrap_or_default());
        let (mut ends, mut have_few) = ([a, b].map(|side| [side.0[1], side.0[2]]), [a.1, b.1]);
        if let (Some(change), [Some(baseline), Some(candidate)]) = (change, sides) {
            // The pair's doubt is put on the candidate. It reaches as far as the time that was read.
            let (expected, read) = (expected(baseline, candidate, change.speedup), b.0[0]);
            let [low, high] = change.interval;
            ends = [[a.0[0]; 2], [read.min(expected / high), read.max(expected / low)]];
            have_few = [change.has_few_calls; 2];
        }
        for (side, seconds) in [a.0[0], b.0[0]].into_iter().enumerate() {
            self.seconds[side] += seconds;
            self.ends[side] = [0, 1].map(|end| self.ends[side][end] + ends[side][end]);
            self.few_seconds += if have_few[side] { seconds } else { 0.0 };
        }
    }

    pub fn change(&self, threshold: f64) -> Option<Change> {
        let ([a, b], [of_a, of_b]) = (self.seconds, self.ends);
        let speedup = Some(a / b).filter(|it| it.is_normal())?;
        let interval = [of_a[0] / of_b[1], of_a[1] / of_b[0].max(b * LEAST_SHARE)];
        let has_few_calls = 2.0 * self.few_seconds > a + b;
        Some(Change { has_few_calls, ..Change::new(self.seconds, speedup, interval, threshold) })
    }
}
