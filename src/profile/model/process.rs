//! The profile of one process, as it is saved.

use super::{
    idle::Idle,
    row::Row,
    timeline::Timeline,
    times::{Kind, Times},
    tree,
};
use crate::Hardware;
use serde::{Deserialize, Serialize};

/// A file with a longer time than this is refused, as is one with a total that is not zero but
/// below the inverse of this. That keeps every sum, square and ratio finite.
const MOST_SECONDS: f64 = 1e15;

/// What one process, such as an MPI rank, measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Process {
    /// The name of its files without their extensions, such as `node7-4242-rank3`.
    pub name: String,
    /// The process's rank, if an MPI launcher gave it one.
    pub rank: Option<u32>,
    /// The hardware of the queues that were timed.
    pub hardware: Vec<Hardware>,
    /// The time from the start of the profiler to its finish, less any that was chosen not to count.
    pub total_seconds: f64,
    /// The time during which any kernel ran, which is never more than the total.
    pub in_kernels_seconds: f64,
    /// The rows, each after the region that it is in. Kokkos's files hold no nesting.
    pub tree: Vec<Row>,
    /// What a reader of the figures should know, such as a region that was left open.
    pub notes: Vec<String>,
    /// The id that the system gave it, where the file tells.
    pub pid: Option<u32>,
    /// What the driver cost the host, if `sycl-clock profile` watched the process.
    pub host_costs: Option<HostCosts>,
    /// What an empty kernel reads, which is about how much too long each call reads that is not
    /// [exact](crate::profile::Details::exact). With several devices it is the most of any.
    pub bias_seconds: Option<f64>,
    /// The words of the command that `sycl-clock profile` ran.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    /// When it began to, in UTC, as in `2026-03-01T12:00:00Z`.
    pub date: Option<String>,
    /// Whether the process was cut short, is still running or has lost records, or its program failed.
    #[serde(default)]
    pub partial: bool,
    /// What the devices were waiting for, if `sycl-clock profile` watched the process.
    pub idle: Option<Idle>,
    /// When its first calls ran.
    #[serde(default, skip_serializing_if = "Timeline::is_empty")]
    pub timeline: Timeline,
}

/// The host's time within the driver, summed over its threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HostCosts {
    /// The time in compiling kernels just before their first launch.
    pub jit_seconds: f64,
    /// The time in allocating and freeing memory.
    pub allocation_seconds: f64,
    /// The time in waiting for queues and events.
    pub waiting_seconds: f64,
}

impl HostCosts {
    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            jit_seconds: self.jit_seconds + other.jit_seconds,
            allocation_seconds: self.allocation_seconds + other.allocation_seconds,
            waiting_seconds: self.waiting_seconds + other.waiting_seconds,
        }
    }
}

impl Process {
    /// One row for each name and kind, the longest first.
    pub fn rows(&self) -> Vec<Row> {
        tree::flatten(&self.tree)
    }

    /// Checks a process that was read from a file, and refuses figures that no profiler can have
    /// measured.
    pub(crate) fn check(&self) -> Result<(), String> {
        check_seconds("the total time", self.total_seconds)?;
        let HostCosts { jit_seconds, allocation_seconds, waiting_seconds } =
            self.host_costs.unwrap_or_default();
        for seconds in
            [jit_seconds, allocation_seconds, waiting_seconds, self.bias_seconds.unwrap_or(0.0)]
        {
            check_seconds("a cost of the host or the bias", seconds)?;
        }
        if let Some(idle) = &self.idle {
            let gaps = idle.gaps.iter().flat_map(|gap| [&gap.start_seconds, &gap.seconds]);
            idle.seconds.values().chain(gaps).try_for_each(|&it| check_seconds("idle time", it))?;
        }
        if !self.timeline.is_whole() {
            return Err("a call on the timeline has no track, no name or no submission".into());
        }
        let mut deepest = 0;
        for Row { name, kind, depth, times, sizes, .. } in &self.tree {
            check_times(name, times, [])?;
            sizes
                .iter()
                .try_for_each(|size| check_times(name, &size.times, size.histogram.times()))?;
            if *depth > deepest.min(tree::MOST_DEPTH) {
                return Err(format!("{name:?} is at depth {depth}, where no region holds it"));
            }
            deepest = depth + usize::from(*kind == Kind::Region);
        }
        if !(0.0..=self.total_seconds).contains(&self.in_kernels_seconds) {
            return Err("the time in kernels is not between 0 and the total time".into());
        }
        Ok(())
    }
}

fn check_times(
    name: &str,
    times: &Times,
    more: impl IntoIterator<Item = f64>,
) -> Result<(), String> {
    check_seconds(format_args!("the time of {name:?}"), times.total_seconds)?;
    let figures = [times.min_seconds, times.max_seconds, times.deviation_seconds];
    if figures.into_iter().flatten().chain(more).any(|it| !(0.0..=MOST_SECONDS).contains(&it)) {
        return Err(format!("the statistics of {name:?} are out of range"));
    }
    if times.untimed_calls > times.calls {
        return Err(format!("{name:?} has more untimed calls than calls"));
    }
    Ok(())
}

pub(crate) fn check_seconds(what: impl std::fmt::Display, seconds: f64) -> Result<(), String> {
    if seconds == 0.0 || (1.0 / MOST_SECONDS..=MOST_SECONDS).contains(&seconds) {
        Ok(())
    } else {
        Err(format!("{what} is {seconds:e} seconds"))
    }
}

/// The sum of the kernels' times.
pub(crate) fn kernel_seconds<'a>(rows: impl IntoIterator<Item = &'a Row>) -> f64 {
    let kernels = rows.into_iter().filter(|row| row.kind != Kind::Region);
    kernels.fold(0.0, |sum, row| sum + row.times.total_seconds)
}
