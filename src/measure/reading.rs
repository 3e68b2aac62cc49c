//! Decides which of a batch's timestamps give the time of its calls, and reads them.
//!
//! | The calls | The measured time is | The net time is |
//! |---|---|---|
//! | ran behind the gate, on its queue | that between marks, or of their records | the busy time |
//! | waited for the device | that between marks, with the host's share | the busy time |
//! | were too long for the gate, or used other queues | the busy time, and each launch's cost | the busy time |
//! | have work that no record shows | that between marks, or the host's | that, less each launch's cost |

use super::{
    batch::Batch,
    recorded::{Call, Recorded},
    technique::{Reading, Technique},
};
use crate::Backend;

/// Beside an out-of-order queue's kernels, host tasks count as work if they take this long, and this
/// share of the kernels' time. Shorter ones are a library's housekeeping, as dpnp has for each kernel.
const LEAST_TASK_NS: f64 = 1e6;
const LEAST_TASK_SHARE: f64 = 0.25;
/// Where the host's cores are the device, a library can do its work within the call, as oneMKL does.
/// A call is taken to have done so if it computes for longer than it takes to submit nothing, or
/// each of its commands and one more.
const LONGEST_EMPTY_CALL_NS: f64 = 50e3;
const LONGEST_SUBMISSION_NS: f64 = 500e3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Gated,
    Waited,
    /// The time is put together from the records.
    Joined,
    /// Host tasks have done some of the work.
    Tasks,
    /// The calling thread has.
    OnHost,
}

impl Way {
    pub fn of<B: Backend>(backend: &B, batch: &Batch) -> Self {
        let Some(recorded) = &batch.recorded else { return Self::Gated };
        let Recorded { calls, has_waited, has_other_thread, has_late_command, .. } = recorded;
        let (on_cpu, is_unordered) = (backend.runs_on_host_cores(), backend.is_unordered());
        let each =
            |field: fn(&Call) -> f64| calls.iter().map(field).sum::<f64>() / calls.len() as f64;
        let (commands, busy_ns) =
            (each(|call| call.count as f64), each(|call| call.busy.map_or(0.0, |busy| busy.ns)));

        // A thread that waits for the CPU device runs its kernels too.
        let computed_ns = batch.host_times.caller_ns as f64 / calls.len() as f64
            - if *has_waited { busy_ns } else { 0.0 };
        let computes = match commands {
            0.0 => computed_ns > LONGEST_EMPTY_CALL_NS,
            _ => {
                let most_ns = LONGEST_SUBMISSION_NS * (commands + 1.0) + LEAST_TASK_SHARE * busy_ns;
                (is_unordered || *has_waited) && computed_ns > most_ns
            }
        };
        // On a GPU, a task that nothing waits for is no part of the time.
        let beyond_ns = batch.work[0].ns - batch.overheads.reference.ns - busy_ns;
        let is_long =
            beyond_ns > LEAST_TASK_NS.max(LEAST_TASK_SHARE * busy_ns) && (on_cpu || *has_waited);
        let tasks_count = !is_unordered || commands == 0.0 || *has_other_thread || is_long;
        if on_cpu && computes {
            Self::OnHost
        } else if *has_late_command || (batch.host_times.tasks_ns > 0 && tasks_count) {
            Self::Tasks
        } else if *has_waited && !batch.gated {
            Self::Waited
        } else if calls.iter().any(|call| call.busy.is_none()) {
            Self::Gated
        } else if !batch.gated || is_unordered || calls.iter().any(Call::has_other_queue) {
            Self::Joined
        } else {
            Self::Gated
        }
    }
}

/// Gives the times of one call for each of a batch's stretches, which hold so many `calls` each. A
/// call that is not recorded has so many `launches`. `launch_ns` is what a launch costs the device,
/// which only [`Way::Joined`] needs.
pub fn read(
    batch: &Batch,
    technique: &Technique,
    way: Way,
    [calls, launches]: [u32; 2],
    launch_ns: f64,
) -> Vec<Reading> {
    let seen = batch.recorded.as_ref().map_or(&[][..], |recorded| &recorded.calls);
    let empty_ns = batch.recorded.as_ref().map_or(0.0, |recorded| recorded.empty_ns);
    let mut seen = seen.chunks(calls as usize);
    let read = |work| {
        let seen = seen.next().unwrap_or_default();
        let launches = seen.first().map_or(launches, |call| call.launches).max(1);
        let by_marks = (technique.read)(&batch.overheads, work, calls, launches);
        let all = seen.iter().map(|call| call.busy).collect::<Option<Vec<_>>>().unwrap_or_default();
        let Some(busy) = all.first() else { return by_marks };
        let net_ns = all.iter().map(|busy| busy.ns).sum::<f64>() / f64::from(calls);
        // Between marks a call has a gap before its first command, and by its own timestamps none.
        let lead_ns = (launch_ns - empty_ns).max(0.0);
        let (lead_ns, saved_ns) =
            if technique.marks_each_call { (0.0, lead_ns) } else { (lead_ns, 0.0) };
        let device_ns = match way {
            Way::Gated if technique.marks_each_call => busy.span_ns,
            Way::Gated => by_marks.device_ns,
            Way::Waited => by_marks.device_ns.max(busy.span_ns),
            Way::Joined => {
                (net_ns + busy.launches * launch_ns - saved_ns).min(busy.span_ns + lead_ns)
            }
            Way::Tasks if !batch.is_outlasted => {
                return Reading { device_ns: by_marks.device_ns.max(busy.span_ns), ..by_marks };
            }
            Way::Tasks | Way::OnHost => return Reading { device_ns: batch.host_ns, ..by_marks },
        };
        Reading { device_ns, floor_ns: device_ns - net_ns, ..by_marks }
    };
    batch.work.iter().map(read).collect()
}
