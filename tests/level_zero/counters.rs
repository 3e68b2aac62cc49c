//! The hardware's counters. The stand-in makes their values up, by the rules in its metrics.cpp.

use crate::{child, queue};
use serde_json::{Value, json};
use std::{fs, process::Command};
use sycl_clock::{Bench, Bound, Warning, sycl::DeviceBuffer};

const METRICS: (&str, &str) = ("ZET_ENABLE_METRICS", "1");

fn sycl_clock(variables: &[(&str, &str)], arguments: &[&str]) -> [String; 2] {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sycl-clock"));
    command.args(arguments).envs(variables.iter().copied());
    let output = command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).output().unwrap();
    let printed = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{printed:?}");
    printed
}

/// Profiles ten launches of one kernel, and gives the report.
fn profile(variables: &[(&str, &str)], options: &[&str]) -> Value {
    let workload =
        [env!("CARGO_BIN_EXE_sycl-clock"), "workload", "AXPY", "--shape=4096", "--run-count=10"];
    let [_, report] = sycl_clock(
        variables,
        &[&["profile", "--counters", "--format=json"], options, &workload].concat(),
    );
    serde_json::from_str(&report).unwrap_or_else(|_| panic!("{report}"))
}

fn counted(report: &Value) -> Vec<&Value> {
    report["rows"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["details"]["counters"].is_object())
        .collect()
}

#[test]
#[ignore = "needs the stand-in driver"]
fn each_card_gives_the_counters_that_it_has_for_the_chosen_kernel() {
    // The launches that are counted, the lanes of an engine, and the greatest stall.
    for (card, launches, lanes, stall) in [
        ("iris-xe", 1, 0, "anything"),
        ("a-series", 2, 8, "anything"),
        ("max", 2, 16, "anything"),
        ("b-series", 3, 16, "memory"),
    ] {
        let report = profile(
            &[METRICS, ("STAND_IN_CARD", card), ("UR_L0_USE_IMMEDIATE_COMMANDLISTS", "1")],
            &["--filter=axpy"],
        );
        let [row] = counted(&report)[..] else { panic!("{card}: {report}") };
        let (details, counters) = (&row["details"], &row["details"]["counters"]);
        let groups = details["global_range"][0].as_u64().unwrap()
            / details["local_range"][0].as_u64().unwrap();
        assert_eq!(
            [&counters["bytes_read"], &counters["bytes_written"]],
            [3000 * groups, 1000 * groups],
            "{card}"
        );
        assert_eq!(counters["operations"]["fp32"].as_u64().unwrap_or(0), 100 * lanes * groups);
        assert_eq!(
            json!([counters["occupancy"], details["simd_width"], row["times"]["untimed_calls"]]),
            json!([0.75, 32, launches]),
            "{card}"
        );
        assert!(counters["stalls"][stall].is_number(), "{card}: {counters}");
    }
}

#[test]
#[ignore = "needs the stand-in driver"]
fn the_first_launch_that_is_not_skipped_is_counted() {
    let variables = [METRICS, ("UR_L0_USE_IMMEDIATE_COMMANDLISTS", "1")];
    let report = profile(&variables, &["--filter=axpy", "--skip-first=9"]);
    assert_eq!(counted(&report).len(), 1, "{report}");
}

#[test]
#[ignore = "needs the stand-in driver"]
fn counters_that_cannot_be_read_leave_the_times_and_name_the_cure() {
    for (variables, cure) in [
        (&[][..], "ZET_ENABLE_METRICS=1"),
        (&[METRICS, ("STAND_IN_FAULTS", "paranoid")], "perf_stream_paranoid=0"),
    ] {
        let report =
            profile(&[variables, &[("UR_L0_USE_IMMEDIATE_COMMANDLISTS", "1")]].concat(), &[]);
        assert!(
            counted(&report).is_empty() && report["notes"].to_string().contains(cure),
            "{report}"
        );
        assert!(!report["notes"].to_string().contains("untimed"), "{report}");
    }
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_bench_has_a_diagnosis_and_warns_of_work_that_was_not_done() {
    if !child::in_child(&[METRICS, ("STAND_IN_CARD", "b-series")]) {
        return;
    }
    let (queue, bench) = (queue(), Bench::quick().counters(true));
    let mut x = DeviceBuffer::<f32>::zeroed(&queue, 1 << 16).unwrap();
    let mut result = bench.measure(&queue, |_| x.fill(1.0)).unwrap();
    let counters = result.commands[0].counters.clone().unwrap_or_else(|| panic!("{result}"));
    assert!(
        counters.bound == Bound::Memory
            && result.to_string().contains("88% of the peak of its memory"),
        "{result}"
    );
    assert_eq!(counters.cache_hits["L3"], 0.9);
    for (times, is_warned) in [(1, false), (3, true)] {
        result.declare(counters.flops().map(|flops| times * flops), None, None).unwrap();
        assert_eq!(result.warnings.contains(&Warning::MiscountedWork), is_warned);
    }
}

#[test]
#[ignore = "needs the stand-in driver"]
fn run_prints_the_diagnosis_and_its_page_has_the_kernel_on_the_roofline() {
    let page = tempfile::NamedTempFile::new().unwrap();
    let arguments = [
        "run",
        "examples/fill.cpp",
        "--quick",
        "--counters",
        "--html",
        page.path().to_str().unwrap(),
    ];
    let [printed, _] = sycl_clock(&[METRICS, ("STAND_IN_CARD", "b-series")], &arguments);
    assert!(printed.contains("It is bound by memory") && printed.contains("SIMD"), "{printed}");
    assert!(fs::read_to_string(page).unwrap().contains("as the hardware counted it"));
}
