//! Closures whose figure is easily misread. Other tests share the cores, so times are only bounded
//! from below, and a warning that load can cause is never ruled out.

use crate::{Outcome, column, sycl_clock};
use serde_json::{Value, json};
use std::{fs, process::Command, sync::LazyLock};

const FILE: &str = "tests/cli/misleading.cpp";

static RUN: LazyLock<Value> =
    LazyLock::new(|| sycl_clock(&["run", FILE, "--format", "json"]).exits(1).json());

#[track_caller]
fn row(name: &str) -> &'static Value {
    let row = RUN["results"].as_array().unwrap().iter().find(|row| row["name"] == name);
    row.unwrap_or_else(|| panic!("no {name} in {}", RUN["unmeasured"]))
}

fn us(name: &str, key: &str) -> f64 {
    row(name)[key].as_f64().unwrap() / 1e3
}

fn warns(name: &str, warning: &str) -> bool {
    row(name)["warnings"].as_array().unwrap().contains(&warning.into())
}

#[test]
fn each_launch_and_each_kernel_of_a_graph_has_a_floor_and_all_are_gated() {
    // Only CUDA gives records within a graph, and elsewhere the result says so.
    let backend = row("graph")["hardware"]["backend"].as_str().unwrap();
    assert_eq!(row("graph")["unseen"].is_null(), backend.contains("CUDA"), "{}", row("graph"));
    let is_untimed = backend.contains("Level Zero");
    let of_graph = if is_untimed { 0.0 } else { 3.0 };
    for (name, count, least_floors) in
        [("many<5>", 5, 2.0), ("many<2000>", 2000, 500.0), ("graph", 1, of_graph)]
    {
        assert_eq!(column(&row(name)["commands"], "count"), [count]);
        assert!(us(name, "floor_ns") > least_floors * us("one<3200>", "floor_ns"), "{}", row(name));
        assert!(!warns(name, "ungated"), "{name}");
    }
    assert_eq!(row("graph")["commands"][0]["name"], "[graph]");
    assert!(us("many<2000>", "median_ns") > 6_400.0 && us("graph", "median_ns") > 32.0);
}

#[test]
fn commands_are_listed_with_their_shares() {
    let commands = &row("two_kinds")["commands"];
    assert_eq!(column(commands, "count"), [2, 1]);
    assert!(commands[0]["name"].as_str().unwrap().ends_with("150000>"), "{commands}");
    let shares = column(commands, "share").into_iter().map(|share| share.as_f64().unwrap());
    assert!((shares.sum::<f64>() - 1.0).abs() < 1e-9);
}

#[test]
fn work_on_other_queues_and_behind_host_tasks_is_counted() {
    for name in [
        "side_queue",
        "mostly_elsewhere",
        "mostly_here",
        "only_elsewhere",
        "other_context",
        "other_thread",
    ] {
        assert!(
            us(name, "net_ns") >= 495.0
                && us(name, "median_ns") >= 500.0
                && !warns(name, "no_work"),
            "{}",
            row(name)
        );
        assert!(column(&row(name)["commands"], "on_other_queue").contains(&&json!(true)));
        assert!(!warns(name, "ungated") && row(name)["method"] == "recorded", "{}", row(name));
    }
    assert!(us("host_task", "net_ns") >= 1_200.0, "{}", row("host_task"));
    assert!(us("side_task", "net_ns") >= 5_000.0, "{}", row("side_task"));
}

#[test]
fn another_threads_own_work_is_named_and_not_counted() {
    let name = "busy_neighbour";
    assert!(warns(name, "uncounted_work"), "{}", row(name));
    assert_eq!(column(&row(name)["commands"], "count"), [1]);
}

#[test]
fn a_reduction_is_gated_and_a_closure_that_waits_is_never_below_the_truth() {
    let name = "then_a_reduction<200000>";
    assert!(us(name, "median_ns") > 200.0 && !warns(name, "ungated"), "{}", row(name));
    assert!(us("waits", "net_ns") >= 199.0 && warns("waits", "ungated"), "{}", row("waits"));
}

#[test]
fn each_misleading_figure_has_its_warning() {
    for (name, warning) in [
        ("spent_input", "slow_first_call"),
        ("remembers", "slow_first_call"),
        ("in_arrears", "rare_slow_calls"),
        ("every_tenth", "rare_slow_calls"),
        ("impossible_rate", "impossible_rate"),
        ("fits_cache", "fits_cache"),
        ("no_work", "no_work"),
        ("empty_range", "no_work"),
    ] {
        assert!(warns(name, warning), "{}", row(name));
    }
    assert!(!warns("one<330000>", "impossible_rate") && !warns("one<330000>", "fits_cache"));
    let calls = &row("every_tenth")["calls"];
    assert!(
        calls["mean_ns"].as_f64() > Some(400e3) && calls["p99_ns"].as_f64() > Some(5e6),
        "{calls}"
    );
}

#[test]
fn negative_work_fails_no_time_is_negative_and_only_a_wrong_result_fails_its_check() {
    assert_eq!(column(&RUN["unmeasured"], "name"), ["negative<int>", "negative<double>"]);
    for reason in column(&RUN["unmeasured"], "reason") {
        assert!(reason.as_str().unwrap().contains("negative, -1000"), "{reason}");
    }
    assert!(["median_ns", "net_ns", "floor_ns"].iter().all(|key| us("no_work", key) >= 0.0));
    for result in RUN["results"].as_array().unwrap() {
        assert_eq!(result["failed_check"].is_null(), result["name"] != "decays", "{result}");
    }
}

#[test]
fn the_table_shows_the_tail_and_the_commands_and_no_work_fails_a_comparison() {
    let folder = tempfile::tempdir().unwrap();
    let [all, idle] = ["all.json", "idle.json"].map(|name| folder.path().join(name));
    fs::write(&all, RUN.to_string()).unwrap();
    let mut renamed = json!({"format": RUN["format"], "schema": RUN["schema"], "results": [row("no_work")], "unmeasured": []});
    renamed["results"][0]["name"] = "two_kinds".into();
    fs::write(&idle, renamed.to_string()).unwrap();
    let [all, idle] = [&all, &idle].map(|path| path.to_str().unwrap());

    let Outcome { stdout, .. } = sycl_clock(&["report", all, "--wide"]);
    assert!(["p99", "Commands of one call", "share %"].iter().all(|word| stdout.contains(word)));
    let page = folder.path().join("page.html");
    let compare = ["compare", all, idle, "--format", "json", "--html", page.to_str().unwrap()];
    let json = sycl_clock(&compare).exits(1).json();
    assert!(json["comparisons"][0]["speedup"].is_null(), "{json}");
}

#[test]
fn a_limit_on_file_sizes_that_keeps_the_observer_out_is_named() {
    let line = r#"ulimit -f 64 && exec "$0" workload AXPY --quick --format json"#;
    let mut shell = Command::new("sh");
    let json = Outcome::of(shell.args(["-c", line, env!("CARGO_BIN_EXE_sycl-clock")])).json();
    assert!(json["results"][0]["unseen"].as_str().unwrap().contains("ulimit -f"), "{json}");
}
