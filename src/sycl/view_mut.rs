//! A part of a buffer that is written, with the fills and copies that write it.

use super::{
    Argument, Event, Pointer, Queue, View,
    allocation::{self, Ending},
    argument::{self, Described},
    ffi, memory,
};
use crate::Result;
use bytemuck::Pod;
use cxx::UniquePtr;
use std::{marker::PhantomData, ops::RangeBounds, ptr::NonNull, slice};

/// A copy that must pass through the host does so in pieces of this size, which bounds its memory.
const PIECE_BYTES: usize = 16 << 20;

crate::kernels! {
    fn builtin_fill(to: Pointer<u8>, pattern: Pointer<u8>, size: usize, count: usize) -> Event;
}

/// A part of a [`Buffer`](super::Buffer) that nothing else uses, as a kernel's argument or the
/// target of a copy. Work on parts that do not overlap can run at once, on different queues.
///
/// ```
/// # use sycl_clock::sycl::*;
/// let queue = Queue::on_default_device()?;
/// let copies = Queue::new(queue.device())?;
/// let pinned = HostBuffer::from_slice(&queue, &[1, 2, 3])?;
/// let mut x = DeviceBuffer::zeroed(&queue, 5)?;
/// let (left, mut right) = x.view_mut(..)?.split_at(3)?;
/// left.on(&copies).copy_from(&pinned)?;
/// right.fill(9)?;
/// assert_eq!(x.to_vec()?, [1, 2, 3, 9, 9]);
/// # sycl_clock::Result::Ok(())
/// ```
///
/// Only [`split_at`](Self::split_at) gives two at once:
///
/// ```compile_fail,E0499
/// # use sycl_clock::sycl::*;
/// # fn f(x: &mut DeviceBuffer<f32>) -> sycl_clock::Result<()> {
/// let (mut one, mut other) = (x.view_mut(..8)?, x.view_mut(4..)?);
/// one.fill(1.0).and(other.fill(2.0))?;
/// # Ok(()) }
/// ```
///
/// It cannot be duplicated:
///
/// ```compile_fail,E0382
/// # use sycl_clock::sycl::*;
/// # fn f(part: ViewMut<f32>, queue: &Queue) {
/// let (one, other) = (part.on(queue), part.on(queue));
/// # }
/// ```
///
/// The host cannot keep its slice of a part that a copy reads:
///
/// ```compile_fail,E0502
/// # use sycl_clock::sycl::*;
/// # fn f(x: &mut DeviceBuffer<f32>, pinned: &mut HostBuffer<f32>) -> sycl_clock::Result<()> {
/// let slice = pinned.view_mut(..8)?.host_slice()?;
/// x.view_mut(..8)?.copy_from(pinned.view(..8)?)?;
/// slice[0] = 1.0;
/// # Ok(()) }
/// ```
///
/// Nor can it have a slice of part of shared memory, since a driver may move the whole:
///
/// ```compile_fail,E0599
/// # use sycl_clock::sycl::*;
/// # fn f(shared: &mut SharedBuffer<f32>) -> sycl_clock::Result<()> {
/// shared.view_mut(..8)?.host_slice()?;
/// # Ok(()) }
/// ```
///
/// A copy that outlasts the call cannot read ordinary memory, which could be freed meanwhile:
///
/// ```compile_fail,E0277
/// # use sycl_clock::sycl::*;
/// # fn f(mut part: ViewMut<f32>) {
/// part.copy_from(&[1.0_f32; 8][..]);
/// # }
/// ```
#[derive(derive_more::Debug)]
#[debug("ViewMut({} elements, {:?})", _0.len(), _0.queue)]
pub struct ViewMut<'a, T: Pod, K: memory::Kind = memory::Device>(
    View<'a, T, K>,
    PhantomData<&'a mut [T]>,
);

impl<'a, T: Pod, K: memory::Kind> ViewMut<'a, T, K> {
    /// # Safety
    /// Nothing else may use these elements for `'a`.
    pub(super) unsafe fn new(view: View<'a, T, K>) -> Self {
        Self(view, PhantomData)
    }

    pub(super) fn into_view(self) -> View<'a, T, K> {
        self.0
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A part of this part, to read.
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T, K>> {
        self.0.view(range)
    }

    /// A part of this part, to write. With `..` it lends the whole, as to a kernel in a loop.
    pub fn view_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T, K>> {
        Ok(ViewMut(self.0.view(range)?, PhantomData))
    }

    /// The elements before `index`, and those from it on.
    pub fn split_at(self, index: usize) -> Result<(Self, Self)> {
        Ok((Self(self.0.view(..index)?, PhantomData), Self(self.0.view(index..)?, PhantomData)))
    }

    /// Sends its copies and fills to another queue than the buffer's.
    #[must_use]
    pub fn on(self, queue: &'a Queue) -> Self {
        Self(self.0.on(queue), PhantomData)
    }

    /// Submits setting every element to `value`, and returns without waiting.
    pub fn fill(&mut self, value: T) -> Result<Event> {
        let (View { queue, address, .. }, pattern) = (self.0, bytemuck::bytes_of(&value));
        match pattern.len() {
            _ if self.0.bytes() == 0 => self.set_bytes(0),
            1 => self.set_bytes(pattern[0]),
            size @ (2 | 4 | 8 | 16) if address.is_multiple_of(size) => self.submit(None, || {
                let [to, from] =
                    [address as *mut u8, pattern.as_ptr().cast_mut()].map(Pointer::new);
                // SAFETY: The range is the view, and the pattern is copied during the call.
                Ok(unsafe { builtin_fill(queue, to, from, size, self.len()) }?.raw)
            }),
            _ => self.fill_by_doubling(value),
        }
    }

