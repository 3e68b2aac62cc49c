//! `sycl-clock profile` on an ordinary SYCL program. The program's source says what each of its
//! scenarios does.

use crate::{
    Outcome, column, command,
    observed::{PROGRAM, row, scenario, spin, watch},
    sycl_clock,
};
use std::{
    collections::BTreeSet,
    fs,
    io::{BufRead, BufReader},
    os::unix::process::ExitStatusExt,
    process::{Command, Stdio},
};
use sycl_clock::profile::{Kind, Profile};

const MIB: u64 = 1 << 20;

#[test]
fn every_launch_is_counted_and_timed_on_every_kind_of_queue() {
    for queue in [&[][..], &["out-of-order"], &["profiling"]] {
        let profile = scenario(&[&["known"], queue].concat());
        let rows = [2_000, 10_000, 100_000, 1_000_000].map(|ticks| spin(&profile, ticks).times);
        assert!(rows.iter().all(|times| (times.calls, times.untimed_calls) == (200, 0)));
        assert!(rows.is_sorted_by_key(|times| times.min_seconds), "{profile}");
        assert!(rows[3].min_seconds.unwrap() > 5.0 * rows[2].min_seconds.unwrap());
        let process = &profile.processes()[0];
        assert!(process.bias_seconds.unwrap() > 0.0);
        assert!(process.host_costs.unwrap().waiting_seconds > rows[3].total_seconds / 2.0);
    }
}

#[test]
fn copies_have_their_direction_and_bytes_and_the_output_is_the_programs_own() {
    let (outcome, profile) = watch(&[], &[*PROGRAM, "memory"]);
    assert_eq!(outcome.stdout, Outcome::of(Command::new(*PROGRAM).arg("memory")).exits(0).stdout);
    assert!(["GB/s", "device idle", "JIT"].iter().all(|word| outcome.stderr.contains(word)));
    assert!(outcome.stderr.contains("reads too long by about"), "{}", outcome.stderr);
    // On Level Zero the runtime turns a fill of wider elements than bytes into a kernel.
    let as_kernel = profile.rows().iter().filter(|row| row.name.contains("fill<int>")).count();
    let fills = 2 - as_kernel as u64;
    for (name, calls) in [("[fill to device]", fills), ("[copy from device to device]", 1)] {
        let row = row(&profile, name);
        assert_eq!((row.times.calls, row.details.bytes), (calls, Some(calls * MIB)));
    }
    let kernel = row(&profile, "add_index").details;
    assert_eq!((kernel.global_range, kernel.local_range), (Some(vec![512; 2]), Some(vec![4, 16])));
    assert_eq!(row(&profile, "double_buffer").times.calls, 3);
}

#[test]
fn exact_times_the_chosen_kernels_and_runs_each_once() {
    let (_, profile) = watch(&["--exact", "--filter", "<1000000(ul)?>"], &[*PROGRAM, "known"]);
    let [chosen, other] = [1_000_000, 100_000].map(|ticks| spin(&profile, ticks));
    assert_eq!([chosen.details.exact, other.details.exact], [true, false]);
    assert_eq!([chosen.times.calls, other.times.calls], [200; 2]);
    // These kernels work in place, so a second run of one would change the sum.
    let outputs = [&[][..], &["--exact"]].map(|mode| watch(mode, &[*PROGRAM, "memory"]).0.stdout);
    assert_eq!(outputs[0], outputs[1]);
    let (outcome, _) = watch(&["--exact", "--filter", "absent"], &[*PROGRAM, "memory"]);
    assert!(outcome.stderr.contains("the filter chose no kernel"), "{}", outcome.stderr);
    sycl_clock(&["profile", "--exact", "--filter", "(", "true"]).refuses("--filter");
}

#[test]
fn threads_and_their_queues_lose_no_launch_and_nothing_waits_in_a_launch() {
    for mode in [&[][..], &["--exact"]] {
        let (_, profile) = watch(mode, &[*PROGRAM, "threads"]);
        assert_eq!(spin(&profile, 10_000).times.calls, 2_000);
        assert_eq!(row(&profile, "worker").times.calls, 4);
    }
    assert_eq!(spin(&scenario(&["handshake"]), 2_000).times.calls, 10);
}

