//! Puts a device's timestamps on the host's clock.

use super::{device::Device, record::Ran};
use rustix::time::{ClockId, clock_gettime};
use std::time::Duration;

/// A record's own reading of both clocks is off by the length of a call into the driver. It takes
/// over only if it differs by more than this, so that neighbouring commands keep their distances.
const SLACK_NS: u64 = 50_000;

/// Reads the host's clock, as the observer does.
pub fn now_ns() -> i64 {
    Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default().as_nanos() as i64
}

/// One moment on both clocks. It moves as they drift apart.
#[derive(Clone, Default)]
pub struct Anchor(Option<(u64, i64)>);

impl Anchor {
    /// Gives the start of a command that took `ns`, and was submitted at the time `submitted_ns`.
    pub fn start_ns(&mut self, device: &Device, ran: &Ran, submitted_ns: i64, ns: i64) -> i64 {
        let by =
            |(ticks, ns): (u64, i64)| ns.saturating_add(device.ns_between(ticks, ran.start_ticks));
        let (own, held) = (by((ran.anchor_ticks, ran.anchor_ns)), self.0.map(by));
        let start = held.filter(|held| held.abs_diff(own) < SLACK_NS).unwrap_or(own);
        let start = start.min(ran.seen_ns - ns).max(submitted_ns);
        if held != Some(start) {
            self.0 = Some((ran.start_ticks, start));
        }
        start
    }
}
