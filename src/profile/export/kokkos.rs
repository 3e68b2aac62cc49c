//! Reads and writes the files of Kokkos Tools' simple kernel timer.
//!
//! A `.dat` is little-endian and unpadded. It has the program's seconds as an `f64`, and then a
//! record for each row:
//!
//! | Field | Type |
//! |---|---|
//! | the length of the rest of the record | `u32` |
//! | the length of the name, and the name | `u32`, bytes |
//! | calls | `u64` |
//! | total seconds, and the sum of the calls' squares | `f64`, `f64` |
//! | the row's kind | `u32` |

use crate::base::demangle::demangle;
use crate::profile::{
    Details, Kind, Process, Profile, Row, Times,
    model::process::{check_seconds, kernel_seconds},
};
use serde::{Deserialize, Serialize};
use std::{
    collections::{HashMap, HashSet},
    io::{self, Write},
};

/// Kokkos's types with their names in JSON. The index is the code in a binary file.
const KINDS: [(Kind, &str); 4] = [
    (Kind::ParFor, "PARALLEL-FOR"),
    (Kind::ParRed, "PARALLEL-REDUCE"),
    (Kind::ParScan, "PARALLEL-SCAN"),
    (Kind::Region, "REGION"),
];
/// The bytes of a binary record besides its name and its own length.
const FIXED_BYTES: u64 = 32;

#[derive(Serialize, Deserialize)]
struct TimerFile {
    #[serde(rename = "kokkos-kernel-data")]
    data: Data,
}

/// The content of a JSON file. The aliases are the keys that `kp_json_writer` uses.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Data {
    total_app_time: f64,
    #[serde(skip_deserializing)]
    total_kernel_times: f64,
    #[serde(skip_deserializing)]
    total_non_kernel_times: f64,
    #[serde(skip_deserializing)]
    percent_in_kernels: f64,
    #[serde(skip_deserializing)]
    unique_kernel_calls: usize,
    #[serde(alias = "region-data")]
    region_perf_info: Vec<Entry>,
    #[serde(alias = "kernel-data")]
    kernel_perf_info: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Entry {
    #[serde(alias = "region-name")]
    kernel_name: String,
    call_count: u64,
    total_time: f64,
    #[serde(skip_deserializing)]
    time_per_call: f64,
    kernel_type: String,
}

/// Gives Kokkos's code for a kind. Kokkos has no type for a copy, so that is saved as a parallel
/// loop.
fn code(kind: Kind) -> usize {
    KINDS.iter().position(|known| known.0 == kind).unwrap_or(0)
}

/// Gives the rows with names that are all distinct. Kokkos's tools know a row by its name alone,
/// and skip one that has none. So a name that is empty or has several kinds gets its kind appended.
fn distinct_rows(profile: &Profile) -> Vec<Row> {
    let (mut rows, mut uses) = (profile.rows(), HashMap::new());
    for row in &rows {
        *uses.entry(row.name.clone()).or_insert(0) += 1;
    }
    let mut taken: HashSet<_> = uses.keys().cloned().collect();
    for row in rows.iter_mut().filter(|row| row.name.is_empty() || uses[&row.name] > 1) {
        while !taken.insert(row.name.clone()) {
            row.name = format!("{} [{}]", row.name, row.kind);
        }
    }
    rows
}

pub fn write_dat(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&profile.summary().total_seconds.to_le_bytes())?;
    for Row { name, kind, times, .. } in distinct_rows(profile) {
        let length = u32::try_from(name.len() as u64 + FIXED_BYTES).map_err(io::Error::other)?;
        let square = |figure: Option<f64>| figure.unwrap_or(0.0).powi(2);
        let squares =
            times.timed() * (square(times.mean_seconds()) + square(times.deviation_seconds));
        let fields: [&[u8]; 7] = [
            &length.to_le_bytes(),
            &(name.len() as u32).to_le_bytes(),
            name.as_bytes(),
            &times.calls.to_le_bytes(),
            &times.total_seconds.to_le_bytes(),
            &squares.to_le_bytes(),
            &(code(kind) as u32).to_le_bytes(),
        ];
        out.write_all(&fields.concat())?;
    }
    Ok(())
}

pub fn read_dat(bytes: &[u8], name: &str) -> Result<Process, String> {
    let mut rest = bytes;
    let total_seconds = f64::from_le_bytes(take(&mut rest)?);
    check_seconds("the total time", total_seconds)?;
    let mut rows = Vec::new();
    while !rest.is_empty() {
        let at = bytes.len() - rest.len();
        rows.push(read_record(&mut rest).map_err(|why| format!("at byte {at}, {why}"))?);
    }
    Ok(process(name, total_seconds, rows))
}

const CUT_OFF: &str = "it is cut off";

fn take<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N], &'static str> {
    let (field, after) = rest.split_first_chunk().ok_or(CUT_OFF)?;
    *rest = after;
    Ok(*field)
}

