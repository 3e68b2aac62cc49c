//! The options that choose benchmarks, their device and the effort of measuring them.

use super::{
    axis::{self, Axis},
    flags,
    values::{duration, pattern, zipped_names},
};
use clap::Args;
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::time::Duration;
use sycl_clock::{
    Bench, Cache,
    sycl::{Queue, Selector},
};

/// Which benchmarks of a file run, and how.
#[derive(Args)]
pub struct Benchmarks {
    /// Values to sweep, such as n=1024,4096 or n=[8:64:8] or n[pow2]=[10:20]; several parameters
    /// give every combination
    #[arg(short, long = "param", value_name = "NAME=VALUES", value_parser = axis::parse)]
    pub params: Vec<Axis>,
    /// Make these parameters change together, and not take every combination
    #[arg(long = "zip", value_name = "NAME,NAME", value_parser = zipped_names)]
    pub zipped: Vec<::std::vec::Vec<String>>,
    /// Only the benchmarks whose name this regular expression matches
    #[arg(long, value_name = "REGEX", value_parser = pattern)]
    pub filter: Option<Regex>,
    /// Leave out the benchmarks whose name this regular expression matches
    #[arg(long, value_name = "REGEX", value_parser = pattern)]
    pub exclude: Option<Regex>,
    #[command(flatten)]
    pub choice: DeviceChoice,
    #[command(flatten)]
    pub effort: Effort,
    /// Stop a benchmark that takes longer [default: 60s, plus four times any --budget]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,
    #[command(flatten)]
    pub flags: flags::Flags,
}

impl Benchmarks {
    pub fn selects(&self, name: &str) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter.is_match(name))
            && !self.exclude.as_ref().is_some_and(|exclude| exclude.is_match(name))
    }
}

#[derive(Args)]
pub struct DeviceChoice {
    /// A number from the list of devices, gpu, cpu, or part of a name
    #[arg(short, long)]
    pub device: Option<String>,
}

impl DeviceChoice {
    pub fn selector(&self) -> Selector {
        self.device.as_deref().and_then(|text| text.parse().ok()).unwrap_or_default()
    }

    pub fn queue(&self) -> sycl_clock::Result<Queue> {
        Queue::new(&self.selector().select()?)
    }
}

#[derive(Args, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Effort {
    /// The most time to sample each benchmark for, such as 1s [default: 400ms]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub budget: Option<Duration>,
    /// Stop at a precision of 2% or after 35ms, not 0.5% or 400ms
    #[arg(long)]
    pub quick: bool,
    /// Flush the device's caches before each call
    #[arg(long)]
    pub cold: bool,
    /// Load the device until its speed has settled, which takes 4s or more
    #[arg(long, conflicts_with = "quick")]
    pub sustained: bool,
    /// Take exactly so many samples, whatever their precision
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=50_000))]
    pub samples: Option<u16>,
    /// Only `run` has this option.
    #[arg(skip)]
    pub reads_counters: bool,
    /// Whether it goes on for enough calls to show the rare slow ones, within the budget.
    #[arg(skip)]
    pub is_long: bool,
}

impl Effort {
    pub fn bench(&self) -> Bench {
        let preset = match (self.quick, self.sustained) {
            (true, _) => Bench::quick(),
            (_, true) => Bench::sustained(),
            _ => Bench::new(),
        };
        let bench = preset.counters(self.reads_counters).cache(if self.cold {
            Cache::Cold
        } else {
            Cache::Warm
        });
        let bench = self.samples.into_iter().map(usize::from).fold(bench, Bench::samples);
        self.budget.into_iter().fold(bench, if self.is_long { Bench::long } else { Bench::budget })
    }
}
