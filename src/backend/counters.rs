//! What the hardware counted in one launch of a kernel, and what that says of its speed.

use super::resources::{Limiter, Resources};
use crate::Nanos;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A unit bounds a kernel from this share of its highest rate. Few kernels get much past 80%.
const BUSY: f64 = 0.5;
/// Loads are scattered if less than this share of what they fetch is used.
const SCATTERED: f64 = 0.5;
/// With less than this occupancy, more threads would hide much of the latency.
const LOW_OCCUPANCY: f64 = 0.4;
/// A kernel is bound by its launch if it takes less than this many times as long.
const LAUNCHES: f64 = 2.0;

/// The hardware's counters for one launch of a kernel. What a device does not count is missing.
/// Shares and rates of hits are from 0 to 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Counters {
    /// How long the launch took while it was counted.
    pub ns: f64,
    /// The bytes that came from the device's memory, and not from a cache.
    pub bytes_read: Option<u64>,
    /// The bytes that went to the device's memory.
    pub bytes_written: Option<u64>,
    /// The share of the bytes that loads fetched which the kernel had asked for.
    pub load_efficiency: Option<f64>,
    /// The rate of hits in each cache: `L1`, `L2` or `L3`.
    pub cache_hits: BTreeMap<String, f64>,
    /// The floating-point operations of each type: `fp16`, `fp32`, `fp64` and `matrix`. A
    /// multiply-add is two.
    pub operations: BTreeMap<String, u64>,
    /// Whether those are only upper bounds, since the device counts instructions of any kind.
    pub operations_are_bounds: bool,
    /// The share of the hardware threads that the kernel did fill, on the cores that it ran on.
    pub occupancy: Option<f64>,
    /// The share of the time for which threads waited, by what they waited for.
    pub stalls: BTreeMap<String, f64>,
    /// The share of its highest rate at which each unit worked.
    pub utilisation: BTreeMap<String, f64>,
    /// The device's highest rate in f32, at the clock that it had.
    pub peak_gflops: Option<f64>,
    /// The highest rate of its memory.
    pub peak_gigabytes_per_second: Option<f64>,
    /// What bounds the kernel.
    pub bound: Bound,
    /// One sentence that says so, at what share of which limit, and what to try first.
    pub diagnosis: String,
}

/// What keeps a kernel from being faster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Bound {
    /// The rate of the memory, or of a cache.
    Memory,
    /// The rate at which the cores compute.
    Arithmetic,
    /// No unit is busy, since the threads wait.
    #[default]
    Latency,
    /// The kernel takes little longer than its launch.
    Launch,
}

/// The names in [`Counters::utilisation`] and [`Counters::stalls`] that the diagnosis knows.
pub mod named {
    pub const MEMORY: &str = "memory";
    pub const L1: &str = "L1 cache and local memory";
    pub const L2: &str = "L2 cache";
    pub const ISSUE: &str = "instruction issue";
    pub const MATRIX: &str = "matrix units";
    pub const FP64: &str = "fp64 units";
    pub const BARRIERS: &str = "barriers";
}

impl Counters {
    /// The floating-point operations of all types, if they were counted.
    pub fn flops(&self) -> Option<u64> {
        self.operations.values().copied().reduce(u64::saturating_add)
    }

    /// The bytes that were read and written, if they were counted.
    pub fn bytes(&self) -> Option<u64> {
        Some(self.bytes_read?.saturating_add(self.bytes_written?))
    }

    /// Sets the bound and the diagnosis. `launch_ns` is what a launch costs the host.
    pub(crate) fn diagnosed(self, resources: &Resources, launch_ns: f64) -> Self {
        let busiest = self.utilisation.iter().max_by(|a, b| a.1.total_cmp(b.1));
        let (unit, share) = busiest.map_or(("", 0.0), |(unit, &share)| (&**unit, share));
        let at = format!("{:.0}% of the peak of its {unit}", 100.0 * share);
        let (bound, finding, advice) = match unit {
            named::MEMORY | named::L1 | named::L2 if share >= BUSY => {
                (Bound::Memory, format!("memory, at {at}"), self.for_memory(unit))
            }
            _ if share >= BUSY => {
                (Bound::Arithmetic, format!("arithmetic, at {at}"), for_arithmetic(unit).into())
            }
            _ if self.ns < LAUNCHES * launch_ns => (
                Bound::Launch,
                format!(
                    "launch, since it runs for {:.0}% of the {} that one takes",
                    100.0 * self.ns / launch_ns,
                    Nanos(launch_ns)
                ),
                "fuse it with its neighbours, give it more work, or record it in a graph".into(),
            ),
            _ => {
                let known = self.utilisation.contains_key(named::MEMORY);
                let doubt = if known { "" } else { " or by memory, whose peak is not known" };
                let most = if busiest.is_some() {
                    format!(", at no more than {at}")
                } else {
                    String::new()
                };
                (Bound::Latency, format!("latency{doubt}{most}"), self.for_latency(resources))
            }
        };
        Self { bound, diagnosis: format!("It is bound by {finding}; first {advice}."), ..self }
    }

