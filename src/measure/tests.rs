//! Tests of the engine on the scripted device.

mod misleading;
mod records;

use super::*;
use crate::{
    Error, Fault, Result,
    backend::scripted::{MS, OVERHEAD_NS, Script, Scripted, US},
    backend::{Stamping, Timeline},
};
use std::{panic, time::Duration};

fn each_method() -> [Script; 3] {
    [(Stamping::Marks, false), (Stamping::Commands, true), (Stamping::Commands, false)]
        .map(|(stamping, gives_events)| Script { stamping, gives_events, ..Script::default() })
}

fn measure(script: Script, work: impl FnMut(&Scripted) -> Result<()>) -> Measurement {
    Bench::new().measure(&script.start(), work).unwrap()
}

fn noisy(seed: u64, ns: i64, share: f64) -> impl FnMut(&Scripted) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(seed);
    move |device| device.kernel((ns as f64 * (1.0 + share * (rng.f64() - 0.5))) as i64)
}

#[test]
fn the_net_time_is_the_kernels_own_whatever_launches_cost() {
    for script in each_method() {
        for ns in [US, 10 * US, MS, 125 * MS] {
            let result = measure(script.clone(), |device| device.kernel(ns));
            let by_marks = script.stamping == Stamping::Marks;
            let method = if by_marks { Method::GatedBatch } else { Method::GatedEvents };
            assert_eq!((result.net_ns, result.method), (ns as f64, method));
            assert_eq!(result.warnings, Vec::from_iter((ns == US).then_some(Warning::LaunchBound)));
            assert!(result.host_ns > result.median_ns && result.samples >= 6, "{result}");
        }
    }
}

#[test]
fn the_net_error_is_bounded_on_devices_with_any_tick_launch_cost_and_jitter() {
    let mut rng = fastrand::Rng::with_seed(11);
    for _ in 0..60 {
        let script = Script {
            tick_ns: rng.choice([1, 32, 52, 83]).unwrap(),
            launch_ns: rng.i64(2 * US..20 * US),
            jitter_ns: rng.i64(0..200),
            blind_gates: rng.bool(),
            ..rng.choice(each_method()).unwrap()
        };
        let ns = (1e3 * 1e3_f64.powf(rng.f64())) as i64;
        let result = measure(script, |device| device.kernel(ns));
        assert!((result.net_ns - ns as f64).abs() <= 100.0, "{ns} ns read as {result}");
    }
}

#[test]
fn net_times_are_right_on_average_where_launches_are_rounded_up_to_a_step() {
    let script = Script { launch_step_ns: 256, ..Script::default() };
    for has_records in [true, false] {
        let script = Script { has_records, ..script.clone() };
        let error =
            |ns: i64| measure(script.clone(), |device| device.kernel(ns)).net_ns - ns as f64;
        // An empty kernel is rounded up by a whole step, and these by half of one on average.
        let mean = (0..16).map(|index| error(5 * US + 16 * index)).sum::<f64>() / 16.0;
        assert!(mean.abs() <= 16.0, "{mean}");
    }
}

#[test]
fn only_a_steady_kernel_on_a_warm_device_does_without_a_warm_up() {
    let ms = |bench: Bench, device: &Scripted, work: &mut dyn FnMut(&Scripted) -> Result<()>| {
        let result = bench.measure(device, work).unwrap();
        assert!((result.net_ns / 100e3 - 1.0).abs() < 0.01 && result.samples >= 6, "{result}");
        assert!(result.warnings.is_empty() && result.calls.is_some(), "{result}");
        result.wall_ns / 1e6
    };
    let steady = &mut |device: &Scripted| device.kernel(100 * US);
    for script in each_method() {
        let device = script.clone().start();
        assert!(ms(Bench::new(), &device, steady) >= 50.0);
        assert!(ms(Bench::new(), &device, steady) <= 15.0);
        assert!(ms(Bench::new(), &device, &mut noisy(1, 100 * US, 0.1)) >= 50.0);
        assert!(ms(Bench::new().budget(Duration::from_millis(400)), &device, steady) >= 50.0);

        // Sensors tell at once whether it is warm.
        let with_sensors = |ns| Script { ramps_after_ns: Some(ns), ..script.clone() }.start();
        assert!(ms(Bench::new(), &with_sensors(0), steady) < 50.0);
        assert!(ms(Bench::new(), &with_sensors(100 * MS), steady) >= 100.0);
    }
}

