//! The functions of `cpp/testbed.cpp`.

#[cfg(doctest)]
mod docs;

use std::{
    ffi::c_void,
    sync::atomic::{AtomicU32, Ordering},
};
use sycl_clock::sycl::{DeviceBuffer, Event, Pointer, Queue, View, ViewMut};

sycl_clock::kernels! {
    /// `y = line[0] * x + line[1]`.
    pub fn affine(y: &mut DeviceBuffer<f32>, x: &DeviceBuffer<f32>, line: [f32; 2], n: usize) -> Event;
    /// The same on parts of buffers.
    pub fn affine_on_views(y: ViewMut<f32>, x: View<f32>, line: [f32; 2], n: usize);
    /// Adds 1 to the first element.
    pub fn touch_once(x: &mut DeviceBuffer<f32>) -> Event;
    /// Does that, and waits in C++.
    pub fn touch_and_wait(x: &mut DeviceBuffer<f32>);
    /// Does that in so many launches.
    pub fn touch_in_cpp_loop(x: &mut DeviceBuffer<f32>, launches: u32);
    /// Does that long after the event that it returns, and may throw once it has submitted.
    pub fn touch_late(x: &mut DeviceBuffer<f32>, then_throw: i32) -> Event;
    fn hold(released: Pointer<u32>);
    /// Throws a standard exception, a SYCL one, an int, or from a host task.
    pub fn throws(what: i32);
    /// Stores the queue's native handle.
    pub fn native_stream(stream: Pointer<usize>);
}

unsafe extern "C" {
    /// A new `sycl::queue` that C++ owns.
    pub safe fn program_open(in_order: bool, profiling: bool) -> *mut c_void;
    safe fn program_open_in_own_context() -> *mut c_void;
    /// Submits kernels that spin for about `ns` each, one after the other.
    pub fn program_spin(queue: *mut c_void, ns: u64, launches: u32);
    /// Submits one such kernel, which waits for a host task of 10 ms.
    pub fn program_spin_after_a_task(queue: *mut c_void, ns: u64);
    /// Submits a host task of 10 ms.
    pub fn program_sleep(queue: *mut c_void);
    /// Waits for all of the queue's work, in one of four ways.
    pub fn program_wait(queue: *mut c_void, way: u32);
    /// Adds 1 to `*x` on that queue.
    pub fn program_step(queue: *mut c_void, x: *mut f32);
    /// Deletes that queue.
    pub fn program_close(queue: *mut c_void);
}

/// A queue that C++ owns, and that has been adopted.
#[derive(Debug)]
pub struct Program {
    /// The `sycl::queue*`.
    pub owned: *mut c_void,
    /// The same queue for Rust.
    pub queue: Queue,
    /// What kind of queue it is.
    pub kind: String,
}

impl Program {
    /// Makes the queue in the default context.
    pub fn new(in_order: bool, profiling: bool) -> Self {
        // Under OpenCL, commands are seen only if the crate is the first to start SYCL.
        sycl_clock::sycl::devices().unwrap();
        let kind = format!("in order: {in_order}, profiling: {profiling}");
        Self::adopt(program_open(in_order, profiling), kind)
    }

    /// Makes an in-order queue in a new context.
    pub fn in_own_context() -> Self {
        Self::adopt(program_open_in_own_context(), "own context".into())
    }

    fn adopt(owned: *mut c_void, kind: String) -> Self {
        // SAFETY: The queue is alive, and a `Program` stays on one thread.
        Self { owned, queue: unsafe { Queue::adopt(owned) }.unwrap(), kind }
    }

    /// Calls [`program_spin`]. It returns a `Result` to suit the timers' closures.
    pub fn spin(&self, ns: u64, launches: u32) -> sycl_clock::Result<()> {
        // SAFETY: The queue is alive, and the kernels touch no memory.
        unsafe { program_spin(self.owned, ns, launches) };
        Ok(())
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: Nothing else deletes the queue.
        unsafe { program_close(self.owned) }
    }
}

/// Holds up a queue's later work until it is dropped, with a host task.
pub struct Held(&'static AtomicU32);

impl Held {
    /// Submits the task.
    pub fn new(queue: &Queue) -> Self {
        let released: &AtomicU32 = Box::leak(Box::default());
        // SAFETY: The task only reads the flag, which is never freed.
        unsafe { hold(queue, Pointer::new(released.as_ptr())) }.unwrap();
        Self(released)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.0.store(1, Ordering::Release);
    }
}
