//! What is known of a kernel or a copy besides its times.

use crate::{Counters, Resources};
use serde::{Deserialize, Serialize};

/// What `sycl-clock profile` records of a row besides its times. A figure is `None` if it does not
/// apply, or if the driver does not tell it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Details {
    /// Whether the name is that of a C++ type, and not one that a person chose.
    pub demangled: bool,
    /// Whether the times are net, which is to say that an empty kernel's time has been taken off.
    pub exact: bool,
    /// The bytes that all calls of a copy or a fill moved.
    pub bytes: Option<u64>,
    /// The part of those bytes that the timed calls moved.
    pub timed_bytes: Option<u64>,
    /// The global range of a kernel's largest launch.
    pub global_range: Option<Vec<u64>>,
    /// The work-group of that launch, unless the driver chose it.
    pub local_range: Option<Vec<u64>>,
    /// Whether any launch had other ranges.
    pub ranges_vary: bool,
    /// The private memory of a kernel, which holds the variables that are not in registers.
    pub private_bytes: Option<u64>,
    /// The memory into which a kernel spills when it runs out of registers.
    pub spill_bytes: Option<u64>,
    /// Where a kernel was first submitted: `path:line` in a program that was built with `-g`, and
    /// otherwise the calling function.
    pub source: Option<String>,
    /// What a kernel takes of a core, at its largest launch.
    #[serde(flatten)]
    pub resources: Resources,
    /// The hardware's counters for one launch of a kernel, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counters: Option<Counters>,
}

impl Details {
    /// The path and the line of the [`source`](Self::source), if it is not a function.
    pub fn source_line(&self) -> Option<(&str, u32)> {
        let (path, line) = self.source.as_ref()?.rsplit_once(':')?;
        Some((path, line.parse().ok()?))
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Merges the details of more calls into these.
    pub(crate) fn add(&mut self, other: &Self) {
        let sum =
            |a: Option<u64>, b: Option<u64>| a.zip(b).map(|(a, b)| a.saturating_add(b)).or(a).or(b);
        let items =
            |of: &Self| of.global_range.iter().flatten().map(|&side| side as f64).product::<f64>();
        let differ =
            (&self.global_range, &self.local_range) != (&other.global_range, &other.local_range);
        self.ranges_vary |= other.ranges_vary || differ;
        if self.global_range.is_none() || items(other) > items(self) {
            (self.global_range, self.local_range) =
                (other.global_range.clone(), other.local_range.clone());
            self.resources = other.resources;
        }
        if self.resources == Resources::default() {
            self.resources = other.resources;
        }
        (self.demangled, self.exact) =
            (self.demangled || other.demangled, self.exact && other.exact);
        (self.bytes, self.timed_bytes) =
            (sum(self.bytes, other.bytes), sum(self.timed_bytes, other.timed_bytes));
        self.private_bytes = self.private_bytes.max(other.private_bytes);
        self.spill_bytes = self.spill_bytes.max(other.spill_bytes);
        self.source = self.source.take().or_else(|| other.source.clone());
        self.counters = self.counters.take().or_else(|| other.counters.clone());
    }
}
