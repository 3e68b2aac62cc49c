use crate::{Outcome, SAVED, column, command, sycl_clock};
use serde_json::{Value, json};
use std::{fs, io};
use sycl_clock::{
    Host,
    profile::{Format, Kind, Settings},
    results::Results,
};

#[test]
fn devices_marks_one_as_chosen_and_says_why() {
    let json = sycl_clock(&["devices", "--format", "json"]).exits(0).json();
    assert_eq!(
        column(&json["devices"], "chosen").iter().filter(|chosen| **chosen == true).count(),
        1
    );
    assert!(json["devices"][0]["compute_units"].as_u64().unwrap() > 0);
    assert!(json["devices"][0]["reason"].as_str().unwrap().contains("comes"));
    let garbage = Outcome::of(command(&["devices"]).env("ONEAPI_DEVICE_SELECTOR", "garbage"));
    garbage.refuses("cannot list the SYCL devices");
}

/// Whether it passes here depends on the machine's load. scripts/test-level-zero requires a pass, in
/// the stand-in's exact time.
#[test]
fn check_reports_every_method_and_exits_as_its_readings_say() {
    let outcome = sycl_clock(&["check", "--format", "json"]);
    let json = outcome.json();
    let is_near = |reading: &Value| {
        let [net, truth, moved] =
            [&reading["engine"]["net_ns"], &reading["truth_ns"], &reading["truth_error_ns"]]
                .map(|ns| ns.as_f64().unwrap());
        assert!(net > 0.9 * truth - reading["engine"]["floor_ns"].as_f64().unwrap(), "{reading}");
        (net - truth).abs() <= 500.0 + 0.01 * truth + moved
    };
    let near = json["readings"].as_array().unwrap().iter().filter(|it| is_near(it)).count();
    let passed = near == 5 && json["problems"] == json!([]);
    assert_eq!((outcome.code, &json["passed"]), ((!passed).into(), &json!(passed)), "{json}");
    assert_eq!(column(&json["readings"], "truth_ns"), [1e3, 2e3, 1e4, 1e5, 1e6]);
    assert_eq!(json["timestamp"]["reads"], 10_000);
    assert!(json["hardware"]["toolchain"].as_str().unwrap().contains("DPC++"));
    sycl_clock(&["check", "--reads", "0"]).refuses("1 to 10000000 reads");
}

#[test]
fn a_workload_runs_by_count_by_time_or_through_the_engine() {
    for backend in ["sycl", "host"] {
        let workload = |arguments: &[&str]| {
            sycl_clock(
                &[&["workload", "--backend", backend, "--format", "json"], arguments].concat(),
            )
        };
        let counted = workload(&["axpy", "--run-count", "7"]).exits(0).json();
        assert_eq!([&counted["name"], &counted["calls"]], [&json!("AXPY"), &json!(7)]);
        let timed = workload(&["fft", "--complex", "--shape", "3x7", "--run-time", "20ms"]);
        assert!(timed.exits(0).json()["host_ns"].as_f64().unwrap() >= 20e6);
        let gemm = workload(&["GEMM", "--shape", "9x9x5", "--quick"]).exits(0).json();
        assert_eq!(gemm["results"][0]["flops"], 2 * 9 * 9 * 5);

        workload(&["absent"]).refuses("ScatterAdd, gemm");
        workload(&["gemm", "--shape", "4x4"]).refuses("N or MxNxK");
        workload(&["axpy", "--complex"]).refuses("FFT alone");
        workload(&["axpy", "--run-count", "1", "--cold"]).refuses("cannot be used with");
    }
}

#[test]
fn report_merges_our_profiles_with_kokkos_files_and_names_a_foreign_one() {
    let folder = tempfile::tempdir().unwrap();
    let profiler = Settings::new().quiet().start().unwrap();
    profiler.lane(&Host::new()).unwrap().kernel("step", Kind::ParFor, |_| Ok(())).unwrap();
    let profile = profiler.finish().unwrap();
    profile.save(folder.path().join("a.json"), Format::Json).unwrap();
    profile.save(folder.path().join("b.dat"), Format::KokkosDat).unwrap();
    fs::write(folder.path().join("c.txt"), "hello").unwrap();
    let report =
        |arguments: &[&str]| Outcome::of(command(&["report"]).args(arguments).current_dir(&folder));

    assert!(report(&["a.json", "b.dat"]).exits(0).stdout.contains("Imbalance between 2 processes"));
    assert_eq!(
        report(&["a.json", "b.dat", "--format", "json"]).json()["summary"]["kernel_calls"],
        2
    );
    report(&["a.json", "c.txt"]).refuses("c.txt");
    report(&["c.txt"]).refuses("c.txt");
    let twice = report(&[SAVED, SAVED, "--format", "json"]).exits(0).json();
    assert_eq!(
        column(&twice["results"], "name").len(),
        2 * Results::load(SAVED).unwrap().results.len()
    );
}

#[test]
fn names_stay_text_in_every_format() {
    let folder = tempfile::tempdir().unwrap();
    let [path, page] = ["r.json", "r.html"].map(|name| folder.path().join(name));
    let mut results = Results::load(SAVED).unwrap();
    results.results.iter_mut().for_each(|record| record.id.name = "=1+1,\"<b>|*x*\n\x1b[2J".into());
    results.save(&path).unwrap();
    let report = |format| {
        let mut report = command(&["report", "--format", format]);
        Outcome::of(report.arg(&path).arg("--html").arg(&page)).exits(0).stdout
    };
    assert!(report("csv").contains("\n\"'=1+1,\"\"<b>|*x*\n"));
    assert!(report("markdown").contains(r#"| =1+1,"&lt;b&gt;\|\*x\*\\n\\u{1b}\[2J |"#));
    assert!(!report("table").contains('\x1b'));
    let page = fs::read_to_string(&page).unwrap();
    assert!(page.contains("&lt;b&gt;") && !page.contains("<b>"));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    assert_eq!(Outcome::of(command(&["report", SAVED]).stdout(writer)).exits(0).stderr, "");
}
