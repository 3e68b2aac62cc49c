//! Reading and merging files: whole ones, cut ones and foreign ones.

use super::*;
use serde_json::{Value, json};
use std::fs;
use sycl_clock::Result;

const SAVED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/saved/profile-1.json");

/// A Kokkos `.dat`, from each row's name, type code and calls.
fn dat(total_seconds: f64, rows: &[(&str, u32, &[f64])]) -> Vec<u8> {
    let mut bytes = total_seconds.to_le_bytes().to_vec();
    for &(name, code, calls) in rows {
        bytes.extend((name.len() as u32 + 32).to_le_bytes());
        bytes.extend((name.len() as u32).to_le_bytes());
        bytes.extend(name.as_bytes());
        bytes.extend((calls.len() as u64).to_le_bytes());
        bytes.extend(calls.iter().sum::<f64>().to_le_bytes());
        bytes.extend(calls.iter().map(|call| call * call).sum::<f64>().to_le_bytes());
        bytes.extend(code.to_le_bytes());
    }
    bytes
}

fn sample_dat() -> Vec<u8> {
    dat(
        16.0,
        &[("all", 3, &[8.0]), ("for", 0, &[1.0, 3.0]), ("sum", 1, &[2.0]), ("run", 2, &[1.0])],
    )
}

/// Requires an error to name the file.
fn load(name: &str, bytes: impl AsRef<[u8]>) -> Result<Profile> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::write(&path, bytes).unwrap();
    Profile::load([&path]).inspect_err(|error| assert!(error.to_string().contains(name), "{error}"))
}

fn bytes_of(profile: &Profile, format: Format) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    profile.save(&file, format).unwrap();
    fs::read(&file).unwrap()
}

fn saved_again(profile: &Profile) -> Value {
    serde_json::from_slice(&bytes_of(profile, Format::Json)).unwrap()
}

/// Whether `new` is `old`, except for keys that it has gained.
fn holds(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| holds(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
        }
        _ => new == old,
    }
}

#[test]
fn a_saved_profile_of_schema_3_opens_whole() {
    let path = SAVED.replace("-1.json", "-3.json");
    let profile = Profile::load([&path]).unwrap();
    assert!(holds(&saved_again(&profile)["processes"], &json(&path)["processes"]));
    let (row, idle) = (&profile.rows()[0], profile.idle().unwrap());
    assert_eq!((row.sizes.len(), idle.gaps.len()), (60, 5));
    assert_eq!(row.details.source_line(), Some(("tests/observer/program.cpp", 240)));
    assert_eq!(row.times.p99_seconds, row.times.max_seconds);
}

#[test]
fn a_saved_profile_of_schema_2_opens_whole() {
    let path = SAVED.replace("-1.json", "-2.json");
    let profile = Profile::load([&path]).unwrap();
    assert!(holds(&saved_again(&profile)["processes"], &json(&path)["processes"]));
    let process = &profile.processes()[0];
    assert!(process.host_costs.unwrap().jit_seconds > 0.0 && process.bias_seconds.is_some());
    assert_eq!(process.timeline.spans.len(), 52);
    assert!(profile.rows().iter().any(|row| row.details.global_range == Some(vec![1])));
}

#[test]
fn a_regions_own_time_leaves_out_the_regions_within_it() {
    let row = |name, kind, depth, seconds| {
        json!({"name": name, "kind": kind, "depth": depth, "times": {
            "calls": 1, "untimed_calls": 0, "total_seconds": seconds}})
    };
    let mut file = json(SAVED);
    file["processes"][0]["tree"] = json!([
        row("outer", "Region", 0, 8),
        row("inner", "Region", 1, 5),
        row("deep", "ParFor", 2, 2),
        row("near", "Copy", 1, 1),
    ]);
    let profile = load("tree.json", file.to_string()).unwrap();
    let branches = profile.branches();
    let times: Vec<_> = branches.iter().map(|one| (one.own_seconds, one.device_seconds)).collect();
    assert_eq!(times, [(3.0, 3.0), (5.0, 2.0), (2.0, 2.0), (1.0, 1.0)]);
    assert!(profile.to_string().contains("Tree"));
}

#[test]
fn kokkoss_current_json_is_read_and_its_names_are_demangled() {
    let entry = |key: &str, name, seconds, kind| json!({key: name, "call-count": 4, "total-time": seconds, "kernel-type": kind});
    let file = json!({
        "total-app-time": 8,
        "region-data": [entry("region-name", "sweep", 6, "REGION")],
        "kernel-data": [
            entry("kernel-name", "clear", 1, "SINGLE"),
            entry("kernel-name", "N4mesh6SmoothIdEE", 3, "PARALLEL_FOR"),
        ],
    });
    let profile = load("k.json", file.to_string()).unwrap();
    assert_eq!(times(&profile, "sweep", Kind::Region).total_seconds, 6.0);
    assert_eq!(times(&profile, "clear", Kind::ParFor).calls, 4);
    assert_eq!(times(&profile, "mesh::Smooth<double>", Kind::ParFor).total_seconds, 3.0);
    assert_eq!(profile.summary().percent_in_kernels, 50.0);
    let binary = load("k.dat", dat(1.0, &[("N4mesh6SmoothIdEE", 0, &[1.0])])).unwrap();
    assert_eq!(binary.rows()[0].name, "mesh::Smooth<double>");
}

