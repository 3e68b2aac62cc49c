use crate::{Outcome, built::CHAIN, column, command, sycl_clock};
use serde_json::json;
use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    sync::Once,
};

fn mixed(arguments: &[&str]) -> Command {
    const RUN: [&str; 3] =
        ["run", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/mixed.cpp"), "--quick"];
    static COMPILED: Once = Once::new();
    COMPILED.call_once(|| drop(command(&RUN).args(["--filter", "skips"]).output()));
    command(&[&RUN, arguments].concat())
}

#[test]
fn the_file_of_the_readme_gives_the_documented_json() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/fill.cpp");
    let run = ["run", file, "--param", "n=1024,65536", "--quick", "--cold", "--format", "json"];
    let json = sycl_clock(&run).exits(0).json();
    assert_eq!(json["schema"], 1);
    assert_eq!(column(&json["results"], "params"), [&json!({"n": 1024}), &json!({"n": 65536})]);
    let last = &json["results"][1];
    assert_eq!(
        [&last["name"], &last["cache"], &last["bytes"]],
        [&json!("fill"), &json!("cold"), &json!(262144)]
    );
    for key in ["median_ns", "floor_ns", "net_ns", "host_ns", "samples", "wall_ns"] {
        assert!(last[key].as_f64().unwrap() > 0.0, "{key}");
    }
    assert!(last["warnings"].is_array());
}

#[test]
fn every_way_to_fail_is_reported_and_the_other_results_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let saved = folder.path().join("saved.json");
    let arguments = ["--timeout", "8s", "--format", "json", "--save", saved.to_str().unwrap()];
    let outcome = Outcome::of(&mut mixed(&arguments)).exits(1);
    let json = outcome.json();
    assert_eq!(column(&json["results"], "name"), ["good", "wrong", "restored<int>"]);
    assert_eq!(
        column(&json["results"], "failed_check"),
        [&json!(null), &json!("x is not 2"), &json!(null)]
    );
    assert_eq!(
        column(&json["unmeasured"], "name"),
        ["crashes", "throws", "hangs", "skips", "idle"]
    );
    assert_eq!(column(&json["unmeasured"], "skipped"), [false, false, false, true, false]);
    let causes =
        ["SIGABRT", "out of luck", "timed out after 8s", "not today", "without calling exec"];
    for (reason, cause) in column(&json["unmeasured"], "reason").into_iter().zip(causes) {
        assert!(reason.as_str().unwrap().contains(cause), "{reason}");
    }
    assert!(outcome.stderr.contains("a line of the benchmark's own"));
    assert_eq!(
        json,
        serde_json::from_slice::<serde_json::Value>(&fs::read(saved).unwrap()).unwrap()
    );
}

#[test]
fn a_sweep_has_every_combination_and_does_not_repeat_a_benchmark_that_ignores_it() {
    let sweep = ["-p", "n=1, 2", "-p", "value=3,4.5", "-p", "flag=True", "-p", "n=2"];
    let mut run = mixed(&["--filter", "good|restored|skips", "--format", "json"]);
    let json = Outcome::of(run.args(sweep)).exits(0).json();
    let params = |n, value| json!({"n": n, "value": value, "flag": true, "label": "plain"});
    let expected = [params(1, 3.0), params(1, 4.5), params(2, 3.0), params(2, 4.5), json!({})];
    assert_eq!(column(&json["results"], "params"), expected.each_ref());
    assert_eq!(column(&json["unmeasured"], "name"), ["skips"]);
}

