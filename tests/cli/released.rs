//! The command as the releases promised it: its flags, its exit codes and its JSON keys. The first
//! two tests are for release 4b37a1e, and the others for what 48b6ed1 added. A later release may
//! add to these tests, and never changes what they expect.

use crate::{Outcome, SAVED, column, command, sycl_clock};
use serde_json::{Value, json};
use std::{fs, path::Path};

const BENCHMARKS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/benchmarks.cpp");
const PROFILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/saved/profile-1.json");
const AXES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/axes_and_regions.cpp");
const PROFILE_2: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/saved/profile-2.json");
const BASELINE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/saved/results-1-baseline.json");
const PROVENANCE: &str = "date host commit dirty flags code_hash";
const AGAINST: &str = "baseline/name baseline/params speedup interval verdict";
const MEASUREMENT: &str = "median_ns floor_ns net_ns interval_ns spread_ns resolution_ns host_ns \
    submit_ns samples batch samples_ns first_call_ns wall_ns method stop cache flops bytes elements \
    warnings hardware";
const DEVICE: &str = "name vendor driver architecture api kind uuid compute_units clock_mhz \
    f32_lanes global_memory_bytes cache_bytes local_memory_bytes max_work_group \
    max_work_group_sides sub_group_sizes timer_resolution_ns has_fp64 bf16_tiles";

/// Runs a command line in a folder. In it, the words in capitals below stand for paths.
fn run(folder: impl AsRef<Path>, line: &str) -> Outcome {
    let word = |word| match word {
        "FILE" => BENCHMARKS,
        "SAVED" => SAVED,
        "PROFILE" => PROFILE,
        "AXES" => AXES,
        "PROFILE_2" => PROFILE_2,
        "BASELINE" => BASELINE,
        "HEADERS" => concat!(env!("CARGO_MANIFEST_DIR"), "/cpp/include"),
        "COMMAND" => env!("CARGO_BIN_EXE_sycl-clock"),
        other => other,
    };
    Outcome::of(command(&line.split_whitespace().map(word).collect::<Vec<_>>()).current_dir(folder))
}

/// Requires each of these JSON pointers to lead to an object with these keys.
#[track_caller]
fn has_keys(json: &Value, objects: &[(&str, &str)]) {
    for (pointer, keys) in objects {
        for key in keys.split_whitespace() {
            assert!(
                json.pointer(&format!("{pointer}/{key}")).is_some(),
                "{pointer}/{key} in {json}"
            );
        }
    }
}

