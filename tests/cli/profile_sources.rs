//! `sycl-clock profile` on programs that use a driver directly, and when a source cannot be had.

use crate::{
    Outcome, column, command,
    observed::{PROGRAM, build_plain, row, scenario, spin, watch},
};
use std::{env, fs, process::Command};
use sycl_clock::profile::{Row, Span};

#[test]
fn a_plain_opencl_program_is_profiled_and_cannot_tell() {
    let program = build_plain("opencl.cpp", "plain-opencl", &["-lOpenCL"]);
    let (outcome, profile) = watch(&[], &[&program]);
    assert_eq!(outcome.exits(5).stdout, Outcome::of(&mut Command::new(&program)).stdout);
    let kernel = row(&profile, "add_one");
    assert_eq!((kernel.times.calls, kernel.times.untimed_calls), (50, 0));
    assert_eq!((kernel.details.global_range, kernel.details.exact), (Some(vec![1024]), true));
    assert_eq!(row(&profile, "[copy from device to host]").details.bytes, Some(4096));
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_plain_level_zero_program_has_each_run_of_its_lists_timed() {
    let headers = format!("-isystem{}", env::var("STAND_IN_HEADERS").unwrap());
    let program =
        build_plain("level_zero.cpp", "plain-level-zero", &[&headers, "-l:libze_loader.so.1"]);
    let (outcome, profile) = watch(&[], &[&program]);
    assert_eq!(outcome.exits(0).stdout, "7\n");
    for (name, calls) in [("fill to device]", 3), ("device to device]", 3), ("to host]", 20)] {
        let times = row(&profile, name).times;
        assert_eq!((times.calls, times.untimed_calls), (calls, 0), "{profile}");
    }
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_level_zero_loader_that_does_not_trace_is_named() {
    let mut watcher = command(&["profile", "env", "ZE_ENABLE_TRACING_LAYER=0", *PROGRAM, "memory"]);
    let said = Outcome::of(&mut watcher).exits(0).stderr;
    assert!(said.contains("ZE_ENABLE_TRACING_LAYER"), "{said}");
}

#[test]
#[ignore = "needs the stand-in driver"]
fn level_zero_events_that_the_adapter_uses_again_keep_their_times() {
    for order in ["in-order", "out-of-order"] {
        let rows = scenario(&["known", order, "profiling", "loops"]).rows();
        let sum = |of: fn(&Row) -> u64| rows.iter().map(of).sum::<u64>();
        assert_eq!([sum(|row| row.times.calls), sum(|row| row.times.untimed_calls)], [1_201, 0]);
    }
}

#[test]
fn a_cupti_that_is_missing_or_held_is_a_message_with_the_cure() {
    let program = build_plain("held_cupti.cpp", "loads-a-tool", &["-ldl"]);
    let held = build_plain("held_cupti.cpp", "libheld.so", &["-shared", "-fPIC"]);
    for (cupti, words) in [(&*held, "Run the program without it"), ("/absent", "SYCL_CLOCK_CUPTI")]
    {
        let outcome = Outcome::of(command(&["profile", &program]).env("SYCL_CLOCK_CUPTI", cupti));
        assert!(outcome.stderr.contains(words), "{}", outcome.stderr);
        outcome.exits(0);
    }
    let mut watcher = command(&["profile", "printenv", "CUDA_INJECTION64_PATH"]);
    let outcome = Outcome::of(watcher.env("CUDA_INJECTION64_PATH", "/other.so")).exits(0);
    assert!(outcome.stdout == "/other.so\n" && outcome.stderr.contains("names another tool"));
}

#[test]
fn a_program_built_with_address_sanitizer_keeps_its_exit_code() {
    let program = build_plain("opencl.cpp", "sanitized", &["-lOpenCL", "-fsanitize=address"]);
    // The driver has leaks of its own, which its users suppress.
    let known = tempfile::NamedTempFile::new().unwrap();
    fs::write(&known, "leak:libintelocl\nleak:libcommon_clang\nleak:libtbb\nleak:libOpenCL\n")
        .unwrap();
    let options = format!("LSAN_OPTIONS=suppressions={}", known.path().display());
    let outcome = Outcome::of(&mut command(&["profile", "env", &options, &program])).exits(5);
    assert!(outcome.stderr.contains("add_one"), "{}", outcome.stderr);
}

#[test]
fn a_profile_within_a_profile_runs_and_the_timers_own_kernels_are_no_rows() {
    let own = env!("CARGO_BIN_EXE_sycl-clock");
    let nested = Outcome::of(&mut command(&["profile", own, "profile", *PROGRAM, "memory"]));
    let printed = nested.exits(0).stderr;
    assert!(printed.contains("add_index") && printed.matches("Summary").count() == 1, "{printed}");
    let (outcome, profile) =
        watch(&[], &[own, "workload", "gemm", "--shape=8x8x4", "--quick", "--cold"]);
    outcome.exits(0);
    let names = Vec::from_iter(profile.rows().into_iter().map(|row| row.name)).join("\n");
    let is_listed = |word| names.contains(word);
    assert!(
        is_listed("gemm") && !["empty", "gate", "pace", "flush"].into_iter().any(is_listed),
        "{names}"
    );
}

#[test]
fn kernels_that_overlap_lie_on_separate_tracks() {
    let trace = tempfile::NamedTempFile::new().unwrap();
    let (_, profile) = watch(&["--trace", trace.path().to_str().unwrap()], &[*PROGRAM, "overlap"]);
    let timeline = &profile.processes()[0].timeline;
    let mut spans = timeline.spans.clone();
    spans.retain(|span| !timeline.tracks[span.track].on_host);
    spans.sort_by_key(|span| (span.track, span.start_ns));
    let follows = |pair: &[Span]| {
        pair[0].track != pair[1].track || pair[0].start_ns + pair[0].duration_ns <= pair[1].start_ns
    };
    assert!(spans.len() == 10 && spans.windows(2).all(follows), "{spans:?}");
    let trace: serde_json::Value = serde_json::from_slice(&fs::read(trace).unwrap()).unwrap();
    assert_eq!(
        column(&trace["traceEvents"], "cat").iter().filter(|kind| **kind == "ParFor").count(),
        10
    );
}

#[test]
fn copies_are_counted_apart_from_kernels() {
    let profile = scenario(&["starved"]);
    let summary = profile.summary();
    assert_eq!((summary.kernel_calls, summary.copy_calls), (200, 200));
    assert_eq!(summary.copy_seconds, row(&profile, "to host]").times.total_seconds);
    assert!(spin(&profile, 1_000_000).details.exact);
}

#[test]
fn a_profile_that_is_not_net_is_compared_with_one_that_is() {
    let saved = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/saved/profile-2.json");
    let change = |seconds_each: f64| {
        let files = [(false, 100e-6 + 6e-6), (true, seconds_each)].map(|(exact, seconds)| {
            let mut json: serde_json::Value = serde_json::from_slice(&fs::read(saved).unwrap()).unwrap();
            let process = &mut json["processes"][0];
            process["bias_seconds"] = 6e-6.into();
            process["tree"] = serde_json::json!([{
                "name": "k", "kind": "ParFor", "depth": 0, "details": {"exact": exact},
                "times": {"calls": 10, "untimed_calls": 0, "total_seconds": 10.0 * seconds, "deviation_seconds": 0.0},
            }]);
            let file = tempfile::NamedTempFile::new().unwrap();
            fs::write(&file, json.to_string()).unwrap();
            file
        });
        Outcome::of(command(&["compare", "--strict"]).args(files.iter().map(|file| file.path())))
            .code
    };
    assert_eq!([change(100e-6), change(150e-6)], [0, 1]);
}

#[test]
fn the_observer_writes_a_log_when_asked() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut watcher = command(&["profile", *PROGRAM, "memory"]);
    Outcome::of(watcher.env("SYCL_CLOCK_OBSERVER_LOG", log.path())).exits(0);
    let log = fs::read_to_string(log).unwrap();
    assert!(log.contains("opened a channel") && log.contains("is in place"), "{log}");
}

#[test]
#[ignore = "needs the stand-in driver"]
fn level_zero_is_not_asked_about_the_observers_events_in_a_way_that_waits() {
    let mut watcher = command(&["profile", *PROGRAM, "known", "in-order", "plain", "loops"]);
    let said = Outcome::of(watcher.env("STAND_IN_FAULTS", "impatient")).exits(0);
    assert!((said.stdout + &said.stderr).contains("1201"));
}
