//! `tune` finds the fastest candidate that is right, and loses nothing on the way.

use crate::{Outcome, built::CHAIN, column, command, sycl_clock};
use serde_json::{Value, json};
use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    sync::{LazyLock, Once},
};
use sycl_clock::results::Results;

const FILE: &str = "tests/cli/race.cpp";

/// A tuning of the benchmarks that `filter` chooses. The first call compiles them.
fn tune(filter: &str, arguments: &[&str]) -> Command {
    static COMPILED: Once = Once::new();
    COMPILED.call_once(|| drop(sycl_clock(&["run", FILE, "--list"])));
    command(&[&["tune", FILE, "--filter", filter], arguments].concat())
}

fn tuned(filter: &str, arguments: &[&str]) -> Value {
    Outcome::of(tune(filter, arguments).args(["--format", "json"])).exits(0).json()
}

#[test]
fn the_winner_comes_first_with_its_speed_up_over_the_presets() {
    let folder = tempfile::tempdir().unwrap();
    let saved = folder.path().join("race.json");
    let json = tuned("valley|labelled", &["-p", "tile=[1:6]", "--save", saved.to_str().unwrap()]);
    let [best] = &json["best"].as_array().unwrap()[..] else { panic!("{json}") };
    assert_eq!((&best["name"], &best["params"]), (&json!("valley"), &json!({"n": 3, "tile": 3})));
    assert_eq!((&best["seen"], &best["candidates"]), (&json!(7), &json!(7)));
    assert_eq!(json["results"][0]["params"], best["params"]);
    assert_eq!(best["against"]["baseline"]["params"]["tile"], 0);
    assert!(best["against"]["speedup"].as_f64().unwrap() > 2.0, "{best}");

    let table = sycl_clock(&["report", saved.to_str().unwrap()]).exits(0).stdout;
    assert!(table.contains("winner") && table.contains("7 of 7"), "{table}");
}

#[test]
fn each_value_gets_a_winner_of_its_own() {
    let json = tuned("valley", &["-p", "n=2,5", "-p", "tile=[1:6]", "--for-each", "n"]);
    let winners = [&json!({"n": 2, "tile": 2}), &json!({"n": 5, "tile": 5})];
    assert_eq!(column(&json["best"], "params"), winners);
    let by_name = tuned("valley|ways", &["--for-each", "name"]);
    assert_eq!(column(&by_name["best"], "name"), ["valley", "ways"]);
    Outcome::of(&mut tune("valley", &["--for-each", "size"])).refuses("size");
}

#[test]
fn the_header_compiles_and_holds_the_winners_text_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let [header, source] = ["tuned.hpp", "use.cpp"].map(|name| folder.path().join(name));
    let options = ["-p", r"label=a\b*/??/é1", "-p", "class=1,2", "--for-each", "class", "--header"];
    Outcome::of(tune("labelled", &options).arg(&header)).exits(0);
    let uses = r#"
        #include <string_view>
        #include "tuned.hpp"
        static_assert(std::string_view(tuned_name[0]) == "labelled" && tuned_class[1] == 2.0);
        static_assert(std::string_view(tuned_label[1]) == R"(a\b*/??/é1)");
    "#;
    fs::write(&source, uses).unwrap();
    Outcome::of(Command::new("c++").args(["-std=c++17", "-fsyntax-only"]).arg(source)).exits(0);
}

#[test]
fn a_candidate_that_fails_is_listed_and_cannot_win() {
    let ways = "way=throws,crashes,wrong,idles,hangs,skips,right";
    let json = tuned("ways", &["-p", ways, "--timeout", "8s"]);
    assert_eq!(json["best"][0]["params"]["way"], "right");
    assert_eq!(column(&json["results"], "failed_check"), [&Value::Null, &json!("the sum is off")]);
    let reasons = column(&json["unmeasured"], "reason");
    let expected = ["no such tile", "SIGABRT", "no work", "timed out", "not here"];
    assert_eq!(reasons.len(), expected.len(), "{json}");
    for (reason, words) in reasons.iter().zip(expected) {
        assert!(reason.as_str().unwrap().contains(words), "{reason} lacks {words}");
    }

    let folder = tempfile::tempdir().unwrap();
    let header = folder.path().join("tuned.hpp");
    let none = Outcome::of(tune("ways", &["-p", "way=wrong,throws", "--header"]).arg(&header));
    assert!(none.exits(1).stderr.contains("no candidate is right") && !header.exists());
    let options = ["-p", "way=right,skips", "--for-each", "way", "--header"];
    let some = Outcome::of(tune("ways", &options).arg(&header)).exits(1);
    assert!(some.stdout.contains("1 of the candidates were skipped") && !header.exists());
}

