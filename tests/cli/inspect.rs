//! `sycl-clock inspect`. `scripts/check-intel-kernels` runs the tests that need ocloc.

use crate::{Outcome, column, command, sycl_clock};
use serde_json::{Value, json};
use std::{fs, path::Path, process::Command};

const SOURCE: &str = "tests/cli/inspected.cpp";
const SAVED: &str = "tests/saved/kernels-1.json";

fn inspect(arguments: &[&str]) -> Outcome {
    sycl_clock(&[&["inspect", "--format=json"], arguments].concat())
}

#[track_caller]
fn kernel<'a>(json: &'a Value, name: &str, card: &str) -> &'a Value {
    let mut kernels = json["kernels"].as_array().unwrap().iter();
    kernels.find(|it| it["name"] == name && it["card"] == card).unwrap_or_else(|| panic!("{json}"))
}

fn reasons(json: &Value) -> Vec<String> {
    let line =
        |it: &Value| ["name", "card", "reason"].map(|key| it[key].as_str().unwrap()).join(" ");
    json["regressions"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_missing_compiler_and_an_unknown_card_are_named() {
    Outcome::of(command(&["inspect", SOURCE, "--card=b580"]).env("PATH", "/absent"))
        .refuses("intel-ocloc");
    inspect(&[SOURCE, "--card=b580,h100"]).refuses("--card h100: it is no card");
    inspect(&[SOURCE, "--baseline", crate::SAVED]).refuses("not `sycl-clock kernels`");
}

#[test]
#[ignore = "needs ocloc"]
fn each_kernel_has_its_figures_or_the_reason_why_a_card_cannot_run_it() {
    let json = inspect(&[SOURCE, "--card", "Arc A770,max1550", "--local-bytes=30000", "--asm"])
        .exits(0)
        .json();
    let of = |name, card, keys: &str| {
        json!(Vec::from_iter(keys.split(' ').map(|key| &kernel(&json, name, card)[key])))
    };
    assert_eq!(
        of("plain", "pvc", "spill_bytes private_bytes occupancy problem"),
        json!([0, 0, 1.0, null])
    );
    assert_eq!(
        of("large_registers", "pvc", "registers occupancy limited_by"),
        json!([256, 0.5, "registers"])
    );
    let keys = "simd_width local_bytes barriers work_group occupancy limited_by";
    assert_eq!(of("fixed_local", "pvc", keys), json!([16, 16_384, 1, 64, 0.5, "local_memory"]));
    assert_eq!(
        of("given_local", "acm_g10", keys),
        json!([32, 30_000, 1, 256, 0.25, "local_memory"])
    );
    assert!(of("narrow", "pvc", "problem").to_string().contains("subgroup size 8"));
    assert!(
        of("doubles", "acm_g10", "problem emulated_fp64").to_string().ends_with("turn on\",true]")
    );
    let count =
        |name, card, kind: &str| kernel(&json, name, card)["instructions"][kind].as_u64().unwrap();
    assert!(count("doubles", "pvc", "fp64") > 0 && count("doubles", "acm_g10", "fp64") == 0);
    assert!(count("doubles", "acm_g10", "integer") > 5 * count("doubles", "pvc", "integer"));
    assert_eq!([count("matrices", "pvc", "matrix"), count("plain", "pvc", "matrix")], [1, 0]);
    assert!(kernel(&json, "matrices", "pvc")["assembly"].as_str().unwrap().contains("dpas"));

    let printed = sycl_clock(&["inspect", SOURCE, "--filter=doubles"]).exits(0).stdout;
    assert!(
        ["acm_g10", "pvc", "bmg_g21", "cannot run"].iter().all(|it| printed.contains(it)),
        "{printed}"
    );
    assert!(!printed.contains("plain"), "{printed}");
    inspect(&[SOURCE, "--filter=absent"]).refuses("matches no kernel");
}

#[test]
#[ignore = "needs ocloc"]
fn the_gate_fails_on_each_kind_of_loss_and_on_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let saved = folder.path().join("before.json").display().to_string();
    inspect(&[SOURCE, "--card=a770,b580", "--save", &saved]).exits(0);
    assert_eq!(inspect(&[SOURCE, "--baseline", &saved]).exits(0).json()["regressions"], json!([]));
    let found = reasons(&inspect(&[SOURCE, "-DWORSE", "--baseline", &saved]).exits(1).json());
    let expected = [
        "fixed_local acm_g10 its occupancy falls from 25% to 12%",
        "fixed_local bmg_g21 its occupancy falls from 50% to 25%",
        "hoards acm_g10 it begins to spill",
        "hoards bmg_g21 it begins to spill",
        "matrices bmg_g21 it has lost its matrix instructions",
        "plain acm_g10 it no longer runs: it uses fp64",
    ];
    assert!(
        found.len() == 6 && found.iter().zip(expected).all(|(line, start)| line.starts_with(start)),
        "{found:#?}"
    );
    inspect(&[SOURCE, "--baseline", &saved, "--card=pvc"]).refuses("no figures for pvc");
    inspect(&[SOURCE, "--baseline", &saved, "--work-group=64"]).refuses("--work-group 256");

    let sample =
        inspect(&[SOURCE, "-DWORSE", "--baseline", SAVED, "--filter=hoards"]).exits(1).json();
    assert_eq!(column(&sample["regressions"], "card"), ["bmg_g21"]);
}

#[test]
#[ignore = "needs ocloc"]
fn a_file_is_held_against_its_own_revision() {
    let folder = tempfile::tempdir().unwrap();
    let (file, text) = (folder.path().join("kernels.cpp"), fs::read_to_string(SOURCE).unwrap());
    fs::write(&file, &text).unwrap();
    let script =
        "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm first";
    Outcome::of(Command::new("sh").args(["-c", script]).current_dir(&folder)).exits(0);
    fs::write(&file, text.replace("hold<80>", "hold<90>")).unwrap();
    let json = inspect(&[file.to_str().unwrap(), "--against=HEAD", "--card=b580"]).exits(1).json();
    assert!(
        matches!(&reasons(&json)[..], [only] if only.contains("up from")),
        "{:?}",
        reasons(&json)
    );

    let both = [SOURCE, file.to_str().unwrap(), "--card=pvc", "--filter=plain"];
    let json = inspect(&[&both[..], &["--driver-options", "-ze-opt-large-register-file"]].concat());
    let json = json.exits(0).json();
    assert_eq!(column(&json["kernels"], "file"), both[..2]);
    assert_eq!(column(&json["kernels"], "registers"), [256, 256]);
}

#[test]
#[ignore = "needs ocloc"]
fn a_library_gives_the_same_figures_however_its_code_is_packed() {
    let folder = tempfile::tempdir().unwrap();
    let build = |flags: &[&str]| {
        let library = folder.path().join(flags.concat()).display().to_string();
        let mut compile = Command::new(option_env!("SYCL_CLOCK_COMPILER").unwrap_or("icpx"));
        compile.args([
            "-fsycl",
            "-O3",
            "-fp-model=precise",
            "-fPIC",
            "-shared",
            "examples/stream.cpp",
            "-Icpp/include",
        ]);
        Outcome::of(compile.args(flags).args(["-o", &library])).exits(0);
        library
    };
    let figures = |file: &str, card| {
        let json = inspect(&[file, "--card", card, "--filter=triad"]).exits(0).json();
        let of = |key| json!(column(&json["kernels"], key));
        (
            of("ahead_of_time")[0] == true,
            ["symbol", "simd_width", "registers", "spill_bytes", "problem"].map(of),
        )
    };
    let (packed, native) =
        (build(&["--offload-compress"]), build(&["-fsycl-targets=intel_gpu_bmg_g21"]));
    for (card, is_native) in [("b580", true), ("lunar lake", false)] {
        assert_eq!(figures(&native, card), (is_native, figures(&packed, card).1));
    }

    let damaged = folder.path().join("damaged");
    let whole = fs::read(&packed).unwrap();
    fs::write(&damaged, &whole[..whole.len() / 2]).unwrap();
    for (file, words) in [
        (&*damaged, "damaged: "),
        (Path::new("/bin/sh"), "no SYCL device code"),
        (Path::new("README.md"), "no C++ file"),
        (folder.path(), "not a file"),
    ] {
        inspect(&[file.to_str().unwrap(), "--card=pvc"]).refuses(words);
    }
}
