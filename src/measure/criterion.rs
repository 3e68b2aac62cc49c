//! Lets the criterion crate report device time.

use crate::{
    Backend, Bench, Result, Warning,
    measure::{
        job::Job,
        rounds,
        sampler::{Regime, Sampler, Standing},
    },
};
use ::criterion::{Bencher, measurement::WallTime};
use std::{cell::Cell, panic::Location, time::Duration};

/// The budget of the measurement that finds a benchmark's warnings. It usually uses an eighth.
const WARNINGS_BUDGET: Duration = Duration::from_millis(400);

/// Makes a criterion benchmark report device time. Throughput, baselines and plots work as usual.
///
/// ```no_run
/// # use sycl_clock::{DeviceBencher, Host, check::spin};
/// # let (mut criterion, queue) = (criterion::Criterion::default(), Host::new());
/// # let kernel = |queue: &Host| spin(queue, std::time::Duration::from_micros(2));
/// criterion.bench_function("kernel", |b| b.iter_device(&queue, |queue| kernel(queue)));
/// ```
pub trait DeviceBencher: Sealed {
    /// Like `iter`, but reports what [`Bench`](crate::Bench) calls the measured time. That leaves
    /// out the host's submission, and includes the *floor*, which is the time of empty kernels. The
    /// benchmark begins with one measurement by `Bench`, whose warnings go to standard error.
    ///
    /// # Panics
    /// If the closure or the device fails, since criterion has no other way to end a benchmark.
    fn iter_device<B: Backend, T>(&mut self, backend: &B, work: impl FnMut(&B) -> Result<T>);

    /// Like [`iter_device`](Self::iter_device), but reports the *net time*, which leaves out the
    /// floor too.
    fn iter_net<B: Backend, T>(&mut self, backend: &B, work: impl FnMut(&B) -> Result<T>);
}

pub trait Sealed {}
impl Sealed for Bencher<'_, WallTime> {}

impl DeviceBencher for Bencher<'_, WallTime> {
    #[track_caller]
    fn iter_device<B: Backend, T>(&mut self, backend: &B, work: impl FnMut(&B) -> Result<T>) {
        iterate(self, backend, work, false);
    }

    #[track_caller]
    fn iter_net<B: Backend, T>(&mut self, backend: &B, work: impl FnMut(&B) -> Result<T>) {
        iterate(self, backend, work, true);
    }
}

#[track_caller]
fn iterate<B: Backend, T>(
    bencher: &mut Bencher<WallTime>,
    backend: &B,
    mut work: impl FnMut(&B) -> Result<T>,
    is_net: bool,
) {
    let place = Location::caller();
    // Criterion plans by the wall time of the last `iter_custom`. So a first one only asks for the
    // count, and the compilation and the search for warnings lie between the two.
    let mut iterations = 0;
    bencher.iter_custom(|asked| {
        iterations = asked;
        Duration::ZERO
    });
    if is_new_benchmark(place, iterations) {
        or_panic(warnings(backend, &mut work))
            .iter()
            .for_each(|warning| eprintln!("\nsycl-clock: {warning}"));
    }
    bencher.iter_custom(|iterations| or_panic(device_time(backend, iterations, &mut work, is_net)));
}

fn or_panic<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| panic!("sycl-clock: {error}"))
}

/// Criterion calls a benchmark hundreds of times, and does not say when the next begins. But each
/// starts with a single iteration.
fn is_new_benchmark(place: &'static Location, iterations: u64) -> bool {
    thread_local!(static LAST: Cell<Option<(&'static Location<'static>, u64)>> = const { Cell::new(None) });
    LAST.replace(Some((place, iterations))) != Some((place, 1)) && iterations == 1
}

/// Gives the engine's warnings, but for those about its own budget, which criterion does not have.
fn warnings<B: Backend, T>(backend: &B, work: impl FnMut(&B) -> Result<T>) -> Result<Vec<Warning>> {
    let mut warnings = Bench::new().budget(WARNINGS_BUDGET).measure(backend, work)?.warnings;
    warnings.retain(|warning| !matches!(warning, Warning::FewSamples | Warning::Noisy));
    Ok(warnings)
}

