//! The result of measuring one closure.

use super::{CallTimes, Command, breakdown::HostCores};
use crate::{
    Conditions, Hardware, Nanos, Warning,
    backend::health::Limits,
    base::{text::plain_text, units::significant},
};
use serde::{Deserialize, Serialize};
use std::fmt;

/// How a [`Measurement`] was taken.
///
/// A *gate* is a kernel that holds the queue while the host submits calls behind it, so that the
/// device then runs them without gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// A batch of calls was queued behind a gate, and ran back to back between two markers.
    GatedBatch,
    /// Calls were queued behind a gate, and each was timed by its commands' own timestamps.
    GatedEvents,
    /// The closure could not be gated, so the time includes the host's share.
    Ungated,
    /// A batch of calls ran between two readings of the host's clock.
    HostClock,
    /// The device does not see the host open a gate, so the calls were queued behind a kernel of
    /// fixed length. They were timed as behind a gate and the time is as true, but it takes longer.
    Delayed,
    /// No gate could hold all of a call, as when it is very long or uses other queues. So its time
    /// was put together from its commands' records and the cost of their launches.
    Recorded,
}

/// Why sampling ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// The result was as precise as asked.
    Precision,
    /// The time was used up.
    Budget,
    /// As many samples were taken as were asked for.
    Samples,
}

/// The state of the device's caches at the start of each call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cache {
    /// The caches are as the previous call left them.
    #[default]
    Warm,
    /// The caches have been flushed.
    Cold,
}

/// What [`Bench`](crate::Bench) found. Times are for one call of the closure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Measurement {
    /// The measured device time: the median of the samples.
    pub median_ns: f64,
    /// The *floor*, which is what the same method reads for the call if its kernels are empty.
    /// Where commands cannot be seen, it is that of one kernel.
    pub floor_ns: f64,
    /// The *net time*, which is the measured time less the floor: the time for which the device was
    /// busy with the call's commands. It is never negative.
    pub net_ns: f64,
    /// A 95% confidence interval for the median.
    pub interval_ns: [f64; 2],
    /// The samples' median absolute deviation, scaled to match a standard deviation.
    pub spread_ns: f64,
    /// The step in which a sample moves: the clock's tick, shared among the calls of a batch.
    pub resolution_ns: f64,
    /// The median wall time of one call and the wait for it, on an idle queue.
    pub host_ns: f64,
    /// The host's time inside the closure.
    pub submit_ns: f64,
    /// The number of samples. Each is the time of one call, as found from one batch of calls.
    pub samples: usize,
    /// The number of calls in the last sample's batch.
    pub batch: u32,
    /// The samples, in the order taken.
    pub samples_ns: Vec<f64>,
    /// The samples' net times, where they vary apart from the floor, as those of a closure that
    /// waits do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) net_samples_ns: Vec<f64>,
    /// The host time of the first call, which compiles the kernel and is not sampled.
    pub first_call_ns: f64,
    /// How long the whole measurement took, with all compilation.
    pub wall_ns: f64,
    /// How the samples were taken.
    pub method: Method,
    /// Why sampling ended.
    pub stop: Stop,
    /// Whether the caches were warm or cold.
    pub cache: Cache,
    /// The floating-point operations of one call, if declared.
    pub flops: Option<u64>,
    /// The bytes that one call moves, if declared.
    pub bytes: Option<u64>,
    /// The elements that one call handles, if declared.
    pub elements: Option<u64>,
    /// The reasons not to trust this measurement.
    pub warnings: Vec<Warning>,
    /// The hardware that it was taken on.
    pub hardware: Hardware,
    /// The mean and the extremes of single calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calls: Option<CallTimes>,
    /// What one call submits. It is empty where that cannot be seen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<Command>,
    /// What could not be seen of the commands or their counters, and why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unseen: Option<String>,
    /// Whether the device was kept under load, by [`Bench::sustained`](crate::Bench::sustained).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sustained: bool,
    /// The device's clock and power, where its driver tells them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conditions: Option<Conditions>,
    /// How many of the machine's cores other processes kept busy meanwhile, where Linux tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub busy_cores: Option<f64>,
    /// It is there if the work ran on the host's cores.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) host_cores: Option<HostCores>,
    /// What declared work is held against.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) limits: Option<Limits>,
}

