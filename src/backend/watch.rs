//! A *watch* sees the commands that each call of a closure submits, on every queue.
//!
//! A call's *floor* is what the device needs for its commands if all of them do nothing. Its
//! *skeleton* is the same call with an empty kernel for each launch, and so shows that floor.

use crate::Result;

/// No more commands than this are queued behind one gate, since a driver blocks the host at about
/// 1,000. A longer call is gated in *pieces* of this many.
pub const MOST_QUEUED: usize = 256;

/// A watch belongs to one queue, and sees the thread that made it. Calls are made within a batch.
pub(crate) trait Watch {
    /// Builds what skeletons, pieces and marks need. That must not happen behind a gate.
    fn prepare(&mut self) -> Result<()>;

    /// Begins a batch. Until it ends, memory that is freed behind a gate is kept, since freeing it
    /// can wait for the device.
    fn begin_batch(&mut self) -> Result<()>;

    /// Begins a call. Its commands on other queues will wait for what this queue holds now.
    fn begin_call(&mut self, plan: Plan) -> Result<()>;

    /// Ends the call, and makes this queue wait for its commands on other queues. For a
    /// [foreign](Seen::is_foreign) queue the host waits instead.
    fn end_call(&mut self) -> Result<()>;

    /// Submits the skeleton of the latest call, which counts as a call of the batch.
    fn replay(&mut self) -> Result<()>;

    /// Makes the floor that of the queue to which this one of the [`commands`](Self::commands) went.
    /// Queues run side by side, so only the launches of the one that takes longest add to the time.
    fn follow_queue_of(&mut self, command: usize) -> Result<()>;

    /// Opens the gate of the last piece, and tells whether the gates of all pieces held.
    fn open_gate(&mut self) -> Result<bool>;

    /// Ends a batch that the device has finished, and gives its calls.
    fn end_batch(&mut self) -> Result<Vec<Call>>;

    /// Lists the commands of the latest call that had any.
    fn commands(&self) -> Result<Vec<Seen>>;

    /// Looks up a command's [`name`](Seen::name).
    fn name(&self, index: usize) -> Result<Name>;

    /// Whether the queue stands for an adopted out-of-order one. No mark then waits for host tasks,
    /// or for the commands that the runtime holds back behind them.
    fn is_unordered(&self) -> Result<bool> {
        Ok(false)
    }

    /// Waits for the commands that the driver has been given, and not for such tasks.
    fn wait_for_seen(&self) -> Result<()> {
        Ok(())
    }

    /// Whether that queue has had commands that were not seen, since this was last asked.
    fn missed_commands(&mut self) -> Result<bool> {
        Ok(false)
    }
}

/// How one call is submitted.
#[derive(Clone, Copy, Default)]
#[cfg_attr(not(feature = "sycl"), allow(dead_code, reason = "only SYCL has a watch"))]
pub struct Plan {
    pub is_gated: bool,
    /// If the call is gated in pieces, each of their gates gives up after so many reads.
    pub piece_reads: Option<u64>,
    /// Whether the commands run one at a time, with a mark after each.
    pub marks_commands: bool,
}

/// A stretch of the device's clock.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub start_ns: i64,
    pub end_ns: i64,
}

impl Interval {
    pub fn ns(&self) -> f64 {
        (self.end_ns - self.start_ns) as f64
    }
}

/// What a watch saw of one call.
#[derive(Default)]
pub struct Call {
    /// The launches that make up its floor. A call that only copies or fills has one.
    pub launches: u32,
    /// When each command ran. It is empty unless all of them are [stamped](Seen::is_stamped).
    pub commands: Vec<Interval>,
    /// When the device waited for the host to queue the next piece.
    pub pauses: Vec<Interval>,
    /// If commands were marked, the stretch of an empty kernel, and then that of each command.
    pub marked: Vec<Interval>,
}

/// One command of a call.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    pub name: usize,
    /// A number that stands for its queue.
    pub queue: usize,
    /// Whether it runs kernels.
    pub is_launch: bool,
    /// Whether it asked for an event. That can cost the device more.
    pub has_event: bool,
    pub is_graph: bool,
    /// Whether it went to another queue.
    pub is_elsewhere: bool,
    /// Whether it was for the adopted out-of-order queue for which the timed queue stands, and costs
    /// more than a command of the timed queue's own.
    pub is_unordered: bool,
    /// Whether that queue is of another context or device, so that no gate can hold it.
    pub is_foreign: bool,
    /// Whether its own timestamps are true, and cost the device nothing.
    pub is_stamped: bool,
}

pub struct Name {
    /// A kernel's demangled name, or the kind of another command in brackets.
    pub text: String,
    /// The bytes of registers that the kernel spills, as far as the driver tells.
    pub spill_bytes: u64,
}