/// Gives the device time of `iterations` calls. If no work was seen the time is zero, and criterion
/// skips the benchmark.
fn device_time<B: Backend, T>(
    backend: &B,
    iterations: u64,
    work: &mut impl FnMut(&B) -> Result<T>,
    is_net: bool,
) -> Result<Duration> {
    let mut sampler = vec![Sampler::new(backend, Job::new(work), Regime::default())?];
    let (left, mut ns, mut saw_work) = (Cell::new(iterations), 0.0, false);
    let take = |sampler: &mut Sampler<B>| {
        let sample = sampler.sample(left.get())?;
        // A batch whose gate failed by chance, or for the kernel's compilation, is run again.
        if sampler.standing(&sample) > Standing::Stray {
            left.set(left.get() - u64::from(sample.calls));
            let floor_ns = if is_net { sample.times.floor_ns } else { 0.0 };
            ns += (sample.times.device_ns - floor_ns) * f64::from(sample.calls);
            saw_work |= sample.saw_work;
        }
        Result::Ok(())
    };
    if iterations > 0 {
        rounds::run(&mut sampler, take, |_| (left.get() == 0).then_some(()))?;
    }
    Ok(Duration::from_nanos(if saw_work { (ns.round() as u64).max(1) } else { 0 }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::scripted::{MS, OVERHEAD_NS, Script, US};
    use ::criterion::Criterion;
    use std::fs;

    #[test]
    fn the_time_is_the_devices_for_exactly_the_iterations_asked() {
        let device = Script::default().start();
        let mut calls = 0;
        let mut work = |device: &crate::backend::scripted::Scripted| {
            calls += 1;
            device.sleep(if calls == 1 { 200 * MS } else { 0 });
            device.kernel(2 * US)
        };
        let expected = Duration::from_nanos(1001 * (2 * US + OVERHEAD_NS) as u64);
        assert_eq!(device_time(&device, 1001, &mut work, false).unwrap(), expected);
        assert_eq!(device_time(&device, 1001, &mut work, true).unwrap().as_nanos(), 1001 * 2_000);
    }

    #[test]
    fn the_first_calls_compilation_is_no_part_of_criterions_warm_up() {
        let folder = tempfile::tempdir().unwrap();
        let mut criterion = Criterion::default()
            .output_directory(folder.path())
            .warm_up_time(Duration::from_secs(1))
            .measurement_time(Duration::from_millis(1))
            .sample_size(10)
            .nresamples(1001);
        let (device, mut compilation, mut rounds) = (Script::default().start(), Some(1_100), 0);
        criterion.bench_function("compiled", |b| {
            rounds += 1;
            b.iter_device(&device, |device| {
                std::thread::sleep(Duration::from_millis(compilation.take().unwrap_or(0)));
                device.kernel(MS)
            })
        });
        // Each of the ten samples is a round, and a warm-up that was used up at once is one more.
        assert!(rounds > 11, "{rounds}");
    }

    #[test]
    fn criterion_takes_constant_times_as_they_are_and_skips_zero_ones() {
        let folder = tempfile::tempdir().unwrap();
        let mut criterion = Criterion::default()
            .output_directory(folder.path())
            .warm_up_time(Duration::from_millis(1))
            .measurement_time(Duration::from_millis(5))
            .sample_size(10)
            .nresamples(1001);
        let device = Script::default().start();
        for _run_and_compare in 0..2 {
            criterion.bench_function("constant", |b| {
                b.iter_device(&device, |device| device.kernel(2 * US))
            });
            criterion.bench_function("zero", |b| b.iter_device(&device, |_| Ok(())));
        }
        let estimates = fs::read(folder.path().join("constant/new/estimates.json")).unwrap();
        let estimates: serde_json::Value = serde_json::from_slice(&estimates).unwrap();
        assert_eq!(estimates["mean"]["point_estimate"], (2 * US + OVERHEAD_NS) as f64);
        assert_eq!(estimates["std_dev"]["point_estimate"], 0.0);
        assert!(!folder.path().join("zero/new/estimates.json").exists());
        assert_eq!(warnings(&device, |_| Ok(())).unwrap(), [Warning::NoWork]);
    }
}