fn sweep_macro() -> Outcome {
    let options = ["-D", "SLOWNESS=0,1", "-p", "tile=3,5", "--format", "json"];
    Outcome::of(&mut tune("valley", &options)).exits(0)
}

/// The first sweep. Other tests wait for it, and then find its build in the cache.
static SWEPT: LazyLock<Outcome> = LazyLock::new(sweep_macro);

#[test]
fn macros_are_swept_and_their_builds_are_kept() {
    let json = SWEPT.json();
    assert_eq!(json["best"][0]["params"], json!({"SLOWNESS": 1, "n": 3, "tile": 3}));
    assert!(json["best"][0]["against"]["speedup"].as_f64().unwrap() > 1.5, "{json}");
    let reason = json["unmeasured"][0]["reason"].as_str().unwrap();
    assert!(reason.contains("does not compile") && reason.contains("takes no time"), "{reason}");
    assert!(!sweep_macro().stderr.contains("SLOWNESS=1"));
}

#[test]
fn a_space_too_large_for_the_budget_is_seen_in_part_and_says_so() {
    let axes = ["-p", "label=[1:1000]", "-p", "class=[1:1000]"];
    Outcome::of(&mut tune("labelled", &axes)).refuses("--budget");
    let outcome = Outcome::of(tune("labelled", &axes).args(["--budget", "2s"])).exits(0);
    assert!(outcome.stdout.contains("of 1000000 candidates be seen"), "{}", outcome.stdout);
}

#[test]
fn a_run_goes_on_after_ctrl_c_from_what_it_saved() {
    let folder = tempfile::tempdir().unwrap();
    let saved = folder.path().join("race.json");
    let options = ["-p", "way=crashes,right,hangs", "--resume", "--save", saved.to_str().unwrap()];
    let mut first = tune("ways", &options);
    let mut child = first.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(stderr.any(|line| line.unwrap() == "hanging"));
    Outcome::of(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())])).exits(0);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let mut before = Results::load(&saved).unwrap();
    assert!(before.partial && before.results.len() == 1 && before.unmeasured.len() == 1);

    // A reason that no run gives shows that the candidate is not tried again.
    before.unmeasured[0].reason = "from before".into();
    before.save(&saved).unwrap();
    Outcome::of(tune("ways", &options).env("WAKES", "1")).exits(0);
    let after = Results::load(&saved).unwrap();
    assert_eq!((after.partial, &*after.unmeasured[0].reason), (false, "from before"));
    assert_eq!(after.best.unwrap()[0].id.params["way"], "hangs");

    LazyLock::force(&SWEPT);
    let other = ["--", "-DSLOWNESS=1"];
    Outcome::of(tune("ways", &options).args(other)).refuses("other code or flags");

    // A candidate whose own code has changed is tried again, and so is one that had less time.
    for (reason, is_edited) in [("from before", true), ("timed out after 1ms (--timeout)", false)] {
        let mut before = Results::load(&saved).unwrap();
        before.unmeasured[0].reason = reason.into();
        before.unmeasured[0].code_hash.iter_mut().filter(|_| is_edited).for_each(|it| it.push('0'));
        before.save(&saved).unwrap();
        Outcome::of(tune("ways", &options).env("WAKES", "1")).exits(0);
        assert!(Results::load(&saved).unwrap().unmeasured[0].reason.contains("SIGABRT"));
    }
}

