//! Collects the samples of one closure, and summarises them as a measurement.
//!
//! A *sample* is the time of one call, as found from one batch of calls. The *floor* is the time of
//! an empty kernel, and the *net time* is the measured time less the floor.

use super::{
    Cache, Measurement, Method, Stop, Warning,
    breakdown::HostCores,
    calls::Calls,
    job::Job,
    ramp,
    reading::Way,
    sampler::{BATCH_NS, Regime, Sample, Sampler, Standing},
    warning::{drifts, has_two_modes},
};
use crate::{
    Backend, Conditions, Result,
    base::stats::{FEWEST_SAMPLES, Sorted, median, series_interval},
};
use std::thread;

/// Above this time, a batch of one call gives the host time too, to within a few percent.
pub const LONG_NS: f64 = 5e6;
/// A shorter call's host time needs an extra call. That is made only once in this many samples, so
/// that most of the budget goes to sampling.
const SAMPLES_FOR_A_HOST_TIME: usize = 4;
/// Where samples are means of batches, one more batch times each of its calls, once in this many
/// samples.
const SAMPLES_FOR_SINGLE_CALLS: usize = 8;
/// It also follows a sample that is this many times the one before, which hints at a slow call.
const JUMP: f64 = 1.5;
/// After so many such jumps of at least this size, every call gets marks of its own. The single
/// batches alone could keep falling between the slow calls of a regular pattern.
const MOST_JUMPS: usize = 4;
const LEAST_JUMP_NS: f64 = 10e3;
/// A first call gets a warning if it took this many times the median on the device. Cold caches and
/// the first touch of memory stay below that.
const SLOW_FIRST_CALL: f64 = 10.0;
/// It must also have taken this long, since a driver can add nearly that to a kernel's first run.
const LEAST_SLOW_FIRST_CALL_NS: f64 = 600e3;
/// After a warm-up, the survey is taken again with up to this many batches.
const MOST_SURVEYS: u32 = 4;
/// While a run may still do without a warm-up, its batches aim at this time, and one whose calls
/// have marks of their own has no more than this many.
const BRIEF_BATCH_NS: f64 = 150e3;
const BRIEF_MARKED_CALLS: u64 = 4;
/// The time is steady when the medians of two runs of this many samples agree. The runs are short
/// so that the warm-up can be, yet one outlier does not decide a median.
const STEADY_SAMPLES: usize = 4;
/// Under sustained load the runs are this long, since heat and power act slowly.
const SUSTAINED_STEADY_SAMPLES: usize = 10;
/// Those two medians agree if they are within their noise, or within this share. Without the share,
/// a very quiet device would never count as steady.
const STEADY_SHARE: f64 = 0.01;
/// Throttling gets a warning if it touched one sample in this many, and at least two. A lone slow
/// sample does not move the median.
const THROTTLED_ONE_IN: usize = 10;
/// A net time under this share of the floor is lost in the floor's own variation.
const LEAST_SHARE_OF_FLOOR: f64 = 0.25;
/// A net time under this many steps of the resolution is known to no better than a quarter of
/// itself.
const FEWEST_STEPS: f64 = 4.0;
/// An interval wider than this share of the median, which is 5% either side, gets the warning of
/// noise. It could hide a change as large as the usual threshold of a comparison of runs.
pub const NOISY_WIDTH: f64 = 0.1;

const SHORT_QUEUE: &str = ". This driver also queues only a few dozen commands, so a call with more \
    is ungated even if it never waits";
const WHOLE_GRAPH: &str = "OpenCL times a graph as a whole, so the net time holds some of the gaps \
    between its kernels";
const UNTIMED: &str = "a command has no timestamps, as a prefetch has none, or on Level Zero a graph \
    or a batch. The net time holds the cost of the launches within it, and leaves it out if it went to \
    another queue";

/// A sampler and all that it has given.
pub struct Series<'a, B: Backend> {
    sampler: Sampler<'a, B>,
    cache: Cache,
    /// The samples, one for each round since the warm-up.
    samples: Vec<Sample>,
    calls: Calls,
    /// The calls are next searched for slow ones when so many are known.
    next_search: usize,
    jumps: usize,
    host_ns: Vec<f64>,
    /// The first call's time on the host, and the least that it took on the device.
    first_call_ns: [f64; 2],
}

impl<'a, B: Backend> Series<'a, B> {
    /// Makes the first call, which compiles the kernel.
    pub fn new(backend: &'a B, job: Job<'a, B>, cache: Cache, load_ns: f64) -> Result<Self> {
        let mut sampler =
            Sampler::new(backend, job, Regime { cold: cache == Cache::Cold, load_ns })?;
        let first_call_ns = sampler.first_call()?;
        let calls = Calls::new(backend.runs_on_host_cores());
        let (samples, next_search, jumps, host_ns) = Default::default();
        Ok(Self { sampler, cache, samples, calls, next_search, jumps, host_ns, first_call_ns })
    }

