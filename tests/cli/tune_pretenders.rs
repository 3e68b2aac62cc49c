//! `tune` and `compare` are not fooled by a candidate that is wrong, or that hides its cost.

use crate::{column, sycl_clock};
use serde_json::{Value, json};
use std::{fs, sync::Once};

const FILE: &str = "tests/cli/pretenders.cpp";

fn compile() {
    static COMPILED: Once = Once::new();
    COMPILED.call_once(|| drop(sycl_clock(&["run", FILE, "--list"])));
}

fn tuned(arguments: &[&str]) -> Value {
    compile();
    sycl_clock(&[&["tune", FILE, "--format=json"], arguments].concat()).exits(0).json()
}

/// All that the results say of the candidate whose `key` holds this word.
fn entry(json: &Value, key: &str, word: &str) -> String {
    let mut all = ["results", "unmeasured"].into_iter().flat_map(|it| json[it].as_array().unwrap());
    all.find(|it| it[key].to_string().contains(word)).unwrap().to_string()
}

#[test]
fn the_honest_candidate_wins_and_each_other_has_its_reason() {
    let json = tuned(&["--exclude=doubles"]);
    assert_eq!(column(&json["best"], "name"), ["honest"], "{json}");
    assert_eq!(json["best"][0]["against"]["interval"], json!([1.0, 1.0]));
    for (name, reason) in [
        ("in_arrears", "rare_slow_calls"),
        ("remembers", "slow first call"),
        ("decays", "the output is wrong"),
        ("sometimes", "the output is wrong"),
        ("empty_range", "no work"),
    ] {
        assert!(entry(&json, "name", name).contains(reason), "{}", entry(&json, "name", name));
    }
}

#[test]
fn an_output_must_be_the_presets_on_fresh_input() {
    let json = tuned(&["--filter=doubles", "-p", "way=wrong,copies,rounds"]);
    assert_eq!(json["best"][0]["params"]["way"], "rounds", "{json}");
    for way in ["wrong", "copies"] {
        assert!(entry(&json, "params", way).contains("not that of doubles[way=preset]"), "{json}");
    }
}

#[test]
fn a_comparison_holds_the_same_line() {
    let folder = tempfile::tempdir().unwrap();
    let (changed, text) = (folder.path().join("changed.cpp"), fs::read_to_string(FILE).unwrap());
    // In the baseline, the honest function has the names of two pretenders.
    let honest = text
        .replace("void in_arrears(", "void a(state& s);\n#define in_arrears honest\nvoid a(")
        .replace("void remembers(", "#define remembers honest\nvoid b(")
        .replace(": 2;", ": 3;");
    fs::write(&changed, honest).unwrap();
    compile();
    let filter = "--filter=in_arrears|remembers|doubles";
    let words = ["compare", changed.to_str().unwrap(), FILE, filter, "--format=json"];
    let json = sycl_clock(&words).exits(1).json();
    assert_eq!(column(&json["comparisons"], "verdict")[..2], ["slower", "unclear"], "{json}");
    let reasons = json!(column(&json["problems"], "reason")).to_string();
    assert!(
        reasons.contains("only seems faster") && reasons.contains("not the baseline's"),
        "{reasons}"
    );
}
