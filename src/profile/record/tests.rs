//! The profiler on the scripted device, which has the faults that no device at hand has.

use super::{lane::MOST_PENDING, ledger::MOST_PATHS};
use crate::{
    backend::{
        Stamping,
        scripted::{MS, Script, US},
    },
    profile::{Kind, Profile, Settings, Span},
};

/// So many kernels of `ns` each, with the host sleeping for `pause_ns` after each.
fn profile(script: Script, calls: u64, ns: i64, pause_ns: i64) -> Profile {
    let profiler = Settings::new().quiet().start().unwrap();
    let device = script.start();
    let mut lane = profiler.lane(&device).unwrap();
    for _ in 0..calls {
        lane.kernel("k", Kind::ParFor, |device| device.kernel(ns)).unwrap();
        device.sleep(pause_ns);
    }
    profiler.finish().unwrap()
}

fn near(seconds: Option<f64>, ns: i64) -> bool {
    (ns..ns + 10 * US).contains(&((seconds.unwrap() * 1e9) as i64))
}

#[test]
fn a_lane_waits_only_once_its_ring_is_full_and_then_holds_no_more() {
    let profiler = Settings::new().quiet().start().unwrap();
    let device = Script::default().start();
    let mut lane = profiler.lane(&device).unwrap();
    for call in 1..=20_000 {
        lane.kernel("k", Kind::ParFor, |device| device.kernel(MS)).unwrap();
        assert_eq!(device.seconds() < 1.0, call < MOST_PENDING, "a wait shows as a second");
        assert!(device.live_marks() <= 2 * MOST_PENDING);
    }
    assert_eq!(profiler.finish().unwrap().summary().kernel_calls, 20_000);
}

#[test]
fn a_kernel_that_waits_for_other_work_lies_in_the_trace_where_it_ran() {
    let folder = tempfile::tempdir().unwrap();
    let profiler = Settings::new().quiet().trace(100).folder(folder.path()).start().unwrap();
    let device = Script::default().start();
    let mut lane = profiler.lane(&device).unwrap();
    device.kernel(500 * MS).unwrap();
    lane.kernel("k", Kind::ParFor, |device| device.kernel(MS)).unwrap();
    let profile = profiler.finish().unwrap();
    let timeline = &profile.processes()[0].timeline;
    let [submitted, ran] = [true, false].map(|on_host| {
        let is_there = |span: &&Span| timeline.tracks[span.track].on_host == on_host;
        timeline.spans.iter().find(is_there).unwrap().start_ns as i64
    });
    assert!((499 * MS..501 * MS).contains(&(ran - submitted)), "{submitted} {ran}");
}

#[test]
fn reversed_stamps_are_counted_and_left_out_of_the_average() {
    let profile = profile(Script { reverse_every: 5, ..Script::default() }, 100, MS, 0);
    let times = profile.rows()[0].times;
    assert_eq!((times.calls, times.untimed_calls), (100, 20));
    assert!(near(times.mean_seconds(), MS) && near(times.min_seconds, MS));
    let report = profile.to_string();
    assert!(report.contains("(20 untimed)") && report.contains("20 times, a kernel went untimed"));
}

#[test]
fn a_clock_that_stands_still_gives_no_average_and_says_why() {
    let profile = profile(Script { frozen: true, ..Script::default() }, 10, MS, 0);
    assert_eq!(profile.rows()[0].times.mean_seconds(), None);
    assert!(profile.notes()[0].contains("stands still") && !profile.to_string().contains("NaN"));
}

#[test]
fn hours_on_a_32_bit_counter_keep_every_time() {
    let script = Script { tick_ns: 52, bits: Some(32), ..Script::default() };
    let profile = profile(script, 10_000, 900 * MS, 100 * MS);
    let times = profile.rows()[0].times;
    assert_eq!(times.untimed_calls, 0);
    assert!(near(times.min_seconds, 900 * MS) && near(times.max_seconds, 900 * MS));
    assert!(profile.notes()[0].contains("wrapped"));
    assert!((profile.summary().in_kernels_seconds - times.total_seconds).abs() < 1e-3);
}

#[test]
fn a_short_kernel_reads_the_same_after_ten_hours_on_a_device_that_gives_float_differences() {
    let script = Script { gives_differences: true, ..Script::default() };
    let profile = profile(script, 600, 10 * US, 60_000 * MS);
    let times = profile.rows()[0].times;
    assert_eq!((times.untimed_calls, times.min_seconds), (0, times.max_seconds));
    assert!(near(times.min_seconds, 10 * US));
    assert!((profile.summary().in_kernels_seconds / times.total_seconds - 1.0).abs() < 1e-3);
}

#[test]
fn a_marker_stamped_early_is_noted_and_the_time_covers_the_kernel() {
    let script = Script { stamping: Stamping::Commands, early_markers: true, ..Script::default() };
    let profile = profile(script, 1, 5 * MS, 0);
    assert!(near(profile.rows()[0].times.mean_seconds(), 5 * MS));
    assert!(profile.notes()[0].contains("stamped early"));
}

#[test]
fn two_queues_that_overlap_count_their_common_time_once() {
    let profiler = Settings::new().quiet().start().unwrap();
    for device in [Script::default().start(), Script::default().start()] {
        let mut lane = profiler.lane(&device).unwrap();
        lane.kernel("k", Kind::ParFor, |device| device.kernel(100_000 * MS)).unwrap();
    }
    let profile = profiler.finish().unwrap();
    let summary = profile.summary();
    assert_eq!(summary.summed_kernel_seconds.round(), 200.0);
    assert_eq!((summary.in_kernels_seconds.round(), summary.total_seconds.round()), (100.0, 100.0));
    assert!(summary.outside_kernels_seconds >= 0.0);
    assert!(profile.to_string().contains("Sum over overlapping queues"));
}

#[test]
fn names_made_of_a_counter_share_a_row_past_the_limit() {
    let profiler = Settings::new().quiet().start().unwrap();
    for step in 0..MOST_PATHS + 500 {
        drop(profiler.region(&format!("step {step}")));
    }
    let profile = profiler.finish().unwrap();
    let rows = profile.rows();
    assert_eq!(rows.len(), MOST_PATHS + 1);
    assert_eq!(rows.iter().find(|row| row.name == "(other names)").unwrap().times.calls, 500);
    assert!(profile.notes()[0].starts_with("500 times"));
}
