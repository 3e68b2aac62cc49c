//! NVIDIA's metrics. A GPU that lacks one leaves it out.
//!
//! The hardware counts most of them. One with `sass` in its name is counted by code that is put into
//! the kernel, which then runs some fifty times slower. So those come in plans of their own, which
//! are used only if the first shows that there is something to count.

use super::values::{Values, by_name};
use crate::backend::counters::{Counters, named};

const TIME: &str = "gpu__time_duration.sum";
const READ: &str = "dram__bytes_read.sum";
const WRITTEN: &str = "dram__bytes_write.sum";
const USED: &str = "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct";
const SECTORS: &str = "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio";
/// A load of neighbouring floats takes four sectors, or five if they are not aligned.
const NEIGHBOURLY_SECTORS: f64 = 5.0;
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
/// Each type has the letter of its instructions, the pipe that runs them among others, and the
/// numbers that one works on.
const TYPES: [(&str, char, &str, f64); 3] = [
    ("fp32", 'f', "sm__thread_inst_executed_pipe_fma_pred_on.sum", 1.0),
    ("fp64", 'd', "sm__thread_inst_executed_pipe_fp64_pred_on.sum", 1.0),
    ("fp16", 'h', "sm__thread_inst_executed_pipe_fma_type_fp16_pred_on.sum", 2.0),
];
/// A pipe with less than this share of the instructions of all three is left out. The compiler
/// clears registers with those of fp16.
const NEGLIGIBLE: f64 = 0.01;
const INSTRUCTIONS: [(&str, f64); 3] = [("add", 1.0), ("mul", 1.0), ("fma", 2.0)];
/// The types that the matrix units take.
const MATRIX_TYPES: [&str; 5] = ["fp8", "fp16", "bf16_dst_fp32", "tf32_dst_fp32", "fp64"];
const UNITS: [(&str, &str); 7] = [
    (named::MEMORY, "dram__bytes_read.sum"),
    (named::MEMORY, "dram__bytes_write.sum"),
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

fn instruction(letter: char, name: &str) -> String {
    format!("smsp__sass_thread_inst_executed_op_{letter}{name}_pred_on.sum")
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

pub fn plans() -> Vec<Vec<String>> {
    let plain = [[TIME, SECTORS], [READ, WRITTEN], PEAK_FMAS, PEAK_BYTES, HITS.map(|it| it.1)];
    let first = (plain
        .concat()
        .into_iter()
        .chain([OCCUPANCY])
        .chain(TYPES.map(|it| it.2))
        .map(String::from))
    .chain(MATRIX_TYPES.map(matrix))
    .chain(UNITS.map(|it| unit(it.1)))
    .chain(STALLS.map(|it| stall(it.1)));
    let of_types = TYPES.map(|(_, letter, pipe, _)| {
        INSTRUCTIONS.map(|it| instruction(letter, it.0)).into_iter().chain([pipe.into()]).collect()
    });
    [first.collect(), vec![USED.into()]].into_iter().chain(of_types).collect()
}

pub fn is_needed(plan: usize, values: &Values) -> bool {
    match plan {
        0 => true,
        1 => values.sum(SECTORS).is_some_and(|sectors| sectors > NEIGHBOURLY_SECTORS),
        _ => is_used(TYPES[plan - 2].2, values),
    }
}

fn is_used(pipe: &str, values: &Values) -> bool {
    let all: f64 = TYPES.iter().filter_map(|it| values.sum(it.2)).sum();
    values.sum(pipe).is_none_or(|count| count > NEGLIGIBLE * all)
}

/// Gives the operations of one type in the first launch, and whether that is only a bound.
fn operations(
    &(_, letter, pipe, numbers): &(&str, char, &str, f64),
    values: &Values,
) -> Option<(f64, bool)> {
    let own = values.beside(&instruction(letter, INSTRUCTIONS[0].0));
    let counts = INSTRUCTIONS.map(|(name, each)| Some(own.sum(&instruction(letter, name))? * each));
    match (counts.into_iter().sum::<Option<f64>>(), values.sum(pipe)) {
        // The two launches need not have done the same amount of work.
        (Some(counted), Some(first)) => {
            Some((numbers * counted * first / own.sum(pipe)?.max(1.0), false))
        }
        (Some(counted), None) => Some((numbers * counted, false)),
        (None, first) => Some((2.0 * numbers * first?, true)).filter(|_| is_used(pipe, values)),
    }
}

pub fn counters(values: &Values) -> Option<Counters> {
    let count = |name: &str, each: f64| values.sum(name).map(|count| (count * each) as u64);
    let per_ns =
        |[amount, cycles]: [&str; 2]| Some(values.sum(amount)? * values.sum(cycles)? / 1e9);
    let of_types = TYPES.each_ref().map(|of| (of.0, operations(of, values)));
    let scalar = of_types.map(|(of, counted)| (of, counted.map(|it| it.0.round() as u64)));
    let of_matrices = MATRIX_TYPES.map(|of| ("matrix", count(&matrix(of), 1.0)));
    Some(Counters {
        ns: values.sum(TIME)?,
        bytes_read: count(READ, 1.0),
        bytes_written: count(WRITTEN, 1.0),
        load_efficiency: values.share(USED).filter(|&used| used > 0.0),
        cache_hits: by_name(
            HITS.map(|(cache, name)| (cache, values.share(name).map(|it| it.min(1.0)))),
        ),
        operations: by_name(scalar.into_iter().chain(of_matrices)),
        operations_are_bounds: of_types.iter().any(|(_, counted)| counted.is_some_and(|it| it.1)),
        occupancy: values.share(OCCUPANCY),
        stalls: by_name(STALLS.map(|(of, name)| (of, values.share(&stall(name))))),
        utilisation: by_name(UNITS.map(|(of, name)| (of, values.share(&unit(name))))),
        peak_gflops: per_ns(PEAK_FMAS).map(|fmas| 2.0 * fmas),
        peak_gigabytes_per_second: per_ns(PEAK_BYTES),
        ..Counters::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(values: &mut Values, metrics: &[(&str, f64)]) {
        let line = |(name, value): &(&str, f64)| format!("{name} {}\n", value.to_bits());
        values.add(&String::from_iter(metrics.iter().map(line)));
    }

    #[test]
    fn operations_are_bounds_until_a_later_launch_of_any_size_has_counted_them() {
        let (mut values, [fp32, fp64, fp16]) = (Values::default(), TYPES.map(|it| it.2));
        add(&mut values, &[(TIME, 1e3), (SECTORS, 4.0), (fp32, 1000.0), (fp64, 0.0), (fp16, 2.0)]);
        let found =
            |values: &Values| counters(values).map(|it| (it.flops(), it.operations_are_bounds));
        assert_eq!(found(&values), Some((Some(2000), true)));
        assert_eq!([1, 2, 3, 4].map(|plan| is_needed(plan, &values)), [false, true, false, false]);

        let [adds, muls, fmas] = INSTRUCTIONS.map(|it| instruction('f', it.0));
        add(&mut values, &[(&adds, 100.0), (&muls, 50.0), (&fmas, 200.0), (fp32, 500.0)]);
        assert_eq!(found(&values), Some((Some(1100), false)));
    }
}