fn read(file: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

#[test]
fn run_and_compare_take_the_released_file_and_flags() {
    let folder = tempfile::tempdir().unwrap();
    let options = "--quick --cold --budget 20ms --timeout 2m -d 0 -D FACTOR=3 -I . --format json";
    let line = format!(
        "run FILE -p n=64,128 --param start=2.5 --save a.json --html a.html {options} -- -O2"
    );
    let json = run(&folder, &line).exits(0).json();
    assert_eq!(
        [json["results"].as_array().unwrap().len(), json["unmeasured"].as_array().unwrap().len()],
        [3, 1]
    );
    has_keys(
        &json,
        &[
            ("", "format schema results unmeasured peaks"),
            ("/peaks", "gflops gigabytes_per_second"),
            ("/results/0", "name params failed_check"),
            ("/results/0", MEASUREMENT),
            ("/results/0/params", "n start wrong label"),
            ("/results/0/hardware", "backend device driver toolchain"),
            ("/unmeasured/0", "name params skipped reason"),
        ],
    );
    run(&folder, &format!("run FILE -p wrong=true --filter scale {options} -- -O2")).exits(1);
    run(&folder, &format!("run FILE -p absent=1 {options} -- -O2")).exits(2);
    run(&folder, "compare a.json a.json --threshold 10% --filter scale --html b.html").exits(0);

    let line = format!("compare FILE FILE --filter without --threshold 900% {options} -- -O2");
    has_keys(
        &run(&folder, &line).exits(0).json(),
        &[
            ("", "schema threshold comparisons problems"),
            ("/comparisons/0", "name params speedup interval verdict of_net_times warnings"),
            ("/comparisons/0/baseline", MEASUREMENT),
            ("/comparisons/0/candidate", MEASUREMENT),
        ],
    );
}

#[test]
fn the_other_commands_take_the_released_flags_and_give_the_released_keys() {
    let folder = tempfile::tempdir().unwrap();
    let json = |line: &str| run(&folder, &format!("{line} --format json --html page.html")).json();
    has_keys(
        &json("devices --device 0"),
        &[("", "schema"), ("/devices/0", "index score reason chosen"), ("/devices/0", DEVICE)],
    );
    has_keys(
        &json("check --backend host --reads 100"),
        &[
            ("", "schema passed problems version linux variables hardware device floor_ns"),
            ("/timestamp", "reads repeats mean tick_ns step_ns group_spread_ns hardware"),
            ("/timestamp/mean", "ticks microseconds"),
            ("/readings/0", "truth_ns host_ns markers_ns slope_ns"),
            ("/readings/0/engine", MEASUREMENT),
        ],
    );
    let totals = "schema name params calls host_ns device_ns fault failed_check hardware";
    for line in [
        "workload FFT --complex --shape 2x8 --run-count 2 --seed 3 --backend sycl -d 0",
        "workload MatMulGeneral --axes 1 --double --shape 4x4x4 --run-time 5ms --backend host",
    ] {
        has_keys(&json(line), &[("", totals)]);
    }
    let line = "workload gemm --shape 8x8x4 --quick --cold --budget 9ms --save w.json";
    has_keys(&json(line), &[("/results/0", MEASUREMENT)]);
    has_keys(&json("report SAVED w.json"), &[("/results/0", MEASUREMENT)]);
    has_keys(
        &json("report PROFILE"),
        &[
            ("", "schema imbalance notes"),
            (
                "/summary",
                "total_seconds in_kernels_seconds outside_kernels_seconds percent_in_kernels",
            ),
            ("/summary", "summed_kernel_seconds kernel_calls"),
            ("/tree/0", "name kind depth"),
            (
                "/rows/0/times",
                "calls untimed_calls total_seconds min_seconds max_seconds deviation_seconds",
            ),
        ],
    );
    for format in ["table", "csv", "markdown"] {
        assert_ne!(run(&folder, &format!("report SAVED --format {format}")).exits(0).stdout, "");
    }
}

/// These share one test and one set of compiler flags, so that the file is compiled once.
#[test]
fn run_tune_and_profile_take_the_released_file_of_axes_and_regions() {
    let folder = tempfile::tempdir().unwrap();
    let file = "AXES -I HEADERS --format json";
    run_takes_axes(folder.path(), file);
    tune_gives_its_winners(folder.path(), file);
    profile_sees_the_regions(folder.path(), file);
}

fn run_takes_axes(folder: &Path, file: &str) {
    let axes = "-p n[pow2]=[4:6:2] -p offset=[3:5:2] -p seed=1,2 --zip n,offset,seed";
    let json = run(folder, &format!("run {file} --list --exclude regions {axes}")).exits(0).json();
    has_keys(&json, &[("", "schema"), ("/benchmarks/0", "name params note")]);
    let cases = column(&json["benchmarks"], "params").into_iter();
    let mut zipped: Vec<_> = cases.map(|it| json!([it["n"], it["offset"], it["seed"]])).collect();
    zipped.sort_by_key(Value::to_string);
    zipped.dedup();
    assert_eq!(zipped, [json!([16, 3, 1]), json!([64, 5, 2])]);
    run(folder, &format!("run {file} --list -p seed=-1")).exits(2);

    let line = format!("run {file} --samples 2 --baseline regions --save a.json");
    let json = run(folder, &line).exits(0).json();
    assert_eq!(column(&json["results"], "name"), ["axes", "axes", "regions"]);
    let counts = ["samples", "flops", "bytes", "elements"].map(|key| &json["results"][0][key]);
    assert_eq!(counts, [2, 32, 512, 64]);
    has_keys(&json, &[("/provenance", PROVENANCE), ("/results/0/against", AGAINST)]);

    // Two samples always bring a warning, on which only --strict fails.
    run(folder, &format!("run {file} --samples 2 --filter regions --strict")).exits(1);
    run(folder, "compare a.json a.json --exclude regions").exits(0);
    has_keys(
        &run(folder, "compare a.json a.json --strict --format json").exits(1).json(),
        &[
            ("", "same_code differences"),
            ("/provenance/baseline", PROVENANCE),
            ("/provenance/candidate", PROVENANCE),
            ("/problems/0", "name params failed reason"),
        ],
    );
}

fn tune_gives_its_winners(folder: &Path, file: &str) {
    let options = "--for-each name --budget 20s --header t.hpp --save t.json --resume";
    let json = run(folder, &format!("tune {file} --filter axes {options}")).exits(0).json();
    let best = "name params tied seen candidates";
    has_keys(&json, &[("/best/0", best), ("/best/0/against", AGAINST)]);
    has_keys(&read(folder.join("t.json")), &[("/best/0", best), ("/results/0", MEASUREMENT)]);
    let header = fs::read_to_string(folder.join("t.hpp")).unwrap();
    assert!(header.contains("tuned_name[]") && header.contains("tuned_n[]"), "{header}");
    // The benchmark's check fails with these values, so no candidate is right.
    run(folder, &format!("tune {file} --filter axes -p label=second,first -p flag=false,true"))
        .exits(1);
}

/// The profiled program is the command itself, which runs the benchmark as far as its `exec`.
fn profile_sees_the_regions(folder: &Path, file: &str) {
    let options = "--exact --filter in_[a-z]+ --save p.json --trace trace.json --html p.html \
        --kokkos-json k.json --kokkos-dat k.dat --format json";
    let line = format!("profile {options} -- COMMAND run {file} --list --filter regions");
    assert_eq!(run(folder, &line).exits(0).json()["benchmarks"][0]["name"], "regions");
    let json = run(folder, "report p.json --format json").exits(0).json();
    assert_eq!(column(&json["tree"], "name"), ["outer", "inner", "in_regions"]);
    assert_eq!(column(&json["tree"], "depth"), [0, 1, 2]);
    assert_eq!(json["tree"][2]["details"]["exact"], true);
    has_keys(
        &json,
        &[
            ("/summary/host_costs", "jit_seconds allocation_seconds waiting_seconds"),
            ("/tree/2/details", "demangled bytes timed_bytes global_range local_range"),
            ("/tree/2/details", "ranges_vary private_bytes spill_bytes"),
        ],
    );
    has_keys(
        &read(folder.join("p.json")),
        &[
            ("/processes/0", "pid host_costs bias_seconds"),
            ("/processes/0/timeline", "names dropped tracks/0/name tracks/0/on_host"),
            ("/processes/0/timeline/spans/0", "track name start_ns duration_ns"),
        ],
    );
    has_keys(&read(folder.join("trace.json")), &[("/traceEvents/0", "name ph pid")]);
    run(folder, "report k.json k.dat").exits(0);
    assert!(folder.join("p.html").is_file());
    sycl_clock(&["profile", "sh", "-c", "exit 7"]).exits(7);
    run(folder, "profile ./absent").exits(2);
}

#[test]
fn compare_takes_released_profiles() {
    let folder = tempfile::tempdir().unwrap();
    let mut slower = read(PROFILE_2);
    let rows = slower["processes"][0]["tree"].as_array_mut().unwrap();
    let row = rows.iter_mut().find(|row| row["name"] == "spin_ns<(unsigned long)100000>");
    row.unwrap()["times"]["total_seconds"] = 0.003.into();
    fs::write(folder.path().join("slower.json"), slower.to_string()).unwrap();
    has_keys(
        &run(&folder, "compare PROFILE_2 slower.json --format json").exits(1).json(),
        &[
            ("", "schema threshold unchanged notes"),
            ("/changed/0", "name kind baseline/calls candidate/calls speedup interval change"),
        ],
    );
    run(&folder, "compare slower.json PROFILE_2 --threshold 10%").exits(0);
    run(&folder, "compare PROFILE_2 SAVED").exits(2);
}

#[test]
fn the_other_commands_keep_the_flags_and_keys_that_they_gained() {
    let folder = tempfile::tempdir().unwrap();
    let json = |line: &str| run(&folder, &format!("{line} --format json")).json();
    has_keys(&json("devices"), &[("", "missing_gpus")]);
    has_keys(&json("check --backend host --reads 100"), &[("", "clock_rate method")]);
    assert_eq!(json("workload AXPY --shape 8 --samples 3")["results"][0]["samples"], 3);
    // A measurement leaves out what it does not know, and this sample knows these.
    has_keys(
        &json("report BASELINE"),
        &[
            ("/results/0", "busy_cores host_cores/count host_cores/pace_ns"),
            ("/results/0/calls", "mean_ns min_ns p99_ns max_ns"),
            ("/results/0/commands/0", "name count share on_other_queue spill_bytes"),
            ("/results/0/limits", "gflops gigabytes_per_second memory_gigabytes_per_second"),
            ("/results/0/limits", "cache_bytes"),
        ],
    );
    for format in ["google-benchmark", "gbench"] {
        has_keys(
            &run(&folder, &format!("report BASELINE --format {format}")).exits(0).json(),
            &[
                ("/context", "date host_name device"),
                ("/benchmarks/0", "name iterations real_time cpu_time net_time time_unit"),
            ],
        );
    }
    let package = run(&folder, "cmake-dir").exits(0).stdout;
    assert!(Path::new(package.trim_end()).join("sycl_clockConfig.cmake").is_file());
    // These take a build or many seconds, so they are only parsed. An unknown flag would exit with 2
    // before --help is reached.
    for line in ["run a b --sustained", "compare a --against HEAD", "workload FFT --sustained"] {
        run(&folder, &format!("{line} --help")).exits(0);
    }
}
