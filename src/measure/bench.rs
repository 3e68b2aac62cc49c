//! The settings and entry points of the *engine*, which measures a kernel's true time.

use super::{
    Cache, Comparison, Measurement, Stop,
    calls::Calls,
    compare::{self, Pair},
    job::Job,
    pacing::{MOST_SAMPLES, Pacing},
    ramp::Ramp,
    rounds,
    series::Series,
    work,
};
use crate::{
    Backend, Error, Result,
    base::{load::OtherLoad, units::nanos},
};
use std::{cell::RefCell, time::Duration};

/// The default budget. It leaves room for hundreds of batches, and still answers without a
/// noticeable wait.
const BUDGET: Duration = Duration::from_millis(400);
/// The default threshold of a comparison. A smaller difference seldom matters, even if it is real.
const THRESHOLD: f64 = 0.01;
/// The default precision. It is half of the default threshold, so a difference of that size shows.
const PRECISION: f64 = 0.005;
/// The budget of [`Bench::quick`], which is meant for sweeps over many cases.
const QUICK_BUDGET: Duration = Duration::from_millis(35);
/// The precision of [`Bench::quick`], which is looser to suit its fewer samples.
const QUICK_PRECISION: f64 = 0.02;
/// The budget of [`Bench::sustained`]. Its shares give 2 to 8 s of warm-up, and 4 s or more in all.
const SUSTAINED_BUDGET: Duration = Duration::from_secs(32);
/// Its precision, which allows for a clock that swings under a power limit.
const SUSTAINED_PRECISION: f64 = 0.01;
/// The load before each of its samples, as a share of the budget. By default that is 50 ms, beside
/// which the device's short rest after a sample does not count.
const LOAD_SHARE: f64 = 1.0 / 640.0;
/// The budget of a long run, before that goes on for more calls.
const LONG_BUDGET: Duration = Duration::from_millis(8);
/// The survey after a warm-up may take this share of the budget.
const SURVEY_SHARE: f64 = 1.0 / 16.0;

/// Measures the true device time of a closure that submits work.
///
/// The closure is called many times, with the queue to submit to. It should only submit. One that
/// waits, frees memory, sleeps or panics does no harm, but may cost a [`Warning`](crate::Warning).
/// On a GPU through SYCL, events made inside it may have no timestamps of their own.
///
/// ```
/// # use sycl_clock::{Bench, Host, check::spin};
/// # use std::time::Duration;
/// # let queue = Host::new();
/// let kernel = |queue: &_| spin(queue, Duration::from_micros(2));
/// let result = Bench::new().flops(2_000).measure(&queue, kernel)?;
/// println!("{result}");
/// assert!(result.median_ns >= 1_900.0);
/// # sycl_clock::Result::Ok(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Bench {
    budget: Duration,
    /// Whether the budget may stretch for a slow kernel. It is false once the user has set it.
    stretches: bool,
    precision: f64,
    pub(super) threshold: f64,
    cache: Cache,
    pub(super) sustained: bool,
    samples: Option<usize>,
    /// If the run is long, this is the most time that it may take.
    long: Option<Duration>,
    counters: bool,
    flops: Option<u64>,
    bytes: Option<u64>,
    elements: Option<u64>,
}

impl Default for Bench {
    fn default() -> Self {
        Self::new()
    }
}

impl Bench {
    /// Stops at a precision of 0.5%, or after 0.4 s. A slow kernel gets up to 15 s for six samples.
    /// A steady kernel on a warm GPU needs only eight short batches.
    pub fn new() -> Self {
        Self {
            budget: BUDGET,
            stretches: true,
            precision: PRECISION,
            threshold: THRESHOLD,
            cache: Cache::Warm,
            sustained: false,
            samples: None,
            long: None,
            counters: false,
            flops: None,
            bytes: None,
            elements: None,
        }
    }

    /// Like [`new`](Self::new), but stops at a precision of 2%, or after 35 ms.
    pub fn quick() -> Self {
        Self { budget: QUICK_BUDGET, precision: QUICK_PRECISION, ..Self::new() }
    }

    /// Keeps the device under load until its speed has settled, and while it is measured. A device
    /// that is limited by power or heat is slower in a long run than in the default's short one.
    /// This takes at least 4 s, and stops at a precision of 1%, or after 32 s.
    pub fn sustained() -> Self {
        Self {
            budget: SUSTAINED_BUDGET,
            precision: SUSTAINED_PRECISION,
            sustained: true,
            ..Self::new()
        }
    }