    /// Says whether the run may still do without a warm-up, and so should be brief.
    pub fn hurry(&mut self, is_brief: bool) {
        self.sampler.batch_ns = if is_brief { BRIEF_BATCH_NS } else { BATCH_NS };
    }

    /// Stops recording, which could slow another closure's calls.
    pub fn rest(&mut self) {
        self.sampler.caller.rest();
    }

    pub fn take(&mut self) -> Result<()> {
        let sample = self.sampler.sample(u64::MAX)?;
        if let Some(host_ns) = sample.host_ns.filter(|_| sample.times.device_ns > LONG_NS) {
            self.host_ns.push(host_ns);
        } else if self.host_ns.len() <= self.samples.len() / SAMPLES_FOR_A_HOST_TIME {
            self.host_ns.push(self.sampler.caller.host_time()?);
        }
        self.count_calls(&sample);
        let before_ns = self.samples.last().map_or(f64::INFINITY, |last| last.times.device_ns);
        let is_due = self.samples.len() % SAMPLES_FOR_SINGLE_CALLS == 1;
        let jumps = sample.times.device_ns > JUMP * before_ns;
        self.jumps += usize::from(jumps && sample.times.device_ns > before_ns + LEAST_JUMP_NS);
        self.sampler.marks_each_call |= self.jumps >= MOST_JUMPS;
        if sample.calls_ns.is_empty() && (is_due || jumps) {
            let is_brief = self.sampler.batch_ns < BATCH_NS && !jumps;
            let most = if is_brief { BRIEF_MARKED_CALLS } else { u64::MAX };
            let of_single_calls = self.sampler.sample_each_call(most)?;
            self.count_calls(&of_single_calls);
        }
        self.samples.push(sample);
        Ok(())
    }

    fn count_calls(&mut self, sample: &Sample) {
        if self.sampler.standing(sample) > Standing::Stray {
            self.calls.add(sample);
        }
        if !self.sampler.marks_each_call && self.calls.known() >= self.next_search {
            // A batch's mean would mix slow calls with the others, and be neither's time.
            self.sampler.marks_each_call = self.calls.has_slow_tail();
            self.next_search = self.calls.known() + self.calls.known() / 4 + 1;
        }
    }

    /// Gives each round's sample, or `None` where that is a [`Standing::Stray`].
    pub fn by_round(&self) -> impl DoubleEndedIterator<Item = Option<&Sample>> {
        let counts = |sample: &&Sample| self.sampler.standing(sample) > Standing::Stray;
        self.samples.iter().map(move |sample| Some(sample).filter(counts))
    }

    /// Tells whether the latest samples agree with those before them.
    pub fn is_steady(&self) -> bool {
        let run =
            if self.sampler.is_sustained() { SUSTAINED_STEADY_SAMPLES } else { STEADY_SAMPLES };
        let Some(start) = self.samples.len().checked_sub(2 * run) else { return false };
        let recent = &self.samples[start..];
        let [older, newer] = <[_; 2]>::from(recent.split_at(run))
            .map(|half| Sorted::new(half.iter().map(|sample| sample.times.device_ns)));
        let noise = newer.spread().max(recent[recent.len() - 1].times.resolution_ns);
        (older.median() - newer.median()).abs() <= noise.max(STEADY_SHARE * newer.median())
    }

    /// Forgets the samples of the warm-up, but for the last, so that there always is one. The
    /// survey is then taken again, as far as it fits in `survey_ns`.
    pub fn end_warm_up(&mut self, survey_ns: f64) {
        let fitting = survey_ns / (BATCH_NS + median(self.host_ns.iter().copied()));
        self.sampler.survey_again(MOST_SURVEYS.min(fitting as u32));
        self.samples.drain(..self.samples.len() - 1);
        self.host_ns.drain(..self.host_ns.len() - 1);
        self.calls.clear();
        self.next_search = 0;
        self.count_calls(&self.samples[0].clone());
    }

    /// Counts the first samples, during which the batch was still growing to its size.
    fn growing(&self) -> usize {
        let full = self.samples.last().map_or(0, |last| last.calls);
        1 + self.samples.iter().skip(1).take_while(|sample| 2 * sample.calls < full).count()
    }

    /// Tells whether the samples of full batches give the median to `precision` already. That makes
    /// the warm-up needless, if the device is warm.
    pub fn agrees_at_once(&self, precision: f64) -> bool {
        let later: Vec<_> = self.samples.iter().skip(self.growing()).collect();
        later.iter().all(|sample| self.sampler.standing(sample) == Standing::Good)
            && self.are_precise(&later, precision)
    }

