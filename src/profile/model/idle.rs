//! What the devices were waiting for while none of them was busy.

use derive_more::Display;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A profile lists so many of its longest gaps.
pub const MOST_GAPS: usize = 5;

/// A reason for which the devices were idle.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// The driver was compiling or loading kernels.
    #[display("JIT compilation")]
    Jit,
    /// The driver was allocating or freeing memory.
    #[display("allocation")]
    Allocation,
    /// The host was in the driver's call for a copy or a fill.
    #[display("copies")]
    Copies,
    /// The host was in the driver's call for a launch, or a command was on its way to the device.
    #[display("launches")]
    Launches,
    /// The host had yet to return from a wait, although the device had finished.
    #[display("waits")]
    Waits,
    /// The host was outside the driver, in the program or in a library such as SYCL's runtime.
    #[display("the program's own code")]
    Program,
    /// The process had yet to give the driver work, or had given it the last.
    #[display("start-up and exit")]
    StartAndExit,
    /// A command without a time may have been running, or a submitted one was slow to start.
    #[display("unexplained")]
    Unexplained,
}

/// The idle time of a process, or of several.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Idle {
    /// The time that each cause took. Together they are the time outside kernels.
    pub seconds: BTreeMap<Cause, f64>,
    /// The longest gaps, the longest first.
    pub gaps: Vec<Gap>,
    /// How often a thread waited for the device after it had submitted something.
    pub waits: u64,
    /// How often memory was allocated or freed after the first launch.
    pub allocations: u64,
}

/// A stretch of idle time between two commands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gap {
    /// When it began, counted from the start of the profile.
    pub start_seconds: f64,
    /// How long it lasted.
    pub seconds: f64,
    /// The name of the command that had ended.
    pub before: String,
    /// The name of the command that began next.
    pub after: String,
    /// The cause that took the most of it.
    pub cause: Cause,
}

impl Idle {
    pub(crate) fn plus(mut self, other: Self) -> Self {
        for (cause, seconds) in other.seconds {
            *self.seconds.entry(cause).or_default() += seconds;
        }
        self.gaps.extend(other.gaps);
        self.gaps.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        self.gaps.truncate(MOST_GAPS);
        self.waits = self.waits.saturating_add(other.waits);
        self.allocations = self.allocations.saturating_add(other.allocations);
        self
    }
}
