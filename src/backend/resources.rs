//! What a kernel takes of a GPU's core, and the occupancy that this allows.
//!
//! A *core* is an Xe-core or a streaming multiprocessor. A *thread* of it runs one sub-group.

use derive_more::Display;
use serde::{Deserialize, Serialize};

/// What a kernel takes of a core. A figure is `None` where the driver does not tell it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Resources {
    /// The work-items that one hardware thread runs.
    pub simd_width: Option<u32>,
    /// The registers of a work-item on an NVIDIA GPU, and of a hardware thread on an Intel GPU.
    pub registers: Option<u32>,
    /// The local memory of a work-group, which CUDA calls shared memory.
    pub local_bytes: Option<u64>,
    /// The share of a core's hardware threads that the kernel can fill, from 0 to 1.
    pub occupancy: Option<f64>,
    /// What keeps the occupancy below 1.
    pub limited_by: Option<Limiter>,
}

/// What keeps more work-groups of a kernel off a core.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limiter {
    /// The core's registers are used up.
    #[display("registers")]
    Registers,
    /// Its local memory is.
    #[display("local memory")]
    LocalMemory,
    /// Its barriers are.
    #[display("barriers")]
    Barriers,
    /// The work-groups are too small, or their size leaves threads over.
    #[display("work-group size")]
    WorkGroupSize,
}

/// How many work-groups of a kernel each of a core's resources has room for.
#[allow(missing_docs, reason = "it is no part of the API")]
pub struct Room {
    /// The core's threads, those of them that its registers suffice for, and a work-group's.
    pub threads: u64,
    pub threads_with_registers: u64,
    pub threads_of_group: u64,
    /// The core's local memory, and what a work-group is given of it.
    pub local_bytes: u64,
    pub local_bytes_of_group: u64,
    /// The most work-groups of any kernel, and of this one if it has a barrier.
    pub groups: u64,
    pub groups_with_barriers: Option<u64>,
}

impl Room {
    /// Gives the occupancy, and what limits it.
    pub fn occupancy(&self) -> (f64, Option<Limiter>) {
        let of_group = self.threads_of_group.max(1);
        let limits = [
            (Some(self.groups.min(self.threads / of_group)), Limiter::WorkGroupSize),
            (Some(self.threads_with_registers / of_group), Limiter::Registers),
            (self.local_bytes.checked_div(self.local_bytes_of_group), Limiter::LocalMemory),
            (self.groups_with_barriers, Limiter::Barriers),
        ];
        let limits = limits.into_iter().filter_map(|(groups, limiter)| Some((groups?, limiter)));
        let (groups, limiter) =
            limits.min_by_key(|limit| limit.0).unwrap_or((0, Limiter::WorkGroupSize));
        let filled = groups * of_group;
        (filled as f64 / self.threads.max(1) as f64, (filled < self.threads).then_some(limiter))
    }
}