    /// Forgets the samples that [`agrees_at_once`](Self::agrees_at_once) leaves out.
    pub fn skip_warm_up(&mut self) {
        self.forget(self.growing());
    }

    /// Counts the first rounds, without which there would still be so many samples that count.
    pub fn rounds_before_last(&self, samples: usize) -> usize {
        let counting = self.by_round().enumerate().filter(|(_, sample)| sample.is_some());
        let rounds: Vec<_> = counting.map(|(round, _)| round).collect();
        rounds.len().checked_sub(samples).map_or(0, |surplus| rounds[surplus])
    }

    /// Forgets the samples of the first rounds.
    pub fn forget(&mut self, rounds: usize) {
        self.samples.drain(..rounds);
    }

    /// Gives every call marks of its own from now on, where a batch's mean could hide a slow one.
    pub fn mark_each_call(&mut self) {
        self.sampler.marks_each_call = true;
    }

    pub fn calls(&self) -> &Calls {
        &self.calls
    }

    /// Gives the pace kernel's usual speed.
    pub fn speed(&self) -> f64 {
        median(self.samples.iter().map(|sample| sample.speed))
    }

    /// Gives the samples to report, and whether throttling deserves a warning. They are the good
    /// ones if there are enough, else those and the throttled ones, and strays only if there is no
    /// other.
    fn best(&self) -> (Vec<&Sample>, bool) {
        let [good, alike] = [Standing::Good, Standing::Throttled].map(|least| {
            let samples = self.samples.iter().filter(|s| self.sampler.standing(s) >= least);
            samples.collect::<Vec<_>>()
        });
        let slow = alike.len() - good.len();
        let throttled =
            slow >= alike.len().div_ceil(THROTTLED_ONE_IN).max(2) || (slow > 0 && good.is_empty());
        match (good.len(), alike.len()) {
            (FEWEST_SAMPLES.., _) => (good, throttled),
            (_, 0) => (self.samples.iter().collect(), throttled),
            _ => (alike, throttled),
        }
    }

    /// Tells whether the median is known to `precision` of itself, or as well as the clock allows.
    pub fn is_precise(&self, precision: f64) -> bool {
        self.are_precise(&self.best().0, precision)
    }

    fn are_precise(&self, samples: &[&Sample], precision: f64) -> bool {
        if samples.len() < FEWEST_SAMPLES {
            return false;
        }
        let times: Vec<_> = samples.iter().map(|sample| sample.times.device_ns).collect();
        let ([low, high], last) = (series_interval(&times), &samples[samples.len() - 1]);
        let close = (precision * median(times.iter().copied())).max(last.times.resolution_ns);
        let is_good = self.sampler.standing(last) == Standing::Good;
        is_good && (high - low) / 2.0 <= close && !self.calls.is_unsure()
    }

    /// Adds the hardware's counters to the commands of a measurement, or says why there are none.
    pub fn count(&mut self, measurement: &mut Measurement) -> Result<()> {
        let launches = measurement.commands.iter().map(|command| command.count).sum::<u32>().max(1);
        let launch_ns = measurement.submit_ns.max(measurement.floor_ns) / f64::from(launches);
        match self.sampler.caller.count()? {
            Ok(mut counted) => measurement.commands.iter_mut().for_each(|command| {
                let counters = counted.remove(&*command.name);
                command.counters = counters.map(|it| it.diagnosed(&command.resources, launch_ns));
            }),
            Err(why) => {
                let earlier = measurement.unseen.take().filter(|earlier| *earlier != why);
                measurement.unseen = Some(earlier.map_or(String::new(), |it| it + "; ") + &why);
            }
        }
        Ok(())
    }