#[test]
fn a_mistake_is_named_with_what_is_valid() {
    let many = (0..101).map(|value| value.to_string()).collect::<Vec<_>>().join(",");
    for (arguments, words) in [
        (&["--param", "m=1"][..], "no parameter `m`; there are: flag, label, n, value"),
        (&["--param", "n=1,2.5"], "`n` is a whole number below 2^63, not `2.5`"),
        (&["--param", "n=1,"], "a value is empty"),
        (&["-p", &format!("n={many}"), "-p", &format!("value={many}")], "the limit is 10000"),
        (&["--filter", "absent"], "good, crashes"),
        (&["--device", "absent"], "but found only:\n  0: "),
        (&["--budget", "0s"], "more than 0s"),
        (&["--save", "/no/such/folder/r.json"], "its folder does not exist"),
    ] {
        Outcome::of(&mut mixed(arguments)).refuses(words);
    }
    sycl_clock(&["run", "absent.cpp"]).refuses("absent.cpp: No such file");
}

#[test]
fn an_impossible_size_fails_only_its_own_row() {
    let mut run = mixed(&["--filter", "good", "--param", "n=-1,8", "--format", "json"]);
    let json = Outcome::of(&mut run).exits(1).json();
    assert!(json["unmeasured"][0]["reason"].as_str().unwrap().contains("cannot allocate"));
    assert_eq!(json["results"][0]["params"]["n"], 8);
}

#[test]
fn ctrl_c_keeps_what_has_finished() {
    let mut run = mixed(&["--filter", "good|hangs|wrong", "--format", "json"]);
    let mut child = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(stderr.any(|line| line.unwrap() == "hanging"));
    let kill = format!("kill -INT {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    let json: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(column(&json["results"], "name"), ["good"]);
    assert_eq!(json["unmeasured"], json!([]));
    // The pipe closes only when the worker too has ended.
    assert_eq!(stderr.count(), 0);
}

#[test]
fn the_page_has_its_plots_and_needs_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.html");
    let mut run = mixed(&["--filter", "good", "-p", "n=1024,65536", "-p", "label=<script>"]);
    Outcome::of(run.arg("--html").arg(&page)).exits(0);
    let page = fs::read_to_string(page).unwrap();
    for part in [
        "time against n",
        "GB/s against n",
        "the peaks are measured",
        "<h2>Samples",
        "label=&lt;script&gt;",
    ] {
        assert!(page.contains(part), "{part}");
    }
    assert!(["<script", "src=", "href=", "NaN"].iter().all(|part| !page.contains(part)));
}

#[test]
fn the_cache_follows_the_content_of_the_file_and_its_headers_and_the_flags() {
    let folder = tempfile::Builder::new().prefix("a b").tempdir().unwrap();
    let write = |name, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let run = |flags: &[&str]| {
        let mut run =
            command(&[&["run", "k.cpp", "--quick", "--format=json", "--"], flags].concat());
        Outcome::of(run.current_dir(folder.path()))
    };
    let steps = |flags: &[&str]| {
        let outcome = run(&[&[CHAIN.as_str()], flags].concat()).exits(0);
        (outcome.json()["results"][0]["elements"].clone(), outcome.stderr.contains("compiling"))
    };
    let source = "\u{feff}#include \"steps.hpp\"\r\nunsigned cost() {\r\n return STEPS; }";
    write("k.cpp", source);
    write("steps.hpp", "#ifndef STEPS\n#define STEPS 1\n#endif");
    assert_eq!(steps(&[]), (json!(1), true));
    write("k.cpp", source);
    assert_eq!(steps(&[]), (json!(1), false));
    assert_eq!(steps(&["-DSTEPS=sizeof \"2\""]), (json!(2), true));
    write("steps.hpp", "#define STEPS 3");
    assert_eq!(steps(&[]), (json!(3), true));

    write("k.cpp", "int x = undeclared_thing;");
    run(&[]).refuses("use of undeclared identifier 'undeclared_thing'");
    write("k.cpp", "");
    run(&[]).refuses("k.cpp has no SYCL_CLOCK_BENCH");
}

#[test]
fn a_kernel_that_converts_to_bf16_runs() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/bf16.cpp");
    let json = sycl_clock(&["run", file, "--quick", "--format", "json"]).exits(0).json();
    assert_eq!(column(&json["results"], "name"), ["round_to_bf16"]);
}
