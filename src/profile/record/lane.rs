//! A *lane* times the kernels of one queue. It puts *marks*, whose times the device records, around
//! each call, and reads them in batches once the device has passed them.

use super::{
    ledger::Thread,
    placement::{Axis, Placed},
    region::Region,
    shared::{Shared, Source},
};
use crate::{
    Backend, Error, Result,
    backend::{Lean, stamps::Stamps},
    base::lock::lock,
    profile::Kind,
};
use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

/// Calls are read this many at a time. That is enough to spread the cost of the locks and of asking
/// whether they have ended, and few enough that their events are still in the processor's cache.
const BATCH: usize = 32;
/// With this many calls unread, the lane waits for the oldest batch. Runtimes slow down on longer
/// backlogs.
pub(super) const MOST_PENDING: usize = 1_024;

/// Names and times the kernels of one queue. [`Profiler::lane`](crate::profile::Profiler::lane)
/// makes it.
///
/// It waits for the device only when 1,024 calls are unfinished, and when it is dropped.
#[derive(derive_more::Debug)]
#[debug("Lane({})", recorder.name)]
pub struct Lane<B: Backend> {
    recorder: Arc<Recorder<B>>,
}

impl<B: Backend> Lane<B> {
    pub(super) fn new(shared: &Arc<Shared>, backend: &B) -> Result<Self> {
        backend.prepare()?;
        let (lean, hardware, number) =
            (Lean::enter(backend)?, backend.hardware(), shared.next_lane());
        let origin = Some((shared.since_start(backend.now()), backend.light_mark()?));
        let recorder = Arc::new(Recorder {
            shared: shared.clone(),
            number,
            name: format!("lane {number}: {} ({})", hardware.device, hardware.backend),
            ring: Mutex::new(Ring {
                pending: VecDeque::new(),
                axis: Axis::default(),
                origin,
                last: None,
            }),
            lean,
        });
        shared.register(recorder.clone(), hardware);
        Ok(Self { recorder })
    }

    /// The queue that it times.
    pub fn backend(&self) -> &B {
        &self.recorder.lean.0
    }

    /// Times all that `submit` puts on the queue as one call of a kernel, between two markers on
    /// the device, and returns without waiting. A closure that fails or panics is not counted.
    ///
    /// The time includes any in which the device waits for the closure, as for a first launch that
    /// is compiled. The kernel belongs to the calling thread's innermost region.
    pub fn kernel<T>(
        &mut self,
        name: &str,
        kind: Kind,
        submit: impl FnOnce(&B) -> Result<T>,
    ) -> Result<T> {
        self.record(name, kind, |backend| {
            let (from, uses) = (backend.light_mark()?, backend.uses());
            let output = submit(backend)?;
            if uses.is_some() && backend.uses() == uses {
                self.recorder
                    .remark(&format!("no work of \"{name}\" was seen on its lane's queue"));
            }
            Ok((Some(from), backend.light_mark()?, output))
        })
    }

    /// A region that waits for this queue as it begins and as it ends. Its time therefore includes
    /// the work that is submitted in it, and none from before.
    pub fn region(&self, name: &str) -> Region {
        Region::open(&self.recorder.shared, name, Some(self.recorder.clone()))
    }

    /// Records the call between the marks that `submit` gives. No lock is held while that runs, so
    /// it may use the profiler.
    pub(super) fn record<T>(
        &self,
        name: &str,
        kind: Kind,
        submit: impl FnOnce(&B) -> Result<(Option<B::Mark>, B::Mark, T)>,
    ) -> Result<T> {
        if kind == Kind::Region {
            return Err(Error::invalid(format!("kernel {name:?} cannot be of the kind Region")));
        }
        let (recorder, shared) = (&*self.recorder, &*self.recorder.shared);
        let submitted = shared.since_start(self.backend().now());
        let (from, to, output) = submit(self.backend())?;
        let node = {
            let returned = shared.tracing.then(|| shared.since_start(self.backend().now()));
            let (thread, mut ledger) = (Thread::current(), lock(&shared.ledger));
            let parent = ledger.innermost(thread);
            let node = ledger.node(parent, name, kind);
            returned.map(|returned| ledger.trace_on_host(thread, node, submitted, returned));
            node
        };
        let mut ring = lock(&recorder.ring);
        ring.pending.push_back(Pending { from, to, node, submitted });
        if ring.pending.len() % BATCH == 0 {
            recorder.read_ended(&mut ring, BATCH);
            if ring.pending.len() >= MOST_PENDING {
                recorder.wait_and_read(&mut ring, BATCH);
            }
            drop(ring);
            shared.make_room();
        }
        Ok(output)
    }
}

impl<B: Backend> Drop for Lane<B> {
    fn drop(&mut self) {
        self.recorder.settle();
    }
}