#[test]
fn one_pace_kernel_that_reads_as_very_fast_makes_no_later_sample_throttled() {
    for script in each_method() {
        let (device, mut calls) = (script.start(), 0..);
        let work = |device: &Scripted| {
            if calls.next() == Some(12) {
                device.skip_pace();
            }
            device.kernel(MS)
        };
        for result in
            [Bench::new().measure(&device, work), Bench::new().measure(&device, |d| d.kernel(MS))]
        {
            let Measurement { stop, warnings, .. } = result.unwrap();
            assert_eq!((stop, warnings), (Stop::Precision, vec![]));
        }
    }
}

#[test]
fn no_error_leaves_the_queue_in_lean_mode() {
    let lost = Script { lean_fails: true, ..Script::default() }.start();
    assert!(Bench::quick().measure(&lost, |device| device.kernel(MS)).is_err() && !lost.is_lean());
    let device = Script::default().start();
    let failure =
        Bench::quick().measure::<_, ()>(&device, |d| Err(Error::other(d.is_lean().to_string())));
    assert!(failure.unwrap_err().to_string() == "true" && !device.is_lean());
}

#[test]
fn presets_keep_their_budgets_and_a_set_budget_does_not_stretch() {
    for (bench, ns, most_ns) in [
        (Bench::new(), MS, 0.41e9),
        (Bench::quick(), MS, 38e6),
        (Bench::new().budget(Duration::from_millis(300)), 125 * MS, 0.5e9),
    ] {
        let result =
            bench.precision(0.0).measure(&Script::default().start(), noisy(1, ns, 0.02)).unwrap();
        assert!(result.wall_ns <= most_ns && result.stop == Stop::Budget, "{result:?}");
        assert_eq!(result.warnings.contains(&Warning::FewSamples), ns > MS);
    }
    assert_eq!(measure(Script::default(), noisy(1, MS, 0.002)).stop, Stop::Precision);
}

#[test]
fn compilation_and_a_slow_start_are_left_out() {
    let mut calls = 0;
    let result = measure(Script::default(), |device| {
        calls += 1;
        device.sleep(if calls == 1 { 500 * MS } else { 0 });
        device.kernel(MS + (40 - calls).max(0) * 50 * US)
    });
    assert_eq!((result.net_ns, result.warnings.as_slice()), (1e6, [].as_slice()));
    assert!(result.first_call_ns > 500e6);
}

#[test]
fn every_kernel_of_a_closure_is_counted() {
    for script in each_method() {
        let work = |device: &Scripted| device.kernel(20 * MS).and(device.kernel(MS));
        let result = measure(script.clone(), work);
        assert_eq!((result.net_ns, result.commands[0].count), (21e6, 2));
        // Without records only one floor is known, and the time errs on the long side.
        let unseen = measure(Script { has_records: false, ..script }, work);
        assert_eq!((unseen.net_ns, unseen.commands), ((21 * MS + OVERHEAD_NS) as f64, vec![]));
        assert!(unseen.warnings == [Warning::NoRecords] && unseen.unseen.is_some());
    }
}

#[test]
fn work_on_another_queue_is_noticed_and_has_no_rate() {
    for script in each_method() {
        let other = Script::default().start();
        let result = Bench::new().bytes(8).measure(&script.start(), |_| other.kernel(MS)).unwrap();
        assert_eq!(result.warnings, [Warning::NoWork]);
        assert_eq!(result.gigabytes_per_second(), None);
    }
}

