//! Closures whose median alone would mislead, on the scripted device.

use super::{each_method, measure};
use crate::{
    Bench, Cache, Comparison, Error, Measurement, Method, Verdict, Warning,
    backend::{
        Timeline,
        scripted::{MS, Script, Scripted, US},
    },
    measure::breakdown::HostCores,
};
use std::time::Duration;

#[test]
fn input_that_the_first_call_uses_up_is_named_unless_a_setup_restores_it() {
    for script in each_method() {
        let mut times = [5 * MS].into_iter();
        let spent =
            measure(script.clone(), |device| device.kernel(times.next().unwrap_or(10 * US)));
        assert_eq!((spent.net_ns, spent.warnings), (10e3, vec![Warning::SlowFirstCall]));
        let restore = |_: &Scripted, ns: &mut i64| Ok(std::mem::replace(ns, 5 * MS));
        let sort = |device: &Scripted, ns: &mut i64| device.kernel(std::mem::replace(ns, 10 * US));
        let restored =
            Bench::new().measure_with_setup(&script.start(), &mut 0, restore, sort).unwrap();
        assert_eq!((restored.net_ns, restored.warnings), (5e6, vec![]));
    }
}

#[test]
fn rare_slow_calls_are_named_and_have_their_mean_and_tail() {
    for script in each_method() {
        for (usual, slow, period) in
            [(50 * US, 5 * MS, 10), (5 * US, 100 * US, 10), (5 * US, MS, 50)]
        {
            let mut calls = 1..;
            let mut ns = || if calls.next().unwrap() % period == 0 { slow } else { usual };
            let result = measure(script.clone(), |device| device.kernel(ns()));
            let (times, mean) = (result.calls.unwrap(), ((period - 1) * usual + slow) / period);
            assert_eq!(
                (result.net_ns, &result.warnings[..]),
                (usual as f64, &[Warning::RareSlowCalls][..]),
                "{result}"
            );
            assert!(
                ((times.mean_ns - result.floor_ns) / mean as f64 - 1.0).abs() < 0.15,
                "{result}"
            );
            let net =
                [times.min_ns, times.p99_ns, times.max_ns].map(|ns| (ns - result.floor_ns) as i64);
            assert_eq!(net, [usual, slow, slow]);
        }
    }
}

#[test]
fn an_interruption_or_two_is_no_slow_tail() {
    for script in each_method() {
        let mut calls = 0..;
        let mut ns = || if [450, 470].contains(&calls.next().unwrap()) { 8 * MS } else { 50 * US };
        let result = measure(script, |device| device.kernel(ns()));
        assert_eq!((result.net_ns, result.warnings), (50e3, vec![]));
    }
}

#[test]
fn declared_work_is_held_against_the_device() {
    let warnings = |bench: Bench| {
        bench
            .measure(&Script::default().start(), |device| device.kernel(100 * US))
            .unwrap()
            .warnings
    };
    let (impossible, cached) = ([Warning::ImpossibleRate], [Warning::FitsCache]);
    assert_eq!(warnings(Bench::quick().flops(90_000_000).bytes(9_000_000)), []);
    assert_eq!(warnings(Bench::quick().flops(110_000_000)), impossible);
    assert_eq!(warnings(Bench::quick().bytes(15_000_000)), impossible);
    assert_eq!(warnings(Bench::quick().bytes(1 << 20)), cached);
    assert_eq!(warnings(Bench::quick().bytes(1 << 20).cache(Cache::Cold)), []);
    assert_eq!(warnings(Bench::quick().bytes(1 << 20).flops(1 << 24)), []);
    let wrapped = Bench::new().flops(-5_i32 as u64).measure(&Script::default().start(), |_| Ok(()));
    assert!(matches!(wrapped, Err(Error::Invalid(why)) if why.contains("negative, -5")));
}

#[test]
fn no_work_has_no_negative_time_and_no_speed_up() {
    for script in each_method() {
        let device = Script { jitter_ns: 200, ..script }.start();
        let pair = Bench::quick().compare(&device, |device| device.kernel(MS), |_| Ok(())).unwrap();
        let idle = &pair.candidate;
        assert!(
            [idle.net_ns, idle.interval_ns[0]].iter().chain(&idle.samples_ns).all(|&ns| ns >= 0.0)
        );
        for pair in [Comparison::of_runs(&pair.baseline, idle, 0.05).unwrap(), pair] {
            assert!(pair.speedup.is_nan() && pair.to_string().contains("no speed-up"), "{pair}");
            assert_eq!(pair.verdict, Verdict::Unclear);
        }
    }
}

#[test]
fn an_ungated_time_is_never_below_the_truth_even_if_the_timers_own_gate_fails() {
    for script in each_method() {
        // This host is so slow that no gate holds even the empty kernels.
        let slow_host = Script { launch_ns: 100 * MS, ..script };
        let result = measure(slow_host, |device| device.kernel(20 * US).and(device.finish()));
        assert!(result.method == Method::Ungated && result.net_ns >= 20e3, "{result}");
    }
}

