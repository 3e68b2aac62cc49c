//! The `sycl-clock` command, as a user runs it.

mod axes;
mod built;
mod compare;
mod gate;
mod inspect;
mod losing;
mod misleading;
mod observed;
mod others;
mod page;
mod profile;
mod profile_choices;
mod profile_sources;
mod profile_unnoticed;
mod released;
mod run;
mod tune;
mod tune_pretenders;
mod tune_programs;

use serde_json::Value;
use std::{process::Command, sync::Once};

const SAVED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/saved/results-1.json");

struct Outcome {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Bad input: no results, and a message with these words.
    #[track_caller]
    fn refuses(self, words: &str) {
        let outcome = self.exits(2);
        assert!(outcome.stdout.is_empty() && outcome.stderr.contains(words), "{}", outcome.stderr);
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sycl-clock"));
    command.args(arguments).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

fn sycl_clock(arguments: &[&str]) -> Outcome {
    Outcome::of(&mut command(arguments))
}

/// A quick run of tests/cli/awkward.cpp, which the first call compiles.
fn awkward(arguments: &[&str]) -> Command {
    const RUN: [&str; 3] = ["run", "tests/cli/awkward.cpp", "--quick"];
    static COMPILED: Once = Once::new();
    COMPILED.call_once(|| drop(command(&RUN).args(["--list", "--filter", "short"]).output()));
    command(&[&RUN, arguments].concat())
}

fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|entry| &entry[key]).collect()
}