impl Measurement {
    /// The rate in GFLOP/s. Like the other rates it uses the measured time and not the net time,
    /// since a launch is never free.
    pub fn gflops(&self) -> Option<f64> {
        self.per_ns(self.flops)
    }

    /// The rate in GB/s, where a GB is 10⁹ bytes.
    pub fn gigabytes_per_second(&self) -> Option<f64> {
        self.per_ns(self.bytes)
    }

    /// The rate in elements a second.
    pub fn elements_per_second(&self) -> Option<f64> {
        self.per_ns(self.elements).map(|rate| rate * 1e9)
    }

    /// The declared rates, such as `41.20 GFLOP/s, 3.100 GB/s`.
    pub fn rates(&self) -> String {
        let elements = self.elements_per_second().map(|rate| rate / 1e6);
        let rates = [
            (self.gflops(), "GFLOP/s"),
            (self.gigabytes_per_second(), "GB/s"),
            (elements, "M elements/s"),
        ];
        let texts = rates
            .iter()
            .filter_map(|(rate, unit)| Some(format!("{} {unit}", significant((*rate)?))));
        texts.collect::<Vec<_>>().join(", ")
    }

    fn has_several_commands(&self) -> bool {
        self.commands.iter().map(|command| command.count).sum::<u32>() > 1
    }

    fn per_ns(&self, work: Option<u64>) -> Option<f64> {
        let timed = self.median_ns > 0.0 && !self.warnings.contains(&Warning::NoWork);
        work.filter(|_| timed).map(|work| work as f64 / self.median_ns)
    }
}

impl fmt::Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [median, net, floor, host, spread, low, high] = [
            self.median_ns,
            self.net_ns,
            self.floor_ns,
            self.host_ns,
            self.spread_ns,
            self.interval_ns[0],
            self.interval_ns[1],
        ]
        .map(Nanos);
        write!(f, "{median} measured, {net} net of a {floor} floor, {host} on the host")?;
        match self.rates().as_str() {
            "" => {}
            rates => write!(f, "; {rates}")?,
        }
        write!(f, "\n  95% in {low} to {high}, spread {spread}, {} samples, ", self.samples)?;
        let ending = format!("{:?} cache, stopped on {:?}", self.cache, self.stop);
        f.write_str(&ending.to_lowercase())?;
        if let Some(CallTimes { mean_ns, min_ns, p99_ns, max_ns, .. }) = self.calls {
            let [mean, min, p99, max] = [mean_ns, min_ns, p99_ns, max_ns].map(Nanos);
            write!(f, "\n  calls: mean {mean}, least {min}, 99% within {p99}, most {max}")?;
        }
        if let Some(conditions) = &self.conditions {
            write!(f, "\n  {conditions}")?;
        }
        for Command { name, count, share, .. } in
            self.commands.iter().filter(|_| self.has_several_commands())
        {
            let share = share.map(|share| format!("{:.0}% in ", 100.0 * share)).unwrap_or_default();
            write!(f, "\n  {share}{count} of {}", plain_text(name))?;
        }
        for Command { name, counters, .. } in &self.commands {
            counters
                .iter()
                .try_for_each(|it| write!(f, "\n  {}: {}", plain_text(name), it.diagnosis))?;
        }
        self.unseen.iter().try_for_each(|why| write!(f, "\n  note: {}", plain_text(why)))?;
        self.warnings.iter().try_for_each(|warning| write!(f, "\n  warning: {warning}"))
    }
}
