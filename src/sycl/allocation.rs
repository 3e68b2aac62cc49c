//! The memory behind a buffer, and the one way in which work on it is submitted.
//!
//! An allocation's *home* is the queue that it was made for. While no other queue has used it,
//! nothing is recorded, so a launch costs no more than in C++. After that, src/sycl/uses.rs keeps
//! the order.

use super::{
    Api, Event, Queue,
    ffi::{self, UsmKind},
    uses::{InOrder, Moment, Touch, Uses},
};
use crate::{Error, Result, base::lock::lock};
use cxx::UniquePtr;
use std::sync::{Arc, Mutex, OnceLock};

/// Every buffer that this crate allocates is aligned to at least this many bytes, so that it starts
/// on a GPU's cache line and suits the widest vector loads.
const LEAST_ALIGNMENT: usize = 128;

impl InOrder for Queue {
    type End = Arc<Event>;

    fn end_so_far(&self) -> Result<Self::End> {
        self.barrier().map(Arc::new)
    }

    fn follow(&self, end: &Self::End) -> Result<()> {
        self.wait_for(end)
    }

    fn has_passed(end: &Self::End) -> bool {
        !end.queue.device().answers_late() && end.is_complete().unwrap_or(false)
    }
}

pub struct Allocation {
    pub home: Queue,
    /// It is zero if the allocation is empty.
    pub address: usize,
    bytes: usize,
    kind: UsmKind,
    /// Whether dropping it frees the memory.
    is_owned: bool,
    uses: OnceLock<Mutex<Uses<Queue>>>,
}

/// What one command does to one allocation.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub allocation: &'a Allocation,
    pub touch: Touch,
}

/// What is known of the end of a submission.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    /// Its event is that of its last command.
    Event,
    /// It calls C++ code, which may submit more after the event that it returns.
    Unknown,
    /// It is yet to be submitted, through a raw pointer.
    Later,
}

impl Allocation {
    pub fn new<T>(home: &Queue, kind: UsmKind, len: usize) -> Result<Self> {
        Ok(Self::at::<T>(home, kind, allocate::<T>(home, kind, len)?, len, true))
    }

    /// Checks what can be checked of memory that other code owns.
    pub fn borrowed<T>(home: &Queue, kind: UsmKind, address: usize, len: usize) -> Result<Self> {
        let bytes = len.checked_mul(size_of::<T>()).filter(|&bytes| bytes <= isize::MAX as usize);
        let why = match bytes.and_then(|bytes| address.checked_add(bytes)) {
            Some(end) if end == address => return Ok(Self::at::<T>(home, kind, 0, len, false)),
            _ if address == 0 => "the pointer is null",
            _ if !address.is_multiple_of(align_of::<T>()) => "the pointer is not aligned for them",
            _ if !home.0.raw.holds(kind, address)? => {
                "the pointer is not to this kind of memory, of this queue's context and device"
            }
            Some(end) if home.0.raw.holds(kind, end - 1)? => {
                return Ok(Self::at::<T>(home, kind, address, len, false));
            }
            _ => "the allocation is shorter than that",
        };
        Err(Error::invalid(format!("cannot borrow {len} elements at {address:#x}: {why}")))
    }

    fn at<T>(home: &Queue, kind: UsmKind, address: usize, len: usize, is_owned: bool) -> Self {
        let (home, bytes) = (home.clone(), len * size_of::<T>());
        let allocation = Self { home, address, bytes, kind, is_owned, uses: OnceLock::new() };
        if kind == UsmKind::Host {
            // The host fills one part of such memory while another is being copied.
            allocation.uses();
        }
        allocation
    }

    fn uses(&self) -> &Mutex<Uses<Queue>> {
        self.uses.get_or_init(|| Mutex::new(Uses::after(&self.home, self.bytes)))
    }

