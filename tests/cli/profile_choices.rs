//! Where a profile says that kernels come from, which of their calls count, and what it shows.

use crate::{
    Outcome, column, command,
    observed::{PROGRAM, build_plain, row, scenario, spin, watch},
    sycl_clock,
};
use serde_json::{Value, json};
use std::{
    env, fs,
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{Command, Stdio},
};
use sycl_clock::profile::{Cause, Format, Profile};

const SAVED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/saved/profile-3.json");

#[test]
fn a_kernel_has_the_line_that_submitted_it_and_idle_time_its_causes() {
    let (profile, text) = (scenario(&["memory"]), include_str!("../observer/program.cpp"));
    for (kernel, words) in
        [("add_index", "q.parallel_for<add_index>"), ("double_buffer", "q.submit(")]
    {
        let details = row(&profile, kernel).details;
        let (path, line) = details.source_line().unwrap();
        assert!(path.ends_with("/tests/observer/program.cpp"), "{path}");
        assert!(text.lines().nth(line as usize - 1).unwrap().contains(words), "{kernel}: {line}");
    }
    let (idle, summary) = (profile.idle().unwrap(), profile.summary());
    assert!(
        (idle.seconds.values().sum::<f64>() / summary.outside_kernels_seconds - 1.0).abs() < 1e-3
    );
    assert!(idle.seconds[&Cause::Jit] > 0.0 && !idle.gaps.is_empty(), "{idle:?}");
}

#[test]
fn the_first_calls_and_those_outside_a_region_or_a_time_can_be_left_out() {
    let chosen = |options: &[&str]| watch(options, &[*PROGRAM, "regions"]).1;
    let calls =
        |profile: &Profile| [spin(profile, 10_000).times.calls, profile.summary().kernel_calls];
    assert_eq!(calls(&chosen(&["--skip-first", "4"])), [16, 22]);
    let profile = chosen(&["--region", "inner", "--region", "absent"]);
    assert_eq!(calls(&profile), [20, 20]);
    assert!(profile.notes().contains(&"no region was named \"absent\"".into()));
    assert_eq!(calls(&chosen(&["--skip-first=4", "--region=inner"])), [16, 16]);
    let loops = watch(&["--skip-first=4"], &[*PROGRAM, "kokkos"]).1;
    let times = row(&loops, "axpy").times;
    assert!(times.calls == 2 && times.median_seconds.is_some(), "{loops}");
    for options in [["--delay", "1h"], ["--duration", "1ns"]] {
        let profile = chosen(&options);
        assert!(profile.rows().is_empty() && profile.summary().total_seconds < 1e-6, "{profile}");
        assert!(profile.notes().iter().any(|note| note.contains("number 31")), "{profile}");
    }
    sycl_clock(&["profile", "--delay", "soon", "true"]).refuses("--delay");
}