#[test]
fn a_closure_that_waits_is_timed_without_a_gate_and_says_so() {
    for script in each_method() {
        let result = measure(script, |device| device.kernel(MS).and(device.finish()));
        assert_eq!(
            (result.method, result.warnings.as_slice()),
            (Method::Ungated, [Warning::Ungated].as_slice())
        );
        assert!(result.net_ns == 1e6 && result.wall_ns < 0.41e9, "{result}");
    }
}

#[test]
fn a_gate_that_never_opens_becomes_a_short_delay_and_is_named() {
    for script in each_method() {
        let device = Script { blind_gates: true, ..script }.start();
        Bench::quick().measure(&device, |device| device.kernel(US)).unwrap();
        for ns in [10 * US, 20 * MS] {
            let result = Bench::quick().measure(&device, |device| device.kernel(ns)).unwrap();
            assert_eq!((result.net_ns, result.method), (ns as f64, Method::Delayed));
            assert!(
                result.host_ns < (ns + 20 * US) as f64 && result.warnings.is_empty(),
                "{result}"
            );
            // With delays as long as the limit of a gate that opens, this would take over 30 ms.
            assert!(ns > MS || result.wall_ns < 25e6, "{result:?}");
        }
        let waiting = Bench::new().measure(&device, |d| d.kernel(MS).and(d.finish())).unwrap();
        assert_eq!(waiting.method, Method::Ungated);
        assert!((1e6..1.02e6).contains(&waiting.net_ns) && waiting.wall_ns < 0.5e9, "{waiting}");
    }
}

#[test]
fn a_closure_that_sleeps_is_still_gated() {
    let result = measure(Script::default(), |device| {
        device.sleep(20 * MS);
        device.kernel(50 * US)
    });
    assert_eq!(
        (result.net_ns, result.warnings.as_slice()),
        (50e3, [Warning::LaunchBound].as_slice())
    );
}

#[test]
fn a_panic_or_an_error_behind_the_gate_opens_it() {
    let device = Script::default().start();
    let gated_failure = |fail: fn() -> Result<()>| {
        Bench::new()
            .measure(&device, |device| if device.gate_is_closed() { fail() } else { Ok(()) })
    };
    assert!(matches!(gated_failure(|| Err(Error::other("no"))), Err(Error::Other(_))));
    assert!(!device.gate_is_closed());
    assert!(
        panic::catch_unwind(panic::AssertUnwindSafe(|| gated_failure(|| panic!("no")))).is_err()
    );
    assert!(!device.gate_is_closed());
}

#[test]
fn flush_and_set_up_come_before_every_call_and_are_not_timed() {
    let device = Script::default().start();
    let mut counts = (0, 0);
    let setup = |device: &Scripted, counts: &mut (usize, usize)| {
        counts.0 += 1;
        device.kernel(3 * MS).and(device.finish())
    };
    let work = |device: &Scripted, counts: &mut (usize, usize)| {
        counts.1 += 1;
        assert_eq!((counts.0, device.flushes()), (counts.1, counts.1 + 1));
        device.kernel(20 * US)
    };
    let result = Bench::new()
        .cache(Cache::Cold)
        .measure_with_setup(&device, &mut counts, setup, work)
        .unwrap();
    assert_eq!((result.net_ns, result.cache), (20e3, Cache::Cold));
    assert!(result.host_ns < 40e3 && result.to_string().contains("cold cache"), "{result}");
}

