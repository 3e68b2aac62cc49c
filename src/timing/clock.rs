//! The stopwatch, and regions over several queues. A *region* is a stretch of a program that is
//! timed as it runs, and a *lap* holds its times.

use crate::{
    Backend, Error, Fault, Nanos, Result,
    backend::{
        Instrument, Stamping,
        records::{Kind, Recorder},
    },
};
use std::{
    fmt, panic, thread,
    time::{Duration, Instant},
};

/// The times of one region, or the sum or mean of several. See [`Backend`] for their meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lap {
    /// Wall time, including the wait for the device.
    pub host: Duration,
    /// Time on the device's clock, including any gaps in which it waited for the host.
    pub device: Duration,
    /// The worst thing that was wrong with the device's timestamps.
    pub fault: Option<Fault>,
}

impl Lap {
    fn plus(self, other: Self) -> Self {
        let faults = self.fault.into_iter().chain(other.fault);
        let fault = faults.max_by_key(|&fault| (fault.is_fallback(), fault));
        Self { host: self.host + other.host, device: self.device + other.device, fault }
    }
}

impl fmt::Display for Lap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (host, device) = (Nanos::from(self.host), Nanos::from(self.device));
        match self.fault {
            None => write!(f, "device {device}, host {host}"),
            Some(fault) if fault.is_fallback() => {
                write!(f, "host {host}, no device time ({fault})")
            }
            Some(fault) => write!(f, "device {device}, host {host} ({fault})"),
        }
    }
}

/// A region that has begun. Every lap in this crate is made here.
struct Region<B: Backend> {
    began: Instant,
    mark: B::Mark,
    /// The queue's uses, and this thread's switches between queues, once it had begun.
    before: (Option<u64>, u64),
}

impl<B: Backend> Region<B> {
    /// Begins a region. The device must be idle, or earlier work would count in the host time.
    fn begin(backend: &B) -> Result<Self> {
        let (began, mark) = (backend.now(), backend.mark()?);
        if backend.runs_on_host_cores() {
            // Work that a library does within its call could otherwise take the cores first.
            backend.wait_until(Some(&mark))?;
        }
        Ok(Self { began, mark, before: (backend.uses(), backend.queue_switches()) })
    }

    /// Ends the region. If it `is_exclusive`, all of this thread's work was meant for its queue.
    /// Otherwise other queues may be in use too, and matter only if this one was not.
    fn end(
        self,
        backend: &B,
        is_exclusive: bool,
        recorder: Option<&mut dyn Recorder>,
    ) -> Result<Lap> {
        let mut strayed = backend.queue_switches() != self.before.1;
        let unused = self.before.0.is_some() && backend.uses() == self.before.0;
        let mark = backend.mark()?;
        backend.finish()?;
        let host = backend.now() - self.began;
        if backend.stamping() == Stamping::Host {
            return Ok(Lap { host, device: host, fault: None });
        }
        if let Some(Ok(log)) = recorder.map(|recorder| recorder.end(usize::MAX)) {
            let own = log.commands.first().and_then(|empty| empty.queue);
            let mut kernels = log.commands.iter().filter(|one| one.kind == Kind::Kernel);
            strayed |= own.is_some() && kernels.any(|kernel| kernel.queue != own);
        }
        if strayed && unused && is_exclusive {
            return Err(Error::invalid(
                "all the work went to another queue: submit to the queue that the closure is given",
            ));
        }
        let label = (strayed && (unused || is_exclusive)).then_some(Fault::OtherQueue);
        Ok(match backend.stamps(&self.mark, &mark)?.lap(host.as_nanos() as i64) {
            Ok((ns, fault)) => {
                Lap { host, device: Duration::from_nanos(ns as u64), fault: label.or(fault) }
            }
            Err(fault) => Lap { host, device: host, fault: Some(fault) },
        })
    }

    /// A `recorder` also shows the kernels that go to queues which other code has made.
    fn around<T>(
        backend: &B,
        recorder: Option<Box<dyn Recorder>>,
        work: impl FnOnce(&B) -> Result<T>,
    ) -> Result<Lap> {
        let mut recorder = recorder.filter(|_| !backend.is_unordered());
        recorder.take_if(|recorder| recorder.begin().is_err());
        if recorder.is_some() {
            backend.submit(Instrument::Empty).and_then(|()| backend.finish())?;
        }
        let region = Self::begin(backend)?;
        // The output is dropped after the region has ended, since freeing it is not part of the
        // work.
        let _output = work(backend)?;
        region.end(backend, true, recorder.as_deref_mut().map(|it| it as _))
    }
}

