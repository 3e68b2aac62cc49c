//! Times a whole batch between two marks, and divides by the number of its calls.

use super::{Overheads, Reading, Stretch, Technique};
use crate::Method;

/// The technique for a queue where only marks can be trusted. With 64 calls and 32 empty kernels, a
/// batch stays far below the 1,000 launches that a driver queues without blocking, and CUDA's tick
/// of 500 ns shrinks to 8 ns a call.
pub const GATED_BATCH: Technique = Technique {
    method: Method::GatedBatch,
    largest_batch: 64,
    floor_kernels: 32,
    marks_each_call: false,
    has_queue: true,
    read,
};

/// The technique for the host. A call there can take under a nanosecond, so it takes many to dwarf
/// a read of the clock.
pub const HOST_CLOCK: Technique = Technique {
    method: Method::HostClock,
    largest_batch: 1_000_000,
    floor_kernels: 4096,
    has_queue: false,
    ..GATED_BATCH
};

fn read(overheads: &Overheads, work: &Stretch, calls: u32, launches: u32) -> Reading {
    let Overheads { reference, floor, floor_launches } = overheads;
    let launch_ns = (floor.ns - reference.ns) / floor_launches;
    Reading {
        device_ns: (work.ns - reference.ns) / f64::from(calls),
        floor_ns: launch_ns * f64::from(launches),
        resolution_ns: reference.stamps.counter.tick_ns / f64::from(calls),
    }
}
