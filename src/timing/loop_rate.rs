//! The simple benchmark: the rate at which a loop of calls runs.

use crate::{
    Backend, Error, Fault, GpuClock, Host, Lap, Result,
    base::units::{nanos, significant},
};
use std::{fmt, hint::black_box, time::Duration};

/// Longer durations are refused, which keeps every count within 64 bits.
const LONGEST: Duration = Duration::from_secs(30 * 24 * 3600);
/// The most calls to submit between two waits. Pending launches cost memory, and slow the runtime
/// down faster than their number grows.
const MOST_PENDING: u64 = 1024;
/// The most work to submit between two looks at the clock, which bounds how far a wrong estimate
/// can overrun a duration.
const STRETCH_NS: f64 = 50e6;
/// The default length of a run, which is long enough for a device's clocks to settle under load.
const DEFAULT_DURATION: Duration = Duration::from_secs(10);
/// The calls that are timed together to estimate the cost of one. Among this many, the noise of the
/// one wait hardly counts. They are timed only if they fit in half of the duration.
const BATCH: u64 = 100;
/// A slower kernel's batch is one in this many of the calls that fit, which leaves most of the
/// duration for the run itself.
const SLOW_BATCH_ONE_IN: u64 = 4;

/// How long to run. A count or a [`Duration`] converts to it, and the default is 10 s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// This many timed calls.
    Iterations(u64),
    /// As many calls as fill this time, which may be up to 30 days.
    Duration(Duration),
}

impl Default for Limit {
    fn default() -> Self {
        Self::Duration(DEFAULT_DURATION)
    }
}

impl From<u64> for Limit {
    fn from(iterations: u64) -> Self {
        Self::Iterations(iterations)
    }
}

impl From<Duration> for Limit {
    fn from(duration: Duration) -> Self {
        Self::Duration(duration)
    }
}

impl Limit {
    pub(crate) fn check(self) -> Result<Self> {
        match self {
            Self::Iterations(0) => Err(Error::invalid("a run needs at least one iteration")),
            Self::Duration(time) if time.is_zero() || time > LONGEST => Err(Error::invalid(
                format!("a run lasts more than 0 s and at most 30 days, not {time:?}"),
            )),
            valid => Ok(valid),
        }
    }
}

/// Why a [`Calibration`] departed from its rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Guard {
    /// 100 calls would take over half of the duration, so fewer were timed.
    SlowKernel,
    /// The batch took no longer than one call, so its mean stands for the cost.
    NoSlope,
    /// The clock does not move, so the run was only as long as the batch.
    StoppedClock,
}

/// How a run by duration estimated the cost of a call: `(t100 - t1) / 99`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Calibration {
    /// The host time of one warm call.
    pub t1: Duration,
    /// The host time of the batch.
    pub t100: Duration,
    /// The calls in the batch: 100, unless the kernel is slow.
    pub batch: u64,
    /// The estimated cost of one call.
    pub cost_ns: f64,
    /// The calls that would fill the rest of the duration at that cost. The run corrects this as
    /// it goes.
    pub planned_iterations: u64,
    /// Set if the rule could not be followed.
    pub guard: Option<Guard>,
}

/// The outcome of [`benchmark_sycl_kernel`] or [`benchmark_func`]. It prints as
/// `<n> iter/s @ avg: <t> microseconds`, or milliseconds or seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Benchmark {
    /// The number of timed calls.
    pub iterations: u64,
    /// The time of all those calls together.
    pub total: Lap,
    /// The host time of the untimed first call, which compiles the kernel.
    pub first_call: Duration,
    /// How the cost of a call was estimated. It is `None` for a run by count.
    pub calibration: Option<Calibration>,
}

impl Benchmark {
    /// The host time of one call in the loop.
    pub fn average_ns(&self) -> f64 {
        nanos(self.total.host) / self.iterations as f64
    }
}

impl fmt::Display for Benchmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ns = self.average_ns();
        if ns == 0.0 {
            return write!(f, "no rate: the clock did not move in {} iterations", self.iterations);
        }
        let units = [(1e9, "seconds"), (1e6, "milliseconds")];
        let (scale, unit) =
            units.into_iter().find(|unit| ns >= unit.0).unwrap_or((1e3, "microseconds"));
        write!(f, "{} iter/s @ avg: {} {unit}", significant(1e9 / ns), significant(ns / scale))?;
        let strayed = self.total.fault.filter(|&fault| fault == Fault::OtherQueue);
        strayed.map_or(Ok(()), |fault| write!(f, " ({fault})"))
    }
}