/// A call that has been submitted, and not yet read.
struct Pending<M> {
    /// The mark before the call. It is `None` where `to` is the call's only command.
    from: Option<M>,
    to: M,
    node: usize,
    submitted: i64,
}

/// A lane's unread calls, and what it needs in order to place them in time.
struct Ring<M> {
    pending: VecDeque<Pending<M>>,
    axis: Axis,
    /// When the lane was made, and a mark from then. It is kept until the first calls are read.
    origin: Option<(i64, M)>,
    /// The mark that was read last, and its time. It is kept only on a device that gives nothing
    /// but the difference of two marks.
    last: Option<(M, i64)>,
}

/// The part of a lane that the profiler reaches from any thread. To avoid deadlock, its lock is
/// always taken before the ledger's.
struct Recorder<B: Backend> {
    shared: Arc<Shared>,
    number: usize,
    name: String,
    ring: Mutex<Ring<B::Mark>>,
    lean: Lean<B>,
}

impl<B: Backend> Source for Recorder<B> {
    fn poll(&self) {
        if let Ok(mut ring) = self.ring.try_lock() {
            self.read_ended(&mut ring, 1);
        }
    }

    fn settle(&self) {
        let mut ring = lock(&self.ring);
        let count = ring.pending.len();
        if count > 0 {
            self.wait_and_read(&mut ring, count);
        }
        drop(ring);
        self.shared.make_room();
    }

    fn drain(&self) {
        if let Err(error) = self.lean.0.wait_until(None) {
            self.remark(&format!("a region could not wait: {error}"));
        }
    }
}

impl<B: Backend> Recorder<B> {
    fn remark(&self, text: &str) {
        lock(&self.shared.ledger).remark(text);
    }

    /// Reads the calls that have ended, in whole groups of `step`. Only the last call of each group
    /// is asked whether it has ended.
    fn read_ended(&self, ring: &mut Ring<B::Mark>, step: usize) {
        // The queue is in order, so the last call speaks for its group. If asking fails, the call
        // counts as ended, and reading it reports the error.
        let ended = |pending: &&Pending<_>| self.lean.0.has_passed(&pending.to).unwrap_or(true);
        let steps = ring.pending.iter().skip(step - 1).step_by(step).take_while(ended).count();
        if steps > 0 {
            self.read(ring, steps * step);
        }
    }

    fn wait_and_read(&self, ring: &mut Ring<B::Mark>, count: usize) {
        if let Err(error) = self.lean.0.wait_until(Some(&ring.pending[count - 1].to)) {
            self.remark(&format!("a wait for the device failed: {error}"));
        }
        self.read(ring, count);
    }

    /// Gives the timestamps of a call. If the device gives only differences, they are added up from
    /// mark to mark, so that all calls share one time axis.
    fn stamps(
        &self,
        from: Option<B::Mark>,
        to: B::Mark,
        last: &mut Option<(B::Mark, i64)>,
    ) -> Result<Stamps> {
        let (backend, from) = (&self.lean.0, from.as_ref().unwrap_or(&to));
        let mut stamps = backend.stamps(from, &to)?;
        if stamps.is_relative {
            if let Some((mark, ns)) = last {
                stamps.start_ns = *ns + backend.stamps(mark, from)?.end_ns;
                stamps.end_ns += stamps.start_ns;
            }
            *last = Some((to, stamps.end_ns));
        }
        Ok(stamps)
    }

    /// Reads the first `count` calls, which have ended.
    fn read(&self, ring: &mut Ring<B::Mark>, count: usize) {
        let (seen, mut remarks) = (self.shared.since_start(self.lean.0.now()), Vec::new());
        let Ring { pending, axis, origin, last } = ring;
        if let Some((submitted, mark)) = origin.take()
            && let Ok(stamps) = self.stamps(None, mark, last)
        {
            axis.begin(&stamps, submitted);
        }
        let read = |Pending { from, to, node, submitted }| {
            let check = || {
                let stamps = self.stamps(from, to, last).map_err(|error| error.to_string())?;
                let (placed, fault) =
                    axis.next(&stamps, submitted, seen).map_err(|fault| fault.to_string())?;
                remarks.extend(fault.map(|fault| format!("a kernel's time was kept: {fault}")));
                Ok(placed)
            };
            let placed = check()
                .map_err(|why: String| remarks.push(format!("a kernel went untimed: {why}")));
            (node, placed.ok())
        };
        let mut calls: Vec<(usize, Option<Placed>)> = pending.drain(..count).map(read).collect();
        axis.settle(calls.iter_mut().filter_map(|call| call.1.as_mut()), seen);
        let mut ledger = lock(&self.shared.ledger);
        remarks.iter().for_each(|remark| ledger.remark(remark));
        for (node, placed) in calls {
            ledger.kernel(node, placed, (self.number, &self.name));
        }
    }
}