#[test]
fn drift_two_modes_noise_and_a_tiny_kernel_are_named() {
    let warnings = |mut ns: Box<dyn FnMut(i64) -> i64>| {
        let mut calls = 0..;
        measure(Script::default(), |device| device.kernel(ns(calls.next().unwrap()))).warnings
    };
    let mut rng = fastrand::Rng::with_seed(3);
    assert!(warnings(Box::new(|call| MS + call * 2 * US)).contains(&Warning::Drifting));
    assert!(
        warnings(Box::new(move |_| if rng.u8(..3) == 0 { 2 * MS } else { MS }))
            .contains(&Warning::TwoModes)
    );
    assert!(warnings(Box::new(|_| 100)).contains(&Warning::NearResolution));
    assert_eq!(measure(Script::default(), noisy(2, 5 * MS, 1.0)).warnings, [Warning::Noisy]);
    assert_eq!(measure(Script::default(), noisy(2, MS, 0.1)).warnings, []);
}

#[test]
fn a_run_that_is_throttled_throughout_ends_on_budget_with_the_reason() {
    for (is_cpu, reason) in [(false, Warning::Throttled), (true, Warning::BusyCores)] {
        let device = Script { is_cpu, ..Script::default() }.start();
        Bench::quick().measure(&device, |device| device.kernel(MS)).unwrap();
        device.throttle(2);
        let result = Bench::new().measure(&device, |device| device.kernel(MS)).unwrap();
        assert_eq!((result.stop, result.net_ns), (Stop::Budget, 2e6));
        assert!(result.warnings == [reason] && result.wall_ns < 0.41e9, "{result}");
    }
}

#[test]
fn coarse_wrapping_and_reversed_clocks_still_give_the_time() {
    let net = |script| {
        let result = measure(script, |device| device.kernel(10 * US));
        assert!((result.net_ns - 10e3).abs() < 300.0, "{result}");
        result.warnings
    };
    assert_eq!(net(Script { tick_ns: 4 * US, ..Script::default() }), []);
    assert_eq!(net(Script { tick_ns: 52, bits: Some(17), ..Script::default() }), []);
    assert_eq!(net(Script { reverse_every: 17, ..Script::default() }), [Warning::BadTimestamps]);
}

#[test]
fn a_clock_that_stands_still_or_always_reverses_is_an_error() {
    let fault =
        |script: Script| match Bench::new().measure(&script.start(), |device| device.kernel(MS)) {
            Err(Error::Timestamps(fault)) => fault,
            other => panic!("{other:?}"),
        };
    for script in each_method() {
        assert_eq!(fault(Script { frozen: true, ..script.clone() }), Fault::Unresolved);
    }
    assert_eq!(fault(Script { reverse_every: 1, ..Script::default() }), Fault::Reversed);
}

#[test]
fn comparisons_find_a_real_difference_and_invent_none() {
    fastrand::seed(7);
    let count = |candidate_ns, verdicts: &[Verdict]| {
        let verdict = |seed| {
            let (a, b) = (noisy(seed, MS, 0.05), noisy(seed + 1000, candidate_ns, 0.05));
            Bench::new().compare(&Script::default().start(), a, b).unwrap().verdict
        };
        (0..40).map(verdict).filter(|verdict| verdicts.contains(verdict)).count()
    };
    assert_eq!(count(MS, &[Verdict::Faster, Verdict::Slower]), 0);
    assert!(count(MS, &[Verdict::Same]) >= 36);
    assert_eq!(count(1030 * US, &[Verdict::Slower]), 40);
    assert_eq!(count(970 * US, &[Verdict::Faster]), 40);
}

#[test]
fn drift_that_touches_both_sides_is_no_verdict() {
    fastrand::seed(7);
    let drifting = |device: &Scripted| device.kernel(MS + (device.seconds() * 2e6) as i64);
    let result = Bench::new().compare(&Script::default().start(), drifting, drifting).unwrap();
    assert_eq!(result.verdict, Verdict::Same, "{result}");
}

#[test]
fn a_speed_up_is_of_net_times_unless_they_are_lost_in_the_floor() {
    let compare = |a, b| {
        Bench::quick()
            .compare(&Script::default().start(), |d| d.kernel(a), |d| d.kernel(b))
            .unwrap()
    };
    let (resolved, lost) = (compare(4 * US, 2 * US), compare(20, 10));
    assert_eq!((resolved.speedup, resolved.verdict), (2.0, Verdict::Faster));
    assert_eq!((lost.of_net_times, lost.verdict), (false, Verdict::Same));
}