/// A stopwatch for whatever is submitted to one queue.
///
/// A lap includes the launch of its first kernel, 10 to 20 µs on a GPU, and the compilation of any
/// kernel that runs for the first time. For the true time of a short kernel use
/// [`Bench`](crate::Bench).
///
/// ```
/// # use sycl_clock::{GpuClock, Host, check::spin};
/// # use std::time::Duration;
/// # let queue = Host::new();
/// let mut clock = GpuClock::new(&queue)?;
/// for _ in 0..3 {
///     clock.start()?;
///     spin(&queue, Duration::from_millis(1))?;
///     clock.stop()?;
///     assert!(clock.milliseconds()? >= 1.0);
/// }
/// assert!(clock.total()?.device >= Duration::from_millis(3));
/// # sycl_clock::Result::Ok(())
/// ```
pub struct GpuClock<B: Backend> {
    backend: B,
    running: Option<Region<B>>,
    last: Lap,
    total: Lap,
    laps: u64,
}

impl<B: Backend> GpuClock<B> {
    /// A stopped clock. A queue without profiling is an error.
    pub fn new(backend: &B) -> Result<Self> {
        backend.prepare()?;
        Ok(Self {
            backend: backend.clone(),
            running: None,
            last: Lap::default(),
            total: Lap::default(),
            laps: 0,
        })
    }

    /// Waits for earlier work on the device, then begins a lap.
    pub fn start(&mut self) -> Result<()> {
        self.drain()?;
        self.running = Some(Region::begin(&self.backend)?);
        Ok(())
    }

    /// Waits for the queue, then records the lap. After an error the clock is stopped, with no new
    /// lap.
    pub fn stop(&mut self) -> Result<Lap> {
        let lap =
            self.running.take().ok_or(Error::ClockStopped)?.end(&self.backend, false, None)?;
        Ok(self.record(lap))
    }

    /// Records one lap around `work`. Whether that fails or panics, the clock is left stopped.
    /// It is an error if all of its commands are seen to go to another queue.
    pub fn time<T>(&mut self, work: impl FnOnce(&B) -> Result<T>) -> Result<Lap> {
        // Recording costs the host a little, so it is done once, and only if the device is spared.
        let recorder = (self.laps == 0).then(|| self.backend.recorder()).flatten();
        self.time_with(recorder.filter(|recorder| recorder.is_free()), work)
    }

    pub(super) fn time_with<T>(
        &mut self,
        recorder: Option<Box<dyn Recorder>>,
        work: impl FnOnce(&B) -> Result<T>,
    ) -> Result<Lap> {
        self.drain()?;
        let lap = Region::around(&self.backend, recorder, work)?;
        Ok(self.record(lap))
    }

    /// Stops the clock and forgets all laps.
    pub fn reset(&mut self) {
        (self.running, self.total, self.laps) = (None, Lap::default(), 0);
    }

    /// The latest lap. Like every reading, it is an error while the clock runs or has no lap.
    pub fn lap(&self) -> Result<Lap> {
        self.read(self.last)
    }

    /// The sum of all laps since the last reset.
    pub fn total(&self) -> Result<Lap> {
        self.read(self.total)
    }

    /// The number of laps since the last reset.
    pub fn laps(&self) -> u64 {
        self.laps
    }

    /// The latest lap's device time. A bare number cannot carry a label, so a lap whose host time
    /// stands in for it is an error here; [`lap`](Self::lap) still gives it.
    pub fn seconds(&self) -> Result<f64> {
        match self.lap()? {
            Lap { fault: Some(fault), .. } if fault.is_fallback() => Err(Error::Timestamps(fault)),
            lap => Ok(lap.device.as_secs_f64()),
        }
    }

    /// [`seconds`](Self::seconds) times 1,000.
    pub fn milliseconds(&self) -> Result<f64> {
        Ok(self.seconds()? * 1e3)
    }

    fn drain(&self) -> Result<()> {
        if self.running.is_some() { Err(Error::ClockRunning) } else { self.backend.synchronize() }
    }

    fn record(&mut self, lap: Lap) -> Lap {
        (self.last, self.total, self.laps) = (lap, self.total.plus(lap), self.laps + 1);
        lap
    }

    fn read(&self, lap: Lap) -> Result<Lap> {
        match (&self.running, self.laps) {
            (Some(_), _) => Err(Error::ClockRunning),
            (None, 0) => Err(Error::NoLap),
            _ => Ok(lap),
        }
    }
}

impl<B: Backend> fmt::Debug for GpuClock<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GpuClock").field("laps", &self.laps).field("total", &self.total()).finish()
    }
}

/// The outcome of [`timed_regions`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Regions {
    /// One lap for each queue, in the order of the queues.
    pub laps: Vec<Lap>,
    /// The mean of the laps.
    pub mean: Lap,
}