#[test]
fn a_clock_that_rises_late_is_waited_for_or_named() {
    let ramping = |ns| Script { ramps_after_ns: Some(ns), ..Script::default() }.start();
    let kernel = |device: &Scripted| device.kernel(300 * US);
    let settled = Bench::new().measure(&ramping(150 * MS), kernel).unwrap();
    assert_eq!((settled.net_ns, &settled.warnings[..]), (300e3, &[][..]));
    assert_eq!(settled.conditions.unwrap().clock_mhz, 2_000);
    let hasty = Bench::quick().measure(&ramping(150 * MS), kernel).unwrap();
    assert_eq!((hasty.net_ns, hasty.warnings), (400e3, vec![Warning::LowClock]));

    let stuck = ramping(i64::MAX);
    let [first, second] = [(); 2].map(|()| Bench::new().measure(&stuck, kernel).unwrap());
    assert!(first.wall_ns > 280e6 && second.wall_ns < 60e6, "{first:?} {second:?}");
    assert_eq!(second.warnings, [Warning::LowClock]);
}

#[test]
fn a_sustained_run_gives_the_speed_that_the_device_settles_at() {
    for script in each_method() {
        let heating = |device: &Scripted| {
            device.throttle(if device.seconds() > 1.5 { 2 } else { 1 });
            device.kernel(MS)
        };
        let [short, long] = [Bench::new(), Bench::sustained()]
            .map(|bench| bench.measure(&script.clone().start(), heating).unwrap());
        assert_eq!([short.net_ns, long.net_ns], [1e6, 2e6]);
        assert!(long.warnings.is_empty() && long.wall_ns < 5e9, "{long}");
        let warnings = Comparison::of_runs(&short, &long, 0.05).unwrap().warnings;
        assert_eq!(warnings, [Warning::DifferentMethod]);
    }
}

#[test]
fn runs_on_the_hosts_cores_are_allowed_another_clock_and_fewer_free_cores() {
    let template = measure(Script::default(), |device| device.kernel(MS));
    let run = |time: f64, pace: f64, busy_cores: f64| Measurement {
        median_ns: time * 1e6,
        interval_ns: [time * 1e6; 2],
        busy_cores: Some(busy_cores),
        host_cores: Some(HostCores { count: 2, pace_ns: pace * 1e4 }),
        ..template.clone()
    };
    let verdict = |time, pace, busy_cores| {
        Comparison::of_runs(&run(1.0, 1.0, 0.1), &run(time, pace, busy_cores), 0.05)
            .unwrap()
            .verdict
    };
    assert_eq!(
        [verdict(1.08, 1.0, 0.0), verdict(1.08, 1.08, 0.0)],
        [Verdict::Slower, Verdict::Unclear]
    );
    // A faster clock has hidden over half of a slowdown of 10%.
    assert_eq!(verdict(1.1 * 0.95, 0.95, 0.0), Verdict::Slower);
    assert_eq!(
        [verdict(2.0, 1.0, 0.9), verdict(2.5, 1.0, 0.9)],
        [Verdict::Unclear, Verdict::Slower]
    );
}

#[test]
fn slow_calls_are_found_whatever_their_period_and_phase() {
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..200 {
        let (period, usual) = (rng.i64(4..40), rng.i64(10 * US..80 * US));
        let script = Script { launch_ns: rng.i64(2 * US..20 * US), ..Script::default() };
        let (mut calls, slow) = (rng.i64(0..period).., 2 * period * usual);
        let mut ns = || if calls.next().unwrap() % period == 0 { slow } else { usual };
        let result = measure(script, |device| device.kernel(ns()));
        let is_named = result.warnings.contains(&Warning::RareSlowCalls);
        assert!(is_named && result.net_ns == usual as f64, "one in {period}: {result}");
    }
}

#[test]
fn a_few_stalls_in_a_row_do_not_end_the_gating_of_a_closure_that_has_been_gated() {
    let mut calls = 0..;
    let result = measure(Script::default(), |device| {
        if (15..22).contains(&calls.next().unwrap()) {
            device.finish()?;
        }
        device.kernel(MS)
    });
    assert_eq!((result.method, result.net_ns), (Method::GatedBatch, 1e6));
}

#[test]
fn a_number_of_samples_is_kept_whenever_the_gate_gives_up() {
    for waits_from in 0..60 {
        let (bench, mut calls) = (Bench::new().budget(Duration::from_millis(1)).samples(7), 0..);
        let result = bench.measure(&Script::default().start(), |device| {
            if calls.next().unwrap() >= waits_from {
                device.finish()?;
            }
            device.kernel(MS)
        });
        assert_eq!(result.unwrap().samples, 7, "it waits from call {waits_from}");
    }
}
