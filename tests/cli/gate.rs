//! The command as a project's gate: a change is seen however the build reaches it.

use crate::{Outcome, SAVED, built::CHAIN, column, command, sycl_clock};
use serde_json::{Value, json};
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};
use sycl_clock::{Warning, results::Results};
use tempfile::TempDir;

/// A folder with a cache of its own.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        Self(tempfile::Builder::new().prefix("a b").tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).with_file_name("")).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn set_cost(&self, name: &str, steps: u32) {
        self.write(name, &format!("unsigned cost() {{ return {steps}; }}"));
    }

    fn shell(&self, script: &str) {
        let script = format!(
            "git() {{ command git -c user.name=t -c user.email=t@example.com \"$@\"; }}; {script}"
        );
        Outcome::of(Command::new("sh").args(["-ec", &script]).current_dir(&self.0)).exits(0);
    }

    /// C++ files among the arguments are linked to tests/cli/chain.cpp, and must define `cost`.
    fn command(&self, folder: &str, arguments: &[&str]) -> Command {
        let mut command =
            command(&[&arguments[..1], &["--format", "json"], &arguments[1..]].concat());
        if arguments.iter().any(|word| word.ends_with(".cpp")) {
            command.args((!arguments.contains(&"--")).then_some("--")).arg(&*CHAIN);
        }
        command.current_dir(self.path(folder)).env("XDG_CACHE_HOME", self.path("cache"));
        command
    }

    fn run(&self, folder: &str, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(folder, arguments))
    }

    fn cached_libraries(&self) -> Vec<PathBuf> {
        let list = |folder: &Path| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        let files =
            list(&self.path("cache/sycl-clock/benchmarks")).flat_map(|folder| list(&folder));
        files.filter(|file| file.extension() == Some("so".as_ref())).collect()
    }
}

fn verdict(json: &Value) -> &Value {
    &json["comparisons"][0]["verdict"]
}

#[test]
fn the_cache_follows_system_headers_archives_and_the_environment_and_mends_itself() {
    let project = Project::new();
    project.write(
        "k.cpp",
        "#include <more.hpp>\nunsigned linked();\nunsigned cost() { return linked() + MORE; }",
    );
    let archive = |steps| {
        project.shell(&format!("echo 'unsigned linked() {{ return {steps}; }}' | c++ -fPIC -x c++ -c - -o c.o; ar rcs libcost.a c.o"))
    };
    let steps = |cpath: &str| {
        let mut run = project
            .command("", &["run", "--quick", "k.cpp", "--", "-isystem", "system", "-L.", "-lcost"]);
        let outcome = Outcome::of(run.env("CPATH", cpath)).exits(0);
        (
            outcome.json()["results"][0]["elements"].as_u64().unwrap(),
            outcome.stderr.contains("compiling"),
        )
    };
    project.write("system/more.hpp", "#define MORE 1");
    archive(10);
    assert_eq!([steps("none"), steps("none")], [(11, true), (11, false)]);
    fs::write(&project.cached_libraries()[0], "").unwrap();
    assert_eq!(steps("none"), (11, true));
    project.write("system/more.hpp", "#define MORE 2");
    assert_eq!(steps("none"), (12, true));
    archive(20);
    assert_eq!(steps("none"), (22, true));
    project.write("first/more.hpp", "#define MORE 3");
    assert_eq!(steps("first"), (23, true));
}

#[test]
fn each_side_has_its_own_headers_and_can_be_several_files_or_a_library() {
    let project = Project::new();
    for (side, steps) in [("base", 10_000), ("new", 100_000)] {
        project.write(
            &format!("{side}/bench/k.cpp"),
            "unsigned cost_of_side();\nunsigned cost() { return cost_of_side(); }",
        );
        project.write(
            &format!("{side}/bench/more.cpp"),
            "#define cost cost_of_side\n#include <cost.hpp>",
        );
        project.set_cost(&format!("{side}/include/cost.hpp"), steps);
    }
    let files = ["../base/bench/k.cpp", "../base/bench/more.cpp", "bench/k.cpp", "bench/more.cpp"];
    let json =
        project.run("new", &[&["compare", "-I", "include"], &files[..]].concat()).exits(1).json();
    assert_eq!([verdict(&json), &json["same_code"]], [&json!("slower"), &json!(false)]);
    project.run("new", &[&["compare"], &files[..3]].concat()).refuses("of the same names");

    let libraries = project.cached_libraries();
    let [a, b] = [0, 1].map(|index| libraries[index].to_str().unwrap());
    let verdicts = [[a, b], [b, a]]
        .map(|[a, b]| verdict(&project.run("", &["compare", a, b]).json()).to_string());
    assert!(
        verdicts.contains(&"\"slower\"".into()) && verdicts.contains(&"\"faster\"".into()),
        "{verdicts:?}"
    );
    project.run("", &["run", a, "-D", "X"]).refuses("built already");

    project.shell(": > empty.so; echo 'void absent(); void f() { absent(); }' | c++ -shared -fPIC -x c++ - -o lacking.so");
    project.run("", &["run", "empty.so"]).refuses("empty.so: file too short");
    project.run("", &["run", "lacking.so"]).refuses("lacking.so: undefined symbol");
}