    /// Sets the most time to spend on each closure, not counting its first call or the one-off
    /// build of the timer's own kernels. At least one sample is taken, and at least an eighth of
    /// the budget is used.
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget, stretches: false, ..self }
    }

    /// Makes the run *long*: it goes on for enough calls to show the rare slow ones, but no longer
    /// than `most`, unless it has met a few. This is no part of the API.
    #[doc(hidden)]
    pub fn long(self, most: Duration) -> Self {
        Self {
            long: Some(most),
            samples: None,
            sustained: false,
            ..self.budget(most.min(LONG_BUDGET))
        }
    }

    /// Takes this many samples, from 1 to 50,000, whatever their precision and however long that
    /// takes. The budget then only bounds the warm-up.
    pub fn samples(self, samples: usize) -> Self {
        Self { samples: Some(samples), ..self }
    }

    /// Stops once the confidence interval reaches no further than this share of the median.
    pub fn precision(self, precision: f64) -> Self {
        Self { precision, ..self }
    }

    /// The share by which two times must differ for [`compare`](Self::compare) to call one faster.
    /// The default is 0.01.
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold, ..self }
    }

    /// With [`Cache::Cold`], flushes the device's caches before each call, outside the time.
    pub fn cache(self, cache: Cache) -> Self {
        Self { cache, ..self }
    }

    /// Also reads the hardware's [`Counters`](crate::Counters) for each kernel, in further calls after
    /// the timed ones. They go into [`Measurement::commands`]. Where they cannot be read,
    /// [`Measurement::unseen`] says why.
    pub fn counters(self, counters: bool) -> Self {
        Self { counters, ..self }
    }

    /// Declares the floating-point operations of one call.
    pub fn flops(self, flops: u64) -> Self {
        Self { flops: Some(flops), ..self }
    }

    /// Declares the bytes that one call reads and writes.
    pub fn bytes(self, bytes: u64) -> Self {
        Self { bytes: Some(bytes), ..self }
    }

    /// Declares the elements that one call handles.
    pub fn elements(self, elements: u64) -> Self {
        Self { elements: Some(elements), ..self }
    }

    /// Measures `work`.
    pub fn measure<B: Backend, T>(
        &self,
        backend: &B,
        work: impl FnMut(&B) -> Result<T>,
    ) -> Result<Measurement> {
        self.measure_job(backend, Job::new(work))
    }

    /// Measures `work` that destroys its input. `setup` restores it before each call, untimed, and
    /// may wait. Both get `state`, which holds what they both change.
    pub fn measure_with_setup<B: Backend, S, T, U>(
        &self,
        backend: &B,
        state: &mut S,
        mut setup: impl FnMut(&B, &mut S) -> Result<U>,
        mut work: impl FnMut(&B, &mut S) -> Result<T>,
    ) -> Result<Measurement> {
        let setup = |backend: &B, state: &mut &mut S| setup(backend, state);
        let work = |backend: &B, state: &mut &mut S| work(backend, state);
        self.measure_job(backend, Job::with_setup(state, setup, work))
    }

    /// Measures two closures in turns of random order, so that drift touches both alike, until the
    /// verdict is clear or twice the budget is used.
    pub fn compare<B: Backend, T, U>(
        &self,
        backend: &B,
        baseline: impl FnMut(&B) -> Result<T>,
        candidate: impl FnMut(&B) -> Result<U>,
    ) -> Result<Comparison> {
        let pairs = |sides: &[Series<B>]| {
            let rounds = sides[0].by_round().zip(sides[1].by_round());
            let times = rounds.filter_map(|(a, b)| Some([a?.times, b?.times]));
            let pairs = times.map(|both| Pair(both.map(|side| (side.device_ns, side.floor_ns))));
            pairs.collect::<Vec<_>>()
        };
        let is_settled = |sides: &[Series<B>]| compare::is_settled(&pairs(sides), self.threshold);
        let (sides, measurements) =
            self.run(backend, [Job::new(baseline), Job::new(candidate)], is_settled)?;
        Ok(Comparison::paired(measurements, &pairs(&sides), self.threshold))
    }

    /// As [`compare`](Self::compare), for two closures that change the same thing, such as one
    /// output. Both get it as `state`.
    pub fn compare_with_state<B: Backend, S, T, U>(
        &self,
        backend: &B,
        state: &mut S,
        mut baseline: impl FnMut(&B, &mut S) -> Result<T>,
        mut candidate: impl FnMut(&B, &mut S) -> Result<U>,
    ) -> Result<Comparison> {
        let state = RefCell::new(state);
        self.compare(
            backend,
            |backend| baseline(backend, &mut state.borrow_mut()),
            |backend| candidate(backend, &mut state.borrow_mut()),
        )
    }

    fn measure_job<'a, B: Backend>(&self, backend: &'a B, job: Job<'a, B>) -> Result<Measurement> {
        let (_, [measurement]) =
            self.run(backend, [job], |one| one[0].is_precise(self.precision))?;
        Ok(measurement)
    }

    /// Samples the jobs in rounds, until `is_settled` or until each has used its budget.
    fn run<'a, B: Backend, const N: usize>(
        &self,
        backend: &'a B,
        jobs: [Job<'a, B>; N],
        is_settled: impl Fn(&[Series<B>]) -> bool,
    ) -> Result<(Vec<Series<'a, B>>, [Measurement; N])> {
        self.check()?;
        let began = backend.now();
        let load_ns = if self.sustained { LOAD_SHARE * nanos(self.budget) } else { 0.0 };
        let all = jobs.into_iter().map(|job| Series::new(backend, job, self.cache, load_ns));
        let mut all = all.collect::<Result<Vec<_>>>()?;

        all.iter_mut().filter(|_| self.long.is_some()).for_each(Series::mark_each_call);

        let mut pacing =
            Pacing::new(self.budget.saturating_mul(N as u32), self.stretches, self.samples);
        let (mut ramp, load) = (Ramp::new(backend), OtherLoad::start());
        // On the host's cores, what other processes do shows only over a longer time.
        let may_skip = !self.sustained && !backend.runs_on_host_cores();
        let (compiled, mut counted, mut has_skipped) = (backend.now(), 0, false);
        let may_skip = may_skip && N == 1;
        all[0].hurry(may_skip && pacing.may_skip_warm_up());
        let take = |one: &mut Series<B>| {
            one.take().map(|()| {
                if N > 1 {
                    one.rest()
                }
            })
        };
        let stop = rounds::run(&mut all, take, |all| {
            let elapsed = backend.now() - compiled;
            if let [one] = &mut all[..]
                && may_skip
                && pacing.may_skip_warm_up()
                && one.agrees_at_once(self.precision)
                && ramp.is_warm(one.speed())
            {
                one.skip_warm_up();
                has_skipped = true;
                return Some(Stop::Precision);
            }
            all[0].hurry(may_skip && pacing.may_skip_warm_up());
            let is_steady = || all.iter().all(Series::is_steady);
            if pacing.ends_warm_up(elapsed, is_steady, || ramp.is_over(elapsed)) {
                let survey_ns = SURVEY_SHARE * nanos(self.budget);
                all.iter_mut().for_each(|one| one.end_warm_up(survey_ns));
                counted = 0;
            }
            counted +=
                usize::from(all.iter().all(|one| one.by_round().next_back().flatten().is_some()));
            if self.samples == Some(counted) {
                // Samples that counted when they were taken can have turned out to be strays, and
                // the other way round.
                counted = all.iter().map(|one| one.by_round().flatten().count()).min().unwrap_or(0);
            }
            let stop = pacing.stop(elapsed, counted, || is_settled(all));
            let goes_on = |most| {
                let is_short = |calls: &Calls| {
                    (elapsed < most && !calls.are_many()) || (elapsed < BUDGET && calls.is_unsure())
                };
                all.iter().map(Series::calls).any(is_short)
            };
            stop.filter(|_| !self.long.is_some_and(goes_on))
        })?;

        if let Some(wanted) = self.samples {
            // Whole rounds go, so that the samples of two closures stay in their pairs.
            let surplus = all.iter().map(|one| one.rounds_before_last(wanted)).min().unwrap_or(0);
            all.iter_mut().for_each(|one| one.forget(surplus));
        }
        ramp.end(backend.now() - compiled, all[0].speed());
        let conditions = ramp.conditions();
        let busy_cores = load.cores().filter(|_| !has_skipped);
        all.iter_mut().for_each(Series::rest);

        let wall_ns = nanos(backend.now() - began);
        let mut measurements: [_; N] = std::array::from_fn(|index| Measurement {
            busy_cores,
            ..all[index].summarise(stop, wall_ns, conditions.clone())
        });
        for (one, measurement) in all.iter_mut().zip(&mut measurements).filter(|_| self.counters) {
            one.count(measurement)?;
        }
        measurements
            .iter_mut()
            .try_for_each(|one| one.declare(self.flops, self.bytes, self.elements))?;
        Ok((all, measurements))
    }

    pub(super) fn check(&self) -> Result<()> {
        compare::check_share("precision", self.precision)?;
        compare::check_share("threshold", self.threshold)?;
        work::check([self.flops, self.bytes, self.elements])?;
        if self.samples.is_some_and(|samples| !(1..=MOST_SAMPLES).contains(&samples)) {
            return Err(Error::invalid(format!("a run takes 1 to {MOST_SAMPLES} samples")));
        }
        if self.budget.is_zero() {
            return Err(Error::invalid("the budget must be more than 0 s"));
        }
        Ok(())
    }
}