#[test]
fn a_graph_has_rows_for_its_kernels_or_else_one_that_spans_them() {
    let (outcome, profile) = watch(&[], &[*PROGRAM, "graph"]);
    assert_eq!(outcome.exits(0).stdout, "20\n");
    if profile.processes()[0].hardware[0].backend != "OpenCL" {
        let [five, one] = [spin(&profile, 100_000).times, row(&profile, "increment").times];
        return assert_eq!([five.calls, five.untimed_calls, one.calls], [100, 0, 20]);
    }
    let times = row(&profile, "[graph]").times;
    assert!(times.calls == 20 && times.min_seconds.unwrap() > 490e-6, "{profile}");
}

#[test]
fn regions_nest_and_keep_to_their_limits() {
    let profile = scenario(&["regions"]);
    let branches = profile.branches();
    let outline = branches.iter().map(|branch| (branch.row.depth, branch.row.times.calls));
    let step = branches.iter().position(|branch| branch.row.name == "step").unwrap();
    let mut outline: Vec<_> = outline.skip(step).take(4).collect();
    outline.sort();
    assert_eq!(outline, [(0, 10), (1, 10), (1, 10), (2, 20)]);
    assert!(profile.notes().iter().any(|note| note.contains("\"open\" was left open")));
    assert_eq!(row(&profile, "größe").name, "a \"quoted\"\\\n größe");
    let notes = scenario(&["regions", "limits"]).notes().join("\n");
    assert!(notes.contains("64 deep") && notes.contains("65,536 rows"), "{notes}");
}

#[test]
fn kokkos_labels_are_rows_with_the_devices_time() {
    let profile = scenario(&["kokkos"]);
    let kinds = [("axpy", Kind::ParFor), ("dot", Kind::ParRed), ("offsets", Kind::ParScan)];
    for (label, kind) in kinds {
        let row = row(&profile, label);
        assert_eq!((row.kind, row.times.calls, row.times.untimed_calls), (kind, 3, 0));
    }
    assert_eq!(row(&profile, "x_mirror -> x").details.bytes, Some(4096));
    assert_eq!(row(&profile, "solve").kind, Kind::Region);
}

#[test]
fn a_program_that_exits_crashes_or_is_killed_keeps_its_profile_and_its_status() {
    for (how, code, signal) in
        [("exit", Some(3), None), ("crash", None, Some(11)), ("kill", None, Some(9))]
    {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut watcher = command(&["profile", "--save", file.path().to_str().unwrap()]);
        let status = watcher.args([*PROGRAM, "ending", how]).output().unwrap().status;
        assert_eq!((status.code(), status.signal()), (code, signal));
        let profile = Profile::load([&file]).unwrap();
        let times = spin(&profile, 1_000_000).times;
        assert_eq!((times.calls, times.untimed_calls), (100, 0), "{how}");
        let cut = profile.notes().iter().any(|note| note.contains("did not exit in order"));
        assert_eq!(cut, signal.is_some());
    }
}

#[test]
fn each_process_has_its_own_profile_and_its_rank() {
    let forks = scenario(&["forks"]);
    assert_eq!((forks.processes().len(), spin(&forks, 10_000).times.calls), (3, 25));
    assert_eq!(scenario(&["ending", "exec"]).processes().len(), 2);
    let launcher = "PMI_RANK=1 $0 memory & PMI_RANK=0 $0 memory; wait";
    let (_, ranks) = watch(&[], &["sh", "-c", launcher, *PROGRAM]);
    let numbers: Vec<_> = ranks.processes().iter().map(|process| process.rank).collect();
    assert_eq!((numbers, row(&ranks, "add_index").times.calls), (vec![Some(0), Some(1)], 2));
}

