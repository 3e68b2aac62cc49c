//! NVIDIA's metrics. A GPU that lacks one leaves it out.

use super::values::{Values, by_name};
use crate::backend::counters::{Counters, named};

const TIME: &str = "gpu__time_duration.sum";
const READ: &str = "dram__bytes_read.sum";
const WRITTEN: &str = "dram__bytes_write.sum";
const USED: &str = "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct";
const OCCUPANCY: &str = "sm__warps_active.avg.pct_of_peak_sustained_active";
/// Each peak is an amount in a cycle, and the cycles in a second.
const PEAK_FMAS: [&str; 2] = [
    "sm__thread_inst_executed_pipe_fma_pred_on.sum.peak_sustained",
    "sm__cycles_elapsed.avg.per_second",
];
const PEAK_BYTES: [&str; 2] =
    ["dram__bytes_read.sum.peak_sustained", "dram__cycles_elapsed.avg.per_second"];
const HITS: [(&str, &str); 2] =
    [("L1", "l1tex__t_sector_hit_rate.pct"), ("L2", "lts__t_sector_hit_rate.pct")];
/// The instructions of each type, with the operations of one. Those of fp16 work on pairs.
const INSTRUCTIONS: [(&str, &str, f64); 9] = [
    ("fp16", "hadd", 2.0),
    ("fp16", "hmul", 2.0),
    ("fp16", "hfma", 4.0),
    ("fp32", "fadd", 1.0),
    ("fp32", "fmul", 1.0),
    ("fp32", "ffma", 2.0),
    ("fp64", "dadd", 1.0),
    ("fp64", "dmul", 1.0),
    ("fp64", "dfma", 2.0),
];
/// The types that the matrix units take.
const MATRIX_TYPES: [&str; 5] = ["fp8", "fp16", "bf16_dst_fp32", "tf32_dst_fp32", "fp64"];
/// A unit with two limits is as busy as the nearer one makes it.
const UNITS: [(&str, &str); 7] = [
    (named::MEMORY, "dram__bytes.sum"),
    (named::L1, "l1tex__lsuin_requests.avg"),
    (named::L2, "lts__t_sectors.avg"),
    (named::L1, "l1tex__data_pipe_lsu_wavefronts.avg"),
    (named::ISSUE, "smsp__issue_active.avg"),
    (named::FP64, "sm__pipe_fp64_cycles_active.avg"),
    (named::MATRIX, "sm__pipe_tensor_cycles_active.avg"),
];
const STALLS: [(&str, &str); 8] = [
    (named::MEMORY, "long_scoreboard"),
    (named::MEMORY, "lg_throttle"),
    ("local memory", "short_scoreboard"),
    ("local memory", "mio_throttle"),
    (named::BARRIERS, "barrier"),
    ("a busy unit", "math_pipe_throttle"),
    ("an earlier result", "wait"),
    ("a turn", "not_selected"),
];

fn instruction(name: &str) -> String {
    format!("smsp__sass_thread_inst_executed_op_{name}_pred_on.sum")
}

fn matrix(of: &str) -> String {
    format!("sm__ops_path_tensor_src_{of}.sum")
}

fn unit(name: &str) -> String {
    format!("{name}.pct_of_peak_sustained_elapsed")
}

fn stall(name: &str) -> String {
    format!("smsp__warp_issue_stalled_{name}_per_warp_active.pct")
}

pub fn plan() -> Vec<String> {
    let plain = [[TIME, USED], [READ, WRITTEN], PEAK_FMAS, PEAK_BYTES, HITS.map(|it| it.1)];
    (plain.concat().into_iter().chain([OCCUPANCY]).map(String::from))
        .chain(INSTRUCTIONS.map(|it| instruction(it.1)))
        .chain(MATRIX_TYPES.map(matrix))
        .chain(UNITS.map(|it| unit(it.1)))
        .chain(STALLS.map(|it| stall(it.1)))
        .collect()
}

pub fn counters(values: &Values) -> Option<Counters> {
    let count = |name: &str, each: f64| values.sum(name).map(|count| (count * each) as u64);
    let per_ns =
        |[amount, cycles]: [&str; 2]| Some(values.sum(amount)? * values.sum(cycles)? / 1e9);
    let scalar = INSTRUCTIONS.map(|(of, name, each)| (of, count(&instruction(name), each)));
    let of_matrices = MATRIX_TYPES.map(|of| ("matrix", count(&matrix(of), 1.0)));
    let mut units = Vec::from_iter(
        UNITS.iter().filter_map(|&(of, name)| Some((of, values.share(&unit(name))?))),
    );
    units.sort_by(|a, b| a.1.total_cmp(&b.1));
    Some(Counters {
        ns: values.sum(TIME)?,
        bytes_read: count(READ, 1.0),
        bytes_written: count(WRITTEN, 1.0),
        load_efficiency: values.share(USED).filter(|&used| used > 0.0),
        cache_hits: by_name(
            HITS.map(|(cache, name)| (cache, values.share(name).map(|it| it.min(1.0)))),
        ),
        operations: by_name(scalar.into_iter().chain(of_matrices)),
        occupancy: values.share(OCCUPANCY),
        stalls: by_name(STALLS.map(|(of, name)| (of, values.share(&stall(name))))),
        // Of two entries with one name, the later stays.
        utilisation: units.into_iter().map(|(of, share)| (of.into(), share)).collect(),
        peak_gflops: per_ns(PEAK_FMAS).map(|fmas| 2.0 * fmas),
        peak_gigabytes_per_second: per_ns(PEAK_BYTES),
        ..Counters::default()
    })
}
