//! Intel's metrics, by the names in the sources of its metrics discovery library. Where a figure has
//! two names, the second is that of Iris Xe.

use super::values::{Values, by_name};
use crate::backend::counters::{Counters, named};

const READ: [&str; 2] = ["GPU_MEMORY_BYTE_READ", "GtiReadThroughput"];
const WRITTEN: [&str; 2] = ["GPU_MEMORY_BYTE_WRITE", "GtiWriteThroughput"];
const OCCUPANCY: [&str; 2] = ["XVE_THREADS_OCCUPANCY_ALL", "EuThreadOccupancy"];
const STALLED: [&str; 2] = ["XVE_STALL", "EuStall"];
const L3: [&str; 2] = ["L3_HIT", "L3_MISS"];
const UNITS: [(&str, &str); 5] = [
    ("floating-point units", "XVE_INST_EXECUTED_ALU0_ALL_UTILIZATION"),
    ("integer and math units", "XVE_INST_EXECUTED_ALU1_ALL_UTILIZATION"),
    (named::MATRIX, "XVE_INST_EXECUTED_XMX_ALL_UTILIZATION"),
    (named::MATRIX, "XVE_INST_EXECUTED_ALU2_ALL_UTILIZATION"),
    (named::ISSUE, "EuActive"),
];
/// The device counts the turns of its units. Each has the most operations that a lane does in one,
/// as Intel's unitrace has them for the Max series.
const TURNS: [(&str, &str, f64); 6] = [
    ("fp16", "XVE_INST_EXECUTED_FP16", 4.0),
    ("fp32", "XVE_INST_EXECUTED_FP32", 2.0),
    ("fp64", "XVE_INST_EXECUTED_FP64", 2.0),
    ("fp64", "XVE_INST_EXECUTED_FP64_2ND", 2.0),
    ("matrix", "XVE_INST_EXECUTED_XMX_FP16", 32.0),
    ("matrix", "XVE_INST_EXECUTED_XMX_BF16", 32.0),
];
/// Only cards from Xe2 on count these for the whole device.
const STALLS: [(&str, &str); 6] = [
    (named::MEMORY, "XVE_STALL_SBID"),
    ("a busy unit", "XVE_STALL_PIPESTALL"),
    (named::BARRIERS, "XVE_STALL_BARRIER"),
    ("an earlier result", "XVE_STALL_ALUWR"),
    ("a branch", "XVE_STALL_CONTROL"),
    ("instructions", "XVE_STALL_INSTFETCH"),
];

/// The device reads one group of metrics at a launch. The first plan has what a diagnosis needs.
pub fn plans() -> [Vec<String>; 3] {
    let first = [&[READ, WRITTEN, OCCUPANCY, STALLED, L3].concat()[..], &UNITS.map(|it| it.1)];
    [&first.concat()[..], &TURNS.map(|it| it.1), &STALLS.map(|it| it.1)]
        .map(|names| names.iter().copied().map(String::from).collect())
}

pub fn counters(values: &Values) -> Option<Counters> {
    let count = |names: [&str; 2]| names.iter().find_map(|name| values.sum(name));
    let share = |names: [&str; 2]| names.iter().find_map(|name| values.share(name));
    let (ns, lanes) = (values.mean("GpuTime").filter(|&ns| ns > 0.0)?, values.sum("lanes")?);
    let gigacycles = values
        .mean("AvgGpuCoreFrequencyMHz")
        .zip(values.sum("engines"))
        .map(|(mhz, engines)| mhz * engines / 1e3);
    let (read, written) = (count(READ), count(WRITTEN));
    // The driver tells the rate of one tile's memory.
    let tiles = values.sum("GpuTime")? / ns;
    let peak = values.sum("bytes_per_ns").filter(|&rate| rate > 0.0).map(|rate| rate * tiles);
    let of_memory =
        read.zip(written).zip(peak).map(|((read, written), peak)| (read + written) / ns / peak);
    let units = UNITS.map(|(unit, name)| (unit, values.share(name)));
    let hits = values
        .sum(L3[0])
        .zip(values.sum(L3[1]))
        .map(|(hits, misses)| hits / (hits + misses).max(1.0));
    let mut stalls = by_name(STALLS.map(|(of, name)| (of, values.share(name))));
    if stalls.is_empty() {
        stalls = by_name([("anything", share(STALLED))]);
    }
    Some(Counters {
        ns,
        bytes_read: read.map(|bytes| bytes as u64),
        bytes_written: written.map(|bytes| bytes as u64),
        cache_hits: by_name([("L3", hits)]),
        operations: by_name(TURNS.map(|(of, name, each)| {
            (of, values.sum(name).map(|turns| (turns * lanes * each) as u64))
        })),
        operations_are_bounds: true,
        occupancy: share(OCCUPANCY),
        stalls,
        utilisation: by_name(units.into_iter().chain([(named::MEMORY, of_memory)])),
        peak_gflops: gigacycles.map(|gigacycles| 2.0 * lanes * gigacycles),
        peak_gigabytes_per_second: peak,
        ..Counters::default()
    })
}