#[test]
fn input_and_signals_reach_the_program_and_no_work_is_a_message() {
    let input = fs::File::open("LICENSE-MIT").unwrap();
    let outcome = Outcome::of(command(&["profile", "sh", "-c", "cat; exit 7"]).stdin(input));
    assert_eq!(outcome.stdout, fs::read_to_string("LICENSE-MIT").unwrap());
    assert!(outcome.exits(7).stderr.contains("no SYCL work was seen"));
    assert!(sycl_clock(&["profile", *PROGRAM, "no-work"]).exits(0).stderr.contains("no SYCL work"));
    sycl_clock(&["profile", "./absent"]).refuses("cannot run ./absent");
    sycl_clock(&["profile", "--save", "absent/p.json", "true"]).refuses("absent");

    let script = "trap 'exit 42' TERM; echo ready; while sleep 0.05; do :; done";
    let mut watcher = command(&["profile", "sh", "-c", script]);
    let mut watcher = watcher.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(watcher.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    // The command sets its handlers just after it has started the program.
    let signal = "until grep -q '^SigCgt:.*[4-7]...$' /proc/$0/status; do :; done; kill $0";
    Outcome::of(Command::new("sh").args(["-c", signal, &watcher.id().to_string()])).exits(0);
    assert_eq!(watcher.wait().unwrap().code(), Some(42));
}

#[test]
fn every_output_can_be_asked_for_and_names_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    let files = ["trace", "html", "kokkos-json", "kokkos-dat"];
    let options = files.map(|name| format!("--{name}={}", folder.path().join(name).display()));
    let (_, profile) = watch(&options.each_ref().map(|option| &**option), &[*PROGRAM, "regions"]);
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    let trace: serde_json::Value = serde_json::from_str(&read("trace")).unwrap();
    let names = column(&trace["traceEvents"], "name");
    assert_eq!(names.iter().filter(|name| **name == "inner").count(), 10);
    assert!(["[wait]", "[JIT compilation]"].iter().all(|name| names.contains(&&(*name).into())));
    let ids = |end| {
        let events = trace["traceEvents"].as_array().unwrap().iter();
        BTreeSet::from_iter(
            events.filter(|event| event[end] == true).map(|it| it["bind_id"].to_string()),
        )
    };
    assert!(ids("flow_in").len() == 31 && ids("flow_in") == ids("flow_out"));
    let page = read("html");
    assert!(page.contains(&format!("{} events.", profile.processes()[0].timeline.spans.len())));
    assert!(page.contains("observed-program regions</dd>") && page.contains("<dt>Date"));
    assert!(
        page.contains("inclusive") && page.contains("&lt;10000&gt;") && !page.contains("<10000")
    );
    for name in &files[2..] {
        assert_eq!(
            spin(&Profile::load([folder.path().join(name)]).unwrap(), 10_000).times.calls,
            20
        );
    }
}

#[test]
fn compare_lists_the_kernels_that_changed_between_two_profiles() {
    let saved = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/saved/profile-2.json");
    let mut edited: serde_json::Value = serde_json::from_slice(&fs::read(saved).unwrap()).unwrap();
    for row in edited["processes"][0]["tree"].as_array_mut().unwrap() {
        match row["name"].as_str().unwrap() {
            "spin_ns<(unsigned long)100000>" => row["times"]["total_seconds"] = 0.003.into(),
            "spin_ns<(unsigned long)3200>" => row["name"] = "fresh".into(),
            _ => {}
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, edited.to_string()).unwrap();
    let edited = file.path().to_str().unwrap();
    let compare = |a, b| sycl_clock(&["compare", a, b, "--format", "json"]);
    let json = compare(saved, edited).exits(1).json();
    assert_eq!(column(&json["changed"], "name"), ["spin_ns<(unsigned long)100000>", "fresh"]);
    assert_eq!([&json["changed"][0]["change"], &json["total"]["change"]], ["slower"; 2]);
    assert_eq!(json["changed"][1]["baseline_name"], "spin_ns<(unsigned long)3200>");
    assert_eq!(json["changed"][1]["paired_by"], "doubtful");
    assert_eq!(json["unchanged"], 1);
    let filtered = |name| sycl_clock(&["compare", saved, edited, "--filter", name]);
    filtered("spin_ns<3200>").exits(0);
    filtered("spin_ns<100000>").exits(1);
    compare(*PROGRAM, *PROGRAM).refuses("is a program, and not a saved file");
    assert_eq!(compare(edited, saved).exits(0).json()["changed"][0]["change"], "faster");
    assert_eq!(compare(saved, saved).exits(0).json()["changed"], serde_json::json!([]));
    compare(saved, crate::SAVED).refuses("profile");
}
