//! Typed unified shared memory.

use super::{
    Argument, Event, Pointer, Queue, View, ViewMut,
    allocation::{self, Allocation, Ending},
    argument::{self, Described},
    ffi::UsmKind,
    memory,
};
use crate::{Error, Result};
use bytemuck::Pod;
use cxx::UniquePtr;
use std::{fmt, marker::PhantomData, ops::RangeBounds};

/// A buffer in device memory.
pub type DeviceBuffer<T> = Buffer<T, memory::Device>;
/// A buffer in pinned host memory.
pub type HostBuffer<T> = Buffer<T, memory::Host>;
/// A buffer in shared memory.
pub type SharedBuffer<T> = Buffer<T, memory::Shared>;

/// An array that belongs to one [`Queue`], keeps it alive, and waits for its work before it is freed.
///
/// Every queue that [reaches](Queue::reaches) it can use it, or a [view](Self::view_mut) of a part.
/// Work on the same elements runs in the order in which it was submitted, unless all of it only reads.
///
/// The host cannot hold a slice while the device may be writing:
///
/// ```compile_fail,E0499
/// # use sycl_clock::sycl::*;
/// # fn f(buffer: &mut SharedBuffer<f32>) -> sycl_clock::Result<()> {
/// let slice = buffer.host_slice()?;
/// buffer.fill(1.0)?;
/// slice[0] = 2.0;
/// # Ok(()) }
/// ```
///
/// or keep one after the memory is freed:
///
/// ```compile_fail,E0505
/// # use sycl_clock::sycl::*;
/// # fn f(mut buffer: HostBuffer<f32>) -> sycl_clock::Result<()> {
/// let slice = buffer.host_slice()?;
/// drop(buffer);
/// slice[0] = 2.0;
/// # Ok(()) }
/// ```
///
/// or have one of device memory:
///
/// ```compile_fail,E0599
/// # use sycl_clock::sycl::*;
/// # fn f(buffer: &mut DeviceBuffer<f32>) {
/// buffer.host_slice();
/// # }
/// ```
///
/// Elements are plain data, valid whatever a kernel writes:
///
/// ```compile_fail,E0277
/// # use sycl_clock::sycl::*;
/// fn f(buffer: DeviceBuffer<String>) {}
/// ```
pub struct Buffer<T: Pod, K: memory::Kind = memory::Device> {
    allocation: Allocation,
    len: usize,
    contents: PhantomData<(T, K)>,
}

impl<T: Pod, K: memory::Kind> Buffer<T, K> {
    const USM: UsmKind = UsmKind { repr: K::USM };

    /// Allocates `len` zeroed elements. An empty buffer takes no memory.
    pub fn zeroed(queue: &Queue, len: usize) -> Result<Self> {
        let mut buffer = Self::uninitialised(queue, len)?;
        ViewMut::from(&mut buffer).set_bytes(0)?;
        Ok(buffer)
    }

    /// Allocates a copy of `data`.
    pub fn from_slice(queue: &Queue, data: &[T]) -> Result<Self> {
        let mut buffer = Self::uninitialised(queue, data.len())?;
        buffer.write(data)?;
        Ok(buffer)
    }

    fn uninitialised(queue: &Queue, len: usize) -> Result<Self> {
        let allocation = Allocation::new::<T>(queue, Self::USM, len)?;
        Ok(Self { allocation, len, contents: PhantomData })
    }