#[test]
fn a_server_is_paused_resumed_and_asked_for_its_report_as_it_runs() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut watcher = command(&["profile", "--paused", "--save", file.path().to_str().unwrap()]);
    watcher.args([*PROGRAM, "server"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut watcher = watcher.stderr(Stdio::null()).spawn().unwrap();
    let (id, mut input) = (watcher.id().to_string(), watcher.stdin.take().unwrap());
    let mut output = BufReader::new(watcher.stdout.take().unwrap());
    let control = |action| sycl_clock(&["control", action, &id, "--format=json"]).exits(0);
    let mut tell = |lines: &[&str]| {
        for line in lines {
            writeln!(input, "{line}").unwrap();
            assert_eq!(output.read_line(&mut String::new()).unwrap(), 1);
        }
    };
    tell(&["1"]);
    control("resume");
    tell(&["2", "pause", "4", "resume", "8"]);
    let report = control("report").json();
    assert_eq!(report["summary"]["kernel_calls"], 10);
    assert!(report["notes"].to_string().contains("still running"), "{report}");
    control("pause");
    tell(&["16", "resume", "32"]);
    drop(input);
    assert!(watcher.wait().unwrap().success());
    assert_eq!(Profile::load([&file]).unwrap().summary().kernel_calls, 42);
    sycl_clock(&["control", "report", &id]).refuses("is no `sycl-clock profile` of yours");
}

#[test]
fn the_ranges_of_nvtx_and_the_tasks_of_itt_are_regions() {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let sources =
        cache.unwrap_or(env::home_dir().unwrap().join(".cache")).join("sycl-clock/sources");
    let itt = sources.join("itt/vendor/ittapi-sys/c-library").display().to_string();
    let flags = [
        format!("-I{}/cuda/targets/x86_64-linux/include", sources.display()),
        format!("-I{itt}/include"),
        format!("{itt}/src/ittnotify/ittnotify_static.c"),
        "-pthread".into(),
        "-ldl".into(),
    ];
    let program = build_plain("ranges.cpp", "ranges", &flags.each_ref().map(|flag| &**flag));
    let (outcome, profile) = watch(&[], &[&program]);
    assert_eq!(outcome.stdout, Outcome::of(&mut Command::new(&program)).exits(0).stdout);
    let tree = profile.tree();
    let mut seen = Vec::from_iter(tree.iter().map(|row| (&*row.name, row.depth, row.times.calls)));
    seen.sort();
    let expected = [
        ("größe", 1, 3),
        ("outer", 0, 1),
        ("registered", 1, 1),
        ("subtask", 1, 2),
        ("task", 0, 2),
        ("travelling", 0, 5),
    ];
    assert_eq!((&seen[..], profile.notes()), (&expected[..], vec![]));
}

#[test]
fn a_device_without_counters_says_so_and_keeps_its_times() {
    let (outcome, profile) = watch(&["--counters"], &[*PROGRAM, "memory"]);
    let kernel = row(&profile, "add_index");
    assert!(outcome.exits(0).stderr.contains("no counters are read, since"));
    assert_eq!((kernel.times.untimed_calls, kernel.details.counters), (0, None));
    let json = Outcome::of(&mut crate::awkward(&["--counters", "--filter=short", "--format=json"]))
        .exits(0)
        .json();
    assert!(
        json["results"][0]["unseen"].to_string().contains("no counters are read, since"),
        "{json}"
    );
}

#[test]
fn a_table_is_cut_to_its_longest_rows_and_can_be_split_by_size() {
    let lines = |options: &[&str]| {
        let printed = sycl_clock(&[&["report", SAVED], options].concat()).exits(0).stdout;
        printed.lines().filter(|line| line.contains("ParFor")).count()
    };
    let options: [&[&str]; 5] = [
        &[],
        &["--by-size"],
        &["--by-size", "--top=7"],
        &["--by-size", "--top=0"],
        &["--by-size", "--format=csv"],
    ];
    assert_eq!(options.map(lines), [1, 20, 7, 60, 60]);
    let json = sycl_clock(&["report", SAVED, "--format=json"]).json();
    assert_eq!(column(&json["rows"][0]["sizes"], "size")[59], &json!([60]));
    sycl_clock(&["report", crate::SAVED, "--top=3"]).refuses("only for profiles");
}

#[test]
fn a_name_as_the_table_prints_it_chooses_that_row() {
    let sample = Profile::load([SAVED]).unwrap().processes()[0].clone();
    let names = [
        "f(int)::{lambda()#1}",
        "f(char)::{lambda()#1}",
        "k<float*>",
        "[copy to host]",
        "init [x-axis]",
        "fo",
    ];
    let file = |slower: Option<usize>| {
        let (mut process, file) = (sample.clone(), tempfile::NamedTempFile::new().unwrap());
        process.tree = vec![sample.tree[0].clone(); names.len()];
        for (index, row) in process.tree.iter_mut().enumerate() {
            (row.name, row.details.demangled, row.sizes) = (names[index].into(), index < 3, vec![]);
            row.times.total_seconds *= if slower == Some(index) { 9.0 } else { 1.0 };
        }
        Profile::try_from(vec![process]).unwrap().save(&file, Format::Json).unwrap();
        file
    };
    let (baseline, printed) = (
        file(None),
        ["f::lambda#1 (int)", "f::lambda#1 (char)", "k<float*>", "[copy to host]", "init [x-axis]"],
    );
    let table = sycl_clock(&["report", baseline.path().to_str().unwrap()]).stdout;
    for (index, name) in printed.into_iter().enumerate() {
        let candidate = file(Some(index));
        let json = Outcome::of(
            command(&["compare", "--format=json", "--filter", name])
                .args([baseline.path(), candidate.path()]),
        )
        .exits(1)
        .json();
        assert!(table.contains(name) && json["unchanged"] == 0, "{table}{json}");
        assert_eq!(column(&json["changed"], "name"), [names[index]]);
    }
}

#[test]
fn each_loss_is_a_finding_the_three_greatest_come_first_and_a_healthy_program_has_none() {
    let findings = |seconds: Value, waits: u64| {
        let mut file: Value = serde_json::from_slice(&fs::read(SAVED).unwrap()).unwrap();
        let process = &mut file["processes"][0];
        let idle: f64 = seconds.as_object().unwrap().values().filter_map(Value::as_f64).sum();
        process["total_seconds"] = (process["in_kernels_seconds"].as_f64().unwrap() + idle).into();
        process["idle"] =
            json!({"seconds": seconds, "gaps": [], "waits": waits, "allocations": waits});
        let edited = tempfile::NamedTempFile::new().unwrap();
        fs::write(&edited, file.to_string()).unwrap();
        let json = Outcome::of(command(&["report", "--format=json"]).arg(edited.path())).json();
        column(&json["findings"], "name")
            .into_iter()
            .map(|name| name.as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        findings(json!({"jit": 0.3, "start_and_exit": 5.0, "program": 0.1, "waits": 0.01}), 60),
        ""
    );
    assert_eq!(findings(json!({"jit": 4.0, "allocation": 0.5}), 1), "jit");
    assert_eq!(findings(json!({"launches": 0.5}), 1), "launches");
    assert_eq!(
        findings(json!({"launches": 0.5, "waits": 0.3, "allocation": 0.9}), 60),
        "allocation waits"
    );
    assert_eq!(
        findings(json!({"jit": 3.0, "program": 4.0, "waits": 2.0, "allocation": 1.0}), 60),
        "host jit waits"
    );
}

#[test]
fn an_older_profile_whose_notes_say_that_it_was_cut_short_fails_a_strict_comparison() {
    let whole = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/saved/profile-2.json");
    let mut file: Value = serde_json::from_slice(&fs::read(whole).unwrap()).unwrap();
    file["processes"][0]["notes"] = json!([
        "the process did not exit in order, so up to its last quarter of a second is missing"
    ]);
    let cut = tempfile::NamedTempFile::new().unwrap();
    fs::write(&cut, file.to_string()).unwrap();
    let code = |other: &str| sycl_clock(&["compare", "--strict", whole, other]).code;
    assert_eq!([whole, cut.path().to_str().unwrap()].map(code), [0, 1]);
}