#[test]
fn a_revision_is_built_in_a_tree_of_its_own_and_results_say_where_they_come_from() {
    let project = Project::new();
    project.write("repo/bench/k.cpp", "#include <cost.hpp>\n#include <made.hpp>");
    project.set_cost("repo/inner/cost.hpp", 10_000);
    project.write("made/made.hpp", "");
    project.shell("cd repo/inner; git init -q; git add .; git commit -qm one; cd ..; git init -q; git add . 2>&1; git commit -qm one");
    let compare = |made: &str, more: &[&str]| {
        let compare = ["compare", "--against", "HEAD", "k.cpp", "-I", "../inner", "-I", made];
        project.run("repo/bench", &[&compare, more].concat())
    };
    // The revision's tree lacks the submodule only for as long as the working tree does.
    project.shell("mv repo/inner/.git aside");
    assert!(compare("../../made", &["--quick"]).stderr.contains("cost.hpp"));
    project.shell("mv aside repo/inner/.git");
    let unchanged = compare("../../made", &["--threshold", "900%"]).exits(0).json();
    assert_eq!([&unchanged["same_code"], &unchanged["problems"]], [&json!(true), &json!([])]);
    let save = |name| {
        project
            .run(
                "repo/bench",
                &["run", "k.cpp", "-I", "../inner", "-I", "../../made", "--save", name],
            )
            .exits(0)
            .json()
    };
    let origin = &save("../../a.json")["provenance"];
    assert_eq!(
        [&origin["dirty"], &origin["commit"]],
        [&json!(false), &unchanged["provenance"]["baseline"]["commit"]]
    );
    assert!(
        origin["flags"][1] == "../inner"
            && humantime::parse_rfc3339(origin["date"].as_str().unwrap()).is_ok()
    );

    // The header lies in a submodule.
    project.set_cost("repo/inner/cost.hpp", 100_000);
    assert_eq!(verdict(&compare("../../made", &[]).exits(1).json()), "slower");
    assert_eq!(save("../../b.json")["provenance"]["dirty"], true);
    let differences =
        project.run("", &["compare", "a.json", "b.json"]).json()["differences"].to_string();
    assert!(
        differences.contains("with changes") && differences.contains("code: "),
        "{differences}"
    );

    // A header that a build makes is not in the revision, so both sides read the same one.
    project.write("repo/made/made.hpp", "");
    assert!(
        compare("../made", &["--quick"]).json()["problems"].to_string().contains("made/made.hpp")
    );
    project
        .run("repo", &["compare", "--against", "absent", "bench/k.cpp"])
        .refuses("no revision `absent`");

    project.set_cost("repo/new.cpp", 1);
    let new = project.run("repo", &["compare", "--against", "HEAD", "new.cpp", "--strict"]);
    assert_eq!(
        column(&new.exits(0).json()["problems"], "reason"),
        ["it is new, and so has no baseline"]
    );
}

#[test]
fn strict_also_fails_on_doubt() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let codes = |edit: fn(&mut Results)| {
        let mut results = Results::load(SAVED).unwrap();
        results.unmeasured.clear();
        results
            .results
            .iter_mut()
            .for_each(|row| (row.measurement.warnings, row.measurement.floor_ns) = (vec![], 0.0));
        let base = tempfile::NamedTempFile::new().unwrap();
        results.save(&base).unwrap();
        edit(&mut results);
        results.save(&file).unwrap();
        let compare = [
            "compare",
            base.path().to_str().unwrap(),
            file.path().to_str().unwrap(),
            "--threshold",
            "50%",
            "--format",
            "json",
        ];
        let [lenient, strict] =
            [&[][..], &["--strict"]].map(|more| sycl_clock(&[&compare, more].concat()));
        assert_eq!(
            column(&strict.json()["problems"], "failed").contains(&&json!(true)),
            strict.code == 1
        );
        [lenient.code, strict.code]
    };
    assert_eq!(codes(|_| ()), [0, 0]);
    assert_eq!(
        codes(|results| results.results[0].measurement.warnings.push(Warning::LaunchBound)),
        [0, 0]
    );
    assert_eq!(
        codes(|results| results.results[0].measurement.warnings.push(Warning::Ungated)),
        [0, 1]
    );
    assert_eq!(codes(|results| results.results.truncate(1)), [0, 1]);
    assert_eq!(codes(|results| results.results[0].measurement.interval_ns[1] *= 9.0), [0, 1]);
}