/// Calls `kernel` in a loop, after one untimed call that compiles it, and gives the loop's rate.
///
/// By duration, it times 1 call and then 100, takes `(t100 - t1) / 99` as the cost of one, and runs
/// as many as fill the rest. The duration covers the whole call, but for the compilation.
///
/// A loop cannot run faster than the host launches, so a kernel under about 10 µs reads too long.
/// [`Bench`](crate::Bench) gives its true time.
///
/// ```
/// # use sycl_clock::{Host, Limit, benchmark_sycl_kernel, check::spin};
/// # use std::time::Duration;
/// # let queue = Host::new();
/// let kernel = |queue: &_| spin(queue, Duration::from_micros(50));
/// println!("{}", benchmark_sycl_kernel(&queue, 1000, kernel)?);
/// println!("{}", benchmark_sycl_kernel(&queue, Duration::from_millis(100), kernel)?);
/// # if false {
/// println!("{}", benchmark_sycl_kernel(&queue, Limit::default(), kernel)?); // 10 s
/// # }
/// # sycl_clock::Result::Ok(())
/// ```
pub fn benchmark_sycl_kernel<B: Backend, T>(
    queue: &B,
    limit: impl Into<Limit>,
    mut kernel: impl FnMut(&B) -> Result<T>,
) -> Result<Benchmark> {
    let limit = limit.into().check()?;
    let mut clock = GpuClock::new(queue)?;
    let first = clock.time_with(queue.recorder(), &mut kernel)?;
    let (first_call, strayed) = (first.host, first.fault.filter(|&it| it == Fault::OtherQueue));
    let mut timed = |limit, cost_ns| {
        let mut calls = 0;
        let lap = clock
            .time(|queue| repeat(queue, limit, cost_ns, &mut kernel).map(|made| calls = made))?;
        Ok::<_, Error>((calls, Lap { fault: lap.fault.or(strayed), ..lap }))
    };
    let Limit::Duration(duration) = limit else {
        let (iterations, total) = timed(limit, nanos(first_call))?;
        return Ok(Benchmark { iterations, total, first_call, calibration: None });
    };

    let warm = queue.now();
    let one = timed(Limit::Iterations(1), 0.0)?;
    let t1 = one.1.host;
    // The first call counts against the duration only as much as a warm one, since the rest of it
    // was compilation.
    let left = || duration.saturating_sub(queue.now() - warm + t1.min(first_call));
    let fitting = (nanos(duration) / nanos(t1)) as u64;
    let batch = if fitting >= 2 * BATCH { BATCH } else { (fitting / SLOW_BATCH_ONE_IN).max(1) };
    let t100 = if batch > 1 { timed(Limit::Iterations(batch), nanos(t1))?.1.host } else { t1 };
    let (cost_ns, guard) = if t100.is_zero() {
        (0.0, Some(Guard::StoppedClock))
    } else if t100 <= t1 {
        let guard = if batch > 1 { Guard::NoSlope } else { Guard::SlowKernel };
        (nanos(t100) / batch as f64, Some(guard))
    } else {
        (nanos(t100 - t1) / (batch - 1) as f64, (batch < BATCH).then_some(Guard::SlowKernel))
    };

    let left = left();
    let planned_iterations =
        if cost_ns > 0.0 { (nanos(left) / cost_ns).round() as u64 } else { batch };
    let (iterations, total) = match (planned_iterations, guard) {
        (0, _) => one,
        (_, Some(Guard::StoppedClock)) => timed(Limit::Iterations(batch), cost_ns)?,
        // A call costs at most t1, which bounds the first stretch even if the slope is far too low.
        _ => timed(Limit::Duration(left), cost_ns.max(nanos(t1)).min(nanos(left)))?,
    };
    let calibration = Some(Calibration { t1, t100, batch, cost_ns, planned_iterations, guard });
    Ok(Benchmark { iterations, total, first_call, calibration })
}

/// [`benchmark_sycl_kernel`] for a function on the host. Its result is kept from the optimiser.
///
/// ```
/// let sum = || (0..100_u64).map(std::hint::black_box).sum::<u64>();
/// let result = sycl_clock::benchmark_func(1000, sum)?;
/// assert_eq!(result.iterations, 1000);
/// # sycl_clock::Result::Ok(())
/// ```
pub fn benchmark_func<T>(
    limit: impl Into<Limit>,
    mut function: impl FnMut() -> T,
) -> Result<Benchmark> {
    benchmark_sycl_kernel(&Host::new(), limit, |_| Ok(black_box(function())))
}

/// Calls `work` up to the limit, with a bounded backlog, and returns the number of calls. A run by
/// duration ends within about half a call of it. `cost_ns` is a first guess at one call.
pub(crate) fn repeat<B: Backend, T>(
    backend: &B,
    limit: Limit,
    mut cost_ns: f64,
    work: &mut impl FnMut(&B) -> Result<T>,
) -> Result<u64> {
    let began = backend.now();
    let (mut calls, mut elapsed) = (0, Duration::ZERO);
    loop {
        let left = match limit {
            Limit::Iterations(count) => count - calls,
            Limit::Duration(time) => (nanos(time.saturating_sub(elapsed)) / cost_ns).round() as u64,
        };
        if left == 0 && calls > 0 {
            return Ok(calls);
        }
        let stretch = left.min((STRETCH_NS / cost_ns) as u64).clamp(1, MOST_PENDING);
        for _ in 0..stretch {
            work(backend)?;
        }
        calls += stretch;
        if limit == Limit::Iterations(calls) {
            return Ok(calls);
        }
        backend.finish()?;
        let now = backend.now() - began;
        if now == elapsed && stretch == MOST_PENDING && matches!(limit, Limit::Duration(_)) {
            return Ok(calls); // The clock has stopped.
        }
        (cost_ns, elapsed) = (nanos(now - elapsed) / stretch as f64, now);
    }
}

#[cfg(test)]
mod tests;
