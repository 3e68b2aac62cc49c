//! A driver's own handles, and memory that other code owns.

use crate::{WHILE, queues};
use libloading::Library;
use std::{ffi::c_void, ptr};
use sycl_clock::{
    check::spin,
    sycl::{DeviceBuffer, HostBuffer, Native},
};

type Word = usize;

/// Calls a function of a driver that the runtime has loaded, whose parameters are all integers or
/// pointers. On x86-64 it ignores the words that it does not take.
fn call(library: &str, name: &str, words: &[Word]) {
    let library = unsafe { Library::new(library) }.unwrap();
    let function =
        unsafe { library.get::<extern "C" fn(Word, Word, Word, Word, Word) -> i32>(name) };
    let [a, b, c, d, e] = std::array::from_fn(|index| words.get(index).copied().unwrap_or(0));
    assert_eq!(function.unwrap()(a, b, c, d, e), 0, "{name}");
}

/// Calls a function whose last parameter is the place for its answer.
fn ask(library: &str, name: &str, words: &[Word]) -> *mut c_void {
    let mut answer = ptr::null_mut();
    call(library, name, &[words, &[&raw mut answer as Word]].concat());
    answer
}

#[test]
fn the_driver_knows_the_handles_of_a_queue_and_an_event() {
    let [queue] = queues();
    let mut x = DeviceBuffer::<u32>::zeroed(&queue, 4).unwrap();
    spin(&queue, WHILE).unwrap();
    let fill = x.fill(1).unwrap();
    let event = fill.native().unwrap() as Word;
    match queue.native().unwrap() {
        Native::OpenCl { platform, device, context, queue: handle, .. } => {
            let info = |name, handle, what| ask("libOpenCL.so.1", name, &[handle as Word, what, 8]);
            assert_eq!(info("clGetCommandQueueInfo", handle, 0x1090), context);
            assert_eq!(info("clGetCommandQueueInfo", handle, 0x1091), device);
            assert_eq!(info("clGetDeviceInfo", device, 0x1031), platform);
            assert_eq!(info("clGetEventInfo", event as *mut c_void, 0x11D0), handle);
            call("libOpenCL.so.1", "clFinish", &[handle as Word]);
            // Asking again must not add a reference.
            let references = || info("clGetCommandQueueInfo", handle, 0x1092);
            let before = references();
            queue.native().unwrap();
            assert_eq!(references(), before);
        }
        Native::LevelZero { driver, device, context, command_list, command_queue, .. } => {
            let (loader, mut count) = ("libze_loader.so.1", 1_u32);
            assert_eq!(
                ask(loader, "zeDeviceGet", &[driver as Word, &raw mut count as Word]),
                device
            );
            let pointer = x.pointer_at(0).unwrap().get() as Word;
            let base = ask(loader, "zeMemGetAddressRange", &[context as Word, pointer]) as Word;
            assert!(base != 0 && base <= pointer && command_queue.is_null());
            call(loader, "zeCommandListHostSynchronize", &[command_list as Word, Word::MAX]);
            call(loader, "zeEventQueryStatus", &[event]);
        }
        Native::Cuda { device, context, stream, .. } => {
            let mut primary = ptr::null_mut();
            let words = [&raw mut primary as Word, device as Word];
            call("libcuda.so.1", "cuDevicePrimaryCtxRetain", &words);
            assert_eq!(primary, context);
            call("libcuda.so.1", "cuStreamSynchronize", &[stream as Word]);
            call("libcuda.so.1", "cuEventQuery", &[event]);
        }
        other => panic!("{other:?}"),
    }
    assert!(fill.is_complete().unwrap());
}

#[test]
fn borrowed_memory_is_used_in_order_and_is_not_freed() {
    let [queue, other] = queues();
    let owner = DeviceBuffer::from_slice(&queue, &[0_u8; 9]).unwrap();
    // A pattern of four bytes cannot be filled at this odd address in the usual way.
    let pointer = owner.pointer_at(1).unwrap().get().cast::<[u8; 4]>();
    let mut borrowed = unsafe { DeviceBuffer::borrow_usm(&queue, pointer, 2) }.unwrap();
    spin(&other, WHILE).unwrap();
    borrowed.view_mut(..).unwrap().on(&other).fill([1, 2, 3, 4]).unwrap();
    drop(borrowed);
    assert_eq!(owner.to_vec().unwrap(), [0, 1, 2, 3, 4, 1, 2, 3, 4]);
}

#[test]
fn a_pointer_that_is_not_to_such_memory_is_refused_with_the_reason() {
    let [queue] = queues();
    let (on_device, mut ordinary) = (DeviceBuffer::<u32>::zeroed(&queue, 4).unwrap(), [0_u32; 4]);
    let pointer = on_device.pointer_at(0).unwrap().get();
    let why = |pointer, len| {
        unsafe { DeviceBuffer::<u32>::borrow_usm(&queue, pointer, len) }.unwrap_err().to_string()
    };
    assert!(why(ptr::null_mut(), 4).ends_with("is null"));
    assert!(why(pointer.wrapping_byte_add(1), 1).contains("not aligned"));
    assert!(why(ordinary.as_mut_ptr(), 4).contains("not to this kind of memory"));
    for len in [1 << 44, usize::MAX] {
        assert!(why(pointer, len).contains("shorter than that"));
    }
    assert!(unsafe { HostBuffer::borrow_usm(&queue, pointer, 4) }.is_err());
    assert!(
        unsafe { DeviceBuffer::<u32>::borrow_usm(&queue, ptr::null_mut(), 0) }.unwrap().is_empty()
    );
}
