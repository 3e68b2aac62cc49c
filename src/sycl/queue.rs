//! In-order queues.

use super::{Device, Selector, ffi, raw_queue::RawQueue, runtime};
use crate::{Error, Result, observer::attach::attached};
use cxx::UniquePtr;
use std::{ffi::c_void, ops::Deref, sync::Arc};

/// An in-order `sycl::queue`. Clones are the same queue, and threads can share it.
///
/// Dropping the last clone waits for its work. An error of asynchronous work, such as an exception
/// in a host task, comes out of the next [`wait`](Self::wait).
#[derive(Clone, derive_more::Debug)]
#[debug("Queue({})", _0.device)]
pub struct Queue(pub(super) Arc<Inner>);

pub(super) struct Inner {
    /// The device knows this part too, in order to wait for it.
    state: Arc<RawQueue>,
    device: Device,
    /// Whether the queue has the property `enable_profiling`.
    has_profiling: bool,
    /// The queue that takes the marks of an adopted one without profiling.
    pub stopwatch: Option<Queue>,
}

impl Deref for Inner {
    type Target = RawQueue;

    #[inline]
    fn deref(&self) -> &RawQueue {
        &self.state
    }
}

impl Queue {
    /// A queue with profiling, which timing needs.
    pub fn new(device: &Device) -> Result<Self> {
        Self::wrap(ffi::new_queue(&device.0.raw, true)?)
    }

    /// A queue with profiling on the device that [`Selector::default`] chooses.
    pub fn on_default_device() -> Result<Self> {
        Self::new(&Selector::default().select()?)
    }

    /// A queue whose launches cost less, and which refuses to be timed.
    pub fn without_profiling(device: &Device) -> Result<Self> {
        let spare = |spares| attached().iter().for_each(|observer| observer.spare_queues(spares));
        spare(true);
        let raw = ffi::new_queue(&device.0.raw, false);
        spare(false);
        Self::wrap(raw?)
    }

    /// Shares a queue that C++ code owns, so that the work it submits can be timed.
    ///
    /// It can be timed even if it is out of order or has no profiling, as SYCL's default queue. In
    /// place of an out-of-order queue, Rust submits to a new in-order one, and the two take turns.
    /// Errors of the owner's asynchronous work stay with its handler.
    ///
    /// # Safety
    /// `queue` points at a live `sycl::queue` of the DPC++ runtime that this crate uses. It
    /// is copied, so it need not outlive the call. If it is out of order, its owner does not use it
    /// on one thread while this crate does on another, which can crash the runtime.
    pub unsafe fn adopt(queue: *const c_void) -> Result<Self> {
        if queue.is_null() {
            return Err(Error::invalid("the pointer to the sycl::queue is null"));
        }
        runtime::load()?;
        // SAFETY: The caller vouches for the pointer.
        Self::wrap(unsafe { ffi::adopt_queue(queue as usize) }?)
    }

    fn wrap(raw: UniquePtr<ffi::Queue>) -> Result<Self> {
        let (device, has_profiling) = (Device::find(raw.device()?)?, raw.has_profiling()?);
        let stopwatch = Some(raw.stopwatch()?).filter(|stopwatch| !stopwatch.is_null());
        let stopwatch = stopwatch.map(Self::wrap).transpose()?;
        let state = Arc::new(RawQueue::new(raw));
        device.0.queues.add(&state);
        Ok(Self(Arc::new(Inner { state, device, has_profiling, stopwatch })))
    }

    /// The device that runs the queue's work.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// Whether the queue's events have timestamps. Without them only an adopted queue can be timed.
    pub fn has_profiling(&self) -> bool {
        self.0.has_profiling
    }

    /// Waits for all work submitted so far, and returns the first error that any of it raised.
    pub fn wait(&self) -> Result<()> {
        self.0.drain()?;
        Ok(self.0.raw.throw_pending()?)
    }

    /// A `sycl::queue*` for your own bindings, valid while this queue lives. Ask for it at each
    /// launch, since a benchmark may swap in a cheaper queue on the same stream.
    /// [`kernels!`](crate::kernels) is simpler.
    pub fn as_ptr(&self) -> *mut c_void {
        self.0.raw.address() as *mut c_void
    }

    /// Whether kernels and copies on this queue can use the device memory of another. That takes one
    /// context, and either one device or *peer access* between the two, which this call turns on.
    pub fn reaches(&self, other: &Self) -> Result<bool> {
        let [device, peer] = [self, other].map(Self::device);
        Ok(self.0.raw.shares_context(&other.0.raw)?
            && (device == peer || device.0.raw.reaches(&peer.0.raw)?))
    }
}

impl PartialEq for Queue {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