fn read_record(rest: &mut &[u8]) -> Result<Row, String> {
    let (length, name_length) = (u32::from_le_bytes(take(rest)?), u32::from_le_bytes(take(rest)?));
    if u64::from(length) != u64::from(name_length) + FIXED_BYTES {
        return Err(format!("a record of {length} bytes has a name of {name_length}"));
    }
    let name = rest.split_off(..name_length as usize).ok_or(CUT_OFF)?;
    let calls = u64::from_le_bytes(take(rest)?);
    let (total_seconds, squares) =
        (f64::from_le_bytes(take(rest)?), f64::from_le_bytes(take(rest)?));
    let code = u32::from_le_bytes(take(rest)?);
    let kind = KINDS.get(code as usize).ok_or_else(|| format!("there is no type {code}"))?.0;
    if !(0.0..f64::INFINITY).contains(&squares) {
        return Err(format!("a sum of squares is {squares:e}"));
    }
    let mut times = Times { calls, total_seconds, ..Times::default() };
    // Rounding can leave the variance of equal calls just below zero.
    let deviation = |mean: f64| (squares / calls as f64 - mean * mean).max(0.0).sqrt();
    times.deviation_seconds = times.mean_seconds().map(deviation);
    Ok(Row { times, ..named(&String::from_utf8_lossy(name), kind) })
}

pub fn write_json(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let (rows, summary) = (distinct_rows(profile), profile.summary());
    let entry = |row: &Row| Entry {
        kernel_name: row.name.clone(),
        call_count: row.times.calls,
        total_time: row.times.total_seconds,
        time_per_call: row.times.mean_seconds().unwrap_or(0.0),
        kernel_type: KINDS[code(row.kind)].1.into(),
    };
    let list = |regions| rows.iter().filter(move |row| (row.kind == Kind::Region) == regions);
    let data = Data {
        total_app_time: summary.total_seconds,
        total_kernel_times: summary.in_kernels_seconds,
        total_non_kernel_times: summary.outside_kernels_seconds,
        percent_in_kernels: summary.percent_in_kernels,
        unique_kernel_calls: rows.len(),
        region_perf_info: list(true).map(entry).collect(),
        kernel_perf_info: list(false).map(entry).collect(),
    };
    serde_json::to_writer_pretty(&mut *out, &TimerFile { data })?;
    writeln!(out)
}

/// Parses Kokkos's JSON. It gives `None` if the keys are not those of either of Kokkos's two
/// writers.
pub fn read_json(
    text: &str,
    name: &str,
    has_key: impl Fn(&str) -> bool,
) -> Option<Result<Process, String>> {
    let data = if has_key("kokkos-kernel-data") {
        serde_json::from_str(text).map(|file: TimerFile| file.data)
    } else {
        has_key("total-app-time").then(|| serde_json::from_str(text))?
    };
    let data = data.map_err(|error| format!("not a whole Kokkos profile: {error}"));
    Some(data.and_then(|data| from_data(data, name)))
}

fn from_data(data: Data, name: &str) -> Result<Process, String> {
    let row = |entry: Entry, kind| {
        let times =
            Times { calls: entry.call_count, total_seconds: entry.total_time, ..Times::default() };
        Row { times, ..named(&entry.kernel_name, kind) }
    };
    // Kokkos's timer gives its regions the type of a scan, so only the list that they are in shows
    // them to be regions.
    let mut rows: Vec<_> =
        data.region_perf_info.into_iter().map(|entry| row(entry, Kind::Region)).collect();
    for entry in data.kernel_perf_info {
        // A single task is a kernel that is none of the other kinds.
        let word = entry.kernel_type.replace('_', "-").replace("SINGLE", "PARALLEL-FOR");
        let kind = KINDS.iter().find(|known| known.1 == word);
        let kind = kind.ok_or_else(|| format!("there is no type {:?}", entry.kernel_type))?.0;
        rows.push(row(entry, kind));
    }
    Ok(process(name, data.total_app_time, rows))
}

/// Makes a row. Kokkos names a kernel that has no label by the mangled type of its functor, followed
/// by a slash and that of its tag if it has one.
fn named(name: &str, kind: Kind) -> Row {
    let types = name.split('/').map(demangle).collect::<Option<Vec<_>>>();
    let types = types.filter(|_| kind != Kind::Region).map(|types| types.join("/"));
    let details = Details { demangled: types.is_some(), ..Details::default() };
    Row { details, ..Row::new(types.unwrap_or_else(|| name.to_owned()), kind) }
}

fn process(name: &str, total_seconds: f64, tree: Vec<Row>) -> Process {
    let sum = kernel_seconds(&tree);
    let overlap = "the kernels sum to more than the total time, and Kokkos's format does not tell \
                   how they overlap: all of the time is taken to be in kernels";
    Process {
        name: name.to_owned(),
        total_seconds,
        in_kernels_seconds: sum.min(total_seconds),
        tree,
        notes: (sum > total_seconds).then(|| overlap.to_owned()).into_iter().collect(),
        ..Process::default()
    }
}
