//! A part of a buffer that is only read.

use super::{
    Argument, Event, Queue,
    allocation::{self, Access, Allocation, Ending},
    argument::{self, Described},
    memory,
    uses::Touch,
};
use crate::{Error, Result};
use bytemuck::Pod;
use std::{
    marker::PhantomData,
    ops::{Bound, Range, RangeBounds},
};

/// A part of a [`Buffer`](super::Buffer), as a kernel's argument or the source of a copy.
///
/// Nothing can write to the buffer while it is in use:
///
/// ```compile_fail,E0502
/// # use sycl_clock::sycl::*;
/// # fn f(x: &mut DeviceBuffer<f32>) -> sycl_clock::Result<()> {
/// let source = x.view(..8)?;
/// x.view_mut(4..12)?.copy_from(source)?;
/// # Ok(()) }
/// ```
///
/// It cannot outlive the buffer:
///
/// ```compile_fail,E0505
/// # use sycl_clock::sycl::*;
/// # fn f(x: DeviceBuffer<f32>) -> sycl_clock::Result<()> {
/// let part = x.view(..8)?;
/// drop(x);
/// part.to_vec()?;
/// # Ok(()) }
/// ```
///
/// And it cannot be written through:
///
/// ```compile_fail,E0599
/// # use sycl_clock::sycl::*;
/// # fn f(x: &DeviceBuffer<f32>) -> sycl_clock::Result<()> {
/// x.view(..)?.fill(1.0)?;
/// # Ok(()) }
/// ```
#[derive(derive_more::Debug)]
#[debug("View({len} elements, {queue:?})")]
pub struct View<'a, T: Pod, K: memory::Kind = memory::Device> {
    pub(super) allocation: &'a Allocation,
    /// The queue to which its own copies and fills go.
    pub(super) queue: &'a Queue,
    pub(super) address: usize,
    len: usize,
    contents: PhantomData<(&'a [T], K)>,
}

impl<T: Pod, K: memory::Kind> Copy for View<'_, T, K> {}
impl<T: Pod, K: memory::Kind> Clone for View<'_, T, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, T: Pod, K: memory::Kind> View<'a, T, K> {
    /// The allocation must hold exactly `len` elements.
    pub(super) fn whole(allocation: &'a Allocation, len: usize) -> Self {
        let Allocation { home: queue, address, .. } = allocation;
        Self { allocation, queue, address: *address, len, contents: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A part of this part. A range that reaches past its end is an error.
    pub fn view(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = bounded(range, self.len, "elements")?;
        Ok(Self { address: self.address + range.start * size_of::<T>(), len: range.len(), ..self })
    }

    /// Sends its copies to another queue than the buffer's.
    #[must_use]
    pub fn on(self, queue: &'a Queue) -> Self {
        Self { queue, ..self }
    }

    /// Copies the contents out, and waits.
    pub fn read(&self, into: &mut [T]) -> Result<()> {
        self.check_len(into.len())?;
        // SAFETY: The slice and the view both have this size, and any bytes are a valid `T`.
        unsafe { self.copy_and_wait(into.as_mut_ptr() as usize, self.address, false) }.map(drop)
    }

    /// Copies the contents out, and waits.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut data = Vec::new();
        data.try_reserve_exact(self.len)
            .map_err(|_| Error::Allocation { bytes: self.bytes() as u128, limit: None })?;
        data.resize(self.len, T::zeroed());
        self.read(&mut data)?;
        Ok(data)
    }

    /// Copies between the view and memory of its size on the host.
    ///
    /// # Safety
    /// That memory must be valid during the call. If it `writes` the view, nothing else may use that.
    pub(super) unsafe fn copy_and_wait(
        &self,
        to: usize,
        from: usize,
        writes: bool,
    ) -> Result<Event> {
        let queue = self.queue;
        // The copy may have to wait for the buffer's own queue.
        self.allocation.home.0.open_gate();
        queue.0.open_gate();
        let event = allocation::submit(queue, &[self.access(writes)], Ending::Event, || {
            // SAFETY: The copy has ended when this returns. It is one call, so that the process's
            // exit cannot come between the copy and its wait.
            Ok(unsafe { queue.0.raw.copy_and_drain(to, from, self.bytes()) }?)
        })?;
        queue.0.raw.throw_pending()?;
        Ok(Event::new(queue, event))
    }

    /// Drops the kind of memory from the type, for a kernel that takes every kind.
    #[cfg(any(feature = "gemm", feature = "workloads"))]
    pub(crate) fn any_kind(self) -> View<'a, T> {
        let Self { allocation, queue, address, len, .. } = self;
        View { allocation, queue, address, len, contents: PhantomData }
    }

    #[cfg(any(feature = "gemm", feature = "workloads"))]
    pub(crate) fn address(&self) -> usize {
        self.address
    }

    pub(super) fn access(&self, writes: bool) -> Option<Access<'a>> {
        let (allocation, start) = (self.allocation, self.address - self.allocation.address);
        Some(Access { allocation, touch: Touch { start, end: start + self.bytes(), writes } })
    }

    pub(super) fn bytes(&self) -> usize {
        self.len * size_of::<T>()
    }

    pub(super) fn check_len(&self, len: usize) -> Result<()> {
        if len == self.len {
            return Ok(());
        }
        let why = format!("cannot copy between {len} elements and a buffer of {}", self.len);
        Err(Error::invalid(why))
    }
}

/// Gives the ends of a range within `len` of these `things`.
pub(super) fn bounded(
    range: impl RangeBounds<usize>,
    len: usize,
    things: &str,
) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&before) => before as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => len as u128,
    };
    if start > end || end > len as u128 {
        return Err(Error::invalid(format!("{start}..{end} is not a range within {len} {things}")));
    }
    Ok(start as usize..end as usize)
}

impl<T: Pod, K: memory::Kind> Argument for View<'_, T, K> {}
impl<T: Pod, K: memory::Kind> argument::AsView<T> for View<'_, T, K> {}
impl<T: Pod, K: memory::Kind> argument::Sealed for View<'_, T, K> {
    fn describe(&self) -> Described<'_> {
        argument::pointer::<T>(&self.address, false, self.access(false))
    }
}