#[test]
fn a_saved_profile_of_schema_1_opens_whole() {
    let profile = Profile::load([SAVED]).unwrap();
    let (mut saved, again) = (json(SAVED), saved_again(&profile));
    saved["schema"] = again["schema"].clone();
    assert!(holds(&again, &saved), "{again}");
    assert_eq!(times(&profile, "time step", Kind::Region).calls, 10);
    let dot = profile.tree().into_iter().find(|row| row.name == "dot").unwrap();
    assert_eq!((dot.kind, dot.depth), (Kind::ParRed, 2));
    assert!(dot.times.min_seconds < dot.times.max_seconds);
}

#[test]
fn json_that_a_windows_shell_has_written_reads_the_same() {
    let profile = Profile::load([SAVED]).unwrap();
    for format in [Format::Json, Format::KokkosJson] {
        let text = String::from_utf8(bytes_of(&profile, format)).unwrap();
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let expected = load("p.json", text).unwrap();
        assert_eq!(load("p.json", marked).unwrap(), expected);
        assert_eq!(load("p.json", utf16).unwrap(), expected);
    }
}

#[test]
fn a_kokkos_dat_is_read_and_written_field_for_field() {
    let profile = load("node-7.dat", sample_dat()).unwrap();
    assert_eq!(profile.processes()[0].name, "node-7");
    let rows: Vec<_> = profile.rows().iter().map(|r| (r.kind, r.times.total_seconds)).collect();
    let kinds = [Kind::Region, Kind::ParFor, Kind::ParRed, Kind::ParScan];
    assert_eq!(rows, kinds.into_iter().zip([8.0, 4.0, 2.0, 1.0]).collect::<Vec<_>>());
    let looped = times(&profile, "for", Kind::ParFor);
    assert_eq!((looped.calls, looped.deviation_seconds, looped.min_seconds), (2, Some(1.0), None));
    let summary = profile.summary();
    assert_eq!((summary.in_kernels_seconds, summary.outside_kernels_seconds), (7.0, 9.0));
    assert_eq!(bytes_of(&profile, Format::KokkosDat), sample_dat());
}

#[test]
fn both_of_kokkoss_json_layouts_are_read() {
    let entry = |name, seconds, kind| json!([{"kernel-name": name, "call-count": 2, "total-time": seconds, "kernel-type": kind}]);
    // The timer calls its regions scans.
    let of_timer = json!({"kokkos-kernel-data": {
        "total-app-time": 4,
        "region-perf-info": entry("all", 3, "PARALLEL-SCAN"),
        "kernel-perf-info": entry("sum", 1, "PARALLEL-REDUCE"),
    }});
    let of_converter = json!({
        "total-app-time": 4,
        "region-data": entry("all", 3, "REGION"),
        "kernel-data": entry("sum", 1, "PARALLEL_REDUCE"),
    });
    for layout in [of_timer, of_converter] {
        let profile = load("k.json", layout.to_string()).unwrap();
        assert_eq!(times(&profile, "all", Kind::Region).total_seconds, 3.0);
        assert_eq!(times(&profile, "sum", Kind::ParRed).mean_seconds(), Some(0.5));
        assert_eq!(profile.summary().percent_in_kernels, 25.0);
    }
}

