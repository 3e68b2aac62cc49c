//! What a command is called.

use super::record::{Action, Place, Work};
use crate::base::demangle::demangle;
use regex::Regex;
use std::sync::LazyLock;

/// A kernel, as the observer announced it.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    pub is_demangled: bool,
    /// Whether it is one of those that this crate's timers run for their own ends.
    pub is_instrument: bool,
    pub private_bytes: Option<u64>,
    pub spill_bytes: Option<u64>,
}

impl Kernel {
    pub fn new(record: super::record::Kernel, symbol: &str) -> Self {
        static INSTRUMENT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r"^sycl_clock(_|::instruments::)(empty|empty_kernel|gate|pace|flush|probe)\b",
            )
            .expect("it is valid")
        });
        let readable = readable(symbol);
        let (is_demangled, name) = (readable.is_some(), readable.unwrap_or_else(|| symbol.into()));
        Self {
            is_instrument: INSTRUMENT.is_match(&name),
            name,
            is_demangled,
            private_bytes: record.private_bytes.try_into().ok(),
            spill_bytes: record.spill_bytes.try_into().ok(),
        }
    }
}

/// Gives the C++ name behind a kernel's symbol, as its author wrote it.
pub fn readable(symbol: &str) -> Option<String> {
    // SYCL launches a kernel whose range it has rounded up under one of these two other names.
    static WRAPPER: LazyLock<Regex> = LazyLock::new(|| {
        let rounded = r"RoundedRangeKernel\w*<sycl::_V1::\w+<\d(?:, \w+)?>, \d, ";
        Regex::new(&format!(r"^sycl::_V1::detail::(?:__pf_kernel_wrapper<|{rounded})(.*?) ?>$"))
            .expect("it is valid")
    });
    // A CUDA kernel is a function, and under CUDA SYCL has a second one for a range with an offset.
    let name = demangle(symbol.strip_suffix("_with_offset").unwrap_or(symbol))?;
    Some(WRAPPER.replace(name.strip_prefix("void ").unwrap_or(&name), "$1").into_owned())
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