    fn scattering(&self) -> Option<String> {
        let used = self.load_efficiency.filter(|&used| used > 0.0 && used < SCATTERED)?;
        Some(format!(
            "have neighbouring work-items read neighbouring addresses, since it uses only {:.0}% of the bytes that it loads",
            100.0 * used
        ))
    }

    fn for_memory(&self, unit: &str) -> String {
        self.scattering().unwrap_or_else(|| match unit {
            named::MEMORY => "move fewer bytes, by fusing kernels or with narrower types".into(),
            named::L2 => "share what a work-group reads through local memory".into(),
            _ => "have each work-item compute a tile of results, so that it reuses in registers what it loads".into(),
        })
    }

    fn for_latency(&self, resources: &Resources) -> String {
        let stall = self.stalls.iter().max_by(|a, b| a.1.total_cmp(b.1)).map(|stall| &**stall.0);
        if let Some(filled) = self.occupancy.filter(|&filled| filled < LOW_OCCUPANCY) {
            let is_full = resources.occupancy.is_some_and(|allowed| filled > allowed / 2.0);
            let how = match resources.limited_by.filter(|_| is_full) {
                Some(Limiter::Registers) => "with fewer registers",
                Some(Limiter::LocalMemory) => "with less local memory",
                Some(Limiter::Barriers | Limiter::WorkGroupSize) => "with larger work-groups",
                None if resources.occupancy.is_some() => "with more work-items",
                None => "with more work-items, or fewer registers and less local memory",
            };
            return format!("raise its occupancy of {:.0}% {how}", 100.0 * filled);
        }
        self.scattering().unwrap_or_else(|| match stall {
            Some(named::BARRIERS) => "use fewer barriers, or smaller work-groups".into(),
            Some(named::MEMORY) => "have each work-item compute several results, so that its loads overlap and are reused".into(),
            Some(stall) => {
                format!("give each work-item independent work to do while it waits for {stall}")
            }
            None => "give each work-item independent work to do while it waits".into(),
        })
    }
}

fn for_arithmetic(unit: &str) -> &'static str {
    match unit {
        named::MATRIX => "try a narrower type, since little else is left to gain",
        named::FP64 => "see where f32 will do",
        _ => "do fewer instructions, with a narrower type or with the matrix units",
    }
}

#[cfg(test)]
mod tests {
    use super::{named::*, *};

    #[test]
    fn each_kind_of_kernel_gets_its_bound_and_its_advice() {
        let held = Resources {
            occupancy: Some(0.06),
            limited_by: Some(Limiter::LocalMemory),
            ..Resources::default()
        };
        let cases = [
            (
                1e6,
                [0.9, 0.2, 0.1],
                1.0,
                0.8,
                Bound::Memory,
                "90% of the peak of its memory; first move fewer",
            ),
            (1e6, [0.8, 0.2, 0.1], 0.125, 0.8, Bound::Memory, "uses only 12% of the bytes"),
            (1e6, [0.1, 0.95, 0.6], 1.0, 0.8, Bound::Memory, "reuses in registers"),
            (
                1e6,
                [0.1, 0.5, 0.85],
                1.0,
                0.2,
                Bound::Arithmetic,
                "85% of the peak of its instruction issue",
            ),
            (
                1e6,
                [0.2, 0.1, 0.1],
                1.0,
                0.06,
                Bound::Latency,
                "occupancy of 6% with less local memory",
            ),
            (
                1e6,
                [0.2, 0.1, 0.1],
                1.0,
                0.02,
                Bound::Latency,
                "occupancy of 2% with more work-items",
            ),
            (1e6, [0.2, 0.1, 0.1], 1.0, 0.9, Bound::Latency, "fewer barriers"),
            (4e3, [0.0, 0.0, 0.0], 1.0, 0.02, Bound::Launch, "133% of the 3.000 µs"),
        ];
        for (ns, shares, used, filled, bound, words) in cases {
            let counters = Counters {
                ns,
                utilisation: [MEMORY, L1, ISSUE]
                    .map(String::from)
                    .into_iter()
                    .zip(shares)
                    .collect(),
                stalls: [(BARRIERS.into(), 0.6), (MEMORY.into(), 0.3)].into(),
                load_efficiency: Some(used),
                occupancy: Some(filled),
                ..Counters::default()
            };
            let found = counters.diagnosed(&held, 3e3);
            assert!(found.bound == bound && found.diagnosis.contains(words), "{}", found.diagnosis);
        }
    }
}