#[test]
fn merging_any_formats_sums_the_rows_and_shows_the_imbalance() {
    let ranks = [
        dat(10.0, &[("k", 0, &[1.0])]),
        dat(10.0, &[("k", 0, &[3.0, 3.0]), ("rare", 1, &[3.0])]),
        dat(16.0, &[("k", 0, &[2.0])]),
    ];
    let folder = tempfile::tempdir().unwrap();
    let save = |rank: usize| {
        let path = folder.path().join(format!("rank{rank}.{}", FORMATS[rank].extension()));
        let profile = load(&format!("rank{rank}.dat"), &ranks[rank]).unwrap();
        assert_eq!(profile.imbalance(), None);
        profile.save(&path, FORMATS[rank]).map(|()| path).unwrap()
    };
    let mut profile = Profile::load([0, 1, 2].map(save)).unwrap();
    assert_eq!((profile.summary().total_seconds, profile.summary().kernel_calls), (36.0, 5));
    let imbalance = profile.imbalance().unwrap();
    let spreads = [imbalance.total, imbalance.in_kernels, imbalance.rows[0].1, imbalance.rows[1].1];
    assert_eq!(
        spreads.map(|s| (s.min_seconds, s.mean_seconds, s.max_seconds, s.slowest)),
        [(10.0, 12.0, 16.0, 2), (1.0, 4.0, 9.0, 1), (1.0, 3.0, 6.0, 1), (0.0, 1.0, 3.0, 1)]
    );
    let report = profile.to_string();
    assert!(report.contains("1.000000000 3.000000000 6.000000000 100.00 rank1\n"), "{report}");
    assert_eq!(load("all.json", bytes_of(&profile, Format::Json)).unwrap(), profile);

    profile.merge(Profile::load([save(1)]).unwrap());
    assert_eq!(profile.notes(), ["rank1: this name comes up again, and is counted each time"]);
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused_unless_it_is_a_dat_cut_between_records() {
    let profile = load("whole.dat", sample_dat()).unwrap();
    for format in FORMATS {
        let bytes = bytes_of(&profile, format);
        let whole = if format == Format::KokkosDat { bytes.len() } else { bytes.len() - 1 };
        let read: Vec<_> = (0..whole).filter(|&end| load("cut", &bytes[..end]).is_ok()).collect();
        let between: &[_] = if format == Format::KokkosDat { &[8, 47, 86, 125] } else { &[] };
        assert_eq!(read, between, "{format:?}");
    }
}

#[test]
fn a_foreign_or_impossible_file_is_refused_with_the_reason() {
    let edited = |pointer: &str, value| {
        let mut file = json(SAVED);
        *file.pointer_mut(pointer).unwrap() = value;
        file.to_string().into_bytes()
    };
    let with_lengths = |record: u32, name: u32| {
        [&1.0_f64.to_le_bytes()[..], &record.to_le_bytes(), &name.to_le_bytes(), &[0; 40]].concat()
    };
    let cases: [(Vec<u8>, &str); 15] = [
        (vec![], "empty"),
        (b"name,seconds\nrelax,1.5\n".into(), "text that begins with 'n'"),
        (b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".into(), "neither"),
        (b"{\"name\": \"a package\"}".into(), "sycl-clock profile"),
        (format!("{{\"a\":{}", "[".repeat(100_000)).into(), "not JSON"),
        (edited("/format", json!("sycl-clock results")), "`sycl-clock results`"),
        (edited("/schema", json!(99)), "upgrade"),
        (edited("/processes/0/total_seconds", json!(-1)), "total time"),
        (edited("/processes/0/tree/0/depth", json!(u64::MAX)), "depth"),
        (edited("/processes/0/tree/0/kind", json!("Loop")), "Loop"),
        (with_lengths(u32::MAX, u32::MAX - 32), "cut off"),
        (with_lengths(31, u32::MAX), "a record of 31 bytes"),
        (dat(f64::NAN, &[]), "NaN"),
        (dat(1.0, &[("k", 4, &[1.0])]), "no type 4"),
        (dat(1.0, &[("k", 0, &[-1.0])]), "\"k\""),
    ];
    for (bytes, reason) in cases {
        let error = load("foreign", bytes).unwrap_err().to_string();
        assert!(error.contains(reason), "{reason}: {error}");
    }
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path().into(), folder.path().join("missing.dat")] {
        let error = Profile::load([SAVED.into(), path.clone()]).unwrap_err().to_string();
        assert!(error.contains(path.to_str().unwrap()), "{error}");
    }
}

/// `SYCL_CLOCK_FUZZ_ROUNDS` makes the run longer.
#[test]
fn a_mangled_dat_is_refused_or_gives_a_sound_profile() {
    let rounds = std::env::var("SYCL_CLOCK_FUZZ_ROUNDS").map_or(3_000, |n| n.parse().unwrap());
    let extremes = [f64::NAN, f64::INFINITY, f64::MAX, f64::MIN_POSITIVE, -0.0, 1e15, 1e-15];
    let (mut random, mut read) = (fastrand::Rng::with_seed(17), 0_u64);
    for _ in 0..rounds {
        let mut bytes = sample_dat();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..=bytes.len());
            let (removed, inserted) = match random.u8(..6) {
                0 => (1, vec![random.u8(..)]),
                1 => (4, (u32::MAX - random.u32(..40)).to_le_bytes().into()),
                2 => (8, random.choice(extremes).unwrap().to_le_bytes().into()),
                3 => (8, vec![random.choice([0, 255]).unwrap(); 8]),
                4 => (random.usize(..50), vec![]),
                _ => (0, bytes[random.usize(..=at)..at].into()),
            };
            bytes.splice(at..bytes.len().min(at + removed), inserted);
        }
        let Ok(mut profile) = load("mangled", &bytes) else { continue };
        read += 1;
        profile.merge(profile.clone());
        let (summary, report) = (profile.summary(), profile.to_string());
        assert!(summary.outside_kernels_seconds >= 0.0, "{bytes:?}");
        let figures = report.lines().filter(|line| !line.starts_with("- "));
        let mut figures = figures.flat_map(str::split_whitespace).filter_map(|w| w.parse().ok());
        assert!(figures.all(f64::is_finite), "{bytes:?}\n{report}");
        assert_eq!(load("again", bytes_of(&profile, Format::Json)).unwrap(), profile, "{bytes:?}");
    }
    assert!(rounds / 50 < read && read < rounds / 2, "{read} of {rounds} were read");
}