    /// Summarises the samples. The caller adds the declared work and the machine's load.
    pub fn summarise(
        &self,
        stop: Stop,
        wall_ns: f64,
        conditions: Option<Conditions>,
    ) -> Measurement {
        let (mut samples, throttled) = self.best();
        if stop == Stop::Samples {
            samples = self.by_round().flatten().collect();
        }
        let middle = |field: fn(&Sample) -> f64| median(samples.iter().copied().map(field));
        let samples_ns: Vec<_> = samples.iter().map(|sample| sample.times.device_ns).collect();
        let sorted = Sorted::new(samples_ns.iter().copied());
        let (median_ns, survey) = (sorted.median(), &self.sampler.survey);
        let surveyed = survey.floor().filter(|_| !self.sampler.records_all());
        let floor_ns = surveyed.map_or(middle(|s| s.times.floor_ns), |floor| floor(median_ns));
        let commands = survey.usual_call().map_or(Vec::new(), |call| call.commands.clone());
        let (submit_ns, resolution) = (middle(|s| s.submit_ns), middle(|s| s.times.resolution_ns));
        let [low, high] = series_interval(&samples_ns);
        let interval_ns = [
            low.min(median_ns - resolution / 2.0).max(0.0),
            high.max(median_ns + resolution / 2.0),
        ];
        let last = &samples[samples.len() - 1];
        let (method, has_queue) = (self.sampler.method(last), self.sampler.technique.has_queue);

        let (caller, sustained) = (&self.sampler.caller, self.sampler.is_sustained());
        let net_ns = (median_ns - floor_ns).max(0.0);
        let (calls, has_slow_tail) = (self.calls.times(median_ns), self.calls.has_slow_tail());
        let usual_ns = calls.filter(|_| has_slow_tail).map_or(median_ns, |calls| calls.max_ns);
        let slow_start =
            self.first_call_ns[1] > (SLOW_FIRST_CALL * usual_ns).max(LEAST_SLOW_FIRST_CALL_NS);
        // Under sustained load, a clock that power or heat holds down is what was asked for.
        let is_meant = |now: &&Conditions| sustained && !now.throttle_reasons.is_empty();
        let drifting = drifts(&samples_ns, resolution);
        let no_work = 2 * samples.iter().filter(|sample| sample.saw_work).count() <= samples.len();
        let unresolved = last.way != Way::Waited
            && net_ns < (LEAST_SHARE_OF_FLOOR * floor_ns).max(FEWEST_STEPS * resolution);
        let unseen = caller.recorder.as_ref().err().filter(|_| has_queue).cloned();
        let room = if self.sampler.may_lack_room() { SHORT_QUEUE } else { "" };
        let unseen = unseen.map(|why| why + room);
        let untimed = survey.usual_call().and_then(|call| match call.busy {
            None => Some(UNTIMED.to_owned()),
            _ => {
                (call.has_graph && caller.backend.runs_on_host_cores()).then(|| WHOLE_GRAPH.into())
            }
        });
        let net_of = |one: &&Sample| (one.times.device_ns - one.times.floor_ns).max(0.0);
        let has_waited = last.way == Way::Waited;
        let net_samples_ns = samples.iter().map(net_of).filter(|_| has_waited).collect();
        let on_host_cores = caller.backend.runs_on_host_cores();
        let findings = [
            (method == Method::Ungated, Warning::Ungated),
            (method != Method::Ungated && has_queue && submit_ns > median_ns, Warning::LaunchBound),
            (unresolved, Warning::NearResolution),
            (drifting, Warning::Drifting),
            (!drifting && has_two_modes(&sorted, samples.len(), resolution), Warning::TwoModes),
            (throttled, if on_host_cores { Warning::BusyCores } else { Warning::Throttled }),
            (samples.len() < FEWEST_SAMPLES, Warning::FewSamples),
            (!unresolved && high - low > NOISY_WIDTH * median_ns, Warning::Noisy),
            (self.sampler.lost > 0, Warning::BadTimestamps),
            (slow_start && !caller.has_setup(), Warning::SlowFirstCall),
            (has_slow_tail, Warning::RareSlowCalls),
            (commands.iter().any(|command| command.spill_bytes > 0), Warning::Spills),
            (survey.has_other_device, Warning::ForeignQueue),
            (unseen.is_some(), Warning::NoRecords),
            (survey.is_partial, Warning::UncountedWork),
            (conditions.iter().any(|now| ramp::is_low(now) && !is_meant(&now)), Warning::LowClock),
        ];
        let cores = thread::available_parallelism().ok().filter(|_| on_host_cores);
        let found = findings.into_iter().filter_map(|(found, warning)| found.then_some(warning));
        let kept = found.filter(|&warning| !no_work || warning == Warning::NoRecords);
        let warnings = no_work.then_some(Warning::NoWork).into_iter().chain(kept).collect();
        Measurement {
            median_ns,
            floor_ns,
            net_ns,
            interval_ns,
            spread_ns: sorted.spread(),
            resolution_ns: resolution,
            host_ns: if has_queue { median(self.host_ns.iter().copied()) } else { median_ns },
            submit_ns,
            samples: samples.len(),
            batch: last.calls,
            samples_ns,
            net_samples_ns,
            first_call_ns: self.first_call_ns[0],
            wall_ns,
            method,
            stop,
            cache: self.cache,
            flops: None,
            bytes: None,
            elements: None,
            warnings,
            hardware: caller.backend.hardware(),
            calls,
            commands,
            unseen: unseen.or(untimed),
            sustained,
            conditions,
            busy_cores: None,
            host_cores: cores.map(|count| HostCores {
                count: count.get() as u32,
                pace_ns: 1.0 / middle(|s| s.speed),
            }),
            limits: caller.backend.limits(),
        }
    }
}
