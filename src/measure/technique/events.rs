//! Timing each call between marks of its own, and by the timestamps of its last command.

use super::{Overheads, Reading, Stretch, Technique};
use crate::Method;

/// After a long command, the gap before the next mark grows by up to this share of the stretch,
/// since the command has pushed the runtime out of the caches.
const GAP_GROWTH: f64 = 0.01;

/// The technique for a queue that stamps each command. Its marks are empty kernels, so their own
/// durations give the floor. As with `GATED_BATCH`, 64 calls stay far below what a driver queues.
pub const GATED_EVENTS: Technique = Technique {
    method: Method::GatedEvents,
    largest_batch: 64,
    floor_kernels: 0,
    marks_each_call: true,
    has_queue: true,
    read,
};

fn read(overheads: &Overheads, work: &Stretch, _: u32, launches: u32) -> Reading {
    let Overheads { reference, floor, .. } = overheads;
    let (gap_ns, empty_ns) = (reference.ns, work.stamps.marker_ns as f64);
    // A launch that follows another finds the runtime's code in the caches, as the fastest mark did.
    let warm_ns = empty_ns.min(reference.stamps.marker_ns.min(floor.stamps.marker_ns) as f64);
    Reading {
        device_ns: commands_ns(work, gap_ns),
        floor_ns: empty_ns + f64::from(launches - 1) * (warm_ns + gap_ns),
        resolution_ns: reference.stamps.counter.tick_ns,
    }
}

/// The time from the start of a stretch's first command to the end of its last. The stretch also has
/// a gap at either end, which is `gap_ns` while the runtime's own code is in the caches.
fn commands_ns(Stretch { ns, stamps }: &Stretch, gap_ns: f64) -> f64 {
    let Some(last) = stamps.last_command else { return ns - 2.0 * gap_ns };
    // The time of the last command is exact. The time before or after it is added only if that is
    // long enough to hold another command.
    let room_ns = (gap_ns + stamps.marker_ns as f64) / 2.0;
    let beyond = |ns: i64, room_ns: f64| {
        Some(ns as f64 - gap_ns).filter(|&more| more > room_ns).unwrap_or(0.0)
    };
    let (before, after) = (last.start_ns - stamps.start_ns, stamps.end_ns - last.end_ns);
    last.ns() + beyond(before, room_ns) + beyond(after, room_ns + GAP_GROWTH * ns)
}
