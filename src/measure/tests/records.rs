//! Closures that only their records show rightly, on the scripted device.

use super::{each_method, measure};
use crate::{
    Bench, Method, Warning,
    backend::{
        Timeline,
        scripted::{MS, OVERHEAD_NS, Script, Scripted, US},
    },
};

fn launches(count: usize) -> impl Fn(&Scripted) -> crate::Result<()> {
    move |device| (0..count).try_for_each(|_| device.kernel(3_200))
}

#[test]
fn recording_changes_no_measured_time_however_many_kernels_a_call_has() {
    for count in [1, 5, 50, 1_500] {
        let device = Script::default().start();
        let result = Bench::new().measure(&device, launches(count)).unwrap();
        let [net, measured] = [3_200, 3_200 + OVERHEAD_NS].map(|ns| (count as i64 * ns) as f64);
        assert_eq!([result.net_ns, result.median_ns], [net, measured], "{result}");
        assert_eq!(result.method == Method::Recorded, count == 1_500);
        assert!(result.commands[0].count == count as u32 && !device.is_recording());
    }
}

#[test]
fn a_kernel_that_recording_slows_keeps_its_net_time_to_within_a_launch() {
    let script = Script { slowed_by_records_ns: 25 * US, ..Script::default() };
    let result = measure(script, |device| device.kernel(500 * US));
    assert_eq!(result.median_ns, (500 * US + OVERHEAD_NS) as f64);
    assert!((500e3..501e3).contains(&result.net_ns), "{result}");
}

#[test]
fn work_on_another_queue_is_counted_once_whichever_queue_has_more() {
    for script in each_method() {
        for (here, there) in [(10 * US, 500 * US), (500 * US, 100 * US)] {
            let work = |device: &Scripted| device.kernel(here).and(device.kernel_elsewhere(there));
            let result = measure(script.clone(), work);
            assert_eq!(result.net_ns, 500e3, "{result}");
            assert_eq!((result.method, result.warnings), (Method::Recorded, vec![]));
            assert_eq!(result.commands[0].on_other_queue, there > here);
        }
    }
}

#[test]
fn the_net_samples_of_a_closure_that_waits_hold_none_of_the_hosts_noise() {
    for script in each_method() {
        let mut rng = fastrand::Rng::with_seed(2);
        let result = measure(script, |device| {
            device.kernel(6 * US).and(device.finish())?;
            device.sleep(rng.i64(0..20 * US));
            Ok(())
        });
        assert_eq!((result.method, result.net_ns), (Method::Ungated, 6e3));
        assert_eq!(result.net_samples_ns, vec![6e3; result.samples]);
    }
}

#[test]
fn a_host_task_is_work_unless_it_is_housekeeping_on_an_out_of_order_queue() {
    for script in each_method() {
        let net_ms = |is_unordered, is_cpu, kernels, task_ns| {
            let work = |device: &Scripted| launches(kernels)(device).and(device.host_task(task_ns));
            let result = measure(Script { is_unordered, is_cpu, ..script.clone() }, work);
            assert!(!result.warnings.contains(&Warning::NoWork), "{result}");
            (result.net_ns / 1e5).round() / 10.0
        };
        assert_eq!([net_ms(false, false, 1, 100 * US), net_ms(true, false, 0, 100 * US)], [0.1; 2]);
        assert_eq!([net_ms(true, true, 1, 100 * US), net_ms(true, false, 1, 5 * MS)], [0.0; 2]);
        assert_eq!(net_ms(true, true, 1, 5 * MS), 5.0);
    }
}

#[test]
fn kernels_that_a_host_task_holds_back_until_the_wait_are_the_closures() {
    for script in each_method() {
        for is_kernel_first in [true, false] {
            let result = measure(script.clone(), |device| {
                launches(is_kernel_first.into())(device)?;
                device.pooled_host_task(100 * US)?;
                launches((!is_kernel_first).into())(device)
            });
            assert!(!result.warnings.contains(&Warning::NoWork), "{result}");
            assert_eq!(result.commands.iter().map(|one| one.count).collect::<Vec<_>>(), [1]);
            assert_eq!((result.net_ns / 1e4).round(), 10.0, "{result}");
        }
    }
}

#[test]
fn work_that_a_library_does_within_its_call_counts_on_the_cpu_device() {
    for (kernels, is_cpu) in [(0, true), (1, true), (1, false)] {
        let script = Script { is_unordered: true, is_cpu, ..Script::default() };
        let result = measure(script, |device| {
            device.compute(30 * MS);
            launches(kernels)(device)
        });
        let expected = if is_cpu { 30e6..30.2e6 } else { 3_200.0..3_201.0 };
        assert!(expected.contains(&result.net_ns), "{result}");
        assert_eq!(result.method == Method::Ungated, is_cpu);
    }
}

#[test]
fn another_threads_kernel_counts_if_it_comes_with_every_call_and_is_named_if_it_comes_once() {
    for (strangers, net_ns, warnings) in
        [(0..u32::MAX, 40 * MS, vec![]), (2..3, MS, vec![Warning::UncountedWork])]
    {
        let mut calls = 0;
        let work = |device: &Scripted| {
            calls += 1;
            strangers.contains(&calls).then(|| device.kernel_of_other_thread(40 * MS));
            device.kernel(MS)
        };
        let result = Bench::new().samples(1).measure(&Script::default().start(), work).unwrap();
        assert_eq!(result.net_ns, net_ns as f64, "{result}");
        assert_eq!(result.warnings, [vec![Warning::FewSamples], warnings].concat());
    }
}

#[test]
fn a_comparison_without_a_pair_of_samples_that_count_is_not_settled() {
    assert!(!crate::measure::compare::is_settled(&[], 0.01));
}