#[test]
fn conditions_leave_candidates_out_before_they_are_built_or_counted() {
    LazyLock::force(&SWEPT);
    let axes = ["-p", "tile=[1:200]", "-p", "n=[1:100]", "-D", "SLOWNESS=0,1"];
    let conditions = ["--where", "tile * n == 4 && SLOWNESS > 0", "--where", "n != 4"];
    let json = tuned("valley", &[&axes[..], &conditions].concat());
    assert_eq!(json["best"][0]["params"], json!({"SLOWNESS": 1, "n": 2, "tile": 2}));
    assert_eq!((&json["best"][0]["candidates"], &json["unmeasured"]), (&json!(2), &json!([])));
    Outcome::of(&mut tune("valley", &["--where", "tiel < 4"])).refuses("tiel");
}

#[test]
fn a_benchmark_has_candidates_only_for_the_axes_that_it_reads() {
    let axes =
        ["-p", "label=[1:1000]", "-p", "class=[1:1000]", "-p", "way=flat,deep", "-p", "depth=3,1"];
    let json =
        tuned("branches|labelled", &[&axes[..], &["--for-each=name", "--budget=8s"]].concat());
    assert_eq!(json["best"][0]["params"], json!({"depth": 1, "way": "deep"}));
    assert_eq!(column(&json["best"], "candidates"), [3, 1_000_000]);
}

#[test]
fn macros_that_change_nothing_are_said_to_and_the_preset_keeps_its_place() {
    let folder = tempfile::tempdir().unwrap();
    let [header, source] = ["tuned.hpp", "own.cpp"].map(|name| folder.path().join(name));
    fs::write(&source, "#define ALPHA 1\nunsigned cost() { return 400'000 * ALPHA; }").unwrap();
    let mut tune = command(&["tune", "-D", "ALPHA=0.5,2", "--header"]);
    let said = Outcome::of(tune.args([&header, &source]).args(["--", &CHAIN])).exits(0).stderr;
    assert!(
        said.contains("'ALPHA' macro redefined") && said.contains("2 builds gave the same"),
        "{said}"
    );
    assert!(fs::read_to_string(header).unwrap().contains("double tuned_ALPHA = 0.5;"));
}

#[test]
#[ignore = "needs ocloc"]
fn a_card_leaves_out_the_candidates_that_inspect_finds_to_spill() {
    let json = tuned("holds", &["-DHOLDS", "--card=a770"]);
    assert_eq!(column(&json["results"], "name"), ["holds<2>"]);
    assert!(json["unmeasured"][0]["reason"].to_string().contains("would spill"), "{json}");
}

#[test]
#[ignore = "needs Open MPI"]
fn under_open_mpi_the_ranks_share_the_race_and_a_dead_one_loses_only_what_it_had_left() {
    let folder = tempfile::tempdir().unwrap();
    let saved = folder.path().join("race.json").display().to_string();
    let job = |filter: &str, options: &[&str]| {
        let own =
            tune(filter, &[options, &["--format=json", "--resume", "--save", &saved]].concat());
        let mut mpirun = Command::new("mpirun");
        mpirun.args(["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"]);
        mpirun.arg(own.get_program()).args(own.get_args());
        mpirun.envs(own.get_envs().filter_map(|(name, value)| Some((name, value?))));
        mpirun
    };
    let json = Outcome::of(&mut job("valley", &["-p", "tile=[1:8]"])).exits(0).json();
    assert_eq!(
        (&json["best"][0]["params"]["tile"], &json["best"][0]["seen"]),
        (&json!(3), &json!(8))
    );
    assert_eq!(
        (column(&json["results"], "name").len(), fs::read_dir(&folder).unwrap().count()),
        (8, 1)
    );

    fs::remove_file(&saved).unwrap();
    let (ways, share) = (["-p", "way=right,throws,wrong,kills"], format!("{saved}.rank1"));
    assert_ne!(Outcome::of(job("ways", &ways).env("SHARE", &share)).code, 0);
    let mut before = Results::load(&share).unwrap();
    before.unmeasured[0].reason = "from before".into();
    before.save(&share).unwrap();
    let json = Outcome::of(&mut job("ways", &ways)).exits(0).json();
    assert_eq!(json["best"][0]["params"]["way"], "kills");
    assert_eq!(column(&json["unmeasured"], "reason"), ["from before"]);
}
