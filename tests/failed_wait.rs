//! A wait that fails while its copy is still queued. This program takes the place of the runtime's
//! function behind `sycl::queue::wait`, so that it can make that throw.
#![cfg(feature = "sycl")]

use std::{
    cell::Cell,
    ffi::{c_char, c_void},
    fmt::Debug,
    time::Duration,
};
use sycl_clock::{
    Result,
    check::spin,
    sycl::{DeviceBuffer, Queue},
};

type Wait = unsafe extern "C-unwind" fn(queue: *mut c_void, location: *const c_void);

unsafe extern "C-unwind" {
    fn dlsym(library: isize, name: *const c_char) -> Option<Wait>;
    #[link_name = "_ZSt21__throw_runtime_errorPKc"]
    fn throw_runtime_error(message: *const c_char) -> !;
}

thread_local!(static FAILS: Cell<bool> = const { Cell::new(false) });

#[unsafe(export_name = "_ZN4sycl3_V15queue10wait_proxyERKNS0_6detail13code_locationE")]
unsafe extern "C-unwind" fn wait(queue: *mut c_void, location: *const c_void) {
    const RTLD_NEXT: isize = -1;
    let name = c"_ZN4sycl3_V15queue10wait_proxyERKNS0_6detail13code_locationE";
    // SAFETY: Both strings end in a null, and the runtime's function has this one's parameters.
    unsafe {
        if FAILS.get() {
            throw_runtime_error(c"the wait failed".as_ptr());
        }
        dlsym(RTLD_NEXT, name.as_ptr()).unwrap()(queue, location);
    }
}

/// Calls `copy` while a kernel holds the queue and every wait fails.
fn fail<T: Debug>(queue: &Queue, copy: impl FnOnce() -> Result<T>) {
    spin(queue, Duration::from_millis(200)).unwrap();
    FAILS.set(true);
    let result = copy();
    FAILS.set(false);
    assert!(result.unwrap_err().to_string().contains("the wait failed"));
}

fn ones(len: usize) -> (Queue, DeviceBuffer<u8>) {
    let queue = Queue::on_default_device().unwrap();
    let buffer = DeviceBuffer::from_slice(&queue, &vec![1; len]).unwrap();
    (queue, buffer)
}

#[test]
fn the_vector_of_a_failed_read_is_not_freed_under_its_copy() {
    // The allocator unmaps a vector of this size when it is freed, so a late copy would crash.
    let (queue, buffer) = ones(40 << 20);
    fail(&queue, || buffer.to_vec());
    queue.wait().unwrap();
}

#[test]
fn a_slice_is_not_written_after_its_read_has_failed() {
    let ((queue, buffer), mut slice) = (ones(64), [0; 64]);
    fail(&queue, || buffer.read(&mut slice));
    slice.fill(2);
    queue.wait().unwrap();
    assert_eq!(std::hint::black_box(slice), [2; 64]);
}

#[test]
fn a_slice_is_not_read_after_its_write_has_failed() {
    let ((queue, mut buffer), mut slice) = (ones(64), [2; 64]);
    fail(&queue, || buffer.write(&slice));
    std::hint::black_box(&mut slice).fill(3);
    assert_eq!(buffer.to_vec().unwrap(), [2; 64]);
}
