//! Awaiting an event.
//!
//! The waits of CUDA and Level Zero spin on a core, and so does a host task that depends on their
//! events. So one thread asks about all awaited events, and sleeps in between.

use super::{Event, Queue, ffi};
use crate::{Error, Result, base::lock::lock};
use cxx::UniquePtr;
use std::{
    panic::{self, AssertUnwindSafe},
    pin::Pin,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    task::{Context, Poll, Waker},
    thread,
    time::{Duration, Instant},
};

/// The thread sleeps for this share of the time since the latest event was awaited, so an event is
/// seen to end that much late at most.
const PAUSE_ONE_IN: u32 = 8;
/// A shorter pause would keep a core busy, and a longer one would be noticed.
const SHORTEST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

/// The future that awaiting an [`Event`] makes. It gives what [`Event::wait`] does, under any
/// executor, and keeps no core busy. It is woken within about a millisecond of the command's end.
/// On Arc B-series cards and later the driver can hold the asking thread until a kernel ends, which
/// keeps a core busy and delays other events.
///
/// ```
/// # use sycl_clock::sycl::*;
/// async fn clear(x: &mut DeviceBuffer<f32>) -> sycl_clock::Result<()> {
///     x.fill(0.0)?.await
/// }
/// ```
///
/// Dropping it leaves the command running. Buffers wait for their own work, so that is safe.
#[derive(derive_more::Debug)]
#[debug("Completion({})", queue.device())]
#[must_use = "it waits only when it is awaited"]
pub struct Completion {
    /// This holds the error if the event could not be copied, and is `None` once it has been given.
    awaited: Option<Result<Arc<Awaited>>>,
    /// The thread must not hold the queue, since dropping one waits.
    queue: Queue,
}

struct Awaited {
    event: UniquePtr<ffi::Event>,
    /// It is there while the thread is asking about the event.
    waker: Mutex<Option<Waker>>,
    /// Whether the thread has seen it end.
    is_over: AtomicBool,
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        (&self).into_future()
    }
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        let awaited =
            |event| Arc::new(Awaited { event, waker: Mutex::default(), is_over: false.into() });
        let awaited = self.raw.duplicate().map(awaited).map_err(Error::from);
        Completion { awaited: Some(awaited), queue: self.queue.clone() }
    }
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<()>> {
        let Some(awaited) = self.awaited.take().transpose()? else { return Poll::Ready(Ok(())) };
        self.queue.0.open_gate();
        let may_ask =
            !self.queue.device().answers_late() || awaited.is_over.load(Ordering::Acquire);
        if may_ask && awaited.event.is_complete()? {
            return Poll::Ready(Ok(self.queue.0.raw.throw_pending()?));
        }
        self.queue.0.raw.flush()?;
        if lock(&awaited.waker).replace(context.waker().clone()).is_none() {
            hand_to_thread(Arc::downgrade(&awaited))?;
        }
        self.awaited = Some(Ok(awaited));
        Poll::Pending
    }
}

fn hand_to_thread(awaited: Weak<Awaited>) -> Result<()> {
    static THREAD: Mutex<Option<mpsc::Sender<Weak<Awaited>>>> = Mutex::new(None);
    let mut sender = lock(&THREAD);
    let sender = match &mut *sender {
        Some(sender) => sender,
        none => {
            let (sender, receiver) = mpsc::channel();
            let builder = thread::Builder::new().name("sycl-clock-await".into());
            builder.spawn(move || ask_for_ever(&receiver)).map_err(Error::other)?;
            none.insert(sender)
        }
    };
    sender.send(awaited).map_err(|_| Error::Exiting)
}

fn ask_for_ever(new: &mpsc::Receiver<Weak<Awaited>>) {
    let (mut all, mut latest) = (Vec::new(), Instant::now());
    loop {
        let pause = (latest.elapsed() / PAUSE_ONE_IN).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        if let Some(first) =
            if all.is_empty() { new.recv().ok() } else { new.recv_timeout(pause).ok() }
        {
            all.push(first);
            all.extend(new.try_iter());
            latest = Instant::now();
        }
        all.retain(|awaited| awaited.upgrade().is_some_and(|awaited| !awaited.wakes()));
    }
}

impl Awaited {
    /// Wakes the task if the command has ended, or if asking fails, and tells whether it did.
    fn wakes(&self) -> bool {
        let is_over = self.event.is_complete().unwrap_or(true);
        self.is_over.store(is_over, Ordering::Release);
        let waker = if is_over { lock(&self.waker).take() } else { None };
        // One executor's panic must not leave every other task waiting for ever.
        let _ = panic::catch_unwind(AssertUnwindSafe(|| waker.map(Waker::wake)));
        is_over
    }
}
