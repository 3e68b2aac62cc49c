//! A run of a whole program as a sample, so that programs can race and be compared as closures are.

use super::{Cache, Command, Measurement, Method, Stop};
use crate::Hardware;

/// Gives the figures of one run of a program, from the name, the calls and the nanoseconds of each of
/// its chosen kernels.
pub fn of_program(kernels: &[(&str, u64, f64)], wall_ns: f64, hardware: Hardware) -> Measurement {
    let ns = kernels.iter().map(|kernel| kernel.2).sum();
    let command = |&(name, calls, own_ns): &(&str, u64, f64)| Command {
        name: name.into(),
        count: calls.try_into().unwrap_or(u32::MAX),
        share: (ns > 0.0).then(|| own_ns / ns),
        on_other_queue: false,
        spill_bytes: 0,
        private_bytes: 0,
        resources: Default::default(),
        counters: None,
    };
    Measurement {
        median_ns: ns,
        floor_ns: 0.0,
        net_ns: ns,
        interval_ns: [ns; 2],
        spread_ns: 0.0,
        resolution_ns: 0.0,
        host_ns: wall_ns,
        submit_ns: 0.0,
        samples: 1,
        batch: 1,
        samples_ns: vec![ns],
        net_samples_ns: Vec::new(),
        first_call_ns: wall_ns,
        wall_ns,
        method: Method::Recorded,
        stop: Stop::Samples,
        cache: Cache::Warm,
        flops: None,
        bytes: None,
        elements: None,
        warnings: Vec::new(),
        hardware,
        calls: None,
        commands: kernels.iter().map(command).collect(),
        unseen: None,
        sustained: false,
        conditions: None,
        busy_cores: None,
        host_cores: None,
        limits: None,
    }
}