#[test]
fn separate_runs_are_allowed_their_drift_and_warn_of_other_hardware() {
    let run = |ns| measure(Script::default(), |device| device.kernel(ns));
    let verdict =
        |ns, threshold| Comparison::of_runs(&run(MS), &run(ns), threshold).unwrap().verdict;
    assert_eq!(verdict(1015 * US, 0.05), Verdict::Same);
    assert_eq!(verdict(1015 * US, 0.01), Verdict::Unclear);
    assert_eq!(verdict(1100 * US, 0.05), Verdict::Slower);
    let mut elsewhere = run(MS);
    elsewhere.hardware.driver = "newer".into();
    assert_eq!(
        Comparison::of_runs(&run(MS), &elsewhere, 0.05).unwrap().warnings,
        [Warning::DifferentHardware]
    );
}

#[test]
fn turns_taken_by_the_caller_are_compared_in_pairs() {
    let run = |ns| {
        Bench::quick().measure(&Script::default().start(), |device| device.kernel(ns)).unwrap()
    };
    let turns: Vec<_> = (1..=8).map(|load| [run(load * 100 * US), run(load * 110 * US)]).collect();
    let result = Comparison::of_turns(&turns, 0.05).unwrap();
    assert_eq!((result.verdict, result.baseline.samples), (Verdict::Slower, 8));
    assert_eq!(Comparison::of_turns(&turns[..3], 0.05).unwrap().verdict, Verdict::Unclear);
}

#[test]
fn turns_go_on_while_the_verdict_is_unclear_and_end_at_an_error() {
    let base = Bench::quick().measure(&Script::default().start(), |d| d.kernel(MS)).unwrap();
    let compare = |factors: [f64; 2]| {
        let mut calls = [0; 2];
        let comparison = Comparison::in_turns::<Error>(0.05, |side| {
            calls[side] += 1;
            let factor = if side == 0 { 1.0 } else { factors[calls[side] % 2] };
            Ok(Measurement { median_ns: factor * base.median_ns, ..base.clone() })
        });
        (comparison.unwrap().verdict, calls)
    };
    assert_eq!(compare([1.2, 1.3]), (Verdict::Slower, [12; 2]));
    assert_eq!(compare([0.8, 1.2]), (Verdict::Unclear, [48; 2]));
    assert!(Comparison::in_turns(0.05, |_| Err(Error::other("no"))).is_err());
}

#[test]
fn a_steady_offset_between_two_processes_is_no_verdict() {
    let here = Bench::quick().measure(&Script::default().start(), |d| d.kernel(2 * US)).unwrap();
    let verdicts = |more_floor, more_time| {
        let mut there = here.clone();
        there.floor_ns += more_floor;
        there.median_ns += more_time;
        there.interval_ns = there.interval_ns.map(|end| end + more_time);
        let runs = Comparison::of_runs(&here, &there, 0.01).unwrap();
        [runs, Comparison::of_turns(&vec![[here.clone(), there]; 8], 0.01).unwrap()]
            .map(|comparison| comparison.verdict)
    };
    assert_eq!(verdicts(55.0, 145.0), [Verdict::Unclear; 2]);
    assert_eq!(verdicts(0.0, 400.0), [Verdict::Slower; 2]);
}

#[test]
fn settings_that_mean_nothing_are_refused() {
    for bench in [
        Bench::new().precision(f64::NAN),
        Bench::new().threshold(-1.0),
        Bench::new().budget(Duration::ZERO),
    ] {
        assert!(matches!(
            bench.measure(&Script::default().start(), |_| Ok(())),
            Err(Error::Invalid(_))
        ));
    }
}