    /// Borrows `len` elements of unified shared memory that other code owns. Dropping the buffer
    /// waits for its work, and frees nothing.
    ///
    /// It is an error if the pointer is null or misaligned, or if the memory at either end is not of
    /// this kind, context and device.
    ///
    /// # Safety
    /// The elements are initialised, lie in one allocation, and stay allocated until the buffer has
    /// been dropped. Until then other code uses them only in work on `queue`, and only where it
    /// could through [`pointer_at`](Self::pointer_at).
    pub unsafe fn borrow_usm(queue: &Queue, pointer: *mut T, len: usize) -> Result<Self> {
        let allocation = Allocation::borrowed::<T>(queue, Self::USM, pointer as usize, len)?;
        Ok(Self { allocation, len, contents: PhantomData })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The queue that it belongs to, to which its own copies and fills go.
    pub fn queue(&self) -> &Queue {
        &self.allocation.home
    }

    /// A part to read. A range that reaches past the end is an error.
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T, K>> {
        View::from(self).view(range)
    }

    /// A part to write. A range that reaches past the end is an error.
    pub fn view_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T, K>> {
        // SAFETY: The whole buffer is borrowed mutably.
        self.view(range).map(|part| unsafe { ViewMut::new(part) })
    }

    /// A pointer to element `index`, or just past the last one, to hand to a kernel on the buffer's
    /// own queue.
    ///
    /// This call counts as a write on that queue, and orders it with the work of others. Later uses
    /// of the pointer are not seen, so ask for it anew after another queue has used the buffer.
    pub fn pointer_at(&self, index: usize) -> Result<Pointer<T>> {
        if index > self.len {
            return Err(Error::invalid(format!("index {index} is past a buffer of {}", self.len)));
        }
        let access = [View::from(self).access(true)];
        allocation::submit(self.queue(), &access, Ending::Later, || Ok(UniquePtr::null()))?;
        Ok(Pointer::new((self.allocation.address + index * size_of::<T>()) as *mut T))
    }

    /// Submits setting every element to `value`, and returns without waiting.
    pub fn fill(&mut self, value: T) -> Result<Event> {
        ViewMut::from(self).fill(value)
    }

    /// Copies from a buffer of the same length, as [`ViewMut::copy_from`] does.
    pub fn copy_from<S: memory::Kind>(&mut self, source: &Buffer<T, S>) -> Result<Event> {
        ViewMut::from(self).copy_from(source)
    }

    /// Copies `data` in, and waits.
    pub fn write(&mut self, data: &[T]) -> Result<()> {
        ViewMut::from(self).write(data)
    }

    /// Copies the contents out, and waits.
    pub fn read(&self, into: &mut [T]) -> Result<()> {
        View::from(self).read(into)
    }

    /// Copies the contents out, and waits.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        View::from(self).to_vec()
    }

    fn as_argument(&self, is_writable: bool, may_be_written: bool) -> Described<'_> {
        let access = View::from(self).access(may_be_written);
        argument::pointer::<T>(&self.allocation.address, is_writable, access)
    }
}

impl<T: Pod, K: memory::HostVisible> Buffer<T, K> {
    /// Waits for its queue and for its work on others, then lends the memory to the host.
    pub fn host_slice(&mut self) -> Result<&mut [T]> {
        self.allocation.wait_for_all()?;
        self.queue().0.raw.throw_pending()?;
        // SAFETY: The memory is visible to the host, and its work has ended.
        Ok(unsafe { ViewMut::from(self).into_slice() })
    }
}

impl<'a, T: Pod, K: memory::Kind> From<&'a Buffer<T, K>> for View<'a, T, K> {
    fn from(buffer: &'a Buffer<T, K>) -> Self {
        Self::whole(&buffer.allocation, buffer.len)
    }
}

impl<'a, T: Pod, K: memory::Kind> From<&'a mut Buffer<T, K>> for ViewMut<'a, T, K> {
    fn from(buffer: &'a mut Buffer<T, K>) -> Self {
        // SAFETY: The whole buffer is borrowed mutably.
        unsafe { Self::new(View::from(&*buffer)) }
    }
}

impl<T: Pod, K: memory::Kind> Argument for Buffer<T, K> {}
impl<T: Pod, K: memory::Kind> argument::Sealed for Buffer<T, K> {
    /// In a list of `&dyn Argument`, both `&buffer` and `&mut buffer` come here.
    fn describe(&self) -> Described<'_> {
        self.as_argument(false, true)
    }
}

impl<T: Pod, K: memory::Kind> Argument for &Buffer<T, K> {}
impl<T: Pod, K: memory::Kind> argument::AsView<T> for &Buffer<T, K> {}
impl<T: Pod, K: memory::Kind> argument::Sealed for &Buffer<T, K> {
    fn describe(&self) -> Described<'_> {
        self.as_argument(false, false)
    }
}

impl<T: Pod, K: memory::Kind> Argument for &mut Buffer<T, K> {}
impl<T: Pod, K: memory::Kind> argument::AsViewMut<T> for &mut Buffer<T, K> {}
impl<T: Pod, K: memory::Kind> argument::Sealed for &mut Buffer<T, K> {
    fn describe(&self) -> Described<'_> {
        self.as_argument(true, true)
    }
}

impl<T: Pod, K: memory::Kind> fmt::Debug for Buffer<T, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("len", &self.len).field("queue", self.queue()).finish()
    }
}