/// Times one region on each of several queues, which may be on different devices.
///
/// All devices are drained first. The regions then run at once, a thread for each, so that none is
/// billed for another's submission or wait. `work` gets the queue and that queue's item of
/// `states`: its buffers, say, or `0..` for its index.
///
/// ```
/// # use sycl_clock::{Host, check::spin, timed_regions};
/// # use std::time::Duration;
/// # let queues = [Host::new(), Host::new()];
/// let work = |queue: &_, ms| spin(queue, Duration::from_millis(ms));
/// let regions = timed_regions(&queues, [1, 3], work)?;
/// assert!(regions.mean.device >= Duration::from_millis(2));
/// # sycl_clock::Result::Ok(())
/// ```
pub fn timed_regions<B: Backend, S: Send, T>(
    backends: &[B],
    states: impl IntoIterator<Item = S>,
    work: impl Fn(&B, S) -> Result<T> + Sync,
) -> Result<Regions> {
    let jobs: Vec<_> = backends.iter().zip(states).collect();
    if backends.is_empty() || jobs.len() < backends.len() {
        return Err(Error::invalid(format!(
            "timed regions need a queue or more, and a state for each: got {} and {}",
            backends.len(),
            jobs.len()
        )));
    }
    backends.iter().try_for_each(B::prepare)?;
    backends.iter().try_for_each(B::synchronize)?;
    let region = |(backend, state)| Region::around(backend, None, |backend| work(backend, state));
    let laps: Vec<Lap> = thread::scope(|scope| {
        let threads: Vec<_> = jobs.into_iter().map(|job| scope.spawn(|| region(job))).collect();
        let join = |thread: thread::ScopedJoinHandle<_>| {
            thread.join().unwrap_or_else(|p| panic::resume_unwind(p))
        };
        threads.into_iter().map(join).collect::<Result<_>>()
    })?;
    let (sum, count) = (laps.iter().copied().fold(Lap::default(), Lap::plus), laps.len() as u32);
    Ok(Regions { laps, mean: Lap { host: sum.host / count, device: sum.device / count, ..sum } })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::scripted::{MS, Script, Scripted, US};

    fn lap_of(device: &Scripted, ns: i64) -> Lap {
        GpuClock::new(device).unwrap().time(|device| device.kernel(ns)).unwrap()
    }

    fn near(time: Duration, ns: i64) -> bool {
        (ns..ns + 20 * US).contains(&(time.as_nanos() as i64))
    }

    #[test]
    fn one_clock_gives_a_hundred_thousand_right_laps() {
        let device = Script::default().start();
        let mut clock = GpuClock::new(&device).unwrap();
        let mut sum = Duration::ZERO;
        for lap in 0..100_000 {
            let ns = (1 + lap % 7) * 100 * US;
            clock.start().unwrap();
            device.kernel(ns).unwrap();
            sum += clock.stop().unwrap().device;
            assert!(near(clock.lap().unwrap().device, ns));
        }
        assert_eq!((clock.laps(), clock.total().unwrap().device), (100_000, sum));
        assert_eq!(device.live_marks(), 0);
    }

    #[test]
    fn earlier_work_is_not_billed() {
        let device = Script::default().start();
        device.kernel(50 * MS).unwrap();
        let lap = lap_of(&device, MS);
        assert!(near(lap.host, MS) && near(lap.device, MS), "{lap}");
    }

    #[test]
    fn reversed_timestamps_give_a_labelled_lap_and_no_bare_number() {
        let device = Script { reverse_every: 5, ..Script::default() }.start();
        let mut clock = GpuClock::new(&device).unwrap();
        for count in 1..=20 {
            let lap = clock.time(|device| device.kernel(MS)).unwrap();
            assert_eq!(lap.fault, (count % 5 == 0).then_some(Fault::Reversed));
            assert_eq!(clock.milliseconds().is_err(), count % 5 == 0);
            assert!(near(lap.device, MS));
        }
        assert!(clock.total().unwrap().to_string().contains("backwards"));
    }

    #[test]
    fn a_marker_stamped_early_is_noticed_and_the_lap_covers_the_kernel() {
        let script =
            Script { stamping: Stamping::Commands, early_markers: true, ..Script::default() };
        let lap = lap_of(&script.start(), 5 * MS);
        assert_eq!(lap.fault, Some(Fault::EarlyMarker));
        assert!(near(lap.device, 5 * MS), "{lap}");
    }

    #[test]
    fn a_lap_longer_than_the_counter_is_corrected() {
        let lap = lap_of(
            &Script { tick_ns: 52, bits: Some(32), ..Script::default() }.start(),
            500_000 * MS,
        );
        assert_eq!(lap.fault, Some(Fault::Wrapped));
        assert!(near(lap.device, 500_000 * MS), "{lap}");
    }
}
