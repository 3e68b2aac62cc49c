//! Says in plain words what cost a program the most time, and what to do about it.

use super::names::ShortNames;
use serde::Serialize;
use sycl_clock::{
    Nanos,
    profile::{Cause, Idle, Kind, Row, Summary},
};

const MOST_FINDINGS: usize = 3;
/// A loss below this is not worth anyone's time, whatever its share.
const LEAST_SECONDS: f64 = 0.05;
/// Nor is compilation that is over this soon, which any program has.
const LEAST_JIT_SECONDS: f64 = 0.5;
/// The share of the time from which a loss that is easy to cure is named.
const SOME: f64 = 0.1;
/// The same for one that takes a new design.
const MUCH: f64 = 0.25;
/// What happens this often is in a loop.
const OFTEN: u64 = 50;
/// A kernel has slow calls if its mean is this many times its median.
const SLOW_RATIO: f64 = 2.0;

#[derive(Serialize)]
pub struct Finding {
    pub name: &'static str,
    /// The time that was lost.
    pub seconds: f64,
    pub text: String,
}

fn time(seconds: f64) -> Nanos {
    Nanos(seconds * 1e9)
}

/// The greatest loss comes first.
pub fn of(summary: &Summary, idle: &Idle, rows: &[Row], names: &ShortNames) -> Vec<Finding> {
    let lost = |cause| idle.seconds.get(&cause).copied().unwrap_or(0.0);
    // The rest is set against the time at work, so that a slow start does not hide it.
    let working = summary.total_seconds - lost(Cause::StartAndExit) - lost(Cause::Jit);
    let mut findings = Vec::new();
    let mut add = |name, seconds: f64, holds: bool, cause: String, cure: &str| {
        if holds && seconds >= LEAST_SECONDS {
            let percent = 100.0 * seconds / summary.total_seconds;
            let text = format!("{cause} {}, or {percent:.0}% of the run. {cure}", time(seconds));
            findings.push(Finding { name, seconds, text });
        }
    };

    let jit = lost(Cause::Jit);
    add(
        "jit",
        jit,
        jit >= LEAST_JIT_SECONDS.max(SOME * summary.total_seconds),
        "Compiling kernels just before their first launch kept the device idle for".into(),
        "Compile them ahead of time for this device, in SYCL with -fsycl-targets, or keep them \
         between runs with SYCL_CACHE_PERSISTENT=1.",
    );

    let (launches, waits, allocations) = (summary.kernel_calls, idle.waits, idle.allocations);
    let (between, always_waits) =
        (lost(Cause::Launches) + lost(Cause::Waits), waits >= launches / 2);
    add(
        "waits",
        between,
        always_waits && launches >= OFTEN && between >= SOME * working,
        format!("The host waited {waits} times for {launches} launches, so the device ran dry for"),
        "Submit to an in-order queue, and wait only where the host needs a result.",
    );
    add(
        "launches",
        lost(Cause::Launches),
        !always_waits && launches >= OFTEN && lost(Cause::Launches) >= MUCH * working,
        format!(
            "The {launches} kernels end sooner than the next can be launched, which idled the device for"
        ),
        "Fuse them into fewer, give each more work, or record them in a graph.",
    );
    add(
        "allocation",
        lost(Cause::Allocation),
        allocations >= OFTEN && lost(Cause::Allocation) >= SOME * working,
        format!(
            "Memory was allocated or freed {allocations} times between launches, which idled the device for"
        ),
        "Allocate before the loop and reuse the memory, or take it from a pool.",
    );

    let is_transfer = |row: &&Row| row.name.starts_with("[copy") && row.name.contains("host");
    let transfers = rows.iter().filter(is_transfer).map(|row| row.times);
    let copies = transfers.clone().map(|times| times.calls).fold(0, u64::saturating_add);
    let copying = transfers.map(|times| times.total_seconds).sum::<f64>() + lost(Cause::Copies);
    add(
        "copies",
        copying,
        copies >= OFTEN && copying >= MUCH * working,
        format!("The {copies} copies to and from the host took"),
        "Keep the data on the device, and copy what must move from pinned memory, in SYCL that of malloc_host.",
    );

    let longest = idle.gaps.iter().find(|gap| gap.cause == Cause::Program);
    let place = longest.map(|gap| {
        format!(", longest between {} and {},", names.get(&gap.before), names.get(&gap.after))
    });
    add(
        "host",
        lost(Cause::Program),
        lost(Cause::Program) >= MUCH * working,
        format!("The device waited for the program's own code{} for", place.unwrap_or_default()),
        "Submit the next work before the host computes, or move that work to the device.",
    );

    let slowest = rows.iter().filter_map(|row| Some((row, beyond_median(row)?)));
    if let Some((row, seconds)) = slowest.max_by(|a, b| a.1.total_cmp(&b.1)) {
        add(
            "slow_calls",
            seconds,
            seconds >= SOME * working,
            format!("The calls of {} that are slower than its median added", names.get(&row.name)),
            "If they are its first, they are a warm-up, which --skip-first leaves out.",
        );
    }
    findings.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    findings.truncate(MOST_FINDINGS);
    findings
}

/// The time that a kernel took beyond the median call of each size, if that is most of its time.
fn beyond_median(row: &Row) -> Option<f64> {
    let mut usual = 0.0;
    for group in row.sizes.iter().filter(|_| row.kind == Kind::ParFor) {
        // Calls of unknown size may well be meant to differ.
        usual += match group.times.median_seconds.filter(|_| !group.size.is_empty()) {
            Some(median) => median * (group.times.calls - group.times.untimed_calls) as f64,
            None => group.times.total_seconds,
        };
    }
    let total = row.times.total_seconds;
    (usual > 0.0 && total >= SLOW_RATIO * usual).then_some(total - usual)
}