    /// Whether commands on `queue` can use the memory. Drivers do not promise that two devices can
    /// use shared memory at once.
    pub fn is_reached_by(&self, queue: &Queue) -> Result<bool> {
        match self.kind {
            _ if *queue == self.home => Ok(true),
            UsmKind::Host => Ok(queue.0.raw.shares_context(&self.home.0.raw)?),
            UsmKind::Shared if queue.device() != self.home.device() => Ok(false),
            _ => queue.reaches(&self.home),
        }
    }

    /// Waits for the work that conflicts with the host's writing from `start` to `end`. Its errors
    /// are left for each queue's own wait.
    pub fn wait_for_part(&self, start: usize, end: usize) -> Result<()> {
        let Some(uses) = self.uses.get() else { return self.home.0.drain() };
        let earlier = lock(uses).before(Touch { start, end, writes: true });
        earlier.into_iter().try_for_each(|(queue, end)| {
            queue.0.open_gate();
            end.map_or_else(|| queue.0.drain(), |end| Ok(end.raw.wait()?))
        })
    }

    /// Waits for all work on it, and for all of its home queue, where raw pointers may be in use.
    pub fn wait_for_all(&self) -> Result<()> {
        self.home.0.drain()?;
        self.uses.get().map_or(Ok(()), |_| self.wait_for_part(0, self.bytes))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // If the wait fails, the device may still be using the memory, so it is leaked.
        if self.address != 0 && self.wait_for_all().is_ok() && self.is_owned {
            // SAFETY: All work that was given the allocation has ended.
            let _ = unsafe { self.home.0.raw.release(self.address) };
        }
    }
}

/// Calls `send`, which submits to `queue` and gives an event or null. Its commands run after all
/// earlier work that conflicts with these accesses, and before all later.
#[inline]
pub fn submit(
    queue: &Queue,
    accesses: &[Option<Access>],
    ending: Ending,
    send: impl FnOnce() -> Result<UniquePtr<ffi::Event>>,
) -> Result<UniquePtr<ffi::Event>> {
    let (accesses, moment) = (accesses.iter().flatten(), Moment::now());
    for Access { allocation, touch } in accesses.clone() {
        if allocation.home != *queue || allocation.uses.get().is_some() {
            if !allocation.is_reached_by(queue)? {
                return Err(Error::WrongQueue);
            }
            lock(allocation.uses()).prepare(queue, *touch)?;
        }
    }
    // Even if this fails, some of its commands may have been submitted.
    let sent = send();
    let mut end = None;
    // Another thread may have begun the records meanwhile, so they are looked for again.
    for (uses, touch) in accesses.filter_map(|one| Some((one.allocation.uses.get()?, one.touch))) {
        let mut uses = lock(uses);
        end = end.or_else(|| match &sent {
            Ok(event) if ending == Ending::Event => {
                Some(Arc::new(Event::new(queue, event.duplicate().ok()?)))
            }
            _ if ending == Ending::Later => None,
            _ => uses.wants_end().then(|| queue.end_so_far().ok())?,
        });
        uses.record(queue, touch, end.clone(), moment);
    }
    sent
}

/// Allocates `len` elements and gives their address, which is zero if they take no room.
pub fn allocate<T>(queue: &Queue, kind: UsmKind, len: usize) -> Result<usize> {
    let wanted = len as u128 * size_of::<T>() as u128;
    if wanted == 0 {
        return Ok(0);
    }
    // A driver may promise more memory than exists, and the process dies when it is touched.
    let fits = match kind {
        UsmKind::Host => wanted <= isize::MAX as u128,
        _ => wanted <= queue.device().info().global_memory_bytes.into(),
    };
    let alignment = align_of::<T>().max(LEAST_ALIGNMENT);
    match if fits { queue.0.raw.allocate(kind, wanted as usize, alignment)? } else { 0 } {
        0 => {
            let (device, info) = (queue.device(), queue.device().info());
            let limit = Some(device.0.largest_allocation).filter(|&most| {
                info.api == Api::LevelZero
                    && most < info.global_memory_bytes
                    && wanted > most.into()
            });
            Err(Error::Allocation { bytes: wanted, limit: limit.filter(|_| fits) })
        }
        address => Ok(address),
    }
}
