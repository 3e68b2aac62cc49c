//! What a command is called.

use super::record::{Action, Place, Work};
use crate::{
    backend::{records::Kind, resources::Resources},
    base::demangle::demangle,
};
use std::sync::Arc;

/// A kernel, as the observer announced it.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: Arc<str>,
    pub is_demangled: bool,
    /// It tells those that this crate's timers run for their own ends.
    pub kind: Kind,
    pub private_bytes: Option<u64>,
    pub spill_bytes: Option<u64>,
    /// It lacks the occupancy, which depends on the launch.
    pub resources: Resources,
}

impl Kernel {
    pub fn new(record: super::record::Kernel, symbol: &str) -> Self {
        let readable = readable(symbol);
        let (is_demangled, name) = (readable.is_some(), readable.unwrap_or_else(|| symbol.into()));
        let own = ["sycl_clock::instruments::", "sycl_clock_"].map(|it| name.strip_prefix(it));
        let word = own[0].or(own[1]).and_then(|rest| rest.split(['(', '<']).next());
        Self {
            kind: match word {
                Some("empty" | "empty_kernel") => Kind::Empty,
                Some("pace") => Kind::Pace,
                Some("gate" | "flush" | "probe") => Kind::OtherInstrument,
                _ => Kind::Kernel,
            },
            name: name.into(),
            is_demangled,
            private_bytes: record.private_bytes.try_into().ok(),
            spill_bytes: record.spill_bytes.try_into().ok(),
            resources: Resources {
                simd_width: record.simd_width.try_into().ok(),
                registers: record.registers.try_into().ok(),
                local_bytes: record.local_bytes.try_into().ok(),
                ..Resources::default()
            },
        }
    }
}

/// Gives the C++ name behind a kernel's symbol, as its author wrote it.
pub fn readable(symbol: &str) -> Option<String> {
    // A CUDA kernel is a function, and under CUDA SYCL has a second one for a range with an offset.
    let name = demangle(symbol.strip_suffix("_with_offset").unwrap_or(symbol))?;
    let name = name.strip_prefix("void ").unwrap_or(&name);
    Some(wrapped_in(name).unwrap_or(name).into())
}

/// SYCL launches a kernel whose range it has rounded up under one of two other names.
fn wrapped_in(name: &str) -> Option<&str> {
    let inner = name.strip_prefix("sycl::_V1::detail::")?.strip_suffix('>')?.trim_end();
    // The second one's parameters begin with the type of an item and its dimensions.
    let rounded = || inner.strip_prefix("RoundedRangeKernel")?.split_once(">, ")?.1.get(3..);
    inner.strip_prefix("__pf_kernel_wrapper<").or_else(rounded)
}

impl Work {
    /// Whether it runs kernels.
    pub fn is_launch(&self) -> bool {
        matches!(self.action, Action::Kernel | Action::Graph | Action::Native)
    }

    /// The name of a command that has none of its own, such as `[copy from host to device]`.
    pub fn description(&self) -> String {
        let action = format!("{:?}", self.action).to_lowercase();
        let place = |word, place| match place {
            Place::Unknown => String::new(),
            _ => format!(" {word} {place:?}").to_lowercase(),
        };
        format!("[{action}{}{}]", place("from", self.from), place("to", self.to))
    }

    /// A launch's global range and its work-group, in SYCL's order, where they are known.
    pub fn ranges(&self) -> [Option<Vec<u64>>; 2] {
        let used = self.global.iter().rposition(|&side| side > 1).map_or(1, |last| last + 1);
        let dimensions = if self.dimensions == 0 { used } else { self.dimensions.into() };
        [self.global, self.local.map(u64::from)]
            .map(|sides| (sides[0] > 0).then(|| sides.into_iter().take(dimensions).rev().collect()))
    }
}