    pub(super) fn set_bytes(&mut self, byte: u8) -> Result<Event> {
        let View { queue, address, .. } = self.0;
        // SAFETY: The range is the view.
        self.submit(None, || Ok(unsafe { queue.0.raw.set_bytes(address, byte, self.0.bytes()) }?))
    }

    /// Fills the view by writing one element, and then copying the filled part after itself until it
    /// is full. This serves the elements for which drivers have no fill.
    fn fill_by_doubling(&mut self, value: T) -> Result<Event> {
        let (mut event, mut done) = (self.view_mut(..1)?.write_and_wait(&[value])?, 1);
        while done < self.len() {
            let more = done.min(self.len() - done);
            let (filled, mut next) = self.view_mut(..done + more)?.split_at(done)?;
            (event, done) = (next.copy_from(filled.view(..more)?)?, done + more);
        }
        Ok(event)
    }

    /// Submits a copy from a buffer or a view of the same length, and returns without waiting.
    ///
    /// If the queue cannot [reach](Queue::reaches) the source, the data passes through the host, and
    /// the call waits for it.
    pub fn copy_from<'s, S: memory::Kind>(
        &mut self,
        source: impl Into<View<'s, T, S>>,
    ) -> Result<Event> {
        let (source, View { queue, address, .. }) = (source.into(), self.0);
        self.0.check_len(source.len())?;
        if !source.allocation.is_reached_by(queue)? {
            return self.copy_through_host(source.on(&source.allocation.home));
        }
        // SAFETY: The two views have this size, and the borrows keep them apart.
        let copy = || Ok(unsafe { queue.0.raw.copy(address, source.address, source.bytes()) }?);
        self.submit(source.access(false), copy)
    }

    fn copy_through_host<S: memory::Kind>(&mut self, source: View<T, S>) -> Result<Event> {
        let piece_len = PIECE_BYTES.div_ceil(size_of::<T>().max(1));
        let mut piece = vec![T::zeroed(); piece_len.min(self.len())];
        for start in (0..self.len()).step_by(piece_len) {
            piece.truncate(self.len() - start);
            source.view(start..start + piece.len())?.read(&mut piece)?;
            self.view_mut(start..start + piece.len())?.write(&piece)?;
        }
        // An empty copy gives an event with timestamps, as the other way does.
        self.view_mut(..0)?.write_and_wait(&[])
    }

    /// Copies `data` in, and waits.
    pub fn write(&mut self, data: &[T]) -> Result<()> {
        self.write_and_wait(data).map(drop)
    }

    fn write_and_wait(&mut self, data: &[T]) -> Result<Event> {
        self.0.check_len(data.len())?;
        // SAFETY: The slice and the view both have this size, and the view is not shared.
        unsafe { self.0.copy_and_wait(self.0.address, data.as_ptr() as usize, true) }
    }

    /// Submits commands that write the view and read `source`. The borrows have ended every host
    /// slice of either, and a new one, or the buffer's drop, waits for these commands.
    pub(super) fn submit(
        &self,
        source: Option<allocation::Access>,
        send: impl FnOnce() -> Result<UniquePtr<ffi::Event>>,
    ) -> Result<Event> {
        let (queue, accesses) = (self.0.queue, [self.0.access(true), source]);
        Ok(Event::new(queue, allocation::submit(queue, &accesses, Ending::Event, send)?))
    }

    /// Drops the kind of memory from the type, for a kernel that takes every kind.
    #[cfg(any(feature = "gemm", feature = "workloads"))]
    pub(crate) fn any_kind(self) -> ViewMut<'a, T> {
        ViewMut(self.0.any_kind(), PhantomData)
    }

    /// # Safety
    /// The host must be able to use this memory, and no work on it may be unfinished.
    pub(super) unsafe fn into_slice(self) -> &'a mut [T] {
        let start = NonNull::new(self.0.address as *mut T).unwrap_or(NonNull::dangling());
        // SAFETY: The memory is initialised and aligned, and the borrow bars new work on it.
        unsafe { slice::from_raw_parts_mut(start.as_ptr(), self.len()) }
    }
}

impl<'a, T: Pod> ViewMut<'a, T, memory::Host> {
    /// Waits for the work on this part, and then lends it to the host. Copies of other parts go on.
    /// Errors of that work stay with its queues.
    pub fn host_slice(self) -> Result<&'a mut [T]> {
        let start = self.0.address - self.0.allocation.address;
        self.0.allocation.wait_for_part(start, start + self.0.bytes())?;
        // SAFETY: This is host memory, and its work has ended.
        Ok(unsafe { self.into_slice() })
    }
}

impl<T: Pod, K: memory::Kind> Argument for ViewMut<'_, T, K> {}
impl<T: Pod, K: memory::Kind> argument::AsViewMut<T> for ViewMut<'_, T, K> {}
impl<T: Pod, K: memory::Kind> argument::Sealed for ViewMut<'_, T, K> {
    fn describe(&self) -> Described<'_> {
        argument::pointer::<T>(&self.0.address, true, self.0.access(true))
    }
}
