//! The profile of one process or many, and the figures that follow from it.

use super::{
    idle::Idle,
    process::{HostCosts, Process, kernel_seconds},
    row::Row,
    times::{Kind, percent},
    tree::{Tree, flatten},
};
use crate::Error;
use serde::Serialize;
use std::collections::{HashMap, HashSet};

/// The profile of one process, or of many that were merged. It prints as the report.
///
/// ```no_run
/// # use sycl_clock::profile::Profile;
/// let profile = Profile::load(["rank0.profile.json", "node7-4242.dat"])?;
/// let summary = profile.summary();
/// for row in profile.rows() {
///     println!("{}: {:.1} %", row.name, summary.percent_of_program(&row));
/// }
/// # sycl_clock::Result::Ok(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub(crate) processes: Vec<Process>,
}

/// The totals of a [`Profile`]. Each time is a sum over its processes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The time from the start of the profiler to its finish.
    pub total_seconds: f64,
    /// The time during which any kernel ran.
    pub in_kernels_seconds: f64,
    /// The time during which no kernel ran, which is never negative.
    pub outside_kernels_seconds: f64,
    /// The share of the total that is in kernels.
    pub percent_in_kernels: f64,
    /// The sum of the kernels' rows, which is more than the time in kernels if queues overlap.
    pub summed_kernel_seconds: f64,
    /// The calls of all kernels. Copies count too, but for those in [`copy_calls`](Self::copy_calls).
    pub kernel_calls: u64,
    /// The copies, fills and mappings of the processes that `sycl-clock profile` watched.
    pub copy_calls: u64,
    /// Their part of the [summed time](Self::summed_kernel_seconds).
    pub copy_seconds: f64,
    /// What the driver cost the host, in the processes that `sycl-clock profile` watched.
    pub host_costs: Option<HostCosts>,
}

impl Summary {
    /// A row's share of the summed kernel time, or 0 if there is none.
    pub fn percent_of_kernels(&self, row: &Row) -> f64 {
        percent(row.times.total_seconds, self.summed_kernel_seconds)
    }

    /// A row's share of the total time.
    pub fn percent_of_program(&self, row: &Row) -> f64 {
        percent(row.times.total_seconds, self.total_seconds)
    }
}

/// How one time differs between processes. A process that lacks the row counts with 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Spread {
    /// The shortest time of any process.
    pub min_seconds: f64,
    /// The mean time over all processes.
    pub mean_seconds: f64,
    /// The longest time of any process.
    pub max_seconds: f64,
    /// The percentage by which the longest time is above the mean.
    pub percent: f64,
    /// The index in [`Profile::processes`] of the process with the longest time.
    pub slowest: usize,
}

impl Spread {
    /// Computes the spread over a number of `processes`. `times` holds the index and the time of
    /// each one that has a time.
    fn of(times: &[(usize, f64)], processes: usize) -> Self {
        let seconds = || times.iter().map(|time| time.1);
        let (slowest, max_seconds) =
            times.iter().copied().reduce(|a, b| if b.1 > a.1 { b } else { a }).unwrap_or_default();
        let least = if times.len() < processes { 0.0 } else { max_seconds };
        let mean_seconds = (seconds().sum::<f64>() / processes as f64).min(max_seconds);
        Self {
            min_seconds: seconds().fold(least, f64::min),
            mean_seconds,
            max_seconds,
            percent: percent(max_seconds - mean_seconds, mean_seconds),
            slowest,
        }
    }
}

/// How unevenly the processes of a [`Profile`] were loaded.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Imbalance {
    /// The spread of the total time.
    pub total: Spread,
    /// The spread of the time in kernels.
    pub in_kernels: Spread,
    /// Each of [`Profile::rows`] with the spread of its time, in the same order.
    pub rows: Vec<(Row, Spread)>,
}

/// A row of a profile's tree, with the times that follow from the rows within it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Branch {
    /// The row. Its total time is *inclusive*: a region's covers the regions within it.
    pub row: Row,
    /// A region's time less that of the regions within it, or all of a kernel's. Kernels are not
    /// taken off a region, since they can run while the host goes on, or after it has ended.
    pub own_seconds: f64,
    /// The sum of the times of all kernels within a region, or a kernel's own.
    pub device_seconds: f64,
}

/// Makes a profile of processes that were measured elsewhere. Figures that no profiler can have
/// measured are an error.
impl TryFrom<Vec<Process>> for Profile {
    type Error = Error;

    fn try_from(mut processes: Vec<Process>) -> Result<Self, Error> {
        for process in &mut processes {
            process.check().map_err(Error::invalid)?;
            let mut tree = Tree::default();
            tree.add(&process.tree);
            process.tree = tree.rows();
        }
        Ok(Self { processes })
    }
}

