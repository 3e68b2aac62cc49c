//! What the recorded batches of a closure have shown.
//!
//! Where recording changes the times, only a few batches are recorded. They are the *survey*, and
//! the samples run without it. A sample's floor is then its time less the survey's busy time.

use super::{
    recorded::{Call, Recorded},
    technique::Reading,
};
use crate::base::stats::{mean_near_median, median};
use std::collections::VecDeque;

/// The usual call is chosen among those of so many of the latest batches.
const KEPT_BATCHES: usize = 9;
/// With a coarser clock, a few records say less than a whole batch between two marks does.
const COARSEST_TICK_NS: f64 = 1e3;
/// No launch costs less than this share of what the record of an empty kernel reads.
const LEAST_SHARE_OF_EMPTY: f64 = 0.75;

#[derive(Default)]
pub struct Survey {
    /// The usual call of each of the latest batches.
    latest: VecDeque<Call>,
    times: Times,
    /// Whether the next batch takes the place of those times, as after a warm-up.
    pub is_stale: bool,
    pub has_other_device: bool,
    /// Whether work was seen that the figure leaves out.
    pub is_partial: bool,
}

/// The busy times of the survey's calls, the floors of its stretches, and its empty kernels.
#[derive(Default)]
struct Times {
    busy_ns: Vec<f64>,
    floors_ns: Vec<f64>,
    empties_ns: Vec<f64>,
    tick_ns: f64,
}

fn usual<'a>(calls: impl Iterator<Item = &'a Call>) -> Option<&'a Call> {
    let mut calls: Vec<_> = calls.collect();
    calls.sort_by_key(|call| (call.count, call.busy.map(|busy| busy.ns as i64)));
    calls.get(calls.len().saturating_sub(1) / 2).copied()
}

impl Survey {
    /// Takes note of any recorded batch.
    pub fn note(&mut self, recorded: &Recorded) {
        self.latest.truncate(KEPT_BATCHES - 1);
        usual(recorded.calls.iter())
            .into_iter()
            .for_each(|call| self.latest.push_front(call.clone()));
        self.has_other_device |= recorded.has_other_device;
        self.is_partial |= recorded.is_partial;
    }

    pub fn usual_call(&self) -> Option<&Call> {
        usual(self.latest.iter())
    }

    /// Adds a batch of the survey. Its calls ran behind the gate, on its queue.
    pub fn add(&mut self, recorded: &Recorded, readings: &[Reading], tick_ns: f64) {
        if tick_ns > COARSEST_TICK_NS {
            return;
        } else if std::mem::take(&mut self.is_stale) {
            self.times = Times::default();
        }
        let times = &mut self.times;
        times.busy_ns.extend(recorded.calls.iter().filter_map(|call| Some(call.busy?.ns)));
        times.floors_ns.extend(readings.iter().map(|reading| reading.floor_ns));
        times.empties_ns.push(recorded.empty_ns);
        times.tick_ns = tick_ns;
    }

    pub fn has_times(&self) -> bool {
        !self.times.busy_ns.is_empty()
    }

    /// Gives a function from the measured time of a call that was not recorded to its floor.
    ///
    /// The floor stays within what launches can cost. It would leave that where a kernel's time varies
    /// by more than the floor, and where recording slows the kernel itself.
    pub fn floor(&self) -> Option<impl Fn(f64) -> f64 + use<>> {
        let Times { busy_ns, floors_ns, empties_ns, tick_ns } = &self.times;
        let busy_ns = mean_near_median(busy_ns.iter().copied(), *tick_ns)?;
        let [most_ns, empty_ns] = [floors_ns, empties_ns].map(|all| median(all.iter().copied()));
        let launches = self.usual_call()?.launches.max(1);
        let least_ns = LEAST_SHARE_OF_EMPTY * empty_ns * f64::from(launches);
        Some(move |device_ns: f64| (device_ns - busy_ns).min(most_ns).max(least_ns))
    }
}
