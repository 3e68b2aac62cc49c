//! `tune` and `compare` on whole programs. Ours is a small C file that starts a standard workload.

use crate::{Outcome, column, command};
use serde_json::json;
use std::{fs, path::Path, process::Command};
use tempfile::TempDir;

const SOURCE: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define CALLS "--run-count=2"
int main(int count, char** words) {
  const char *way = count > 1 ? words[1] : "", *clock = getenv("CLOCK");
  if (SIZE == 0) return 0;
  if (strcmp(way, "fails") == 0) return fputs("no such way\n", stderr), 3;
  if (strcmp(way, "hangs") == 0) pause();
  char shape[32];
  sprintf(shape, "--shape=%d", SIZE);
  printf("way: %s %s\n", way, getenv("unit"));
  fflush(stdout);
  execl(clock, clock, "workload", "InplaceCompute", shape, CALLS, NULL);
}
"#;

/// A repository in which the program is built already, so that `make` would do nothing there.
fn project() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("app.c"), SOURCE).unwrap();
    fs::write(
        folder.path().join("Makefile"),
        "SIZE = 65536\napp: app.c\n\tcc -DSIZE=$(SIZE) app.c -o app\n",
    )
    .unwrap();
    let script =
        "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm first && make";
    Outcome::of(Command::new("sh").args(["-c", script]).current_dir(&folder)).exits(0);
    folder
}

fn within(folder: &Path, arguments: &[&str]) -> Outcome {
    let mut command = command(arguments);
    let clock = env!("CARGO_BIN_EXE_sycl-clock");
    Outcome::of(
        command
            .arg("--format=json")
            .current_dir(folder)
            .env("CLOCK", clock)
            .env("SYCL_CACHE_PERSISTENT", "1"),
    )
}

#[test]
fn each_candidate_runs_its_own_build_and_only_a_right_one_wins() {
    let (folder, right) = (project(), "a b'; $(touch gone)");
    let before = fs::read(folder.path().join("app")).unwrap();
    let program = format!("{}/app {{way}}", folder.path().display());
    let ways = format!("way={right},fails,wrong");
    let options = [
        ["-p", "size=1048576,4096,0,oops"],
        ["-p", &ways],
        ["-p", "unit=ns"],
        ["--where", &format!("size == 4096 || way == \"{right}\"")],
        ["--build", "make SIZE={size}"],
        ["--program", &program],
        ["--check", "grep -q 'way: a b.; .(touch gone) ns'"],
        ["--filter", "decay"],
    ];
    let outcome = within(folder.path(), &[&["tune"], options.as_flattened()].concat()).exits(0);
    let json = outcome.json();
    let best = &json["best"][0];
    assert_eq!(best["params"], json!({"size": 4096, "unit": "ns", "way": right}), "{json}");
    assert_eq!((&best["candidates"], &best["against"]["verdict"]), (&json!(6), &json!("faster")));
    assert_eq!(outcome.stderr.matches("building").count(), 4, "{}", outcome.stderr);
    let kernels = column(&json["results"][0]["commands"], "name");
    assert!(matches!(kernels[..], [only] if only.to_string().contains("decay")), "{kernels:?}");
    let rest =
        json!([column(&json["results"], "failed_check"), column(&json["unmeasured"], "reason")]);
    for reason in ["status: 1", "no such way", "none of the chosen kernels", "does not build"] {
        assert!(rest.to_string().contains(reason), "{rest} lacks {reason}");
    }
    assert_eq!(fs::read(folder.path().join("app")).unwrap(), before);
}

#[test]
fn a_program_that_hangs_or_is_built_elsewhere_cannot_win() {
    let folder = project();
    let reason = |arguments: &[&str]| {
        let json = within(folder.path(), &[&["tune", "-p", "way=hangs"], arguments].concat())
            .exits(1)
            .json();
        json["unmeasured"][0]["reason"].to_string()
    };
    assert!(reason(&["--program", "./app {way}", "--timeout=300ms"]).contains("timed out"));
    assert!(reason(&["--program", "./app", "--build", "true {way}"]).contains("another's binary"));
    within(folder.path(), &["tune", "-p", "way=1", "--program", "./app {wya}"]).refuses("`wya`");
    within(folder.path(), &["compare", "--program", "./app"]).refuses("twice");
}

#[test]
fn a_program_is_held_against_its_own_revision() {
    let folder = project();
    fs::write(folder.path().join("app.c"), SOURCE.replace("count=2", "count=20")).unwrap();
    let words = ["compare", "--against=HEAD", "--build=make -B", "--program=./app"];
    assert_eq!(
        column(&within(folder.path(), &words).exits(1).json()["comparisons"], "verdict"),
        ["slower"]
    );
    let failing = within(folder.path(), &["compare", "--program=./app", "--program=./app fails"]);
    assert!(
        failing.exits(1).json()["problems"][0]["reason"].to_string().contains("candidate failed")
    );
}