impl Profile {
    /// Gives the rows of [`tree`](Self::tree), each with its own time and its kernels' time.
    pub fn branches(&self) -> Vec<Branch> {
        let (mut branches, mut path) = (Vec::<Branch>::new(), Vec::<usize>::new());
        for row in self.tree() {
            path.truncate(row.depth);
            let seconds = row.times.total_seconds;
            let device_seconds = if row.kind == Kind::Region { 0.0 } else { seconds };
            path.iter().for_each(|&region| branches[region].device_seconds += device_seconds);
            if let Some(&parent) = path.last() {
                // A region that was closed after the one around it can be the longer of the two.
                let own = &mut branches[parent].own_seconds;
                *own = (*own - (seconds - device_seconds)).max(0.0);
            }
            path.push(branches.len());
            branches.push(Branch { row, own_seconds: seconds, device_seconds });
        }
        branches
    }

    /// Adds the processes of another profile.
    pub fn merge(&mut self, other: Self) {
        self.processes.extend(other.processes);
    }

    /// The processes that were merged into this profile.
    pub fn processes(&self) -> &[Process] {
        &self.processes
    }

    /// One row for each name and kind, summed over the processes, the longest first.
    pub fn rows(&self) -> Vec<Row> {
        flatten(self.all_rows())
    }

    /// One row for each path through the regions, summed over the processes. Each follows the
    /// region that it is in.
    pub fn tree(&self) -> Vec<Row> {
        let mut tree = Tree::default();
        tree.add(self.all_rows());
        tree.rows()
    }

    /// Computes the totals over all processes.
    pub fn summary(&self) -> Summary {
        let sum = |of: fn(&Process) -> f64| self.processes.iter().map(of).fold(0.0, |a, b| a + b);
        let total_seconds = sum(|process| process.total_seconds);
        let in_kernels_seconds = sum(|process| process.in_kernels_seconds);
        let kernels = self.all_rows().filter(|row| row.kind != Kind::Region);
        let watched = self.processes.iter().filter(|process| process.host_costs.is_some());
        let copies = watched.flat_map(|process| &process.tree).filter(|row| row.kind == Kind::Copy);
        let copy_calls = copies.clone().map(|row| row.times.calls).fold(0, u64::saturating_add);
        Summary {
            copy_calls,
            copy_seconds: kernel_seconds(copies),
            total_seconds,
            in_kernels_seconds,
            outside_kernels_seconds: total_seconds - in_kernels_seconds,
            percent_in_kernels: percent(in_kernels_seconds, total_seconds),
            summed_kernel_seconds: kernel_seconds(self.all_rows()),
            host_costs: self
                .processes
                .iter()
                .filter_map(|process| process.host_costs)
                .reduce(HostCosts::plus),
            kernel_calls: kernels.map(|row| row.times.calls).fold(0, u64::saturating_add)
                - copy_calls,
        }
    }

    /// What an empty kernel reads. With several devices it is the most of any.
    pub fn bias_seconds(&self) -> Option<f64> {
        self.processes.iter().filter_map(|process| process.bias_seconds).reduce(f64::max)
    }

    /// What the devices were waiting for, in the processes that `sycl-clock profile` watched.
    pub fn idle(&self) -> Option<Idle> {
        self.processes.iter().filter_map(|process| process.idle.clone()).reduce(Idle::plus)
    }

    /// How the processes differ, if there are two or more.
    pub fn imbalance(&self) -> Option<Imbalance> {
        let count = Some(self.processes.len()).filter(|&count| count > 1)?;
        let mut times: HashMap<_, Vec<_>> = HashMap::new();
        for (index, process) in self.processes.iter().enumerate() {
            for row in process.rows() {
                let of_row = times.entry((row.name, row.kind)).or_default();
                of_row.push((index, row.times.total_seconds));
            }
        }
        let of_row = |row: Row| {
            let times = times.remove(&(row.name.clone(), row.kind)).unwrap_or_default();
            (row, Spread::of(&times, count))
        };
        let of_all = |of: fn(&Process) -> f64| {
            Spread::of(&self.processes.iter().map(of).enumerate().collect::<Vec<_>>(), count)
        };
        Some(Imbalance {
            total: of_all(|process| process.total_seconds),
            in_kernels: of_all(|process| process.in_kernels_seconds),
            rows: self.rows().into_iter().map(of_row).collect(),
        })
    }

    /// What a reader of the figures should know. With several processes, each note names its own.
    pub fn notes(&self) -> Vec<String> {
        if let [process] = &self.processes[..] {
            return process.notes.clone();
        }
        let mut seen = HashSet::new();
        let repeated = self.processes.iter().filter(|process| !seen.insert(&process.name));
        let note = |name| format!("{name}: this name comes up again, and is counted each time");
        let mut notes: Vec<_> = repeated.map(|process| note(&process.name)).collect();
        for process in &self.processes {
            notes.extend(process.notes.iter().map(|note| format!("{}: {note}", process.name)));
        }
        notes
    }

    fn all_rows(&self) -> impl Iterator<Item = &Row> {
        self.processes.iter().flat_map(|process| &process.tree)
    }
}
