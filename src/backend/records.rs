//! What the engine learns from *records*: the drivers' own accounts of each command, on every thread
//! and queue of the process.

use super::{counters::Counters, resources::Resources, stamps::Interval};
use crate::Result;
use std::{collections::HashMap, sync::Arc, time::Duration};

/// Work on another queue is waited for this long. What outlasts it is taken never to end.
#[cfg_attr(not(any(feature = "sycl", feature = "cuda")), allow(dead_code))]
pub const PATIENCE: Duration = Duration::from_secs(10);

pub const NO_COUNTERS: &str = "no counters are read, since this back end has none";

pub type Call<'a> = dyn FnMut(&mut dyn FnMut()) -> Result<()> + 'a;
pub type Counted = HashMap<Arc<str>, Counters>;

/// Gathers the records of one measurement. The thread that made it makes the calls.
pub(crate) trait Recorder: Send + Sync {
    /// Whether recording leaves the device's times as they are.
    fn is_free(&self) -> bool;

    /// Begins an empty log, and starts to record if it has rested. The error says why it cannot.
    fn begin(&mut self) -> std::result::Result<(), String>;

    /// The *position* that the log has reached, which grows with all that any thread does.
    fn position(&self) -> usize;

    /// Waits for the log's commands, and gives it. Another thread that has submitted before the
    /// position `calls_from` has work of its own, which is left out of this log and later ones.
    fn end(&mut self, calls_from: usize) -> Result<Log>;

    /// Reads the hardware's counters for the first launch of each kernel in a call, and gives them
    /// by name. `call` may be asked for several. It readies one, and makes it after it has called its
    /// argument. The inner error says why there are none.
    fn count(&mut self, _call: &mut Call) -> Result<std::result::Result<Counted, String>> {
        Ok(Err(NO_COUNTERS.into()))
    }

    /// Stops recording until the next log.
    fn rest(&mut self);
}

#[derive(Default)]
pub struct Log {
    /// They are in the order of their submission.
    pub commands: Vec<Seen>,
    /// The positions at which the recorder's thread waited for the device.
    pub waits: Vec<usize>,
    /// Whether it leaves out another thread's work, or has a command that would not end.
    pub is_partial: bool,
}

/// One command.
#[derive(Clone)]
pub struct Seen {
    pub kind: Kind,
    /// A kernel's C++ name, or the kind of another command in brackets.
    pub name: Arc<str>,
    pub spill_bytes: u64,
    pub private_bytes: u64,
    pub resources: Resources,
    /// What a copy or a fill moves.
    pub bytes: u64,
    pub position: usize,
    pub is_of_other_thread: bool,
    /// The numbers of its device and of the driver's queue, where they are known.
    pub queue: Option<(u32, u64)>,
    /// When it ran, on an axis that the whole log shares. A graph can have a run for each of its
    /// commands, and a command without timestamps has none.
    pub runs: Vec<Run>,
}

#[derive(Clone, Copy)]
pub struct Run {
    pub time: Interval,
    pub kernels: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(any(feature = "sycl", feature = "cuda")), allow(dead_code))]
pub enum Kind {
    /// The first three are the timer's own kernels.
    Empty,
    Pace,
    OtherInstrument,
    Kernel,
    Graph,
    /// A copy to the host's memory, which can be how a program waits.
    Download,
    /// Any other copy or fill.
    Transfer,
}

impl Kind {
    pub fn is_instrument(self) -> bool {
        matches!(self, Self::Empty | Self::Pace | Self::OtherInstrument)
    }

    pub fn is_launch(self) -> bool {
        !matches!(self, Self::Download | Self::Transfer)
    }
}
